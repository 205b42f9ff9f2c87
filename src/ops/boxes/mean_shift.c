/* Mean shift over position and the logarithm of scale (Dalal, 2006), as OpenCV's HOG does it. */
#include "core/sort.h"
#include "ops/boxes/density.h"
#include "ops/boxes/grouping.h"

constexpr int BANDWIDTH_X = 8;
constexpr int BANDWIDTH_Y = 16;
constexpr int MAX_STEPS = 101;
constexpr double SETTLED = 1e-5; /* a squared distance, in bandwidths, as are the reaches */

/* The work grows with the square of the hits' density. Past this many hits, those that share a
 * cell of one bandwidth are pooled, and the kernel is cut shorter. */
constexpr int MOST_EXACT_HITS = 4096;
constexpr int EXACT_REACH = 60; /* where the kernel is 1e-13 */
constexpr int POOLED_REACH = 16;
constexpr int CELL_BITS = 28;

constexpr int POINTS_PER_THREAD = 16;

typedef tc_weighted_point point;

typedef struct ascent {
    const point *hits;
    size_t count;
    tc_density density;
    tc_density_stepper step;
    point *ends;
} ascent;

typedef struct vicinity {
    const point *points;
    point of;
} vicinity;

static double square(double value)
{
    return value * value;
}

static tc_rectangle rectangle_of(point p)
{
    return (tc_rectangle){p.x, p.y, BANDWIDTH_X * exp(p.z), BANDWIDTH_Y * exp(p.z)};
}

/* Squared, in the bandwidths of `from`, whose rectangle is given too. */
static double distance(point to, point from, const tc_rectangle *rectangle)
{
    return square((to.x - from.x) / rectangle->width) +
           square((to.y - from.y) / rectangle->height) + square((to.z - from.z) / TC_BANDWIDTH_Z);
}

/* Whether a point is within the query's own bandwidth. */
static bool is_near(const void *query, const tc_rectangle *low, const tc_rectangle *high,
                    size_t index)
{
    const vicinity *q = query;
    const tc_rectangle own = rectangle_of(q->of);
    if (index != TC_SEVERAL_RECTANGLES)
        return distance(q->points[index], q->of, &own) < 1;
    return tc_gap(own.x, low->x, high->x) < own.width &&
           tc_gap(own.y, low->y, high->y) < own.height;
}

/* Scores of both signs can cancel, and send a point anywhere. */
static bool is_lost(point p)
{
    return !(fabs(p.x) < INT32_MAX && fabs(p.y) < INT32_MAX && fabs(p.z) < log(INT32_MAX));
}

static void climb(void *argument, size_t index, [[maybe_unused]] int worker)
{
    const ascent *field = argument;
    point at = field->hits[index];
    for (int steps = 0; steps < MAX_STEPS && !is_lost(at); steps++) {
        const point from = at;
        const tc_rectangle band = rectangle_of(from);
        at = field->step(&field->density, from);
        if (steps > 0 && distance(at, from, &band) <= SETTLED)
            break;
    }
    field->ends[index] = at;
}

static tc_status index_points(tc_cpu *cpu, const point *points, size_t count, tc_box_tree *tree)
{
    tc_rectangle *rectangles = tc_box_scratch(cpu, count, sizeof *rectangles);
    if (!rectangles)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < count; i++)
        rectangles[i] = rectangle_of(points[i]);
    return tc_build_box_tree(cpu, rectangles, count, tree);
}

/* The operations are in OpenCV's order, since a lone hit's box depends on their last bits. */
static void place_hit(tc_density_leaf *leaf, size_t place, point hit, const tc_rectangle *band)
{
    leaf->x[place] = hit.x;
    leaf->y[place] = hit.y;
    leaf->z[place] = hit.z;
    leaf->per_width[place] = 1 / band->width;
    leaf->per_height[place] = 1 / band->height;
    const double peak = hit.weight / sqrt(band->width + band->height + TC_BANDWIDTH_Z);
    const double position[] = {hit.x, hit.y, hit.z};
    const double bandwidth[] = {band->width, band->height, TC_BANDWIDTH_Z};
    for (size_t axis = 0; axis < TC_COUNT(position); axis++) {
        leaf->peaks[TC_PULL_X + axis][place] = peak * (position[axis] / bandwidth[axis]);
        leaf->peaks[TC_MASS_X + axis][place] = peak / bandwidth[axis];
    }
    leaf->peaks[TC_DENSITY][place] = peak;
}

static tc_status build_density(tc_cpu *cpu, const point *hits, size_t count, tc_density *density)
{
    const size_t leaves = TC_CEIL_DIV(count, TC_BOX_LEAF_SIZE);
    TC_TRY(index_points(cpu, hits, count, &density->tree));
    density->leaves = tc_box_scratch(cpu, leaves, sizeof *density->leaves);
    if (!density->leaves)
        return TC_ERR_MEMORY;
    memset(density->leaves, 0, leaves * sizeof *density->leaves);
    for (size_t i = 0; i < count; i++) {
        const uint32_t hit = density->tree.members[i];
        place_hit(&density->leaves[i / TC_BOX_LEAF_SIZE], i % TC_BOX_LEAF_SIZE, hits[hit],
                  &density->tree.rectangles[hit]);
    }
    return TC_OK;
}

static uint64_t cell_of(point p)
{
    const double layer = floor(p.z / TC_BANDWIDTH_Z), scale = exp(layer * TC_BANDWIDTH_Z);
    const uint64_t mask = (UINT64_C(1) << CELL_BITS) - 1;
    const uint64_t column = (uint64_t)(int64_t)floor(p.x / (BANDWIDTH_X * scale)) & mask;
    const uint64_t row = (uint64_t)(int64_t)floor(p.y / (BANDWIDTH_Y * scale)) & mask;
    return ((uint64_t)layer << CELL_BITS | row) << CELL_BITS | column;
}

/* Replaces the hits of each cell by one point at their centre, with their total weight. */
static tc_status pool_hits(tc_cpu *cpu, ascent *field)
{
    const size_t count = field->count;
    tc_keyed *order = tc_box_scratch(cpu, 2 * count, sizeof *order);
    point *pools = tc_box_scratch(cpu, count, sizeof *pools);
    if (!order || !pools)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < count; i++)
        order[i] = (tc_keyed){cell_of(field->hits[i]), i};
    tc_sort_by_key(order, order + count, count);
    field->count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        point sum = {};
        for (; end < count && order[end].key == order[first].key; end++) {
            const point hit = field->hits[order[end].value];
            sum = (point){sum.x + hit.x, sum.y + hit.y, sum.z + hit.z, sum.weight + hit.weight};
        }
        const double hits = (double)(end - first);
        pools[field->count++] = (point){sum.x / hits, sum.y / hits, sum.z / hits, sum.weight};
    }
    field->hits = pools;
    field->density.reach = POOLED_REACH;
    return TC_OK;
}

static tc_box box_of(point mode, double weight, const tc_box_origins *origins)
{
    const double width = trunc(origins->window_width * exp(mode.z));
    const double height = trunc(origins->window_height * exp(mode.z));
    return (tc_box){tc_box_number(trunc(mode.x - floor(width / 2))),
                    tc_box_number(trunc(mode.y - floor(height / 2))), tc_box_number(width),
                    tc_box_number(height), weight};
}

/* In the order of the hits, an end is a mode unless it is near an earlier mode. */
static tc_status list_modes(tc_cpu *cpu, const ascent *field, double threshold,
                            const tc_box_origins *origins, tc_box *boxes, size_t *count)
{
    point *ends = field->ends;
    size_t end_count = 0;
    for (size_t i = 0; i < field->count; i++)
        if (!is_lost(ends[i]))
            ends[end_count++] = ends[i];
    tc_box_tree tree;
    TC_TRY(index_points(cpu, ends, end_count, &tree));
    uint32_t *claimed = tc_box_scratch(cpu, end_count, sizeof *claimed);
    if (!claimed)
        return TC_ERR_MEMORY;
    *count = 0;
    for (size_t i = 0; i < end_count; i++) {
        if (isnan(ends[i].weight)) /* the mark of an end that a mode has claimed */
            continue;
        const vicinity query = {ends, ends[i]};
        for (size_t n = tc_search_box_tree(&tree, is_near, &query, true, claimed); n > 0; n--)
            ends[claimed[n - 1]].weight = NAN;
        const double weight = field->step(&field->density, ends[i]).weight;
        if (weight > threshold)
            boxes[(*count)++] = box_of(ends[i], weight, origins);
    }
    return TC_OK;
}

tc_status tc_shift_boxes_to_modes(tc_cpu *cpu, double threshold, const tc_box_origins *origins,
                                  tc_box *boxes, size_t *count)
{
    point *hits = tc_box_scratch(cpu, *count, sizeof *hits);
    if (!hits)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < *count; i++)
        hits[i] = (point){rint(boxes[i].x + boxes[i].width / 2.0),
                          rint(boxes[i].y + boxes[i].height / 2.0), log(origins->scales[i]),
                          boxes[i].score};
    ascent field = {.hits = hits,
                    .count = *count,
                    .density.reach = EXACT_REACH,
                    .step = *TC_ISA_PICK(cpu->isa, tc_step_in_density)};
    if (field.count > MOST_EXACT_HITS)
        TC_TRY(pool_hits(cpu, &field));
    TC_TRY(build_density(cpu, field.hits, field.count, &field.density));

    const int threads = tc_cpu_threads_for(cpu, (double)field.count, POINTS_PER_THREAD);
    field.ends = tc_box_scratch(cpu, field.count, sizeof *field.ends);
    if (!field.ends)
        return TC_ERR_MEMORY;
    tc_parallel_for(threads, field.count, climb, &field);
    return list_modes(cpu, &field, threshold, origins, boxes, count);
}
