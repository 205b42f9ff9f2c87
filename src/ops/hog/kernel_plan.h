/* Sizes and arguments that the kernels and their launches agree on. */
#ifndef TC_HOG_KERNEL_PLAN_H
#define TC_HOG_KERNEL_PLAN_H

#include "core/parts.h"
#include "ops/hog/sheet.h"

/* What every kernel takes first. A group's x is its tile, and its y the repeat. */
#define TC_HOG_PASS_PARAMETERS                                                           \
    tc_hog_shape shape, tc_hog_sheets sheets, TC_GLOBAL const tc_hog_sheet *sheet_table, \
        TC_SPREAD_PARAMETERS(tiles)

/* walk.h: a group walks down this many columns of pixels, a step of rows at a time. */
#define TC_HOG_WALK_COLUMNS 64
#define TC_HOG_WALK_STEP TC_HOG_USUAL_CELL
#define TC_HOG_WALK_MAX_STEPS 17

/* usual_blocks.cl, whose cells are one step high. */
#define TC_HOG_USUAL_TILE_COLUMNS (TC_HOG_WALK_COLUMNS / TC_HOG_USUAL_CELL - 1)

/* The weight of each row of such a block, for its upper and its lower cells. */
typedef struct tc_hog_row_weights {
    float of_cell[2][2 * TC_HOG_USUAL_CELL];
} tc_hog_row_weights;

/* gradients.cl and any_blocks.cl: any geometry. */
#define TC_HOG_GRADIENT_TILE_ROWS 64
#define TC_HOG_ANY_THREADS 128
#define TC_HOG_ANY_PITCH (TC_HOG_ANY_THREADS + TC_HOG_ANY_THREADS / 32)
#define TC_HOG_ANY_BIN_GRAIN 3 /* bins that one thread sums across columns */
#define TC_HOG_ANY_MAX_BINS 36 /* bins that shared memory holds at a time */

/* dense_scores.cl: a thread holds the sums of a band of windows, for one patch of their blocks.
 * The variant "tall" has the patch of the default window, and "square" suits most others. */
#define TC_HOG_DENSE_THREADS 256
#define TC_HOG_DENSE_COLUMNS 64
#define TC_HOG_DENSE_BAND 8
#define TC_HOG_TALL_PATCH_COLUMNS 7
#define TC_HOG_TALL_PATCH_ROWS 15
#define TC_HOG_SQUARE_PATCH_SIDE 8
#define TC_HOG_PATCH_PITCH 8 /* floats in a row of a patch's weights */

/* windows.cl */
#define TC_HOG_WINDOW_THREADS 256
#define TC_HOG_SPARSE_TILE_COLUMNS (TC_HOG_WINDOW_THREADS / 32)
#define TC_HOG_POSTED_HITS 1023 /* those that reach the host along with their count */

typedef struct tc_hog_scoring {
    float bias, threshold;
    tc_u32 hit_capacity; /* 0 if every window's score is wanted */
} tc_hog_scoring;

#endif
