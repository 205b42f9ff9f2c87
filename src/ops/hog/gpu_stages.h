/* The two stages of a pass on a GPU: from pixels to blocks, and from blocks to windows. */
#ifndef TC_HOG_GPU_STAGES_H
#define TC_HOG_GPU_STAGES_H

#include "ops/hog/kernel_plan.h"
#include "ops/hog/passes.h"

typedef struct tc_hog_gpu_work {
    const tc_call *call;
    const tc_hog_job *job;
    tc_buffer results; /* the output, or the hits */
    tc_buffer counter;
    tc_buffer table, weights;
    tc_hog_size patch; /* of dense scoring; 0 x 0 if windows are scored one by one */

    tc_gpu_mark before_images, before_pass;
    tc_gpu_images images;
    const tc_hog_pass *pass;
    tc_buffer sheets, blocks;
} tc_hog_gpu_work;

/* The arguments that TC_HOG_PASS_PARAMETERS receives. */
#define TC_HOG_PASS(work, tiles)                                                              \
    TC_VALUE((work)->job->shape), TC_VALUE((work)->pass->common), TC_SCRATCH((work)->sheets), \
        TC_SPREAD(tiles)

static inline tc_launch tc_hog_launch(const tc_hog_gpu_work *work, const tc_spread *tiles,
                                      const tc_program *program, const char *kernel, int threads)
{
    return (tc_launch){.program = program,
                       .kernel = kernel,
                       .groups = {tiles->parts.count, work->pass->repeats},
                       .threads = threads,
                       .starts_early = true};
}

tc_status tc_hog_launch_blocks(const tc_hog_gpu_work *work);

/* Chooses how to score, and puts the weights on the device. */
tc_status tc_hog_prepare_scoring(tc_hog_gpu_work *work);

tc_status tc_hog_launch_scores(const tc_hog_gpu_work *work);
tc_status tc_hog_launch_descriptors(const tc_hog_gpu_work *work);

/* Waits for the hits, and fills the job's. */
tc_status tc_hog_fetch_hits(const tc_hog_gpu_work *work);

#endif
