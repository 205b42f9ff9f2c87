/* The CPU's vectors of sums, for the variant's pixel type. */
#ifndef TC_OPS_RESIZE_VECTORS_H
#define TC_OPS_RESIZE_VECTORS_H

#include "cpu/ahead.h"
#include "cpu/shuffle.h"
#include "ops/resize/resize_cpu.h"
#include "ops/resize/resize_math.h"

#define LANES (TC_VECTOR_BYTES / TC_REAL_BYTES)
/* Pixels that fit a lane. */
#define PHASES (TC_REAL_BYTES / TC_PIXEL_BYTES)
#define PIXEL_BITS (8 * TC_PIXEL_BYTES)
#define SOURCE_LOOKAHEAD_BYTES 512
#define ROWS_LOOKAHEAD_BYTES 4096
#define OUTPUT_LOOKAHEAD_BYTES 384
/* Rows no further apart than this form one stream. */
#define SHORT_ROW_BYTES 256
#define LONG_ROW_BYTES (15 << 10)
#define LONG_ROW_LOOKAHEAD_BYTES 1024

typedef TC_PASTE(tc_v, TC_REAL) reals;
#define splat TC_PASTE(tc_vsplat_, TC_REAL)
#define multiply_add TC_PASTE(tc_vmad_, TC_REAL)

typedef struct running_sums {
    reals sum, first;
    tc_vu32 differences; /* bits in which any tap differs from the first */
} running_sums;

TC_INLINE running_sums start_sums(reals values, tc_real weight)
{
    return (running_sums){values * weight, values, {0}};
}

TC_INLINE void add_taps(running_sums *s, reals values, tc_real weight)
{
    s->sum = multiply_add(values, splat(weight), s->sum);
    s->differences |= (tc_vu32)values ^ (tc_vu32)s->first;
}

TC_INLINE reals sums_of(running_sums s)
{
#if defined(TC_VARIANT_f32)
    return tc_vselect_f32(s.differences == 0, s.first, s.sum);
#elif defined(TC_VARIANT_f64)
    return tc_vselect_f64((tc_vu64)s.differences == 0, s.first, s.sum);
#else
    return s.sum;
#endif
}

#if !TC_PIXEL_IS_FLOAT
/* One of the pixels in each lane. */
TC_INLINE tc_vs32 phase_of(tc_vu32 pixels, int phase)
{
    if (TC_PIXEL_IS_SIGNED)
        return (tc_vs32)(pixels << (32 - PIXEL_BITS * (phase + 1))) >> (32 - PIXEL_BITS);
    return (tc_vs32)(pixels >> (PIXEL_BITS * phase) & ((1 << PIXEL_BITS) - 1));
}

/* As tc_finish_whole_cell. */
TC_INLINE tc_vs32 finish_whole_cells(reals sums, tc_f32 scale, tc_f32 bias)
{
    return tc_vround_s32(multiply_add(sums, splat(scale), splat(bias)));
}
#endif

/* For a loop that crosses `down` rows of whole cells at once, so many bytes a step. */
typedef struct cell_lead {
    ptrdiff_t ahead, pace, step;
    int down, bytes;
} cell_lead;

/* Where it can, it fetches later rows in the order of their addresses, which memory serves best. */
TC_INLINE cell_lead lead_cells(const tc_resize_task *task, int down, int bytes)
{
    const ptrdiff_t row_bytes = tc_row_bytes(&task->src), stride = task->src.stride;
    const bool whole_rows = task->width == task->dst.width;
    /* Long rows would overflow Zen 3's first cache, so each is fetched along itself. That does not
     * pay for cells in threes, whose steps straddle cache lines. */
    if (TC_X86_LEVEL == 2 && whole_rows && row_bytes >= LONG_ROW_BYTES &&
        task->plan.x.step * task->src.channels % 3)
        return (cell_lead){LONG_ROW_LOOKAHEAD_BYTES, 1, stride, down, bytes};
    const ptrdiff_t rows = TC_MAX(tc_rows_ahead(row_bytes, stride, ROWS_LOOKAHEAD_BYTES), down);
    const bool in_order = tc_nearly_packed(row_bytes, stride) && whole_rows;
    return (cell_lead){rows * stride, in_order ? down : 1, in_order ? bytes : stride, down, bytes};
}

/* For the step that is `at` bytes along the rows. */
TC_INLINE void prefetch_cells(cell_lead lead, const void *top_row, ptrdiff_t at)
{
    for (int row = 0; row < lead.down; row++)
        for (int line = 0; line < lead.bytes; line += TC_CACHE_LINE)
            tc_prefetch(top_row, lead.ahead + at * lead.pace + row * lead.step + line);
}

/* From a place `at` bytes along a band's rows to one that will be wanted soon. */
TC_INLINE ptrdiff_t lookahead_in_band(ptrdiff_t at, ptrdiff_t distance, ptrdiff_t row_bytes,
                                      ptrdiff_t to_next_band)
{
    const ptrdiff_t ahead = TC_MIN(distance, row_bytes);
    return at + ahead < row_bytes ? ahead : ahead - row_bytes + to_next_band;
}

/* The same from a value of the task's own. A store that misses the cache holds up all later ones.
 */
TC_INLINE ptrdiff_t output_lookahead(const tc_resize_task *task, ptrdiff_t value, int band_rows)
{
    return lookahead_in_band(value * TC_PIXEL_BYTES, OUTPUT_LOOKAHEAD_BYTES,
                             (ptrdiff_t)task->width * task->dst.channels * TC_PIXEL_BYTES,
                             band_rows * task->dst.stride);
}

TC_INLINE void store_whole_cells(reals cells, tc_f32 scale, tc_f32 bias, char *to)
{
#if TC_PIXEL_IS_FLOAT
    (void)scale, (void)bias;
    tc_vstore_u8(to, (tc_vu8)cells);
#elif TC_PIXEL_BYTES == 1
    tc_vstore_s32_as_u8(to, finish_whole_cells(cells, scale, bias));
#else
    const tc_vs32 pixels = finish_whole_cells(cells, scale, bias);
    tc_vstore_s32_as_u16(to, TC_PIXEL_IS_SIGNED ? pixels & 0xffff : pixels);
#endif
}

/* For a cell that the image's end may clip. */
static void store_cell(const tc_resize_task *task, int value, int y, tc_real sum)
{
    const tc_resize_plan *plan = &task->plan;
    const tc_cell column = tc_cell_at(plan->x, (tc_u32)(value / task->dst.channels));
    const tc_pixel pixel = tc_finish_cell(*plan, column, tc_cell_at(plan->y, (tc_u32)y), sum);
    memcpy((char *)tc_row(&task->dst, y) + (size_t)value * sizeof pixel, &pixel, sizeof pixel);
}

#endif
