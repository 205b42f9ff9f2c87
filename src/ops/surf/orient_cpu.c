/* Measures one keypoint's angle on the CPU, with a vector of sectors at a time. */
#include "cpu/vector.h"
#include "ops/surf/cpu_loops.h"

#define LANES TC_LANES_32
#define VECTORS TC_CEIL_DIV(TC_SURF_SECTORS, LANES)
/* As many as stay in registers. */
#define VECTORS_AT_ONCE (VECTORS % 3 == 0 ? 3 : VECTORS)

#define DIAMETER (2 * TC_SURF_DISC_RADIUS + 1)
#define POINTS TC_ROUND_UP(TC_SURF_DISC_POINTS, LANES)

/* In the order of the sums. */
typedef struct votes {
    float x[POINTS], y[POINTS];
    int takers[POINTS]; /* where sector 0 is in the compass's */
} votes;

static void cast_votes(const tc_surf_compass *compass, tc_surf_table table,
                       const tc_surf_point *point, votes *cast)
{
    const tc_surf_wavelet wavelet = tc_surf_wavelet_of(point->size);
    int columns[DIAMETER], rows[DIAMETER];
    for (int i = 0; i < DIAMETER; i++) {
        const float steps = (float)(i - TC_SURF_DISC_RADIUS);
        columns[i] = tc_surf_wavelet_start(wavelet, point->x, steps, table.width);
        rows[i] = tc_surf_wavelet_start(wavelet, point->y, steps, table.height);
    }
    tc_u32 whole[POINTS], left[POINTS], upper[POINTS];
    float weights[POINTS];
    for (int i = 0; i < POINTS; i++) {
        const bool is_spare = i >= TC_SURF_DISC_POINTS;
        const tc_surf_disc_point at =
            is_spare ? (tc_surf_disc_point){0, 0, 0, i} : compass->disc[i];
        const tc_surf_halves halves =
            tc_surf_halves_at(table, wavelet, columns[(int)at.u + TC_SURF_DISC_RADIUS],
                              rows[(int)at.v + TC_SURF_DISC_RADIUS]);
        whole[at.turn] = halves.whole;
        left[at.turn] = halves.left;
        upper[at.turn] = halves.upper;
        weights[at.turn] = at.weight;
    }
    /* The compiler turns this loop into vectors. */
    for (int i = 0; i < POINTS; i++) {
        const tc_surf_gradient gradient =
            tc_surf_gradient_of((tc_surf_halves){whole[i], left[i], upper[i]}, wavelet, weights[i]);
        const tc_surf_sectors sectors = tc_surf_sectors_of(gradient);
        cast->x[i] = gradient.x;
        cast->y[i] = gradient.y;
        cast->takers[i] = (sectors.count - TC_SURF_SECTORS_TAKING) * TC_SURF_TAKERS_LENGTH +
                          TC_SURF_SECTORS - sectors.first;
    }
}

/* Products with 0 and 1 are exact, so these are the sums of each sector's own gradients. */
TC_INLINE void sum_sectors(const float *takers, const votes *cast, float *x_sums, float *y_sums)
{
    tc_vf32 x[VECTORS_AT_ONCE] = {}, y[VECTORS_AT_ONCE] = {};
    for (int turn = 0; turn < TC_SURF_DISC_POINTS; turn++) {
        TC_UNROLL
        for (size_t i = 0; i < VECTORS_AT_ONCE; i++) {
            const tc_vf32 takes = tc_vload_f32(takers + cast->takers[turn] + i * LANES);
            x[i] = tc_vmad_f32(takes, tc_vsplat_f32(cast->x[turn]), x[i]);
            y[i] = tc_vmad_f32(takes, tc_vsplat_f32(cast->y[turn]), y[i]);
        }
    }
    TC_UNROLL
    for (size_t i = 0; i < VECTORS_AT_ONCE; i++) {
        tc_vstore_f32(x_sums + i * LANES, x[i]);
        tc_vstore_f32(y_sums + i * LANES, y[i]);
    }
}

static float measure_angle(const tc_surf_compass *compass, tc_surf_table table,
                           const tc_surf_point *point)
{
    votes cast;
    cast_votes(compass, table, point, &cast);
    float x[VECTORS * LANES], y[VECTORS * LANES];
    for (int first = 0; first < TC_SURF_SECTORS; first += VECTORS_AT_ONCE * LANES)
        sum_sectors(compass->takers + first, &cast, x + first, y + first);
    tc_surf_gradient longest = {x[0], y[0]};
    float record = 0;
    for (int sector = 0; sector < TC_SURF_SECTORS; sector++) {
        const tc_surf_gradient sum = {x[sector], y[sector]};
        if (tc_surf_squared_length(sum) > record) {
            record = tc_surf_squared_length(sum);
            longest = sum;
        }
    }
    return tc_surf_angle_of(longest);
}

const tc_surf_orienter TC_ISA_NAME(tc_surf_measure_angle) = measure_angle;
