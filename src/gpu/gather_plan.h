/* The arguments of gather.cl and pack_list.cl. */
#ifndef TC_GPU_GATHER_PLAN_H
#define TC_GPU_GATHER_PLAN_H

#include "core/portable.h"

typedef struct tc_gather_plan {
    tc_s64 src_stride, dst_stride, pixel_step, channel_step;
    tc_u32 row_values, height, channels, log2_units_per_value;
} tc_gather_plan;

/* The buffers that one launch takes, as the last of its arguments. */
#define TC_PACKED_AT_ONCE 24

typedef struct tc_pack_plan {
    tc_s32 first_image, pixel_bytes, inward;
} tc_pack_plan;

#endif
