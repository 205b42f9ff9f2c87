/* Describes one keypoint on the CPU, from every sample of its window. Each lane of a vector walks
 * along one row and averages it into cells; then each lane averages a column of those. */
#include "cpu/vector.h"
#include "ops/surf/cpu_loops.h"

typedef tc_vf32 tc_surf_reals;

#include "ops/surf/descriptor_math.h"
#include "ops/surf/patch_math.h"

#define LANES TC_LANES_32
constexpr int RUN = 64; /* columns that are sampled together */
#define PATCH_VECTORS TC_CEIL_DIV(TC_SURF_PATCH, LANES)

static void make_band(const tc_image *grey, tc_surf_table table, int top)
{
    const tc_u8 *restrict pixels = tc_row(grey, top);
    tc_u32 *restrict band = tc_surf_quads(table) + TC_SURF_QUAD_INDEX(0, (tc_u32)top, table.pitch);
    const tc_s64 stride = grey->stride;
    const int rows = table.height - top;
    const size_t last = (size_t)table.width - 1;
    for (size_t x = 0; x < last; x++)
        tc_surf_make_band_column(pixels + x, stride, true, rows, band + x * TC_SURF_QUAD_ROWS);
    tc_surf_make_band_column(pixels + last, stride, false, rows, band + last * TC_SURF_QUAD_ROWS);
}

/* ---- Samples ---- */

/* A row for each lane. Coordinates are taken from an origin near by, which keeps them precise, and
 * above and left of all samples, which makes truncation round down. */
typedef struct row_bundle {
    tc_vf32 x, y; /* of the first column */
    int origin_x, origin_y;
    bool is_inside;
} row_bundle;

static int origin_before(float first_row, float last_row, float along_row)
{
    const float lowest = TC_MIN(first_row, last_row) + TC_MIN(along_row, 0);
    return ((int)lowest - 2) & ~1; /* even, so that ties round to the same pixels */
}

/* Whether the samples of a row all have a pixel on every side. */
static bool row_is_inside(tc_surf_table table, tc_surf_frame frame, tc_surf_position start)
{
    const float spare = 1; /* for rounding */
    const tc_surf_position end = {start.x + (float)frame.side * frame.cosine,
                                  start.y + (float)frame.side * frame.sine};
    return TC_MIN(start.x, end.x) >= spare &&
           TC_MAX(start.x, end.x) < (float)(table.width - 1) - spare &&
           TC_MIN(start.y, end.y) >= spare &&
           TC_MAX(start.y, end.y) < (float)(table.height - 1) - spare;
}

/* Takes the next `rows` rows from `start`. Spare lanes repeat the last. */
static row_bundle next_rows(tc_surf_table table, tc_surf_frame frame, tc_surf_position *start,
                            int rows)
{
    const tc_surf_position first = *start;
    tc_surf_position last = first;
    float x[LANES], y[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        if (lane < rows) {
            last = *start;
            *start = tc_surf_rows_down(frame, last, 1);
        }
        x[lane] = last.x;
        y[lane] = last.y;
    }
    const int origin_x = origin_before(first.x, last.x, (float)frame.side * frame.cosine);
    const int origin_y = origin_before(first.y, last.y, (float)frame.side * frame.sine);
    return (row_bundle){tc_vload_f32(x) - (float)origin_x, tc_vload_f32(y) - (float)origin_y,
                        origin_x, origin_y,
                        row_is_inside(table, frame, first) && row_is_inside(table, frame, last)};
}

/* Between the two pixels in the low bytes of each lane. */
TC_INLINE tc_vf32 blend_down(tc_vs32 pixels, tc_vf32 fraction)
{
    const tc_vf32 upper = tc_vconvert_f32(pixels & 0xff);
    const tc_vf32 rise =
        tc_vmad_f32(tc_vconvert_f32(pixels & 0xff00), tc_vsplat_f32(0x1p-8f), -upper);
    return tc_vmad_f32(rise, fraction, upper);
}

TC_INLINE tc_vs32 nearest_pixels(tc_vf32 coordinates, int origin, int extent)
{
    const tc_vs32 nearest = tc_vround_s32(coordinates) + origin;
    return tc_vmin_s32(tc_vmax_s32(nearest, tc_vsplat_s32(0)), tc_vsplat_s32(extent - 1));
}

/* Some columns of a bundle. Finding, fetching and blending them are separate loops: as one, their
 * long chain of dependent steps leaves most of the processor idle. */
typedef struct sample_run {
    tc_s32 indices[RUN * LANES];
    tc_u32 quads[RUN * LANES];
    tc_vf32 x_fractions[RUN], y_fractions[RUN];
} sample_run;

/* A gather's indices are signed, so they reach the whole of a huge image from its middle. */
static tc_u32 middle_quad(tc_surf_table table)
{
    return table.pitch / 2 * (tc_u32)table.height;
}

/* Where a pixel is missing on any side, the sample is the nearest pixel. `is_inside` is a constant,
 * so that rows within the image get a loop that tests nothing. */
TC_INLINE void locate_run(tc_surf_table table, tc_surf_frame frame, row_bundle rows, int first,
                          size_t count, bool is_inside, sample_run *run)
{
    tc_vf32 column = tc_vsplat_f32((float)first);
    for (size_t i = 0; i < count; i++, column += 1) {
        const tc_vf32 at_x = tc_vmad_f32(column, tc_vsplat_f32(frame.cosine), rows.x);
        const tc_vf32 at_y = tc_vmad_f32(column, tc_vsplat_f32(frame.sine), rows.y);
        tc_vs32 x = tc_vtruncate_s32(at_x), y = tc_vtruncate_s32(at_y);
        tc_vf32 x_fraction = at_x - tc_vconvert_f32(x), y_fraction = at_y - tc_vconvert_f32(y);
        x += rows.origin_x;
        y += rows.origin_y;
        if (!is_inside) {
            const tc_vs32 within =
                ((tc_vu32)x < (tc_u32)table.width - 1) & ((tc_vu32)y < (tc_u32)table.height - 1);
            x = tc_vselect_s32(within, x, nearest_pixels(at_x, rows.origin_x, table.width));
            y = tc_vselect_s32(within, y, nearest_pixels(at_y, rows.origin_y, table.height));
            x_fraction = (tc_vf32)((tc_vs32)x_fraction & within);
            y_fraction = (tc_vf32)((tc_vs32)y_fraction & within);
        }
        tc_vstore_u32(run->indices + i * LANES,
                      TC_SURF_QUAD_INDEX((tc_vu32)x, (tc_vu32)y, table.pitch) - middle_quad(table));
        run->x_fractions[i] = x_fraction;
        run->y_fractions[i] = y_fraction;
    }
}

/* Roughly: to a whole band. */
static ptrdiff_t bytes_to_next_bundle(tc_surf_table table, tc_surf_frame frame)
{
    const float rows = (float)(int)LANES;
    const ptrdiff_t columns = (ptrdiff_t)tc_rint(-frame.sine * rows);
    const ptrdiff_t bands = (ptrdiff_t)tc_rint(frame.cosine * rows / TC_SURF_QUAD_ROWS);
    return (columns + bands * table.pitch) * TC_SURF_QUAD_ROWS * (ptrdiff_t)sizeof(tc_u32);
}

/* Bilinear, and rounded to whole numbers. */
static void sample_columns(tc_surf_table table, tc_surf_frame frame, const row_bundle *rows,
                           int first, size_t count, tc_vf32 *samples)
{
    sample_run run;
    if (rows->is_inside)
        locate_run(table, frame, *rows, first, count, true, &run);
    else
        locate_run(table, frame, *rows, first, count, false, &run);
    const tc_u32 *middle = tc_surf_quads(table) + middle_quad(table);
    tc_gather_words(middle, run.indices, count, run.quads);
    const ptrdiff_t ahead = bytes_to_next_bundle(table, frame);
    for (size_t i = 0; i < count; i++) {
        /* Every fourth row of every column meets nearly all the next bundle's cache lines. */
        TC_UNROLL
        for (size_t lane = 0; lane < LANES; lane += 4)
            tc_prefetch(middle + run.indices[i * LANES + lane + i % 4], ahead);
        const tc_vs32 quads = tc_vload_s32(run.quads + i * LANES);
        const tc_vf32 left = blend_down(quads, run.y_fractions[i]);
        const tc_vf32 right = blend_down(quads >> 16, run.y_fractions[i]);
        samples[i] = (tc_vmad_f32(right - left, run.x_fractions[i], left) + 0x1.8p23f) - 0x1.8p23f;
    }
}

/* ---- Patches ---- */

static void average_rows(tc_surf_table table, tc_surf_frame frame, const row_bundle *rows,
                         const tc_surf_shares *shares, tc_vf32 *cells)
{
    const float weight = shares[TC_SURF_PATCH].own;
    tc_surf_averager averager = tc_surf_averager_from(frame.side, 0);
    for (int first = 0; first < frame.side; first += RUN) {
        const int count = TC_MIN(frame.side - first, RUN);
        tc_vf32 samples[RUN];
        sample_columns(table, frame, rows, first, (size_t)count, samples);
        for (int i = 0; i < count; i++) {
            const int cell = averager.cell;
            if (tc_surf_cell_ends_by(&averager, i))
                cells[cell] = tc_surf_end_cell(&averager, samples[i], i, frame.side, shares);
            else
                averager.sum += samples[i] * weight;
        }
        tc_surf_next_run(&averager, count);
    }
}

/* Carries the average of a vector of columns, from `first`, on through the bundle's rows. */
TC_INLINE void average_columns(tc_surf_averager *averager, const tc_vf32 *cells, int rows,
                               int first, int side, const tc_surf_shares *shares, tc_u8 *patch)
{
    const tc_surf_rounding rounding = tc_surf_rounding_of(side);
    const tc_vs32 columns = tc_vmin_s32(tc_viota_s32() + first, tc_vsplat_s32(TC_SURF_PATCH - 1));
    for (int row = 0; row < rows; row++) {
        const tc_vf32 values =
            (tc_vf32)tc_vgather_s32((const float *)cells + row, columns * LANES, 4);
        if (!tc_surf_cell_ends_by(averager, row)) {
            averager->sum += values * shares[TC_SURF_PATCH].own;
            continue;
        }
        tc_u8 *to = &patch[averager->cell * TC_SURF_PATCH_PITCH + first];
        const tc_vf32 sums = tc_surf_end_cell(averager, values, row, side, shares);
        tc_vstore_s32_as_u8(to, tc_vround_s32(sums * rounding.gain + rounding.bias));
    }
    tc_surf_next_run(averager, rows);
}

static void average_window(tc_surf_table table, tc_surf_frame frame, tc_u8 *patch)
{
    tc_surf_shares shares[TC_SURF_PATCH + 1];
    for (int overlap = 0; overlap <= TC_SURF_PATCH; overlap++)
        shares[overlap] = tc_surf_shares_of(frame.side, overlap);
    tc_surf_averager down[PATCH_VECTORS];
    for (int i = 0; i < PATCH_VECTORS; i++)
        down[i] = tc_surf_averager_from(frame.side, 0);
    tc_surf_position start = frame.start;
    for (int row = 0; row < frame.side; row += LANES) {
        const int count = TC_MIN(frame.side - row, LANES);
        const row_bundle rows = next_rows(table, frame, &start, count);
        tc_vf32 cells[TC_SURF_PATCH];
        average_rows(table, frame, &rows, shares, cells);
        for (int i = 0; i < PATCH_VECTORS; i++)
            average_columns(&down[i], cells, count, i * LANES, frame.side, shares, patch);
    }
}

static void enlarge_window(tc_surf_table table, tc_surf_frame frame, tc_u8 *patch)
{
    float window[PATCH_VECTORS * LANES * TC_SURF_PATCH];
    tc_surf_position start = frame.start;
    for (int row = 0; row < frame.side; row += LANES) {
        const row_bundle rows = next_rows(table, frame, &start, frame.side - row);
        tc_vf32 samples[TC_SURF_PATCH];
        sample_columns(table, frame, &rows, 0, (size_t)frame.side, samples);
        for (int column = 0; column < frame.side; column++)
            for (int lane = 0; lane < LANES; lane++)
                window[(row + lane) * TC_SURF_PATCH + column] = samples[column][lane];
    }
    for (int row = 0; row < TC_SURF_PATCH; row++)
        for (int column = 0; column < TC_SURF_PATCH; column++)
            patch[row * TC_SURF_PATCH_PITCH + column] =
                tc_surf_enlarged_cell(window, TC_SURF_PATCH, frame.side, row, column);
}

/* ---- Descriptors ---- */

TC_INLINE void describe_patch(const tc_u8 *patch, bool extended, float *descriptor)
{
    const int length = tc_surf_descriptor_length(extended);
    const size_t values = (size_t)length / TC_SURF_BLOCKS;
    float squares = 0;
    for (int number = 0; number < TC_SURF_BLOCKS; number++) {
        const tc_surf_block block = tc_surf_sum_block(patch, number, extended);
        memcpy(descriptor + (size_t)number * values, block.values, values * sizeof(float));
        squares += tc_surf_block_squares(&block);
    }
    const float factor = tc_surf_normaliser(squares);
    for (int i = 0; i < length; i++)
        descriptor[i] *= factor;
}

static void describe(tc_surf_table table, const tc_surf_point *point, bool upright, bool extended,
                     float *descriptor)
{
    const tc_surf_frame frame = tc_surf_frame_of(*point, table, upright);
    tc_u8 patch[TC_SURF_PATCH * TC_SURF_PATCH_PITCH];
    if (frame.side < TC_SURF_PATCH)
        enlarge_window(table, frame, patch);
    else
        average_window(table, frame, patch);
    if (extended)
        describe_patch(patch, true, descriptor);
    else
        describe_patch(patch, false, descriptor);
}

const tc_surf_describer TC_ISA_NAME(tc_surf_describer_loops) = {make_band, describe};
