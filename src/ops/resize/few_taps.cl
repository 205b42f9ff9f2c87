/* Cells of few taps make about as many outputs as they read, so here the writing is wide and the
 * reading is not. A group first sums along the source's rows into shared memory, a value of the
 * output to a thread, and then sums down those, a run of values to a thread. */
#include "core/parts.h"
#include "ops/resize/resize_columns.h"

#define THREADS TC_RESIZE_THREADS
#define PACK 4
/* Longer runs of single values would have a warp write parts of more sectors. */
#define RUN(packed) ((packed) ? TC_RUN_VALUES(TC_PIXEL_BYTES) : PACK)
/* For narrow values, working out addresses would take most of the time. */
#define UNROLLS (TC_PIXEL_BYTES < 4)
#define UNROLLED_TAPS 4

/* Neighbouring values, which are loaded and stored as one. */
typedef struct TC_ALIGNED(16) pack {
    tc_real values[PACK];
} pack;

typedef struct run {
    tc_real values[RUN(true)];
} run;

/* A narrow tile has several lines of threads, which take the rows by turns. */
typedef struct tile {
    int x, y, width, height; /* in the output's values and rows */
    int first_row;           /* of the source */
} tile;

/* The rows of sums under a row of the output. */
typedef struct TC_ALIGNED(16) row_taps {
    int first, last; /* bytes into the sums */
    tc_real head, tail;
#if TC_PIXEL_IS_FLOAT
    tc_real middle;
#endif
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

TC_INLINE void find_rows(TC_GLOBAL const tc_u8 *at, tc_s64 step, TC_GLOBAL const tc_u8 **rows)
{
    TC_UNROLL
    for (int i = 0; i < TC_ROWS_AT_ONCE; i++, at += step)
        rows[i] = at;
}

/* Adds a tap to the sums of TC_ROWS_AT_ONCE rows, whose loads are under way together. Those that
 * lie `rows` or more below the first are left out, unless `lines` is 0. */
TC_INLINE void add_column(TC_GLOBAL const tc_u8 *const *heads, int offset, int lines, int rows,
                          tap_weight weight, bool is_first, column_sum *sums)
{
    tap_value pixels[TC_ROWS_AT_ONCE];
    TC_UNROLL
    for (int i = 0; i < TC_ROWS_AT_ONCE; i++)
        pixels[i] = i * lines < rows ? *(TC_GLOBAL const tc_pixel *)(heads[i] + offset) : 0;
    TC_UNROLL
    for (int i = 0; i < TC_ROWS_AT_ONCE; i++)
        add_pixel(&sums[i], pixels[i], weight, is_first);
}

typedef struct value_taps {
    int count;
    tap_weight head, middle, tail;
} value_taps;

/* Where `channels` is a constant, unrolled taps share their rows' addresses. */
TC_INLINE void sum_rows(TC_GLOBAL const tc_u8 *at, tc_s64 step, int lines, int rows,
                        value_taps taps, int channels, int unrolled, column_sum *sums)
{
    const int pixel_bytes = channels * TC_PIXEL_BYTES;
    TC_GLOBAL const tc_u8 *heads[TC_ROWS_AT_ONCE];
    find_rows(at, step, heads);
    add_column(heads, 0, lines, rows, taps.head, true, sums);
    TC_UNROLL
    for (int i = 1; i < unrolled; i++) {
        if (i >= taps.count)
            return;
        add_column(heads, i * pixel_bytes, lines, rows,
                   i < taps.count - 1 ? taps.middle : taps.tail, false, sums);
    }
    at += (unrolled - 1) * pixel_bytes;
    TC_NO_UNROLL
    for (int left = taps.count - unrolled; left > 0; left--) {
        at += pixel_bytes;
        find_rows(at, step, heads);
        add_column(heads, 0, lines, rows, left > 1 ? taps.middle : taps.tail, false, sums);
    }
}

/* A thread's way down its column of the tile. */
typedef struct walk {
    TC_GLOBAL const tc_u8 *at;
    TC_LOCAL tc_real *to;
    tc_s64 step;
    int lines, sum_step;
    int rows; /* of the tile, from `at` down */
} walk;

/* Only an image that is lower than a tile has a turn that is not `whole`. */
TC_INLINE void take_turn(walk *w, bool whole, value_taps taps, int channels, int unrolled)
{
    column_sum sums[TC_ROWS_AT_ONCE];
    sum_rows(w->at, w->step, whole ? 0 : w->lines, whole ? 1 : w->rows, taps, channels, unrolled,
             sums);
    TC_UNROLL
    for (int i = 0; i < TC_ROWS_AT_ONCE; i++, w->to += w->sum_step)
        *w->to = COLUMN_TOTAL(sums[i]);
    w->rows -= TC_ROWS_AT_ONCE * w->lines;
    w->at += TC_ROWS_AT_ONCE * w->step;
}

TC_INLINE void take_whole_turns(walk *w, value_taps taps, int channels, int unrolled)
{
    TC_NO_UNROLL
    while (w->rows > (TC_ROWS_AT_ONCE - 1) * w->lines)
        take_turn(w, true, taps, channels, unrolled);
}

TC_INLINE void sum_along(TC_GLOBAL const tc_u8 *top, tc_s64 stride, tc_resize_tiling tiling,
                         tc_resize_batch batch, tile t, TC_LOCAL tc_real *to)
{
    const tc_u32 lines = TC_SMALL_QUOTIENT(THREADS, tiling.per_values),
                 line = TC_SMALL_QUOTIENT(tc_thread(), tiling.per_values);
    const tc_u32 value = t.x + TC_MIN(tc_thread() - (int)line * tiling.width, t.width - 1);
    const tc_u32 pixel = tc_divide(value, batch.by_channels);
    const tc_taps exact = tc_taps_of(tiling.plan.x, tc_cell_at(tiling.plan.x, pixel));
    const value_taps taps = {exact.count, TAP_WEIGHT(exact.head, tiling),
                             TAP_WEIGHT(exact.middle, tiling), TAP_WEIGHT(exact.tail, tiling)};
    walk w;
    w.at = top + line * stride +
           (tc_u64)(value + (exact.first - pixel) * batch.channels) * TC_PIXEL_BYTES;
    w.to = to + tc_thread();
    w.step = lines * stride;
    w.lines = lines, w.sum_step = lines * tiling.width;
    w.rows = line < lines ? tiling.source_rows - line : 0;
    tc_await_previous_kernel();
    if (UNROLLS && batch.channels == 1)
        take_whole_turns(&w, taps, 1, UNROLLED_TAPS);
    else if (UNROLLS && batch.channels == 3)
        take_whole_turns(&w, taps, 3, UNROLLED_TAPS);
    else if (UNROLLS && batch.channels == 4)
        take_whole_turns(&w, taps, 4, UNROLLED_TAPS);
    else
        take_whole_turns(&w, taps, batch.channels, 1);
    if (w.rows > 0)
        take_turn(&w, false, taps, batch.channels, 1);
}

/* A run's values lie evenly across the tile's `pitch`, singly or in packs. */
TC_INLINE run load_run(TC_LOCAL const tc_real *column, int bytes, bool packed, tc_u32 pitch)
{
    TC_LOCAL const tc_real *first =
        (TC_LOCAL const tc_real *)((TC_LOCAL const tc_u8 *)column + bytes);
    run row;
    TC_UNROLL
    for (int i = 0; i < RUN(packed); i += PACK) {
        const tc_u32 gap = pitch / RUN(packed);
        pack some;
        if (packed)
            some = *(TC_LOCAL const pack *)(first + i * gap);
        TC_UNROLL
        for (int k = 0; k < PACK; k++)
            row.values[i + k] = packed ? some.values[k] : first[(i + k) * gap];
    }
    return row;
}

TC_INLINE void add_run(running_sum *sums, bool packed, run row, tc_real weight)
{
    TC_UNROLL
    for (int i = 0; i < RUN(packed); i++)
        add_tap(&sums[i], row.values[i], weight);
}

TC_INLINE run sum_run(TC_LOCAL const tc_real *column, bool packed, tc_u32 pitch, row_taps taps)
{
    const int row_bytes = pitch * TC_REAL_BYTES;
    run row = load_run(column, taps.first, packed, pitch);
    running_sum sums[RUN(true)];
    TC_UNROLL
    for (int i = 0; i < RUN(packed); i++)
        sums[i] = start_sum(row.values[i], taps.head);
    if (taps.last > taps.first) {
        add_run(sums, packed, load_run(column, taps.last, packed, pitch), taps.tail);
        TC_NO_UNROLL
        for (int at = taps.first + row_bytes; at < taps.last; at += row_bytes)
            add_run(sums, packed, load_run(column, at, packed, pitch), TC_MIDDLE_WEIGHT(taps));
    }
    TC_UNROLL
    for (int i = 0; i < RUN(packed); i++)
        row.values[i] = sum_of(sums[i]);
    return row;
}

TC_INLINE void store_pack(TC_GLOBAL tc_pixel *to, const tc_real *sums, tc_f32 scale, tc_f32 bias)
{
#if !TC_PIXEL_IS_FLOAT
    tc_u32 bits[PACK];
    TC_UNROLL
    for (int i = 0; i < PACK; i++)
        bits[i] = tc_whole_cell_bits(sums[i], scale, bias);
    const tc_u32 low = tc_pick_bytes(bits[0], bits[1], 0x5410),
                 high = tc_pick_bytes(bits[2], bits[3], 0x5410);
    if (TC_PIXEL_BYTES == 1)
        *(TC_GLOBAL tc_u32 *)to = tc_pick_bytes(low, high, 0x6420);
    else
        *(TC_GLOBAL tc_u32x2 *)to = TC_MAKE2(tc_u32x2, low, high);
#endif
}

typedef enum storing { PACKED, SINGLY, CLIPPED } storing;

TC_INLINE void store_tile(TC_LOCAL const tc_real *sums, TC_LOCAL const row_taps *rows,
                          tc_resize_tiling tiling, tc_resize_batch batch, tile t,
                          TC_GLOBAL tc_u8 *top, tc_s64 stride, storing how)
{
    const tc_resize_plan plan = tiling.plan;
    const bool packed = how == PACKED;
    const int gap = (tc_u32)tiling.width / RUN(packed);
    const tc_u32 lines = TC_SMALL_QUOTIENT(THREADS * RUN(packed), tiling.per_values),
                 line = TC_SMALL_QUOTIENT(tc_thread() * RUN(packed), tiling.per_values);
    const int value = (tc_thread() - line * gap) * (packed ? PACK : 1);
    const tc_u32 height = value < t.width && line < lines ? t.height : 0;
    TC_GLOBAL tc_u8 *row = top + line * stride + (tc_u64)((tc_u32)t.x + value) * TC_PIXEL_BYTES;
    TC_NO_UNROLL
    for (tc_u32 y = line; y < height; y += lines, row += lines * stride) {
        const run own = sum_run(sums + value, packed, tiling.width, rows[y]);
        TC_UNROLL
        for (int i = 0; i < RUN(packed); i += packed ? PACK : 1) {
            TC_GLOBAL tc_pixel *to = (TC_GLOBAL tc_pixel *)row + i * gap;
            if (i > 0 && value + i * gap >= t.width)
                continue;
            if (how == PACKED)
                store_pack(to, own.values + i, tiling.fixed_scale, plan.bias);
            else if (how == SINGLY)
                *to = tc_finish_whole_cell(own.values[i], tiling.fixed_scale, plan.bias);
            else
                *to = tc_finish_cell(
                    plan, tc_cell_at(plan.x, tc_divide(t.x + value + i * gap, batch.by_channels)),
                    tc_cell_at(plan.y, t.y + y), own.values[i] / COLUMN_UNIT(tiling));
        }
    }
}

/* Narrow pixels are stored in packs where those are aligned. */
TC_INLINE void sum_down_tile(TC_LOCAL const tc_real *sums, TC_LOCAL const row_taps *rows,
                             tc_resize_tiling tiling, tc_resize_batch batch, tile t,
                             TC_GLOBAL tc_u8 *dst_base, tc_view dst)
{
    const tc_resize_plan plan = tiling.plan;
    TC_GLOBAL tc_u8 *top = TC_ROW(tc_u8, dst, dst, (tc_u32)t.y);
    if (!TC_PIXEL_IS_FLOAT && (t.x + t.width > plan.x.whole_cells * batch.channels ||
                               t.y + t.height > plan.y.whole_cells))
        store_tile(sums, rows, tiling, batch, t, top, dst.stride, CLIPPED);
    else if (!TC_PIXEL_IS_FLOAT && t.width % PACK == 0 &&
             ((dst.offset | dst.stride) & (PACK * TC_PIXEL_BYTES - 1)) == 0)
        store_tile(sums, rows, tiling, batch, t, top, dst.stride, PACKED);
    else
        store_tile(sums, rows, tiling, batch, t, top, dst.stride, SINGLY);
}

/* Every tile sums along as many rows, so that in a tall image none of its loads is conditional. */
TC_INLINE tile tile_at(tc_resize_tiling tiling, int channels, tc_u32 index)
{
    const tc_resize_axis y = tiling.plan.y;
    const tc_u32 down = tc_divide(index, tiling.by_across);
    tile t;
    t.x = (index - down * tiling.across) * tiling.width;
    t.y = down * tiling.height;
    t.width = TC_MIN(tiling.width, tiling.plan.x.cells * channels - t.x);
    t.height = TC_MIN(tiling.height, y.cells - t.y);
    t.first_row = TC_MIN(tc_cell_at(y, t.y).first, y.pixels - tiling.source_rows);
    return t;
}

TC_INLINE row_taps row_taps_at(tc_resize_tiling tiling, tile t, int row)
{
    const tc_taps exact = tc_taps_of(tiling.plan.y, tc_cell_at(tiling.plan.y, t.y + row));
    row_taps taps;
    taps.first = (exact.first - t.first_row) * tiling.width * TC_REAL_BYTES;
    taps.last = taps.first + (exact.count - 1) * tiling.width * TC_REAL_BYTES;
    taps.head = exact.head, taps.tail = exact.tail;
#if TC_PIXEL_IS_FLOAT
    taps.middle = exact.middle;
#endif
    return taps;
}

TC_INLINE void prefetch_tile(TC_GLOBAL const tc_u8 *top, tc_s64 stride, tc_resize_tiling tiling,
                             tc_resize_batch batch, tile t)
{
    const tc_resize_axis x = tiling.plan.x;
    const tc_u32 left = tc_cell_at(x, tc_divide(t.x, batch.by_channels)).first * batch.channels;
    const tc_u32 values = TC_MIN(x.pixels * batch.channels - left, tiling.chunks * CHUNK_VALUES);
    tc_prefetch_rows(top + (tc_u64)left * TC_PIXEL_BYTES, stride, values * TC_PIXEL_BYTES,
                     tiling.source_rows);
}

TC_INLINE void make_tile(TC_GLOBAL const tc_u8 *src_base, tc_view src, TC_GLOBAL tc_u8 *dst_base,
                         tc_view dst, tc_resize_tiling tiling, tc_resize_batch batch, int index,
                         TC_LOCAL tc_real *sums, TC_LOCAL row_taps *rows)
{
    const tile t = tile_at(tiling, batch.channels, index);
    TC_GLOBAL const tc_u8 *top = TC_ROW(const tc_u8, src, src, (tc_u32)t.first_row);
    if (tiling.chunks > 0)
        prefetch_tile(top, src.stride, tiling, batch, t);
    if (tc_thread() < t.height)
        rows[tc_thread()] = row_taps_at(tiling, t, tc_thread());
    sum_along(top, src.stride, tiling, batch, t, sums);
    tc_barrier();
    sum_down_tile(sums, rows, tiling, batch, t, dst_base, dst);
}

#define PARAMETERS                                                               \
    TC_IMAGES_PARAMETERS(src), TC_IMAGES_PARAMETERS(dst), tc_resize_batch batch, \
        TC_GLOBAL const tc_resize_tiling *tilings, TC_SPREAD_PARAMETERS(groups)

TC_KERNEL_FITTING(THREADS, TC_RESIZE_GROUPS_PER_UNIT)
tc_resize_few_taps(PARAMETERS TC_DYNAMIC_SHARED_PARAMETER(sums))
{
    TC_DYNAMIC_SHARED(sums);
    TC_SHARED row_taps rows[THREADS];
    TC_LOCAL tc_real *row_sums = (TC_LOCAL tc_real *)tc_uniform_address(sums);
    TC_LOCAL row_taps *taps_down = (TC_LOCAL row_taps *)tc_uniform_address(rows);
    const tc_part part = tc_even_part_at(groups_parts, tc_group_x());
    make_tile(src_base, tc_stacked_view(src_views, part.image), dst_base,
              tc_stacked_view(dst_views, part.image), batch.first, batch, part.index, row_sums,
              taps_down);
}

/* An image may have more tiles than groups, or be one for resize.cl. */
TC_KERNEL_FITTING(THREADS, TC_RESIZE_GROUPS_PER_UNIT)
tc_resize_few_taps_of_list(PARAMETERS TC_DYNAMIC_SHARED_PARAMETER(sums))
{
    TC_DYNAMIC_SHARED(sums);
    TC_SHARED row_taps rows[THREADS];
    TC_LOCAL tc_real *row_sums = (TC_LOCAL tc_real *)tc_uniform_address(sums);
    TC_LOCAL row_taps *taps_down = (TC_LOCAL row_taps *)tc_uniform_address(rows);
    tc_await_previous_kernel();
    tc_part part = TC_PART(groups, tc_group_x());
    const int tiles = tc_tiles_for(true, tc_tiling_at(batch, tilings, part.image));
    for (; part.index < tiles; part.index += TC_MIN(part.count, tiles - part.index)) {
        make_tile(src_base, TC_VIEW(src, part.image), dst_base, TC_VIEW(dst, part.image),
                  tc_tiling_at(batch, tilings, part.image), batch, part.index, row_sums, taps_down);
        tc_barrier();
    }
}
