/* What a reduction's loops and kernels are told about the call. */
#ifndef TC_OPS_REDUCE_PLAN_H
#define TC_OPS_REDUCE_PLAN_H

#include "ops/reduce/cell.h"

/* The most cells that a reduction keeps: the ten moments. */
#define TC_MAX_CELLS 10

typedef struct tc_reduction_plan {
    tc_s32 value_bytes, is_float;
    /* The sign bit of each signed integer in a 32-bit word, else 0. Flipping it makes the values
     * unsigned and keeps their order and distances, so signed types need no code of their own. */
    tc_u32 sign_bits;
    tc_u32 channels;
    tc_s32 has_b, masked;

    tc_s32 measure, relative, root; /* for norms */
    tc_s32 binary;                  /* for moments */
} tc_reduction_plan;

/* A thread reads this much of a row at a time: a chunk. */
#define TC_CHUNK_BYTES 16

/* How a launch is laid out. A team of threads works on one part of one image. Small images get a
 * fraction of a group each; a large one gets many whole groups, whose cells the last one merges. */
typedef struct tc_team_plan {
    /* For each byte from a pixel's start on, four bits: how many pixels have started so far. */
    tc_u64 pixel_of_byte;
    tc_u32 a_lead, b_lead, mask_lead; /* bytes from each batch's start that a group prefetches */
    tc_s32 log2_threads;
    tc_s32 host_finishes; /* the launch writes each image's cells in place of its result */
    tc_s32 for_host;      /* results may go straight into host memory */
    tc_s32 merging;       /* this launch only merges the previous one's cells */
} tc_team_plan;

/* The threads in a group, which keeps TC_MAX_CELLS for each in shared memory: 256 need 43 KB. */
#define TC_REDUCTION_GROUP(group, max_shared) \
    ((max_shared) < 43 * 1024 ? TC_MIN(group, 128) : (group))

/* A result passes through its team's cells, and the moments need those of two threads. */
#define TC_LOG2_SMALLEST_TEAM 1

/* Few threads with many loads each leave less to merge. */
#define TC_GROUPS_PER_UNIT 2

#endif
