/* Every operation, on small images, with parameters that are ordinary or absurd. A call may succeed
 * or give a message; it may not crash, hang or take much memory. TERCEL_DEVICE picks the device. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <tercel/tercel.h>

#include "core/portable.h"

constexpr int MAX_SIDE = 97;
constexpr int MAX_BLOCKS = 8;
constexpr double MAX_OUTPUT_FLOATS = 4e6;

typedef struct input {
    const uint8_t *bytes;
    size_t left;
    tc_context *ctx;
    void *blocks[MAX_BLOCKS];
    int block_count;
} input;

static unsigned below(input *in, unsigned limit)
{
    if (in->left == 0)
        return 0;
    in->left--;
    return *in->bytes++ % limit;
}

/* Mostly `usual`, so that one absurd value at a time gets past the checks of the others. */
static int32_t integer(input *in, int32_t usual)
{
    static const int32_t absurd[] = {-1, -8, 1 << 27, 1 << 30, INT32_MAX, INT32_MAX - 1, INT32_MIN};
    const unsigned choice = below(in, 8);
    if (choice == 7)
        return absurd[below(in, TC_COUNT(absurd))];
    return choice == 6 ? (int32_t)below(in, 40) : usual;
}

static double real(input *in, double usual)
{
    static const double absurd[] = {0,     -0.0, -1,    1.0000001, 0.9999999, 1e-45,    1e-300,
                                    1e-20, 1e30, -1e30, 1e300,     NAN,       INFINITY, -INFINITY};
    const unsigned choice = below(in, 8);
    if (choice == 7)
        return absurd[below(in, TC_COUNT(absurd))];
    return choice == 6 ? below(in, 256) / 16.0 : usual;
}

/* Of exactly that size, so that AddressSanitizer sees any overrun. */
static void *block(input *in, size_t bytes)
{
    return in->blocks[in->block_count++] = malloc(TC_MAX(bytes, 1));
}

static tc_image image_of(input *in, int64_t width, int64_t height, int channels, tc_type type)
{
    tc_image image = tc_packed_image(tc_host_buffer(nullptr), width, height, channels, type);
    const int64_t row_bytes = image.stride, skew = below(in, 4);
    image.stride += below(in, 4);
    const size_t bytes = height ? (size_t)(skew + (height - 1) * image.stride + row_bytes) : 0;
    uint8_t *pixels = block(in, bytes);
    uint32_t state = below(in, 256);
    const unsigned levels = below(in, 256);
    for (size_t i = 0; i < bytes; i++)
        pixels[i] = (uint8_t)((state = state * 1664525 + 1013904223) >> 24 & ~levels);
    image.pixels = (tc_buffer){.data = pixels, .offset = skew};
    /* None of these describes memory that could exist. */
    static const int64_t impossible[] = {INT64_MIN, INT64_MAX, (int64_t)1 << 60};
    int64_t *const fields[] = {&image.width, &image.height, &image.stride, &image.pixels.offset};
    const unsigned choice = below(in, 64);
    if (choice >= 60) {
        *fields[choice - 60] = impossible[below(in, TC_COUNT(impossible))];
    } else if (choice >= 50 && height > 0) {
        image.pixels.offset += (height - 1) * image.stride;
        image.stride = -image.stride;
    }
    return image;
}

static tc_image any_image(input *in)
{
    const int64_t width = below(in, MAX_SIDE), height = below(in, MAX_SIDE);
    const int channels = 1 + (int)below(in, 5);
    return image_of(in, width, height, channels, (tc_type)below(in, TC_TYPE_COUNT + 1));
}

static tc_image image_like(input *in, const tc_image *like, int extra, int channels, tc_type type)
{
    return image_of(in, TC_CLAMP(like->width, 0, MAX_SIDE) + extra,
                    TC_CLAMP(like->height, 0, MAX_SIDE) + extra, channels, type);
}

static tc_status measure(input *in, const tc_image *image)
{
    const tc_image mask = image_like(in, image, 0, 1, TC_U8);
    const tc_image other = image_like(in, image, 0, image->channels, image->type);
    const tc_image *maybe_mask = below(in, 2) ? &mask : nullptr;
    const tc_image *maybe_other = below(in, 2) ? &other : nullptr;
    const tc_norm_options norm_options = {(tc_norm_kind)below(in, 5), below(in, 2)};
    const tc_moments_options moments_options = {below(in, 2)};
    tc_storage regions = {};
    switch (below(in, 4)) {
    case 0:
        return tc_norm(in->ctx, image, maybe_other, maybe_mask, &norm_options, &(double){});
    case 1:
        return tc_min_max(in->ctx, image, maybe_mask, &(tc_extremes){});
    case 2:
        return tc_moments(in->ctx, image, maybe_mask, &moments_options, &(tc_moment_set){});
    default:;
        const tc_status status = tc_label_moments(
            in->ctx, image, maybe_mask ? maybe_mask : maybe_other, &regions, &(size_t){});
        tc_storage_release(nullptr, &regions);
        return status;
    }
}

static tc_status resize(input *in, const tc_image *image)
{
    const tc_resize_options options = {real(in, 0), real(in, 0)};
    int64_t width = below(in, MAX_SIDE), height = below(in, MAX_SIDE);
    tc_resize_area_size(image, &options, &width, &height);
    const tc_image dst =
        image_of(in, TC_MIN(width, 1000), TC_MIN(height, 1000), image->channels, image->type);
    return tc_resize_area(in->ctx, image, &options, &dst);
}

static tc_status integrate(input *in, const tc_image *image)
{
    const tc_integral_options options = {below(in, 2), below(in, 2)};
    const tc_image sums = image_like(in, image, 1, image->channels, below(in, TC_TYPE_COUNT));
    const tc_image squares = image_like(in, image, 1, image->channels, below(in, TC_TYPE_COUNT));
    return tc_integral(in->ctx, image, &options, below(in, 4) ? &sums : nullptr,
                       below(in, 2) ? &squares : nullptr);
}

static tc_status make_grey(input *in, const tc_image *image)
{
    const tc_image dst = image_like(in, image, 0, 1, image->type);
    return tc_grey(in->ctx, image, (tc_channel_order)below(in, 3), &dst);
}

static tc_hog_size size_near(input *in, int32_t width, int32_t height)
{
    width = integer(in, width);
    return (tc_hog_size){width, integer(in, height)};
}

static tc_grouping any_grouping(input *in)
{
    return (tc_grouping){(tc_grouping_method)below(in, 6), real(in, 2), real(in, 0.2),
                         real(in, 0.3)};
}

static tc_status use_hog(input *in, const tc_image *image, const tc_hog *hog)
{
    const tc_hog_point locations[] = {{integer(in, 3), integer(in, 5)}, {integer(in, 0), 0}};
    const tc_hog_search search = {
        .scan = {size_near(in, 8, 8), size_near(in, 0, 0), locations, below(in, 8) == 7 ? 2 : 0,
                 (tc_channel_order)below(in, 3)},
        .threshold = real(in, 0),
        .scale = real(in, 1.3),
        .grouping = any_grouping(in),
        .trim = below(in, 2),
        .margin = size_near(in, 0, 0),
        .clip = below(in, 2),
    };
    if (below(in, 2)) {
        tc_storage boxes = {};
        const tc_status status = tc_hog_detect(in->ctx, hog, image, &search, &boxes, &(size_t){});
        tc_storage_release(nullptr, &boxes);
        return status;
    }
    tc_hog_grid grid = {};
    tc_hog_window_grid(hog, image->width, image->height, &search.scan, &grid);
    const double floats =
        (double)grid.columns * (double)grid.rows * (double)tc_hog_descriptor_length(hog);
    if (floats > MAX_OUTPUT_FLOATS)
        return TC_OK;
    const tc_buffer out = tc_host_buffer(block(in, (size_t)floats * sizeof(float)));
    return tc_hog_compute(in->ctx, hog, image, &search.scan, (tc_hog_layout)below(in, 3), out);
}

static tc_status run_hog(input *in, const tc_image *image)
{
    const int32_t cell = below(in, 2) ? 8 : 1 + (int32_t)below(in, 8);
    tc_hog_params params = tc_hog_defaults();
    params.window = size_near(in, 3 * cell, 4 * cell);
    params.block = size_near(in, 2 * cell, 2 * cell);
    params.block_stride = size_near(in, cell, cell);
    params.cell = size_near(in, cell, cell);
    params.bins = integer(in, params.bins);
    params.signed_gradient = below(in, 2);
    params.sigma = real(in, 0);
    params.clip = real(in, params.clip);
    params.max_levels = integer(in, params.max_levels);
    tc_hog *hog = nullptr;
    tc_status status = tc_hog_create(&params, nullptr, 0, &hog);
    const size_t length = status == TC_OK ? tc_hog_descriptor_length(hog) : 0;
    tc_hog_destroy(hog);
    if (status != TC_OK || length > 20000)
        return status;
    float *weights = block(in, length * sizeof *weights);
    const float weight = (float)real(in, 0.01);
    for (size_t i = 0; i < length; i++)
        weights[i] = weight;
    if ((status = tc_hog_create(&params, weights, length, &hog)) != TC_OK)
        return status;
    status = use_hog(in, image, hog);
    tc_hog_destroy(hog);
    return status;
}

static tc_status group_boxes(input *in, [[maybe_unused]] const tc_image *image)
{
    size_t count = below(in, 12);
    tc_box *boxes = block(in, count * sizeof *boxes);
    for (size_t i = 0; i < count; i++)
        boxes[i] =
            (tc_box){integer(in, 5), integer(in, 5), integer(in, 30), integer(in, 60), real(in, 1)};
    const tc_grouping grouping = any_grouping(in);
    return tc_group_boxes(in->ctx, &grouping, boxes, &count);
}

static tc_status run_surf(input *in, const tc_image *image)
{
    const tc_surf_options options = {
        .threshold = (float)real(in, 100),
        .octaves = integer(in, 4),
        .layers = integer(in, 3),
        .extended = below(in, 2),
        .upright = below(in, 2),
        .limit = (size_t)integer(in, 0),
        .range = {(float)real(in, 0), (float)real(in, 0)},
    };
    const tc_keypoint keypoint = {
        (float)real(in, 20), (float)real(in, 20), (float)real(in, 15), 0, 0, 0, 0};
    const tc_image mask = image_like(in, image, 0, 1, TC_U8);
    tc_features features = {};
    const tc_status status =
        below(in, 2)
            ? tc_surf_describe(in->ctx, image, tc_host_buffer(&keypoint), 1, &options, &features)
            : tc_surf_extract(in->ctx, image, below(in, 2) ? &mask : nullptr, &options, &features);
    tc_features_release(nullptr, &features);
    return status;
}

static tc_status match(input *in, [[maybe_unused]] const tc_image *image)
{
    const int length = (int)below(in, 70);
    tc_descriptors sets[2];
    for (int i = 0; i < 2; i++) {
        const size_t count = below(in, 40), values = count * (size_t)length;
        float *rows = block(in, values * sizeof *rows);
        for (size_t v = 0; v < values; v++)
            rows[v] = (float)real(in, (double)(v * 37 % 11));
        sets[i] = tc_packed_descriptors(tc_host_buffer(rows), (int64_t)count, length);
    }
    const tc_match_options options = {real(in, 0.75), below(in, 2)};
    tc_storage matches = {};
    const tc_status status = tc_match(in->ctx, &sets[0], &sets[1], &options, &matches, &(size_t){});
    tc_storage_release(nullptr, &matches);
    return status;
}

static tc_status estimate(input *in, [[maybe_unused]] const tc_image *image)
{
    const tc_estimate_options options = {(tc_model)below(in, TC_MODEL_COUNT + 1),
                                         real(in, 3),
                                         real(in, 0.99),
                                         integer(in, 100),
                                         real(in, 1),
                                         0};
    const size_t count = below(in, 16);
    tc_point *points = block(in, 2 * count * sizeof *points);
    for (size_t i = 0; i < 2 * count; i++)
        points[i] =
            (tc_point){real(in, (double)(i % count * 37 % 50)), real(in, (double)(i % count * 9))};
    return tc_estimate_transform(in->ctx, points, points + count, count, &options,
                                 &(tc_transform){}, block(in, count));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static tc_status (*const operations[])(input *, const tc_image *) = {
        measure, resize, integrate, make_grey, run_hog, group_boxes, run_surf, match, estimate};
    input in = {.bytes = data, .left = size};
    /* A new context each time, so that scratch is no larger than the call asks for. */
    if (tc_context_create(below(&in, 4) ? nullptr : "cpu:baseline", &in.ctx) != TC_OK)
        abort();
    const unsigned operation = below(&in, TC_COUNT(operations));
    const tc_image image = any_image(&in);
    const tc_status status = operations[operation](&in, &image);
    if (status == TC_ERR_MEMORY || status == TC_ERR_DEVICE || (status && !*tc_error_message()))
        abort();
    tc_context_destroy(in.ctx);
    while (in.block_count > 0)
        free(in.blocks[--in.block_count]);
    return 0;
}
