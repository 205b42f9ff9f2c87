/* Kernel arguments that the host and the kernels both lay out. */
#ifndef TC_GPU_ARGUMENTS_H
#define TC_GPU_ARGUMENTS_H

#include "core/portable.h"

/* One image, in bytes from a base address that is aligned to TC_BASE_ALIGNMENT. The offset and the
 * stride are multiples of the value's size, and may be negative. */
typedef struct tc_view {
    tc_s64 offset, stride;
    tc_s32 width, height;
} tc_view;

#define TC_BASE_ALIGNMENT 64

/* A batch: `count` images like `first`, `step` bytes apart; or, if `listed`, those of a table
 * from entry `step` on. */
typedef struct tc_views {
    tc_view first;
    tc_s64 step;
    tc_s32 count, listed;
} tc_views;

TC_INLINE tc_view tc_view_at(tc_views views, TC_GLOBAL const tc_view *table, tc_s64 index)
{
    if (views.listed)
        return table[views.step + index];
    views.first.offset += index * views.step;
    return views.first;
}

/* Lets a call's last kernel tell a polling host that the results are in the outbox. */
typedef struct tc_signal {
    tc_u64 address; /* 0 if the host does not poll */
    tc_u64 ticket;
} tc_signal;

#endif
