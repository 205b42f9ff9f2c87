/* Halving, the commonest resize, needs no sums in memory. */
#ifndef TC_OPS_RESIZE_HALVES_H
#define TC_OPS_RESIZE_HALVES_H

#include "ops/resize/resize_vectors.h"

#if TC_PIXEL_BYTES == 1

#define SUITS_HALVING(task) ((task)->width * (task)->src.channels >= TC_LANES_8)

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

#elif TC_PIXEL_BYTES == 2

/* Grey cells and AVX-512's lookups have loops of their own. */
#define SUITS_HALVING(task) (TC_X86_LEVEL < 3 && (task)->src.channels > 1)

/* Two pixels, and after three channels two spare values. */
typedef tc_pixel pixel_pair __attribute__((vector_size(16), aligned(1), may_alias));
typedef TC_PASTE(tc_unaligned_, TC_PIXEL) unaligned_pixel;
typedef tc_u16 wrapping_pair __attribute__((vector_size(16)));

/* The first of the pixels at `from`, and the third. */
TC_INLINE pixel_pair load_alternate_pixels(const char *from, int channels)
{
    const pixel_pair first = *(const pixel_pair *)from;
    const pixel_pair second = *(const pixel_pair *)(from + (ptrdiff_t)channels * TC_PIXEL_BYTES);
    return channels == 3 ? __builtin_shufflevector(first, second, 0, 1, 2, 11, 12, 13, 14, 15)
                         : __builtin_shufflevector(first, second, 0, 1, 2, 3, 12, 13, 14, 15);
}

/* The sum would overflow, so the quarters are added apart from what they leave over. */
TC_INLINE pixel_pair halve_pair(const char *top, ptrdiff_t stride, int channels)
{
    wrapping_pair sums = {}, quarters = {};
    TC_UNROLL
    for (ptrdiff_t i = 0; i < 4; i++) {
        const pixel_pair corner = load_alternate_pixels(
            top + i / 2 * stride + i % 2 * channels * TC_PIXEL_BYTES, channels);
        sums += (wrapping_pair)corner, quarters += (wrapping_pair)(corner >> 2);
    }
    return (pixel_pair)(quarters + ((sums - 4 * quarters + 2) >> 2));
}

TC_INLINE void halve_rows(const tc_resize_task *task, int channels)
{
    const ptrdiff_t pixel_bytes = (ptrdiff_t)channels * TC_PIXEL_BYTES, stride = task->src.stride;
    const ptrdiff_t end = (task->x + task->width) * pixel_bytes;
    const cell_lead lead = lead_cells(task, 2, 4 * (int)pixel_bytes);
    for (int64_t y = task->y; y < task->y + task->height; y++) {
        const char *src = tc_row(&task->src, 2 * y);
        char *dst = tc_row(&task->dst, y);
        ptrdiff_t at = task->x * pixel_bytes;
        for (; at + (ptrdiff_t)sizeof(pixel_pair) <= end; at += 2 * pixel_bytes) {
            prefetch_cells(lead, src, 2 * at);
            *(pixel_pair *)(dst + at) = halve_pair(src + 2 * at, stride, channels);
        }
        for (; at < end; at += pixel_bytes)
            for (int c = 0; c < channels; c++) {
                const unaligned_pixel *top = (const unaligned_pixel *)(src + 2 * at) + c;
                const unaligned_pixel *bottom =
                    (const unaligned_pixel *)(src + 2 * at + stride) + c;
                const int sum = top[0] + top[channels] + bottom[0] + bottom[channels];
                ((unaligned_pixel *)(dst + at))[c] =
                    tc_finish_whole_cell((tc_real)sum, task->plan.scale, task->plan.bias);
            }
    }
}

#else

#define SUITS_HALVING(task) false
#define halve_rows(task, channels) (void)0

#endif

/* Only 2 x 2 cells of 1, 3 or 4 channels round ties up. */
static bool can_halve(const tc_resize_task *task)
{
    const tc_resize_plan *plan = &task->plan;
    return SUITS_HALVING(task) && plan->bias == TC_TIES_UP &&
           plan->x.whole_cells == plan->x.cells && plan->y.whole_cells == plan->y.cells;
}

static void halve(const tc_resize_task *task)
{
    if (TC_PIXEL_BYTES == 1 && task->src.channels == 1)
        halve_rows(task, 1);
    else if (task->src.channels == 3)
        halve_rows(task, 3);
    else
        halve_rows(task, 4);
}

#endif
