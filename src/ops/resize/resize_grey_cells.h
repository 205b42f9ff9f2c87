/* Whole cells of one channel and a few pixels across are added up within or between neighbouring
 * lanes, with no table of weights. */
#ifndef TC_OPS_RESIZE_GREY_CELLS_H
#define TC_OPS_RESIZE_GREY_CELLS_H

#include "core/host_memory.h"
#include "ops/resize/resize_vectors.h"

#define WIDEST_GREY_CELL (TC_PIXEL_BYTES == 1 ? 4 : 2)
#define TALLEST_GREY_CELL 16

#if TC_PIXEL_IS_FLOAT
TC_INLINE reals mean_of_rows(const char *top, ptrdiff_t stride, int rows)
{
    const tc_real weight = 1 / (tc_real)rows;
    running_sums running = start_sums((reals)tc_vload_u32(top), weight);
    for (int row = 1; row < rows; row++)
        add_taps(&running, (reals)tc_vload_u32(top + row * stride), weight);
    return sums_of(running);
}
#endif

TC_INLINE reals sum_grey_cells(const char *top, ptrdiff_t stride, int across, int down)
{
#if TC_PIXEL_IS_FLOAT
    (void)across;
    const tc_vu32 left = (tc_vu32)mean_of_rows(top, stride, down);
    const tc_vu32 right = (tc_vu32)mean_of_rows(top + TC_VECTOR_BYTES, stride, down);
    const int words = TC_REAL_BYTES / 4;
    const tc_vs32 even = tc_viota_s32() + tc_viota_s32() / words * words;
    running_sums running = start_sums((reals)tc_vshuffle_u32(left, right, even), 0.5f);
    add_taps(&running, (reals)tc_vshuffle_u32(left, right, even + words), 0.5f);
    return sums_of(running);
#elif TC_PIXEL_BYTES == 1
    const tc_vs8 ones = (tc_vs8)tc_vsplat_u32(across == 3 ? 0x010101 : 0x01010101);
    tc_vs16 pairs = {};
    for (int row = 0; row < down; row++, top += stride)
        pairs +=
            across == 2
                ? (tc_vs16)tc_vload_u8_as_u16(top)
                : tc_vdot2_u8(across == 3 ? (tc_vu8)tc_vload_triples(top) : tc_vload_u8(top), ones);
    return tc_vconvert_f32(tc_vdot2_s16(pairs, tc_vsplat_s16(1)));
#else
    (void)across;
    tc_vs32 total = {};
    for (int row = 0; row < down; row++, top += stride)
        total += phase_of(tc_vload_u32(top), 0) + phase_of(tc_vload_u32(top), 1);
    return tc_vconvert_f32(total);
#endif
}

/* The last vector of a row overlaps the one before it. */
TC_INLINE void make_grey_rows(const tc_resize_task *task, int across, int down)
{
    const ptrdiff_t stride = task->src.stride, last = task->x + task->width - LANES;
    const tc_f32 scale = task->plan.scale, bias = task->plan.bias;
    const cell_lead lead = lead_cells(task, down, LANES * across * TC_PIXEL_BYTES);
    for (int64_t y = task->y; y < task->y + task->height; y++) {
        const char *src = tc_row(&task->src, y * down);
        char *dst = tc_row(&task->dst, y);
        for (ptrdiff_t x = task->x; x < last + LANES; x += LANES) {
            const ptrdiff_t at = TC_MIN(x, last) * TC_PIXEL_BYTES;
            prefetch_cells(lead, src, at * across);
            store_whole_cells(sum_grey_cells(src + at * across, stride, across, down), scale, bias,
                              dst + at);
        }
    }
}

static bool has_grey_cells(const tc_resize_task *task)
{
    return task->src.channels == 1 && task->width >= LANES && task->plan.x.step > 1 &&
           tc_is_whole(task->plan.x, WIDEST_GREY_CELL) &&
           tc_is_whole(task->plan.y, TALLEST_GREY_CELL);
}

static void make_grey_cells(const tc_resize_task *task)
{
    const int down = (int)task->plan.y.step;
    TC_UNROLL
    for (int across = 2; across <= WIDEST_GREY_CELL; across++) {
        if ((int)task->plan.x.step == across && down == across)
            make_grey_rows(task, across, across);
        else if ((int)task->plan.x.step == across)
            make_grey_rows(task, across, down);
    }
}

#endif
