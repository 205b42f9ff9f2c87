/* The density that mean shift climbs: a Gaussian around each hit, whose bandwidth grows with the
 * hit's scale. In a tree, a hit is the rectangle that has its position and two bandwidths. */
#ifndef TC_BOXES_DENSITY_H
#define TC_BOXES_DENSITY_H

#include "cpu/isa.h"
#include "ops/boxes/tree.h"

#define TC_BANDWIDTH_Z 0.26236426446749106 /* ln 1.3 */

/* z is the logarithm of the scale. */
typedef struct tc_weighted_point {
    double x, y, z, weight;
} tc_weighted_point;

/* What a step sums over the hits. Along each axis it ends at the pull over the mass. */
enum { TC_PULL_X, TC_PULL_Y, TC_PULL_Z, TC_MASS_X, TC_MASS_Y, TC_MASS_Z, TC_DENSITY, TC_STEP_SUMS };

/* The hits of one leaf, side by side. Spare places are zeros. */
typedef struct tc_density_leaf {
    double x[TC_BOX_LEAF_SIZE], y[TC_BOX_LEAF_SIZE], z[TC_BOX_LEAF_SIZE];
    double per_width[TC_BOX_LEAF_SIZE], per_height[TC_BOX_LEAF_SIZE];
    double peaks[TC_STEP_SUMS][TC_BOX_LEAF_SIZE]; /* each term, at the hit itself */
} tc_density_leaf;

typedef struct tc_density {
    tc_box_tree tree;
    tc_density_leaf *leaves;
    double reach; /* the squared distance, in bandwidths, at which a Gaussian is cut off */
} tc_density;

/* Where one step takes `from`, with the density at `from` as its weight. */
typedef tc_weighted_point (*tc_density_stepper)(const tc_density *density, tc_weighted_point from);
TC_ISA_DECLARE(tc_density_stepper, tc_step_in_density);

#endif
