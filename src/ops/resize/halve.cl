/* Halves aligned rows of bytes in registers: with so few taps to an output, a tile's traffic
 * through shared memory would cost more than reading the source. */
#include "core/parts.h"
#include "gpu/dialect.h"
#include "ops/resize/resize_tiles.h"

#define MAX_WORDS (TC_HALVING_BYTES(3) / 2)
/* With this weight for each tap, a cell's rounded mean is byte 1 of its sum. */
#define WEIGHT 64
#define ROUNDING (2 * WEIGHT)

TC_INLINE int first_tap(int value, int channels)
{
    return value + value / channels * channels;
}

TC_INLINE tc_u32 add_taps(const tc_u32 *row, int value, int channels, tc_u32 sum)
{
    const int left = first_tap(value, channels), right = left + channels;
    const tc_u32 of_left = WEIGHT << (left % 4 * 8), of_right = WEIGHT << (right % 4 * 8);
    if (left / 4 == right / 4)
        return tc_dot4_u8(row[left / 4], of_left | of_right, sum);
    return tc_dot4_u8(row[right / 4], of_right, tc_dot4_u8(row[left / 4], of_left, sum));
}

TC_INLINE tc_u32 halve_word(const tc_u32 *top, const tc_u32 *bottom, int word, int channels)
{
    tc_u32 sums[4];
    TC_UNROLL
    for (int i = 0; i < 4; i++)
        sums[i] = add_taps(bottom, 4 * word + i, channels,
                           add_taps(top, 4 * word + i, channels, ROUNDING));
    return tc_pick_bytes(tc_pick_bytes(sums[0], sums[1], 0x51),
                         tc_pick_bytes(sums[2], sums[3], 0x51), 0x5410);
}

TC_INLINE void load_words(TC_GLOBAL const tc_u8 *from, int count, tc_u32 *words)
{
    TC_UNROLL
    for (int i = 0; i < count; i += 4) {
        const tc_u32x4 chunk = ((TC_GLOBAL const tc_u32x4 *)from)[i / 4];
        words[i] = chunk.x, words[i + 1] = chunk.y, words[i + 2] = chunk.z, words[i + 3] = chunk.w;
    }
}

TC_INLINE void halve_run(TC_GLOBAL const tc_u8 *from, tc_s64 stride, TC_GLOBAL tc_u8 *to,
                         int channels)
{
    const int words = TC_HALVING_BYTES(channels) / 4;
    tc_u32 top[MAX_WORDS], bottom[MAX_WORDS];
    load_words(from, 2 * words, top);
    load_words(from + stride, 2 * words, bottom);
    TC_UNROLL
    for (int i = 0; i < words; i += 2)
        ((TC_GLOBAL tc_u32x2 *)to)[i / 2] = TC_MAKE2(tc_u32x2, halve_word(top, bottom, i, channels),
                                                     halve_word(top, bottom, i + 1, channels));
}

/* Each thread makes TC_HALVING_BYTES of the output, whose rows are a whole number of those. */
TC_KERNEL(TC_GROUP)
tc_halve(TC_IMAGES_PARAMETERS(src), TC_IMAGES_PARAMETERS(dst), TC_SPREAD_PARAMETERS(groups),
         int channels, tc_u32 runs_per_row)
{
    const tc_part part = TC_PART(groups, tc_group_x());
    const tc_view src = TC_VIEW(src, part.image), dst = TC_VIEW(dst, part.image);
    const tc_u32 run = (tc_u32)part.index * TC_GROUP + tc_thread(), y = run / runs_per_row;
    const tc_s64 at = (run - y * runs_per_row) * TC_HALVING_BYTES(channels);
    TC_GLOBAL const tc_u8 *from = TC_ROW(const tc_u8, src, src, 2 * (tc_s64)y) + 2 * at;
    TC_GLOBAL tc_u8 *to = TC_ROW(tc_u8, dst, dst, y) + at;
    if (y < (tc_u32)dst.height) {
        tc_prefetch_line(from);
        tc_prefetch_line(from + src.stride);
    }
    tc_await_previous_kernel();
    if (y >= (tc_u32)dst.height)
        return;
    if (channels == 1)
        halve_run(from, src.stride, to, 1);
    else if (channels == 3)
        halve_run(from, src.stride, to, 3);
    else
        halve_run(from, src.stride, to, 4);
}
