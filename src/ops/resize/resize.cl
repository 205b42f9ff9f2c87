/* A group first sums the source's columns under its tile into shared memory, a chunk to a thread,
 * and then sums along those, a value of the output to a thread. So the source is read in wide,
 * aligned loads, whatever the factors, the channels and the rows' alignment. */
#include "ops/resize/resize_layout.h"

#define PARAMETERS                                                                               \
    TC_IMAGES_PARAMETERS(dst), tc_resize_batch batch, TC_GLOBAL const tc_resize_tiling *tilings, \
        TC_GLOBAL tc_real *piece_sums, TC_SPREAD_PARAMETERS(groups)

TC_INLINE void sum_chunks(TC_GLOBAL const tc_u8 *src_base, TC_LOCAL const layout *in,
                          load_kind kind, int at_once, TC_LOCAL quad *slots)
{
    const tile t = in->tile;
    const tc_u32 row = (tc_u32)tc_thread() % TC_QUAD;
    TC_NO_UNROLL
    for (tc_u32 i = (tc_u32)tc_thread() / TC_QUAD; i < t.chunks * t.quads; i += THREADS / TC_QUAD) {
        const tc_u32 down = TC_SMALL_QUOTIENT(i, t.per_chunks),
                     chunk = t.first_chunk + i - down * t.chunks;
        column_sum sums[CHUNK_VALUES];
        sum_down(src_base + t.origin + chunk * TC_CHUNK_BYTES, t.src_stride,
                 in->rows[down * TC_QUAD + row], kind, at_once, sums);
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

TC_INLINE void make_tile(TC_IMAGES_PARAMETERS(src), PARAMETERS, int at_once,
                         TC_LOCAL layout *laid_out, TC_LOCAL quad *slots)
{
    const tc_part part = TC_PART(groups, tc_group_x());
    /* Two copies, so that the usual one reads straight from the kernel's arguments. */
    if (batch.listed | src_views.listed | dst_views.listed)
        lay_out_tile(laid_out, src_base, tiling_of(batch, tilings, part.image), batch,
                     TC_VIEW(src, part.image), TC_VIEW(dst, part.image), part);
    else
        lay_out_tile(laid_out, src_base, batch.first, batch, TC_VIEW(src, part.image),
                     TC_VIEW(dst, part.image), part);
    tc_barrier();
    tc_await_previous_kernel();

    if (laid_out->tile.skewed)
        sum_chunks(src_base, laid_out, SKEWED_CHUNK, 2, slots);
    else
        sum_chunks(src_base, laid_out, ALIGNED_CHUNK, at_once, slots);
    sum_singles(src_base, laid_out, slots);
    tc_barrier();

    int row = store_plain_quads(laid_out, slots, batch.channels, dst_base);
    tc_warp_barrier(); /* keeps what the rest needs out of the plain quads' registers */
    TC_NO_UNROLL
    for (; row < laid_out->tile.height; row += laid_out->tile.row_step) {
        const tile t = laid_out->tile;
        const share mine = laid_out->shares[tc_thread()];
        const quad sums = sum_along(slots + row / TC_QUAD * t.quad_slots, mine, batch.channels);
        store_quad(TARGET(t.image), batch.channels * t.x + mine.value, t.y + row, t.height - row,
                   sums);
    }
}

#define DEFINE_TILE_KERNEL(name, groups_per_unit, at_once)                                        \
    TC_KERNEL_FITTING(THREADS, groups_per_unit)                                                   \
    name(TC_IMAGES_PARAMETERS(src), PARAMETERS TC_DYNAMIC_SHARED_PARAMETER(shared))               \
    {                                                                                             \
        TC_DYNAMIC_SHARED(shared);                                                                \
        TC_SHARED layout laid_out;                                                                \
        make_tile(src_base, src_views, src_table, dst_base, dst_views, dst_table, batch, tilings, \
                  piece_sums, groups_parts, groups_starts, at_once, &laid_out,                    \
                  (TC_LOCAL quad *)shared);                                                       \
    }

DEFINE_TILE_KERNEL(tc_resize_tiles, TC_RESIZE_GROUPS_PER_UNIT, TC_MIDDLES_AT_ONCE)
#if TC_PTX && defined(TC_VARIANT_u8)
DEFINE_TILE_KERNEL(tc_resize_deep_tiles, 6, DEEP_MIDDLES)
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
    TC_GLOBAL tc_pixel *row = TC_ROW(tc_pixel, dst, dst, y);
    if (adder == 0 && wanted == output)
        row[value] = tc_finish_cut_cell(tiling.plan, cut, totals[tc_thread()]);
}
