/* The CPU's strips for bytes, where one instruction weighs four of them and adds them to a lane.
 * Each lane keeps all ten moments of a column that is four pixels wide. */
#ifndef TC_OPS_MOMENTS_QUADS_H
#define TC_OPS_MOMENTS_QUADS_H

#include "cpu/ahead.h"
#include "ops/moments/lanes.h"
#include "ops/moments/lead.h"

/* Sums stay within 32-bit lanes. */
#define TC_TALLEST_STRIP 64

/* `sums` plus each byte times its place in the lane, to the power p. */
TC_INLINE tc_vs32 tc_add_quads(tc_vs32 sums, tc_vu8 bytes, int p, tc_weighting how)
{
    const tc_u32 powers[] = {0x01010101, 0x03020100, 0x09040100, 0x1b080100};
    const __m512i weights = (__m512i)tc_vsplat_u32(powers[p]);
    return (tc_vs32)(how == TC_SIGNED_VALUE
                         ? _mm512_dpbusd_epi32((__m512i)sums, weights, (__m512i)bytes)
                         : _mm512_dpbusd_epi32((__m512i)sums, (__m512i)bytes, weights));
}

/* A product is slow to reach the sum that it is added to, so some rows' are made `aside`. */
TC_INLINE void tc_add_row_of_quads(const tc_rectangle *strip, ptrdiff_t y, tc_lead *leads,
                                   bool aside, tc_weighting how, bool masked, tc_vs32 *m)
{
    const size_t width = (size_t)strip->width;
    tc_prefetch(strip->pixels.first, leads[0].ahead), leads[0].ahead += leads[0].step;
    if (masked)
        tc_prefetch(strip->mask.first, leads[1].ahead), leads[1].ahead += leads[1].step;
    tc_vu8 bytes = tc_vload_first_u8(strip->pixels.first + y * strip->pixels.stride, width);
    if (how == TC_ONE_IF_NOT_ZERO)
        bytes = tc_vmin_u8(bytes, tc_vsplat_u8(1));
    if (masked)
        bytes &=
            (tc_vu8)(tc_vload_first_u8(strip->mask.first + y * strip->mask.stride, width) != 0);
    TC_UNROLL
    for (int p = 0; p < TC_ORDERS; p++) {
        TC_UNROLL
        for (int q = TC_MAX_ORDER - p; q > 0; q--)
            m[TC_M(p, q)] += m[TC_M(p, q - 1)];
        m[TC_M(p, 0)] = aside ? m[TC_M(p, 0)] + tc_add_quads((tc_vs32){}, bytes, p, how)
                              : tc_add_quads(m[TC_M(p, 0)], bytes, p, how);
    }
}

TC_INLINE void tc_sum_quads(const tc_rectangle *area, int first, tc_vf64 *sums, tc_weighting how,
                            bool masked)
{
    const int strips = TC_CEIL_DIV(area->piece_width, TC_LANES_8);
    const int lead = area->lead;
    const tc_lead pixels =
        tc_plan_lead(area->pixels.stride, area->height, lead, strips, TC_LANES_8);
    const tc_lead mask = tc_plan_lead(area->mask.stride, area->height, lead, strips, TC_LANES_8);
    /* Some processors fetch even the bytes that a partial load leaves out. */
    if (area->pixels.stride > (ptrdiff_t)(strips + 1) * TC_LANES_8) {
        const int bytes = TC_ROUND_UP(area->width, TC_LANES_8);
        tc_prefetch_row_ends(area->pixels.first, bytes, area->pixels.stride, lead, area->height);
        if (masked)
            tc_prefetch_row_ends(area->mask.first, bytes, area->mask.stride, lead, area->height);
    }
    for (int x = first; x < area->width; x += TC_LANES_8) {
        const tc_rectangle strip = tc_part_of(*area, x, 0, TC_LANES_8, area->height);
        tc_vs32 columns[TC_MOMENTS];
        TC_UNROLL
        for (int k = 0; k < TC_MOMENTS; k++)
            columns[k] = (tc_vs32){};
        tc_lead leads[] = {pixels, mask};
        leads[0].ahead += strip.x / TC_LANES_8 * (pixels.column_step - TC_LANES_8);
        leads[1].ahead += strip.x / TC_LANES_8 * (mask.column_step - TC_LANES_8);
        ptrdiff_t y = strip.height;
        if (y % 2)
            tc_add_row_of_quads(&strip, --y, leads, false, how, masked, columns);
        for (; y > 0; y -= 2) {
            tc_add_row_of_quads(&strip, y - 1, leads, false, how, masked, columns);
            tc_add_row_of_quads(&strip, y - 2, leads, true, how, masked, columns);
        }
        TC_UNROLL
        for (int half = 0; half < 2; half++) {
            const tc_vf64 places = 4 * tc_lane_places(0, half) + (double)x;
            tc_vf64 m[TC_MOMENTS];
            TC_UNROLL
            for (int k = 0; k < TC_MOMENTS; k++)
                m[k] = tc_half_as_doubles(columns[k], half);
            TC_FOR_EACH_SHIFT_STEP(TC_X_AXIS, m[to] = tc_vmad_f64(places, m[from], m[to]))
            TC_UNROLL
            for (int k = 0; k < TC_MOMENTS; k++)
                sums[k] += m[k];
        }
    }
}

/* Adds the part of a block that lies to the right of x. */
static void tc_add_strips(const tc_rectangle *block, int x, tc_weighting how, tc_vf64 *sums)
{
    for (int y = 0; y < block->height && x < block->width; y += TC_TALLEST_STRIP) {
        const tc_rectangle area = tc_part_of(*block, 0, y, block->width, TC_TALLEST_STRIP);
        tc_vf64 m[TC_MOMENTS];
        TC_UNROLL
        for (int k = 0; k < TC_MOMENTS; k++)
            m[k] = (tc_vf64){};
        TC_SPECIALISE(tc_sum_quads, how, area.mask.first, &area, x, m);
        tc_add_lane_moments(m, y, sums);
    }
}

#endif
