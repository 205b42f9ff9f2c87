/* Moments of a polygon: the sum of the signed triangles that join each edge to one point. */
#include <tercel/moments.h>

#include "core/error.h"
#include "ops/moments/moments_math.h"

/* Over the triangle (0, a, b), the mean of x^p y^q is a polynomial in a and b divided by this. */
static const double divisors[TC_MOMENTS] = {1, 3, 3, 6, 12, 6, 10, 30, 30, 10};

static void add_triangle(double ax, double ay, double bx, double by, double *sums)
{
    const double x = ax + bx, y = ay + by, xx = ax * ax + bx * bx, yy = ay * ay + by * by;
    const double polynomials[TC_MOMENTS] = {
        1,
        x,
        y,
        xx + ax * bx,
        x * y + ax * ay + bx * by,
        yy + ay * by,
        x * xx,
        x * x * y + 2 * (ax * ax * ay + bx * bx * by),
        x * y * y + 2 * (ax * ay * ay + bx * by * by),
        y * yy,
    };
    const double twice_area = ax * by - bx * ay;
    for (int k = 0; k < TC_MOMENTS; k++)
        sums[k] += twice_area * polynomials[k];
}

tc_status tc_polygon_moments(const double *vertices, size_t count, tc_moment_set *out)
{
    TC_REQUIRE(vertices || count == 0, "vertices is null");
    TC_REQUIRE_POINTER(out);
    /* That point is the first vertex, so the sums do not depend on where the polygon lies. */
    double near[TC_MOMENTS] = {};
    for (size_t i = 2; i < count; i++) {
        const double *a = vertices + 2 * (i - 1), *b = a + 2;
        add_triangle(a[0] - vertices[0], a[1] - vertices[1], b[0] - vertices[0], b[1] - vertices[1],
                     near);
    }
    tc_all_moments all = {.raw = {}};
    if (near[0] != 0) {
        const double winding = near[0] < 0 ? -2 : 2;
        for (int k = 0; k < TC_MOMENTS; k++)
            all.raw[k] = near[k] = near[k] / (winding * divisors[k]);
        tc_shift_doubles(all.raw, vertices[0], vertices[1]);
        tc_derive_moments(near, &all);
    }
    memcpy(out, &all, sizeof all);
    return TC_OK;
}
