/* Finds keypoints. A group takes a tile through the layers of its octave, and lists the likely
 * maxima. For those few it then completes the 27 responses, so the layers that are only ever
 * neighbours need no planes. */
#include "core/parts.h"
#include "ops/surf/planes.cl"

/* A bit for each of a thread's spots, in a column from `top`, that is a maximum of its plane. The
 * ring's spots may get one too. */
TC_INLINE tc_u32 find_maxima(TC_LOCAL const float *plane, int top, float threshold)
{
    float own[SPOTS_PER_THREAD + 2], beside[SPOTS_PER_THREAD + 2];
    TC_UNROLL
    for (int i = 0; i < SPOTS_PER_THREAD + 2; i++) {
        TC_LOCAL const float *at = plane + (top + i - 1) * TC_SURF_PLANE + tc_lane();
        own[i] = at[0];
        beside[i] = tc_fmax(at[-1], at[1]);
    }
    tc_u32 maxima = 0;
    TC_UNROLL
    for (int i = 1; i <= SPOTS_PER_THREAD; i++) {
        const float other_rows =
            tc_fmax(tc_fmax(own[i - 1], beside[i - 1]), tc_fmax(own[i + 1], beside[i + 1]));
        maxima |= own[i] > tc_fmax(tc_fmax(other_rows, beside[i]), threshold) ? 1u << (i - 1) : 0;
    }
    return maxima;
}

TC_INLINE float highest_around(TC_LOCAL const float *centre)
{
    float highest = 0;
    TC_UNROLL
    for (int i = 0; i < 9; i++)
        highest = tc_fmax(highest, centre[(i / 3 - 1) * TC_SURF_PLANE + i % 3 - 1]);
    return highest;
}

/* Lists the maxima within the layer that also exceed their neighbours in the planes beside it. */
TC_INLINE void list_candidates(TC_LOCAL tile_memory *memory, tc_surf_tile tile, int layer,
                               float threshold)
{
    const int top = tc_warp() * SPOTS_PER_THREAD;
    TC_LOCAL const float *plane = plane_of(memory, layer);
    for (tc_u32 maxima = find_maxima(plane, top, threshold); maxima;) {
        const int i = 31 - tc_leading_zeros(maxima);
        maxima ^= 1u << i;
        const tc_u32 spot = (top + i) * TC_SURF_PLANE + tc_lane();
        if (!is_in_tile(spot))
            continue;
        const float below = layer > 1 ? highest_around(plane_of(memory, layer - 1) + spot) : 0;
        const float above =
            layer < tile.octave.layers ? highest_around(plane_of(memory, layer + 1) + spot) : 0;
        if (plane[spot] > tc_fmax(below, above) &&
            is_within(tile.octave, node_at(tile, layer, spot), tc_surf_margin(layer)))
            memory->candidates[tc_atomic_add(&memory->candidate_count, 1u)] =
                layer * PLANE_NODES + spot;
    }
}

TC_INLINE tc_surf_node node_of(tc_surf_tile tile, tc_u32 place)
{
    return node_at(tile, (int)(place / PLANE_NODES), place % PLANE_NODES);
}

/* The planes hold the three layers up to `newest`, and are exact above the threshold. The other
 * responses are worked out, as is each centre, for its trace. */
TC_INLINE void fill_cubes(TC_LOCAL tile_memory *memory, tc_surf_table table, tc_surf_tile tile,
                          int newest, float threshold, tc_u32 first, tc_u32 count)
{
    TC_NO_UNROLL
    for (tc_u32 item = tc_thread(); item < 27 * count; item += TC_SURF_THREADS) {
        const tc_u32 cube = item / 27, i = item % 27;
        const tc_u32 place = memory->candidates[first + cube] + (i / 9 - 1) * PLANE_NODES +
                             (i / 3 % 3 - 1) * TC_SURF_PLANE + i % 3 - 1;
        const tc_surf_node node = node_of(tile, place);
        const bool is_held = node.layer >= TC_MAX(newest - 2, 1) && node.layer <= newest;
        const float held = is_held ? plane_of(memory, node.layer)[place % PLANE_NODES] : 0;
        tc_surf_hessian hessian = {held, 0};
        if (held <= threshold || i == TC_SURF_CENTRE) {
            const tc_surf_filter filter = tc_surf_filter_of(node.octave, node.layer, table.pitch);
            hessian = tc_surf_hessian_at(filter_origin(table, node), &filter);
        }
        memory->cubes[item] = hessian.response;
        if (i == TC_SURF_CENTRE)
            memory->traces[cube] = hessian.trace;
    }
}

/* Where a tile's keypoints go, and what they have to pass. */
typedef struct keypoint_list {
    TC_GLOBAL tc_surf_census *census;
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
    const tc_u32 index = tc_atomic_add(&list.census->found, 1u);
    tc_atomic_add(tc_surf_image_finds(list.census) + keypoint.image, 1u);
    if (tc_surf_is_large(keypoint.point.size))
        tc_atomic_add(&list.census->large, 1u);
    if (index < list.capacity)
        list.found[index] = keypoint;
}

/* Appends to `found` in no particular order. */
TC_KERNEL_FITTING(TC_SURF_THREADS, 5)
tc_surf_detect(TC_IMAGES_PARAMETERS(tables), TC_IMAGES_PARAMETERS(masks),
               TC_SPREAD_PARAMETERS(tiles), tc_surf_search search, TC_GLOBAL tc_surf_census *census,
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
            fill_cubes(&memory, table, tile, TC_MIN(layer + 1, last), search.threshold, first,
                       count);
            tc_barrier();
            if ((tc_u32)tc_thread() < count) {
                const keypoint_list list = {census, found, capacity, masks_views.count > 0,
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
