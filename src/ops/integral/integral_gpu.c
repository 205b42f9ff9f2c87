#include "ops/integral/integral.h"
#include "ops/integral/integral_plan.h"
#include "runtime/spread.h"

extern const tc_program tc_integral_program;

/* More blocks to a tile make fewer edges, but leave the launch's end uneven. */
#define MAX_TILE_BLOCKS 4
/* This many blocks in turn are quicker than the two launches that cutting an image up needs. */
#define UNCUT_BLOCKS 4
/* One thread adds up the edges along a row or a column of tiles. */
#define MAX_TILES_IN_LINE 128

typedef struct tiled_batch {
    const tc_integral_job *job;
    tc_integral_tiling *tilings; /* one for each of the batch's shapes */
    size_t shapes;
    int64_t edges;
} tiled_batch;

static int tiles_per_group(const tc_gpu *gpu, const tc_integral_job *job)
{
    return TC_TILES_PER_GROUP(tc_gpu_traits_of(gpu)->ptx, job->sum_type == TC_U32 ? 4 : 8);
}

static int64_t block_width(int channels)
{
    return TC_BLOCK_SIDE / TC_MIN(channels, TC_BLOCK_CHANNELS);
}

/* `share` is how many blocks fall to each warp that the device can hold. An empty image has a
 * tile too, to write its zeros. */
static tc_integral_tiling tile_image(const tc_image *src, int64_t share)
{
    const int64_t across = TC_MAX(1, TC_CEIL_DIV(src->width, block_width(src->channels)));
    const int64_t down = TC_MAX(1, TC_CEIL_DIV(src->height, TC_BLOCK_SIDE));
    int64_t wide = across, high = down;
    if (across * down > TC_MAX(UNCUT_BLOCKS, share / 2)) {
        const int64_t blocks = TC_CLAMP(share, 1, MAX_TILE_BLOCKS);
        wide = TC_MAX(TC_MIN(across, blocks), TC_CEIL_DIV(across, MAX_TILES_IN_LINE));
        high = TC_MAX(blocks / wide, TC_CEIL_DIV(down, MAX_TILES_IN_LINE));
    }
    return (tc_integral_tiling){
        .tile_width = (tc_s32)TC_MIN(wide * block_width(src->channels), INT32_MAX),
        .tile_height = (tc_s32)TC_MIN(high * TC_BLOCK_SIDE, INT32_MAX),
        .strips = (tc_s32)TC_CEIL_DIV(across, wide),
        .bands = (tc_s32)TC_CEIL_DIV(down, high),
    };
}

static tc_status tile_batch(const tc_call *call, tiled_batch *batch)
{
    const tc_batch src = batch->job->src;
    batch->tilings = tc_cpu_scratch(call->cpu, batch->shapes, sizeof *batch->tilings);
    if (!batch->tilings)
        return TC_ERR_MEMORY;
    const double blocks =
        tc_batch_pixels(src) * src.images->channels / TC_BLOCK_SIDE / TC_BLOCK_SIDE;
    const int groups = tc_gpu_traits_of(call->gpu)->compute_units * TC_TILE_GROUPS_PER_UNIT;
    const int64_t share = (int64_t)ceil(blocks / groups / tiles_per_group(call->gpu, batch->job));
    for (size_t i = 0; i < batch->shapes; i++) {
        const tc_image *image = &src.images[i];
        tc_integral_tiling *tiling = &batch->tilings[i];
        *tiling = tile_image(image, share);
        tiling->first_edge = batch->edges;
        batch->edges +=
            (tiling->bands * image->width + tiling->strips * image->height) * image->channels;
    }
    return TC_OK;
}

static int64_t count_tiles(const void *argument, size_t image)
{
    const tiled_batch *batch = argument;
    const int64_t slices =
        TC_CEIL_DIV((int64_t)batch->job->src.images->channels, TC_BLOCK_CHANNELS);
    return slices * batch->tilings[image].strips * batch->tilings[image].bands;
}

static int64_t count_edge_groups(const void *argument, size_t image)
{
    const tiled_batch *batch = argument;
    const tc_image *src = &batch->job->src.images[image];
    if (batch->tilings[image].strips * batch->tilings[image].bands == 1)
        return 0;
    return TC_CEIL_DIV((src->width + src->height) * src->channels, TC_EDGE_THREADS);
}

static tc_status launch_kernels(const tc_call *call, const tiled_batch *batch,
                                const tc_gpu_images *src, const tc_gpu_images *dst)
{
    tc_gpu *gpu = call->gpu;
    const tc_integral_job *job = batch->job;
    const bool alike = batch->shapes == 1;
    const size_t sum_bytes = tc_type_size(job->sum_type);
    const tc_integral_plan plan = {batch->tilings[0],         batch->edges, !alike,
                                   job->src.images->channels, job->term,    job->entry};
    tc_spread tiles, edge_groups;
    tc_buffer edges, tilings = {0};
    TC_TRY(tc_spread_batch(call, job->src.count, alike, count_tiles, batch, &tiles));
    TC_TRY(tc_spread_batch(call, job->src.count, alike, count_edge_groups, batch, &edge_groups));
    TC_TRY(tc_gpu_scratch(gpu, (size_t)batch->edges * (alike ? job->src.count : 1), sum_bytes,
                          &edges));
    if (!alike)
        TC_TRY(tc_gpu_table(gpu, batch->tilings, batch->shapes * sizeof plan.first, &tilings));

    const int warps = tiles_per_group(gpu, job);
    tc_launch launch = {
        .program = &tc_integral_program,
        .variant = job->sum_type == TC_U32 ? "u8.narrow" : tc_type_name(job->src.images->type),
        .kernel = "tc_integral_sum_tiles",
        .groups = {TC_CEIL_DIV((int64_t)tiles.parts.count, warps)},
        .threads = warps * TC_BLOCK_SIDE,
        .starts_early = true,
    };
#define ARGUMENTS TC_IMAGES(*src), TC_VALUE(plan), TC_SCRATCH(tilings), TC_SCRATCH(edges)
    if (edge_groups.parts.count > 0) {
        tc_launch scan = launch;
        scan.kernel = "tc_integral_scan_edges";
        scan.groups[0] = edge_groups.parts.count;
        scan.threads = TC_EDGE_THREADS;
        TC_TRY(TC_LAUNCH(gpu, &launch, ARGUMENTS, TC_SPREAD(tiles)));
        TC_TRY(TC_LAUNCH(gpu, &scan, ARGUMENTS, TC_SPREAD(edge_groups)));
    }
    launch.kernel = "tc_integral_write_tiles";
    return TC_LAUNCH(gpu, &launch, ARGUMENTS, TC_SPREAD(tiles), TC_IMAGES(*dst));
#undef ARGUMENTS
}

tc_status tc_integral_on_gpu(const tc_call *call, const tc_integral_job *job)
{
    if (job->sum_type == TC_F64 && !tc_gpu_traits_of(call->gpu)->fp64)
        return TC_FAIL(TC_ERR_TYPE,
                       "src has type %s, whose sums need fp64, which this device lacks",
                       tc_type_name(job->src.images->type));
    tc_gpu_images src, dst;
    TC_TRY(tc_gpu_input_images(call->gpu, job->src, &src));
    TC_TRY(tc_gpu_output_images(call->gpu, job->dst, &dst));
    tiled_batch batch = {.job = job, .shapes = src.views.listed ? job->src.count : 1};
    batch.shapes = TC_MIN(batch.shapes, tc_batch_shapes(job->src));
    TC_TRY(tile_batch(call, &batch));
    TC_TRY(launch_kernels(call, &batch, &src, &dst));
    return tc_gpu_deliver_images(call->gpu, &dst, job->dst);
}
