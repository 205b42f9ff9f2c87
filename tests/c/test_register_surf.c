#include "harness.h"

TC_FAULT_TEST(register_finds_a_shift)
{
    const tc_image field = tc_test_noise(t, 70, 66, 1, TC_U8);
    tc_image whole, a, b;
    TC_TRY(tc_test_on_device(t, &field, &whole));
    TC_TRY(tc_sub_image(&whole, 0, 2, 64, 64, &a));
    TC_TRY(tc_sub_image(&whole, 4, 0, 66, 64, &b));
    tc_register_options options = tc_register_defaults();
    options.surf.threshold = 0;
    options.surf.octaves = 1;
    options.surf.limit = 12;
    options.estimate.model = TC_TRANSLATION;
    tc_storage *matches = tc_test_storage(t, (tc_device){TC_CPU, 0});
    tc_registration found;
    TC_TRY(tc_register(ctx, &a, &b, &options, &found, matches));
    TC_EXPECT(found.transform.found &&
                  hypot(found.transform.matrix[0][2] + 4, found.transform.matrix[1][2] - 2) < 0.01,
              "%zu matches gave no shift, or the wrong one", found.matches);
    size_t inliers = 0;
    for (size_t i = 0; i < found.matches; i++)
        inliers += (size_t)((const tc_correspondence *)matches->buffer.data)[i].inlier;
    TC_EXPECT(inliers == found.transform.inliers, "%zu matches are marked as inliers", inliers);
    return TC_OK;
}

TC_TEST(register_takes_empty_images_and_refuses_null)
{
    const tc_image empty = tc_packed_image(tc_host_buffer(nullptr), 0, 0, 1, TC_U8);
    tc_registration found;
    TC_TRY(tc_register(ctx, &empty, &empty, nullptr, &found, nullptr));
    TC_EXPECT(!found.transform.found && found.matches == 0, "empty images matched");
    TC_EXPECT_REFUSAL(tc_register(ctx, &empty, nullptr, nullptr, &found, nullptr), TC_ERR_ARGUMENT,
                      "b is");
    return TC_OK;
}
