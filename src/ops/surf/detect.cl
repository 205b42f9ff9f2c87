/* Finds keypoints. A group takes a tile through the layers of its octave, and keeps the responses
 * of the latest three in shared memory. The layers below the first and above the last are only
 * ever neighbours, so they are worked out just around the nodes that are still in the running. */
#include "core/parts.h"

typedef TC_GLOBAL const tc_u32 *tc_surf_nodes;
#define tc_surf_corner(nodes, offset) (nodes)[offset]
#define tc_surf_to_reals(sums) ((float)(tc_s32)(sums))

#include "ops/surf/peak_math.h"

#define PLANE_NODES (TC_SURF_PLANE * TC_SURF_PLANE)

/* No two maxima of a layer are neighbours. */
#define MAX_CANDIDATES (TC_SURF_GPU_TILE * TC_SURF_GPU_TILE / 4)

typedef struct tile_memory {
    float planes[3][PLANE_NODES]; /* layer l is in plane l % 3 */
    tc_u16 candidates[MAX_CANDIDATES];
    tc_u32 candidate_count;
} tile_memory;

/* A spot is a place in a plane. */
TC_INLINE tc_surf_node node_at(tc_surf_tile tile, int layer, tc_u32 spot)
{
    const tc_surf_node node = {tile.octave.number, layer,
                               tile.column - 1 + (int)(spot % TC_SURF_PLANE),
                               tile.row - 1 + (int)(spot / TC_SURF_PLANE)};
    return node;
}

TC_INLINE bool is_within(tc_surf_octave octave, tc_surf_node node, int margin)
{
    return node.column >= margin && node.column < octave.columns - margin && node.row >= margin &&
           node.row < octave.rows - margin;
}

TC_INLINE tc_surf_nodes filter_origin(tc_surf_table table, tc_surf_node node)
{
    return table.integral +
           tc_surf_origin(node.octave, node.layer, table.pitch, node.column, node.row);
}

TC_INLINE void fill_plane(TC_LOCAL tile_memory *memory, tc_surf_table table, tc_surf_tile tile,
                          int layer)
{
    const tc_surf_filter filter = tc_surf_filter_of(tile.octave.number, layer, table.pitch);
    TC_NO_UNROLL
    for (int spot = tc_thread(); spot < PLANE_NODES; spot += TC_SURF_THREADS) {
        const tc_surf_node node = node_at(tile, layer, spot);
        if (is_within(tile.octave, node, tc_surf_filter_side(layer) / 2))
            memory->planes[layer % 3][spot] = tc_surf_response(filter_origin(table, node), &filter);
    }
}

TC_INLINE void fill_around_candidates(TC_LOCAL tile_memory *memory, tc_surf_table table,
                                      tc_surf_tile tile, int layer)
{
    TC_NO_UNROLL
    for (tc_u32 i = tc_thread(); i < 9 * memory->candidate_count; i += TC_SURF_THREADS) {
        const tc_surf_filter filter = tc_surf_filter_of(tile.octave.number, layer, table.pitch);
        const tc_u32 spot = memory->candidates[i / 9] + (i % 9 / 3 - 1) * TC_SURF_PLANE + i % 3 - 1;
        const float response =
            tc_surf_response(filter_origin(table, node_at(tile, layer, spot)), &filter);
        /* Two candidates can share a neighbour. */
        tc_atomic_exchange((TC_LOCAL tc_u32 *)&memory->planes[layer % 3][spot],
                           tc_float_bits(response));
    }
}

/* Whether the response exceeds the eight around `centre`. */
TC_INLINE bool tops_ring(float response, TC_LOCAL const float *centre)
{
    bool tops = true;
    TC_UNROLL
    for (int i = 0; i < 9; i++)
        tops &= i == 4 || response > centre[(i / 3 - 1) * TC_SURF_PLANE + i % 3 - 1];
    return tops;
}

/* Lists the maxima within the layer that also exceed the same node of the layers at hand. */
TC_INLINE void list_candidates(TC_LOCAL tile_memory *memory, tc_surf_tile tile, int layer,
                               float threshold)
{
    TC_LOCAL const float *plane = memory->planes[layer % 3];
    TC_LOCAL const float *below = memory->planes[(layer + 2) % 3];
    TC_LOCAL const float *above = memory->planes[(layer + 1) % 3];
    for (tc_u32 spot = TC_SURF_PLANE + 1 + tc_thread(); spot < PLANE_NODES - TC_SURF_PLANE;
         spot += TC_SURF_THREADS) {
        if ((spot - 1) % TC_SURF_PLANE >= TC_SURF_GPU_TILE ||
            !is_within(tile.octave, node_at(tile, layer, spot), tc_surf_margin(layer)))
            continue;
        const float response = plane[spot];
        if (response > threshold && (layer == 1 || response > below[spot]) &&
            (layer == tile.octave.layers || response > above[spot]) &&
            tops_ring(response, plane + spot))
            memory->candidates[tc_atomic_add(&memory->candidate_count, 1u)] = (tc_u16)spot;
    }
}

TC_INLINE bool refine_candidate(TC_LOCAL const tile_memory *memory, tc_surf_node node, int spot,
                                tc_surf_point *point)
{
    tc_surf_cube cube;
    TC_UNROLL
    for (int i = 0; i < 3; i++)
        tc_surf_fill_cube(&cube, i, memory->planes[(node.layer + 2 + i) % 3] + spot, TC_SURF_PLANE);
    return tc_surf_refine(&cube, node, point);
}

TC_INLINE void record(tc_surf_found keypoint, tc_surf_table table, tc_surf_node node,
                      TC_GLOBAL tc_surf_tally *tally, TC_GLOBAL tc_surf_found *found,
                      tc_u32 capacity)
{
    const tc_u32 index = tc_atomic_add(&tally->census.found, 1u);
    tc_atomic_add(&tc_surf_image_tallies(tally)[keypoint.image].found, 1u);
    if (tc_surf_window_class_of(keypoint.point.size) > 0)
        tc_atomic_add(&tally->census.large, 1u);
    const tc_surf_filter filter = tc_surf_filter_of(node.octave, node.layer, table.pitch);
    keypoint.point.laplacian = tc_surf_sign(tc_surf_trace(filter_origin(table, node), &filter));
    if (index < capacity)
        found[index] = keypoint;
}

/* Appends to `found` in no particular order. */
TC_KERNEL_FITTING(TC_SURF_THREADS, 4)
tc_surf_detect(TC_IMAGES_PARAMETERS(tables), TC_IMAGES_PARAMETERS(masks),
               TC_SPREAD_PARAMETERS(tiles), tc_surf_search search, TC_GLOBAL tc_surf_tally *tally,
               TC_GLOBAL tc_surf_found *found, tc_u32 capacity)
{
    TC_SHARED tile_memory memory;
    tc_await_previous_kernel();
    const tc_part part = TC_PART(tiles, tc_group_x());
    const tc_surf_table table = TC_SURF_TABLE(tables, part.image);
    const tc_surf_tile tile =
        tc_surf_tile_at(search, table, TC_SURF_GPU_TILE, TC_SURF_GPU_TILE, part.index, part.count);
    const int last = tile.octave.layers;

    fill_plane(&memory, table, tile, 1);
    for (int layer = 1; layer <= last; layer++) {
        if (tc_thread() == 0)
            memory.candidate_count = 0;
        if (layer < last)
            fill_plane(&memory, table, tile, layer + 1);
        tc_barrier();
        list_candidates(&memory, tile, layer, search.threshold);
        tc_barrier();
        for (int outer = layer - 1; outer <= layer + 1; outer += 2)
            if (outer < 1 || outer > last)
                fill_around_candidates(&memory, table, tile, outer);
        tc_barrier();

        tc_surf_found keypoint;
        keypoint.image = part.image;
        const bool has_candidate = (tc_u32)tc_thread() < memory.candidate_count;
        const int spot = has_candidate ? memory.candidates[tc_thread()] : 0;
        const tc_surf_node node = node_at(tile, layer, spot);
        const bool is_keypoint =
            has_candidate && refine_candidate(&memory, node, spot, &keypoint.point);
        tc_barrier();
        if (is_keypoint &&
            (masks_views.count == 0 ||
             tc_surf_mask_allows(TC_SURF_TABLE(masks, part.image), node, &keypoint.point)))
            record(keypoint, table, node, tally, found, capacity);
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
