/* Integral images. Each tile first sums itself onto its edges; in a large image, a second launch
 * adds those up across tiles; then each tile writes its entries, starting from the edges before it.
 * An image of one tile needs only the last launch.
 *
 * In a step, each thread sums a column on its way into shared memory; each warp scans a run of the
 * rows there, a lane to a row; and each warp stores whole rows. So nothing is shuffled, and loads
 * and stores are contiguous whatever the alignment and the channels. */
#include "ops/integral/integral_bytes.h"
#include "ops/integral/integral_tile.h"

/* Leaves on the edges the tile's column sums, and its own integral down its right side. */
TC_KERNEL_UP_TO(MAX_THREADS, GROUPS_PER_UNIT)
tc_integral_sum_tiles(PARAMETERS TC_DYNAMIC_SHARED_PARAMETER(shared))
{
    TC_DYNAMIC_SHARED(shared);
    const tile t = FIND_TILE(tc_group_x(), CUT_TILES);
    const scanner s = lay_out_runs((TC_LOCAL sum *)shared, plan, t.own_columns);
    /* No tile lies to the right of the last strip. */
    const int side_channels = t.x + t.own_columns < t.table_columns ? s.channels : 0;
    tc_await_previous_kernel();
    sum column = 0;
    for (tc_u32 y = 0; y < (tc_u32)(t.is_cut ? t.rows : 0); y += ROWS) {
        column = sum_column(&t, &s, plan, y, column);
        tc_barrier();
        /* With several runs to a channel, each warp has one channel; else it finishes its own. */
        sum total = 0;
        for (int c = s.first_channel; c < side_channels; c += s.channel_step) {
            total = scan_run(&s, c, 0, false);
            if (s.runs == 1 && (int)y + tc_lane() < t.rows)
                side_edge(&t, s.channels, t.strip, c)[t.y + y + tc_lane()] = total;
        }
        s.totals[tc_thread()] = total;
        tc_barrier();
        if (side_channels > 0 && s.runs > 1 && s.index == s.runs - 1 && (int)y + tc_lane() < t.rows)
            side_edge(&t, s.channels, t.strip, s.first_channel)[t.y + y + tc_lane()] =
                earlier_runs(&s, s.first_channel) + total;
    }
    if (t.is_cut && tc_thread() < t.own_columns)
        t.tops[(tc_s64)t.band * t.table_columns + t.x + tc_thread()] = column;
}

/* The sum of `count` edges, `step` apart. */
TC_INLINE sum sum_edges(TC_GLOBAL const sum *first, tc_s64 step, int count, bool scanned)
{
    if (scanned)
        return count > 0 ? first[(count - 1) * step] : 0;
    sum total = 0;
    TC_NO_UNROLL
    for (; count > 0; count -= SUMS_AT_ONCE) {
        sum own[SUMS_AT_ONCE];
        TC_UNROLL
        for (int i = 0; i < SUMS_AT_ONCE; i++, first += step)
            own[i] = i < count ? *first : 0;
        TC_UNROLL
        for (int i = 0; i < SUMS_AT_ONCE; i++)
            total += own[i];
    }
    return total;
}

TC_INLINE void load_edges(TC_GLOBAL const sum *at, tc_s64 step, int count, sum *own)
{
    TC_UNROLL
    for (int i = 0; i < EDGES_AT_ONCE; i++, at += step)
        own[i] = i < count ? *at : 0;
}

/* Adds to each edge those above it, or to its left. */
TC_KERNEL(TC_EDGE_THREADS) tc_integral_scan_edges(PARAMETERS)
{
    TC_SHARED sum totals[TC_EDGE_THREADS];
    tc_admit_next_kernel();
    const tc_part part = TC_PART(spread, tc_group_x());
    const tc_integral_tiling tiling = tiling_of(plan, tilings, part.image);
    const tc_view src = TC_VIEW(src, part.image);
    const tc_s64 columns = table_columns(plan, src);
    const tc_s64 side_lines = (tc_s64)src.height * plan.slice_channels;
    /* The sides go first, as their lines may be far the longer. */
    const tc_u32 side_groups = tc_edge_groups(side_lines, tiling.strips);
    const tc_u32 slice_groups = side_groups + tc_edge_groups(columns, tiling.bands);
    const tc_u32 group = part.index % slice_groups;
    const bool on_top = group >= side_groups;
    const int tiles = on_top ? tiling.bands : tiling.strips, line_bits = tc_edge_line_bits(tiles);
    const int own_line = tc_thread() & ((1 << line_bits) - 1), earlier = tc_thread() >> line_bits;
    const tc_s64 line = ((tc_s64)(group - (on_top ? side_groups : 0)) << line_bits) + own_line;
    const tc_s64 step = on_top ? columns : side_lines;
    const int stretch = (int)TC_CEIL_DIV((tc_s64)(tiles - 1) << line_bits, TC_EDGE_THREADS);
    const int count = line < step ? TC_MIN(stretch, tiles - 1 - earlier * stretch) : 0;
    TC_GLOBAL sum *at = edges + tiling.first_edge + part.index / slice_groups * tiling.slice_edges +
                        (on_top ? 0 : tiling.bands * columns) + line + earlier * stretch * step;
    tc_await_previous_kernel();

    sum own[EDGES_AT_ONCE];
    load_edges(at, step, count, own);
    sum total = sum_edges(at + EDGES_AT_ONCE * step, step, count - EDGES_AT_ONCE, false);
    TC_UNROLL
    for (int i = 0; i < EDGES_AT_ONCE; i++)
        total += own[i];
    totals[tc_thread()] = total;
    tc_barrier();
    total = 0;
    TC_UNROLL
    for (int i = 0; i < TC_EDGE_THREADS / TC_WARP - 1; i++)
        total += i < earlier ? totals[i * TC_WARP + own_line] : 0;
    TC_NO_UNROLL
    for (int left = count; left > 0; left -= EDGES_AT_ONCE) {
        if (left < count)
            load_edges(at, step, left, own);
        TC_UNROLL
        for (int i = 0; i < EDGES_AT_ONCE; i++, at += step) {
            total += own[i];
            if (i < left)
                *at = total;
        }
    }
}

/* A channel's sum over the strips to the left, from the top of `row`'s band down to it. */
TC_INLINE sum sum_left(const tile *t, tc_integral_plan plan, int channel, tc_s64 row)
{
    return sum_edges(side_edge(t, plan.slice_channels, 0, channel) + row,
                     (tc_s64)plan.slice_channels * t->image_rows, t->strip, plan.scans_edges);
}

/* Each channel's sum over all the tiles above and to the left, in TC_CORNER_ADDERS parts. */
TC_INLINE void sum_corners(const tile *t, const scanner *s, tc_integral_plan plan)
{
    for (int i = tc_threads() - 1 - tc_thread(); i < s->channels * TC_CORNER_ADDERS;
         i += tc_threads()) {
        sum total = 0;
        if (plan.scans_edges) {
            TC_GLOBAL const sum *side =
                side_edge(t, s->channels, t->strip - 1, i / TC_CORNER_ADDERS);
            TC_UNROLL
            for (int band = 0; band < TC_MAX_BANDS; band += TC_CORNER_ADDERS) {
                const int below = band + i % TC_CORNER_ADDERS + 1;
                total += below <= t->band ? side[below * t->band_rows - 1] : 0;
            }
        } else {
            TC_NO_UNROLL
            for (int band = i % TC_CORNER_ADDERS; band < t->band; band += TC_CORNER_ADDERS)
                total += sum_left(t, plan, i / TC_CORNER_ADDERS, (band + 1) * t->band_rows - 1);
        }
        s->corners[i] = total;
    }
}

/* Adds the entries to the left of the step onto its first pixel. */
TC_INLINE void add_left_side(const tile *t, const scanner *s, tc_integral_plan plan, int channel,
                             tc_u32 y)
{
    if (s->index > 0 || t->strip == 0 || (int)y + tc_lane() >= t->rows)
        return;
    sum total = sum_left(t, plan, channel, t->y + y + tc_lane());
    TC_UNROLL
    for (int i = 0; i < TC_CORNER_ADDERS; i++)
        total += s->corners[channel * TC_CORNER_ADDERS + i];
    s->rows[tc_lane() * s->pitch + channel] += total;
}

/* Only u64 sums are converted to f64. */
#define HAS_F64_ENTRIES (TC_PIXEL_IS_FLOAT ? 0 : SUM_BYTES == 8)
#define ENTRY_BYTES(entry) ((entry) == TC_ENTRY_F32 ? 4 : SUM_BYTES)

TC_INLINE void store_entry(TC_GLOBAL tc_u8 *row, int value, sum total, int entry)
{
    if (entry == TC_ENTRY_F32)
        tc_stream_out_u32((TC_GLOBAL tc_u32 *)row + value,
                          tc_float_bits((tc_f32)(signed_sum)total));
    else if (SUM_BYTES == 4)
        tc_stream_out_u32((TC_GLOBAL tc_u32 *)row + value, total);
    else
        tc_stream_out_u64((TC_GLOBAL tc_u64 *)row + value, entry == TC_ENTRY_SUM || !HAS_F64_ENTRIES
                                                               ? TC_PASTE(tc_pack_, TC_PIXEL)(total)
                                                               : tc_f64_bits_of_s64(total));
}

/* The rows of a table that is one strip wide are stored as one run, which begins with a sector. */
TC_INLINE void store_whole_rows(const tile *t, const scanner *s, TC_GLOBAL tc_u8 *top,
                                tc_s64 stride, int rows, int entry)
{
    const int lead = (int)((tc_u32)(size_t)top % TC_SECTOR_BYTES / ENTRY_BYTES(entry));
    const tc_u32 per_columns = TC_CEIL_DIV(1u << 24, (tc_u32)t->columns);
    const int first = tc_thread() - lead + (tc_thread() < lead ? tc_threads() : 0);
    TC_UNROLL_BY(4)
    for (int i = first; i < rows * t->columns; i += tc_threads()) {
        const tc_u32 row = i * per_columns >> 24, column = i - row * t->columns;
        store_entry(top + row * stride, column, s->rows[row * s->pitch + column], entry);
    }
}

/* Each row begins and ends with a sector, unless it is at the table's side. */
TC_INLINE void store_rows_as(const tile *t, const scanner *s, TC_GLOBAL tc_u8 *top, tc_s64 stride,
                             int rows, int entry)
{
    if (t->columns == t->table_columns) {
        store_whole_rows(t, s, top, stride, rows, entry);
        return;
    }
    const int entry_bytes = ENTRY_BYTES(entry), warps = tc_threads() / TC_WARP;
    TC_GLOBAL tc_u8 *row = top + tc_warp() * stride + (tc_s64)t->x * entry_bytes;
    TC_LOCAL const sum *from = s->rows + tc_warp() * s->pitch;
    TC_NO_UNROLL
    for (int r = tc_warp(); r < rows; r += warps, row += warps * stride, from += warps * s->pitch) {
        const int shift = (int)(-(tc_u32)(size_t)row % TC_SECTOR_BYTES / entry_bytes);
        const int begin = t->strip == 0 ? 0 : shift;
        const tc_u32 count = TC_MAX(TC_MIN(t->own_columns + shift, t->columns) - begin, 0);
        const int first = tc_lane() - (int)((tc_u32)(size_t)row % TC_SECTOR_BYTES / entry_bytes);
        /* Those outside the row are still in shared memory. */
        sum totals[MAX_THREADS / TC_WARP + 1];
        TC_UNROLL
        for (int i = 0; i <= MAX_THREADS; i += TC_WARP)
            totals[i / TC_WARP] = (from + first)[i];
        TC_UNROLL
        for (int i = 0; i <= MAX_THREADS; i += TC_WARP)
            if ((tc_u32)(first - begin + i) < count)
                store_entry(row + (tc_s64)first * entry_bytes, i, totals[i / TC_WARP], entry);
    }
}

TC_INLINE void store_rows(const tile *t, const scanner *s, tc_integral_plan plan,
                          TC_GLOBAL tc_u8 *top, tc_s64 stride, int rows)
{
    if (plan.channels > TC_SLICE_CHANNELS) {
        const int value = tc_thread() < t->own_columns
                              ? value_of_column(plan, t->first_channel, t->x + tc_thread())
                              : -1;
        TC_NO_UNROLL
        for (int r = 0; value >= 0 && r < rows; r++)
            store_entry(top + r * stride, value, s->rows[r * s->pitch + tc_thread()], plan.entry);
    } else if (plan.entry == TC_ENTRY_SUM) {
        store_rows_as(t, s, top, stride, rows, TC_ENTRY_SUM);
    } else if (plan.entry == TC_ENTRY_F32) {
        store_rows_as(t, s, top, stride, rows, TC_ENTRY_F32);
    } else if (HAS_F64_ENTRIES) {
        store_rows_as(t, s, top, stride, rows, TC_ENTRY_F64);
    }
}

TC_KERNEL_UP_TO(MAX_THREADS, GROUPS_PER_UNIT)
tc_integral_write_tiles(PARAMETERS, TC_IMAGES_PARAMETERS(dst) TC_DYNAMIC_SHARED_PARAMETER(shared))
{
    TC_DYNAMIC_SHARED(shared);
    /* Floats go backwards: those that were summed last are still in the cache. */
    const tile t =
        FIND_TILE(TC_PIXEL_IS_FLOAT ? tc_groups_x() - 1 - tc_group_x() : tc_group_x(), UNCUT_TILES);
    const scanner s = lay_out_runs((TC_LOCAL sum *)shared, plan, t.columns);
    const tc_view dst = TC_VIEW(dst, t.image);
    tc_await_previous_kernel();

    sum column = sum_edges(t.tops + t.x + tc_thread(), t.table_columns,
                           tc_thread() < t.columns ? t.band : 0, plan.scans_edges);
    if (t.strip > 0)
        sum_corners(&t, &s, plan);
    if (t.band == 0 && tc_thread() < t.own_columns) {
        const int value = value_of_column(plan, t.first_channel, t.x + tc_thread());
        if (value >= 0)
            store_entry(TC_ROW(tc_u8, dst, dst, 0), value, 0, plan.entry);
    }
    for (tc_u32 y = 0; y < (tc_u32)t.rows; y += ROWS) {
        column = sum_column(&t, &s, plan, y, column);
        tc_barrier();
        for (int c = s.first_channel; c < s.channels; c += s.channel_step) {
            add_left_side(&t, &s, plan, c, y);
            if (s.index < s.runs - 1)
                s.totals[tc_thread()] = scan_run(&s, c, 0, false);
        }
        tc_barrier();
        for (int c = s.first_channel; c < s.channels; c += s.channel_step)
            scan_run(&s, c, earlier_runs(&s, c), true);
        tc_barrier();
        store_rows(&t, &s, plan, TC_ROW(tc_u8, dst, dst, (tc_s64)t.y + y + 1), dst.stride,
                   TC_MIN(t.rows - (int)y, ROWS));
        tc_barrier();
    }
}
