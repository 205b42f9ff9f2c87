/* What a kernel does with a chunk to find extremes. A thread meets its chunks in order, so it keeps
 * the first of equals by taking only a greater key. */
#ifndef TC_OPS_REDUCE_MIN_MAX_KERNEL_H
#define TC_OPS_REDUCE_MIN_MAX_KERNEL_H

#include "ops/reduce/chunks.h"
#include "ops/reduce/min_max_math.h"

/* One side's best so far on a walk. */
typedef struct tc_leader {
    tc_bits key;
    tc_u32 value; /* its number among the walk's */
} tc_leader;

#if TC_PIXEL_BYTES < 4

/* Each key gets its inverted index below it, so one maximum finds both. */
#define TC_INDEX_BITS (8 * TC_PIXEL_BYTES)

TC_INLINE void tc_search_chunk(tc_reduction_plan plan, const tc_chunk *chunk, tc_u32 turn, int side,
                               tc_leader *leader)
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
    best = TC_PIXEL_BYTES == 1 ? max(best, best << 16) : best;
    const tc_u32 key = best >> (32 - TC_INDEX_BITS);
    if (key > leader->key) {
        leader->key = key;
        leader->value =
            turn * TC_CHUNK_VALUES + (~best >> (32 - 2 * TC_INDEX_BITS)) % TC_CHUNK_VALUES;
    }
}

#else

TC_INLINE void tc_search_chunk(tc_reduction_plan plan, const tc_chunk *chunk, tc_u32 turn, int side,
                               tc_leader *leader)
{
    const tc_bits sign = (tc_bits)1 << (8 * TC_PIXEL_BYTES - 1);
    const tc_bits infinity = (tc_bits)(TC_PIXEL_BYTES == 4 ? 0x7f800000 : (tc_u64)0x7ff << 52);
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_VALUES; i++) {
        const tc_bits bits = tc_bits_at(chunk->a, i);
        const tc_bits ordered =
            TC_PIXEL_IS_FLOAT ? TC_FLOAT_KEY(bits, sign) : bits ^ plan.sign_bits;
        const tc_bits key = side == TC_LEAST ? ~ordered : ordered;
        const bool is_number = !TC_PIXEL_IS_FLOAT || (bits & ~sign) <= infinity;
        if ((chunk->kept[i * TC_PIXEL_BYTES / 4] != 0) & is_number & (key > leader->key))
            leader->key = key, leader->value = turn * TC_CHUNK_VALUES + (tc_u32)i;
    }
}

#endif

/* For a walk that starts at `place`, and moves on `step` values at each turn. */
TC_INLINE tc_cell tc_cell_of_leader(tc_leader leader, tc_u64 place, tc_u64 step)
{
    place += leader.value / TC_CHUNK_VALUES * step + leader.value % TC_CHUNK_VALUES;
    return tc_make_cell(leader.key, leader.key ? ~place : 0);
}

#endif
