/* The CPU's vectors of sums, of the variant's type, and running totals along their lanes. */
#ifndef TC_OPS_INTEGRAL_LANES_H
#define TC_OPS_INTEGRAL_LANES_H

#include "core/pixel.h"
#include "cpu/shuffle.h"

typedef tc_pixel sum;
typedef TC_PASTE(tc_v, TC_PIXEL) sum_vector;
#define LANES (TC_VECTOR_BYTES / TC_PIXEL_BYTES)
#define WORDS_PER_SUM (TC_PIXEL_BYTES / 4)
#define load_sums TC_PASTE(tc_vload_, TC_PIXEL)

/* Each lane plus the earlier lanes of its channel. */
TC_INLINE sum_vector scan_lanes(sum_vector v, int channels)
{
    const tc_vs32 word = tc_viota_s32();
    const int pixel_words = channels * WORDS_PER_SUM;
    TC_UNROLL
    for (int step = 0; step < 4; step++) {
        const int reach = pixel_words << step;
        if (reach >= TC_LANES_32)
            break;
        /* If pixels allow, runs of lanes are joined in pairs, which needs the fewest far moves. */
        const bool in_pairs = LANES % channels == 0;
        const tc_vs32 moved = in_pairs ? (word & reach) != 0 : word >= reach;
        const tc_vs32 from =
            in_pairs ? (word & -reach) - pixel_words + word % pixel_words : word - reach;
        const tc_vs32 within = tc_vselect_s32(moved, from, word);
        v += (sum_vector)(tc_vshuffle_u32((tc_vu32)v, (tc_vu32)v, within) & (tc_vu32)moved);
    }
    return v;
}

/* For each lane of the next vector, the last lane of this one that has its channel. */
TC_INLINE sum_vector last_pixel(sum_vector v, int channels)
{
    const int pixel_words = channels * WORDS_PER_SUM;
    const tc_vs32 from = tc_viota_s32() % pixel_words + (TC_LANES_32 - pixel_words);
    return (sum_vector)tc_vshuffle_u32((tc_vu32)v, (tc_vu32)v, from);
}

/* The same for a vector that repeats one pixel, which takes only a quick move within four lanes. */
TC_INLINE sum_vector turn_channels(sum_vector v, int channels)
{
    if (LANES % channels == 0)
        return v;
    const tc_vs32 word = tc_viota_s32(), lane = word / WORDS_PER_SUM;
    const tc_vs32 from = (lane & ~3) + ((lane & 3) + LANES) % channels;
    return (sum_vector)tc_vshuffle_u32((tc_vu32)v, (tc_vu32)v,
                                       from * WORDS_PER_SUM + word % WORDS_PER_SUM);
}

#endif
