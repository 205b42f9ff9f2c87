/* How a kernel reads a row in chunks of 16 bytes, at any alignment and never outside the row.
 *
 * Requesting a chunk only starts the loads, so that a thread can have several under way before it
 * receives the first. Values that the mask leaves out, or that lie past the row's end, are zero. */
#ifndef TC_OPS_REDUCE_CHUNKS_H
#define TC_OPS_REDUCE_CHUNKS_H

#include "ops/reduce/covers.h"
#include "ops/reduce/teams.h"

#define TC_CHUNK_VALUES (TC_CHUNK_BYTES / TC_PIXEL_BYTES)

/* Each of these has a loop of its own, in which it is a constant. */
typedef enum tc_reading {
    TC_SIMPLE, /* whole, aligned chunks of `a` alone */
    TC_INNER,  /* whole chunks, so far from the row's ends that their covers lie within it */
    TC_OUTER,  /* the rest */
} tc_reading;

/* Only a CPU has such small groups. It gains nothing from more loops, and compiles them slowly. */
#define TC_FEW_LOOPS (TC_GROUP < 128)

/* The most chunks that a thread has under way. */
#define TC_MAX_DEPTH (TC_FEW_LOOPS ? 1 : 8)

/* Only one outer chunk fits the registers, so the cache fetches the one that is so far ahead. */
#define TC_OUTER_LEAD 3

/* As many as the registers hold. */
TC_INLINE int tc_depth(tc_reading reading, bool has_b)
{
    const int eighths = reading == TC_SIMPLE  ? 8
                        : reading == TC_OUTER ? 1
                        : has_b               ? 3
                        : TC_PIXEL_BYTES == 1 ? 4
                                              : 6;
    return TC_MAX(eighths * TC_MAX_DEPTH / 8, 1);
}

/* A row has `inner` chunks from number `first_inner` on, and `outer` others. The first is `skew`
 * values short, if that aligns the rest in every row of `a`. */
typedef struct tc_columns {
    tc_u32 first_inner, inner, outer, skew;
    bool simple;
} tc_columns;

/* The low bits of the addresses of a source's chunks, taken together. */
TC_INLINE tc_u32 tc_misalignment(tc_source source, tc_u32 skew_bytes)
{
    return (((tc_u32)source.offset - skew_bytes) | (tc_u32)source.stride) % TC_CHUNK_BYTES;
}

TC_INLINE tc_columns tc_divide_row(const tc_team *team, tc_reduction_plan plan)
{
    const tc_u32 start = (tc_u32)team->a.offset % TC_CHUNK_BYTES;
    /* A mask is spread from eight bytes, and cutting a two-byte pixel would reach a ninth. */
    const bool cuts_pairs = plan.masked && plan.channels == 2 && start % 2;
    const tc_u32 skew_bytes = (tc_u32)team->a.stride % TC_CHUNK_BYTES || cuts_pairs ? 0 : start;
    const tc_u32 skew = skew_bytes / TC_PIXEL_BYTES, values = team->width * plan.channels;
    const tc_u32 low_bits = tc_misalignment(team->a, skew_bytes) |
                            (plan.has_b ? tc_misalignment(team->b, skew_bytes) : 0);
    /* How many values a cover may reach beyond its chunk. */
    tc_u32 reach = TC_PIXEL_BYTES < 4 ? (low_bits % 4 ? 3 : 0) : 0;
    if (plan.masked && plan.channels > 1)
        reach = (tc_u32)TC_MIN((tc_u64)(TC_CHUNK_VALUES + 3) * plan.channels, (tc_u64)values);
    else if (plan.masked && (tc_misalignment(team->mask, 0) | team->width | skew) % 4)
        reach = 3;
    const tc_u32 first = TC_CEIL_DIV(skew + reach, TC_CHUNK_VALUES);
    const tc_u32 inner = max((skew + values - min(reach, values)) / TC_CHUNK_VALUES, first) - first;
    const tc_columns columns = {first, inner, TC_CEIL_DIV(skew + values, TC_CHUNK_VALUES) - inner,
                                skew, !TC_FEW_LOOPS && !plan.has_b && !plan.masked && !low_bits};
    return columns;
}

/* Where in its row a chunk starts, in values, from its number among the inner or outer ones. */
TC_INLINE tc_u32 tc_chunk_start(tc_columns columns, tc_reading reading, tc_u32 column)
{
    const tc_u32 skipped = reading != TC_OUTER            ? columns.first_inner
                           : column < columns.first_inner ? 0
                                                          : columns.inner;
    return max((column + skipped) * TC_CHUNK_VALUES, columns.skew) - columns.skew;
}

/* One source's share of a walk. */
typedef struct tc_track {
    TC_GLOBAL const tc_u8 *at; /* the next to request */
    tc_u32 address;            /* of the next to receive */
    tc_s64 step;
    tc_u32 bytes;
    bool aligned;
} tc_track;

/* A thread's way through chunks that are evenly spaced, by whole pixels if there is a mask. So all
 * lie alike in their pixels, and a step is just an addition. */
typedef struct tc_walk {
    tc_track a, b, mask;
    tc_u64 pixel_of_byte; /* four bits each, counted from the chunk's first pixel */
} tc_walk;

TC_INLINE tc_track tc_make_track(tc_source source, tc_s64 column, tc_u32 y, tc_s64 column_step,
                                 tc_u32 y_step, tc_u32 bytes)
{
    TC_GLOBAL const tc_u8 *at = source.base + (source.offset + y * source.stride + column);
    const tc_s64 step = y_step * source.stride + column_step;
    const tc_track track = {at, tc_address_of(at), step, bytes,
                            (tc_address_of(at) | (tc_u32)step) % TC_CHUNK_BYTES == 0};
    return track;
}

/* From value x of row y, in steps of `x_step` values and `y_step` rows. */
TC_INLINE tc_walk tc_start_walk(const tc_team *team, tc_reduction_plan plan, tc_columns columns,
                                tc_reading reading, tc_u32 x, tc_u32 y, tc_u32 x_step,
                                tc_u32 y_step)
{
    tc_u32 pixel = x, pixel_step = x_step, first_values = 1;
    if (reading != TC_SIMPLE && plan.masked && plan.channels > 1) {
        pixel = x / plan.channels, pixel_step = x_step / plan.channels;
        first_values = min((pixel + 1) * plan.channels - x, (tc_u32)TC_CHUNK_VALUES);
    }
    tc_u32 values = TC_CHUNK_VALUES, pixels = TC_CHUNK_VALUES;
    if (reading == TC_OUTER) {
        values = min(team->width * plan.channels - x, x ? values : values - columns.skew);
        pixels = min(team->width - pixel, pixels);
    }
    const tc_s64 column = (tc_s64)x * TC_PIXEL_BYTES, column_step = (tc_s64)x_step * TC_PIXEL_BYTES;
    const tc_u32 half_shift = 2 * TC_PIXEL_BYTES * first_values; /* the whole may be 64 */
    const tc_walk walk = {
        tc_make_track(team->a, column, y, column_step, y_step, values * TC_PIXEL_BYTES),
        tc_make_track(team->b, column, y, column_step, y_step, values * TC_PIXEL_BYTES),
        tc_make_track(team->mask, pixel, y, pixel_step, y_step, pixels),
        team->plan.pixel_of_byte << half_shift << half_shift};
    return walk;
}

/* The chunks that a thread has under way. It starts as zeros, and may serve a whole walk. */
typedef struct tc_requests {
    tc_cover a[TC_MAX_DEPTH], b[TC_MAX_DEPTH], mask[TC_MAX_DEPTH];
} tc_requests;

typedef struct tc_chunk {
    tc_u32 a[TC_CHUNK_WORDS], b[TC_CHUNK_WORDS];
    tc_u32 kept[TC_CHUNK_WORDS]; /* all ones in the values that count */
} tc_chunk;

/* The alignment is tested once for all, which leaves no branch between the loads. */
TC_INLINE void tc_request_covers(tc_track *track, tc_reading reading, int unit, int depth,
                                 const bool *exist, tc_cover *covers)
{
    TC_GLOBAL const tc_u8 *at = track->at;
    if (reading == TC_SIMPLE ||
        (reading == TC_INNER && track->bytes == TC_CHUNK_BYTES && track->aligned)) {
        TC_UNROLL
        for (int i = 0; i < TC_MAX_DEPTH; i++, at += track->step)
            if (i < depth && exist[i])
                tc_cover_aligned(at, &covers[i]);
    } else if (reading == TC_INNER) {
        TC_UNROLL
        for (int i = 0; i < TC_MAX_DEPTH; i++, at += track->step)
            if (i < depth && exist[i])
                tc_cover_inside(at, (int)track->bytes, unit, &covers[i]);
    } else {
        tc_cover_exactly(at, track->bytes, unit, covers);
    }
    track->at += depth * track->step;
}

TC_INLINE void tc_prefetch_outer(const tc_track *track)
{
    tc_prefetch_line(track->at + TC_OUTER_LEAD * track->step);
}

/* Starts to read the walk's next tc_depth chunks. Each takes `step` from `left`, and exists while
 * that is above zero. The first must. */
TC_INLINE void tc_request_chunks(tc_walk *walk, tc_reduction_plan plan, tc_reading reading,
                                 tc_s32 left, tc_s32 step, tc_requests *requests)
{
    const int depth = tc_depth(reading, plan.has_b);
    bool exist[TC_MAX_DEPTH];
    TC_UNROLL
    for (int i = 0; i < TC_MAX_DEPTH; i++)
        exist[i] = i == 0 || left > i * step;
    if (reading == TC_OUTER && left > TC_OUTER_LEAD * step) {
        tc_prefetch_outer(&walk->a);
        if (plan.has_b)
            tc_prefetch_outer(&walk->b);
        if (plan.masked)
            tc_prefetch_outer(&walk->mask);
    }
    tc_request_covers(&walk->a, reading, TC_PIXEL_BYTES, depth, exist, requests->a);
    if (reading != TC_SIMPLE && plan.has_b)
        tc_request_covers(&walk->b, reading, TC_PIXEL_BYTES, depth, exist, requests->b);
    if (reading != TC_SIMPLE && plan.masked)
        tc_request_covers(&walk->mask, reading, 1, depth, exist, requests->mask);
}

TC_INLINE void tc_receive_mask(const tc_walk *walk, tc_reduction_plan plan, const tc_cover *mask,
                               tc_u32 *kept)
{
    const tc_u32 address = walk->mask.address;
    const tc_u32 low = tc_fill_bytes(tc_covered_word(mask, address, 0));
    const tc_u32 high = TC_CHUNK_VALUES > 4 ? tc_fill_bytes(tc_covered_word(mask, address, 1)) : 0;
    if (TC_PIXEL_BYTES == 1 && plan.channels == 1) {
        kept[0] &= low, kept[1] &= high;
        kept[2] &= tc_fill_bytes(tc_covered_word(mask, address, 2));
        kept[3] &= tc_fill_bytes(tc_covered_word(mask, address, 3));
        return;
    }
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_WORDS; i++)
        kept[i] &= tc_pick_bytes(low, high, (tc_u32)(walk->pixel_of_byte >> (16 * i)));
}

TC_INLINE tc_u32 tc_receive_word(const tc_track *track, tc_reading reading, const tc_cover *cover,
                                 int index)
{
    const bool whole_words = TC_PIXEL_BYTES >= 4 ? true : reading == TC_SIMPLE;
    return whole_words ? cover->words[index] : tc_covered_word(cover, track->address, index);
}

/* Requests are received in the order in which they were made. */
TC_INLINE tc_chunk tc_receive_chunk(tc_walk *walk, tc_reduction_plan plan, tc_reading reading,
                                    const tc_requests *requests, int number)
{
    tc_chunk chunk;
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_WORDS; i++) {
        const int bytes = TC_CLAMP((int)walk->a.bytes - 4 * i, 0, 4);
        chunk.kept[i] = (tc_u32)((tc_u64)1 << (8 * bytes)) - 1;
    }
    if (reading != TC_SIMPLE && plan.masked)
        tc_receive_mask(walk, plan, &requests->mask[number], chunk.kept);
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_WORDS; i++) {
        chunk.a[i] = tc_receive_word(&walk->a, reading, &requests->a[number], i) & chunk.kept[i];
        chunk.b[i] = tc_receive_word(&walk->b, reading, &requests->b[number], i) & chunk.kept[i];
    }
    walk->a.address += (tc_u32)walk->a.step;
    walk->b.address += (tc_u32)walk->b.step;
    walk->mask.address += (tc_u32)walk->mask.step;
    return chunk;
}

/* Holds the bits of one value. */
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
