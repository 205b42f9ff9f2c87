#include "harness.h"

static const float *row_of(const tc_image *rows, int64_t index)
{
    return tc_row(rows, index);
}

static double distance_between(const tc_image *a, int64_t i, const tc_image *b, int64_t j)
{
    double sum = 0;
    for (int64_t k = 0; k < a->width; k++)
        sum += pow((double)row_of(a, i)[k] - row_of(b, j)[k], 2);
    return sqrt(sum);
}

/* With `signs`, a descriptor's first value is its sign too. */
static tc_status set_on_device(tc_test *t, const tc_image *host, bool signs, tc_descriptors *set)
{
    tc_image rows;
    TC_TRY(tc_test_on_device(t, host, &rows));
    *set = tc_packed_descriptors(rows.pixels, rows.height, (int)rows.width);
    if (signs) {
        set->signs = set->values;
        set->sign_stride = set->stride;
    }
    return TC_OK;
}

static tc_status check_search(tc_test *t, tc_context *ctx, int queries, int trains, int length,
                              bool signs)
{
    const tc_image a = tc_test_noise(t, length, queries, 1, TC_F32);
    const tc_image b = tc_test_noise(t, length, trains, 1, TC_F32);
    tc_descriptors query, train;
    TC_TRY(set_on_device(t, &a, signs, &query));
    TC_TRY(set_on_device(t, &b, signs, &train));
    tc_neighbours *found = tc_test_memory(t, sizeof *found * queries, alignof(tc_neighbours));
    TC_TRY(tc_nearest(ctx, &query, &train, tc_host_buffer(found)));
    for (int i = 0; i < queries; i++) {
        int nearest = -1;
        for (int j = 0; j < trains; j++) {
            if (signs && (row_of(&a, i)[0] < 0) != (row_of(&b, j)[0] < 0))
                continue;
            if (nearest < 0 ||
                distance_between(&a, i, &b, j) < distance_between(&a, i, &b, nearest))
                nearest = j;
        }
        TC_EXPECT(found[i].index[0] == nearest, "query %d got %d, not %d", i, found[i].index[0],
                  nearest);
    }
    return TC_OK;
}

TC_TEST(nearest_stays_inside_its_sets)
{
    TC_TRY(check_search(t, ctx, 1, 1, 1, false));
    TC_TRY(check_search(t, ctx, 3, 259, 5, true));
    return check_search(t, ctx, 19, 259, 17, true);
}

TC_FAULT_TEST(match_batch_pairs_each_descriptor_with_itself)
{
    const tc_image rows = tc_test_noise(t, 3, 9, 1, TC_F32);
    const tc_descriptors sets[2] = {tc_packed_descriptors(rows.pixels, 0, 3),
                                    tc_packed_descriptors(rows.pixels, 9, 3)};
    const tc_match_options options = {.ratio = 0.5, .cross_check = true};
    tc_storage *matches = tc_test_storage(t, tc_test_device(t));
    size_t found[2];
    TC_TRY(tc_match_batch(ctx, sets, sets, 2, &options, matches, found));
    TC_EXPECT(found[0] == 0 && found[1] == 9, "found %zu and %zu", found[0], found[1]);
    tc_match_pair pairs[9];
    TC_TRY(tc_copy(ctx, matches->buffer, tc_host_buffer(pairs), sizeof pairs));
    for (int i = 0; i < 9; i++)
        TC_EXPECT(pairs[i].query == i && pairs[i].train == i && pairs[i].distance == 0,
                  "match %d is wrong", i);
    return TC_OK;
}

TC_TEST(nearest_refuses_bad_sets)
{
    float values[8] = {};
    tc_neighbours found[2];
    const tc_buffer out = tc_host_buffer(found);
    const tc_descriptors good = tc_packed_descriptors(tc_host_buffer(values), 2, 3);
    TC_EXPECT_REFUSAL(tc_nearest(ctx, nullptr, &good, out), TC_ERR_ARGUMENT, "query is null");
    TC_EXPECT_REFUSAL(tc_nearest(ctx, &good, &good, tc_host_buffer(nullptr)), TC_ERR_ARGUMENT,
                      "out");
    tc_descriptors bad = good;
    bad.count = -1;
    TC_EXPECT_REFUSAL(tc_nearest(ctx, &good, &bad, out), TC_ERR_ARGUMENT, "train has -1");
    bad.count = INT64_MAX;
    TC_EXPECT_REFUSAL(tc_nearest(ctx, &good, &bad, out), TC_ERR_LIMIT, "limits");
    bad = good;
    bad.stride = 13;
    TC_EXPECT_REFUSAL(tc_nearest(ctx, &bad, &good, out), TC_ERR_ARGUMENT, "multiple of 4");
    bad.stride = INT64_MIN;
    TC_EXPECT_REFUSAL(tc_nearest(ctx, &bad, &good, out), TC_ERR_ARGUMENT, "overflows");
    bad = good;
    bad.signs = good.values;
    bad.sign_stride = 4;
    TC_EXPECT_REFUSAL(tc_nearest(ctx, &bad, &good, out), TC_ERR_ARGUMENT, "only one");
    return TC_OK;
}
