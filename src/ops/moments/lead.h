/* Prefetching for a loop that takes a few rows at once, and crosses them in columns. */
#ifndef TC_OPS_MOMENTS_LEAD_H
#define TC_OPS_MOMENTS_LEAD_H

#include "core/host_memory.h"

#define TC_LEAST_LEAD_BYTES 6144

/* While the loop is in row r of a column, it prefetches at `ahead + r * step` from the start of the
 * rows. Each column then adds `column_step` to `ahead`. */
typedef struct tc_lead {
    ptrdiff_t ahead, step, column_step;
} tc_lead;

/* For the rows that lie `lead` below these, which is the same for a whole piece, so that none is
 * left out. If little lies between them, they are fetched in the order of their addresses, which
 * memory serves best. */
TC_INLINE tc_lead tc_plan_lead(ptrdiff_t stride, int height, int lead, int columns,
                               ptrdiff_t column_bytes)
{
    if (stride < 0 || stride > columns * TC_MAX(column_bytes + column_bytes / 4, TC_CACHE_LINE))
        return (tc_lead){lead * stride, stride, column_bytes};
    const ptrdiff_t step = TC_CEIL_DIV((int)stride, columns);
    return (tc_lead){TC_MAX(lead * stride, TC_LEAST_LEAD_BYTES), step, step * height};
}

#endif
