/* Greedy non-maximum suppression. */
#include "core/sort.h"
#include "ops/boxes/grouping.h"

typedef struct overlapping {
    tc_rectangle with;
    double overlap;
} overlapping;

/* The most that a span can share with one that starts from `low` to `high` and is up to `longest`.
 */
static double most_shared(double start, double size, double low, double high, double longest)
{
    const double within = TC_MIN(start + size, high + longest) - TC_MAX(start, low);
    return TC_CLAMP(within, 0, longest);
}

static bool overlaps(const void *query, const tc_rectangle *low, const tc_rectangle *high,
                     [[maybe_unused]] size_t index)
{
    const overlapping *q = query;
    const tc_rectangle r = q->with;
    const double shared = most_shared(r.x, r.width, low->x, high->x, high->width) *
                          most_shared(r.y, r.height, low->y, high->y, high->height);
    const double least_union = r.width * r.height + TC_MAX(low->width * low->height - shared, 0);
    return shared > 0 && shared / least_union > q->overlap;
}

tc_status tc_suppress_boxes(tc_cpu *cpu, double overlap, tc_box *boxes, size_t *count)
{
    const size_t total = *count;
    tc_box_tree tree;
    uint32_t *found = nullptr;
    TC_TRY(tc_index_boxes(cpu, boxes, total, &tree, &found));
    tc_keyed *ranking = tc_box_scratch(cpu, 2 * total, sizeof *ranking);
    tc_box *candidates = tc_box_scratch(cpu, total, sizeof *candidates);
    if (!ranking || !candidates)
        return TC_ERR_MEMORY;
    memcpy(candidates, boxes, total * sizeof *boxes);
    for (size_t i = 0; i < total; i++)
        ranking[i] = (tc_keyed){tc_key_of_double(-boxes[i].score), i};
    tc_sort_by_key(ranking, ranking + total, total);

    *count = 0;
    for (size_t rank = 0; rank < total; rank++) {
        const size_t index = ranking[rank].value;
        if (isnan(candidates[index].score)) /* the mark of a suppressed box */
            continue;
        boxes[(*count)++] = candidates[index];
        const overlapping query = {tree.rectangles[index], overlap};
        for (size_t i = tc_search_box_tree(&tree, overlaps, &query, true, found); i > 0; i--)
            candidates[found[i - 1]].score = NAN;
    }
    return TC_OK;
}
