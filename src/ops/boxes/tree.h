/* A hierarchy of bounds over rectangles, which finds the few that matter to one of them without
 * visiting the rest. */
#ifndef TC_BOXES_TREE_H
#define TC_BOXES_TREE_H

#include <tercel/boxes.h>

#include "cpu/cpu.h"

typedef struct tc_rectangle {
    double x, y, width, height;
} tc_rectangle;

#define TC_SEVERAL_RECTANGLES SIZE_MAX

/* Whether any rectangle whose four numbers lie between `low` and `high` could match the query. It
 * is also the test of a single one: then the two are equal, and `index` is its own. */
typedef bool tc_rectangle_test(const void *query, const tc_rectangle *low, const tc_rectangle *high,
                               size_t index);

#define TC_BOX_LEAF_SIZE 8

/* Node 1 is the root, the children of node n are 2n and 2n + 1, and the leaves come last. */
typedef struct tc_box_node {
    tc_rectangle low, high;
    size_t remaining; /* a leaf keeps those at the front of its members */
} tc_box_node;

TC_INLINE void tc_absorb_node(tc_box_node *into, const tc_box_node *part)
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

typedef struct tc_box_tree {
    const tc_rectangle *rectangles;
    tc_box_node *nodes;
    uint32_t *members;
    size_t leaves;
} tc_box_tree;

/* Scratch in steps, so that a count that varies from frame to frame seldom makes it grow. */
void *tc_box_scratch(tc_cpu *cpu, size_t count, size_t item_bytes);

/* The rectangles, which are finite and at most INT32_MAX, must outlast the tree. */
tc_status tc_build_box_tree(tc_cpu *cpu, const tc_rectangle *rectangles, size_t count,
                            tc_box_tree *tree);

/* The next sibling of a node, or of its nearest ancestor that has one; else the root. */
TC_INLINE size_t tc_next_box_branch(size_t node)
{
    return (node + 1) >> __builtin_ctzll(node + 1);
}

/* The next leaf whose bounds pass the test. 0 comes before the first leaf, and after the last. */
TC_INLINE size_t tc_next_box_leaf(const tc_box_tree *tree, size_t previous, tc_rectangle_test *test,
                                  const void *query)
{
    size_t node = tc_next_box_branch(previous);
    if (node == 1 && previous > 0)
        return 0;
    do {
        const tc_box_node *here = &tree->nodes[node];
        if (here->remaining == 0 || !test(query, &here->low, &here->high, TC_SEVERAL_RECTANGLES))
            node = tc_next_box_branch(node);
        else if (node < tree->leaves)
            node *= 2;
        else
            return node;
    } while (node > 1);
    return 0;
}

TC_INLINE size_t tc_search_box_leaf(const tc_box_tree *tree, size_t node, tc_rectangle_test *test,
                                    const void *query, bool take, uint32_t *found)
{
    uint32_t *members = tree->members + (node - tree->leaves) * TC_BOX_LEAF_SIZE;
    size_t count = 0;
    for (size_t i = 0; i < tree->nodes[node].remaining; i++) {
        const tc_rectangle *rectangle = &tree->rectangles[members[i]];
        if (test(query, rectangle, rectangle, members[i]))
            found[count++] = members[i];
        else if (take)
            members[i - count] = members[i];
    }
    for (; take && count > 0 && node > 0; node /= 2)
        tree->nodes[node].remaining -= count;
    return count;
}

/* Lists the rectangles that match, and gives their number. If `take` is set, later searches no
 * longer find them; otherwise threads may search side by side. It is inline, as the test then is.
 */
TC_INLINE size_t tc_search_box_tree(const tc_box_tree *tree, tc_rectangle_test *test,
                                    const void *query, bool take, uint32_t *found)
{
    size_t count = 0;
    for (size_t node = 0; (node = tc_next_box_leaf(tree, node, test, query));)
        count += tc_search_box_leaf(tree, node, test, query, take, found + count);
    return count;
}

#endif
