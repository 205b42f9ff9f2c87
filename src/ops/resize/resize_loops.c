/* Compiled once for each pixel type. Bands serve any task; the others are quicker where they apply.
 */
#include "core/stream_copy.h"
#include "ops/resize/resize_bands.h"
#include "ops/resize/resize_float_cells.h"
#include "ops/resize/resize_grey_cells.h"
#include "ops/resize/resize_halves.h"
#include "ops/resize/resize_pairs.h"
#include "ops/resize/resize_wide_cells.h"

/* In bytes: a copy of such an image would not stay in the caches anyway. */
constexpr int LEAST_STREAMED_IMAGE = 16 << 20;
constexpr int LEAST_STREAMED_RUN = 2048;

static void copy_rows(const tc_resize_task *task)
{
    const int64_t pixel_bytes = (int64_t)task->src.channels * TC_PIXEL_BYTES;
    const int64_t at = task->x * pixel_bytes, bytes = task->width * pixel_bytes;
    const int rows = task->src.stride == bytes && task->dst.stride == bytes ? task->height : 1;
    const bool streams = bytes * rows >= LEAST_STREAMED_RUN &&
                         tc_row_bytes(&task->dst) * task->plan.y.cells >= LEAST_STREAMED_IMAGE;
    for (int y = task->y; y < task->y + task->height; y += rows) {
        char *to = (char *)tc_row(&task->dst, y) + at;
        const char *from = (const char *)tc_row(&task->src, y) + at;
        if (streams)
            tc_stream_copy(to, from, (size_t)(bytes * rows));
        else
            memcpy(to, from, (size_t)(bytes * rows));
    }
    if (streams)
        tc_finish_stream_copies();
}

static void sum_pieces(const tc_resize_task *task, void *scratch)
{
    if (tc_only_copies(&task->plan))
        copy_rows(task);
    else if (can_halve(task))
        halve(task);
    else if (has_float_cells(task))
        make_float_cells(task);
    else if (has_grey_cells(task))
        make_grey_cells(task);
    else if (make_pairs(task, scratch))
        return;
    else if (has_wide_cells(task))
        make_wide_cells(task, scratch);
    else
        make_bands(task, scratch);
}

static size_t scratch_bytes(size_t source_values, size_t values, size_t taps)
{
    const size_t quicker =
        TC_MAX(pair_scratch_bytes(values), wide_cell_scratch_bytes(source_values, values));
    return TC_MAX(band_scratch_bytes(source_values, values, taps), quicker);
}

static void add_pieces(const tc_resize_task *task)
{
    const int channels = task->dst.channels;
    for (int y = task->y; y < task->y + task->height; y++)
        for (int value = 0; value < task->width * channels; value++) {
            const tc_cut_cell cut =
                tc_cut_cell_at(task->plan, task->piece_sums, channels, value, y);
            const tc_pixel pixel =
                tc_finish_cut_cell(task->plan, cut, tc_total_pieces(task->plan, cut, 0, 1));
            memcpy((char *)tc_row(&task->dst, y) + (size_t)value * sizeof pixel, &pixel,
                   sizeof pixel);
        }
}

const tc_resize_loops TC_ISA_NAME(TC_PASTE(tc_resize_loops_, TC_PIXEL)) = {
    scratch_bytes,
    sum_pieces,
    add_pieces,
    {TALL_PIECE_ROWS, TC_MIN(MAX_ROWS_AT_ONCE, TC_MAX_PIECE_TAPS), 2}};
