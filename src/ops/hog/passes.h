/* Cutting a job into passes: as many sheets as a bounded scratch holds, which a back end then works
 * through with one launch, or one parallel loop, for each stage. */
#ifndef TC_HOG_PASSES_H
#define TC_HOG_PASSES_H

#include "ops/hog/job.h"
#include "ops/hog/sheet.h"
#include "runtime/spread.h"

typedef struct tc_hog_pass {
    tc_batch images;  /* some of the job's; several passes in a row may share them */
    bool new_images;  /* whether it is the first with these */
    bool into_output; /* whether the blocks are the product itself, and so go straight there */
    tc_hog_sheets common;
    const tc_hog_sheet *sheets;
    size_t sheet_count;
    int32_t repeats;
} tc_hog_pass;

typedef tc_status tc_hog_pass_runner(void *backend, const tc_hog_pass *pass);

/* What a back end asks of its passes. */
typedef struct tc_hog_needs {
    double pixels;        /* at most this many pixels of input, unless one image has more */
    double scratch_bytes; /* at most this much scratch, unless one sheet needs more */
    bool stores_gradients;
    int scoring_storage; /* how it wants the blocks that it scores */
} tc_hog_needs;

/* Blocks from one window of a sheet to the next; 0 x 0 if each window is its own sheet. */
tc_hog_size tc_hog_window_step(const tc_hog_job *job);

tc_status tc_hog_run_passes(tc_cpu *cpu, const tc_hog_job *job, const tc_hog_needs *needs,
                            tc_hog_pass_runner *run, void *backend);

/* Number the tiles of `size` that cover the blocks, or the windows, of a pass's sheets. */
tc_status tc_hog_tile_blocks(const tc_call *call, const tc_hog_pass *pass, tc_hog_size size,
                             tc_spread *out);
tc_status tc_hog_tile_windows(const tc_call *call, const tc_hog_pass *pass, tc_hog_size size,
                              tc_spread *out);

static inline int64_t tc_hog_tile_count(int64_t columns, int64_t rows, tc_hog_size size)
{
    return TC_CEIL_DIV(columns, size.width) * TC_CEIL_DIV(rows, size.height);
}

double tc_hog_pass_blocks(const tc_hog_pass *pass);

/* The floats that the blocks of a pass take in scratch. */
static inline size_t tc_hog_pass_values(const tc_hog_pass *pass)
{
    return (size_t)pass->common.values_per_repeat * (size_t)pass->repeats;
}

#endif
