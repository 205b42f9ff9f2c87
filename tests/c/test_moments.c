#include "harness.h"

/* m21 of the pixels of a u8 image where `where` holds `label`. */
static double m21_of(const tc_image *image, const tc_image *where, unsigned label)
{
    double sum = 0;
    for (int64_t y = 0; y < image->height; y++) {
        const uint8_t *row = tc_row(image, y), *labels = tc_row(where, y);
        for (int64_t x = 0; x < image->width; x++)
            sum += labels[x] == label ? (double)(row[x] * x * x * y) : 0;
    }
    return sum;
}

/* Random labels from 0 to `greatest`, one less than a power of two. */
static tc_image random_labels(tc_test *t, int64_t width, int64_t height, uint8_t greatest)
{
    const tc_image labels = tc_test_noise(t, width, height, 1, TC_U8);
    uint8_t *bytes = tc_row(&labels, 0);
    for (int64_t i = 0; i < width * height; i++)
        bytes[i] &= greatest;
    return labels;
}

static tc_status check_moments(tc_test *t, tc_context *ctx, int64_t width, int64_t height)
{
    const tc_image image = tc_test_noise(t, width, height, 1, TC_U8);
    const tc_image mask = random_labels(t, width, height, 1);
    tc_image image_there, mask_there;
    TC_TRY(tc_test_on_device(t, &image, &image_there));
    TC_TRY(tc_test_on_device(t, &mask, &mask_there));
    tc_moment_set moments;
    TC_TRY(tc_moments(ctx, &image_there, &mask_there, nullptr, &moments));
    TC_EXPECT(moments.m21 == m21_of(&image, &mask, 1), "width %d: m21 is %g", (int)width,
              moments.m21);
    return TC_OK;
}

TC_TEST(moments_stay_within_their_rows)
{
    static const int sizes[][2] = {{1, 1}, {15, 8}, {32, 16}, {67, 9}, {2, 2100}};
    for (size_t i = 0; i < TC_COUNT(sizes); i++)
        TC_TRY(check_moments(t, ctx, sizes[i][0], sizes[i][1]));
    return TC_OK;
}

TC_FAULT_TEST(moments_of_a_small_image)
{
    return check_moments(t, ctx, 5, 3);
}

static tc_status check_labels(tc_test *t, tc_context *ctx, int64_t width, int64_t height,
                              uint8_t greatest)
{
    const tc_image labels = random_labels(t, width, height, greatest);
    const tc_image intensity = tc_test_noise(t, width, height, 1, TC_U8);
    tc_storage *storage = tc_test_storage(t, (tc_device){TC_CPU, 0});
    size_t count = 0;
    TC_TRY(tc_label_moments(ctx, &labels, &intensity, storage, &count));
    TC_EXPECT(count == greatest, "%zu regions", count);
    const tc_region *regions = tc_host_pointer(storage->buffer);
    for (unsigned label = 1; label <= greatest; label++) {
        const tc_region *region = &regions[label - 1];
        TC_EXPECT(region->label == label &&
                      region->moments.m21 == m21_of(&intensity, &labels, label),
                  "region %u differs", label);
    }
    return TC_OK;
}

TC_TEST(labels_of_several_tiles)
{
    return check_labels(t, ctx, 67, 70, 255);
}

TC_FAULT_TEST(labels_of_a_small_image)
{
    return check_labels(t, ctx, 9, 8, 3);
}

TC_TEST(labels_leave_a_room_that_is_too_small_alone)
{
    const tc_image labels = random_labels(t, 40, 30, 63);
    tc_region *room = tc_test_memory(t, 2 * sizeof *room, sizeof(double));
    int64_t count = 0;
    TC_TRY(tc_label_moments_async(ctx, tc_batch_list(&labels, 1), (tc_batch){},
                                  tc_host_buffer(room), 2, tc_host_buffer(&count)));
    TC_EXPECT(count >= 63 && room->area == 0, "the count is %d", (int)count);
    return TC_OK;
}

TC_TEST(moments_refuse_bad_arguments)
{
    const tc_image grey = tc_test_noise(t, 4, 4, 1, TC_U8),
                   real = tc_test_noise(t, 4, 4, 1, TC_F32);
    const tc_image endless = tc_packed_image(grey.pixels, TC_MAX_EXTENT, 1, 1, TC_U8);
    tc_storage *storage = tc_test_storage(t, (tc_device){TC_CPU, 0});
    tc_moment_set moments;
    size_t count = 0;
    TC_EXPECT_REFUSAL(tc_moments(ctx, nullptr, nullptr, nullptr, &moments), TC_ERR_ARGUMENT, "src");
    TC_EXPECT_REFUSAL(tc_moments(ctx, &grey, nullptr, nullptr, nullptr), TC_ERR_ARGUMENT, "out");
    TC_EXPECT_REFUSAL(tc_moments(ctx, &endless, nullptr, nullptr, &moments), TC_ERR_LIMIT, "2^116");
    TC_EXPECT_REFUSAL(tc_polygon_moments(nullptr, 3, &moments), TC_ERR_ARGUMENT, "vertices");
    TC_EXPECT_REFUSAL(tc_hu_moments(nullptr), TC_ERR_ARGUMENT, "moments");
    TC_EXPECT_REFUSAL(tc_label_moments(ctx, &real, nullptr, storage, &count), TC_ERR_TYPE, "f32");
    TC_EXPECT_REFUSAL(tc_label_moments(ctx, &grey, nullptr, nullptr, &count), TC_ERR_ARGUMENT,
                      "regions");
    TC_EXPECT_REFUSAL(tc_label_moments(nullptr, &grey, nullptr, storage, &count), TC_ERR_ARGUMENT,
                      "ctx");
    TC_EXPECT_REFUSAL(tc_label_moments_async(ctx, tc_batch_list(&grey, 1), (tc_batch){},
                                             grey.pixels, SIZE_MAX, tc_host_buffer(&count)),
                      TC_ERR_LIMIT, "capacity");
    return TC_OK;
}
