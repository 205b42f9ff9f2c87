#include "harness.h"

#ifndef TC_WITHOUT_SURF

/* The library grows copies of the test's storage; they go back for the test to free. */
typedef struct held_features {
    tc_features features;
    tc_storage *keypoints, *descriptors;
} held_features;

static held_features new_features(tc_test *t, tc_device device)
{
    tc_storage *keypoints = tc_test_storage(t, device), *descriptors = tc_test_storage(t, device);
    return (held_features){{*keypoints, *descriptors, 0, 0}, keypoints, descriptors};
}

static tc_status hold(held_features *held, tc_status status)
{
    *held->keypoints = held->features.keypoints;
    *held->descriptors = held->features.descriptors;
    return status;
}

static const tc_device host = {TC_CPU, 0};

static tc_status expect_unit_descriptors(tc_test *t, const tc_features *features)
{
    const float *values = tc_host_pointer(features->descriptors.buffer);
    for (size_t i = 0; i < features->count; i++) {
        float squares = 0;
        for (int k = 0; k < features->length; k++, values++)
            squares += *values * *values;
        TC_EXPECT(fabsf(squares - 1) < 1e-4f, "descriptor %zu has squares of %g", i, squares);
    }
    return TC_OK;
}

TC_FAULT_TEST(surf_extracts_from_a_masked_colour_image)
{
    const tc_image image = tc_test_noise(t, 45, 43, 3, TC_U16),
                   mask = tc_test_noise(t, 45, 43, 1, TC_U8);
    tc_surf_options options = tc_surf_defaults();
    options.threshold = 0;
    options.layers = 1;
    options.limit = 2;
    held_features held = new_features(t, host);
    TC_TRY(hold(&held, tc_surf_extract(ctx, &image, &mask, &options, &held.features)));
    TC_EXPECT(held.features.count > 0 && held.features.count <= 2, "%zu keypoints",
              held.features.count);
    return expect_unit_descriptors(t, &held.features);
}

TC_TEST(surf_reads_only_the_rows_of_each_image)
{
    tc_image images[] = {tc_test_noise(t, 67, 53, 1, TC_U8), tc_test_noise(t, 1, 9, 1, TC_U8),
                         tc_test_noise(t, 23, 61, 1, TC_U8)};
    tc_surf_options options = tc_surf_defaults();
    options.limit = 5;
    options.extended = true;
    held_features batch = new_features(t, host), alone = new_features(t, host);
    size_t counts[TC_COUNT(images)];
    TC_TRY(hold(&batch, tc_surf_extract_batch(ctx, tc_batch_list(images, TC_COUNT(images)),
                                              (tc_batch){}, &options, &batch.features, counts)));
    TC_EXPECT(counts[0] == 5 && counts[1] == 0, "counts of %zu and %zu", counts[0], counts[1]);
    TC_TRY(expect_unit_descriptors(t, &batch.features));

    TC_TRY(tc_test_on_device(t, &images[0], &images[1]));
    TC_TRY(hold(&alone, tc_surf_detect(ctx, &images[1], nullptr, &options, &alone.features)));
    TC_EXPECT(alone.features.count == 5 && alone.features.length == 0, "detect gave other counts");
    const tc_keypoint *first = alone.features.keypoints.buffer.data;
    const tc_keypoint *second = batch.features.keypoints.buffer.data;
    for (size_t i = 0; i < 5; i++)
        TC_EXPECT(first[i].x == second[i].x && first[i].angle == second[i].angle, "%zu differs", i);
    return TC_OK;
}

TC_TEST(surf_describes_windows_that_leave_the_image)
{
    const tc_image image = tc_test_noise(t, 30, 29, 1, TC_U8);
    const tc_keypoint given[] = {
        {.x = 0.5f, .y = 28, .size = 4},
        {.x = 31, .y = -2, .size = 15},
        {.x = 1e30f, .y = 5, .size = 15},
        {.x = 14, .y = 14, .size = 47},
    };
    held_features held = new_features(t, host);
    TC_TRY(hold(&held, tc_surf_describe(ctx, &image, tc_host_buffer(given), TC_COUNT(given),
                                        nullptr, &held.features)));
    TC_EXPECT(held.features.count == 3, "%zu keypoints were kept", held.features.count);
    return expect_unit_descriptors(t, &held.features);
}

TC_TEST(surf_writes_no_more_than_the_capacity)
{
    const tc_image image = tc_test_noise(t, 50, 50, 1, TC_U8);
    const size_t capacity = 2;
    tc_keypoint *keypoints = tc_test_memory(t, capacity * sizeof *keypoints, sizeof(float));
    float *descriptors = tc_test_memory(t, capacity * 64 * sizeof *descriptors, sizeof(float));
    uint32_t count = 0;
    TC_TRY(tc_surf_extract_into(ctx, tc_batch_list(&image, 1), (tc_batch){}, nullptr, capacity,
                                tc_host_buffer(keypoints), tc_host_buffer(descriptors),
                                tc_host_buffer(&count)));
    TC_EXPECT(count > capacity, "only %u keypoints were counted", count);
    return TC_OK;
}

TC_TEST(surf_refuses_bad_arguments)
{
    const tc_image image = tc_test_noise(t, 30, 30, 1, TC_U8);
    const tc_batch one = tc_batch_list(&image, 1), none = {};
    const tc_buffer null = {};
    tc_features features = {};
    TC_EXPECT_REFUSAL(tc_surf_detect(nullptr, &image, nullptr, nullptr, &features), TC_ERR_ARGUMENT,
                      "ctx");
    TC_EXPECT_REFUSAL(tc_surf_detect(ctx, nullptr, nullptr, nullptr, &features), TC_ERR_ARGUMENT,
                      "image");
    TC_EXPECT_REFUSAL(tc_surf_extract(ctx, &image, nullptr, nullptr, nullptr), TC_ERR_ARGUMENT,
                      "features");
    TC_EXPECT_REFUSAL(tc_surf_detect_batch(ctx, one, none, nullptr, &features, nullptr),
                      TC_ERR_ARGUMENT, "counts");
    TC_EXPECT_REFUSAL(tc_surf_describe(ctx, &image, null, 1, nullptr, &features), TC_ERR_ARGUMENT,
                      "keypoints");
    TC_EXPECT_REFUSAL(tc_surf_describe(ctx, &image, image.pixels, SIZE_MAX, nullptr, &features),
                      TC_ERR_LIMIT, "keypoints");
    TC_EXPECT_REFUSAL(tc_surf_extract_into(ctx, one, none, nullptr, 0, null, null, null),
                      TC_ERR_ARGUMENT, "counts");
    const tc_buffer memory = tc_host_buffer(tc_test_memory(t, 1024, sizeof(float)));
    TC_EXPECT_REFUSAL(tc_surf_extract_into(ctx, one, none, nullptr, 1, tc_buffer_at(memory, 4),
                                           tc_buffer_at(memory, 8), memory),
                      TC_ERR_ARGUMENT, "descriptors overlaps keypoints");
    TC_EXPECT_REFUSAL(tc_surf_range(ctx, one, nullptr), TC_ERR_ARGUMENT, "range");
    return TC_OK;
}

/* The images claim far more memory than there is, so any work on them would fault. */
TC_TEST(surf_refuses_what_is_past_its_limits)
{
    const tc_buffer pixels = tc_test_noise(t, 1, 1, 1, TC_U8).pixels;
    const tc_image too_large = tc_packed_image(pixels, 70000, 70000, 1, TC_U8);
    const tc_image large = tc_packed_image(pixels, 20000, 20000, 1, TC_U8);
    const tc_keypoint vast = {.x = 9000, .y = 9000, .size = TC_SURF_MAX_SIZE + 1};
    tc_surf_options options = tc_surf_defaults();
    options.octaves = 1000;
    tc_features features = {};
    TC_EXPECT_REFUSAL(tc_surf_detect(ctx, &too_large, nullptr, nullptr, &features), TC_ERR_LIMIT,
                      "pixels");
    TC_EXPECT_REFUSAL(tc_surf_detect(ctx, &large, nullptr, &options, &features), TC_ERR_LIMIT,
                      "filter");
    TC_EXPECT_REFUSAL(tc_surf_describe(ctx, &large, tc_host_buffer(&vast), 1, nullptr, &features),
                      TC_ERR_LIMIT, "size");
    return TC_OK;
}

#endif
