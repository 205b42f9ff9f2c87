/* Chooses an image's kernel, by its own sizes alone so that its result is the same in any batch,
 * and the shape of its tiles. The host does this, or for a long list a kernel. */
#ifndef TC_OPS_RESIZE_TILING_H
#define TC_OPS_RESIZE_TILING_H

#include "ops/resize/resize_planning.h"
#include "ops/resize/resize_tiles.h"

/* The most that each kernel's tiles take: little enough for TC_RESIZE_GROUPS_PER_UNIT groups to
 * share a compute unit. */
#define TC_COLUMN_SUM_BYTES 20480
#define TC_ROW_SUM_BYTES 16384
#define TC_PLANNING_THREADS 64

#define SECTOR_BYTES 32
#define SLOT_BANKS 8
/* A byte's weight has 16 bits, and sums of them are not to pass 32. */
#define MAX_FIXED_WEIGHT 32768
/* Wider pixels leave a tile too few taps, and are wide enough to be read straight from memory. */
#define MAX_TILED_CHANNELS 16
/* One thread goes down a piece's rows. Tall cells are cut if they would leave fewer threads than
 * this, unless they have so few taps that cutting would cost more. */
#define ENOUGH_THREADS 49152
#define NEVER_CUT_TAPS 12
/* A tile holds only so many rows of pieces, so cutting short rows leaves it nearly empty. */
#define SHORT_ROW_UNCUT_TAPS 24
#define SHORTEST_PIECE_LIMIT 32
#define MAX_SHORT_PIECES 16
#define PIECES_PER_ADDER 4
/* A few groups too many for the device finish sooner than half as many that are twice as high. */
#define BARELY_TWO_WAVES 1.15f
#define FEW_WAVES 3

/* few_taps.cl takes cells of up to so many taps across, and twice as many down; or more, where
 * resize.cl cannot read whole chunks. */
#define FEW_TAPS(value_bytes) ((value_bytes) == 1 ? 4 : 3)
#define SHORT_ROW_TAPS 6
#define SHORT_ROW_BYTES 128
#define WIDE_PIXEL_TAPS 12
#define MAX_FEW_TAPS_WEIGHT (1 << 20)
#define LOWEST_FEW_TAPS_TILE 8

typedef struct tc_tiling_terms {
    tc_resize_terms plan;
    tc_s32 value_bytes, sum_bytes;
} tc_tiling_terms;

TC_INLINE bool tc_has_wide_pixels(tc_tiling_terms terms)
{
    return terms.plan.channels > MAX_TILED_CHANNELS;
}

TC_INLINE int chunk_values(tc_tiling_terms terms)
{
    return TC_CHUNK_BYTES / terms.value_bytes;
}

/* Of a chunk's quad of sums in shared memory. */
TC_INLINE int chunk_bytes(tc_tiling_terms terms, int padding)
{
    return (chunk_values(terms) + padding) * TC_QUAD * terms.sum_bytes;
}

/* The most pixels that are sure to lie within so many chunks, wherever they begin. */
TC_INLINE int pixels_within(tc_tiling_terms terms, int chunks)
{
    return ((chunks - 1) * chunk_values(terms) + 1) / terms.plan.channels;
}

TC_INLINE int uncut_taps_across(tc_tiling_terms terms)
{
    const int room = pixels_within(terms, TC_COLUMN_SUM_BYTES / chunk_bytes(terms, 1)) - 2;
    return tc_has_wide_pixels(terms) ? TC_MAX_PIECE_TAPS : TC_MIN(room, TC_MAX_PIECE_TAPS);
}

/* Shorter pieces keep more threads busy, until adding them up takes longer than that saves. */
TC_INLINE tc_piece_limits limits_across(tc_tiling_terms terms, tc_extents src, tc_extents dst)
{
    const int uncut = uncut_taps_across(terms);
    const bool huge = src.width > (tc_s64)dst.width * MAX_SHORT_PIECES * SHORTEST_PIECE_LIMIT;
    const tc_piece_limits limits = {huge ? uncut : TC_MIN(uncut, SHORTEST_PIECE_LIMIT), uncut, 2};
    return limits;
}

TC_INLINE tc_piece_limits limits_down(tc_s64 row_bytes, int rows)
{
    const tc_s64 chunks_each = row_bytes * rows / TC_CHUNK_BYTES / ENOUGH_THREADS;
    const int least = row_bytes <= SHORT_ROW_BYTES ? SHORT_ROW_UNCUT_TAPS : NEVER_CUT_TAPS;
    const int uncut = (int)TC_CLAMP(chunks_each, least, TC_MAX_PIECE_TAPS);
    const tc_piece_limits limits = {TC_CLAMP(2 * uncut, SHORTEST_PIECE_LIMIT, TC_MAX_PIECE_TAPS),
                                    uncut, TC_QUAD};
    return limits;
}

/* Whether every image whose cells are no larger than this plan's needs no sums of pieces. */
TC_INLINE bool tc_stays_in_tiles(tc_tiling_terms terms, const tc_resize_plan *plan)
{
    return !tc_has_wide_pixels(terms) && plan->x.whole + 2 <= (tc_u32)uncut_taps_across(terms) &&
           plan->y.whole + 2 <= TC_QUAD * SHORTEST_PIECE_LIMIT;
}

/* Bytes get weights that are whole numbers, and so exact, unless one would pass `heaviest`. */
TC_INLINE void choose_fixed_point(tc_tiling_terms terms, const tc_resize_axis *axis,
                                  tc_u32 heaviest, tc_resize_tiling *tiling)
{
    const tc_u32 exact = TC_MIN(axis->step, axis->unit);
    const tc_s64 one = exact <= heaviest ? axis->unit : (tc_s64)axis->unit * heaviest / exact;
    tiling->fixed_one = terms.value_bytes == 1 ? (tc_f32)one : 1;
    tiling->fixed_scale = tc_exact_quotient(tiling->plan.scale, tiling->fixed_one);
}

TC_INLINE int chunks_under(tc_tiling_terms terms, tc_resize_axis x, int pieces)
{
    const tc_s64 values = tc_piece_span(x, pieces) * terms.plan.channels;
    return (int)TC_CEIL_DIV(values + chunk_values(terms) - 1, chunk_values(terms));
}

/* ---- For resize.cl ---- */

/* A tile is as wide as gives each thread one chunk of a quad, or one value to make. If that costs
 * little, it is whole sectors of the output wide: groups that share a sector write it slowly. */
TC_INLINE void choose_width(tc_tiling_terms terms, tc_resize_tiling *tiling)
{
    const tc_resize_axis x = tiling->plan.x;
    const int channels = terms.plan.channels;
    const tc_s64 count = tc_piece_count(x);
    const tc_s64 pixels = pixels_within(terms, TC_RESIZE_THREADS / TC_QUAD) - (x.unit > 1);
    const tc_s64 fitting = x.pieces > 1 ? pixels / x.piece_taps : pixels * x.unit / x.step;
    const int widest = (int)TC_CLAMP(fitting, 1, TC_RESIZE_THREADS / channels);
    const int pixel_bytes = channels * terms.value_bytes;
    int multiple = TC_MAX(SECTOR_BYTES / (pixel_bytes & -pixel_bytes), 1);
    if (count <= widest || widest % multiple > widest / 5)
        multiple = 1;
    const tc_s64 across = TC_CEIL_DIV(count, widest - widest % multiple);
    tiling->width = (tc_s32)TC_ROUND_UP(TC_CEIL_DIV(count, across), multiple);
    tiling->across = (tc_s32)TC_CEIL_DIV(count, tiling->width);
    tiling->per_values = TC_SMALL_RECIPROCAL((tc_u32)(tiling->width * channels));
    tiling->chunks = chunks_under(terms, x, tiling->width);
}

/* How many of shared memory's banks the first taps of neighbouring pieces of bytes reach. */
TC_INLINE int banks_reached(const tc_resize_axis *x, int padding)
{
    int count = 0;
    tc_u32 banks = 0;
    for (tc_u32 i = 0; i < SLOT_BANKS; i++) {
        const tc_u32 tap = (tc_u32)tc_piece_at(*x, TC_QUAD + i).first;
        const tc_u32 bank = 1u << (tap + tap / TC_CHUNK_BYTES * (tc_u32)padding) % SLOT_BANKS;
        count += !(banks & bank);
        banks |= bank;
    }
    return count;
}

TC_INLINE void start_tiles(tc_tiling_terms terms, tc_resize_tiling *tiling)
{
    const tc_resize_plan *plan = &tiling->plan;
    const tc_s64 pieces = (tc_s64)plan->x.pieces * plan->y.pieces;
    while (1 << tiling->adder_bits < TC_RESIZE_THREADS &&
           (tc_s64)PIECES_PER_ADDER << tiling->adder_bits < pieces)
        tiling->adder_bits++;
    choose_fixed_point(terms, &plan->y, MAX_FIXED_WEIGHT, tiling);
    if (tc_has_wide_pixels(terms)) {
        const tc_s64 values = (tc_s64)tc_piece_count(plan->x) * terms.plan.channels;
        tiling->across = (tc_s32)TC_CEIL_DIV(values, TC_RESIZE_THREADS);
        return;
    }
    tiling->adds_quads = plan->x.pieces == 1 && plan->y.pieces == TC_QUAD;
    choose_width(terms, tiling);
    /* An odd padding spreads the chunks over the banks, but factors such as 7.5 undo that of 1. */
    if (terms.value_bytes * terms.plan.channels == 1 && tiling->width >= TC_QUAD + SLOT_BANKS &&
        banks_reached(&plan->x, 3) > banks_reached(&plan->x, 1))
        tiling->padding = 3;
}

TC_INLINE tc_s64 tc_quads_down(const tc_resize_tiling *tiling)
{
    return TC_CEIL_DIV((tc_s64)tc_piece_count(tiling->plan.y), TC_QUAD);
}

/* Whether tc_resize_tiles has the loads of all of a piece's rows under way together. */
TC_INLINE bool tc_loads_at_once(const tc_resize_tiling *tiling)
{
    return tiling->plan.y.piece_taps <= TC_MIDDLES_AT_ONCE + 2;
}

/* Higher tiles let all groups run at once. If shared memory does not allow that, a few waves end
 * more evenly with lower tiles, unless those would have very few rows to load. */
TC_INLINE int choose_height(tc_tiling_terms terms, tc_f32 waves, tc_resize_tiling *tiling)
{
    const int quad_bytes = tiling->chunks * chunk_bytes(terms, tiling->padding);
    const int room = TC_MIN(TC_COLUMN_SUM_BYTES / quad_bytes, TC_MAX_TILE_ROWS / TC_QUAD);
    int highest = waves < BARELY_TWO_WAVES ? 1 : (int)TC_MIN(waves, TC_MAX_TILE_ROWS) + 1;
    const int lower = tc_loads_at_once(tiling) ? 3 * room / 5 : TC_CEIL_DIV(3 * room, 5);
    if (highest > room)
        highest = highest < FEW_WAVES * room && tiling->plan.y.piece_taps > 2 ? lower : room;
    const tc_s64 down = TC_CEIL_DIV(tc_quads_down(tiling), TC_MAX(highest, 1));
    const int quads = (int)TC_CEIL_DIV(tc_quads_down(tiling), down);
    tiling->height = quads * TC_QUAD;
    return quads * quad_bytes;
}

/* ---- For few_taps.cl ---- */

TC_INLINE bool has_few_taps(tc_tiling_terms terms, const tc_resize_plan *plan, tc_s64 row_bytes)
{
    const int most = tc_has_wide_pixels(terms)      ? WIDE_PIXEL_TAPS
                     : row_bytes <= SHORT_ROW_BYTES ? SHORT_ROW_TAPS
                                                    : FEW_TAPS(terms.value_bytes);
    return plan->x.piece_taps <= most && plan->y.piece_taps <= TC_MIN(2 * most, NEVER_CUT_TAPS) &&
           !tc_has_pieces(*plan);
}

TC_INLINE void start_few_taps(tc_tiling_terms terms, tc_resize_tiling *tiling)
{
    const int channels = terms.plan.channels;
    const tc_u32 values = (tc_u32)(tiling->plan.x.cells * channels);
    /* Tiles are half as wide if a short row would leave most of its last one empty. */
    const bool halves = values > TC_RESIZE_THREADS && values < 4 * TC_RESIZE_THREADS &&
                        (values - 1) % TC_RESIZE_THREADS < TC_RESIZE_THREADS / 2;
    const tc_u32 widest = TC_RESIZE_THREADS >> halves;
    tiling->width = (tc_s32)TC_ROUND_UP(TC_MIN(values, widest), TC_RUN_VALUES(terms.value_bytes));
    tiling->across = (tc_s32)TC_CEIL_DIV(values, widest);
    tiling->per_values = TC_SMALL_RECIPROCAL((tc_u32)tiling->width);
    if (channels < TC_RESIZE_THREADS)
        tiling->chunks = chunks_under(terms, tiling->plan.x, TC_CEIL_DIV(tiling->width, channels));
    choose_fixed_point(terms, &tiling->plan.x, MAX_FEW_TAPS_WEIGHT, tiling);
}

/* Later taps come from the first cache, which has what shared memory leaves. So a tile takes less
 * of that, the more bytes it reads. */
TC_INLINE int row_sum_bytes(tc_tiling_terms terms, const tc_resize_tiling *tiling)
{
    const bool enlarges = tiling->plan.x.whole == 0;
    if (terms.value_bytes == 1)
        return enlarges || tiling->across == 1 ? TC_ROW_SUM_BYTES : TC_ROW_SUM_BYTES / 4 * 3;
    if (terms.value_bytes == 4 && tiling->plan.x.whole >= 2)
        return TC_ROW_SUM_BYTES / 4;
    return enlarges && terms.value_bytes == 2 ? TC_ROW_SUM_BYTES : TC_ROW_SUM_BYTES / 2;
}

/* A tile is as high as a number of turns can feed, in each of which every thread sums along
 * TC_ROWS_AT_ONCE rows. It takes fewer turns if that leaves no group waiting. */
TC_INLINE int choose_few_taps_height(tc_tiling_terms terms, tc_f32 waves, tc_resize_tiling *tiling)
{
    const tc_resize_axis *y = &tiling->plan.y;
    const int turn_rows = TC_ROWS_AT_ONCE * (TC_RESIZE_THREADS / tiling->width);
    const int turn_bytes = turn_rows * tiling->width * terms.sum_bytes;
    const int height = (int)TC_CLAMP(waves * TC_QUAD + 1, LOWEST_FEW_TAPS_TILE, TC_RESIZE_THREADS);
    const tc_s64 spare = y->unit > 1, wanted = (tc_s64)height * y->step + spare * y->unit;
    int turns = y->piece_taps > turn_rows ? 2 : 1;
    while ((tc_s64)turns * turn_rows * y->unit < wanted &&
           (turns + 1) * turn_bytes <= row_sum_bytes(terms, tiling))
        turns++;
    const tc_s64 room = ((tc_s64)turns * turn_rows - spare) * y->unit;
    const tc_s64 highest = TC_MIN(2 * height, TC_RESIZE_THREADS);
    tiling->height = (tc_s32)(room >= highest * y->step ? highest : TC_MAX(room / y->step, 1));
    tiling->source_rows = TC_MIN(turns * turn_rows, y->pixels);
    return turns * turn_bytes;
}

/* ---- For both ---- */

/* All but the tiles' height. */
TC_INLINE void tc_start_tiling(tc_tiling_terms terms, tc_extents src, tc_extents dst,
                               tc_resize_tiling *tiling)
{
    const tc_s64 row_bytes = (tc_s64)src.width * terms.plan.channels * terms.value_bytes;
    tiling->width = tiling->chunks = tiling->source_rows = tiling->adds_quads = 0;
    tiling->per_values = 0, tiling->adder_bits = 0, tiling->padding = 1;
    tc_plan_sizes(terms.plan, src, dst, limits_across(terms, src, dst),
                  limits_down(row_bytes, src.height), &tiling->plan);
    tiling->few_taps = has_few_taps(terms, &tiling->plan, row_bytes);
    if (tiling->few_taps)
        start_few_taps(terms, tiling);
    else
        start_tiles(terms, tiling);
    tiling->by_across = tc_divisor_of((tc_u32)tiling->across);
}

/* `waves` is how often the launch's tiles would fill the device, were they one quad high. Returns
 * the bytes of shared memory that a tile needs. */
TC_INLINE int tc_finish_tiling(tc_tiling_terms terms, tc_f32 waves, tc_resize_tiling *tiling)
{
    tiling->height = 1;
    const int bytes = tiling->few_taps            ? choose_few_taps_height(terms, waves, tiling)
                      : tc_has_wide_pixels(terms) ? 0
                                                  : choose_height(terms, waves, tiling);
    tiling->groups = (tc_s64)tiling->across *
                     TC_CEIL_DIV((tc_u32)tc_piece_count(tiling->plan.y), (tc_u32)tiling->height);
    return bytes;
}

#endif
