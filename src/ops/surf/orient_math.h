/* A keypoint's angle: Haar wavelets on a disc around it, summed over a turning sector. */
#ifndef TC_OPS_SURF_ORIENT_MATH_H
#define TC_OPS_SURF_ORIENT_MATH_H

#include "ops/surf/geometry.h"

#define TC_SURF_DISC_RADIUS 6
#define TC_SURF_DISC_POINTS 113
#define TC_SURF_SECTORS 72
#define TC_SURF_SECTOR_STEP 5 /* degrees */

/* The disc is listed row by row, which suits memory, but summed column by column. */
typedef struct __attribute__((aligned(16))) tc_surf_disc_point {
    float u, v, weight;
    tc_s32 turn; /* its place in the sums */
} tc_surf_disc_point;

typedef struct tc_surf_wavelet {
    float scale;
    float side;   /* a whole, even number of pixels */
    float weight; /* 1 / the area of each half */
} tc_surf_wavelet;

TC_INLINE tc_surf_wavelet tc_surf_wavelet_of(float size)
{
    const float scale = tc_surf_scale(size), half_side = tc_rint(2 * scale);
    const tc_surf_wavelet wavelet = {scale, 2 * half_side,
                                     half_side > 0 ? 1.0f / (2 * half_side * half_side) : 0};
    return wavelet;
}

/* Along one axis, the first pixel of the wavelet that is `steps` from the keypoint; or -1 if it
 * leaves an image of that extent. */
TC_INLINE int tc_surf_wavelet_start(tc_surf_wavelet wavelet, float centre, float steps, int extent)
{
    const float start = tc_rint(centre + steps * wavelet.scale - (wavelet.side - 1) / 2);
    return start >= 0 && start + wavelet.side <= (float)extent ? (int)start : -1;
}

/* x points right and y up. */
typedef struct tc_surf_gradient {
    float x, y;
} tc_surf_gradient;

/* The pixel sums of a wavelet's square, and of its left and upper halves. */
typedef struct tc_surf_halves {
    tc_u32 whole, left, upper;
} tc_surf_halves;

/* For a wavelet from the given starts; zeros if either is -1. */
TC_INLINE tc_surf_halves tc_surf_halves_at(tc_surf_table table, tc_surf_wavelet wavelet, int column,
                                           int row)
{
    /* Outside, it shrinks to nothing at the origin: without a branch, many can load at once. */
    const tc_u32 inside = (column | row) < 0 ? 0 : ~0u;
    const tc_u32 side = (tc_u32)wavelet.side & inside, half_side = side / 2;
    TC_GLOBAL const tc_u32 *top =
        table.integral + (((tc_u32)row * table.pitch + (tc_u32)column) & inside);
    TC_GLOBAL const tc_u32 *middle = top + half_side * table.pitch;
    TC_GLOBAL const tc_u32 *bottom = top + side * table.pitch;
    const tc_surf_halves halves = {top[0] - top[side] - bottom[0] + bottom[side],
                                   top[0] - top[half_side] - bottom[0] + bottom[half_side],
                                   top[0] - top[side] - middle[0] + middle[side]};
    return halves;
}

/* The wavelet's responses, times the weight of its point of the disc. */
TC_INLINE tc_surf_gradient tc_surf_gradient_of(tc_surf_halves halves, tc_surf_wavelet wavelet,
                                               float weight)
{
    const float left = (float)(tc_s32)halves.left * wavelet.weight;
    const float right = (float)(tc_s32)(halves.whole - halves.left) * wavelet.weight;
    const float upper = (float)(tc_s32)halves.upper * wavelet.weight;
    const float lower = (float)(tc_s32)(halves.whole - halves.upper) * wavelet.weight;
    const tc_surf_gradient gradient = {(right - left) * weight, (upper - lower) * weight};
    return gradient;
}

/* OpenCV's arctangent: degrees from 0 to 360, within 0.01 of the true ones. */
TC_INLINE float tc_surf_arctangent(float y, float x)
{
    const float across = tc_fabs(x), up = tc_fabs(y);
    const float q = TC_MIN(across, up) / (TC_MAX(across, up) + 0x1p-52f), r = q * q;
    float degrees = (((-2.5397246f * r + 8.9140005f) * r - 18.667446f) * r + 57.283627f) * q;
    /* Reflections as selected constants, so that a loop of these needs no branch. */
    degrees = tc_fabs((across < up ? 90.0f : 0.0f) - degrees);
    degrees = tc_fabs((x < 0 ? 180.0f : 0.0f) - degrees);
    return tc_fabs((y < 0 ? 360.0f : 0.0f) - degrees);
}

/* The sectors that take a gradient: those whose middle is less than 30 degrees from its direction,
 * rounded to a whole degree. They are `count` from `first` on, modulo TC_SURF_SECTORS. */
typedef struct tc_surf_sectors {
    int first, count;
} tc_surf_sectors;

TC_INLINE tc_surf_sectors tc_surf_sectors_of(tc_surf_gradient gradient)
{
    const tc_u32 direction = tc_round_small(tc_surf_arctangent(gradient.y, gradient.x));
    const int below = (int)(direction / TC_SURF_SECTOR_STEP), reach = 30 / TC_SURF_SECTOR_STEP;
    const int first = below + 1 - reach;
    const tc_surf_sectors sectors = {first < 0 ? first + TC_SURF_SECTORS : first,
                                     2 * reach - (direction % TC_SURF_SECTOR_STEP == 0)};
    return sectors;
}

/* The angle is that of the longest sum; among equals, of the lowest sector's. */
TC_INLINE float tc_surf_squared_length(tc_surf_gradient sum)
{
    return sum.x * sum.x + sum.y * sum.y;
}

TC_INLINE float tc_surf_angle_of(tc_surf_gradient longest)
{
    return tc_surf_arctangent(-longest.y, longest.x);
}

#endif
