/* The samples along one row of a window. */
#include "ops/surf/window_math.h"

/* Coordinates have 32 bits on either side of the point. */
typedef struct row_walk {
    tc_s64 x, y, step_x, step_y;
} row_walk;

/* The weights of the upper and the lower pixels are the two halves of a word. */
#define WEIGHT_BITS 15
#define WHOLE_WEIGHT (1u << WEIGHT_BITS)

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

/* Samples are whole numbers, held this much too large: adding it is what rounds them. */
#define SAMPLE_BIAS 0x1p23f

/* Bilinear. A sum below 2^23 that starts from the bits of a power of two comes out as a float: here
 * 2^23 + right, and 2^32 times 2^23 + left, which is the scale of the fraction. */
TC_INLINE float interpolate(tc_u32 quad, tc_u32 x_fraction, tc_u32 y_fraction)
{
    const tc_u32 weights = WHOLE_WEIGHT + (y_fraction >> (32 - WEIGHT_BITS)) * 0xffff;
    const float left = tc_bits_float(tc_weigh_low_bytes(weights, quad, tc_float_bits(0x1p55f)));
    const float right = tc_bits_float(tc_weigh_high_bytes(weights, quad, tc_float_bits(0x1p23f)));
    const float blend = tc_fma(tc_fma(left, -0x1p-32f, right), (float)x_fraction, left);
    return tc_fma(blend, 0x1p-32f / WHOLE_WEIGHT, SAMPLE_BIAS - 0x1p23f / WHOLE_WEIGHT);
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
