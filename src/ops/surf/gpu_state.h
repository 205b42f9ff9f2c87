/* What SURF's kernels pass to each other, and the shapes of their launches. */
#ifndef TC_OPS_SURF_GPU_STATE_H
#define TC_OPS_SURF_GPU_STATE_H

#include "ops/surf/descriptor_math.h"

#define TC_SURF_THREADS 256

/* A tile of nodes with a ring of neighbours is this many a side. */
#define TC_SURF_PLANE 32
#define TC_SURF_GPU_TILE (TC_SURF_PLANE - 2)

/* Keypoints that a group orients at once, and the threads for each. */
#define TC_SURF_ORIENT_KEYPOINTS 8
#define TC_SURF_ORIENT_LANES 24

/* Sorting makes runs of one of two lengths, and each pass then merges so many runs into one. A
 * group places TC_SURF_SORT_KEYS keys. */
#define TC_SURF_SHORT_RUN 256
#define TC_SURF_LONG_RUN 1024
#define TC_SURF_MERGE_RUNS 16
#define TC_SURF_SORT_KEYS 32

/* A group of this many threads describes a keypoint, or averages one piece of a large window. */
#define TC_SURF_DESCRIBE_THREADS 32
#define TC_SURF_DESCRIBE_GROUPS 32   /* on a compute unit */
#define TC_SURF_DESCRIBE_SHARED 6400 /* bytes that one takes, with what drivers add */

/* Windows are classed by their side. Those of the first classes are taken whole, and the others are
 * large. The smallest come last, so that the groups finish at about the same time. */
#define TC_SURF_WINDOW_CLASSES 9
#define TC_SURF_WHOLE_CLASSES 4

/* The last class also takes all larger windows. */
TC_CONSTANT int tc_surf_class_sides[TC_SURF_WINDOW_CLASSES] = {48,  64,  96,  128, 189,
                                                               264, 399, 665, 1995};

TC_INLINE int tc_surf_window_class_of(float size)
{
    const int side = tc_surf_window_side(size);
    int number = 0;
    TC_UNROLL
    for (int i = 0; i < TC_SURF_WINDOW_CLASSES - 1; i++)
        number += side > tc_surf_class_sides[i];
    return number;
}

TC_INLINE bool tc_surf_is_large(float size)
{
    return tc_surf_window_side(size) > tc_surf_class_sides[TC_SURF_WHOLE_CLASSES - 1];
}

/* A window is cut into `strips` of columns, by bands of as many cells as fit `rows` rows. That
 * makes at most `bands`. */
typedef struct tc_surf_cut {
    tc_s32 strips, rows, bands;
} tc_surf_cut;

typedef struct tc_surf_cuts {
    tc_surf_cut of_class[TC_SURF_WINDOW_CLASSES];
} tc_surf_cuts;

TC_INLINE int tc_surf_cells_in_band(int rows, int side)
{
    /* A band's first row may begin in the cell before it. */
    return TC_MAX((rows - 1) * TC_SURF_PATCH / side, 1);
}

/* A keypoint to describe. */
typedef struct tc_surf_errand {
    tc_u32 found;
    tc_u32 target; /* its place in the results; for a large window, its tc_surf_patch */
} tc_surf_errand;

/* Where the pieces of a large window meet. */
typedef struct tc_surf_patch {
    tc_u32 slot; /* its place in the results */
    tc_u8 cells[TC_ROUND_UP(TC_SURF_CELLS, 4)];
} tc_surf_patch;

/* The search counts in zeroed scratch: a tc_surf_census, and then the keypoints of each image. */
TC_INLINE TC_GLOBAL tc_u32 *tc_surf_image_finds(TC_GLOBAL tc_surf_census *census)
{
    return (TC_GLOBAL tc_u32 *)(census + 1);
}

/* The later kernels' counters. A tc_surf_image_tally for each image follows them. */
typedef struct tc_surf_tally {
    tc_u32 stored; /* the keypoints that later kernels work on: all, or none after an overflow */
    tc_u32 errands[TC_SURF_WINDOW_CLASSES];
    tc_u32 patches;
    tc_u32 pieces_taken;
} tc_surf_tally;

typedef struct tc_surf_image_tally {
    tc_u32 first_rank; /* of its keypoints, among all that were found */
    tc_u32 first_slot; /* and among those that the limit keeps */
} tc_surf_image_tally;

TC_INLINE TC_GLOBAL tc_surf_image_tally *tc_surf_image_tallies(TC_GLOBAL tc_surf_tally *tally)
{
    return (TC_GLOBAL tc_surf_image_tally *)(tally + 1);
}

#endif
