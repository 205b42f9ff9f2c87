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

tc_status tc_surf_check_total(size_t keypoints)
{
    if (keypoints > TC_SURF_MAX_KEYPOINTS)
        return TC_FAIL(TC_ERR_LIMIT, "there are %zu keypoints, but one call takes at most %d",
                       keypoints, TC_SURF_MAX_KEYPOINTS);
    return TC_OK;
}

tc_status tc_surf_check_one(const tc_image *image, tc_features *features)
{
    TC_REQUIRE_POINTER(features);
    features->count = 0;
    TC_REQUIRE_POINTER(image);
    return TC_OK;
}

static tc_image row_of(const tc_surf_output *output)
{
    return tc_packed_image(output->buffer, (int64_t)output->bytes, 1, 1, TC_U8);
}

static tc_status check_apart(const tc_image *output, const char *name, tc_batch inputs)
{
    for (size_t i = 0; i < inputs.count; i++) {
        const tc_image input = tc_batch_image(inputs, i);
        TC_TRY(tc_check_writable(tc_batch_list(output, 1), name, tc_batch_list(&input, 1)));
    }
    return TC_OK;
}

tc_status tc_surf_check_outputs(const tc_surf_output *outputs, size_t count, tc_batch images,
                                tc_batch masks)
{
    for (size_t i = 0; i < count; i++) {
        if (outputs[i].bytes == 0)
            continue;
        TC_TRY(tc_check_buffer(outputs[i].buffer, sizeof(float), outputs[i].name));
        const tc_image row = row_of(&outputs[i]);
        TC_TRY(check_apart(&row, outputs[i].name, images));
        TC_TRY(check_apart(&row, outputs[i].name, masks));
        for (size_t j = 0; j < i; j++) {
            const tc_image other = row_of(&outputs[j]);
            if (check_apart(&row, outputs[i].name, tc_batch_list(&other, 1)) != TC_OK)
                return TC_FAIL(TC_ERR_ARGUMENT, "%s overlaps %s", outputs[i].name, outputs[j].name);
        }
    }
    return TC_OK;
}
