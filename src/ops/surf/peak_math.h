/* From a node's responses to a keypoint: the maximum test, the refinement and the mask. */
#ifndef TC_OPS_SURF_PEAK_MATH_H
#define TC_OPS_SURF_PEAK_MATH_H

#include "ops/surf/hessian_math.h"

/* The responses of a node and its 26 neighbours, by layer, row and column. */
typedef struct tc_surf_cube {
    float at[27];
} tc_surf_cube;

#define TC_SURF_CENTRE 13

typedef struct tc_surf_node {
    int octave, layer, column, row;
} tc_surf_node;

/* Copies the 3 x 3 responses around `centre` to layer 0, 1 or 2 of the cube. */
TC_INLINE void tc_surf_fill_cube(tc_surf_cube *cube, int layer, TC_LOCAL const float *centre,
                                 int pitch)
{
    TC_UNROLL
    for (int i = 0; i < 9; i++)
        cube->at[9 * layer + i] = centre[(i / 3 - 1) * pitch + i % 3 - 1];
}

TC_INLINE bool tc_surf_is_peak(const tc_surf_cube *cube)
{
    bool is_peak = true;
    TC_UNROLL
    for (int i = 0; i < 27; i++)
        is_peak &= i == TC_SURF_CENTRE || cube->at[TC_SURF_CENTRE] > cube->at[i];
    return is_peak;
}

/* Of the matrix with these columns, expanded along its first row. */
TC_INLINE float tc_surf_determinant(const float *a, const float *b, const float *c)
{
    return a[0] * (b[1] * c[2] - c[1] * b[2]) - b[0] * (a[1] * c[2] - c[1] * a[2]) +
           c[0] * (a[1] * b[2] - b[1] * a[2]);
}

/* Fits a quadratic to the cube. Whether its summit, `offset` columns, rows and layers from the
 * centre, is near enough. Like OpenCV, it rejects a summit exactly at the centre. */
TC_INLINE bool tc_surf_find_summit(const tc_surf_cube *cube, float *offset)
{
    const int steps[3] = {1, 3, 9};
    const float *r = cube->at + TC_SURF_CENTRE;
    float slope[3], curve[3][3];
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        const int a = steps[i];
        slope[i] = -(r[a] - r[-a]) / 2;
        curve[i][i] = r[-a] - 2 * r[0] + r[a];
        TC_UNROLL
        for (int j = i + 1; j < 3; j++) {
            const int c = steps[j];
            curve[i][j] = curve[j][i] = (r[a + c] - r[c - a] - r[a - c] + r[-a - c]) / 4;
        }
    }
    /* A singular system gives infinities or NaNs, which fail the test below. */
    const float inverse = 1.0f / tc_surf_determinant(curve[0], curve[1], curve[2]);
    offset[0] = inverse * tc_surf_determinant(slope, curve[1], curve[2]);
    offset[1] = inverse * tc_surf_determinant(curve[0], slope, curve[2]);
    offset[2] = inverse * tc_surf_determinant(curve[0], curve[1], slope);
    return (offset[0] != 0 || offset[1] != 0 || offset[2] != 0) && tc_fabs(offset[0]) <= 1 &&
           tc_fabs(offset[1]) <= 1 && tc_fabs(offset[2]) <= 1;
}

/* Whether the node is a keypoint; if so, sets all of `point` but its laplacian. */
TC_INLINE bool tc_surf_refine(const tc_surf_cube *cube, tc_surf_node node, tc_surf_point *point)
{
    float offset[3];
    if (!tc_surf_is_peak(cube) || !tc_surf_find_summit(cube, offset))
        return false;
    const float step = (float)(1 << node.octave), to_centre = (step - 1) / 2;
    point->x = ((float)node.column * step + to_centre) + offset[0] * step;
    point->y = ((float)node.row * step + to_centre) + offset[1] * step;
    point->size = tc_rint((float)tc_surf_filter_side(node.layer) * step + offset[2] * (6 * step));
    point->angle = TC_SURF_UPRIGHT_ANGLE;
    point->response = cube->at[TC_SURF_CENTRE];
    point->octave = node.octave;
    return true;
}

TC_INLINE int tc_surf_sign(float trace)
{
    return (trace > 0) - (trace < 0);
}

TC_INLINE tc_u32 tc_surf_count_square(tc_surf_table mask, tc_u32 origin, tc_u32 side)
{
    TC_GLOBAL const tc_u32 *top = mask.integral + origin, *bottom = top + side * mask.pitch;
    return top[0] - top[side] - bottom[0] + bottom[side];
}

/* `mask` counts the allowed pixels. */
TC_INLINE bool tc_surf_mask_allows(tc_surf_table mask, tc_surf_node node,
                                   const tc_surf_point *point)
{
    const tc_u32 side = (tc_u32)tc_surf_filter_side(node.layer) << node.octave;
    const tc_u32 origin =
        tc_surf_origin(node.octave, node.layer, mask.pitch, node.column, node.row);
    const tc_u32 pixel = (tc_u32)tc_rint(point->y) * mask.pitch + (tc_u32)tc_rint(point->x);
    return 2 * tc_surf_count_square(mask, origin, side) >= side * side &&
           tc_surf_count_square(mask, pixel, 1) != 0;
}

#endif
