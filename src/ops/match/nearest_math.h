/* The distance and the order of neighbours, which every back end computes bit for bit alike.
 *
 * No back end takes every distance this way. Each screens the pairs with a matrix product, by
 *
 *     |q - t|^2 / 2 = |q|^2 / 2 + |t|^2 / 2 - q . t,
 *
 * with the first two terms (the biases) lowered by more than rounding can add. That gives a lower
 * bound, so a pair that it rules out cannot be a neighbour. Only the rest are measured. */
#ifndef TC_OPS_MATCH_NEAREST_MATH_H
#define TC_OPS_MATCH_NEAREST_MATH_H

#include "core/portable.h"

/* Squared difference k is added to partial sum k % TC_PARTIAL_SUMS, in ascending order. */
#define TC_PARTIAL_SUMS 16

/* For floats, or vectors of them. */
#define TC_QUARTER_TOTAL(sums, i) \
    (((sums)[i] + (sums)[(i) + 8]) + ((sums)[(i) + 4] + (sums)[(i) + 12]))
#define TC_TOTAL_OF(sums)                                      \
    ((TC_QUARTER_TOTAL(sums, 0) + TC_QUARTER_TOTAL(sums, 2)) + \
     (TC_QUARTER_TOTAL(sums, 1) + TC_QUARTER_TOTAL(sums, 3)))

/* A squared distance's bits above an index: a lower rank is a better neighbour. Sums that are
 * infinite or NaN rank no lower than TC_NO_RANK. */
typedef tc_u64 tc_rank;

#define TC_INFINITY_BITS 0x7f800000u
#define TC_NO_RANK ((tc_rank)TC_INFINITY_BITS << 32)

typedef struct tc_best_two {
    tc_rank first, second;
} tc_best_two;

TC_INLINE tc_rank tc_rank_of(float square, tc_u32 index)
{
    return (tc_rank)tc_float_bits(square) << 32 | index;
}

TC_INLINE float tc_rank_square(tc_rank rank)
{
    return tc_bits_float((tc_u32)(rank >> 32));
}

TC_INLINE tc_s32 tc_rank_index(tc_rank rank)
{
    return rank == TC_NO_RANK ? -1 : (tc_s32)(tc_u32)rank;
}

TC_INLINE tc_best_two tc_with_rank(tc_best_two best, tc_rank rank)
{
    best.second = TC_MIN(best.second, TC_MAX(best.first, rank));
    best.first = TC_MIN(best.first, rank);
    return best;
}

/* Below this squared norm, nothing in the screen overflows. */
#define TC_MAX_SCREENED_SQUARE 1e36f

/* More than the relative error of `length` products summed in single precision, in any order, even
 * by matrix units that cut sums short. */
TC_INLINE float tc_sum_error(int length)
{
    return (float)(length + 16) * 0x1p-21f;
}

TC_INLINE float tc_bias_of(float squared_norm, int length)
{
    return 0.5f * squared_norm * (1 - tc_sum_error(length));
}

/* More than the true squared distance of any pair that measures `square` or less, even where tiny
 * products are flushed to zero. */
TC_INLINE float tc_square_ceiling(float square, int length)
{
    return square * (1 + tc_sum_error(length)) + (float)length * 0x1p-120f;
}

#endif
