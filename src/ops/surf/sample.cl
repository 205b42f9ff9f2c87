/* The samples along one row of a window. */
#include "ops/surf/window_math.h"

/* The weights of the upper and the lower pixels are the two halves of a word. */
#define WEIGHT_BITS 15
#define WHOLE_WEIGHT (1u << WEIGHT_BITS)

/* Samples are whole numbers, held this much too large: adding it is what rounds them. */
#define SAMPLE_BIAS 0x1p23f

/* A weighted sum that starts from the bits of this comes out as a float, this much too large. */
#define SUM_BIAS (SAMPLE_BIAS / WHOLE_WEIGHT)

/* What interpolation's sums start from. The compiler would load constants again in every turn of a
 * loop, so they are hidden from it. */
typedef struct sum_starts {
    tc_u32 weights, left, right;
} sum_starts;

TC_INLINE sum_starts hidden_sum_starts(void)
{
    const sum_starts starts = {(tc_u32)tc_uniform(WHOLE_WEIGHT),
                               (tc_u32)tc_uniform((int)tc_float_bits(SUM_BIAS)),
                               (tc_u32)tc_uniform((int)tc_float_bits(SUM_BIAS * 0x1p-32f))};
    return starts;
}

/* Bilinear. `right` comes out 2^32 times too small, which undoes the scale of the fraction. */
TC_INLINE float interpolate(tc_u32 quad, tc_u32 x_fraction, tc_u32 y_fraction, sum_starts starts)
{
    const tc_u32 weights = starts.weights + (y_fraction >> (32 - WEIGHT_BITS)) * 0xffff;
    const float left = tc_bits_float(tc_weigh_low_bytes(weights, quad, starts.left));
    const float right = tc_bits_float(tc_weigh_high_bytes(weights, quad, starts.right));
    const float blend = tc_fma(tc_fma(left, -0x1p-32f, right), (float)x_fraction, left);
    return blend + (SAMPLE_BIAS - SUM_BIAS);
}

/* Where the latest sample was. Coordinates have 32 bits on either side of the point. */
typedef struct row_walk {
    tc_s64 x, y, step_x, step_y;
    sum_starts starts;
} row_walk;

TC_INLINE tc_s64 to_fixed(float value)
{
    return (tc_s64)(value * 0x1p32f);
}

/* Its first sample will be that of `column`. */
TC_INLINE row_walk start_walk(tc_surf_frame frame, tc_surf_position start, int column)
{
    row_walk walk = {to_fixed(start.x), to_fixed(start.y), to_fixed(frame.cosine),
                     to_fixed(frame.sine), hidden_sum_starts()};
    walk.x += (column - 1) * walk.step_x;
    walk.y += (column - 1) * walk.step_y;
    return walk;
}

/* Ties go to the even one. */
TC_INLINE tc_u32 nearest_pixel(tc_u32 whole, tc_u32 fraction, int extent)
{
    const int nearest = (int)whole + ((fraction | (whole & 1)) > 0x80000000u);
    return TC_MAX(TC_MIN(nearest, extent - 1), 0);
}

/* A constant wherever it is used, so that steps within the image get a loop that tests nothing. */
typedef enum walk_kind { WALK_ANYWHERE, WALK_INSIDE, WALK_INSIDE_ON_DOUBLES } walk_kind;

TC_INLINE bool can_walk_on_doubles(tc_surf_table table)
{
    return TC_PTX && TC_MAX(table.width, table.height) < (int)(TC_EVEN_DOUBLES >> 32);
}

TC_INLINE tc_s64 take_step(tc_s64 from, tc_s64 step, walk_kind kind)
{
    return kind == WALK_INSIDE_ON_DOUBLES ? tc_add_as_doubles(from, step) : from + step;
}

/* Where a pixel is missing on any side, the sample is the nearest pixel. */
TC_INLINE float next_sample(tc_surf_table table, row_walk *walk, walk_kind kind)
{
    walk->x = take_step(walk->x, walk->step_x, kind);
    walk->y = take_step(walk->y, walk->step_y, kind);
    tc_u32 x = tc_high_word(walk->x), y = tc_high_word(walk->y);
    tc_u32 x_fraction = (tc_u32)walk->x, y_fraction = (tc_u32)walk->y;
    if (kind == WALK_ANYWHERE) {
        const bool within = (x < (tc_u32)table.width - 1) & (y < (tc_u32)table.height - 1);
        const tc_u32 nearest_x = nearest_pixel(x, x_fraction, table.width);
        const tc_u32 nearest_y = nearest_pixel(y, y_fraction, table.height);
        x = within ? x : nearest_x;
        y = within ? y : nearest_y;
        x_fraction = within ? x_fraction : 0;
        y_fraction = within ? y_fraction : 0;
    }
    const tc_u32 quad = tc_surf_quads(table)[TC_SURF_QUAD_INDEX(x, y, table.pitch)];
    return interpolate(quad, x_fraction, y_fraction, walk->starts);
}
