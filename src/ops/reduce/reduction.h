/* The one skeleton of norms, min-max and moments. It cuts a batch into parts, has each reduced to
 * cells (cell.h), merges those in a fixed order, and has each image's cells made into a result. */
#ifndef TC_OPS_REDUCE_REDUCTION_H
#define TC_OPS_REDUCE_REDUCTION_H

#include "ops/reduce/piece.h"
#include "runtime/call.h"

typedef void tc_finisher(const tc_reduction_plan *plan, const tc_cell *cells, int64_t width,
                         void *result);

typedef struct tc_reducer {
    const char *name; /* for messages */
    int cell_count;
    size_t result_bytes;
    tc_finisher *finish;

    const tc_piece_loop *(*pick_loop)(tc_isa isa, tc_variant_index variant);

    const tc_program *program;
    const char *kernel;
    bool floats_need_fp64; /* integers never do */
} tc_reducer;

typedef struct tc_reduction {
    const tc_reducer *reducer;
    tc_batch a, b, masks; /* checked; the last two may be batches of none */
    tc_rule rule;
    tc_reduction_plan plan;
    tc_buffer out;
} tc_reduction;

/* The members of a plan that follow from the images. */
tc_reduction_plan tc_plan_reduction(tc_batch a, tc_batch b, tc_batch masks);

/* Checks `ctx` and `out`, and runs it. */
tc_status tc_reduce(tc_context *ctx, const tc_reduction *reduction);

tc_variant_index tc_variant_of(const tc_reduction_plan *plan);
tc_status tc_reduce_on_cpu(const tc_call *call, const tc_reduction *reduction);
tc_status tc_reduce_on_gpu(const tc_call *call, const tc_reduction *reduction);

#endif
