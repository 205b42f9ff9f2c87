/* From stored gradients to normalised blocks, for any geometry. A group takes a run of
 * blocks at a time. For each row of their cells, each thread sums one column's votes in shared
 * memory, and the columns are then summed across each cell. */
#include "gpu/dialect.h"
#include "ops/hog/kernel_plan.h"

#define THREADS TC_HOG_ANY_THREADS
#define PITCH TC_HOG_ANY_PITCH
#define BIN_GRAIN TC_HOG_ANY_BIN_GRAIN
#define ROWS_IN_FLIGHT 4

/* Blocks are normalised this many at a time, by THREADS / that many threads each. */
#define BLOCKS_AT_ONCE 32

typedef struct block_run {
    TC_GLOBAL const tc_f32x2 *gradients; /* at its top left */
    TC_GLOBAL float *values;
    tc_hog_places places;
    int blocks, width, gradient_pitch;
    /* Until they are normalised, blocks stay in shared memory, in planes of this pitch; or, if it
     * is 0 because they are too long, in their places. */
    TC_LOCAL float *staged;
    int staged_pitch;
} block_run;

TC_INLINE TC_GLOBAL float *place_of(block_run run, int block, int value)
{
    return run.values + block * run.places.column + (tc_s64)value * run.places.value;
}

TC_INLINE float value_of(block_run run, int block, int value)
{
    return run.staged_pitch ? run.staged[value * run.staged_pitch + block]
                            : *place_of(run, block, value);
}

TC_INLINE void set_value(block_run run, int block, int value, float to)
{
    if (run.staged_pitch)
        run.staged[value * run.staged_pitch + block] = to;
    else
        *place_of(run, block, value) = to;
}

/* What shared memory holds at one time. */
typedef struct sums_in_hand {
    TC_LOCAL float *sums;
    int cell_row, first_column, first_bin, bins;
} sums_in_hand;

/* Columns that are a block stride apart fall in different banks. */
TC_INLINE int skewed(int column)
{
    return column + (column >> 5);
}

/* With `all_bins` in hand, one more sum stands for the first bin, and no vote needs a test. */
TC_INLINE void add_votes(tc_hog_shape shape, sums_in_hand hand, bool all_bins, TC_LOCAL float *mine,
                         tc_f32x2 gradient, float weight)
{
    const int bin = TC_MIN((int)gradient.y, shape.bins - 1);
    const float vote = gradient.x * weight, upper_vote = vote * (gradient.y - (float)bin);
    if (all_bins) {
        TC_LOCAL float *sums = mine + bin * PITCH;
        const float lower_sum = sums[0], upper_sum = sums[PITCH];
        sums[0] = lower_sum + (vote - upper_vote);
        sums[PITCH] = upper_sum + upper_vote;
        return;
    }
    const tc_u32 lower = (tc_u32)(bin - hand.first_bin);
    const tc_u32 upper = (tc_u32)((bin + 1 == shape.bins ? 0 : bin + 1) - hand.first_bin);
    if (lower < (tc_u32)hand.bins)
        mine[lower * PITCH] += vote - upper_vote;
    if (upper < (tc_u32)hand.bins)
        mine[upper * PITCH] += upper_vote;
}

TC_INLINE void sum_column(tc_hog_shape shape, block_run run, sums_in_hand hand, bool all_bins,
                          TC_GLOBAL const float *table)
{
    const int x = hand.first_column + tc_thread();
    if (x >= run.width)
        return;
    TC_LOCAL float *mine = hand.sums + skewed(tc_thread());
    mine[hand.bins * PITCH] = 0;
    TC_NO_UNROLL
    for (int b = 0; b < hand.bins; b += BIN_GRAIN) {
        TC_UNROLL
        for (int i = 0; i < BIN_GRAIN; i++)
            mine[(b + i) * PITCH] = 0;
    }
    TC_GLOBAL const float *weights = table + tc_hog_cell_weights(shape.y, hand.cell_row);
    const int end = tc_hog_cell_end(shape.y, hand.cell_row);
    int y = tc_hog_cell_begin(shape.y, hand.cell_row);
    TC_GLOBAL const tc_f32x2 *from = run.gradients + (tc_s64)y * run.gradient_pitch + x;
    for (; y + ROWS_IN_FLIGHT <= end; y += ROWS_IN_FLIGHT) {
        tc_f32x2 gradients[ROWS_IN_FLIGHT];
        TC_UNROLL
        for (int i = 0; i < ROWS_IN_FLIGHT; i++, from += run.gradient_pitch)
            gradients[i] = *from;
        TC_UNROLL
        for (int i = 0; i < ROWS_IN_FLIGHT; i++)
            add_votes(shape, hand, all_bins, mine, gradients[i], weights[y + i]);
    }
    TC_NO_UNROLL
    for (; y < end; y++, from += run.gradient_pitch)
        add_votes(shape, hand, all_bins, mine, *from, weights[y]);
    if (all_bins)
        mine[0] += mine[hand.bins * PITCH];
}

/* A block that is wider than the group is summed in several turns. */
TC_INLINE void sum_across_cell(tc_hog_shape shape, block_run run, sums_in_hand hand,
                               TC_GLOBAL const float *table, int block, int u, int bin)
{
    const int shift = block * shape.x.stride - hand.first_column;
    const int begin = TC_MAX(tc_hog_cell_begin(shape.x, u) + shift, 0);
    const int end = TC_MIN(tc_hog_cell_end(shape.x, u) + shift, THREADS);
    TC_GLOBAL const float *weights = table + (tc_hog_cell_weights(shape.x, u) - shift);
    float sums[BIN_GRAIN] = {0};
    for (int x = begin; x < end; x++) {
        TC_UNROLL
        for (int i = 0; i < BIN_GRAIN; i++)
            sums[i] = tc_fma(weights[x], hand.sums[(bin + i) * PITCH + skewed(x)], sums[i]);
    }
    const int first = (u * shape.y.cells + hand.cell_row) * shape.bins + hand.first_bin + bin;
    TC_UNROLL
    for (int i = 0; i < BIN_GRAIN; i++)
        if (bin + i < hand.bins)
            set_value(run, block, first + i,
                      sums[i] + (hand.first_column ? value_of(run, block, first + i) : 0));
}

/* Exact below 2^20, at a tenth of the cost of a division. */
TC_INLINE int quotient(int dividend, float reciprocal)
{
    return (int)(((float)dividend + 0.5f) * reciprocal);
}

TC_INLINE void sum_cell_row(tc_hog_shape shape, block_run run, sums_in_hand hand,
                            TC_GLOBAL const float *table)
{
    if (hand.bins == shape.bins)
        sum_column(shape, run, hand, true, table);
    else
        sum_column(shape, run, hand, false, table);
    tc_barrier();
    const int grains = TC_CEIL_DIV(hand.bins, BIN_GRAIN),
              tasks = run.blocks * shape.x.cells * grains;
    const float per_block = tc_quick_reciprocal((float)run.blocks),
                per_grain = tc_quick_reciprocal((float)grains);
    for (int task = tc_thread(); task < tasks; task += THREADS) {
        const int part = quotient(task, per_block), u = quotient(part, per_grain);
        sum_across_cell(shape, run, hand, table, task - part * run.blocks, u,
                        (part - u * grains) * BIN_GRAIN);
    }
    tc_barrier();
}

/* Several threads share a block, and take its values in turn. */
#define SHARERS (THREADS / BLOCKS_AT_ONCE)
#define my_first_value() (tc_thread() / BLOCKS_AT_ONCE)

/* Of a block's first `length` values once they are scaled and clipped. */
TC_INLINE float inverse_norm(block_run run, int block, int length, float scale, float clip,
                             float epsilon, TC_LOCAL float *partial)
{
    float squares = 0;
    for (int k = my_first_value(); k < length; k += SHARERS) {
        const float value = tc_fmin(value_of(run, block, k) * scale, clip);
        squares = tc_fma(value, value, squares);
    }
    partial[tc_thread()] = squares;
    tc_barrier();
    squares = 0;
    TC_UNROLL
    for (int i = 0; i < THREADS; i += BLOCKS_AT_ONCE)
        squares += partial[i + tc_thread() % BLOCKS_AT_ONCE];
    return tc_quick_reciprocal(tc_quick_sqrt(squares) + epsilon);
}

/* The two sums use two parts of `partial`, so each needs one barrier. */
TC_INLINE void normalise(tc_hog_shape shape, block_run run, int block, bool stays_staged,
                         TC_LOCAL float *partial)
{
    const int length = block < run.blocks ? shape.block_length : 0;
    const float epsilon = TC_HOG_FIRST_EPSILON * (float)length;
    const float scale = inverse_norm(run, block, length, 1, INFINITY, epsilon, partial);
    const float rescale = inverse_norm(run, block, length, scale, shape.clip, TC_HOG_SECOND_EPSILON,
                                       partial + THREADS);
    for (int k = my_first_value(); k < length; k += SHARERS) {
        const float value = tc_fmin(value_of(run, block, k) * scale, shape.clip) * rescale;
        if (stays_staged)
            set_value(run, block, k, value);
        else
            *place_of(run, block, k) = value;
    }
}

TC_INLINE void normalise_all(tc_hog_shape shape, block_run run, TC_LOCAL float *partial)
{
    /* Neighbouring threads normalise neighbouring blocks, which suits only blocks in planes. */
    const bool stays_staged = run.staged_pitch && run.places.value == 1;
    for (int first = 0; first < run.blocks; first += BLOCKS_AT_ONCE)
        normalise(shape, run, first + tc_thread() % BLOCKS_AT_ONCE, stays_staged, partial);
    tc_barrier();
    const float per_value = tc_quick_reciprocal((float)shape.block_length);
    for (int i = tc_thread(); stays_staged && i < run.blocks * shape.block_length; i += THREADS) {
        const int block = quotient(i, per_value), k = i - block * shape.block_length;
        *place_of(run, block, k) = run.staged[k * run.staged_pitch + block];
    }
}

/* `memory` holds the sums of the columns, and from `staged_offset` on the staged blocks. */
TC_KERNEL_FITTING(THREADS, 12)
tc_hog_any_blocks(TC_HOG_PASS_PARAMETERS, TC_GLOBAL const tc_f32x2 *TC_RESTRICT gradients,
                  TC_GLOBAL const float *TC_RESTRICT table, int tile_columns, int staged_offset,
                  int staged_pitch,
                  TC_BUFFER_PARAMETERS(blocks) TC_DYNAMIC_SHARED_PARAMETER(memory))
{
    TC_DYNAMIC_SHARED(memory);
    tc_await_previous_kernel();

    const tc_part part = TC_PART(tiles, tc_group_x());
    const tc_hog_sheet sheet = sheet_table[part.image];
    const tc_hog_tile tile = tc_hog_tile_at(sheet.columns, sheet.rows, tile_columns, 1, part.index);
    block_run run;
    run.places = tc_hog_places_of(sheet, sheets, tc_group_y(), shape.block_length);
    run.values = TC_BUFFER_AT(float, blocks) + run.places.first + tile.row * run.places.row +
                 tile.column * run.places.column;
    run.blocks = tile.columns;
    run.width = tc_hog_extent(shape.x, tile.columns);
    run.gradient_pitch = tc_hog_extent(shape.x, sheet.columns);
    run.gradients = gradients + sheet.first_gradient + tc_group_y() * sheets.gradients_per_repeat +
                    (tc_s64)tile.row * shape.y.stride * run.gradient_pitch +
                    tile.column * shape.x.stride;
    run.staged = (TC_LOCAL float *)memory + staged_offset;
    run.staged_pitch = staged_pitch;

    sums_in_hand hand;
    hand.sums = (TC_LOCAL float *)memory;
    for (hand.first_column = 0; hand.first_column < run.width; hand.first_column += THREADS)
        for (hand.first_bin = 0; hand.first_bin < shape.bins; hand.first_bin += hand.bins) {
            hand.bins = TC_MIN(shape.bins - hand.first_bin, TC_HOG_ANY_MAX_BINS);
            for (hand.cell_row = 0; hand.cell_row < shape.y.cells; hand.cell_row++)
                sum_cell_row(shape, run, hand, table);
        }
    normalise_all(shape, run, hand.sums);
}
