/* The library's one source of host memory. */
#ifndef TC_CORE_HOST_MEMORY_H
#define TC_CORE_HOST_MEMORY_H

#include <stddef.h>

#include "core/error.h"

#define TC_CACHE_LINE 64

/* Uninitialised memory for `count` items, aligned to a cache line; release it with free().
 * On failure: nullptr, with the thread's message set for TC_ERR_MEMORY. */
[[gnu::malloc]] void *tc_host_allocate(size_t count, size_t item_bytes);

/* The same, filled with zeros. */
[[gnu::malloc]] void *tc_host_allocate_zeroed(size_t count, size_t item_bytes);

/* Returns `items`, or a larger copy that replaces it, with room for `needed` items. Capacity at
 * least doubles. On failure: nullptr as above, and `items` is untouched. */
void *tc_host_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes);

#endif
