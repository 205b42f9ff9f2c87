/* The first and the last steps of every SURF call. */
#include "ops/surf/job.h"

#include "ops/surf/checks.h"
#include "ops/surf/descriptor_math.h"

static_assert(sizeof(tc_surf_point) == sizeof(tc_keypoint), "kernels write tc_keypoint");

/* Pixels from which a job on host data repays an upload. */
constexpr int HEAVY_PIXELS = 20000;

tc_surf_options tc_surf_defaults(void)
{
    return (tc_surf_options){.threshold = 100, .octaves = 4, .layers = 3};
}

const tc_surf_backend *tc_surf_backend_of(const tc_surf_job *job)
{
    return job->call.gpu ? &tc_surf_gpu_backend : &tc_surf_cpu_backend;
}

tc_status tc_surf_start_job(tc_surf_job *job, tc_batch images, const tc_surf_options *options)
{
    *job =
        (tc_surf_job){.options = options ? *options : tc_surf_defaults(), .images = images.count};
    TC_TRY(tc_surf_check_images(images));
    return tc_surf_check_options(&job->options);
}

tc_job tc_surf_job_weight(tc_batch images)
{
    return tc_batch_pixels(images) >= HEAVY_PIXELS ? TC_HEAVY_JOB : TC_LIGHT_JOB;
}

tc_status tc_surf_deliver_features(tc_surf_job *job, size_t count, bool describe,
                                   tc_features *features)
{
    const int length = describe ? tc_surf_descriptor_length(job->options.extended) : 0;
    TC_TRY(tc_storage_reserve(job->call.ctx, &features->keypoints, count * sizeof(tc_keypoint)));
    tc_surf_results results = {.keypoints = features->keypoints.buffer, .capacity = (tc_u32)count};
    if (describe) {
        const size_t bytes = count * (size_t)length * sizeof(float);
        TC_TRY(tc_storage_reserve(job->call.ctx, &features->descriptors, bytes));
        results.descriptors = features->descriptors.buffer;
    }
    if (count > 0)
        TC_TRY(tc_surf_backend_of(job)->deliver(job, &results));
    features->count = count;
    features->length = length;
    return TC_OK;
}
