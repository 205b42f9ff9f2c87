/* Moments up to the third order: of an image, of a polygon, and of each label of a label image.
 *
 * x is the column and y the row, from 0, with no half-pixel offset. Integers are summed exactly in
 * 128 bits, so all back ends return the same bits for them, and a shape has the same central
 * moments wherever it lies. That bounds the size: width x height x (longer side)^3 may be at most
 * 2^116 for 8-bit values, 2^108 for 16-bit values, and 2^92 for wider ones. */
#ifndef TERCEL_MOMENTS_H
#define TERCEL_MOMENTS_H

#include <tercel/memory.h>

TC_BEGIN_DECLS

/** The first 24 members are OpenCV's, in its order.
 *
 * If m00 is 0, the centroid is taken as (0, 0): each mu equals its m, and each nu is 0. */
typedef struct tc_moment_set {
    /** Raw: m_pq is the sum of I x^p y^q. The centroid (X, Y) is (m10, m01) / m00. */
    double m00, m10, m01, m20, m11, m02, m30, m21, m12, m03;
    /** Central: mu_pq is the sum of I (x - X)^p (y - Y)^q. */
    double mu20, mu11, mu02, mu30, mu21, mu12, mu03;
    /** Normalised: nu_pq is mu_pq / |m00|^(1 + (p + q) / 2). */
    double nu20, nu11, nu02, nu30, nu21, nu12, nu03;
    /** Hu's seven invariants. */
    double hu[7];
} tc_moment_set;

typedef struct tc_moments_options {
    bool binary; /**< Count every value but zero, NaN included, as 1. */
} tc_moments_options;

/** Not binary. */
TC_API tc_moments_options tc_moments_defaults(void);

/** Take the moments of an image, and wait for the result.
 *
 * @param src      One channel of u8, s8, u16, s16, s32, f32 or f64.
 * @param mask     NULL selects all; otherwise one-channel u8 of src's size, non-zero to select.
 * @param options  NULL for the defaults.
 * @return TC_OK; TC_ERR_ARGUMENT if mask does not fit src; TC_ERR_TYPE for another type, several
 *         channels, or f32 and f64 on a device without fp64; TC_ERR_LIMIT past the size above. */
TC_API tc_status tc_moments(tc_context *ctx, const tc_image *src, const tc_image *mask,
                            const tc_moments_options *options, tc_moment_set *out);

/** tc_moments for each image of a batch. `masks` may be a batch of none.
 *
 * @param out  A tc_moment_set for each image. If it is on the device, the call does not wait. */
TC_API tc_status tc_moments_batch(tc_context *ctx, tc_batch src, tc_batch masks,
                                  const tc_moments_options *options, tc_buffer out);

/** Take the moments of the area inside a polygon, which may wind either way. Thread-safe.
 *
 * @param vertices  `count` pairs x, y in host memory. No area gives all zeros. */
TC_API tc_status tc_polygon_moments(const double *vertices, size_t count, tc_moment_set *out);

/** Set moments->hu from the seven nu, for a set that was made elsewhere. Thread-safe. */
TC_API tc_status tc_hu_moments(tc_moment_set *moments);

/** The pixels of one image that carry one label. They need not touch. */
typedef struct tc_region {
    int64_t image; /**< Its place in the batch. */
    uint64_t label;
    int64_t area;                /**< The number of pixels. */
    int32_t x, y, width, height; /**< The bounding box. */

    /* The rest is weighted by the intensity image, if there is one. */
    double centroid_x, centroid_y;
    /** The full lengths of the axes of the ellipse with the same second moments. */
    double major_axis, minor_axis;
    /** Radians from the y axis to the major axis, positive towards +x, in [-pi/2, pi/2]. */
    double orientation;
    tc_moment_set moments;
} tc_region;

/** Measure each label above 0, and wait for the count. Labels may have gaps of any size.
 *
 * @param labels     One channel of any integer type.
 * @param intensity  NULL weighs every pixel 1; otherwise of labels' size, as tc_moments takes.
 * @param regions    Receives `count` tc_region, in ascending order of label.
 * @return TC_OK; TC_ERR_ARGUMENT if intensity does not fit labels; TC_ERR_TYPE for another type or
 *         several channels; TC_ERR_LIMIT past the size above, or past TC_MAX_REGIONS. */
TC_API tc_status tc_label_moments(tc_context *ctx, const tc_image *labels,
                                  const tc_image *intensity, tc_storage *regions, size_t *count);

/** The most regions, and the most images, in one call. */
#define TC_MAX_REGIONS (1 << 28)

/** tc_label_moments for a batch, in order of image and then of label. `intensities` may be a batch
 * of none. */
TC_API tc_status tc_label_moments_batch(tc_context *ctx, tc_batch labels, tc_batch intensities,
                                        tc_storage *regions, size_t *count);

/** tc_label_moments_batch into fixed room. If both outputs are on the device, it does not wait.
 *
 * @param regions  Room for `capacity` tc_region.
 * @param count    An int64_t: how many there are. If that is above `capacity`, `regions` holds
 *                 nothing of use, and the count is only an upper bound: enough room for a retry. */
TC_API tc_status tc_label_moments_async(tc_context *ctx, tc_batch labels, tc_batch intensities,
                                        tc_buffer regions, size_t capacity, tc_buffer count);

TC_END_DECLS

#endif
