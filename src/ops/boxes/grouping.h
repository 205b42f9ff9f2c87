/* Grouping, for detectors. Each method works in place, and updates the count. */
#ifndef TC_BOXES_GROUPING_H
#define TC_BOXES_GROUPING_H

#include "ops/boxes/tree.h"

/* The windows that boxes stand for, which mean shift needs. */
typedef struct tc_box_origins {
    const double *scales; /* one for each box */
    int32_t window_width, window_height;
} tc_box_origins;

tc_status tc_check_grouping(const tc_grouping *grouping);

tc_status tc_group(tc_cpu *cpu, const tc_grouping *grouping, const tc_box_origins *origins,
                   tc_box *boxes, size_t *count);

tc_status tc_cluster_boxes(tc_cpu *cpu, const tc_grouping *grouping, tc_box *boxes, size_t *count);
tc_status tc_suppress_boxes(tc_cpu *cpu, double overlap, tc_box *boxes, size_t *count);
tc_status tc_shift_boxes_to_modes(tc_cpu *cpu, double threshold, const tc_box_origins *origins,
                                  tc_box *boxes, size_t *count);

/* The tree of some boxes, and room to list them all. */
tc_status tc_index_boxes(tc_cpu *cpu, const tc_box *boxes, size_t count, tc_box_tree *tree,
                         uint32_t **found);

/* A whole number as a box's position or size, cut so that the sum of the two cannot overflow. */
static inline int32_t tc_box_number(double whole)
{
    const double most = INT32_MAX >> 1;
    return (int32_t)TC_CLAMP(whole, -most, most);
}

/* How far a number is from a range. */
static inline double tc_gap(double number, double low, double high)
{
    const double below = low - number, above = number - high, larger = TC_MAX(below, above);
    return TC_MAX(larger, 0);
}

#endif
