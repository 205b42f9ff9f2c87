/* Cells of few taps make about as many outputs as they read, so here the writing is wide and the
 * reading is not. A group first sums along the source's rows into shared memory, a value of the
 * output to a thread, and then sums down those, a run of values to a thread. */
#include "core/parts.h"
#include "ops/resize/resize_columns.h"

#define THREADS TC_RESIZE_THREADS
#define RUN TC_RUN_VALUES
#define ROWS_AT_ONCE TC_ROWS_AT_ONCE(TC_PIXEL_BYTES)

typedef struct TC_ALIGNED(16) run {
    tc_real values[RUN];
} run;

/* A narrow tile has several lines of threads, which take the rows by turns. */
typedef struct tile {
    int x, y, width, height; /* in the output's values and rows */
    int pitch_bits, lines;
    int first_row, rows; /* of the source */
} tile;

/* The rows of sums under a row of the output. */
typedef struct TC_ALIGNED(16) row_taps {
    int first; /* in sums */
    int count;
    tc_real head, tail, middle;
} row_taps;

#if defined(TC_VARIANT_u8)

typedef tc_u32 tap_value, tap_weight;
#define TAP_WEIGHT(weight, tiling) tc_round_small((weight) * (tiling).fixed_one)

TC_INLINE void add_pixel(column_sum *sum, tap_value pixel, tap_weight weight, bool is_first)
{
    *sum = pixel * weight + (is_first ? 0 : *sum);
}

#else

typedef tc_real tap_value, tap_weight;
#define TAP_WEIGHT(weight, tiling) (weight)

TC_INLINE void add_pixel(column_sum *sum, tap_value pixel, tap_weight weight, bool is_first)
{
    if (is_first)
        *sum = start_sum(pixel, weight);
    else
        add_tap(sum, pixel, weight);
}

#endif

/* Adds a tap to the sums of up to ROWS_AT_ONCE rows, whose loads are under way together. */
TC_INLINE void add_column(TC_GLOBAL const tc_u8 *at, tc_s64 step, int rows, tap_weight weight,
                          bool is_first, column_sum *sums)
{
    tap_value pixels[ROWS_AT_ONCE];
    TC_UNROLL
    for (int i = 0; i < ROWS_AT_ONCE; i++, at += step)
        pixels[i] = i < rows ? *(TC_GLOBAL const tc_pixel *)at : 0;
    TC_UNROLL
    for (int i = 0; i < ROWS_AT_ONCE; i++)
        add_pixel(&sums[i], pixels[i], weight, is_first);
}

typedef struct value_taps {
    int count, pixel_bytes;
    tap_weight head, middle, tail;
} value_taps;

TC_INLINE void sum_rows(TC_GLOBAL const tc_u8 *at, tc_s64 step, int rows, value_taps taps,
                        TC_LOCAL tc_real *to)
{
    column_sum sums[ROWS_AT_ONCE];
    add_column(at, step, rows, taps.head, true, sums);
    TC_NO_UNROLL
    for (int left = taps.count - 1; left > 0; left--) {
        at += taps.pixel_bytes;
        add_column(at, step, rows, left > 1 ? taps.middle : taps.tail, false, sums);
    }
    TC_UNROLL
    for (int i = 0; i < ROWS_AT_ONCE; i++)
        to[i * THREADS] = COLUMN_TOTAL(sums[i]);
}

TC_INLINE tc_u32 pixel_of(tc_u32 value, int channels)
{
    return channels == 1 ? value : value / channels;
}

TC_INLINE void sum_along(TC_GLOBAL const tc_u8 *src_base, tc_view src, tc_resize_tiling tiling,
                         int channels, tile t, TC_LOCAL tc_real *sums)
{
    const int line = tc_thread() >> t.pitch_bits;
    const tc_u32 value = t.x + TC_MIN(tc_thread() & (tiling.width - 1), t.width - 1);
    const tc_u32 pixel = pixel_of(value, channels);
    const tc_taps exact = tc_taps_of(tiling.plan.x, tc_cell_at(tiling.plan.x, pixel));
    const value_taps taps = {exact.count, channels * TC_PIXEL_BYTES, TAP_WEIGHT(exact.head, tiling),
                             TAP_WEIGHT(exact.middle, tiling), TAP_WEIGHT(exact.tail, tiling)};
    const tc_s64 step = t.lines * src.stride;
    TC_GLOBAL const tc_u8 *at = TC_ROW(const tc_u8, src, src, (tc_s64)t.first_row + line) +
                                (tc_s64)(value + (exact.first - pixel) * channels) * TC_PIXEL_BYTES;
    int rows = TC_CEIL_DIV((t.rows - line) * tiling.width, THREADS);
    sums += tc_thread();
    tc_await_previous_kernel();
    TC_NO_UNROLL
    for (; rows >= ROWS_AT_ONCE; rows -= ROWS_AT_ONCE) {
        sum_rows(at, step, ROWS_AT_ONCE, taps, sums);
        at += ROWS_AT_ONCE * step;
        sums += ROWS_AT_ONCE * THREADS;
    }
    if (rows > 0)
        sum_rows(at, step, rows, taps, sums);
}

/* A run's values are neighbours if `gap` is 0. */
TC_INLINE run load_run(TC_LOCAL const tc_real *first, int gap)
{
    if (gap == 0)
        return *(TC_LOCAL const run *)first;
    const run spread = {{first[0], first[gap], first[2 * gap], first[3 * gap]}};
    return spread;
}

TC_INLINE run sum_run(TC_LOCAL const tc_real *at, int gap, int pitch, row_taps taps)
{
    run row = load_run(at, gap);
    running_sum sums[RUN];
    TC_UNROLL
    for (int i = 0; i < RUN; i++)
        sums[i] = start_sum(row.values[i], taps.head);
    TC_NO_UNROLL
    for (int left = taps.count - 1; left > 0; left--) {
        at += pitch;
        row = load_run(at, gap);
        const tc_real weight = left > 1 ? (TC_PIXEL_IS_FLOAT ? taps.middle : 1) : taps.tail;
        TC_UNROLL
        for (int i = 0; i < RUN; i++)
            add_tap(&sums[i], row.values[i], weight);
    }
    TC_UNROLL
    for (int i = 0; i < RUN; i++)
        row.values[i] = sum_of(sums[i]);
    return row;
}

TC_INLINE void store_neighbours(TC_GLOBAL tc_u8 *to, run sums, tc_f32 scale, tc_f32 bias)
{
#if !TC_PIXEL_IS_FLOAT
    tc_u32 bits[RUN];
    TC_UNROLL
    for (int i = 0; i < RUN; i++)
        bits[i] = tc_whole_cell_bits(sums.values[i], scale, bias);
    const tc_u32 low = tc_pick_bytes(bits[0], bits[1], 0x5410),
                 high = tc_pick_bytes(bits[2], bits[3], 0x5410);
    if (TC_PIXEL_BYTES == 1)
        *(TC_GLOBAL tc_u32 *)to = tc_pick_bytes(low, high, 0x6420);
    else
        *(TC_GLOBAL tc_u32x2 *)to = TC_MAKE2(tc_u32x2, low, high);
#endif
}

/* Narrow pixels are stored a run at once where that is aligned. Otherwise a run's values lie apart,
 * so that those of neighbouring threads are neighbours. */
TC_INLINE void sum_down_tile(TC_LOCAL const tc_real *sums, TC_LOCAL const row_taps *rows,
                             tc_resize_tiling tiling, int channels, tile t,
                             TC_GLOBAL tc_u8 *dst_base, tc_view dst)
{
    const tc_resize_plan plan = tiling.plan;
    const int runs = TC_MAX(tiling.width / RUN, 1);
    const int lines = t.lines * RUN, line = tc_thread() * RUN >> t.pitch_bits;
    const int index = tc_thread() & (runs - 1);
    const bool clipped = !TC_PIXEL_IS_FLOAT && (t.x + t.width > plan.x.whole_cells * channels ||
                                                t.y + t.height > plan.y.whole_cells);
    const bool packs = !TC_PIXEL_IS_FLOAT && !clipped && t.width % RUN == 0 &&
                       ((dst.offset | dst.stride) & (RUN * TC_PIXEL_BYTES - 1)) == 0;
    const int value = packs ? index * RUN : index;
    const int height = value < t.width ? t.height : 0;
    const tc_f32 scale = tiling.fixed_scale;
    const tc_s64 step = lines * dst.stride;
    TC_GLOBAL tc_u8 *to =
        TC_ROW(tc_u8, dst, dst, (tc_s64)t.y + line) + (tc_s64)(t.x + value) * TC_PIXEL_BYTES;
    sums += value;
    if (packs) {
        TC_NO_UNROLL
        for (int y = line; y < height; y += lines, to += step)
            store_neighbours(to, sum_run(sums + rows[y].first, 0, tiling.width, rows[y]), scale,
                             plan.bias);
        return;
    }
    TC_NO_UNROLL
    for (int y = line; y < height; y += lines, to += step) {
        run own = sum_run(sums + rows[y].first, runs, tiling.width, rows[y]);
        TC_UNROLL
        for (int i = 0; i < RUN; i++)
            if (!clipped && value + i * runs < t.width)
                ((TC_GLOBAL tc_pixel *)to)[i * runs] =
                    tc_finish_whole_cell(own.values[i], scale, plan.bias);
        TC_NO_UNROLL
        for (int at = 0; clipped && value + at < t.width; at += runs) {
            ((TC_GLOBAL tc_pixel *)to)[at] =
                tc_finish_cell(plan, tc_cell_at(plan.x, pixel_of(t.x + value + at, channels)),
                               tc_cell_at(plan.y, t.y + y), own.values[0] / COLUMN_UNIT(tiling));
            own.values[0] = own.values[1], own.values[1] = own.values[2];
            own.values[2] = own.values[3];
        }
    }
}

/* A tile takes in further rows, if the image has them, so that none of its loads is conditional. */
TC_INLINE tile tile_at(tc_resize_tiling tiling, int channels, tc_u32 index)
{
    const tc_resize_axis y = tiling.plan.y;
    const tc_u32 down = index / tiling.across;
    tile t;
    t.x = (index - down * tiling.across) * tiling.width;
    t.y = down * tiling.height;
    t.width = TC_MIN(tiling.width, tiling.plan.x.cells * channels - t.x);
    t.height = TC_MIN(tiling.height, y.cells - t.y);
    t.pitch_bits = 31 - tc_leading_zeros(tiling.width);
    t.lines = THREADS >> t.pitch_bits;
    const tc_cell first = tc_cell_at(y, t.y), last = tc_cell_at(y, t.y + t.height - 1);
    const int turn = t.lines * ROWS_AT_ONCE;
    t.rows = TC_MIN((last.first - first.first + last.taps + turn - 1) & -turn, y.pixels);
    t.first_row = TC_MIN(first.first, y.pixels - t.rows);
    return t;
}

TC_INLINE row_taps row_taps_at(tc_resize_axis axis, tile t, int row)
{
    const tc_taps exact = tc_taps_of(axis, tc_cell_at(axis, t.y + row));
    const row_taps taps = {(exact.first - t.first_row) << t.pitch_bits, exact.count, exact.head,
                           exact.tail, exact.middle};
    return taps;
}

/* It pays where the source is not the smaller image, and a tile takes whole pixels of it. */
TC_INLINE void prefetch_tile(TC_GLOBAL const tc_u8 *src_base, tc_view src, tc_resize_axis x,
                             int channels, tile t)
{
    const tc_cell left = tc_cell_at(x, pixel_of(t.x, channels)),
                  right = tc_cell_at(x, pixel_of(t.x + t.width - 1, channels));
    const int pixel_bytes = channels * TC_PIXEL_BYTES;
    tc_prefetch_rows(TC_ROW(const tc_u8, src, src, t.first_row) + (tc_s64)left.first * pixel_bytes,
                     src.stride, (right.first + right.taps - left.first) * pixel_bytes, t.rows);
}

TC_INLINE void make_tile(TC_GLOBAL const tc_u8 *src_base, tc_view src, TC_GLOBAL tc_u8 *dst_base,
                         tc_view dst, tc_resize_tiling tiling, int channels, int index,
                         TC_LOCAL tc_real *sums, TC_LOCAL row_taps *rows)
{
    const tile t = tile_at(tiling, channels, index);
    if (tiling.plan.x.whole > 0 && channels < THREADS)
        prefetch_tile(src_base, src, tiling.plan.x, channels, t);
    if (tc_thread() < t.height)
        rows[tc_thread()] = row_taps_at(tiling.plan.y, t, tc_thread());
    sum_along(src_base, src, tiling, channels, t, sums);
    tc_barrier();
    sum_down_tile(sums, rows, tiling, channels, t, dst_base, dst);
}

/* Two kernels, so that the usual one reads straight from its arguments. */
#define DEFINE_KERNEL(name, tiling)                                                               \
    TC_KERNEL_FITTING(THREADS, TC_RESIZE_GROUPS_PER_UNIT)                                         \
    name(TC_IMAGES_PARAMETERS(src), TC_IMAGES_PARAMETERS(dst), tc_resize_batch batch,             \
         TC_GLOBAL const tc_resize_tiling *tilings,                                               \
         TC_SPREAD_PARAMETERS(groups) TC_DYNAMIC_SHARED_PARAMETER(sums))                          \
    {                                                                                             \
        TC_DYNAMIC_SHARED(sums);                                                                  \
        TC_SHARED row_taps rows[THREADS];                                                         \
        const tc_part part = TC_PART(groups, tc_group_x());                                       \
        make_tile(src_base, TC_VIEW(src, part.image), dst_base, TC_VIEW(dst, part.image), tiling, \
                  batch.channels, part.index, (TC_LOCAL tc_real *)sums, rows);                    \
    }

DEFINE_KERNEL(tc_resize_few_taps, batch.first)
DEFINE_KERNEL(tc_resize_few_taps_of_list, tilings[part.image])
