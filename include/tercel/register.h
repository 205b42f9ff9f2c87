/* Registration: from two images to the transform between them. It needs SURF. */
#ifndef TERCEL_REGISTER_H
#define TERCEL_REGISTER_H

#include <tercel/match.h>
#include <tercel/surf.h>
#include <tercel/transform.h>

#ifndef TC_WITHOUT_SURF

TC_BEGIN_DECLS

typedef struct tc_register_options {
    /** If an image has under 1000 keypoints and no transform is found, a twentieth of the threshold
     * is tried too, for dark or faint images. A range of {0, 0} means one that suits both. */
    tc_surf_options surf;
    tc_match_options match;
    tc_estimate_options estimate;
} tc_register_options;

/** The defaults of each step, but a SURF threshold of 400. */
TC_API tc_register_options tc_register_defaults(void);

typedef struct tc_registration {
    tc_transform transform; /**< From a's pixels to b's. */
    size_t keypoints[2];    /**< In a, and in b. */
    size_t matches;         /**< Inliers and outliers. */
} tc_registration;

/** Where the two keypoints of a match lie. */
typedef struct tc_correspondence {
    float a[2], b[2]; /**< x and y. */
    int32_t inlier;   /**< 1 or 0. */
} tc_correspondence;

/** Find SURF features in two images, match those of equal sign, and estimate the transform.
 *
 * Blank or unrelated images are not an error: see out->transform.found. The descriptors stay on the
 * device that computes them. The call waits.
 *
 * @param a, b     As tc_surf_extract takes them. They may differ in size, type and channels.
 * @param options  NULL for the defaults.
 * @param matches  NULL, or storage that receives out->matches tc_correspondence.
 * @return As tc_surf_extract, tc_match and tc_estimate_transform. */
TC_API tc_status tc_register(tc_context *ctx, const tc_image *a, const tc_image *b,
                             const tc_register_options *options, tc_registration *out,
                             tc_storage *matches);

TC_END_DECLS

#endif

#endif
