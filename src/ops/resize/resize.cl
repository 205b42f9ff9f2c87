/* A group first sums the source's columns under its tile into shared memory, a chunk to a thread,
 * and then sums along those, a value of the output to a thread. So the source is read in wide,
 * aligned loads, whatever the factors, the channels and the rows' alignment. */
#include "core/parts.h"
#include "ops/resize/resize_columns.h"

#define THREADS TC_RESIZE_THREADS

#define PARAMETERS                                                                               \
    TC_IMAGES_PARAMETERS(dst), tc_resize_batch batch, TC_GLOBAL const tc_resize_tiling *tilings, \
        TC_GLOBAL tc_real *piece_sums, TC_SPREAD_PARAMETERS(groups)

#define SLOTS_PER_CHUNK TC_CHUNK_SLOTS(CHUNK_VALUES)

typedef struct TC_ALIGNED(16) quad {
    tc_real rows[TC_QUAD];
} quad;

/* A group works these out before it waits for the previous kernel, and keeps them in shared memory
 * so that they take no registers. Source values are counted from where the tile's chunk 0 begins.
 */
typedef struct TC_ALIGNED(16) tile {
    tc_s64 origin, src_stride;              /* bytes from a row's start to chunk 0 */
    tc_u32 first_chunk, chunks, per_chunks; /* those that can be loaded whole */
    tc_u32 skewed;                          /* whether rows differ in alignment */
    tc_u32 quads, quad_slots;
    tc_u32 singles, singles_before; /* the values before and after those chunks */
    tc_u32 first_single, skipped;
    int height, plain_rows; /* those that are no pieces, and not clipped */
    tc_s64 dst_offset, dst_stride;
    int row_step; /* between one thread's quads */
    tc_f32 scale, bias;
    int x, y, image;
} tile;

/* One thread's share of the sums along the rows. */
typedef struct TC_ALIGNED(16) share {
    tc_u32 first, last;
    int first_row, value; /* within the tile */
    tc_real head, middle, tail;
    int clipped;
} share;

typedef struct layout {
    tile tile;
    share shares[THREADS];
    source_rows rows[TC_MAX_TILE_ROWS];
} layout;

TC_INLINE tc_resize_tiling tiling_of(tc_resize_batch batch,
                                     TC_GLOBAL const tc_resize_tiling *tilings, int image)
{
    if (batch.listed)
        return tilings[image];
    batch.first.plan.first_piece = image * batch.sums_per_image;
    return batch.first;
}

TC_INLINE tc_u32 slot_of(tc_u32 value)
{
    return value + value / CHUNK_VALUES;
}

/* Chunks whose loads stay within the row are summed whole, and the values at its ends singly. */
TC_INLINE void lay_out_source(TC_LOCAL tile *t, tc_view src, int channels, bool skewed, int origin,
                              int first, int end)
{
    const int margin = skewed ? SKEW_VALUES : 0;
    const tc_u32 values = end - origin, row_values = (tc_u32)src.width * channels - origin;
    const tc_u32 first_chunk = origin < margin;
    const tc_u32 end_chunk = TC_MIN(TC_CEIL_DIV(values, CHUNK_VALUES),
                                    (TC_MAX(row_values, margin) - margin) / CHUNK_VALUES);
    const tc_u32 chunks = TC_MAX(end_chunk, first_chunk) - first_chunk;
    const tc_u32 first_single = first_chunk ? first - origin : 0;
    t->origin = (tc_s64)origin * TC_PIXEL_BYTES;
    t->src_stride = src.stride;
    t->first_chunk = first_chunk;
    t->chunks = chunks;
    t->per_chunks = TC_SMALL_RECIPROCAL(TC_MAX(chunks, 1));
    t->skewed = skewed;
    t->first_single = first_single;
    t->singles_before = first_chunk * CHUNK_VALUES - first_single;
    t->skipped = chunks * CHUNK_VALUES;
    t->singles =
        TC_MAX(values - first_single, chunks * CHUNK_VALUES + (chunks ? t->singles_before : 0)) -
        chunks * CHUNK_VALUES;
}

TC_INLINE void lay_out_tile(TC_LOCAL layout *out, tc_resize_tiling tiling, tc_resize_batch batch,
                            tc_view src, tc_view dst, tc_part part)
{
    const tc_resize_plan plan = tiling.plan;
    const int channels = batch.channels;
    const tc_u32 down = (tc_u32)part.index / tiling.across, thread = tc_thread();
    const int x = (part.index - down * tiling.across) * tiling.width,
              y = down * tiling.quads * TC_QUAD;
    const int width = TC_MIN(tiling.width, tc_piece_count(plan.x) - x);
    const int height = TC_MIN(tiling.quads * TC_QUAD, tc_piece_count(plan.y) - y);
    const int first = tc_piece_at(plan.x, x).first * channels;
    const bool skewed = src.stride % TC_CHUNK_BYTES != 0;
    const int skewed_origin = first < SKEW_VALUES ? SKEW_VALUES - CHUNK_VALUES : first;
    const int origin =
        skewed ? skewed_origin
               : first - (int)(((tc_u32)src.offset / TC_PIXEL_BYTES + first) % CHUNK_VALUES);

    const tc_u32 lines = TC_SMALL_QUOTIENT(THREADS, tiling.per_values),
                 line = TC_SMALL_QUOTIENT(thread, tiling.per_values);
    const tc_u32 value = thread - line * tiling.width * channels,
                 pixel = TC_SMALL_QUOTIENT(value, batch.per_channels);
    const tc_cell cell = tc_piece_at(plan.x, x + TC_MIN((int)pixel, width - 1));
    const tc_taps taps = tc_taps_of(plan.x, cell);
    const tc_u32 first_tap = (taps.first - pixel) * channels + value - origin;
    const share mine = {first_tap,
                        first_tap + (taps.count - 1) * channels,
                        line < lines && (int)pixel < width ? (int)line * TC_QUAD : height,
                        (int)value,
                        taps.head,
                        taps.middle,
                        taps.tail,
                        cell.clipped};
    out->shares[thread] = mine;

    /* Different warps take the rest. Rows that fill up the last quad repeat the last. */
    TC_LOCAL tile *t = &out->tile;
    const int row = THREADS - 1 - thread;
    if (row < TC_ROUND_UP(height, TC_QUAD))
        out->rows[row] = source_rows_at(src, tiling, y + TC_MIN(row, height - 1));
    if (thread == 0) {
        const tc_cell last = tc_piece_at(plan.x, x + width - 1);
        lay_out_source(t, src, channels, skewed, origin, first,
                       (last.first + last.taps) * channels);
    }
    if (thread == TC_WARP) {
        t->quads = TC_CEIL_DIV(height, TC_QUAD);
        t->quad_slots = tiling.chunks * SLOTS_PER_CHUNK;
        t->height = height;
        t->plain_rows = tc_has_pieces(plan) ? 0 : TC_MIN(height, plan.y.whole_cells - y);
        t->dst_offset = dst.offset + y * dst.stride + (tc_s64)x * channels * TC_PIXEL_BYTES;
        t->dst_stride = dst.stride;
        t->row_step = lines * TC_QUAD;
        t->scale = plan.scale / COLUMN_UNIT(tiling);
        t->bias = plan.bias;
        t->x = x, t->y = y, t->image = part.image;
    }
}

TC_INLINE void sum_chunks(TC_GLOBAL const tc_u8 *src_base, TC_LOCAL const layout *in,
                          load_kind kind, int pairs, TC_LOCAL quad *slots)
{
    const tile t = in->tile;
    const tc_u32 row = (tc_u32)tc_thread() % TC_QUAD;
    TC_NO_UNROLL
    for (tc_u32 i = (tc_u32)tc_thread() / TC_QUAD; i < t.chunks * t.quads; i += THREADS / TC_QUAD) {
        const tc_u32 down = TC_SMALL_QUOTIENT(i, t.per_chunks),
                     chunk = t.first_chunk + i - down * t.chunks;
        column_sum sums[CHUNK_VALUES];
        sum_down(src_base + t.origin + chunk * TC_CHUNK_BYTES, t.src_stride,
                 in->rows[down * TC_QUAD + row], kind, pairs, sums);
        TC_LOCAL quad *to = slots + down * t.quad_slots + chunk * SLOTS_PER_CHUNK;
        TC_UNROLL
        for (int v = 0; v < CHUNK_VALUES; v++)
            to[v].rows[row] = COLUMN_TOTAL(sums[v]);
    }
}

/* The last threads go first, as they are likelier to have had no chunk. */
TC_INLINE void sum_singles(TC_GLOBAL const tc_u8 *src_base, TC_LOCAL const layout *in,
                           TC_LOCAL quad *slots)
{
    const tile t = in->tile;
    const tc_u32 thread = THREADS - 1 - tc_thread(), row = thread % TC_QUAD;
    TC_NO_UNROLL
    for (tc_u32 i = thread / TC_QUAD; i < t.singles * t.quads; i += THREADS / TC_QUAD) {
        const tc_u32 down = i / t.singles, single = i % t.singles;
        const tc_u32 value = t.first_single + single + (single < t.singles_before ? 0 : t.skipped);
        slots[down * t.quad_slots + slot_of(value)].rows[row] =
            sum_column(src_base + t.origin + value * TC_PIXEL_BYTES, t.src_stride,
                       in->rows[down * TC_QUAD + row]);
    }
}

TC_INLINE quad sum_along(TC_LOCAL const quad *slots, share mine, int channels)
{
    const quad head = slots[slot_of(mine.first)], tail = slots[slot_of(mine.last)];
    running_sum sums[TC_QUAD];
    TC_UNROLL
    for (int i = 0; i < TC_QUAD; i++) {
        sums[i] = start_sum(head.rows[i], mine.head);
        add_tap(&sums[i], tail.rows[i], mine.tail);
    }
    TC_NO_UNROLL
    for (tc_u32 at = mine.first + channels; at < mine.last; at += 2 * channels) {
        const bool both = at + channels < mine.last;
        const quad middle = slots[slot_of(at)], next = slots[slot_of(at + channels)];
        TC_UNROLL
        for (int i = 0; i < TC_QUAD; i++) {
            add_tap(&sums[i], middle.rows[i], TC_PIXEL_IS_FLOAT ? mine.middle : 1);
            if (both)
                add_tap(&sums[i], next.rows[i], TC_PIXEL_IS_FLOAT ? mine.middle : 1);
        }
    }
    const quad result = {{sum_of(sums[0]), sum_of(sums[1]), sum_of(sums[2]), sum_of(sums[3])}};
    return result;
}

/* Where sums go: into the output, or among the sums of pieces. */
typedef struct target {
    tc_resize_tiling tiling;
    int channels;
    TC_GLOBAL tc_u8 *pixels;
    tc_s64 stride;
    TC_GLOBAL tc_real *piece_sums;
} target;

TC_INLINE target target_of(TC_IMAGES_PARAMETERS(dst), tc_resize_batch batch,
                           TC_GLOBAL const tc_resize_tiling *tilings, TC_GLOBAL tc_real *piece_sums,
                           int image)
{
    const tc_resize_tiling tiling = tiling_of(batch, tilings, image);
    const tc_view dst = TC_VIEW(dst, image);
    const target to = {tiling, batch.channels, dst_base + dst.offset, dst.stride,
                       piece_sums + tiling.plan.first_piece};
    return to;
}

#define TARGET(image) target_of(dst_base, dst_views, dst_table, batch, tilings, piece_sums, image)

TC_INLINE void store_cell(target to, tc_u32 value, int y, tc_real sum)
{
    const tc_resize_plan plan = to.tiling.plan;
    ((TC_GLOBAL tc_pixel *)(to.pixels + y * to.stride))[value] =
        tc_finish_cell(plan, tc_cell_at(plan.x, value / to.channels), tc_cell_at(plan.y, y),
                       sum / COLUMN_UNIT(to.tiling));
}

TC_INLINE void store_sum(target to, tc_u32 value, int y, tc_real sum)
{
    const tc_s64 row_values = (tc_s64)tc_piece_count(to.tiling.plan.x) * to.channels;
    if (tc_has_pieces(to.tiling.plan))
        to.piece_sums[y * row_values + value] = sum / COLUMN_UNIT(to.tiling);
    else
        store_cell(to, value, y, sum);
}

/* For a quad of pieces, or one that the image's end clips. */
TC_INLINE void store_quad(target to, tc_u32 value, int y, int rows, quad sums)
{
    const tc_resize_axis axis = to.tiling.plan.y;
    if (to.tiling.adds_quads) {
        const tc_cell cell = tc_cell_at(axis, y / TC_QUAD);
        running_sum total = start_sum(sums.rows[0], tc_piece_weight(axis, cell, 0));
        TC_UNROLL
        for (int i = 1; i < TC_QUAD; i++)
            if (i * axis.piece_taps < cell.taps)
                add_tap(&total, sums.rows[i], tc_piece_weight(axis, cell, i));
        store_cell(to, value, y / TC_QUAD, sum_of(total));
        return;
    }
    TC_NO_UNROLL
    for (int i = 0; i < TC_MIN(rows, TC_QUAD); i++) {
        store_sum(to, value, y + i, sums.rows[0]);
        sums.rows[0] = sums.rows[1], sums.rows[1] = sums.rows[2], sums.rows[2] = sums.rows[3];
    }
}

/* Stores the thread's plain quads, and returns the row at which they end. */
TC_INLINE int store_plain_quads(TC_LOCAL const layout *in, TC_LOCAL const quad *slots, int channels,
                                TC_GLOBAL tc_u8 *dst_base)
{
    const tile t = in->tile;
    const share mine = in->shares[tc_thread()];
    const int end = mine.clipped               ? 0
                    : t.plain_rows == t.height ? t.height
                                               : t.plain_rows & -TC_QUAD;
    int row = mine.first_row;
    TC_NO_UNROLL
    for (; row < end; row += t.row_step) {
        const quad sums = sum_along(slots + (tc_u32)row / TC_QUAD * t.quad_slots, mine, channels);
        TC_GLOBAL tc_u8 *at =
            dst_base + t.dst_offset + mine.value * TC_PIXEL_BYTES + (tc_u32)row * t.dst_stride;
        TC_UNROLL
        for (int i = 0; i < TC_QUAD; i++, at += t.dst_stride)
            if (i == 0 || row + i < end)
                *(TC_GLOBAL tc_pixel *)at = tc_finish_whole_cell(sums.rows[i], t.scale, t.bias);
    }
    return row;
}

#define TILES(name, groups_per_unit, pairs)                                                    \
    TC_KERNEL_FITTING(THREADS, groups_per_unit)                                                \
    name(TC_IMAGES_PARAMETERS(src), PARAMETERS TC_DYNAMIC_SHARED_PARAMETER(shared))            \
    {                                                                                          \
        TC_DYNAMIC_SHARED(shared);                                                             \
        TC_SHARED layout plan;                                                                 \
        TC_LOCAL quad *slots = (TC_LOCAL quad *)shared;                                        \
        const tc_part part = TC_PART(groups, tc_group_x());                                    \
        if (batch.listed | src_views.listed | dst_views.listed)                                \
            lay_out_tile(&plan, tiling_of(batch, tilings, part.image), batch,                  \
                         TC_VIEW(src, part.image), TC_VIEW(dst, part.image), part);            \
        else                                                                                   \
            lay_out_tile(&plan, batch.first, batch, TC_VIEW(src, part.image),                  \
                         TC_VIEW(dst, part.image), part);                                      \
        tc_barrier();                                                                          \
        tc_await_previous_kernel();                                                            \
                                                                                               \
        if (plan.tile.skewed)                                                                  \
            sum_chunks(src_base, &plan, SKEWED_CHUNK, 1, slots);                               \
        else                                                                                   \
            sum_chunks(src_base, &plan, ALIGNED_CHUNK, pairs, slots);                          \
        sum_singles(src_base, &plan, slots);                                                   \
        tc_barrier();                                                                          \
                                                                                               \
        int row = store_plain_quads(&plan, slots, batch.channels, dst_base);                   \
        tc_warp_barrier();                                                                     \
        TC_NO_UNROLL                                                                           \
        for (; row < plan.tile.height; row += plan.tile.row_step) {                            \
            const tile t = plan.tile;                                                          \
            const share mine = plan.shares[tc_thread()];                                       \
            store_quad(TARGET(t.image), t.x *batch.channels + mine.value, t.y + row,           \
                       t.height - row,                                                         \
                       sum_along(slots + row / TC_QUAD * t.quad_slots, mine, batch.channels)); \
        }                                                                                      \
    }
TILES(tc_resize_tiles, 8, 2)
#if defined(__CUDACC__)
TILES(tc_resize_tiles1, 10, 1)
TILES(tc_resize_tiles2, 9, 2)
#endif

/* With many channels, neighbouring threads read neighbouring values without any tile. */
TC_KERNEL(THREADS) tc_resize_wide_pixels(TC_IMAGES_PARAMETERS(src), PARAMETERS)
{
    tc_await_previous_kernel();
    const tc_part part = TC_PART(groups, tc_group_x());
    const target to = TARGET(part.image);
    const tc_resize_axis axis = to.tiling.plan.x;
    const tc_view src = TC_VIEW(src, part.image);
    const tc_u32 channels = batch.channels, values = tc_piece_count(axis) * channels;
    const tc_u32 across = TC_CEIL_DIV(values, THREADS);
    const tc_u32 y = part.index / across, value = part.index % across * THREADS + tc_thread();
    if (value >= values)
        return;
    const tc_taps taps = tc_taps_of(axis, tc_piece_at(axis, value / channels));
    const source_rows rows = source_rows_at(src, to.tiling, y);
    running_sum sum = start_sum(0, 0);
    TC_NO_UNROLL
    for (int i = 0; i < taps.count; i++) {
        const tc_s64 tap = (taps.first + i) * channels + value % channels;
        const tc_real column = sum_column(src_base + tap * TC_PIXEL_BYTES, src.stride, rows);
        if (i == 0)
            sum = start_sum(column, taps.head);
        else
            add_tap(&sum, column, tc_tap_weight(taps, i));
    }
    store_sum(to, value, y, sum_of(sum));
}

TC_KERNEL(THREADS) tc_resize_add_pieces(PARAMETERS)
{
    TC_SHARED tc_total totals[THREADS];
    tc_await_previous_kernel();
    const tc_part part = TC_PART(groups, tc_group_x());
    const tc_resize_tiling tiling = tiling_of(batch, tilings, part.image);
    const tc_view dst = TC_VIEW(dst, part.image);
    const tc_s64 row_values = (tc_s64)dst.width * batch.channels;
    const tc_s64 wanted =
        (tc_s64)part.index * (THREADS / tiling.adders) + tc_thread() / tiling.adders;
    const tc_s64 output = TC_MIN(wanted, row_values * dst.height - 1);
    const int y = (int)(output / row_values), value = (int)(output - y * row_values);
    const int adder = tc_thread() & (tiling.adders - 1);

    const tc_cut_cell cut =
        tc_cut_cell_at(tiling.plan, piece_sums + tiling.plan.first_piece, batch.channels, value, y);
    totals[tc_thread()] = tc_total_pieces(tiling.plan, cut, adder, tiling.adders);
    for (int reach = tiling.adders / 2; reach > 0; reach /= 2) {
        tc_barrier();
        if (adder < reach)
            totals[tc_thread()] = tc_add_totals(totals[tc_thread()], totals[tc_thread() + reach]);
    }
    if (adder == 0 && wanted == output)
        TC_ROW(tc_pixel, dst, dst, y)
    [value] = tc_finish_cut_cell(tiling.plan, cut, totals[tc_thread()]);
}
