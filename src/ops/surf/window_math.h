/* A keypoint's window: a turned square of samples one pixel apart, read from the image's quads. */
#ifndef TC_OPS_SURF_WINDOW_MATH_H
#define TC_OPS_SURF_WINDOW_MATH_H

#include "ops/surf/geometry.h"

/* The window is averaged down to a patch of this many cells a side. */
#define TC_SURF_PATCH 21
/* Bytes from one of its rows to the next: whole vectors, and a byte for each thread of a warp. */
#define TC_SURF_PATCH_PITCH 32

TC_INLINE int tc_surf_window_side(float size)
{
    return (int)(TC_SURF_PATCH * tc_surf_scale(size));
}

/* ---- Quads ----
 *
 * A quad is a word that holds all that a bilinear sample needs: from its lowest byte, a pixel, the
 * one below it, the one to its right, and the one below that. Bands of four rows are stored column
 * by column, so that a cache line is a squarish block and suits a window at any angle. */
#define TC_SURF_QUAD_ROWS 4

TC_INLINE TC_GLOBAL tc_u32 *tc_surf_quads(tc_surf_table table)
{
    return table.integral - TC_SURF_INTEGRAL_START;
}

/* For unsigned x and y, or vectors of them. */
#define TC_SURF_QUAD_INDEX(x, y, pitch) \
    ((y) + (x) * TC_SURF_QUAD_ROWS + (y) / TC_SURF_QUAD_ROWS * (((pitch) - 1) * TC_SURF_QUAD_ROWS))

/* One column of a band, from its top pixel, which has `rows` rows from itself to the image's end.
 * The last row and column stand in for those beyond them. */
TC_INLINE void tc_surf_make_band_column(TC_GLOBAL const tc_u8 *pixel, tc_s64 stride,
                                        bool has_next_column, int rows, tc_u32 *quads)
{
    tc_u32 upper = pixel[0] | (tc_u32)pixel[has_next_column] << 16;
    TC_UNROLL
    for (int i = 0; i < TC_SURF_QUAD_ROWS; i++) {
        pixel += i + 1 < rows ? stride : 0;
        const tc_u32 lower = pixel[0] | (tc_u32)pixel[has_next_column] << 16;
        quads[i] = upper | lower << 8;
        upper = lower;
    }
}

/* ---- Frames ---- */

typedef struct tc_surf_position {
    float x, y;
} tc_surf_position;

typedef struct tc_surf_frame {
    int side;               /* in samples */
    float cosine, sine;     /* the step along a row; the step down is (-sine, cosine) */
    tc_surf_position start; /* of the first row */
} tc_surf_frame;

/* An upright window lies on whole pixels. One that is far outside the image sees the same border
 * pixels as one just outside it. */
TC_INLINE float tc_surf_upright_start(float start, int side, int extent)
{
    return TC_CLAMP(tc_rint(start), (float)-side, (float)(extent + side));
}

TC_INLINE tc_surf_frame tc_surf_frame_of(tc_surf_point point, tc_surf_table table, bool upright)
{
    tc_surf_frame frame = {tc_surf_window_side(point.size), 0, -1, {0, 0}};
    const float edge = -(float)(frame.side - 1) / 2;
    if (upright) {
        frame.start.x = tc_surf_upright_start(point.x + edge, frame.side, table.width);
        frame.start.y = tc_surf_upright_start(point.y - edge, frame.side, table.height);
        return frame;
    }
    const float radians = point.angle * 0.017453292f;
    frame.cosine = tc_cos(radians);
    frame.sine = tc_sin(radians);
    frame.start.x = point.x + edge * frame.cosine - edge * frame.sine;
    frame.start.y = point.y + edge * frame.sine + edge * frame.cosine;
    return frame;
}

/* The start of the row that many further down. OpenCV adds the step once for each row, and drifts
 * by up to a tenth of a pixel in a large image; a product would not drift along with it. */
TC_INLINE tc_surf_position tc_surf_rows_down(tc_surf_frame frame, tc_surf_position start, int rows)
{
    for (int row = 0; row < rows; row++) {
        start.x -= frame.sine;
        start.y += frame.cosine;
    }
    return start;
}

#endif
