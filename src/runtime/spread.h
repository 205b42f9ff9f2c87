/* Spreading a batch of any sizes over the groups of one launch, or the tasks of one parallel loop.
 *
 *     TC_TRY(tc_spread_batch(&call, src.count, src.stacked, count_bands, &job, &spread));
 *     launch.groups[0] = spread.parts.count;   and pass TC_SPREAD(spread); or, in a task:
 *     const tc_part part = tc_spread_part(&spread, index); */
#ifndef TC_RUNTIME_SPREAD_H
#define TC_RUNTIME_SPREAD_H

#include "core/parts.h"
#include "runtime/call.h"

typedef struct tc_spread {
    tc_parts parts;
    const tc_s32 *starts; /* nullptr if all images have as many parts */
    tc_buffer table;      /* the same on the call's GPU, if it has one */
} tc_spread;

/* How many parts an image is cut into; may be 0. */
typedef int64_t tc_part_counter(const void *argument, size_t image);

/* Asks about each image once, in order; or, if they are `alike`, only about the first. More than
 * INT32_MAX parts is TC_ERR_LIMIT. */
tc_status tc_spread_batch(const tc_call *call, size_t images, bool alike, tc_part_counter *count,
                          const void *argument, tc_spread *out);

static inline tc_part tc_spread_part(const tc_spread *spread, size_t number)
{
    return tc_part_at(spread->parts, spread->starts, (tc_s32)number);
}

/* The launch arguments that TC_SPREAD_PARAMETERS receives. */
#define TC_SPREAD(spread) TC_VALUE((spread).parts), TC_SCRATCH((spread).table)

#endif
