/* Puts found keypoints in the order of the results, on the CPU's threads. */
#ifndef TC_OPS_SURF_SORT_CPU_H
#define TC_OPS_SURF_SORT_CPU_H

#include "cpu/cpu.h"
#include "ops/surf/geometry.h"

typedef struct tc_surf_sort_entry {
    tc_u64 key;
    tc_u32 index; /* in `found` */
} tc_surf_sort_entry;

/* `sorted` is scratch. */
tc_status tc_surf_sort(tc_cpu *cpu, const tc_surf_found *found, size_t count,
                       const tc_surf_sort_entry **sorted);

#endif
