#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness.h"

static void destroy_hog(void *hog)
{
    tc_hog_destroy(hog);
}

/* With weights that count a descriptor's values, and a bias of 1. */
static tc_status make_hog(tc_test *t, const tc_hog_params *params, tc_hog **hog)
{
    TC_TRY(tc_hog_create(params, nullptr, 0, hog));
    const size_t count = tc_hog_descriptor_length(*hog) + 1;
    tc_hog_destroy(*hog);
    float *weights = tc_test_memory(t, count * sizeof(float), sizeof(float));
    for (size_t i = 0; i < count; i++)
        weights[i] = 1;
    TC_TRY(tc_hog_create(params, weights, count, hog));
    tc_test_defer(t, destroy_hog, *hog);
    return TC_OK;
}

static tc_hog_params usual_blocks(int width, int height)
{
    tc_hog_params params = tc_hog_defaults();
    params.window = (tc_hog_size){width, height};
    return params;
}

static tc_hog_params unusual_blocks(void)
{
    tc_hog_params params = usual_blocks(12, 13);
    params.block = (tc_hog_size){6, 9};
    params.block_stride = (tc_hog_size){3, 2};
    params.cell = (tc_hog_size){3, 3};
    params.bins = 5;
    return params;
}

/* Each window's score is its descriptor's sum plus 1, and a pyramid has as many hits or more. */
static tc_status check_scan(tc_test *t, tc_context *ctx, tc_hog_params params, tc_hog_scan scan,
                            tc_image host)
{
    tc_hog *hog = nullptr;
    tc_hog_grid grid;
    tc_image image;
    TC_TRY(make_hog(t, &params, &hog));
    TC_TRY(tc_test_on_device(t, &host, &image));
    TC_TRY(tc_hog_window_grid(hog, image.width, image.height, &scan, &grid));
    const size_t windows = (size_t)(grid.rows * grid.columns),
                 length = tc_hog_descriptor_length(hog);
    float *descriptors = tc_test_memory(t, windows * length * sizeof(float), sizeof(float));
    float *scores = tc_test_memory(t, windows * sizeof(float), sizeof(float));
    TC_TRY(tc_hog_compute(ctx, hog, &image, &scan, TC_HOG_BY_ROW, tc_host_buffer(descriptors)));
    TC_TRY(tc_hog_score(ctx, hog, &image, &scan, tc_host_buffer(scores)));
    for (size_t i = 0; i < windows; i++) {
        double sum = 1;
        for (size_t k = 0; k < length; k++)
            sum += descriptors[i * length + k];
        TC_EXPECT(fabs(scores[i] - sum) < 1e-5 * sum, "window %zu scores %g, not %g", i, scores[i],
                  sum);
    }

    const tc_hog_search search = {
        .scan = scan, .scale = scan.locations ? 1 : 1.3, .grouping.method = TC_GROUP_NONE};
    size_t count = 0;
    TC_TRY(tc_hog_detect(ctx, hog, &image, &search, tc_test_storage(t, tc_test_device(t)), &count));
    TC_EXPECT(windows > 0 && count >= windows, "%zu hits for %zu windows", count, windows);
    return TC_OK;
}

TC_TEST(hog_of_usual_blocks_stays_inside_the_image)
{
    const tc_hog_scan padded = {.stride = {8, 8}, .padding = {8, 0}};
    TC_TRY(check_scan(t, ctx, usual_blocks(16, 16), padded, tc_test_noise(t, 1, 16, 1, TC_U8)));
    TC_TRY(check_scan(t, ctx, usual_blocks(24, 16), padded, tc_test_noise(t, 51, 22, 3, TC_U8)));
    return check_scan(t, ctx, usual_blocks(16, 16), padded, tc_test_noise(t, 22, 21, 4, TC_U8));
}

TC_TEST(hog_of_any_blocks_stays_inside_the_image)
{
    const tc_hog_point corners[] = {{-1, 4}, {7, 0}};
    const tc_hog_scan located = {
        .stride = {1, 1}, .padding = {1, 1}, .locations = corners, .location_count = 2};
    TC_TRY(check_scan(t, ctx, unusual_blocks(), located, tc_test_noise(t, 18, 16, 3, TC_U8)));
    const tc_hog_scan grid = {.stride = {3, 3}};
    return check_scan(t, ctx, unusual_blocks(), grid, tc_test_noise(t, 19, 18, 1, TC_U8));
}

TC_TEST(hog_scores_close_windows_inside_their_blocks)
{
    tc_hog_params params = usual_blocks(16, 16);
    params.block = params.block_stride = params.cell = (tc_hog_size){2, 2};
    params.bins = 2;
    const tc_hog_scan scan = {.stride = {2, 2}};
    TC_TRY(check_scan(t, ctx, params, scan, tc_test_noise(t, 40, 20, 1, TC_U8)));
    params.window = (tc_hog_size){14, 30};
    return check_scan(t, ctx, params, scan, tc_test_noise(t, 36, 34, 1, TC_U8));
}

TC_FAULT_TEST(hog_detects_in_a_batch)
{
    const tc_hog_params params = usual_blocks(16, 16);
    const tc_image frames[] = {tc_test_noise(t, 17, 17, 1, TC_U8),
                               tc_test_noise(t, 5, 5, 1, TC_U8)};
    tc_hog *hog = nullptr;
    TC_TRY(make_hog(t, &params, &hog));
    tc_hog_search search = tc_hog_search_defaults();
    search.grouping.threshold = 1;
    search.grouping.eps = 0.5;
    tc_storage *boxes = tc_test_storage(t, (tc_device){TC_CPU, 0});
    size_t counts[2];
    TC_TRY(tc_hog_detect_batch(ctx, hog, tc_batch_list(frames, 2), &search, boxes, counts));
    TC_EXPECT(counts[0] == 1 && counts[1] == 0, "found %zu and %zu", counts[0], counts[1]);
    search.grouping.method = TC_GROUP_MEAN_SHIFT;
    TC_TRY(tc_hog_detect(ctx, hog, frames, &search, boxes, counts));
    TC_EXPECT(counts[0] == 1, "found %zu modes", counts[0]);
    return TC_OK;
}

TC_FAULT_TEST(hog_describes_a_crop)
{
    const tc_hog_params params = unusual_blocks();
    const tc_image crop = tc_test_noise(t, 12, 13, 1, TC_U8);
    tc_hog *hog = nullptr;
    TC_TRY(make_hog(t, &params, &hog));
    float *values = tc_test_memory(t, tc_hog_descriptor_length(hog) * sizeof(float), sizeof(float));
    TC_TRY(tc_hog_compute(ctx, hog, &crop, nullptr, TC_HOG_BY_COLUMN, tc_host_buffer(values)));
    float squares = 0;
    for (size_t i = 0; i < tc_hog_block_length(hog); i++)
        squares += values[i] * values[i];
    TC_EXPECT(fabsf(squares - 1) < 0.01f, "the first block's squares add up to %g", squares);
    return TC_OK;
}

TC_FAULT_TEST(hog_loads_what_it_saves)
{
    const tc_hog_params params = usual_blocks(16, 24);
    tc_hog *saved = nullptr, *loaded = nullptr;
    TC_TRY(make_hog(t, &params, &saved));
    char path[] = P_tmpdir "/tercel-XXXXXX.xml";
    TC_EXPECT(close(mkstemps(path, sizeof ".xml" - 1)) == 0, "cannot make %s", path);
    tc_status status = tc_hog_save(saved, path, nullptr);
    if (status == TC_OK)
        status = tc_hog_load(path, nullptr, &loaded);
    unlink(path);
    TC_TRY(status);
    tc_test_defer(t, destroy_hog, loaded);
    size_t count = 0;
    TC_EXPECT(tc_hog_weights(loaded, &count)[72] == 1 && count == 73, "%zu weights", count);
    return TC_OK;
}

TC_TEST(hog_refuses_bad_arguments)
{
    tc_hog *hog = nullptr;
    TC_EXPECT_REFUSAL(tc_hog_create(nullptr, nullptr, 3780, &hog), TC_ERR_ARGUMENT,
                      "weights is null");
    TC_EXPECT_REFUSAL(tc_hog_create_people((tc_hog_people)7, &hog), TC_ERR_ARGUMENT, "built-in");
    TC_EXPECT_REFUSAL(tc_hog_load(nullptr, nullptr, &hog), TC_ERR_ARGUMENT, "path is null");
    TC_TRY(tc_hog_create_people(TC_HOG_PEOPLE_DAIMLER, &hog));
    tc_test_defer(t, destroy_hog, hog);

    const tc_image image = tc_test_noise(t, 48, 96, 1, TC_U8);
    const tc_hog_scan no_locations = {.location_count = 1};
    float score = 0;
    size_t count = 1;
    tc_hog_grid grid;
    const tc_buffer out = tc_host_buffer(&score);
    TC_EXPECT_REFUSAL(tc_hog_score(nullptr, hog, &image, nullptr, out), TC_ERR_ARGUMENT, "null");
    TC_EXPECT_REFUSAL(tc_hog_score(ctx, nullptr, &image, nullptr, out), TC_ERR_ARGUMENT,
                      "hog is null");
    TC_EXPECT_REFUSAL(tc_hog_score(ctx, hog, nullptr, nullptr, out), TC_ERR_ARGUMENT,
                      "image is null");
    TC_EXPECT_REFUSAL(tc_hog_score(ctx, hog, &image, &no_locations, out), TC_ERR_ARGUMENT,
                      "locations");
    TC_EXPECT_REFUSAL(tc_hog_blocks(ctx, hog, &image, nullptr, tc_host_buffer(nullptr)),
                      TC_ERR_ARGUMENT, "out");
    TC_EXPECT_REFUSAL(tc_hog_detect(ctx, hog, &image, nullptr, nullptr, &count), TC_ERR_ARGUMENT,
                      "boxes");
    TC_EXPECT_REFUSAL(tc_hog_window_grid(hog, INT64_MAX, 1, nullptr, &grid), TC_ERR_LIMIT, "limit");
    TC_EXPECT_REFUSAL(tc_group_boxes(ctx, nullptr, nullptr, &count), TC_ERR_ARGUMENT,
                      "boxes is null");
    return TC_OK;
}
