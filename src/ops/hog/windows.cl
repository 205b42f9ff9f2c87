/* Kernels that take windows one by one, from blocks stored in a descriptor's order. */
#include "ops/hog/report.h"

#define THREADS TC_HOG_WINDOW_THREADS
#define COPIES_IN_FLIGHT 4
#define LINE_FLOATS 32

/* The descriptors of a tile, which are neighbours: so the nearest cache serves most loads. */
typedef struct descriptor_tile {
    TC_GLOBAL const float *blocks;
    TC_GLOBAL float *descriptors;
    tc_s64 block_step, descriptor_step; /* from one window to the next */
    tc_hog_runs runs;
    tc_u32 length, values;
} descriptor_tile;

/* Copies in units of one float, or four. */
TC_INLINE void copy_descriptors(descriptor_tile tile, tc_u32 unit)
{
    /* A warp's stores begin with a cache line, so that none writes a part of one. */
    const tc_u32 lead = (tc_u32)((tc_u64)tile.descriptors / sizeof(float) % LINE_FLOATS);
    const tc_u32 step = THREADS * unit;
    for (tc_u32 first = (tc_u32)tc_thread() * unit; first < lead + tile.values;
         first += COPIES_IN_FLIGHT * step) {
        tc_f32x4 values[COPIES_IN_FLIGHT];
        TC_GLOBAL float *to[COPIES_IN_FLIGHT];
        TC_UNROLL
        for (int i = 0; i < COPIES_IN_FLIGHT; i++) {
            const tc_u32 place = TC_MIN(first + i * step - lead, tile.values - unit);
            const tc_u32 window = place / tile.length, value = place % tile.length;
            const tc_u32 run = value / (tc_u32)tile.runs.length,
                         within = value % (tc_u32)tile.runs.length;
            TC_GLOBAL const float *from =
                tile.blocks + window * tile.block_step + run * tile.runs.step + within;
            to[i] = tile.descriptors + window * tile.descriptor_step + value;
            if (unit == 4)
                values[i] = *(TC_GLOBAL const tc_f32x4 *)from;
            else
                values[i].x = *from;
        }
        TC_UNROLL
        for (int i = 0; i < COPIES_IN_FLIGHT; i++) {
            if (first + i * step - lead >= tile.values)
                continue;
            if (unit == 4)
                tc_stream_out_f32x4((TC_GLOBAL tc_f32x4 *)to[i], values[i]);
            else
                *to[i] = values[i].x;
        }
    }
}

/* `wide` says that every run is aligned to four floats. */
TC_KERNEL(THREADS)
tc_hog_descriptors(TC_HOG_PASS_PARAMETERS, TC_GLOBAL const float *TC_RESTRICT blocks,
                   int tile_columns, int wide, TC_BUFFER_PARAMETERS(out))
{
    tc_await_previous_kernel();
    const tc_part part = TC_PART(tiles, tc_group_x());
    const tc_hog_sheet sheet = sheet_table[part.image];
    const tc_hog_tile windows =
        tc_hog_tile_at(sheet.window_columns, sheet.window_rows, tile_columns, 1, part.index);
    const tc_hog_places places = tc_hog_places_of(sheet, sheets, tc_group_y(), shape.block_length);
    const tc_s64 first =
        tc_hog_window_number(sheet, sheets, tc_group_y(), windows.column, windows.row);
    descriptor_tile tile;
    tile.runs = tc_hog_runs_of(shape, sheets, places);
    tile.length = (tc_u32)(tile.runs.count * tile.runs.length);
    tile.values = (tc_u32)windows.columns * tile.length;
    tile.blocks = blocks + tc_hog_window_place(places, sheets, windows.column, windows.row);
    tile.block_step = sheets.window_step_x * places.column;
    tile.descriptors = TC_BUFFER_AT(float, out) + first * tile.length;
    tile.descriptor_step = (tc_s64)sheet.window_column_step * tile.length;
    if (sheet.columns == 0)
        for (tc_u32 i = (tc_u32)tc_thread(); i < tile.length; i += THREADS)
            tile.descriptors[i] = 0;
    else if (wide)
        copy_descriptors(tile, 4);
    else
        copy_descriptors(tile, 1);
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
    const bool exists = tc_warp() < tile.columns, fits = sheet.columns > 0;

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
