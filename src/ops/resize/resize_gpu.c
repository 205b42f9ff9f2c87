#include "ops/resize/resize_gpu.h"

#include "runtime/spread.h"

extern const tc_program tc_resize_program, tc_few_taps_program, tc_small_cells_program;

static int64_t count_tiles(const tc_tiled_batch *batch, size_t image, bool few_taps)
{
    if (!batch->tilings)
        return batch->first.groups;
    return batch->tilings[image].few_taps == few_taps ? batch->tilings[image].groups : 0;
}

static int64_t count_few_taps_groups(const void *batch, size_t image)
{
    return count_tiles(batch, image, true);
}

static int64_t count_summing_groups(const void *batch, size_t image)
{
    return count_tiles(batch, image, false);
}

static int64_t count_adding_groups(const void *argument, size_t image)
{
    const tc_tiled_batch *batch = argument;
    const tc_resize_tiling *tiling = &batch->tilings[image];
    const int64_t values =
        (int64_t)tiling->plan.x.cells * tiling->plan.y.cells * batch->terms.plan.channels;
    return tc_has_pieces(tiling->plan) && !tiling->adds_quads
               ? TC_CEIL_DIV(values, TC_RESIZE_THREADS >> tiling->adder_bits)
               : 0;
}

/* What all the kernels of tiles are told. One that has no groups is not launched. */
typedef struct tile_launcher {
    const tc_call *call;
    const tc_tiled_batch *batch;
    tc_resize_batch all;
    tc_spread groups;
    tc_launch launch;
} tile_launcher;

static tc_status prepare_launch(tile_launcher *self, const tc_program *program, const char *kernel,
                                tc_part_counter *count, int shared_bytes)
{
    const tc_tiled_batch *batch = self->batch;
    const bool alike = !self->all.listed || !batch->tilings;
    TC_TRY(tc_spread_batch(self->call, batch->images, alike, count, batch, &self->groups));
    self->launch = (tc_launch){
        .program = program,
        .variant = tc_type_name(batch->job->src.images->type),
        .kernel = kernel,
        .groups = {self->groups.parts.count},
        .threads = TC_RESIZE_THREADS,
        .dynamic_shared_bytes = (size_t)shared_bytes,
        .starts_early = true,
    };
    return TC_OK;
}

#define ARGUMENTS TC_IMAGES(batch->dst), TC_VALUE(self->all), TC_SCRATCH(batch->table)

static tc_status launch_few_taps(tile_launcher *self)
{
    const tc_tiled_batch *batch = self->batch;
    TC_TRY(
        prepare_launch(self, &tc_few_taps_program,
                       tc_has_tables(batch) ? "tc_resize_few_taps_of_list" : "tc_resize_few_taps",
                       count_few_taps_groups, batch->shared_bytes[1]));
    return TC_LAUNCH(self->call->gpu, &self->launch, TC_IMAGES(batch->src), ARGUMENTS,
                     TC_SPREAD(self->groups));
}

static tc_status launch_many_taps(tile_launcher *self)
{
    tc_gpu *gpu = self->call->gpu;
    const tc_tiled_batch *batch = self->batch;
    tc_buffer sums = {};
    if (batch->piece_sums > 0)
        TC_TRY(tc_gpu_scratch(gpu,
                              (size_t)batch->piece_sums * (self->all.listed ? 1 : batch->images),
                              (size_t)batch->terms.sum_bytes, &sums));
    const char *kernel = tc_has_wide_pixels(batch->terms) ? "tc_resize_wide_pixels"
                         : tc_has_tables(batch)           ? "tc_resize_tiles_of_list"
                         : batch->deep                    ? "tc_resize_deep_tiles"
                                                          : "tc_resize_tiles";
    TC_TRY(prepare_launch(self, &tc_resize_program, kernel, count_summing_groups,
                          batch->shared_bytes[0]));
    TC_TRY(TC_LAUNCH(gpu, &self->launch, TC_IMAGES(batch->src), ARGUMENTS, TC_SCRATCH(sums),
                     TC_SPREAD(self->groups)));
    if (batch->piece_sums == 0)
        return TC_OK;
    TC_TRY(
        prepare_launch(self, &tc_resize_program, "tc_resize_add_pieces", count_adding_groups, 0));
    return TC_LAUNCH(gpu, &self->launch, ARGUMENTS, TC_SCRATCH(sums), TC_SPREAD(self->groups));
}

static tc_status launch_tiles(const tc_call *call, const tc_tiled_batch *batch)
{
    const int channels = batch->terms.plan.channels;
    tile_launcher self = {call, batch,
                          .all = {batch->first, batch->piece_sums, batch->job->shapes > 1, channels,
                                  tc_divisor_of((tc_u32)channels)}};
    TC_TRY(launch_few_taps(&self));
    return launch_many_taps(&self);
}

static bool is_aligned(tc_views views, int64_t bytes)
{
    return !views.listed && (views.first.offset | views.first.stride | views.step) % bytes == 0;
}

/* Past a factor of 2, threads that make runs of three channels would read too far apart. */
static bool has_small_cells(const tc_tiled_batch *batch)
{
    const tc_resize_plan *plan = &batch->first.plan;
    const int channels = batch->terms.plan.channels;
    const tc_u32 factor = plan->x.step;
    const tc_u32 most = channels == 1 || channels == 4 ? 4 : channels == 3 ? 2 : 0;
    return batch->terms.value_bytes == 1 && factor >= 2 && plan->y.step == factor &&
           tc_is_whole(plan->x, most) && tc_is_whole(plan->y, most);
}

/* How many runs small_cells.cl would cut each image into; 0 if it cannot take them. */
static int64_t count_runs(const tc_tiled_batch *batch)
{
    const int channels = batch->terms.plan.channels;
    const tc_view dst = batch->dst.views.first;
    const int64_t row_bytes = (int64_t)dst.width * channels, run = TC_SMALL_CELL_RUN(channels);
    if (!has_small_cells(batch) || !is_aligned(batch->src.views, TC_CHUNK_BYTES) ||
        !is_aligned(batch->dst.views, TC_CHUNK_BYTES / 2) || row_bytes % run != 0)
        return 0;
    const int64_t runs = row_bytes / run * dst.height;
    return runs <= INT32_MAX / 2 ? runs : 0;
}

static int64_t same_count(const void *count, [[maybe_unused]] size_t image)
{
    return *(const int64_t *)count;
}

static tc_status launch_small_cells(const tc_call *call, const tc_tiled_batch *batch, int64_t runs)
{
    const int threads = tc_gpu_traits_of(call->gpu)->group, channels = batch->terms.plan.channels;
    const int64_t groups_each = TC_CEIL_DIV(runs, threads);
    const tc_divisor by_row = tc_divisor_of(
        (tc_u32)(batch->dst.views.first.width * channels / TC_SMALL_CELL_RUN(channels)));
    static const char *const kernels[] = {
        [2] = "tc_shrink_by_2", "tc_shrink_by_3", "tc_shrink_by_4"};
    tc_spread groups;
    TC_TRY(tc_spread_batch(call, batch->images, true, same_count, &groups_each, &groups));
    const tc_launch launch = {
        .program = &tc_small_cells_program,
        .kernel = kernels[batch->first.plan.x.step],
        .groups = {groups.parts.count},
        .threads = threads,
        .starts_early = true,
    };
    return TC_LAUNCH(call->gpu, &launch, TC_IMAGES(batch->src), TC_IMAGES(batch->dst),
                     TC_SPREAD(groups), TC_VALUE(channels), TC_VALUE(by_row));
}

tc_status tc_resize_on_gpu(const tc_call *call, const tc_resize_job *job)
{
    if (job->src.images->type == TC_F64 && !tc_gpu_traits_of(call->gpu)->fp64)
        return TC_FAIL(TC_ERR_TYPE, "src has type f64, but this device has no fp64");
    tc_tiled_batch batch = {.job = job};
    tc_gpu_images dst;
    TC_TRY(tc_gpu_input_images(call->gpu, job->src, &batch.src));
    TC_TRY(tc_gpu_output_images(call->gpu, job->dst, &dst));
    batch.dst = dst;
    TC_TRY(tc_tile_batch(call, &batch));
    const int64_t runs = count_runs(&batch);
    TC_TRY(runs > 0 ? launch_small_cells(call, &batch, runs) : launch_tiles(call, &batch));
    return tc_gpu_deliver_images(call->gpu, &dst, job->dst);
}
