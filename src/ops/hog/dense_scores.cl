/* Scores windows that overlap closely, from blocks stored in planes.
 *
 * A thread reads one column of blocks, for a band of windows' rows, and multiplies it by every
 * column of the weights: so each value that it loads feeds dozens of products, all in single
 * precision. A window's score is then a diagonal sum over neighbouring threads. The bands of a
 * sheet are laid end to end, so that no group is left half empty at the right edge. */
#include "ops/hog/report.h"

#if defined(TC_VARIANT_tall)
#define PATCH_COLUMNS TC_HOG_TALL_PATCH_COLUMNS
#define PATCH_ROWS TC_HOG_TALL_PATCH_ROWS
#else
#define PATCH_COLUMNS TC_HOG_SQUARE_PATCH_SIDE
#define PATCH_ROWS TC_HOG_SQUARE_PATCH_SIDE
#endif

#define THREADS TC_HOG_DENSE_THREADS
#define COLUMNS TC_HOG_DENSE_COLUMNS
#define BAND TC_HOG_DENSE_BAND
#define WINDOW_COLUMNS (COLUMNS - PATCH_COLUMNS + 1)
#define ROWS_READ (BAND + PATCH_ROWS - 1)
#define PATCH_QUADS (PATCH_ROWS * TC_HOG_PATCH_PITCH / 4)

/* This many threads share a column. Each takes a part of a block's values, and then of the band. */
#define SHARERS (THREADS / COLUMNS)
#define ROWS_EACH (BAND / SHARERS)
#define my_column() (tc_thread() % COLUMNS)
#define my_share() (tc_thread() / COLUMNS)

typedef struct products {
    float of_column[PATCH_COLUMNS][BAND];
} products;

TC_INLINE void multiply_value(products *sums, const float values[ROWS_READ],
                              TC_GLOBAL const tc_f32x4 *weights)
{
    TC_UNROLL
    for (int j = 0; j < PATCH_ROWS; j++) {
        const tc_f32x4 left = weights[2 * j], right = weights[2 * j + 1];
        const float row[TC_HOG_PATCH_PITCH] = {left.x,  left.y,  left.z,  left.w,
                                               right.x, right.y, right.z, right.w};
        TC_UNROLL
        for (int i = 0; i < PATCH_COLUMNS; i++) {
            TC_UNROLL
            for (int r = 0; r < BAND; r++)
                sums->of_column[i][r] = tc_fma(row[i], values[r + j], sums->of_column[i][r]);
        }
    }
}

/* Rows past `last_row` meet zero weights, or belong to no window. */
TC_INLINE void multiply_patch(products *sums, TC_GLOBAL const float *top, tc_hog_places places,
                              int last_row, int block_length, TC_GLOBAL const tc_f32x4 *weights)
{
    float values[ROWS_READ] = {0};
    TC_NO_UNROLL
    for (int k = my_share(); k < block_length; k += SHARERS) {
        TC_GLOBAL const float *plane = top + k * places.value;
        TC_UNROLL
        for (int r = 0; r < ROWS_READ; r++, plane += (int)places.row)
            if (r <= last_row)
                values[r] = *plane;
        multiply_value(sums, values, weights + k * PATCH_QUADS);
    }
}

TC_INLINE void sum_diagonals(const products *sums, TC_LOCAL float *traded, float scores[ROWS_EACH])
{
    TC_UNROLL
    for (int i = 0; i < PATCH_COLUMNS; i++) {
        /* Two buffers in turn need one barrier each. */
        TC_LOCAL float *buffer = traded + i % 2 * BAND * THREADS;
        TC_UNROLL
        for (int r = 0; r < BAND; r++)
            buffer[r * THREADS + tc_thread()] = sums->of_column[i][r];
        tc_barrier();
        const int column = TC_MIN(my_column(), WINDOW_COLUMNS - 1) + i;
        TC_UNROLL
        for (int r = 0; r < ROWS_EACH; r++) {
            TC_UNROLL
            for (int share = 0; share < SHARERS; share++)
                scores[r] +=
                    buffer[(my_share() * ROWS_EACH + r) * THREADS + share * COLUMNS + column];
        }
    }
}

TC_KERNEL_FITTING(THREADS, 2)
tc_hog_dense_scores(TC_HOG_PASS_PARAMETERS, TC_GLOBAL const float *TC_RESTRICT blocks,
                    TC_GLOBAL const tc_f32x4 *TC_RESTRICT weights, TC_HOG_REPORT_PARAMETERS)
{
    TC_SHARED float traded[2 * BAND * THREADS];
    tc_await_previous_kernel();

    const tc_part part = TC_PART(tiles, tc_group_x());
    const tc_hog_sheet sheet = sheet_table[part.image];
    const tc_hog_places places = tc_hog_places_of(sheet, sheets, tc_group_y(), shape.block_length);
    const tc_u32 position = (tc_u32)(part.index * WINDOW_COLUMNS + my_column());
    const int x = (int)(position % (tc_u32)sheet.columns);
    const int y = (int)(position / (tc_u32)sheet.columns) * BAND;

    products sums = {{{0}}};
    for (int i = 0; i < shape.x.blocks; i += PATCH_COLUMNS)
        for (int j = 0; j < shape.y.blocks; j += PATCH_ROWS) {
            const int column = TC_MIN(x + i, sheet.columns - 1),
                      row = TC_MIN(y + j, sheet.rows - 1);
            multiply_patch(&sums, blocks + places.first + row * places.row + column, places,
                           sheet.rows - 1 - row, shape.block_length, weights);
            weights += shape.block_length * PATCH_QUADS;
        }
    float scores[ROWS_EACH] = {0};
    sum_diagonals(&sums, traded, scores);

    const int column = x / sheets.window_step_x;
    if (my_column() >= WINDOW_COLUMNS || x % sheets.window_step_x || column >= sheet.window_columns)
        return;
    TC_UNROLL
    for (int r = 0; r < ROWS_EACH; r++) {
        const int block_row = y + my_share() * ROWS_EACH + r,
                  row = block_row / sheets.window_step_y;
        if (block_row % sheets.window_step_y == 0 && row < sheet.window_rows)
            report_score(scoring, TC_BUFFER_AT(tc_u8, results), counter,
                         tc_hog_window_number(sheet, sheets, tc_group_y(), column, row),
                         scores[r] + scoring.bias);
    }
}
