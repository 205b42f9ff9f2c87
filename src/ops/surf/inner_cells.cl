/* Which cells of a window's rows can be averaged without leaving the image. A sample that may lie
 * outside it takes twice as long, and most windows that cross the border do so at one corner. */
#include "ops/surf/window_math.h"

typedef struct inner_cells {
    int first, end;
} inner_cells;

/* Narrows [low, high] to the columns at which one coordinate has a pixel on each side. */
TC_INLINE void clip_columns(float start, float step, int extent, float *low, float *high)
{
    const float spare = 1; /* for rounding */
    const float entry = step < 0 ? start - ((float)(extent - 1) - spare) : spare - start;
    const float per_pixel = tc_quick_reciprocal(tc_fmax(tc_fabs(step), 0x1p-30f));
    *low = tc_fmax(*low, entry * per_pixel);
    *high = tc_fmin(*high, (entry + ((float)(extent - 1) - 2 * spare)) * per_pixel);
}

/* For the rows of all the threads. A walk begins a column early, and may end `run` columns late. */
TC_INLINE inner_cells find_inner_cells(tc_exchange exchange, tc_surf_table table,
                                       tc_surf_frame frame, tc_surf_position start, int run)
{
    float low = -0x1p20f, high = 0x1p20f;
    clip_columns(start.x, frame.cosine, table.width, &low, &high);
    clip_columns(start.y, frame.sine, table.height, &low, &high);
    const float per_column = TC_SURF_PATCH * tc_quick_reciprocal((float)frame.side);
    const float first = TC_CLAMP((low + 2) * per_column + 1, 0, TC_SURF_PATCH);
    const float end = TC_CLAMP((high - (float)(run + 1)) * per_column, 0, TC_SURF_PATCH);
    const inner_cells inner = {(int)tc_warp_max_u32(exchange, (tc_u32)first),
                               (int)tc_warp_min_u32(exchange, (tc_u32)end)};
    return inner;
}
