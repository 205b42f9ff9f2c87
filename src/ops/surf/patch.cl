/* Averages a window, or a piece of one, into its patch. A group is one warp. Each thread walks
 * along a row of the window and averages it into cells, and then averages a column of those. All
 * threads take the same branches, and spare ones repeat the work of others. */
#include "ops/surf/gpu_state.h"
#include "ops/surf/inner_cells.cl"
#include "ops/surf/patch_math.h"
#include "ops/surf/sample.cl"

/* A thread loads a run of this many samples before it uses any. */
#define RUN 4

/* Along an axis, one cell before a piece and a few after it may receive meaningless sums. The total
 * is odd, so that rows fall in different banks. */
#define PADDED_CELLS (1 + TC_SURF_PATCH + RUN - 1)

typedef struct window_memory {
    float rows[TC_SURF_DESCRIBE_THREADS * PADDED_CELLS];
    tc_surf_shares shares[TC_SURF_PATCH + 1];
    tc_u8 padded_patch[PADDED_CELLS * TC_SURF_PATCH_PITCH]; /* from the piece's first column */
} window_memory;

TC_INLINE TC_LOCAL tc_u8 *patch_in(TC_LOCAL window_memory *memory)
{
    return memory->padded_patch + TC_SURF_PATCH_PITCH;
}

/* The cells of a patch that a group averages. */
typedef struct piece {
    int top, bottom, left, right;
} piece;

/* Where a thread puts the cells that it finishes: the sums of a row, or the levels of a column. */
typedef struct cell_store {
    bool is_column; /* a constant wherever it is used */
    TC_LOCAL float *sums;
    TC_LOCAL tc_u8 *levels;
    tc_surf_rounding rounding;
} cell_store;

TC_INLINE void store_cell(cell_store store, int cell, float sum)
{
    if (store.is_column)
        store.levels[cell * TC_SURF_PATCH_PITCH] =
            (tc_u8)tc_round_small(sum * store.rounding.gain + store.rounding.bias);
    else
        store.sums[cell] = sum;
}

/* Values are `bias` too large. As that is a power of two, a fused product takes it off exactly. */
TC_INLINE float weigh(float value, float weight, float bias)
{
    return bias == 0 ? value * weight : tc_fma(value, weight, -bias * weight);
}

/* `weight` is that of a whole sample. */
TC_INLINE void add_run(tc_surf_averager *averager, const float *values, float bias, int side,
                       float weight, TC_LOCAL const tc_surf_shares *shares, cell_store store)
{
    if (tc_surf_cell_ends_by(averager, RUN - 1)) {
        TC_UNROLL
        for (int i = 0; i < RUN; i++) {
            const int cell = averager->cell;
            if (tc_surf_cell_ends_by(averager, i))
                store_cell(store, cell,
                           tc_surf_end_cell(averager, values[i] - bias, i, side, shares));
            else
                averager->sum += weigh(values[i], weight, bias);
        }
    } else {
        TC_UNROLL
        for (int i = 0; i < RUN; i++)
            averager->sum += weigh(values[i], weight, bias);
    }
    tc_surf_next_run(averager, RUN);
}

/* Mesa cannot compile a do loop that has the hint. */
#if TC_PTX
#define NO_UNROLL_OF_DO TC_NO_UNROLL
#else
#define NO_UNROLL_OF_DO
#endif

/* Carries a row's average on, until the cells before `end` are finished. */
TC_INLINE void average_up_to(int end, TC_LOCAL window_memory *memory, tc_surf_averager *averager,
                             tc_surf_table table, row_walk *walk, int side, walk_kind kind)
{
    const cell_store store = {false, memory->rows + tc_thread() * PADDED_CELLS + 1, 0, {0, 0}};
    const float weight = memory->shares[TC_SURF_PATCH].own;
    NO_UNROLL_OF_DO
    do {
        float values[RUN];
        TC_UNROLL
        for (int i = 0; i < RUN; i++)
            values[i] = next_sample(table, walk, kind);
        add_run(averager, values, SAMPLE_BIAS, side, weight, memory->shares, store);
    } while (averager->cell < end);
}

TC_INLINE void average_row(TC_LOCAL window_memory *memory, tc_surf_table table, row_walk walk,
                           int side, piece cells, inner_cells inner, bool quick_fp64)
{
    tc_surf_averager averager = tc_surf_averager_from(side, cells.left);
    const int inner_end = TC_MIN(inner.end, cells.right);
    NO_UNROLL_OF_DO
    do {
        if (averager.cell < inner.first || averager.cell >= inner_end) {
            const bool enters = averager.cell < inner.first && inner.first < inner_end;
            average_up_to(enters ? inner.first : cells.right, memory, &averager, table, &walk, side,
                          WALK_ANYWHERE);
        } else if (quick_fp64 && can_walk_on_doubles(table)) {
            average_up_to(inner_end, memory, &averager, table, &walk, side, WALK_INSIDE_ON_DOUBLES);
        } else {
            average_up_to(inner_end, memory, &averager, table, &walk, side, WALK_INSIDE);
        }
    } while (averager.cell < cells.right);
}

/* Carries a column's average on through the next `rows` rows. */
TC_INLINE void average_column(TC_LOCAL window_memory *memory, tc_surf_averager *averager, int side,
                              piece cells, int rows, tc_surf_rounding rounding)
{
    const cell_store store = {true, 0, patch_in(memory) + tc_thread(), rounding};
    TC_LOCAL const float *sums =
        memory->rows + 1 + TC_MIN(cells.left + tc_thread(), cells.right - 1);
    const float weight = memory->shares[TC_SURF_PATCH].own;
    TC_NO_UNROLL
    for (int row = 0; row < rows; row += RUN) {
        float values[RUN];
        TC_UNROLL
        for (int i = 0; i < RUN; i++)
            values[i] = sums[(row + i) * PADDED_CELLS];
        add_run(averager, values, 0, side, weight, memory->shares, store);
    }
}

TC_INLINE void average_piece(TC_LOCAL window_memory *memory, tc_exchange exchange,
                             tc_surf_table table, tc_surf_frame frame, piece cells, bool quick_fp64)
{
    const int side = frame.side;
    const int first = tc_surf_first_sample(side, cells.left);
    const int first_row = tc_surf_first_sample(side, cells.top);
    const int end_row = side < TC_SURF_PATCH || cells.top == cells.bottom
                            ? 0
                            : tc_surf_end_sample(side, cells.bottom);
    const tc_surf_rounding rounding = tc_surf_rounding_of(side);
    tc_surf_averager down = tc_surf_averager_from(side, cells.top);
    tc_surf_position start = frame.start;
    for (int row = first_row; row < end_row; row += TC_SURF_DESCRIBE_THREADS) {
        const int rows = TC_MIN(end_row - row, TC_SURF_DESCRIBE_THREADS);
        start = row == first_row ? tc_surf_rows_down(frame, start, row + tc_thread())
                                 : tc_surf_rows_down(frame, start, TC_SURF_DESCRIBE_THREADS);
        start.x = tc_shuffle_f32(exchange, start.x, TC_MIN(tc_thread(), rows - 1));
        start.y = tc_shuffle_f32(exchange, start.y, TC_MIN(tc_thread(), rows - 1));
        const inner_cells inner = find_inner_cells(exchange, table, frame, start, RUN);
        const row_walk walk = start_walk(frame, start, first);
        tc_warp_barrier();
        average_row(memory, table, walk, side, cells, inner, quick_fp64);
        tc_warp_barrier();
        average_column(memory, &down, side, cells, rows, rounding);
    }
}

/* A window smaller than its patch has few samples. */
TC_INLINE void sample_window(TC_LOCAL window_memory *memory, tc_surf_table table,
                             tc_surf_frame frame)
{
    row_walk walk = start_walk(frame, tc_surf_rows_down(frame, frame.start, tc_thread()), 0);
    TC_NO_UNROLL
    for (int i = 0; i < frame.side; i++)
        memory->rows[tc_thread() * PADDED_CELLS + i] =
            next_sample(table, &walk, WALK_ANYWHERE) - SAMPLE_BIAS;
}

TC_INLINE void enlarge_window(TC_LOCAL window_memory *memory, int side)
{
    TC_NO_UNROLL
    for (int row = 0; row < TC_SURF_PATCH && tc_thread() < TC_SURF_PATCH; row++)
        patch_in(memory)[row * TC_SURF_PATCH_PITCH + tc_thread()] =
            tc_surf_enlarged_cell(memory->rows, PADDED_CELLS, side, row, tc_thread());
}

/* Leaves the cells in the group's patch. Barriers stay outside branches, which PoCL gets wrong. */
TC_INLINE void make_piece(TC_LOCAL window_memory *memory, tc_exchange exchange, tc_surf_table table,
                          tc_surf_frame frame, piece cells, bool quick_fp64)
{
    const bool is_small = frame.side < TC_SURF_PATCH;
    if (is_small)
        sample_window(memory, table, frame);
    else if (tc_thread() <= TC_SURF_PATCH)
        memory->shares[tc_thread()] = tc_surf_shares_of(frame.side, tc_thread());
    tc_warp_barrier();
    average_piece(memory, exchange, table, frame, cells, quick_fp64);
    tc_warp_barrier();
    if (is_small)
        enlarge_window(memory, frame.side);
    tc_warp_barrier();
}
