/* For blocks_cpu.c: the rows of a tile of a level, as floats, straight from the source image. */
#ifndef TC_HOG_SAMPLER_CPU_H
#define TC_HOG_SAMPLER_CPU_H

#include "core/host_memory.h"
#include "cpu/floats.h"
#include "cpu/shuffle.h"
#include "ops/hog/cpu_loops.h"
#include "ops/hog/taps.h"

#define LANES TC_LANES_32
#define MAX_COLOURS 3
#define VALUE_ROWS 3 /* a gradient's own row, and those above and below */
#define PREFETCH_ROWS 4
#define BLEND_BIAS 0x8000 /* makes a blend of two rows fit a signed 16-bit lane */

typedef struct sampler {
    const tc_hog_cpu_sheet *sheet;
    int columns;               /* the tile's, and one more on each side */
    int run;                   /* the same in whole vectors */
    float *values[VALUE_ROWS]; /* in turn; each has a run for each colour */

    bool resized;
    size_t first_byte, byte_count; /* the part of a source row that the columns come from */
    int64_t rows_ahead;            /* of the source, to prefetch */
    tc_s32 *offsets;               /* of each column's first value in that part */

    int first_plain, end_plain; /* if not resized: columns that vectors load where they lie */
    tc_u16 *blend;              /* if resized: the part of two rows, blended */
    tc_s32 *weight_pairs;       /* and each column's two weights */
} sampler;

static void aim_sampler(sampler *rows, const tc_hog_cpu_sheet *sheet, int left)
{
    const tc_hog_sheet *level = &sheet->sheet;
    const tc_image *image = &sheet->image;
    rows->sheet = sheet;
    rows->resized = image->width != level->level_width || image->height != level->level_height;
    tc_s32 first = INT32_MAX, last = 0;
    for (int i = 0; i < rows->run; i++) {
        const tc_hog_tap tap =
            tc_hog_tap_at(left + TC_MIN(i, rows->columns - 1), level->level_width,
                          (tc_s32)image->width, level->step_x, rows->resized);
        rows->offsets[i] = tap.index;
        rows->weight_pairs[i] = (tc_s32)(tap.weight << 16 | (TC_HOG_TAP_ONE - tap.weight));
        first = TC_MIN(first, tap.index);
        last = TC_MAX(last, tap.index + rows->resized);
    }
    const int value_bytes = rows->resized ? sizeof *rows->blend : 1;
    for (int i = 0; i < rows->run; i++)
        rows->offsets[i] = (rows->offsets[i] - first) * image->channels * value_bytes;
    rows->first_byte = (size_t)first * (size_t)image->channels;
    rows->byte_count = (size_t)(last - first + 1) * (size_t)image->channels;
    rows->rows_ahead = PREFETCH_ROWS * image->height / level->level_height;
    tc_vstore_u16(rows->blend + rows->byte_count, tc_vsplat_u16(0));

    rows->first_plain = TC_MAX(-left, 1);
    rows->end_plain = TC_MIN(level->level_width - left, rows->columns - 1);
    if (rows->end_plain - rows->first_plain < LANES)
        rows->first_plain = rows->end_plain = 0;
}

TC_INLINE void store_pixels(float *to, int colour, tc_vs32 pixels, bool gamma)
{
    const tc_vf32 values = tc_vconvert_f32(pixels);
    tc_vstore_f32(to, gamma ? tc_vsqrt_of_bytes(values, colour == 1) : values);
}

TC_INLINE void look_up_columns(const sampler *rows, int colours, const tc_u8 *row, int begin,
                               int end)
{
    const float *table = rows->sheet->job->hog->table;
    for (int x = begin; x < end; x++) {
        TC_UNROLL
        for (int c = 0; c < colours; c++)
            rows->values[VALUE_ROWS - 1][c * rows->run + x] = table[row[rows->offsets[x] + c]];
    }
}

TC_INLINE void convert_row(const sampler *rows, int channels, const tc_u8 *row)
{
    const bool gamma = rows->sheet->job->hog->params.gamma;
    const int colours = TC_MIN(channels, MAX_COLOURS);
    const ptrdiff_t count = rows->end_plain - rows->first_plain, run = rows->run;
    const tc_u8 *plain = row + rows->offsets[rows->first_plain];
    float *values = rows->values[VALUE_ROWS - 1] + rows->first_plain;
    for (ptrdiff_t next = 0; next < count; next += LANES) {
        const ptrdiff_t x = TC_MIN(next, count - LANES);
        const tc_vs32 pixels = channels == 1   ? tc_vload_u8_as_s32(plain + x)
                               : channels == 3 ? (tc_vs32)tc_vload_triples(plain + 3 * x)
                                               : tc_vload_s32(plain + 4 * x);
        TC_UNROLL
        for (int c = 0; c < colours; c++)
            store_pixels(values + c * run + x, c, channels == 1 ? pixels : pixels >> 8 * c & 0xff,
                         gamma);
    }
    look_up_columns(rows, colours, row, 0, rows->first_plain);
    look_up_columns(rows, colours, row, rows->end_plain, rows->columns);
}

static void blend_rows(const sampler *rows, const tc_u8 *upper, tc_u32 lower_weight)
{
    const tc_u8 *lower = upper + rows->sheet->image.stride;
    const tc_u16 below = (tc_u16)lower_weight, above = (tc_u16)(TC_HOG_TAP_ONE - below);
    const size_t count = rows->byte_count;
    tc_u16 *blend = rows->blend;
    if (count < TC_LANES_16) {
        for (size_t i = 0; i < count; i++)
            blend[i] = (tc_u16)((above * upper[i] + below * lower[i]) ^ BLEND_BIAS);
        return;
    }
    for (size_t next = 0; next < count; next += TC_LANES_16) {
        const size_t i = TC_MIN(next, count - TC_LANES_16);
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

TC_INLINE void blend_columns(const sampler *rows, int channels)
{
    const bool gamma = rows->sheet->job->hog->params.gamma;
    const ptrdiff_t run = rows->run;
    const tc_u16 *blend = rows->blend;
    const tc_s32 *offsets = rows->offsets, *weight_pairs = rows->weight_pairs;
    float *values = rows->values[VALUE_ROWS - 1];
    for (ptrdiff_t x = 0; x < run; x += LANES) {
        tc_vu32 words[4];
        tc_vgather_quads(blend, offsets + x, words);
        const tc_vs16 weights = tc_vload_s16(weight_pairs + x);
        TC_UNROLL
        for (int c = 0; c < TC_MIN(channels, MAX_COLOURS); c++) {
            const tc_vs32 sum = tc_vdot2_s16(pair_of(words, c, channels + c), weights) +
                                (BLEND_BIAS * TC_HOG_TAP_ONE + TC_HOG_TAP_ROUNDING);
            store_pixels(values + c * run + x, c, sum >> (2 * TC_HOG_TAP_BITS), gamma);
        }
    }
}

/* A tile's rows are too short for the processor to see them coming. */
static void prefetch_after(const sampler *rows, const tc_u8 *row, int64_t index)
{
    const tc_image *image = &rows->sheet->image;
    if (index + rows->rows_ahead + 1 >= image->height)
        return;
    const tc_u8 *coming = row + rows->rows_ahead * image->stride;
    for (size_t i = 0; i < rows->byte_count; i += TC_CACHE_LINE) {
        __builtin_prefetch(coming + i);
        __builtin_prefetch(coming + image->stride + i);
    }
}

TC_INLINE void sample_channels(const sampler *rows, int channels, const tc_u8 *row)
{
    if (rows->resized)
        blend_columns(rows, channels);
    else
        convert_row(rows, channels, row);
}

/* Makes row y of the level the last of the three in hand. */
static void sample_row(sampler *rows, int y)
{
    float *oldest = rows->values[0];
    rows->values[0] = rows->values[1];
    rows->values[1] = rows->values[2];
    rows->values[2] = oldest;

    const tc_hog_sheet *level = &rows->sheet->sheet;
    const tc_image *image = &rows->sheet->image;
    const tc_hog_tap tap =
        tc_hog_tap_at(y, level->level_height, (tc_s32)image->height, level->step_y, rows->resized);
    const tc_u8 *row = (const tc_u8 *)tc_row(image, tap.index) + rows->first_byte;
    prefetch_after(rows, row, tap.index);
    if (rows->resized)
        blend_rows(rows, row, tap.weight);
    if (image->channels == 1)
        sample_channels(rows, 1, row);
    else if (image->channels == 3)
        sample_channels(rows, 3, row);
    else
        sample_channels(rows, 4, row);
}

#endif
