/* Norms, and the least and greatest values with their positions.
 *
 * Images are u8, s8, u16, s16, s32, f32 or f64, with any number of channels. A mask is one-channel
 * u8 of its image's size; a non-zero byte selects every channel of its pixel. */
#ifndef TERCEL_REDUCE_H
#define TERCEL_REDUCE_H

#include <tercel/context.h>
#include <tercel/image.h>

TC_BEGIN_DECLS

typedef enum tc_norm_kind {
    TC_NORM_L2 = 0, /**< sqrt(sum v^2) */
    TC_NORM_L2SQR,  /**< sum v^2 */
    TC_NORM_L1,     /**< sum |v| */
    TC_NORM_INF,    /**< max |v| */
} tc_norm_kind;

typedef struct tc_norm_options {
    tc_norm_kind kind;
    bool relative; /**< Divide by the same norm of b. 0 / 0 is 0, and x / 0 is infinite. */
} tc_norm_options;

/** The L2 norm, not relative. */
TC_API tc_norm_options tc_norm_defaults(void);

/** Measure an image, or the difference of two, and wait for the result.
 *
 * v runs over the selected values of a, or of a - b, which neither wraps nor saturates. Selecting
 * none gives 0; a selected NaN gives NaN. Integers are summed exactly, so all back ends return the
 * same bits for them.
 *
 * @param b        NULL, or an image of a's size, channels and type.
 * @param mask     NULL selects all.
 * @param options  NULL for the defaults.
 * @return TC_OK; TC_ERR_ARGUMENT if b or mask does not fit a, or `relative` is set without b;
 *         TC_ERR_TYPE for another type, or for f32 and f64 on a device without fp64. */
TC_API tc_status tc_norm(tc_context *ctx, const tc_image *a, const tc_image *b,
                         const tc_image *mask, const tc_norm_options *options, double *out);

/** tc_norm for each image of a batch. `b` and `masks` may be batches of none.
 *
 * @param out  A double for each image. If it is on the device, the call does not wait. */
TC_API tc_status tc_norm_batch(tc_context *ctx, tc_batch a, tc_batch b, tc_batch masks,
                               const tc_norm_options *options, tc_buffer out);

/** If no value was found, both values are 0 and all four coordinates are -1. */
typedef struct tc_extremes {
    double min, max;
    int32_t min_x, min_y, max_x, max_y;
} tc_extremes;

/** Find the least and greatest selected values and their pixels, and wait for the result.
 *
 * Ties go to the first in row-major order. NaN is skipped, and -0 equals +0. Several channels are
 * searched together.
 *
 * @param mask  NULL selects all.
 * @return TC_OK; TC_ERR_ARGUMENT if mask does not fit src; TC_ERR_TYPE for another type. */
TC_API tc_status tc_min_max(tc_context *ctx, const tc_image *src, const tc_image *mask,
                            tc_extremes *out);

/** tc_min_max for each image of a batch. `masks` may be a batch of none.
 *
 * @param out  A tc_extremes for each image. If it is on the device, the call does not wait. */
TC_API tc_status tc_min_max_batch(tc_context *ctx, tc_batch src, tc_batch masks, tc_buffer out);

TC_END_DECLS

#endif
