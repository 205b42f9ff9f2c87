/* The CPU's weighted sums down the source's columns, a block of a row at a time.
 *
 * A block is one vector of pixels. Narrow pixels are widened in place, so it gives PHASES vectors
 * of sums: lane i of phase p is the block's value i * PHASES + p. */
#ifndef TC_OPS_RESIZE_VECTORS_H
#define TC_OPS_RESIZE_VECTORS_H

#include "cpu/shuffle.h"
#include "ops/resize/resize_math.h"

#define LANES (TC_VECTOR_BYTES / TC_REAL_BYTES)
#define PHASES (TC_REAL_BYTES / TC_PIXEL_BYTES)
#define BLOCK (LANES * PHASES)
#define PIXEL_BITS (8 * TC_PIXEL_BYTES)

typedef TC_PASTE(tc_v, TC_REAL) reals;
#define splat TC_PASTE(tc_vsplat_, TC_REAL)
#define multiply_add TC_PASTE(tc_vmad_, TC_REAL)
#define transpose TC_PASTE(tc_vtranspose_, TC_REAL)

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

TC_INLINE tc_vu32 load_block(const char *from, size_t values)
{
    return (tc_vu32)(values == BLOCK ? tc_vload_u8(from)
                                     : tc_vload_first_u8(from, values * TC_PIXEL_BYTES));
}

#if TC_PIXEL_IS_FLOAT

TC_INLINE void sum_block(const char *at, ptrdiff_t stride, tc_taps taps, bool whole, size_t values,
                         reals *sums)
{
    (void)whole;
    running_sums s = start_sums((reals)load_block(at, values), taps.head);
    for (int row = 2; row < taps.count; row++)
        add_taps(&s, (reals)load_block(at += stride, values), taps.middle);
    if (taps.count > 1)
        add_taps(&s, (reals)load_block(at + stride, values), taps.tail);
    sums[0] = sums_of(s);
}

#else

TC_INLINE tc_vs32 phase_of(tc_vu32 block, int phase)
{
    if (TC_PIXEL_IS_SIGNED)
        return (tc_vs32)(block << (32 - PIXEL_BITS * (phase + 1))) >> (32 - PIXEL_BITS);
    return (tc_vs32)(block >> (PIXEL_BITS * phase) & ((1 << PIXEL_BITS) - 1));
}

TC_INLINE void sum_whole_rows(const char *at, ptrdiff_t stride, int rows, size_t values,
                              reals *sums)
{
#if TC_PIXEL_BYTES == 1
    tc_vu16 pairs = {0}, odd = {0};
    for (int row = 0; row < rows; row++) {
        const tc_vu16 block = (tc_vu16)load_block(at + row * stride, values);
        pairs += block;
        odd += block >> 8;
    }
    const tc_vu32 halves[2] = {(tc_vu32)(pairs - (odd << 8)), (tc_vu32)odd};
    TC_UNROLL
    for (int p = 0; p < PHASES; p++)
        sums[p] = tc_vconvert_f32((tc_vs32)(p < 2 ? halves[p] & 0xffff : halves[p - 2] >> 16));
#else
    tc_vs32 even = {0}, odd = {0};
    for (int row = 0; row < rows; row++) {
        const tc_vu32 block = load_block(at + row * stride, values);
        even += phase_of(block, 0);
        odd += phase_of(block, 1);
    }
    sums[0] = tc_vconvert_f32(even);
    sums[1] = tc_vconvert_f32(odd);
#endif
}

TC_INLINE void add_part_row(tc_vu32 block, tc_real weight, bool is_first, reals *sums)
{
    TC_UNROLL
    for (int p = 0; p < PHASES; p++) {
        const reals values = tc_vconvert_f32(phase_of(block, p));
        sums[p] = is_first ? values * weight : multiply_add(values, splat(weight), sums[p]);
    }
}

/* `whole` says that all the taps weigh 1. */
TC_INLINE void sum_block(const char *at, ptrdiff_t stride, tc_taps taps, bool whole, size_t values,
                         reals *sums)
{
    if (whole) {
        sum_whole_rows(at, stride, taps.count, values, sums);
        return;
    }
    if (taps.count > 2) {
        sum_whole_rows(at + stride, stride, taps.count - 2, values, sums);
        add_part_row(load_block(at, values), taps.head, false, sums);
    } else {
        add_part_row(load_block(at, values), taps.head, true, sums);
    }
    if (taps.count > 1)
        add_part_row(load_block(at + (taps.count - 1) * stride, values), taps.tail, false, sums);
}

#endif

#endif
