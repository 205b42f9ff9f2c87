#include "harness.h"

TC_FAULT_TEST(estimate_finds_a_shift_with_every_model)
{
    enum { INLIERS = 13, COUNT = 19 };
    tc_point *from = tc_test_memory(t, sizeof *from * COUNT, alignof(tc_point));
    tc_point *to = tc_test_memory(t, sizeof *to * COUNT, alignof(tc_point));
    uint8_t *is_inlier = tc_test_memory(t, COUNT, 1);
    for (int i = 0; i < COUNT; i++) {
        from[i] = (tc_point){tc_test_random(t) % 900, tc_test_random(t) % 900};
        to[i] = (tc_point){from[i].x + 10, i < INLIERS ? from[i].y + 5 : -1000.0 * i * i};
    }
    to[COUNT - 1].x = NAN;
    tc_estimate_options options = tc_estimate_defaults();
    for (int model = 0; model < TC_MODEL_COUNT; model++) {
        TC_TRY(tc_model_from_name(tc_model_name((tc_model)model), &options.model));
        tc_transform found;
        TC_TRY(tc_estimate_transform(ctx, from, to, COUNT, &options, &found, is_inlier));
        TC_EXPECT(found.found && found.inliers == INLIERS && is_inlier[0] && !is_inlier[INLIERS],
                  "model %d has %zu inliers", model, found.inliers);
        TC_EXPECT(hypot(found.matrix[0][2] - 10, found.matrix[1][2] - 5) < 1e-6,
                  "model %d has the wrong shift", model);
    }
    return TC_OK;
}

TC_TEST(estimate_takes_no_pairs_and_refuses_bad_arguments)
{
    tc_transform found;
    TC_TRY(tc_estimate_transform(ctx, nullptr, nullptr, 0, nullptr, &found, nullptr));
    TC_EXPECT(!found.found, "a transform was found");
    const tc_point point = {0, 0};
    TC_EXPECT_REFUSAL(tc_estimate_transform(ctx, &point, nullptr, 1, nullptr, &found, nullptr),
                      TC_ERR_ARGUMENT, "to is null");
    TC_EXPECT_REFUSAL(
        tc_estimate_transform(ctx, &point, &point, SIZE_MAX, nullptr, &found, nullptr),
        TC_ERR_LIMIT, "limit");
    tc_estimate_options options = tc_estimate_defaults();
    options.model = (tc_model)TC_MODEL_COUNT;
    TC_EXPECT_REFUSAL(tc_estimate_transform(ctx, &point, &point, 1, &options, &found, nullptr),
                      TC_ERR_ARGUMENT, "model");
    return TC_OK;
}
