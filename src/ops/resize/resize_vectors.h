/* The CPU's vectors of sums, for the variant's pixel type. */
#ifndef TC_OPS_RESIZE_VECTORS_H
#define TC_OPS_RESIZE_VECTORS_H

#include "cpu/shuffle.h"
#include "ops/resize/resize_math.h"

#define LANES (TC_VECTOR_BYTES / TC_REAL_BYTES)
/* Pixels that fit a lane. */
#define PHASES (TC_REAL_BYTES / TC_PIXEL_BYTES)
#define PIXEL_BITS (8 * TC_PIXEL_BYTES)

typedef TC_PASTE(tc_v, TC_REAL) reals;
#define splat TC_PASTE(tc_vsplat_, TC_REAL)
#define multiply_add TC_PASTE(tc_vmad_, TC_REAL)

typedef struct running_sums {
    reals sum, first;
    tc_vu32 differences; /* bits in which any tap differs from the first */
} running_sums;

TC_INLINE running_sums start_sums(reals values, tc_real weight)
{
    return (running_sums){values * weight, values, {0}};
}

TC_INLINE void add_taps(running_sums *s, reals values, tc_real weight)
{
    s->sum = multiply_add(values, splat(weight), s->sum);
    s->differences |= (tc_vu32)values ^ (tc_vu32)s->first;
}

TC_INLINE reals sums_of(running_sums s)
{
#if defined(TC_VARIANT_f32)
    return tc_vselect_f32(s.differences == 0, s.first, s.sum);
#elif defined(TC_VARIANT_f64)
    return tc_vselect_f64((tc_vu64)s.differences == 0, s.first, s.sum);
#else
    return s.sum;
#endif
}

#if !TC_PIXEL_IS_FLOAT
/* One of the pixels in each lane. */
TC_INLINE tc_vs32 phase_of(tc_vu32 pixels, int phase)
{
    if (TC_PIXEL_IS_SIGNED)
        return (tc_vs32)(pixels << (32 - PIXEL_BITS * (phase + 1))) >> (32 - PIXEL_BITS);
    return (tc_vs32)(pixels >> (PIXEL_BITS * phase) & ((1 << PIXEL_BITS) - 1));
}

/* As tc_finish_whole_cell. */
TC_INLINE tc_vs32 finish_whole_cells(reals sums, tc_f32 scale, tc_f32 bias)
{
    return tc_vround_s32(multiply_add(sums, splat(scale), splat(bias)));
}
#endif

#endif
