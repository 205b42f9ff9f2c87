/* A norm's cells, and its result. */
#ifndef TC_OPS_REDUCE_NORM_MATH_H
#define TC_OPS_REDUCE_NORM_MATH_H

#include "ops/reduce/plan.h"

/* The measure of a - b, and for a relative norm that of b. */
enum { TC_NUMERATOR, TC_DENOMINATOR, TC_NORM_CELLS };

/* TC_LARGEST keeps an integer, or a double's bits, in a cell's high word. The bits of magnitudes
 * order as they do, with NaN above infinity. */
enum { TC_LARGEST, TC_SUM, TC_SUM_OF_SQUARES };

TC_INLINE tc_rule tc_norm_rule(int measure, bool is_float)
{
    return measure == TC_LARGEST ? TC_KEEP_GREATEST : is_float ? TC_ADD_REALS : TC_ADD_INTEGERS;
}

#if TC_HAS_FP64
TC_INLINE double tc_norm_of_cell(tc_reduction_plan plan, tc_cell cell)
{
    if (plan.measure == TC_LARGEST)
        return plan.is_float ? tc_bits_double(cell.high) : (double)cell.high;
    const double sum = tc_cell_value(tc_norm_rule(plan.measure, plan.is_float), cell);
    return plan.root ? sqrt(sum) : sum;
}

TC_INLINE double tc_finish_norm(tc_reduction_plan plan, const tc_cell *cells)
{
    const double norm = tc_norm_of_cell(plan, cells[TC_NUMERATOR]);
    if (!plan.relative || norm == 0)
        return norm;
    return norm / tc_norm_of_cell(plan, cells[TC_DENOMINATOR]);
}
#endif

#endif
