/* Device memory that a call borrows from its context. */
#include <stdckdint.h>

#include "core/host_memory.h"
#include "gpu/state.h"

constexpr int ALLOCATION_GRAIN = 256;

static tc_status release_block(tc_gpu *gpu, tc_block *block)
{
    const tc_block old = *block;
    *block = (tc_block){};
    return old.handle ? gpu->driver->release(gpu->queue, TC_SCRATCH_MEMORY, old) : TC_OK;
}

static void release_from(tc_gpu *gpu, tc_slots *slots, size_t first)
{
    for (size_t i = first; i < slots->count; i++) {
        release_block(gpu, &slots->items[i].block);
        slots->items[i].holds_zeros = false;
    }
}

void tc_gpu_free_idle_scratch(tc_gpu *gpu)
{
    if (gpu->capturing)
        return;
    tc_gpu_wait(gpu);
    release_from(gpu, &gpu->scratch, gpu->scratch.used);
    release_from(gpu, &gpu->zeroed, gpu->zeroed.used);
}

void tc_gpu_free_slots(tc_gpu *gpu, tc_slots *slots)
{
    release_from(gpu, slots, 0);
}

tc_status tc_gpu_grow(tc_gpu *gpu, tc_block *block, size_t bytes)
{
    if (block->handle && bytes <= block->bytes)
        return TC_OK;
    /* A size that has grown once tends to creep on, as a video's keypoint count does. */
    const size_t slack = block->handle ? bytes / 8 : 0;
    if (block->handle) {
        TC_TRY(tc_gpu_wait(gpu));
        TC_TRY(release_block(gpu, block));
    }
    bytes = TC_ROUND_UP(TC_MAX(bytes, 1), ALLOCATION_GRAIN);
    const size_t roomy = bytes + TC_ROUND_UP(slack, ALLOCATION_GRAIN);
    const tc_status status = gpu->driver->allocate(gpu->queue, TC_SCRATCH_MEMORY, roomy, block);
    if (status != TC_ERR_MEMORY)
        return status;
    /* What earlier, larger calls left behind may be all that is in the way. */
    tc_gpu_free_idle_scratch(gpu);
    return gpu->driver->allocate(gpu->queue, TC_SCRATCH_MEMORY, bytes, block);
}

tc_status tc_gpu_graph_memory(tc_gpu *gpu, const void *data, size_t bytes, tc_buffer *out)
{
    tc_block block;
    TC_TRY(gpu->driver->allocate(gpu->queue, TC_POOLED_MEMORY, TC_MAX(bytes, 1), &block));
    TC_TRY(gpu->driver->release(gpu->queue, TC_POOLED_MEMORY, block));
    *out = tc_gpu_buffer(gpu, block.handle);
    return gpu->driver->preset(gpu->queue, block, bytes ? data : nullptr);
}

static tc_status next_slot(tc_slots *slots, struct tc_slot **slot)
{
    if (slots->used == slots->count) {
        void *items =
            tc_host_grow(slots->items, &slots->capacity, slots->count + 1, sizeof *slots->items);
        if (!items)
            return TC_ERR_MEMORY;
        slots->items = items;
        slots->items[slots->count++] = (struct tc_slot){};
    }
    *slot = &slots->items[slots->used];
    return TC_OK;
}

static tc_status borrow(tc_gpu *gpu, tc_slots *slots, size_t count, size_t item_bytes,
                        tc_buffer *out)
{
    size_t bytes = 0;
    if (ckd_mul(&bytes, count, item_bytes) || bytes > PTRDIFF_MAX)
        return TC_FAIL(TC_ERR_MEMORY, "out of device memory: %.0f bytes were needed",
                       (double)count * (double)item_bytes);
    if (gpu->capturing)
        return tc_gpu_graph_memory(gpu, nullptr, bytes, out);
    struct tc_slot *slot = nullptr;
    TC_TRY(next_slot(slots, &slot));
    slot->holds_zeros &= bytes <= slot->block.bytes;
    TC_TRY(tc_gpu_grow(gpu, &slot->block, bytes));
    *out = tc_gpu_buffer(gpu, slot->block.handle);
    if (slots == &gpu->zeroed && !slot->holds_zeros) {
        TC_TRY(tc_gpu_zero(gpu, *out, slot->block.bytes));
        slot->holds_zeros = true;
    }
    slots->used++;
    return TC_OK;
}

tc_status tc_gpu_scratch(tc_gpu *gpu, size_t count, size_t item_bytes, tc_buffer *out)
{
    return borrow(gpu, &gpu->scratch, count, item_bytes, out);
}

tc_status tc_gpu_zeroed_scratch(tc_gpu *gpu, size_t count, size_t item_bytes, tc_buffer *out)
{
    return borrow(gpu, &gpu->zeroed, count, item_bytes, out);
}

tc_status tc_gpu_zero(tc_gpu *gpu, tc_buffer buffer, size_t bytes)
{
    if (bytes == 0)
        return TC_OK;
    gpu->queued++;
    return gpu->driver->zero(gpu->queue, buffer, bytes);
}

tc_gpu_mark tc_gpu_scratch_mark(const tc_gpu *gpu)
{
    return (tc_gpu_mark){.scratch = gpu->scratch.used,
                         .zeroed = gpu->zeroed.used,
                         .host = gpu->cpu->slots_used,
                         .outbox_bytes = gpu->outbox_used,
                         .tables = gpu->table_uses};
}

void tc_gpu_scratch_rewind(tc_gpu *gpu, tc_gpu_mark mark)
{
    gpu->scratch.used = mark.scratch;
    gpu->zeroed.used = mark.zeroed;
    gpu->cpu->slots_used = mark.host;
    gpu->outbox_used = mark.outbox_bytes;
    for (size_t i = 0; gpu->table_uses > mark.tables && i < gpu->table_count; i++)
        if (gpu->tables[i].held_since > mark.tables)
            gpu->tables[i].held_since = 0;
}
