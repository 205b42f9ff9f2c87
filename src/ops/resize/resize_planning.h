/* Making a plan from an image's sizes. The host and the kernels make the same one. */
#ifndef TC_OPS_RESIZE_PLANNING_H
#define TC_OPS_RESIZE_PLANNING_H

#include "ops/resize/resize_plan.h"

/* Added to a quarter of a sum, this sends its ties up and moves nothing else. */
#define TC_TIES_UP 0.125f

typedef struct tc_extents {
    tc_s32 width, height;
} tc_extents;

/* The length of a cell over that of a source pixel. */
typedef struct tc_ratio {
    tc_u32 step, unit;
} tc_ratio;

/* What the images of a job have in common. */
typedef struct tc_resize_terms {
    tc_ratio across, down; /* from the factors; zeros if the sizes decide */
    tc_s32 channels;
} tc_resize_terms;

/* The most taps that a back end sums as one piece, and as a cell that it leaves uncut. */
typedef struct tc_piece_limits {
    int piece_taps, uncut_taps;
    int least_pieces; /* of a cell that it cuts */
} tc_piece_limits;

/* Rounded correctly, even where a device's division is not. */
TC_INLINE tc_f32 tc_exact_quotient(tc_f32 dividend, tc_f32 divisor)
{
    const tc_f32 quotient = dividend / divisor;
    return TC_IN_KERNEL ? quotient + tc_fma(-quotient, divisor, dividend) / divisor : quotient;
}

/* Every image of a list is planned, so this takes few divisions unless cells are cut. */
TC_INLINE void tc_plan_axis(tc_s32 pixels, tc_s32 cells, tc_ratio size, tc_piece_limits limits,
                            tc_resize_axis *axis)
{
    if ((tc_s64)(cells - 1) * size.step >= (tc_s64)pixels * size.unit)
        size.step = (tc_u32)pixels, size.unit = (tc_u32)cells;
    const tc_u64 quotient = ((tc_u64)size.step << 32) / size.unit;
    const tc_u32 whole = (tc_u32)(quotient >> 32), rest = size.step - whole * size.unit;
    const tc_u32 taps = TC_MIN(whole + (rest > 0) + (rest > 1), (tc_u32)pixels);
    const tc_divisor by_one = tc_divisor_of(1);
    axis->step = rest ? size.step : whole;
    axis->unit = rest ? size.unit : 1;
    axis->per_unit = tc_exact_quotient(1, (tc_f32)axis->unit);
    axis->whole = whole;
    axis->fraction = (tc_u32)quotient;
    axis->pixels = pixels;
    axis->cells = cells;
    axis->whole_cells = cells - ((tc_s64)cells * size.step > (tc_s64)pixels * size.unit);
    axis->pieces = 1, axis->by_pieces = by_one;
    axis->piece_taps = (tc_s32)taps;
    if (taps <= (tc_u32)limits.uncut_taps)
        return;
    const tc_u32 pieces =
        TC_MAX(TC_CEIL_DIV(taps, (tc_u32)limits.piece_taps), (tc_u32)limits.least_pieces);
    axis->pieces = (tc_s32)pieces, axis->by_pieces = tc_divisor_of(pieces);
    axis->piece_taps = (tc_s32)TC_CEIL_DIV(taps, pieces);
}

/* Leaves first_piece 0. */
TC_INLINE void tc_plan_sizes(tc_resize_terms terms, tc_extents src, tc_extents dst,
                             tc_piece_limits across, tc_piece_limits down, tc_resize_plan *plan)
{
    const bool copies = src.width == dst.width && src.height == dst.height;
    const tc_ratio none = {0, 0};
    const tc_resize_axis *x = &plan->x, *y = &plan->y;
    tc_plan_axis(src.width, dst.width, copies ? none : terms.across, across, &plan->x);
    tc_plan_axis(src.height, dst.height, copies ? none : terms.down, down, &plan->y);
    plan->first_piece = 0;
    plan->scale =
        tc_exact_quotient((tc_f32)((tc_s64)x->unit * y->unit), (tc_f32)((tc_s64)x->step * y->step));
    const bool halves = x->step == 2 && x->unit == 1 && y->step == 2 && y->unit == 1;
    plan->bias = halves && terms.channels != 2 && terms.channels <= 4 ? TC_TIES_UP : 0;
}

/* The most source pixels under `count` neighbouring pieces. */
TC_INLINE tc_s64 tc_piece_span(tc_resize_axis axis, tc_s64 count)
{
    const tc_s64 span =
        axis.pieces > 1 ? count * axis.piece_taps : TC_CEIL_DIV(count * axis.step, axis.unit);
    return TC_MIN(span + (axis.unit > 1), axis.pixels);
}

#endif
