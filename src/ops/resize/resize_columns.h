/* The kernels' weighted sums down the source's columns: of one value, or of a chunk of values at
 * once. Both give the same bits, so results do not depend on alignment.
 *
 * Rows are added in pairs: first the head and the tail, then those between. A lone row is both. */
#ifndef TC_OPS_RESIZE_COLUMNS_H
#define TC_OPS_RESIZE_COLUMNS_H

#include "gpu/dialect.h"
#include "ops/resize/resize_math.h"
#include "ops/resize/resize_tiles.h"

#define CHUNK_VALUES (TC_CHUNK_BYTES / TC_PIXEL_BYTES)
#define DEEP_MIDDLES (2 * TC_MIDDLES_AT_ONCE)
#define CHUNK_WORDS (TC_CHUNK_BYTES / 4)
/* An unaligned chunk of narrow pixels is cut from the words around it, which reach this far. */
#define SKEW_VALUES (TC_PIXEL_BYTES < 4 ? 4 / TC_PIXEL_BYTES : 0)

/* Taps that are kept in shared memory hold this weight only if it is not 1. */
#if TC_PIXEL_IS_FLOAT
#define TC_MIDDLE_WEIGHT(taps) ((taps).middle)
#else
#define TC_MIDDLE_WEIGHT(taps) 1
#endif

typedef struct running_sum {
    tc_real sum, first;
    bool flat;
} running_sum;

TC_INLINE running_sum start_sum(tc_real value, tc_real weight)
{
    const running_sum s = {value * weight, value, true};
    return s;
}

TC_INLINE void add_tap(running_sum *s, tc_real value, tc_real weight)
{
    s->sum = fma(value, weight, s->sum);
    s->flat = s->flat && value == s->first;
}

TC_INLINE tc_real sum_of(running_sum s)
{
    return TC_PIXEL_IS_FLOAT && s.flat ? s.first : s.sum;
}

#if defined(TC_VARIANT_u8)

/* Bytes are summed in fixed point, two rows to an instruction, with a pair of weights in the halves
 * of a word. Those are exact, bar odd factors; then the head and tail have this many bits more. */
#define FINE_BITS 6

typedef struct row_weights {
    tc_u32 ends, fine_ends, middles;
} row_weights;

typedef tc_u32 column_sum;
#define COLUMN_TOTAL(s) ((tc_real)(s))
#define COLUMN_UNIT(tiling) ((tiling).fixed_one)

TC_INLINE row_weights weigh_rows(tc_taps taps, tc_real one)
{
    const tc_u32 head = (tc_u32)tc_rint(taps.head * one * (1 << FINE_BITS));
    const tc_u32 tail = (tc_u32)tc_rint(taps.tail * one * (1 << FINE_BITS));
    const tc_u32 fine = (1 << FINE_BITS) - 1, middle = taps.count > 2 ? (tc_u32)one : 0;
    const row_weights weights = {head >> FINE_BITS | tail >> FINE_BITS << 16,
                                 (head & fine) | (tail & fine) << 16, middle | middle << 16};
    return weights;
}

TC_INLINE void add_pair(column_sum *sums, int values, const tc_u32 *a, const tc_u32 *b,
                        tc_u32 weights)
{
    TC_UNROLL
    for (int i = 0; i < values; i++) {
        const tc_u32 pairs = tc_pick_bytes(a[i / 4], b[i / 4], i & 2 ? 0x7362 : 0x5140);
        sums[i] = i & 1 ? tc_weigh_high_bytes(weights, pairs, sums[i])
                        : tc_weigh_low_bytes(weights, pairs, sums[i]);
    }
}

TC_INLINE void start_columns(column_sum *sums, int values, const tc_u32 *head, const tc_u32 *tail,
                             row_weights weights)
{
    TC_UNROLL
    for (int i = 0; i < values; i++)
        sums[i] = 0;
    if (!weights.fine_ends) {
        add_pair(sums, values, head, tail, weights.ends);
        return;
    }
    add_pair(sums, values, head, tail, weights.fine_ends);
    TC_UNROLL
    for (int i = 0; i < values; i++)
        sums[i] = (sums[i] + (1 << (FINE_BITS - 1))) >> FINE_BITS;
    add_pair(sums, values, head, tail, weights.ends);
}

TC_INLINE void add_middles(column_sum *sums, int values, const tc_u32 *a, const tc_u32 *b,
                           bool both, row_weights weights)
{
    add_pair(sums, values, a, b, both ? weights.middles : weights.middles & 0xffff);
}

#else

typedef struct row_weights {
    tc_real head, middle, tail;
} row_weights;

typedef running_sum column_sum;
#define COLUMN_TOTAL sum_of
#define COLUMN_UNIT(tiling) ((tc_real)1)

TC_INLINE row_weights weigh_rows(tc_taps taps, tc_real one)
{
    const row_weights weights = {taps.head, taps.middle, taps.tail};
    return weights;
}

TC_INLINE tc_real value_in(const tc_u32 *words, int index)
{
#if TC_PIXEL_BYTES == 2
    /* Under the bits of 2^23, a half word counts in ones: quicker than a conversion. */
    const tc_u32 word = words[index / 2] ^ (TC_PIXEL_IS_SIGNED ? 0x80008000 : 0);
    const tc_u32 bits = tc_pick_bytes(word, tc_float_bits(0x1p23f), index % 2 ? 0x7632 : 0x7610);
    return tc_bits_float(bits) - (0x1p23f + (TC_PIXEL_IS_SIGNED ? 0x8000 : 0));
#elif TC_PIXEL_BYTES == 4
    return tc_bits_float(words[index]);
#else
    return tc_bits_double((tc_u64)words[2 * index + 1] << 32 | words[2 * index]);
#endif
}

TC_INLINE void start_columns(column_sum *sums, int values, const tc_u32 *head, const tc_u32 *tail,
                             row_weights weights)
{
    TC_UNROLL
    for (int i = 0; i < values; i++) {
        sums[i] = start_sum(value_in(head, i), weights.head);
        add_tap(&sums[i], value_in(tail, i), weights.tail);
    }
}

TC_INLINE void add_middles(column_sum *sums, int values, const tc_u32 *a, const tc_u32 *b,
                           bool both, row_weights weights)
{
    TC_UNROLL
    for (int i = 0; i < values; i++)
        add_tap(&sums[i], value_in(a, i), weights.middle);
    TC_UNROLL
    for (int i = 0; both && i < values; i++)
        add_tap(&sums[i], value_in(b, i), weights.middle);
}

#endif

/* The source rows under one row of pieces. */
typedef struct source_rows {
    tc_s64 head, tail; /* their offsets */
    int middles;
    row_weights weights;
} source_rows;

TC_INLINE source_rows source_rows_of(tc_view src, tc_resize_tiling tiling, tc_cell piece)
{
    const tc_taps taps = tc_taps_of(tiling.plan.y, piece);
    source_rows rows;
    rows.head = src.offset + taps.first * src.stride;
    rows.tail = rows.head + (taps.count - 1) * src.stride;
    rows.middles = taps.count - 2;
    rows.weights = weigh_rows(taps, COLUMN_UNIT(tiling));
    return rows;
}

typedef enum load_kind { ONE_VALUE, ALIGNED_CHUNK, SKEWED_CHUNK } load_kind;

typedef struct loaded_row {
    tc_u32 words[CHUNK_WORDS + 1];
} loaded_row;

TC_INLINE loaded_row load_row(TC_GLOBAL const tc_u8 *at, load_kind kind, bool wanted)
{
    loaded_row row = {{0}};
    if (!wanted)
        return row;
    if (kind == ALIGNED_CHUNK) {
        const tc_u32x4 chunk = tc_stream_u32x4(at);
        row.words[0] = chunk.x, row.words[1] = chunk.y, row.words[2] = chunk.z,
        row.words[3] = chunk.w;
    } else if (TC_PIXEL_BYTES < 4 && kind == ONE_VALUE) {
        row.words[0] = *(TC_GLOBAL const tc_pixel *)at;
    } else {
        const int words = kind == ONE_VALUE ? TC_PIXEL_BYTES / 4 : CHUNK_WORDS + (SKEW_VALUES > 0);
        TC_GLOBAL const tc_u32 *first =
            (TC_GLOBAL const tc_u32 *)(at - (SKEW_VALUES ? (size_t)at & 3 : 0));
        TC_UNROLL
        for (int i = 0; i < words; i++)
            row.words[i] = first[i];
    }
    return row;
}

TC_INLINE void straighten_row(loaded_row *row, TC_GLOBAL const tc_u8 *at, load_kind kind)
{
    TC_UNROLL
    for (int i = 0; SKEW_VALUES > 0 && kind == SKEWED_CHUNK && i < CHUNK_WORDS; i++)
        row->words[i] =
            tc_funnel_right(row->words[i], row->words[i + 1], 8 * ((tc_u32)(size_t)at & 3));
}

/* Sums the values at `column` bytes from the source's base, in COLUMN_UNITs. The loads of
 * `at_once` middle rows are under way together. */
TC_INLINE void sum_down(TC_GLOBAL const tc_u8 *column, tc_s64 stride, source_rows rows,
                        load_kind kind, int at_once, column_sum *sums)
{
    const int values = kind == ONE_VALUE ? 1 : CHUNK_VALUES;
    TC_GLOBAL const tc_u8 *at = column + rows.head;
    loaded_row head = load_row(at, kind, true), tail = load_row(column + rows.tail, kind, true);
    if (rows.middles <= 0) {
        straighten_row(&head, at, kind);
        straighten_row(&tail, column + rows.tail, kind);
        start_columns(sums, values, head.words, tail.words, rows.weights);
        return;
    }
    loaded_row middles[DEEP_MIDDLES];
    TC_UNROLL
    for (int i = 0; i < at_once; i++)
        middles[i] = load_row(at + (i + 1) * stride, kind, i == 0 || i < rows.middles);
    straighten_row(&head, at, kind);
    straighten_row(&tail, column + rows.tail, kind);
    start_columns(sums, values, head.words, tail.words, rows.weights);
    TC_NO_UNROLL
    for (int left = rows.middles;;) {
        TC_UNROLL
        for (int i = 0; i < at_once; i += 2) {
            if (i > 0 && i >= left)
                break;
            straighten_row(&middles[i], at + (i + 1) * stride, kind);
            straighten_row(&middles[i + 1], at + (i + 2) * stride, kind);
            add_middles(sums, values, middles[i].words, middles[i + 1].words, i + 1 < left,
                        rows.weights);
        }
        left -= at_once;
        if (left <= 0)
            return;
        at += at_once * stride;
        TC_UNROLL
        for (int i = 0; i < at_once; i++)
            middles[i] = load_row(at + (i + 1) * stride, kind, i == 0 || i < left);
    }
}

TC_INLINE tc_real sum_column(TC_GLOBAL const tc_u8 *column, tc_s64 stride, source_rows rows)
{
    column_sum sum;
    sum_down(column, stride, rows, ONE_VALUE, TC_MIDDLES_AT_ONCE, &sum);
    return COLUMN_TOTAL(sum);
}

#endif
