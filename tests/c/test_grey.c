#include "harness.h"

static tc_status check_grey(tc_test *t, tc_context *ctx, int width, int channels)
{
    const tc_image src = tc_test_noise(t, width, 3, channels, TC_U8);
    const tc_image dst = tc_test_noise(t, width, 3, 1, TC_U8);
    tc_image placed;
    TC_TRY(tc_test_on_device(t, &src, &placed));
    TC_TRY(tc_grey(ctx, &placed, TC_BGR, &dst));
    for (int y = 0; y < src.height; y++)
        for (int x = 0; x < width; x++) {
            const tc_u8 *pixel = (const tc_u8 *)tc_row(&src, y) + (ptrdiff_t)x * channels;
            const int expected =
                (3735 * pixel[0] + 19235 * pixel[1] + 9798 * pixel[2] + 16384) >> 15;
            TC_EXPECT(((const tc_u8 *)tc_row(&dst, y))[x] == expected,
                      "(%d, %d) of width %d is wrong", x, y, width);
        }
    return TC_OK;
}

TC_TEST(grey_stays_within_its_images)
{
    static const int widths[] = {1, 4, 15, 16, 17, 35};
    for (size_t i = 0; i < TC_COUNT(widths); i++) {
        TC_TRY(check_grey(t, ctx, widths[i], 3));
        TC_TRY(check_grey(t, ctx, widths[i], 4));
    }
    return TC_OK;
}

TC_FAULT_TEST(grey_survives_faults)
{
    return check_grey(t, ctx, 5, 3);
}

TC_TEST(grey_refuses_bad_arguments)
{
    const tc_image src = tc_test_noise(t, 4, 4, 3, TC_U8), dst = tc_test_noise(t, 4, 4, 1, TC_U8);
    const tc_image small = tc_test_noise(t, 2, 4, 1, TC_U8),
                   deep = tc_test_noise(t, 4, 4, 1, TC_U16);
    TC_EXPECT_REFUSAL(tc_grey(ctx, nullptr, TC_BGR, &dst), TC_ERR_ARGUMENT, "src");
    TC_EXPECT_REFUSAL(tc_grey(ctx, &src, (tc_channel_order)7, &dst), TC_ERR_ARGUMENT, "order");
    TC_EXPECT_REFUSAL(tc_grey(ctx, &src, TC_BGR, &small), TC_ERR_ARGUMENT, "2 x 4");
    TC_EXPECT_REFUSAL(tc_grey(ctx, &src, TC_BGR, &deep), TC_ERR_ARGUMENT, "u16");
    return TC_OK;
}
