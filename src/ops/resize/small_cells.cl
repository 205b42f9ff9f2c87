/* Shrinks aligned rows of bytes by a small whole factor, in registers: with so few taps to an
 * output, a tile's traffic through shared memory would cost more than reading the source. */
#include "core/parts.h"
#include "gpu/dialect.h"
#include "ops/resize/resize_tiles.h"

#define MAX_VALUES TC_SMALL_CELL_RUN(3)
#define MAX_WORDS (MAX_VALUES / 2)
/* With this weight for each tap, a 2 x 2 cell's rounded mean is byte 1 of its sum. */
#define HALVING_WEIGHT 64

/* One instruction for each word that holds any of the value's taps. */
TC_INLINE tc_u32 add_taps(const tc_u32 *row, int value, int factor, int channels, tc_u32 sum)
{
    const int first = value + value / channels * channels * (factor - 1);
    tc_u32 weights = 0;
    TC_UNROLL
    for (int i = 0; i < factor; i++) {
        const int tap = first + i * channels;
        weights |= (factor == 2 ? HALVING_WEIGHT : 1) << (tap % 4 * 8);
        if (i == factor - 1 || (tap + channels) / 4 > tap / 4) {
            sum = tc_dot4_u8(row[tap / 4], weights, sum);
            weights = 0;
        }
    }
    return sum;
}

TC_INLINE tc_u32 pack_means(const tc_u32 *sums, int factor)
{
    tc_u32 bits[4];
    TC_UNROLL
    for (int i = 0; i < 4; i++)
        bits[i] = factor == 2
                      ? sums[i]
                      : tc_round_small((tc_f32)sums[i] * (factor == 3 ? 1.0f / 9 : 0.0625f));
    const tc_u32 pair = factor == 2 ? 0x51 : 0x40;
    return tc_pick_bytes(tc_pick_bytes(bits[0], bits[1], pair),
                         tc_pick_bytes(bits[2], bits[3], pair), 0x5410);
}

TC_INLINE void load_words(TC_GLOBAL const tc_u8 *from, int count, tc_u32 *words)
{
    TC_UNROLL
    for (int i = 0; count % 4 == 0 && i < count; i += 4) {
        const tc_u32x4 chunk = ((TC_GLOBAL const tc_u32x4 *)from)[i / 4];
        words[i] = chunk.x, words[i + 1] = chunk.y, words[i + 2] = chunk.z, words[i + 3] = chunk.w;
    }
    TC_UNROLL
    for (int i = 0; count % 4 != 0 && i < count; i += 2) {
        const tc_u32x2 half_chunk = ((TC_GLOBAL const tc_u32x2 *)from)[i / 2];
        words[i] = half_chunk.x, words[i + 1] = half_chunk.y;
    }
}

TC_INLINE void make_run(TC_GLOBAL const tc_u8 *from, tc_s64 stride, TC_GLOBAL tc_u8 *to, int factor,
                        int channels)
{
    const int values = TC_SMALL_CELL_RUN(channels);
    tc_u32 sums[MAX_VALUES];
    TC_UNROLL
    for (int y = 0; y < factor; y++) {
        tc_u32 row[MAX_WORDS];
        load_words(from + y * stride, values * factor / 4, row);
        TC_UNROLL
        for (int i = 0; i < values; i++)
            sums[i] = add_taps(row, i, factor, channels,
                               y > 0         ? sums[i]
                               : factor == 2 ? 2 * HALVING_WEIGHT
                                             : 0);
    }
    TC_UNROLL
    for (int i = 0; i < values; i += 8)
        ((TC_GLOBAL tc_u32x2 *)to)[i / 8] =
            TC_MAKE2(tc_u32x2, pack_means(sums + i, factor), pack_means(sums + i + 4, factor));
}

/* Each thread makes TC_SMALL_CELL_RUN of the output, whose rows are a whole number of those. */
TC_INLINE void shrink(TC_GLOBAL const tc_u8 *src_base, tc_view src, TC_GLOBAL tc_u8 *dst_base,
                      tc_view dst, tc_u32 run, tc_divisor by_row, int factor, int channels)
{
    const tc_u32 y = tc_divide(run, by_row);
    const tc_u32 at = run * TC_SMALL_CELL_RUN(channels) - y * dst.width * channels;
    TC_GLOBAL const tc_u8 *from = TC_ROW(const tc_u8, src, src, factor *y) + factor * at;
    TC_GLOBAL tc_u8 *to = TC_ROW(tc_u8, dst, dst, y) + at;
    TC_UNROLL
    for (int i = 0; i < factor; i++)
        if (y < (tc_u32)dst.height)
            tc_prefetch_line(from + i * src.stride);
    tc_await_previous_kernel();
    if (y >= (tc_u32)dst.height)
        return;
    if (channels == 1)
        make_run(from, src.stride, to, factor, 1);
    else if (channels == 3 && factor == 2)
        make_run(from, src.stride, to, factor, 3);
    else
        make_run(from, src.stride, to, factor, 4);
}

#define DEFINE_KERNEL(name, factor)                                                          \
    TC_KERNEL(TC_GROUP)                                                                      \
    name(TC_IMAGES_PARAMETERS(src), TC_IMAGES_PARAMETERS(dst), TC_SPREAD_PARAMETERS(groups), \
         int channels, tc_divisor by_row)                                                    \
    {                                                                                        \
        const tc_part part = tc_even_part_at(groups_parts, tc_group_x());                    \
        shrink(src_base, tc_stacked_view(src_views, part.image), dst_base,                   \
               tc_stacked_view(dst_views, part.image),                                       \
               (tc_u32)part.index * TC_GROUP + tc_thread(), by_row, factor, channels);       \
    }

DEFINE_KERNEL(tc_shrink_by_2, 2)
DEFINE_KERNEL(tc_shrink_by_3, 3)
DEFINE_KERNEL(tc_shrink_by_4, 4)
