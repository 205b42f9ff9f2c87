#include "core/host_memory.h"

#include <stdckdint.h>
#include <stdlib.h>

#include "core/portable.h"
#include "core/system.h"

void *tc_host_allocate(size_t count, size_t item_bytes)
{
    size_t bytes = 0;
    void *memory = nullptr;
    if (ckd_mul(&bytes, count, item_bytes) || bytes > PTRDIFF_MAX ||
        posix_memalign(&memory, TC_CACHE_LINE, TC_MAX(bytes, 1)) != 0) {
        tc_set_error_message("out of host memory: %.0f bytes were needed",
                             (double)count * (double)item_bytes);
        return nullptr;
    }
    tc_prefer_huge_pages(memory, bytes);
    return memory;
}

void *tc_host_allocate_zeroed(size_t count, size_t item_bytes)
{
    void *memory = tc_host_allocate(count, item_bytes);
    return memory ? memset(memory, 0, count * item_bytes) : nullptr;
}

void *tc_host_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes)
{
    if (items && needed <= *capacity)
        return items;
    const size_t larger = TC_MAX(needed, 2 * *capacity);
    void *grown = tc_host_allocate(larger, item_bytes);
    if (!grown)
        return nullptr;
    if (items)
        memcpy(grown, items, *capacity * item_bytes);
    free(items);
    *capacity = larger;
    return grown;
}
