/* Kernels that take windows one by one, from blocks stored in a descriptor's order. */
#include "ops/hog/report.h"

#define THREADS TC_HOG_WINDOW_THREADS
#define COPIES TC_HOG_COPIES_PER_THREAD

/* Copies one float, or four, of COPIES windows that are `spacing` apart. A group's windows are
 * neighbours, so most of its loads are served by the nearest cache. */
TC_INLINE void copy_across_windows(TC_GLOBAL const float *TC_RESTRICT from, tc_s64 from_step,
                                   TC_GLOBAL float *TC_RESTRICT to, tc_s64 to_step, int windows,
                                   int spacing, bool wide)
{
    tc_f32x4 values[COPIES];
    TC_UNROLL
    for (int i = 0; i < COPIES; i++) {
        TC_GLOBAL const float *place = from + TC_MIN(i * spacing, windows - 1) * from_step;
        if (wide)
            values[i] = *(TC_GLOBAL const tc_f32x4 *)place;
        else
            values[i].x = *place;
    }
    TC_UNROLL
    for (int i = 0; i < COPIES; i++) {
        TC_GLOBAL float *place = to + i * spacing * to_step;
        if (i * spacing < windows && wide)
            *(TC_GLOBAL tc_f32x4 *)place = values[i];
        else if (i * spacing < windows)
            *place = values[i].x;
    }
}

/* A tile has COPIES * `spacing` windows. `unit` is 4 if every run is aligned for that, else 1. */
TC_KERNEL(THREADS)
tc_hog_descriptors(TC_HOG_PASS_PARAMETERS, TC_GLOBAL const float *TC_RESTRICT blocks, int spacing,
                   int unit, TC_BUFFER_PARAMETERS(out))
{
    tc_await_previous_kernel();
    const tc_part part = TC_PART(tiles, tc_group_x());
    const tc_hog_sheet sheet = sheet_table[part.image];
    const tc_hog_tile tile =
        tc_hog_tile_at(sheet.window_columns, sheet.window_rows, COPIES * spacing, 1, part.index);
    const tc_hog_places places = tc_hog_places_of(sheet, sheets, tc_group_y(), shape.block_length);
    const tc_hog_runs runs = tc_hog_runs_of(shape, sheets, places);
    const tc_u32 length = (tc_u32)(runs.count * runs.length);
    TC_GLOBAL float *descriptors =
        TC_BUFFER_AT(float, out) +
        tc_hog_window_number(sheet, sheets, tc_group_y(), tile.column, tile.row) * length;
    if (sheet.columns == 0) {
        for (tc_u32 i = (tc_u32)tc_thread(); i < length; i += THREADS)
            descriptors[i] = 0;
        return;
    }

    blocks += tc_hog_window_place(places, sheets, tile.column, tile.row);
    const tc_s64 from_step = sheets.window_step_x * places.column;
    const tc_s64 to_step = (tc_s64)sheet.window_column_step * length;
    const tc_u32 end = (tc_u32)TC_MIN(spacing, tile.columns) * length;
    for (tc_u32 i = (tc_u32)(tc_thread() * unit); i < end; i += (tc_u32)(THREADS * unit)) {
        const tc_u32 window = i / length, value = i % length;
        const tc_u32 run = value / (tc_u32)runs.length, within = value % (tc_u32)runs.length;
        TC_GLOBAL const float *from = blocks + window * from_step + run * runs.step + within;
        TC_GLOBAL float *to = descriptors + window * to_step + value;
        const int windows = tile.columns - (int)window;
        if (unit == 4)
            copy_across_windows(from, from_step, to, to_step, windows, spacing, true);
        else
            copy_across_windows(from, from_step, to, to_step, windows, spacing, false);
    }
}

/* Scores windows that share few blocks: a warp for each. */
TC_KERNEL(THREADS)
tc_hog_sparse_scores(TC_HOG_PASS_PARAMETERS, TC_GLOBAL const float *TC_RESTRICT blocks,
                     TC_GLOBAL const float *TC_RESTRICT weights, TC_HOG_REPORT_PARAMETERS)
{
    TC_EXCHANGE(exchange, THREADS);
    tc_await_previous_kernel();
    const tc_part part = TC_PART(tiles, tc_group_x());
    const tc_hog_sheet sheet = sheet_table[part.image];
    const tc_hog_tile tile = tc_hog_tile_at(sheet.window_columns, sheet.window_rows,
                                            TC_HOG_SPARSE_TILE_COLUMNS, 1, part.index);
    const tc_hog_places places = tc_hog_places_of(sheet, sheets, tc_group_y(), shape.block_length);
    const tc_hog_runs runs = tc_hog_runs_of(shape, sheets, places);
    const int column = tile.column + tc_warp();
    const bool exists = tc_warp()<tile.columns, fits = sheet.columns> 0;

    blocks += tc_hog_window_place(places, sheets, column, tile.row);
    float sum = 0;
    for (int run = 0; exists && fits && run < runs.count; run++)
        for (int i = tc_lane(); i < runs.length; i += TC_WARP)
            sum = tc_fma(weights[run * runs.length + i], blocks[run * runs.step + i], sum);
    sum = tc_warp_sum_f32(exchange, sum);
    if (exists && tc_lane() == 0)
        report_score(scoring, TC_BUFFER_AT(tc_u8, results), counter,
                     tc_hog_window_number(sheet, sheets, tc_group_y(), column, tile.row),
                     fits ? sum + scoring.bias : -INFINITY);
}

/* Sends the count of hits, and then the first of them, to the host; and clears the counter. */
TC_KERNEL(THREADS)
tc_hog_post_hits(TC_GLOBAL const tc_u32x4 *hits, tc_u32 capacity, TC_GLOBAL tc_u32 *counter,
                 TC_BUFFER_PARAMETERS(outbox), tc_signal signal)
{
    tc_await_previous_kernel();
    TC_GLOBAL tc_u32x4 *posted = TC_BUFFER_AT(tc_u32x4, outbox);
    const tc_u32 low = counter[0], high = counter[1];
    const tc_u32 count = TC_MIN(TC_MIN(low, capacity), TC_HOG_POSTED_HITS);
    for (tc_u32 i = (tc_u32)tc_thread(); i < count; i += THREADS)
        posted[1 + i] = hits[i];
    tc_barrier();
    if (tc_thread() == 0) {
        posted[0] = TC_MAKE4(tc_u32x4, low, high, 0u, 0u);
        counter[0] = counter[1] = 0;
        tc_raise_signal(signal);
    }
}
