/* The grey of one pixel. `first` and `third` are blue and red, in either order. */
#ifndef TC_OPS_GREY_MATH_H
#define TC_OPS_GREY_MATH_H

#include "core/portable.h"

#define TC_GREY_SHIFT 15
#define TC_GREY_HALF (1 << (TC_GREY_SHIFT - 1))
#define TC_GREY_BLUE 3735
#define TC_GREY_GREEN 19235
#define TC_GREY_RED 9798

/* Words of the output that each thread of a kernel makes. */
#define TC_GREY_WORDS 2

TC_INLINE tc_u32 tc_grey_of_integers(tc_u32 first, tc_u32 green, tc_u32 third, bool red_first)
{
    const tc_u32 outer = first * (red_first ? TC_GREY_RED : TC_GREY_BLUE) +
                         third * (red_first ? TC_GREY_BLUE : TC_GREY_RED);
    return (outer + green * TC_GREY_GREEN + TC_GREY_HALF) >> TC_GREY_SHIFT;
}

/* For floats, or vectors of them. */
#define TC_GREY_OF_FLOATS(first, green, third, red_first)                                    \
    ((first) * ((red_first) ? 0.299f : 0.114f) + (third) * ((red_first) ? 0.114f : 0.299f) + \
     (green) * 0.587f)

/* Words that a row of the output can touch, at the worst alignment. */
TC_INLINE tc_u32 tc_grey_row_words(tc_u32 width, tc_u32 value_bytes)
{
    return (tc_u32)TC_CEIL_DIV((tc_u64)width * value_bytes + 4 - value_bytes, 4);
}

#endif
