/* A batch on its way to the kernels: resize_tiling.c cuts it up, and resize_gpu.c launches it. */
#ifndef TC_OPS_RESIZE_GPU_H
#define TC_OPS_RESIZE_GPU_H

#include "ops/resize/resize.h"
#include "ops/resize/resize_tiling.h"

typedef struct tc_tiled_batch {
    const tc_resize_job *job;
    tc_gpu_images src, dst;

    /* tc_tile_batch sets the rest. */
    size_t images; /* as the kernels see them */
    tc_tiling_terms terms;
    /* One for each of the job's shapes; nullptr if only the device has them. Then each kernel gives
     * every image first.groups groups. */
    tc_resize_tiling *tilings;
    tc_resize_tiling first;
    tc_buffer table; /* the tilings on the device, if there are several */
    int64_t piece_sums;
    int shared_bytes[2]; /* for resize.cl, and for few_taps.cl */
    bool deep;           /* whether tc_resize_deep_tiles suits the batch */
} tc_tiled_batch;

/* Whether kernels must look anything up for each image. */
static inline bool tc_has_tables(const tc_tiled_batch *batch)
{
    return batch->job->shapes > 1 || batch->src.views.listed || batch->dst.views.listed;
}

/* May join a stack into one tall image, in `src` and `dst`. */
tc_status tc_tile_batch(const tc_call *call, tc_tiled_batch *batch);

#endif
