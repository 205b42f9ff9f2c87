/* How integral_gpu.c cuts images up for integral.cl.
 *
 * A warp takes one tile, a block at a time. A block has TC_BLOCK_SIDE rows, and as many whole
 * pixels as fit that many values. Tiles lie in strips (side by side) and bands (one below another).
 * Images of many channels are taken TC_BLOCK_CHANNELS at a time, each such slice by its own tiles.
 */
#ifndef TC_OPS_INTEGRAL_PLAN_H
#define TC_OPS_INTEGRAL_PLAN_H

#include "core/portable.h"

#define TC_BLOCK_SIDE 32
#define TC_BLOCK_CHANNELS 4
#define TC_EDGE_THREADS 64
#define TC_TILE_GROUPS_PER_UNIT 8

/* Emulated warps share barriers, so they cannot take tiles of different sizes in one group. */
#define TC_TILES_PER_GROUP(ptx, sum_bytes) ((ptx) ? 16 / (sum_bytes) : 1)

/* An image's edges are, from `first_edge` on, a sum for each value of a row in each band, then one
 * for each row and channel in each strip. */
typedef struct tc_integral_tiling {
    tc_s64 first_edge;
    tc_s32 tile_width, tile_height; /* in pixels */
    tc_s32 strips, bands;
} tc_integral_tiling;

typedef struct tc_integral_plan {
    tc_integral_tiling first; /* every image's, unless a table lists them */
    tc_s64 edges_per_image;
    tc_s32 listed, channels;
    tc_s32 term, entry; /* a tc_integral_term and a tc_integral_entry */
} tc_integral_plan;

#endif
