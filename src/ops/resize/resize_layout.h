/* A tile's geometry. A group works it out before it waits for the previous kernel, and keeps it in
 * shared memory so that it takes no registers. */
#ifndef TC_OPS_RESIZE_LAYOUT_H
#define TC_OPS_RESIZE_LAYOUT_H

#include "core/parts.h"
#include "ops/resize/resize_columns.h"

#define THREADS TC_RESIZE_THREADS

/* One slot of shared memory: the sums down a column, for four rows of pieces. */
typedef struct TC_ALIGNED(16) quad {
    tc_real rows[TC_QUAD];
} quad;

/* Source values are counted from where the tile's chunk 0 begins. */
typedef struct TC_ALIGNED(16) tile {
    tc_s64 origin, src_stride;              /* bytes from a row's start to chunk 0 */
    tc_u32 first_chunk, chunks, per_chunks; /* those that can be loaded whole */
    tc_u32 skewed;                          /* whether rows differ in alignment */
    tc_u32 quads, quad_slots, padding;
    tc_u32 singles, singles_before; /* the values before and after those chunks */
    tc_u32 first_single, skipped;
    int height, plain_rows; /* those that are no pieces, and not clipped */
    tc_s64 dst_offset, dst_stride;
    int row_step; /* between one thread's quads */
    tc_f32 scale, bias;
    int x, y, image;
    int top, bottom; /* of the source */
} tile;

/* One thread's share of the sums along the rows. For integers it takes one load. */
typedef struct TC_ALIGNED(TC_PIXEL_IS_FLOAT ? TC_REAL_BYTES : 16) share {
    tc_u16 first, last;
    tc_u8 first_row, value; /* within the tile */
    tc_u16 clipped;
    tc_real head, tail;
#if TC_PIXEL_IS_FLOAT
    tc_real middle;
#endif
} share;

typedef struct layout {
    tile tile;
    share shares[THREADS];
    source_rows rows[TC_MAX_TILE_ROWS];
} layout;

TC_INLINE tc_u32 slot_of(tc_u32 value, tc_u32 padding)
{
    return value + value / CHUNK_VALUES * padding;
}

/* As good as TC_SMALL_RECIPROCAL for up to 512, and quicker. */
TC_INLINE tc_u32 small_reciprocal(int divisor)
{
    return tc_round_small(tc_quick_reciprocal((tc_f32)divisor) * 0x1p20f) + 1;
}

/* Chunks whose loads stay within the row are summed whole, and the values at its ends singly. The
 * tile covers the row's values from `first` to `end`, and chunk 0 begins at `origin`. */
TC_INLINE void lay_out_source(TC_LOCAL tile *t, tc_view src, int channels, bool skewed, int origin,
                              int first, int end)
{
    const int margin = skewed ? SKEW_VALUES : 0, values = (int)((tc_u32)end - origin);
    const int loadable = values + TC_MIN(src.width * channels - end - margin, CHUNK_VALUES - 1);
    const int first_chunk = origin < margin;
    const int chunks = TC_MAX(loadable / CHUNK_VALUES - first_chunk, 0);
    const int first_single = first_chunk ? first - origin : 0;
    const int singles_before = first_chunk * CHUNK_VALUES - first_single;
    t->origin = (tc_s64)origin * TC_PIXEL_BYTES;
    t->src_stride = src.stride;
    t->first_chunk = first_chunk;
    t->chunks = chunks;
    t->per_chunks = small_reciprocal(TC_MAX(chunks, 1));
    t->skewed = skewed;
    t->first_single = first_single;
    t->singles_before = singles_before;
    t->skipped = chunks * CHUNK_VALUES;
    t->singles = TC_MAX(values - first_single - chunks * CHUNK_VALUES, chunks ? singles_before : 0);
}

TC_INLINE void lay_out_tile(TC_LOCAL layout *out, tc_resize_tiling tiling, tc_resize_batch batch,
                            tc_view src, tc_view dst, tc_part part)
{
    const tc_resize_plan plan = tiling.plan;
    const int channels = batch.channels;
    const tc_u32 down = tc_divide(part.index, tiling.by_across), thread = tc_thread();
    const int x = (part.index - down * tiling.across) * tiling.width, y = down * tiling.height;
    const int width = TC_MIN(tiling.width, tc_piece_count(plan.x) - x);
    const int height = TC_MIN(tiling.height, tc_piece_count(plan.y) - y);
    const int first = tc_piece_at(plan.x, x).first * channels;
    const bool skewed = src.stride % TC_CHUNK_BYTES != 0;
    const int skewed_origin = first < SKEW_VALUES ? SKEW_VALUES - CHUNK_VALUES : first;
    const int origin =
        skewed ? skewed_origin
               : first - (int)(((tc_u32)src.offset / TC_PIXEL_BYTES + first) % CHUNK_VALUES);

    const tc_u32 lines = TC_SMALL_QUOTIENT(THREADS, tiling.per_values),
                 line = TC_SMALL_QUOTIENT(thread, tiling.per_values);
    const tc_u32 value = thread - line * tiling.width * channels,
                 pixel = tc_divide(value, batch.by_channels);
    const tc_cell cell = tc_piece_at(plan.x, x + TC_MIN((int)pixel, width - 1));
    const tc_taps taps = tc_taps_of(plan.x, cell);
    const tc_u32 first_tap = (taps.first - pixel) * channels + value - origin;
    share mine;
    mine.first = first_tap, mine.last = first_tap + (taps.count - 1) * channels;
    mine.first_row =
        line < lines && (int)pixel < width ? TC_MIN((int)line * TC_QUAD, height) : height;
    mine.value = value, mine.clipped = cell.clipped;
    mine.head = taps.head, mine.tail = taps.tail;
#if TC_PIXEL_IS_FLOAT
    mine.middle = taps.middle;
#endif
    out->shares[thread] = mine;

    /* Different warps take the rest. Rows that fill up the last quad repeat the last. */
    TC_LOCAL tile *t = &out->tile;
    const int row = THREADS - 1 - thread;
    if (row < TC_ROUND_UP(height, TC_QUAD)) {
        const tc_cell rows = tc_piece_at(plan.y, y + TC_MIN(row, height - 1));
        out->rows[row] = source_rows_of(src, tiling, rows);
        if (row == 0)
            t->top = rows.first;
        if (row == height - 1)
            t->bottom = rows.first + rows.taps;
    }
    if (thread == 0) {
        const tc_cell last = tc_piece_at(plan.x, x + width - 1);
        lay_out_source(t, src, channels, skewed, origin, first,
                       (last.first + last.taps) * channels);
    }
    if (thread == TC_WARP) {
        t->quads = TC_CEIL_DIV((tc_u32)height, TC_QUAD);
        t->quad_slots = tiling.chunks * (CHUNK_VALUES + tiling.padding);
        t->padding = tiling.padding;
        t->height = height;
        t->plain_rows = tc_has_pieces(plan) ? 0 : TC_MIN(height, plan.y.whole_cells - y);
        t->dst_offset = dst.offset + y * dst.stride + (tc_s64)x * channels * TC_PIXEL_BYTES;
        t->dst_stride = dst.stride;
        t->row_step = lines * TC_QUAD;
        t->scale = tiling.fixed_scale;
        t->bias = plan.bias;
        t->x = x, t->y = y, t->image = part.image;
    }
}

#endif
