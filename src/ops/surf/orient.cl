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
        gradients[i] = tc_surf_gradient_at(table, wavelet, x, y, point);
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
    TC_UNROLL_BY(8)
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

/* The longest of `count` sums that lie `step` apart. */
TC_INLINE tc_surf_gradient longest_of(TC_LOCAL const vote *sums, int count, int step)
{
    tc_surf_gradient longest = sums[0].gradient;
    for (int i = 1; i < count; i++)
        longest = tc_surf_longer(longest, sums[i * step].gradient);
    return longest;
}

TC_KERNEL_FITTING(ORIENT_THREADS, 6)
tc_surf_orient(TC_IMAGES_PARAMETERS(tables), TC_GLOBAL const tc_surf_disc_point *disc,
               TC_GLOBAL const tc_surf_tally *tally, TC_GLOBAL tc_surf_found *found)
{
    TC_SHARED vote all_votes[TC_SURF_ORIENT_KEYPOINTS][TC_SURF_DISC_POINTS];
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
        tc_barrier();
        tc_surf_gradient sums[THIRDS];
        sum_sectors(votes, lane, sums);
        tc_barrier();

        /* The votes make way for the sectors' sums, and the longest is found in two rounds. */
        TC_UNROLL
        for (int third = 0; third < THIRDS; third++)
            votes[third * TC_SURF_ORIENT_LANES + lane].gradient = sums[third];
        tc_barrier();
        const int heat = 9, heats = TC_SURF_SECTORS / heat;
        if (lane < heats)
            votes[lane * heat].gradient = longest_of(votes + lane * heat, heat, 1);
        tc_barrier();
        if (lane == 0 && !is_spare)
            keypoint->point.angle = tc_surf_angle_of(longest_of(votes, heats, heat));
        tc_barrier();
    }
}
