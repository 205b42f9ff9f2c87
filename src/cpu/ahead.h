/* How a loop that reads rows in order meets the cache: how far ahead to prefetch, as hardware
 * prefetching stops at the end of each page and of each row, and when rows push each other out. */
#ifndef TC_CPU_AHEAD_H
#define TC_CPU_AHEAD_H

#include <stdlib.h>

#include "core/host_memory.h"
#include "cpu/vector.h"

/* The rows that hold `distance` bytes, or 0 if a row is so long that its ends do not matter. */
TC_INLINE ptrdiff_t tc_rows_ahead(ptrdiff_t row_bytes, ptrdiff_t stride, ptrdiff_t distance)
{
    if (row_bytes >= 8 * distance)
        return 0;
    return TC_CEIL_DIV((int)distance,
                       (int)TC_MAX(row_bytes, TC_CLAMP(llabs(stride), 1, TC_CACHE_LINE)));
}

TC_INLINE bool tc_nearly_packed(ptrdiff_t row_bytes, ptrdiff_t stride)
{
    return stride >= row_bytes && stride - row_bytes <= TC_CACHE_LINE;
}

/* Whether rows lie about a multiple of `period` bytes apart, and so compete for a few sets of the
 * first cache: one for 4096, two for 2048. */
TC_INLINE bool tc_rows_share_sets(ptrdiff_t stride, int period)
{
    return llabs(stride) > period / 2 && (llabs(stride) + 8) % period <= 16;
}

/* From a byte to one that is read about `distance` bytes later. */
TC_INLINE ptrdiff_t tc_bytes_ahead(ptrdiff_t row_bytes, ptrdiff_t stride, ptrdiff_t distance)
{
    const ptrdiff_t rows =
        tc_nearly_packed(row_bytes, stride) ? 0 : tc_rows_ahead(row_bytes, stride, distance);
    return rows ? rows * stride : distance;
}

/* A loop that prefetches the start of each load misses the line that a row ends in. This fetches
 * it, for `rows` rows from number `first` on. */
TC_INLINE void tc_prefetch_row_ends(const void *top, ptrdiff_t row_bytes, ptrdiff_t stride,
                                    int first, int rows)
{
    for (int y = first; !tc_nearly_packed(row_bytes, stride) && y < first + rows; y++)
        tc_prefetch_far(top, y * stride + row_bytes - 1);
}

#endif
