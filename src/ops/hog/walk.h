/* For kernels: gradients straight from the source image, with no pyramid in memory.
 *
 * Each thread of a group walks down one column of a level. At each step it resamples a few rows of
 * that column, and trades them with its neighbours through shared memory. */
#ifndef TC_HOG_WALK_H
#define TC_HOG_WALK_H

#include "gpu/dialect.h"
#include "ops/hog/kernel_plan.h"
#include "ops/hog/taps.h"

#if defined(TC_VARIANT_colour)
#define CHANNELS 3
#else
#define CHANNELS 1
#endif

#define COLUMNS TC_HOG_WALK_COLUMNS
#define STEP TC_HOG_WALK_STEP
#define QUADS (STEP / 4)

typedef struct walk_memory {
    /* From the row above the first on: the halves of its offset in the source, and two weights. */
    tc_u32x4 row_taps[TC_HOG_WALK_MAX_STEPS * STEP + 2];
    /* The step's values, for the group's columns and one more on each side. */
    tc_f32x4 values[CHANNELS][QUADS][COLUMNS + 2];
    float pixel_values[TC_HOG_PIXEL_VALUES];
} walk_memory;

typedef struct source_column {
    TC_GLOBAL const tc_u8 *top;
    tc_u32 next_weight;
} source_column;

typedef struct walker {
    TC_LOCAL walk_memory *memory;
    source_column own, border;
    tc_s64 stride;
    int pixel_bytes, last_channel_wins;
    bool resized;
    float values[STEP + 2][CHANNELS]; /* the step's rows, and one more above and below */
} walker;

/* A gradient's length, and its direction counted in bins from the first one's centre. */
typedef struct gradient {
    float length, direction;
} gradient;

TC_INLINE void sample(const walker *walk, source_column column, int row, bool resized,
                      float values[CHANNELS])
{
    const tc_u32x4 taps = walk->memory->row_taps[row + 1];
    TC_GLOBAL const tc_u8 *upper = column.top + (tc_s64)((tc_u64)taps.y << 32 | taps.x);
    TC_GLOBAL const tc_u8 *lower = upper + walk->stride;
    const tc_u32 right = column.next_weight, left = TC_HOG_TAP_ONE - right;
    const int next = CHANNELS == 1 ? 1 : walk->pixel_bytes;
    TC_UNROLL
    for (int c = 0; c < CHANNELS; c++) {
        tc_u32 pixel = upper[c];
        if (resized)
            pixel =
                (taps.z * (left * pixel + right * (upper + next)[c]) +
                 taps.w * (left * lower[c] + right * (lower + next)[c]) + TC_HOG_TAP_ROUNDING) >>
                (2 * TC_HOG_TAP_BITS);
        values[c] = walk->memory->pixel_values[pixel];
    }
}

TC_INLINE source_column column_at(TC_GLOBAL const tc_u8 *base, tc_view view, tc_hog_sheet sheet,
                                  int pixel_bytes, bool resized, int x)
{
    const tc_hog_tap tap = tc_hog_tap_at(x, sheet.level_width, view.width, sheet.step_x, resized);
    const source_column column = {base + view.offset + (tc_s64)tap.index * pixel_bytes, tap.weight};
    return column;
}

/* Starts a walk of `steps` steps from pixel (x, y) of the sheet. The whole group calls it. */
TC_INLINE void begin_walk(walker *walk, TC_LOCAL walk_memory *memory, TC_GLOBAL const tc_u8 *base,
                          tc_view view, tc_hog_sheet sheet, tc_hog_sheets sheets,
                          TC_GLOBAL const float *table, int x, int y, int steps)
{
    const int thread = tc_thread();
    const bool resized = view.width != sheet.level_width || view.height != sheet.level_height;
    x += sheet.x;
    y += sheet.y;
    TC_UNROLL
    for (int i = 0; i < TC_HOG_PIXEL_VALUES; i += COLUMNS)
        memory->pixel_values[i + thread] = table[i + thread];
    for (int i = thread; i < steps * STEP + 2; i += COLUMNS) {
        const tc_hog_tap tap =
            tc_hog_tap_at(y + i - 1, sheet.level_height, view.height, sheet.step_y, resized);
        const tc_u64 offset = (tc_u64)(tap.index * view.stride);
        memory->row_taps[i] = TC_MAKE4(tc_u32x4, (tc_u32)offset, (tc_u32)(offset >> 32),
                                       TC_HOG_TAP_ONE - tap.weight, tap.weight);
    }
    walk->memory = memory;
    walk->own = column_at(base, view, sheet, sheets.channels, resized, x + thread);
    walk->border =
        column_at(base, view, sheet, sheets.channels, resized, thread & STEP ? x + COLUMNS : x - 1);
    walk->stride = view.stride;
    walk->pixel_bytes = sheets.channels;
    walk->last_channel_wins = tc_hog_last_channel_wins(sheet, sheets, x + thread);
    walk->resized = resized;
    tc_barrier();
    sample(walk, walk->own, -1, resized, walk->values[STEP]);
    sample(walk, walk->own, 0, resized, walk->values[STEP + 1]);
}

/* The warps take turns to fetch the two border columns. */
TC_INLINE void sample_borders(const walker *walk, int step, bool resized)
{
    if (tc_warp() != (step & 1) || tc_lane() >= 2 * STEP)
        return;
    const int row = tc_lane() % STEP, column = tc_lane() < STEP ? 0 : COLUMNS + 1;
    float values[CHANNELS];
    sample(walk, walk->border, step * STEP + row, resized, values);
    TC_UNROLL
    for (int c = 0; c < CHANNELS; c++)
        ((TC_LOCAL float *)&walk->memory->values[c][row / 4][column])[row % 4] = values[c];
}

TC_INLINE void sample_step(walker *walk, int step, bool resized)
{
    TC_UNROLL
    for (int row = 1; row <= STEP; row++)
        sample(walk, walk->own, step * STEP + row, resized, walk->values[row + 1]);
    sample_borders(walk, step, resized);
}

/* Makes a step's gradients available. The whole group calls it, with a barrier between reading one
 * step's gradients and taking the next step. */
TC_INLINE void take_step(walker *walk, int step)
{
    TC_UNROLL
    for (int c = 0; c < CHANNELS; c++) {
        walk->values[0][c] = walk->values[STEP][c];
        walk->values[1][c] = walk->values[STEP + 1][c];
    }
    /* The test is made once, so that all the step's loads are in flight together. */
    if (walk->resized)
        sample_step(walk, step, true);
    else
        sample_step(walk, step, false);
    TC_UNROLL
    for (int c = 0; c < CHANNELS; c++) {
        TC_UNROLL
        for (int row = 0; row < STEP; row += 4)
            walk->memory->values[c][row / 4][tc_thread() + 1] =
                TC_MAKE4(tc_f32x4, walk->values[row + 1][c], walk->values[row + 2][c],
                         walk->values[row + 3][c], walk->values[row + 4][c]);
    }
    tc_barrier();
}

TC_INLINE float direction_of(tc_hog_shape shape, float dx, float dy)
{
    const float across = tc_fabs(dx), down = tc_fabs(dy), bins = (float)shape.bins;
    const float longer = tc_fmax(across, down) + TC_HOG_ANGLE_EPSILON;
    const float t = tc_fmin(across, down) * tc_quick_reciprocal(longer), square = t * t;
    float angle = tc_fma(shape.arctangent[3], square, shape.arctangent[2]);
    angle = tc_fma(angle, square, shape.arctangent[1]);
    angle = tc_fma(angle, square, shape.arctangent[0]) * t;
    angle = down > across ? 0.5f * shape.half_turn - angle : angle;
    angle = dx < 0 ? shape.half_turn - angle : angle;
    angle = dy < 0 ? bins - angle : angle;
    return angle + (angle < 0.5f ? bins - 0.5f : -0.5f);
}

/* The gradients of four of the step's rows, in the thread's column. */
TC_INLINE void take_gradients(const walker *walk, tc_hog_shape shape, int quad, gradient out[4])
{
    float dx[4], dy[4], energy[4];
    TC_UNROLL
    for (int c = 0; c < CHANNELS; c++) {
        const tc_f32x4 left = walk->memory->values[c][quad][tc_thread()];
        const tc_f32x4 right = walk->memory->values[c][quad][tc_thread() + 2];
        const float across[4] = {right.x - left.x, right.y - left.y, right.z - left.z,
                                 right.w - left.w};
        TC_UNROLL
        for (int i = 0; i < 4; i++) {
            const float down = walk->values[4 * quad + i + 2][c] - walk->values[4 * quad + i][c];
            /* Ties between channels are common, and fusing the products would break them. */
            const float squares = CHANNELS == 1 ? tc_fma(across[i], across[i], down * down)
                                                : across[i] * across[i] + down * down;
            if (c == 0 ||
                tc_float_bits(squares) + walk->last_channel_wins > tc_float_bits(energy[i])) {
                dx[i] = across[i];
                dy[i] = down;
                energy[i] = squares;
            }
        }
    }
    TC_UNROLL
    for (int i = 0; i < 4; i++) {
        out[i].length = tc_quick_sqrt(energy[i]);
        out[i].direction = direction_of(shape, dx[i], dy[i]);
    }
}

#endif
