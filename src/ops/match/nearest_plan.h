/* The GPU's search, as the host and the kernels both see it. It has three steps:
 *
 *   pack     copies both sets into the layouts below, and finds each descriptor's bias;
 *   screen   finds, for each query and each chunk of 16 train descriptors, a lower bound on the
 *            distance to the nearest of them, and stores it as a 16-bit key;
 *   rank     measures the two chunks whose keys look best, then any other chunk whose key does not
 *            rule it out. That is about one more; if all are, the search is only slower.
 *
 * That is the variant `chunks`. In the variant `rows` each train descriptor has a key of its own,
 * so there are 16 times the keys to read, and a sixteenth of the descriptors to measure.
 *
 * Queries go through the last two in passes, so that the keys take little memory.
 *
 * The copies have a row for each train descriptor, then one for each query. Each set is padded to
 * whole spans, and each row to whole steps. */
#ifndef TC_OPS_MATCH_NEAREST_PLAN_H
#define TC_OPS_MATCH_NEAREST_PLAN_H

#include "core/portable.h"

#define TC_STEP_VALUES 16
#define TC_CHUNK_ROWS 16
#define TC_SPAN_ROWS 256
#define TC_SPAN_CHUNKS (TC_SPAN_ROWS / TC_CHUNK_ROWS)

/* What one group of each kernel takes: rows to pack, queries to screen against a span, a query. */
#define TC_PACK_ROWS 64
#define TC_PACK_THREADS (4 * TC_PACK_ROWS)
#define TC_SCREEN_QUERIES 128
#define TC_SCREEN_THREADS 128
#define TC_RANK_THREADS 32

/* A thread of the screen takes this many chunks, in turn. A small launch has as
 * many rows of groups instead, each for one of those chunks. */
#define TC_THREAD_CHUNKS 4
#define TC_THREAD_TRAINS (TC_THREAD_CHUNKS * TC_CHUNK_ROWS)

typedef struct tc_nearest_plan {
    tc_s32 trains, spans; /* descriptors in the train set, and the spans that hold them */
    tc_s32 length, steps; /* values in a descriptor, and the steps that hold them */
    tc_s32 keys;          /* of a query: for whole spans, or for a multiple of TC_THREAD_TRAINS */
    tc_s32 has_signs;
    tc_s32 first_query; /* of this pass */
} tc_nearest_plan;

/* The half-precision copy holds signs as one more step. */
TC_INLINE int tc_rough_steps(tc_nearest_plan plan)
{
    return plan.steps + plan.has_signs;
}

TC_INLINE tc_s64 tc_first_query_row(tc_nearest_plan plan)
{
    return (tc_s64)plan.spans * TC_SPAN_ROWS + plan.first_query;
}

#endif
