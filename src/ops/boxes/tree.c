#include "ops/boxes/tree.h"

#include "core/sort.h"

#define LEAF_SIZE 8
#define SCRATCH_GRAIN 1024
#define SIZE_CLASSES_PER_OCTAVE 4
#define POSITION_BITS 28

/* Node 1 is the root, the children of node n are 2n and 2n + 1, and the leaves come last. */
typedef struct tc_box_node {
    tc_rectangle low, high;
    size_t remaining; /* a leaf keeps those at the front of its members */
} node;

typedef struct search {
    const tc_box_tree *tree;
    tc_rectangle_test *test;
    const void *query;
    bool take;
} search;

void *tc_box_scratch(tc_cpu *cpu, size_t count, size_t item_bytes)
{
    return tc_cpu_scratch(cpu, TC_ROUND_UP(count + 1, SCRATCH_GRAIN), item_bytes);
}

/* Moves bit i of a coordinate to bit 2i. */
static uint64_t spread_bits(double coordinate)
{
    const double half = 1 << (POSITION_BITS - 1);
    uint64_t bits = (uint64_t)(TC_CLAMP(coordinate, -half, half - 1) + half);
    bits = (bits | bits << 16) & 0x0000ffff0000ffff;
    bits = (bits | bits << 8) & 0x00ff00ff00ff00ff;
    bits = (bits | bits << 4) & 0x0f0f0f0f0f0f0f0f;
    bits = (bits | bits << 2) & 0x3333333333333333;
    return (bits | bits << 1) & 0x5555555555555555;
}

/* Orders rectangles by size, then along a Z curve, so that neighbours in the order are alike. */
static uint64_t place_key(const tc_rectangle *rectangle)
{
    const double octaves = log2(1 + rectangle->width + rectangle->height);
    const uint64_t size = (uint64_t)TC_MIN(octaves * SIZE_CLASSES_PER_OCTAVE, UINT8_MAX);
    return size << 2 * POSITION_BITS | spread_bits(rectangle->x) | spread_bits(rectangle->y) << 1;
}

static void absorb(node *into, const node *part)
{
    if (part->remaining == 0)
        return;
    const tc_rectangle low = into->remaining ? into->low : part->low;
    const tc_rectangle high = into->remaining ? into->high : part->high;
    into->low =
        (tc_rectangle){TC_MIN(low.x, part->low.x), TC_MIN(low.y, part->low.y),
                       TC_MIN(low.width, part->low.width), TC_MIN(low.height, part->low.height)};
    into->high = (tc_rectangle){TC_MAX(high.x, part->high.x), TC_MAX(high.y, part->high.y),
                                TC_MAX(high.width, part->high.width),
                                TC_MAX(high.height, part->high.height)};
    into->remaining += part->remaining;
}

tc_status tc_build_box_tree(tc_cpu *cpu, const tc_rectangle *rectangles, size_t count,
                            tc_box_tree *tree)
{
    size_t leaves = 1;
    while (leaves * LEAF_SIZE < count)
        leaves *= 2;
    tc_keyed *order = tc_box_scratch(cpu, 2 * count, sizeof *order);
    node *nodes = tc_box_scratch(cpu, 2 * leaves, sizeof *nodes);
    uint32_t *members = tc_box_scratch(cpu, count, sizeof *members);
    if (!order || !nodes || !members)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < count; i++)
        order[i] = (tc_keyed){place_key(&rectangles[i]), i};
    tc_sort_by_key(order, order + count, count);

    memset(nodes, 0, 2 * leaves * sizeof *nodes);
    for (size_t i = 0; i < count; i++) {
        members[i] = (uint32_t)order[i].value;
        const node single = {rectangles[members[i]], rectangles[members[i]], 1};
        absorb(&nodes[leaves + i / LEAF_SIZE], &single);
    }
    for (size_t n = 2 * leaves - 1; n > 1; n--)
        absorb(&nodes[n / 2], &nodes[n]);
    *tree = (tc_box_tree){rectangles, nodes, members, leaves};
    return TC_OK;
}

static size_t search_leaf(const search *s, size_t leaf, size_t remaining, uint32_t *found)
{
    uint32_t *members = s->tree->members + leaf * LEAF_SIZE;
    size_t count = 0;
    for (size_t i = 0; i < remaining; i++) {
        const tc_rectangle *rectangle = &s->tree->rectangles[members[i]];
        if (s->test(s->query, rectangle, rectangle, members[i]))
            found[count++] = members[i];
        else if (s->take)
            members[i - count] = members[i];
    }
    return count;
}

static size_t search_node(const search *s, size_t n, uint32_t *found) // NOLINT(misc-no-recursion)
{
    node *here = &s->tree->nodes[n];
    if (here->remaining == 0 || !s->test(s->query, &here->low, &here->high, TC_SEVERAL_RECTANGLES))
        return 0;
    size_t count = 0;
    if (n >= s->tree->leaves) {
        count = search_leaf(s, n - s->tree->leaves, here->remaining, found);
    } else {
        count = search_node(s, 2 * n, found);
        count += search_node(s, 2 * n + 1, found + count);
    }
    if (s->take)
        here->remaining -= count;
    return count;
}

size_t tc_search_box_tree(const tc_box_tree *tree, tc_rectangle_test *test, const void *query,
                          bool take, uint32_t *found)
{
    const search s = {tree, test, query, take};
    return search_node(&s, 1, found);
}
