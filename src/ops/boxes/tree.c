#include "ops/boxes/tree.h"

#include "core/sort.h"

constexpr int SCRATCH_GRAIN = 1024;
constexpr int SIZE_CLASS_SHIFT = 22; /* leaves a float's exponent and one more bit: half octaves */
constexpr int POSITION_BITS = 28;

typedef tc_box_node node;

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
    const float span = (float)(1 + rectangle->width + rectangle->height);
    const uint64_t size = (tc_float_bits(span) - tc_float_bits(1)) >> SIZE_CLASS_SHIFT;
    return size << 2 * POSITION_BITS | spread_bits(rectangle->x) | spread_bits(rectangle->y) << 1;
}

tc_status tc_build_box_tree(tc_cpu *cpu, const tc_rectangle *rectangles, size_t count,
                            tc_box_tree *tree)
{
    size_t leaves = 1;
    while (leaves * TC_BOX_LEAF_SIZE < count)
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
        tc_absorb_node(&nodes[leaves + i / TC_BOX_LEAF_SIZE], &single);
    }
    for (size_t n = 2 * leaves - 1; n > 1; n--)
        tc_absorb_node(&nodes[n / 2], &nodes[n]);
    *tree = (tc_box_tree){rectangles, nodes, members, leaves};
    return TC_OK;
}
