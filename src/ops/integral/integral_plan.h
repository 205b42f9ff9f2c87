/* How integral_gpu.c cuts images up for integral.cl.
 *
 * A group takes one tile of the table, a thread to a column, TC_STEP_ROWS at a time. Tiles lie in
 * strips (side by side) and bands (one below another). Pixels of many channels are taken
 * TC_SLICE_CHANNELS at a time, each such slice like an image of its own. */
#ifndef TC_OPS_INTEGRAL_PLAN_H
#define TC_OPS_INTEGRAL_PLAN_H

#include "core/divisor.h"

#define TC_STEP_ROWS 32
#define TC_SLICE_CHANNELS 8
#define TC_MAX_BANDS 128 /* where there are several strips */
#define TC_EDGE_THREADS 256
#define TC_SHORT_LINE_EDGES 16
#define TC_BYTE_THREADS 128
#define TC_MAX_TILE_THREADS(sum_bytes) (1024 / (sum_bytes))
/* A sector that two groups each write a part of costs as much as five whole ones. So strips
 * overlap, and each row passes from one to the next where a sector begins. */
#define TC_SECTOR_BYTES 32
/* Threads that share the sum of one channel's corner. */
#define TC_CORNER_ADDERS 16

/* Shared memory holds a total for each row and warp; then a step's rows, padded so that a column's
 * sums lie in different banks; then the corners' parts. */
#define TC_TILE_PITCH(threads) ((threads) + 1)
#define TC_TILE_SUMS(threads) \
    (TC_STEP_ROWS * TC_TILE_PITCH(threads) + (threads) + TC_SLICE_CHANNELS * TC_CORNER_ADDERS)

/* The edges of a slice are a sum for each column in each band, then one for each channel and row in
 * each strip. */
typedef struct tc_integral_tiling {
    tc_s64 first_edge, slice_edges;
    tc_s32 strips, bands, band_rows;
    tc_s32 padding;
    tc_divisor by_strips;
} tc_integral_tiling;

/* A thread adds up a short line of edges. A longer one is cut into a stretch for each warp. */
TC_INLINE int tc_edge_line_bits(int tiles)
{
    return tiles - 1 > TC_SHORT_LINE_EDGES ? 5 : 8;
}

/* The groups that add up the edges of so many lines of tiles, 2^tc_edge_line_bits lines each. No
 * tile comes after the last, and one edge is its own sum. */
TC_INLINE tc_s64 tc_edge_groups(tc_s64 lines, int tiles)
{
    return tiles > 2 && lines > 0 ? ((lines - 1) >> tc_edge_line_bits(tiles)) + 1 : 0;
}

typedef struct tc_integral_plan {
    tc_integral_tiling first; /* every image's, unless a table lists them */
    tc_s64 edges_per_image;
    tc_s32 listed;
    tc_s32 value_bytes, is_signed; /* the source's */
    tc_s32 channels, slice_channels;
    tc_divisor by_slice_channels;
    tc_s32 strip_columns; /* from one strip to the next */
    tc_s32 scans_edges;   /* whether a launch adds the edges up; if not, each tile does */
    tc_s32 term, entry;   /* a tc_integral_term and a tc_integral_entry */
} tc_integral_plan;

#endif
