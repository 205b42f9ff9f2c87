/* OpenCV's grouping: connected components of similar boxes, averaged. */
#include "ops/boxes/grouping.h"

/* A cluster of fewer boxes gives way to any that contains it; others only to a more numerous one.
 */
constexpr int STURDY_CLUSTER = 3;

/* Boxes that are much alike share a search, since most of theirs would find nothing new. */
constexpr int MOST_SEEKERS = 32;

typedef struct seekers {
    tc_rectangle each[MOST_SEEKERS];
    tc_box_node bounds;
    double eps;
} seekers;

typedef struct containment {
    double left, top, right, bottom;
    size_t outer;
    const uint32_t *sizes;
} containment;

/* How far any edge of `to` lies beyond the same edge of `from`. */
TC_INLINE double gap_between(const tc_rectangle *from, const tc_rectangle *to)
{
    const double left = to->x - from->x, right = left + (to->width - from->width);
    const double top = to->y - from->y, bottom = top + (to->height - from->height);
    return TC_MAX(TC_MAX(left, right), TC_MAX(top, bottom));
}

/* Whether a rectangle between `a_low` and `a_high` could be similar to one between the others. */
TC_INLINE bool may_be_similar(double eps, const tc_rectangle *a_low, const tc_rectangle *a_high,
                              const tc_rectangle *b_low, const tc_rectangle *b_high)
{
    const double reach =
        eps * (TC_MIN(a_high->width, b_high->width) + TC_MIN(a_high->height, b_high->height)) * 0.5;
    const double gap = TC_MAX(gap_between(a_high, b_low), gap_between(b_high, a_low));
    return gap <= reach;
}

TC_INLINE bool are_similar(double eps, const tc_rectangle *a, const tc_rectangle *b)
{
    return may_be_similar(eps, a, a, b, b);
}

static inline bool is_sought(const void *query, const tc_rectangle *low, const tc_rectangle *high,
                             size_t index)
{
    const seekers *q = query;
    if (!may_be_similar(q->eps, &q->bounds.low, &q->bounds.high, low, high))
        return false;
    if (index == TC_SEVERAL_RECTANGLES)
        return true;
    for (size_t i = 0; i < q->bounds.remaining; i++)
        if (are_similar(q->eps, &q->each[i], low))
            return true;
    return false;
}

static inline void add_seeker(seekers *query, const tc_rectangle *rectangle)
{
    query->each[query->bounds.remaining] = *rectangle;
    tc_absorb_node(&query->bounds, &(tc_box_node){*rectangle, *rectangle, 1});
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
    seekers query;
    query.eps = eps;
    query.bounds = (tc_box_node){};
    add_seeker(&query, &tree->rectangles[first]);
    size_t count = tc_search_box_tree(tree, is_sought, &query, true, members);
    for (size_t next = count > 1 ? 0 : count; next < count;) {
        query.bounds.remaining = 0;
        do
            add_seeker(&query, &tree->rectangles[members[next++]]);
        while (next < count && query.bounds.remaining < MOST_SEEKERS &&
               are_similar(2 * eps, query.each, &tree->rectangles[members[next]]));
        count += tc_search_box_tree(tree, is_sought, &query, true, members + count);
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
    uint32_t *members = nullptr;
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
    uint32_t *dropped = nullptr;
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
