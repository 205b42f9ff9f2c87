/* The CPU's loops over one row. `count` is the row's values, and sums are of the loops' type. */
#ifndef TC_OPS_INTEGRAL_ROWS_H
#define TC_OPS_INTEGRAL_ROWS_H

#include "cpu/isa.h"
#include "ops/integral/integral.h"

typedef struct tc_integral_loops {
    /* Adds the terms of a source row to `columns`. */
    void (*add_terms)(const tc_integral_job *job, const void *row, size_t count, void *columns);
    void (*add_sums)(const void *from, size_t count, void *to);
    /* Writes the running totals of above + columns, channel by channel. Both are padded with a
     * cache line. `totals` is work space for one pixel's sums. */
    void (*scan)(const tc_integral_job *job, const void *above, const void *columns, size_t count,
                 void *totals, void *entries);
} tc_integral_loops;

TC_ISA_DECLARE(tc_integral_loops, tc_integral_loops_u32);
TC_ISA_DECLARE(tc_integral_loops, tc_integral_loops_u64);
TC_ISA_DECLARE(tc_integral_loops, tc_integral_loops_f64);

#endif
