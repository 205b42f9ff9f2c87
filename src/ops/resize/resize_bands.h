/* A band is as many rows of pieces as a vector has lanes. Its column sums are worked out a block at
 * a time and transposed, so that a vector holds one column of the band. Summing along the rows then
 * takes whole vectors, for any factor and any number of channels. */
#ifndef TC_OPS_RESIZE_BANDS_H
#define TC_OPS_RESIZE_BANDS_H

#include "ops/resize/resize_blocks.h"
#include "ops/resize/resize_cpu.h"
#include "ops/resize/resize_runs.h"

#define transpose TC_PASTE(tc_vtranspose_, TC_REAL)
/* Values of each row that one transposed square of results holds. */
#define SQUARE (LANES * PHASES)
/* Columns are kept in a window of about this many, so that they stay in the first cache. */
#define WINDOW (16384 / TC_VECTOR_BYTES)
/* Memory is slow to serve more rows side by side than this. Beyond it, the lanes take turns, each
 * for a run of blocks. Zen 3 slows down early, by more than turns cost unless the pixels are bytes;
 * and there, fetching the next lane's rows would double those under way. */
#if TC_X86_LEVEL == 2 && TC_PIXEL_BYTES > 1
#define MAX_ROWS_AT_ONCE 24
#define RUN_BLOCKS (1024 / BLOCK)
#define FETCHES_NEXT_TURN false
#define TALL_PIECE_ROWS 16
#else
#define MAX_ROWS_AT_ONCE 320
#define RUN_BLOCKS MOST_RUN_BLOCKS
#define FETCHES_NEXT_TURN true
#define TALL_PIECE_ROWS TC_MAX_PIECE_TAPS
#endif
/* The same for rows that compete for the same sets of the first cache. */
#define MAX_CROWDED_ROWS 48

/* The columns under one value, counted from the strip's first. */
typedef struct reach {
    int first, count;
    const tc_real *weights; /* the strip's `taps` of them */
} reach;

typedef struct strip {
    const tc_resize_task *task;
    int channels;
    int first_value, source_values; /* of the source's rows */
    int values;                     /* of its own */
    int taps;                       /* the most that a value has */
    reach *reaches;
    tc_real *weights; /* `taps` for each pixel */
    reals *window;
} strip;

typedef struct band {
    int y, rows;
    tc_taps taps[LANES];
    const char *first_rows[LANES];
    ptrdiff_t to_next_band; /* in the source */
    int window_start, window_end;
    bool takes_turns;
} band;

/* The last block may begin before the window does, or pass the strip's end. */
static size_t window_vectors(size_t source_values)
{
    return source_values + 2 * (size_t)BLOCK;
}

static size_t band_scratch_bytes(size_t source_values, size_t values, size_t taps)
{
    /* The last pixel's weights are written as whole vectors. */
    return (window_vectors(source_values) + 1) * sizeof(reals) +
           values * (sizeof(reach) + taps * sizeof(tc_real));
}

/* Integers are padded with weights of zero to one number of taps, which floats cannot be: theirs
 * might be infinite. The padding goes in front where it would pass the strip's end. */
static void weigh_pixel(const strip *s, int x, tc_taps taps, int source_pixels)
{
    const int padding = TC_PIXEL_IS_FLOAT ? 0 : TC_MAX(s->taps - (source_pixels - taps.first), 0);
    tc_real *weights = s->weights + (size_t)x * (size_t)s->taps;
    for (int i = 0; i < s->taps; i += LANES) {
        const tc_vs32 tap = tc_viota_s32() / (TC_REAL_BYTES / 4) + (i - padding);
        const tc_vu32 inside = (tc_vu32)((tc_vu32)tap < (tc_u32)taps.count);
        tc_vstore_u32(weights + i, (tc_vu32)splat(taps.middle) & inside);
    }
    weights[padding + taps.count - 1] = taps.tail;
    weights[padding] = taps.head;
    for (int c = 0; c < s->channels; c++)
        s->reaches[(size_t)x * (size_t)s->channels + (size_t)c] =
            (reach){(taps.first - padding) * s->channels + c,
                    TC_PIXEL_IS_FLOAT ? taps.count : s->taps, weights};
}

static strip lay_out_strip(const tc_resize_task *task, reals *scratch)
{
    const tc_resize_axis axis = task->plan.x;
    const int first = tc_piece_at(axis, (tc_u32)task->x).first;
    const tc_cell last = tc_piece_at(axis, (tc_u32)(task->x + task->width - 1));
    const int source_pixels = last.first + last.taps - first;
    strip s = {.task = task, .channels = task->src.channels, .window = scratch + BLOCK};
    s.first_value = first * s.channels;
    s.source_values = source_pixels * s.channels;
    s.values = task->width * s.channels;
    s.taps = TC_MIN(axis.piece_taps, source_pixels);
    s.reaches = (reach *)(scratch + window_vectors((size_t)s.source_values));
    s.weights = (tc_real *)(s.reaches + s.values);
    for (int x = 0; x < task->width; x++) {
        tc_taps taps = tc_taps_of(axis, tc_piece_at(axis, (tc_u32)(task->x + x)));
        taps.first -= first;
        weigh_pixel(&s, x, taps, source_pixels);
    }
    return s;
}

static void start_band(const strip *s, band *b, int y, int rows)
{
    const tc_resize_task *task = s->task;
    b->y = y;
    b->rows = rows;
    b->window_start = b->window_end = 0;
    const bool crowds = SUMS_BY_ROWS && tc_rows_share_sets(task->src.stride, 4096);
    b->takes_turns =
        task->plan.y.piece_taps * rows > (crowds ? MAX_CROWDED_ROWS : MAX_ROWS_AT_ONCE);
    for (int lane = 0; lane < rows; lane++) {
        b->taps[lane] = tc_taps_of(task->plan.y, tc_piece_at(task->plan.y, (tc_u32)(y + lane)));
        b->first_rows[lane] = (const char *)tc_row(&task->src, b->taps[lane].first) +
                              (size_t)s->first_value * TC_PIXEL_BYTES;
    }
    const tc_taps *last = &b->taps[rows - 1];
    b->to_next_band = (last->first + last->count - b->taps[0].first) * task->src.stride;
}

/* The last block overlaps the one before it. */
TC_INLINE int block_start(const strip *s, const band *b, int block)
{
    return (int)TC_MIN(b->window_end + (int64_t)block * BLOCK, TC_MAX(s->source_values - BLOCK, 0));
}

/* From a block of a lane's turn to one that will be wanted soon. */
TC_INLINE ptrdiff_t lookahead(const strip *s, const band *b, int lane, int block, int blocks)
{
    const ptrdiff_t row_bytes = (ptrdiff_t)s->source_values * TC_PIXEL_BYTES;
    const ptrdiff_t start = (ptrdiff_t)b->window_end * TC_PIXEL_BYTES;
    if (blocks == 1)
        return lookahead_in_band(start, SOURCE_LOOKAHEAD_BYTES, row_bytes, b->to_next_band);
    const ptrdiff_t bytes = (ptrdiff_t)blocks * BLOCK_BYTES;
    const ptrdiff_t to_next_turn =
        lane + 1 < b->rows ? b->first_rows[lane + 1] - b->first_rows[lane]
                           : b->first_rows[0] - b->first_rows[lane] +
                                 lookahead_in_band(start, bytes, row_bytes, b->to_next_band);
    if (FETCHES_NEXT_TURN)
        return to_next_turn;
    return lookahead_in_band((ptrdiff_t)block * BLOCK_BYTES, SOURCE_LOOKAHEAD_BYTES, bytes,
                             to_next_turn);
}

TC_INLINE void clear_spare_lanes(const band *b, int blocks, block_squares *squares)
{
    TC_NO_UNROLL
    for (int lane = b->rows; lane < LANES; lane++)
        for (int i = 0; i < blocks * BLOCK_VECTORS; i++)
            squares[i / BLOCK_VECTORS][i % BLOCK_VECTORS][lane] = splat(0);
}

TC_INLINE void sum_blocks(const strip *s, const band *b, ptrdiff_t bytes, bool whole, int blocks,
                          block_squares *restrict squares)
{
    clear_spare_lanes(b, blocks, squares);
    TC_NO_UNROLL
    for (int lane = 0; lane < b->rows; lane++) {
        for (int block = 0; block < blocks; block++) {
            const block_source from = {s->task->src.stride, bytes,
                                       lookahead(s, b, lane, block, blocks)};
            reals sums[BLOCK_VECTORS];
            const ptrdiff_t at = (ptrdiff_t)block_start(s, b, block) * TC_PIXEL_BYTES;
            sum_block(from, b->first_rows[lane] + at, &b->taps[lane], whole, sums);
            TC_UNROLL
            for (int v = 0; v < BLOCK_VECTORS; v++)
                squares[block][v][lane] = sums[v];
        }
    }
}

#if SUMS_BY_ROWS
[[gnu::noinline]] static void sum_runs(const strip *s, const band *b, bool whole, int blocks,
                                       block_squares *restrict squares)
{
    const int start = block_start(s, b, 0);
    const tc_taps *bottom = &b->taps[b->rows - 1];
    block_run run = {.stride = s->task->src.stride,
                     .blocks = blocks,
                     .last = block_start(s, b, blocks - 1) - start,
                     .to_next_run = lookahead_in_band(start, (ptrdiff_t)blocks * BLOCK_BYTES,
                                                      s->source_values, b->to_next_band) -
                                    b->to_next_band};
    clear_spare_lanes(b, blocks, squares);
    for (int lane = 0; lane < b->rows; lane++) {
        run.rows = bottom->first + bottom->count - b->taps[lane].first;
        sum_run(run, b->first_rows[lane] + start, b->taps[lane], whole, lane, squares);
    }
}
#endif

TC_INLINE void transpose_block(block_squares squares, reals *columns)
{
    TC_NO_UNROLL
    for (int v = 0; v < BLOCK_VECTORS; v++) {
        reals square[LANES], *to = columns + value_in_block(v, 0);
        TC_UNROLL
        for (int lane = 0; lane < LANES; lane++)
            square[lane] = squares[v][lane];
        transpose(square);
        TC_UNROLL
        for (int lane = 0; lane < LANES; lane++)
            to[value_in_block(0, lane)] = square[lane];
    }
}

/* Adds the columns of the next block, or run of blocks, to the window. */
static void extend_window(const strip *s, band *b)
{
    const bool whole = s->task->plan.y.unit == 1 && !TC_PIXEL_IS_FLOAT;
    const int left = (s->source_values - b->window_end - 1) / BLOCK + 1;
    const int blocks = b->takes_turns ? TC_MIN(left, RUN_BLOCKS) : 1;
    block_squares squares[RUN_BLOCKS];
    if (s->source_values < BLOCK)
        sum_blocks(s, b, (ptrdiff_t)s->source_values * TC_PIXEL_BYTES, false, 1, squares);
#if SUMS_BY_ROWS
    else if (blocks > 1 && llabs(s->task->src.stride) > SHORT_ROW_BYTES)
        sum_runs(s, b, whole, blocks, squares);
#endif
    else if (blocks > 1)
        sum_blocks(s, b, BLOCK_BYTES, whole, blocks, squares);
    else if (whole)
        sum_blocks(s, b, BLOCK_BYTES, true, 1, squares);
    else
        sum_blocks(s, b, BLOCK_BYTES, false, 1, squares);
    for (int block = 0; block < blocks; block++)
        transpose_block(squares[block], s->window + (block_start(s, b, block) - b->window_start));
    b->window_end = block_start(s, b, blocks - 1) + BLOCK;
}

/* Makes sure that the window holds the columns under `count` values from `value` on. */
static void slide_window(const strip *s, band *b, int value, int count)
{
    /* The run may begin and end within pixels, whose other channels reach a little further. */
    const reach last = s->reaches[value + count - 1];
    const int start = TC_MAX(s->reaches[value].first - (s->channels - 1), 0);
    const int end = (int)TC_MIN(last.first + (int64_t)last.count * s->channels, s->source_values);
    if (end - b->window_start > WINDOW && start - b->window_start >= WINDOW / 4 &&
        start <= b->window_end) {
        for (int i = start; i < b->window_end; i++)
            s->window[i - start] = s->window[i - b->window_start];
        b->window_start = start;
    }
    while (b->window_end < end)
        extend_window(s, b);
}

TC_INLINE void sum_along(const strip *s, int window_start, int value, int count, int taps,
                         reals *sums)
{
    const reach *reaches = s->reaches + value;
    const reals *window = s->window;
    const ptrdiff_t channels = s->channels;
    TC_UNROLL_BY(2)
    for (int i = 0; i < count; i++) {
        const tc_real *weights = reaches[i].weights;
        const reals *columns = window + (reaches[i].first - (ptrdiff_t)window_start);
        running_sums running = start_sums(columns[0], weights[0]);
        /* A lone float may be its own second tap, as a flat cell gives its first. */
        if (TC_PIXEL_IS_FLOAT && taps == 2)
            add_taps(&running, columns[(reaches[i].count - 1) * channels], weights[1]);
        else
            for (int tap = 1; tap < (TC_PIXEL_IS_FLOAT ? reaches[i].count : taps); tap++)
                add_taps(&running, columns[tap * channels], weights[tap]);
        sums[i] = sums_of(running);
    }
}

/* Sums `count` values from `value` on, and zeros the rest of the last square. */
static void sum_rows(const strip *s, band *b, int value, int count, reals *sums)
{
    slide_window(s, b, value, count);
    switch (TC_PIXEL_IS_FLOAT && s->taps > 2 ? 0 : s->taps) {
#define WITH_TAPS(taps)                                          \
    case taps:                                                   \
        sum_along(s, b->window_start, value, count, taps, sums); \
        break;
        WITH_TAPS(2)
        WITH_TAPS(3)
        WITH_TAPS(4)
        WITH_TAPS(5)
        WITH_TAPS(6)
#undef WITH_TAPS
    default:
        sum_along(s, b->window_start, value, count, s->taps, sums);
    }
    for (int i = count; i % SQUARE; i++)
        sums[i] = splat(0);
}

/* Stores the first `bytes` of each of the transposed square's first `rows` vectors. */
TC_INLINE void store_square(reals *square, char *to, ptrdiff_t stride, ptrdiff_t ahead, int rows,
                            size_t bytes)
{
    transpose(square);
    if (rows == LANES && bytes == TC_VECTOR_BYTES) {
        TC_UNROLL
        for (int i = 0; i < LANES; i++, to += stride) {
            tc_prefetch(to, ahead);
            tc_vstore_u8(to, (tc_vu8)square[i]);
        }
        return;
    }
    reals kept[LANES];
    TC_UNROLL
    for (int i = 0; i < LANES; i++)
        kept[i] = square[i];
    for (int i = 0; i < rows; i++, to += stride) {
        tc_prefetch(to, ahead);
        tc_vstore_first_u8(to, (tc_vu8)kept[i], bytes);
    }
}

static void store_piece_sums(const strip *s, const band *b, int value, int count, reals *sums)
{
    const tc_resize_task *task = s->task;
    const ptrdiff_t row_step = (ptrdiff_t)tc_piece_count(task->plan.x) * s->channels;
    tc_real *to =
        (tc_real *)task->piece_sums + b->y * row_step + (ptrdiff_t)task->x * s->channels + value;
    for (int i = 0; i < count; i += LANES)
        store_square(sums + i, (char *)(to + i), row_step * TC_REAL_BYTES, OUTPUT_LOOKAHEAD_BYTES,
                     b->rows, (size_t)TC_MIN(count - i, LANES) * TC_REAL_BYTES);
}

static char *output_at(const strip *s, int value, int y)
{
    const size_t in_row = (size_t)s->task->x * (size_t)s->channels + (size_t)value;
    return (char *)tc_row(&s->task->dst, y) + in_row * TC_PIXEL_BYTES;
}

static void store_pixels(const strip *s, const band *b, int value, int count, const reals *sums)
{
    const tc_resize_task *task = s->task;
    reals square[LANES];
    TC_UNROLL
    for (int i = 0; i < LANES; i++) {
#if TC_PIXEL_IS_FLOAT
        square[i] = sums[i];
#else
        tc_vu32 packed = {};
        TC_UNROLL
        for (int p = 0; p < PHASES; p++) {
            const tc_vu32 pixels = (tc_vu32)finish_whole_cells(sums[i * PHASES + p],
                                                               task->plan.scale, task->plan.bias);
            packed |= (TC_PIXEL_IS_SIGNED ? pixels & 0xffff : pixels) << (p * PIXEL_BITS);
        }
        square[i] = (reals)packed;
#endif
    }
    store_square(square, output_at(s, value, b->y), task->dst.stride,
                 output_lookahead(task, value, b->rows), b->rows, (size_t)count * TC_PIXEL_BYTES);
}

/* Stores again, one by one, those of the pixels whose cells the image's end clips. */
static void store_clipped(const strip *s, const band *b, int value, int count, const reals *sums)
{
    const tc_resize_plan *plan = &s->task->plan;
    const int whole_values = (plan->x.whole_cells - s->task->x) * s->channels - value;
    if (count <= whole_values && b->y + b->rows <= plan->y.whole_cells)
        return;
    for (int lane = 0; lane < b->rows; lane++) {
        const int y = b->y + lane;
        for (int i = y < plan->y.whole_cells ? TC_MAX(whole_values, 0) : 0; i < count; i++)
            store_cell(s->task, s->task->x * s->channels + value + i, y, sums[i][lane]);
    }
}

static void store_sums(const strip *s, const band *b, int value, int count, reals *sums)
{
    if (tc_has_pieces(s->task->plan)) {
        store_piece_sums(s, b, value, count, sums);
        return;
    }
    for (int i = 0; i < count; i += SQUARE)
        store_pixels(s, b, value + i, TC_MIN(count - i, SQUARE), sums + i);
    if (!TC_PIXEL_IS_FLOAT)
        store_clipped(s, b, value, count, sums);
}

static void make_band(const strip *s, band *b)
{
    /* With few taps, setting up for each square would be much of the work. */
    const int step = s->taps <= 2 ? BLOCK : SQUARE;
    for (int64_t value = 0; value < s->values; value += step) {
        const int count = (int)TC_MIN(s->values - value, step);
        reals sums[BLOCK];
        sum_rows(s, b, (int)value, count, sums);
        store_sums(s, b, (int)value, count, sums);
    }
}

static void make_bands(const tc_resize_task *task, void *scratch)
{
    const strip s = lay_out_strip(task, scratch);
    for (int64_t done = 0; done < task->height; done += LANES) {
        band b;
        start_band(&s, &b, (int)(task->y + done), (int)TC_MIN(task->height - done, LANES));
        make_band(&s, &b);
    }
}

#endif
