/* Moments per label: the argument checks, and the search for a capacity that holds them all. */
#include <tercel/moments.h>

#include "ops/moments/checks.h"
#include "ops/moments/labels.h"
#include "ops/moments/runs.h"

#define LABEL_TYPES (TC_ALL_TYPES & ~(TC_TYPE_BIT(TC_F32) | TC_TYPE_BIT(TC_F64)))

/* The first guess at the number of labels. A GPU clears its whole table, so it guesses lower for
 * large images; but a second try costs it more than clearing a few thousand tallies. */
constexpr int CPU_PIXELS_PER_LABEL = 64;
constexpr int GPU_PIXELS_PER_LABEL = 256;
constexpr int CPU_LEAST_GUESS = 256;
constexpr int GPU_LEAST_GUESS = 8192;
constexpr int GREATEST_GUESS = 1 << 17;
constexpr int GROWTH = 4;

static_assert(sizeof(tc_region_record) == sizeof(tc_region), "one mirrors the other");

static tc_status check_inputs(tc_batch labels, tc_batch intensities)
{
    if (labels.count > TC_MAX_REGIONS)
        return TC_FAIL(TC_ERR_LIMIT, "labels holds %zu images; the limit is %d", labels.count,
                       TC_MAX_REGIONS);
    TC_TRY(tc_check_planes(labels, LABEL_TYPES, "labels"));
    if (intensities.count == 0)
        return tc_check_moment_range(labels, TC_U8, "labels");
    TC_TRY(tc_check_planes(intensities, TC_PIXEL_TYPES, "intensity"));
    TC_TRY(tc_check_same_sizes(intensities, "intensity", labels, "labels"));
    return tc_check_moment_range(intensities, intensities.images->type, "intensity");
}

static tc_value_format format_of(tc_batch batch)
{
    if (batch.count == 0)
        return (tc_value_format){};
    const tc_type type = batch.images->type;
    return (tc_value_format){
        .bytes = (tc_s32)tc_type_size(type),
        .is_signed = type != TC_U8 && type != TC_U16 && type != TC_U32 && type != TC_U64,
        .is_float = type == TC_F32 || type == TC_F64,
    };
}

static tc_label_job plan_job(const tc_call *call, tc_batch labels, tc_batch intensities)
{
    tc_label_plan plan = {format_of(labels), format_of(intensities), TC_MAX_WEIGHT_BITS, 0, 0, 0};
    for (size_t i = 0; plan.intensity.is_float && i < tc_batch_shapes(labels); i++) {
        const int bits = tc_weight_bits(labels.images[i].width, labels.images[i].height);
        plan.weight_bits = TC_MIN(plan.weight_bits, bits);
    }
    return (tc_label_job){.call = call, .labels = labels, .intensities = intensities, .plan = plan};
}

static tc_status tally(tc_label_job *job, size_t capacity)
{
    job->plan.capacity = (tc_u32)TC_MIN((double)capacity, tc_batch_pixels(job->labels));
    job->plan.slots = 2 * job->plan.capacity + 1;
    return job->call->gpu ? tc_tally_labels_on_gpu(job) : tc_tally_labels_on_cpu(job);
}

static tc_status fetch_count(const tc_label_job *job, size_t *count)
{
    tc_u32 counter = 0;
    TC_TRY(tc_copy(job->call->ctx, job->counter, tc_host_buffer(&counter), sizeof counter));
    *count = counter;
    return TC_OK;
}

static tc_status write_regions(const tc_label_job *job, size_t count, tc_buffer regions)
{
    if (count == 0)
        return TC_OK;
    return job->call->gpu ? tc_write_regions_on_gpu(job, count, regions)
                          : tc_write_regions_on_cpu(job, count, regions);
}

/* Sets `capacity` to 0 on success, and otherwise to the next one to try. */
static tc_status try_capacity(tc_label_job job, size_t *capacity, tc_storage *regions,
                              size_t *count)
{
    if (*capacity == 0) {
        const double pixels = tc_batch_pixels(job.labels);
        const double guess = job.call->gpu ? TC_MAX(pixels / GPU_PIXELS_PER_LABEL, GPU_LEAST_GUESS)
                                           : TC_MAX(pixels / CPU_PIXELS_PER_LABEL, CPU_LEAST_GUESS);
        const size_t held = TC_MIN(regions->capacity / sizeof(tc_region), TC_MAX_REGIONS);
        *capacity = TC_MAX((size_t)TC_MIN(guess, GREATEST_GUESS), held);
    }
    size_t found = 0;
    TC_TRY(tally(&job, *capacity));
    TC_TRY(fetch_count(&job, &found));
    if (found > *capacity) {
        if (*capacity == TC_MAX_REGIONS)
            return TC_FAIL(TC_ERR_LIMIT, "labels holds more than %d regions", TC_MAX_REGIONS);
        *capacity = TC_MIN(TC_MIN(found, GROWTH * *capacity), TC_MAX_REGIONS);
        return TC_OK;
    }
    TC_TRY(tc_storage_reserve(job.call->ctx, regions, found * sizeof(tc_region)));
    TC_TRY(write_regions(&job, found, regions->buffer));
    *capacity = 0;
    *count = found;
    return TC_OK;
}

tc_status tc_label_moments_batch(tc_context *ctx, tc_batch labels, tc_batch intensities,
                                 tc_storage *regions, size_t *count)
{
    TC_TRY(check_inputs(labels, intensities));
    TC_REQUIRE_POINTER(regions);
    TC_REQUIRE_POINTER(count);
    size_t capacity = 0;
    do {
        tc_call call;
        TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_LIGHT_JOB, tc_batch_device(labels),
                             tc_batch_device(intensities), regions->buffer.device));
        const tc_label_job job = plan_job(&call, labels, intensities);
        TC_TRY(tc_call_end(&call, try_capacity(job, &capacity, regions, count)));
    } while (capacity > 0);
    return TC_OK;
}

tc_status tc_label_moments(tc_context *ctx, const tc_image *labels, const tc_image *intensity,
                           tc_storage *regions, size_t *count)
{
    TC_REQUIRE_POINTER(labels);
    return tc_label_moments_batch(ctx, tc_batch_list(labels, 1), tc_batch_list(intensity, 1),
                                  regions, count);
}

static tc_status fill_room(tc_label_job job, tc_buffer regions, size_t capacity, tc_buffer count)
{
    TC_TRY(tally(&job, capacity));
    if (!tc_on_host(regions) && !tc_on_host(count) && tc_gpu_traits_of(job.call->gpu)->fp64)
        return tc_queue_regions_on_gpu(&job, regions, count);
    size_t found = 0;
    TC_TRY(fetch_count(&job, &found));
    TC_TRY(write_regions(&job, found <= capacity ? found : 0, regions));
    const int64_t reported = (int64_t)found;
    return tc_copy(job.call->ctx, tc_host_buffer(&reported), count, sizeof reported);
}

tc_status tc_label_moments_async(tc_context *ctx, tc_batch labels, tc_batch intensities,
                                 tc_buffer regions, size_t capacity, tc_buffer count)
{
    TC_TRY(check_inputs(labels, intensities));
    if (capacity > TC_MAX_REGIONS)
        return TC_FAIL(TC_ERR_LIMIT, "capacity is %zu; the limit is %d", capacity, TC_MAX_REGIONS);
    if (capacity > 0)
        TC_TRY(tc_check_buffer(regions, sizeof(double), "regions"));
    TC_TRY(tc_check_buffer(count, sizeof(int64_t), "count"));
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_LIGHT_JOB, tc_batch_device(labels),
                         tc_batch_device(intensities), regions.device, count.device));
    return tc_call_end(&call,
                       fill_room(plan_job(&call, labels, intensities), regions, capacity, count));
}
