/* The area average that takes a window down to its patch, in OpenCV's order of operations.
 *
 * Lengths are whole numbers here: a sample is TC_SURF_PATCH long, and a cell the window's side.
 * The includer first defines tc_surf_reals: a float in kernels, and a vector on the CPU. */
#ifndef TC_OPS_SURF_PATCH_MATH_H
#define TC_OPS_SURF_PATCH_MATH_H

#include "ops/surf/window_math.h"

/* The samples from which cells `first` up to `end` are averaged. */
TC_INLINE int tc_surf_first_sample(int side, int first)
{
    return first * side / TC_SURF_PATCH;
}

TC_INLINE int tc_surf_end_sample(int side, int end)
{
    return TC_CEIL_DIV(end * side, TC_SURF_PATCH);
}

/* Where cells hold whole samples, they are summed unweighted and divided at the end. */
TC_INLINE bool tc_surf_has_whole_cells(int side)
{
    return side % TC_SURF_PATCH == 0;
}

/* The weights of a sample in a cell and in the next. */
typedef struct __attribute__((aligned(8))) tc_surf_shares {
    float own, next;
} tc_surf_shares;

/* For a sample that has 0 to TC_SURF_PATCH of its length in the cell. */
TC_INLINE tc_surf_shares tc_surf_shares_of(int side, int overlap)
{
    const float whole = (float)(tc_surf_has_whole_cells(side) ? TC_SURF_PATCH : side);
    const tc_surf_shares shares = {(float)overlap / whole,
                                   (float)(TC_SURF_PATCH - overlap) / whole};
    return shares;
}

/* A cell's value is its sum, times `gain`, plus `bias`, rounded to the nearest. */
typedef struct tc_surf_rounding {
    float gain, bias;
} tc_surf_rounding;

TC_INLINE tc_surf_rounding tc_surf_rounding_of(int side)
{
    const int factor = tc_surf_has_whole_cells(side) ? side / TC_SURF_PATCH : 1;
    /* OpenCV's halving rounds ties up, and all else rounds them to even. */
    const tc_surf_rounding rounding = {1.0f / (float)(factor * factor), factor == 2 ? 0.125f : 0};
    return rounding;
}

/* Takes the samples along one axis in turn, for a window of at least TC_SURF_PATCH. They come in
 * runs of a fixed length, within which they are numbered from 0. */
typedef struct tc_surf_averager {
    tc_surf_reals sum;
    int cell; /* the one being summed */
    int end;  /* of that cell, from the start of the run */
} tc_surf_averager;

/* For samples from tc_surf_first_sample(side, first) on. If that one begins in the cell before,
 * that cell is finished first, and its sum means nothing. */
TC_INLINE tc_surf_averager tc_surf_averager_from(int side, int first)
{
    const int early = first * side % TC_SURF_PATCH;
    const tc_surf_reals zero = {0};
    const tc_surf_averager averager = {zero, early ? first - 1 : first, early ? early : side};
    return averager;
}

/* Whether the cell ends within this sample or an earlier one. */
TC_INLINE bool tc_surf_cell_ends_by(const tc_surf_averager *averager, int number)
{
    return averager->end <= (number + 1) * TC_SURF_PATCH;
}

/* Shares the sample in which a cell ends with the next cell, and returns the finished sum.
 * `shares` has those of each overlap. Other samples are just weighted and added to `sum`. */
TC_INLINE tc_surf_reals tc_surf_end_cell(tc_surf_averager *averager, tc_surf_reals sample,
                                         int number, int side,
                                         TC_LOCAL const tc_surf_shares *shares)
{
    const tc_surf_shares weights = shares[averager->end - number * TC_SURF_PATCH];
    const tc_surf_reals finished = averager->sum + sample * weights.own;
    averager->sum = sample * weights.next;
    averager->end += side;
    averager->cell++;
    return finished;
}

TC_INLINE void tc_surf_next_run(tc_surf_averager *averager, int length)
{
    averager->end -= length * TC_SURF_PATCH;
}

/* ---- A window smaller than the patch is enlarged in fixed point, from two samples each way ----
 */

typedef struct tc_surf_taps {
    int first, second;
    int first_weight, second_weight; /* in 2048ths */
} tc_surf_taps;

TC_INLINE tc_surf_taps tc_surf_taps_of(int side, int cell)
{
    const int first = tc_surf_first_sample(side, cell);
    const int overlap = TC_MIN(side, (first + 1) * TC_SURF_PATCH - cell * side);
    const int weight = (2048 * overlap + side / 2) / side;
    const tc_surf_taps taps = {first, TC_MIN(first + 1, side - 1), weight, 2048 - weight};
    return taps;
}

/* `window` has rows `pitch` apart, and the cell is in the given row and column of the patch. */
TC_INLINE tc_u8 tc_surf_enlarged_cell(TC_LOCAL const float *window, int pitch, int side,
                                      int cell_row, int cell_column)
{
    const tc_surf_taps down = tc_surf_taps_of(side, cell_row);
    const tc_surf_taps across = tc_surf_taps_of(side, cell_column);
    int quarters = 2;
    for (int tap = 0; tap < 2; tap++) {
        TC_LOCAL const float *row = window + (tap ? down.second : down.first) * pitch;
        const int sum = across.first_weight * (int)row[across.first] +
                        across.second_weight * (int)row[across.second];
        quarters += (tap ? down.second_weight : down.first_weight) * (sum >> 4) >> 16;
    }
    return (tc_u8)(quarters >> 2);
}

#endif
