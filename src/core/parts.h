/* A batch cut into parts, each within one image, and numbered through the whole batch: a part is
 * the work of one group of a launch, or of one CPU task. runtime/spread.h does the cutting. */
#ifndef TC_CORE_PARTS_H
#define TC_CORE_PARTS_H

#include "core/portable.h"

typedef struct tc_parts {
    tc_s32 images, count;
    tc_s32 per_image; /* 0 if the images have different numbers, which a table of starts gives */
} tc_parts;

typedef struct tc_part {
    tc_s32 image;
    tc_s32 index, count; /* among that image's parts */
} tc_part;

/* starts[i] is the number of image i's first part, and starts[parts.images] is parts.count. */
TC_INLINE tc_part tc_part_at(tc_parts parts, TC_GLOBAL const tc_s32 *starts, tc_s32 number)
{
    tc_part part = {0, number, parts.count};
    if (parts.images == 1)
        return part;
    if (parts.per_image) {
        part.image = (tc_s32)((tc_u32)number / (tc_u32)parts.per_image);
        part.index = number - part.image * parts.per_image;
        part.count = parts.per_image;
        return part;
    }
    for (tc_s32 left = parts.images; left > 1; left -= left / 2)
        part.image += starts[part.image + left / 2] <= number ? left / 2 : 0;
    part.index = number - starts[part.image];
    part.count = starts[part.image + 1] - starts[part.image];
    return part;
}

/* What TC_SPREAD passes to a kernel, and the part that it gives a number to. */
#define TC_SPREAD_PARAMETERS(name) tc_parts name##_parts, TC_GLOBAL const tc_s32 *name##_starts
#define TC_PART(name, number) tc_part_at(name##_parts, name##_starts, number)

#endif
