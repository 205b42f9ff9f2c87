/* OpenCL buffers: allocating, checking and copying them. */
#include "gpu/opencl/queue.h"

/* No spare is larger than this share of the device. */
constexpr int SPARE_SHARE_DIVISOR = 128;

static bool take_spare(tc_opencl_queue *queue, size_t bytes, tc_block *block)
{
    for (int i = 0; i < TC_OPENCL_SPARES; i++) {
        if (queue->spares[i].handle && queue->spares[i].bytes == bytes) {
            *block = queue->spares[i];
            queue->spares[i] = (tc_block){};
            return true;
        }
    }
    return false;
}

static tc_block swap_for_oldest_spare(tc_opencl_queue *queue, tc_block block)
{
    for (int i = 0; i < TC_OPENCL_SPARES && block.handle; i++) {
        const tc_block older = queue->spares[i];
        queue->spares[i] = block;
        block = older;
    }
    return block;
}

void tc_opencl_drop_spares(tc_opencl_queue *queue)
{
    for (int i = 0; i < TC_OPENCL_SPARES; i++)
        if (queue->spares[i].handle)
            tc_cl.clReleaseMemObject(queue->spares[i].handle);
}

static tc_status create_buffer(const tc_opencl_device *device, tc_memory_kind kind, tc_block *block)
{
    /* NVIDIA's driver takes CL_MEM_ALLOC_HOST_PTR to mean a second copy, on the host. */
    tc_clCreateBufferNV *create_located =
        kind == TC_OUTBOX_MEMORY && device->locates_buffers
            ? tc_cl.clGetExtensionFunctionAddressForPlatform(device->platform, "clCreateBufferNV")
            : nullptr;
    if (create_located) {
        int error = 0;
        block->handle = create_located(device->context, TC_CL_MEM_READ_WRITE,
                                       TC_CL_MEM_LOCATION_HOST_NV, block->bytes, nullptr, &error);
        return tc_opencl_status(error, "clCreateBufferNV");
    }
    const bool on_host = kind == TC_PINNED_MEMORY || kind == TC_OUTBOX_MEMORY;
    const uint64_t flags = TC_CL_MEM_READ_WRITE | (on_host ? TC_CL_MEM_ALLOC_HOST_PTR : 0);
    return TC_CL_CREATE(block->handle, clCreateBuffer, device->context, flags, block->bytes,
                        nullptr);
}

tc_status tc_opencl_allocate(void *state, tc_memory_kind kind, size_t bytes, tc_block *block)
{
    tc_opencl_queue *queue = state;
    if (kind == TC_POOLED_MEMORY && take_spare(queue, bytes, block))
        return TC_OK;
    tc_block made = {.bytes = bytes};
    /* Some drivers allocate lazily, and would take any size here. */
    tc_status status = bytes <= queue->device->info.memory_bytes
                           ? create_buffer(queue->device, kind, &made)
                           : TC_ERR_MEMORY;
    if (status == TC_ERR_MEMORY)
        return TC_FAIL(status, "out of device memory: %zu bytes were needed in one buffer", bytes);
    TC_TRY(status);
    if (kind == TC_PINNED_MEMORY)
        status = TC_CL_CREATE(made.host, clEnqueueMapBuffer, queue->commands, made.handle, true,
                              TC_CL_MAP_READ | TC_CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr);
    if (status == TC_OK)
        *block = made;
    else
        tc_cl.clReleaseMemObject(made.handle);
    return status;
}

/* OpenCL itself keeps a buffer until the commands that use it have run. */
tc_status tc_opencl_release(void *state, tc_memory_kind kind, tc_block block)
{
    tc_opencl_queue *queue = state;
    if (kind == TC_POOLED_MEMORY &&
        block.bytes <= queue->device->info.memory_bytes / SPARE_SHARE_DIVISOR)
        block = swap_for_oldest_spare(queue, block);
    if (!block.handle)
        return TC_OK;
    if (kind == TC_PINNED_MEMORY)
        tc_cl.clEnqueueUnmapMemObject(queue->commands, block.handle, block.host, 0, nullptr,
                                      nullptr);
    return TC_CL(clReleaseMemObject, block.handle);
}

tc_status tc_opencl_check(void *state, tc_buffer buffer, size_t bytes)
{
    const tc_opencl_queue *queue = state;
    void *context = nullptr;
    size_t size = 0;
    TC_TRY(TC_CL(clGetMemObjectInfo, buffer.data, TC_CL_MEM_CONTEXT, sizeof context, &context,
                 nullptr));
    TC_REQUIRE(context == queue->device->context,
               "a cl_mem said to be on opencl:%d belongs to another cl_context",
               buffer.device.index);
    TC_TRY(TC_CL(clGetMemObjectInfo, buffer.data, TC_CL_MEM_SIZE, sizeof size, &size, nullptr));
    TC_REQUIRE(buffer.offset >= 0 && bytes <= size && (size_t)buffer.offset <= size - bytes,
               "%zu bytes at offset %lld leave their cl_mem of %zu bytes", bytes,
               (long long)buffer.offset, size);
    if (queue->device->info.is_gpu)
        return TC_OK;
    /* A CPU runs its kernels on the very memory that CL_MEM_USE_HOST_PTR names. */
    void *host = nullptr;
    TC_TRY(TC_CL(clGetMemObjectInfo, buffer.data, TC_CL_MEM_HOST_PTR, sizeof host, &host, nullptr));
    TC_REQUIRE((uintptr_t)host % TC_BASE_ALIGNMENT == 0,
               "a cl_mem wraps host memory that is not aligned to %d bytes", TC_BASE_ALIGNMENT);
    return TC_OK;
}

tc_status tc_opencl_copy(void *state, tc_buffer src, tc_buffer dst, size_t bytes)
{
    void *commands = ((const tc_opencl_queue *)state)->commands;
    if (tc_on_host(src))
        return TC_CL(clEnqueueWriteBuffer, commands, dst.data, false, (size_t)dst.offset, bytes,
                     tc_host_pointer(src), 0, nullptr, nullptr);
    if (tc_on_host(dst))
        return TC_CL(clEnqueueReadBuffer, commands, src.data, false, (size_t)src.offset, bytes,
                     tc_host_pointer(dst), 0, nullptr, nullptr);
    return TC_CL(clEnqueueCopyBuffer, commands, src.data, dst.data, (size_t)src.offset,
                 (size_t)dst.offset, bytes, 0, nullptr, nullptr);
}

tc_status tc_opencl_zero(void *state, tc_buffer buffer, size_t bytes)
{
    static const tc_u32 pattern = 0;
    return TC_CL(clEnqueueFillBuffer, ((const tc_opencl_queue *)state)->commands, buffer.data,
                 &pattern, sizeof pattern, (size_t)buffer.offset, bytes, 0, nullptr, nullptr);
}

tc_status tc_opencl_map(void *state, tc_block block, size_t bytes, void **contents)
{
    return TC_CL_CREATE(*contents, clEnqueueMapBuffer, ((const tc_opencl_queue *)state)->commands,
                        block.handle, true, TC_CL_MAP_READ, 0, bytes, 0, nullptr, nullptr);
}

tc_status tc_opencl_unmap(void *state, tc_block block, void *contents)
{
    return TC_CL(clEnqueueUnmapMemObject, ((const tc_opencl_queue *)state)->commands, block.handle,
                 contents, 0, nullptr, nullptr);
}
