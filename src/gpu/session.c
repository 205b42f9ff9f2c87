#include <stdlib.h>

#include "core/host_memory.h"
#include "core/system.h"
#include "gpu/state.h"

tc_status tc_gpu_open(const tc_driver *driver, tc_device device, tc_cpu *cpu, tc_gpu **out)
{
    TC_TRY(driver->check_fitness(device.index));
    tc_gpu *gpu = tc_host_allocate_zeroed(1, sizeof *gpu);
    if (!gpu)
        return TC_ERR_MEMORY;
    const tc_status status = driver->open(device.index, &gpu->queue, &gpu->traits);
    if (status != TC_OK) {
        free(gpu);
        return status;
    }
    gpu->driver = driver;
    gpu->cpu = cpu;
    gpu->traits.device = device;
    gpu->traits.handoff = gpu->traits.ptx != 0;
    *out = gpu;
    return TC_OK;
}

static void release_device_memory(tc_gpu *gpu)
{
    if (!gpu->capturing)
        tc_gpu_wait(gpu);
    tc_gpu_free_slots(gpu, &gpu->scratch);
    tc_gpu_free_slots(gpu, &gpu->zeroed);
    tc_gpu_free_tables(gpu);
    if (gpu->outbox.handle)
        gpu->driver->release(gpu->queue, TC_OUTBOX_MEMORY, gpu->outbox);
    if (gpu->staging.handle)
        gpu->driver->release(gpu->queue, TC_PINNED_MEMORY, gpu->staging);
}

void tc_gpu_close(tc_gpu *gpu)
{
    if (tc_gpu_enter(gpu) == TC_OK) {
        release_device_memory(gpu);
        tc_gpu_leave(gpu, false);
    }
    if (gpu->courier)
        tc_gpu_close(gpu->courier);
    if (!tc_drivers_lost_to_fork()) {
        for (size_t i = 0; i < gpu->kernel_count; i++)
            gpu->driver->forget_kernel(gpu->kernels[i].handle);
        gpu->driver->close(gpu->queue);
    }
    for (size_t i = 0; i < gpu->table_count; i++)
        free(gpu->tables[i].key);
    free(gpu->tables);
    free(gpu->scratch.items);
    free(gpu->zeroed.items);
    free(gpu->kernels);
    free(gpu);
}

const tc_gpu_traits *tc_gpu_traits_of(const tc_gpu *gpu)
{
    return &gpu->traits;
}

tc_status tc_gpu_set_stream(tc_gpu *gpu, void *stream)
{
    return gpu->driver->set_stream(gpu->queue, stream);
}

tc_status tc_gpu_order_streams(tc_gpu *gpu, void *earlier, void *later)
{
    return gpu->driver->order_streams(gpu->queue, earlier, later);
}

void *tc_gpu_stream(const tc_gpu *gpu)
{
    return gpu->driver->stream(gpu->queue);
}

tc_status tc_gpu_enter(tc_gpu *gpu)
{
    if (gpu->depth == 0) {
        TC_TRY(tc_check_drivers_usable());
        TC_TRY(gpu->driver->enter(gpu->queue, &gpu->capturing));
    }
    gpu->depth++;
    return TC_OK;
}

void tc_gpu_leave(tc_gpu *gpu, bool failed)
{
    /* The kernel that would have cleared them may never have been launched. */
    for (size_t i = 0; failed && i < gpu->zeroed.count; i++)
        gpu->zeroed.items[i].holds_zeros = false;
    /* Nor may the one that a signal was made for. */
    if (failed)
        gpu->signalled = 0, gpu->signalled_outbox = nullptr;
    if (--gpu->depth == 0)
        gpu->driver->leave(gpu->queue);
}

tc_status tc_gpu_wait(tc_gpu *gpu)
{
    TC_REQUIRE(!gpu->capturing, "the stream is being captured into a graph, so this call cannot "
                                "wait for it: keep the results on the device");
    TC_TRY(gpu->driver->wait(gpu->queue));
    gpu->finished = gpu->queued;
    return TC_OK;
}

void tc_gpu_free_scratch(tc_gpu *gpu)
{
    tc_gpu_free_idle_scratch(gpu);
    if (gpu->courier && !gpu->capturing) {
        tc_gpu_close(gpu->courier);
        gpu->courier = nullptr;
    }
}

tc_status tc_gpu_allocate(tc_gpu *gpu, size_t bytes, void **handle)
{
    tc_block block;
    tc_status status = gpu->driver->allocate(gpu->queue, TC_POOLED_MEMORY, bytes, &block);
    if (status == TC_ERR_MEMORY) {
        tc_gpu_free_idle_scratch(gpu);
        status = gpu->driver->allocate(gpu->queue, TC_POOLED_MEMORY, bytes, &block);
    }
    TC_TRY(status);
    *handle = block.handle;
    return TC_OK;
}

tc_status tc_gpu_release(tc_gpu *gpu, void *handle, size_t bytes)
{
    return gpu->driver->release(gpu->queue, TC_POOLED_MEMORY, (tc_block){handle, nullptr, bytes});
}

tc_status tc_gpu_check(tc_gpu *gpu, tc_buffer buffer, size_t bytes)
{
    return tc_on_host(buffer) || bytes == 0 ? TC_OK : gpu->driver->check(gpu->queue, buffer, bytes);
}
