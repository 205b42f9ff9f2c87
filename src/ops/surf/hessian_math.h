/* The box-filter Hessian, with every rounding that OpenCV makes, so that responses have its bits.
 *
 * It works on one node in kernels and on a vector of them on the CPU. The includer first defines:
 *   tc_surf_sums, tc_surf_reals   one u32, and one float, for each node
 *   tc_surf_nodes                 where their filters' origins are in the integral image
 *   tc_surf_corner(nodes, x, y)   the entries x + y words from those origins
 *   tc_surf_to_reals(sums)        the conversion of sums below 2^31 */
#ifndef TC_OPS_SURF_HESSIAN_MATH_H
#define TC_OPS_SURF_HESSIAN_MATH_H

#include "ops/surf/geometry.h"

/* Boxes have their edges at whole ninths of the filter's side, rounded to pixels. */
typedef struct tc_surf_filter {
    tc_u32 x[10], y[10]; /* each ninth, in words of the integral image */
    float lobe_weight;   /* 1 / area, for the boxes of Dxx and Dyy */
    float square_weight; /* and for those of Dxy */
} tc_surf_filter;

TC_INLINE tc_surf_filter tc_surf_filter_of(int octave, int layer, tc_u32 pitch)
{
    const tc_u32 third = (tc_u32)tc_surf_filter_side(layer) / 3 << octave;
    const tc_u32 ninths[3] = {0, (third + 1) / 3, (2 * third + 1) / 3};
    tc_surf_filter filter;
    TC_UNROLL
    for (int k = 0; k < 10; k++) {
        filter.x[k] = (tc_u32)(k / 3) * third + ninths[k % 3];
        filter.y[k] = filter.x[k] * pitch;
    }
    filter.lobe_weight = 1.0f / (float)(third * (filter.x[7] - filter.x[2]));
    filter.square_weight = 1.0f / (float)(third * third);
    return filter;
}

/* Where the filter of a node begins, in words of the integral image. */
TC_INLINE tc_u32 tc_surf_origin(int octave, int layer, tc_u32 pitch, int column, int row)
{
    const int reach = tc_surf_filter_side(layer) / 2;
    return ((tc_u32)(row - reach) * pitch + (tc_u32)(column - reach)) << octave;
}

/* OpenCV adds a filter's terms in double, which is exact, and rounds once. So does this, in float:
 * `coarse` stays within one binade, where each addition's error can be recovered for `fine`. */
typedef struct tc_surf_exact_sum {
    tc_surf_reals coarse, fine;
} tc_surf_exact_sum;

#define TC_SURF_SUM_ANCHOR 1536.0f /* partial sums stay within 510 of it */

TC_INLINE tc_surf_exact_sum tc_surf_first_term(tc_surf_reals term)
{
    const tc_surf_reals coarse = TC_SURF_SUM_ANCHOR + term;
    const tc_surf_exact_sum sum = {coarse, term - (coarse - TC_SURF_SUM_ANCHOR)};
    return sum;
}

TC_INLINE tc_surf_exact_sum tc_surf_add_term(tc_surf_exact_sum sum, tc_surf_reals term)
{
    const tc_surf_reals coarse = sum.coarse + term;
    const tc_surf_exact_sum next = {coarse, sum.fine + (term - (coarse - sum.coarse))};
    return next;
}

TC_INLINE tc_surf_reals tc_surf_rounded(tc_surf_exact_sum sum)
{
    return (sum.coarse - TC_SURF_SUM_ANCHOR) + sum.fine;
}

/* Three lobes weighted 1, -2, 1, from the sums of all that comes before each of their edges. */
TC_INLINE tc_surf_reals tc_surf_weigh_lobes(const tc_surf_sums *before, float weight)
{
    tc_surf_exact_sum sum = tc_surf_first_term(tc_surf_to_reals(before[1] - before[0]) * weight);
    sum = tc_surf_add_term(sum, tc_surf_to_reals(before[2] - before[1]) * (-2 * weight));
    sum = tc_surf_add_term(sum, tc_surf_to_reals(before[3] - before[2]) * weight);
    return tc_surf_rounded(sum);
}

/* The mean of the square of three ninths that begins at the given ninths. */
TC_INLINE tc_surf_reals tc_surf_square(tc_surf_nodes nodes, const tc_surf_filter *filter, int left,
                                       int top)
{
    const tc_u32 x0 = filter->x[left], x1 = filter->x[left + 3];
    const tc_u32 y0 = filter->y[top], y1 = filter->y[top + 3];
    const tc_surf_sums sum = tc_surf_corner(nodes, x0, y0) - tc_surf_corner(nodes, x1, y0) -
                             tc_surf_corner(nodes, x0, y1) + tc_surf_corner(nodes, x1, y1);
    return tc_surf_to_reals(sum) * filter->square_weight;
}

TC_INLINE tc_surf_reals tc_surf_dxx(tc_surf_nodes nodes, const tc_surf_filter *filter)
{
    tc_surf_sums before[4];
    TC_UNROLL
    for (int k = 0; k < 10; k += 3)
        before[k / 3] = tc_surf_corner(nodes, filter->x[k], filter->y[7]) -
                        tc_surf_corner(nodes, filter->x[k], filter->y[2]);
    return tc_surf_weigh_lobes(before, filter->lobe_weight);
}

TC_INLINE tc_surf_reals tc_surf_dyy(tc_surf_nodes nodes, const tc_surf_filter *filter)
{
    tc_surf_sums before[4];
    TC_UNROLL
    for (int k = 0; k < 10; k += 3)
        before[k / 3] = tc_surf_corner(nodes, filter->x[7], filter->y[k]) -
                        tc_surf_corner(nodes, filter->x[2], filter->y[k]);
    return tc_surf_weigh_lobes(before, filter->lobe_weight);
}

TC_INLINE tc_surf_reals tc_surf_dxy(tc_surf_nodes nodes, const tc_surf_filter *filter)
{
    tc_surf_exact_sum sum = tc_surf_first_term(tc_surf_square(nodes, filter, 1, 1));
    sum = tc_surf_add_term(sum, -tc_surf_square(nodes, filter, 5, 1));
    sum = tc_surf_add_term(sum, -tc_surf_square(nodes, filter, 1, 5));
    sum = tc_surf_add_term(sum, tc_surf_square(nodes, filter, 5, 5));
    return tc_surf_rounded(sum);
}

/* The determinant, from the product of Dxx and Dyy, which it never exceeds. */
TC_INLINE tc_surf_reals tc_surf_response_from(tc_surf_reals product, tc_surf_nodes nodes,
                                              const tc_surf_filter *filter)
{
    const tc_surf_reals dxy = tc_surf_dxy(nodes, filter);
    return product - 0.81f * dxy * dxy;
}

typedef struct tc_surf_hessian {
    tc_surf_reals response, trace;
} tc_surf_hessian;

TC_INLINE tc_surf_hessian tc_surf_hessian_at(tc_surf_nodes nodes, const tc_surf_filter *filter)
{
    const tc_surf_reals dxx = tc_surf_dxx(nodes, filter), dyy = tc_surf_dyy(nodes, filter);
    const tc_surf_hessian hessian = {tc_surf_response_from(dxx * dyy, nodes, filter), dxx + dyy};
    return hessian;
}

#endif
