/* What every stage of SURF shares: an image's table, its octaves and tiles, and found keypoints. */
#ifndef TC_OPS_SURF_GEOMETRY_H
#define TC_OPS_SURF_GEOMETRY_H

#include "core/portable.h"

/* Each image has one block of words. It holds the integral image while keypoints are found and
 * oriented, and then the quads that descriptors are sampled from (window_math.h). The integral
 * starts this far in, which aligns its second column. */
#define TC_SURF_INTEGRAL_START 7

typedef struct tc_surf_table {
    TC_GLOBAL tc_u32 *integral; /* sums modulo 2^32 */
    tc_s32 width, height;       /* of the image */
    tc_u32 pitch;               /* words in a row */
} tc_surf_table;

/* The table of image `index`, in a kernel that has TC_IMAGES_PARAMETERS(name). */
#define TC_SURF_TABLE(name, index) tc_surf_table_of(name##_base, TC_VIEW(name, index))

#if TC_IN_KERNEL
TC_INLINE tc_surf_table tc_surf_table_of(TC_GLOBAL tc_u8 *base, tc_view view)
{
    const tc_surf_table table = {(TC_GLOBAL tc_u32 *)(base + view.offset), view.width - 1,
                                 view.height - 1, (tc_u32)(view.stride >> 2)};
    return table;
}
#endif

/* tc_keypoint, for kernels too. */
typedef struct tc_surf_point {
    float x, y, size, angle, response;
    tc_s32 octave, laplacian;
} tc_surf_point;

typedef struct tc_surf_found {
    tc_surf_point point;
    tc_u32 image;
} tc_surf_found;

/* What the host learns from a search, besides each image's count. */
typedef struct tc_surf_census {
    tc_u32 found; /* more than the list can hold, if it overflowed */
    tc_u32 large; /* of those, how many a GPU describes in pieces */
} tc_surf_census;

#define TC_SURF_UPRIGHT_ANGLE 270.0f

/* The unit of the orientation's and the descriptor's sampling. */
TC_INLINE float tc_surf_scale(float size)
{
    return size * 1.2f / 9.0f;
}

/* ---- Octaves: grids of nodes 2^octave pixels apart, each with layers of growing filters ---- */

/* In nodes. */
TC_INLINE int tc_surf_filter_side(int layer)
{
    return 9 + 6 * layer;
}

/* A layer is searched at least this many nodes from the grid's edges. */
TC_INLINE int tc_surf_margin(int layer)
{
    return 8 + 3 * layer;
}

typedef struct tc_surf_search {
    float threshold;
    tc_s32 octaves, layers;
} tc_surf_search;

typedef struct tc_surf_octave {
    int number;
    int columns, rows;
    int layers; /* 1 to this have nodes to search; 0 if none has */
} tc_surf_octave;

TC_INLINE tc_surf_octave tc_surf_octave_of(tc_surf_search search, int width, int height, int number)
{
    tc_surf_octave octave = {number, width >> number, height >> number, 0};
    const int spare = TC_MIN(octave.columns, octave.rows) - (2 * tc_surf_margin(0) + 1);
    if (number < search.octaves)
        octave.layers = TC_CLAMP(spare / 6, 0, search.layers);
    return octave;
}

/* A rectangle of nodes that one group or task searches, in all the layers of an octave. */
typedef struct tc_surf_tile {
    tc_surf_octave octave;
    int column, row; /* of its first node */
} tc_surf_tile;

TC_INLINE int tc_surf_tiles_along(int nodes, int tile_side)
{
    return TC_CEIL_DIV(nodes - 2 * tc_surf_margin(1), tile_side);
}

/* Tile `index` of an image's `count`. The highest octave comes first: its tiles and its keypoints
 * take longest, so they should not be the last to start. */
TC_INLINE tc_surf_tile tc_surf_tile_at(tc_surf_search search, tc_surf_table table, int tile_columns,
                                       int tile_rows, int index, int count)
{
    int rest = count - 1 - index;
    for (int number = 0;; number++) {
        const tc_surf_octave octave = tc_surf_octave_of(search, table.width, table.height, number);
        const int across = tc_surf_tiles_along(octave.columns, tile_columns);
        const int tiles = across * tc_surf_tiles_along(octave.rows, tile_rows);
        if (tiles > 0 && rest < tiles) {
            const tc_surf_tile tile = {octave, tc_surf_margin(1) + rest % across * tile_columns,
                                       tc_surf_margin(1) + rest / across * tile_rows};
            return tile;
        }
        rest -= tiles;
    }
}

#endif
