/* Keypoints and their descriptors, as SURF gives them and as matching takes them. */
#ifndef TERCEL_FEATURES_H
#define TERCEL_FEATURES_H

#include <tercel/memory.h>

TC_BEGIN_DECLS

/** x runs right and y down, with pixel centres at whole numbers. */
typedef struct tc_keypoint {
    float x, y;
    float size;        /**< The side of the filter that found it, in pixels. */
    float angle;       /**< Degrees from +x towards +y, 0 to 360. */
    float response;    /**< The determinant of the Hessian. */
    int32_t octave;    /**< From 0. */
    int32_t laplacian; /**< +1 for a dark blob, -1 for a bright one: OpenCV's class_id. */
} tc_keypoint;

/** All zeros is an empty set in host memory. To keep results on a GPU, set the `buffer.device` of
 * either storage or both before the first use. Reuse it to avoid allocation. */
typedef struct tc_features {
    tc_storage keypoints;   /**< `count` tc_keypoint. */
    tc_storage descriptors; /**< `count` rows of `length` floats, without gaps. */
    size_t count;
    int length; /**< 64 or 128; 0 if there are keypoints only. */
} tc_features;

/** Release both storages, as tc_storage_release does, and leave the set empty. */
static inline tc_status tc_features_release(tc_context *ctx, tc_features *features)
{
    const tc_status keypoints = tc_storage_release(ctx, &features->keypoints);
    const tc_status descriptors = tc_storage_release(ctx, &features->descriptors);
    features->count = 0;
    return keypoints != TC_OK ? keypoints : descriptors;
}

TC_END_DECLS

#endif
