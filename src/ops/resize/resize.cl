/* A group first sums the source's columns under its tile into shared memory, a chunk to a thread,
 * and then sums along those, a value of the output to a thread. So the source is read in wide,
 * aligned loads, whatever the factors, the channels and the rows' alignment. */
#include "core/parts.h"
#include "ops/resize/resize_columns.h"

#define THREADS TC_RESIZE_THREADS

#define PARAMETERS                                                                               \
    TC_IMAGES_PARAMETERS(dst), tc_resize_batch batch, TC_GLOBAL const tc_resize_tiling *tilings, \
        TC_GLOBAL tc_real *piece_sums, TC_SPREAD_PARAMETERS(groups)

typedef struct TC_ALIGNED(16) quad {
    tc_real rows[TC_QUAD];
} quad;

typedef struct tile {
    int x, y, width, height; /* in pieces */
    int first_value;         /* of a source row */
    int origin;              /* the value that chunk 0 begins with; it may lie before the row */
    bool skewed;             /* whether rows differ in alignment */
} tile;

/* Where sums go: into the output, or among the sums of pieces. */
typedef struct target {
    TC_GLOBAL tc_u8 *pixels;
    tc_s64 stride;
    TC_GLOBAL tc_real *piece_sums;
} target;

TC_INLINE tc_resize_tiling tiling_of(tc_resize_batch batch,
                                     TC_GLOBAL const tc_resize_tiling *tilings, int image)
{
    if (batch.listed)
        return tilings[image];
    batch.first.plan.first_piece = image * batch.sums_per_image;
    return batch.first;
}

TC_INLINE tile find_tile(tc_resize_tiling tiling, tc_view src, int channels, tc_u32 index)
{
    tile t;
    const tc_u32 down = index / tiling.across;
    t.x = (index - down * tiling.across) * tiling.width;
    t.y = down * tiling.quads * TC_QUAD;
    t.width = TC_MIN(tiling.width, tc_piece_count(tiling.plan.x) - t.x);
    t.height = TC_MIN(tiling.quads * TC_QUAD, tc_piece_count(tiling.plan.y) - t.y);
    t.first_value = tc_piece_at(tiling.plan.x, t.x).first * channels;
    t.origin = t.first_value - ((tc_u32)src.offset / TC_PIXEL_BYTES + t.first_value) % CHUNK_VALUES;
    t.skewed = src.stride % TC_CHUNK_BYTES != 0;
    return t;
}

/* For a value counted from the tile's origin. */
TC_INLINE tc_u32 slot_of(tc_u32 value)
{
    return value + value / CHUNK_VALUES;
}

TC_INLINE TC_LOCAL tc_real *column_at(TC_LOCAL quad *slots, int chunks, tc_u32 row, tc_u32 slot)
{
    return &slots[row / TC_QUAD * chunks * TC_CHUNK_SLOTS(CHUNK_VALUES) + slot].rows[row % TC_QUAD];
}

/* Chunks whose loads stay within the row are summed whole, and the values at its ends singly. */
TC_INLINE void sum_columns(TC_GLOBAL const tc_u8 *src_base, tc_view src, tc_resize_tiling tiling,
                           tile t, int channels, TC_LOCAL quad *slots)
{
    const tc_u32 row_end = (tc_u32)src.width * channels - t.origin;
    const tc_u32 end = TC_MIN(row_end, (tc_u32)tiling.chunks * CHUNK_VALUES);
    const int margin = t.skewed ? CHUNK_VALUES : 0;
    const int first_chunk = (t.origin < margin) + (t.origin < margin - CHUNK_VALUES);
    const int end_chunk = TC_MIN(tiling.chunks, (int)(row_end / CHUNK_VALUES) - t.skewed);
    const tc_u32 chunks = TC_MAX(end_chunk - first_chunk, 0);
    const tc_u32 quads = TC_CEIL_DIV((tc_u32)t.height, TC_QUAD);

    TC_NO_UNROLL
    for (tc_u32 i = (tc_u32)tc_thread() / TC_QUAD; i < chunks * quads; i += THREADS / TC_QUAD) {
        const tc_u32 row = i / chunks * TC_QUAD + (tc_u32)tc_thread() % TC_QUAD;
        const int chunk = first_chunk + i % chunks;
        const column_taps taps =
            column_taps_at(src_base, src, tiling, t.y + TC_MIN((int)row, t.height - 1));
        TC_LOCAL tc_real *to =
            column_at(slots, tiling.chunks, row, chunk * TC_CHUNK_SLOTS(CHUNK_VALUES));
        if (t.skewed)
            sum_chunk(taps, t.origin + chunk * CHUNK_VALUES, true, to);
        else
            sum_chunk(taps, t.origin + chunk * CHUNK_VALUES, false, to);
    }

    const tc_u32 start = t.first_value - t.origin;
    const tc_u32 before = TC_MAX(TC_MIN((tc_u32)first_chunk * CHUNK_VALUES, end), start) - start;
    const tc_u32 resume = TC_MIN((first_chunk + chunks) * CHUNK_VALUES, end);
    const tc_u32 singles = before + end - resume;
    /* The last threads go first, as they are likelier to have had no chunk. */
    TC_NO_UNROLL
    for (tc_u32 i = THREADS - 1 - tc_thread(); i < singles * quads * TC_QUAD; i += THREADS) {
        const tc_u32 row = i / singles, single = i % singles;
        const tc_u32 value = single < before ? start + single : resume + single - before;
        const column_taps taps =
            column_taps_at(src_base, src, tiling, t.y + TC_MIN((int)row, t.height - 1));
        *column_at(slots, tiling.chunks, row, slot_of(value)) =
            sum_column(taps, t.origin + (int)value);
    }
}

TC_INLINE void add_quad(running_sum *sums, quad values, tc_real weight, bool is_first)
{
    TC_UNROLL
    for (int i = 0; i < TC_QUAD; i++)
        add_tap(&sums[i], values.rows[i], weight, is_first);
}

TC_INLINE void store_sum(target to, tc_resize_plan plan, int channels, tc_cell column, tc_s64 value,
                         int y, tc_real sum)
{
    if (tc_has_pieces(plan))
        to.piece_sums[(tc_s64)y * tc_piece_count(plan.x) * channels + value] = sum;
    else
        ((TC_GLOBAL tc_pixel *)(to.pixels + y * to.stride))[value] =
            tc_finish_cell(plan, column, tc_cell_at(plan.y, y), sum);
}

TC_INLINE void sum_rows(TC_LOCAL const quad *slots, tc_resize_tiling tiling, tile t, int channels,
                        target to)
{
    const tc_resize_plan plan = tiling.plan;
    const tc_u32 values = t.width * channels, lines = THREADS / values;
    const tc_u32 line = tc_thread() / values, index = tc_thread() % values;
    if (line >= lines || (int)line * TC_QUAD >= t.height)
        return;
    const tc_cell column = tc_piece_at(plan.x, t.x + index / channels);
    tc_taps taps = tc_taps_of(plan.x, column);
    const tc_real per_unit = 1 / (tc_real)COLUMN_UNIT(tiling.fixed_one);
    taps.head *= per_unit, taps.middle *= per_unit, taps.tail *= per_unit;
    const tc_u32 first = taps.first * channels + index % channels - t.origin;
    const tc_u32 last = first + (taps.count - 1) * channels;
    const tc_s64 value = (tc_s64)t.x * channels + index;
    /* Rows before this one need no care: they are in the tile, and no cell of theirs is clipped. */
    const int plain_rows =
        tc_has_pieces(plan) || column.clipped ? 0 : TC_MIN(t.height, plan.y.whole_cells - t.y);

    TC_NO_UNROLL
    for (int row = line * TC_QUAD; row < t.height; row += lines * TC_QUAD) {
        TC_LOCAL const quad *line_slots =
            slots + (tc_u32)row / TC_QUAD * tiling.chunks * TC_CHUNK_SLOTS(CHUNK_VALUES);
        running_sum sums[TC_QUAD];
        add_quad(sums, line_slots[slot_of(first)], taps.head, true);
        TC_UNROLL_BY(2)
        for (tc_u32 at = first + channels; at < last; at += channels)
            add_quad(sums, line_slots[slot_of(at)], taps.middle, false);
        if (taps.count > 1)
            add_quad(sums, line_slots[slot_of(last)], taps.tail, false);

        if (row + TC_QUAD <= plain_rows) {
            TC_GLOBAL tc_u8 *at = to.pixels + (t.y + row) * to.stride + value * TC_PIXEL_BYTES;
            TC_UNROLL
            for (int i = 0; i < TC_QUAD; i++, at += to.stride)
                *(TC_GLOBAL tc_pixel *)at = tc_finish_whole_cell(plan, sum_of(sums[i]));
            continue;
        }
        TC_NO_UNROLL
        for (int y = row; y < TC_MIN(row + TC_QUAD, t.height); y++) {
            store_sum(to, plan, channels, column, value, t.y + y, sum_of(sums[0]));
            sums[0] = sums[1], sums[1] = sums[2], sums[2] = sums[3];
        }
    }
}

TC_KERNEL_FITTING(THREADS, TC_RESIZE_GROUPS_PER_UNIT)
tc_resize_tiles(TC_IMAGES_PARAMETERS(src), PARAMETERS TC_DYNAMIC_SHARED_PARAMETER(shared))
{
    TC_DYNAMIC_SHARED(shared);
    tc_await_previous_kernel();
    const tc_part part = TC_PART(groups, tc_group_x());
    const tc_resize_tiling tiling = tiling_of(batch, tilings, part.image);
    const tc_view src = TC_VIEW(src, part.image);
    const tile t = find_tile(tiling, src, batch.channels, part.index);
    sum_columns(src_base, src, tiling, t, batch.channels, (TC_LOCAL quad *)shared);
    tc_barrier();
    const tc_view dst = TC_VIEW(dst, part.image);
    const target to = {dst_base + dst.offset, dst.stride, piece_sums + tiling.plan.first_piece};
    sum_rows((TC_LOCAL const quad *)shared, tiling, t, batch.channels, to);
}

/* With many channels, neighbouring threads read neighbouring values without any tile. */
TC_KERNEL(THREADS) tc_resize_wide_pixels(TC_IMAGES_PARAMETERS(src), PARAMETERS)
{
    tc_await_previous_kernel();
    const tc_part part = TC_PART(groups, tc_group_x());
    const tc_resize_tiling tiling = tiling_of(batch, tilings, part.image);
    const tc_view src = TC_VIEW(src, part.image), dst = TC_VIEW(dst, part.image);
    const tc_u32 channels = batch.channels, values = tc_piece_count(tiling.plan.x) * channels;
    const tc_u32 across = TC_CEIL_DIV(values, THREADS);
    const tc_u32 y = part.index / across, value = part.index % across * THREADS + tc_thread();
    if (value >= values)
        return;
    const tc_cell column = tc_piece_at(tiling.plan.x, value / channels);
    const tc_taps taps = tc_taps_of(tiling.plan.x, column);
    const column_taps rows = column_taps_at(src_base, src, tiling, y);
    running_sum sum = {0};
    TC_NO_UNROLL
    for (int i = 0; i < taps.count; i++)
        add_tap(&sum, sum_column(rows, (taps.first + i) * channels + value % channels),
                i == 0                ? taps.head
                : i == taps.count - 1 ? taps.tail
                                      : taps.middle,
                i == 0);
    const target to = {dst_base + dst.offset, dst.stride, piece_sums + tiling.plan.first_piece};
    store_sum(to, tiling.plan, channels, column, value, y,
              sum_of(sum) / COLUMN_UNIT(tiling.fixed_one));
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
