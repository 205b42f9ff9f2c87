/* Measures the angles of the found keypoints, a few to a group. */
#include "ops/surf/orient_math.h"

#define ORIENT_THREADS (TC_SURF_ORIENT_KEYPOINTS * TC_SURF_ORIENT_LANES)

#define POINTS_PER_LANE TC_CEIL_DIV(TC_SURF_DISC_POINTS, TC_SURF_ORIENT_LANES)

/* A lane sums one sector in each third of the circle. No gradient is in two of them. */
#define THIRDS (TC_SURF_SECTORS / TC_SURF_ORIENT_LANES)

/* Bit i of `odd` and of `high` are the low and the high bit of a number for lane i: 0 if none of
 * its sectors takes the gradient, else 1 + the third whose sector does. */
typedef struct TC_ALIGNED(16) vote {
    tc_surf_gradient gradient;
    tc_u32 odd, high;
} vote;

TC_INLINE vote vote_of(tc_surf_gradient gradient)
{
    const tc_surf_sectors sectors = tc_surf_sectors_of(gradient);
    const tc_u32 third = (tc_u32)sectors.first / TC_SURF_ORIENT_LANES;
    const tc_u32 lane = (tc_u32)sectors.first % TC_SURF_ORIENT_LANES;
    const tc_u32 span = (1u << sectors.count) - 1;
    const tc_u32 here = span << lane, beyond = span >> (TC_SURF_ORIENT_LANES - lane);
    const vote cast = {gradient, (third != 1 ? here : 0) | (third != 0 ? beyond : 0),
                       (third != 0 ? here : 0) | (third != 2 ? beyond : 0)};
    return cast;
}

TC_INLINE void cast_votes(TC_LOCAL vote *votes, int lane, TC_GLOBAL const tc_surf_disc_point *disc,
                          tc_surf_table table, tc_surf_wavelet wavelet, float x, float y)
{
    tc_surf_gradient gradients[POINTS_PER_LANE];
    int turns[POINTS_PER_LANE];
    TC_UNROLL
    for (int i = 0; i < POINTS_PER_LANE; i++) {
        const tc_surf_disc_point point =
            disc[TC_MIN(i * TC_SURF_ORIENT_LANES + lane, TC_SURF_DISC_POINTS - 1)];
        const int column = tc_surf_wavelet_start(wavelet, x, point.u, table.width);
        const int row = tc_surf_wavelet_start(wavelet, y, point.v, table.height);
        gradients[i] = tc_surf_gradient_of(tc_surf_halves_at(table, wavelet, column, row), wavelet,
                                           point.weight);
        turns[i] = point.turn;
    }
    TC_UNROLL
    for (int i = 0; i < POINTS_PER_LANE; i++)
        if (i * TC_SURF_ORIENT_LANES + lane < TC_SURF_DISC_POINTS)
            votes[turns[i]] = vote_of(gradients[i]);
}

TC_INLINE void sum_sectors(TC_LOCAL const vote *votes, int lane, tc_surf_gradient *sums)
{
    const tc_u32 bit = 1u << lane;
    TC_UNROLL
    for (int third = 0; third < THIRDS; third++)
        sums[third].x = sums[third].y = 0;
    TC_UNROLL_BY(16)
    for (int turn = 0; turn < TC_SURF_DISC_POINTS; turn++) {
        const vote cast = votes[turn];
        const tc_u32 takers[THIRDS] = {cast.odd & ~cast.high, ~cast.odd & cast.high,
                                       cast.odd & cast.high};
        TC_UNROLL
        for (int third = 0; third < THIRDS; third++) {
            if (takers[third] & bit) {
                sums[third].x += cast.gradient.x;
                sums[third].y += cast.gradient.y;
            }
        }
    }
}

/* The lanes' longest sum, by the bits of its squared length, and the lowest sector that has it. */
typedef struct contest {
    tc_u32 length, sector;
} contest;

/* Whether the longest of all is this lane's, which it leaves in `longest`. */
TC_INLINE bool wins_contest(TC_LOCAL contest *best, const tc_surf_gradient *sums, int lane,
                            tc_surf_gradient *longest)
{
    tc_u32 length = 0, sector = 0;
    TC_UNROLL
    for (int third = THIRDS - 1; third >= 0; third--) {
        const tc_u32 bits = tc_float_bits(tc_surf_squared_length(sums[third]));
        if (bits >= length) {
            length = bits;
            sector = third * TC_SURF_ORIENT_LANES + lane;
            *longest = sums[third];
        }
    }
    tc_atomic_max(&best->length, length);
    tc_barrier();
    if (length == best->length)
        tc_atomic_min(&best->sector, sector);
    tc_barrier();
    return sector == best->sector;
}

TC_KERNEL_FITTING(ORIENT_THREADS, 5)
tc_surf_orient(TC_IMAGES_PARAMETERS(tables), TC_GLOBAL const tc_surf_disc_point *disc,
               TC_GLOBAL const tc_surf_tally *tally, TC_GLOBAL tc_surf_found *found)
{
    TC_SHARED vote all_votes[TC_SURF_ORIENT_KEYPOINTS][TC_SURF_DISC_POINTS];
    TC_SHARED contest contests[TC_SURF_ORIENT_KEYPOINTS];
    tc_await_previous_kernel();
    const int member = tc_thread() / TC_SURF_ORIENT_LANES,
              lane = tc_thread() % TC_SURF_ORIENT_LANES;
    TC_LOCAL vote *votes = all_votes[member];
    const tc_u32 count = tally->stored;
    for (tc_u32 first = tc_group_x() * TC_SURF_ORIENT_KEYPOINTS; first < count;
         first += tc_groups_x() * TC_SURF_ORIENT_KEYPOINTS) {
        const bool is_spare = first + member >= count;
        TC_GLOBAL tc_surf_found *keypoint = found + (is_spare ? first : first + member);
        const tc_surf_table table = TC_SURF_TABLE(tables, keypoint->image);
        const tc_surf_wavelet wavelet = tc_surf_wavelet_of(keypoint->point.size);
        const float x = keypoint->point.x, y = keypoint->point.y;
        cast_votes(votes, lane, disc, table, wavelet, x, y);
        if (lane == 0) {
            contests[member].length = 0;
            contests[member].sector = TC_SURF_SECTORS;
        }
        tc_barrier();
        tc_surf_gradient sums[THIRDS], longest = {0, 0};
        sum_sectors(votes, lane, sums);
        if (wins_contest(&contests[member], sums, lane, &longest) && !is_spare)
            keypoint->point.angle = tc_surf_angle_of(longest);
        tc_barrier();
    }
}
