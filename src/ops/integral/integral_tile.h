/* A group's tile, and the sums down its columns and along its rows. */
#ifndef TC_OPS_INTEGRAL_TILE_H
#define TC_OPS_INTEGRAL_TILE_H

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
#define GROUPS_PER_UNIT (SUM_BYTES == 4 ? 4 : TC_PIXEL_IS_FLOAT ? 5 : 6)
#define LOADS_AT_ONCE (TC_PTX ? 128 / (int)sizeof(term) : 8)
#define SUMS_AT_ONCE 8
#define EDGES_AT_ONCE (TC_PTX ? TC_SHORT_LINE_EDGES : 4)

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
    tc_divisor by_channels;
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

/* Of a slice. */
TC_INLINE int table_columns(tc_integral_plan plan, tc_view src)
{
    return (src.width + 1) * plan.slice_channels;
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

/* Narrow values leave few bytes under way, so the launch that first reads them fetches ahead. */
typedef enum prefetching { NO_TILES, CUT_TILES, UNCUT_TILES } prefetching;

TC_INLINE tile find_tile(PARAMETERS, int number, prefetching which)
{
    const tc_part part = TC_PART(spread, number);
    const tc_view src = TC_VIEW(src, part.image);
    const tc_integral_tiling tiling = tiling_of(plan, tilings, part.image);
    const tc_u32 line = tc_divide(part.index, tiling.by_strips);
    const tc_u32 slice = line < (tc_u32)tiling.bands ? 0 : line / tiling.bands;
    const int columns = table_columns(plan, src);
    tile t;
    t.image = part.image;
    t.strip = part.index - line * tiling.strips;
    t.band = line - slice * tiling.bands;
    t.first_channel = slice * TC_SLICE_CHANNELS;
    t.is_cut = tiling.slice_edges > 0;
    t.x = t.strip * plan.strip_columns;
    t.columns = TC_MIN(tc_threads(), columns - t.x);
    t.own_columns = t.strip == tiling.strips - 1 ? columns - t.x : plan.strip_columns;
    t.y = t.band * tiling.band_rows;
    t.rows = TC_MIN(tiling.band_rows, src.height - t.y);
    t.band_rows = tiling.band_rows;
    t.table_columns = columns;
    t.image_rows = src.height;

    const int value =
        tc_thread() < t.columns ? value_of_column(plan, t.first_channel, t.x + tc_thread()) : -1;
    const tc_s64 column = (tc_s64)(value - plan.channels) * plan.value_bytes;
    t.pixels = value < plan.channels ? 0 : TC_ROW(const tc_u8, src, src, t.y) + column;
    t.stride = src.stride;
    const int first = TC_MAX(t.x - plan.channels, 0), end = t.x + t.columns - plan.channels;
    if (!TC_PIXEL_IS_FLOAT && which == (t.is_cut ? CUT_TILES : UNCUT_TILES) &&
        plan.channels <= TC_SLICE_CHANNELS)
        tc_prefetch_rows(TC_ROW(const tc_u8, src, src, t.y) + (tc_s64)first * plan.value_bytes,
                         src.stride, (end - first) * plan.value_bytes, t.rows);
    t.tops = edges + tiling.first_edge + slice * tiling.slice_edges;
    t.sides = t.tops + (tc_s64)tiling.bands * columns;
    return t;
}

#define FIND_TILE(number, which)                                                                 \
    find_tile(src_base, src_views, src_table, plan, tilings, edges, spread_parts, spread_starts, \
              number, which)

TC_INLINE scanner lay_out_runs(TC_LOCAL sum *shared, tc_integral_plan plan, int columns)
{
    const int channels = plan.slice_channels;
    const tc_u32 warps = tc_threads() / TC_WARP;
    scanner s;
    s.channels = channels, s.by_channels = plan.by_slice_channels;
    s.pitch = TC_TILE_PITCH(tc_threads());
    s.channel_step = warps;
    if (channels == 1) {
        s.first_channel = 0, s.index = tc_warp(), s.runs = warps;
        s.run_pixels = TC_WARP;
    } else {
        s.index = tc_divide(tc_warp(), s.by_channels);
        s.runs = TC_MAX(tc_divide(warps, s.by_channels), 1);
        s.first_channel = s.index < s.runs ? tc_warp() - s.index * channels : channels;
        s.channel_step = s.runs > 1 ? channels : warps;
        s.run_pixels = TC_CEIL_DIV((tc_u32)columns, channels * s.runs);
    }
    s.columns = columns;
    s.totals = (TC_LOCAL sum *)tc_uniform_address(shared);
    s.rows = s.totals + tc_threads();
    s.corners = s.rows + ROWS * s.pitch;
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
                   TC_MIN(s->run_pixels, (int)tc_divide(left + s->channels - 1, s->by_channels))};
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

#endif
