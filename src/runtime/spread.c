#include "runtime/spread.h"

static tc_status check_count(double parts)
{
    if (parts > INT32_MAX)
        return TC_FAIL(TC_ERR_LIMIT, "the batch is too large for one call; pass it in pieces");
    return TC_OK;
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
        TC_TRY(check_count((double)parts + starts[i]));
        starts[i + 1] = starts[i] + (tc_s32)parts;
        even = even && parts == starts[1];
    }
    spread->parts.count = starts[images];
    if (even) {
        spread->parts.per_image = starts[1];
        return TC_OK;
    }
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
    TC_TRY(check_count((double)parts * (double)images));
    out->parts.per_image = (tc_s32)parts;
    out->parts.count = (tc_s32)(parts * (int64_t)images);
    return TC_OK;
}
