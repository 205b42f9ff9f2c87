/* The CPU's loop for the moments of narrow images, and of the edges of wide ones. It sums up tall
 * strips, a vector wide, and so has little to do for each row. */
#ifndef TC_OPS_MOMENTS_STRIPS_H
#define TC_OPS_MOMENTS_STRIPS_H

#include "ops/moments/lanes.h"
#include "ops/moments/lead.h"

/* Integer sums stay within 32-bit lanes. */
#define TC_TALLEST_STRIP (TC_PIXEL_BYTES == 1 ? 64 : 24)
/* Strips are summed in pairs, so that an addition need not wait for the one before. */
#define TC_PAIR_PIXELS (2 * TC_WEIGHT_LANES)

/* Adds the columns of a strip at x, from `first` on. */
TC_INLINE void tc_add_strip(const tc_weights *columns, int x, int first, tc_vf64 *m)
{
    TC_UNROLL
    for (int half = 0; half < TC_WEIGHT_HALVES; half++) {
        const tc_vf64 places = tc_lane_places(x, half), squares = places * places;
        const tc_vf64 powers[] = {tc_vsplat_f64(1), places, squares, squares * places};
        const tc_vs64 counts = (tc_vs64)(places >= (double)first);
        TC_FOR_EACH_MOMENT(p, q)
        {
            const tc_vf64 sum = (tc_vf64)((tc_vs64)tc_half_as_doubles(columns[q], half) & counts);
            m[TC_M(p, q)] = tc_vmad_f64(sum, powers[p], m[TC_M(p, q)]);
        }
    }
}

typedef struct tc_strip_pair {
    int x[2];
    tc_lead pixels, mask;
} tc_strip_pair;

TC_INLINE void tc_sum_strips(const tc_rectangle *area, const tc_strip_pair *pair, int count,
                             tc_weights totals[][TC_ORDERS], tc_weighting how, bool masked)
{
    tc_weights sums[2][TC_ORDERS];
    TC_UNROLL
    for (int k = 0; k < 2 * TC_ORDERS; k++)
        sums[k / TC_ORDERS][k % TC_ORDERS] = (tc_weights){};
    const tc_rows pixels = area->pixels, mask = area->mask;
    ptrdiff_t pixels_ahead = pair->pixels.ahead, mask_ahead = pair->mask.ahead;
    _Pragma("GCC unroll 2") for (ptrdiff_t y = area->height - 1; y >= 0; y--)
    {
        for (int line = 0; line < TC_PAIR_PIXELS * TC_PIXEL_BYTES; line += TC_CACHE_LINE)
            tc_prefetch(pixels.first, pixels_ahead + line);
        pixels_ahead += pair->pixels.step;
        if (masked)
            tc_prefetch(mask.first, mask_ahead), mask_ahead += pair->mask.step;
        TC_UNROLL
        for (int i = 0; i < count; i++) {
            const ptrdiff_t x = pair->x[i];
            tc_weights weights =
                tc_load_weights(pixels.first + y * pixels.stride + x * TC_PIXEL_BYTES, how);
            if (masked)
                weights = tc_mask_weights(weights, mask.first + y * mask.stride + x);
            TC_STEP_UP(sums[i], weights);
        }
    }
    TC_UNROLL
    for (int k = 0; k < count * TC_ORDERS; k++)
        totals[k / TC_ORDERS][k % TC_ORDERS] = sums[k / TC_ORDERS][k % TC_ORDERS];
}

/* Adds the columns from `first` on of an area at least a vector wide, which lies at row y
 * of its block. The last strip may overlap the one before. */
static void tc_add_row_of_strips(const tc_rectangle *area, int first, int y, tc_weighting how,
                                 tc_vf64 *sums)
{
    tc_vf64 m[TC_MOMENTS];
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        m[k] = (tc_vf64){};
    const int end = area->width;
    const int last = end - TC_WEIGHT_LANES, pairs = TC_CEIL_DIV(end - first, TC_PAIR_PIXELS);
    const int lead = area->lead;
    tc_strip_pair pair = {.pixels = tc_plan_lead(area->pixels.stride, area->height, lead, pairs,
                                                 (ptrdiff_t)TC_PAIR_PIXELS * TC_PIXEL_BYTES),
                          .mask = tc_plan_lead(area->mask.stride, area->height, lead, pairs,
                                               (ptrdiff_t)TC_PAIR_PIXELS)};
    pair.pixels.ahead += (ptrdiff_t)first * TC_PIXEL_BYTES, pair.mask.ahead += first;
    for (int x = first; x < end; x += TC_PAIR_PIXELS) {
        const int second = x + TC_WEIGHT_LANES;
        pair.x[0] = TC_MIN(x, last), pair.x[1] = TC_MIN(second, last);
        tc_weights columns[2][TC_ORDERS];
        if (second < end) {
            TC_SPECIALISE(tc_sum_strips, how, area->mask.first, area, &pair, 2, columns);
            tc_add_strip(columns[1], pair.x[1], second, m);
        } else {
            TC_SPECIALISE(tc_sum_strips, how, area->mask.first, area, &pair, 1, columns);
        }
        tc_add_strip(columns[0], pair.x[0], x, m);
        pair.pixels.ahead += pair.pixels.column_step, pair.mask.ahead += pair.mask.column_step;
    }
    tc_add_lane_moments(m, y, sums);
}

/* Copies rows that are shorter than a vector of weights to where a whole one can be read. */
TC_INLINE tc_rows tc_pad_rows(tc_rows rows, size_t bytes, int height, tc_vu8 *padded)
{
    for (int y = 0; y < height; y++)
        padded[y] = tc_vload_first_u8(rows.first + y * rows.stride, bytes);
    return (tc_rows){(const tc_u8 *)padded, sizeof *padded};
}

/* Adds the part of a block that lies to the right of x. */
static void tc_add_strips(const tc_rectangle *block, int x, tc_weighting how, tc_vf64 *sums)
{
    for (int y = 0; y < block->height && x < block->width; y += TC_TALLEST_STRIP) {
        tc_rectangle area = tc_part_of(*block, 0, y, block->width, TC_TALLEST_STRIP);
        tc_vu8 pixels[TC_TALLEST_STRIP], mask[TC_TALLEST_STRIP];
        if (area.width < TC_WEIGHT_LANES) {
            const size_t width = (size_t)area.width;
            area.pixels = tc_pad_rows(area.pixels, width * TC_PIXEL_BYTES, area.height, pixels);
            if (area.mask.first)
                area.mask = tc_pad_rows(area.mask, width, area.height, mask);
            area.width = TC_WEIGHT_LANES;
        }
        tc_add_row_of_strips(&area, x, y, how, sums);
    }
}

#endif
