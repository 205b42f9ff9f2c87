/* The calls that find keypoints, whichever back end does the work. */
#include "ops/surf/checks.h"
#include "ops/surf/descriptor_math.h"
#include "ops/surf/job.h"

/* The list of found keypoints starts with room for one in this many pixels. Noise has one in 21. */
constexpr int PIXELS_PER_KEYPOINT = 16;
constexpr int MIN_CAPACITY = 256;

typedef struct tiling {
    const tc_surf_job *job;
    tc_batch images;
} tiling;

static int64_t count_tiles(const void *argument, size_t index)
{
    const tiling *plan = argument;
    const tc_surf_backend *backend = tc_surf_backend_of(plan->job);
    const tc_image image = tc_batch_image(plan->images, index);
    int64_t tiles = 0;
    for (int number = 0;; number++) {
        const tc_surf_octave octave = tc_surf_octave_of(
            tc_surf_search_of(&plan->job->options), (int)image.width, (int)image.height, number);
        if (octave.layers == 0)
            return tiles;
        tiles += (int64_t)tc_surf_tiles_along(octave.columns, backend->tile_columns) *
                 tc_surf_tiles_along(octave.rows, backend->tile_rows);
    }
}

static tc_status check_search(tc_surf_job *job, tc_batch images, tc_batch masks,
                              const tc_surf_options *options)
{
    TC_TRY(tc_surf_start_job(job, images, options));
    TC_TRY(tc_check_masks(masks, images));
    return tc_surf_check_filters(images, &job->options);
}

/* `expected` is how many keypoints the caller has room for, which may be more than is usual. */
static tc_status prepare_search(tc_surf_job *job, tc_batch images, tc_batch masks, size_t expected)
{
    const tiling plan = {job, images};
    TC_TRY(
        tc_spread_batch(&job->call, images.count, images.stacked, count_tiles, &plan, &job->tiles));
    if (job->tiles.parts.count == 0)
        return TC_OK;
    const double usual = tc_batch_pixels(images) / PIXELS_PER_KEYPOINT + MIN_CAPACITY;
    job->capacity = (tc_u32)TC_MIN(TC_MAX(usual, (double)expected), TC_SURF_MAX_KEYPOINTS);
    return tc_surf_prepare(job, images, masks);
}

static tc_status search_once(tc_surf_job *job, tc_buffer report)
{
    TC_TRY(tc_surf_scratch(&job->call, job->capacity, sizeof(tc_surf_found), &job->found));
    return tc_surf_backend_of(job)->search(job, report);
}

/* Searches until the list holds all that is found. Gives each image's count, and their sum. */
static tc_status search_and_wait(tc_surf_job *job, const tc_u32 **counts, size_t *total)
{
    const size_t words = job->images + sizeof job->census / sizeof(tc_u32);
    tc_u32 *report = tc_cpu_scratch(job->call.cpu, words, sizeof *report);
    if (!report)
        return TC_ERR_MEMORY;
    for (;;) {
        TC_TRY(search_once(job, tc_host_buffer(report)));
        memcpy(&job->census, report + job->images, sizeof job->census);
        if (job->census.found <= job->capacity)
            break;
        TC_TRY(tc_surf_check_total(job->census.found));
        job->capacity = job->census.found;
    }
    *counts = report;
    *total = 0;
    for (size_t i = 0; i < job->images; i++)
        *total += report[i];
    return TC_OK;
}

static tc_status find_features(tc_surf_job *job, tc_batch images, tc_batch masks, bool describe,
                               tc_features *features, size_t *counts)
{
    TC_TRY(prepare_search(job, images, masks, features->keypoints.capacity / sizeof(tc_keypoint)));
    const tc_u32 *reported = nullptr;
    size_t total = 0;
    TC_TRY(search_and_wait(job, &reported, &total));
    for (size_t i = 0; i < images.count; i++)
        counts[i] = reported[i];
    return tc_surf_deliver_features(job, total, describe, features);
}

static tc_status find(tc_context *ctx, tc_batch images, tc_batch masks,
                      const tc_surf_options *options, bool describe, tc_features *features,
                      size_t *counts)
{
    TC_REQUIRE_POINTER(features);
    features->count = 0;
    TC_REQUIRE(counts || images.count == 0, "counts is null");
    tc_surf_job job;
    TC_TRY(check_search(&job, images, masks, options));
    const tc_storage *descriptors = describe ? &features->descriptors : &features->keypoints;
    TC_TRY(TC_CALL_BEGIN(&job.call, ctx, tc_surf_job_weight(images), tc_batch_device(images),
                         tc_batch_device(masks), features->keypoints.buffer.device,
                         descriptors->buffer.device));
    return tc_call_end(&job.call, find_features(&job, images, masks, describe, features, counts));
}

tc_status tc_surf_detect_batch(tc_context *ctx, tc_batch images, tc_batch masks,
                               const tc_surf_options *options, tc_features *features,
                               size_t *counts)
{
    return find(ctx, images, masks, options, false, features, counts);
}

tc_status tc_surf_extract_batch(tc_context *ctx, tc_batch images, tc_batch masks,
                                const tc_surf_options *options, tc_features *features,
                                size_t *counts)
{
    return find(ctx, images, masks, options, true, features, counts);
}

tc_status tc_surf_detect(tc_context *ctx, const tc_image *image, const tc_image *mask,
                         const tc_surf_options *options, tc_features *features)
{
    TC_TRY(tc_surf_check_one(image, features));
    size_t count = 0;
    return find(ctx, tc_batch_list(image, 1), tc_batch_list(mask, 1), options, false, features,
                &count);
}

tc_status tc_surf_extract(tc_context *ctx, const tc_image *image, const tc_image *mask,
                          const tc_surf_options *options, tc_features *features)
{
    TC_TRY(tc_surf_check_one(image, features));
    size_t count = 0;
    return find(ctx, tc_batch_list(image, 1), tc_batch_list(mask, 1), options, true, features,
                &count);
}

static tc_status find_into(tc_surf_job *job, tc_batch images, tc_batch masks,
                           tc_surf_results results, tc_buffer counts)
{
    TC_TRY(prepare_search(job, images, masks, results.capacity));
    if (tc_on_host(counts)) {
        const tc_u32 *reported = nullptr;
        size_t total = 0;
        TC_TRY(search_and_wait(job, &reported, &total));
        memcpy(tc_host_pointer(counts), reported, job->images * sizeof *reported);
        results.capacity = (tc_u32)TC_MIN(results.capacity, total);
    } else {
        TC_TRY(search_once(job, counts));
        job->census = (tc_surf_census){job->capacity, job->capacity};
        results.capacity = TC_MIN(results.capacity, job->capacity);
    }
    return results.capacity > 0 ? tc_surf_backend_of(job)->deliver(job, &results) : TC_OK;
}

tc_status tc_surf_extract_into(tc_context *ctx, tc_batch images, tc_batch masks,
                               const tc_surf_options *options, size_t capacity, tc_buffer keypoints,
                               tc_buffer descriptors, tc_buffer counts)
{
    tc_surf_job job;
    TC_TRY(check_search(&job, images, masks, options));
    TC_TRY(tc_surf_check_total(capacity));
    if (images.count == 0)
        return TC_OK;
    const size_t length =
        descriptors.data ? (size_t)tc_surf_descriptor_length(job.options.extended) : 0;
    const tc_surf_output outputs[] = {
        {"counts", counts, images.count * sizeof(tc_u32)},
        {"keypoints", keypoints, capacity * sizeof(tc_keypoint)},
        {"descriptors", descriptors, capacity * length * sizeof(float)},
    };
    TC_TRY(tc_surf_check_outputs(outputs, TC_COUNT(outputs), images, masks));
    TC_TRY(TC_CALL_BEGIN(&job.call, ctx, tc_surf_job_weight(images), tc_batch_device(images),
                         tc_batch_device(masks), keypoints.device, descriptors.device,
                         counts.device));
    const tc_surf_results results = {keypoints, descriptors, (tc_u32)capacity};
    return tc_call_end(&job.call, find_into(&job, images, masks, results, counts));
}
