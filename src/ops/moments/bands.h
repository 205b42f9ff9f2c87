/* The CPU's loop for the moments of wide images. It sums up the columns of a band of eight rows,
 * and then leftwards along a run of such columns. */
#ifndef TC_OPS_MOMENTS_BANDS_H
#define TC_OPS_MOMENTS_BANDS_H

#include "ops/moments/lanes.h"
#include "ops/moments/lead.h"

#define TC_BAND_ROWS 8

/* A run is as long as integer sums stay within 32-bit lanes. Bytes are summed upwards in 16 bits.
 */
#if TC_PIXEL_BYTES == 1
typedef tc_vs16 tc_column_sums;
#define TC_STEP_PIXELS TC_LANES_16
#define TC_RUN_PIXELS (64 * TC_WEIGHT_LANES)
#else
typedef tc_weights tc_column_sums;
#define TC_STEP_PIXELS TC_WEIGHT_LANES
#define TC_RUN_PIXELS (TC_PIXEL_IS_FLOAT ? 512 : 16 * TC_WEIGHT_LANES)
#endif

/* Bytes widened to 16 bits, and the first or second half of them widened again. */
#if TC_X86_LEVEL == 2
/* AVX2 is slow to cross the middle of a vector, so the halves lie in alternate lanes. */
TC_INLINE tc_vs16 tc_widen_bytes(const tc_u8 *from, bool is_signed)
{
    const tc_vs16 sources = {0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};
    if (is_signed)
        return (tc_vs16)tc_vspread_u8(from, (tc_vu8)(sources << 8)) >> 8;
    return (tc_vs16)tc_vspread_u8(from, (tc_vu8)(sources | INT16_MIN)); /* that index gives zero */
}

TC_INLINE tc_vs32 tc_widen_half(tc_vs16 v, int half)
{
    return half ? (tc_vs32)v >> 16 : tc_vdot2_s16(v, (tc_vs16)tc_vsplat_s32(1));
}
#else
TC_INLINE tc_vs16 tc_widen_bytes(const tc_u8 *from, bool is_signed)
{
    return is_signed ? tc_vload_s8_as_s16(from) : (tc_vs16)tc_vload_u8_as_u16(from);
}

#define tc_widen_half tc_vwiden_s16_as_s32
#endif

TC_INLINE tc_column_sums tc_load_step(const tc_rectangle *run, int x, int y, tc_weighting how,
                                      bool masked)
{
    const tc_u8 *from = run->pixels.first + y * run->pixels.stride + (ptrdiff_t)x * TC_PIXEL_BYTES;
    const tc_u8 *mask = masked ? run->mask.first + y * run->mask.stride + x : nullptr;
#if TC_PIXEL_BYTES == 1
    const tc_vs16 values = tc_widen_bytes(from, how == TC_SIGNED_VALUE);
    const tc_vs16 weights =
        how == TC_ONE_IF_NOT_ZERO ? tc_vmin_s16(values, tc_vsplat_s16(1)) : values;
    return masked ? weights & ~(tc_vs16)(tc_widen_bytes(mask, false) == 0) : weights;
#else
    const tc_weights weights = tc_load_weights(from, how);
    return masked ? tc_mask_weights(weights, mask) : weights;
#endif
}

TC_INLINE void tc_step_left(tc_weights *m, int q, tc_weights column)
{
    TC_UNROLL
    for (int p = TC_MAX_ORDER - q; p > 0; p--)
        m[TC_M(p, q)] = TC_ADD_ASIDE(m[TC_M(p, q)], m[TC_M(p - 1, q)]);
    m[TC_M(0, q)] = TC_ADD_ASIDE(m[TC_M(0, q)], column);
}

TC_INLINE void tc_sum_whole_band(const tc_rectangle *run, int x, tc_weighting how, bool masked,
                                 tc_column_sums *sums)
{
    TC_UNROLL
    for (int done = 0; done < TC_BAND_ROWS; done++) {
        const tc_column_sums weights = tc_load_step(run, x, TC_BAND_ROWS - 1 - done, how, masked);
        TC_UNROLL
        for (int q = TC_MIN(done, TC_MAX_ORDER); q >= 0; q--) {
            const tc_column_sums term = q > 0 ? sums[q - 1] : weights;
            sums[q] = q == done ? term : q < 2 ? sums[q] + term : TC_ADD_ASIDE(sums[q], term);
        }
    }
}

TC_INLINE void tc_sum_short_band(const tc_rectangle *run, int x, tc_weighting how, bool masked,
                                 tc_column_sums *sums)
{
    sums[0] = tc_load_step(run, x, run->height - 1, how, masked);
    sums[1] = sums[2] = sums[3] = (tc_column_sums){};
    TC_NO_UNROLL
    for (int y = run->height - 2; y >= 0; y--)
        TC_STEP_UP(sums, tc_load_step(run, x, y, how, masked));
}

TC_INLINE void tc_add_step(const tc_column_sums *sums, tc_weights *m)
{
    TC_UNROLL
    for (int q = 0; q < TC_ORDERS; q++) {
#if TC_PIXEL_BYTES == 1
        tc_step_left(m, q, tc_widen_half(sums[q], 1));
        tc_step_left(m, q, tc_widen_half(sums[q], 0));
#else
        tc_step_left(m, q, sums[q]);
#endif
    }
}

/* A band's columns are cache lines. */
typedef struct tc_band_leads {
    const tc_u8 *first_pixel, *first_mask_byte;
    tc_lead pixels, mask;
} tc_band_leads;

TC_INLINE void tc_prefetch_column(const tc_u8 *first, tc_lead *lead)
{
    TC_UNROLL
    for (int row = 0; row < TC_BAND_ROWS; row++)
        tc_prefetch_far(first, lead->ahead + row * lead->step);
    lead->ahead += lead->column_step;
}

TC_INLINE void tc_sum_run(tc_rectangle run, tc_band_leads *leads, tc_weights *totals, bool whole,
                          tc_weighting how, bool masked)
{
    tc_weights m[TC_MOMENTS];
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        m[k] = (tc_weights){};
    for (int x = run.width - TC_STEP_PIXELS; x >= 0; x -= TC_STEP_PIXELS) {
        tc_column_sums sums[TC_ORDERS];
        if (whole && x * TC_PIXEL_BYTES % TC_CACHE_LINE == 0)
            tc_prefetch_column(leads->first_pixel, &leads->pixels);
        if (whole && masked && x % TC_CACHE_LINE == 0)
            tc_prefetch_column(leads->first_mask_byte, &leads->mask);
        if (whole)
            tc_sum_whole_band(&run, x, how, masked, sums);
        else
            tc_sum_short_band(&run, x, how, masked, sums);
        tc_add_step(sums, m);
    }
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        totals[k] = m[k];
}

/* Adds a run that lies at (x, y) of its block. */
TC_INLINE void tc_add_run(tc_rectangle run, tc_band_leads *leads, int x, int y, tc_weighting how,
                          tc_vf64 *sums)
{
    tc_weights totals[TC_MOMENTS];
    if (run.height == TC_BAND_ROWS)
        TC_SPECIALISE(tc_sum_run, how, run.mask.first, run, leads, totals, true);
    else
        TC_SPECIALISE(tc_sum_run, how, run.mask.first, run, leads, totals, false);
    const int lanes = TC_WEIGHT_LANES;
    const double step = lanes, scales[] = {1, step, step * step, step * step * step};
    TC_UNROLL
    for (int half = 0; half < TC_WEIGHT_HALVES; half++) {
        tc_vf64 m[TC_MOMENTS];
        TC_UNROLL
        for (int k = 0; k < TC_MOMENTS; k++)
            m[k] = tc_half_as_doubles(totals[k], half);
        tc_binomials_to_powers(m, TC_X_AXIS);
        TC_FOR_EACH_MOMENT(p, q)
        {
            m[TC_M(p, q)] *= scales[p];
        }
        const tc_vf64 places = tc_lane_places(x, half);
        TC_FOR_EACH_SHIFT_STEP(TC_X_AXIS, m[to] = tc_vmad_f64(places, m[from], m[to]))
        tc_add_lane_moments(m, y, sums);
    }
}

/* Adds the part of a block that is whole steps wide. */
static void tc_add_bands(const tc_rectangle *part, tc_weighting how, tc_vf64 *sums)
{
    const int width = part->width;
    const tc_lead pixels =
        tc_plan_lead(part->pixels.stride, TC_BAND_ROWS, TC_BAND_ROWS,
                     TC_CEIL_DIV(width * TC_PIXEL_BYTES, TC_CACHE_LINE), TC_CACHE_LINE);
    const tc_lead mask = tc_plan_lead(part->mask.stride, TC_BAND_ROWS, TC_BAND_ROWS,
                                      TC_CEIL_DIV(width, TC_CACHE_LINE), TC_CACHE_LINE);
    for (int y = 0; y < part->height; y += TC_BAND_ROWS) {
        const tc_rectangle band = tc_part_of(*part, 0, y, width, TC_BAND_ROWS);
        tc_band_leads leads = {band.pixels.first, band.mask.first, pixels, mask};
        for (int x = (width - 1) / TC_RUN_PIXELS * TC_RUN_PIXELS; x >= 0; x -= TC_RUN_PIXELS)
            tc_add_run(tc_part_of(band, x, 0, TC_RUN_PIXELS, TC_BAND_ROWS), &leads, x, y, how,
                       sums);
    }
}

#endif
