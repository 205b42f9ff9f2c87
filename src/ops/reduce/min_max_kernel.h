/* What a kernel does with a chunk to find extremes. A thread meets its chunks in order, so it keeps
 * the first of equals by taking only a greater key. */
#ifndef TC_OPS_REDUCE_MIN_MAX_KERNEL_H
#define TC_OPS_REDUCE_MIN_MAX_KERNEL_H

#include "ops/reduce/chunks.h"
#include "ops/reduce/min_max_math.h"

/* Each tc_best_key gives the chunk's greatest key for one side, and its first index. */
#if TC_PIXEL_BYTES < 4

/* Each key gets its inverted index below it, so one maximum finds both. */
TC_INLINE tc_bits tc_best_key(tc_reduction_plan plan, const tc_chunk *chunk, int side,
                              tc_u32 *index)
{
    const tc_u32 flipped = side == TC_LEAST ? ~plan.sign_bits : plan.sign_bits;
    tc_u32 best = 0;
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_WORDS; i++) {
        const tc_u32 keys = (chunk->a[i] ^ flipped) & chunk->kept[i];
#if TC_PIXEL_BYTES == 1
        const tc_u32 indices = ~(0x03020100 + 0x04040404 * (tc_u32)i);
        best = tc_max2_u16(best, tc_max2_u16(tc_pick_bytes(keys, indices, 0x1504),
                                             tc_pick_bytes(keys, indices, 0x3726)));
#else
        const tc_u32 indices = ~(0x00010000 + 0x00020002 * (tc_u32)i);
        best = max(best,
                   max(tc_pick_bytes(keys, indices, 0x1054), tc_pick_bytes(keys, indices, 0x3276)));
#endif
    }
    best = TC_PIXEL_BYTES == 1 ? max(best >> 16, best & 0xffff) : best;
    *index = ~best & (TC_CHUNK_VALUES - 1);
    return best >> (8 * TC_PIXEL_BYTES);
}

#else

TC_INLINE tc_bits tc_best_key(tc_reduction_plan plan, const tc_chunk *chunk, int side,
                              tc_u32 *index)
{
    const tc_bits sign = (tc_bits)1 << (8 * TC_PIXEL_BYTES - 1);
    const tc_bits infinity = (tc_bits)(TC_PIXEL_BYTES == 4 ? 0x7f800000 : (tc_u64)0x7ff << 52);
    tc_bits best = 0;
    *index = 0;
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_VALUES; i++) {
        const tc_bits bits = tc_bits_at(chunk->a, i);
        const tc_bits key = TC_PIXEL_IS_FLOAT ? TC_FLOAT_KEY(bits, sign) : bits ^ plan.sign_bits;
        const tc_bits candidate = side == TC_LEAST ? ~key : key;
        const bool is_number = !TC_PIXEL_IS_FLOAT || (bits & ~sign) <= infinity;
        if ((chunk->kept[i * TC_PIXEL_BYTES / 4] != 0) & is_number & (candidate > best))
            best = candidate, *index = (tc_u32)i;
    }
    return best;
}

#endif

/* `place` is that of the chunk's first value. */
TC_INLINE void tc_search_chunk(tc_reduction_plan plan, const tc_chunk *chunk, tc_u64 place,
                               tc_cell *cells)
{
    TC_UNROLL
    for (int side = 0; side < TC_MIN_MAX_CELLS; side++) {
        tc_u32 index;
        const tc_bits key = tc_best_key(plan, chunk, side, &index);
        if (key > (tc_bits)cells[side].high)
            cells[side] = tc_make_cell(key, ~place - index);
    }
}

#endif
