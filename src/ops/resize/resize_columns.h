/* The kernels' weighted sums down the source's columns: of one value, or of a chunk of values at
 * once. Both give the same bits, so results do not depend on alignment. */
#ifndef TC_OPS_RESIZE_COLUMNS_H
#define TC_OPS_RESIZE_COLUMNS_H

#include "gpu/dialect.h"
#include "ops/resize/resize_math.h"
#include "ops/resize/resize_tiles.h"

#define CHUNK_VALUES (TC_CHUNK_BYTES / TC_PIXEL_BYTES)
/* Rows whose loads a thread has under way at once. */
#define ALIGNED_ROWS 6
#define SKEWED_ROWS 3
#define SINGLE_ROWS 6

typedef struct running_sum {
    tc_real sum, first;
    bool flat;
} running_sum;

TC_INLINE void add_tap(running_sum *s, tc_real value, tc_real weight, bool is_first)
{
    s->sum = is_first ? value * weight : fma(value, weight, s->sum);
    s->first = is_first ? value : s->first;
    s->flat = is_first || (s->flat && value == s->first);
}

TC_INLINE tc_real sum_of(running_sum s)
{
    return TC_PIXEL_IS_FLOAT && s.flat ? s.first : s.sum;
}

/* Bytes are summed in fixed point, as converting each to a float would cost as much again. */
#if defined(TC_VARIANT_u8)
typedef tc_u32 column_value;
typedef tc_u32 column_sum;
#define COLUMN_WEIGHT(weight, fixed_one) ((tc_u32)tc_rint((weight) * (fixed_one)))
#define add_to_column(s, value, weight, is_first) \
    (*(s) = ((is_first) ? 0 : *(s)) + (value) * (weight))
#define COLUMN_TOTAL(s) ((tc_real)(s))
#define COLUMN_UNIT(fixed_one) (fixed_one)
#else
typedef tc_real column_value;
typedef running_sum column_sum;
#define COLUMN_WEIGHT(weight, fixed_one) (weight)
#define add_to_column add_tap
#define COLUMN_TOTAL sum_of
#define COLUMN_UNIT(fixed_one) 1
#endif

typedef struct column_taps {
    TC_GLOBAL const tc_u8 *row; /* the first */
    tc_s64 stride;
    int count;
    column_value head, middle, tail;
} column_taps;

TC_INLINE column_taps column_taps_at(TC_GLOBAL const tc_u8 *src_base, tc_view src,
                                     tc_resize_tiling tiling, int piece)
{
    const tc_taps taps = tc_taps_of(tiling.plan.y, tc_piece_at(tiling.plan.y, piece));
    column_taps column;
    column.row = TC_ROW(const tc_u8, src, src, taps.first);
    column.stride = src.stride;
    column.count = taps.count;
    column.head = COLUMN_WEIGHT(taps.head, tiling.fixed_one);
    column.middle = COLUMN_WEIGHT(taps.middle, tiling.fixed_one);
    column.tail = COLUMN_WEIGHT(taps.tail, tiling.fixed_one);
    return column;
}

TC_INLINE column_value weight_of_row(column_taps taps, int row)
{
    return row == 0 ? taps.head : row == taps.count - 1 ? taps.tail : taps.middle;
}

/* In COLUMN_UNITs. */
TC_INLINE tc_real sum_column(column_taps taps, tc_s64 value)
{
    TC_GLOBAL const tc_u8 *at = taps.row + value * TC_PIXEL_BYTES;
    column_sum sum = {0};
    TC_NO_UNROLL
    for (int row = 0; row < taps.count; row += SINGLE_ROWS) {
        tc_pixel values[SINGLE_ROWS];
        TC_UNROLL
        for (int i = 0; i < SINGLE_ROWS; i++, at += taps.stride)
            values[i] = row + i < taps.count ? *(TC_GLOBAL const tc_pixel *)at : 0;
        TC_UNROLL
        for (int i = 0; i < SINGLE_ROWS; i++)
            if (row + i < taps.count)
                add_to_column(&sum, (column_value)values[i], weight_of_row(taps, row + i),
                              row + i == 0);
    }
    return COLUMN_TOTAL(sum);
}

TC_INLINE column_value value_in(const tc_u32 *words, int index)
{
#if defined(TC_VARIANT_u8)
    return tc_pick_bytes(words[index / 4], 0, 0x4440 + index % 4);
#elif TC_PIXEL_BYTES == 2
    /* Under the bits of 2^23, a half word counts in ones: quicker than a conversion. */
    const tc_u32 word = words[index / 2] ^ (TC_PIXEL_IS_SIGNED ? 0x80008000 : 0);
    const tc_u32 bits = tc_pick_bytes(word, tc_float_bits(0x1p23f), index % 2 ? 0x7632 : 0x7610);
    return tc_bits_float(bits) - (0x1p23f + (TC_PIXEL_IS_SIGNED ? 0x8000 : 0));
#elif defined(TC_VARIANT_f32)
    return tc_bits_float(words[index]);
#else
    return tc_bits_double((tc_u64)words[2 * index + 1] << 32 | words[2 * index]);
#endif
}

TC_INLINE void add_chunk(column_sum *sums, tc_u32x4 chunk, column_value weight, bool is_first)
{
    const tc_u32 words[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
    TC_UNROLL
    for (int i = 0; i < CHUNK_VALUES; i++)
        add_to_column(&sums[i], value_in(words, i), weight, is_first);
}

/* Adds `rows` rows from `row` on. `skewed` chunks are read as the two aligned ones around them. */
TC_INLINE void add_rows(column_sum *sums, column_taps taps, TC_GLOBAL const tc_u8 *at, int row,
                        int rows, bool skewed, bool is_first)
{
    tc_u32x4 low[ALIGNED_ROWS], high[ALIGNED_ROWS];
    int skews[ALIGNED_ROWS];
    TC_UNROLL
    for (int i = 0; i < rows; i++, at += taps.stride) {
        skews[i] = skewed ? (int)(size_t)at & (TC_CHUNK_BYTES - TC_PIXEL_BYTES) : 0;
        if (i == 0 || row + i < taps.count) {
            low[i] = *(TC_GLOBAL const tc_u32x4 *)(at - skews[i]);
            if (skewed)
                high[i] = *(TC_GLOBAL const tc_u32x4 *)(at - skews[i] + TC_CHUNK_BYTES);
        }
    }
    TC_UNROLL
    for (int i = 0; i < rows; i++) {
        if (i > 0 && row + i >= taps.count)
            break;
        const tc_u32x4 chunk = skewed ? tc_funnel_chunks(low[i], high[i], skews[i]) : low[i];
        const column_value weight = is_first && i == 0          ? taps.head
                                    : row + i == taps.count - 1 ? taps.tail
                                                                : taps.middle;
        add_chunk(sums, chunk, weight, is_first && i == 0);
    }
}

/* Writes each value's sum, in COLUMN_UNITs, into successive slots. */
TC_INLINE void sum_chunk(column_taps taps, tc_s64 value, bool skewed, TC_LOCAL tc_real *slots)
{
    const int rows = skewed ? SKEWED_ROWS : ALIGNED_ROWS;
    TC_GLOBAL const tc_u8 *at = taps.row + value * TC_PIXEL_BYTES;
    column_sum sums[CHUNK_VALUES];
    add_rows(sums, taps, at, 0, rows, skewed, true);
    TC_NO_UNROLL
    for (int row = rows; row < taps.count; row += rows) {
        at += rows * taps.stride;
        add_rows(sums, taps, at, row, rows, skewed, false);
    }
    TC_UNROLL
    for (int i = 0; i < CHUNK_VALUES; i++)
        slots[i * TC_QUAD] = COLUMN_TOTAL(sums[i]);
}

#endif
