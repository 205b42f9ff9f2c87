#include "ops/grey/grey.h"
#include "ops/grey/grey_math.h"
#include "runtime/spread.h"

extern const tc_program tc_grey_program;

typedef struct batch_cut {
    tc_batch dst;
    tc_u32 value_bytes;
    int group_bits; /* of the number of words that a group makes */
} batch_cut;

static int64_t count_groups(const void *argument, size_t image)
{
    const batch_cut *cut = argument;
    const tc_image *dst = tc_batch_shape(cut->dst, image);
    const int64_t words = tc_grey_row_words((tc_u32)dst->width, cut->value_bytes) * dst->height;
    return tc_is_empty(dst) ? 0 : ((words - 1) >> cut->group_bits) + 1;
}

tc_status tc_grey_on_gpu(const tc_call *call, const tc_grey_job *job)
{
    tc_gpu *gpu = call->gpu;
    const int threads = tc_gpu_traits_of(gpu)->group;
    const batch_cut cut = {job->dst, (tc_u32)tc_value_bytes(job->dst.images->type),
                           __builtin_ctz((unsigned)threads * TC_GREY_WORDS)};
    tc_gpu_images src, dst;
    tc_spread groups;
    TC_TRY(tc_gpu_input_images(gpu, job->src, &src));
    TC_TRY(tc_gpu_output_images(gpu, job->dst, &dst));
    TC_TRY(tc_spread_batch(call, job->dst.count, !dst.views.listed, count_groups, &cut, &groups));

    const tc_launch launch = {
        .program = &tc_grey_program,
        .variant = tc_type_name(job->src.images->type),
        .kernel = "tc_grey",
        .groups = {groups.parts.count},
        .threads = threads,
        .starts_early = true,
    };
    const tc_s32 channels = job->src.images->channels, red_first = job->red_first;
    TC_TRY(TC_LAUNCH(gpu, &launch, TC_IMAGES(src), TC_IMAGES(dst), TC_SPREAD(groups),
                     TC_VALUE(channels), TC_VALUE(red_first)));
    return tc_gpu_deliver_images(gpu, &dst, job->dst);
}
