/* Narrow cells of integers are summed along the rows first. Each lane looks up two of its taps at a
 * time, and weighs them exactly. The sums down a band's rows then stay in registers. */
#ifndef TC_OPS_RESIZE_PAIRS_H
#define TC_OPS_RESIZE_PAIRS_H

#include "core/host_memory.h"
#include "cpu/lookup.h"
#include "ops/resize/resize_vectors.h"

#if !TC_PIXEL_IS_FLOAT && TC_HAS_LOOKUP

#define MAX_PAIRS 4
#define VECTORS_AT_ONCE 2
#define PART_LANES (LANES / TC_LOOKUP_PARTS)
/* Of the source, in a band. */
#define PAIR_BAND_ROWS 24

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
    size_t pitch, row_bytes;
    tap_pair *entries; /* `pitch` for each vector */
} pair_table;

static size_t pair_scratch_bytes(size_t values)
{
    return TC_CEIL_DIV(values, LANES) * MAX_PAIRS * sizeof(tap_pair);
}

/* The last vector overlaps the one before it. */
TC_INLINE int value_of_vector(const pair_table *table, int vector)
{
    return table->first_value + TC_MIN(vector * LANES, TC_MAX(table->values - LANES, 0));
}

/* Where each lane's taps begin among the row's values, and their weights. */
typedef struct lane_taps {
    tc_vs32 first, count, head, tail;
} lane_taps;

/* Lanes past the first `count` repeat the last of those. */
static lane_taps taps_of_lanes(const tc_resize_task *task, int value, int count)
{
    const tc_resize_axis axis = task->plan.x;
    const int channels = task->src.channels;
    const tc_vs32 values = tc_vmin_s32(tc_viota_s32(), tc_vsplat_s32(count - 1)) + value % channels;
    const tc_vs32 later = tc_vtruncate_s32((tc_vconvert_f32(values) + 0.5f) / (float)channels);
    const tc_cell first = tc_cell_at(axis, (tc_u32)(value / channels));
    const int unit = (int)axis.unit, step = (int)axis.step;
    /* In units from the first cell's first tap. Such small numbers divide exactly as floats. */
    const tc_vs32 start = later * step + (int)first.lead;
    const int left = TC_MIN(axis.pixels - first.first, LANES * 2 * MAX_PAIRS + 1);
    const tc_vs32 end = tc_vmin_s32(start + step, tc_vsplat_s32(left * unit));
    const tc_vs32 head = tc_vtruncate_s32(tc_vconvert_f32(start) / (float)unit);
    const tc_vs32 tail = tc_vtruncate_s32(tc_vconvert_f32(end - 1) / (float)unit);
    return (lane_taps){(first.first + head - later) * channels + values, tail - head + 1,
                       tc_vmin_s32((head + 1) * unit, end) - start, end - tail * unit};
}

/* A lane that has run out of taps repeats its last, with no weight. */
TC_INLINE void find_tap(const lane_taps *taps, int index, int channels, int unit, tc_vs32 *column,
                        tc_vs32 *weight)
{
    const tc_vs32 last = taps->count - 1;
    *column = taps->first + tc_vmin_s32(tc_vsplat_s32(index), last) * channels;
    *weight = index == 0 ? taps->head : ((index < last) & unit) | ((index == last) & taps->tail);
}

/* In each lane, the least of its part's. */
TC_INLINE tc_vs32 least_of_parts(tc_vs32 v)
{
    TC_UNROLL
    for (int flip = PART_LANES / 2; flip > 0; flip /= 2)
        v = tc_vmin_s32(v, (tc_vs32)tc_vshuffle_u32((tc_vu32)v, (tc_vu32)v, tc_viota_s32() ^ flip));
    return v;
}

/* Returns whether the taps lie close enough together. */
static bool weigh_pair(pair_table *table, const lane_taps *taps, int index, tap_pair *pair)
{
    const int channels = table->task->src.channels, unit = (int)table->task->plan.x.unit;
    const int row_values = (int)(table->row_bytes / TC_PIXEL_BYTES);
    const int window = TC_LOOKUP_BYTES / TC_PIXEL_BYTES;
    tc_vs32 left, right, left_weight, right_weight;
    find_tap(taps, 2 * index, channels, unit, &left, &left_weight);
    find_tap(taps, 2 * index + 1, channels, unit, &right, &right_weight);
    const tc_vs32 latest = tc_vsplat_s32(TC_MAX(row_values - table->windows * window, 0));
    const tc_vs32 origins = tc_vmin_s32(least_of_parts(left), latest);
    left -= origins, right -= origins;
    for (int part = 0; part < TC_LOOKUP_PARTS; part++)
        pair->offsets[part] = origins[part * PART_LANES] * TC_PIXEL_BYTES;
    const tc_vu32 columns = (tc_vu32)left | (tc_vu32)right << 16;
    pair->places = (tc_vu8)(TC_PIXEL_BYTES == 1 ? columns + TC_LOOKUP_ZERO * 0x01000100u
                                                : columns * 0x202 + 0x01000100);
    pair->weights = (tc_vs16)(left_weight | right_weight << 16);
    return !tc_vmask_bits_32(right >= table->windows * window);
}

static bool fill_pair_table(pair_table *table)
{
    for (int v = 0; v < table->vectors; v++) {
        const lane_taps taps = taps_of_lanes(table->task, value_of_vector(table, v), table->values);
        for (int i = 0; i < (int)table->pitch; i++) {
            if (tc_vmask_bits_32(taps.count > 2 * i))
                table->pairs = TC_MAX(table->pairs, i + 1);
            if (!weigh_pair(table, &taps, i, &table->entries[(size_t)v * table->pitch + (size_t)i]))
                return false;
        }
    }
    return true;
}

/* Weights and their sums fit 16 bits, and offsets 32. */
static bool lay_out_pairs(const tc_resize_task *task, void *scratch, pair_table *table)
{
    const tc_resize_axis *axis = &task->plan.x;
    *table = (pair_table){.task = task,
                          .first_value = task->x * task->src.channels,
                          .values = task->width * task->src.channels,
                          .pitch = (size_t)TC_CEIL_DIV(axis->piece_taps, 2),
                          .row_bytes = (size_t)tc_row_bytes(&task->src),
                          .entries = scratch};
    if (tc_has_pieces(task->plan) || axis->whole >= 2 * MAX_PAIRS || table->pitch > MAX_PAIRS ||
        TC_MAX(axis->step, axis->unit) > INT16_MAX || table->values < LANES / 4 ||
        table->row_bytes < TC_MIN_LOOKUP_ROW || table->row_bytes > INT32_MAX)
        return false;
    table->vectors = (table->values - 1) / LANES + 1;
    for (table->windows = 1; table->windows <= TC_MAX_LOOKUP_WINDOWS; table->windows++)
        if (fill_pair_table(table))
            return true;
    return false;
}

TC_INLINE reals sum_pairs(const char *row, size_t bytes, const tap_pair *pairs, int count,
                          int windows)
{
    /* The instruction is for signed values. */
    const tc_vs16 shift = tc_vsplat_s16(TC_PIXEL_BYTES == 2 && !TC_PIXEL_IS_SIGNED ? INT16_MIN : 0);
    tc_vs32 sums = {0};
    TC_UNROLL
    for (int i = 0; i < MAX_PAIRS; i++)
        if (i < count)
            sums -= tc_vdot2_s16(shift, pairs[i].weights);
    TC_UNROLL
    for (int i = 0; i < MAX_PAIRS; i++) {
        if (i >= count)
            continue;
        const tc_vu8 taps = tc_vlook_up(row, bytes, pairs[i].offsets, windows, pairs[i].places,
                                        TC_PIXEL_BYTES == 1);
        sums += tc_vdot2_s16((tc_vs16)taps ^ shift, pairs[i].weights);
    }
    return tc_vconvert_f32(sums);
}

TC_INLINE void sum_row(const char *row, size_t bytes, ptrdiff_t ahead,
                       tap_pair pairs[VECTORS_AT_ONCE][MAX_PAIRS], int count, int windows,
                       reals *sums)
{
    for (int at = 0; at < VECTORS_AT_ONCE * windows * TC_VECTOR_BYTES; at += TC_CACHE_LINE)
        tc_prefetch(row, ahead + at);
    TC_UNROLL
    for (int v = 0; v < VECTORS_AT_ONCE; v++)
        sums[v] = sum_pairs(row, bytes, pairs[v], count, windows);
}

typedef struct pair_band {
    int y, rows;
    tc_taps taps[TC_RESIZE_BAND_ROWS];
} pair_band;

static void store_clipped_lanes(const tc_resize_task *task, int value, int y, const reals *sums)
{
    const int whole =
        y < task->plan.y.whole_cells ? task->plan.x.whole_cells * task->src.channels : 0;
    for (int lane = TC_MAX(whole - value, 0);
         lane < TC_MIN(task->width * task->src.channels, LANES); lane++)
        store_cell(task, value + lane, y, (*sums)[lane] / (float)task->plan.x.unit);
}

/* Stores from a quarter of a vector to less than all, as two parts that may overlap. */
TC_INLINE void store_first_cells(reals sums, tc_f32 scale, tc_f32 bias, size_t count, char *to)
{
    char pixels[LANES * TC_PIXEL_BYTES];
    const size_t bytes = count * TC_PIXEL_BYTES, half = sizeof pixels / 2, fourth = half / 2;
    store_whole_cells(sums, scale, bias, pixels);
    if (bytes >= half) {
        memcpy(to, pixels, half);
        memcpy(to + bytes - half, pixels + bytes - half, half);
    } else {
        memcpy(to, pixels, fourth);
        memcpy(to + bytes - fourth, pixels + bytes - fourth, fourth);
    }
}

/* Makes VECTORS_AT_ONCE vectors of each row of the band. */
TC_INLINE void make_column(const pair_table *table, const pair_band *b, int vector, ptrdiff_t ahead,
                           int count, int windows, bool clipped)
{
    const tc_resize_task *task = table->task;
    const tc_f32 scale = task->plan.scale / (float)task->plan.x.unit, bias = task->plan.bias;
    const ptrdiff_t stride = task->src.stride, dst_stride = task->dst.stride;
    const size_t bytes = table->row_bytes;
    const int lanes = TC_MIN(table->values, LANES);
    tap_pair pairs[VECTORS_AT_ONCE][MAX_PAIRS];
    ptrdiff_t values[VECTORS_AT_ONCE];
    TC_UNROLL
    for (int v = 0; v < VECTORS_AT_ONCE; v++) {
        const int own = TC_MIN(vector + v, table->vectors - 1);
        values[v] = value_of_vector(table, own);
        TC_UNROLL
        for (int i = 0; i < MAX_PAIRS; i++) {
            if (i >= count)
                continue;
            const tap_pair *entry = &table->entries[(size_t)own * table->pitch + (size_t)i];
            pairs[v][i].places = entry->places, pairs[v][i].weights = entry->weights;
            TC_UNROLL
            for (int part = 0; part < TC_LOOKUP_PARTS; part++)
                pairs[v][i].offsets[part] = entry->offsets[part];
        }
    }
    ahead += pairs[0][0].offsets[0];
    const char *row = tc_row(&task->src, b->taps[0].first);
    char *to = tc_row(&task->dst, b->y);
    reals along[VECTORS_AT_ONCE], sums[VECTORS_AT_ONCE];
    sum_row(row, bytes, ahead, pairs, count, windows, along);
    int next =
        b->taps[0].first + 1; /* a row may be the last of one cell and the first of another */
    for (const tc_taps *taps = b->taps, *end = taps + b->rows; taps < end;
         taps++, to += dst_stride) {
        if (taps->first == next)
            sum_row(row += stride, bytes, ahead, pairs, count, windows, along);
        next = taps->first + taps->count;
        TC_UNROLL
        for (int v = 0; v < VECTORS_AT_ONCE; v++)
            sums[v] = along[v] * taps->head;
        for (int left = taps->count - 1; left > 0; left--) {
            sum_row(row += stride, bytes, ahead, pairs, count, windows, along);
            const reals weight = splat(*(left > 1 ? &taps->middle : &taps->tail));
            TC_UNROLL
            for (int v = 0; v < VECTORS_AT_ONCE; v++)
                sums[v] = multiply_add(along[v], weight, sums[v]);
        }
        tc_prefetch(to, values[0] * TC_PIXEL_BYTES + OUTPUT_LOOKAHEAD_BYTES);
        TC_UNROLL
        for (int v = 0; v < VECTORS_AT_ONCE; v++) {
            if (lanes == LANES)
                store_whole_cells(sums[v], scale, bias, to + values[v] * TC_PIXEL_BYTES);
            else if (v == 0)
                store_first_cells(sums[v], scale, bias, (size_t)lanes,
                                  to + values[v] * TC_PIXEL_BYTES);
            if (clipped) {
                const reals kept = sums[v];
                store_clipped_lanes(task, (int)values[v], b->y + (int)(taps - b->taps), &kept);
            }
        }
    }
}

static void make_clipped_column(const pair_table *table, const pair_band *b, int vector)
{
    make_column(table, b, vector, 0, table->pairs, table->windows, true);
}

TC_INLINE void make_pair_band(const pair_table *table, const pair_band *b, int count, int windows)
{
    const tc_resize_task *task = table->task;
    const tc_taps *last = &b->taps[b->rows - 1];
    const ptrdiff_t to_next_band =
        (last->first + last->count - b->taps[0].first) * task->src.stride;
    const ptrdiff_t first = table->entries[0].offsets[0];
    const ptrdiff_t bytes =
        TC_MIN(table->entries[(size_t)(table->vectors - 1) * table->pitch].offsets[0] +
                   (ptrdiff_t)windows * TC_VECTOR_BYTES,
               (ptrdiff_t)table->row_bytes) -
        first;
    const int whole = b->y + b->rows <= task->plan.y.whole_cells
                          ? task->plan.x.whole_cells * task->src.channels
                          : 0;
    for (int v = 0; v < table->vectors; v += VECTORS_AT_ONCE) {
        const ptrdiff_t at = table->entries[(size_t)v * table->pitch].offsets[0] - first;
        if (value_of_vector(table, v + VECTORS_AT_ONCE - 1) + TC_MIN(table->values, LANES) > whole)
            make_clipped_column(table, b, v);
        else
            make_column(table, b, v, lookahead_in_band(at, bytes, to_next_band), count, windows,
                        false);
    }
}

/* Returns whether it could. */
static bool make_pairs(const tc_resize_task *task, void *scratch)
{
    pair_table table;
    if (!lay_out_pairs(task, scratch, &table))
        return false;
    const int rows = TC_CLAMP(PAIR_BAND_ROWS / task->plan.y.piece_taps, 1, TC_RESIZE_BAND_ROWS);
    for (int64_t done = 0; done < task->height; done += rows) {
        pair_band b;
        b.y = (int)(task->y + done), b.rows = (int)TC_MIN(task->height - done, rows);
        for (int r = 0; r < b.rows; r++)
            b.taps[r] = tc_taps_of(task->plan.y, tc_cell_at(task->plan.y, (tc_u32)(b.y + r)));
        TC_UNROLL
        for (int count = 1; count <= MAX_PAIRS; count++) {
            TC_UNROLL
            for (int windows = 1; windows <= TC_MAX_LOOKUP_WINDOWS; windows++)
                if (table.pairs == count && table.windows == windows)
                    make_pair_band(&table, &b, count, windows);
        }
    }
    return true;
}

#else

static size_t pair_scratch_bytes(size_t values)
{
    (void)values;
    return 0;
}

static bool make_pairs(const tc_resize_task *task, void *scratch)
{
    (void)task, (void)scratch;
    return false;
}

#endif

#endif
