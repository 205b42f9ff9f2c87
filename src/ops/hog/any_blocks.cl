/* From stored gradients to normalised blocks, for any geometry. A group has part of a row of
 * blocks. For each row of their cells, each thread sums one column's votes in shared memory, and
 * the columns are then summed across each cell. */
#include "gpu/dialect.h"
#include "ops/hog/kernel_plan.h"

#define THREADS TC_HOG_ANY_THREADS
#define PITCH TC_HOG_ANY_PITCH
#define BIN_GRAIN TC_HOG_ANY_BIN_GRAIN
#define ROWS_IN_FLIGHT 4

/* Blocks are normalised this many at a time, by THREADS / that many threads each. */
#define BLOCKS_AT_ONCE 16

typedef struct block_run {
    TC_GLOBAL const tc_f32x2 *gradients; /* at its top left */
    TC_GLOBAL float *values;
    tc_hog_places places;
    int blocks, width, gradient_pitch;
} block_run;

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

TC_INLINE void add_votes(tc_hog_shape shape, sums_in_hand hand, TC_LOCAL float *mine,
                         tc_f32x2 gradient, float weight)
{
    const int bin = TC_MIN((int)gradient.y, shape.bins - 1);
    const float vote = gradient.x * weight, upper_vote = vote * (gradient.y - (float)bin);
    const tc_u32 lower = (tc_u32)(bin - hand.first_bin);
    const tc_u32 upper = (tc_u32)((bin + 1 == shape.bins ? 0 : bin + 1) - hand.first_bin);
    if (lower < (tc_u32)hand.bins)
        mine[lower * PITCH] += vote - upper_vote;
    if (upper < (tc_u32)hand.bins)
        mine[upper * PITCH] += upper_vote;
}

TC_INLINE void sum_column(tc_hog_shape shape, block_run run, sums_in_hand hand,
                          TC_GLOBAL const float *TC_RESTRICT table)
{
    const int x = hand.first_column + tc_thread();
    if (x >= run.width)
        return;
    TC_LOCAL float *mine = hand.sums + skewed(tc_thread());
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
            add_votes(shape, hand, mine, gradients[i], weights[y + i]);
    }
    for (; y < end; y++, from += run.gradient_pitch)
        add_votes(shape, hand, mine, *from, weights[y]);
}

/* A block that is wider than the group is summed in several turns. */
TC_INLINE void sum_across_cell(tc_hog_shape shape, block_run run, sums_in_hand hand,
                               TC_GLOBAL const float *TC_RESTRICT table, int block, int u, int bin)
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
    const tc_s64 value = (u * shape.y.cells + hand.cell_row) * shape.bins + hand.first_bin + bin;
    TC_GLOBAL float *to = run.values + block * run.places.column + value * run.places.value;
    TC_UNROLL
    for (int i = 0; i < BIN_GRAIN; i++, to += run.places.value)
        if (bin + i < hand.bins)
            *to = hand.first_column > 0 ? *to + sums[i] : sums[i];
}

TC_INLINE void sum_cell_row(tc_hog_shape shape, block_run run, sums_in_hand hand,
                            TC_GLOBAL const float *TC_RESTRICT table)
{
    sum_column(shape, run, hand, table);
    tc_barrier();
    const tc_u32 blocks = (tc_u32)run.blocks, cells = (tc_u32)shape.x.cells;
    const tc_u32 tasks = blocks * cells * (tc_u32)TC_CEIL_DIV(hand.bins, BIN_GRAIN);
    for (tc_u32 task = (tc_u32)tc_thread(); task < tasks; task += THREADS)
        sum_across_cell(shape, run, hand, table, (int)(task % blocks), (int)(task / blocks % cells),
                        (int)(task / blocks / cells) * BIN_GRAIN);
    tc_barrier();
}

/* The values of a block that one thread normalises. */
typedef struct block_share {
    TC_GLOBAL float *first;
    tc_s64 step;
    int count;
} block_share;

/* Of the block's values once they are scaled and clipped. */
TC_INLINE float inverse_norm(block_share share, float scale, float clip, float epsilon,
                             TC_LOCAL float *partial)
{
    float squares = 0;
    for (int i = 0; i < share.count; i++) {
        const float value = tc_fmin(share.first[i * share.step] * scale, clip);
        squares = tc_fma(value, value, squares);
    }
    partial[tc_thread()] = squares;
    tc_barrier();
    squares = 0;
    TC_UNROLL
    for (int i = 0; i < THREADS; i += BLOCKS_AT_ONCE)
        squares += partial[i + tc_thread() % BLOCKS_AT_ONCE];
    tc_barrier();
    return tc_quick_reciprocal(tc_quick_sqrt(squares) + epsilon);
}

TC_INLINE void normalise(tc_hog_shape shape, block_run run, int first_block,
                         TC_LOCAL float *partial)
{
    const int sharers = THREADS / BLOCKS_AT_ONCE, first = tc_thread() / BLOCKS_AT_ONCE;
    const int block = first_block + tc_thread() % BLOCKS_AT_ONCE;
    const block_share share = {
        run.values + block * run.places.column + (tc_s64)first * run.places.value,
        (tc_s64)sharers * run.places.value,
        block < run.blocks ? TC_CEIL_DIV(shape.block_length - first, sharers) : 0};
    const float scale =
        inverse_norm(share, 1, INFINITY, TC_HOG_FIRST_EPSILON * (float)shape.block_length, partial);
    const float rescale = inverse_norm(share, scale, shape.clip, TC_HOG_SECOND_EPSILON, partial);
    for (int i = 0; i < share.count; i++)
        share.first[i * share.step] =
            tc_fmin(share.first[i * share.step] * scale, shape.clip) * rescale;
}

TC_KERNEL(THREADS)
tc_hog_any_blocks(TC_HOG_PASS_PARAMETERS, TC_GLOBAL const tc_f32x2 *TC_RESTRICT gradients,
                  TC_GLOBAL const float *TC_RESTRICT table, int tile_columns,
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

    sums_in_hand hand;
    hand.sums = (TC_LOCAL float *)memory;
    for (hand.first_column = 0; hand.first_column < run.width; hand.first_column += THREADS)
        for (hand.first_bin = 0; hand.first_bin < shape.bins; hand.first_bin += hand.bins) {
            hand.bins = TC_MIN(shape.bins - hand.first_bin, TC_HOG_ANY_MAX_BINS);
            for (hand.cell_row = 0; hand.cell_row < shape.y.cells; hand.cell_row++)
                sum_cell_row(shape, run, hand, table);
        }
    for (int block = 0; block < run.blocks; block += BLOCKS_AT_ONCE)
        normalise(shape, run, block, hand.sums);
}
