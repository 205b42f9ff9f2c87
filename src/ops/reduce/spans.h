/* How the CPU loops of norms and min-max read a piece: in spans, a vector at a time. A span is
 * a part of a row, or several short rows. */
#ifndef TC_OPS_REDUCE_SPANS_H
#define TC_OPS_REDUCE_SPANS_H

#include "core/host_memory.h"
#include "core/pixel.h"
#include "cpu/vector.h"
#include "ops/reduce/piece.h"

#define TC_SPAN_BYTES 4096
#define TC_SPAN_VALUES (TC_SPAN_BYTES / TC_PIXEL_BYTES)
#define TC_STEP_VALUES ((size_t)TC_VECTOR_BYTES / TC_PIXEL_BYTES)

#define TC_MOST_ROWS_AHEAD 32

typedef struct tc_span {
    tc_rows a, b;
    tc_rows mask;  /* a byte for each value */
    size_t values; /* in each row */
    tc_s64 rows;
    ptrdiff_t a_ahead, b_ahead, mask_ahead; /* from a byte to the one that is prefetched with it */
} tc_span;

typedef struct tc_span_reader {
    tc_piece piece;
    tc_u32 channels;
    bool aligns;
    tc_s64 span_rows;
    ptrdiff_t a_ahead, b_ahead, mask_ahead;
    tc_vu8 pixel_of_value;
    tc_u8 stretched_mask[TC_SPAN_VALUES + 2 * TC_VECTOR_BYTES];
} tc_span_reader;

/* Rows that follow each other without gaps become one. If it `aligns`, spans of a long row start at
 * cache lines, which is quicker, but would make a float sum depend on where the image lies. */
TC_INLINE void tc_open_spans(tc_span_reader *reader, const tc_piece *piece, tc_u32 channels,
                             bool aligns)
{
    const tc_s64 row_bytes = piece->width * TC_PIXEL_BYTES;
    reader->piece = *piece;
    reader->channels = channels;
    reader->aligns = aligns;
    if (piece->a.stride == row_bytes && (!piece->b.first || piece->b.stride == row_bytes) &&
        (!piece->mask.first || piece->mask.stride * channels == piece->width)) {
        reader->piece.width *= piece->height;
        reader->piece.height = 1;
    }
    reader->span_rows =
        reader->piece.height > 1 ? TC_MAX(TC_SPAN_VALUES / (int)piece->width, 1) : 1;
    /* Hardware prefetching stops at the end of each page and of each row. */
    const ptrdiff_t distance = tc_prefetch_distance();
    reader->a_ahead = reader->b_ahead = reader->mask_ahead = distance;
    if (reader->piece.height > 1 && row_bytes < 8 * distance) {
        const ptrdiff_t rows = TC_MIN(TC_CEIL_DIV(distance, row_bytes), TC_MOST_ROWS_AHEAD);
        reader->a_ahead = rows * piece->a.stride;
        reader->b_ahead = rows * piece->b.stride;
        reader->mask_ahead = rows * piece->mask.stride;
    }
    reader->pixel_of_value = (tc_vu8){0};
    for (tc_u32 first = channels; piece->mask.first && channels > 1 && first < TC_LANES_8;
         first += channels)
        reader->pixel_of_value -= (tc_vu8)(tc_viota_u8() >= (tc_u8)first);
}

/* Repeats each byte of a row's mask for the channels of its pixel, from value x on. Each store
 * fills whole pixels, and the next overwrites what it leaves after them. */
__attribute__((noinline)) static void
tc_stretch_mask(const tc_span_reader *reader, const tc_u8 *row, tc_u32 x, size_t values, tc_u8 *to)
{
    const tc_u32 channels = reader->channels;
    const tc_u8 *from = row + x / channels, *const end = to + values;
    const tc_u8 *const last = row + (x + (tc_u32)values - 1) / channels;
    const size_t pixels = TC_X86_LEVEL == 1 ? 0 : TC_LANES_8 / channels; /* SSE2 cannot shuffle */
    for (size_t repeats = channels - x % channels; to < end && (repeats < channels || !pixels);
         from++, repeats = channels) {
        repeats = TC_MIN(repeats, (size_t)(end - to));
        for (size_t i = 0; i < repeats; i += TC_VECTOR_BYTES)
            tc_vstore_u8(to + i, tc_vsplat_u8(*from));
        to += repeats;
    }
    const tc_vu8 pixel_of_value = reader->pixel_of_value;
    const ptrdiff_t ahead = reader->mask_ahead;
    for (; to < end; from += pixels, to += pixels * channels) {
        const size_t left = (size_t)(last - from) + 1;
        tc_prefetch(from, ahead);
        if (left >= TC_VECTOR_BYTES / 2) {
            tc_vstore_u8(to, tc_vspread_u8(from, pixel_of_value));
        } else {
            const tc_vu8 rest = tc_vload_first_u8(from, left);
            tc_vstore_u8(to, tc_vspread_u8(&rest, pixel_of_value));
        }
    }
}

TC_INLINE tc_rows tc_rows_at(tc_rows rows, tc_s64 column, tc_s64 y)
{
    return (tc_rows){rows.first ? rows.first + y * rows.stride + column : NULL, rows.stride};
}

/* The span that starts at (x, y) of the piece. It lasts until the next is taken. */
TC_INLINE tc_span tc_span_at(tc_span_reader *reader, tc_s64 x, tc_s64 y)
{
    const tc_piece *piece = &reader->piece;
    tc_span span = {
        .a = tc_rows_at(piece->a, x * TC_PIXEL_BYTES, y),
        .b = tc_rows_at(piece->b, x * TC_PIXEL_BYTES, y),
        .values = (size_t)(piece->width - x),
        .rows = TC_MIN(reader->span_rows, piece->height - y),
        .a_ahead = reader->a_ahead,
        .b_ahead = reader->b_ahead,
    };
    if (span.values > TC_SPAN_VALUES)
        span.values =
            TC_SPAN_VALUES -
            (reader->aligns ? (uintptr_t)span.a.first % TC_CACHE_LINE / TC_PIXEL_BYTES : 0);
    if (reader->channels == 1 || !piece->mask.first) {
        span.mask = tc_rows_at(piece->mask, piece->x + x, y);
        span.mask_ahead = reader->mask_ahead;
        return span;
    }
    span.mask = (tc_rows){reader->stretched_mask, (ptrdiff_t)span.values};
    for (tc_s64 row = 0; row < span.rows; row++)
        tc_stretch_mask(reader, tc_rows_at(piece->mask, 0, y + row).first, (tc_u32)(piece->x + x),
                        span.values, reader->stretched_mask + row * span.mask.stride);
    return span;
}

/* Moves on from a span's first row, which the functions below read. Returns false after the last.
 */
TC_INLINE bool tc_next_row(tc_span *span, bool has_b, bool masked)
{
    if (--span->rows == 0)
        return false;
    span->a.first += span->a.stride;
    if (has_b)
        span->b.first += span->b.stride;
    if (masked)
        span->mask.first += span->mask.stride;
    return true;
}

/* One vector's worth of a span. */
typedef struct tc_step {
    tc_vu8 a, b;
    tc_vu8 dropped; /* all ones in the values that do not count */
} tc_step;

TC_INLINE tc_vu8 tc_dropped_by(const void *mask)
{
    return TC_PIXEL_BYTES == 1   ? (tc_vu8)(tc_vload_u8(mask) == 0)
           : TC_PIXEL_BYTES == 2 ? (tc_vu8)(tc_vload_u8_as_u16(mask) == 0)
           : TC_PIXEL_BYTES == 4 ? (tc_vu8)(tc_vload_u8_as_s32(mask) == 0)
                                 : (tc_vu8)(tc_vload_u8_as_u64(mask) == 0);
}

TC_INLINE tc_step tc_whole_step(const tc_span *span, size_t at, bool has_b, bool masked)
{
    tc_step step = {tc_vload_u8(span->a.first + at * TC_PIXEL_BYTES), {0}, {0}};
    if (has_b)
        step.b = tc_vload_u8(span->b.first + at * TC_PIXEL_BYTES);
    if (masked)
        step.dropped = tc_dropped_by(span->mask.first + at);
    return step;
}

/* The last `values` of a span, fewer than a vector's, in the last lanes or else the first. */
TC_INLINE tc_step tc_last_step(const tc_span *span, size_t values, bool has_b, bool masked)
{
    const size_t bytes = values * TC_PIXEL_BYTES;
    tc_step step = {{0}, {0}, {0}};
    if (span->values >= TC_STEP_VALUES) {
        step = tc_whole_step(span, span->values - TC_STEP_VALUES, has_b, masked);
        step.dropped |= (tc_vu8)((tc_vs8)tc_viota_u8() < (tc_s8)(TC_VECTOR_BYTES - bytes));
        return step;
    }
    step.a = tc_vload_first_u8(span->a.first, bytes);
    if (has_b)
        step.b = tc_vload_first_u8(span->b.first, bytes);
    step.dropped = (tc_vu8)((tc_vs8)tc_viota_u8() >= (tc_s8)bytes);
    if (masked) {
        const tc_vu8 mask = tc_vload_first_u8(span->mask.first, values);
        step.dropped = tc_dropped_by(&mask);
    }
    return step;
}

TC_INLINE void tc_prefetch_span(const tc_span *span, size_t at, bool has_b, bool masked)
{
    tc_prefetch(span->a.first + at * TC_PIXEL_BYTES, span->a_ahead);
    if (has_b)
        tc_prefetch(span->b.first + at * TC_PIXEL_BYTES, span->b_ahead);
    if (masked)
        tc_prefetch(span->mask.first + at, span->mask_ahead);
}

/* Runs take(step, totals) for each step of a span, which it uses up. Two sets of totals take turns,
 * so that an addition need not wait for the one before. */
#define TC_FOR_EACH_STEP(span, has_b, masked, take, even, odd)                        \
    do {                                                                              \
        size_t at = 0;                                                                \
        for (; at + 2 * TC_STEP_VALUES <= (span)->values; at += 2 * TC_STEP_VALUES) { \
            for (size_t line = 0; line < 2 * TC_STEP_VALUES;                          \
                 line += TC_CACHE_LINE / TC_PIXEL_BYTES)                              \
                tc_prefetch_span(span, at + line, has_b, masked);                     \
            take(tc_whole_step(span, at, has_b, masked), even);                       \
            take(tc_whole_step(span, at + TC_STEP_VALUES, has_b, masked), odd);       \
        }                                                                             \
        if (at < (span)->values)                                                      \
            tc_prefetch_span(span, (span)->values - 1, has_b, masked);                \
        if (at + TC_STEP_VALUES <= (span)->values) {                                  \
            take(tc_whole_step(span, at, has_b, masked), even);                       \
            at += TC_STEP_VALUES;                                                     \
        }                                                                             \
        if (at < (span)->values)                                                      \
            take(tc_last_step(span, (span)->values - at, has_b, masked), odd);        \
    } while (tc_next_row(span, has_b, masked))

#endif
