/* How a kernel reads a row in chunks of 16 bytes, at any alignment and never outside the row.
 *
 * Requesting a chunk only starts the loads, so that a thread can have several under way before it
 * receives the first. Values that the mask leaves out, or that lie past the row's end, are zero. */
#ifndef TC_OPS_REDUCE_CHUNKS_H
#define TC_OPS_REDUCE_CHUNKS_H

#include "ops/reduce/teams.h"

#define TC_CHUNK_WORDS (TC_CHUNK_BYTES / 4)
#define TC_CHUNK_VALUES (TC_CHUNK_BYTES / TC_PIXEL_BYTES)

/* The aligned words that cover some bytes, which start `shift` bits into the first. */
typedef struct tc_cover {
    tc_u32 words[TC_CHUNK_WORDS + 1];
    tc_u32 shift;
} tc_cover;

typedef struct tc_request {
    tc_cover a, b, mask;
    tc_u32 row_bytes_left;   /* from the chunk's start, up to twice its size; 0 for no chunk */
    tc_u32 pixel_bytes_left; /* of its first pixel, up to its size */
} tc_request;

typedef struct tc_chunk {
    tc_u32 a[TC_CHUNK_WORDS], b[TC_CHUNK_WORDS];
    tc_u32 kept[TC_CHUNK_WORDS]; /* all ones in the values that count */
} tc_chunk;

TC_INLINE tc_u32 tc_row_chunks(tc_u32 row_values)
{
    return max(TC_CEIL_DIV(row_values, (tc_u32)TC_CHUNK_VALUES), 1u);
}

/* The threads that read an image take the places of a grid in turn, in row-major order. */
typedef struct tc_cursor {
    tc_u32 x, y;
    tc_u32 step_x, step_y, columns;
} tc_cursor;

TC_INLINE tc_cursor tc_first_turn(const tc_team *team, tc_u32 columns)
{
    const tc_cursor at = {team->rank % columns, team->rank / columns, team->ranks % columns,
                          team->ranks / columns, columns};
    return at;
}

TC_INLINE void tc_next_turn(tc_cursor *at)
{
    at->x += at->step_x, at->y += at->step_y;
    if (at->x >= at->columns)
        at->x -= at->columns, at->y++;
}

/* Whether all of a team's chunks are whole, aligned, and need nothing but `a`. Code that passes
 * this on as a constant has much less to do for each. */
TC_INLINE bool tc_is_simple(const tc_team *team, tc_reduction_plan plan)
{
    const tc_u32 row_values = team->width * plan.channels;
    const tc_u32 bits = (tc_u32)(team->a.offset | team->a.stride) | row_values * TC_PIXEL_BYTES;
    return !plan.has_b && !plan.masked && bits % TC_CHUNK_BYTES == 0;
}

TC_INLINE void tc_load_aligned(TC_GLOBAL const tc_u8 *at, tc_cover *cover)
{
    const tc_u32x4 loaded = *(TC_GLOBAL const tc_u32x4 *)at;
    cover->words[0] = loaded.x, cover->words[1] = loaded.y;
    cover->words[2] = loaded.z, cover->words[3] = loaded.w;
}

/* Bytes `from` up to `to` of a word that an end of the row cuts through. */
TC_INLINE tc_u32 tc_load_cut_word(TC_GLOBAL const tc_u8 *word, tc_u32 from, tc_u32 to)
{
    tc_u32 bits = 0;
    TC_UNROLL
    for (tc_u32 i = 0; i < 3; i++)
        bits |= from + i < to ? (tc_u32)word[from + i] << (8 * i) : 0;
    return bits << (8 * from);
}

/* Covers `count` words' worth of bytes at `offset`. The row has at least `before` bytes before
 * them and `after` from there on; `unit` divides both, and the offset. */
TC_INLINE void tc_load_cover(TC_GLOBAL const tc_u8 *base, tc_s64 offset, int count, tc_u32 before,
                             tc_u32 after, int unit, tc_cover *cover)
{
    if (count == TC_CHUNK_WORDS && (offset & (TC_CHUNK_BYTES - 1)) == 0 &&
        after >= TC_CHUNK_BYTES) {
        tc_load_aligned(base + offset, cover);
        return;
    }
    const tc_u32 skipped = unit < 4 ? (tc_u32)offset & 3 : 0;
    const tc_u32 end = TC_MIN(skipped + after, 4 * ((tc_u32)count + (skipped != 0)));
    const bool cut_start = before < skipped;
    TC_GLOBAL const tc_u8 *first = base + (offset - skipped);
    cover->shift = 8 * skipped;
    TC_UNROLL
    for (tc_u32 i = 0; i < TC_CHUNK_WORDS + (unit < 4); i++)
        if (4 * i + 4 <= end && !(i == 0 && cut_start))
            cover->words[i] = ((TC_GLOBAL const tc_u32 *)first)[i];
    if (unit >= 4 || !(cut_start || end % 4))
        return;
    const tc_u32 last = end / 4, start = cut_start ? skipped : 0;
    const tc_u32 head = tc_load_cut_word(first, start, cut_start ? TC_MIN(end, 4u) : 0);
    const tc_u32 tail = tc_load_cut_word(first + 4 * last, last ? 0 : start, end % 4);
    cover->words[0] = cut_start ? head : cover->words[0];
    TC_UNROLL
    for (tc_u32 i = 0; i <= TC_CHUNK_WORDS; i++)
        cover->words[i] = i == last ? tail : cover->words[i];
}

TC_INLINE tc_u32 tc_covered_word(const tc_cover *cover, int index)
{
    return tc_funnel_right(cover->words[index], cover->words[index + 1], cover->shift);
}

TC_INLINE void tc_request_mask(const tc_team *team, tc_reduction_plan plan, tc_u32 y, tc_u32 value,
                               tc_request *request)
{
    const bool single = plan.channels == 1;
    const tc_u32 pixel =
        single ? value : (tc_u32)tc_multiply_high_u64((tc_u64)value, team->plan.channel_reciprocal);
    const tc_u32 channels_left = (pixel + 1) * plan.channels - value;
    request->pixel_bytes_left = TC_MIN(channels_left, (tc_u32)TC_CHUNK_VALUES) * TC_PIXEL_BYTES;
    /* A chunk reaches into at most eight pixels of two bytes or more. */
    const int count = TC_PIXEL_BYTES == 1 && !single ? 2 : TC_CEIL_DIV(TC_CHUNK_VALUES, 4);
    tc_load_cover(team->mask.base, team->mask.offset + y * team->mask.stride + pixel, count, pixel,
                  team->width - pixel, 1, &request->mask);
}

/* Starts to read chunk x of row y, if it `exists`. */
TC_INLINE tc_request tc_request_chunk(const tc_team *team, tc_reduction_plan plan, bool simple,
                                      bool exists, tc_u32 x, tc_u32 y)
{
    tc_request request = {{{0}, 0}, {{0}, 0}, {{0}, 0}, 0, 0};
    if (!exists)
        return request;
    const tc_s64 column = (tc_s64)x * TC_CHUNK_BYTES;
    const tc_s64 in_a = team->a.offset + y * team->a.stride + column;
    if (simple) {
        tc_load_aligned(team->a.base + in_a, &request.a);
        request.row_bytes_left = TC_CHUNK_BYTES;
        return request;
    }
    const tc_u32 value = x * TC_CHUNK_VALUES, values_left = team->width * plan.channels - value;
    const tc_u32 after = TC_MIN(values_left, 2u * TC_CHUNK_VALUES) * TC_PIXEL_BYTES;
    request.row_bytes_left = after;
    tc_load_cover(team->a.base, in_a, TC_CHUNK_WORDS, value, after, TC_PIXEL_BYTES, &request.a);
    if (plan.has_b)
        tc_load_cover(team->b.base, team->b.offset + y * team->b.stride + column, TC_CHUNK_WORDS,
                      value, after, TC_PIXEL_BYTES, &request.b);
    if (plan.masked)
        tc_request_mask(team, plan, y, value, &request);
    return request;
}

TC_INLINE void tc_receive_mask(const tc_team *team, tc_reduction_plan plan,
                               const tc_request *request, tc_u32 *kept)
{
    const tc_u32 low = tc_fill_bytes(tc_covered_word(&request->mask, 0));
    const tc_u32 high = TC_CHUNK_VALUES > 4 ? tc_fill_bytes(tc_covered_word(&request->mask, 1)) : 0;
    if (TC_PIXEL_BYTES == 1 && plan.channels == 1) {
        kept[0] = low, kept[1] = high;
        kept[2] = tc_fill_bytes(tc_covered_word(&request->mask, 2));
        kept[3] = tc_fill_bytes(tc_covered_word(&request->mask, 3));
        return;
    }
    const tc_u32 half_shift = 2 * request->pixel_bytes_left; /* the whole may be 64 */
    const tc_u64 pixel_of_byte = team->plan.pixel_of_byte << half_shift << half_shift;
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_WORDS; i++)
        kept[i] = tc_pick_bytes(low, high, (tc_u32)(pixel_of_byte >> (16 * i)));
}

TC_INLINE tc_chunk tc_receive_chunk(const tc_team *team, tc_reduction_plan plan, bool simple,
                                    const tc_request *request)
{
    tc_chunk chunk;
    const bool shifted = !simple && TC_PIXEL_BYTES < 4;
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_WORDS; i++) {
        chunk.a[i] = shifted ? tc_covered_word(&request->a, i) : request->a.words[i];
        chunk.b[i] = shifted ? tc_covered_word(&request->b, i) : request->b.words[i];
        chunk.kept[i] = ~0u;
    }
    if (!simple && plan.masked) {
        tc_receive_mask(team, plan, request, chunk.kept);
        TC_UNROLL
        for (int i = 0; i < TC_CHUNK_WORDS; i++)
            chunk.a[i] &= chunk.kept[i], chunk.b[i] &= chunk.kept[i];
    } else if (!simple && request->row_bytes_left < TC_CHUNK_BYTES) {
        TC_UNROLL
        for (int i = 0; i < TC_CHUNK_WORDS; i++) {
            const int bytes = TC_CLAMP((int)request->row_bytes_left - 4 * i, 0, 4);
            chunk.kept[i] = (tc_u32)((tc_u64)1 << (8 * bytes)) - 1;
        }
    }
    return chunk;
}

/* A value's bits, and the value with that index in a chunk's words. */
#if TC_PIXEL_BYTES == 8
typedef tc_u64 tc_bits;
#else
typedef tc_u32 tc_bits;
#endif

TC_INLINE tc_bits tc_bits_at(const tc_u32 *words, int index)
{
#if TC_PIXEL_BYTES == 8
    return (tc_u64)words[2 * index + 1] << 32 | words[2 * index];
#else
    const int bit = index * 8 * TC_PIXEL_BYTES;
    return words[bit / 32] >> (bit % 32) & ~0u >> (32 - 8 * TC_PIXEL_BYTES);
#endif
}

#if TC_PIXEL_IS_FLOAT && TC_HAS_FP64
TC_INLINE double tc_real_at(const tc_u32 *words, int index)
{
    return TC_PIXEL_BYTES == 4 ? tc_bits_float((tc_u32)tc_bits_at(words, index))
                               : tc_bits_double(tc_bits_at(words, index));
}
#endif

#endif
