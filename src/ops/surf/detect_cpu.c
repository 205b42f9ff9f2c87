/* Searches one tile on the CPU, as detect.cl does, with a vector of nodes at a time. */
#include "cpu/vector.h"
#include "ops/surf/cpu_loops.h"

#define LANES TC_LANES_32
#define PITCH TC_SURF_CPU_PLANE_PITCH

typedef tc_vu32 tc_surf_sums;
typedef tc_vf32 tc_surf_reals;

typedef enum node_spacing { ADJACENT, ALTERNATE, SCATTERED } node_spacing;

typedef struct tc_surf_nodes {
    const tc_u32 *origin;
    node_spacing spacing; /* a constant wherever it is used */
    tc_vs32 offsets;      /* of scattered nodes */
} tc_surf_nodes;

TC_INLINE tc_surf_sums tc_surf_corner(tc_surf_nodes nodes, tc_u32 x, tc_u32 y)
{
    const tc_u32 *first = nodes.origin + y + x;
    if (nodes.spacing == SCATTERED)
        return (tc_vu32)tc_vgather_s32(first, nodes.offsets, 4);
    return nodes.spacing == ADJACENT ? tc_vload_u32(first) : tc_vload_even_u32(first);
}

#define tc_surf_to_reals(sums) tc_vconvert_f32((tc_vs32)(sums))

#include "ops/surf/peak_math.h"

/* Nodes of the octave's grid; the ends are not included. */
typedef struct node_range {
    int left, top, right, bottom;
} node_range;

/* The tile, widened by `ring`, without the nodes within `margin` of the grid's edges. */
static node_range range_of(tc_surf_tile tile, int ring, int margin)
{
    return (node_range){
        TC_MAX(tile.column - ring, margin),
        TC_MAX(tile.row - ring, margin),
        TC_MIN(tile.column + TC_SURF_CPU_TILE_COLUMNS + ring, tile.octave.columns - margin),
        TC_MIN(tile.row + TC_SURF_CPU_TILE_ROWS + ring, tile.octave.rows - margin),
    };
}

static float *response_at(const tc_surf_tile_job *job, int layer, int column, int row)
{
    return &job->planes
                ->at[layer % 3][(row - job->tile.row + 1) * PITCH + column - job->tile.column + 1];
}

static const tc_u32 *filter_origin(tc_surf_table table, tc_surf_node node)
{
    return table.integral +
           tc_surf_origin(node.octave, node.layer, table.pitch, node.column, node.row);
}

TC_INLINE void fill_spaced_plane(const tc_surf_tile_job *job, int layer, node_spacing spacing)
{
    const int octave = job->tile.octave.number;
    const tc_surf_filter filter = tc_surf_filter_of(octave, layer, job->table.pitch);
    const node_range range = range_of(job->tile, 1, tc_surf_filter_side(layer) / 2);
    const int count = range.right - range.left;
    for (int row = range.top; row < range.bottom; row++) {
        const tc_u32 *origin =
            filter_origin(job->table, (tc_surf_node){octave, layer, range.left, row});
        float *responses = response_at(job, layer, range.left, row);
        for (int i = 0; i < count; i += LANES) {
            const tc_vs32 lanes = tc_vmin_s32(tc_viota_s32(), tc_vsplat_s32(count - 1 - i));
            const tc_surf_nodes nodes = {origin + (i << octave), spacing, lanes << octave};
            tc_vstore_f32(responses + i, tc_surf_hessian_at(nodes, &filter).response);
        }
    }
}

static void fill_plane(const tc_surf_tile_job *job, int layer)
{
    if (job->tile.octave.number == 0)
        fill_spaced_plane(job, layer, ADJACENT);
    else if (job->tile.octave.number == 1)
        fill_spaced_plane(job, layer, ALTERNATE);
    else
        fill_spaced_plane(job, layer, SCATTERED);
}

/* The 3 x 3 responses around a node of a layer that has no plane. */
static void respond_around(tc_surf_table table, tc_surf_node node, float *responses)
{
    const tc_surf_filter filter = tc_surf_filter_of(node.octave, node.layer, table.pitch);
    tc_s32 offsets[TC_ROUND_UP(9, LANES)] = {};
    for (int i = 0; i < 9; i++)
        offsets[i] = ((i / 3 - 1) * (int)table.pitch + i % 3 - 1) * (1 << node.octave);
    float all[TC_ROUND_UP(9, LANES)];
    TC_NO_UNROLL
    for (int i = 0; i < 9; i += LANES) {
        const tc_surf_nodes nodes = {filter_origin(table, node), SCATTERED,
                                     tc_vload_s32(offsets + i)};
        tc_vstore_f32(all + i, tc_surf_hessian_at(nodes, &filter).response);
    }
    memcpy(responses, all, 9 * sizeof *all);
}

static int laplacian_at(tc_surf_table table, tc_surf_node node)
{
    const tc_surf_filter filter = tc_surf_filter_of(node.octave, node.layer, table.pitch);
    const tc_surf_nodes nodes = {.origin = filter_origin(table, node), .spacing = ADJACENT};
    return tc_surf_sign(tc_surf_hessian_at(nodes, &filter).trace[0]);
}

static bool has_plane(const tc_surf_tile_job *job, int layer)
{
    return layer >= 1 && layer <= job->tile.octave.layers;
}

/* Whether the node is a maximum of the layers at hand; if so, completes its cube. */
static bool fill_cube(const tc_surf_tile_job *job, tc_surf_node node, tc_surf_cube *cube)
{
    *cube = (tc_surf_cube){{0}};
    for (int i = 0; i < 3; i++)
        if (has_plane(job, node.layer + i - 1))
            tc_surf_fill_cube(cube, i, response_at(job, node.layer + i - 1, node.column, node.row),
                              PITCH);
    if (!tc_surf_is_peak(cube))
        return false;
    for (size_t i = 0; i < 3; i++) {
        const tc_surf_node beside = {node.octave, node.layer + (int)i - 1, node.column, node.row};
        if (!has_plane(job, beside.layer))
            respond_around(job->table, beside, &cube->at[9 * i]);
    }
    return true;
}

static bool try_candidate(const tc_surf_tile_job *job, tc_surf_node node)
{
    tc_surf_cube cube;
    tc_surf_found keypoint = {.image = job->image};
    if (!fill_cube(job, node, &cube) || !tc_surf_refine(&cube, node, &keypoint.point) ||
        (job->mask.integral && !tc_surf_mask_allows(job->mask, node, &keypoint.point)))
        return false;
    keypoint.point.laplacian = laplacian_at(job->table, node);
    const tc_u32 index = atomic_fetch_add_explicit(&job->list->count, 1, memory_order_relaxed);
    if (index < job->list->capacity)
        job->list->found[index] = keypoint;
    return true;
}

/* A bit for each lane whose response exceeds the threshold and the eight around it. */
TC_INLINE tc_u32 find_maxima(const float *responses, float threshold)
{
    tc_vf32 highest = tc_vsplat_f32(threshold);
    TC_UNROLL
    for (int i = 0; i < 9; i++)
        if (i != 4)
            highest =
                tc_vmax_f32(highest, tc_vload_f32(&responses[(i / 3 - 1) * PITCH + i % 3 - 1]));
    return tc_vmask_bits_32(tc_vload_f32(responses) > highest);
}

static tc_u32 search_layer(const tc_surf_tile_job *job, int layer)
{
    const node_range range = range_of(job->tile, 0, tc_surf_margin(layer));
    tc_u32 found = 0;
    for (int row = range.top; row < range.bottom; row++) {
        for (int first = range.left; first < range.right; first += LANES) {
            tc_u32 maxima = find_maxima(response_at(job, layer, first, row), job->threshold);
            for (; maxima; maxima &= maxima - 1) {
                const tc_surf_node node = {job->tile.octave.number, layer,
                                           first + __builtin_ctz(maxima), row};
                found += node.column < range.right && try_candidate(job, node);
            }
        }
    }
    return found;
}

static tc_u32 search_tile(const tc_surf_tile_job *job)
{
    tc_u32 found = 0;
    for (int layer = 0; layer <= job->tile.octave.layers; layer++) {
        if (has_plane(job, layer + 1))
            fill_plane(job, layer + 1);
        if (has_plane(job, layer))
            found += search_layer(job, layer);
    }
    return found;
}

const tc_surf_tile_searcher TC_ISA_NAME(tc_surf_search_tile) = search_tile;
