/* OpenCV's grouping: connected components of similar boxes, averaged. */
#include "ops/boxes/grouping.h"

/* A cluster of fewer boxes gives way to any that contains it; others only to a more numerous one.
 */
#define STURDY_CLUSTER 3

typedef struct similarity {
    tc_rectangle to;
    double eps;
} similarity;

typedef struct containment {
    double left, top, right, bottom;
    size_t outer;
    const uint32_t *sizes;
} containment;

static inline bool is_within(double reach, double edge, double low, double high)
{
    return TC_MAX(low - edge, edge - high) <= reach;
}

static inline bool is_similar(const void *query, const tc_rectangle *low, const tc_rectangle *high,
                              size_t index)
{
    (void)index;
    const similarity *q = query;
    const tc_rectangle to = q->to;
    const double reach =
        q->eps * (TC_MIN(to.width, high->width) + TC_MIN(to.height, high->height)) * 0.5;
    return is_within(reach, to.x, low->x, high->x) && is_within(reach, to.y, low->y, high->y) &&
           is_within(reach, to.x + to.width, low->x + low->width, high->x + high->width) &&
           is_within(reach, to.y + to.height, low->y + low->height, high->y + high->height);
}

static bool gives_way(const void *query, const tc_rectangle *low, const tc_rectangle *high,
                      size_t index)
{
    const containment *q = query;
    if (high->x < q->left || high->y < q->top || low->x + low->width > q->right ||
        low->y + low->height > q->bottom || index == q->outer)
        return false;
    return index == TC_SEVERAL_RECTANGLES || q->sizes[index] < STURDY_CLUSTER ||
           q->sizes[q->outer] > q->sizes[index];
}

/* Takes the component of box `first` out of the tree, and lists it. */
static size_t flood(const tc_box_tree *tree, double eps, size_t first, uint32_t *members)
{
    similarity query = {tree->rectangles[first], eps};
    size_t count = tc_search_box_tree(tree, is_similar, &query, true, members);
    for (size_t i = 0; i < count; i++) {
        query.to = tree->rectangles[members[i]];
        count += tc_search_box_tree(tree, is_similar, &query, true, members + count);
    }
    return count;
}

/* A product with the reciprocal, as in OpenCV: a quotient would round some halves the other way. */
static int32_t mean(int64_t sum, size_t count, bool single_precision)
{
    const double nearest = single_precision ? rintf((float)sum * (1.0f / (float)count))
                                            : rint((double)sum * (1.0 / (double)count));
    return (int32_t)TC_CLAMP(nearest, INT32_MIN, INT32_MAX);
}

static tc_box average(const tc_box *boxes, const uint32_t *members, size_t count,
                      bool as_rectangles)
{
    int64_t x = 0, y = 0, width = 0, height = 0;
    double best = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        const tc_box *box = &boxes[members[i]];
        x += box->x;
        y += box->y;
        width += box->width;
        height += box->height;
        best = TC_MAX(best, box->score);
    }
    return (tc_box){mean(x, count, as_rectangles), mean(y, count, as_rectangles),
                    mean(width, count, as_rectangles), mean(height, count, as_rectangles),
                    as_rectangles ? (double)count : best};
}

/* Replaces the boxes by the averages of large enough components, whose sizes it gives. */
static tc_status find_clusters(tc_cpu *cpu, const tc_grouping *grouping, tc_box *boxes,
                               size_t *count, uint32_t *sizes)
{
    tc_box_tree tree;
    uint32_t *members = NULL;
    TC_TRY(tc_index_boxes(cpu, boxes, *count, &tree, &members));
    bool *seen = tc_box_scratch(cpu, *count, sizeof *seen);
    if (!seen)
        return TC_ERR_MEMORY;
    memset(seen, 0, *count * sizeof *seen);
    size_t clusters = 0;
    for (size_t first = 0; first < *count; first++) {
        if (seen[first])
            continue;
        const size_t size = flood(&tree, grouping->eps, first, members);
        for (size_t i = 0; i < size; i++)
            seen[members[i]] = true;
        if ((double)size <= grouping->threshold)
            continue;
        /* This overwrites a box at or before `first`, and no later component holds one of those. */
        boxes[clusters] = average(boxes, members, size, grouping->method == TC_GROUP_RECTANGLES);
        sizes[clusters++] = (uint32_t)size;
    }
    *count = clusters;
    return TC_OK;
}

static tc_status drop_contained(tc_cpu *cpu, double eps, tc_box *boxes, size_t *count,
                                uint32_t *sizes)
{
    tc_box_tree tree;
    uint32_t *dropped = NULL;
    TC_TRY(tc_index_boxes(cpu, boxes, *count, &tree, &dropped));
    size_t dropped_count = 0;
    for (size_t outer = 0; outer < *count; outer++) {
        const tc_rectangle r = tree.rectangles[outer];
        const double across = rint(eps * r.width), down = rint(eps * r.height);
        const containment query = {r.x - across,          r.y - down, r.x + r.width + across,
                                   r.y + r.height + down, outer,      sizes};
        dropped_count +=
            tc_search_box_tree(&tree, gives_way, &query, true, dropped + dropped_count);
    }
    for (size_t i = 0; i < dropped_count; i++)
        sizes[dropped[i]] = 0;
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (sizes[i] > 0)
            boxes[kept++] = boxes[i];
    *count = kept;
    return TC_OK;
}

tc_status tc_cluster_boxes(tc_cpu *cpu, const tc_grouping *grouping, tc_box *boxes, size_t *count)
{
    uint32_t *sizes = tc_box_scratch(cpu, *count, sizeof *sizes);
    if (!sizes)
        return TC_ERR_MEMORY;
    const size_t mark = cpu->slots_used;
    TC_TRY(find_clusters(cpu, grouping, boxes, count, sizes));
    cpu->slots_used = mark; /* the second tree fits where the first was, so it cannot fail */
    return drop_contained(cpu, grouping->eps, boxes, count, sizes);
}
