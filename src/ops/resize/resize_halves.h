/* Halving bytes, the commonest resize, needs no sums in memory. */
#ifndef TC_OPS_RESIZE_HALVES_H
#define TC_OPS_RESIZE_HALVES_H

#include "ops/resize/resize_vectors.h"

/* Three channels are spread to four. */
TC_INLINE tc_vu8 load_colours(const tc_u8 *from, int channels)
{
    return channels == 3 ? (tc_vu8)tc_vload_triples(from) : tc_vload_u8(from);
}

TC_INLINE tc_vu16 quarter(tc_vu16 sums)
{
    return (sums + 2) >> 2;
}

TC_INLINE tc_vu8 halve_greys(const tc_u8 *top, const tc_u8 *bottom)
{
    tc_vu16 means[2];
    TC_UNROLL
    for (int i = 0; i < 2; i++, top += TC_LANES_8, bottom += TC_LANES_8)
        means[i] = quarter((tc_vu16)(tc_vdot2_u8(tc_vload_u8(top), tc_vsplat_s8(1)) +
                                     tc_vdot2_u8(tc_vload_u8(bottom), tc_vsplat_s8(1))));
    return tc_vnarrow_u16(means[0], means[1]);
}

TC_INLINE tc_vu8 halve_colours(const tc_u8 *top, const tc_u8 *bottom, int channels)
{
    tc_vu16 means[2];
    TC_UNROLL
    for (int i = 0; i < 2; i++, top += channels * TC_LANES_32, bottom += channels * TC_LANES_32)
        means[i] = quarter(tc_vadd_quad_pairs(load_colours(top, channels)) +
                           tc_vadd_quad_pairs(load_colours(bottom, channels)));
    return tc_vnarrow_u16(means[0], means[1]);
}

TC_INLINE void halve_rows(const tc_resize_task *task, int channels)
{
    const int64_t step = channels == 3 ? 3 * TC_LANES_32 : TC_LANES_8;
    const int64_t last = (int64_t)task->width * channels - step, stride = task->src.stride;
    const cell_lead lead = lead_cells(task, 2, 2 * (int)step);
    for (int64_t y = task->y; y < task->y + task->height; y++) {
        const tc_u8 *src = tc_row(&task->src, 2 * y);
        tc_u8 *dst = tc_row(&task->dst, y);
        for (int64_t i = 0; i < last + step; i += step) {
            /* The last vector overlaps the one before it. */
            const int64_t x = (int64_t)task->x * channels + TC_MIN(i, last);
            const tc_u8 *top = src + 2 * x, *bottom = top + stride;
            prefetch_cells(lead, src, 2 * x);
            if (channels == 3)
                tc_vstore_triples(dst + x, (tc_vu32)halve_colours(top, bottom, 3));
            else
                tc_vstore_u8(dst + x, channels == 1 ? halve_greys(top, bottom)
                                                    : halve_colours(top, bottom, 4));
        }
    }
}

static bool can_halve(const tc_resize_task *task)
{
    return tc_halves_bytes(&task->plan, task->src.type) &&
           task->width * task->src.channels >= TC_LANES_8;
}

static void halve(const tc_resize_task *task)
{
    if (task->src.channels == 1)
        halve_rows(task, 1);
    else if (task->src.channels == 3)
        halve_rows(task, 3);
    else
        halve_rows(task, 4);
}

#endif
