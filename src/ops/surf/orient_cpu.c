/* Measures one keypoint's angle on the CPU, with a vector of sectors at a time. */
#include "cpu/vector.h"
#include "ops/surf/cpu_loops.h"

#define LANES TC_LANES_32
#define VECTORS TC_CEIL_DIV(TC_SURF_SECTORS, LANES)
/* As many as stay in registers. */
#define VECTORS_AT_ONCE (VECTORS % 3 == 0 ? 3 : VECTORS)

typedef struct votes {
    float x[TC_SURF_DISC_POINTS], y[TC_SURF_DISC_POINTS];
    int takers[TC_SURF_DISC_POINTS]; /* where sector 0 is in the compass's */
} votes;

static void cast_votes(const tc_surf_compass *compass, tc_surf_table table,
                       const tc_surf_point *point, votes *cast)
{
    const tc_surf_wavelet wavelet = tc_surf_wavelet_of(point->size);
    for (int i = 0; i < TC_SURF_DISC_POINTS; i++) {
        const tc_surf_gradient gradient =
            tc_surf_gradient_at(table, wavelet, point->x, point->y, compass->disc[i]);
        cast->x[compass->disc[i].turn] = gradient.x;
        cast->y[compass->disc[i].turn] = gradient.y;
    }
    for (int i = 0; i < TC_SURF_DISC_POINTS; i++) {
        const tc_surf_sectors sectors =
            tc_surf_sectors_of((tc_surf_gradient){cast->x[i], cast->y[i]});
        cast->takers[i] = (sectors.count - TC_SURF_SECTORS_TAKING) * TC_SURF_TAKERS_LENGTH +
                          TC_SURF_SECTORS - sectors.first;
    }
}

/* Products with 0 and 1 are exact, so these are the sums of each sector's own gradients. */
TC_INLINE void sum_sectors(const float *takers, const votes *cast, float *x_sums, float *y_sums)
{
    tc_vf32 x[VECTORS_AT_ONCE] = {0}, y[VECTORS_AT_ONCE] = {0};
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
    for (int sector = 1; sector < TC_SURF_SECTORS; sector++)
        longest = tc_surf_longer(longest, (tc_surf_gradient){x[sector], y[sector]});
    return tc_surf_angle_of(longest);
}

const tc_surf_orienter TC_ISA_NAME(tc_surf_measure_angle) = measure_angle;
