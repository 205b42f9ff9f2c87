/* CUDA memory: allocating it, lending it to graphs, and copying. */
#include <stdlib.h>

#include "core/host_memory.h"
#include "gpu/cuda/queue.h"

/* The pool keeps up to this share of the card for reuse, since mapping memory takes milliseconds.
 */
constexpr int POOL_SHARE_DIVISOR = 32;

/* Memory that a graph refers to. A graph's destructor may not call the driver, so it only hands
 * the memory to the device's list of orphans. */
typedef struct tc_graph_memory {
    struct tc_graph_memory *next;
    tc_cuda_device *device;
    tc_cu_address address;
} tc_graph_memory;

static tc_cu_address address_of(tc_buffer buffer)
{
    return (uintptr_t)buffer.data + (tc_cu_address)buffer.offset;
}

static void orphan(void *argument)
{
    tc_graph_memory *memory = argument;
    memory->next = atomic_load(&memory->device->orphans);
    while (!atomic_compare_exchange_weak(&memory->device->orphans, &memory->next, memory))
        continue;
}

static void free_orphans(tc_cuda_device *device)
{
    tc_graph_memory *memory = atomic_exchange(&device->orphans, nullptr);
    while (memory) {
        tc_graph_memory *next = memory->next;
        tc_cu.cuMemFree(memory->address);
        free(memory);
        memory = next;
    }
}

static tc_status give_to_graph(const tc_cuda_queue *queue, tc_cu_address address)
{
    int capture_status = 0;
    void *graph = nullptr, *owner = nullptr;
    TC_TRY(TC_CU(cuStreamGetCaptureInfo, queue->stream, &capture_status, nullptr, &graph, nullptr,
                 nullptr, nullptr));
    tc_graph_memory *memory = tc_host_allocate(1, sizeof *memory);
    if (!memory)
        return TC_ERR_MEMORY;
    *memory = (tc_graph_memory){nullptr, queue->device, address};
    const tc_status status =
        TC_CU(cuUserObjectCreate, &owner, memory, orphan, 1, TC_CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (status != TC_OK) {
        free(memory);
        return status;
    }
    return TC_CU(cuGraphRetainUserObject, graph, owner, 1, TC_CU_GRAPH_USER_OBJECT_MOVE);
}

/* A pool of our own, so that the program's default pool keeps its settings. */
static tc_status create_pool(tc_cuda_device *device)
{
    const tc_CUmemPoolProps properties = {
        .allocType = TC_CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {TC_CU_MEM_LOCATION_TYPE_DEVICE, device->index},
    };
    size_t total_bytes = 0;
    void *pool = nullptr;
    TC_TRY(TC_CU(cuDeviceTotalMem, &total_bytes, device->handle));
    TC_TRY(TC_CU(cuMemPoolCreate, &pool, &properties));
    device->pool = pool;
    uint64_t kept_bytes = total_bytes / POOL_SHARE_DIVISOR;
    return TC_CU(cuMemPoolSetAttribute, pool, TC_CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes);
}

static tc_status open_side_stream(tc_cuda_queue *queue)
{
    if (queue->side_stream)
        return TC_OK;
    return TC_CU(cuStreamCreate, &queue->side_stream, TC_CU_STREAM_NON_BLOCKING);
}

static tc_status allocate_pooled(tc_cuda_queue *queue, size_t bytes, tc_cu_address *address)
{
    tc_cuda_device *device = queue->device;
    if (!device->pool) {
        pthread_mutex_lock(&device->mutex);
        const tc_status status = device->pool ? TC_OK : create_pool(device);
        pthread_mutex_unlock(&device->mutex);
        TC_TRY(status);
    }
    if (!queue->capturing)
        return TC_CU(cuMemAllocFromPoolAsync, address, bytes, device->pool, queue->stream);
    TC_TRY(open_side_stream(queue));
    TC_TRY(TC_CU(cuMemAllocFromPoolAsync, address, bytes, device->pool, queue->side_stream));
    return TC_CU(cuStreamSynchronize, queue->side_stream);
}

tc_status tc_cuda_allocate(void *state, tc_memory_kind kind, size_t bytes, tc_block *block)
{
    tc_cuda_queue *queue = state;
    if (kind == TC_PINNED_MEMORY || kind == TC_OUTBOX_MEMORY) {
        void *host = nullptr;
        TC_TRY(TC_CU(cuMemHostAlloc, &host, bytes, TC_CU_MEMHOSTALLOC_DEVICEMAP));
        *block = (tc_block){host, host, bytes};
        return TC_OK;
    }
    if (!queue->capturing)
        free_orphans(queue->device);
    tc_cu_address address = 0;
    const tc_status status = kind == TC_POOLED_MEMORY && queue->device->has_pools
                                 ? allocate_pooled(queue, bytes, &address)
                                 : TC_CU(cuMemAlloc, &address, bytes);
    if (status == TC_ERR_MEMORY)
        return TC_FAIL(status, "out of device memory: %zu bytes were needed", bytes);
    TC_TRY(status);
    *block =
        (tc_block){(void *)(uintptr_t)address, nullptr, bytes}; // NOLINT(performance-no-int-to-ptr)
    return TC_OK;
}

tc_status tc_cuda_release(void *state, tc_memory_kind kind, tc_block block)
{
    const tc_cuda_queue *queue = state;
    const tc_cu_address address = (uintptr_t)block.handle;
    if (kind == TC_PINNED_MEMORY || kind == TC_OUTBOX_MEMORY)
        return TC_CU(cuMemFreeHost, block.host);
    if (queue->capturing)
        return give_to_graph(queue, address);
    if (kind == TC_POOLED_MEMORY && queue->device->has_pools)
        return TC_CU(cuMemFreeAsync, address, queue->stream);
    if (kind == TC_POOLED_MEMORY)
        TC_TRY(TC_CU(cuStreamSynchronize, queue->stream));
    return TC_CU(cuMemFree, address);
}

tc_status tc_cuda_preset(void *state, tc_block block, const void *data)
{
    tc_cuda_queue *queue = state;
    const tc_cu_address address = (uintptr_t)block.handle;
    TC_TRY(open_side_stream(queue));
    TC_TRY(data ? TC_CU(cuMemcpyHtoDAsync, address, data, block.bytes, queue->side_stream)
                : TC_CU(cuMemsetD8Async, address, 0, block.bytes, queue->side_stream));
    return TC_CU(cuStreamSynchronize, queue->side_stream);
}

/* The size goes unchecked: allocators built on virtual memory join several allocations into one. */
tc_status tc_cuda_check(void *state, tc_buffer buffer, [[maybe_unused]] size_t bytes)
{
    const tc_cuda_queue *queue = state;
    int which[] = {TC_CU_POINTER_ATTRIBUTE_MEMORY_TYPE, TC_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                   TC_CU_POINTER_ATTRIBUTE_IS_MANAGED};
    int type = 0, owner = 0, managed = 0;
    void *values[] = {&type, &owner, &managed};
    TC_TRY(TC_CU(cuPointerGetAttributes, TC_COUNT(which), which, values, address_of(buffer)));
    TC_REQUIRE(type != 0, "memory said to be on cuda:%d is not CUDA memory", queue->device->index);
    TC_REQUIRE(type != TC_CU_MEMORYTYPE_DEVICE || managed || owner == queue->device->index,
               "memory said to be on cuda:%d is on cuda:%d", queue->device->index, owner);
    return TC_OK;
}

tc_status tc_cuda_copy(void *state, tc_buffer src, tc_buffer dst, size_t bytes)
{
    void *stream = ((const tc_cuda_queue *)state)->stream;
    if (tc_on_host(src))
        return TC_CU(cuMemcpyHtoDAsync, address_of(dst), tc_host_pointer(src), bytes, stream);
    if (tc_on_host(dst))
        return TC_CU(cuMemcpyDtoHAsync, tc_host_pointer(dst), address_of(src), bytes, stream);
    return TC_CU(cuMemcpyDtoDAsync, address_of(dst), address_of(src), bytes, stream);
}

tc_status tc_cuda_zero(void *state, tc_buffer buffer, size_t bytes)
{
    return TC_CU(cuMemsetD8Async, address_of(buffer), 0, bytes, ((tc_cuda_queue *)state)->stream);
}
