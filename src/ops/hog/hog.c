/* The calls that work at one scale: descriptors, blocks and scores. */
#include "ops/hog/job.h"

static tc_status describe_grid(tc_hog_product product, const tc_hog *hog, int64_t width,
                               int64_t height, const tc_hog_scan *scan, tc_hog_grid *out)
{
    tc_hog_job job;
    TC_REQUIRE_POINTER(out);
    TC_TRY(tc_hog_define_job(&job, product, hog, scan));
    TC_TRY(tc_hog_check_size(width, height));
    const tc_hog_level level = tc_hog_first_level(&job, width, height);
    *out = (tc_hog_grid){.columns = level.columns, .rows = level.rows, .step = job.scan.stride};
    if (level.rows > 0)
        out->first = tc_hog_window_corner(&job, 0, 0);
    return TC_OK;
}

tc_status tc_hog_window_grid(const tc_hog *hog, int64_t width, int64_t height,
                             const tc_hog_scan *scan, tc_hog_grid *out)
{
    return describe_grid(TC_HOG_DESCRIPTORS, hog, width, height, scan, out);
}

tc_status tc_hog_block_grid(const tc_hog *hog, int64_t width, int64_t height,
                            const tc_hog_scan *scan, tc_hog_grid *out)
{
    return describe_grid(TC_HOG_BLOCKS, hog, width, height, scan, out);
}

static tc_status check_output(const tc_hog_job *job, tc_buffer out)
{
    TC_TRY(tc_check_buffer(out, sizeof(float), "out"));
    const int64_t values = job->windows * (int64_t)tc_hog_window_values(job);
    const tc_image all = {
        .pixels = out, .width = values, .height = 1, .channels = 1, .type = TC_F32};
    const tc_batch images = job->images;
    for (size_t i = 0; i < tc_batch_shapes(images); i++) {
        const bool is_stack = images.stacked && images.count > 1 && !tc_is_empty(images.images);
        const tc_image input = is_stack ? tc_batch_hull(images) : images.images[i];
        TC_TRY(tc_check_writable(tc_batch_list(&all, 1), "out", tc_batch_list(&input, 1)));
    }
    return TC_OK;
}

static tc_status produce(tc_context *ctx, tc_hog_product product, const tc_hog *hog,
                         tc_batch images, const tc_hog_scan *scan, tc_hog_layout layout,
                         tc_buffer out)
{
    tc_hog_job job;
    TC_TRY(tc_hog_define_job(&job, product, hog, scan));
    TC_TRY(tc_hog_set_images(&job, images));
    TC_REQUIRE(layout == TC_HOG_BY_COLUMN || layout == TC_HOG_BY_ROW,
               "layout is %d, not a descriptor layout", (int)layout);
    if (job.windows > 0)
        TC_TRY(check_output(&job, out));
    job.layout = layout;
    job.out = out;

    tc_call call;
    TC_TRY(tc_hog_begin_call(&call, ctx, &job, out.device));
    return tc_call_end(&call, tc_hog_run(&call, &job));
}

tc_status tc_hog_compute_batch(tc_context *ctx, const tc_hog *hog, tc_batch images,
                               const tc_hog_scan *scan, tc_hog_layout layout, tc_buffer out)
{
    return produce(ctx, TC_HOG_DESCRIPTORS, hog, images, scan, layout, out);
}

tc_status tc_hog_compute(tc_context *ctx, const tc_hog *hog, const tc_image *image,
                         const tc_hog_scan *scan, tc_hog_layout layout, tc_buffer out)
{
    TC_REQUIRE_POINTER(image);
    return tc_hog_compute_batch(ctx, hog, tc_batch_list(image, 1), scan, layout, out);
}

tc_status tc_hog_blocks_batch(tc_context *ctx, const tc_hog *hog, tc_batch images,
                              const tc_hog_scan *scan, tc_buffer out)
{
    return produce(ctx, TC_HOG_BLOCKS, hog, images, scan, TC_HOG_BY_ROW, out);
}

tc_status tc_hog_blocks(tc_context *ctx, const tc_hog *hog, const tc_image *image,
                        const tc_hog_scan *scan, tc_buffer out)
{
    TC_REQUIRE_POINTER(image);
    return tc_hog_blocks_batch(ctx, hog, tc_batch_list(image, 1), scan, out);
}

tc_status tc_hog_score_batch(tc_context *ctx, const tc_hog *hog, tc_batch images,
                             const tc_hog_scan *scan, tc_buffer out)
{
    return produce(ctx, TC_HOG_SCORES, hog, images, scan, TC_HOG_BY_COLUMN, out);
}

tc_status tc_hog_score(tc_context *ctx, const tc_hog *hog, const tc_image *image,
                       const tc_hog_scan *scan, tc_buffer out)
{
    TC_REQUIRE_POINTER(image);
    return tc_hog_score_batch(ctx, hog, tc_batch_list(image, 1), scan, out);
}
