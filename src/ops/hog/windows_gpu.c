/* Launches that turn blocks into descriptors, scores or hits. */
#include "ops/hog/gpu_stages.h"

extern const tc_program tc_hog_windows_program, tc_hog_dense_scores_program;

/* A product costs about this many times more in tc_hog_sparse_scores, which loads both factors. */
constexpr int SPARSE_PRODUCT_COST = 12;

/* The dense kernel indexes a few rows of blocks, and the bands of a sheet, with 32 bits. */
#define DENSE_MAX_ROW_VALUES (INT32_MAX / (TC_HOG_DENSE_BAND + TC_HOG_TALL_PATCH_ROWS))
#define DENSE_MAX_BLOCKS INT32_MAX

/* A group copies about this many floats: few, so that the groups at work write close together. */
constexpr int DESCRIPTOR_TILE_VALUES = 8192;

static size_t patch_count(const tc_hog_shape *shape, tc_hog_size patch)
{
    return (size_t)tc_hog_tile_count(shape->x.blocks, shape->y.blocks, patch);
}

/* For each value of a block and each window position. */
static double patch_products(const tc_hog_shape *shape, tc_hog_size patch)
{
    return (double)patch_count(shape, patch) * patch.width * patch.height;
}

static tc_hog_size best_patch(const tc_hog_shape *shape)
{
    const tc_hog_size tall = {TC_HOG_TALL_PATCH_COLUMNS, TC_HOG_TALL_PATCH_ROWS};
    const tc_hog_size square = {TC_HOG_SQUARE_PATCH_SIDE, TC_HOG_SQUARE_PATCH_SIDE};
    return patch_products(shape, tall) <= patch_products(shape, square) ? tall : square;
}

static size_t patch_values(tc_hog_size patch)
{
    return (size_t)patch.height * TC_HOG_PATCH_PITCH;
}

static size_t patched_weight_bytes(const tc_hog_shape *shape)
{
    const tc_hog_size patch = best_patch(shape);
    return patch_count(shape, patch) * (size_t)shape->block_length * patch_values(patch) *
           sizeof(float);
}

/* Orders the weights by patch, value of a block, row and column. */
static void fill_patched_weights(const void *key, void *table)
{
    const tc_hog_model *model = key;
    const tc_hog_shape *shape = &model->shape;
    const tc_hog_size patch = best_patch(shape);
    const size_t length = (size_t)shape->block_length;
    const int patches_down = TC_CEIL_DIV(shape->y.blocks, patch.height);
    const float *from = model->weights;
    memset(table, 0, patched_weight_bytes(shape));
    for (int i = 0; i < shape->x.blocks; i++)
        for (int j = 0; j < shape->y.blocks; j++) {
            const int number = i / patch.width * patches_down + j / patch.height;
            const int within = j % patch.height * TC_HOG_PATCH_PITCH + i % patch.width;
            float *to = (float *)table + (size_t)number * length * patch_values(patch) + within;
            for (size_t k = 0; k < length; k++)
                to[k * patch_values(patch)] = *from++;
        }
}

/* The dense kernel scores a window at every block, so it loses where few of those are wanted. */
static bool suits_dense_scoring(const tc_hog_job *job)
{
    const tc_hog_shape *shape = &job->shape;
    const tc_hog_size step = tc_hog_window_step(job);
    if (step.width == 0)
        return false;
    double positions = 0;
    for (size_t i = 0; i < tc_batch_shapes(job->images); i++) {
        const tc_image *image = &job->images.images[i];
        const double width = (double)image->width + 2.0 * job->scan.padding.width;
        const double height = (double)image->height + 2.0 * job->scan.padding.height;
        const double columns = width / shape->x.stride, rows = height / shape->y.stride;
        if (columns * shape->block_length > DENSE_MAX_ROW_VALUES ||
            columns * rows > DENSE_MAX_BLOCKS)
            return false;
        positions += columns * (TC_MAX(rows - shape->y.blocks, 0) + TC_HOG_DENSE_BAND);
    }
    positions *= job->images.stacked ? (double)job->images.count : 1;
    const double per_window =
        TC_MAX((double)step.width * step.height, positions / (double)job->windows);
    return per_window * patch_products(shape, best_patch(shape)) <
           (double)SPARSE_PRODUCT_COST * shape->x.blocks * shape->y.blocks;
}

tc_status tc_hog_prepare_scoring(tc_hog_gpu_work *work)
{
    const tc_hog_model *model = work->job->hog->model;
    const size_t bytes = tc_hog_descriptor_length(work->job->hog) * sizeof(float);
    if (!suits_dense_scoring(work->job))
        return tc_gpu_table(work->call->gpu, model->weights, bytes, &work->weights);
    work->patch = best_patch(&model->shape);
    return tc_gpu_derived_table(work->call->gpu, model, sizeof *model + bytes, fill_patched_weights,
                                patched_weight_bytes(&model->shape), &work->weights);
}

static int64_t count_dense_tiles(const void *argument, size_t index)
{
    const tc_hog_gpu_work *work = argument;
    const tc_hog_sheet *sheet = &work->pass->sheets[index];
    const int64_t bands =
        TC_CEIL_DIV(sheet->rows - work->job->shape.y.blocks + 1, TC_HOG_DENSE_BAND);
    const int64_t positions = bands * sheet->columns - work->job->shape.x.blocks + 1;
    return TC_CEIL_DIV(positions, TC_HOG_DENSE_COLUMNS - work->patch.width + 1);
}

tc_status tc_hog_launch_scores(const tc_hog_gpu_work *work)
{
    const tc_hog_hits *hits = work->job->hits;
    const tc_hog_scoring scoring = {work->job->hog->bias, hits ? hits->threshold : 0,
                                    hits ? (tc_u32)hits->capacity : 0};
    tc_spread tiles;
    tc_launch launch;
    if (work->patch.width > 0) {
        TC_TRY(tc_spread_batch(work->call, work->pass->sheet_count, false, count_dense_tiles, work,
                               &tiles));
        launch = tc_hog_launch(work, &tiles, &tc_hog_dense_scores_program, "tc_hog_dense_scores",
                               TC_HOG_DENSE_THREADS);
        launch.variant = work->patch.height == TC_HOG_TALL_PATCH_ROWS ? "tall" : "square";
    } else {
        const tc_hog_size tile = {TC_HOG_SPARSE_TILE_COLUMNS, 1};
        TC_TRY(tc_hog_tile_windows(work->call, work->pass, tile, &tiles));
        launch = tc_hog_launch(work, &tiles, &tc_hog_windows_program, "tc_hog_sparse_scores",
                               TC_HOG_WINDOW_THREADS);
    }
    return TC_LAUNCH(work->call->gpu, &launch, TC_HOG_PASS(work, tiles), TC_SCRATCH(work->blocks),
                     TC_SCRATCH(work->weights), TC_VALUE(scoring), TC_BUFFER(work->results),
                     TC_SCRATCH(work->counter));
}

tc_status tc_hog_launch_descriptors(const tc_hog_gpu_work *work)
{
    const size_t length = tc_hog_descriptor_length(work->job->hog);
    const tc_hog_size tile = {(int32_t)TC_MAX(DESCRIPTOR_TILE_VALUES / length, 1), 1};
    const int wide = work->job->shape.block_length % 4 == 0 &&
                     tc_gpu_offset(work->results) % (4 * (int64_t)sizeof(float)) == 0;
    tc_spread tiles;
    TC_TRY(tc_hog_tile_windows(work->call, work->pass, tile, &tiles));
    const tc_launch launch = tc_hog_launch(work, &tiles, &tc_hog_windows_program,
                                           "tc_hog_descriptors", TC_HOG_WINDOW_THREADS);
    return TC_LAUNCH(work->call->gpu, &launch, TC_HOG_PASS(work, tiles), TC_SCRATCH(work->blocks),
                     TC_VALUE(tile.width), TC_VALUE(wide), TC_BUFFER(work->results));
}

tc_status tc_hog_fetch_hits(const tc_hog_gpu_work *work)
{
    tc_gpu *gpu = work->call->gpu;
    tc_hog_hits *hits = work->job->hits;
    const size_t posted_bytes = (1 + TC_HOG_POSTED_HITS) * sizeof(tc_keyed);
    tc_keyed *posted = tc_cpu_scratch(work->call->cpu, posted_bytes, 1);
    if (!posted)
        return TC_ERR_MEMORY;
    tc_buffer outbox;
    TC_TRY(tc_gpu_outbox(gpu, posted_bytes, &outbox));
    const tc_signal signal = tc_gpu_signal(gpu, outbox);
    const tc_u32 capacity = (tc_u32)hits->capacity;
    const tc_launch launch = {.program = &tc_hog_windows_program,
                              .kernel = "tc_hog_post_hits",
                              .groups = {1},
                              .threads = TC_HOG_WINDOW_THREADS,
                              .starts_early = true};
    TC_TRY(TC_LAUNCH(gpu, &launch, TC_SCRATCH(work->results), TC_VALUE(capacity),
                     TC_SCRATCH(work->counter), TC_BUFFER(outbox), TC_VALUE(signal)));
    TC_TRY(tc_gpu_copy(gpu, outbox, tc_host_buffer(posted), posted_bytes));

    hits->count = posted[0].key;
    hits->items = posted + 1;
    if (hits->count <= TC_HOG_POSTED_HITS || hits->count > hits->capacity)
        return TC_OK;
    hits->items = tc_cpu_scratch(work->call->cpu, hits->capacity, sizeof *hits->items);
    if (!hits->items)
        return TC_ERR_MEMORY;
    return tc_gpu_copy(gpu, work->results, tc_host_buffer(hits->items),
                       hits->count * sizeof *hits->items);
}
