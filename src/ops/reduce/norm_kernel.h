/* What a kernel does with a chunk to take a norm. */
#ifndef TC_OPS_REDUCE_NORM_KERNEL_H
#define TC_OPS_REDUCE_NORM_KERNEL_H

#include "ops/reduce/chunks.h"
#include "ops/reduce/norm_math.h"

/* Each tc_measure_chunk adds the distances between the values of `a` and `b` to a cell. */
#if TC_PIXEL_IS_FLOAT && TC_HAS_FP64

TC_INLINE void tc_measure_chunk(tc_reduction_plan plan, const tc_u32 *a, const tc_u32 *b,
                                bool b_is_zero, tc_cell *cell)
{
    if (TC_PIXEL_BYTES == 4 && b_is_zero && plan.measure == TC_LARGEST) {
        tc_u32 largest = 0;
        TC_UNROLL
        for (int i = 0; i < TC_CHUNK_WORDS; i++)
            largest = max(largest, a[i] & 0x7fffffff);
        cell->high = TC_MAX(cell->high, tc_double_bits(tc_bits_float(largest)));
        return;
    }
    double differences[TC_CHUNK_VALUES], sum = 0;
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_VALUES; i++)
        differences[i] = b_is_zero ? tc_real_at(a, i) : tc_real_at(a, i) - tc_real_at(b, i);
    if (plan.measure == TC_LARGEST) {
        TC_UNROLL
        for (int i = 0; i < TC_CHUNK_VALUES; i++)
            cell->high = TC_MAX(cell->high, tc_double_bits(differences[i]) << 1 >> 1);
        return;
    }
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_VALUES; i++)
        sum = plan.measure == TC_SUM ? sum + fabs(differences[i])
                                     : fma(differences[i], differences[i], sum);
    cell->high = tc_double_bits(tc_bits_double(cell->high) + sum);
}

#elif TC_PIXEL_BYTES == 1

TC_INLINE void tc_measure_chunk(tc_reduction_plan plan, const tc_u32 *a, const tc_u32 *b,
                                bool b_is_zero, tc_cell *cell)
{
    tc_u32 distances[TC_CHUNK_WORDS], total = 0;
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_WORDS; i++)
        distances[i] = tc_distance4_u8(a[i] ^ plan.sign_bits, b[i] ^ plan.sign_bits);
    if (plan.measure == TC_LARGEST) {
        /* The upper byte of each half decides; the shift brings the lower ones there. */
        TC_UNROLL
        for (int i = 0; i < TC_CHUNK_WORDS; i++)
            total = tc_max2_u16(total, tc_max2_u16(distances[i], distances[i] << 8));
        cell->high = max((tc_u32)cell->high, max(total, total << 16) >> 24);
        return;
    }
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_WORDS; i++)
        total = tc_dot4_u8(distances[i], plan.measure == TC_SUM ? 0x01010101 : distances[i], total);
    cell->low += total;
}

#elif TC_PIXEL_BYTES == 2

TC_INLINE void tc_measure_chunk(tc_reduction_plan plan, const tc_u32 *a, const tc_u32 *b,
                                bool b_is_zero, tc_cell *cell)
{
    tc_u32 distances[TC_CHUNK_WORDS], total = 0;
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_WORDS; i++) {
        const tc_u32 greater = tc_max2_u16(a[i] ^ plan.sign_bits, b[i] ^ plan.sign_bits);
        distances[i] = greater - (a[i] ^ b[i] ^ greater);
    }
    if (plan.measure == TC_LARGEST) {
        TC_UNROLL
        for (int i = 0; i < TC_CHUNK_WORDS; i++)
            total = tc_max2_u16(total, distances[i]);
        cell->high = max((tc_u32)cell->high, max(total >> 16, total & 0xffff));
        return;
    }
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_VALUES; i++) {
        const tc_u32 distance = tc_bits_at(distances, i);
        cell->low += (tc_u64)distance * (plan.measure == TC_SUM ? 1 : distance);
    }
}

#else

TC_INLINE void tc_measure_chunk(tc_reduction_plan plan, const tc_u32 *a, const tc_u32 *b,
                                bool b_is_zero, tc_cell *cell)
{
    tc_u32 distances[TC_CHUNK_WORDS];
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_WORDS; i++) {
        const tc_u32 x = a[i] ^ plan.sign_bits, y = b[i] ^ plan.sign_bits;
        distances[i] = max(x, y) - min(x, y);
    }
    if (plan.measure == TC_LARGEST) {
        TC_UNROLL
        for (int i = 0; i < TC_CHUNK_WORDS; i++)
            cell->high = max((tc_u32)cell->high, distances[i]);
        return;
    }
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_WORDS; i++) {
        const tc_u64 term = (tc_u64)distances[i] * (plan.measure == TC_SUM ? 1 : distances[i]);
        cell->low += term;
        cell->high += cell->low < term;
    }
}

#endif

TC_INLINE void tc_add_chunk_to_norm(tc_reduction_plan plan, bool simple, const tc_chunk *chunk,
                                    tc_cell *cells)
{
    const tc_u32 zeros[TC_CHUNK_WORDS] = {0, 0, 0, 0};
    tc_measure_chunk(plan, chunk->a, chunk->b, simple || !plan.has_b, &cells[TC_NUMERATOR]);
    if (!simple && plan.relative)
        tc_measure_chunk(plan, chunk->b, zeros, true, &cells[TC_DENOMINATOR]);
}

#endif
