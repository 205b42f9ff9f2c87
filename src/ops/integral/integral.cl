/* Integral images. Each tile first sums itself onto its edges; in a large image, a second launch
 * adds those up across tiles; then each tile writes its entries, starting from the edges before it.
 * An image of one tile needs only the last launch.
 *
 * In a step, each thread sums a column on its way into shared memory; each warp scans a run of the
 * rows there, a lane to a row; and each warp stores whole rows. So nothing is shuffled, and loads
 * and stores are contiguous whatever the alignment and the channels. */
#include "core/parts.h"
#include "core/pixel.h"
#include "gpu/dialect.h"
#include "ops/integral/integral_math.h"
#include "ops/integral/integral_plan.h"

/* The variant is the type of the sums. */
typedef tc_pixel sum;
#define SUM_BYTES TC_PIXEL_BYTES
#if defined(TC_VARIANT_f64)
typedef tc_f64 term, signed_sum;
#elif defined(TC_VARIANT_u64)
typedef tc_s32 term;
typedef tc_s64 signed_sum;
#else
typedef tc_s32 term, signed_sum;
#endif

#define ROWS TC_STEP_ROWS
#define MAX_THREADS TC_MAX_TILE_THREADS(SUM_BYTES)
#define GROUPS_PER_UNIT 4
#define LOADS_AT_ONCE (TC_PTX ? ROWS : 8)
#define SUMS_AT_ONCE 8
#define EDGES_AT_ONCE (TC_PTX ? 36 : 8)

#define PARAMETERS                                                                                 \
    TC_IMAGES_PARAMETERS(src), tc_integral_plan plan, TC_GLOBAL const tc_integral_tiling *tilings, \
        TC_GLOBAL sum *edges, TC_SPREAD_PARAMETERS(spread)

typedef struct tile {
    int image, strip, band, first_channel;
    int x, columns, own_columns; /* it sums a few of the next strip's too */
    int y, rows, band_rows;
    int table_columns, image_rows;
    bool is_cut;
    TC_GLOBAL const tc_u8 *pixels; /* the top of the thread's column; NULL if that is zeros */
    tc_s64 stride;
    TC_GLOBAL sum *tops, *sides; /* the slice's edges */
} tile;

/* A warp's run of one channel along the rows of a step. */
typedef struct run {
    TC_LOCAL sum *first; /* in the lane's row */
    int count;
} run;

/* How the channels' runs are shared among the warps: several warps to a channel, or the reverse. */
typedef struct scanner {
    int channels, pitch;
    int first_channel, channel_step;
    int index, runs, run_pixels, columns;
    TC_LOCAL sum *rows, *totals, *corners;
} scanner;

TC_INLINE tc_integral_tiling tiling_of(tc_integral_plan plan,
                                       TC_GLOBAL const tc_integral_tiling *tilings, int image)
{
    if (plan.listed)
        return tilings[image];
    plan.first.first_edge = image * plan.edges_per_image;
    return plan.first;
}

/* Where a column of a slice lies in a row of the table; -1 if it is past the last channel. */
TC_INLINE int value_of_column(tc_integral_plan plan, int first_channel, int column)
{
    if (plan.channels <= TC_SLICE_CHANNELS)
        return column;
    const int channel = first_channel + (tc_u32)column % TC_SLICE_CHANNELS;
    return channel < plan.channels
               ? (int)((tc_u32)column / TC_SLICE_CHANNELS) * plan.channels + channel
               : -1;
}

TC_INLINE tile find_tile(PARAMETERS)
{
    const tc_part part = TC_PART(spread, tc_group_x());
    const tc_view src = TC_VIEW(src, part.image);
    const tc_integral_tiling tiling = tiling_of(plan, tilings, part.image);
    const tc_u32 line = (tc_u32)part.index / tiling.strips;
    const tc_u32 slice = line < (tc_u32)tiling.bands ? 0 : line / tiling.bands;
    tile t;
    t.image = part.image;
    t.strip = part.index - line * tiling.strips;
    t.band = line - slice * tiling.bands;
    t.first_channel = slice * TC_SLICE_CHANNELS;
    t.is_cut = tiling.slice_edges > 0;
    t.x = t.strip * plan.strip_columns;
    t.columns = TC_MIN(tc_threads(), tiling.columns - t.x);
    t.own_columns = t.strip == tiling.strips - 1 ? tiling.columns - t.x : plan.strip_columns;
    t.y = t.band * tiling.band_rows;
    t.rows = TC_MIN(tiling.band_rows, src.height - t.y);
    t.band_rows = tiling.band_rows;
    t.table_columns = tiling.columns;
    t.image_rows = src.height;

    const int value =
        tc_thread() < t.columns ? value_of_column(plan, t.first_channel, t.x + tc_thread()) : -1;
    const tc_s64 column = (tc_s64)(value - plan.channels) * plan.value_bytes;
    t.pixels = value < plan.channels ? 0 : TC_ROW(const tc_u8, src, src, t.y) + column;
    t.stride = src.stride;
    t.tops = edges + tiling.first_edge + slice * tiling.slice_edges;
    t.sides = t.tops + (tc_s64)tiling.bands * tiling.columns;
    return t;
}

#define FIND_TILE() \
    find_tile(src_base, src_views, src_table, plan, tilings, edges, spread_parts, spread_starts)

TC_INLINE scanner lay_out_runs(TC_LOCAL sum *shared, int channels, int columns)
{
    const tc_u32 warps = tc_threads() / TC_WARP;
    scanner s;
    s.channels = channels;
    s.pitch = TC_TILE_PITCH(tc_threads());
    s.channel_step = warps;
    if (channels == 1) {
        s.first_channel = 0, s.index = tc_warp(), s.runs = warps;
        s.run_pixels = TC_WARP;
    } else {
        s.index = (tc_u32)tc_warp() / channels;
        s.runs = TC_MAX(warps / channels, 1);
        s.first_channel = s.index < s.runs ? tc_warp() - s.index * channels : channels;
        s.channel_step = s.runs > 1 ? channels : warps;
        s.run_pixels = TC_CEIL_DIV((tc_u32)columns, channels * s.runs);
    }
    s.columns = columns;
    s.rows = shared;
    s.totals = s.rows + ROWS * s.pitch;
    s.corners = s.totals + tc_threads();
    return s;
}

#define LOAD_TERMS(T)                                           \
    if (TC_PTX && rows >= LOADS_AT_ONCE) {                      \
        TC_UNROLL                                               \
        for (int i = 0; i < LOADS_AT_ONCE; i++, at += stride)   \
            terms[i] = *(TC_GLOBAL const T *)at;                \
    } else {                                                    \
        TC_UNROLL                                               \
        for (int i = 0; i < LOADS_AT_ONCE; i++, at += stride)   \
            terms[i] = i < rows ? *(TC_GLOBAL const T *)at : 0; \
    }

/* Rows past the last give zeros. */
TC_INLINE void load_terms(TC_GLOBAL const tc_u8 *at, tc_s64 stride, int rows, tc_integral_plan plan,
                          term *terms)
{
#if defined(TC_VARIANT_f64)
    if (plan.value_bytes == 4) {
        LOAD_TERMS(tc_f32)
    } else {
        LOAD_TERMS(tc_f64)
    }
#else
    if (SUM_BYTES == 4 || plan.value_bytes == 1) {
        LOAD_TERMS(tc_u8)
    } else if (plan.is_signed) {
        LOAD_TERMS(tc_s16)
    } else {
        LOAD_TERMS(tc_u16)
    }
#endif
}

/* Fills the thread's column of the step with running sums, and returns the last. */
TC_INLINE sum sum_column(const tile *t, const scanner *s, tc_integral_plan plan, tc_u32 y,
                         sum total)
{
    TC_LOCAL sum *column = s->rows + tc_thread();
    TC_NO_UNROLL
    for (tc_u32 row = y; row < y + ROWS; row += LOADS_AT_ONCE) {
        term terms[LOADS_AT_ONCE];
        load_terms(t->pixels + row * t->stride, t->stride, t->pixels ? t->rows - (int)row : 0, plan,
                   terms);
        if (TC_PTX && plan.term == TC_TERM_VALUE) {
            TC_UNROLL
            for (int i = 0; i < LOADS_AT_ONCE; i++, column += s->pitch)
                *column = total += (sum)terms[i];
        } else {
            TC_UNROLL
            for (int i = 0; i < LOADS_AT_ONCE; i++, column += s->pitch)
                *column = total += (sum)TC_INTEGRAL_TERM(plan.term, (signed_sum)terms[i]);
        }
    }
    return total;
}

TC_INLINE run run_of(const scanner *s, int channel)
{
    const int first = s->index * s->run_pixels * s->channels + channel;
    const int left = TC_MAX(s->columns - first, 0);
    const run r = {s->rows + tc_lane() * s->pitch + first,
                   TC_MIN(s->run_pixels,
                          s->channels == 1 ? left : (int)TC_CEIL_DIV((tc_u32)left, s->channels))};
    return r;
}

/* Adds a run to `total`, and may keep the running totals in its place. */
TC_INLINE sum scan_run_by(run r, int step, sum total, bool keep)
{
    TC_NO_UNROLL
    for (; r.count >= SUMS_AT_ONCE; r.count -= SUMS_AT_ONCE, r.first += SUMS_AT_ONCE * step) {
        sum own[SUMS_AT_ONCE];
        TC_UNROLL
        for (int i = 0; i < SUMS_AT_ONCE; i++)
            own[i] = r.first[i * step];
        TC_UNROLL
        for (int i = 0; i < SUMS_AT_ONCE; i++) {
            total += own[i];
            if (keep)
                r.first[i * step] = total;
        }
    }
    TC_NO_UNROLL
    for (; r.count > 0; r.count--, r.first += step) {
        total += *r.first;
        if (keep)
            *r.first = total;
    }
    return total;
}

TC_INLINE sum scan_run(const scanner *s, int channel, sum total, bool keep)
{
    const run r = run_of(s, channel);
    return s->channels == 1 ? scan_run_by(r, 1, total, keep)
                            : scan_run_by(r, s->channels, total, keep);
}

/* The totals that the warps before this one left for the lane's row and channel. */
TC_INLINE sum earlier_runs(const scanner *s, int channel)
{
    sum total = 0;
    TC_UNROLL
    for (int i = 0; i < MAX_THREADS / TC_WARP - 1; i++)
        if (i < s->index)
            total += s->totals[(i * s->channels + channel) * ROWS + tc_lane()];
    return total;
}

TC_INLINE TC_GLOBAL sum *side_edge(const tile *t, int channels, int strip, int channel)
{
    return t->sides + ((tc_s64)strip * channels + channel) * t->image_rows;
}

/* Leaves on the edges the tile's column sums, and its own integral down its right side. */
TC_KERNEL_UP_TO(MAX_THREADS, GROUPS_PER_UNIT)
tc_integral_sum_tiles(PARAMETERS TC_DYNAMIC_SHARED_PARAMETER(shared))
{
    TC_DYNAMIC_SHARED(shared);
    const tile t = FIND_TILE();
    const scanner s = lay_out_runs((TC_LOCAL sum *)shared, plan.slice_channels, t.own_columns);
    tc_await_previous_kernel();
    sum column = 0;
    for (tc_u32 y = 0; y < (tc_u32)(t.is_cut ? t.rows : 0); y += ROWS) {
        column = sum_column(&t, &s, plan, y, column);
        tc_barrier();
        /* With several runs to a channel, each warp has one channel; else it finishes its own. */
        sum total = 0;
        for (int c = s.first_channel; c < s.channels; c += s.channel_step) {
            total = scan_run(&s, c, 0, false);
            if (s.runs == 1 && (int)y + tc_lane() < t.rows)
                side_edge(&t, s.channels, t.strip, c)[t.y + y + tc_lane()] = total;
        }
        s.totals[tc_thread()] = total;
        tc_barrier();
        if (s.runs > 1 && s.index == s.runs - 1 && (int)y + tc_lane() < t.rows)
            side_edge(&t, s.channels, t.strip, s.first_channel)[t.y + y + tc_lane()] =
                earlier_runs(&s, s.first_channel) + total;
    }
    if (t.is_cut && tc_thread() < t.own_columns)
        t.tops[(tc_s64)t.band * t.table_columns + t.x + tc_thread()] = column;
}

#if defined(TC_VARIANT_u32)
#define RUN_BYTES (MAX_THREADS / TC_WARP)
#define WARP_ROWS (ROWS / BYTE_WARPS)
#define BYTE_WARPS (TC_BYTE_THREADS / TC_WARP)

/* Loads the lane's eight columns of a warp's rows, in words unless those would leave the rows. Bit
 * i of `wanted` says that column i is the tile's own. */
TC_INLINE void load_runs(TC_GLOBAL const tc_u8 *at, tc_s64 stride, int rows, bool by_words,
                         tc_u32 wanted, tc_u32x2 *runs)
{
    TC_UNROLL
    for (int r = 0; r < WARP_ROWS; r++)
        runs[r] = TC_MAKE2(tc_u32x2, 0, 0);
    if (by_words && rows >= WARP_ROWS) {
        TC_UNROLL
        for (int r = 0; r < WARP_ROWS; r++, at += stride) {
            const tc_u32 skew = (tc_u32)(size_t)at & 3;
            TC_GLOBAL const tc_u32 *words = (TC_GLOBAL const tc_u32 *)(at - skew);
            runs[r] = TC_MAKE2(tc_u32x2, tc_funnel_right(words[0], words[1], 8 * skew),
                               tc_funnel_right(words[1], words[2], 8 * skew));
        }
    } else if (wanted) {
        TC_NO_UNROLL
        for (int i = 0; i < 4; i++) {
            TC_UNROLL
            for (int r = 0; r < WARP_ROWS; r++) {
                runs[r].x |= (r < rows && (wanted >> i & 1) ? (tc_u32)at[r * stride + i] : 0)
                             << (8 * i);
                runs[r].y |= (r < rows && (wanted >> i & 16) ? (tc_u32)at[r * stride + i + 4] : 0)
                             << (8 * i);
            }
        }
    }
}

/* tc_integral_sum_tiles for the plain values of one channel of bytes, at a fraction of the
 * instructions: each warp takes a quarter of a step's rows, and each lane eight columns. */
TC_KERNEL_FITTING(TC_BYTE_THREADS, 9) tc_integral_sum_byte_tiles(PARAMETERS)
{
    TC_SHARED sum parts[ROWS * (TC_WARP + 1)], totals[ROWS];
    const tile t = FIND_TILE();
    const tc_view src = TC_VIEW(src, t.image);
    const int column = RUN_BYTES * tc_lane(), x = t.x + column - 1, top = WARP_ROWS * tc_warp();
    const int own = TC_CLAMP(t.own_columns - column, 0, RUN_BYTES);
    const tc_u32 wanted = ((1 << own) - 1) & (x < 0 ? ~1u : ~0u);
    const bool by_words = own == RUN_BYTES && x >= 3 && x < src.width - RUN_BYTES - 3;
    tc_await_previous_kernel();

    sum columns[RUN_BYTES] = {0}, above = 0;
    for (tc_u32 y = 0; y < (tc_u32)(t.is_cut ? t.rows : 0); y += ROWS) {
        tc_u32x2 runs[WARP_ROWS];
        load_runs(TC_ROW(const tc_u8, src, src, (tc_s64)t.y + y + top) + x, src.stride,
                  t.rows - (int)y - top, by_words, wanted, runs);
        sum running = 0;
        TC_UNROLL
        for (int r = 0; r < WARP_ROWS; r++) {
            TC_UNROLL
            for (int i = 0; i < RUN_BYTES; i++)
                columns[i] =
                    tc_dot4_u8(i < 4 ? runs[r].x : runs[r].y, 1 << (i % 4 * 8), columns[i]);
            running = tc_dot4_u8(runs[r].x, 0x01010101, tc_dot4_u8(runs[r].y, 0x01010101, running));
            parts[(top + r) * (TC_WARP + 1) + tc_lane()] = running;
        }
        tc_barrier();
        if (tc_warp() == 0) {
            const run row = {parts + tc_lane() * (TC_WARP + 1), TC_WARP};
            totals[tc_lane()] = scan_run_by(row, 1, 0, false);
        }
        tc_barrier();
        sum side = above + totals[tc_lane()];
        TC_UNROLL
        for (int last = WARP_ROWS - 1; last < ROWS; last += WARP_ROWS) {
            side += last < tc_lane() ? totals[last] : 0;
            above += totals[last];
        }
        if (tc_thread() < TC_MIN(t.rows - (int)y, ROWS))
            side_edge(&t, 1, t.strip, 0)[t.y + y + tc_lane()] = side;
    }

    TC_UNROLL
    for (int i = 0; i < RUN_BYTES; i++)
        parts[tc_warp() * MAX_THREADS + column + i] = columns[i];
    tc_barrier();
    for (int i = tc_thread(); t.is_cut && i < t.own_columns; i += TC_BYTE_THREADS) {
        const run down = {parts + i, BYTE_WARPS};
        t.tops[(tc_s64)t.band * t.table_columns + t.x + i] =
            scan_run_by(down, MAX_THREADS, 0, false);
    }
}
#endif

/* Adds to each edge those above it, or to its left. */
TC_KERNEL(TC_EDGE_THREADS) tc_integral_scan_edges(PARAMETERS)
{
    const tc_part part = TC_PART(spread, tc_group_x());
    const tc_integral_tiling tiling = tiling_of(plan, tilings, part.image);
    const tc_s64 side_lines = (tc_s64)TC_VIEW(src, part.image).height * plan.slice_channels;
    const tc_u32 slice_groups = (tc_u32)TC_CEIL_DIV(tiling.columns + side_lines, TC_EDGE_THREADS);
    const tc_s64 line = (tc_s64)(part.index % slice_groups) * TC_EDGE_THREADS + tc_thread();
    const bool on_top = line < tiling.columns;
    const tc_s64 step = on_top ? tiling.columns : side_lines;
    TC_GLOBAL sum *at = edges + tiling.first_edge + part.index / slice_groups * tiling.slice_edges +
                        line + (on_top ? 0 : (tc_s64)(tiling.bands - 1) * tiling.columns);
    tc_await_previous_kernel();
    if (line >= tiling.columns + side_lines)
        return;
    sum total = 0;
    /* No tile comes after the last. */
    for (int left = (on_top ? tiling.bands : tiling.strips) - 1; left > 0; left -= EDGES_AT_ONCE) {
        sum own[EDGES_AT_ONCE];
        TC_UNROLL
        for (int i = 0; i < EDGES_AT_ONCE; i++)
            own[i] = i < left ? at[i * step] : 0;
        TC_UNROLL
        for (int i = 0; i < EDGES_AT_ONCE; i++, at += step) {
            total += own[i];
            if (i < left)
                *at = total;
        }
    }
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

TC_INLINE void store_entry(TC_GLOBAL tc_u8 *row, int value, sum total, int entry)
{
    if (entry == TC_ENTRY_SUM)
        ((TC_GLOBAL sum *)row)[value] = total;
    else if (entry == TC_ENTRY_F32)
        ((TC_GLOBAL tc_f32 *)row)[value] = (tc_f32)(signed_sum)total;
#if SUM_BYTES == 8 && !TC_PIXEL_IS_FLOAT
    else
        ((TC_GLOBAL tc_u64 *)row)[value] = tc_f64_bits_of_s64(total);
#endif
}

/* Each row begins and ends with a sector, unless it is at the table's side. */
TC_INLINE void store_rows_as(const tile *t, const scanner *s, TC_GLOBAL tc_u8 *top, tc_s64 stride,
                             int rows, int entry)
{
    const int entry_bytes = entry == TC_ENTRY_F32 ? 4 : SUM_BYTES, warps = tc_threads() / TC_WARP;
    TC_GLOBAL tc_u8 *row = top + tc_warp() * stride + (tc_s64)t->x * entry_bytes;
    TC_LOCAL const sum *from = s->rows + tc_warp() * s->pitch;
    TC_NO_UNROLL
    for (int r = tc_warp(); r < rows; r += warps, row += warps * stride, from += warps * s->pitch) {
        const int shift = (int)(-(tc_u32)(size_t)row % TC_SECTOR_BYTES / entry_bytes);
        const tc_u32 end = TC_MIN(t->own_columns + shift, t->columns);
        const int first =
            tc_lane() +
            (t->strip == 0 && shift > 0 ? shift - TC_SECTOR_BYTES / entry_bytes : shift);
        TC_UNROLL
        for (int i = 0; i < MAX_THREADS; i += TC_WARP)
            if ((tc_u32)(first + i) < end)
                store_entry(row + (tc_s64)first * entry_bytes, i, (from + first)[i], entry);
        if (t->strip == 0 && first + MAX_THREADS < (int)end)
            store_entry(row, first + MAX_THREADS, from[first + MAX_THREADS], entry);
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
    } else if (SUM_BYTES == 8 && !TC_PIXEL_IS_FLOAT) {
        store_rows_as(t, s, top, stride, rows, TC_ENTRY_F64);
    }
}

TC_KERNEL_UP_TO(MAX_THREADS, GROUPS_PER_UNIT)
tc_integral_write_tiles(PARAMETERS, TC_IMAGES_PARAMETERS(dst) TC_DYNAMIC_SHARED_PARAMETER(shared))
{
    TC_DYNAMIC_SHARED(shared);
    const tile t = FIND_TILE();
    const scanner s = lay_out_runs((TC_LOCAL sum *)shared, plan.slice_channels, t.columns);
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
