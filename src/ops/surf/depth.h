/* Mapping deeper images to 8 bits, on any back end. */
#ifndef TC_OPS_SURF_DEPTH_H
#define TC_OPS_SURF_DEPTH_H

#include <tercel/surf.h>

#include "ops/surf/depth_math.h"
#include "runtime/call.h"

/* Takes `range` to 0..255, rounding and clamping. {0, 0} stands for each image's own range. The
 * images of `dst` are packed u8 in the call's scratch, each aligned and padded to a word. */
tc_status tc_surf_map_range(const tc_call *call, tc_batch src, tc_range range, tc_batch dst);

typedef struct tc_surf_depth_loops {
    /* `keys` has room for TC_SURF_SAMPLES. */
    tc_surf_span (*find_span)(const tc_image *image, tc_surf_format format, tc_u32 *keys);
    void (*map_row)(const tc_u8 *row, int64_t values, int depth, tc_surf_mapping mapping,
                    tc_u8 *to);
} tc_surf_depth_loops;
TC_ISA_DECLARE(tc_surf_depth_loops, tc_surf_depth_cpu);

#endif
