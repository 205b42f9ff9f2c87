/* The arithmetic of area resize, for the variant's pixel type.
 *
 * Integers are summed with a weight of 1 for a whole tap, which is exact for whole factors, and
 * scaled at the end as OpenCV scales them. Floats get weights that add up to 1, so that sums cannot
 * overflow; and as those weights are rounded, a cell whose taps are all equal gives that value. */
#ifndef TC_OPS_RESIZE_MATH_H
#define TC_OPS_RESIZE_MATH_H

#include "core/pixel.h"
#include "ops/resize/resize_plan.h"

#if defined(TC_VARIANT_f64)
#define TC_REAL f64
#define TC_REAL_BYTES 8
#else
#define TC_REAL f32
#define TC_REAL_BYTES 4
#endif
typedef TC_PASTE(tc_, TC_REAL) tc_real;

/* Adding this leaves a float's nearest integer, ties to even, in its low bits. */
#define TC_ROUNDING_SHIFT 0x1.8p23f

typedef struct tc_taps {
    tc_s32 first, count;
    tc_real head, middle, tail; /* the weights; a lone tap has the head's, and the tail's is 0 */
} tc_taps;

/* In units. */
TC_INLINE tc_real tc_cell_length(tc_resize_axis axis, tc_cell cell)
{
    const tc_u32 ends = (cell.taps > 1 ? 2 : 1) * axis.unit - cell.lead - cell.trail;
    return (tc_real)ends + (tc_real)axis.unit * (tc_real)TC_MAX(cell.taps - 2, 0);
}

TC_INLINE tc_taps tc_taps_of(tc_resize_axis axis, tc_cell cell)
{
    const tc_real per_unit = TC_PIXEL_IS_FLOAT ? 1 / tc_cell_length(axis, cell) : axis.per_unit;
    tc_taps taps;
    taps.first = cell.first;
    taps.count = cell.taps;
    taps.head = (tc_real)(axis.unit - cell.lead - (cell.taps > 1 ? 0 : cell.trail)) * per_unit;
    taps.middle = TC_PIXEL_IS_FLOAT ? (tc_real)axis.unit * per_unit : 1;
    taps.tail = cell.taps > 1 ? (tc_real)(axis.unit - cell.trail) * per_unit : 0;
    return taps;
}

TC_INLINE tc_real tc_tap_weight(tc_taps taps, int index)
{
    return index == 0 ? taps.head : index == taps.count - 1 ? taps.tail : taps.middle;
}

/* An integer output, in the low bits. There is a bias only where the product is exact, so fusing
 * the two changes nothing. */
TC_INLINE tc_u32 tc_whole_cell_bits(tc_f32 sum, tc_f32 scale, tc_f32 bias)
{
    return tc_float_bits(tc_fma(sum, scale, bias) + TC_ROUNDING_SHIFT);
}

/* The output for the sum of a cell that the image's end does not clip. */
TC_INLINE tc_pixel tc_finish_whole_cell(tc_real sum, tc_f32 scale, tc_f32 bias)
{
#if TC_PIXEL_IS_FLOAT
    (void)scale, (void)bias;
    return sum;
#else
    return (tc_pixel)tc_whole_cell_bits(sum, scale, bias);
#endif
}

TC_INLINE tc_pixel tc_finish_cell(tc_resize_plan plan, tc_cell column, tc_cell row, tc_real sum)
{
#if !TC_PIXEL_IS_FLOAT
    if (column.clipped || row.clipped) {
        const tc_real width = tc_cell_length(plan.x, column) / (tc_real)plan.x.unit;
        const tc_real height = tc_cell_length(plan.y, row) / (tc_real)plan.y.unit;
        return (tc_pixel)tc_float_bits(sum / (width * height) + TC_ROUNDING_SHIFT);
    }
#else
    (void)column, (void)row;
#endif
    return tc_finish_whole_cell(sum, plan.scale, plan.bias);
}

/* A sum of pieces, with the rounding errors of its additions kept beside it. */
typedef struct tc_total {
    tc_real sum, error;
    tc_s32 varies; /* whether any piece differs from the cell's first */
} tc_total;

TC_INLINE tc_total tc_add_totals(tc_total a, tc_total b)
{
    tc_total both;
    both.sum = a.sum + b.sum;
    const tc_real from_b = both.sum - a.sum;
    both.error = a.error + b.error + ((a.sum - (both.sum - from_b)) + (b.sum - from_b));
    both.varies = a.varies | b.varies;
    return both;
}

TC_INLINE tc_real tc_piece_weight(tc_resize_axis axis, tc_cell cell, tc_s32 index)
{
    if (!TC_PIXEL_IS_FLOAT)
        return 1;
    return tc_cell_length(axis, tc_piece_of(axis, cell, index)) / tc_cell_length(axis, cell);
}

/* One output value of an image that has pieces. Their sums lie like the pixels of an image. */
typedef struct tc_cut_cell {
    tc_cell column, row;
    TC_GLOBAL const tc_real *first;
    tc_s64 row_step;
    tc_s32 channels;
} tc_cut_cell;

TC_INLINE tc_cut_cell tc_cut_cell_at(tc_resize_plan plan, TC_GLOBAL const tc_real *sums,
                                     tc_s32 channels, tc_s32 value, tc_s32 y)
{
    const tc_s32 x = value / channels;
    tc_cut_cell cut;
    cut.column = tc_cell_at(plan.x, (tc_u32)x);
    cut.row = tc_cell_at(plan.y, (tc_u32)y);
    cut.row_step = (tc_s64)tc_piece_count(plan.x) * channels;
    cut.first = sums + cut.row_step * y * plan.y.pieces +
                (tc_s64)x * (plan.x.pieces - 1) * channels + value;
    cut.channels = channels;
    return cut;
}

/* A kernel has the loads of so many under way together. */
#define TC_PIECES_AT_ONCE (TC_IN_KERNEL ? 4 : 1)

/* Adds up every `step`-th piece, from number `start` on. */
TC_INLINE tc_total tc_total_pieces(tc_resize_plan plan, tc_cut_cell cut, tc_u32 start, tc_u32 step)
{
    const tc_u32 count = (tc_u32)plan.x.pieces * (tc_u32)plan.y.pieces;
    const tc_real first = *cut.first;
    tc_total total = {0, 0, 0};
    TC_NO_UNROLL
    for (tc_u32 next = start; next < count; next += TC_PIECES_AT_ONCE * step) {
        tc_real sums[TC_PIECES_AT_ONCE], weights[TC_PIECES_AT_ONCE];
        bool used[TC_PIECES_AT_ONCE];
        TC_UNROLL
        for (tc_u32 k = 0; k < TC_PIECES_AT_ONCE; k++) {
            const tc_u32 i = next + k * step;
            const tc_u32 y = tc_divide(i, plan.x.by_pieces), x = i - y * (tc_u32)plan.x.pieces;
            used[k] = i < count && x * (tc_u32)plan.x.piece_taps < (tc_u32)cut.column.taps &&
                      y * (tc_u32)plan.y.piece_taps < (tc_u32)cut.row.taps;
            sums[k] = used[k] ? cut.first[y * cut.row_step + x * (tc_u32)cut.channels] : 0;
            weights[k] = tc_piece_weight(plan.x, cut.column, used[k] ? (tc_s32)x : 0) *
                         tc_piece_weight(plan.y, cut.row, used[k] ? (tc_s32)y : 0);
        }
        TC_UNROLL
        for (tc_u32 k = 0; k < TC_PIECES_AT_ONCE; k++) {
            const tc_total piece = {sums[k] * weights[k], 0, sums[k] != first};
            if (used[k])
                total = tc_add_totals(total, piece);
        }
    }
    return total;
}

TC_INLINE tc_pixel tc_finish_cut_cell(tc_resize_plan plan, tc_cut_cell cut, tc_total total)
{
    tc_real sum = isfinite(total.sum) ? total.sum + total.error : total.sum;
    if (TC_PIXEL_IS_FLOAT && !total.varies)
        sum = *cut.first;
    return tc_finish_cell(plan, cut.column, cut.row, sum);
}

#endif
