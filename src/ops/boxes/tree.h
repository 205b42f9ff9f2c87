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

typedef struct tc_box_tree {
    const tc_rectangle *rectangles;
    struct tc_box_node *nodes;
    uint32_t *members;
    size_t leaves;
} tc_box_tree;

/* Scratch in steps, so that a count that varies from frame to frame seldom makes it grow. */
void *tc_box_scratch(tc_cpu *cpu, size_t count, size_t item_bytes);

/* The rectangles, which are finite and at most INT32_MAX, must outlast the tree. */
tc_status tc_build_box_tree(tc_cpu *cpu, const tc_rectangle *rectangles, size_t count,
                            tc_box_tree *tree);

/* Lists the rectangles that match, and gives their number. If `take` is set, later searches no
 * longer find them; otherwise threads may search side by side. */
size_t tc_search_box_tree(const tc_box_tree *tree, tc_rectangle_test *test, const void *query,
                          bool take, uint32_t *found);

#endif
