/* Launches that turn pixels into normalised blocks. */
#include "ops/hog/gpu_stages.h"

extern const tc_program tc_hog_usual_blocks_program, tc_hog_gradients_program,
    tc_hog_any_blocks_program;

/* Tall tiles repeat less work, but a small job needs short ones, to give each compute unit this
 * many. */
constexpr int TILES_PER_UNIT = 16;
constexpr int FEWEST_TILE_ROWS = 2;

/* With the sums of the columns, they fit the 32 KB of shared memory that every device has. */
constexpr int MOST_STAGED_VALUES = 3072;

static const char *variant_for(const tc_hog_pass *pass)
{
    return pass->common.channels == 1 ? "grey" : "colour";
}

static tc_hog_row_weights row_weights_of(const tc_hog *hog)
{
    const tc_hog_axis axis = hog->model->shape.y;
    tc_hog_row_weights weights = {{{0}}};
    for (int cell = 0; cell < (int)TC_COUNT(weights.of_cell); cell++)
        for (int i = tc_hog_cell_begin(axis, cell); i < tc_hog_cell_end(axis, cell); i++)
            weights.of_cell[cell][i] = hog->table[tc_hog_cell_weights(axis, cell) + i];
    return weights;
}

static tc_hog_size usual_tile(const tc_hog_gpu_work *work)
{
    const int tiles = tc_gpu_traits_of(work->call->gpu)->compute_units * TILES_PER_UNIT;
    const int columns = TC_HOG_USUAL_TILE_COLUMNS;
    const double rows = ceil(tc_hog_pass_blocks(work->pass) / columns / tiles);
    return (tc_hog_size){columns,
                         (int32_t)TC_CLAMP(rows, FEWEST_TILE_ROWS, TC_HOG_WALK_MAX_STEPS - 1)};
}

static tc_status launch_usual_blocks(const tc_hog_gpu_work *work)
{
    const tc_hog_size tile = usual_tile(work);
    const tc_hog_row_weights row_weights = row_weights_of(work->job->hog);
    tc_spread tiles;
    TC_TRY(tc_hog_tile_blocks(work->call, work->pass, tile, &tiles));
    tc_launch launch = tc_hog_launch(work, &tiles, &tc_hog_usual_blocks_program,
                                     "tc_hog_usual_blocks", TC_HOG_WALK_COLUMNS);
    launch.variant = variant_for(work->pass);
    return TC_LAUNCH(work->call->gpu, &launch, TC_HOG_PASS(work, tiles), TC_IMAGES(work->images),
                     TC_SCRATCH(work->table), TC_VALUE(row_weights), TC_VALUE(tile.height),
                     TC_BUFFER(work->blocks));
}

static int64_t count_gradient_tiles(const void *argument, size_t index)
{
    const tc_hog_gpu_work *work = argument;
    const tc_hog_sheet *sheet = &work->pass->sheets[index];
    if (sheet->columns == 0)
        return 0;
    return tc_hog_tile_count(tc_hog_extent(work->job->shape.x, sheet->columns),
                             tc_hog_extent(work->job->shape.y, sheet->rows),
                             (tc_hog_size){TC_HOG_WALK_COLUMNS, TC_HOG_GRADIENT_TILE_ROWS});
}

static tc_status launch_gradients(const tc_hog_gpu_work *work, tc_buffer gradients)
{
    tc_spread tiles;
    TC_TRY(tc_spread_batch(work->call, work->pass->sheet_count, false, count_gradient_tiles, work,
                           &tiles));
    tc_launch launch = tc_hog_launch(work, &tiles, &tc_hog_gradients_program, "tc_hog_gradients",
                                     TC_HOG_WALK_COLUMNS);
    launch.variant = variant_for(work->pass);
    return TC_LAUNCH(work->call->gpu, &launch, TC_HOG_PASS(work, tiles), TC_IMAGES(work->images),
                     TC_SCRATCH(work->table), TC_SCRATCH(gradients));
}

static tc_status launch_any_blocks(const tc_hog_gpu_work *work, tc_buffer gradients)
{
    const tc_hog_shape *shape = &work->job->shape;
    const tc_hog_size tile = {tc_hog_blocks_within(shape->x, TC_HOG_ANY_THREADS), 1};
    const int bins = TC_ROUND_UP(TC_MIN(shape->bins, TC_HOG_ANY_MAX_BINS), TC_HOG_ANY_BIN_GRAIN);
    const int sums = (bins + 1) * TC_HOG_ANY_PITCH, odd_pitch = tile.width | 1;
    const int staged_pitch = shape->block_length <= MOST_STAGED_VALUES / odd_pitch ? odd_pitch : 0;
    tc_spread tiles;
    TC_TRY(tc_hog_tile_blocks(work->call, work->pass, tile, &tiles));
    tc_launch launch = tc_hog_launch(work, &tiles, &tc_hog_any_blocks_program, "tc_hog_any_blocks",
                                     TC_HOG_ANY_THREADS);
    launch.dynamic_shared_bytes =
        (size_t)(sums + staged_pitch * shape->block_length) * sizeof(float);
    return TC_LAUNCH(work->call->gpu, &launch, TC_HOG_PASS(work, tiles), TC_SCRATCH(gradients),
                     TC_SCRATCH(work->table), TC_VALUE(tile.width), TC_VALUE(sums),
                     TC_VALUE(staged_pitch), TC_BUFFER(work->blocks));
}

tc_status tc_hog_launch_blocks(const tc_hog_gpu_work *work)
{
    if (tc_hog_has_usual_blocks(&work->job->shape))
        return launch_usual_blocks(work);
    const tc_hog_pass *pass = work->pass;
    const size_t pixels = (size_t)pass->common.gradients_per_repeat * (size_t)pass->repeats;
    tc_buffer gradients;
    TC_TRY(tc_gpu_scratch(work->call->gpu, pixels, 2 * sizeof(float), &gradients));
    TC_TRY(launch_gradients(work, gradients));
    return launch_any_blocks(work, gradients);
}
