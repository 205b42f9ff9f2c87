#include "ops/integral/integral.h"
#include "ops/integral/integral_plan.h"
#include "runtime/spread.h"

extern const tc_program tc_integral_program;

constexpr int WARP = 32;
constexpr int THREADS_PER_UNIT = 1024;
/* This many steps in turn are quicker than the launch that cutting an image into bands needs. */
constexpr int UNCUT_STEPS = 2;
constexpr int MAX_BANDS_OF_ONE_STRIP = 1024;
/* Up to this many tiles in a line, each adds up the edges before it sooner than a launch would. */
constexpr int MAX_UNSCANNED = 40;

typedef struct tiled_batch {
    const tc_integral_job *job;
    tc_integral_plan plan;
    tc_integral_tiling *tilings;
    size_t shapes; /* 1 if one tiling serves every image, else their number */
    int64_t widest, tallest;
    int64_t slices;
    int threads, sum_bytes;
} tiled_batch;

static int64_t table_columns(const tiled_batch *batch, int64_t width)
{
    return (width + 1) * batch->plan.slice_channels;
}

static size_t shared_bytes(const tiled_batch *batch)
{
    return (size_t)TC_TILE_SUMS(batch->threads) * (size_t)batch->sum_bytes;
}

/* Groups are as wide as the widest table needs, if they can be. */
static void choose_strips(const tc_gpu *gpu, tiled_batch *batch)
{
    const int64_t widest = table_columns(batch, batch->widest);
    batch->threads = (int)TC_MIN(TC_ROUND_UP(widest, WARP), TC_MAX_TILE_THREADS(batch->sum_bytes));
    /* Some drivers compile a kernel anew for each size of group, so only NVIDIA's gets several.
     * Where compute units are to spare, more threads finish a small table sooner. */
    const tc_gpu_traits *traits = tc_gpu_traits_of(gpu);
    const int64_t most_tiles =
        (int64_t)batch->job->src.count * batch->slices * TC_CEIL_DIV(batch->tallest, TC_STEP_ROWS);
    if (!traits->ptx || most_tiles <= traits->compute_units)
        batch->threads = TC_MAX_TILE_THREADS(batch->sum_bytes);
    while (shared_bytes(batch) > (size_t)traits->max_dynamic_shared)
        batch->threads -= WARP;

    const int sector = TC_SECTOR_BYTES / (int)tc_type_size(batch->job->dst.images->type);
    int columns = batch->threads - sector;
    while (widest > batch->threads && columns % batch->plan.slice_channels != 0)
        columns -= sector;
    batch->plan.strip_columns = columns;
}

/* `share` is how many steps fall to each group that the device can hold. An empty image has a tile
 * too, to write its zeros. */
static tc_integral_tiling tile_image(const tiled_batch *batch, int64_t width, int64_t height,
                                     double share)
{
    const int64_t columns = table_columns(batch, width);
    const int64_t strips =
        1 + TC_CEIL_DIV(TC_MAX(columns - batch->threads, 0), batch->plan.strip_columns);
    const int64_t steps = TC_MAX(TC_CEIL_DIV(height, TC_STEP_ROWS), 1);
    const bool uncut = strips == 1 && (double)steps <= UNCUT_STEPS + 2 * share;
    const int64_t band_steps =
        uncut ? steps : TC_CEIL_DIV(steps, strips > 1 ? TC_MAX_BANDS : MAX_BANDS_OF_ONE_STRIP);
    const int64_t bands = TC_CEIL_DIV(steps, band_steps);
    return (tc_integral_tiling){
        .slice_edges =
            strips * bands > 1 ? bands * columns + strips * height * batch->plan.slice_channels : 0,
        .strips = (tc_s32)strips,
        .bands = (tc_s32)bands,
        .band_rows = (tc_s32)TC_MIN(band_steps * TC_STEP_ROWS, INT32_MAX),
        .by_strips = tc_divisor_of((tc_u32)strips),
    };
}

static tc_status tile_batch(const tc_call *call, tiled_batch *batch)
{
    const tc_batch src = batch->job->src;
    for (size_t i = 0; i < batch->shapes; i++) {
        batch->widest = TC_MAX(batch->widest, src.images[i].width);
        batch->tallest = TC_MAX(batch->tallest, src.images[i].height);
    }
    const double share = tc_batch_pixels(src) * src.images->channels / TC_STEP_ROWS /
                         THREADS_PER_UNIT / tc_gpu_traits_of(call->gpu)->compute_units;
    choose_strips(call->gpu, batch);
    batch->plan.first = tile_image(batch, batch->widest, batch->tallest, share);
    if (batch->plan.first.slice_edges == 0) /* one tile fits any of them */
        batch->shapes = 1;
    batch->plan.listed = batch->shapes > 1;
    batch->tilings = tc_cpu_scratch(call->cpu, batch->shapes, sizeof *batch->tilings);
    if (!batch->tilings)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < batch->shapes; i++) {
        tc_integral_tiling *tiling = &batch->tilings[i];
        *tiling = batch->plan.listed
                      ? tile_image(batch, src.images[i].width, src.images[i].height, share)
                      : batch->plan.first;
        tiling->first_edge = batch->plan.edges_per_image;
        batch->plan.edges_per_image += tiling->slice_edges * batch->slices;
        batch->plan.scans_edges |=
            tiling->strips > MAX_UNSCANNED / 2 || tiling->bands > MAX_UNSCANNED;
    }
    return TC_OK;
}

static int64_t count_tiles(const void *argument, size_t image)
{
    const tiled_batch *batch = argument;
    return batch->slices * batch->tilings[image].strips * batch->tilings[image].bands;
}

static int64_t count_edge_groups(const void *argument, size_t image)
{
    const tiled_batch *batch = argument;
    const tc_integral_tiling *tiling = &batch->tilings[image];
    const tc_image *src = &batch->job->src.images[image];
    return batch->slices *
           (tc_edge_groups(src->height * batch->plan.slice_channels, tiling->strips) +
            tc_edge_groups(table_columns(batch, src->width), tiling->bands));
}

static tc_status launch_kernels(const tc_call *call, const tiled_batch *batch,
                                const tc_gpu_images *src, const tc_gpu_images *dst)
{
    tc_gpu *gpu = call->gpu;
    const tc_integral_job *job = batch->job;
    const bool alike = batch->shapes == 1;
    const size_t edge_count = (size_t)batch->plan.edges_per_image * (alike ? job->src.count : 1);
    tc_spread tiles, edge_groups;
    tc_buffer edges = {}, tilings = {};
    TC_TRY(tc_spread_batch(call, job->src.count, alike, count_tiles, batch, &tiles));
    if (!alike)
        TC_TRY(tc_gpu_table(gpu, batch->tilings, batch->shapes * sizeof *batch->tilings, &tilings));

    tc_launch launch = {
        .program = &tc_integral_program,
        .variant = tc_type_name(job->sum_type),
        .kernel = "tc_integral_sum_tiles",
        .groups = {tiles.parts.count},
        .threads = batch->threads,
        .dynamic_shared_bytes = shared_bytes(batch),
        .starts_early = true,
    };
#define ARGUMENTS TC_IMAGES(*src), TC_VALUE(batch->plan), TC_SCRATCH(tilings), TC_SCRATCH(edges)
    if (edge_count > 0) {
        TC_TRY(tc_gpu_scratch(gpu, edge_count, (size_t)batch->sum_bytes, &edges));
        tc_launch first = launch;
        if (job->sum_type == TC_U32 && job->term == TC_TERM_VALUE && batch->plan.channels == 1 &&
            batch->threads >= TC_BYTE_THREADS) {
            first.kernel = "tc_integral_sum_byte_tiles";
            first.threads = TC_BYTE_THREADS;
            first.dynamic_shared_bytes = 0;
        }
        TC_TRY(TC_LAUNCH(gpu, &first, ARGUMENTS, TC_SPREAD(tiles)));
    }
    if (batch->plan.scans_edges) {
        TC_TRY(
            tc_spread_batch(call, job->src.count, alike, count_edge_groups, batch, &edge_groups));
        tc_launch scan = launch;
        scan.kernel = "tc_integral_scan_edges";
        scan.groups[0] = edge_groups.parts.count;
        scan.threads = TC_EDGE_THREADS;
        scan.dynamic_shared_bytes = 0;
        TC_TRY(TC_LAUNCH(gpu, &scan, ARGUMENTS, TC_SPREAD(edge_groups)));
    }
    launch.kernel = "tc_integral_write_tiles";
    return TC_LAUNCH(gpu, &launch, ARGUMENTS, TC_SPREAD(tiles), TC_IMAGES(*dst));
#undef ARGUMENTS
}

tc_status tc_integral_on_gpu(const tc_call *call, const tc_integral_job *job)
{
    const tc_image *first = job->src.images;
    if (job->sum_type == TC_F64 && !tc_gpu_traits_of(call->gpu)->fp64)
        return TC_FAIL(TC_ERR_TYPE,
                       "src has type %s, whose sums need fp64, which this device lacks",
                       tc_type_name(first->type));
    tc_gpu_images src, dst;
    TC_TRY(tc_gpu_input_images(call->gpu, job->src, &src));
    TC_TRY(tc_gpu_output_images(call->gpu, job->dst, &dst));
    const size_t shapes = src.views.listed ? tc_batch_shapes(job->src) : 1;
    tiled_batch batch = {
        .job = job,
        .plan = {.value_bytes = (tc_s32)tc_type_size(first->type),
                 .is_signed = first->type == TC_S16,
                 .channels = first->channels,
                 .slice_channels = TC_MIN(first->channels, TC_SLICE_CHANNELS),
                 .term = job->term,
                 .entry = job->entry},
        .shapes = shapes,
        .slices = TC_CEIL_DIV((int64_t)first->channels, TC_SLICE_CHANNELS),
        .sum_bytes = job->sum_type == TC_U32 ? 4 : 8,
    };
    TC_TRY(tile_batch(call, &batch));
    batch.plan.by_slice_channels = tc_divisor_of((tc_u32)batch.plan.slice_channels);
    TC_TRY(launch_kernels(call, &batch, &src, &dst));
    return tc_gpu_deliver_images(call->gpu, &dst, job->dst);
}
