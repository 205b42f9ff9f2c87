/* For blocks_cpu.c: from a row's gradients to the sums of its columns. */
#ifndef TC_HOG_VOTES_CPU_H
#define TC_HOG_VOTES_CPU_H

#include "ops/hog/sampler_cpu.h"

/* A column has sums for this many rows of cells side by side, so one vector step casts a vote. */
#define SLOTS 4

/* Each pixel of a row votes for two neighbouring bins. */
typedef struct row_votes {
    int columns; /* in whole vectors */
    tc_s32 *last_channel_wins;
    tc_s32 *places; /* of the lower bin, among the sums of the columns */
    float *pairs;   /* the lower bin's vote and the upper one's, in the order of pair_place */
} row_votes;

/* A column's sums have one more bin, which stands for the first. */
TC_INLINE int column_pitch(const tc_hog_shape *shape)
{
    return SLOTS * (shape->bins + 1);
}

/* Where the pair of a lane lies after tc_vinterleave_quads. */
TC_INLINE int pair_place(int lane)
{
    return (lane & 2 ? LANES : 0) + (lane & ~3) + 2 * (lane & 1);
}

TC_INLINE void store_pairs(float *pairs, tc_vf32 lower, tc_vf32 upper)
{
    tc_vu32 first = (tc_vu32)lower, second = (tc_vu32)upper;
    tc_vinterleave_quads(&first, &second);
    tc_vstore_u32(pairs, first);
    tc_vstore_u32(pairs + LANES, second);
}

/* Counted in bins from the first one's centre, and so at least -0.5. The three reflections are
 * applied to the angle's origin and sign, which need not wait for the division. */
TC_INLINE tc_vf32 direction_of(tc_hog_shape shape, tc_vf32 dx, tc_vf32 dy)
{
    const tc_vf32 across = tc_vabs_f32(dx), down = tc_vabs_f32(dy);
    const tc_vs32 steep = (tc_vs32)(across - down);
    const tc_vs32 sign = (steep ^ (tc_vs32)dx ^ (tc_vs32)dy) & INT32_MIN;
    tc_vf32 origin =
        tc_vselect_by_sign(steep, tc_vsplat_f32(shape.half_turn / 2), tc_vsplat_f32(0));
    origin = tc_vselect_by_sign((tc_vs32)dx, shape.half_turn - origin, origin);
    origin = tc_vselect_by_sign((tc_vs32)dy, (float)shape.bins - origin, origin) - 0.5f;

    const tc_vf32 t = (tc_vf32)((tc_vs32)tc_vmin_f32(across, down) | sign) /
                      (tc_vmax_f32(across, down) + TC_HOG_ANGLE_EPSILON);
    const tc_vf32 square = t * t;
    tc_vf32 factor = tc_vsplat_f32(shape.arctangent[3]);
    TC_UNROLL
    for (int i = 2; i >= 0; i--)
        factor = tc_vmad_f32(factor, square, tc_vsplat_f32(shape.arctangent[i]));
    return tc_vmad_f32(factor, t, origin);
}

/* Leaves each pixel's dx and dy where its votes will be, and its energy where its place will be. */
TC_INLINE void find_gradients(const sampler *rows, int colours, row_votes votes)
{
    const float *above = rows->values[0] + 1, *middle = rows->values[1] + 1;
    const float *below = rows->values[2] + 1;
    const ptrdiff_t run = rows->run;
    for (ptrdiff_t x = 0; x < votes.columns; x += LANES) {
        tc_vf32 dx = {}, dy = {}, energy = {};
        TC_UNROLL
        for (int c = 0; c < colours; c++) {
            const ptrdiff_t at = c * run + x;
            const tc_vf32 across = tc_vload_f32(middle + at + 1) - tc_vload_f32(middle + at - 1);
            const tc_vf32 down = tc_vload_f32(below + at) - tc_vload_f32(above + at);
            /* Ties between channels are common, and fusing the products would break them. */
            const tc_vf32 squares = across * across + down * down;
            const tc_vs32 wins =
                (tc_vs32)energy - (tc_vs32)squares - tc_vload_s32(votes.last_channel_wins + x);
            dx = c ? tc_vselect_by_sign(wins, across, dx) : across;
            dy = c ? tc_vselect_by_sign(wins, down, dy) : down;
            energy = c ? tc_vmax_f32(squares, energy) : squares;
        }
        tc_vstore_f32(votes.places + x, energy);
        tc_vstore_f32(votes.pairs + 2 * x, dx);
        tc_vstore_f32(votes.pairs + 2 * x + LANES, dy);
    }
}

TC_INLINE void find_directions(const tc_hog_shape *of, row_votes votes)
{
    const tc_hog_shape shape = *of;
    for (ptrdiff_t x = 0; x < votes.columns; x += LANES) {
        float *pairs = votes.pairs + 2 * x;
        tc_vstore_f32(pairs, direction_of(shape, tc_vload_f32(pairs), tc_vload_f32(pairs + LANES)));
    }
}

TC_INLINE void split_votes(const tc_hog_shape *shape, row_votes votes)
{
    const float bins = (float)shape->bins;
    const int pitch = column_pitch(shape);
    tc_vs32 column_places = tc_viota_s32() * pitch;
    for (ptrdiff_t x = 0; x < votes.columns; x += LANES) {
        float *pairs = votes.pairs + 2 * x;
        const tc_vf32 length = tc_vquick_sqrt_f32(tc_vload_f32(votes.places + x));
        const tc_vf32 direction = tc_vload_f32(pairs);
        const tc_vf32 wrapped = tc_vselect_by_sign((tc_vs32)direction, direction + bins, direction);
        const tc_vs32 bin = tc_vtruncate_s32(tc_vmin_f32(wrapped, tc_vsplat_f32(bins - 1)));
        const tc_vf32 upper = length * (wrapped - tc_vconvert_f32(bin));
        store_pairs(pairs, length - upper, upper);
        tc_vstore_s32(votes.places + x, column_places + SLOTS * bin);
        column_places += LANES * pitch;
    }
}

/* Of the middle row in hand. Short loops let the processor overlap their long chains of steps. */
TC_INLINE void cast_votes(const sampler *rows, const tc_hog_shape *shape, row_votes votes)
{
    if (rows->sheet->image.channels == 1)
        find_gradients(rows, 1, votes);
    else
        find_gradients(rows, MAX_COLOURS, votes);
    find_directions(shape, votes);
    split_votes(shape, votes);
}

TC_INLINE void add_votes(row_votes votes, float *sums, tc_quad weights)
{
    for (ptrdiff_t x = 0; x < votes.columns; x += LANES) {
        TC_UNROLL
        for (int lane = 0; lane < LANES; lane++)
            tc_add_outer_product(sums + votes.places[x + lane],
                                 votes.pairs + 2 * x + pair_place(lane), weights);
    }
}

#endif
