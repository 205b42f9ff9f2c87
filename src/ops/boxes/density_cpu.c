/* One step of mean shift. Each place of a leaf has its own sums, so that every instruction set
 * gives the same bits. */
#include "ops/boxes/density.h"

#include "cpu/vector.h"
#include "ops/boxes/grouping.h"

typedef struct probe {
    tc_weighted_point at;
    double reach;
} probe;

static inline bool may_reach(const void *query, const tc_rectangle *low, const tc_rectangle *high,
                             [[maybe_unused]] size_t index)
{
    const probe *q = query;
    const double across = tc_gap(q->at.x, low->x, high->x) * high->height;
    const double down = tc_gap(q->at.y, low->y, high->y) * high->width;
    const double area = high->width * high->height;
    return across * across + down * down < q->reach * area * area;
}

/* e^x for x from -700 to 0, as 2^n e^r. Its relative error is below 1e-14. */
TC_INLINE tc_vf64 exponential(tc_vf64 x)
{
    static const double inverse_factorials[] = {
        1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720,
        1.0 / 120,      1.0 / 24,      1.0 / 6,      1.0 / 2,     1,          1};
    const double rounder = 0x1.8p52; /* leaves a whole number in a sum's low bits */
    const double ln2_head = 0x1.62e42fee00000p-1, ln2_tail = 0x1.a39ef35793c76p-33;
    const tc_vf64 rounded = x * M_LOG2E + rounder, n = rounded - rounder;
    const tc_vf64 r = x - n * ln2_head - n * ln2_tail;
    tc_vf64 series = tc_vsplat_f64(inverse_factorials[0]);
    TC_UNROLL
    for (size_t i = 1; i < TC_COUNT(inverse_factorials); i++)
        series = series * r + inverse_factorials[i];
    return (tc_vf64)((tc_vu64)series + ((tc_vu64)rounded << 52));
}

/* For the vector of a leaf's hits from place `i` on. */
TC_INLINE tc_vf64 gaussians(const tc_density_leaf *leaf, int i, const probe *from)
{
    const tc_vf64 x = (from->at.x - tc_vload_f64(leaf->x + i)) * tc_vload_f64(leaf->per_width + i);
    const tc_vf64 y = (from->at.y - tc_vload_f64(leaf->y + i)) * tc_vload_f64(leaf->per_height + i);
    const tc_vf64 z = (from->at.z - tc_vload_f64(leaf->z + i)) * (1 / TC_BANDWIDTH_Z);
    const tc_vf64 squares = x * x + y * y + z * z;
    return tc_vselect_f64(squares < from->reach, exponential(-0.5 * squares), (tc_vf64){});
}

static tc_weighted_point step(const tc_density *density, tc_weighted_point from)
{
    enum { VECTORS = TC_BOX_LEAF_SIZE / TC_LANES_64 };
    const probe query = {from, density->reach};
    tc_vf64 sums[TC_STEP_SUMS][VECTORS] = {};
    for (size_t node = 0; (node = tc_next_box_leaf(&density->tree, node, may_reach, &query));) {
        const tc_density_leaf *leaf = &density->leaves[node - density->tree.leaves];
        TC_UNROLL
        for (int v = 0; v < VECTORS; v++) {
            const tc_vf64 shares = gaussians(leaf, v * TC_LANES_64, &query);
            TC_UNROLL
            for (int k = 0; k < TC_STEP_SUMS; k++)
                sums[k][v] += shares * tc_vload_f64(leaf->peaks[k] + (ptrdiff_t)v * TC_LANES_64);
        }
    }
    double totals[TC_STEP_SUMS] = {};
    for (int k = 0; k < TC_STEP_SUMS; k++)
        for (int i = 0; i < TC_BOX_LEAF_SIZE; i++)
            totals[k] += sums[k][i / TC_LANES_64][i % TC_LANES_64];
    return (tc_weighted_point){totals[TC_PULL_X] / totals[TC_MASS_X],
                               totals[TC_PULL_Y] / totals[TC_MASS_Y],
                               totals[TC_PULL_Z] / totals[TC_MASS_Z], totals[TC_DENSITY]};
}

const tc_density_stepper TC_ISA_NAME(tc_step_in_density) = step;
