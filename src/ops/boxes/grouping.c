#include "ops/boxes/grouping.h"

#include "runtime/call.h"

tc_grouping tc_grouping_defaults(void)
{
    return (tc_grouping){.method = TC_GROUP_CLUSTERS, .threshold = 2, .eps = 0.2, .overlap = 0.3};
}

tc_status tc_check_grouping(const tc_grouping *grouping)
{
    TC_REQUIRE((unsigned)grouping->method <= TC_GROUP_NONE, "%d is not a grouping method",
               (int)grouping->method);
    TC_REQUIRE(!isnan(grouping->threshold), "the grouping threshold is NaN");
    TC_REQUIRE(grouping->eps >= 0 && isfinite(grouping->eps),
               "eps is %g, and must be finite and 0 or more", grouping->eps);
    TC_REQUIRE(grouping->overlap >= 0 && grouping->overlap <= 1,
               "overlap is %g, and must be from 0 to 1", grouping->overlap);
    return TC_OK;
}

tc_status tc_index_boxes(tc_cpu *cpu, const tc_box *boxes, size_t count, tc_box_tree *tree,
                         uint32_t **found)
{
    tc_rectangle *rectangles = tc_box_scratch(cpu, count, sizeof *rectangles);
    *found = tc_box_scratch(cpu, count, sizeof **found);
    if (!rectangles || !*found)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < count; i++)
        rectangles[i] = (tc_rectangle){boxes[i].x, boxes[i].y, boxes[i].width, boxes[i].height};
    return tc_build_box_tree(cpu, rectangles, count, tree);
}

tc_status tc_group(tc_cpu *cpu, const tc_grouping *grouping, const tc_box_origins *origins,
                   tc_box *boxes, size_t *count)
{
    if (*count == 0 || grouping->method == TC_GROUP_NONE)
        return TC_OK;
    const size_t mark = cpu->slots_used;
    tc_status status = TC_OK;
    if (grouping->method == TC_GROUP_MEAN_SHIFT)
        status = tc_shift_boxes_to_modes(cpu, grouping->threshold, origins, boxes, count);
    else if (grouping->method == TC_GROUP_SUPPRESS)
        status = tc_suppress_boxes(cpu, grouping->overlap, boxes, count);
    else if (grouping->threshold >= 1)
        status = tc_cluster_boxes(cpu, grouping, boxes, count);
    cpu->slots_used = mark;
    return status;
}

static tc_status check_boxes(const tc_box *boxes, size_t count)
{
    TC_REQUIRE(boxes || count == 0, "boxes is null");
    if (count > INT32_MAX)
        return TC_FAIL(TC_ERR_LIMIT, "there are %zu boxes; the limit is %d", count, INT32_MAX);
    for (size_t i = 0; i < count; i++) {
        const tc_box *box = &boxes[i];
        TC_REQUIRE(box->width >= 0 && box->height >= 0, "box %zu has the negative size %d x %d", i,
                   box->width, box->height);
        TC_REQUIRE(!isnan(box->score), "the score of box %zu is NaN", i);
    }
    return TC_OK;
}

tc_status tc_group_boxes(tc_context *ctx, const tc_grouping *grouping, tc_box *boxes, size_t *count)
{
    const tc_grouping chosen = grouping ? *grouping : tc_grouping_defaults();
    TC_REQUIRE_POINTER(count);
    TC_TRY(tc_check_grouping(&chosen));
    TC_REQUIRE(chosen.method != TC_GROUP_MEAN_SHIFT,
               "mean shift needs each box's scale, so only detection can use it");
    TC_TRY(check_boxes(boxes, *count));
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_DATA_JOB, (tc_device){TC_CPU, 0}));
    return tc_call_end(&call, tc_group(call.cpu, &chosen, nullptr, boxes, count));
}
