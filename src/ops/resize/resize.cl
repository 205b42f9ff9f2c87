/* A group first sums the source's columns under its tile into shared memory, a chunk to a thread,
 * and then sums along those, a value of the output to a thread. So the source is read in wide,
 * aligned loads, whatever the factors, the channels and the rows' alignment. */
#include "ops/resize/resize_layout.h"

/* Bytes need few enough registers for one more group. */
#define GROUPS_PER_UNIT (TC_RESIZE_GROUPS_PER_UNIT + (TC_PIXEL_BYTES == 1))
#define ROW_LANES (TC_WARP / TC_QUAD)
#define COLUMNS_AT_ONCE (16 / TC_REAL_BYTES)

#define PARAMETERS                                                                               \
    TC_IMAGES_PARAMETERS(dst), tc_resize_batch batch, TC_GLOBAL const tc_resize_tiling *tilings, \
        TC_GLOBAL tc_real *piece_sums, TC_SPREAD_PARAMETERS(groups)

TC_INLINE void sum_chunks(TC_GLOBAL const tc_u8 *src_base, TC_LOCAL const layout *in,
                          load_kind kind, int at_once, TC_LOCAL quad *slots)
{
    const tile t = in->tile;
    /* Neighbouring threads keep to one row, as wide loads are served a quarter of a warp at once.
     */
    const tc_u32 row = (tc_u32)tc_lane() / ROW_LANES;
    TC_NO_UNROLL
    for (tc_u32 i = tc_warp() * ROW_LANES + tc_lane() % ROW_LANES; i < t.chunks * t.quads;
         i += THREADS / TC_QUAD) {
        const tc_u32 down = TC_SMALL_QUOTIENT(i, t.per_chunks),
                     chunk = t.first_chunk + i - down * t.chunks;
        column_sum sums[CHUNK_VALUES];
        sum_down(src_base + t.origin + chunk * TC_CHUNK_BYTES, t.src_stride,
                 in->rows[down * TC_QUAD + row], kind, at_once, sums);
        TC_LOCAL quad *to = slots + down * t.quad_slots + chunk * (CHUNK_VALUES + t.padding);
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
        const tc_u32 down = TC_SMALL_QUOTIENT(i, small_reciprocal(t.singles)),
                     single = i - down * t.singles;
        const tc_u32 value = t.first_single + single + (single < t.singles_before ? 0 : t.skipped);
        slots[down * t.quad_slots + slot_of(value, t.padding)].rows[row] =
            sum_column(src_base + t.origin + value * TC_PIXEL_BYTES, t.src_stride,
                       in->rows[down * TC_QUAD + row]);
    }
}

TC_INLINE quad sum_along(TC_LOCAL const quad *slots, share mine, int channels, tc_u32 padding)
{
    const quad head = slots[slot_of(mine.first, padding)],
               tail = slots[slot_of(mine.last, padding)];
    running_sum sums[TC_QUAD];
    TC_UNROLL
    for (int i = 0; i < TC_QUAD; i++) {
        sums[i] = start_sum(head.rows[i], mine.head);
        add_tap(&sums[i], tail.rows[i], mine.tail);
    }
    TC_NO_UNROLL
    for (tc_u32 at = mine.first + channels; at < mine.last; at += COLUMNS_AT_ONCE * channels) {
        quad middles[COLUMNS_AT_ONCE];
        TC_UNROLL
        for (int k = 0; k < COLUMNS_AT_ONCE; k++)
            if (k == 0 || at + k * channels < mine.last)
                middles[k] = slots[slot_of(at + k * channels, padding)];
        TC_UNROLL
        for (int k = 0; k < COLUMNS_AT_ONCE; k++) {
            TC_UNROLL
            for (int i = 0; i < TC_QUAD; i++)
                if (k == 0 || at + k * channels < mine.last)
                    add_tap(&sums[i], middles[k].rows[i], TC_MIDDLE_WEIGHT(mine));
        }
    }
    const quad result = {{sum_of(sums[0]), sum_of(sums[1]), sum_of(sums[2]), sum_of(sums[3])}};
    return result;
}

/* Where sums go: into the output, or among the sums of pieces. */
typedef struct target {
    tc_resize_tiling tiling;
    int channels;
    tc_divisor by_channels;
    TC_GLOBAL tc_u8 *pixels;
    tc_s64 stride;
    TC_GLOBAL tc_real *piece_sums;
} target;

TC_INLINE target target_of(TC_IMAGES_PARAMETERS(dst), tc_resize_batch batch,
                           TC_GLOBAL const tc_resize_tiling *tilings, TC_GLOBAL tc_real *piece_sums,
                           int image, bool has_tables)
{
    const tc_resize_tiling tiling = has_tables ? tc_tiling_at(batch, tilings, image) : batch.first;
    const tc_view dst = has_tables ? TC_VIEW(dst, image) : tc_stacked_view(dst_views, image);
    const tc_s64 first_piece =
        has_tables ? tiling.plan.first_piece : (tc_u32)image * batch.sums_per_image;
    const target to = {
        tiling,     batch.channels,          batch.by_channels, dst_base + dst.offset,
        dst.stride, piece_sums + first_piece};
    return to;
}

#define TARGET(image, has_tables) \
    target_of(dst_base, dst_views, dst_table, batch, tilings, piece_sums, image, has_tables)

TC_INLINE void store_cell(target to, tc_u32 value, int y, tc_real sum)
{
    const tc_resize_plan plan = to.tiling.plan;
    ((TC_GLOBAL tc_pixel *)(to.pixels + y * to.stride))[value] =
        tc_finish_cell(plan, tc_cell_at(plan.x, tc_divide(value, to.by_channels)),
                       tc_cell_at(plan.y, y), sum / COLUMN_UNIT(to.tiling));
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
        const quad sums =
            sum_along(slots + (tc_u32)row / TC_QUAD * t.quad_slots, mine, channels, t.padding);
        TC_GLOBAL tc_u8 *at =
            dst_base + t.dst_offset + mine.value * TC_PIXEL_BYTES + (tc_u32)row * t.dst_stride;
        TC_UNROLL
        for (int i = 0; i < TC_QUAD; i++, at += t.dst_stride)
            if (i == 0 || row + i < end)
                *(TC_GLOBAL tc_pixel *)at = tc_finish_whole_cell(sums.rows[i], t.scale, t.bias);
    }
    return row;
}

/* Skewed rows have fewer loads under way, so they are fetched ahead. That slows the tiles
 * of tall pieces down. */
TC_INLINE void prefetch_tile(TC_GLOBAL const tc_u8 *src_base, TC_LOCAL const layout *in)
{
    const tile t = in->tile;
    tc_prefetch_rows(src_base + in->rows[0].head + t.origin + t.first_chunk * TC_CHUNK_BYTES,
                     t.src_stride, t.chunks * TC_CHUNK_BYTES, t.bottom - t.top);
}

TC_INLINE void make_tile(TC_GLOBAL const tc_u8 *src_base, PARAMETERS, bool has_tables, int at_once,
                         TC_LOCAL const layout *laid_out, TC_LOCAL quad *slots)
{
    tc_barrier();
    if (TC_PIXEL_BYTES < 4 && laid_out->tile.skewed &&
        laid_out->rows[0].middles <= TC_MIDDLES_AT_ONCE)
        prefetch_tile(src_base, laid_out);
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
        const quad sums =
            sum_along(slots + row / TC_QUAD * t.quad_slots, mine, batch.channels, t.padding);
        store_quad(TARGET(t.image, has_tables), batch.channels * t.x + mine.value, t.y + row,
                   t.height - row, sums);
    }
}

#define MAKE_TILE(has_tables, at_once)                                                            \
    make_tile(src_base, dst_base, dst_views, dst_table, batch, tilings, piece_sums, groups_parts, \
              groups_starts, has_tables, at_once, &laid_out, slots)

#define DEFINE_TILE_KERNEL(name, groups_per_unit, at_once)                                  \
    TC_KERNEL_FITTING(THREADS, groups_per_unit)                                             \
    name(TC_IMAGES_PARAMETERS(src), PARAMETERS TC_DYNAMIC_SHARED_PARAMETER(shared))         \
    {                                                                                       \
        TC_DYNAMIC_SHARED(shared);                                                          \
        TC_SHARED layout laid_out;                                                          \
        TC_LOCAL quad *slots = (TC_LOCAL quad *)tc_uniform_address(shared);                 \
        const tc_part part = tc_even_part_at(groups_parts, tc_group_x());                   \
        lay_out_tile(&laid_out, batch.first, batch, tc_stacked_view(src_views, part.image), \
                     tc_stacked_view(dst_views, part.image), part);                         \
        MAKE_TILE(false, at_once);                                                          \
    }

DEFINE_TILE_KERNEL(tc_resize_tiles, GROUPS_PER_UNIT, TC_MIDDLES_AT_ONCE)
#if TC_PTX && defined(TC_VARIANT_u8)
DEFINE_TILE_KERNEL(tc_resize_deep_tiles, 6, DEEP_MIDDLES)
#endif

/* An image may have more tiles than groups, or be one for few_taps.cl. */
TC_KERNEL_FITTING(THREADS, TC_RESIZE_GROUPS_PER_UNIT)
tc_resize_tiles_of_list(TC_IMAGES_PARAMETERS(src), PARAMETERS TC_DYNAMIC_SHARED_PARAMETER(shared))
{
    TC_DYNAMIC_SHARED(shared);
    TC_SHARED layout laid_out;
    TC_LOCAL quad *slots = (TC_LOCAL quad *)tc_uniform_address(shared);
    tc_await_previous_kernel();
    tc_part part = TC_PART(groups, tc_group_x());
    const int tiles = tc_tiles_for(false, tc_tiling_at(batch, tilings, part.image));
    for (; part.index < tiles; part.index += TC_MIN(part.count, tiles - part.index)) {
        lay_out_tile(&laid_out, tc_tiling_at(batch, tilings, part.image), batch,
                     TC_VIEW(src, part.image), TC_VIEW(dst, part.image), part);
        MAKE_TILE(true, TC_MIDDLES_AT_ONCE);
        tc_barrier();
    }
}

/* With many channels, neighbouring threads read neighbouring values without any tile. */
TC_KERNEL(THREADS) tc_resize_wide_pixels(TC_IMAGES_PARAMETERS(src), PARAMETERS)
{
    tc_await_previous_kernel();
    const tc_part part = TC_PART(groups, tc_group_x());
    const target to = TARGET(part.image, true);
    const tc_resize_axis axis = to.tiling.plan.x;
    const tc_view src = TC_VIEW(src, part.image);
    const tc_u32 channels = batch.channels, values = tc_piece_count(axis) * channels;
    const tc_u32 across = TC_CEIL_DIV(values, THREADS);
    const tc_u32 y = part.index / across, value = part.index % across * THREADS + tc_thread();
    if (value >= values)
        return;
    const tc_taps taps = tc_taps_of(axis, tc_piece_at(axis, value / channels));
    const source_rows rows = source_rows_of(src, to.tiling, tc_piece_at(to.tiling.plan.y, y));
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
    tc_admit_next_kernel();
    const tc_part part = TC_PART(groups, tc_group_x());
    const tc_resize_tiling tiling = tc_tiling_at(batch, tilings, part.image);
    const tc_view dst = TC_VIEW(dst, part.image);
    const tc_s64 row_values = (tc_s64)dst.width * batch.channels;
    const tc_s64 wanted = ((tc_s64)part.index * THREADS + tc_thread()) >> tiling.adder_bits;
    const tc_s64 output = TC_MIN(wanted, row_values * dst.height - 1);
    const int y = (int)(output / row_values), value = (int)(output - y * row_values);
    const int adders = 1 << tiling.adder_bits, adder = tc_thread() & (adders - 1);

    const tc_cut_cell cut =
        tc_cut_cell_at(tiling.plan, piece_sums + tiling.plan.first_piece, batch.channels, value, y);
    tc_await_previous_kernel();
    totals[tc_thread()] = tc_total_pieces(tiling.plan, cut, adder, adders);
    for (int reach = adders / 2; reach > 0; reach /= 2) {
        tc_barrier();
        if (adder < reach)
            totals[tc_thread()] = tc_add_totals(totals[tc_thread()], totals[tc_thread() + reach]);
    }
    TC_GLOBAL tc_pixel *row = TC_ROW(tc_pixel, dst, dst, y);
    if (adder == 0 && wanted == output)
        row[value] = tc_finish_cut_cell(tiling.plan, cut, totals[tc_thread()]);
}
