/* The moments of a piece, for one type and instruction set.
 *
 * The inner loop has no multiplications. Adding each of four sums to the next while stepping
 * towards index 0 leaves, in sum p, the total of value * C(index, p). That is done up the columns
 * of a band of eight rows, and then leftwards along a run of such columns. Only the ten totals of
 * a run are changed from binomials to powers, and only those of a block are moved, in cells. */
#include "core/host_memory.h"
#include "core/pixel.h"
#include "cpu/vector.h"
#include "ops/moments/moments_math.h"
#include "ops/reduce/piece.h"

#define RULE tc_moments_rule(TC_PIXEL_IS_FLOAT)
#define BAND_ROWS TC_PIECE_ROWS
#define ORDERS (TC_MAX_ORDER + 1)

/* A run is as long as integer sums stay within 32-bit lanes, and a block of runs as long as its
 * moments stay within a double's 53 bits. A 32-bit value is read twice, as two 16-bit digits. */
#define BLOCK_PIXELS (TC_PIXEL_BYTES == 1 ? 2048 : 512)
/* A block is one band high; or, if it is at most half as wide, up to this many rows. */
#define NARROW_BLOCK_ROWS 64
#if TC_PIXEL_IS_FLOAT
typedef tc_vf64 column_vector, run_vector;
#define STEP_PIXELS TC_LANES_64
#define RUN_LANES TC_LANES_64
#define RUN_PIXELS BLOCK_PIXELS
#elif TC_PIXEL_BYTES == 1
typedef tc_vs16 column_vector;
typedef tc_vs32 run_vector;
#define STEP_PIXELS TC_LANES_16
#define RUN_LANES TC_LANES_32
#define RUN_PIXELS (64 * RUN_LANES)
#else
typedef tc_vs32 column_vector, run_vector;
#define STEP_PIXELS TC_LANES_32
#define RUN_LANES TC_LANES_32
#define RUN_PIXELS (16 * RUN_LANES)
#endif

typedef enum weighting {
    UNSIGNED_VALUE, /* or the low digit of a 32-bit one */
    SIGNED_VALUE,   /* or the high digit */
    ONE_IF_NOT_ZERO,
} weighting;

typedef struct rectangle {
    tc_rows pixels, mask;
    int width, height;
} rectangle;

TC_INLINE column_vector load_weights(const tc_u8 *from, weighting how)
{
#if TC_PIXEL_IS_FLOAT
    const tc_vf64 values = TC_PIXEL_BYTES == 4 ? tc_vload_f32_as_f64(from) : tc_vload_f64(from);
    const tc_vs64 ones = (tc_vs64)tc_vsplat_f64(1);
    return how == ONE_IF_NOT_ZERO ? (tc_vf64)((tc_vs64)(values != 0) & ones) : values;
#elif TC_PIXEL_BYTES == 1
    const tc_vs16 values = (tc_vs16)tc_vload_u8_as_u16(from);
    return how == SIGNED_VALUE     ? tc_vload_s8_as_s16(from)
           : how == UNSIGNED_VALUE ? values
                                   : tc_vmin_s16(values, tc_vsplat_s16(1));
#else
    const tc_vs32 values = TC_PIXEL_BYTES == 4   ? tc_vload_s32(from)
                           : how == SIGNED_VALUE ? tc_vload_s16_as_s32(from)
                                                 : tc_vload_u16_as_s32(from);
    if (how == ONE_IF_NOT_ZERO)
        return (tc_vs32)tc_vmin_u32((tc_vu32)values, tc_vsplat_u32(1));
    return TC_PIXEL_BYTES == 2 ? values : how == SIGNED_VALUE ? values >> 16 : values & UINT16_MAX;
#endif
}

TC_INLINE column_vector apply_mask(column_vector weights, const tc_u8 *mask)
{
#if TC_PIXEL_IS_FLOAT
    return (tc_vf64)((tc_vs64)weights & ~(tc_vs64)(tc_vload_u8_as_u64(mask) == 0));
#elif TC_PIXEL_BYTES == 1
    return weights & ~(tc_vs16)(tc_vload_u8_as_u16(mask) == 0);
#else
    return weights & ~(tc_vs32)(tc_vload_u8_as_s32(mask) == 0);
#endif
}

TC_INLINE void step_left(run_vector *m, int q, run_vector column)
{
    TC_UNROLL
    for (int p = TC_MAX_ORDER - q; p > 0; p--)
        m[TC_M(p, q)] += m[TC_M(p - 1, q)];
    m[TC_M(0, q)] += column;
}

TC_INLINE void add_columns(const rectangle *run, int x, weighting how, bool masked, run_vector *m)
{
    column_vector sums[ORDERS];
    TC_UNROLL
    for (int done = 0; done < BAND_ROWS; done++) {
        const int row = BAND_ROWS - 1 - done;
        column_vector weights = load_weights(
            run->pixels.first + row * run->pixels.stride + (ptrdiff_t)x * TC_PIXEL_BYTES, how);
        if (masked)
            weights = apply_mask(weights, run->mask.first + row * run->mask.stride + x);
        TC_UNROLL
        for (int q = TC_MIN(done, TC_MAX_ORDER); q >= 0; q--) {
            const column_vector term = q > 0 ? sums[q - 1] : weights;
            sums[q] = q == done ? term : sums[q] + term;
        }
    }
    TC_UNROLL
    for (int q = 0; q < ORDERS; q++) {
#if TC_PIXEL_BYTES == 1
        step_left(m, q, tc_vwiden_s16_as_s32(sums[q], 1));
        step_left(m, q, tc_vwiden_s16_as_s32(sums[q], 0));
#else
        step_left(m, q, sums[q]);
#endif
    }
}

TC_INLINE void prefetch_next_band(tc_rows rows, ptrdiff_t column)
{
    TC_UNROLL
    for (int row = BAND_ROWS; row < 2 * BAND_ROWS; row++)
        tc_prefetch_far(rows.first, row * rows.stride + column);
}

/* The run must be a whole band high, and whole steps wide. */
TC_INLINE void add_steps_as(rectangle run, weighting how, bool masked, run_vector *totals)
{
    run_vector m[TC_MOMENTS];
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        m[k] = totals[k];
    for (int x = run.width - STEP_PIXELS; x >= 0; x -= STEP_PIXELS) {
        if (x * TC_PIXEL_BYTES % TC_CACHE_LINE == 0)
            prefetch_next_band(run.pixels, (ptrdiff_t)x * TC_PIXEL_BYTES);
        if (masked && x % TC_CACHE_LINE == 0)
            prefetch_next_band(run.mask, x);
        add_columns(&run, x, how, masked, m);
    }
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        totals[k] = m[k];
}

TC_INLINE void add_steps_for(const rectangle *run, weighting how, run_vector *totals)
{
    if (run->mask.first)
        add_steps_as(*run, how, true, totals);
    else
        add_steps_as(*run, how, false, totals);
}

static void add_steps(const rectangle *run, weighting how, run_vector *totals)
{
    if (how == ONE_IF_NOT_ZERO)
        add_steps_for(run, ONE_IF_NOT_ZERO, totals);
    else if (how == SIGNED_VALUE && !TC_PIXEL_IS_FLOAT)
        add_steps_for(run, SIGNED_VALUE, totals);
    else
        add_steps_for(run, UNSIGNED_VALUE, totals);
}

/* Copies rows into a whole band of `padded_bytes`, a multiple of a vector's, with zeros around. */
static tc_rows pad_rows(tc_rows rows, size_t skipped, size_t bytes, int height, size_t padded_bytes,
                        tc_u8 *band)
{
    for (int y = 0; y < BAND_ROWS; y++) {
        for (size_t at = 0; at < padded_bytes; at += TC_VECTOR_BYTES) {
            tc_vu8 v = {0};
            if (y < height && at < bytes) {
                const tc_u8 *from = rows.first + y * rows.stride + skipped + at;
                v = bytes - at >= TC_VECTOR_BYTES ? tc_vload_u8(from)
                                                  : tc_vload_first_u8(from, bytes - at);
            }
            tc_vstore_u8(band + (size_t)y * padded_bytes + at, v);
        }
    }
    return (tc_rows){band, (ptrdiff_t)padded_bytes};
}

/* Adds the columns from x on, which the right or the bottom edge cuts. */
static void add_cut_steps(const rectangle *run, int x, weighting how, run_vector *totals)
{
    tc_u8 pixels[BAND_ROWS * RUN_PIXELS * TC_PIXEL_BYTES], mask[BAND_ROWS * RUN_PIXELS];
    const size_t width = (size_t)(run->width - x), bytes = width * TC_PIXEL_BYTES;
    rectangle padded = {.width = TC_ROUND_UP((int)width, STEP_PIXELS), .height = BAND_ROWS};
    padded.pixels = pad_rows(run->pixels, (size_t)x * TC_PIXEL_BYTES, bytes, run->height,
                             TC_ROUND_UP(bytes, TC_VECTOR_BYTES), pixels);
    if (run->mask.first)
        padded.mask = pad_rows(run->mask, (size_t)x, width, run->height,
                               TC_ROUND_UP(width, TC_VECTOR_BYTES), mask);
    add_steps(&padded, how, totals);
}

/* i^2 = 2 C(i, 2) + i, and i^3 = 6 C(i, 3) + 6 C(i, 2) + i. */
TC_INLINE void binomials_to_powers(tc_vf64 *m, int axis)
{
    m[TC_M_ALONG(axis, 3, 0)] =
        6 * (m[TC_M_ALONG(axis, 3, 0)] + m[TC_M_ALONG(axis, 2, 0)]) + m[TC_M_ALONG(axis, 1, 0)];
    TC_UNROLL
    for (int across = 0; across < 2; across++)
        m[TC_M_ALONG(axis, 2, across)] =
            2 * m[TC_M_ALONG(axis, 2, across)] + m[TC_M_ALONG(axis, 1, across)];
}

/* Adds one double vector's worth of the lanes of a run, which starts at (x, y), to those of its
 * block. */
TC_INLINE void add_lane_moments(const run_vector *totals, int half, int x, int y, tc_vf64 *sums)
{
    static const double lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const tc_vf64 lanes = tc_vload_f64(lane_numbers + (ptrdiff_t)half * TC_LANES_64) + (double)x;
    const int run_lanes = RUN_LANES;
    const double step = run_lanes;
    const double scales[] = {1, step, step * step, step * step * step};
    tc_vf64 m[TC_MOMENTS];
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++) {
#if TC_PIXEL_IS_FLOAT
        m[k] = totals[k];
#else
        m[k] = tc_vwiden_s32_as_f64(totals[k], half);
#endif
    }
    binomials_to_powers(m, TC_X_AXIS);
    TC_FOR_EACH_MOMENT(p, q)
    {
        m[TC_M(p, q)] *= scales[p];
    }
    TC_FOR_EACH_SHIFT_STEP(TC_X_AXIS, m[to] = tc_vmad_f64(lanes, m[from], m[to]))
    binomials_to_powers(m, TC_Y_AXIS);
    if (y > 0) {
        TC_FOR_EACH_SHIFT_STEP(TC_Y_AXIS, m[to] = tc_vmad_f64(tc_vsplat_f64(y), m[from], m[to]))
    }
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        sums[k] += m[k];
}

/* The rectangle at (x, y), as far as it is inside. */
TC_INLINE rectangle part_of(rectangle whole, ptrdiff_t x, ptrdiff_t y, int width, int height)
{
    whole.pixels.first += y * whole.pixels.stride + x * TC_PIXEL_BYTES;
    if (whole.mask.first)
        whole.mask.first += y * whole.mask.stride + x;
    whole.width = (int)TC_MIN(whole.width - x, width);
    whole.height = (int)TC_MIN(whole.height - y, height);
    return whole;
}

TC_INLINE void add_run(rectangle run, int x, int y, weighting how, tc_vf64 *sums)
{
    run_vector totals[TC_MOMENTS];
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        totals[k] = (run_vector){0};
    const int whole = run.height == BAND_ROWS ? run.width - run.width % STEP_PIXELS : 0;
    if (whole < run.width)
        add_cut_steps(&run, whole, how, totals);
    run.width = whole;
    add_steps(&run, how, totals);
    TC_UNROLL
    for (int half = 0; half < (TC_PIXEL_IS_FLOAT ? 1 : 2); half++)
        add_lane_moments(totals, half, x, y, sums);
}

/* The moments of a block about its corner. */
static void measure_block(const rectangle *block, weighting how, tc_cell *cells)
{
    tc_vf64 sums[TC_MOMENTS];
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        sums[k] = (tc_vf64){0};
    for (int y = 0; y < block->height; y += BAND_ROWS)
        for (int x = (block->width - 1) / RUN_PIXELS * RUN_PIXELS; x >= 0; x -= RUN_PIXELS)
            add_run(part_of(*block, x, y, RUN_PIXELS, BAND_ROWS), x, y, how, sums);
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++) {
        const double sum = tc_vsum_f64(sums[k]);
        cells[k] = TC_PIXEL_IS_FLOAT ? tc_real_cell(sum) : tc_integer_cell((tc_s64)sum);
    }
}

TC_INLINE void add_shifted(tc_cell *cells, int axis, tc_s64 distance, tc_cell *totals)
{
    if (distance)
        tc_shift_cells(RULE, cells, axis, (tc_u32)distance);
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        totals[k] = tc_merge_cells(RULE, totals[k], cells[k]);
}

static void add_block(const tc_reduction_plan *plan, const rectangle *block, tc_s64 x,
                      tc_cell *band)
{
    const weighting how = plan->binary      ? ONE_IF_NOT_ZERO
                          : plan->sign_bits ? SIGNED_VALUE
                                            : UNSIGNED_VALUE;
    tc_cell cells[TC_MOMENTS];
    measure_block(block, how, cells);
    if (TC_PIXEL_BYTES == 4 && how == SIGNED_VALUE) {
        tc_cell low[TC_MOMENTS];
        measure_block(block, UNSIGNED_VALUE, low);
        for (int k = 0; k < TC_MOMENTS; k++)
            cells[k] = tc_add_multiple(RULE, low[k], cells[k], 1 << 16);
    }
    add_shifted(cells, TC_X_AXIS, x, band);
}

static void measure_rows(const tc_reduction_plan *plan, const tc_piece *piece, tc_cell *cells)
{
    rectangle whole = {piece->a, piece->mask, (int)piece->width, (int)piece->height};
    if (whole.mask.first)
        whole.mask.first += piece->x;
    const int rows = whole.width <= BLOCK_PIXELS / 2 ? NARROW_BLOCK_ROWS : BAND_ROWS;
    for (int y = 0; y < whole.height; y += rows) {
        tc_cell totals[TC_MOMENTS] = {{0, 0}};
        for (int x = (whole.width - 1) / BLOCK_PIXELS * BLOCK_PIXELS; x >= 0; x -= BLOCK_PIXELS) {
            const rectangle block = part_of(whole, x, y, BLOCK_PIXELS, rows);
            add_block(plan, &block, piece->x + x, totals);
        }
        add_shifted(totals, TC_Y_AXIS, piece->y + y, cells);
    }
}

/* A packed column would fill one lane, so it is read as a row, and its axes are swapped back. */
static void measure_piece(const tc_reduction_plan *plan, const tc_piece *piece, tc_cell *cells)
{
    if (piece->image_width > 1 || piece->a.stride != TC_PIXEL_BYTES ||
        (plan->masked && piece->mask.stride != 1)) {
        measure_rows(plan, piece, cells);
        return;
    }
    const tc_piece row = {.a = piece->a, .mask = piece->mask, .width = piece->height, .height = 1};
    tc_cell along[TC_MOMENTS] = {{0, 0}}, down[TC_MOMENTS] = {{0, 0}};
    measure_rows(plan, &row, along);
    for (int q = 0; q <= TC_MAX_ORDER; q++)
        down[TC_M(0, q)] = along[TC_M(q, 0)];
    add_shifted(down, TC_Y_AXIS, piece->y, cells);
}

const tc_piece_loop TC_PIECE_LOOP(tc_moments_loop) = {measure_piece};
