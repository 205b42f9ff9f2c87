#include "ops/resize/resize.h"
#include "ops/resize/resize_tiles.h"
#include "runtime/spread.h"

extern const tc_program tc_resize_program, tc_halve_program;

/* Little enough for TC_RESIZE_GROUPS_PER_UNIT groups to share a compute unit. */
#define SHARED_BYTES 20480
#define SECTOR_BYTES 32
/* A byte's weight has 16 bits, and sums of them are not to pass 32. */
#define MAX_FIXED_WEIGHT 32768
/* Wider pixels leave a tile too few taps, and are wide enough to be read straight from memory. */
#define MAX_TILED_CHANNELS 16
/* One thread goes down a piece's rows. Tall cells are cut if they would leave fewer threads than
 * this, unless they have so few taps that cutting would cost more. */
#define ENOUGH_THREADS 49152
#define NEVER_CUT_TAPS 12
#define PIECES_PER_ADDER 4
/* A few groups too many for the device finish sooner than half as many that are twice as high. */
#define BARELY_TWO_WAVES 1.15
#define FEW_WAVES 3
/* So few tiles leave too few loads under way, unless each thread starts all of its own at once. */
#define MAX_DEEP_WAVES 1.5

typedef struct tiled_batch {
    const tc_resize_job *job;
    tc_gpu_images src, dst;
    size_t images; /* as the kernels see them */
    int channels, chunk_values;
    size_t real_bytes, chunk_bytes; /* of a sum; of a chunk's quad of sums in shared memory */
    tc_resize_tiling *tilings;      /* one for each of the job's shapes */
    int64_t piece_sums;
    size_t shared_bytes;
    bool deep; /* whether tc_resize_deep_tiles takes it */
} tiled_batch;

static bool is_tiled(const tiled_batch *batch)
{
    return batch->channels <= MAX_TILED_CHANNELS;
}

/* The most pixels that are sure to lie within so many chunks, wherever they begin. */
static int pixels_within(const tiled_batch *batch, int chunks)
{
    return ((chunks - 1) * batch->chunk_values + 1) / batch->channels;
}

static tc_resize_plan plan_image(const tiled_batch *batch, size_t image)
{
    const tc_image src = tc_batch_image(batch->job->src, image);
    const int room = pixels_within(batch, (int)(SHARED_BYTES / batch->chunk_bytes)) - 2;
    const int taps = is_tiled(batch) ? TC_MIN(room, TC_MAX_PIECE_TAPS) : TC_MAX_PIECE_TAPS;
    const tc_piece_limits across = {taps, taps, 2};
    const int64_t chunks_each = tc_row_bytes(&src) * src.height / TC_CHUNK_BYTES / ENOUGH_THREADS;
    const int uncut = (int)TC_CLAMP(chunks_each, NEVER_CUT_TAPS, TC_MAX_PIECE_TAPS);
    const tc_piece_limits down = {TC_MIN(2 * uncut, TC_MAX_PIECE_TAPS), uncut, TC_QUAD};
    return tc_plan_resize(batch->job, image, across, down);
}

static tc_u32 reciprocal(int64_t divisor)
{
    return TC_SMALL_RECIPROCAL((tc_u32)divisor);
}

/* A tile is as wide as gives each thread one chunk of a quad, or one value to make. If that costs
 * little, it is whole sectors of the output wide: groups that share a sector write it slowly. */
static void choose_width(const tiled_batch *batch, tc_resize_tiling *tiling)
{
    const tc_resize_axis x = tiling->plan.x;
    const int64_t count = tc_piece_count(x);
    const int pixels = pixels_within(batch, TC_RESIZE_THREADS / TC_QUAD) - (x.unit > 1);
    const int fitting = (int)fmin(pixels / tc_piece_pitch(x), TC_RESIZE_THREADS);
    const int widest = TC_CLAMP(fitting, 1, TC_RESIZE_THREADS / batch->channels);
    const int pixel_bytes = batch->channels * TC_CHUNK_BYTES / batch->chunk_values;
    int multiple = TC_MAX(SECTOR_BYTES / (pixel_bytes & -pixel_bytes), 1);
    if (count <= widest || widest % multiple > widest / 4)
        multiple = 1;
    const int64_t across = TC_CEIL_DIV(count, widest - widest % multiple);
    tiling->width = (tc_s32)TC_ROUND_UP(TC_CEIL_DIV(count, across), multiple);
    tiling->across = (tc_s32)TC_CEIL_DIV(count, tiling->width);
    tiling->per_values = reciprocal((int64_t)tiling->width * batch->channels);
    const int64_t values = tc_piece_span(x, tiling->width) * batch->channels;
    tiling->chunks = (tc_s32)TC_CEIL_DIV(values + batch->chunk_values - 1, batch->chunk_values);
}

static int64_t quads_down(const tc_resize_tiling *tiling)
{
    return TC_CEIL_DIV((int64_t)tc_piece_count(tiling->plan.y), TC_QUAD);
}

/* `waves` is how often tiles of one quad would fill the device. Higher tiles let all groups run at
 * once. If shared memory does not allow that, a few waves end more evenly with lower tiles. */
static void choose_height(tiled_batch *batch, tc_resize_tiling *tiling, double waves)
{
    const size_t quad_bytes = (size_t)tiling->chunks * batch->chunk_bytes;
    const int64_t room = TC_MIN((int64_t)(SHARED_BYTES / quad_bytes), TC_MAX_TILE_ROWS / TC_QUAD);
    int64_t highest = waves < BARELY_TWO_WAVES || batch->deep ? 1 : (int64_t)ceil(waves);
    if (highest > room)
        highest = highest < FEW_WAVES * room ? TC_CEIL_DIV(3 * room, 5) : room;
    const int64_t down = TC_CEIL_DIV(quads_down(tiling), TC_MAX(highest, 1));
    tiling->quads = (tc_s32)TC_CEIL_DIV(quads_down(tiling), down);
    batch->shared_bytes = TC_MAX(batch->shared_bytes, (size_t)tiling->quads * quad_bytes);
}

/* A stack whose images follow each other like rows, on both sides, is one tall image. Then a group
 * can take several small ones. */
static void join_stack(tiled_batch *batch, tc_resize_axis *y)
{
    tc_views *src = &batch->src.views, *dst = &batch->dst.views;
    const int64_t count = (int64_t)batch->images;
    if (src->listed || dst->listed || src->step != src->first.height * src->first.stride ||
        dst->step != dst->first.height * dst->first.stride ||
        (int64_t)y->cells * y->step != (int64_t)y->pixels * y->unit ||
        count * TC_MAX(y->pixels, y->cells) > INT32_MAX)
        return;
    src->first.height = y->pixels = (tc_s32)(count * y->pixels);
    dst->first.height = y->whole_cells = y->cells = (tc_s32)(count * y->cells);
    batch->images = 1;
}

static tc_resize_tiling start_tiling(tiled_batch *batch, size_t image)
{
    tc_resize_tiling tiling = {.plan = plan_image(batch, image), .adders = 1};
    if (batch->job->shapes == 1)
        join_stack(batch, &tiling.plan.y);
    const int64_t pieces = (int64_t)tiling.plan.x.pieces * tiling.plan.y.pieces;
    while (tiling.adders < TC_RESIZE_THREADS && (int64_t)tiling.adders * PIECES_PER_ADDER < pieces)
        tiling.adders *= 2;
    const tc_resize_axis y = tiling.plan.y;
    const tc_u32 heaviest = TC_MIN(y.step, y.unit);
    tiling.fixed_one = (float)(y.unit * fmin((double)MAX_FIXED_WEIGHT / heaviest, 1));
    tiling.adds_quads = is_tiled(batch) && tiling.plan.x.pieces == 1 && y.pieces == TC_QUAD;
    if (is_tiled(batch))
        choose_width(batch, &tiling);
    return tiling;
}

static tc_status tile_batch(const tc_call *call, tiled_batch *batch)
{
    const tc_resize_job *job = batch->job;
    batch->tilings = tc_cpu_scratch(call->cpu, job->shapes, sizeof *batch->tilings);
    if (!batch->tilings)
        return TC_ERR_MEMORY;
    double quads = 0;
    for (size_t i = 0; i < job->shapes; i++) {
        tc_resize_tiling *tiling = &batch->tilings[i];
        *tiling = start_tiling(batch, i);
        tiling->plan.first_piece = batch->piece_sums;
        if (!tiling->adds_quads)
            batch->piece_sums += tc_piece_sums(&tiling->plan, batch->channels);
        quads += (double)(quads_down(tiling) * tiling->across);
    }
    const int groups = tc_gpu_traits_of(call->gpu)->compute_units * TC_RESIZE_GROUPS_PER_UNIT;
    const double waves = quads * (double)batch->images / (double)job->shapes / groups;
    batch->deep = tc_gpu_traits_of(call->gpu)->ptx && job->src.images->type == TC_U8 &&
                  waves < MAX_DEEP_WAVES &&
                  batch->tilings[0].plan.y.piece_taps > TC_MIDDLES_AT_ONCE + 2;
    for (size_t i = 0; is_tiled(batch) && i < job->shapes; i++)
        choose_height(batch, &batch->tilings[i], waves);
    return TC_OK;
}

static int64_t count_summing_groups(const void *argument, size_t image)
{
    const tiled_batch *batch = argument;
    const tc_resize_tiling *tiling = &batch->tilings[image];
    if (is_tiled(batch))
        return tiling->across * TC_CEIL_DIV(quads_down(tiling), tiling->quads);
    const int64_t values = (int64_t)tc_piece_count(tiling->plan.x) * batch->channels;
    return TC_CEIL_DIV(values, TC_RESIZE_THREADS) * tc_piece_count(tiling->plan.y);
}

static int64_t count_adding_groups(const void *argument, size_t image)
{
    const tiled_batch *batch = argument;
    const tc_resize_tiling *tiling = &batch->tilings[image];
    const int64_t values = (int64_t)tiling->plan.x.cells * tiling->plan.y.cells * batch->channels;
    return tc_has_pieces(tiling->plan) && !tiling->adds_quads
               ? TC_CEIL_DIV(values, TC_RESIZE_THREADS / tiling->adders)
               : 0;
}

static tc_status launch_tiles(const tc_call *call, const tiled_batch *batch)
{
    tc_gpu *gpu = call->gpu;
    const tc_resize_job *job = batch->job;
    const bool alike = job->shapes == 1;
    const tc_resize_batch all = {batch->tilings[0], batch->piece_sums, !alike, batch->channels,
                                 reciprocal(batch->channels)};
    tc_buffer tilings = {0}, sums = {0};
    if (!alike)
        TC_TRY(tc_gpu_table(gpu, batch->tilings, job->shapes * sizeof all.first, &tilings));
    if (batch->piece_sums > 0)
        TC_TRY(tc_gpu_scratch(gpu, (size_t)batch->piece_sums * (alike ? batch->images : 1),
                              batch->real_bytes, &sums));
    tc_spread groups;
    TC_TRY(tc_spread_batch(call, batch->images, alike, count_summing_groups, batch, &groups));
    tc_launch launch = {
        .program = &tc_resize_program,
        .variant = tc_type_name(job->src.images->type),
        .kernel = !is_tiled(batch) ? "tc_resize_wide_pixels"
                  : batch->deep    ? "tc_resize_deep_tiles"
                                   : "tc_resize_tiles",
        .groups = {groups.parts.count},
        .threads = TC_RESIZE_THREADS,
        .dynamic_shared_bytes = batch->shared_bytes,
        .starts_early = true,
    };
#define ARGUMENTS \
    TC_IMAGES(batch->dst), TC_VALUE(all), TC_SCRATCH(tilings), TC_SCRATCH(sums), TC_SPREAD(groups)
    TC_TRY(TC_LAUNCH(gpu, &launch, TC_IMAGES(batch->src), ARGUMENTS));
    if (batch->piece_sums == 0)
        return TC_OK;
    TC_TRY(tc_spread_batch(call, batch->images, alike, count_adding_groups, batch, &groups));
    launch.kernel = "tc_resize_add_pieces";
    launch.groups[0] = groups.parts.count;
    launch.dynamic_shared_bytes = 0;
    return TC_LAUNCH(gpu, &launch, ARGUMENTS);
#undef ARGUMENTS
}

static bool is_aligned(tc_views views, int64_t bytes)
{
    return !views.listed && (views.first.offset | views.first.stride | views.step) % bytes == 0;
}

/* How many runs halve.cl would cut each image into; 0 if it cannot take them. */
static int64_t halving_runs(const tiled_batch *batch)
{
    const tc_view dst = batch->dst.views.first;
    const int64_t row_bytes = (int64_t)dst.width * batch->channels,
                  run = TC_HALVING_BYTES(batch->channels);
    const bool fits = is_aligned(batch->src.views, TC_CHUNK_BYTES) &&
                      is_aligned(batch->dst.views, TC_CHUNK_BYTES / 2) && row_bytes % run == 0 &&
                      row_bytes / run * dst.height <= INT32_MAX;
    return fits && tc_halves_bytes(&batch->tilings[0].plan, batch->job->src.images->type)
               ? row_bytes / run * dst.height
               : 0;
}

static int64_t same_count(const void *count, size_t image)
{
    (void)image;
    return *(const int64_t *)count;
}

static tc_status launch_halving(const tc_call *call, const tiled_batch *batch, int64_t runs)
{
    const int threads = tc_gpu_traits_of(call->gpu)->group;
    const int64_t groups_each = TC_CEIL_DIV(runs, threads);
    const tc_u32 runs_per_row = (tc_u32)(runs / batch->dst.views.first.height);
    tc_spread groups;
    TC_TRY(tc_spread_batch(call, batch->images, true, same_count, &groups_each, &groups));
    const tc_launch launch = {
        .program = &tc_halve_program,
        .kernel = "tc_halve",
        .groups = {groups.parts.count},
        .threads = threads,
        .starts_early = true,
    };
    return TC_LAUNCH(call->gpu, &launch, TC_IMAGES(batch->src), TC_IMAGES(batch->dst),
                     TC_SPREAD(groups), TC_VALUE(batch->channels), TC_VALUE(runs_per_row));
}

tc_status tc_resize_on_gpu(const tc_call *call, const tc_resize_job *job)
{
    const tc_type type = job->src.images->type;
    if (type == TC_F64 && !tc_gpu_traits_of(call->gpu)->fp64)
        return TC_FAIL(TC_ERR_TYPE, "src has type f64, but this device has no fp64");
    tiled_batch batch = {.job = job,
                         .images = job->src.count,
                         .channels = job->src.images->channels,
                         .chunk_values = TC_CHUNK_BYTES / (int)tc_type_size(type),
                         .real_bytes = type == TC_F64 ? sizeof(double) : sizeof(float)};
    batch.chunk_bytes = (size_t)TC_CHUNK_SLOTS(batch.chunk_values) * TC_QUAD * batch.real_bytes;
    tc_gpu_images dst;
    TC_TRY(tc_gpu_input_images(call->gpu, job->src, &batch.src));
    TC_TRY(tc_gpu_output_images(call->gpu, job->dst, &dst));
    batch.dst = dst;
    TC_TRY(tile_batch(call, &batch));
    const int64_t runs = halving_runs(&batch);
    TC_TRY(runs > 0 ? launch_halving(call, &batch, runs) : launch_tiles(call, &batch));
    return tc_gpu_deliver_images(call->gpu, &dst, job->dst);
}
