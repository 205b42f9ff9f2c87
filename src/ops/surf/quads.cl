/* Replaces each image's integral with its quads. */
#include "core/parts.h"
#include "ops/surf/window_math.h"

/* A thread makes one column of one band. */
TC_KERNEL(TC_SURF_THREADS)
tc_surf_make_quads(TC_IMAGES_PARAMETERS(grey), TC_IMAGES_PARAMETERS(tables),
                   TC_SPREAD_PARAMETERS(parts))
{
    tc_await_previous_kernel();
    const tc_part part = TC_PART(parts, tc_group_x());
    const tc_view view = TC_VIEW(grey, part.image);
    const tc_surf_table table = TC_SURF_TABLE(tables, part.image);
    const tc_u32 number = (tc_u32)part.index * TC_SURF_THREADS + tc_thread();
    const tc_u32 band = number / (tc_u32)view.width, x = number - band * view.width;
    const int top = (int)band * TC_SURF_QUAD_ROWS;
    if (top >= view.height)
        return;
    tc_u32 quads[TC_SURF_QUAD_ROWS];
    tc_surf_make_band_column(TC_ROW(const tc_u8, grey, view, top) + x, view.stride,
                             (int)x + 1 < view.width, view.height - top, quads);
    *(TC_GLOBAL tc_u32x4 *)(tc_surf_quads(table) +
                            TC_SURF_QUAD_INDEX(x, (tc_u32)top, table.pitch)) =
        TC_MAKE4(tc_u32x4, quads[0], quads[1], quads[2], quads[3]);
}
