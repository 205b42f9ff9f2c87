/* Two images to a transform: SURF and matching on the call's device, the estimate on the host. */
#include <tercel/register.h>

#include "ops/surf/checks.h"
#include "ops/surf/descriptor_math.h"
#include "ops/surf/job.h"

constexpr int DEFAULT_THRESHOLD = 400;

/* An image with fewer keypoints than this may just be faint. */
constexpr int FEW_KEYPOINTS = 1000;
constexpr float FAINT_THRESHOLD_SHARE = 0.05f;

/* The first room for keypoints. Photographs have one in over 100 pixels; with more, SURF reruns. */
constexpr int PIXELS_PER_KEYPOINT = 48;

/* Pixels from which a job on host data repays an upload. */
constexpr int HEAVY_PIXELS = 20000;

tc_register_options tc_register_defaults(void)
{
    tc_register_options options = {tc_surf_defaults(), tc_match_defaults(), tc_estimate_defaults()};
    options.surf.threshold = DEFAULT_THRESHOLD;
    return options;
}

/* One image's features, in scratch. */
typedef struct view {
    tc_descriptors descriptors;
    const tc_keypoint *keypoints; /* on the host */
} view;

static tc_status fetch_keypoints(tc_call *call, tc_buffer keypoints, size_t count, view *out)
{
    if (tc_on_host(keypoints)) {
        out->keypoints = tc_host_pointer(keypoints);
        return TC_OK;
    }
    out->keypoints = tc_cpu_scratch(call->cpu, count, sizeof(tc_keypoint));
    if (!out->keypoints)
        return TC_ERR_MEMORY;
    return tc_copy(call->ctx, keypoints, tc_host_buffer(out->keypoints),
                   count * sizeof(tc_keypoint));
}

static tc_status extract(tc_call *call, const tc_image *image, const tc_surf_options *options,
                         view *out)
{
    const tc_batch batch = tc_batch_list(image, 1);
    const int length = tc_surf_descriptor_length(options->extended);
    size_t capacity = (size_t)(tc_batch_pixels(batch) / PIXELS_PER_KEYPOINT) + FEW_KEYPOINTS;
    if (options->limit > 0)
        capacity = TC_MIN(capacity, options->limit);
    for (uint32_t count = 0;; capacity = count) {
        tc_buffer keypoints, values;
        TC_TRY(tc_surf_scratch(call, capacity, sizeof(tc_keypoint), &keypoints));
        TC_TRY(tc_surf_scratch(call, capacity, sizeof(float) * (size_t)length, &values));
        TC_TRY(tc_surf_extract_into(call->ctx, batch, (tc_batch){}, options, capacity, keypoints,
                                    values, tc_host_buffer(&count)));
        if (count > capacity)
            continue;
        out->descriptors = tc_packed_descriptors(values, count, length);
        out->descriptors.signs = tc_buffer_at(keypoints, offsetof(tc_keypoint, laplacian));
        out->descriptors.sign_stride = sizeof(tc_keypoint);
        return fetch_keypoints(call, keypoints, count, out);
    }
}

/* The matched points, in scratch. */
typedef struct matched {
    tc_point *in_a, *in_b;
    uint8_t *is_inlier;
} matched;

static tc_status match_views(tc_call *call, const view *a, const view *b,
                             const tc_match_options *options, matched *out, size_t *count)
{
    /* There is room for a match for each query, so the storage never grows. */
    const size_t most = (size_t)a->descriptors.count;
    tc_match_pair *pairs = tc_cpu_scratch(call->cpu, most, sizeof *pairs);
    out->in_a = tc_cpu_scratch(call->cpu, most, sizeof *out->in_a);
    out->in_b = tc_cpu_scratch(call->cpu, most, sizeof *out->in_b);
    out->is_inlier = tc_cpu_scratch(call->cpu, most, sizeof *out->is_inlier);
    if (!pairs || !out->in_a || !out->in_b || !out->is_inlier)
        return TC_ERR_MEMORY;
    tc_storage storage = {tc_host_buffer(pairs), most * sizeof *pairs};
    TC_TRY(tc_match(call->ctx, &a->descriptors, &b->descriptors, options, &storage, count));
    for (size_t i = 0; i < *count; i++) {
        const tc_keypoint *from = &a->keypoints[pairs[i].query],
                          *to = &b->keypoints[pairs[i].train];
        out->in_a[i] = (tc_point){from->x, from->y};
        out->in_b[i] = (tc_point){to->x, to->y};
    }
    return TC_OK;
}

static tc_status attempt(tc_call *call, const tc_image *a, const tc_image *b,
                         const tc_register_options *options, tc_registration *out, matched *points)
{
    view first, second;
    TC_TRY(extract(call, a, &options->surf, &first));
    TC_TRY(extract(call, b, &options->surf, &second));
    out->keypoints[0] = (size_t)first.descriptors.count;
    out->keypoints[1] = (size_t)second.descriptors.count;
    TC_TRY(match_views(call, &first, &second, &options->match, points, &out->matches));
    return tc_estimate_transform(call->ctx, points->in_a, points->in_b, out->matches,
                                 &options->estimate, &out->transform, points->is_inlier);
}

/* Widens `range` to suit an image. An 8-bit one takes no range, and so has no say. */
static tc_status cover_range(tc_context *ctx, const tc_image *image, tc_range *range)
{
    if (image->type == TC_U8)
        return TC_OK;
    tc_range own;
    TC_TRY(tc_surf_range(ctx, tc_batch_list(image, 1), &own));
    const bool is_first = range->low == range->high;
    *range = is_first ? own : (tc_range){fminf(range->low, own.low), fmaxf(range->high, own.high)};
    return TC_OK;
}

static tc_status deliver_matches(tc_call *call, const matched *points, size_t count,
                                 tc_storage *matches)
{
    tc_correspondence *listed = tc_cpu_scratch(call->cpu, count, sizeof *listed);
    if (!listed)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < count; i++)
        listed[i] = (tc_correspondence){{(float)points->in_a[i].x, (float)points->in_a[i].y},
                                        {(float)points->in_b[i].x, (float)points->in_b[i].y},
                                        points->is_inlier[i]};
    TC_TRY(tc_storage_reserve(call->ctx, matches, count * sizeof *listed));
    return tc_copy(call->ctx, tc_host_buffer(listed), matches->buffer, count * sizeof *listed);
}

static tc_status register_images(tc_call *call, const tc_image *a, const tc_image *b,
                                 tc_register_options options, tc_registration *out,
                                 tc_storage *matches)
{
    if (options.surf.range.low == 0 && options.surf.range.high == 0) {
        TC_TRY(cover_range(call->ctx, a, &options.surf.range));
        TC_TRY(cover_range(call->ctx, b, &options.surf.range));
    }
    matched points;
    TC_TRY(attempt(call, a, b, &options, out, &points));
    if (!out->transform.found && TC_MIN(out->keypoints[0], out->keypoints[1]) < FEW_KEYPOINTS) {
        options.surf.threshold *= FAINT_THRESHOLD_SHARE;
        TC_TRY(attempt(call, a, b, &options, out, &points));
    }
    return matches && out->matches > 0 ? deliver_matches(call, &points, out->matches, matches)
                                       : TC_OK;
}

tc_status tc_register(tc_context *ctx, const tc_image *a, const tc_image *b,
                      const tc_register_options *options, tc_registration *out, tc_storage *matches)
{
    TC_REQUIRE_POINTER(out);
    *out = (tc_registration){};
    TC_TRY(tc_check_image(a, TC_ALL_TYPES, "a"));
    TC_TRY(tc_check_image(b, TC_ALL_TYPES, "b"));
    TC_TRY(tc_surf_check_images(tc_batch_list(a, 1)));
    TC_TRY(tc_surf_check_images(tc_batch_list(b, 1)));
    const double pixels =
        tc_batch_pixels(tc_batch_list(a, 1)) + tc_batch_pixels(tc_batch_list(b, 1));
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, pixels >= HEAVY_PIXELS ? TC_HEAVY_JOB : TC_LIGHT_JOB,
                         a->pixels.device, b->pixels.device));
    const tc_register_options given = options ? *options : tc_register_defaults();
    return tc_call_end(&call, register_images(&call, a, b, given, out, matches));
}
