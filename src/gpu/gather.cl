/* Copies an image with any steps into one with interleaved rows, in units of tc_pixel. */
#include "core/pixel.h"
#include "gpu/dialect.h"
#include "gpu/gather_plan.h"

TC_KERNEL(TC_GROUP)
tc_gather(TC_BUFFER_PARAMETERS(src), TC_BUFFER_PARAMETERS(dst), tc_gather_plan plan)
{
    const tc_s64 unit = (tc_s64)tc_group_x() * TC_GROUP + tc_thread();
    const tc_s64 value = unit >> plan.log2_units_per_value;
    if (value >= plan.row_values)
        return;
    const tc_u32 x = (tc_u32)value / plan.channels, channel = (tc_u32)value % plan.channels;
    const tc_s64 within_value = (unit - (value << plan.log2_units_per_value)) * TC_PIXEL_BYTES;
    src_offset += x * plan.pixel_step + channel * plan.channel_step + within_value;
    dst_offset += unit * TC_PIXEL_BYTES;
    for (tc_s64 y = tc_group_y(); y < plan.height; y += tc_groups_y())
        *(TC_GLOBAL tc_pixel *)(dst_base + dst_offset + y * plan.dst_stride) =
            *(TC_GLOBAL const tc_pixel *)(src_base + src_offset + y * plan.src_stride);
}
