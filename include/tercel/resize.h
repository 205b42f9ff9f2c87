/* Area resize: OpenCV's INTER_AREA. */
#ifndef TERCEL_RESIZE_H
#define TERCEL_RESIZE_H

#include <tercel/context.h>
#include <tercel/image.h>

TC_BEGIN_DECLS

typedef struct tc_resize_options {
    /** Output pixels per source pixel along each axis, or both 0 to fit all of src onto dst.
     *
     * With factors, dst has the size that tc_resize_area_size gives. As that is rounded, the last
     * output pixels may cover less of src than the others, or src's last pixels may be ignored. */
    double fx, fy;
} tc_resize_options;

/** Resize to dst's size. */
static inline tc_resize_options tc_resize_defaults(void)
{
    const tc_resize_options options = {0, 0};
    return options;
}

/** The size that factors give: src's times each, rounded with ties to even.
 *
 * @return TC_OK; TC_ERR_ARGUMENT if a factor is not positive and finite, or leaves no pixels;
 *         TC_ERR_LIMIT if the size would pass TC_MAX_EXTENT. */
TC_API tc_status tc_resize_area_size(const tc_image *src, const tc_resize_options *options,
                                     int64_t *width, int64_t *height);

/** Set each pixel of dst to the mean of src over the area that it covers.
 *
 * Each axis may shrink or grow, by any factor. When both shrink by whole factors, u8 results are
 * OpenCV's bytes on every back end. Other integers are the mean, rounded to the nearest but for
 * near-ties.
 *
 * @param src      u8, u16, s16, f32 or f64, with any number of channels; at least 1 x 1.
 * @param options  NULL for the defaults.
 * @param dst      Of src's type and channels; at least 1 x 1.
 * @return TC_OK; TC_ERR_ARGUMENT if an image is empty, or dst does not fit src or overlaps it;
 *         TC_ERR_TYPE for another type, or for f64 on a device without fp64. */
TC_API tc_status tc_resize_area(tc_context *ctx, const tc_image *src,
                                const tc_resize_options *options, const tc_image *dst);

/** tc_resize_area for each image of a batch. Sizes may differ on both sides. */
TC_API tc_status tc_resize_area_batch(tc_context *ctx, tc_batch src,
                                      const tc_resize_options *options, tc_batch dst);

TC_END_DECLS

#endif
