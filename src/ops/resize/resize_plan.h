/* Where each output pixel lies in the source, in exact integers.
 *
 * Along an axis, an output covers a cell: a run of source pixels, its taps, of which the first and
 * the last may be covered in part. Shrinking and enlarging differ only in how many there are. A
 * cell of many taps is cut into pieces, which are summed like cells of their own and then added up.
 * That keeps single precision accurate, and lets threads share a cell. */
#ifndef TC_OPS_RESIZE_PLAN_H
#define TC_OPS_RESIZE_PLAN_H

#include "core/divisor.h"

/* Up to this many taps each way, sums of bytes are exact in f32, and others are close enough. */
#define TC_MAX_PIECE_TAPS 64

typedef struct tc_resize_axis {
    tc_u32 step, unit; /* the lengths of a cell and of a source pixel; below 2^31 */
    tc_f32 per_unit;
    tc_u32 whole, fraction; /* step / unit, as whole + fraction / 2^32, rounded down */
    tc_s32 pixels, cells;
    tc_s32 whole_cells;        /* all but the last, if the image's end clips that */
    tc_s32 pieces, piece_taps; /* of each cell; the most taps in one */
    tc_divisor by_pieces;
} tc_resize_axis;

typedef struct tc_resize_plan {
    tc_resize_axis x, y;
    tc_s64 first_piece; /* the image's place among the batch's sums of pieces, if it has any */
    tc_f32 scale, bias; /* an integer output is its cell's sum * scale + bias, rounded */
} tc_resize_plan;

typedef struct tc_cell {
    tc_s32 first, taps;
    tc_u32 lead, trail; /* how much of the first and of the last tap lies outside, in units */
    bool clipped;       /* by the image's end */
} tc_cell;

TC_INLINE bool tc_has_pieces(tc_resize_plan plan)
{
    return plan.x.pieces > 1 || plan.y.pieces > 1;
}

/* Whether every cell is the same whole number of pixels, and at most so many. */
TC_INLINE bool tc_is_whole(tc_resize_axis axis, tc_u32 most_taps)
{
    return axis.unit == 1 && axis.step <= most_taps && axis.whole_cells == axis.cells;
}

TC_INLINE tc_s32 tc_piece_count(tc_resize_axis axis)
{
    return axis.cells * axis.pieces;
}

TC_INLINE tc_cell tc_cell_at(tc_resize_axis axis, tc_u32 index)
{
    /* The estimate of index * step / unit is at most one too low, so the remainder fits 32 bits. */
    tc_u32 first = index * axis.whole + (tc_u32)((tc_u64)index * axis.fraction >> 32);
    tc_u32 lead = index * axis.step - first * axis.unit;
    first += lead >= axis.unit;
    lead -= lead >= axis.unit ? axis.unit : 0;

    const tc_u32 beyond_whole = lead + axis.step - axis.whole * axis.unit;
    const tc_u32 more_taps = (beyond_whole > 0) + (beyond_whole > axis.unit);
    const tc_u32 left = (tc_u32)axis.pixels - first;
    tc_cell cell;
    cell.first = (tc_s32)first;
    cell.lead = lead;
    cell.clipped = axis.whole + more_taps > left;
    cell.taps = (tc_s32)TC_MIN(axis.whole + more_taps, left);
    cell.trail = cell.clipped ? 0 : more_taps * axis.unit - beyond_whole;
    return cell;
}

/* Not every cell has taps for all its pieces. Those left over repeat its last tap, and are unused.
 */
TC_INLINE tc_cell tc_piece_of(tc_resize_axis axis, tc_cell cell, tc_s32 index)
{
    const tc_s32 skipped = TC_MIN(index * axis.piece_taps, cell.taps - 1);
    const tc_s32 left = cell.taps - skipped;
    cell.first += skipped;
    cell.taps = TC_MIN(left, axis.piece_taps);
    cell.lead = skipped > 0 ? 0 : cell.lead;
    cell.trail = left > axis.piece_taps ? 0 : cell.trail;
    return cell;
}

/* Pieces are numbered along the whole axis. */
TC_INLINE tc_cell tc_piece_at(tc_resize_axis axis, tc_u32 index)
{
    if (axis.pieces == 1)
        return tc_cell_at(axis, index);
    const tc_u32 cell = tc_divide(index, axis.by_pieces);
    return tc_piece_of(axis, tc_cell_at(axis, cell), (tc_s32)(index - cell * (tc_u32)axis.pieces));
}

#endif
