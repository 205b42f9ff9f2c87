/* Copies several images, each in a buffer of its own, into one packed buffer or out of it. */
#include "gpu/dialect.h"
#include "gpu/gather_plan.h"

#define EIGHT(visit, tens)                                                                    \
    visit(tens##0) visit(tens##1) visit(tens##2) visit(tens##3) visit(tens##4) visit(tens##5) \
        visit(tens##6) visit(tens##7)
/* The numbers are octal. */
#define FOR_EACH_BUFFER(visit) EIGHT(visit, 0) EIGHT(visit, 01) EIGHT(visit, 02)
#define DECLARE_BUFFER(number) , TC_GLOBAL tc_u8 *buffer_##number
#define PICK_BUFFER(number) theirs = tc_group_y() == (number) ? buffer_##number : theirs;

TC_KERNEL(TC_GROUP)
tc_pack_list(TC_IMAGES_PARAMETERS(packed), TC_GLOBAL const tc_view *views,
             tc_pack_plan plan FOR_EACH_BUFFER(DECLARE_BUFFER))
{
    TC_GLOBAL tc_u8 *theirs = buffer_00;
    FOR_EACH_BUFFER(PICK_BUFFER)
    const int image = plan.first_image + tc_group_y();
    const tc_view own = views[image], copy = TC_VIEW(packed, image);
    const tc_u32 row_bytes = own.width * plan.pixel_bytes;
    const bool in_words = ((own.offset | own.stride | copy.offset | row_bytes) & 3) == 0;
    const tc_u32 bytes = row_bytes * own.height, unit = in_words ? 4 : 1;
    for (tc_u32 i = (tc_group_x() * TC_GROUP + tc_thread()) * unit; i < bytes;
         i += tc_groups_x() * TC_GROUP * unit) {
        const tc_u32 y = i / row_bytes;
        TC_GLOBAL tc_u8 *outside = theirs + own.offset + y * own.stride + (i - y * row_bytes);
        TC_GLOBAL tc_u8 *inside = packed_base + copy.offset + i;
        TC_GLOBAL tc_u8 *from = plan.inward ? outside : inside,
                        *to = plan.inward ? inside : outside;
        if (in_words)
            *(TC_GLOBAL tc_u32 *)to = *(TC_GLOBAL const tc_u32 *)from;
        else
            *to = *from;
    }
}
