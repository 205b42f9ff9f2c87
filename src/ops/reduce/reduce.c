/* Norms and min-max: the argument checks, and what the skeleton is told about each. */
#include <tercel/reduce.h>

#include "ops/reduce/min_max_math.h"
#include "ops/reduce/norm_math.h"
#include "ops/reduce/reduction.h"

extern const tc_program tc_reduce_program;

TC_DEFINE_LOOP_PICKER(pick_norm_loop, tc_norm_loop)
TC_DEFINE_LOOP_PICKER(pick_min_max_loop, tc_min_max_loop)

static void finish_norm(const tc_reduction_plan *plan, const tc_cell *cells,
                        [[maybe_unused]] int64_t width, void *result)
{
    *(double *)result = tc_finish_norm(*plan, cells);
}

static void finish_min_max(const tc_reduction_plan *plan, const tc_cell *cells, int64_t width,
                           void *result)
{
    static_assert(sizeof(tc_extreme_pair) == sizeof(tc_extremes), "one mirrors the other");
    const tc_extreme_pair pair = tc_finish_min_max(*plan, cells, (tc_u32)width);
    memcpy(result, &pair, sizeof pair);
}

static const tc_reducer norm_reducer = {
    .name = "the norm",
    .cell_count = TC_NORM_CELLS,
    .result_bytes = sizeof(double),
    .finish = finish_norm,
    .pick_loop = pick_norm_loop,
    .program = &tc_reduce_program,
    .kernel = "tc_norms",
    .floats_need_fp64 = true,
};

static const tc_reducer min_max_reducer = {
    .name = "min-max",
    .cell_count = TC_MIN_MAX_CELLS,
    .result_bytes = sizeof(tc_extremes),
    .finish = finish_min_max,
    .pick_loop = pick_min_max_loop,
    .program = &tc_reduce_program,
    .kernel = "tc_extremes",
};

static tc_status check_subtrahend(tc_batch b, tc_batch a)
{
    if (b.count == 0)
        return TC_OK;
    TC_TRY(tc_check_batch(b, TC_PIXEL_TYPES, "b"));
    TC_TRY(tc_check_same_sizes(b, "b", a, "a"));
    TC_REQUIRE(b.images->type == a.images->type && b.images->channels == a.images->channels,
               "b is %s with %d channels, but a is %s with %d", tc_type_name(b.images->type),
               b.images->channels, tc_type_name(a.images->type), a.images->channels);
    return TC_OK;
}

tc_norm_options tc_norm_defaults(void)
{
    return (tc_norm_options){TC_NORM_L2, false};
}

tc_status tc_norm_batch(tc_context *ctx, tc_batch a, tc_batch b, tc_batch masks,
                        const tc_norm_options *options, tc_buffer out)
{
    static const int measures[] = {[TC_NORM_L2] = TC_SUM_OF_SQUARES,
                                   [TC_NORM_L2SQR] = TC_SUM_OF_SQUARES,
                                   [TC_NORM_L1] = TC_SUM,
                                   [TC_NORM_INF] = TC_LARGEST};
    const tc_norm_options chosen = options ? *options : tc_norm_defaults();
    TC_REQUIRE((unsigned)chosen.kind < TC_COUNT(measures), "kind %d is not a tc_norm_kind",
               (int)chosen.kind);
    TC_TRY(tc_check_batch(a, TC_PIXEL_TYPES, "a"));
    TC_TRY(check_subtrahend(b, a));
    TC_TRY(tc_check_masks(masks, a));
    TC_REQUIRE(!chosen.relative || b.count == a.count, "a relative norm needs b");

    tc_reduction_plan plan = tc_plan_reduction(a, b, masks);
    plan.measure = measures[chosen.kind];
    plan.relative = chosen.relative;
    plan.root = chosen.kind == TC_NORM_L2;
    const tc_rule rule = tc_norm_rule(plan.measure, plan.is_float);
    return tc_reduce(ctx, &(tc_reduction){&norm_reducer, a, b, masks, rule, plan, out});
}

tc_status tc_norm(tc_context *ctx, const tc_image *a, const tc_image *b, const tc_image *mask,
                  const tc_norm_options *options, double *out)
{
    TC_REQUIRE_POINTER(a);
    return tc_norm_batch(ctx, tc_batch_list(a, 1), tc_batch_list(b, 1), tc_batch_list(mask, 1),
                         options, tc_host_buffer(out));
}

tc_status tc_min_max_batch(tc_context *ctx, tc_batch src, tc_batch masks, tc_buffer out)
{
    TC_TRY(tc_check_batch(src, TC_PIXEL_TYPES, "src"));
    TC_TRY(tc_check_masks(masks, src));
    const tc_batch none = {};
    return tc_reduce(ctx, &(tc_reduction){&min_max_reducer, src, none, masks, TC_KEEP_GREATEST,
                                          tc_plan_reduction(src, none, masks), out});
}

tc_status tc_min_max(tc_context *ctx, const tc_image *src, const tc_image *mask, tc_extremes *out)
{
    TC_REQUIRE_POINTER(src);
    return tc_min_max_batch(ctx, tc_batch_list(src, 1), tc_batch_list(mask, 1),
                            tc_host_buffer(out));
}
