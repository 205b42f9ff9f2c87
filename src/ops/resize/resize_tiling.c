/* Tiles a whole batch. */
#include "ops/resize/resize_gpu.h"

extern const tc_program tc_tile_list_program;

/* So few tiles leave too few loads under way, unless each thread starts all of its own at once. */
constexpr double MAX_DEEP_WAVES = 1.5;
/* In a list that the device tiles, every image gets as many groups, which take its tiles in turn.
 * The host is quicker if the images are few, or if one has enough tiles to outlast the rest. */
constexpr int MAX_LISTED_GROUPS = 16;
constexpr int MIN_LISTED_IMAGES = 24;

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

/* How often an image's tiles would fill the device, were they one quad high. */
static double waves_of(const tc_gpu *gpu, const tc_resize_tiling *tiling)
{
    return (double)(tc_quads_down(tiling) * tiling->across) /
           (tc_gpu_traits_of(gpu)->compute_units * TC_RESIZE_GROUPS_PER_UNIT);
}

static void start_tiling(tc_tiled_batch *batch, size_t image)
{
    const tc_resize_job *job = batch->job;
    tc_resize_tiling *tiling = &batch->tilings[image];
    tc_start_tiling(batch->terms, tc_extents_of(job->src, image), tc_extents_of(job->dst, image),
                    tiling);
    if (job->shapes == 1)
        join_stack(batch, &tiling->plan.y);
    tiling->plan.first_piece = batch->piece_sums;
    if (!tiling->adds_quads)
        batch->piece_sums += tc_piece_sums(&tiling->plan, batch->terms.plan.channels);
}

static tc_status tile_on_host(const tc_call *call, tc_tiled_batch *batch)
{
    const size_t shapes = batch->job->shapes;
    batch->tilings = tc_cpu_scratch(call->cpu, shapes, sizeof *batch->tilings);
    if (!batch->tilings)
        return TC_ERR_MEMORY;
    double waves[2] = {0, 0}; /* for each kernel */
    for (size_t i = 0; i < shapes; i++) {
        start_tiling(batch, i);
        waves[batch->tilings[i].few_taps] +=
            waves_of(call->gpu, &batch->tilings[i]) * (double)(shapes == 1 ? batch->images : 1);
    }
    batch->deep = tc_gpu_traits_of(call->gpu)->ptx && batch->terms.value_bytes == 1 &&
                  !tc_has_tables(batch) && waves[0] < MAX_DEEP_WAVES &&
                  !tc_loads_at_once(batch->tilings);
    if (batch->deep)
        waves[0] = 0;
    for (size_t i = 0; i < shapes; i++) {
        const int kernel = batch->tilings[i].few_taps;
        const int bytes = tc_finish_tiling(batch->terms, (float)waves[kernel], &batch->tilings[i]);
        batch->shared_bytes[kernel] = TC_MAX(batch->shared_bytes[kernel], bytes);
    }
    batch->first = batch->tilings[0];
    if (shapes == 1)
        return TC_OK;
    return tc_gpu_table(call->gpu, batch->tilings, shapes * sizeof *batch->tilings, &batch->table);
}

/* Says from a list's extreme sizes alone whether the device can tile it. */
static bool suits_device(const tc_gpu *gpu, tc_tiled_batch *batch, float *waves)
{
    const tc_resize_job *job = batch->job;
    const tc_extents most = job->src_range.most;
    if (job->shapes < MIN_LISTED_IMAGES || job->shapes > INT32_MAX / MAX_LISTED_GROUPS ||
        (int64_t)most.width * most.height > INT32_MAX)
        return false;
    tc_resize_tiling coarsest, *largest = &batch->first;
    tc_start_tiling(batch->terms, most, job->dst_range.least, &coarsest);
    tc_start_tiling(batch->terms, most, job->dst_range.most, largest);
    *waves = (float)(waves_of(gpu, largest) * (double)batch->images);
    tc_finish_tiling(batch->terms, *waves, largest);
    return tc_stays_in_tiles(batch->terms, &coarsest.plan) &&
           tc_stays_in_tiles(batch->terms, &largest->plan) &&
           largest->groups <= (int64_t)batch->images / 2;
}

static tc_status tile_on_device(tc_gpu *gpu, tc_tiled_batch *batch, float waves)
{
    batch->first.groups = TC_MIN(batch->first.groups, MAX_LISTED_GROUPS);
    batch->shared_bytes[0] = TC_COLUMN_SUM_BYTES;
    batch->shared_bytes[1] = TC_ROW_SUM_BYTES;
    TC_TRY(tc_gpu_scratch(gpu, batch->images, sizeof *batch->tilings, &batch->table));
    const tc_launch launch = {
        .program = &tc_tile_list_program,
        .kernel = "tc_resize_tile_list",
        .groups = {TC_CEIL_DIV((int64_t)batch->images, TC_PLANNING_THREADS)},
        .threads = TC_PLANNING_THREADS,
        .starts_early = true,
    };
    return TC_LAUNCH(gpu, &launch, TC_IMAGES(batch->src), TC_IMAGES(batch->dst),
                     TC_VALUE(batch->terms), TC_VALUE(waves), TC_SCRATCH(batch->table));
}

tc_status tc_tile_batch(const tc_call *call, tc_tiled_batch *batch)
{
    const tc_type type = batch->job->src.images->type;
    batch->images = batch->job->src.count;
    batch->terms = (tc_tiling_terms){batch->job->terms, (tc_s32)tc_type_size(type),
                                     type == TC_F64 ? sizeof(double) : sizeof(float)};
    float waves = 0;
    return suits_device(call->gpu, batch, &waves) ? tile_on_device(call->gpu, batch, waves)
                                                  : tile_on_host(call, batch);
}
