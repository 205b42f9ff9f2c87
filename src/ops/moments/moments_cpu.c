/* The moments of a piece, for one type and instruction set. It is cut into blocks, whose moments
 * stay within a double's 53 bits; only those are moved, in cells. */
#include <stdlib.h>

#include "ops/moments/bands.h"

/* Up to this width, or this stride, strips are quicker than bands. */
#if TC_PIXEL_BYTES == 1 && TC_X86_LEVEL == 3
#include "ops/moments/quads.h"
#define WIDEST_IN_STRIPS 512
#define LONGEST_STRIDE_IN_STRIPS 4096
#else
#include "ops/moments/strips.h"
#define WIDEST_IN_STRIPS (TC_PIXEL_BYTES == 1 ? 20 * TC_WEIGHT_LANES : BLOCK_PIXELS / 2)
#define LONGEST_STRIDE_IN_STRIPS (-1)
#endif

#define RULE tc_moments_rule(TC_PIXEL_IS_FLOAT)

#define BLOCK_PIXELS (TC_PIXEL_BYTES == 1 ? 2048 : 512)
/* A block is one band high; or, if it is at most a half or a quarter as wide, up to so many rows.
 */
#define NARROW_BLOCK_ROWS (TC_PIXEL_BYTES == 1 ? 128 : 72)
#define THIN_BLOCK_ROWS (TC_PIXEL_BYTES == 1 ? 512 : 240)

TC_INLINE bool suits_strips(const tc_rectangle *area)
{
    return area->piece_width <= WIDEST_IN_STRIPS ||
           llabs(area->pixels.stride) <= LONGEST_STRIDE_IN_STRIPS;
}

/* Floats keep to short blocks, whose rounding errors are small. */
TC_INLINE int block_rows(const tc_rectangle *piece, bool narrow)
{
    if (!TC_PIXEL_IS_FLOAT && piece->width <= BLOCK_PIXELS / 4)
        return THIN_BLOCK_ROWS;
    return narrow ? NARROW_BLOCK_ROWS : TC_BAND_ROWS;
}

static void sum_block(const tc_rectangle *block, tc_weighting how, tc_cell *cells)
{
    tc_vf64 sums[TC_MOMENTS];
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        sums[k] = (tc_vf64){};
    tc_rectangle banded = *block;
    banded.width = suits_strips(block) ? 0 : block->width / TC_STEP_PIXELS * TC_STEP_PIXELS;
    tc_add_strips(block, banded.width, how, sums);
    if (banded.width > 0)
        tc_add_bands(&banded, how, sums);
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++) {
        const double sum = tc_vsum_f64(sums[k]);
        cells[k] = TC_PIXEL_IS_FLOAT ? tc_real_cell(sum) : tc_integer_cell((tc_s64)sum);
    }
}

TC_INLINE void add_shifted(tc_cell *cells, int axis, tc_s64 distance, tc_cell *totals)
{
    if (distance)
        tc_shift_cells(RULE, cells, axis, (tc_u32)distance);
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        totals[k] = tc_merge_cells(RULE, totals[k], cells[k]);
}

/* The moments of a block about its corner. */
static void measure_block(const tc_reduction_plan *plan, const tc_rectangle *block, tc_cell *cells)
{
    const tc_weighting how = plan->binary      ? TC_ONE_IF_NOT_ZERO
                             : plan->sign_bits ? TC_SIGNED_VALUE
                                               : TC_UNSIGNED_VALUE;
    sum_block(block, how, cells);
    if (TC_PIXEL_BYTES == 4 && how == TC_SIGNED_VALUE) {
        tc_cell low[TC_MOMENTS];
        sum_block(block, TC_UNSIGNED_VALUE, low);
        for (int k = 0; k < TC_MOMENTS; k++)
            cells[k] = tc_add_multiple(RULE, low[k], cells[k], 1 << 16);
    }
}

static void measure_rows(const tc_reduction_plan *plan, const tc_piece *piece, tc_cell *cells)
{
    tc_rectangle whole = {piece->a, piece->mask,       (int)piece->width, (int)piece->height,
                          0,        (int)piece->width, TC_BAND_ROWS};
    if (whole.mask.first)
        whole.mask.first += piece->x;
    if (suits_strips(&whole))
        whole.lead = TC_MIN(whole.height, TC_TALLEST_STRIP);
    const bool narrow = whole.width <= BLOCK_PIXELS / 2 || suits_strips(&whole);
    const int columns = narrow ? BLOCK_PIXELS / 2 : BLOCK_PIXELS;
    const int rows = block_rows(&whole, narrow);
    if (piece->x == 0 && piece->y == 0 && whole.width <= columns && whole.height <= rows) {
        measure_block(plan, &whole, cells);
        return;
    }
    for (int y = 0; y < whole.height; y += rows) {
        tc_cell totals[TC_MOMENTS] = {{0, 0}};
        for (int x = 0; x < whole.width; x += columns) {
            const tc_rectangle block = tc_part_of(whole, x, y, columns, rows);
            tc_cell part[TC_MOMENTS];
            measure_block(plan, &block, part);
            add_shifted(part, TC_X_AXIS, piece->x + x, totals);
        }
        add_shifted(totals, TC_Y_AXIS, piece->y + y, cells);
    }
}

/* A packed column would fill one lane, so it is read as a row, and its axes are swapped back. */
static void measure_piece(const tc_reduction_plan *plan, const tc_piece *piece, tc_cell *cells)
{
    if (piece->image_width > 1 || piece->a.stride != TC_PIXEL_BYTES ||
        (plan->masked && piece->mask.stride != 1)) {
        measure_rows(plan, piece, cells);
        return;
    }
    const tc_piece row = {.a = piece->a, .mask = piece->mask, .width = piece->height, .height = 1};
    tc_cell along[TC_MOMENTS] = {{0, 0}}, down[TC_MOMENTS] = {{0, 0}};
    measure_rows(plan, &row, along);
    for (int q = 0; q <= TC_MAX_ORDER; q++)
        down[TC_M(0, q)] = along[TC_M(q, 0)];
    add_shifted(down, TC_Y_AXIS, piece->y, cells);
}

const tc_piece_loop TC_PIECE_LOOP(tc_moments_loop) = {measure_piece, TC_BAND_ROWS};
