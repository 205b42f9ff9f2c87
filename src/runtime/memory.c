#include <tercel/memory.h>

#include <stdlib.h>

#include "core/host_memory.h"
#include "core/system.h"
#include "gpu/session.h"
#include "runtime/call.h"
#include "runtime/gather_cpu.h"

tc_status tc_storage_release(tc_context *ctx, tc_storage *storage)
{
    TC_REQUIRE_POINTER(storage);
    const tc_buffer buffer = storage->buffer;
    tc_status status = TC_OK;
    if (tc_on_host(buffer)) {
        free(buffer.data);
    } else if (buffer.data && !tc_drivers_lost_to_fork()) {
        tc_call call;
        TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_DATA_JOB, buffer.device));
        status = tc_call_end(&call, tc_gpu_release(call.gpu, buffer.data, storage->capacity));
    }
    *storage = (tc_storage){.buffer.device = buffer.device};
    return status;
}

tc_status tc_storage_reserve(tc_context *ctx, tc_storage *storage, size_t bytes)
{
    TC_REQUIRE_POINTER(storage);
    if (storage->buffer.data && bytes <= storage->capacity)
        return TC_OK;
    /* Results of a video's frames vary in length, and should not all grow the storage. */
    const size_t slack = storage->buffer.data && bytes <= PTRDIFF_MAX ? bytes / 4 : 0;
    const size_t capacity = TC_MAX(bytes + slack, TC_CACHE_LINE);
    TC_TRY(tc_storage_release(ctx, storage));
    void *data = nullptr;
    if (tc_on_host(storage->buffer)) {
        if (!(data = tc_host_allocate(capacity, 1)))
            return TC_ERR_MEMORY;
    } else {
        tc_call call;
        TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_DATA_JOB, storage->buffer.device));
        TC_TRY(tc_call_end(&call, tc_gpu_allocate(call.gpu, capacity, &data)));
    }
    storage->buffer.data = data;
    storage->capacity = capacity;
    return TC_OK;
}

static tc_status copy_bytes(tc_gpu *gpu, tc_buffer src, tc_buffer dst, size_t bytes)
{
    if (!gpu) {
        memmove(tc_host_pointer(dst), tc_host_pointer(src), bytes);
        return TC_OK;
    }
    TC_TRY(tc_gpu_check(gpu, src, bytes));
    TC_TRY(tc_gpu_check(gpu, dst, bytes));
    return tc_gpu_copy(gpu, src, dst, bytes);
}

tc_status tc_copy(tc_context *ctx, tc_buffer src, tc_buffer dst, size_t bytes)
{
    if (bytes == 0)
        return TC_OK;
    TC_TRY(tc_check_buffer(src, 1, "src"));
    TC_TRY(tc_check_buffer(dst, 1, "dst"));
    TC_REQUIRE(bytes <= PTRDIFF_MAX / 2, "bytes is %zu, more than any memory holds", bytes);
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_DATA_JOB, src.device, dst.device));
    return tc_call_end(&call, copy_bytes(call.gpu, src, dst, bytes));
}

static tc_status check_alike(const tc_image *src, const tc_image *dst)
{
    TC_TRY(tc_check_image(dst, TC_ALL_TYPES, "dst"));
    TC_REQUIRE(src->type == dst->type && src->channels == dst->channels,
               "src is %s with %d channels, but dst is %s with %d", tc_type_name(src->type),
               src->channels, tc_type_name(dst->type), dst->channels);
    return tc_check_same_sizes(tc_batch_list(dst, 1), "dst", tc_batch_list(src, 1), "src");
}

tc_status tc_copy_image(tc_context *ctx, const tc_image *src, const tc_image *dst)
{
    TC_TRY(tc_check_image(src, TC_ALL_TYPES, "src"));
    TC_TRY(check_alike(src, dst));
    TC_TRY(tc_check_writable(tc_batch_list(dst, 1), "dst", tc_batch_list(src, 1)));
    if (tc_is_empty(src))
        return TC_OK;
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_DATA_JOB, src->pixels.device, dst->pixels.device));
    if (call.gpu)
        return tc_call_end(&call, tc_gpu_copy_image(call.gpu, src, dst));
    for (int64_t y = 0; y < src->height; y++)
        memcpy(tc_row(dst, y), tc_row(src, y), (size_t)tc_row_bytes(src));
    return tc_call_end(&call, TC_OK);
}

static tc_status check_reach(tc_gpu *gpu, const tc_image *image, int64_t pixel_step,
                             int64_t channel_step)
{
    const int64_t reaches[] = {(image->height - 1) * image->stride, (image->width - 1) * pixel_step,
                               (image->channels - 1) * channel_step};
    int64_t start = 0, end = (int64_t)tc_type_size(image->type);
    for (size_t i = 0; i < TC_COUNT(reaches); i++)
        *(reaches[i] < 0 ? &start : &end) += reaches[i];
    return tc_gpu_check(gpu, tc_buffer_at(image->pixels, start), (size_t)(end - start));
}

static tc_status gather_on_gpu(tc_gpu *gpu, tc_gather_job job)
{
    const int64_t value_bytes = (int64_t)tc_type_size(job.dst->type);
    TC_TRY(check_reach(gpu, job.src, job.pixel_step, job.channel_step));
    TC_TRY(check_reach(gpu, job.dst, value_bytes * job.dst->channels, value_bytes));
    return tc_gpu_gather(gpu, job.src, job.pixel_step, job.channel_step, job.dst);
}

static tc_status gather(const tc_call *call, tc_gather_job job)
{
    if (call->gpu)
        return gather_on_gpu(call->gpu, job);
    const double bytes = (double)tc_row_bytes(job.dst) * (double)job.dst->height;
    tc_parallel_for(tc_cpu_threads_for(call->cpu, bytes, 1 << 16),
                    (size_t)TC_CEIL_DIV(job.dst->height, TC_GATHER_BAND_ROWS),
                    *TC_ISA_PICK(call->cpu->isa, tc_gather_band), &job);
    return TC_OK;
}

tc_status tc_gather_image(tc_context *ctx, const tc_image *src, int64_t pixel_step,
                          int64_t channel_step, const tc_image *dst)
{
    TC_REQUIRE_POINTER(src);
    TC_TRY(check_alike(src, dst));
    if (tc_is_empty(src))
        return TC_OK;
    TC_TRY(tc_check_buffer(src->pixels, 1, "src"));
    TC_REQUIRE(tc_same_device(src->pixels.device, dst->pixels.device),
               "src and dst are on different devices");
    TC_REQUIRE(tc_span_fits(src->height, src->stride) && tc_span_fits(src->width, pixel_step) &&
                   tc_span_fits(src->channels, channel_step),
               "src has a step that overflows the address space");
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_DATA_JOB, src->pixels.device));
    return tc_call_end(&call, gather(&call, (tc_gather_job){src, dst, pixel_step, channel_step}));
}
