/* Merging one cell from each thread of a warp. */
#ifndef TC_OPS_REDUCE_WARP_CELLS_H
#define TC_OPS_REDUCE_WARP_CELLS_H

#include "ops/reduce/cell.h"

/* Word by word from the top, among the threads that still lead. */
TC_INLINE tc_cell tc_greatest_of_warp(tc_exchange exchange, tc_cell cell)
{
    tc_u32 words[] = {(tc_u32)(cell.high >> 32), (tc_u32)cell.high, (tc_u32)(cell.low >> 32),
                      (tc_u32)cell.low};
    bool leads = true;
    TC_UNROLL
    for (int i = 0; i < 4; i++) {
        const tc_u32 greatest = tc_warp_max_u32(exchange, leads ? words[i] : 0);
        leads &= words[i] == greatest;
        words[i] = greatest;
    }
    return tc_make_cell((tc_u64)words[0] << 32 | words[1], (tc_u64)words[2] << 32 | words[3]);
}

/* A warp's digits of this many bits add up to a word. */
#define TC_WARP_DIGIT_BITS 27

TC_INLINE tc_cell tc_sum_of_warp(tc_exchange exchange, tc_cell cell)
{
    tc_cell total = tc_make_cell(0, 0);
    TC_UNROLL
    for (int bit = 0; bit < 128; bit += TC_WARP_DIGIT_BITS) {
        const int up = bit % 64, down = 63 - up;
        const tc_u64 bits = bit < 64 ? cell.low >> up | cell.high << 1 << down : cell.high >> up;
        const tc_u64 sum = tc_warp_sum_u32(exchange, (tc_u32)bits % (1u << TC_WARP_DIGIT_BITS));
        total = tc_merge_cells(TC_ADD_INTEGERS, total,
                               bit < 64 ? tc_make_cell(sum >> 1 >> down, sum << up)
                                        : tc_make_cell(sum << up, 0));
    }
    return total;
}

/* The warp's first thread gets the result. */
TC_INLINE tc_cell tc_merge_warp(tc_exchange exchange, tc_rule rule, tc_cell cell)
{
    if (rule == TC_KEEP_GREATEST)
        return tc_greatest_of_warp(exchange, cell);
    if (rule == TC_ADD_INTEGERS)
        return tc_sum_of_warp(exchange, cell);
    TC_UNROLL
    for (int flip = TC_WARP / 2; flip > 0; flip /= 2) {
        const tc_u64 high = tc_shuffle_u64(exchange, cell.high, tc_thread() ^ flip);
        const tc_u64 low = tc_shuffle_u64(exchange, cell.low, tc_thread() ^ flip);
        cell = tc_merge_cells(rule, cell, tc_make_cell(high, low));
    }
    return cell;
}

#endif
