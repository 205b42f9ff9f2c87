/* A band is as many rows of pieces as a vector has lanes. Each row's column sums are worked out
 * along the source's rows; then they are transposed, so that a vector holds one column of the band.
 * Summing along the rows then takes whole vectors, for any factor and any number of channels. */
#include "core/host_memory.h"
#include "ops/resize/resize_cpu.h"
#include "ops/resize/resize_vectors.h"

/* Transposed columns are reused after about this many, so that they stay in the first cache. */
#define WINDOW (16384 / TC_VECTOR_BYTES)

/* The source's next rows, which are fetched while this band's arithmetic leaves memory idle. */
typedef struct lookahead {
    const char *row;
    ptrdiff_t at, row_bytes, stride;
    int64_t rows;
} lookahead;

typedef struct strip {
    const tc_resize_task *task;
    int channels;
    int first_value, source_values; /* of the source's rows */
    int values;                     /* of its own */
    tc_taps *taps;                  /* by value; `first` counts source values from the strip's */
    reals *rows;                    /* a band's column sums, in blocks */
    size_t row_vectors;
    reals *columns; /* the same, transposed, from value `window_start` to `window_end` */
    int window_start, window_end;
    lookahead ahead;
} strip;

static size_t row_vectors(size_t source_values)
{
    /* An odd number of cache lines keeps the rows from competing for the same places in cache. */
    const size_t lines =
        TC_CEIL_DIV(TC_ROUND_UP(source_values, BLOCK) * TC_REAL_BYTES, TC_CACHE_LINE);
    return (lines | 1) * (TC_CACHE_LINE / TC_VECTOR_BYTES);
}

static size_t column_vectors(size_t source_values)
{
    return source_values + 2 * (size_t)BLOCK;
}

static size_t scratch_bytes(size_t source_values, size_t values)
{
    return (LANES * row_vectors(source_values) + column_vectors(source_values)) * sizeof(reals) +
           values * sizeof(tc_taps);
}

static strip lay_out_strip(const tc_resize_task *task, reals *scratch)
{
    const tc_resize_axis axis = task->plan.x;
    const tc_cell first = tc_piece_at(axis, (tc_u32)task->x);
    const tc_cell last = tc_piece_at(axis, (tc_u32)(task->x + task->width - 1));
    strip s = {.task = task, .channels = task->src.channels, .rows = scratch};
    s.first_value = first.first * s.channels;
    s.source_values = (last.first + last.taps - first.first) * s.channels;
    s.values = task->width * s.channels;
    s.row_vectors = row_vectors((size_t)s.source_values);
    s.columns = s.rows + LANES * s.row_vectors + BLOCK;
    s.taps = (tc_taps *)(s.columns - BLOCK + column_vectors((size_t)s.source_values));

    for (int x = 0; x < task->width; x++) {
        tc_taps taps = tc_taps_of(axis, tc_piece_at(axis, (tc_u32)(task->x + x)));
        taps.first = (taps.first - first.first) * s.channels;
        for (int c = 0; c < s.channels; c++, taps.first++)
            s.taps[x * s.channels + c] = taps;
    }
    return s;
}

/* The last block overlaps the one before it, rather than pass the strip's end. */
TC_INLINE int block_start(const strip *s, int value)
{
    return TC_MIN(value, TC_MAX(s->source_values - BLOCK, 0));
}

TC_INLINE void sum_columns_as(const strip *s, tc_taps taps, bool whole, reals *row)
{
    const char *top =
        (const char *)tc_row(&s->task->src, taps.first) + (size_t)s->first_value * TC_PIXEL_BYTES;
    const ptrdiff_t stride = s->task->src.stride;
    const int values = s->source_values;
    if (values < BLOCK) {
        sum_block(top, stride, taps, whole, (size_t)values, row);
        return;
    }
    for (int value = 0; value < values; value += BLOCK, row += PHASES) {
        reals sums[PHASES];
        sum_block(top + (size_t)TC_MIN(value, values - BLOCK) * TC_PIXEL_BYTES, stride, taps, whole,
                  BLOCK, sums);
        TC_UNROLL
        for (int p = 0; p < PHASES; p++)
            row[p] = sums[p];
    }
}

static void sum_columns(const strip *s, int y, int rows)
{
    const tc_resize_axis axis = s->task->plan.y;
    for (int lane = 0; lane < LANES; lane++) {
        reals *row = s->rows + (size_t)lane * s->row_vectors;
        if (lane >= rows)
            memset(row, 0, s->row_vectors * sizeof(reals));
        else if (axis.unit == 1 && !TC_PIXEL_IS_FLOAT)
            sum_columns_as(s, tc_taps_of(axis, tc_piece_at(axis, (tc_u32)(y + lane))), true, row);
        else
            sum_columns_as(s, tc_taps_of(axis, tc_piece_at(axis, (tc_u32)(y + lane))), false, row);
    }
}

static lookahead look_ahead(const strip *s, int y)
{
    const tc_resize_task *task = s->task;
    lookahead ahead = {.row_bytes = (ptrdiff_t)s->source_values * TC_PIXEL_BYTES,
                       .stride = task->src.stride};
    if (y < task->y + task->height) {
        const int first = tc_piece_at(task->plan.y, (tc_u32)y).first;
        ahead.row =
            (const char *)tc_row(&task->src, first) + (size_t)s->first_value * TC_PIXEL_BYTES;
        ahead.rows = TC_MIN(tc_piece_span(task->plan.y, LANES), task->src.height - first);
    }
    return ahead;
}

#include <stdlib.h>
static int PF = 2, PG = 1;
__attribute__((constructor)) static void tune(void)
{
    if (getenv("PF"))
        PF = atoi(getenv("PF"));
    if (getenv("PG"))
        PG = atoi(getenv("PG"));
}

TC_INLINE void fetch_lines(lookahead *ahead, int lines)
{
    if (ahead->rows == 0)
        return;
    for (int i = 0; i < lines; i++, ahead->at += TC_CACHE_LINE)
        tc_prefetch_far(ahead->row, ahead->at);
    if (ahead->at >= ahead->row_bytes && --ahead->rows > 0) {
        ahead->row += ahead->stride;
        ahead->at = 0;
    }
}

/* Makes sure that the window holds the source values from `start` to `end`. */
TC_INLINE void transpose_columns(strip *s, int start, int end)
{
    if (end - s->window_start > WINDOW && start - s->window_start >= BLOCK)
        s->window_start = s->window_end = start / BLOCK * BLOCK;
    for (; s->window_end < end; s->window_end += BLOCK) {
        reals *to = s->columns + (block_start(s, s->window_end) - s->window_start);
        const reals *from = s->rows + s->window_end / LANES;
        for (int p = 0; p < PHASES; p++) {
            reals square[LANES];
            TC_UNROLL
            for (int i = 0; i < LANES; i++)
                square[i] = from[(size_t)i * s->row_vectors + (size_t)p];
            transpose(square);
            TC_UNROLL
            for (int i = 0; i < LANES; i++)
                to[i * PHASES + p] = square[i];
            fetch_lines(&s->ahead, PF);
        }
    }
}

TC_INLINE reals sum_along(const reals *at, const tc_taps *taps, ptrdiff_t channels)
{
    running_sums sums = start_sums(*at, taps->head);
    for (int i = 2; i < taps->count; i++)
        add_taps(&sums, *(at += channels), TC_PIXEL_IS_FLOAT ? taps->middle : 1);
    if (taps->count > 1)
        add_taps(&sums, at[channels], taps->tail);
    return sums_of(sums);
}

/* Sums `count` values from `value` on, and zeros the rest of the block. */
TC_INLINE void sum_rows(strip *s, int value, int count, reals *sums)
{
    const tc_taps *taps = s->taps + value, *last = taps + count - 1;
    const int channels = s->channels;
    /* A block may begin and end within pixels, whose other channels reach a little further. */
    transpose_columns(s, TC_MAX(taps->first - (channels - 1), 0),
                      TC_MIN(last->first + last->count * channels, s->source_values));
    const reals *columns = s->columns;
    const int window_start = s->window_start;
    for (int i = 0; i < count; i++) {
        sums[i] = sum_along(columns + (taps[i].first - window_start), &taps[i], channels);
        if (i % 4 == 3)
            fetch_lines(&s->ahead, PG);
    }
    for (int i = count; i < BLOCK; i++)
        sums[i] = splat(0);
}

/* Stores the first `bytes` of each of the transposed square's first `rows` vectors. */
TC_INLINE void store_square(reals *square, char *to, ptrdiff_t stride, int rows, size_t bytes)
{
    transpose(square);
    if (rows == LANES && bytes == TC_VECTOR_BYTES) {
        TC_UNROLL
        for (int i = 0; i < LANES; i++)
            tc_vstore_u8(to + i * stride, (tc_vu8)square[i]);
        return;
    }
    reals kept[LANES];
    memcpy(kept, square, sizeof kept);
    for (int i = 0; i < rows; i++)
        tc_vstore_first_u8(to + i * stride, (tc_vu8)kept[i], bytes);
}

static void store_piece_sums(const strip *s, reals *sums, int value, int count, int y, int rows)
{
    const tc_resize_task *task = s->task;
    const ptrdiff_t row_step = (ptrdiff_t)tc_piece_count(task->plan.x) * s->channels;
    tc_real *to =
        (tc_real *)task->piece_sums + y * row_step + (ptrdiff_t)task->x * s->channels + value;
    for (int i = 0; i < count; i += LANES)
        store_square(sums + i, (char *)(to + i), row_step * TC_REAL_BYTES, rows,
                     (size_t)TC_MIN(count - i, LANES) * TC_REAL_BYTES);
}

static tc_unaligned_u8 *output_at(const strip *s, int value, int y)
{
    const tc_resize_task *task = s->task;
    return (tc_u8 *)tc_row(&task->dst, y) +
           ((size_t)task->x * (size_t)s->channels + (size_t)value) * TC_PIXEL_BYTES;
}

/* tc_finish_whole_cell for each, with the PHASES neighbours of a row packed into a lane. */
TC_INLINE void store_pixels(const strip *s, const reals *sums, int value, int count, int y,
                            int rows)
{
    reals square[LANES];
#if TC_PIXEL_IS_FLOAT
    memcpy(square, sums, sizeof square);
#else
    const reals scale = splat(s->task->plan.scale), bias = splat(s->task->plan.bias);
    TC_UNROLL
    for (int i = 0; i < LANES; i++) {
        tc_vu32 packed = {0};
        TC_UNROLL
        for (int p = 0; p < PHASES; p++) {
            const tc_vu32 pixels =
                (tc_vu32)tc_vround_s32(multiply_add(sums[i * PHASES + p], scale, bias));
            packed |= (TC_PIXEL_IS_SIGNED ? pixels & 0xffff : pixels) << (p * PIXEL_BITS);
        }
        square[i] = (reals)packed;
    }
#endif
    store_square(square, (char *)output_at(s, value, y), s->task->dst.stride, rows,
                 (size_t)count * TC_PIXEL_BYTES);
}

/* Stores again, one by one, those of a block's pixels whose cells the image's end clips. */
static void store_clipped(const strip *s, const reals *sums, int value, int count, int y, int rows)
{
    const tc_resize_plan *plan = &s->task->plan;
    const int whole_values = (plan->x.whole_cells - s->task->x) * s->channels - value;
    for (int lane = 0; lane < rows; lane++) {
        const tc_cell row = tc_cell_at(plan->y, (tc_u32)(y + lane));
        for (int i = row.clipped ? 0 : TC_MAX(whole_values, 0); i < count; i++) {
            const tc_cell column =
                tc_cell_at(plan->x, (tc_u32)(s->task->x + (value + i) / s->channels));
            const tc_pixel pixel = tc_finish_cell(*plan, column, row, sums[i][lane]);
            memcpy(output_at(s, value + i, y + lane), &pixel, sizeof pixel);
        }
    }
}

static void make_band(strip *s, int y, int rows)
{
    const tc_resize_plan *plan = &s->task->plan;
    const bool has_pieces = tc_has_pieces(*plan);
    const int whole_values =
        y + rows > plan->y.whole_cells ? 0 : (plan->x.whole_cells - s->task->x) * s->channels;
    sum_columns(s, y, rows);
    s->ahead = look_ahead(s, y + rows);
    s->window_start = s->window_end = 0;
    for (int value = 0; value < s->values; value += BLOCK) {
        const int count = TC_MIN(s->values - value, BLOCK);
        reals sums[BLOCK];
        sum_rows(s, value, count, sums);
        if (has_pieces) {
            store_piece_sums(s, sums, value, count, y, rows);
            continue;
        }
        store_pixels(s, sums, value, count, y, rows);
        if (!TC_PIXEL_IS_FLOAT && value + count > whole_values)
            store_clipped(s, sums, value, count, y, rows);
    }
}

static void sum_pieces(const tc_resize_task *task, void *scratch)
{
    strip s = lay_out_strip(task, scratch);
    for (int64_t done = 0; done < task->height; done += LANES)
        make_band(&s, (int)(task->y + done), (int)TC_MIN(task->height - done, LANES));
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

const tc_resize_loops TC_ISA_NAME(TC_PASTE(tc_resize_loops_, TC_PIXEL)) = {scratch_bytes,
                                                                           sum_pieces, add_pieces};
