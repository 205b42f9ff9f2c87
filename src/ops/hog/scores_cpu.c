/* Scores a few rows and columns of windows together, so that each load feeds several products: a
 * row of blocks meets another row of the weights for each row of windows. */
#include "cpu/shuffle.h"
#include "ops/hog/cpu_loops.h"

#define LANES TC_LANES_32
constexpr int ROWS = 3;
constexpr int COLUMNS = 4;

/* The weights that a row of blocks meets in windows that begin `depth` rows above it. */
static const float *weights_at(const tc_hog *hog, int64_t depth)
{
    const int64_t rows = hog->model->shape.y.blocks;
    return hog->weight_rows +
           (size_t)(depth >= 0 && depth < rows ? depth : rows) * hog->weight_row_length;
}

TC_INLINE void multiply_row(tc_vf32 sums[ROWS][COLUMNS], const float *const blocks[COLUMNS],
                            const float *const weights[ROWS], size_t length)
{
    for (size_t k = 0; k < length; k += LANES) {
        tc_vf32 factors[ROWS];
        TC_UNROLL
        for (int r = 0; r < ROWS; r++)
            factors[r] = tc_vload_f32(weights[r] + k);
        TC_UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            const tc_vf32 values = tc_vload_f32(blocks[c] + k);
            TC_UNROLL
            for (int r = 0; r < ROWS; r++)
                sums[r][c] = tc_vmad_f32(values, factors[r], sums[r][c]);
        }
    }
}

static void score_together(const tc_hog_cpu_sheet *sheet, tc_hog_tile windows, float *scores,
                           ptrdiff_t pitch)
{
    const tc_hog *hog = sheet->job->hog;
    const tc_hog_shape *shape = &sheet->job->shape;
    const int64_t step = sheet->common.window_step_y;
    const size_t length = (size_t)shape->x.blocks * (size_t)shape->block_length;
    int64_t places[COLUMNS];
    for (int c = 0; c < COLUMNS; c++)
        places[c] =
            tc_hog_window_place(sheet->places, sheet->common,
                                windows.column + TC_MIN(c, windows.columns - 1), windows.row);

    tc_vf32 sums[ROWS][COLUMNS] = {{{0}}};
    for (int64_t row = 0; row < (windows.rows - 1) * step + shape->y.blocks; row++) {
        const float *blocks[COLUMNS], *weights[ROWS];
        TC_UNROLL
        for (int c = 0; c < COLUMNS; c++)
            blocks[c] = sheet->blocks + places[c] + row * sheet->places.row;
        TC_UNROLL
        for (int r = 0; r < ROWS; r++)
            weights[r] = weights_at(hog, row - r * step);
        multiply_row(sums, blocks, weights, length);
    }
    TC_UNROLL
    for (int r = 0; r < ROWS; r++) {
        TC_UNROLL
        for (int c = 0; c < COLUMNS; c++)
            if (r < windows.rows && c < windows.columns)
                scores[r * pitch + c] = tc_vsum_f32(sums[r][c]) + hog->bias;
    }
}

static void score(const tc_hog_cpu_sheet *sheet, tc_hog_tile tile, float *scores)
{
    for (int r = 0; r < tile.rows; r += ROWS)
        for (int c = 0; c < tile.columns; c += COLUMNS) {
            const tc_hog_tile windows = {tile.column + c, tile.row + r,
                                         TC_MIN(COLUMNS, tile.columns - c),
                                         TC_MIN(ROWS, tile.rows - r)};
            score_together(sheet, windows, scores + (r * tile.columns + c), tile.columns);
        }
}

const tc_hog_score_loops TC_ISA_NAME(tc_hog_scores_cpu) = {score};
