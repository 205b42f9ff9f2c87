/* Describes keypoints from every sample of their windows. A group is one warp. Each thread walks
 * along a row of the window and averages it into cells; the first threads then each average a
 * column of those. Large windows are cut into pieces of whole cells, which groups share out. */
#include "ops/surf/patch_math.h"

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

/* ---- Samples. Coordinates have 32 bits on either side of the point. ---- */

typedef struct row_walk {
    tc_s64 x, y, step_x, step_y;
} row_walk;

#define WEIGHT_BITS 15

TC_INLINE tc_s64 to_fixed(float value)
{
    return (tc_s64)(value * 0x1p32f);
}

TC_INLINE row_walk start_walk(tc_surf_frame frame, tc_surf_position start, int column)
{
    row_walk walk = {to_fixed(start.x), to_fixed(start.y), to_fixed(frame.cosine),
                     to_fixed(frame.sine)};
    walk.x += column * walk.step_x;
    walk.y += column * walk.step_y;
    return walk;
}

/* Bilinear, and rounded to a whole number. */
TC_INLINE float interpolate(tc_u32 quad, tc_u32 x_fraction, tc_u32 y_fraction)
{
    /* Sums below 2^23 that start from the bits of 2^23 come out as floats, that much too large. */
    const tc_u32 one = 1u << WEIGHT_BITS,
                 weights = one + (y_fraction >> (32 - WEIGHT_BITS)) * 0xffff;
    const float left = tc_bits_float(tc_weigh_low_bytes(weights, quad, tc_float_bits(0x1p23f)));
    const float right = tc_bits_float(tc_weigh_high_bytes(weights, quad, tc_float_bits(0x1p23f)));
    const float one_and_fraction = tc_bits_float(tc_float_bits(1.0f) + (x_fraction >> 9));
    const float scaled = tc_fma(right - left, one_and_fraction, left - (right - left));
    const float rounder = 0x1.8p23f;
    return tc_fma(scaled, 1.0f / one, rounder - 0x1p23f / one) - rounder;
}

/* Ties go to the even one. */
TC_INLINE tc_u32 nearest_pixel(tc_u32 whole, tc_u32 fraction, int extent)
{
    const int nearest = (int)whole + ((fraction | (whole & 1)) > 0x80000000u);
    return TC_MAX(TC_MIN(nearest, extent - 1), 0);
}

/* Where a pixel is missing on any side, the sample is the nearest pixel. */
TC_INLINE float next_sample(tc_surf_table table, row_walk *walk, bool is_inside)
{
    tc_u32 x = tc_high_word(walk->x), y = tc_high_word(walk->y);
    tc_u32 x_fraction = (tc_u32)walk->x, y_fraction = (tc_u32)walk->y;
    walk->x += walk->step_x;
    walk->y += walk->step_y;
    if (!is_inside) {
        const bool within = (x < (tc_u32)table.width - 1) & (y < (tc_u32)table.height - 1);
        const tc_u32 nearest_x = nearest_pixel(x, x_fraction, table.width);
        const tc_u32 nearest_y = nearest_pixel(y, y_fraction, table.height);
        x = within ? x : nearest_x;
        y = within ? y : nearest_y;
        x_fraction = within ? x_fraction : 0;
        y_fraction = within ? y_fraction : 0;
    }
    const tc_u32 quad = tc_surf_quads(table)[TC_SURF_QUAD_INDEX(x, y, table.pitch)];
    return interpolate(quad, x_fraction, y_fraction);
}

/* ---- Patches. All threads take the same branches, and spare ones repeat the work of others. ----
 */

/* Where a thread puts the cells that it finishes: the sums of a row, or the levels of a column. */
typedef struct cell_store {
    bool is_column; /* a constant wherever it is used */
    TC_LOCAL float *sums;
    TC_LOCAL tc_u8 *levels;
    tc_surf_rounding rounding;
} cell_store;

TC_INLINE void store_cell(cell_store store, int cell, float sum)
{
    if (store.is_column) /* adding 2^23 rounds it into the lowest bits */
        store.levels[cell * TC_SURF_PATCH_PITCH] =
            (tc_u8)tc_float_bits(sum * store.rounding.gain + store.rounding.bias + 0x1p23f);
    else
        store.sums[cell] = sum;
}

/* `weight` is that of a whole sample. */
TC_INLINE void add_run(tc_surf_averager *averager, const float *values, int side, float weight,
                       TC_LOCAL const tc_surf_shares *shares, cell_store store)
{
    if (tc_surf_cell_ends_by(averager, RUN - 1)) {
        TC_UNROLL
        for (int i = 0; i < RUN; i++) {
            const int cell = averager->cell;
            if (tc_surf_cell_ends_by(averager, i))
                store_cell(store, cell, tc_surf_end_cell(averager, values[i], i, side, shares));
            else
                averager->sum += values[i] * weight;
        }
    } else {
        TC_UNROLL
        for (int i = 0; i < RUN; i++)
            averager->sum += values[i] * weight;
    }
    tc_surf_next_run(averager, RUN);
}

/* `is_inside` is a constant, so that rows within the image get a loop that tests nothing. */
TC_INLINE void average_row(TC_LOCAL window_memory *memory, tc_surf_table table, row_walk walk,
                           int side, piece cells, bool is_inside)
{
    const cell_store store = {false, memory->rows + tc_thread() * PADDED_CELLS + 1, 0, {0, 0}};
    const float weight = memory->shares[TC_SURF_PATCH].own;
    tc_surf_averager averager = tc_surf_averager_from(side, cells.left);
    TC_NO_UNROLL
    do {
        float values[RUN];
        TC_UNROLL
        for (int i = 0; i < RUN; i++)
            values[i] = next_sample(table, &walk, is_inside);
        add_run(&averager, values, side, weight, memory->shares, store);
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
        add_run(averager, values, side, weight, memory->shares, store);
    }
}

TC_INLINE void average_piece(TC_LOCAL window_memory *memory, tc_exchange exchange,
                             tc_surf_table table, tc_surf_frame frame, piece cells)
{
    const int side = frame.side;
    const int first = tc_surf_first_sample(side, cells.left);
    const int last = tc_surf_end_sample(side, cells.right) + RUN - 1;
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
        const bool leaves = !tc_surf_run_is_inside(table, frame, start, first, last);
        const bool any_leaves = tc_ballot(exchange, leaves) != 0;
        const row_walk walk = start_walk(frame, start, first);
        tc_warp_barrier();
        if (any_leaves)
            average_row(memory, table, walk, side, cells, false);
        else
            average_row(memory, table, walk, side, cells, true);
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
        memory->rows[tc_thread() * PADDED_CELLS + i] = next_sample(table, &walk, false);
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
                          tc_surf_frame frame, piece cells)
{
    const bool is_small = frame.side < TC_SURF_PATCH;
    if (is_small)
        sample_window(memory, table, frame);
    else if (tc_thread() <= TC_SURF_PATCH)
        memory->shares[tc_thread()] = tc_surf_shares_of(frame.side, tc_thread());
    tc_warp_barrier();
    average_piece(memory, exchange, table, frame, cells);
    tc_warp_barrier();
    if (is_small)
        enlarge_window(memory, frame.side);
    tc_warp_barrier();
}

/* Piece `number` of a window. The last bands of its class's cut may be empty. */
TC_INLINE piece piece_of(tc_surf_cut cut, int side, int number)
{
    const int height = tc_surf_cells_in_band(cut.rows, side), width = TC_SURF_PATCH / cut.strips;
    const int top = TC_MIN(number / cut.strips * height, TC_SURF_PATCH);
    const int left = number % cut.strips * width;
    const piece cells = {top, TC_MIN(top + height, TC_SURF_PATCH), left, left + width};
    return cells;
}

TC_INLINE void store_piece(TC_LOCAL const tc_u8 *from, piece cells, TC_GLOBAL tc_u8 *to)
{
    const int column = cells.left + tc_thread();
    for (int row = cells.top; row < cells.bottom && column < cells.right; row++)
        to[row * TC_SURF_PATCH + column] = from[row * TC_SURF_PATCH_PITCH + tc_thread()];
}

/* ---- Descriptors ---- */

/* Each block has two threads, which store half of its values each. */
TC_INLINE void store_descriptor(tc_exchange exchange, TC_LOCAL const tc_u8 *patch, bool is_wanted,
                                bool extended, TC_GLOBAL float *descriptors, tc_u32 slot)
{
    tc_surf_block block = {{0}};
    if (is_wanted)
        block = extended ? tc_surf_sum_block(patch, tc_thread() / 2, true)
                         : tc_surf_sum_block(patch, tc_thread() / 2, false);
    const float factor =
        tc_surf_normaliser(tc_warp_sum_f32(exchange, tc_surf_block_squares(&block)) / 2);
    const int values = tc_surf_descriptor_length(extended) / TC_SURF_DESCRIBE_THREADS;
    TC_GLOBAL float *to =
        descriptors + ((tc_u64)slot * TC_SURF_DESCRIBE_THREADS + tc_thread()) * values;
    TC_UNROLL
    for (int i = 0; i < 4; i++) {
        const float second_half = extended ? block.values[i + 4] : block.values[i + 2];
        if (is_wanted && i < values)
            to[i] = (tc_thread() % 2 ? second_half : block.values[i]) * factor;
    }
    tc_warp_barrier();
}

/* Pieces are numbered through the lists of errands, from the largest class down. */
typedef struct assignment {
    int window_class; /* -1 if the pieces have run out */
    tc_surf_cut cut;
    tc_u32 number; /* among the pieces of that class */
} assignment;

TC_INLINE assignment take_piece(tc_exchange exchange, TC_GLOBAL tc_surf_tally *tally,
                                const tc_surf_cuts *cuts)
{
    const tc_u32 taken = tc_thread() == 0 ? tc_atomic_add(&tally->pieces_taken, 1u) : 0;
    assignment next = {TC_SURF_WINDOW_CLASSES - 1, cuts->of_class[TC_SURF_WINDOW_CLASSES - 1],
                       tc_warp_sum_u32(exchange, taken)};
    TC_UNROLL
    for (int number = TC_SURF_WINDOW_CLASSES - 1; number >= 0; number--) {
        const tc_surf_cut cut = cuts->of_class[number];
        const tc_u32 pieces = cut.bands * cut.strips * tally->errands[number];
        if (next.window_class == number && next.number >= pieces) {
            next.window_class--;
            next.cut = cuts->of_class[TC_MAX(number - 1, 0)];
            next.number -= pieces;
        }
    }
    return next;
}

TC_KERNEL_FITTING(TC_SURF_DESCRIBE_THREADS, TC_SURF_DESCRIBE_GROUPS)
tc_surf_describe(TC_IMAGES_PARAMETERS(tables), TC_GLOBAL tc_surf_tally *tally,
                 TC_GLOBAL const tc_surf_found *found, TC_GLOBAL const tc_surf_errand *errands,
                 tc_u32 capacity, tc_surf_cuts cuts, tc_u32 upright, tc_u32 extended,
                 TC_GLOBAL tc_surf_patch *patches, TC_BUFFER_PARAMETERS(descriptors))
{
    TC_SHARED window_memory shared;
    TC_EXCHANGE(exchange, TC_SURF_DESCRIBE_THREADS);
    tc_await_previous_kernel();
    TC_LOCAL window_memory *memory = (TC_LOCAL window_memory *)tc_uniform_address(&shared);
    for (;;) {
        const assignment next = take_piece(exchange, tally, &cuts);
        if (next.window_class < 0)
            return;
        const bool is_whole = next.window_class == 0;
        const tc_u32 pieces = next.cut.bands * next.cut.strips;
        const tc_u32 index = is_whole ? next.number : next.number / pieces;
        const tc_surf_errand errand = errands[(tc_u64)next.window_class * capacity + index];
        const tc_surf_table table = TC_SURF_TABLE(tables, found[errand.found].image);
        tc_surf_frame frame = tc_surf_frame_of(found[errand.found].point, table, upright);
        frame.side = tc_uniform(frame.side);
        const piece all = {0, TC_SURF_PATCH, 0, TC_SURF_PATCH};
        const piece cells =
            is_whole ? all : piece_of(next.cut, frame.side, (int)(next.number - index * pieces));
        make_piece(memory, exchange, table, frame, cells);
        if (!is_whole)
            store_piece(patch_in(memory), cells, patches[errand.target].cells);
        store_descriptor(exchange, patch_in(memory), is_whole, extended,
                         TC_BUFFER_AT(float, descriptors), errand.target);
    }
}

/* A group for each large window, whose pieces are now all there. */
TC_KERNEL(TC_SURF_DESCRIBE_THREADS)
tc_surf_describe_patches(TC_GLOBAL const tc_surf_tally *tally,
                         TC_GLOBAL const tc_surf_patch *patches, tc_u32 extended,
                         TC_BUFFER_PARAMETERS(descriptors))
{
    TC_SHARED tc_u8 patch[TC_SURF_PATCH * TC_SURF_PATCH_PITCH];
    TC_EXCHANGE(exchange, TC_SURF_DESCRIBE_THREADS);
    tc_await_previous_kernel();
    for (tc_u32 index = tc_group_x(); index < tally->patches; index += tc_groups_x()) {
        const int column = TC_MIN(tc_thread(), TC_SURF_PATCH - 1);
        TC_UNROLL
        for (int row = 0; row < TC_SURF_PATCH; row++)
            patch[row * TC_SURF_PATCH_PITCH + tc_thread()] =
                patches[index].cells[row * TC_SURF_PATCH + column];
        tc_warp_barrier();
        store_descriptor(exchange, patch, true, extended, TC_BUFFER_AT(float, descriptors),
                         patches[index].slot);
    }
}
