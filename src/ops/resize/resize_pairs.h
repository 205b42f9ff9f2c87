/* Narrow cells of integers are summed along the rows first. Each lane looks up two of its taps at a
 * time, and weighs them exactly. The sums of a few vectors of a band's rows stay in the first
 * cache, until they are summed down. */
#ifndef TC_OPS_RESIZE_PAIRS_H
#define TC_OPS_RESIZE_PAIRS_H

#include <stdlib.h>

#include "core/host_memory.h"
#include "cpu/ahead.h"
#include "cpu/lookup.h"
#include "ops/resize/resize_vectors.h"

#if !TC_PIXEL_IS_FLOAT && TC_HAS_LOOKUP

#define MAX_PAIRS 4
#define PART_LANES (LANES / TC_LOOKUP_PARTS)
#define VECTORS_AT_ONCE 4
/* A band has up to so many rows of the output, and about so many of the source. */
#define PAIR_BAND_ROWS 32
#define MAX_SOURCE_ROWS 96
/* Cells this tall are left to the bands, if they would fill only a few lanes here. */
#define TALL_CELL 16
/* Places in a band, in units, stay below 2^24, and so divide exactly as floats. */
#define MAX_BAND_STEP (1 << 18)

/* Two neighbouring taps for each value of a vector of the output. */
typedef struct tap_pair {
    tc_vu8 places;
    tc_vs16 weights; /* in units */
    int offsets[TC_LOOKUP_PARTS];
} tap_pair;

typedef struct pair_table {
    const tc_resize_task *task;
    int first_value, values, vectors;
    int pairs, windows; /* the most that any vector needs */
    bool shared;        /* a vector's pairs all lie in the windows of its first */
    size_t pitch, row_bytes;
    tap_pair *entries; /* `pitch` for each vector */
} pair_table;

static size_t pair_scratch_bytes(size_t values)
{
    return TC_CEIL_DIV(values, LANES) * MAX_PAIRS * sizeof(tap_pair);
}

/* A cell in each lane, measured from the first tap of an earlier one. */
typedef struct lane_cells {
    tc_vs32 start, end;  /* in units */
    tc_vs32 first, last; /* taps */
} lane_cells;

TC_INLINE lane_cells cells_after(const tc_resize_axis *axis, tc_cell earlier, tc_vs32 later)
{
    const int unit = (int)axis->unit, step = (int)axis->step;
    const tc_s64 to_end = TC_MIN((tc_s64)(axis->pixels - earlier.first) * unit, INT32_MAX);
    const tc_vs32 start = later * step + (int)earlier.lead;
    const tc_vs32 end = tc_vmin_s32(start + step, tc_vsplat_s32((int)to_end));
    return (lane_cells){start, end, tc_vtruncate_s32(tc_vconvert_f32(start) / (float)unit),
                        tc_vtruncate_s32(tc_vconvert_f32(end - 1) / (float)unit)};
}

/* How many units of the pixels that begin at `from` lie in the cells. */
TC_INLINE tc_vs32 overlaps(const lane_cells *cells, tc_vs32 from, int unit)
{
    return tc_vmax_s32(tc_vmin_s32(cells->end, from + unit) - tc_vmax_s32(cells->start, from),
                       (tc_vs32){});
}

TC_INLINE int most_taps(const lane_cells *cells, int at_least)
{
    while (tc_vmask_bits_32(cells->last - cells->first >= at_least))
        at_least++;
    return at_least;
}

/* In each lane, the least of its part's. */
TC_INLINE tc_vs32 least_of_parts(tc_vs32 v)
{
    TC_UNROLL
    for (int flip = PART_LANES / 2; flip > 0; flip /= 2)
        v = tc_vmin_s32(v, (tc_vs32)tc_vshuffle_u32((tc_vu32)v, (tc_vu32)v, tc_viota_s32() ^ flip));
    return v;
}

/* `columns` are the row's values under the lanes' tap 0. A lane that has run out of taps repeats
 * its last, with no weight. Returns whether the taps lie close enough together. */
TC_INLINE bool weigh_pair(const pair_table *table, const lane_cells *cells, tc_vs32 columns,
                          int index, tap_pair *pair)
{
    const int channels = table->task->src.channels, unit = (int)table->task->plan.x.unit;
    const int row_values = (int)(table->row_bytes / TC_PIXEL_BYTES);
    const int window = TC_LOOKUP_BYTES / TC_PIXEL_BYTES;
    const tc_vs32 tap = cells->first + 2 * index;
    tc_vs32 left = columns + tc_vmin_s32(tap, cells->last) * channels;
    tc_vs32 right = columns + tc_vmin_s32(tap + 1, cells->last) * channels;
    const tc_vs32 latest = tc_vsplat_s32(TC_MAX(row_values - table->windows * window, 0));
    const tc_vs32 earliest = table->shared ? columns + cells->first * channels : left;
    const tc_vs32 origins = tc_vmin_s32(least_of_parts(earliest), latest);
    left -= origins, right -= origins;
    for (int part = 0; part < TC_LOOKUP_PARTS; part++)
        pair->offsets[part] = origins[part * PART_LANES] * TC_PIXEL_BYTES;
    const tc_vu32 both = (tc_vu32)left | (tc_vu32)right << 16;
    pair->places = (tc_vu8)(TC_PIXEL_BYTES == 1 ? both + TC_LOOKUP_ZERO * 0x01000100u
                                                : both * 0x202 + 0x01000100);
    pair->weights = (tc_vs16)(overlaps(cells, tap * unit, unit) |
                              overlaps(cells, tap * unit + unit, unit) << 16);
    return !tc_vmask_bits_32(right >= table->windows * window);
}

/* Lanes past the last value repeat it. */
static bool fill_pair_table(pair_table *table)
{
    const tc_resize_axis *axis = &table->task->plan.x;
    const int channels = table->task->src.channels;
    int taps = 1;
    for (int v = 0; v < table->vectors; v++) {
        const int value = table->first_value + v * LANES, last = table->values - 1 - v * LANES;
        const tc_vs32 values = tc_vmin_s32(tc_viota_s32(), tc_vsplat_s32(last)) + value % channels;
        const tc_vs32 later = tc_vtruncate_s32((tc_vconvert_f32(values) + 0.5f) / (float)channels);
        const tc_cell first = tc_cell_at(*axis, (tc_u32)(value / channels));
        const lane_cells cells = cells_after(axis, first, later);
        const tc_vs32 columns = (first.first - later) * channels + values;
        taps = most_taps(&cells, taps);
        tap_pair *pairs = &table->entries[(size_t)v * table->pitch];
        for (int i = 0; i < (int)table->pitch; i++)
            if (!weigh_pair(table, &cells, columns, i, &pairs[i]))
                return false;
    }
    table->pairs = TC_CEIL_DIV(taps, 2);
    return true;
}

/* Weights and their sums fit 16 bits, and offsets 32. */
static bool lay_out_pairs(const tc_resize_task *task, void *scratch, pair_table *table)
{
    const tc_resize_axis *x = &task->plan.x, *y = &task->plan.y;
    *table = (pair_table){.task = task,
                          .first_value = task->x * task->src.channels,
                          .values = task->width * task->src.channels,
                          .pitch = (size_t)TC_CEIL_DIV(x->piece_taps, 2),
                          .row_bytes = (size_t)tc_row_bytes(&task->src),
                          .entries = scratch};
    if (tc_has_pieces(task->plan) || table->pitch > MAX_PAIRS ||
        TC_MAX(x->step, x->unit) > INT16_MAX || TC_MAX(y->step, y->unit) > MAX_BAND_STEP ||
        (table->values < LANES / 4 && y->whole >= TALL_CELL) || task->src.channels > INT16_MAX ||
        table->row_bytes < TC_MIN_LOOKUP_ROW || table->row_bytes > INT32_MAX)
        return false;
    table->vectors = (table->values - 1) / LANES + 1;
    for (int attempt = 1; attempt <= TC_MAX_LOOKUP_WINDOWS + 1; attempt++) {
        table->windows = TC_MIN(attempt, TC_MAX_LOOKUP_WINDOWS);
        table->shared = attempt <= TC_MAX_LOOKUP_WINDOWS;
        if (fill_pair_table(table))
            return true;
    }
    return false;
}

/* Every row of a band is given as many taps as any needs, some with a weight of zero. */
typedef struct pair_band {
    int y, rows, taps;
    const char *source;
    int source_rows;
    tc_s32 firsts[PAIR_BAND_ROWS];
    tc_f32 weights[TC_MAX_PIECE_TAPS][PAIR_BAND_ROWS]; /* in units */
} pair_band;

typedef reals row_sums[VECTORS_AT_ONCE];

static void start_pair_band(const tc_resize_task *task, int y, int rows, pair_band *b)
{
    const tc_resize_axis *axis = &task->plan.y;
    const int unit = (int)axis->unit;
    const tc_cell top = tc_cell_at(*axis, (tc_u32)y),
                  bottom = tc_cell_at(*axis, (tc_u32)(y + rows - 1));
    const int source_rows = bottom.first + bottom.taps - top.first;
    lane_cells cells[PAIR_BAND_ROWS / LANES];
    int taps = top.taps;
    for (int r = 0; r < rows; r += LANES) {
        cells[r / LANES] =
            cells_after(axis, top, tc_vmin_s32(tc_viota_s32() + r, tc_vsplat_s32(rows - 1)));
        taps = most_taps(&cells[r / LANES], taps);
    }
    for (int r = 0; r < rows; r += LANES) {
        const tc_vs32 firsts =
            tc_vmin_s32(cells[r / LANES].first, tc_vsplat_s32(source_rows - taps));
        tc_vstore_s32(b->firsts + r, firsts);
        tc_vs32 from = firsts * unit;
        for (int tap = 0; tap < taps; tap++, from += unit)
            tc_vstore_f32(b->weights[tap] + r,
                          tc_vconvert_f32(overlaps(&cells[r / LANES], from, unit)));
    }
    b->y = y, b->rows = rows, b->taps = taps;
    b->source = tc_row(&task->src, top.first), b->source_rows = source_rows;
}

/* Sums one vector of each of the band's source rows. */
TC_INLINE void sum_across(const pair_table *table, const pair_band *b, const tap_pair *entries,
                          ptrdiff_t ahead, int count, int windows, bool shared, reals *sums)
{
    /* The instruction is for signed values. */
    const tc_vs16 shift = tc_vsplat_s16(TC_PIXEL_BYTES == 2 && !TC_PIXEL_IS_SIGNED ? INT16_MIN : 0);
    tc_vs32 unshifting = {};
    tap_pair pairs[MAX_PAIRS]; /* in registers */
    TC_UNROLL
    for (int i = 0; i < count; i++) {
        pairs[i].places = entries[i].places, pairs[i].weights = entries[i].weights;
        memcpy(pairs[i].offsets, entries[i].offsets, sizeof pairs[i].offsets);
        if (shift[0])
            unshifting -= tc_vdot2_s16(shift, pairs[i].weights);
    }
    const ptrdiff_t stride = table->task->src.stride;
    const size_t bytes = table->row_bytes;
    const char *row = b->source;
    ahead += pairs[0].offsets[0];
    TC_UNROLL_BY(2)
    for (int left = b->source_rows; left > 0; left--, row += stride, sums += VECTORS_AT_ONCE) {
        for (int at = 0; at < windows * TC_VECTOR_BYTES; at += TC_CACHE_LINE)
            tc_prefetch(row, ahead + at);
        tc_vs32 sum = unshifting;
        for (int i = 0; i < count; i++) {
            const tc_vu8 taps = tc_vlook_up(row, bytes, pairs[shared ? 0 : i].offsets, windows,
                                            pairs[i].places, TC_PIXEL_BYTES == 1);
            sum += tc_vdot2_s16((tc_vs16)taps ^ shift, pairs[i].weights);
        }
        *sums = tc_vconvert_f32(sum);
    }
}

TC_INLINE void sum_band_across(const pair_table *table, const pair_band *b, int first, int vectors,
                               ptrdiff_t ahead, int windows, bool shared, row_sums *sums)
{
    for (int v = 0; v < vectors; v++) {
        const tap_pair *pairs = &table->entries[(size_t)(first + v) * table->pitch];
        TC_UNROLL
        for (int count = 1; count <= MAX_PAIRS; count++)
            if (table->pairs == count)
                sum_across(table, b, pairs, ahead, count, windows, shared, &sums[0][v]);
    }
}

/* Stores the first `bytes` of 1, 2 or 4 vectors of pixels. */
TC_INLINE void store_lanes(const tc_vs32 *pixels, int vectors, size_t bytes, char *to)
{
    const tc_vs32 a = pixels[0], b = pixels[1 % vectors], c = pixels[2 % vectors],
                  d = pixels[3 % vectors];
    if (TC_PIXEL_BYTES == 2 && vectors == 4) {
        tc_vstore_u8(to, tc_vnarrow_s32_as_16(a, b, TC_PIXEL_IS_SIGNED));
        to += TC_VECTOR_BYTES, bytes -= TC_VECTOR_BYTES;
    }
    const tc_vu8 last = TC_PIXEL_BYTES == 1 ? tc_vnarrow_s32_as_u8(a, b, c, d)
                                            : tc_vnarrow_s32_as_16(c, d, TC_PIXEL_IS_SIGNED);
    if (TC_X86_LEVEL != 3 && bytes == TC_VECTOR_BYTES)
        tc_vstore_u8(to, last);
    else
        tc_vstore_first_u8(to, last, bytes);
}

TC_INLINE void sum_down(const tc_resize_task *task, const pair_band *restrict b,
                        row_sums *restrict across, int value, int values, int vectors, int taps)
{
    const tc_resize_plan *plan = &task->plan;
    const tc_f32 scale = plan->scale / ((float)plan->x.unit * (float)plan->y.unit),
                 bias = plan->bias;
    const ptrdiff_t stride = task->dst.stride;
    char *to = (char *)tc_row(&task->dst, b->y) + (size_t)value * TC_PIXEL_BYTES;
    const ptrdiff_t ahead = output_lookahead(task, value - task->x * task->dst.channels, b->rows);
    for (int r = 0, rows = b->rows; r < rows; r++, to += stride) {
        row_sums *from = across + b->firsts[r];
        for (int at = 0; at < vectors * LANES * TC_PIXEL_BYTES; at += TC_CACHE_LINE)
            tc_prefetch(to, ahead + at);
        row_sums sums;
        TC_UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = from[0][v] * b->weights[0][r];
        for (int tap = 1; tap < taps; tap++) {
            TC_UNROLL
            for (int v = 0; v < vectors; v++)
                sums[v] = multiply_add(from[tap][v], splat(b->weights[tap][r]), sums[v]);
        }
        tc_vs32 pixels[VECTORS_AT_ONCE];
        TC_UNROLL
        for (int v = 0; v < vectors; v++)
            pixels[v] = finish_whole_cells(sums[v], scale, bias);
        store_lanes(pixels, vectors, (size_t)values * TC_PIXEL_BYTES, to);
    }
}

TC_INLINE void sum_vectors_down(const tc_resize_task *task, const pair_band *b, row_sums *across,
                                int value, int values, int vectors)
{
    TC_UNROLL
    for (int taps = 1; taps <= 4; taps++)
        if (b->taps == taps)
            sum_down(task, b, across, value, values, vectors, taps);
    if (b->taps > 4)
        sum_down(task, b, across, value, values, vectors, b->taps);
}

static void sum_band_down(const tc_resize_task *task, const pair_band *b, row_sums *across,
                          int value, int values)
{
    if (values <= LANES) {
        sum_vectors_down(task, b, across, value, values, 1);
    } else if (values <= 2 * LANES) {
        sum_vectors_down(task, b, across, value, values, 2);
    } else {
        for (int row = 0; values <= 3 * LANES && row < b->source_rows; row++)
            across[row][3] = splat(0);
        sum_vectors_down(task, b, across, value, values, 4);
    }
}

/* Stores again, one by one, those of the values whose cells the image's end clips. */
static void store_clipped_values(const tc_resize_task *task, const pair_band *b, row_sums *across,
                                 int value, int values)
{
    const tc_resize_plan *plan = &task->plan;
    const int whole_values = plan->x.whole_cells * task->src.channels - value;
    if (values <= whole_values && b->y + b->rows <= plan->y.whole_cells)
        return;
    for (int r = 0; r < b->rows; r++) {
        for (int i = b->y + r < plan->y.whole_cells ? TC_MAX(whole_values, 0) : 0; i < values;
             i++) {
            tc_f32 sum = 0;
            for (int tap = 0; tap < b->taps; tap++)
                sum += across[b->firsts[r] + tap][i / LANES][i % LANES] * b->weights[tap][r];
            store_cell(task, value + i, b->y + r,
                       sum / ((float)plan->x.unit * (float)plan->y.unit));
        }
    }
}

static void make_pair_band(const pair_table *table, const pair_band *b)
{
    const tc_resize_task *task = table->task;
    const ptrdiff_t first = table->entries[0].offsets[0];
    const ptrdiff_t bytes =
        TC_MIN(table->entries[(size_t)(table->vectors - 1) * table->pitch].offsets[0] +
                   (ptrdiff_t)table->windows * TC_VECTOR_BYTES,
               (ptrdiff_t)table->row_bytes) -
        first;
    tc_prefetch_row_ends(b->source + first, bytes, task->src.stride, b->source_rows,
                         b->source_rows);
    for (int v = 0; v < table->vectors; v += VECTORS_AT_ONCE) {
        const ptrdiff_t at = table->entries[(size_t)v * table->pitch].offsets[0] - first;
        const ptrdiff_t ahead =
            lookahead_in_band(at, SOURCE_LOOKAHEAD_BYTES, bytes, b->source_rows * task->src.stride);
        const int vectors = TC_MIN(table->vectors - v, VECTORS_AT_ONCE);
        const int values = TC_MIN(table->values - v * LANES, VECTORS_AT_ONCE * LANES);
        row_sums across[MAX_SOURCE_ROWS + 1];
        if (!table->shared)
            sum_band_across(table, b, v, vectors, ahead, TC_MAX_LOOKUP_WINDOWS, false, across);
        else if (table->windows == 1)
            sum_band_across(table, b, v, vectors, ahead, 1, true, across);
        else
            sum_band_across(table, b, v, vectors, ahead, TC_MAX_LOOKUP_WINDOWS, true, across);
        sum_band_down(task, b, across, table->first_value + v * LANES, values);
        store_clipped_values(task, b, across, table->first_value + v * LANES, values);
    }
}

/* Rows that share a set of the cache are limited to its ways.
 * Processors without AVX-512 follow fewer streams, which matters if reading is the main work. */
static tc_u32 rows_side_by_side(int64_t stride, tc_resize_axis down)
{
    if (stride <= SHORT_ROW_BYTES)
        return MAX_SOURCE_ROWS;
    if (tc_rows_share_sets(stride, 2048))
        return TC_X86_LEVEL == 2 && tc_rows_share_sets(stride, 4096) ? 8 : 12;
    return TC_X86_LEVEL == 2 && stride > 2048 && down.step > 2 * down.unit ? 16 : 32;
}

/* Returns whether it could. */
static bool make_pairs(const tc_resize_task *task, void *scratch)
{
    pair_table table;
    if (!lay_out_pairs(task, scratch, &table))
        return false;
    const tc_u32 most = rows_side_by_side(llabs(task->src.stride), task->plan.y);
    const int fitting = (int)(most * task->plan.y.unit / task->plan.y.step);
    const int rows = TC_CLAMP(fitting, 1, (int)TC_MIN(most, PAIR_BAND_ROWS));
    for (int64_t done = 0; done < task->height; done += rows) {
        pair_band b;
        start_pair_band(task, (int)(task->y + done), (int)TC_MIN(task->height - done, rows), &b);
        make_pair_band(&table, &b);
    }
    return true;
}

#else

static size_t pair_scratch_bytes([[maybe_unused]] size_t values)
{
    return 0;
}

static bool make_pairs([[maybe_unused]] const tc_resize_task *task, [[maybe_unused]] void *scratch)
{
    return false;
}

#endif

#endif
