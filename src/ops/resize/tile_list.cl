/* The host takes longer to tile a small image than the device takes to resize it. */
#include "gpu/dialect.h"
#include "ops/resize/resize_tiling.h"

TC_KERNEL(TC_PLANNING_THREADS)
tc_resize_tile_list(TC_IMAGES_PARAMETERS(src), TC_IMAGES_PARAMETERS(dst), tc_tiling_terms terms,
                    tc_f32 waves, TC_GLOBAL tc_resize_tiling *tilings)
{
    const tc_u32 image = (tc_u32)tc_group_x() * TC_PLANNING_THREADS + tc_thread();
    if (image >= (tc_u32)src_views.count)
        return;
    const tc_view src = TC_VIEW(src, image), dst = TC_VIEW(dst, image);
    const tc_extents from = {src.width, src.height}, to = {dst.width, dst.height};
    tc_resize_tiling tiling;
    tc_start_tiling(terms, from, to, &tiling);
    tc_finish_tiling(terms, waves, &tiling);
    tc_await_previous_kernel();
    tilings[image] = tiling;
}
