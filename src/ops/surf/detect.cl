/* Finds keypoints. A group takes a tile through the layers of its octave, keeps the responses of
 * the latest three in shared memory, and lists the likely maxima. For those few it then works out
 * all 27 responses anew. So the first pass can leave out the layers that are only ever neighbours,
 * and Dxy wherever the response is below the threshold without it. */
#include "core/parts.h"

/* A filter's origin: in the integral image, or in a group's copy of a part of it. */
typedef struct tc_surf_nodes {
    bool is_copied; /* a constant wherever it is used */
    TC_GLOBAL const tc_u32 *original;
    TC_LOCAL const tc_u32 *copy;
} tc_surf_nodes;

TC_INLINE tc_u32 tc_surf_corner(tc_surf_nodes nodes, tc_u32 x, tc_u32 y)
{
    return nodes.is_copied ? nodes.copy[y + x] : (nodes.original + y)[x];
}

#define tc_surf_to_reals(sums) ((float)(tc_s32)(sums))

#include "ops/surf/peak_math.h"

#define PLANE_NODES (TC_SURF_PLANE * TC_SURF_PLANE)
#define SPOTS_PER_THREAD (PLANE_NODES / TC_SURF_THREADS)

/* Candidates wait in a list until it may not hold another layer's: no two of those are neighbours.
 */
#define MAX_CANDIDATES 384
#define MAX_IN_A_LAYER (TC_SURF_GPU_TILE * TC_SURF_GPU_TILE / 4)
#define CUBES_AT_ONCE 28

/* Three quarters of all nodes are in the first octave. Its first layers read from a copy, in which
 * every corner is at a constant offset; that spares the addresses, which are a third of the work.
 */
#define COPIED_LAYERS 3
#define COPIED_REACH (4 + 3 * COPIED_LAYERS) /* of their largest filter, from its node */
#define COPIED_SIDE (TC_SURF_PLANE + 2 * COPIED_REACH + 1)

typedef struct tile_memory {
    float planes[3][PLANE_NODES]; /* layer l is in plane l % 3 */
    tc_u32 copy[COPIED_SIDE * COPIED_SIDE];
    tc_u32 candidates[MAX_CANDIDATES]; /* layer * PLANE_NODES + spot */
    tc_u32 candidate_count;
    float cubes[CUBES_AT_ONCE * 27], traces[CUBES_AT_ONCE];
    tc_surf_tile tile;
    tc_s32 image;
} tile_memory;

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
    const tc_surf_nodes nodes = {false, table.integral + origin, 0};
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
        const tc_surf_nodes nodes = {true, 0, origin + first / TC_SURF_PLANE * COPIED_SIDE};
        memory->planes[layer % 3][first + tc_thread()] = rough_response(nodes, &filter, threshold);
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
        memory->planes[layer % 3][spot] =
            fits ? rough_response(filter_origin(table, node), &filter, threshold) : 0;
    }
}

TC_INLINE float highest_of(float a, float b, float c)
{
    return tc_fmax(tc_fmax(a, b), c);
}

/* A bit for each of a thread's spots, in a column from `top`, that is a maximum of its plane. The
 * ring's spots may get one too. */
TC_INLINE tc_u32 find_maxima(TC_LOCAL const float *plane, int top, float threshold)
{
    const int column = TC_CLAMP(tc_lane(), 1, TC_SURF_PLANE - 2);
    float own[SPOTS_PER_THREAD + 2], beside[SPOTS_PER_THREAD + 2];
    TC_UNROLL
    for (int i = 0; i < SPOTS_PER_THREAD + 2; i++) {
        TC_LOCAL const float *at =
            plane + TC_CLAMP(top + i - 1, 0, TC_SURF_PLANE - 1) * TC_SURF_PLANE + column;
        own[i] = at[0];
        beside[i] = tc_fmax(at[-1], at[1]);
    }
    tc_u32 maxima = 0;
    TC_UNROLL
    for (int i = 1; i <= SPOTS_PER_THREAD; i++) {
        const float ring = highest_of(tc_fmax(own[i - 1], beside[i - 1]), beside[i],
                                      tc_fmax(own[i + 1], beside[i + 1]));
        maxima |= own[i] > tc_fmax(ring, threshold) ? 1u << (i - 1) : 0;
    }
    return maxima;
}

/* Lists the maxima within the layer that also exceed the same node of the layers at hand. */
TC_INLINE void list_candidates(TC_LOCAL tile_memory *memory, tc_surf_tile tile, int layer,
                               float threshold)
{
    const int top = tc_warp() * SPOTS_PER_THREAD;
    TC_LOCAL const float *plane = memory->planes[layer % 3];
    for (tc_u32 maxima = find_maxima(plane, top, threshold); maxima;) {
        const int i = 31 - tc_leading_zeros(maxima);
        maxima ^= 1u << i;
        const tc_u32 spot = (top + i) * TC_SURF_PLANE + tc_lane();
        const float below = layer > 1 ? memory->planes[(layer - 1) % 3][spot] : 0;
        const float above = layer < tile.octave.layers ? memory->planes[(layer + 1) % 3][spot] : 0;
        if (plane[spot] > tc_fmax(below, above) && is_in_tile(spot) &&
            is_within(tile.octave, node_at(tile, layer, spot), tc_surf_margin(layer)))
            memory->candidates[tc_atomic_add(&memory->candidate_count, 1u)] =
                layer * PLANE_NODES + spot;
    }
}

TC_INLINE tc_surf_node node_of(tc_surf_tile tile, tc_u32 candidate)
{
    return node_at(tile, (int)(candidate / PLANE_NODES), candidate % PLANE_NODES);
}

TC_INLINE void fill_cubes(TC_LOCAL tile_memory *memory, tc_surf_table table, tc_surf_tile tile,
                          tc_u32 first, tc_u32 count)
{
    TC_NO_UNROLL
    for (tc_u32 item = tc_thread(); item < 27 * count; item += TC_SURF_THREADS) {
        const tc_u32 cube = item / 27, i = item % 27;
        tc_surf_node node = node_of(tile, memory->candidates[first + cube]);
        node.layer += (int)(i / 9) - 1;
        node.row += (int)(i / 3 % 3) - 1;
        node.column += (int)(i % 3) - 1;
        const tc_surf_filter filter = tc_surf_filter_of(node.octave, node.layer, table.pitch);
        const tc_surf_hessian hessian = tc_surf_hessian_at(filter_origin(table, node), &filter);
        memory->cubes[item] = hessian.response;
        if (i == TC_SURF_CENTRE)
            memory->traces[cube] = hessian.trace;
    }
}

/* Where a tile's keypoints go, and what they have to pass. */
typedef struct keypoint_list {
    TC_GLOBAL tc_surf_tally *tally;
    TC_GLOBAL tc_surf_found *found;
    tc_u32 capacity;
    bool is_masked;
    tc_surf_table mask;
} keypoint_list;

/* A thread for each cube. */
TC_INLINE void record_keypoint(TC_LOCAL const tile_memory *memory, tc_surf_node node,
                               keypoint_list list)
{
    tc_surf_cube cube;
    TC_UNROLL
    for (int i = 0; i < 27; i++)
        cube.at[i] = memory->cubes[27 * tc_thread() + i];
    tc_surf_found keypoint;
    if (!tc_surf_refine(&cube, node, &keypoint.point) ||
        (list.is_masked && !tc_surf_mask_allows(list.mask, node, &keypoint.point)))
        return;
    keypoint.point.laplacian = tc_surf_sign(memory->traces[tc_thread()]);
    keypoint.image = memory->image;
    const tc_u32 index = tc_atomic_add(&list.tally->census.found, 1u);
    tc_atomic_add(&tc_surf_image_tallies(list.tally)[keypoint.image].found, 1u);
    if (tc_surf_window_class_of(keypoint.point.size) > 0)
        tc_atomic_add(&list.tally->census.large, 1u);
    if (index < list.capacity)
        list.found[index] = keypoint;
}

/* Appends to `found` in no particular order. */
TC_KERNEL_FITTING(TC_SURF_THREADS, 4)
tc_surf_detect(TC_IMAGES_PARAMETERS(tables), TC_IMAGES_PARAMETERS(masks),
               TC_SPREAD_PARAMETERS(tiles), tc_surf_search search, TC_GLOBAL tc_surf_tally *tally,
               TC_GLOBAL tc_surf_found *found, tc_u32 capacity)
{
    TC_SHARED tile_memory memory;
    tc_await_previous_kernel();
    if (tc_thread() == 0) {
        const tc_part part = TC_PART(tiles, tc_group_x());
        memory.image = part.image;
        memory.tile = tc_surf_tile_at(search, TC_SURF_TABLE(tables, part.image), TC_SURF_GPU_TILE,
                                      TC_SURF_GPU_TILE, part.index, part.count);
        memory.candidate_count = 0;
    }
    tc_barrier();
    const tc_surf_tile tile = memory.tile;
    const tc_surf_table table = TC_SURF_TABLE(tables, memory.image);
    if (tile.octave.number == 0)
        copy_integral(&memory, table, tile);
    tc_barrier();

    const int last = tile.octave.layers;
    for (int layer = 0; layer <= last; layer++) {
        if (layer < last)
            fill_plane(&memory, table, tile, layer + 1, search.threshold);
        tc_barrier();
        if (layer > 0)
            list_candidates(&memory, tile, layer, search.threshold);
        tc_barrier();
        const tc_u32 listed = memory.candidate_count;
        const tc_u32 due = layer == last || listed > MAX_CANDIDATES - MAX_IN_A_LAYER ? listed : 0;
        for (tc_u32 first = 0; first < due; first += CUBES_AT_ONCE) {
            const tc_u32 count = TC_MIN(due - first, CUBES_AT_ONCE);
            fill_cubes(&memory, table, tile, first, count);
            tc_barrier();
            if ((tc_u32)tc_thread() < count) {
                const keypoint_list list = {tally, found, capacity, masks_views.count > 0,
                                            TC_SURF_TABLE(masks, memory.image)};
                record_keypoint(&memory, node_of(tile, memory.candidates[first + tc_thread()]),
                                list);
                if (tc_thread() == 0)
                    memory.candidate_count = 0;
            }
            tc_barrier();
        }
    }
}

/* One group: places each image's keypoints among all, and reports how many each has. After an
 * overflow it reports how many were found, whatever the limit. */
TC_KERNEL(TC_SURF_THREADS)
tc_surf_count(TC_GLOBAL tc_surf_tally *tally, tc_u32 images, tc_u32 capacity, tc_u32 limit,
              TC_BUFFER_PARAMETERS(report), tc_u32 with_census, tc_signal signal)
{
    TC_EXCHANGE(exchange, TC_SURF_THREADS);
    tc_await_previous_kernel();
    TC_GLOBAL tc_surf_image_tally *tallies = tc_surf_image_tallies(tally);
    TC_GLOBAL tc_u32 *counts = TC_BUFFER_AT(tc_u32, report);
    const tc_surf_census census = tally->census;
    const bool overflowed = census.found > capacity;
    tc_u32 ranks_before = 0, slots_before = 0;
    for (tc_u32 first = 0; first < images; first += TC_SURF_THREADS) {
        const tc_u32 image = first + tc_thread();
        const tc_u32 found = image < images ? tallies[image].found : 0, kept = TC_MIN(found, limit);
        tc_u32 ranks, slots;
        const tc_u32 end_rank = ranks_before + tc_group_scan_u32(exchange, found, &ranks);
        const tc_u32 end_slot = slots_before + tc_group_scan_u32(exchange, kept, &slots);
        ranks_before += ranks;
        slots_before += slots;
        if (image < images) {
            tallies[image].first_rank = end_rank - found;
            tallies[image].first_slot = end_slot - kept;
            counts[image] = overflowed ? found : kept;
        }
    }
    tc_barrier();
    if (tc_thread() == 0) {
        tally->stored = overflowed ? 0 : census.found;
        if (with_census)
            *(TC_GLOBAL tc_surf_census *)(counts + images) = census;
        tc_raise_signal(signal);
    }
}
