#include "harness.h"

static tc_status resize_on_device(tc_test *t, tc_context *ctx, const tc_image *src,
                                  const tc_image *dst)
{
    tc_image placed_src, placed_dst;
    TC_TRY(tc_test_on_device(t, src, &placed_src));
    TC_TRY(tc_test_on_device(t, dst, &placed_dst));
    TC_TRY(tc_resize_area(ctx, &placed_src, nullptr, &placed_dst));
    return tc_on_host(placed_dst.pixels) ? TC_OK : tc_copy_image(ctx, &placed_dst, dst);
}

static double value_at(const tc_image *image, int64_t i, int64_t y)
{
    const void *row = tc_row(image, y);
    return image->type == TC_U8    ? (double)((const tc_u8 *)row)[i]
           : image->type == TC_U16 ? (double)((const tc_u16 *)row)[i]
                                   : (double)((const float *)row)[i];
}

/* The part of a cell that a pixel covers. */
static double share(int64_t pixel, int64_t pixels, int64_t cell, int64_t cells)
{
    const int64_t start = TC_MAX(pixel * cells, cell * pixels),
                  end = TC_MIN((pixel + 1) * cells, (cell + 1) * pixels);
    return (double)TC_MAX(end - start, 0) / (double)pixels;
}

static double mean_under(const tc_image *src, const tc_image *dst, int64_t i, int64_t y)
{
    const int64_t x = i / dst->channels, channel = i % dst->channels;
    double mean = 0;
    for (int64_t row = y * src->height / dst->height; row * dst->height < (y + 1) * src->height;
         row++)
        for (int64_t column = x * src->width / dst->width;
             column * dst->width < (x + 1) * src->width; column++)
            mean += value_at(src, column * src->channels + channel, row) *
                    share(row, src->height, y, dst->height) *
                    share(column, src->width, x, dst->width);
    return mean;
}

static tc_status expect_means(tc_test *t, const tc_image *src, const tc_image *dst)
{
    double worst = 0;
    for (int64_t y = 0; y < dst->height; y++)
        for (int64_t i = 0; i < dst->width * dst->channels; i++) {
            const double error = fabs(value_at(dst, i, y) - mean_under(src, dst, i, y));
            worst = error > worst || isnan(error) ? error : worst;
        }
    TC_EXPECT(worst <= (src->type == TC_U8    ? 0.501
                        : src->type == TC_U16 ? 0.6
                                              : 1e-3),
              "%s, %d x %d to %d x %d is off by %g", tc_type_name(src->type), (int)src->width,
              (int)src->height, (int)dst->width, (int)dst->height, worst);
    return TC_OK;
}

static tc_status check_means(tc_test *t, tc_context *ctx, const int shape[5], tc_type type)
{
    const tc_image src = tc_test_noise(t, shape[0], shape[1], shape[4], type);
    const tc_image dst = tc_test_noise(t, shape[2], shape[3], shape[4], type);
    TC_TRY(resize_on_device(t, ctx, &src, &dst));
    return expect_means(t, &src, &dst);
}

TC_TEST(resize_gives_the_means_and_stays_within_its_images)
{
    /* The source's size, the output's, and the channels. */
    static const int shapes[][5] = {
        {1, 1, 3, 2, 1},    {134, 4, 67, 2, 1}, {50, 4, 25, 2, 3},   {111, 6, 37, 2, 1},
        {64, 9, 16, 3, 4},  {71, 19, 30, 7, 3}, {9, 5, 70, 17, 1},   {35, 50, 9, 2, 1},
        {150, 70, 1, 1, 1}, {7, 5, 3, 2, 19},   {66, 40, 44, 25, 3}, {300, 9, 37, 4, 1},
        {115, 5, 17, 2, 1}, {90, 38, 70, 2, 1}, {96, 6, 32, 2, 3},   {64, 8, 16, 2, 1},
        {99, 22, 9, 2, 3},  {80, 40, 4, 2, 1},  {52, 4, 26, 2, 3},   {28, 4, 14, 2, 4},
    };
    for (size_t i = 0; i < TC_COUNT(shapes); i++) {
        TC_TRY(check_means(t, ctx, shapes[i], TC_U8));
        TC_TRY(check_means(t, ctx, shapes[i], TC_U16));
        TC_TRY(check_means(t, ctx, shapes[i], TC_F32));
    }
    return TC_OK;
}

TC_TEST(resize_takes_a_list_of_separate_buffers)
{
    enum { COUNT = 26 };
    tc_image src[COUNT], dst[COUNT], placed_src[COUNT], placed_dst[COUNT];
    for (int i = 0; i < COUNT; i++) {
        src[i] = tc_test_noise(t, 3 + i, 2 + i % 3 * 13, 1, TC_U8);
        dst[i] = tc_test_noise(t, 1 + i % 4, 2, 1, TC_U8);
        TC_TRY(tc_test_on_device(t, &src[i], &placed_src[i]));
        TC_TRY(tc_test_on_device(t, &dst[i], &placed_dst[i]));
    }
    TC_TRY(tc_resize_area_batch(ctx, tc_batch_list(placed_src, COUNT), nullptr,
                                tc_batch_list(placed_dst, COUNT)));
    for (int i = 0; i < COUNT; i++) {
        if (!tc_on_host(placed_dst[i].pixels))
            TC_TRY(tc_copy_image(ctx, &placed_dst[i], &dst[i]));
        TC_TRY(expect_means(t, &src[i], &dst[i]));
    }
    return TC_OK;
}

TC_FAULT_TEST(resize_survives_faults)
{
    const tc_image src[] = {tc_test_noise(t, 70, 2, 1, TC_U8), tc_test_noise(t, 2, 1, 1, TC_U8)};
    const tc_image dst[] = {tc_test_noise(t, 1, 1, 1, TC_U8), tc_test_noise(t, 1, 70, 1, TC_U8)};
    TC_TRY(tc_resize_area_batch(ctx, tc_batch_list(src, 2), nullptr, tc_batch_list(dst, 2)));
    for (int i = 0; i < 2; i++)
        TC_TRY(expect_means(t, &src[i], &dst[i]));
    return TC_OK;
}

TC_TEST(resize_reads_rows_stored_upwards)
{
    tc_u8 pixels[4][32], halved[2][16];
    for (int y = 0; y < 4; y++)
        memset(pixels[y], 10 * y, sizeof pixels[y]);
    tc_image src = tc_packed_image(tc_host_buffer(pixels[3]), 32, 4, 1, TC_U8);
    src.stride = -src.stride;
    const tc_image dst = tc_packed_image(tc_host_buffer(halved), 16, 2, 1, TC_U8);
    TC_TRY(tc_resize_area(ctx, &src, nullptr, &dst));
    TC_EXPECT(halved[0][15] == 25 && halved[1][0] == 5, "the rows are %d and %d", halved[0][15],
              halved[1][0]);
    return TC_OK;
}

TC_TEST(resize_refuses_bad_arguments)
{
    const tc_image src = tc_test_noise(t, 4, 4, 1, TC_U8), dst = tc_test_noise(t, 2, 2, 1, TC_U8);
    const tc_image colour = tc_test_noise(t, 2, 2, 3, TC_U8),
                   wide = tc_test_noise(t, 2, 2, 1, TC_S32);
    const tc_image empty = tc_packed_image(src.pixels, 0, 4, 1, TC_U8);
    TC_EXPECT_REFUSAL(tc_resize_area(nullptr, &src, nullptr, &dst), TC_ERR_ARGUMENT, "ctx");
    TC_EXPECT_REFUSAL(tc_resize_area(ctx, &src, nullptr, nullptr), TC_ERR_ARGUMENT, "dst");
    TC_EXPECT_REFUSAL(tc_resize_area(ctx, &empty, nullptr, &dst), TC_ERR_ARGUMENT, "empty");
    TC_EXPECT_REFUSAL(tc_resize_area(ctx, &src, nullptr, &src), TC_ERR_ARGUMENT, "overlaps");
    TC_EXPECT_REFUSAL(tc_resize_area(ctx, &src, nullptr, &colour), TC_ERR_ARGUMENT, "3 channels");
    TC_EXPECT_REFUSAL(tc_resize_area(ctx, &wide, nullptr, &dst), TC_ERR_TYPE, "s32");

    static const tc_resize_options bad[] = {{0.5, 0}, {NAN, 0.5}, {-0.5, 0.5}, {0.75, 0.5}};
    for (size_t i = 0; i < TC_COUNT(bad); i++)
        TC_EXPECT_REFUSAL(tc_resize_area(ctx, &src, &bad[i], &dst), TC_ERR_ARGUMENT,
                          i ? "fx" : "fy");
    const tc_resize_options huge = {1e300, 0.5};
    TC_EXPECT_REFUSAL(tc_resize_area(ctx, &src, &huge, &dst), TC_ERR_LIMIT, "limit");
    return TC_OK;
}
