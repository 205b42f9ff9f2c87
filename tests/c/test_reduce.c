#include "harness.h"

static const tc_type types[] = {TC_U8, TC_S16, TC_F64};
static const int widths[] = {1, 7, 16, 37, 130};

static double value_at(const tc_image *image, int64_t index, int64_t y)
{
    const char *row = tc_row(image, y);
    return image->type == TC_U8    ? ((const uint8_t *)row)[index]
           : image->type == TC_S16 ? ((const int16_t *)row)[index]
                                   : ((const double *)row)[index];
}

static tc_image random_mask(tc_test *t, int64_t width, int64_t height)
{
    const tc_image mask = tc_test_noise(t, width, height, 1, TC_U8);
    uint8_t *bytes = tc_row(&mask, 0);
    for (int64_t i = 0; i < width * height; i++)
        bytes[i] &= 0x41;
    return mask;
}

/* The images end against unreadable memory. Leaving out their first column keeps rows apart. */
static tc_status check_window(tc_test *t, tc_context *ctx, tc_type type, int width, int channels,
                              int left)
{
    enum { A, B, MASK, HEIGHT = 3 };
    const tc_image host[] = {tc_test_noise(t, left + width, HEIGHT, channels, type),
                             tc_test_noise(t, left + width, HEIGHT, channels, type),
                             random_mask(t, left + width, HEIGHT)};
    tc_image there[TC_COUNT(host)];
    for (size_t i = 0; i < TC_COUNT(host); i++) {
        TC_TRY(tc_test_on_device(t, &host[i], &there[i]));
        TC_TRY(tc_sub_image(&there[i], left, 0, width, HEIGHT, &there[i]));
    }
    double largest = 0;
    tc_extremes expected = {.max = -INFINITY};
    for (int y = 0; y < HEIGHT; y++) {
        for (int i = left * channels; i < (left + width) * channels; i++) {
            const double a = value_at(&host[A], i, y), b = value_at(&host[B], i, y);
            if (value_at(&host[MASK], i / channels, y) != 0)
                largest = fmax(largest, fabs(a - b));
            if (a > expected.max)
                expected = (tc_extremes){.max = a, .max_x = i / channels - left, .max_y = y};
        }
    }
    double norm = 0;
    tc_extremes found;
    TC_TRY(tc_norm(ctx, &there[A], &there[B], &there[MASK], &(tc_norm_options){TC_NORM_INF, false},
                   &norm));
    TC_TRY(tc_min_max(ctx, &there[A], nullptr, &found));
    TC_EXPECT(norm == largest, "%s, width %d: %g, not %g", tc_type_name(type), width, norm,
              largest);
    TC_EXPECT(found.max == expected.max && found.max_x == expected.max_x &&
                  found.max_y == expected.max_y,
              "%s, width %d: %g at (%d, %d)", tc_type_name(type), width, found.max, found.max_x,
              found.max_y);
    return TC_OK;
}

TC_TEST(reductions_stay_within_their_rows)
{
    for (size_t i = 0; i < TC_COUNT(types) * TC_COUNT(widths); i++) {
        const tc_type type = types[i / TC_COUNT(widths)];
        const int width = widths[i % TC_COUNT(widths)];
        const tc_status status = check_window(t, ctx, type, width, 1, 0);
        if (status == TC_ERR_TYPE && strstr(tc_error_message(), "fp64"))
            continue;
        TC_TRY(status);
        TC_TRY(check_window(t, ctx, type, width, 1, 1));
        TC_TRY(check_window(t, ctx, type, width, 2 + (int)i % 2, (int)i / 2 % 2));
    }
    return TC_OK;
}

TC_FAULT_TEST(norms_of_a_mixed_batch)
{
    const tc_image images[] = {tc_test_noise(t, 3, 2, 1, TC_U8),
                               tc_test_noise(t, 400, 330, 1, TC_U8)};
    double norms[TC_COUNT(images)];
    TC_TRY(tc_norm_batch(ctx, tc_batch_list(images, TC_COUNT(images)), (tc_batch){}, (tc_batch){},
                         &(tc_norm_options){TC_NORM_L1, false}, tc_host_buffer(norms)));
    for (size_t i = 0; i < TC_COUNT(images); i++) {
        double sum = 0;
        for (int64_t k = 0; k < images[i].width * images[i].height; k++)
            sum += value_at(&images[i], k, 0);
        TC_EXPECT(norms[i] == sum, "image %zu: %g, not %g", i, norms[i], sum);
    }
    return TC_OK;
}

TC_TEST(reductions_refuse_bad_arguments)
{
    const tc_image grey = tc_test_noise(t, 4, 4, 1, TC_U8),
                   colour = tc_test_noise(t, 4, 4, 3, TC_U8);
    const tc_image wide = tc_test_noise(t, 4, 4, 1, TC_S64);
    const tc_norm_options unknown = {(tc_norm_kind)9, false}, relative = {TC_NORM_L1, true};
    double norm = 0;
    tc_extremes found;
    TC_EXPECT_REFUSAL(tc_norm(nullptr, &grey, nullptr, nullptr, nullptr, &norm), TC_ERR_ARGUMENT,
                      "ctx");
    TC_EXPECT_REFUSAL(tc_norm(ctx, nullptr, nullptr, nullptr, nullptr, &norm), TC_ERR_ARGUMENT,
                      "a is null");
    TC_EXPECT_REFUSAL(tc_norm(ctx, &grey, nullptr, nullptr, nullptr, nullptr), TC_ERR_ARGUMENT,
                      "out");
    TC_EXPECT_REFUSAL(tc_norm(ctx, &grey, &colour, nullptr, nullptr, &norm), TC_ERR_ARGUMENT,
                      "3 channels");
    TC_EXPECT_REFUSAL(tc_norm(ctx, &grey, nullptr, nullptr, &unknown, &norm), TC_ERR_ARGUMENT,
                      "kind");
    TC_EXPECT_REFUSAL(tc_norm(ctx, &grey, nullptr, nullptr, &relative, &norm), TC_ERR_ARGUMENT,
                      "needs b");
    TC_EXPECT_REFUSAL(tc_min_max(ctx, &wide, nullptr, &found), TC_ERR_TYPE, "s64");
    TC_EXPECT_REFUSAL(tc_min_max(ctx, &grey, nullptr, nullptr), TC_ERR_ARGUMENT, "out");
    return TC_OK;
}
