/* From the source image to normalised blocks in one kernel, for blocks of 2 x 2 cells of 8 pixels
 * and 9 bins. The weights are separable: each thread sums its column's votes in registers, and one
 * warp then sums the columns across each cell. */
#include "ops/hog/walk.h"

#define CELL TC_HOG_USUAL_CELL
#define BINS TC_HOG_USUAL_BINS
#define CELL_REACH (CELL + CELL / 2) /* the pixels of a block, along an axis, that a cell takes */

/* The gap puts the lower cells' sums in other banks than the upper ones'. */
#define CELL_ROW_FLOATS (BINS * COLUMNS + 16)

/* Votes are summed without indexing by bin. Sum b holds the part of each vote that lies past the
 * centre of bin b, which takes one instruction to find, and the last sum holds all of it. A bin is
 * then the difference between two sums. */
typedef struct column_sums {
    float of_cell[2][BINS + 1];
} column_sums;

TC_INLINE void add_vote(float sums[BINS + 1], const float past[BINS], float vote, bool first)
{
    TC_UNROLL
    for (int b = 0; b < BINS; b++)
        sums[b] = first ? vote * past[b] : tc_fma(vote, past[b], sums[b]);
    sums[BINS] = first ? vote : sums[BINS] + vote;
}

/* A row of a step is in the upper half of one block, and the lower half of the block above. */
TC_INLINE void vote_in_row(gradient pixel, int row, const tc_hog_row_weights *weights,
                           column_sums *starting, column_sums *ending)
{
    float past[BINS];
    TC_UNROLL
    for (int b = 0; b < BINS; b++)
        past[b] = tc_add_saturated(pixel.direction, (float)-b);
    add_vote(starting->of_cell[0], past, pixel.length * weights->of_cell[0][row], row == 0);
    add_vote(ending->of_cell[1], past, pixel.length * weights->of_cell[1][CELL + row], false);
    if (row < CELL / 2)
        add_vote(ending->of_cell[0], past, pixel.length * weights->of_cell[0][CELL + row], false);
    else
        add_vote(starting->of_cell[1], past, pixel.length * weights->of_cell[1][row],
                 row == CELL / 2);
}

TC_INLINE void publish_bins(const column_sums *sums, TC_LOCAL float *columns)
{
    TC_UNROLL
    for (int v = 0; v < 2; v++) {
        const float *past = sums->of_cell[v];
        TC_LOCAL float *bins = columns + v * CELL_ROW_FLOATS + tc_thread();
        bins[0] = past[BINS] - past[0] + past[BINS - 1];
        TC_UNROLL
        for (int b = 1; b < BINS; b++)
            bins[b * COLUMNS] = past[b - 1] - past[b];
    }
}

/* Four lanes hold a block, each one cell, in the order of a descriptor. */
#define lane_block() (tc_lane() / 4)
#define lane_cell() (tc_lane() % 4)

TC_INLINE void sum_across_cell(TC_LOCAL const float *columns, TC_LOCAL const float *weights,
                               float bins[BINS])
{
    const int u = lane_cell() / 2, v = lane_cell() % 2;
    const int first = TC_MIN(lane_block(), TC_HOG_USUAL_TILE_COLUMNS - 1) * CELL + u * CELL / 2;
    TC_UNROLL
    for (int i = 0; i < CELL_REACH; i += 4) {
        const tc_f32x4 w = *(TC_LOCAL const tc_f32x4 *)(weights + u * CELL_REACH + i);
        TC_UNROLL
        for (int b = 0; b < BINS; b++) {
            const tc_f32x4 s = *(TC_LOCAL const tc_f32x4 *)(columns + v * CELL_ROW_FLOATS +
                                                            b * COLUMNS + first + i);
            bins[b] = i ? tc_fma(w.x, s.x, bins[b]) : w.x * s.x;
            bins[b] = tc_fma(w.w, s.w, tc_fma(w.z, s.z, tc_fma(w.y, s.y, bins[b])));
        }
    }
}

TC_INLINE float inverse_norm(tc_exchange exchange, const float bins[BINS], float epsilon)
{
    float squares = 0;
    TC_UNROLL
    for (int b = 0; b < BINS; b++)
        squares = tc_fma(bins[b], bins[b], squares);
    squares += tc_shuffle_f32(exchange, squares, tc_lane() ^ 1);
    squares += tc_shuffle_f32(exchange, squares, tc_lane() ^ 2);
    return tc_quick_reciprocal(tc_quick_sqrt(squares) + epsilon);
}

TC_INLINE void normalise(tc_exchange exchange, float bins[BINS], float clip)
{
    const float first = inverse_norm(exchange, bins, TC_HOG_FIRST_EPSILON * 4 * BINS);
    TC_UNROLL
    for (int b = 0; b < BINS; b++)
        bins[b] = tc_fmin(bins[b] * first, clip);
    const float second = inverse_norm(exchange, bins, TC_HOG_SECOND_EPSILON);
    TC_UNROLL
    for (int b = 0; b < BINS; b++)
        bins[b] *= second;
}

TC_KERNEL_FITTING(COLUMNS, CHANNELS == 1 ? 10 : 8)
tc_hog_usual_blocks(TC_HOG_PASS_PARAMETERS, TC_IMAGES_PARAMETERS(images),
                    TC_GLOBAL const float *TC_RESTRICT table, tc_hog_row_weights row_weights,
                    int tile_rows, TC_BUFFER_PARAMETERS(blocks))
{
    TC_SHARED walk_memory memory;
    TC_SHARED float columns[2 * CELL_ROW_FLOATS] TC_ALIGNED(16);
    TC_SHARED float column_weights[2 * CELL_REACH] TC_ALIGNED(16);
    TC_EXCHANGE(exchange, COLUMNS);
    tc_await_previous_kernel();

    const tc_part part = TC_PART(tiles, tc_group_x());
    const tc_hog_sheet sheet = sheet_table[part.image];
    const tc_hog_tile tile =
        tc_hog_tile_at(sheet.columns, sheet.rows, TC_HOG_USUAL_TILE_COLUMNS, tile_rows, part.index);
    const tc_hog_places places = tc_hog_places_of(sheet, sheets, tc_group_y(), 4 * BINS);
    TC_GLOBAL float *cell = TC_BUFFER_AT(float, blocks) + places.first + tile.row * places.row +
                            (tile.column + lane_block()) * places.column +
                            (tc_s64)lane_cell() * BINS * places.value;
    if (tc_thread() < 2 * CELL_REACH) {
        const int u = tc_thread() / CELL_REACH, i = tc_thread() % CELL_REACH;
        column_weights[tc_thread()] = table[tc_hog_cell_weights(shape.x, u) + u * CELL / 2 + i];
    }

    walker walk;
    begin_walk(&walk, &memory, images_base, TC_VIEW(images, sheet.image + tc_group_y()), sheet,
               sheets, table, tile.column * CELL, tile.row * CELL, tile.rows + 1);
    column_sums starting = {{{0}}};
    for (int step = 0; step <= tile.rows; step++) {
        take_step(&walk, step);
        column_sums ending = starting;
        TC_UNROLL
        for (int quad = 0; quad < QUADS; quad++) {
            gradient pixels[4];
            take_gradients(&walk, shape, quad, pixels);
            TC_UNROLL
            for (int i = 0; i < 4; i++)
                vote_in_row(pixels[i], 4 * quad + i, &row_weights, &starting, &ending);
        }
        publish_bins(&ending, columns);
        tc_barrier();

        /* The warps take turns. Where warps are imitated, both have to reach the shuffles. */
        const bool my_turn = step > 0 && tc_warp() == (step & 1);
        if (TC_PTX && !my_turn)
            continue;
        float bins[BINS];
        sum_across_cell(columns, column_weights, bins);
        normalise(exchange, bins, shape.clip);
        if (my_turn && lane_block() < tile.columns) {
            TC_GLOBAL float *to = cell + (step - 1) * places.row;
            TC_UNROLL
            for (int b = 0; b < BINS; b++, to += places.value)
                *to = bins[b];
        }
    }
}
