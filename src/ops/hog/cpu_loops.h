/* The work of the CPU's tasks, which is compiled for each instruction set. */
#ifndef TC_HOG_CPU_LOOPS_H
#define TC_HOG_CPU_LOOPS_H

#include "ops/hog/passes.h"

/* A task's tile of blocks is about this wide, so that its sums stay in the nearest cache. */
#define TC_HOG_CPU_TILE_PIXELS 128
#define TC_HOG_CPU_MOST_TILE_ROWS 32

/* One sheet of one image, and where its blocks are. */
typedef struct tc_hog_cpu_sheet {
    const tc_hog_job *job;
    tc_hog_sheets common;
    tc_hog_sheet sheet;
    int32_t repeat;
    tc_image image;
    float *blocks;
    tc_hog_places places;
} tc_hog_cpu_sheet;

typedef struct tc_hog_block_loops {
    /* The memory that one thread needs for tiles of up to `blocks` across, on images up to a row's
     * length. */
    size_t (*workspace_bytes)(const tc_hog_shape *shape, int blocks, size_t row_bytes);
    void (*make_blocks)(const tc_hog_cpu_sheet *sheet, tc_hog_tile tile, void *workspace);
} tc_hog_block_loops;

/* Scores a tile of windows, from blocks that are stored by row and followed by a vector of zeros.
 * The scores' rows are `tile.columns` long. */
typedef struct tc_hog_score_loops {
    void (*score)(const tc_hog_cpu_sheet *sheet, tc_hog_tile tile, float *scores);
} tc_hog_score_loops;

TC_ISA_DECLARE(tc_hog_block_loops, tc_hog_blocks_cpu);
TC_ISA_DECLARE(tc_hog_score_loops, tc_hog_scores_cpu);

#endif
