/* A batch on its way to the kernels: resize_tiling.c cuts it up, and resize_gpu.c launches it. */
#ifndef TC_OPS_RESIZE_GPU_H
#define TC_OPS_RESIZE_GPU_H

#include "ops/resize/resize.h"
#include "ops/resize/resize_tiles.h"

typedef struct tc_tiled_batch {
    const tc_resize_job *job;
    tc_gpu_images src, dst;

    /* tc_tile_batch sets the rest. */
    size_t images; /* as the kernels see them */
    int channels, value_bytes;
    size_t real_bytes;         /* of a sum */
    tc_resize_tiling *tilings; /* one for each of the job's shapes */
    int64_t piece_sums;
    size_t few_taps_shapes;
    size_t shared_bytes, few_taps_shared_bytes;
    bool wide_pixels, deep; /* which kernel of resize.cl takes the other shapes */
} tc_tiled_batch;

/* May join a stack into one tall image, in `src` and `dst`. */
tc_status tc_tile_batch(const tc_call *call, tc_tiled_batch *batch);

#endif
