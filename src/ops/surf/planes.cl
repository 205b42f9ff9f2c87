/* A tile's responses, a layer at a time, in shared memory. They only have to show where the maxima
 * above the threshold are, so Dxy is left out wherever the response is too low without it. */
#include "ops/surf/gpu_state.h"

/* A filter's origin: in the integral image, or in a group's copy of a part of it. */
typedef struct tc_surf_nodes {
    bool is_copied; /* a constant wherever it is used */
    TC_LOCAL const tc_u32 *copy;
    TC_GLOBAL const tc_u32 *integral;
    tc_u32 origin; /* kept apart from `integral`, as 32-bit sums are cheaper */
} tc_surf_nodes;

TC_INLINE tc_u32 tc_surf_corner(tc_surf_nodes nodes, tc_u32 x, tc_u32 y)
{
    return nodes.is_copied ? nodes.copy[y + x] : nodes.integral[nodes.origin + y + x];
}

#define tc_surf_to_reals(sums) ((float)(tc_s32)(sums))

#include "ops/surf/peak_math.h"

#define PLANE_NODES (TC_SURF_PLANE * TC_SURF_PLANE)
#define PLANE_SLACK (TC_SURF_PLANE + 1) /* for the ring's missing neighbours, which are read */
#define SPOTS_PER_THREAD (PLANE_NODES / TC_SURF_THREADS)

/* Candidates wait in a list while it has room for another layer's, no two of which are adjacent. */
#define MAX_CANDIDATES 384
#define MAX_IN_A_LAYER (TC_SURF_GPU_TILE * TC_SURF_GPU_TILE / 4)
#define CUBES_AT_ONCE 28

/* Three quarters of all nodes are in the first octave. Its first layers read from a copy, in which
 * every corner is at a constant offset. Addresses are otherwise a third of the work. */
#define COPIED_LAYERS 3
#define COPIED_REACH (4 + 3 * COPIED_LAYERS) /* of their largest filter, from its node */
#define COPIED_SIDE (TC_SURF_PLANE + 2 * COPIED_REACH + 1)

typedef struct tile_memory {
    float planes[PLANE_SLACK + 3 * PLANE_NODES + PLANE_SLACK];
    tc_u32 copy[COPIED_SIDE * COPIED_SIDE];
    tc_u32 candidates[MAX_CANDIDATES]; /* layer * PLANE_NODES + spot */
    tc_u32 candidate_count;
    float cubes[CUBES_AT_ONCE * 27], traces[CUBES_AT_ONCE];
    tc_surf_tile tile;
    tc_s32 image;
} tile_memory;

TC_INLINE TC_LOCAL float *plane_of(TC_LOCAL tile_memory *memory, int layer)
{
    return memory->planes + PLANE_SLACK + (tc_u32)layer % 3 * PLANE_NODES;
}

/* A spot is a place in a plane. */
TC_INLINE tc_surf_node node_at(tc_surf_tile tile, int layer, tc_u32 spot)
{
    const tc_surf_node node = {tile.octave.number, layer,
                               tile.column - 1 + (int)(spot % TC_SURF_PLANE),
                               tile.row - 1 + (int)(spot / TC_SURF_PLANE)};
    return node;
}

/* Rather than in the ring around it. */
TC_INLINE bool is_in_tile(tc_u32 spot)
{
    return spot % TC_SURF_PLANE - 1 < TC_SURF_GPU_TILE &&
           spot / TC_SURF_PLANE - 1 < TC_SURF_GPU_TILE;
}

TC_INLINE bool is_within(tc_surf_octave octave, tc_surf_node node, int margin)
{
    return node.column >= margin && node.column < octave.columns - margin && node.row >= margin &&
           node.row < octave.rows - margin;
}

TC_INLINE tc_surf_nodes filter_origin(tc_surf_table table, tc_surf_node node)
{
    const tc_u32 origin =
        tc_surf_origin(node.octave, node.layer, table.pitch, node.column, node.row);
    const tc_surf_nodes nodes = {false, 0, table.integral, origin};
    return nodes;
}

/* Beyond the table's edges it repeats them, and gives responses that are never used. */
TC_INLINE void copy_integral(TC_LOCAL tile_memory *memory, tc_surf_table table, tc_surf_tile tile)
{
    const int lanes = 2 * TC_SURF_PLANE, column = tc_thread() % lanes;
    const int x = TC_CLAMP(tile.column - 1 - COPIED_REACH + column, 0, table.width);
    TC_UNROLL
    for (int first = 0; first < COPIED_SIDE; first += TC_SURF_THREADS / lanes) {
        const int row = first + tc_thread() / lanes;
        const tc_u32 y = TC_CLAMP(tile.row - 1 - COPIED_REACH + row, 0, table.height);
        const tc_u32 entry = table.integral[y * table.pitch + x];
        if (row < COPIED_SIDE && column < COPIED_SIDE)
            memory->copy[row * COPIED_SIDE + column] = entry;
    }
}

/* The response; or, if that is at most the threshold, perhaps another such value. */
TC_INLINE float rough_response(tc_surf_nodes nodes, const tc_surf_filter *filter, float threshold)
{
    const float product = tc_surf_dxx(nodes, filter) * tc_surf_dyy(nodes, filter);
    return product > threshold ? tc_surf_response_from(product, nodes, filter) : product;
}

/* `layer` is a constant. */
TC_INLINE void fill_plane_from_copy(TC_LOCAL tile_memory *memory, int layer, float threshold)
{
    const tc_surf_filter filter = tc_surf_filter_of(0, layer, COPIED_SIDE);
    const int column = COPIED_REACH + tc_lane(), row = COPIED_REACH + tc_warp();
    TC_LOCAL const tc_u32 *origin =
        memory->copy + tc_surf_origin(0, layer, COPIED_SIDE, column, row);
    TC_NO_UNROLL
    for (int first = 0; first < PLANE_NODES; first += TC_SURF_THREADS) {
        const tc_surf_nodes nodes = {true, origin + first / TC_SURF_PLANE * COPIED_SIDE, 0, 0};
        plane_of(memory, layer)[first + tc_thread()] = rough_response(nodes, &filter, threshold);
    }
}

TC_INLINE void fill_plane(TC_LOCAL tile_memory *memory, tc_surf_table table, tc_surf_tile tile,
                          int layer, float threshold)
{
    if (tile.octave.number == 0 && layer <= COPIED_LAYERS) {
        TC_UNROLL
        for (int known = 1; known <= COPIED_LAYERS; known++)
            if (layer == known)
                fill_plane_from_copy(memory, known, threshold);
        return;
    }
    const tc_surf_filter filter = tc_surf_filter_of(tile.octave.number, layer, table.pitch);
    TC_NO_UNROLL
    for (int first = 0; first < PLANE_NODES; first += TC_SURF_THREADS) {
        const int spot = first + tc_thread();
        const tc_surf_node node = node_at(tile, layer, spot);
        const bool fits = is_within(tile.octave, node, tc_surf_filter_side(layer) / 2);
        plane_of(memory, layer)[spot] =
            fits ? rough_response(filter_origin(table, node), &filter, threshold) : 0;
    }
}
