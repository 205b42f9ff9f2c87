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

/* Sorting makes runs of TC_SURF_THREADS keys, and each pass then merges this many runs. A group
 * places TC_SURF_MERGE_KEYS keys. */
#define TC_SURF_MERGE_RUNS 16
#define TC_SURF_MERGE_KEYS 32

/* A group of this many threads describes a keypoint, or averages one piece of a large window. The
 * pieces of a class of windows are at most `bands` of rows by `strips` of columns. */
#define TC_SURF_DESCRIBE_THREADS 32
#define TC_SURF_WINDOW_CLASSES 4

typedef struct tc_surf_window_class {
    int bands, strips;
} tc_surf_window_class;

/* Class 0 is taken whole. The limits keep a piece to a few hundred samples for each thread. */
TC_INLINE int tc_surf_window_class_of(float size)
{
    const int side = tc_surf_window_side(size);
    return (side > 128) + (side > 264) + (side > 661);
}

TC_INLINE tc_surf_window_class tc_surf_class_shape(int number)
{
    const tc_surf_window_class shape = {
        number == 0   ? 1
        : number == 1 ? 5
        : number == 2 ? 11
                      : TC_SURF_PATCH,
        number < 2    ? 1
        : number == 2 ? 3
                      : 7,
    };
    return shape;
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

/* Counters that start at zero. A tc_surf_image_tally for each image follows them. */
typedef struct tc_surf_tally {
    tc_surf_census census;
    tc_u32 stored; /* the keypoints that later kernels work on: all, or none after an overflow */
    tc_u32 errands[TC_SURF_WINDOW_CLASSES];
    tc_u32 patches;
    tc_u32 pieces_taken;
} tc_surf_tally;

typedef struct tc_surf_image_tally {
    tc_u32 found;
    tc_u32 first_rank; /* of its keypoints, among all that were found */
    tc_u32 first_slot; /* and among those that the limit keeps */
} tc_surf_image_tally;

TC_INLINE TC_GLOBAL tc_surf_image_tally *tc_surf_image_tallies(TC_GLOBAL tc_surf_tally *tally)
{
    return (TC_GLOBAL tc_surf_image_tally *)(tally + 1);
}

#endif
