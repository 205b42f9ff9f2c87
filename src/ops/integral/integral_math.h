/* What an integral image adds up, and what it writes. */
#ifndef TC_OPS_INTEGRAL_MATH_H
#define TC_OPS_INTEGRAL_MATH_H

#include "core/portable.h"

typedef enum tc_integral_term {
    TC_TERM_VALUE,
    TC_TERM_SQUARE,
    TC_TERM_NONZERO,
} tc_integral_term;

/* Sums are u32, u64 or f64, and integer ones wrap; they are signed when converted. */
typedef enum tc_integral_entry {
    TC_ENTRY_SUM, /* the sum's own bits */
    TC_ENTRY_F32,
    TC_ENTRY_F64, /* from a u64 */
} tc_integral_entry;

#define TC_INTEGRAL_TERM(term, value)               \
    ((term) == TC_TERM_VALUE    ? (value)           \
     : (term) == TC_TERM_SQUARE ? (value) * (value) \
                                : (value) != 0)

#endif
