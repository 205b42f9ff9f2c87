/* The calls that describe the caller's keypoints. */
#include "ops/surf/checks.h"
#include "ops/surf/job.h"
#include "ops/surf/window_math.h"

static tc_status check_keypoint(const tc_surf_point *point, size_t index)
{
    TC_REQUIRE(isfinite(point->x) && isfinite(point->y) && isfinite(point->size),
               "keypoints[%zu] is at (%g, %g) with size %g, which must all be finite", index,
               point->x, point->y, point->size);
    TC_REQUIRE(TC_SURF_PATCH * tc_surf_scale(point->size) >= 1,
               "keypoints[%zu] has size %g, which is too small to cover a pixel", index,
               point->size);
    return TC_OK;
}

/* Lists those of `points` that can be described, and leaves each image's number in `counts`. */
static tc_status select_keypoints(tc_surf_job *job, tc_batch images, const tc_surf_point *points,
                                  size_t *counts, tc_surf_found *found)
{
    size_t index = 0;
    for (size_t i = 0; i < images.count; i++) {
        const tc_image image = tc_batch_image(images, i);
        const size_t end = index + counts[i];
        for (counts[i] = 0; index < end; index++) {
            tc_surf_point point = points[index];
            TC_TRY(check_keypoint(&point, index));
            if (!tc_surf_can_orient(&point, &image, job->options.upright))
                continue;
            if (point.size > TC_SURF_MAX_SIZE)
                return TC_FAIL(TC_ERR_LIMIT, "keypoints[%zu] has size %g, but the limit is %d",
                               index, point.size, TC_SURF_MAX_SIZE);
            point.angle = TC_SURF_UPRIGHT_ANGLE;
            found[job->census.found++] = (tc_surf_found){point, (tc_u32)i};
            counts[i]++;
        }
    }
    return TC_OK;
}

static tc_status describe_provided(tc_surf_job *job, tc_batch images, tc_buffer keypoints,
                                   size_t total, tc_features *features, size_t *counts)
{
    tc_surf_point *points = tc_cpu_scratch(job->call.cpu, total, sizeof *points);
    tc_surf_found *found = points ? tc_cpu_scratch(job->call.cpu, total, sizeof *found) : nullptr;
    if (!found)
        return TC_ERR_MEMORY;
    TC_TRY(tc_copy(job->call.ctx, keypoints, tc_host_buffer(points), total * sizeof *points));
    TC_TRY(select_keypoints(job, images, points, counts, found));
    job->provided = true;
    if (job->census.found > 0) {
        TC_TRY(tc_surf_prepare(job, images, (tc_batch){}));
        TC_TRY(tc_surf_backend_of(job)->adopt(job, found));
    }
    return tc_surf_deliver_features(job, job->census.found, true, features);
}

tc_status tc_surf_describe_batch(tc_context *ctx, tc_batch images, tc_buffer keypoints,
                                 const tc_surf_options *options, tc_features *features,
                                 size_t *counts)
{
    TC_REQUIRE_POINTER(features);
    features->count = 0;
    TC_REQUIRE(counts || images.count == 0, "counts is null");
    tc_surf_job job;
    TC_TRY(tc_surf_start_job(&job, images, options));
    size_t total = 0;
    for (size_t i = 0; i < images.count; i++) {
        TC_TRY(tc_surf_check_total(counts[i]));
        total += counts[i];
    }
    TC_TRY(tc_surf_check_total(total));
    if (total > 0)
        TC_TRY(tc_check_buffer(keypoints, 1, "keypoints"));
    TC_TRY(TC_CALL_BEGIN(&job.call, ctx, tc_surf_job_weight(images), tc_batch_device(images),
                         keypoints.device, features->keypoints.buffer.device,
                         features->descriptors.buffer.device));
    return tc_call_end(&job.call,
                       describe_provided(&job, images, keypoints, total, features, counts));
}

tc_status tc_surf_describe(tc_context *ctx, const tc_image *image, tc_buffer keypoints,
                           size_t count, const tc_surf_options *options, tc_features *features)
{
    TC_TRY(tc_surf_check_one(image, features));
    return tc_surf_describe_batch(ctx, tc_batch_list(image, 1), keypoints, options, features,
                                  &count);
}
