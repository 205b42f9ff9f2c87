/* Whole cells of bytes that are too wide for lookups are summed down in 16 bits, and then across a
 * pixel at a time, with its channels side by side in a word. */
#ifndef TC_OPS_RESIZE_WIDE_CELLS_H
#define TC_OPS_RESIZE_WIDE_CELLS_H

#include "ops/resize/resize_vectors.h"

#define WORD_CHANNELS 4
/* The sums down run this many values ahead, so that their stores have landed. */
#define COLUMNS_AHEAD 128
/* Bands are quicker for smaller or flatter cells, and where a row of cells is too long to be
 * prefetched. On Zen 3, that of tall cells must fit the first cache. */
#define LEAST_CELL_BYTES (TC_X86_LEVEL == 3 ? 128 : 256)
#define LEAST_COLUMN_BYTES 12
#define MOST_BYTES_AHEAD(down) ((TC_X86_LEVEL == 2 && (down) >= 32 ? 28 : 384) * 1024)

typedef tc_u16 channel_word __attribute__((vector_size(8)));
typedef tc_s32 channel_sums __attribute__((vector_size(16)));

static size_t wide_cell_scratch_bytes(size_t source_values, size_t values)
{
    return (values + LANES) * sizeof(tc_s32) + (source_values + WORD_CHANNELS) * sizeof(tc_u16);
}

static bool has_wide_cells(const tc_resize_task *task)
{
    const tc_resize_axis *x = &task->plan.x, *y = &task->plan.y;
    if (!tc_is_whole(*x, TC_MAX_PIECE_TAPS) || !tc_is_whole(*y, TC_MAX_PIECE_TAPS) ||
        TC_PIXEL_BYTES > 1 || task->src.channels > WORD_CHANNELS)
        return false;
    const int64_t cell_values = (int64_t)x->step * task->src.channels;
    const int64_t column_bytes = (int64_t)y->step * task->src.channels;
    return column_bytes >= LEAST_COLUMN_BYTES && column_bytes * x->step >= LEAST_CELL_BYTES &&
           cell_values * task->width >= TC_CACHE_LINE &&
           tc_row_bytes(&task->src) * y->step <= MOST_BYTES_AHEAD(y->step);
}

/* Sums a cache line's worth. */
TC_INLINE void sum_columns(const tc_u8 *top, ptrdiff_t stride, int down, tc_u16 *columns)
{
    tc_vu16 sums[TC_CACHE_LINE / TC_LANES_16] = {};
    for (int row = 0; row < down; row++, top += stride)
        for (size_t v = 0; v < TC_COUNT(sums); v++)
            sums[v] += tc_vload_u8_as_u16(top + v * TC_LANES_16);
    for (size_t v = 0; v < TC_COUNT(sums); v++)
        tc_vstore_u16(columns + v * TC_LANES_16, sums[v]);
}

/* Up to `run` columns add up within 16 bits. */
TC_INLINE channel_sums sum_pixel(const tc_u16 *columns, int channels, int across, int run)
{
    channel_sums sums = {};
    for (; across > 0; across -= run) {
        tc_u64 word = 0;
        TC_UNROLL_BY(4)
        for (int left = TC_MIN(across, run); left > 0; left--, columns += channels)
            word += *(const tc_unaligned_u64 *)columns;
        sums += __builtin_convertvector((channel_word)word, channel_sums);
    }
    return sums;
}

static void make_wide_cells(const tc_resize_task *task, void *scratch)
{
    const int channels = task->src.channels, values = task->width * channels;
    const int across = (int)task->plan.x.step, down = (int)task->plan.y.step;
    const int cell_values = across * channels, source_values = values * across;
    const int run = UINT16_MAX / UINT8_MAX / down;
    const ptrdiff_t first = (ptrdiff_t)task->x * cell_values, stride = task->src.stride;
    const cell_lead lead = lead_cells(task, down, TC_CACHE_LINE);
    tc_s32 *sums = scratch;
    tc_u16 *columns = (tc_u16 *)(sums + values + LANES);
    memset(sums + values, 0, LANES * sizeof *sums);
    memset(columns + source_values, 0, WORD_CHANNELS * sizeof *columns);
    for (int64_t y = task->y; y < task->y + task->height; y++) {
        const tc_u8 *src = tc_row(&task->src, y * down);
        for (int value = 0, summed = 0; value < values; value += channels) {
            const int at = value * across;
            for (; summed < TC_MIN(at + cell_values + COLUMNS_AHEAD, source_values);
                 summed += TC_CACHE_LINE) {
                /* The last vector overlaps the one before it. */
                const int start = TC_MIN(summed, source_values - TC_CACHE_LINE);
                prefetch_cells(lead, src, first + start);
                sum_columns(src + first + start, stride, down, columns + start);
            }
            const channel_sums pixel = sum_pixel(columns + at, channels, across, run);
            memcpy(sums + value, &pixel, sizeof pixel);
        }
        char *dst = (char *)tc_row(&task->dst, y) + (ptrdiff_t)task->x * channels;
        for (int value = 0; value < values; value += LANES) {
            char pixels[TC_VECTOR_BYTES];
            store_whole_cells((reals)tc_vconvert_f32(tc_vload_s32(sums + value)), task->plan.scale,
                              task->plan.bias, value + LANES <= values ? dst + value : pixels);
            if (value + LANES > values)
                memcpy(dst + value, pixels, (size_t)(values - value));
        }
    }
}

#endif
