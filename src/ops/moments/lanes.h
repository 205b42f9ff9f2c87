/* What the CPU's two loops for moments share: how pixels become weights, and sums lane by lane.
 *
 * Neither loop multiplies. Adding each of four sums to the next while stepping towards index 0
 * leaves, in sum p, the total of value * C(index, p). Powers are made of those afterwards. */
#ifndef TC_OPS_MOMENTS_LANES_H
#define TC_OPS_MOMENTS_LANES_H

#include "core/pixel.h"
#include "cpu/vector.h"
#include "ops/moments/moments_math.h"
#include "ops/reduce/piece.h"

#define TC_ORDERS (TC_MAX_ORDER + 1)

/* A vector of weights, and how many vectors of doubles it makes. */
#if TC_PIXEL_IS_FLOAT
typedef tc_vf64 tc_weights;
#define TC_WEIGHT_HALVES 1
#else
typedef tc_vs32 tc_weights;
#define TC_WEIGHT_HALVES 2
#endif
#define TC_WEIGHT_LANES (TC_WEIGHT_HALVES * TC_LANES_64)

/* A 32-bit value is read twice, as two 16-bit digits. */
typedef enum tc_weighting {
    TC_UNSIGNED_VALUE, /* or the low digit */
    TC_SIGNED_VALUE,   /* or the high digit */
    TC_ONE_IF_NOT_ZERO,
} tc_weighting;

typedef struct tc_rectangle {
    tc_rows pixels, mask;
    int width, height;
    int x, piece_width; /* where it lies in its piece */
    int lead;           /* how many rows further down the piece is prefetched */
} tc_rectangle;

/* The rectangle at (x, y), as far as it is inside. */
TC_INLINE tc_rectangle tc_part_of(tc_rectangle whole, ptrdiff_t x, ptrdiff_t y, int width,
                                  int height)
{
    whole.pixels.first += y * whole.pixels.stride + x * TC_PIXEL_BYTES;
    if (whole.mask.first)
        whole.mask.first += y * whole.mask.stride + x;
    whole.x += (int)x;
    whole.width = (int)TC_MIN(whole.width - x, width);
    whole.height = (int)TC_MIN(whole.height - y, height);
    return whole;
}

TC_INLINE tc_weights tc_load_weights(const tc_u8 *from, tc_weighting how)
{
#if TC_PIXEL_IS_FLOAT
    const tc_vf64 values = TC_PIXEL_BYTES == 4 ? tc_vload_f32_as_f64(from) : tc_vload_f64(from);
    const tc_vs64 ones = (tc_vs64)tc_vsplat_f64(1);
    return how == TC_ONE_IF_NOT_ZERO ? (tc_vf64)((tc_vs64)(values != 0) & ones) : values;
#else
    const bool is_signed = how == TC_SIGNED_VALUE;
    const tc_vs32 values = TC_PIXEL_BYTES == 4 ? tc_vload_s32(from)
                           : TC_PIXEL_BYTES == 2
                               ? is_signed ? tc_vload_s16_as_s32(from) : tc_vload_u16_as_s32(from)
                           : is_signed ? tc_vload_s8_as_s32(from)
                                       : tc_vload_u8_as_s32(from);
    if (how == TC_ONE_IF_NOT_ZERO)
        return (tc_vs32)tc_vmin_u32((tc_vu32)values, tc_vsplat_u32(1));
    return TC_PIXEL_BYTES < 4 ? values : is_signed ? values >> 16 : values & UINT16_MAX;
#endif
}

TC_INLINE tc_weights tc_mask_weights(tc_weights weights, const tc_u8 *mask)
{
#if TC_PIXEL_IS_FLOAT
    return (tc_vf64)((tc_vs64)weights & ~(tc_vs64)(tc_vload_u8_as_u64(mask) == 0));
#else
    return weights & ~(tc_vs32)(tc_vload_u8_as_s32(mask) == 0);
#endif
}

/* a + b. The adders of doubles also convert floats, so some sums go to the idle multipliers. */
#if TC_PIXEL_IS_FLOAT
#define TC_ADD_ASIDE(a, b) tc_vmad_f64(a, tc_vsplat_f64(1), b)
#else
#define TC_ADD_ASIDE(a, b) ((a) + (b))
#endif

/* Moves the sums of some columns up to the row that holds `weights`. */
#define TC_STEP_UP(sums, weights) \
    ((sums)[3] += (sums)[2], (sums)[2] += (sums)[1], (sums)[1] += (sums)[0], (sums)[0] += (weights))

/* Calls function(..., how, masked) with those two as constants. */
#define TC_SPECIALISE_MASKING(function, how, masked, ...) \
    ((masked) ? function(__VA_ARGS__, how, true) : function(__VA_ARGS__, how, false))
#define TC_SPECIALISE(function, how, masked, ...)                                   \
    ((how) == TC_ONE_IF_NOT_ZERO                                                    \
         ? TC_SPECIALISE_MASKING(function, TC_ONE_IF_NOT_ZERO, masked, __VA_ARGS__) \
     : (how) == TC_SIGNED_VALUE && !TC_PIXEL_IS_FLOAT                               \
         ? TC_SPECIALISE_MASKING(function, TC_SIGNED_VALUE, masked, __VA_ARGS__)    \
         : TC_SPECIALISE_MASKING(function, TC_UNSIGNED_VALUE, masked, __VA_ARGS__))

TC_INLINE tc_vf64 tc_half_as_doubles(tc_weights sums, int half)
{
#if TC_PIXEL_IS_FLOAT
    (void)half;
    return sums;
#else
    return tc_vwiden_s32_as_f64(sums, half);
#endif
}

/* Where the lanes of that half lie, if the first of all is at x. */
TC_INLINE tc_vf64 tc_lane_places(int x, int half)
{
    static const double lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return tc_vload_f64(lane_numbers + (ptrdiff_t)half * TC_LANES_64) + (double)x;
}

/* i^2 = 2 C(i, 2) + i, and i^3 = 6 C(i, 3) + 6 C(i, 2) + i. */
TC_INLINE void tc_binomials_to_powers(tc_vf64 *m, int axis)
{
    m[TC_M_ALONG(axis, 3, 0)] =
        6 * (m[TC_M_ALONG(axis, 3, 0)] + m[TC_M_ALONG(axis, 2, 0)]) + m[TC_M_ALONG(axis, 1, 0)];
    TC_UNROLL
    for (int across = 0; across < 2; across++)
        m[TC_M_ALONG(axis, 2, across)] =
            2 * m[TC_M_ALONG(axis, 2, across)] + m[TC_M_ALONG(axis, 1, across)];
}

/* Adds `m`, which holds powers of x but binomials of the rows from y on, to a block's sums. */
TC_INLINE void tc_add_lane_moments(tc_vf64 *m, int y, tc_vf64 *sums)
{
    tc_binomials_to_powers(m, TC_Y_AXIS);
    if (y > 0) {
        TC_FOR_EACH_SHIFT_STEP(TC_Y_AXIS, m[to] = tc_vmad_f64(tc_vsplat_f64(y), m[from], m[to]))
    }
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        sums[k] += m[k];
}

#endif
