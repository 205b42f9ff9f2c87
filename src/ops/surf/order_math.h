/* The order of the results: by image, and then as OpenCV sorts keypoints. */
#ifndef TC_OPS_SURF_ORDER_MATH_H
#define TC_OPS_SURF_ORDER_MATH_H

#include "ops/surf/geometry.h"

/* Ascends with the image, then with falling response, which is positive. */
TC_INLINE tc_u64 tc_surf_sort_key(TC_GLOBAL const tc_surf_found *found)
{
    return (tc_u64)found->image << 32 | ~tc_float_bits(found->point.response);
}

/* Whether found[first] comes before found[second], given that their keys are equal. */
TC_INLINE bool tc_surf_wins_tie(TC_GLOBAL const tc_surf_found *found, tc_u32 first, tc_u32 second)
{
    TC_GLOBAL const tc_surf_point *a = &found[first].point, *b = &found[second].point;
    if (a->size != b->size)
        return a->size > b->size;
    if (a->octave != b->octave)
        return a->octave > b->octave;
    if (a->y != b->y)
        return a->y > b->y;
    if (a->x != b->x)
        return a->x < b->x;
    return a->laplacian != b->laplacian ? a->laplacian < b->laplacian : first < second;
}

#endif
