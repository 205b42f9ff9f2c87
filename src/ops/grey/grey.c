#include "ops/grey/grey.h"

#include <tercel/grey.h>

#include "runtime/spread.h"

#define GREY_TYPES (TC_TYPE_BIT(TC_U8) | TC_TYPE_BIT(TC_U16) | TC_TYPE_BIT(TC_F32))
constexpr int BYTES_PER_BAND = 131072;

typedef struct cpu_work {
    const tc_grey_job *job;
    const tc_grey_loops *loops;
    tc_spread bands;
} cpu_work;

static int64_t count_bands(const void *argument, size_t image)
{
    const tc_image src = tc_batch_image(((const tc_grey_job *)argument)->src, image);
    return TC_MIN(src.height, TC_CEIL_DIV(tc_row_bytes(&src) * src.height, BYTES_PER_BAND));
}

static void convert_band(void *argument, size_t index, [[maybe_unused]] int worker)
{
    const cpu_work *work = argument;
    const tc_part band = tc_spread_part(&work->bands, index);
    const tc_image src = tc_batch_image(work->job->src, (size_t)band.image);
    const tc_image dst = tc_batch_image(work->job->dst, (size_t)band.image);
    work->loops->convert_rows(&src, &dst, src.height * band.index / band.count,
                              src.height * (band.index + 1) / band.count, work->job->red_first);
}

static tc_status convert_on_cpu(const tc_call *call, const tc_grey_job *job)
{
    const bool waits_for_memory = job->src.images->type == TC_F32;
    const tc_isa isa = waits_for_memory ? tc_streaming_isa(call->cpu->isa) : call->cpu->isa;
    cpu_work work = {.job = job, .loops = TC_ISA_PICK(isa, tc_grey_cpu)};
    TC_TRY(tc_spread_batch(call, job->src.count, job->src.stacked, count_bands, job, &work.bands));
    const double bytes = tc_batch_pixels(job->src) * job->src.images->channels *
                         (double)tc_type_size(job->src.images->type);
    tc_parallel_for(tc_cpu_threads_for(call->cpu, bytes, BYTES_PER_BAND),
                    (size_t)work.bands.parts.count, convert_band, &work);
    return TC_OK;
}

static tc_status check_images(tc_batch src, tc_batch dst)
{
    TC_TRY(tc_check_batch(src, GREY_TYPES, "src"));
    TC_TRY(tc_check_batch(dst, GREY_TYPES, "dst"));
    TC_TRY(tc_check_same_sizes(dst, "dst", src, "src"));
    if (src.count == 0)
        return TC_OK;
    if (src.images->channels != 3 && src.images->channels != 4)
        return TC_FAIL(TC_ERR_TYPE, "src has %d channels, but must have 3 or 4",
                       src.images->channels);
    TC_REQUIRE(dst.images->type == src.images->type && dst.images->channels == 1,
               "dst is %s with %d channels, but must be %s with one",
               tc_type_name(dst.images->type), dst.images->channels,
               tc_type_name(src.images->type));
    return tc_check_writable(dst, "dst", src);
}

tc_status tc_grey_batch(tc_context *ctx, tc_batch src, tc_channel_order order, tc_batch dst)
{
    TC_REQUIRE(order == TC_BGR || order == TC_RGB, "order is %d, neither TC_BGR nor TC_RGB",
               (int)order);
    TC_TRY(check_images(src, dst));
    const tc_grey_job job = {src, dst, order == TC_RGB};
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_LIGHT_JOB, tc_batch_device(src), tc_batch_device(dst)));
    if (src.count == 0)
        return tc_call_end(&call, TC_OK);
    return tc_call_end(&call, call.gpu ? tc_grey_on_gpu(&call, &job) : convert_on_cpu(&call, &job));
}

tc_status tc_grey(tc_context *ctx, const tc_image *src, tc_channel_order order, const tc_image *dst)
{
    TC_REQUIRE_POINTER(src);
    TC_REQUIRE_POINTER(dst);
    return tc_grey_batch(ctx, tc_batch_list(src, 1), order, tc_batch_list(dst, 1));
}
