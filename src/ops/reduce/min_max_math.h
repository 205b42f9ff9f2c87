/* The cells of a search for extremes, and its result.
 *
 * A value has a key: an unsigned number of its width, in the same order. The maximum has the
 * greatest key, and the minimum the greatest inverted key. A cell holds such a key above the
 * inverted place, y * width * channels + x, so the greatest cell is also the first of equals.
 * A search starts from the worst value there is, and leaves its cell empty unless that is beaten.
 */
#ifndef TC_OPS_REDUCE_MIN_MAX_MATH_H
#define TC_OPS_REDUCE_MIN_MAX_MATH_H

#include "ops/reduce/plan.h"

enum { TC_LEAST, TC_GREATEST, TC_MIN_MAX_CELLS };

/* tc_extremes, as kernels see it. */
#if TC_HAS_FP64
typedef struct tc_extreme_pair {
    double values[2];
    tc_s32 positions[2][2];
} tc_extreme_pair;
#endif

/* The key of a float's bits, whose top one is `sign`. Both zeros have the same. */
#define TC_FLOAT_KEY(bits, sign) ((bits) & (sign) ? 0 - (bits) : (bits) | (sign))

#if TC_HAS_FP64
TC_INLINE double tc_value_of_key(tc_reduction_plan plan, tc_u64 key)
{
    const tc_u64 sign = (tc_u64)1 << (8 * plan.value_bytes - 1);
    key &= 2 * sign - 1;
    if (!plan.is_float)
        return (double)(tc_s64)(key - (plan.sign_bits & sign));
    const tc_u64 bits = key & sign ? key ^ sign : 0 - key;
    return plan.value_bytes == 4 ? tc_bits_float((tc_u32)bits) : tc_bits_double(bits);
}

TC_INLINE tc_extreme_pair tc_finish_min_max(tc_reduction_plan plan, const tc_cell *cells,
                                            tc_u32 width)
{
    tc_extreme_pair pair = {{0, 0}, {{-1, -1}, {-1, -1}}};
    if (!cells[TC_LEAST].high && !cells[TC_GREATEST].high)
        return pair;
    TC_UNROLL
    for (int side = 0; side < TC_MIN_MAX_CELLS; side++) {
        /* If only one cell is empty, all values are equal, and the other has found the first. */
        const bool own = cells[side].high != 0, least = own == (side == TC_LEAST);
        const tc_u64 key = least ? ~cells[TC_LEAST].high : cells[TC_GREATEST].high;
        const tc_u64 place = ~(least ? cells[TC_LEAST].low : cells[TC_GREATEST].low);
        const tc_u64 pixel = plan.channels == 1 ? place : place / plan.channels, y = pixel / width;
        pair.values[side] = tc_value_of_key(plan, key);
        pair.positions[side][0] = (tc_s32)(pixel - y * width);
        pair.positions[side][1] = (tc_s32)y;
    }
    return pair;
}
#endif

#endif
