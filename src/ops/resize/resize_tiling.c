/* Chooses each image's kernel, by its own sizes alone so that its result is the same in any batch,
 * and the shape of its tiles. */
#include "ops/resize/resize_gpu.h"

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
#define SHORTEST_PIECE_LIMIT 32
#define PIECES_PER_ADDER 4
/* A few groups too many for the device finish sooner than half as many that are twice as high. */
#define BARELY_TWO_WAVES 1.15
#define FEW_WAVES 3
/* So few tiles leave too few loads under way, unless each thread starts all of its own at once. */
#define MAX_DEEP_WAVES 1.5

/* few_taps.cl takes cells of up to so many taps across, and twice as many down; or more, where
 * resize.cl cannot read whole chunks. */
#define FEW_TAPS(value_bytes) ((value_bytes) == 1 ? 4 : 3)
#define SHORT_ROW_TAPS 6
#define SHORT_ROW_BYTES 128
#define WIDE_PIXEL_TAPS 12
#define MAX_FEW_TAPS_WEIGHT (1 << 20)
/* Later taps come from the first cache, which has what shared memory leaves. So integers get twice
 * this, if an output lies over few bytes of a row. */
#define ROW_SUM_BYTES 8192
#define FEW_SOURCE_BYTES 3
#define LOWEST_FEW_TAPS_TILE 8

static int chunk_values(const tc_tiled_batch *batch)
{
    return TC_CHUNK_BYTES >> __builtin_ctz((unsigned)batch->value_bytes);
}

/* Of a chunk's quad of sums in shared memory. */
static int chunk_bytes(const tc_tiled_batch *batch)
{
    return TC_CHUNK_SLOTS(chunk_values(batch)) * TC_QUAD * (int)batch->real_bytes;
}

/* The most pixels that are sure to lie within so many chunks, wherever they begin. */
static int pixels_within(const tc_tiled_batch *batch, int chunks)
{
    return ((chunks - 1) * chunk_values(batch) + 1) / batch->channels;
}

static tc_piece_limits limits_across(const tc_tiled_batch *batch)
{
    const int room = pixels_within(batch, SHARED_BYTES / chunk_bytes(batch)) - 2;
    const int taps = batch->wide_pixels ? TC_MAX_PIECE_TAPS : TC_MIN(room, TC_MAX_PIECE_TAPS);
    return (tc_piece_limits){taps, taps, 2};
}

static tc_piece_limits limits_down(const tc_image *src)
{
    const int64_t chunks_each = tc_row_bytes(src) * src->height / TC_CHUNK_BYTES / ENOUGH_THREADS;
    const int uncut = (int)TC_CLAMP(chunks_each, NEVER_CUT_TAPS, TC_MAX_PIECE_TAPS);
    return (tc_piece_limits){TC_CLAMP(2 * uncut, SHORTEST_PIECE_LIMIT, TC_MAX_PIECE_TAPS), uncut,
                             TC_QUAD};
}

/* A stack whose images follow each other like rows, on both sides, is one tall image. Then a group
 * can take several small ones. */
static void join_stack(tc_tiled_batch *batch, tc_resize_axis *y)
{
    tc_views *src = &batch->src.views, *dst = &batch->dst.views;
    if (src->listed || dst->listed || src->step != src->first.height * src->first.stride ||
        dst->step != dst->first.height * dst->first.stride ||
        !tc_repeat_axis(y, (int64_t)batch->images))
        return;
    src->first.height = y->pixels;
    dst->first.height = y->cells;
    batch->images = 1;
}

/* Bytes get weights that are whole numbers, and so exact, unless one would pass `heaviest`. */
static void choose_fixed_point(const tc_tiled_batch *batch, const tc_resize_axis *axis,
                               tc_u32 heaviest, tc_resize_tiling *tiling)
{
    const tc_u32 exact = TC_MIN(axis->step, axis->unit);
    const double one = exact <= heaviest ? axis->unit : (double)axis->unit * heaviest / exact;
    tiling->fixed_one = batch->value_bytes == 1 ? (float)one : 1;
    tiling->fixed_scale = tiling->plan.scale / tiling->fixed_one;
}

/* ---- For resize.cl ---- */

/* A tile is as wide as gives each thread one chunk of a quad, or one value to make. If that costs
 * little, it is whole sectors of the output wide: groups that share a sector write it slowly. */
static void choose_width(const tc_tiled_batch *batch, tc_resize_tiling *tiling)
{
    const tc_resize_axis x = tiling->plan.x;
    const int64_t count = tc_piece_count(x);
    const int pixels = pixels_within(batch, TC_RESIZE_THREADS / TC_QUAD) - (x.unit > 1);
    const int fitting = (int)TC_MIN(pixels / tc_piece_pitch(x), TC_RESIZE_THREADS);
    const int widest = TC_CLAMP(fitting, 1, TC_RESIZE_THREADS / batch->channels);
    const int pixel_bytes = batch->channels * batch->value_bytes;
    int multiple = TC_MAX(SECTOR_BYTES / (pixel_bytes & -pixel_bytes), 1);
    if (count <= widest || widest % multiple > widest / 5)
        multiple = 1;
    const int64_t across = TC_CEIL_DIV(count, widest - widest % multiple);
    tiling->width = (tc_s32)TC_ROUND_UP(TC_CEIL_DIV(count, across), multiple);
    tiling->across = (tc_s32)TC_CEIL_DIV(count, tiling->width);
    tiling->per_values = TC_SMALL_RECIPROCAL((tc_u32)(tiling->width * batch->channels));
    const int values = (int)tc_piece_span(x, tiling->width) * batch->channels;
    tiling->chunks = TC_CEIL_DIV(values + chunk_values(batch) - 1, chunk_values(batch));
}

static void start_tiles(const tc_tiled_batch *batch, tc_resize_tiling *tiling)
{
    const tc_resize_plan *plan = &tiling->plan;
    const int64_t pieces = (int64_t)plan->x.pieces * plan->y.pieces;
    while (tiling->adders < TC_RESIZE_THREADS &&
           (int64_t)tiling->adders * PIECES_PER_ADDER < pieces)
        tiling->adders *= 2;
    choose_fixed_point(batch, &plan->y, MAX_FIXED_WEIGHT, tiling);
    if (batch->wide_pixels) {
        const int64_t values = (int64_t)tc_piece_count(plan->x) * batch->channels;
        tiling->across = (tc_s32)TC_CEIL_DIV(values, TC_RESIZE_THREADS);
        tiling->width = 0;
        return;
    }
    tiling->adds_quads = plan->x.pieces == 1 && plan->y.pieces == TC_QUAD;
    choose_width(batch, tiling);
}

static int64_t quads_down(const tc_resize_tiling *tiling)
{
    return TC_CEIL_DIV((int64_t)tc_piece_count(tiling->plan.y), TC_QUAD);
}

/* Whether tc_resize_tiles has the loads of all of a piece's rows under way together. */
static bool loads_at_once(const tc_resize_tiling *tiling)
{
    return tiling->plan.y.piece_taps <= TC_MIDDLES_AT_ONCE + 2;
}

/* `waves` is how often tiles of one quad would fill the device. Higher tiles let all groups run at
 * once. If shared memory does not allow that, a few waves end more evenly with lower tiles. */
static void choose_height(tc_tiled_batch *batch, tc_resize_tiling *tiling, double waves)
{
    const int quad_bytes = tiling->chunks * chunk_bytes(batch);
    const int64_t room = TC_MIN(SHARED_BYTES / quad_bytes, TC_MAX_TILE_ROWS / TC_QUAD);
    int64_t highest = waves < BARELY_TWO_WAVES || batch->deep ? 1 : (int64_t)ceil(waves);
    const int64_t lower = loads_at_once(tiling) ? 3 * room / 5 : TC_CEIL_DIV(3 * room, 5);
    if (highest > room)
        highest = highest < FEW_WAVES * room ? lower : room;
    const int64_t down = TC_CEIL_DIV(quads_down(tiling), TC_MAX(highest, 1));
    const int quads = (int)TC_CEIL_DIV(quads_down(tiling), down);
    tiling->height = quads * TC_QUAD;
    batch->shared_bytes = TC_MAX(batch->shared_bytes, (size_t)(quads * quad_bytes));
}

/* ---- For few_taps.cl ---- */

static bool has_few_taps(const tc_tiled_batch *batch, const tc_resize_plan *plan,
                         const tc_image *src)
{
    const int most = batch->wide_pixels                     ? WIDE_PIXEL_TAPS
                     : tc_row_bytes(src) <= SHORT_ROW_BYTES ? SHORT_ROW_TAPS
                                                            : FEW_TAPS(batch->value_bytes);
    return plan->x.piece_taps <= most && plan->y.piece_taps <= TC_MIN(2 * most, NEVER_CUT_TAPS) &&
           !tc_has_pieces(*plan);
}

static void start_few_taps(const tc_tiled_batch *batch, tc_resize_tiling *tiling)
{
    const tc_u32 values = (tc_u32)(tiling->plan.x.cells * batch->channels);
    const tc_u32 width = TC_CLAMP(values, TC_RUN_VALUES, TC_RESIZE_THREADS);
    tiling->width = 2 << (31 - __builtin_clz(width - 1));
    tiling->across = (tc_s32)TC_CEIL_DIV(values, TC_RESIZE_THREADS);
    choose_fixed_point(batch, &tiling->plan.x, MAX_FEW_TAPS_WEIGHT, tiling);
}

/* A tile is as high as a number of turns can feed, in each of which every thread sums along
 * TC_ROWS_AT_ONCE rows. It takes fewer turns if that leaves no group waiting. */
static void choose_few_taps_height(tc_tiled_batch *batch, tc_resize_tiling *tiling, double waves)
{
    const tc_resize_axis *x = &tiling->plan.x, *y = &tiling->plan.y;
    const int turn_sums = TC_ROWS_AT_ONCE(batch->value_bytes) * TC_RESIZE_THREADS;
    const int turn_rows = turn_sums >> __builtin_ctz((unsigned)tiling->width);
    const double height = TC_CLAMP(waves * TC_QUAD + 1, LOWEST_FEW_TAPS_TILE, TC_RESIZE_THREADS);
    const int64_t spare = y->unit > 1, wanted = (int64_t)height * y->step + spare * y->unit;
    const size_t turn_bytes = (size_t)turn_sums * batch->real_bytes;
    const bool roomy = batch->value_bytes < 4 &&
                       (int64_t)x->step * batch->value_bytes < (int64_t)x->unit * FEW_SOURCE_BYTES;
    int64_t turns = y->piece_taps > turn_rows ? 2 : 1;
    while (turns * turn_rows * y->unit < wanted &&
           (size_t)turns * turn_bytes < (size_t)ROW_SUM_BYTES << roomy)
        turns++;
    const int64_t room = (turns * turn_rows - spare) * y->unit;
    const int64_t highest = (int64_t)TC_MIN(2 * height, TC_RESIZE_THREADS);
    tiling->height = (tc_s32)(room >= highest * y->step ? highest : TC_MAX(room / y->step, 1));
    batch->few_taps_shared_bytes = TC_MAX(batch->few_taps_shared_bytes, (size_t)turns * turn_bytes);
}

static void start_tiling(tc_tiled_batch *batch, size_t image, const tc_piece_limits *across)
{
    const tc_resize_job *job = batch->job;
    const tc_image *src = tc_batch_shape(job->src, image);
    tc_resize_tiling *tiling = &batch->tilings[image];
    tiling->chunks = tiling->adds_quads = 0, tiling->per_values = 0, tiling->adders = 1;
    const tc_piece_limits down = limits_down(src);
    tc_plan_resize(job, image, across, &down, &tiling->plan);
    tiling->few_taps = has_few_taps(batch, &tiling->plan, src);
    if (job->shapes == 1)
        join_stack(batch, &tiling->plan.y);
    if (tiling->few_taps) {
        start_few_taps(batch, tiling);
        batch->few_taps_shapes++;
        return;
    }
    start_tiles(batch, tiling);
    tiling->plan.first_piece = batch->piece_sums;
    if (!tiling->adds_quads)
        batch->piece_sums += tc_piece_sums(&tiling->plan, batch->channels);
}

tc_status tc_tile_batch(const tc_call *call, tc_tiled_batch *batch)
{
    const tc_resize_job *job = batch->job;
    const tc_gpu_traits *traits = tc_gpu_traits_of(call->gpu);
    const tc_type type = job->src.images->type;
    batch->images = job->src.count;
    batch->channels = job->src.images->channels;
    batch->value_bytes = (int)tc_type_size(type);
    batch->real_bytes = type == TC_F64 ? sizeof(double) : sizeof(float);
    batch->wide_pixels = batch->channels > MAX_TILED_CHANNELS;
    batch->tilings = tc_cpu_scratch(call->cpu, job->shapes, sizeof *batch->tilings);
    if (!batch->tilings)
        return TC_ERR_MEMORY;

    const tc_piece_limits across = limits_across(batch);
    double quads[2] = {0, 0}; /* for each kernel */
    for (size_t i = 0; i < job->shapes; i++) {
        start_tiling(batch, i, &across);
        const tc_resize_tiling *tiling = &batch->tilings[i];
        quads[tiling->few_taps] += (double)(quads_down(tiling) * tiling->across);
    }
    const double waves_per_quad = (double)batch->images / (double)job->shapes /
                                  (traits->compute_units * TC_RESIZE_GROUPS_PER_UNIT);
    batch->deep = traits->ptx && type == TC_U8 && quads[0] * waves_per_quad < MAX_DEEP_WAVES &&
                  !loads_at_once(batch->tilings);
    for (size_t i = 0; i < job->shapes; i++) {
        tc_resize_tiling *tiling = &batch->tilings[i];
        if (tiling->few_taps)
            choose_few_taps_height(batch, tiling, quads[1] * waves_per_quad);
        else if (batch->wide_pixels)
            tiling->height = 1;
        else
            choose_height(batch, tiling, quads[0] * waves_per_quad);
        tiling->groups =
            (int64_t)tiling->across *
            TC_CEIL_DIV((tc_u32)tc_piece_count(tiling->plan.y), (tc_u32)tiling->height);
    }
    return TC_OK;
}
