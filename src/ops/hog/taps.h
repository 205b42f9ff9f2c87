/* Where a pixel of a level comes from, as in OpenCV's INTER_LINEAR_EXACT.
 *
 * Pixel i lies at step * (i + 0.5) - 0.5 in the source. That product is a double, and its rounding
 * decides the weight wherever the exact position falls between two. It is imitated in integers,
 * since many GPUs have no doubles. */
#ifndef TC_HOG_TAPS_H
#define TC_HOG_TAPS_H

#include "ops/hog/hog_math.h"

#if !TC_IN_KERNEL
#define tc_leading_zeros(word) ((word) ? __builtin_clz(word) : 32)
#endif

#define TC_HOG_FRACTION_BITS 52
#define TC_HOG_EXPONENT_BIAS 1023

typedef struct tc_hog_tap {
    tc_s32 index;
    tc_u32 weight; /* of the next pixel, which exists if the level is resized */
} tc_hog_tap;

/* To the nearest, ties to even. */
TC_INLINE tc_u64 tc_hog_shift_rounded(tc_u64 value, int bits)
{
    return bits ? (value + ((tc_u64)1 << (bits - 1)) - 1 + (value >> bits & 1)) >> bits : value;
}

/* step * (at + 0.5) in units of the weights, for a step of at least 1. */
TC_INLINE tc_u64 tc_hog_scaled_centre(tc_u64 step_bits, tc_s32 at)
{
    const tc_u64 one = (tc_u64)1 << TC_HOG_FRACTION_BITS, mantissa = (step_bits & (one - 1)) | one;
    const int exponent = (int)(step_bits >> TC_HOG_FRACTION_BITS) - TC_HOG_EXPONENT_BIAS;
    const tc_u32 halves = 2 * (tc_u32)at + 1;

    /* The product is high * 2^33 + low, of which a double keeps the first 53 bits. */
    const tc_u64 low_product = (mantissa & 0x1ffffffff) * halves;
    const tc_u64 high = (mantissa >> 33) * halves + (low_product >> 33);
    const tc_u64 low = low_product & 0x1ffffffff;
    const int dropped = 32 - tc_leading_zeros((tc_u32)(high >> (TC_HOG_FRACTION_BITS + 1 - 33)));
    const tc_u64 kept = (high << (33 - dropped)) + tc_hog_shift_rounded(low, dropped);

    const int fraction_bits = TC_HOG_FRACTION_BITS + 1 - exponent - dropped;
    return tc_hog_shift_rounded(kept, fraction_bits - TC_HOG_TAP_BITS);
}

/* For any coordinate, mirrored into a level of `size` pixels along this axis. */
TC_INLINE tc_hog_tap tc_hog_tap_at(tc_s32 at, tc_s32 size, tc_s32 source_size, tc_u64 step_bits,
                                   bool resized)
{
    tc_hog_tap tap = {tc_hog_mirror(at, size), 0};
    if (resized) {
        const tc_u64 last = (tc_u64)(source_size - 1) * TC_HOG_TAP_ONE;
        const tc_u64 unclamped = tc_hog_scaled_centre(step_bits, tap.index) - TC_HOG_TAP_ONE / 2;
        const tc_u64 position = TC_MIN(unclamped, last);
        tap.index = TC_MIN((tc_s32)(position >> TC_HOG_TAP_BITS), source_size - 2);
        tap.weight = (tc_u32)position - ((tc_u32)tap.index << TC_HOG_TAP_BITS);
    }
    return tap;
}

#endif
