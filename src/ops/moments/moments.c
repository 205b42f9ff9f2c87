/* Moments of an image: the argument checks, and what the reduction skeleton is told. */
#include <tercel/moments.h>

#include "ops/moments/checks.h"
#include "ops/moments/moments_math.h"
#include "ops/reduce/reduction.h"

static_assert(sizeof(tc_all_moments) == sizeof(tc_moment_set), "one mirrors the other");

extern const tc_program tc_moments_program;

TC_DEFINE_LOOP_PICKER(pick_loop, tc_moments_loop)

static void finish(const tc_reduction_plan *plan, const tc_cell *cells,
                   [[maybe_unused]] int64_t width, void *result)
{
    const tc_all_moments all = plan->is_float ? tc_finish_moments(TC_ADD_REALS, cells, 1)
                                              : tc_finish_moments(TC_ADD_INTEGERS, cells, 1);
    memcpy(result, &all, sizeof all);
}

static const tc_reducer reducer = {
    .name = "taking moments",
    .cell_count = TC_MOMENTS,
    .result_bytes = sizeof(tc_moment_set),
    .finish = finish,
    .pick_loop = pick_loop,
    .program = &tc_moments_program,
    .kernel = "tc_image_moments",
    .floats_need_fp64 = true,
};

tc_moments_options tc_moments_defaults(void)
{
    return (tc_moments_options){.binary = false};
}

tc_status tc_moments_batch(tc_context *ctx, tc_batch src, tc_batch masks,
                           const tc_moments_options *options, tc_buffer out)
{
    TC_TRY(tc_check_planes(src, TC_PIXEL_TYPES, "src"));
    TC_TRY(tc_check_masks(masks, src));
    if (src.count > 0)
        TC_TRY(tc_check_moment_range(src, src.images->type, "src"));
    const tc_batch none = {};
    tc_reduction_plan plan = tc_plan_reduction(src, none, masks);
    plan.binary = (options ? *options : tc_moments_defaults()).binary;
    const tc_rule rule = tc_moments_rule(plan.is_float);
    return tc_reduce(ctx, &(tc_reduction){&reducer, src, none, masks, rule, plan, out});
}

tc_status tc_moments(tc_context *ctx, const tc_image *src, const tc_image *mask,
                     const tc_moments_options *options, tc_moment_set *out)
{
    TC_REQUIRE_POINTER(src);
    return tc_moments_batch(ctx, tc_batch_list(src, 1), tc_batch_list(mask, 1), options,
                            tc_host_buffer(out));
}

tc_status tc_hu_moments(tc_moment_set *moments)
{
    TC_REQUIRE_POINTER(moments);
    tc_all_moments all;
    memcpy(&all, moments, sizeof all);
    tc_set_hu_moments(&all);
    memcpy(moments->hu, all.hu, sizeof all.hu);
    return TC_OK;
}
