/* Moving the ten raw moments to another origin, and deriving the rest from them. */
#ifndef TC_OPS_MOMENTS_MOMENTS_MATH_H
#define TC_OPS_MOMENTS_MOMENTS_MATH_H

#include "ops/reduce/plan.h"

#define TC_MAX_ORDER 3
#define TC_MOMENTS 10

/* Where m_pq is in an array of raw moments: m00, m10, m01, m20, m11, m02, m30, m21, m12, m03. */
#define TC_M(p, q) (((p) + (q)) * ((p) + (q) + 1) / 2 + (q))

/* The same, by the powers of the coordinate along an axis and across it. */
enum { TC_X_AXIS, TC_Y_AXIS };
#define TC_M_ALONG(axis, along, across) \
    ((axis) == TC_X_AXIS ? TC_M(along, across) : TC_M(across, along))

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments name variables
#define TC_FOR_EACH_MOMENT(p, q)            \
    TC_UNROLL                               \
    for (int p = 0; p <= TC_MAX_ORDER; p++) \
        TC_UNROLL                           \
    for (int q = 0; q <= TC_MAX_ORDER - p; q++)
// NOLINTEND(bugprone-macro-parentheses)

/* Adding d to one coordinate of every pixel is `m[to] += d * m[from]` for these ten pairs, in this
 * order: Horner's scheme for the binomial expansion. */
#define TC_FOR_EACH_SHIFT_STEP(axis, step)                              \
    TC_UNROLL                                                           \
    for (int across = 0; across < TC_MAX_ORDER; across++)               \
        TC_UNROLL                                                       \
    for (int lowest = 1; lowest <= TC_MAX_ORDER - across; lowest++)     \
        TC_UNROLL                                                       \
    for (int along = TC_MAX_ORDER - across; along >= lowest; along--) { \
        const int to = TC_M_ALONG(axis, along, across);                 \
        const int from = TC_M_ALONG(axis, along - 1, across);           \
        step;                                                           \
    }

TC_INLINE tc_rule tc_moments_rule(bool is_float)
{
    return is_float ? TC_ADD_REALS : TC_ADD_INTEGERS;
}

TC_INLINE void tc_shift_cells(tc_rule rule, tc_cell *m, int axis, tc_u32 distance)
{
    TC_FOR_EACH_SHIFT_STEP(axis, m[to] = tc_add_multiple(rule, m[to], m[from], distance))
}

#if TC_HAS_FP64

/* tc_moment_set, as kernels see it. `central` and `normalised` start at the second order. */
#define TC_FIRST_CENTRAL TC_M(2, 0)
typedef struct tc_all_moments {
    double raw[TC_MOMENTS];
    double central[TC_MOMENTS - TC_FIRST_CENTRAL], normalised[TC_MOMENTS - TC_FIRST_CENTRAL];
    double hu[7];
} tc_all_moments;

TC_INLINE void tc_shift_doubles(double *m, double dx, double dy)
{
    TC_FOR_EACH_SHIFT_STEP(TC_X_AXIS, m[to] += dx * m[from])
    TC_FOR_EACH_SHIFT_STEP(TC_Y_AXIS, m[to] += dy * m[from])
}

TC_INLINE void tc_set_hu_moments(tc_all_moments *all)
{
    const double *nu = all->normalised;
    const double nu20 = nu[0], nu11 = nu[1], nu02 = nu[2];
    const double nu30 = nu[3], nu21 = nu[4], nu12 = nu[5], nu03 = nu[6];
    const double a = nu30 + nu12, b = nu21 + nu03, c = nu30 - 3 * nu12, d = 3 * nu21 - nu03;
    const double e = nu20 - nu02;
    const double cubic_a = a * (a * a - 3 * b * b), cubic_b = b * (3 * a * a - b * b);
    all->hu[0] = nu20 + nu02;
    all->hu[1] = e * e + 4 * nu11 * nu11;
    all->hu[2] = c * c + d * d;
    all->hu[3] = a * a + b * b;
    all->hu[4] = c * cubic_a + d * cubic_b;
    all->hu[5] = e * (a * a - b * b) + 4 * nu11 * a * b;
    all->hu[6] = d * cubic_a - c * cubic_b;
}

/* Sets all but `raw`, from the moments about a point near the centroid, which it overwrites. If
 * there is no mass, that point is the origin. */
TC_INLINE void tc_derive_moments(double *near, tc_all_moments *all)
{
    const double inverse = near[0] != 0 ? 1 / near[0] : 0, scale = fabs(inverse);
    const double root = sqrt(scale);
    tc_shift_doubles(near, -near[TC_M(1, 0)] * inverse, -near[TC_M(0, 1)] * inverse);
    TC_UNROLL
    for (int k = TC_FIRST_CENTRAL; k < TC_MOMENTS; k++) {
        const double central = near[k] + 0.0; /* never -0 */
        all->central[k - TC_FIRST_CENTRAL] = central;
        all->normalised[k - TC_FIRST_CENTRAL] =
            central * scale * (k < TC_M(3, 0) ? 1 : root) * scale;
    }
    tc_set_hu_moments(all);
}

/* Twice a coordinate, to the nearest whole number that a cell can be scaled by. */
TC_INLINE tc_u32 tc_nearest_half(double moment, double mass)
{
    const double halves = 2 * moment / mass + 0.5;
    return mass != 0 && halves >= 0 && halves < 0x1p32 ? (tc_u32)halves : 0;
}

/* Whether doubles lose nothing in moving whole moments by so many half pixels. */
TC_INLINE bool tc_shifts_exactly(const double *m, tc_u32 halves)
{
    double sizes[TC_MAX_ORDER + 1] = {0, 0, 0, 0};
    TC_FOR_EACH_MOMENT(p, q)
    {
        sizes[p + q] += fabs(m[TC_M(p, q)]);
    }
    const double reach = 0.5 * halves + 1;
    return ((sizes[0] * reach + 3 * sizes[1]) * reach + 3 * sizes[2]) * reach + sizes[3] < 0x1p49;
}

/* The moments about a point that is given in half pixels. Coordinates become 2 * point - 2 * x. */
TC_INLINE void tc_moments_about(tc_rule rule, const tc_cell *cells, tc_u32 x_halves,
                                tc_u32 y_halves, double *near)
{
    tc_cell moved[TC_MOMENTS];
    TC_FOR_EACH_MOMENT(p, q)
    {
        const tc_cell doubled = tc_scale_cell(rule, cells[TC_M(p, q)], 1u << (p + q));
        moved[TC_M(p, q)] = (p + q) % 2 ? tc_negate_cell(rule, doubled) : doubled;
    }
    tc_shift_cells(rule, moved, TC_X_AXIS, x_halves);
    tc_shift_cells(rule, moved, TC_Y_AXIS, y_halves);
    TC_FOR_EACH_MOMENT(p, q)
    {
        const double undoing = ((p + q) % 2 ? -1.0 : 1.0) / (1 << (p + q));
        near[TC_M(p, q)] = tc_cell_value(rule, moved[TC_M(p, q)]) * undoing;
    }
}

/* `unit` is the power of two that a cell of 1 stands for.
 *
 * Subtracting doubles would cancel most digits of a shape far from the origin. So the cells are
 * first moved, without loss, to the half pixel nearest the centroid: a point that moves with the
 * shape, and is the centre of any symmetric one. */
TC_INLINE tc_all_moments tc_finish_moments(tc_rule rule, const tc_cell *cells, double unit)
{
    tc_all_moments all;
    double near[TC_MOMENTS];
    /* Sums skip the terms whose factor is zero, but NaN is to reach every moment. */
    const bool undefined = rule == TC_ADD_REALS && isnan(tc_bits_double(cells[0].high));
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++) {
        near[k] = tc_cell_value(rule, undefined ? cells[0] : cells[k]);
        all.raw[k] = near[k] * unit;
    }
    const tc_u32 x_halves = tc_nearest_half(all.raw[TC_M(1, 0)], all.raw[0]);
    const tc_u32 y_halves = tc_nearest_half(all.raw[TC_M(0, 1)], all.raw[0]);
    if (!TC_IN_KERNEL && rule == TC_ADD_INTEGERS &&
        tc_shifts_exactly(near, TC_MAX(x_halves, y_halves)))
        tc_shift_doubles(near, -0.5 * x_halves, -0.5 * y_halves);
    else
        tc_moments_about(rule, cells, x_halves, y_halves, near);
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        near[k] *= unit;
    tc_derive_moments(near, &all);
    return all;
}

#endif

#endif
