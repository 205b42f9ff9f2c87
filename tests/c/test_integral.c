#include "harness.h"

/* Takes a u8 image's u32 table on the test's device, and compares every entry. */
static tc_status check_table(tc_test *t, tc_context *ctx, int width, int height, int channels)
{
    const tc_image src = tc_test_noise(t, width, height, channels, TC_U8);
    const tc_image table = tc_test_noise(t, width + 1, height + 1, channels, TC_U32);
    tc_image placed_src, placed_table;
    TC_TRY(tc_test_on_device(t, &src, &placed_src));
    TC_TRY(tc_test_on_device(t, &table, &placed_table));
    TC_TRY(tc_integral(ctx, &placed_src, nullptr, &placed_table, nullptr));
    if (!tc_on_host(placed_table.pixels))
        TC_TRY(tc_copy_image(ctx, &placed_table, &table));

    for (int y = 0; y <= height; y++)
        for (int i = 0; i < (width + 1) * channels; i++) {
            const tc_u32 *row = tc_row(&table, y);
            tc_u32 expected = 0;
            if (y > 0 && i >= channels) {
                const tc_u32 *above = tc_row(&table, y - 1);
                const tc_u8 *pixels = tc_row(&src, y - 1);
                expected =
                    pixels[i - channels] + row[i - channels] + above[i] - above[i - channels];
            }
            TC_EXPECT(row[i] == expected, "%d x %d x %d: value %d of row %d is %u, not %u", width,
                      height, channels, i, y, row[i], expected);
        }
    return TC_OK;
}

TC_TEST(integral_stays_within_its_images)
{
    static const int shapes[][3] = {{1, 1, 1},  {33, 3, 1}, {260, 34, 1},
                                    {90, 2, 3}, {5, 3, 9},  {2, 1400, 1}};
    for (size_t i = 0; i < TC_COUNT(shapes); i++)
        TC_TRY(check_table(t, ctx, shapes[i][0], shapes[i][1], shapes[i][2]));
    return TC_OK;
}

TC_FAULT_TEST(integral_survives_faults)
{
    return check_table(t, ctx, 3, 65, 1);
}

TC_TEST(integral_fills_both_tables)
{
    const tc_u8 pixels[] = {1, 2, 3, 200};
    double sums[9], squares[9];
    const tc_image src = tc_packed_image(tc_host_buffer(pixels), 2, 2, 1, TC_U8);
    const tc_image of_sums = tc_packed_image(tc_host_buffer(sums), 3, 3, 1, TC_F64);
    const tc_image of_squares = tc_packed_image(tc_host_buffer(squares), 3, 3, 1, TC_F64);
    TC_TRY(tc_integral(ctx, &src, nullptr, &of_sums, &of_squares));
    TC_EXPECT(sums[8] == 206 && squares[8] == 40014, "the totals are %g and %g", sums[8],
              squares[8]);
    return TC_OK;
}

TC_TEST(integral_refuses_bad_arguments)
{
    const tc_image src = tc_test_noise(t, 4, 4, 1, TC_U8),
                   table = tc_test_noise(t, 5, 5, 1, TC_S32);
    const tc_image small = tc_test_noise(t, 4, 4, 1, TC_S32);
    TC_EXPECT_REFUSAL(tc_integral(nullptr, &src, nullptr, &table, nullptr), TC_ERR_ARGUMENT, "ctx");
    TC_EXPECT_REFUSAL(tc_integral(ctx, nullptr, nullptr, &table, nullptr), TC_ERR_ARGUMENT, "src");
    TC_EXPECT_REFUSAL(tc_integral(ctx, &src, nullptr, nullptr, nullptr), TC_ERR_ARGUMENT,
                      "left out");
    TC_EXPECT_REFUSAL(tc_integral(ctx, &src, nullptr, &small, nullptr), TC_ERR_ARGUMENT, "5 x 5");
    TC_EXPECT_REFUSAL(tc_integral(ctx, &src, nullptr, &table, &table), TC_ERR_ARGUMENT, "overlaps");
    TC_EXPECT_REFUSAL(tc_integral(ctx, &small, nullptr, &table, nullptr), TC_ERR_TYPE, "s32");
    return TC_OK;
}
