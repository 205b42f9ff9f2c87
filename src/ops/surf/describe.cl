/* Describes keypoints from every sample of their windows. A group is one warp. Each thread walks
 * along a row of the window and averages it into cells; the first threads then each average a
 * column of those. Large windows are cut into pieces of whole cells, which groups share out. */
#include "ops/surf/patch_math.h"

/* A thread loads this many samples before it uses any, and may take that many less one too many. */
#define SAMPLES_AT_ONCE 4

/* A row's cells, after one and before a few that receive meaningless sums. It is odd, so that the
 * rows fall in different banks. */
#define ROW_CELLS (1 + TC_SURF_PATCH + SAMPLES_AT_ONCE - 1)

typedef struct window_memory {
    float rows[TC_SURF_DESCRIBE_THREADS * ROW_CELLS];
    float weights[TC_SURF_PATCH + 1];
    tc_u8 patch[TC_SURF_CELLS];
} window_memory;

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

TC_INLINE tc_u32 nearest_pixel(tc_s64 coordinate, int extent)
{
    const int nearest = (int)((coordinate + 0x7fffffff + (coordinate >> 32 & 1)) >> 32);
    return TC_CLAMP(nearest, 0, extent - 1);
}

/* Where a pixel is missing on any side, the sample is the nearest pixel. */
TC_INLINE float next_sample(tc_surf_table table, row_walk *walk, bool is_inside)
{
    tc_u32 x = (tc_u32)(walk->x >> 32), y = (tc_u32)(walk->y >> 32);
    tc_u32 x_fraction = (tc_u32)walk->x, y_fraction = (tc_u32)walk->y;
    if (!is_inside && (x >= (tc_u32)table.width - 1 || y >= (tc_u32)table.height - 1)) {
        x = nearest_pixel(walk->x, table.width);
        y = nearest_pixel(walk->y, table.height);
        x_fraction = y_fraction = 0;
    }
    walk->x += walk->step_x;
    walk->y += walk->step_y;
    return interpolate(tc_surf_quads(table)[TC_SURF_QUAD_INDEX(x, y, table.pitch)], x_fraction,
                       y_fraction);
}

/* ---- Patches ---- */

/* `is_inside` is a constant, so that rows within the image get a loop that tests nothing. */
TC_INLINE void average_row(TC_LOCAL window_memory *memory, tc_surf_table table, row_walk walk,
                           int side, int first_cell, int samples, bool is_inside)
{
    TC_LOCAL float *cells = memory->rows + tc_thread() * ROW_CELLS + 1;
    const float weight = memory->weights[TC_SURF_PATCH];
    tc_surf_averager averager = tc_surf_averager_from(side, first_cell);
    TC_NO_UNROLL
    for (int done = 0; done < samples; done += SAMPLES_AT_ONCE) {
        float values[SAMPLES_AT_ONCE];
        TC_UNROLL
        for (int i = 0; i < SAMPLES_AT_ONCE; i++)
            values[i] = next_sample(table, &walk, is_inside);
        TC_UNROLL
        for (int i = 0; i < SAMPLES_AT_ONCE; i++) {
            const int cell = averager.cell;
            if (tc_surf_ends_cell(&averager))
                cells[cell] = tc_surf_end_cell(&averager, values[i], side, memory->weights);
            else
                tc_surf_add_sample(&averager, values[i], weight);
        }
    }
}

/* Carries a column's average on through the next `rows` rows. */
TC_INLINE void average_column(TC_LOCAL window_memory *memory, tc_surf_averager *averager, int side,
                              piece cells, int column, int rows)
{
    const float weight = memory->weights[TC_SURF_PATCH];
    const tc_surf_rounding rounding = tc_surf_rounding_of(side);
    for (int row = 0; row < rows; row++) {
        const float value = memory->rows[row * ROW_CELLS + 1 + column];
        if (!tc_surf_ends_cell(averager)) {
            tc_surf_add_sample(averager, value, weight);
            continue;
        }
        const int cell = averager->cell;
        const float sum = tc_surf_end_cell(averager, value, side, memory->weights);
        if (cell >= cells.top)
            memory->patch[cell * TC_SURF_PATCH + column] =
                (tc_u8)(int)tc_rint(sum * rounding.gain + rounding.bias);
    }
}

TC_INLINE void average_piece(TC_LOCAL window_memory *memory, tc_exchange exchange,
                             tc_surf_table table, tc_surf_frame frame, piece cells)
{
    const int side = frame.side, column = cells.left + tc_thread();
    const int first = tc_surf_first_sample(side, cells.left);
    const int samples = tc_surf_end_sample(side, cells.right) - first;
    const int first_row = tc_surf_first_sample(side, cells.top);
    const int end_row = tc_surf_end_sample(side, cells.bottom);
    if (tc_thread() <= TC_SURF_PATCH)
        memory->weights[tc_thread()] = tc_surf_sample_weight(side, tc_thread());
    tc_surf_averager down = tc_surf_averager_from(side, cells.top);
    tc_surf_position start = frame.start;
    for (int row = first_row; row < end_row; row += TC_SURF_DESCRIBE_THREADS) {
        const int rows = TC_MIN(end_row - row, TC_SURF_DESCRIBE_THREADS);
        const bool has_row = tc_thread() < rows;
        start = row == first_row ? tc_surf_rows_down(frame, start, row + tc_thread())
                                 : tc_surf_rows_down(frame, start, TC_SURF_DESCRIBE_THREADS);
        const bool leaves = has_row && !tc_surf_run_is_inside(table, frame, start, first,
                                                              first + samples + SAMPLES_AT_ONCE);
        const bool any_leaves = tc_ballot(exchange, leaves) != 0;
        const row_walk walk = start_walk(frame, start, first);
        tc_warp_barrier();
        if (has_row && any_leaves)
            average_row(memory, table, walk, side, cells.left, samples, false);
        else if (has_row)
            average_row(memory, table, walk, side, cells.left, samples, true);
        tc_warp_barrier();
        if (column < cells.right)
            average_column(memory, &down, side, cells, column, rows);
    }
}

TC_INLINE void enlarge_window(TC_LOCAL window_memory *memory, tc_surf_table table,
                              tc_surf_frame frame)
{
    if (tc_thread() < frame.side) {
        row_walk walk = start_walk(frame, tc_surf_rows_down(frame, frame.start, tc_thread()), 0);
        TC_NO_UNROLL
        for (int i = 0; i < frame.side; i++)
            memory->rows[tc_thread() * ROW_CELLS + i] = next_sample(table, &walk, false);
    }
    tc_warp_barrier();
    TC_NO_UNROLL
    for (int cell = tc_thread(); cell < TC_SURF_CELLS; cell += TC_SURF_DESCRIBE_THREADS)
        memory->patch[cell] = tc_surf_enlarged_cell(memory->rows, ROW_CELLS, frame.side, cell);
}

/* Piece `number` of a window. A band has as many cells as fit two rows for each thread, so some of
 * the class's bands may be empty. */
TC_INLINE piece piece_of(tc_surf_window_class shape, int side, int number)
{
    const int fitting = (2 * TC_SURF_DESCRIBE_THREADS - 1) * TC_SURF_PATCH / side;
    const int height = TC_MAX(fitting, TC_CEIL_DIV(TC_SURF_PATCH, shape.bands));
    const int width = TC_SURF_PATCH / shape.strips;
    const int top = TC_MIN(number / shape.strips * height, TC_SURF_PATCH);
    const int left = number % shape.strips * width;
    const piece cells = {top, TC_MIN(top + height, TC_SURF_PATCH), left, left + width};
    return cells;
}

TC_INLINE void store_piece(TC_LOCAL const tc_u8 *from, piece cells, TC_GLOBAL tc_u8 *to)
{
    const int column = cells.left + tc_thread();
    for (int row = cells.top; row < cells.bottom && column < cells.right; row++)
        to[row * TC_SURF_PATCH + column] = from[row * TC_SURF_PATCH + column];
}

/* ---- Descriptors ---- */

TC_INLINE void store_descriptor(tc_exchange exchange, TC_LOCAL const tc_u8 *patch, bool extended,
                                TC_GLOBAL float *descriptors, tc_u32 slot)
{
    const bool has_block = tc_thread() < TC_SURF_BLOCKS;
    tc_surf_block block = {{0}};
    if (has_block)
        block = extended ? tc_surf_sum_block(patch, tc_thread(), true)
                         : tc_surf_sum_block(patch, tc_thread(), false);
    const float factor =
        tc_surf_normaliser(tc_warp_sum_f32(exchange, tc_surf_block_squares(&block)));
    const int values = tc_surf_descriptor_length(extended) / TC_SURF_BLOCKS;
    TC_GLOBAL float *to = descriptors + ((tc_u64)slot * TC_SURF_BLOCKS + tc_thread()) * values;
    TC_UNROLL
    for (int i = 0; i < 8; i++)
        if (has_block && i < values)
            to[i] = block.values[i] * factor;
}

/* Pieces are numbered through the lists of errands, from the largest class down. */
typedef struct assignment {
    int window_class; /* -1 if the pieces have run out */
    tc_u32 errand;
    int piece_number;
} assignment;

TC_INLINE assignment take_piece(tc_exchange exchange, TC_GLOBAL tc_surf_tally *tally)
{
    const tc_u32 taken = tc_thread() == 0 ? tc_atomic_add(&tally->pieces_taken, 1u) : 0;
    tc_u32 number = tc_shuffle_u32(exchange, taken, 0);
    assignment next = {-1, 0, 0};
    TC_UNROLL
    for (int window_class = TC_SURF_WINDOW_CLASSES - 1; window_class >= 0; window_class--) {
        const tc_surf_window_class shape = tc_surf_class_shape(window_class);
        const tc_u32 each = shape.bands * shape.strips, all = each * tally->errands[window_class];
        if (next.window_class < 0 && number < all) {
            next.window_class = window_class;
            next.errand = number / each;
            next.piece_number = (int)(number % each);
        }
        number -= all;
    }
    return next;
}

TC_KERNEL_FITTING(TC_SURF_DESCRIBE_THREADS, 32)
tc_surf_describe(TC_IMAGES_PARAMETERS(tables), TC_GLOBAL tc_surf_tally *tally,
                 TC_GLOBAL const tc_surf_found *found, TC_GLOBAL const tc_surf_errand *errands,
                 tc_u32 capacity, tc_u32 upright, tc_u32 extended, TC_GLOBAL tc_surf_patch *patches,
                 TC_BUFFER_PARAMETERS(descriptors))
{
    TC_SHARED window_memory memory;
    TC_EXCHANGE(exchange, TC_SURF_DESCRIBE_THREADS);
    tc_await_previous_kernel();
    for (;;) {
        const assignment next = take_piece(exchange, tally);
        if (next.window_class < 0)
            return;
        const tc_surf_errand errand = errands[(tc_u64)next.window_class * capacity + next.errand];
        const tc_surf_table table = TC_SURF_TABLE(tables, found[errand.found].image);
        const tc_surf_frame frame = tc_surf_frame_of(found[errand.found].point, table, upright);
        const piece cells =
            piece_of(tc_surf_class_shape(next.window_class), frame.side, next.piece_number);
        tc_warp_barrier();
        if (frame.side < TC_SURF_PATCH)
            enlarge_window(&memory, table, frame);
        else
            average_piece(&memory, exchange, table, frame, cells);
        tc_warp_barrier();
        if (next.window_class > 0)
            store_piece(memory.patch, cells, patches[errand.target].cells);
        else
            store_descriptor(exchange, memory.patch, extended, TC_BUFFER_AT(float, descriptors),
                             errand.target);
    }
}

/* A group for each large window, whose pieces are now all there. */
TC_KERNEL(TC_SURF_DESCRIBE_THREADS)
tc_surf_describe_patches(TC_GLOBAL const tc_surf_tally *tally,
                         TC_GLOBAL const tc_surf_patch *patches, tc_u32 extended,
                         TC_BUFFER_PARAMETERS(descriptors))
{
    TC_SHARED tc_u8 patch[TC_SURF_CELLS];
    TC_EXCHANGE(exchange, TC_SURF_DESCRIBE_THREADS);
    tc_await_previous_kernel();
    for (tc_u32 index = tc_group_x(); index < tally->patches; index += tc_groups_x()) {
        TC_UNROLL
        for (int first = 0; first < TC_SURF_CELLS; first += TC_SURF_DESCRIBE_THREADS)
            if (first + tc_thread() < TC_SURF_CELLS)
                patch[first + tc_thread()] = patches[index].cells[first + tc_thread()];
        tc_warp_barrier();
        store_descriptor(exchange, patch, extended, TC_BUFFER_AT(float, descriptors),
                         patches[index].slot);
        tc_warp_barrier();
    }
}
