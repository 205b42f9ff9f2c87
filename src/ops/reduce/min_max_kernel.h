/* What a kernel does with a chunk to find extremes. A thread meets its chunks in order, so it keeps
 * the first of equals by taking only a greater key. */
#ifndef TC_OPS_REDUCE_MIN_MAX_KERNEL_H
#define TC_OPS_REDUCE_MIN_MAX_KERNEL_H

#include "ops/reduce/chunks.h"
#include "ops/reduce/min_max_math.h"

/* One side's best so far: on a walk, or in a heat, which is the chunks requested together. */
typedef struct tc_leader {
    tc_bits key;
    tc_u32 value; /* its number among theirs */
} tc_leader;

#if TC_PIXEL_BYTES < 4

/* In a heat, each key has its inverted number below it as a tag, so one maximum finds both. A word
 * holds two such bytes, or one 16-bit value. */
#define TC_TAG_BITS (8 * TC_PIXEL_BYTES)
#define TC_TAG_MASK (TC_PIXEL_BYTES == 1 ? 0x00ff00ffu : 0x0000ffffu)

TC_INLINE tc_u32 tc_tag_keys(tc_u32 keys, int upper, tc_u32 tags)
{
    const tc_u32 lower = TC_PIXEL_BYTES == 1 ? 0x1604 : 0x1054;
    return tc_pick_bytes(keys, tags, lower + upper * (TC_PIXEL_BYTES == 1 ? 0x2020 : 0x2200));
}

TC_INLINE tc_u32 tc_greater_tagged(tc_u32 a, tc_u32 b)
{
    return TC_PIXEL_BYTES == 1 ? tc_max2_u16(a, b) : max(a, b);
}

TC_INLINE void tc_search_chunk(tc_reduction_plan plan, const tc_chunk *chunk, int number,
                               tc_leader *heat)
{
    TC_UNROLL
    for (int i = 0; i < 2 * TC_CHUNK_WORDS; i++) {
        const tc_u32 first = (tc_u32)(number * TC_CHUNK_VALUES + 2 * i / TC_PIXEL_BYTES);
        const tc_u32 tags = ~(first | (first + 1) << 16) & TC_TAG_MASK;
        const tc_u32 keys = chunk->a[i / 2] ^ plan.sign_bits;
        TC_UNROLL
        for (int side = 0; side < TC_MIN_MAX_CELLS; side++) {
            const tc_u32 counted = (side == TC_LEAST ? ~keys : keys) & chunk->kept[i / 2];
            heat[side].key = tc_greater_tagged(heat[side].key, tc_tag_keys(counted, i % 2, tags));
        }
    }
}

TC_INLINE tc_leader tc_winner_of(tc_leader heat, int side)
{
    const tc_u32 best = TC_PIXEL_BYTES == 1 ? max(heat.key >> 16, heat.key & 0xffff) : heat.key;
    const tc_leader winner = {best >> TC_TAG_BITS, ~best % (1u << TC_TAG_BITS)};
    return winner;
}

#else

/* In a heat, a float's key is lifted so that the better infinity's is the highest there is. The
 * NaNs beyond it wrap around, and with the others lie below every number. */
#define TC_FRACTION_MASK (((tc_bits)1 << (TC_PIXEL_BYTES == 4 ? 23 : 52)) - 1)

TC_INLINE tc_bits tc_lift(int side)
{
    return TC_PIXEL_IS_FLOAT ? TC_FRACTION_MASK + (side == TC_LEAST) : 0;
}

TC_INLINE void tc_search_chunk(tc_reduction_plan plan, const tc_chunk *chunk, int number,
                               tc_leader *heat)
{
    const tc_bits sign = (tc_bits)1 << (8 * TC_PIXEL_BYTES - 1);
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_VALUES; i++) {
        const tc_bits bits = tc_bits_at(chunk->a, i);
        const tc_bits ordered =
            TC_PIXEL_IS_FLOAT ? TC_FLOAT_KEY(bits, sign) : bits ^ plan.sign_bits;
        TC_UNROLL
        for (int side = 0; side < TC_MIN_MAX_CELLS; side++) {
            const tc_bits key = (side == TC_LEAST ? ~ordered : ordered) + tc_lift(side);
            if ((chunk->kept[i * TC_PIXEL_BYTES / 4] != 0) & (key > heat[side].key))
                heat[side].key = key, heat[side].value = (tc_u32)(number * TC_CHUNK_VALUES + i);
        }
    }
}

TC_INLINE tc_leader tc_winner_of(tc_leader heat, int side)
{
    const bool is_number = !TC_PIXEL_IS_FLOAT || heat.key > 2 * TC_FRACTION_MASK;
    heat.key = is_number ? heat.key - tc_lift(side) : 0;
    return heat;
}

#endif

/* `turn` is the number of the heat's first chunk on the walk. */
TC_INLINE void tc_challenge(tc_leader *leader, tc_leader winner, tc_u32 turn)
{
    if (winner.key > leader->key)
        leader->key = winner.key, leader->value = turn * TC_CHUNK_VALUES + winner.value;
}

/* For a walk that starts at `place`, and moves on `step` values at each turn. */
TC_INLINE tc_cell tc_cell_of_leader(tc_leader leader, tc_u64 place, tc_u64 step)
{
    place += leader.value / TC_CHUNK_VALUES * step + leader.value % TC_CHUNK_VALUES;
    return tc_make_cell(leader.key, leader.key ? ~place : 0);
}

#endif
