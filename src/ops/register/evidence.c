/* Any set of pairs has some best transform. These tests tell a real one from a coincidence. */
#include "ops/register/estimate.h"

/* Errors below this share of the threshold count as no more telling than that. */
constexpr double LEAST_ERROR = 0.05;

typedef struct box {
    double left, top, right, bottom;
} box;

/* The box around the inliers' second points, with a margin of the threshold. */
static box box_around(const tc_pairs *pairs, const tc_inliers *inliers)
{
    box b = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (size_t i = 0; i < inliers->count; i++) {
        const double u = pairs->u[inliers->members[i]], v = pairs->v[inliers->members[i]];
        b = (box){TC_MIN(b.left, u), TC_MIN(b.top, v), TC_MAX(b.right, u), TC_MAX(b.bottom, v)};
    }
    const double margin = pairs->threshold;
    return (box){b.left - margin, b.top - margin, b.right + margin, b.bottom + margin};
}

static size_t pairs_leading_into(const tc_pairs *pairs, box b)
{
    size_t count = 0;
    for (size_t i = 0; i < pairs->count; i++)
        count += (pairs->u[i] >= b.left) & (pairs->u[i] <= b.right) & (pairs->v[i] >= b.top) &
                 (pairs->v[i] <= b.bottom);
    return count;
}

static size_t distinct_cells(const tc_pairs *pairs, const tc_inliers *inliers, uint8_t *seen)
{
    memset(seen, 0, pairs->count);
    size_t count = 0;
    for (size_t i = 0; i < inliers->count; i++) {
        const uint32_t cell = pairs->cells[inliers->members[i]];
        count += !seen[cell];
        seen[cell] = 1;
    }
    return count;
}

/* The logarithm of n choose k. lgamma() itself is not thread-safe. */
static double log_choices(size_t n, size_t k)
{
    int sign = 0;
    return lgamma_r((double)n + 1, &sign) - lgamma_r((double)k + 1, &sign) -
           lgamma_r((double)(n - k) + 1, &sign);
}

/* The logarithm of the expected number of samples that would gather as many inliers, as close, if
 * the pairs that lead into the inliers' box led anywhere in it at random. After Moisan and Stival's
 * number of false alarms (2004). */
static double log_chance(const tc_pairs *pairs, const tc_inliers *inliers, size_t sample_size,
                         uint8_t *marks)
{
    const size_t distinct = distinct_cells(pairs, inliers, marks);
    if (distinct <= sample_size)
        return INFINITY;
    const box b = box_around(pairs, inliers);
    const size_t tries = pairs_leading_into(pairs, b) - sample_size, hits = distinct - sample_size;
    const double radius = fmax(inliers->largest_error, LEAST_ERROR * pairs->threshold);
    const double hit_chance = M_PI * radius * radius / ((b.right - b.left) * (b.bottom - b.top));
    return log_choices(pairs->count, sample_size) + log_choices(tries, hits) +
           (double)hits * log(hit_chance);
}

/* Sums over points, which are measured from one of them. */
typedef struct scatter {
    double count, x, y, xx, xy, yy;
} scatter;

static void add_point(scatter *s, double x, double y, double weight)
{
    *s = (scatter){s->count + weight,      s->x + weight * x,      s->y + weight * y,
                   s->xx + weight * x * x, s->xy + weight * x * y, s->yy + weight * y * y};
}

/* The same points' means and covariances. */
static scatter centred(scatter s)
{
    const double x = s.x / s.count, y = s.y / s.count;
    return (scatter){
        1, x, y, s.xx / s.count - x * x, s.xy / s.count - x * y, s.yy / s.count - y * y};
}

/* The mean squared distance from the line that fits best. */
static double variance_across(scatter c)
{
    return (c.xx + c.yy) / 2 - hypot((c.xx - c.yy) / 2, c.xy);
}

/* Whether the second points of all but `strays` inliers lie along a line. That leaves the transform
 * open across it, to be fitted to any few outliers. */
static bool lie_along_line(const tc_pairs *pairs, const tc_inliers *inliers, size_t strays,
                           uint8_t *dropped)
{
    const tc_point origin = {pairs->u[inliers->members[0]], pairs->v[inliers->members[0]]};
    scatter sums = {};
    for (size_t i = 0; i < inliers->count; i++)
        add_point(&sums, pairs->u[inliers->members[i]] - origin.x,
                  pairs->v[inliers->members[i]] - origin.y, 1);
    memset(dropped, 0, inliers->count);
    const double tolerance = pairs->threshold / 2;
    for (; variance_across(centred(sums)) > tolerance * tolerance; strays--) {
        if (strays == 0)
            return false;
        /* Drops the point that is furthest out, by Mahalanobis distance. */
        const scatter c = centred(sums);
        size_t furthest = 0;
        double most = -1;
        for (size_t i = 0; i < inliers->count; i++) {
            const double x = pairs->u[inliers->members[i]] - origin.x - c.x;
            const double y = pairs->v[inliers->members[i]] - origin.y - c.y;
            const double distance = c.yy * x * x - 2 * c.xy * x * y + c.xx * y * y;
            if (distance > most && !dropped[i]) {
                most = distance;
                furthest = i;
            }
        }
        dropped[furthest] = 1;
        add_point(&sums, pairs->u[inliers->members[furthest]] - origin.x,
                  pairs->v[inliers->members[furthest]] - origin.y, -1);
    }
    return true;
}

bool tc_is_convincing(const tc_pairs *pairs, const tc_inliers *inliers,
                      const tc_estimate_options *options, uint8_t *marks)
{
    const size_t sample_size = (size_t)tc_sample_size(options->model);
    if (inliers->count < sample_size)
        return false;
    if (options->max_chance == 1 || isinf(options->threshold))
        return true;
    if (log_chance(pairs, inliers, sample_size, marks) > log(options->max_chance))
        return false;
    /* Two points fix the line; the rest of a sample may be strays, and so may one more by luck. */
    const size_t strays = TC_MIN(sample_size - 1, (inliers->count - sample_size) / 2);
    return sample_size <= 2 || !lie_along_line(pairs, inliers, strays, marks);
}
