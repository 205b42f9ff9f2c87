#include "runtime/spread.h"

static tc_status too_many_parts(void)
{
    return TC_FAIL(TC_ERR_LIMIT, "the batch is too large for one call; pass it in pieces");
}

static void spread_evenly(tc_s32 per_image, tc_parts *parts)
{
    parts->per_image = per_image;
    parts->count = per_image * parts->images;
    /* Zeros send every number to image 0. */
    if (parts->images > 1)
        parts->by_per_image = tc_divisor_of((tc_u32)per_image);
}

static tc_status spread_unlike(const tc_call *call, tc_part_counter *count, const void *argument,
                               tc_spread *spread)
{
    const size_t images = (size_t)spread->parts.images;
    tc_s32 *starts = tc_cpu_scratch(call->cpu, images + 1, sizeof *starts);
    if (!starts)
        return TC_ERR_MEMORY;
    starts[0] = 0;
    bool even = true;
    for (size_t i = 0; i < images; i++) {
        const int64_t parts = count(argument, i);
        if (parts > INT32_MAX - starts[i])
            return too_many_parts();
        starts[i + 1] = starts[i] + (tc_s32)parts;
        even = even && parts == starts[1];
    }
    if (even) {
        spread_evenly(starts[1], &spread->parts);
        return TC_OK;
    }
    spread->parts.count = starts[images];
    spread->starts = starts;
    if (!call->gpu)
        return TC_OK;
    return tc_gpu_table(call->gpu, starts, (images + 1) * sizeof *starts, &spread->table);
}

tc_status tc_spread_batch(const tc_call *call, size_t images, bool alike, tc_part_counter *count,
                          const void *argument, tc_spread *out)
{
    *out = (tc_spread){.parts.images = (tc_s32)images};
    if (images == 0)
        return TC_OK;
    if (images > 1 && !alike)
        return spread_unlike(call, count, argument, out);
    const int64_t parts = count(argument, 0);
    if ((double)parts * (double)images > INT32_MAX)
        return too_many_parts();
    spread_evenly((tc_s32)parts, &out->parts);
    return TC_OK;
}
