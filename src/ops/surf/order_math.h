/* The order of the results: by image, and then as OpenCV sorts keypoints. */
#ifndef TC_OPS_SURF_ORDER_MATH_H
#define TC_OPS_SURF_ORDER_MATH_H

#include "ops/surf/geometry.h"

/* Keypoints ascend by their first key, then by their second, and then by their third. */
#define TC_SURF_ORDER_KEYS 3

/* The bits of positive floats ascend with them, and a size is a whole number. */
TC_INLINE tc_u64 tc_surf_order_key(TC_GLOBAL const tc_surf_found *found, int number)
{
    TC_GLOBAL const tc_surf_point *point = &found->point;
    if (number == 0)
        return (tc_u64)found->image << 32 | ~tc_float_bits(point->response);
    if (number == 1)
        return ~((tc_u64)point->size << 40 | (tc_u64)point->octave << 32 | tc_float_bits(point->y));
    return (tc_u64)tc_float_bits(point->x) << 32 | (tc_u32)point->laplacian;
}

#endif
