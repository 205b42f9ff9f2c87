#include "ops/resize/resize_gpu.h"

#include "runtime/spread.h"

extern const tc_program tc_resize_program, tc_few_taps_program, tc_halve_program;

static int64_t count_few_taps_groups(const void *argument, size_t image)
{
    const tc_resize_tiling *tiling = &((const tc_tiled_batch *)argument)->tilings[image];
    return tiling->few_taps ? tiling->groups : 0;
}

static int64_t count_summing_groups(const void *argument, size_t image)
{
    const tc_resize_tiling *tiling = &((const tc_tiled_batch *)argument)->tilings[image];
    return tiling->few_taps ? 0 : tiling->groups;
}

static int64_t count_adding_groups(const void *argument, size_t image)
{
    const tc_tiled_batch *batch = argument;
    const tc_resize_tiling *tiling = &batch->tilings[image];
    const int64_t values = (int64_t)tiling->plan.x.cells * tiling->plan.y.cells * batch->channels;
    return tc_has_pieces(tiling->plan) && !tiling->adds_quads
               ? TC_CEIL_DIV(values, TC_RESIZE_THREADS / tiling->adders)
               : 0;
}

/* What all the kernels of tiles are told. */
typedef struct tile_launcher {
    const tc_call *call;
    const tc_tiled_batch *batch;
    tc_resize_batch all;
    tc_buffer tilings;
    tc_spread groups;
    tc_launch launch;
} tile_launcher;

static tc_status prepare_launch(tile_launcher *self, const tc_program *program, const char *kernel,
                                tc_part_counter *count, size_t shared_bytes)
{
    const tc_tiled_batch *batch = self->batch;
    TC_TRY(
        tc_spread_batch(self->call, batch->images, !self->all.listed, count, batch, &self->groups));
    self->launch = (tc_launch){
        .program = program,
        .variant = tc_type_name(batch->job->src.images->type),
        .kernel = kernel,
        .groups = {self->groups.parts.count},
        .threads = TC_RESIZE_THREADS,
        .dynamic_shared_bytes = shared_bytes,
        .starts_early = true,
    };
    return TC_OK;
}

#define ARGUMENTS TC_IMAGES(batch->dst), TC_VALUE(self->all), TC_SCRATCH(self->tilings)

static tc_status launch_few_taps(tile_launcher *self)
{
    const tc_tiled_batch *batch = self->batch;
    TC_TRY(prepare_launch(self, &tc_few_taps_program,
                          self->all.listed ? "tc_resize_few_taps_of_list" : "tc_resize_few_taps",
                          count_few_taps_groups, batch->few_taps_shared_bytes));
    return TC_LAUNCH(self->call->gpu, &self->launch, TC_IMAGES(batch->src), ARGUMENTS,
                     TC_SPREAD(self->groups));
}

static tc_status launch_many_taps(tile_launcher *self)
{
    tc_gpu *gpu = self->call->gpu;
    const tc_tiled_batch *batch = self->batch;
    tc_buffer sums = {0};
    if (batch->piece_sums > 0)
        TC_TRY(tc_gpu_scratch(gpu,
                              (size_t)batch->piece_sums * (self->all.listed ? 1 : batch->images),
                              batch->real_bytes, &sums));
    const char *kernel = batch->wide_pixels ? "tc_resize_wide_pixels"
                         : batch->deep      ? "tc_resize_deep_tiles"
                                            : "tc_resize_tiles";
    TC_TRY(prepare_launch(self, &tc_resize_program, kernel, count_summing_groups,
                          batch->shared_bytes));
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
    const size_t shapes = batch->job->shapes;
    tile_launcher self = {call, batch,
                          .all = {batch->tilings[0], batch->piece_sums, shapes > 1, batch->channels,
                                  TC_SMALL_RECIPROCAL((tc_u32)batch->channels)}};
    if (shapes > 1)
        TC_TRY(
            tc_gpu_table(call->gpu, batch->tilings, shapes * sizeof self.all.first, &self.tilings));
    if (batch->few_taps_shapes > 0)
        TC_TRY(launch_few_taps(&self));
    return batch->few_taps_shapes < shapes ? launch_many_taps(&self) : TC_OK;
}

static bool is_aligned(tc_views views, int64_t bytes)
{
    return !views.listed && (views.first.offset | views.first.stride | views.step) % bytes == 0;
}

/* How many runs halve.cl would cut each image into; 0 if it cannot take them. */
static int64_t halving_runs(const tc_tiled_batch *batch)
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

static tc_status launch_halving(const tc_call *call, const tc_tiled_batch *batch, int64_t runs)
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
    if (job->src.images->type == TC_F64 && !tc_gpu_traits_of(call->gpu)->fp64)
        return TC_FAIL(TC_ERR_TYPE, "src has type f64, but this device has no fp64");
    tc_tiled_batch batch = {.job = job};
    tc_gpu_images dst;
    TC_TRY(tc_gpu_input_images(call->gpu, job->src, &batch.src));
    TC_TRY(tc_gpu_output_images(call->gpu, job->dst, &dst));
    batch.dst = dst;
    TC_TRY(tc_tile_batch(call, &batch));
    const int64_t runs = halving_runs(&batch);
    TC_TRY(runs > 0 ? launch_halving(call, &batch, runs) : launch_tiles(call, &batch));
    return tc_gpu_deliver_images(call->gpu, &dst, job->dst);
}
