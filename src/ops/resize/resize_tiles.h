/* How images are cut up for the kernels, in which a group makes one tile of pieces.
 *
 * resize.cl reads the source in chunks of TC_CHUNK_BYTES along a row, and makes rows of pieces in
 * quads: four at a time. few_taps.cl reads single values, and makes runs of them along a row. */
#ifndef TC_OPS_RESIZE_TILES_H
#define TC_OPS_RESIZE_TILES_H

#include "gpu/arguments.h"
#include "ops/resize/resize_plan.h"

#define TC_RESIZE_THREADS 128
#define TC_RESIZE_GROUPS_PER_UNIT 8
#define TC_CHUNK_BYTES 16
#define TC_QUAD 4
#define TC_MAX_TILE_ROWS 64
/* Source rows, besides a piece's first and last, whose loads a thread has under way at once. */
#define TC_MIDDLES_AT_ONCE 4

/* What a thread of few_taps.cl makes of a row. */
#define TC_RUN_VALUES(value_bytes) ((value_bytes) == 1 ? 8 : 4)
/* Source rows that a thread of few_taps.cl sums along together. */
#define TC_ROWS_AT_ONCE 8

/* Division by multiplication, exact while neither number passes 1024. */
#define TC_SMALL_RECIPROCAL(divisor) TC_CEIL_DIV(1u << 20, divisor)
#define TC_SMALL_QUOTIENT(number, reciprocal) ((number) * (reciprocal) >> 20)

typedef struct tc_resize_tiling {
    tc_resize_plan plan;
    tc_s64 groups;
    tc_s32 few_taps;      /* whether few_taps.cl takes the image; then `width` counts values, in
                             whole runs */
    tc_s32 width, height; /* of a tile; its values across are at most the group's threads */
    tc_s32 chunks;        /* the most under a tile */
    tc_s32 padding;       /* unused slots of shared memory after those of each chunk */
    tc_s32 source_rows;   /* that a tile of few taps sums along */
    tc_s32 across;        /* tiles */
    tc_divisor by_across;
    tc_u32 per_values;  /* the small reciprocal of a tile's values across */
    tc_s32 adds_quads;  /* whether each quad is one cell's pieces, which the tile then adds up */
    tc_s32 adder_bits;  /* of the number of threads that add up the pieces of one cell */
    tc_f32 fixed_one;   /* a weight of 1 in the fixed point that bytes are first summed in */
    tc_f32 fixed_scale; /* the plan's scale, for sums in that */
} tc_resize_tiling;

typedef struct tc_resize_batch {
    tc_resize_tiling first; /* every image's, unless a table lists them */
    tc_s64 sums_per_image;
    tc_s32 listed, channels;
    tc_divisor by_channels;
} tc_resize_batch;

TC_INLINE tc_resize_tiling tc_tiling_at(tc_resize_batch batch,
                                        TC_GLOBAL const tc_resize_tiling *tilings, int image)
{
    if (batch.listed)
        return tilings[image];
    batch.first.plan.first_piece = image * batch.sums_per_image;
    return batch.first;
}

/* How many of an image's tiles fall to few_taps.cl, or to resize.cl. */
TC_INLINE tc_s32 tc_tiles_for(bool few_taps, tc_resize_tiling tiling)
{
    return tiling.few_taps == few_taps ? (tc_s32)tiling.groups : 0;
}

/* An image of a batch that is known to have no table. */
TC_INLINE tc_view tc_stacked_view(tc_views views, int image)
{
    const tc_view view = {views.first.offset + (tc_u32)image * views.step, views.first.stride,
                          views.first.width, views.first.height};
    return view;
}

/* What a thread of small_cells.cl makes, in bytes: whole pixels, in wide stores. */
#define TC_SMALL_CELL_RUN(channels) (((channels) == 3 ? 3 : 1) * TC_CHUNK_BYTES / 2)

#endif
