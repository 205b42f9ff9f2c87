/* The parts of SURF on the CPU that are compiled for each instruction set. */
#ifndef TC_OPS_SURF_CPU_LOOPS_H
#define TC_OPS_SURF_CPU_LOOPS_H

#include <stdatomic.h>

#include "core/image.h"
#include "cpu/isa.h"
#include "ops/surf/orient_math.h"

#define TC_SURF_MAX_LANES 16

/* ---- Detection ---- */

/* With its ring of neighbours, a tile is a whole number of vectors wide. */
#define TC_SURF_CPU_TILE_COLUMNS 254
#define TC_SURF_CPU_TILE_ROWS 30
#define TC_SURF_CPU_PLANE_PITCH (TC_SURF_CPU_TILE_COLUMNS + 2 + TC_SURF_MAX_LANES)

/* A worker's responses for a tile: layer l is in plane l % 3. */
typedef struct tc_surf_planes {
    float at[3][(TC_SURF_CPU_TILE_ROWS + 2) * TC_SURF_CPU_PLANE_PITCH];
} tc_surf_planes;

/* Where all tasks put their keypoints, in no particular order. */
typedef struct tc_surf_list {
    tc_surf_found *found;
    tc_u32 capacity;
    atomic_uint count;
} tc_surf_list;

typedef struct tc_surf_tile_job {
    tc_surf_table table;
    tc_surf_table mask; /* its integral is null if there is none */
    tc_surf_tile tile;
    float threshold;
    tc_u32 image;
    tc_surf_planes *planes;
    tc_surf_list *list;
} tc_surf_tile_job;

/* Returns how many keypoints it found, whether or not the list had room. */
typedef tc_u32 (*tc_surf_tile_searcher)(const tc_surf_tile_job *job);
TC_ISA_DECLARE(tc_surf_tile_searcher, tc_surf_search_tile);

/* ---- Orientation ---- */

/* A gradient is taken by this many sectors, or by one more. */
#define TC_SURF_SECTORS_TAKING 11
#define TC_SURF_TAKERS_LENGTH (2 * TC_SURF_SECTORS + TC_SURF_MAX_LANES)

typedef struct tc_surf_compass {
    tc_surf_disc_point disc[TC_SURF_DISC_POINTS];
    /* For each of those two numbers: that many ones, then zeros, round and round the circle. */
    float takers[2 * TC_SURF_TAKERS_LENGTH];
} tc_surf_compass;

typedef float (*tc_surf_orienter)(const tc_surf_compass *compass, tc_surf_table table,
                                  const tc_surf_point *point);
TC_ISA_DECLARE(tc_surf_orienter, tc_surf_measure_angle);

/* ---- Description ---- */

typedef struct tc_surf_describer {
    void (*make_band)(const tc_image *grey, tc_surf_table table, int top);
    void (*describe)(tc_surf_table table, const tc_surf_point *point, bool upright, bool extended,
                     float *descriptor);
} tc_surf_describer;
TC_ISA_DECLARE(tc_surf_describer, tc_surf_describer_loops);

#endif
