/* Boxes with scores, and the merging of those that show one object. */
#ifndef TERCEL_BOXES_H
#define TERCEL_BOXES_H

#include <tercel/context.h>

TC_BEGIN_DECLS

typedef struct tc_box {
    int32_t x, y, width, height;
    double score;
} tc_box;

typedef enum tc_grouping_method {
    /** As cv::HOGDescriptor: clusters of similar boxes are averaged and keep their best score.
     * Clusters of `threshold` boxes or fewer are dropped, as are those inside a larger cluster. */
    TC_GROUP_CLUSTERS = 0,
    /** As cv::groupRectangles: the same, averaged in float32, and scored by the count of boxes. */
    TC_GROUP_RECTANGLES,
    /** Modes of the scores' density over position and scale that weigh more than `threshold`.
     * Only tc_hog_detect takes it, since it needs each box's scale. */
    TC_GROUP_MEAN_SHIFT,
    /** Non-maximum suppression: from the best score down, a box is kept unless its intersection
     * over union with a kept one exceeds `overlap`. */
    TC_GROUP_SUPPRESS,
    TC_GROUP_NONE,
} tc_grouping_method;

typedef struct tc_grouping {
    tc_grouping_method method;
    double threshold; /**< Default 2. Below 1, the two clustering methods leave the boxes alone. */
    double eps;       /**< Default 0.2: how far similar boxes' edges differ, relative to size. */
    double overlap;   /**< Default 0.3. */
} tc_grouping;

/** OpenCV's: clusters of at least three boxes. */
TC_API tc_grouping tc_grouping_defaults(void);

/** Group boxes in host memory, in place, in time close to linear in their count.
 *
 * @param grouping  NULL for the defaults.
 * @param count     The number of boxes; on success, the number that are left.
 * @return TC_OK; TC_ERR_ARGUMENT for a negative size or a NaN. */
TC_API tc_status tc_group_boxes(tc_context *ctx, const tc_grouping *grouping, tc_box *boxes,
                                size_t *count);

TC_END_DECLS

#endif
