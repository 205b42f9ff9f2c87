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

/* The weighted response at one point of the disc around (x, y); zero outside the image. */
TC_INLINE tc_surf_gradient tc_surf_gradient_at(tc_surf_table table, tc_surf_wavelet wavelet,
                                               float x, float y, tc_surf_disc_point point)
{
    const int column = tc_surf_wavelet_start(wavelet, x, point.u, table.width);
    const int row = tc_surf_wavelet_start(wavelet, y, point.v, table.height);
    /* Outside, it shrinks to nothing at the origin: without a branch, many can load at once. */
    const tc_u32 inside = (column | row) < 0 ? 0 : ~0u;
    const tc_u32 side = (tc_u32)wavelet.side & inside, half_side = side / 2;
    TC_GLOBAL const tc_u32 *top =
        table.integral + (((tc_u32)row * table.pitch + (tc_u32)column) & inside);
    TC_GLOBAL const tc_u32 *middle = top + half_side * table.pitch;
    TC_GLOBAL const tc_u32 *bottom = top + side * table.pitch;
    const tc_u32 whole = top[0] - top[side] - bottom[0] + bottom[side];
    const tc_u32 left = top[0] - top[half_side] - bottom[0] + bottom[half_side];
    const tc_u32 upper = top[0] - top[side] - middle[0] + middle[side];
    const float weight = wavelet.weight;
    tc_surf_gradient gradient;
    gradient.x = (float)(tc_s32)(whole - left) * weight - (float)(tc_s32)left * weight;
    gradient.y = (float)(tc_s32)upper * weight - (float)(tc_s32)(whole - upper) * weight;
    gradient.x *= point.weight;
    gradient.y *= point.weight;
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
    const tc_u32 direction = (tc_u32)(int)tc_rint(tc_surf_arctangent(gradient.y, gradient.x));
    const int below = (int)(direction / TC_SURF_SECTOR_STEP), reach = 30 / TC_SURF_SECTOR_STEP;
    const int first = below + 1 - reach;
    const tc_surf_sectors sectors = {first < 0 ? first + TC_SURF_SECTORS : first,
                                     2 * reach - (direction % TC_SURF_SECTOR_STEP == 0)};
    return sectors;
}

/* The longest sum wins; among equals, that of the lowest sector. */
TC_INLINE tc_surf_gradient tc_surf_longer(tc_surf_gradient earlier, tc_surf_gradient later)
{
    const bool later_wins =
        later.x * later.x + later.y * later.y > earlier.x * earlier.x + earlier.y * earlier.y;
    return later_wins ? later : earlier;
}

TC_INLINE float tc_surf_angle_of(tc_surf_gradient longest)
{
    return tc_surf_arctangent(-longest.y, longest.x);
}

#endif
