/* Cells: the 128-bit partial results that every reduction is made of.
 *
 * A reduction keeps a few cells, and merges those of two parts of an image by one rule. Under each
 * rule a cell of zeros stands for no values at all. */
#ifndef TC_OPS_REDUCE_CELL_H
#define TC_OPS_REDUCE_CELL_H

#include "core/portable.h"
#if TC_IN_KERNEL
#include "gpu/dialect.h"
#endif

typedef struct __attribute__((aligned(16))) tc_cell {
    tc_u64 low, high;
} tc_cell;

typedef enum tc_rule {
    TC_ADD_INTEGERS,  /* the cell is a two's-complement integer */
    TC_ADD_REALS,     /* `high` is a double, and `low` a double that collects its rounding errors */
    TC_KEEP_GREATEST, /* by `high`, then by `low` */
} tc_rule;

TC_INLINE tc_cell tc_make_cell(tc_u64 high, tc_u64 low)
{
    const tc_cell cell = {low, high};
    return cell;
}

#if !TC_IN_KERNEL
TC_INLINE __uint128_t tc_bits_of_cell(tc_cell cell)
{
    return (__uint128_t)cell.high << 64 | cell.low;
}

TC_INLINE tc_cell tc_cell_of_bits(__uint128_t bits)
{
    return tc_make_cell((tc_u64)(bits >> 64), (tc_u64)bits);
}
#endif

TC_INLINE tc_cell tc_integer_cell(tc_s64 value)
{
    return tc_make_cell((tc_u64)(value >> 63), (tc_u64)value);
}

#if TC_HAS_FP64
TC_INLINE tc_cell tc_real_cell(double value)
{
    return tc_make_cell(tc_double_bits(value), 0);
}

TC_INLINE tc_cell tc_add_reals(tc_cell a, tc_cell b)
{
    const double x = tc_bits_double(a.high), y = tc_bits_double(b.high);
    const double sum = x + y, share_of_y = sum - x;
    const double error = (x - (sum - share_of_y)) + (y - share_of_y);
    const double errors = tc_bits_double(a.low) + (tc_bits_double(b.low) + error);
    return tc_make_cell(tc_double_bits(sum), tc_double_bits(errors));
}

/* A sum, to within a unit in the last place. */
TC_INLINE double tc_cell_value(tc_rule rule, tc_cell cell)
{
    if (rule == TC_ADD_INTEGERS)
        return (double)(tc_s64)(cell.high + (cell.low >> 63)) * 0x1p64 + (double)(tc_s64)cell.low;
    const double sum = tc_bits_double(cell.high);
    return isfinite(sum) ? sum + tc_bits_double(cell.low) : sum;
}
#endif

TC_INLINE bool tc_cell_is_less(tc_cell a, tc_cell b)
{
    return (a.high < b.high) | ((a.high == b.high) & (a.low < b.low));
}

TC_INLINE tc_cell tc_merge_cells(tc_rule rule, tc_cell a, tc_cell b)
{
#if TC_HAS_FP64
    if (rule == TC_ADD_REALS)
        return tc_add_reals(a, b);
#endif
    if (rule == TC_KEEP_GREATEST) {
        const bool second = tc_cell_is_less(a, b);
        return tc_make_cell(second ? b.high : a.high, second ? b.low : a.low);
    }
#if TC_IN_KERNEL
    tc_add_u128(&a.high, &a.low, b.high, b.low);
    return a;
#else
    return tc_cell_of_bits(tc_bits_of_cell(a) + tc_bits_of_cell(b));
#endif
}

/* total + cell * factor, for a rule that adds. */
TC_INLINE tc_cell tc_add_multiple(tc_rule rule, tc_cell total, tc_cell cell, tc_u32 factor)
{
#if TC_HAS_FP64
    if (rule == TC_ADD_REALS) {
        const double value = tc_bits_double(cell.high), product = value * factor;
        const double errors =
            tc_bits_double(cell.low) * factor + fma(value, (double)factor, -product);
        return tc_add_reals(total, tc_make_cell(tc_double_bits(product), tc_double_bits(errors)));
    }
#endif
#if TC_IN_KERNEL
    tc_add_product_u128(&total.high, &total.low, cell.high, cell.low, factor);
    return total;
#else
    return tc_cell_of_bits(tc_bits_of_cell(total) + tc_bits_of_cell(cell) * factor);
#endif
}

TC_INLINE tc_cell tc_scale_cell(tc_rule rule, tc_cell cell, tc_u32 factor)
{
    return tc_add_multiple(rule, tc_make_cell(0, 0), cell, factor);
}

TC_INLINE tc_cell tc_negate_cell(tc_rule rule, tc_cell cell)
{
    const tc_u64 sign = (tc_u64)1 << 63;
    if (rule == TC_ADD_REALS)
        return tc_make_cell(cell.high ^ sign, cell.low ^ sign);
    return tc_make_cell(~cell.high + (cell.low == 0), 0 - cell.low);
}

#endif
