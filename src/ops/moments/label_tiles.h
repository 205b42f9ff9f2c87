/* How labels.cl is launched. */
#ifndef TC_OPS_MOMENTS_LABEL_TILES_H
#define TC_OPS_MOMENTS_LABEL_TILES_H

#define TC_LABELS_GROUP 128

/* A group tallies a tile, and each of its threads a strip one pixel wide, with a bit for each row.
 */
#define TC_STRIP_ROWS 32
#define TC_TILE_WIDTH 64
#define TC_TILE_HEIGHT (TC_LABELS_GROUP / TC_TILE_WIDTH * TC_STRIP_ROWS)

/* Each launch of the sort merges this many sorted lists into one. */
#define TC_MERGED_LISTS 8

#endif
