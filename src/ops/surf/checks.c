#include "ops/surf/checks.h"

#include <inttypes.h>

#include "ops/surf/job.h"

#define TYPES                                                                               \
    (TC_TYPE_BIT(TC_U8) | TC_TYPE_BIT(TC_U16) | TC_TYPE_BIT(TC_S16) | TC_TYPE_BIT(TC_F32) | \
     TC_TYPE_BIT(TC_F64))

tc_status tc_surf_check_images(tc_batch images)
{
    TC_TRY(tc_check_batch(images, TYPES, "image"));
    for (size_t i = 0; i < tc_batch_shapes(images); i++) {
        const tc_image *image = &images.images[i];
        if (image->channels != 1 && image->channels != 3 && image->channels != 4)
            return TC_FAIL(TC_ERR_TYPE, "image has %d channels, but SURF takes 1, 3 or 4",
                           image->channels);
        if (TC_MAX(image->width, image->height) > TC_SURF_MAX_SIDE ||
            image->width * image->height > TC_SURF_MAX_PIXELS)
            return TC_FAIL(TC_ERR_LIMIT,
                           "image is %" PRId64 " x %" PRId64 ", but SURF takes at most %d pixels "
                           "a side and %.0f in all",
                           image->width, image->height, TC_SURF_MAX_SIDE,
                           (double)TC_SURF_MAX_PIXELS);
    }
    return TC_OK;
}

tc_status tc_surf_check_options(const tc_surf_options *options)
{
    TC_REQUIRE(options->threshold >= 0, "threshold is %g, but must be at least 0",
               options->threshold);
    TC_REQUIRE(options->octaves >= 1, "octaves is %d, but must be at least 1", options->octaves);
    TC_REQUIRE(options->layers >= 1, "layers is %d, but must be at least 1", options->layers);
    TC_REQUIRE(options->order == TC_BGR || options->order == TC_RGB,
               "order is %d, which is not a tc_channel_order", (int)options->order);
    const tc_range range = options->range;
    TC_REQUIRE((range.low == 0 && range.high == 0) ||
                   (range.low < range.high && isfinite(range.low) && isfinite(range.high)),
               "range is %g to %g, but must be finite and rising", range.low, range.high);
    return TC_OK;
}

tc_status tc_surf_check_filters(tc_batch images, const tc_surf_options *options)
{
    for (size_t i = 0; i < tc_batch_shapes(images); i++) {
        const tc_image *image = &images.images[i];
        for (int number = 0;; number++) {
            const tc_surf_octave octave = tc_surf_octave_of(
                tc_surf_search_of(options), (int)image->width, (int)image->height, number);
            if (octave.layers == 0)
                break;
            const int side = tc_surf_filter_side(octave.layers + 1) << number;
            if (side > TC_SURF_MAX_SIZE)
                return TC_FAIL(TC_ERR_LIMIT,
                               "octaves and layers give a filter of %d pixels, but the limit is %d",
                               side, TC_SURF_MAX_SIZE);
        }
    }
    return TC_OK;
}
