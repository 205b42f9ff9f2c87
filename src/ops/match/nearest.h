/* The nearest-neighbour search behind the argument checks. */
#ifndef TC_OPS_MATCH_NEAREST_H
#define TC_OPS_MATCH_NEAREST_H

#include <tercel/match.h>

#include "runtime/call.h"

/* Checks `count` pairs of sets, and begins a call on the device that suits them and `result`. */
tc_status tc_begin_search(tc_call *call, tc_context *ctx, const tc_descriptors *queries,
                          const tc_descriptors *trains, size_t count, tc_device result);

size_t tc_descriptor_total(const tc_descriptors *sets, size_t count);

static inline bool tc_has_signs(const tc_descriptors *set)
{
    return set->signs.data != nullptr;
}

/* A set's values and its signs as images with a row for each descriptor. */
tc_image tc_values_image(const tc_descriptors *set);
tc_image tc_signs_image(const tc_descriptors *set);

/* For checked sets with at least one query. `out` is on the device that does the work. */
tc_status tc_nearest_on_cpu(tc_cpu *cpu, const tc_descriptors *query, const tc_descriptors *train,
                            tc_neighbours *out);
tc_status tc_nearest_on_gpu(tc_gpu *gpu, const tc_descriptors *query, const tc_descriptors *train,
                            tc_buffer out);

#endif
