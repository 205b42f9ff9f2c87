#include "cpu/vector.h"
#include "ops/register/estimate.h"

/* A vector of pairs under a hypothesis, measured from its origins. */
typedef struct projection {
    tc_vf64 scaled[3]; /* (x, y, 1) / w */
    tc_vf64 u, v;      /* where the first points go */
    tc_vf64 error_u, error_v, square;
} projection;

TC_INLINE projection project(const tc_pairs *pairs, const tc_hypothesis *hypothesis, size_t i)
{
    const double *h = hypothesis->h;
    const tc_vf64 x = tc_vload_f64(pairs->x + i) - hypothesis->from.x;
    const tc_vf64 y = tc_vload_f64(pairs->y + i) - hypothesis->from.y;
    const tc_vf64 reciprocal = 1 / (h[6] * x + h[7] * y + 1);
    projection p = {.scaled = {x * reciprocal, y * reciprocal, reciprocal},
                    .u = (h[0] * x + h[1] * y + h[2]) * reciprocal,
                    .v = (h[3] * x + h[4] * y + h[5]) * reciprocal};
    p.error_u = tc_vload_f64(pairs->u + i) - hypothesis->to.x - p.u;
    p.error_v = tc_vload_f64(pairs->v + i) - hypothesis->to.y - p.v;
    p.square = p.error_u * p.error_u + p.error_v * p.error_v;
    return p;
}

/* The squared error over the squared threshold, at most 1; and 1 for NaN. */
TC_INLINE tc_vf64 relative_square(const tc_pairs *pairs, tc_vf64 square)
{
    return tc_vmin_f64(square * (1 / (pairs->threshold * pairs->threshold)), tc_vsplat_f64(1));
}

TC_INLINE double sum_of_lanes(tc_vf64 v)
{
    double sum = 0;
    for (int lane = 0; lane < TC_LANES_64; lane++)
        sum += v[lane];
    return sum;
}

static double total_loss(const tc_pairs *pairs, const tc_hypothesis *hypothesis, size_t begin,
                         size_t end)
{
    tc_vf64 total = {};
    for (size_t i = begin; i < end; i += TC_LANES_64) {
        const tc_vf64 t = relative_square(pairs, project(pairs, hypothesis, i).square);
        /* 1 - (1 - t)^2, in a form that keeps a tiny t. */
        total += t * (2 - t) * tc_vload_f64(pairs->votes + i);
    }
    return sum_of_lanes(total);
}

/* With a = (x, y, 1) / w, the derivatives of u by the matrix's three rows are a, 0 and -u a, and
 * those of v are 0, a and -v a. So the equations consist of a a^T, summed with four factors, and of
 * a, summed with three. */
enum { PLAIN, MINUS_U, MINUS_V, SQUARES, FACTORS };

typedef struct sums {
    tc_vf64 outer[FACTORS][3][3]; /* the upper triangles */
    tc_vf64 gradient[3][3];
} sums;

TC_INLINE tc_vf64 or_zero(tc_vs64 kept, tc_vf64 v)
{
    return (tc_vf64)(kept & (tc_vs64)v);
}

TC_INLINE void add_pairs(sums *total, projection p, tc_vf64 t)
{
    /* An outlier's values may be NaN, which a weight of zero would not cancel. */
    const tc_vs64 inlier = (tc_vs64)(t < 1);
    const tc_vf64 u = or_zero(inlier, p.u), v = or_zero(inlier, p.v);
    const tc_vf64 error_u = or_zero(inlier, p.error_u), error_v = or_zero(inlier, p.error_v);
    const tc_vf64 factors[FACTORS] = {tc_vsplat_f64(1), -u, -v, u * u + v * v};
    const tc_vf64 errors[3] = {error_u, error_v, -(u * error_u + v * error_v)};
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        const tc_vf64 weighted = (1 - t) * or_zero(inlier, p.scaled[i]);
        TC_UNROLL
        for (int row = 0; row < 3; row++)
            total->gradient[row][i] = tc_vmad_f64(weighted, errors[row], total->gradient[row][i]);
        TC_UNROLL
        for (int j = i; j < 3; j++) {
            const tc_vf64 product = weighted * or_zero(inlier, p.scaled[j]);
            TC_UNROLL
            for (int f = 0; f < FACTORS; f++)
                total->outer[f][i][j] = tc_vmad_f64(product, factors[f], total->outer[f][i][j]);
        }
    }
}

static void linearise(const tc_pairs *pairs, const tc_hypothesis *hypothesis, size_t end,
                      tc_normal_equations *equations)
{
    sums total = {};
    for (size_t i = 0; i < end; i += TC_LANES_64) {
        const projection p = project(pairs, hypothesis, i);
        add_pairs(&total, p, relative_square(pairs, p.square));
    }
    enum { NONE = -1 };
    static const int factor_of_rows[3][3] = {
        {PLAIN, NONE, MINUS_U}, {NONE, PLAIN, MINUS_V}, {MINUS_U, MINUS_V, SQUARES}};
    for (int a = 0; a < TC_ENTRIES; a++) {
        equations->gradient[a] = sum_of_lanes(total.gradient[a / 3][a % 3]);
        for (int b = 0; b < TC_ENTRIES; b++) {
            const int f = factor_of_rows[a / 3][b / 3];
            const int i = TC_MIN(a % 3, b % 3), j = TC_MAX(a % 3, b % 3);
            equations->matrix[a][b] = f == NONE ? 0 : sum_of_lanes(total.outer[f][i][j]);
        }
    }
}

static void squared_errors(const tc_pairs *pairs, const tc_hypothesis *hypothesis, double *squares)
{
    for (size_t i = 0; i < pairs->count; i += TC_LANES_64)
        tc_vstore_f64(squares + i, project(pairs, hypothesis, i).square);
}

const tc_error_loops TC_ISA_NAME(tc_errors_cpu) = {total_loss, linearise, squared_errors};
