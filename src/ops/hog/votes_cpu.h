/* For blocks_cpu.c: the votes of a tile's pixels, a row at a time, straight from the source. */
#ifndef TC_HOG_VOTES_CPU_H
#define TC_HOG_VOTES_CPU_H

#include "cpu/shuffle.h"
#include "ops/hog/cpu_loops.h"
#include "ops/hog/taps.h"

#define LANES TC_LANES_32
#define MAX_COLOURS 3
#define VALUE_ROWS 3 /* a gradient's own row, and those above and below */
#define PREFETCH_ROWS 4
#define BLEND_BIAS 0x8000 /* makes a blend of two rows fit a signed 16-bit lane */

/* Resamples the rows of a tile, with one more column on each side. */
typedef struct sampler {
    const tc_hog_cpu_sheet *sheet;
    bool resized;
    int columns;                    /* in whole vectors */
    size_t first_byte, byte_count;  /* the part of a source row that they come from */
    tc_u16 *blend;                  /* that part of two rows, blended */
    tc_s32 *offsets, *weight_pairs; /* for each column: bytes into the blend, and its weights */
    float *values[VALUE_ROWS];      /* in turn; each has a run of `columns` for each colour */
} sampler;

/* Each pixel of a row votes for two neighbouring bins. */
typedef struct row_votes {
    int columns;
    tc_s32 *last_channel_wins;
    tc_s32 *places; /* of the lower bin, in a row of column sums */
    float *pairs;   /* the lower bin's vote and the upper one's */
} row_votes;

static void aim_sampler(sampler *rows, const tc_hog_cpu_sheet *sheet, int x, int width)
{
    const tc_hog_sheet *level = &sheet->sheet;
    const tc_image *image = &sheet->image;
    rows->sheet = sheet;
    rows->resized = image->width != level->level_width || image->height != level->level_height;
    tc_s32 first = INT32_MAX, last = 0;
    for (int i = 0; i < rows->columns; i++) {
        const tc_hog_tap tap = tc_hog_tap_at(x - 1 + TC_MIN(i, width + 1), level->level_width,
                                             (tc_s32)image->width, level->step_x, rows->resized);
        rows->offsets[i] = tap.index;
        rows->weight_pairs[i] = (tc_s32)(tap.weight << 16 | (TC_HOG_TAP_ONE - tap.weight));
        first = TC_MIN(first, tap.index);
        last = TC_MAX(last, tap.index + rows->resized);
    }
    for (int i = 0; i < rows->columns; i++)
        rows->offsets[i] = (rows->offsets[i] - first) * image->channels * (tc_s32)sizeof(tc_u16);
    rows->first_byte = (size_t)first * (size_t)image->channels;
    rows->byte_count = (size_t)(last - first + 1) * (size_t)image->channels;
    tc_vstore_u16(rows->blend + rows->byte_count, tc_vsplat_u16(0));
}

static void blend_rows(const sampler *rows, int y)
{
    const tc_hog_sheet *level = &rows->sheet->sheet;
    const tc_image *image = &rows->sheet->image;
    const tc_hog_tap tap =
        tc_hog_tap_at(y, level->level_height, (tc_s32)image->height, level->step_y, rows->resized);
    const tc_u8 *upper = (const tc_u8 *)tc_row(image, tap.index) + rows->first_byte;
    const tc_u8 *lower = rows->resized ? upper + image->stride : upper;
    const tc_u16 below = (tc_u16)tap.weight, above = (tc_u16)(TC_HOG_TAP_ONE - below);
    const size_t count = rows->byte_count;
    tc_u16 *blend = rows->blend;
    if (count < TC_LANES_16) {
        for (size_t i = 0; i < count; i++)
            blend[i] = (tc_u16)((above * upper[i] + below * lower[i]) ^ BLEND_BIAS);
        return;
    }
    const int64_t ahead = PREFETCH_ROWS * image->height / level->level_height;
    const tc_u8 *coming = upper + TC_MIN(ahead, image->height - 1 - tap.index) * image->stride;
    for (size_t next = 0; next < count; next += TC_LANES_16) {
        const size_t i = TC_MIN(next, count - TC_LANES_16);
        __builtin_prefetch(coming + i);
        const tc_vu16 sum =
            above * tc_vload_u8_as_u16(upper + i) + below * tc_vload_u8_as_u16(lower + i);
        tc_vstore_u16(blend + i, sum ^ BLEND_BIAS);
    }
}

/* Of the eight 16-bit values in each lane of `words`, numbers `low` and `high` side by side. */
TC_INLINE tc_vs16 pair_of(const tc_vu32 words[4], int low, int high)
{
    const tc_vu32 first = words[low / 2], second = words[high / 2];
    if (low % 2 == 0 && high == low + 1)
        return (tc_vs16)first;
    return (tc_vs16)((low % 2 ? first >> 16 : first & 0xffff) |
                     (high % 2 ? second & 0xffff0000 : second << 16));
}

TC_INLINE void sample_columns(const sampler *rows, int channels, float *values)
{
    const bool gamma = rows->sheet->job->hog->params.gamma;
    const int columns = rows->columns;
    const tc_u16 *blend = rows->blend;
    const tc_s32 *offsets = rows->offsets, *weight_pairs = rows->weight_pairs;
    for (int x = 0; x < columns; x += LANES) {
        tc_vu32 words[4];
        tc_vgather_quads(blend, offsets + x, words);
        const tc_vs16 weights = tc_vload_s16(weight_pairs + x);
        TC_UNROLL
        for (int c = 0; c < TC_MIN(channels, MAX_COLOURS); c++) {
            const tc_vs32 sum = tc_vdot2_s16(pair_of(words, c, channels + c), weights) +
                                (BLEND_BIAS * TC_HOG_TAP_ONE + TC_HOG_TAP_ROUNDING);
            const tc_vf32 pixel = tc_vconvert_f32(sum >> (2 * TC_HOG_TAP_BITS));
            tc_vstore_f32(values + (c * columns + x), gamma ? tc_vsqrt_f32(pixel) : pixel);
        }
    }
}

/* Makes row y of the level the last of the three in hand. */
static void sample_row(sampler *rows, int y)
{
    float *oldest = rows->values[0];
    rows->values[0] = rows->values[1];
    rows->values[1] = rows->values[2];
    rows->values[2] = oldest;
    blend_rows(rows, y);
    if (rows->sheet->image.channels == 1)
        sample_columns(rows, 1, oldest);
    else if (rows->sheet->image.channels == 3)
        sample_columns(rows, 3, oldest);
    else
        sample_columns(rows, 4, oldest);
}

/* `from` - `angle` where the condition holds, else `angle`, which must not exceed `from`. */
TC_INLINE tc_vf32 reflect(tc_vs32 condition, float from, tc_vf32 angle)
{
    return tc_vabs_f32((tc_vf32)(condition & (tc_vs32)tc_vsplat_f32(from)) - angle);
}

/* Counted in bins from the first one's centre. */
TC_INLINE tc_vf32 direction_of(const tc_hog_shape *shape, tc_vf32 dx, tc_vf32 dy)
{
    const float bins = (float)shape->bins;
    const tc_vf32 across = tc_vabs_f32(dx), down = tc_vabs_f32(dy);
    const tc_vf32 t =
        tc_vmin_f32(across, down) / (tc_vmax_f32(across, down) + TC_HOG_ANGLE_EPSILON);
    const tc_vf32 square = t * t;
    tc_vf32 angle = tc_vsplat_f32(shape->arctangent[3]);
    TC_UNROLL
    for (int i = 2; i >= 0; i--)
        angle = tc_vmad_f32(angle, square, tc_vsplat_f32(shape->arctangent[i]));
    angle = reflect(down > across, shape->half_turn / 2, angle * t);
    angle = reflect(dx < 0, shape->half_turn, angle);
    angle = reflect(dy < 0, bins, angle) - 0.5f;
    return angle + (tc_vf32)((angle < 0) & (tc_vs32)tc_vsplat_f32(bins));
}

/* A column's sums have two cells for each bin, and for one more bin that stands for the first. */
TC_INLINE int column_pitch(const tc_hog_shape *shape)
{
    return 2 * (shape->bins + 1);
}

TC_INLINE void cast_votes_of(const sampler *rows, int colours, row_votes votes)
{
    const tc_hog_shape shape = rows->sheet->job->shape;
    const float *above = rows->values[0] + 1, *middle = rows->values[1] + 1;
    const float *below = rows->values[2] + 1;
    const int run = rows->columns;
    const tc_vs32 lane = tc_viota_s32(), woven = (lane >> 1) + (lane & 1) * LANES;
    tc_vs32 column_places = lane * column_pitch(&shape);
    for (int x = 0; x < votes.columns; x += LANES) {
        tc_vf32 dx = {0}, dy = {0}, energy = {0};
        TC_UNROLL
        for (int c = 0; c < colours; c++) {
            const int at = c * run + x;
            const tc_vf32 across = tc_vload_f32(middle + at + 1) - tc_vload_f32(middle + at - 1);
            const tc_vf32 down = tc_vload_f32(below + at) - tc_vload_f32(above + at);
            /* Ties between channels are common, and fusing the products would break them. */
            const tc_vf32 squares = across * across + down * down;
            const tc_vs32 wins =
                (tc_vs32)squares + tc_vload_s32(votes.last_channel_wins + x) > (tc_vs32)energy;
            dx = c ? tc_vselect_f32(wins, across, dx) : across;
            dy = c ? tc_vselect_f32(wins, down, dy) : down;
            energy = c ? tc_vmax_f32(squares, energy) : squares;
        }
        const tc_vf32 length = tc_vsqrt_f32(energy), direction = direction_of(&shape, dx, dy);
        const tc_vs32 bin =
            tc_vtruncate_s32(tc_vmin_f32(direction, tc_vsplat_f32((float)shape.bins - 1)));
        const tc_vf32 upper = length * (direction - tc_vconvert_f32(bin)), lower = length - upper;
        float *pairs = votes.pairs + 2 * (ptrdiff_t)x;
        tc_vstore_u32(pairs, tc_vshuffle_u32((tc_vu32)lower, (tc_vu32)upper, woven));
        tc_vstore_u32(pairs + LANES,
                      tc_vshuffle_u32((tc_vu32)lower, (tc_vu32)upper, woven + LANES / 2));
        tc_vstore_s32(votes.places + x, column_places + 2 * bin);
        column_places += LANES * column_pitch(&shape);
    }
}

/* Of the middle row in hand. */
static void cast_votes(const sampler *rows, row_votes votes)
{
    if (rows->sheet->image.channels == 1)
        cast_votes_of(rows, 1, votes);
    else
        cast_votes_of(rows, MAX_COLOURS, votes);
}

#endif
