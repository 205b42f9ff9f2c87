/* Mean shift over position and the logarithm of scale (Dalal, 2006), as OpenCV's HOG does it.
 *
 * A point's bandwidth grows with its scale. In the trees, a point is the rectangle that has its
 * position and its two bandwidths. */
#include "core/sort.h"
#include "ops/boxes/grouping.h"

#define BANDWIDTH_X 8
#define BANDWIDTH_Y 16
#define BANDWIDTH_Z 0.26236426446749106 /* ln 1.3 */
#define MAX_STEPS 101
#define SETTLED 1e-5 /* a squared distance, in bandwidths, as are the reaches */

/* The work grows with the square of the hits' density. Past this many hits, those that share a
 * cell of one bandwidth are pooled, and the kernel is cut shorter. */
#define MOST_EXACT_HITS 4096
#define EXACT_REACH 60 /* where the kernel is 1e-13 */
#define POOLED_REACH 16
#define CELL_BITS 28

#define POINTS_PER_THREAD 16

typedef struct point {
    double x, y, z, weight;
} point;

typedef struct density {
    const point *hits;
    tc_box_tree tree;
    size_t count;
    double reach;
    uint32_t *found; /* `count` for each thread */
    point *ends;
} density;

typedef struct vicinity {
    const point *points;
    point of;
    double reach;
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
           square((to.y - from.y) / rectangle->height) + square((to.z - from.z) / BANDWIDTH_Z);
}

/* Whether a point's kernel reaches the query. */
static bool reaches(const void *query, const tc_rectangle *low, const tc_rectangle *high,
                    size_t index)
{
    const vicinity *q = query;
    if (index != TC_SEVERAL_RECTANGLES)
        return distance(q->of, q->points[index], low) < q->reach;
    return square(tc_gap(q->of.x, low->x, high->x) / high->width) +
               square(tc_gap(q->of.y, low->y, high->y) / high->height) <
           q->reach;
}

/* Whether a point is within the query's own bandwidth. */
static bool is_near(const void *query, const tc_rectangle *low, const tc_rectangle *high,
                    size_t index)
{
    const vicinity *q = query;
    const tc_rectangle own = rectangle_of(q->of);
    if (index != TC_SEVERAL_RECTANGLES)
        return distance(q->points[index], q->of, &own) < q->reach;
    return tc_gap(own.x, low->x, high->x) < own.width &&
           tc_gap(own.y, low->y, high->y) < own.height;
}

/* Where one step takes `from`, with the density at `from` as its weight. */
static point step(const density *field, point from, uint32_t *found)
{
    const vicinity query = {field->hits, from, field->reach};
    const size_t count = tc_search_box_tree(&field->tree, reaches, &query, false, found);
    point pull = {0}, mass = {0};
    for (size_t i = 0; i < count; i++) {
        const point hit = field->hits[found[i]];
        const tc_rectangle *band = &field->tree.rectangles[found[i]];
        const double kernel = hit.weight * exp(-distance(from, hit, band) / 2) /
                              sqrt(band->width + band->height + BANDWIDTH_Z);
        pull.x += kernel * (hit.x / band->width);
        pull.y += kernel * (hit.y / band->height);
        pull.z += kernel * (hit.z / BANDWIDTH_Z);
        mass.x += kernel / band->width;
        mass.y += kernel / band->height;
        mass.z += kernel / BANDWIDTH_Z;
        mass.weight += kernel;
    }
    return (point){pull.x / mass.x, pull.y / mass.y, pull.z / mass.z, mass.weight};
}

/* Scores of both signs can cancel, and send a point anywhere. */
static bool is_lost(point p)
{
    return !(fabs(p.x) < INT32_MAX && fabs(p.y) < INT32_MAX && fabs(p.z) < log(INT32_MAX));
}

static void climb(void *argument, size_t index, int worker)
{
    const density *field = argument;
    uint32_t *found = field->found + (size_t)worker * field->count;
    point at = field->hits[index];
    for (int steps = 0; steps < MAX_STEPS && !is_lost(at); steps++) {
        const point from = at;
        const tc_rectangle band = rectangle_of(from);
        at = step(field, from, found);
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

static uint64_t cell_of(point p)
{
    const double layer = floor(p.z / BANDWIDTH_Z), scale = exp(layer * BANDWIDTH_Z);
    const uint64_t mask = (UINT64_C(1) << CELL_BITS) - 1;
    const uint64_t column = (uint64_t)(int64_t)floor(p.x / (BANDWIDTH_X * scale)) & mask;
    const uint64_t row = (uint64_t)(int64_t)floor(p.y / (BANDWIDTH_Y * scale)) & mask;
    return ((uint64_t)layer << CELL_BITS | row) << CELL_BITS | column;
}

/* Replaces the hits of each cell by one point at their centre, with their total weight. */
static tc_status pool_hits(tc_cpu *cpu, density *field)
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
        point sum = {0};
        for (; end < count && order[end].key == order[first].key; end++) {
            const point hit = field->hits[order[end].value];
            sum = (point){sum.x + hit.x, sum.y + hit.y, sum.z + hit.z, sum.weight + hit.weight};
        }
        const double hits = (double)(end - first);
        pools[field->count++] = (point){sum.x / hits, sum.y / hits, sum.z / hits, sum.weight};
    }
    field->hits = pools;
    field->reach = POOLED_REACH;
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
static tc_status list_modes(tc_cpu *cpu, const density *field, double threshold,
                            const tc_box_origins *origins, tc_box *boxes, size_t *count)
{
    point *ends = field->ends;
    size_t end_count = 0;
    for (size_t i = 0; i < field->count; i++)
        if (!is_lost(ends[i]))
            ends[end_count++] = ends[i];
    tc_box_tree tree;
    TC_TRY(index_points(cpu, ends, end_count, &tree));
    *count = 0;
    for (size_t i = 0; i < end_count; i++) {
        if (isnan(ends[i].weight)) /* the mark of an end that a mode has claimed */
            continue;
        const vicinity query = {ends, ends[i], 1};
        for (size_t n = tc_search_box_tree(&tree, is_near, &query, true, field->found); n > 0; n--)
            ends[field->found[n - 1]].weight = NAN;
        const double weight = step(field, ends[i], field->found).weight;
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
    density field = {.hits = hits, .count = *count, .reach = EXACT_REACH};
    if (field.count > MOST_EXACT_HITS)
        TC_TRY(pool_hits(cpu, &field));
    TC_TRY(index_points(cpu, field.hits, field.count, &field.tree));

    const int threads = tc_cpu_threads_for(cpu, (double)field.count, POINTS_PER_THREAD);
    field.found = tc_box_scratch(cpu, (size_t)threads * field.count, sizeof *field.found);
    field.ends = tc_box_scratch(cpu, field.count, sizeof *field.ends);
    if (!field.found || !field.ends)
        return TC_ERR_MEMORY;
    tc_parallel_for(threads, field.count, climb, &field);
    return list_modes(cpu, &field, threshold, origins, boxes, count);
}
