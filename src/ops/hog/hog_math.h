/* The geometry and the constants that the CPU code and the kernels share. */
#ifndef TC_HOG_MATH_H
#define TC_HOG_MATH_H

#include "core/portable.h"

/* The weights of a block are separable, so each axis is described by itself. */
typedef struct tc_hog_axis {
    tc_s32 block, stride, cell; /* in pixels */
    tc_s32 cells;               /* in a block */
    tc_s32 blocks;              /* in a window */
    tc_s32 weights;             /* where its 2 * block weights begin in the table */
} tc_hog_axis;

typedef struct tc_hog_shape {
    tc_hog_axis x, y;
    tc_s32 bins, block_length;
    float clip;
    float half_turn;     /* 180 degrees, in bins */
    float arctangent[4]; /* the coefficients of t, t^3, t^5 and t^7, in bins */
} tc_hog_shape;

/* A detector's table begins with what each 8-bit value stands for: itself, or its square root. */
#define TC_HOG_PIXEL_VALUES 256

/* Added to the longer component of a gradient, so that a flat pixel has an angle. */
#define TC_HOG_ANGLE_EPSILON 0x1p-52f

/* Added to a block's norm: for each of its values before clipping, and once after. */
#define TC_HOG_FIRST_EPSILON 0.1f
#define TC_HOG_SECOND_EPSILON 0.001f

/* The pyramid's bilinear weights are fixed-point. */
#define TC_HOG_TAP_BITS 8
#define TC_HOG_TAP_ONE (1 << TC_HOG_TAP_BITS)
#define TC_HOG_TAP_ROUNDING (TC_HOG_TAP_ONE * TC_HOG_TAP_ONE / 2)

/* The usual blocks, which have code of their own, are 2 x 2 such cells, one cell apart. */
#define TC_HOG_USUAL_CELL 8
#define TC_HOG_USUAL_BINS 9

TC_INLINE bool tc_hog_is_usual_axis(tc_hog_axis axis)
{
    return axis.cell == TC_HOG_USUAL_CELL && axis.stride == TC_HOG_USUAL_CELL && axis.cells == 2;
}

TC_INLINE bool tc_hog_has_usual_blocks(const tc_hog_shape *shape)
{
    return tc_hog_is_usual_axis(shape->x) && tc_hog_is_usual_axis(shape->y) &&
           shape->bins == TC_HOG_USUAL_BINS;
}

/* The pixels of a block that vote for a cell: from the previous cell's middle to the next one's. */
TC_INLINE tc_s32 tc_hog_cell_begin(tc_hog_axis axis, tc_s32 cell)
{
    return TC_MAX(cell * axis.cell - axis.cell / 2, 0);
}

TC_INLINE tc_s32 tc_hog_cell_end(tc_hog_axis axis, tc_s32 cell)
{
    return TC_MIN((cell + 2) * axis.cell - axis.cell / 2, axis.block);
}

/* Pixel i among those has the weight at this index plus i in the table. */
TC_INLINE tc_s32 tc_hog_cell_weights(tc_hog_axis axis, tc_s32 cell)
{
    return axis.weights + cell * axis.cell + axis.cell / 2;
}

/* The pixels that a run of blocks covers. */
TC_INLINE tc_s32 tc_hog_extent(tc_hog_axis axis, tc_s32 blocks)
{
    return (blocks - 1) * axis.stride + axis.block;
}

/* The blocks that fit in a run of pixels, or else one. */
TC_INLINE tc_s32 tc_hog_blocks_within(tc_hog_axis axis, tc_s32 pixels)
{
    return TC_MAX(pixels - axis.block, 0) / axis.stride + 1;
}

/* Reflects a coordinate into [0, size) without repeating the edge: c b | a b c. */
TC_INLINE tc_s32 tc_hog_mirror(tc_s32 at, tc_s32 size)
{
    if (at >= 0 && at < size)
        return at;
    const tc_s32 period = TC_MAX(2 * (size - 1), 1);
    at = (at % period + period) % period;
    return at < size ? at : period - at;
}

#endif
