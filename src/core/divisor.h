/* Division by multiplication, for kernels: a GPU takes twenty slow instructions to divide. */
#ifndef TC_CORE_DIVISOR_H
#define TC_CORE_DIVISOR_H

#include "core/portable.h"

typedef struct tc_divisor {
    tc_u32 reciprocal, shift;
} tc_divisor;

/* `value` is at most 2^31; 0 counts as 1. */
TC_INLINE tc_divisor tc_divisor_of(tc_u32 value)
{
    tc_divisor divisor = {0, 31};
    while (1u << (divisor.shift - 31) < value)
        divisor.shift++;
    divisor.reciprocal = (tc_u32)(((tc_u64)1 << divisor.shift) / TC_MAX(value, 1) + 1);
    return divisor;
}

/* `number` is below 2^31. */
TC_INLINE tc_u32 tc_divide(tc_u32 number, tc_divisor divisor)
{
    return (tc_u32)((tc_u64)number * divisor.reciprocal >> divisor.shift);
}

#endif
