/* A batch cut into parts, each within one image, and numbered through the whole batch: a part is
 * the work of one group of a launch, or of one CPU task. runtime/spread.h does the cutting. */
#ifndef TC_CORE_PARTS_H
#define TC_CORE_PARTS_H

#include "core/divisor.h"

typedef struct tc_parts {
    tc_s32 images, count;
    tc_s32 per_image; /* 0 if the images have different numbers, which a table of starts gives */
    tc_divisor by_per_image;
} tc_parts;

typedef struct tc_part {
    tc_s32 image;
    tc_s32 index, count; /* among that image's parts */
} tc_part;

/* For images that all have as many parts. */
TC_INLINE tc_part tc_even_part_at(tc_parts parts, tc_s32 number)
{
    const tc_s32 image = (tc_s32)tc_divide((tc_u32)number, parts.by_per_image);
    const tc_part part = {image, number - image * parts.per_image, parts.per_image};
    return part;
}

/* starts[i] is the number of image i's first part, and starts[parts.images] is parts.count. */
TC_INLINE tc_part tc_part_at(tc_parts parts, TC_GLOBAL const tc_s32 *starts, tc_s32 number)
{
    if (parts.per_image)
        return tc_even_part_at(parts, number);
    tc_part part = {0, 0, 0};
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
