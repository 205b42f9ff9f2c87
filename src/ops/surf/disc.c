/* The disc of points around a keypoint from which its angle is measured. */
#include "ops/surf/job.h"

#define RADIUS TC_SURF_DISC_RADIUS
#define DIAMETER (2 * RADIUS + 1)
constexpr double SIGMA = 2.5;

static bool is_on_disc(int u, int v)
{
    return u * u + v * v <= RADIUS * RADIUS;
}

static void fill_gaussian(float weights[DIAMETER])
{
    double exact[DIAMETER], sum = 0;
    for (int k = -RADIUS; k <= RADIUS; k++) {
        exact[k + RADIUS] = exp(-k * k / (2 * SIGMA * SIGMA));
        sum += exact[k + RADIUS];
    }
    for (int i = 0; i < DIAMETER; i++)
        weights[i] = (float)(exact[i] / sum);
}

void tc_surf_fill_disc([[maybe_unused]] const void *key, void *points)
{
    float gaussian[DIAMETER];
    fill_gaussian(gaussian);
    int turns[DIAMETER][DIAMETER], turn = 0;
    for (int u = -RADIUS; u <= RADIUS; u++) {
        for (int v = -RADIUS; v <= RADIUS; v++) {
            turns[u + RADIUS][v + RADIUS] = turn;
            turn += is_on_disc(u, v);
        }
    }
    tc_surf_disc_point *next = points;
    for (int v = -RADIUS; v <= RADIUS; v++)
        for (int u = -RADIUS; u <= RADIUS; u++)
            if (is_on_disc(u, v))
                *next++ = (tc_surf_disc_point){(float)u, (float)v,
                                               gaussian[u + RADIUS] * gaussian[v + RADIUS],
                                               turns[u + RADIUS][v + RADIUS]};
}

/* Along one axis, the fewest steps from the keypoint to a wavelet inside the image. */
static int steps_to_inside(tc_surf_wavelet wavelet, float centre, int64_t extent)
{
    int steps = 0;
    while (steps <= RADIUS &&
           tc_surf_wavelet_start(wavelet, centre, (float)steps, (int)extent) < 0 &&
           tc_surf_wavelet_start(wavelet, centre, (float)-steps, (int)extent) < 0)
        steps++;
    return steps;
}

bool tc_surf_can_orient(const tc_surf_point *point, const tc_image *image, bool upright)
{
    /* Most are further from every edge than their wavelet reaches, which is quick to see. */
    const float reach = point->size / 2 + 2;
    if (TC_MIN(point->x, point->y) >= reach && point->x + reach <= (float)image->width &&
        point->y + reach <= (float)image->height)
        return true;
    const tc_surf_wavelet wavelet = tc_surf_wavelet_of(point->size);
    if (tc_is_empty(image) || wavelet.side > (float)(TC_MIN(image->width, image->height) + 1))
        return false;
    return upright || is_on_disc(steps_to_inside(wavelet, point->x, image->width),
                                 steps_to_inside(wavelet, point->y, image->height));
}
