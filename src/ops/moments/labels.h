/* Moments per label, in two steps on each back end: tally the labels in a hash table of a fixed
 * capacity; then, if they fitted, sort them and write their regions. */
#ifndef TC_OPS_MOMENTS_LABELS_H
#define TC_OPS_MOMENTS_LABELS_H

#include "ops/moments/tally.h"
#include "runtime/call.h"

typedef struct tc_label_job {
    const tc_call *call;
    tc_batch labels, intensities; /* checked; the second may be a batch of none */
    tc_label_plan plan;

    /* What the first step leaves in the device's scratch. */
    tc_buffer tallies, entries;
    tc_buffer counter; /* a tc_u32: the number of labels; or, above the capacity, a bound on it */
} tc_label_job;

tc_status tc_tally_labels_on_cpu(tc_label_job *job);
tc_status tc_tally_labels_on_gpu(tc_label_job *job);

/* `count` is the counter's value, which is within the capacity. */
tc_status tc_write_regions_on_cpu(const tc_label_job *job, size_t count, tc_buffer regions);
tc_status tc_write_regions_on_gpu(const tc_label_job *job, size_t count, tc_buffer regions);

/* The same without waiting for the counter. Both outputs are on the device, which has fp64. */
tc_status tc_queue_regions_on_gpu(const tc_label_job *job, tc_buffer regions, tc_buffer count);

/* Makes regions of tallies in host memory: in the order of `entries`, or else as they lie. */
void tc_finish_regions(const tc_label_job *job, const tc_tally *tallies, const tc_cell *entries,
                       size_t count, void *regions);

#endif
