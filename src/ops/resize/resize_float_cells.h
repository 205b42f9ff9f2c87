/* Narrow whole cells of floats are summed in registers: two vectors down, and then across by
 * shuffling those. The order of the sums is that of the bands, and so are the results. */
#ifndef TC_OPS_RESIZE_FLOAT_CELLS_H
#define TC_OPS_RESIZE_FLOAT_CELLS_H

#include "cpu/lookup.h"
#include "ops/resize/resize_vectors.h"

#define MOST_FLOAT_TAPS 4
#define FLOAT_OUTPUT_LOOKAHEAD_BYTES 2048

static bool has_float_cells(const tc_resize_task *task)
{
    if (!TC_PIXEL_IS_FLOAT || TC_X86_LEVEL < 2)
        return false;
    const int64_t cell_values = (int64_t)task->plan.x.step * task->src.channels;
    return tc_is_whole(task->plan.x, MOST_FLOAT_TAPS) &&
           tc_is_whole(task->plan.y, MOST_FLOAT_TAPS) && task->plan.x.step > 1 &&
           cell_values <= 2 * LANES && cell_values * task->width >= 2 * LANES;
}

TC_INLINE tc_vu32 sum_floats_down(const char *top, ptrdiff_t stride, tc_taps taps)
{
    running_sums sums = start_sums((reals)tc_vload_u32(top), taps.head);
    for (int row = 1; row < taps.count; row++)
        add_taps(&sums, (reals)tc_vload_u32(top + row * stride), taps.middle);
    return (tc_vu32)sums_of(sums);
}

/* `taps` are the places of each sum's first word in the two vectors at `top`. */
TC_INLINE tc_vu8 sum_cells_at(const char *top, ptrdiff_t stride, tc_taps across, tc_taps down,
                              tc_vs32 taps, int pixel_words)
{
    const tc_vu32 low = sum_floats_down(top, stride, down);
    const tc_vu32 high = sum_floats_down(top + TC_VECTOR_BYTES, stride, down);
    running_sums sums = start_sums((reals)tc_vlook_up_words(low, high, taps), across.head);
    add_taps(&sums, (reals)tc_vlook_up_words(low, high, taps + pixel_words), across.middle);
    for (int tap = 2; tap < across.count; tap++)
        add_taps(&sums, (reals)tc_vlook_up_words(low, high, taps + tap * pixel_words),
                 across.middle);
    return (tc_vu8)sums_of(sums);
}

TC_INLINE void sum_float_cells(const tc_resize_task *task, tc_taps across, tc_taps down)
{
    const int pixel_bytes = task->src.channels * TC_PIXEL_BYTES, pixel_words = pixel_bytes / 4;
    const int step = 2 * TC_VECTOR_BYTES / (across.count * pixel_bytes) * pixel_bytes;
    const tc_vs32 word = tc_viota_s32();
    const tc_vs32 first_taps = word + word / pixel_words * pixel_words * (across.count - 1);
    const ptrdiff_t bytes = (ptrdiff_t)task->width * pixel_bytes, stride = task->src.stride;
    const ptrdiff_t first = (ptrdiff_t)task->x * pixel_bytes;
    const ptrdiff_t last_load = bytes * across.count - 2 * (ptrdiff_t)TC_VECTOR_BYTES;
    const cell_lead lead = lead_cells(task, down.count, 2 * TC_VECTOR_BYTES);
    for (int64_t y = task->y; y < task->y + task->height; y++) {
        const char *src = (const char *)tc_row(&task->src, y * down.count) + first * across.count;
        char *dst = (char *)tc_row(&task->dst, y) + first;
        for (ptrdiff_t at = 0; at < bytes; at += step) {
            /* The last loads begin early, and so end with the row. */
            const ptrdiff_t start = TC_MIN(at * across.count, last_load);
            prefetch_cells(lead, src, start);
            tc_prefetch(dst, at + FLOAT_OUTPUT_LOOKAHEAD_BYTES);
            const tc_vs32 taps = first_taps + (int)((at * across.count - start) / 4);
            const tc_vu8 sums = sum_cells_at(src + start, stride, across, down, taps, pixel_words);
            /* Lanes past the step mean nothing, and the next one overwrites them. */
            if (at + TC_VECTOR_BYTES <= bytes)
                tc_vstore_u8(dst + at, sums);
            else
                tc_vstore_first_u8(dst + at, sums, (size_t)(bytes - at));
        }
    }
}

/* Pixels of so many words fill the vectors, and so their shuffles are constants. The last vector of
 * a row overlaps the one before it. */
TC_INLINE void halve_floats(const tc_resize_task *task, tc_taps across, tc_taps down, int words)
{
    const tc_vs32 left = tc_viota_s32() + (tc_viota_s32() & -words);
    const ptrdiff_t first = (ptrdiff_t)task->x * words * 4, stride = task->src.stride;
    const ptrdiff_t last = first + (ptrdiff_t)task->width * words * 4 - TC_VECTOR_BYTES;
    const cell_lead lead = lead_cells(task, 2, 2 * TC_VECTOR_BYTES);
    for (int64_t y = task->y; y < task->y + task->height; y++) {
        const char *src = tc_row(&task->src, 2 * y);
        char *dst = tc_row(&task->dst, y);
        for (ptrdiff_t next = first; next < last + TC_VECTOR_BYTES; next += TC_VECTOR_BYTES) {
            const ptrdiff_t at = TC_MIN(next, last);
            prefetch_cells(lead, src, 2 * at);
            tc_prefetch(dst, at + FLOAT_OUTPUT_LOOKAHEAD_BYTES);
            tc_vstore_u8(dst + at, sum_cells_at(src + 2 * at, stride, across, down, left, words));
        }
    }
}

/* With a constant count, the loops over taps are unrolled. */
TC_INLINE tc_taps as_two(tc_taps taps)
{
    taps.count = 2;
    return taps;
}

static void make_float_cells(const tc_resize_task *task)
{
    const tc_taps across = tc_taps_of(task->plan.x, tc_cell_at(task->plan.x, 0));
    const tc_taps down = tc_taps_of(task->plan.y, tc_cell_at(task->plan.y, 0));
    const int words = task->src.channels * TC_PIXEL_BYTES / 4;
    if (across.count != 2 || down.count != 2)
        sum_float_cells(task, across, down);
    else if (words == 1)
        halve_floats(task, as_two(across), as_two(down), 1);
    else if (words == 4)
        halve_floats(task, as_two(across), as_two(down), 4);
    else
        sum_float_cells(task, as_two(across), as_two(down));
}

#endif
