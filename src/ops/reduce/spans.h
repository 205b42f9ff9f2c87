/* How the CPU loops of norms and min-max read a piece: in spans, a vector at a time. A span is
 * a part of a row, or several short rows. A piece that is read in halves gives each span of the
 * first half a twin in the second, and the two take turns by the cache line. */
#ifndef TC_OPS_REDUCE_SPANS_H
#define TC_OPS_REDUCE_SPANS_H

#include "core/host_memory.h"
#include "core/pixel.h"
#include "cpu/ahead.h"
#include "cpu/vector.h"
#include "ops/reduce/piece.h"

#define TC_SPAN_BYTES 4096
#define TC_SPAN_VALUES (TC_SPAN_BYTES / TC_PIXEL_BYTES)
/* Two halves of a piece are fetched at once only if they lie pages apart. */
#define TC_LEAST_HALVED_BYTES (32 * 1024)
/* No processor that lacks AVX2 is known to gain, so its loops are spared the code. */
#define TC_READS_HALVES (TC_X86_LEVEL >= 2)
#define TC_LINE_VALUES (TC_CACHE_LINE / TC_PIXEL_BYTES)
#define TC_STEP_VALUES ((size_t)TC_VECTOR_BYTES / TC_PIXEL_BYTES)

typedef struct tc_span {
    tc_rows a, b;
    tc_rows mask;  /* a byte for each value */
    size_t values; /* in each row */
    tc_s64 rows;
    ptrdiff_t a_ahead, b_ahead, mask_ahead; /* from a byte to the one that is prefetched with it */
    bool has_twin;
    ptrdiff_t a_twin, b_twin, mask_twin; /* from a byte to the twin's */
} tc_span;

/* Reading goes on at (x, y), and stops short of column `right` and row `bottom`. */
typedef struct tc_course {
    tc_s64 x, y, right, bottom;
} tc_course;

typedef struct tc_span_reader {
    const tc_piece *piece;
    tc_course next;
    tc_s64 twin_x, twin_y; /* from a place in `next` to its twin, or both 0 */
    tc_course rest;        /* what two equal halves leave over */
    tc_s64 span_rows;
    tc_u32 repeats; /* of each byte of the mask */
    bool aligns;
    ptrdiff_t a_ahead, b_ahead, mask_ahead;
} tc_span_reader;

typedef struct tc_stretched_mask {
    tc_u8 bytes[TC_SPAN_VALUES + 3 * TC_VECTOR_BYTES];
} tc_stretched_mask;

/* Rows that follow each other without gaps are read as one. */
TC_INLINE bool tc_is_one_row(const tc_piece *piece, tc_u32 channels)
{
    const tc_s64 row_bytes = piece->width * TC_PIXEL_BYTES;
    return piece->a.stride == row_bytes && (!piece->b.first || piece->b.stride == row_bytes) &&
           (!piece->mask.first || piece->mask.stride * channels == piece->width);
}

TC_INLINE bool tc_has_twins(const tc_span_reader *reader)
{
    return TC_READS_HALVES && (reader->twin_x | reader->twin_y);
}

TC_INLINE void tc_halve_course(tc_span_reader *reader)
{
    reader->rest = reader->next;
    if (reader->next.bottom == 1) {
        reader->twin_x = reader->next.right = reader->next.right / 2 & -TC_LINE_VALUES;
        reader->rest.x = 2 * reader->twin_x;
        reader->rest.bottom = reader->rest.x < reader->rest.right;
    } else {
        reader->twin_y = reader->next.bottom /= 2;
        reader->rest.y = 2 * reader->twin_y;
    }
}

/* If it `aligns`, spans of a long row start at cache lines, which is quicker, but would make a
 * float sum depend on where the image lies. */
TC_INLINE tc_span_reader tc_open_spans(const tc_piece *piece, tc_u32 channels, bool aligns)
{
    const tc_s64 row_bytes = piece->width * TC_PIXEL_BYTES;
    const ptrdiff_t distance = piece->reading.prefetch_distance;
    tc_span_reader reader = {.piece = piece,
                             .next = {0, 0, piece->width, piece->height},
                             .span_rows = 1,
                             .repeats = piece->mask.first ? channels : 1,
                             .aligns = aligns,
                             .a_ahead = distance,
                             .b_ahead = distance,
                             .mask_ahead = distance};
    if (tc_is_one_row(piece, channels)) {
        reader.next.right *= piece->height;
        reader.next.bottom = 1;
    }
    const bool is_one_row = reader.next.bottom == 1;
    if (TC_READS_HALVES && piece->reading.in_halves && reader.repeats == 1 &&
        reader.next.right >= (tc_s64)TC_STEP_VALUES &&
        row_bytes * piece->height >= TC_LEAST_HALVED_BYTES)
        tc_halve_course(&reader);
    if (is_one_row)
        return reader;
    reader.span_rows = TC_MAX(TC_SPAN_VALUES / (int)piece->width, 1);
    const ptrdiff_t rows = tc_rows_ahead(row_bytes, piece->a.stride, distance);
    const bool reads_as_one_row =
        row_bytes > distance && tc_nearly_packed(row_bytes, piece->a.stride);
    if (rows && !reads_as_one_row) {
        reader.a_ahead = rows * piece->a.stride;
        reader.b_ahead = rows * piece->b.stride;
        reader.mask_ahead = rows * piece->mask.stride;
    }
    return reader;
}

/* Repeats each byte of a mask's rows for the channels of its pixel, for `values` from x on. Each
 * store fills whole pixels, and the next overwrites what it leaves after them. Meanwhile it
 * fetches some of the image, as memory would otherwise stand idle. */
[[gnu::noinline]] static void tc_stretch_mask(tc_rows mask, tc_s64 rows, tc_u32 channels, tc_u32 x,
                                              size_t values, ptrdiff_t ahead, const tc_u8 *image,
                                              ptrdiff_t image_ahead, tc_u8 *stretched)
{
    const size_t pixels = TC_X86_LEVEL == 1 ? 0 : TC_LANES_8 / channels; /* SSE2 cannot shuffle */
    const size_t first = x / channels, after = (x + (tc_u32)values - 1) / channels + 1;
    tc_vu8 pixel_of_value = {};
    const tc_vf32 inverse = tc_vsplat_f32(1 / (float)channels);
    TC_UNROLL
    for (int byte = 0; byte < 4; byte++) {
        const tc_vf32 middles = tc_vconvert_f32(4 * tc_viota_s32() + byte) + 0.5f;
        pixel_of_value |= (tc_vu8)(tc_vtruncate_s32(middles * inverse) << 8 * byte);
    }
    for (; rows > 0; rows--, mask.first += mask.stride, stretched += values) {
        tc_u8 *to = stretched, *const end = to + values;
        size_t at = first;
        for (size_t repeats = channels - x % channels; to < end && (repeats < channels || !pixels);
             at++, repeats = channels) {
            repeats = TC_MIN(repeats, (size_t)(end - to));
            for (size_t i = 0; i < repeats; i += TC_VECTOR_BYTES)
                tc_vstore_u8(to + i, tc_vsplat_u8(mask.first[at]));
            to += repeats;
        }
        for (; at + 3 * pixels + TC_VECTOR_BYTES / 2 <= after; image_ahead += TC_CACHE_LINE) {
            tc_prefetch(mask.first + at, ahead);
            tc_prefetch_far(image, image_ahead);
            TC_UNROLL
            for (int i = 0; i < 4; i++, at += pixels, to += pixels * channels)
                tc_vstore_u8(to, tc_vspread_u8(mask.first + at, pixel_of_value));
        }
        for (; at + TC_VECTOR_BYTES / 2 <= after; at += pixels, to += pixels * channels) {
            tc_prefetch(mask.first + at, ahead);
            tc_vstore_u8(to, tc_vspread_u8(mask.first + at, pixel_of_value));
        }
        for (; to < end; at += pixels, to += pixels * channels) {
            const tc_vu8 rest = tc_vload_first_u8(mask.first + at, after - at);
            tc_prefetch(mask.first + at, ahead);
            tc_vstore_u8(to, tc_vspread_u8(&rest, pixel_of_value));
        }
    }
}

TC_INLINE tc_rows tc_rows_at(const tc_rows *rows, bool exist, tc_s64 column, tc_s64 y)
{
    return (tc_rows){exist ? rows->first + y * rows->stride + column : nullptr, rows->stride};
}

/* The first span of a course. Its mask may lie in `stretched`. */
TC_INLINE tc_span tc_span_at(const tc_span_reader *reader, tc_course course, bool has_b,
                             bool masked, tc_stretched_mask *stretched)
{
    const tc_piece *piece = reader->piece;
    const tc_s64 x = course.x, y = course.y;
    tc_span span = {
        .a = tc_rows_at(&piece->a, true, x * TC_PIXEL_BYTES, y),
        .b = tc_rows_at(&piece->b, has_b, x * TC_PIXEL_BYTES, y),
        .values = (size_t)(course.right - x),
        .rows = TC_MIN(reader->span_rows, course.bottom - y),
        .a_ahead = reader->a_ahead,
        .b_ahead = reader->b_ahead,
        .has_twin = tc_has_twins(reader),
        .a_twin = reader->twin_y * piece->a.stride + reader->twin_x * TC_PIXEL_BYTES,
        .b_twin = reader->twin_y * piece->b.stride + reader->twin_x * TC_PIXEL_BYTES,
        .mask_twin = reader->twin_y * piece->mask.stride + reader->twin_x,
    };
    /* The last span of a row is never less than a step, unless the row is. */
    if (span.values >= TC_SPAN_VALUES + TC_STEP_VALUES)
        span.values =
            TC_SPAN_VALUES -
            (reader->aligns ? (uintptr_t)span.a.first % TC_CACHE_LINE / TC_PIXEL_BYTES : 0);
    if (!masked || reader->repeats == 1) {
        span.mask = tc_rows_at(&piece->mask, masked, piece->x + x, y);
        span.mask_ahead = reader->mask_ahead;
        return span;
    }
    tc_stretch_mask(tc_rows_at(&piece->mask, true, 0, y), span.rows, reader->repeats,
                    (tc_u32)(piece->x + x), span.values, reader->mask_ahead, span.a.first,
                    span.a_ahead, stretched->bytes);
    span.mask = (tc_rows){stretched->bytes, (ptrdiff_t)span.values};
    return span;
}

TC_INLINE bool tc_goes_on(tc_course course)
{
    return course.y < course.bottom;
}

TC_INLINE void tc_restrict_reader(tc_span_reader *reader, tc_course course)
{
    reader->next = course;
    reader->twin_x = reader->twin_y = 0;
}

/* Moves on from the next span, which is so many values wide. */
TC_INLINE void tc_pass_span(tc_span_reader *reader, size_t values)
{
    tc_course *next = &reader->next;
    next->x += (tc_s64)values;
    if (next->x == next->right)
        next->x = 0, next->y += reader->span_rows;
    if (!tc_goes_on(*next) && tc_has_twins(reader))
        tc_restrict_reader(reader, reader->rest);
}

/* The course of the next span alone. */
TC_INLINE tc_course tc_course_of(const tc_span_reader *reader, const tc_span *span)
{
    const tc_s64 x = reader->next.x, y = reader->next.y;
    return (tc_course){x, y, x + (tc_s64)span->values, y + span->rows};
}

TC_INLINE tc_course tc_twin_course(const tc_span_reader *reader, tc_course course)
{
    return (tc_course){course.x + reader->twin_x, course.y + reader->twin_y,
                       course.right + reader->twin_x, course.bottom + reader->twin_y};
}

TC_INLINE tc_span tc_twin_of(const tc_span *span, bool has_b, bool masked)
{
    tc_span twin = *span;
    twin.a.first += span->a_twin;
    if (has_b)
        twin.b.first += span->b_twin;
    if (masked)
        twin.mask.first += span->mask_twin;
    return twin;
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
    bool all_count; /* as the compiler can tell; then `a` and `b` are also at these addresses */
    const tc_u8 *a_at, *b_at;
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
    tc_step step = {.all_count = !masked, .a_at = span->a.first + at * TC_PIXEL_BYTES};
    step.a = tc_vload_u8(step.a_at);
    if (has_b) {
        step.b_at = span->b.first + at * TC_PIXEL_BYTES;
        step.b = tc_vload_u8(step.b_at);
    }
    if (masked)
        step.dropped = tc_dropped_by(span->mask.first + at);
    return step;
}

/* The last `values` of a row, in the last lanes. */
TC_INLINE tc_step tc_last_step(const tc_span *span, size_t values, bool has_b, bool masked)
{
    tc_step step = tc_whole_step(span, span->values - TC_STEP_VALUES, has_b, masked);
    step.all_count = false;
    step.dropped |=
        (tc_vu8)((tc_vs8)tc_viota_u8() < (tc_s8)(TC_VECTOR_BYTES - values * TC_PIXEL_BYTES));
    return step;
}

/* All of a row that is shorter than a vector. */
TC_INLINE tc_step tc_only_step(const tc_span *span, bool has_b, bool masked)
{
    const size_t bytes = span->values * TC_PIXEL_BYTES;
    tc_step step = {.a = tc_vload_first_u8(span->a.first, bytes)};
    if (has_b)
        step.b = tc_vload_first_u8(span->b.first, bytes);
    step.dropped = (tc_vu8)((tc_vs8)tc_viota_u8() >= (tc_s8)bytes);
    if (masked) {
        const tc_vu8 mask = tc_vload_first_u8(span->mask.first, span->values);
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

#define TC_TAKE_PAIR(span, at, has_b, masked, take, first, second)               \
    do {                                                                         \
        for (size_t line = 0; line < 2 * TC_STEP_VALUES; line += TC_LINE_VALUES) \
            tc_prefetch_span(span, (at) + line, has_b, masked);                  \
        take(tc_whole_step(span, at, has_b, masked), first);                     \
        take(tc_whole_step(span, (at) + TC_STEP_VALUES, has_b, masked), second); \
    } while (false)

/* What pairs of steps leave of a row that holds at least one step. */
#define TC_TAKE_END(span, at, has_b, masked, take, first, second)                             \
    do {                                                                                      \
        if ((span)->values & TC_STEP_VALUES) {                                                \
            tc_prefetch_span(span, at, has_b, masked);                                        \
            take(tc_whole_step(span, at, has_b, masked), first);                              \
        }                                                                                     \
        if ((span)->values % TC_STEP_VALUES) {                                                \
            tc_prefetch_span(span, (span)->values - 1, has_b, masked);                        \
            take(tc_last_step(span, (span)->values % TC_STEP_VALUES, has_b, masked), second); \
        }                                                                                     \
    } while (false)

/* Runs take(step, totals) for each step of a span, which it uses up. Two sets of totals take turns,
 * so that an addition need not wait for the one before. A twin has `odd` to itself. */
#define TC_FOR_EACH_STEP(span, has_b, masked, take, even, odd)               \
    do {                                                                     \
        const size_t paired = (span)->values & -(2 * TC_STEP_VALUES);        \
        if ((span)->values < TC_STEP_VALUES)                                 \
            do {                                                             \
                tc_prefetch_span(span, 0, has_b, masked);                    \
                take(tc_only_step(span, has_b, masked), even);               \
            } while (tc_next_row(span, has_b, masked));                      \
        else if ((span)->has_twin)                                           \
            do {                                                             \
                const tc_span twin = tc_twin_of(span, has_b, masked);        \
                for (size_t at = 0; at < paired; at += 2 * TC_STEP_VALUES) { \
                    TC_TAKE_PAIR(span, at, has_b, masked, take, even, even); \
                    TC_TAKE_PAIR(&twin, at, has_b, masked, take, odd, odd);  \
                }                                                            \
                TC_TAKE_END(span, paired, has_b, masked, take, even, even);  \
                TC_TAKE_END(&twin, paired, has_b, masked, take, odd, odd);   \
            } while (tc_next_row(span, has_b, masked));                      \
        else                                                                 \
            do {                                                             \
                for (size_t at = 0; at < paired; at += 2 * TC_STEP_VALUES)   \
                    TC_TAKE_PAIR(span, at, has_b, masked, take, even, odd);  \
                TC_TAKE_END(span, paired, has_b, masked, take, even, odd);   \
            } while (tc_next_row(span, has_b, masked));                      \
    } while (false)

#endif
