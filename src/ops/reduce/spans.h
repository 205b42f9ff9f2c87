/* How the CPU loops of norms and min-max read a piece: in spans of a row, a vector at a time. */
#ifndef TC_OPS_REDUCE_SPANS_H
#define TC_OPS_REDUCE_SPANS_H

#include "core/pixel.h"
#include "cpu/vector.h"
#include "ops/reduce/piece.h"

#define TC_SPAN_BYTES 2048
#define TC_SPAN_VALUES (TC_SPAN_BYTES / TC_PIXEL_BYTES)

/* Hardware prefetching stops at the end of each page and of each row. */
#define TC_PREFETCH_BYTES 4096

typedef struct tc_span {
    const tc_u8 *a, *b;
    const tc_u8 *mask; /* a byte for each byte of `a`, or NULL */
    size_t bytes;
    ptrdiff_t a_ahead, b_ahead, mask_ahead; /* from a byte to the one that is prefetched with it */
} tc_span;

typedef struct tc_span_reader {
    tc_piece piece;
    tc_u32 channels;
    ptrdiff_t rows_ahead; /* 0 if rows are long enough to prefetch within them */
    /* For the bytes before a pixel's start and after it: how many pixels have started so far. */
    tc_u8 pixel_of_byte[2 * TC_VECTOR_BYTES];
    _Alignas(TC_VECTOR_BYTES) tc_u8 stretched_mask[TC_SPAN_BYTES + TC_VECTOR_BYTES];
} tc_span_reader;

/* Rows that follow each other without gaps become one. */
TC_INLINE void tc_open_spans(tc_span_reader *reader, const tc_piece *piece, tc_u32 channels)
{
    const tc_s64 row_bytes = piece->width * TC_PIXEL_BYTES;
    reader->piece = *piece;
    reader->channels = channels;
    if (piece->a.stride == row_bytes && (!piece->b.first || piece->b.stride == row_bytes) &&
        (!piece->mask.first || piece->mask.stride * channels == piece->width)) {
        reader->piece.width *= piece->height;
        reader->piece.height = 1;
    }
    const bool long_rows = reader->piece.height == 1 || row_bytes > 4 * TC_PREFETCH_BYTES;
    reader->rows_ahead = long_rows ? 0 : TC_CEIL_DIV(TC_PREFETCH_BYTES, TC_MAX(row_bytes, 256));
    if (piece->mask.first) {
        const size_t pixel_bytes = (size_t)channels * TC_PIXEL_BYTES;
        const int step = (int)TC_CEIL_DIV(1 << 16, pixel_bytes); /* a 16-bit reciprocal */
        memset(reader->pixel_of_byte, 0, TC_VECTOR_BYTES);
        for (int byte = 0; byte < TC_VECTOR_BYTES; byte++)
            reader->pixel_of_byte[TC_VECTOR_BYTES + byte] = (tc_u8)(1 + (byte * step >> 16));
    }
}

/* Repeats each byte of a row's mask for the bytes of its pixel, from value x on. */
static inline const tc_u8 *tc_stretch_mask(tc_span_reader *reader, const tc_u8 *row, tc_s64 x,
                                           size_t bytes, ptrdiff_t ahead)
{
    const tc_u32 channels = reader->channels;
    const size_t pixel_bytes = (size_t)channels * TC_PIXEL_BYTES;
    const tc_u8 *from = row + (tc_u32)x / channels;
    size_t left = (size_t)(channels - (tc_u32)x % channels) * TC_PIXEL_BYTES; /* of that pixel */
    size_t done = 0;
    if (TC_X86_LEVEL != 1) {
        const tc_u8 *row_end = row + (tc_u32)(reader->piece.x + reader->piece.width) / channels;
        const size_t pixels = TC_VECTOR_BYTES / pixel_bytes, rest = TC_VECTOR_BYTES % pixel_bytes;
        for (; done < bytes && row_end - from >= TC_VECTOR_BYTES / 2; done += TC_VECTOR_BYTES) {
            const tc_u8 *index =
                reader->pixel_of_byte + TC_VECTOR_BYTES - TC_MIN(left, TC_VECTOR_BYTES);
            tc_prefetch(from, ahead);
            tc_vstore_u8(reader->stretched_mask + done, tc_vspread_u8(from, tc_vload_u8(index)));
            const bool carry = left <= rest;
            from += pixels + carry;
            left += (carry ? pixel_bytes : 0) - rest;
        }
    }
    for (; done < bytes; done += left, left = pixel_bytes) {
        const tc_vu8 repeated = tc_vsplat_u8(*from++);
        for (size_t i = done; i < TC_MIN(done + left, bytes); i += TC_VECTOR_BYTES)
            tc_vstore_u8(reader->stretched_mask + i, repeated);
    }
    return reader->stretched_mask;
}

/* The span that starts at (x, y) of the piece. It lasts until the next is taken. */
TC_INLINE tc_span tc_span_at(tc_span_reader *reader, tc_s64 x, tc_s64 y)
{
    const tc_piece *piece = &reader->piece;
    const ptrdiff_t rows = reader->rows_ahead;
    tc_span span = {
        .a = piece->a.first + y * piece->a.stride + x * TC_PIXEL_BYTES,
        .bytes = (size_t)TC_MIN(piece->width - x, TC_SPAN_VALUES) * TC_PIXEL_BYTES,
        .a_ahead = rows ? rows * piece->a.stride : TC_PREFETCH_BYTES,
        .b_ahead = rows ? rows * piece->b.stride : TC_PREFETCH_BYTES,
    };
    if (piece->b.first)
        span.b = piece->b.first + y * piece->b.stride + x * TC_PIXEL_BYTES;
    if (piece->mask.first) {
        const tc_u8 *row = piece->mask.first + y * piece->mask.stride;
        const ptrdiff_t ahead = rows ? rows * piece->mask.stride : TC_PREFETCH_BYTES;
        if (TC_PIXEL_BYTES == 1 && reader->channels == 1)
            span.mask = row + piece->x + x, span.mask_ahead = ahead;
        else
            span.mask = tc_stretch_mask(reader, row, piece->x + x, span.bytes, ahead);
    }
    return span;
}

/* One vector's worth of a span. */
typedef struct tc_step {
    tc_vu8 a, b;
    tc_vu8 dropped; /* all ones in the values that do not count */
} tc_step;

TC_INLINE tc_step tc_whole_step(const tc_span *span, size_t at, bool has_b, bool masked)
{
    tc_step step = {tc_vload_u8(span->a + at), {0}, {0}};
    if (has_b)
        step.b = tc_vload_u8(span->b + at);
    if (masked)
        step.dropped = (tc_vu8)(tc_vload_u8(span->mask + at) == 0);
    return step;
}

TC_INLINE void tc_prefetch_span(const tc_span *span, size_t at, bool has_b, bool masked)
{
    tc_prefetch(span->a + at, span->a_ahead);
    if (has_b)
        tc_prefetch(span->b + at, span->b_ahead);
    if (masked && TC_PIXEL_BYTES == 1)
        tc_prefetch(span->mask + at, span->mask_ahead);
}

/* The last `bytes` of a span, at most a vector's, in the last lanes or else the first. */
TC_INLINE tc_step tc_last_step(const tc_span *span, size_t bytes, bool has_b, bool masked)
{
    tc_vs8 lanes = {0};
    for (int i = 0; i < TC_LANES_8; i++)
        lanes[i] = (tc_s8)i;
    tc_step step = {{0}, {0}, {0}};
    if (span->bytes >= TC_VECTOR_BYTES) {
        step = tc_whole_step(span, span->bytes - TC_VECTOR_BYTES, has_b, masked);
        step.dropped |= (tc_vu8)(lanes < (tc_s8)(TC_VECTOR_BYTES - bytes));
        return step;
    }
    step.a = tc_vload_first_u8(span->a, bytes);
    if (has_b)
        step.b = tc_vload_first_u8(span->b, bytes);
    step.dropped = masked ? (tc_vu8)(tc_vload_first_u8(span->mask, bytes) == 0)
                          : (tc_vu8)(lanes >= (tc_s8)bytes);
    return step;
}

#endif
