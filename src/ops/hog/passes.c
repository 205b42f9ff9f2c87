#include "ops/hog/passes.h"

constexpr int MAX_SHEETS = 4096;
#define MAX_REPEATS TC_MAX_GROUPS_YZ

/* Windows are their own sheets once a grid would compute this many times their blocks. */
constexpr int SPARSE_FACTOR = 4;

typedef struct planner {
    const tc_hog_job *job;
    const tc_hog_needs *needs;
    tc_hog_pass_runner *run;
    void *backend;

    tc_hog_pass pass;
    tc_hog_sheet *sheets;
    int64_t first_window; /* of the level in hand */
} planner;

tc_hog_size tc_hog_window_step(const tc_hog_job *job)
{
    const tc_hog_axis x = job->shape.x, y = job->shape.y;
    const tc_hog_size step = {job->scan.stride.width / job->grain.width,
                              job->scan.stride.height / job->grain.height};
    const bool sparse = (double)step.width * step.height > SPARSE_FACTOR * x.blocks * y.blocks;
    return job->scan.locations || sparse ? (tc_hog_size){0, 0} : step;
}

static bool locations_fit(const tc_hog_job *job, const tc_hog_level *level)
{
    for (size_t i = 0; i < job->scan.location_count; i++)
        if (!tc_hog_window_fits(job, level, job->scan.locations[i]))
            return false;
    return true;
}

/* A sheet of one window is that window's descriptor. */
static bool blocks_are_product(const tc_hog_job *job, const tc_hog_pass *pass)
{
    if (job->product != TC_HOG_DESCRIPTORS)
        return job->product == TC_HOG_BLOCKS;
    for (size_t i = 0; i < tc_batch_shapes(pass->images); i++) {
        const tc_image *image = &pass->images.images[i];
        const tc_hog_level level = tc_hog_first_level(job, image->width, image->height);
        if (pass->common.window_step_x > 0 ? level.columns * level.rows > 1
                                           : !locations_fit(job, &level))
            return false;
    }
    return true;
}

static tc_status finish_pass(planner *plan)
{
    tc_hog_pass *pass = &plan->pass;
    if (pass->sheet_count == 0)
        return TC_OK;
    if (pass->into_output)
        pass->common.values_per_repeat =
            pass->common.windows_per_repeat * (int64_t)tc_hog_window_values(plan->job);
    TC_TRY(plan->run(plan->backend, pass));
    pass->new_images = false;
    pass->sheet_count = 0;
    pass->common.values_per_repeat = pass->common.gradients_per_repeat = 0;
    return TC_OK;
}

static tc_status add_sheet(planner *plan, tc_hog_sheet sheet)
{
    const tc_hog_shape *shape = &plan->job->shape;
    tc_hog_pass *pass = &plan->pass;
    tc_hog_sheets *common = &pass->common;
    const int64_t blocks = (int64_t)sheet.columns * sheet.rows;
    if ((double)blocks * shape->block_length * pass->repeats > 0x1p56)
        return TC_FAIL(TC_ERR_LIMIT, "the image's %lld blocks are too many", (long long)blocks);
    const int64_t values = pass->into_output ? 0 : blocks * shape->block_length;
    const int64_t gradients =
        plan->needs->stores_gradients && blocks > 0
            ? (int64_t)tc_hog_extent(shape->x, sheet.columns) * tc_hog_extent(shape->y, sheet.rows)
            : 0;
    const double floats = (double)(common->values_per_repeat + values) +
                          2 * (double)(common->gradients_per_repeat + gradients);
    if (pass->sheet_count == MAX_SHEETS ||
        floats * pass->repeats * sizeof(float) > plan->needs->scratch_bytes)
        TC_TRY(finish_pass(plan));

    sheet.first_value = pass->into_output
                            ? sheet.first_window * (int64_t)tc_hog_window_values(plan->job)
                            : common->values_per_repeat;
    sheet.first_gradient = common->gradients_per_repeat;
    common->values_per_repeat += values;
    common->gradients_per_repeat += gradients;
    plan->sheets[pass->sheet_count++] = sheet;
    return TC_OK;
}

/* The double division as OpenCV writes it: its rounding decides some pixels of the pyramid. */
static tc_u64 step_bits(int64_t source, int64_t level)
{
    const double step = source == level ? 1 : 1 / ((double)level / (double)source);
    tc_u64 bits = 0;
    memcpy(&bits, &step, sizeof bits);
    return bits;
}

static tc_status add_level(planner *plan, int32_t index, const tc_image *image,
                           const tc_hog_level *level)
{
    const tc_hog_job *job = plan->job;
    const tc_hog_axis x = job->shape.x, y = job->shape.y;
    const int32_t step_x = plan->pass.common.window_step_x;
    const int32_t step_y = plan->pass.common.window_step_y;
    /* Neighbouring windows take turns to belong to this many sheets. */
    const int64_t across = TC_MIN(level->columns, step_x ? x.stride / job->grain.width : INT64_MAX);
    const int64_t down = TC_MIN(level->rows, step_y ? y.stride / job->grain.height : INT64_MAX);
    tc_hog_sheet sheet = {.step_x = step_bits(image->width, level->width),
                          .step_y = step_bits(image->height, level->height),
                          .window_row_step = down * level->columns,
                          .window_column_step = (tc_s32)across,
                          .image = index,
                          .level_width = level->width,
                          .level_height = level->height};
    for (int64_t row = 0; row < down; row++)
        for (int64_t column = 0; column < across; column++) {
            const tc_hog_point corner = tc_hog_window_corner(job, column, row);
            const bool fits = tc_hog_window_fits(job, level, corner);
            sheet.x = corner.x;
            sheet.y = corner.y;
            sheet.first_window = plan->first_window + row * level->columns + column;
            sheet.window_columns = (tc_s32)TC_CEIL_DIV(level->columns - column, across);
            sheet.window_rows = (tc_s32)TC_CEIL_DIV(level->rows - row, down);
            sheet.columns = fits ? (sheet.window_columns - 1) * step_x + x.blocks : 0;
            sheet.rows = fits ? (sheet.window_rows - 1) * step_y + y.blocks : 0;
            TC_TRY(add_sheet(plan, sheet));
        }
    plan->first_window += level->columns * level->rows;
    return TC_OK;
}

static bool are_alike(tc_batch images)
{
    for (size_t i = 1; i < tc_batch_shapes(images); i++)
        if (images.images[i].width != images.images->width ||
            images.images[i].height != images.images->height)
            return false;
    return true;
}

static tc_status run_images(planner *plan, tc_batch images)
{
    const tc_hog_job *job = plan->job;
    tc_hog_pass *pass = &plan->pass;
    const bool alike = are_alike(images);
    pass->images = images;
    pass->new_images = true;
    pass->into_output = blocks_are_product(job, pass);
    pass->repeats = alike ? (int32_t)images.count : 1;
    pass->common.windows_per_repeat = alike ? tc_hog_windows_of(job, images.images) : 0;
    for (size_t i = 0; i < (alike ? 1 : images.count); i++) {
        const tc_image *image = &images.images[i];
        tc_hog_level level = tc_hog_first_level(job, image->width, image->height);
        do
            TC_TRY(add_level(plan, (int32_t)i, image, &level));
        while (tc_hog_next_level(job, image, &level));
    }
    plan->first_window += (pass->repeats - 1) * pass->common.windows_per_repeat;
    return finish_pass(plan);
}

/* How many images from `first` on are taken together. */
static size_t portion_from(tc_batch images, size_t first, double most_pixels)
{
    const size_t left = TC_MIN(images.count - first, MAX_REPEATS);
    if (images.stacked) {
        const double each = (double)images.images->width * (double)images.images->height;
        return (size_t)TC_CLAMP(most_pixels / TC_MAX(each, 1), 1, (double)left);
    }
    for (size_t count = 0; count < left; count++) {
        const tc_image *image = &images.images[first + count];
        most_pixels -= (double)image->width * (double)image->height;
        if (most_pixels < 0)
            return TC_MAX(count, 1);
    }
    return left;
}

static int storage_for(const tc_hog_job *job, const tc_hog_needs *needs)
{
    if (job->product == TC_HOG_SCORES || job->product == TC_HOG_HITS)
        return needs->scoring_storage;
    const bool by_column = job->product == TC_HOG_DESCRIPTORS && job->layout == TC_HOG_BY_COLUMN;
    return by_column ? TC_HOG_BLOCKS_BY_COLUMN : TC_HOG_BLOCKS_BY_ROW;
}

tc_status tc_hog_run_passes(tc_cpu *cpu, const tc_hog_job *job, const tc_hog_needs *needs,
                            tc_hog_pass_runner *run, void *backend)
{
    const tc_batch all = job->images;
    const tc_hog_size step = tc_hog_window_step(job);
    planner plan = {.job = job, .needs = needs, .run = run, .backend = backend};
    plan.pass.sheets = plan.sheets = tc_cpu_scratch(cpu, MAX_SHEETS, sizeof *plan.sheets);
    if (!plan.sheets)
        return TC_ERR_MEMORY;
    plan.pass.common = (tc_hog_sheets){.storage = storage_for(job, needs),
                                       .window_step_x = step.width,
                                       .window_step_y = step.height,
                                       .padding_x = job->scan.padding.width,
                                       .channels = all.images->channels,
                                       .is_rgb = job->scan.order == TC_RGB};
    for (size_t first = 0; first < all.count;) {
        const size_t count = portion_from(all, first, needs->pixels);
        const tc_image image = tc_batch_image(all, first);
        TC_TRY(run_images(&plan, all.stacked ? tc_batch_stack(&image, count, all.step)
                                             : tc_batch_list(all.images + first, count)));
        first += count;
    }
    return TC_OK;
}

double tc_hog_pass_blocks(const tc_hog_pass *pass)
{
    double blocks = 0;
    for (size_t i = 0; i < pass->sheet_count; i++)
        blocks += (double)pass->sheets[i].columns * pass->sheets[i].rows;
    return blocks * pass->repeats;
}

typedef struct tiling {
    const tc_hog_sheet *sheets;
    tc_hog_size size;
} tiling;

static int64_t count_block_tiles(const void *argument, size_t index)
{
    const tiling *tiles = argument;
    return tc_hog_tile_count(tiles->sheets[index].columns, tiles->sheets[index].rows, tiles->size);
}

static int64_t count_window_tiles(const void *argument, size_t index)
{
    const tiling *tiles = argument;
    const tc_hog_sheet *sheet = &tiles->sheets[index];
    return tc_hog_tile_count(sheet->window_columns, sheet->window_rows, tiles->size);
}

tc_status tc_hog_tile_blocks(const tc_call *call, const tc_hog_pass *pass, tc_hog_size size,
                             tc_spread *out)
{
    const tiling tiles = {pass->sheets, size};
    return tc_spread_batch(call, pass->sheet_count, false, count_block_tiles, &tiles, out);
}

tc_status tc_hog_tile_windows(const tc_call *call, const tc_hog_pass *pass, tc_hog_size size,
                              tc_spread *out)
{
    const tiling tiles = {pass->sheets, size};
    return tc_spread_batch(call, pass->sheet_count, false, count_window_tiles, &tiles, out);
}
