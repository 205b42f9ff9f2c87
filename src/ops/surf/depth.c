#include "ops/surf/depth.h"

#include "ops/surf/checks.h"
#include "ops/surf/job.h"

extern const tc_program tc_surf_depth_program;

constexpr int ROWS_PER_TASK = 16;
constexpr int PIXELS_PER_THREAD = 100000;

typedef struct depth_job {
    const tc_call *call;
    tc_batch src, dst;
    tc_surf_format format;
    tc_spread parts;
    tc_buffer spans;   /* one for each image, on the call's device; or null, and then: */
    tc_surf_span span; /* the one for all */
    tc_u32 *keys;      /* TC_SURF_SAMPLES for each of the CPU's workers */
} depth_job;

static tc_status start_job(const tc_call *call, tc_batch src, depth_job *job)
{
    static const tc_surf_depth depths[TC_TYPE_COUNT] = {
        [TC_U16] = TC_SURF_U16,
        [TC_S16] = TC_SURF_S16,
        [TC_F32] = TC_SURF_F32,
        [TC_F64] = TC_SURF_F64,
    };
    *job = (depth_job){.call = call, .src = src};
    job->format = (tc_surf_format){(tc_s32)depths[src.images->type], src.images->channels};
    if (src.images->type == TC_F64 && call->gpu && !tc_gpu_traits_of(call->gpu)->fp64)
        return TC_FAIL(TC_ERR_TYPE, "image is f64, but the device has no double precision");
    return TC_OK;
}

static tc_launch launch_of(const char *kernel, int64_t groups)
{
    return (tc_launch){.program = &tc_surf_depth_program,
                       .kernel = kernel,
                       .groups = {groups},
                       .threads = TC_SURF_DEPTH_THREADS};
}

/* ---- Each image's own range ---- */

static void span_task(void *argument, size_t index, int worker)
{
    const depth_job *job = argument;
    const tc_image image = tc_batch_image(job->src, index);
    tc_surf_span *spans = tc_host_pointer(job->spans);
    spans[index] =
        TC_ISA_PICK(job->call->cpu->isa, tc_surf_depth_cpu)
            ->find_span(&image, job->format, job->keys + (size_t)worker * TC_SURF_SAMPLES);
}

static tc_status find_spans(depth_job *job)
{
    const tc_call *call = job->call;
    TC_TRY(tc_surf_scratch(call, job->src.count, sizeof(tc_surf_span), &job->spans));
    if (call->gpu) {
        tc_gpu_images src;
        TC_TRY(tc_gpu_input_images(call->gpu, job->src, &src));
        const tc_launch launch = launch_of("tc_surf_find_spans", (int64_t)job->src.count);
        return TC_LAUNCH(call->gpu, &launch, TC_IMAGES(src), TC_VALUE(job->format),
                         TC_BUFFER(job->spans));
    }
    const int threads = tc_cpu_threads_for(call->cpu, (double)job->src.count, 1);
    job->keys = tc_cpu_scratch(call->cpu, (size_t)threads, TC_SURF_SAMPLES * sizeof *job->keys);
    if (!job->keys)
        return TC_ERR_MEMORY;
    tc_parallel_for(threads, job->src.count, span_task, job);
    return TC_OK;
}

static tc_status span_all(const tc_call *call, tc_batch images, tc_range *range)
{
    if (images.count == 0 || images.images->type == TC_U8) {
        *range = (tc_range){0, UINT8_MAX};
        return TC_OK;
    }
    depth_job job;
    TC_TRY(start_job(call, images, &job));
    TC_TRY(find_spans(&job));
    tc_surf_span *spans = tc_cpu_scratch(call->cpu, images.count, sizeof *spans);
    if (!spans)
        return TC_ERR_MEMORY;
    TC_TRY(tc_copy(call->ctx, job.spans, tc_host_buffer(spans), images.count * sizeof *spans));
    *range = (tc_range){spans->low, spans->high};
    for (size_t i = 1; i < images.count; i++)
        *range = (tc_range){TC_MIN(range->low, spans[i].low), TC_MAX(range->high, spans[i].high)};
    return TC_OK;
}

tc_status tc_surf_range(tc_context *ctx, tc_batch images, tc_range *range)
{
    TC_REQUIRE_POINTER(range);
    TC_TRY(tc_surf_check_images(images));
    /* It reads too few pixels to repay an upload, even to a device that is named. */
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_DATA_JOB, tc_batch_device(images)));
    return tc_call_end(&call, span_all(&call, images, range));
}

/* ---- Mapping ---- */

static int64_t count_parts(const void *argument, size_t index)
{
    const depth_job *job = argument;
    const tc_image image = tc_batch_image(job->dst, index);
    if (job->call->gpu)
        return TC_CEIL_DIV(tc_row_bytes(&image) * image.height,
                           (int64_t)TC_SURF_DEPTH_THREADS * TC_SURF_VALUES_PER_THREAD);
    return tc_is_empty(&image) ? 0 : TC_CEIL_DIV(image.height, ROWS_PER_TASK);
}

static void map_task(void *argument, size_t index, [[maybe_unused]] int worker)
{
    const depth_job *job = argument;
    const tc_part part = tc_spread_part(&job->parts, index);
    const tc_image src = tc_batch_image(job->src, (size_t)part.image);
    const tc_image dst = tc_batch_image(job->dst, (size_t)part.image);
    const tc_surf_span *spans = job->spans.data;
    const tc_surf_mapping mapping = tc_surf_mapping_of(spans ? spans[part.image] : job->span);
    const int64_t first = (int64_t)part.index * ROWS_PER_TASK;
    for (int64_t y = first; y < TC_MIN(first + ROWS_PER_TASK, src.height); y++)
        TC_ISA_PICK(job->call->cpu->isa, tc_surf_depth_cpu)
            ->map_row(tc_row(&src, y), tc_row_bytes(&dst), job->format.depth, mapping,
                      tc_row(&dst, y));
}

static tc_status map_on_gpu(depth_job *job)
{
    tc_gpu *gpu = job->call->gpu;
    tc_gpu_images src, dst;
    TC_TRY(tc_gpu_input_images(gpu, job->src, &src));
    TC_TRY(tc_gpu_output_images(gpu, job->dst, &dst));
    const tc_launch launch = launch_of("tc_surf_map_levels", job->parts.parts.count);
    return TC_LAUNCH(gpu, &launch, TC_IMAGES(src), TC_VALUE(job->format), TC_SPREAD(job->parts),
                     TC_SCRATCH(job->spans), TC_VALUE(job->span), TC_IMAGES(dst));
}

tc_status tc_surf_map_range(const tc_call *call, tc_batch src, tc_range range, tc_batch dst)
{
    depth_job job;
    TC_TRY(start_job(call, src, &job));
    job.dst = dst;
    job.span = (tc_surf_span){range.low, range.high};
    if (range.low == range.high)
        TC_TRY(find_spans(&job));
    TC_TRY(tc_spread_batch(call, dst.count, dst.stacked, count_parts, &job, &job.parts));
    if (call->gpu)
        return map_on_gpu(&job);
    tc_parallel_for(tc_cpu_threads_for(call->cpu, tc_batch_pixels(src), PIXELS_PER_THREAD),
                    (size_t)job.parts.parts.count, map_task, &job);
    return TC_OK;
}
