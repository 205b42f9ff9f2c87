/* Whole cells of a few pixels make too many outputs to repay transposing. A run of a row is summed
 * down its columns, then along every position, and the positions where cells begin are picked. */
#ifndef TC_OPS_RESIZE_SMALL_CELLS_H
#define TC_OPS_RESIZE_SMALL_CELLS_H

#include "core/host_memory.h"
#include "ops/resize/resize_cpu.h"
#include "ops/resize/resize_vectors.h"

/* Short enough that fetching the next rows, during the first step, lasts through the others. */
#define RUN_VALUES (TC_PIXEL_BYTES == 1 ? 768 : 384)
#define SMALL_CELL_SIDE 8
#define SMALL_CELL_CHANNELS 4

#if TC_PIXEL_IS_FLOAT
typedef tc_real cell_sum;
#define load_pixels TC_PASTE(tc_vload_, TC_REAL)
#elif TC_PIXEL_BYTES == 1
typedef tc_u16 cell_sum;
#define load_pixels tc_vload_u8_as_u16
#else
typedef tc_s32 cell_sum;
#define load_pixels TC_PASTE(TC_PASTE(tc_vload_, TC_PIXEL), _as_s32)
#endif
typedef cell_sum cell_sums __attribute__((vector_size(TC_VECTOR_BYTES)));
#define SUM_LANES ((ptrdiff_t)(TC_VECTOR_BYTES / sizeof(cell_sum)))
/* Room for a run, and for the vectors that pass its end. */
#define PADDED_RUN (RUN_VALUES + 4 * SUM_LANES + SMALL_CELL_SIDE * SMALL_CELL_CHANNELS)

/* The sum of `taps` vectors, `step` bytes apart; for floats, their mean. */
TC_INLINE cell_sums add_vectors(const char *at, ptrdiff_t step, int taps, bool of_pixels)
{
#if TC_PIXEL_IS_FLOAT
    (void)of_pixels;
    const tc_real weight = 1 / (tc_real)taps;
    running_sums running = start_sums(load_pixels(at), weight);
    for (int tap = 1; tap < taps; tap++)
        add_taps(&running, load_pixels(at + tap * step), weight);
    return sums_of(running);
#else
    cell_sums total = {0};
    for (int tap = 0; tap < taps; tap++)
        total += of_pixels ? load_pixels(at + tap * step) : (cell_sums)tc_vload_u8(at + tap * step);
    return total;
#endif
}

/* The last vector overlaps the one before it. */
TC_INLINE void sum_columns(const char *top, ptrdiff_t stride, int rows, ptrdiff_t values, cell_sum *columns)
{
    for (ptrdiff_t at = 0; at < values * TC_PIXEL_BYTES; at += TC_CACHE_LINE)
        for (int row = rows; row < 2 * rows; row++)
            tc_prefetch_far(top, row * stride + at);
    const ptrdiff_t last = values - SUM_LANES;
    TC_UNROLL_BY(2)
    for (ptrdiff_t i = 0; i < last; i += SUM_LANES)
        tc_vstore_u8(columns + i, (tc_vu8)add_vectors(top + i * TC_PIXEL_BYTES, stride, rows, true));
    tc_vstore_u8(columns + last, (tc_vu8)add_vectors(top + last * TC_PIXEL_BYTES, stride, rows, true));
}

TC_INLINE void sum_positions(const cell_sum *columns, ptrdiff_t values, int taps, ptrdiff_t channels, cell_sum *positions)
{
    TC_UNROLL_BY(2)
    for (ptrdiff_t i = 0; i < values; i += SUM_LANES)
        tc_vstore_u8(positions + i, (tc_vu8)add_vectors((const char *)(columns + i), channels * (ptrdiff_t)sizeof(cell_sum), taps, false));
}

/* Each copy is of the widest pixel; the next one overwrites what is too much. */
TC_INLINE void pick_cells(const cell_sum *restrict positions, ptrdiff_t cells, int taps, ptrdiff_t channels, cell_sum *restrict picked)
{
    if (channels == 1 && __builtin_constant_p(taps)) {
        for (ptrdiff_t x = 0; x < TC_ROUND_UP(cells, SUM_LANES); x++)
            picked[x] = positions[x * taps];
        return;
    }
    TC_UNROLL_BY(4)
    for (ptrdiff_t x = 0; x < cells; x++, picked += channels, positions += taps * channels)
        memcpy(picked, positions, SMALL_CELL_CHANNELS * sizeof(cell_sum));
}

TC_INLINE void store_vector(const cell_sum *from, tc_f32 scale, tc_f32 bias, char *to)
{
#if TC_PIXEL_IS_FLOAT
    (void)scale, (void)bias;
    tc_vstore_u8(to, tc_vload_u8(from));
#elif TC_PIXEL_BYTES == 1
    tc_vstore_s32_as_u8(to, finish_whole_cells(tc_vconvert_f32(tc_vload_u16_as_s32(from)), scale, bias));
#else
    typedef tc_pixel pixels __attribute__((vector_size(TC_VECTOR_BYTES / 2)));
    const tc_vs32 means = finish_whole_cells(tc_vconvert_f32(tc_vload_s32(from)), scale, bias);
    const pixels narrow = __builtin_convertvector(means, pixels);
    memcpy(to, &narrow, sizeof narrow);
#endif
}

TC_INLINE void store_cells(const cell_sum *picked, ptrdiff_t values, tc_f32 scale, tc_f32 bias, char *to)
{
    const ptrdiff_t last = values - LANES;
    TC_UNROLL_BY(2)
    for (ptrdiff_t i = 0; i < last; i += LANES)
        store_vector(picked + i, scale, bias, to + i * TC_PIXEL_BYTES);
    store_vector(picked + last, scale, bias, to + last * TC_PIXEL_BYTES);
}

TC_INLINE void make_rows(const tc_resize_task *task, int across, int down)
{
    const ptrdiff_t channels = task->src.channels, width = task->width;
    const ptrdiff_t runs = TC_CEIL_DIV(width, RUN_VALUES / (across * channels));
    const ptrdiff_t cells = TC_CEIL_DIV(width, runs), values = cells * across * channels;
    _Alignas(TC_CACHE_LINE) cell_sum columns[PADDED_RUN], positions[PADDED_RUN], picked[PADDED_RUN];
    memset(columns + values, 0, (size_t)(SUM_LANES + across * channels) * sizeof(cell_sum));
    for (int64_t y = task->y; y < task->y + task->height; y++) {
        const char *src = tc_row(&task->src, y * down);
        char *dst = tc_row(&task->dst, y);
        for (ptrdiff_t done = 0; done < width; done += cells) {
            const ptrdiff_t at = (task->x + TC_MIN(done, width - cells)) * channels * TC_PIXEL_BYTES;
            sum_columns(src + at * across, task->src.stride, down, values, columns);
            sum_positions(columns, values, across, channels, positions);
            pick_cells(positions, cells, across, channels, picked);
            store_cells(picked, cells * channels, task->plan.scale, task->plan.bias, dst + at);
        }
    }
}

static bool is_small_and_whole(tc_resize_axis axis)
{
    return axis.unit == 1 && axis.step <= SMALL_CELL_SIDE && axis.whole_cells == axis.cells;
}

static bool has_small_cells(const tc_resize_task *task)
{
    const int64_t values = (int64_t)task->width * task->src.channels;
    return is_small_and_whole(task->plan.x) && is_small_and_whole(task->plan.y) &&
           task->src.channels <= SMALL_CELL_CHANNELS && values >= LANES && values * task->plan.x.step >= SUM_LANES;
}

static void make_small_cells(const tc_resize_task *task)
{
    const int across = (int)task->plan.x.step, down = (int)task->plan.y.step;
    if (across == 2 && down == 2)
        make_rows(task, 2, 2);
    else if (across == 3 && down == 3)
        make_rows(task, 3, 3);
    else if (across == 4 && down == 4)
        make_rows(task, 4, 4);
    else
        make_rows(task, across, down);
}

#endif
