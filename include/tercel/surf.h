/* SURF keypoints and descriptors (Bay, Ess, Tuytelaars and Van Gool, 2008), as OpenCV's CPU code
 * computes them. SURF is patented in some countries: a build without it defines TC_WITHOUT_SURF. */
#ifndef TERCEL_SURF_H
#define TERCEL_SURF_H

#include <tercel/features.h>

#ifndef TC_WITHOUT_SURF

TC_BEGIN_DECLS

/** The most rows or columns of an image, and the most pixels. */
#define TC_SURF_MAX_SIDE 4194304
#define TC_SURF_MAX_PIXELS 4000000000

/** The largest filter side or keypoint size. Larger ones are refused if they fit the image. */
#define TC_SURF_MAX_SIZE 6144

/** The values that become 0 and 255 when a 16-bit or floating-point image is mapped to 8 bits. */
typedef struct tc_range {
    float low, high;
} tc_range;

typedef struct tc_surf_options {
    float threshold; /**< A keypoint's response exceeds it. At least 0. */
    int octaves;     /**< At least 1. Octaves and layers too large for the image find nothing. */
    int layers;      /**< Searched in each octave. At least 1. */
    bool extended;   /**< 128 values in a descriptor instead of 64. */
    bool upright;    /**< Give every keypoint the angle 270 instead of measuring one. */
    size_t limit;    /**< Keep this many of each image's strongest keypoints; 0 keeps all. */
    tc_channel_order order;
    tc_range range; /**< {0, 0} gives each image its own tc_surf_range. u8 images ignore it. */
} tc_surf_options;

/** OpenCV's defaults: threshold 100, 4 octaves, 3 layers, 64 values, oriented, no limit, BGR. */
TC_API tc_surf_options tc_surf_defaults(void);

/** Find keypoints and their angles.
 *
 * They come strongest first; ties go by larger size, octave and y, then smaller x. Finding none is
 * not an error. The call waits for the count. Results in device memory are then complete in the
 * order of the context's stream.
 *
 * @param image     u8, u16, s16, f32 or f64, with 1, 3 or 4 channels.
 * @param mask      NULL allows all; otherwise one-channel u8 of the image's size. A keypoint needs
 *                  its own pixel and half of its filter's square to be non-zero.
 * @param options   NULL means tc_surf_defaults().
 * @param features  Grown as needed. After a failure its count is 0.
 * @return TC_OK; TC_ERR_ARGUMENT or TC_ERR_TYPE for an argument that is not as above;
 *         TC_ERR_LIMIT past a TC_SURF_MAX_ limit; TC_ERR_MEMORY; TC_ERR_DEVICE. */
TC_API tc_status tc_surf_detect(tc_context *ctx, const tc_image *image, const tc_image *mask,
                                const tc_surf_options *options, tc_features *features);

/** tc_surf_detect with descriptors, which have unit length and are compared by L2 distance. */
TC_API tc_status tc_surf_extract(tc_context *ctx, const tc_image *image, const tc_image *mask,
                                 const tc_surf_options *options, tc_features *features);

/** Describe the caller's keypoints.
 *
 * Only x, y and size are read, and they may be fractional or outside the image. Angles are measured
 * anew; the other fields and the order are kept. A keypoint is left out if it is too large for the
 * image, or too far outside it to have an angle.
 *
 * @param keypoints  `count` tc_keypoint, in any memory; they may be those of `features`.
 * @return As tc_surf_detect; TC_ERR_ARGUMENT if x, y or size is not finite, or size < 0.358. */
TC_API tc_status tc_surf_describe(tc_context *ctx, const tc_image *image, tc_buffer keypoints,
                                  size_t count, const tc_surf_options *options,
                                  tc_features *features);

/** The three calls above for a batch of any sizes, whose images share launches.
 *
 * Each image gets what it would get alone, after the results of the image before it.
 *
 * @param counts  In host memory, one for each image: receives how many keypoints are that image's.
 *                For tc_surf_describe_batch it first holds how many of `keypoints` are. */
TC_API tc_status tc_surf_detect_batch(tc_context *ctx, tc_batch images, tc_batch masks,
                                      const tc_surf_options *options, tc_features *features,
                                      size_t *counts);
TC_API tc_status tc_surf_extract_batch(tc_context *ctx, tc_batch images, tc_batch masks,
                                       const tc_surf_options *options, tc_features *features,
                                       size_t *counts);
TC_API tc_status tc_surf_describe_batch(tc_context *ctx, tc_batch images, tc_buffer keypoints,
                                        const tc_surf_options *options, tc_features *features,
                                        size_t *counts);

/** tc_surf_extract_batch into fixed buffers. If they are on a device, it does not wait, and a CUDA
 * graph can capture it.
 *
 * @param capacity     The keypoints and descriptors that the buffers can hold.
 * @param descriptors  All zeros asks for keypoints only.
 * @param counts       Receives a uint32_t for each image. If they add up to more than `capacity`,
 *                     the buffers' contents are unspecified, and that sum is enough. */
TC_API tc_status tc_surf_extract_into(tc_context *ctx, tc_batch images, tc_batch masks,
                                      const tc_surf_options *options, size_t capacity,
                                      tc_buffer keypoints, tc_buffer descriptors, tc_buffer counts);

/** Find one range that suits all of `images`, so that their responses can be compared.
 *
 * An image's own range runs from the 0.1th to the 99.9th percentile of up to 16,384 finite values
 * spread over it, so stray hot or dead pixels do not matter. The result spans those of all the
 * images, and has low < high. For u8 images it is 0 to 255. The call waits. */
TC_API tc_status tc_surf_range(tc_context *ctx, tc_batch images, tc_range *range);

TC_END_DECLS

#endif

#endif
