/* A mask of few, scattered pixels leaves most cache lines of a piece unused. Its pixels are copied
 * side by side, and reduced as a piece of one row and no mask. */
#ifndef TC_OPS_REDUCE_SCATTERED_H
#define TC_OPS_REDUCE_SCATTERED_H

#include "ops/reduce/spans.h"

/* Picking out a pixel costs about as much as reading so many bytes in order. */
constexpr size_t TC_BYTES_PER_PICK = 256;
/* With fewer bytes in a pixel, searching the mask saves little. */
constexpr tc_u32 TC_LEAST_PICKED_PIXEL = 3;
/* Chance may bring more than their share to the start of a piece. */
constexpr size_t TC_SPARE_PICKS = 8;
constexpr size_t TC_MOST_PICKS = TC_PIECE_BYTES / TC_BYTES_PER_PICK + TC_SPARE_PICKS;
constexpr size_t TC_MOST_PICKED_BYTES = 8192;

typedef struct tc_pick {
    tc_s32 x, y; /* in the piece, in values */
} tc_pick;

typedef struct tc_picks {
    size_t count;
    tc_pick places[TC_MOST_PICKS];
    tc_u8 a[TC_MOST_PICKED_BYTES], b[TC_MOST_PICKED_BYTES];
} tc_picks;

/* A bit for each of a mask's next bytes, up to a cache line of them. */
TC_INLINE tc_u64 tc_selected_bits(const tc_u8 *mask, size_t bytes)
{
    tc_u64 bits = 0;
    TC_UNROLL
    for (size_t at = 0; at < TC_CACHE_LINE; at += TC_VECTOR_BYTES) {
        if (at >= bytes)
            break;
        const tc_vu8 part = at + TC_VECTOR_BYTES <= bytes
                                ? tc_vload_u8(mask + at)
                                : tc_vload_first_u8(mask + at, bytes - at);
        bits |= tc_vmask_bits_8((tc_vs8)(part != 0)) << at;
    }
    return bits;
}

/* Only a piece of one row has edges within pixels. */
TC_INLINE bool tc_splits_selected_pixel(const tc_piece *piece, tc_u32 edge, tc_u32 channels)
{
    return edge % channels && piece->mask.first[edge / channels];
}

TC_INLINE ptrdiff_t tc_offset_of(tc_rows rows, tc_s64 x, tc_s64 y)
{
    return y * rows.stride + x * TC_PIXEL_BYTES;
}

/* Starts to fetch the pixels too. Returns false as soon as they prove too many. */
TC_INLINE bool tc_list_picks(const tc_piece *piece, tc_u32 channels, tc_picks *picks)
{
    const tc_u32 left = (tc_u32)piece->x, right = left + (tc_u32)piece->width;
    if (tc_splits_selected_pixel(piece, left, channels) ||
        tc_splits_selected_pixel(piece, right, channels))
        return false;
    const tc_s64 rows_as_one = tc_is_one_row(piece, channels) ? piece->height : 1;
    const tc_s64 first = TC_CEIL_DIV(left, channels), end = right / channels * rows_as_one;
    const ptrdiff_t ahead =
        tc_bytes_ahead(end - first, piece->mask.stride, piece->reading.prefetch_distance);
    const size_t pixel_bytes = (size_t)channels * TC_PIXEL_BYTES;
    const tc_rows a = piece->a, b = piece->b;
    size_t count = 0, passed_bytes = 0;
    for (tc_s64 y = 0; y < piece->height; y += rows_as_one) {
        const tc_u8 *mask = piece->mask.first + y * piece->mask.stride;
        for (tc_s64 column = first; column < end; column += TC_CACHE_LINE) {
            const size_t pixels = (size_t)TC_MIN(end - column, TC_CACHE_LINE);
            tc_prefetch(mask + column, ahead);
            tc_u64 bits = pixels == TC_CACHE_LINE ? tc_selected_bits(mask + column, TC_CACHE_LINE)
                                                  : tc_selected_bits(mask + column, pixels);
            passed_bytes += pixels * pixel_bytes;
            if (count + (size_t)__builtin_popcountll(bits) >
                passed_bytes / TC_BYTES_PER_PICK + TC_SPARE_PICKS)
                return false;
            for (; bits; bits &= bits - 1) {
                const tc_s64 x = (column + __builtin_ctzll(bits)) * channels - left;
                picks->places[count++] = (tc_pick){(tc_s32)x, (tc_s32)y};
                tc_prefetch(a.first, tc_offset_of(a, x, y));
                if (b.first)
                    tc_prefetch(b.first, tc_offset_of(b, x, y));
            }
        }
    }
    picks->count = count;
    return count * pixel_bytes <= TC_MOST_PICKED_BYTES;
}

TC_INLINE tc_rows tc_copy_picks(const tc_picks *picks, tc_rows rows, tc_u32 channels, tc_u8 *copy)
{
    tc_u8 *to = copy;
    for (size_t i = 0; i < picks->count; i++) {
        const tc_u8 *from = rows.first + tc_offset_of(rows, picks->places[i].x, picks->places[i].y);
        for (tc_u32 c = 0; c < channels; c++, from += TC_PIXEL_BYTES, to += TC_PIXEL_BYTES)
            memcpy(to, from, TC_PIXEL_BYTES);
    }
    return (tc_rows){copy, to - copy};
}

/* Whether a masked piece's pixels are few. If so `picked` is a piece of them, in `picks`. */
[[gnu::noinline]] static bool tc_pick_scattered(const tc_piece *piece, tc_u32 channels,
                                                tc_picks *picks, tc_piece *picked)
{
    if (channels * TC_PIXEL_BYTES < TC_LEAST_PICKED_PIXEL || !tc_list_picks(piece, channels, picks))
        return false;
    *picked = (tc_piece){.a = tc_copy_picks(picks, piece->a, channels, picks->a),
                         .width = (tc_s64)(picks->count * channels),
                         .height = 1};
    if (piece->b.first)
        picked->b = tc_copy_picks(picks, piece->b, channels, picks->b);
    return true;
}

/* y * width * channels + x in the image, of a value of the picked piece. */
TC_INLINE tc_u64 tc_place_of_pick(const tc_piece *piece, tc_u32 channels, const tc_picks *picks,
                                  tc_u64 index)
{
    const tc_pick place = picks->places[index / channels];
    return (tc_u64)((piece->y + place.y) * piece->image_width + piece->x + place.x) +
           index % channels;
}

#endif
