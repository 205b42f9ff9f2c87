/* The vector loops of the CPU's search. */
#ifndef TC_OPS_MATCH_SEARCH_CPU_H
#define TC_OPS_MATCH_SEARCH_CPU_H

#include "cpu/isa.h"
#include "ops/match/nearest.h"
#include "ops/match/nearest_math.h"

/* The most queries that one call searches for: enough to hide the reading of the train set. */
#define TC_QUERY_BLOCK 128

/* Fewer queries would leave too many lanes empty, so each of their pairs is measured by itself.
 * For short descriptors that is mostly the adding up of lanes, and so pays less often. */
static inline bool tc_repay_screening(int64_t queries, int length)
{
    return queries >= (length < 64 ? 2 : 4);
}

/* Descriptors from `begin` up to `end`. */
typedef struct tc_range {
    int64_t begin, end;
} tc_range;

typedef struct tc_search {
    const tc_descriptors *query, *train;
    float *train_biases; /* for screening */
} tc_search;

typedef struct tc_search_loops {
    void (*find_biases)(const tc_search *search, tc_range trains);
    /* `panels` is room for TC_QUERY_BLOCK descriptors. `best` gets one entry for each query. */
    void (*search)(const tc_search *search, tc_range queries, tc_range trains, float *panels,
                   tc_best_two *best);
} tc_search_loops;

TC_ISA_DECLARE(tc_search_loops, tc_search_cpu);

#endif
