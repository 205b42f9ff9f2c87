/* Whole cells of a few pixels make too many outputs to repay transposing. A run of a row is summed
 * down its columns, then along every position, and the positions where cells begin are picked. */
#ifndef TC_OPS_RESIZE_SMALL_CELLS_H
#define TC_OPS_RESIZE_SMALL_CELLS_H

#include "core/host_memory.h"
#include "ops/resize/resize_cpu.h"
#include "ops/resize/resize_vectors.h"

/* Short enough that fetching the next rows, during the first step, lasts through the others. */
#define RUN_VALUES 768
/* Wider cells are quicker in bands. At most 16, so that a cell of bytes sums within 16 bits. */
#define SMALL_CELL_SIDE TC_MAX(LANES, 8)
#define SMALL_CELL_CHANNELS 4

#if TC_PIXEL_IS_FLOAT
typedef tc_real cell_sum;
#define load_pixels TC_PASTE(tc_vload_, TC_REAL)
#define load_cells load_pixels
#elif TC_PIXEL_BYTES == 1
typedef tc_u16 cell_sum;
#define load_pixels tc_vload_u8_as_u16
#define load_cells(from) tc_vconvert_f32(tc_vload_u16_as_s32(from))
#else
typedef tc_s32 cell_sum;
#define load_pixels TC_PASTE(TC_PASTE(tc_vload_, TC_PIXEL), _as_s32)
#define load_cells(from) tc_vconvert_f32(tc_vload_s32(from))
#endif
typedef cell_sum cell_sums __attribute__((vector_size(TC_VECTOR_BYTES)));
#define SUM_LANES ((ptrdiff_t)(TC_VECTOR_BYTES / sizeof(cell_sum)))
/* Room for a run, and for the vectors that pass its end. */
#define PADDED_RUN (RUN_VALUES + SUM_LANES + SMALL_CELL_SIDE * SMALL_CELL_CHANNELS)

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
TC_INLINE void sum_columns(const char *top, ptrdiff_t stride, int rows, ptrdiff_t values,
                           cell_sum *columns)
{
    for (ptrdiff_t at = 0; at < values * TC_PIXEL_BYTES; at += TC_CACHE_LINE)
        for (int row = rows; row < 2 * rows; row++)
            tc_prefetch_far(top, row * stride + at);
    const ptrdiff_t last = values - SUM_LANES;
    TC_UNROLL_BY(2)
    for (ptrdiff_t i = 0; i < last; i += SUM_LANES)
        tc_vstore_u8(columns + i,
                     (tc_vu8)add_vectors(top + i * TC_PIXEL_BYTES, stride, rows, true));
    tc_vstore_u8(columns + last,
                 (tc_vu8)add_vectors(top + last * TC_PIXEL_BYTES, stride, rows, true));
}

TC_INLINE void sum_positions(const cell_sum *columns, ptrdiff_t values, int taps,
                             ptrdiff_t channels, cell_sum *positions)
{
    TC_UNROLL_BY(2)
    for (ptrdiff_t i = 0; i < values; i += SUM_LANES)
        tc_vstore_u8(positions + i,
                     (tc_vu8)add_vectors((const char *)(columns + i),
                                         channels * (ptrdiff_t)sizeof(cell_sum), taps, false));
}

/* Each copy is of the widest pixel; the next one overwrites what is too much. */
TC_INLINE void pick_cells(const cell_sum *restrict positions, ptrdiff_t cells, int taps,
                          ptrdiff_t channels, cell_sum *restrict picked)
{
    TC_UNROLL_BY(4)
    for (ptrdiff_t x = 0; x < cells; x++, picked += channels, positions += taps * channels)
        memcpy(picked, positions, SMALL_CELL_CHANNELS * sizeof(cell_sum));
}

TC_INLINE void store_vector(reals cells, tc_f32 scale, tc_f32 bias, char *to)
{
#if TC_PIXEL_IS_FLOAT
    (void)scale, (void)bias;
    tc_vstore_u8(to, (tc_vu8)cells);
#elif TC_PIXEL_BYTES == 1
    tc_vstore_s32_as_u8(to, finish_whole_cells(cells, scale, bias));
#else
    typedef tc_pixel pixels __attribute__((vector_size(TC_VECTOR_BYTES / 2)));
    const pixels narrow = __builtin_convertvector(finish_whole_cells(cells, scale, bias), pixels);
    memcpy(to, &narrow, sizeof narrow);
#endif
}

TC_INLINE void store_cells(const cell_sum *picked, ptrdiff_t values, tc_f32 scale, tc_f32 bias,
                           char *to)
{
    const ptrdiff_t last = values - LANES;
    TC_UNROLL_BY(2)
    for (ptrdiff_t i = 0; i < last; i += LANES)
        store_vector(load_cells(picked + i), scale, bias, to + i * TC_PIXEL_BYTES);
    store_vector(load_cells(picked + last), scale, bias, to + last * TC_PIXEL_BYTES);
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
            const ptrdiff_t at =
                (task->x + TC_MIN(done, width - cells)) * channels * TC_PIXEL_BYTES;
            sum_columns(src + at * across, task->src.stride, down, values, columns);
            sum_positions(columns, values, across, channels, positions);
            pick_cells(positions, cells, across, channels, picked);
            store_cells(picked, cells * channels, task->plan.scale, task->plan.bias, dst + at);
        }
    }
}

/* Whether sum_grey_cells takes cells so wide. */
TC_INLINE bool fits_lanes(int across)
{
    return TC_PIXEL_BYTES == 1 ? across == 3 || across == 4 : across == 2;
}

/* A vector of one-channel cells, whose rows are added up within or between neighbouring lanes. */
TC_INLINE reals sum_grey_cells(const char *top, ptrdiff_t stride, int across, int down)
{
#if TC_PIXEL_IS_FLOAT
    (void)across;
    const tc_vu32 left = (tc_vu32)add_vectors(top, stride, down, true);
    const tc_vu32 right = (tc_vu32)add_vectors(top + TC_VECTOR_BYTES, stride, down, true);
    const int words = TC_REAL_BYTES / 4;
    const tc_vs32 even = tc_viota_s32() + tc_viota_s32() / words * words;
    running_sums running = start_sums((reals)tc_vshuffle_u32(left, right, even), 0.5f);
    add_taps(&running, (reals)tc_vshuffle_u32(left, right, even + words), 0.5f);
    return sums_of(running);
#elif TC_PIXEL_BYTES == 1
    const tc_vs8 ones = (tc_vs8)tc_vsplat_u32(across == 3 ? 0x010101 : 0x01010101);
    tc_vs16 pairs = {0};
    for (int row = 0; row < down; row++, top += stride)
        pairs += tc_vdot2_u8(across == 3 ? (tc_vu8)tc_vload_triples(top) : tc_vload_u8(top), ones);
    return tc_vconvert_f32(tc_vdot2_s16(pairs, tc_vsplat_s16(1)));
#else
    (void)across;
    tc_vs32 total = {0};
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
    for (int64_t y = task->y; y < task->y + task->height; y++) {
        const char *src = tc_row(&task->src, y * down);
        char *dst = tc_row(&task->dst, y);
        for (ptrdiff_t x = task->x; x < last + LANES; x += LANES) {
            const ptrdiff_t at = TC_MIN(x, last) * TC_PIXEL_BYTES;
            for (int row = down; row < 2 * down; row++)
                for (int line = 0; line < LANES * across * TC_PIXEL_BYTES; line += TC_CACHE_LINE)
                    tc_prefetch_far(src + at * across, row * stride + line);
            store_vector(sum_grey_cells(src + at * across, stride, across, down), scale, bias,
                         dst + at);
        }
    }
}

TC_INLINE void make_cells(const tc_resize_task *task, int across, int down)
{
    if (task->src.channels == 1 && fits_lanes(across))
        make_grey_rows(task, across, down);
    else
        make_rows(task, across, down);
}

static bool is_small_and_whole(tc_resize_axis axis)
{
    return axis.unit == 1 && axis.step <= SMALL_CELL_SIDE && axis.whole_cells == axis.cells;
}

static bool has_small_cells(const tc_resize_task *task)
{
    const int64_t values = (int64_t)task->width * task->src.channels;
    return is_small_and_whole(task->plan.x) && is_small_and_whole(task->plan.y) &&
           task->src.channels <= SMALL_CELL_CHANNELS && values >= LANES &&
           values * task->plan.x.step >= SUM_LANES;
}

static void make_small_cells(const tc_resize_task *task)
{
    const int across = (int)task->plan.x.step, down = (int)task->plan.y.step;
    if (across == 2 && down == 2)
        make_cells(task, 2, 2);
    else if (across == 3 && down == 3)
        make_cells(task, 3, 3);
    else if (across == 4 && down == 4)
        make_cells(task, 4, 4);
    else
        make_rows(task, across, down);
}

#endif
