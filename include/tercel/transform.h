/* Robust estimation of a plane transform from pairs of points. */
#ifndef TERCEL_TRANSFORM_H
#define TERCEL_TRANSFORM_H

#include <tercel/context.h>

TC_BEGIN_DECLS

typedef enum tc_model {
    TC_TRANSLATION = 0, /**< A shift. One pair determines it. */
    TC_RIGID,           /**< A shift and a rotation: two pairs. */
    TC_SIMILARITY,      /**< Those and one scale: two pairs. */
    TC_AFFINE,          /**< Any linear map and a shift: three pairs. */
    TC_HOMOGRAPHY,      /**< A plane seen from another viewpoint: four pairs. */
} tc_model;

#define TC_MODEL_COUNT 5

/** "translation", "rigid", "similarity", "affine" or "homography"; NULL for any other value. */
TC_API const char *tc_model_name(tc_model model);

/** The model of that name.
 *
 * @return TC_OK; TC_ERR_ARGUMENT, with a message that lists the names, if there is none. */
TC_API tc_status tc_model_from_name(const char *name, tc_model *model);

/** The most random samples that one estimate may draw. */
#define TC_MAX_ESTIMATE_ITERATIONS 10000000

typedef struct tc_estimate_options {
    tc_model model;
    /** A pair is an inlier if the transform takes its first point this near to its second. INFINITY
     * gives the plain least-squares fit to all pairs. */
    double threshold;
    /** Sampling stops once a better transform would have been found with this probability. */
    double confidence;
    int max_iterations;
    /** A transform is found only if unrelated points would give one as well supported with at most
     * this probability, and its inliers do not lie along one line where the model needs more. So it
     * takes more pairs than determine the model. 1 accepts any transform that can be solved for. */
    double max_chance;
    uint64_t seed;
} tc_estimate_options;

/** A homography; threshold 3, confidence 0.999, 10,000 iterations, chance 1e-4, seed 0. */
TC_API tc_estimate_options tc_estimate_defaults(void);

typedef struct tc_point {
    double x, y;
} tc_point;

typedef struct tc_transform {
    /** False means "no match"; the other fields are then zero. */
    bool found;
    /** (x, y) goes to (u / w, v / w), where (u, v, w) = matrix * (x, y, 1). The last entry is 1,
     * unless the origin goes to infinity. */
    double matrix[3][3];
    size_t inliers;
    /** The root mean square distance from the inliers' transformed points to their partners. */
    double residual;
} tc_transform;

/** Find the transform that takes most of `from` to `to`, and refine it on its inliers.
 *
 * Runs on the CPU, whatever the context's device; the same input and seed give the same result.
 * Pairs that share a point of `to` share one vote. Pairs with a coordinate that is NaN or beyond
 * 1e15 are outliers. Too few, unrelated or degenerate pairs are not an error: see `found`.
 *
 * @param options    NULL for the defaults.
 * @param is_inlier  NULL, or `count` bytes that are set to 1 or 0.
 * @return TC_OK; TC_ERR_ARGUMENT if an option is out of range; TC_ERR_LIMIT past INT32_MAX pairs or
 *         TC_MAX_ESTIMATE_ITERATIONS. */
TC_API tc_status tc_estimate_transform(tc_context *ctx, const tc_point *from, const tc_point *to,
                                       size_t count, const tc_estimate_options *options,
                                       tc_transform *out, uint8_t *is_inlier);

TC_END_DECLS

#endif
