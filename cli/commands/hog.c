#include <math.h>

#include "batch.h"
#include "convert.h"
#include "npy.h"
#include "outputs.h"
#include "save.h"

/* Descriptors of one image may hold this many values for each pixel that --max-pixels allows. */
constexpr int VALUES_PER_ALLOWED_PIXEL = 4;

/* The side of a cell in the picture: odd, so that its strokes have a centre. */
constexpr int GLYPH_SIDE = 15;
#define GLYPH_PIXELS (GLYPH_SIDE * GLYPH_SIDE)

/* The value of a normalised bin that is drawn white; few are higher. */
constexpr float WHITE_BIN = 0.36f;

typedef struct hog_options {
    tc_hog *hog;
    tc_hog_scan scan;
    char **pictures, **descriptors;
    picture glyphs; /* a stroke for each bin, one below the other */
} hog_options;

typedef struct hog_summary {
    int64_t width, height, columns, rows;
    size_t length;
} hog_summary;

static const column columns[] = {COLUMN(hog_summary, width),
                                 COLUMN(hog_summary, height),
                                 NAMED_COLUMN("windows_x", hog_summary, columns),
                                 NAMED_COLUMN("windows_y", hog_summary, rows),
                                 COLUMN(hog_summary, length),
                                 {0}};

/* ---- Descriptors ---- */

static tc_status compute(tc_context *ctx, const job *j, void *values)
{
    const hog_options *options = j->options;
    return tc_hog_compute(ctx, options->hog, &j->input.view, &options->scan, TC_HOG_BY_COLUMN,
                          tc_host_buffer(values));
}

static bool check_values(const job *j, const tc_hog_grid *grid, size_t length, GError **error)
{
    const double values = (double)grid->columns * (double)grid->rows * (double)length;
    const double limit = VALUES_PER_ALLOWED_PIXEL * (double)j->given->max_pixels;
    return values <= limit ||
           FAIL(error,
                "its descriptors would hold %.0f values, past the limit of %.0f; raise "
                "--stride or --max-pixels",
                values, limit);
}

static bool write_descriptors(job *j, const tc_hog_grid *windows, GError **error)
{
    const hog_options *options = j->options;
    const size_t length = tc_hog_descriptor_length(options->hog);
    if (!check_values(j, windows, length, error))
        return false;
    g_autofree npy_matrix *matrix =
        npy_allocate((size_t)(windows->columns * windows->rows), length, error);
    return matrix && run_operation(j, compute, npy_values(matrix), error) &&
           (!options->descriptors || npy_save(matrix, options->descriptors[j->index], error));
}

/* ---- The picture ---- */

/* Each stroke runs along the edges that its bin counts, so across their gradient. */
static bool draw_glyphs(const tc_hog_params *params, picture *glyphs, GError **error)
{
    if (!picture_allocate(glyphs, GLYPH_SIDE, GLYPH_SIDE * params->bins, 1, TC_U8, error))
        return false;
    memset(pixels_of(glyphs), 0, value_count(glyphs));
    const int radius = GLYPH_SIDE / 2;
    for (int bin = 0; bin < params->bins; bin++) {
        const double angle = (bin + 0.5) * (params->signed_gradient ? 2 : 1) * G_PI / params->bins;
        const int dx = (int)lround(-sin(angle) * radius), dy = (int)lround(cos(angle) * radius);
        const int y = bin * GLYPH_SIDE + radius;
        if (!vips_succeeded(vips_draw_line1(glyphs->vips, UINT8_MAX, radius - dx, y - dy,
                                            radius + dx, y + dy, nullptr),
                            error))
            return false;
    }
    return true;
}

static void stamp_cell(const picture *glyphs, const float *sums, uint8_t *corner, int64_t stride)
{
    const uint8_t *glyph = pixels_of(glyphs);
    const int bins = (int)glyphs->view.height / GLYPH_SIDE;
    for (int bin = 0; bin < bins; bin++, glyph += GLYPH_PIXELS) {
        /* Squared, so that the leading direction stands out from the rest. */
        const float strength = fminf(sums[bin] / fmaxf(sums[bins], 1) / WHITE_BIN, 1);
        const uint8_t grey = (uint8_t)(strength * strength * UINT8_MAX);
        for (int y = 0; y < GLYPH_SIDE; y++)
            for (int x = 0; x < GLYPH_SIDE; x++)
                corner[y * stride + x] =
                    MAX(corner[y * stride + x], glyph[y * GLYPH_SIDE + x] & grey);
    }
}

/* Gives each cell, row by row, the sum of each bin over the blocks that hold it; then their number.
 */
static void sum_cells(const tc_hog_params *p, const tc_hog_grid *grid, const float *values,
                      int64_t row_cells, float *sums)
{
    const int across = p->block.width / p->cell.width, down = p->block.height / p->cell.height;
    for (int64_t block = 0; block < grid->rows * grid->columns; block++) {
        const int64_t left = block % grid->columns * grid->step.width / p->cell.width;
        const int64_t top = block / grid->columns * grid->step.height / p->cell.height;
        for (int cell = 0; cell < across * down; cell++) {
            float *sum =
                sums + ((top + cell % down) * row_cells + left + cell / down) * (p->bins + 1);
            for (int bin = 0; bin < p->bins; bin++)
                sum[bin] += *values++;
            sum[p->bins]++;
        }
    }
}

static bool draw_cells(const hog_options *options, const tc_hog_grid *grid, const float *values,
                       picture *cells, GError **error)
{
    const tc_hog_params *p = tc_hog_params_of(options->hog);
    const int64_t across = cells->view.width / GLYPH_SIDE, stride = cells->view.stride;
    const size_t count = value_count(cells) / GLYPH_PIXELS, bytes = (p->bins + 1) * sizeof(float);
    g_autofree float *sums = allocate(count, bytes, error);
    if (!sums)
        return false;
    memset(sums, 0, count * bytes);
    sum_cells(p, grid, values, across, sums);
    uint8_t *pixels = memset(pixels_of(cells), 0, value_count(cells));
    for (int64_t i = 0; i < (int64_t)count; i++)
        stamp_cell(&options->glyphs, sums + i * (p->bins + 1),
                   pixels + (i / across * stride + i % across) * GLYPH_SIDE, stride);
    return true;
}

static tc_status compute_blocks(tc_context *ctx, const job *j, void *values)
{
    const hog_options *options = j->options;
    return tc_hog_blocks(ctx, options->hog, &j->input.view, &options->scan, tc_host_buffer(values));
}

static bool write_picture(job *j, GError **error)
{
    const hog_options *options = j->options;
    const tc_hog_params *p = tc_hog_params_of(options->hog);
    const size_t length = tc_hog_block_length(options->hog);
    tc_hog_grid grid;
    if (!succeeded(tc_hog_block_grid(options->hog, j->input.view.width, j->input.view.height,
                                     &options->scan, &grid),
                   error))
        return false;
    if (grid.columns * grid.rows == 0)
        return FAIL(error, "it is smaller than a block, so there are no cells to draw");
    const int64_t width =
        ((grid.columns - 1) * grid.step.width + p->block.width) / p->cell.width * GLYPH_SIDE;
    const int64_t height =
        ((grid.rows - 1) * grid.step.height + p->block.height) / p->cell.height * GLYPH_SIDE;
    g_auto(picture) cells = {};
    if (!check_values(j, &grid, length, error) ||
        !check_pixels(width, height, j->given->max_pixels, error) ||
        !picture_allocate(&cells, width, height, 1, TC_U8, error))
        return false;
    g_autofree float *values =
        allocate((size_t)(grid.columns * grid.rows), length * sizeof(float), error);
    return values && run_operation(j, compute_blocks, values, error) &&
           draw_cells(options, &grid, values, &cells, error) &&
           save_picture(&cells, options->pictures[j->index], DEFAULT_QUALITY, error);
}

/* ---- The command ---- */

static bool process(job *j, GError **error)
{
    const hog_options *options = j->options;
    const tc_image *image = &j->input.view;
    const bool wants_descriptors = options->descriptors || (j->given->time && !options->pictures);
    tc_hog_grid windows;
    if (!convert_to_8_bits(&j->input, error) ||
        !succeeded(
            tc_hog_window_grid(options->hog, image->width, image->height, &options->scan, &windows),
            error) ||
        (wants_descriptors && !write_descriptors(j, &windows, error)) ||
        (options->pictures && !write_picture(j, error)))
        return false;
    const hog_summary summary = {image->width, image->height, windows.columns, windows.rows,
                                 tc_hog_descriptor_length(options->hog)};
    report_result(j, &summary, nullptr, 0);
    return true;
}

static int run(const command *self, char **arguments)
{
    static hog_options options = {.scan.order = TC_RGB};
    static const char *output, *descriptors, *window, *block, *block_stride, *cell, *stride,
        *padding;
    tc_hog_params params = tc_hog_defaults();
    gboolean is_signed = FALSE, is_linear = FALSE;
    const GOptionEntry own[] = {
        OUTPUT_OPTION(output, "PICTURE", "Draw the cells' histograms"),
        TEXT_OPTION("descriptors", descriptors, "FILE.npy", "Write a row for each window"),
        TEXT_OPTION("window", window, "WxH", "Default: 64x128"),
        TEXT_OPTION("block", block, "WxH", "Default: 16x16"),
        TEXT_OPTION("block-stride", block_stride, "WxH", "Default: 8x8"),
        TEXT_OPTION("cell", cell, "WxH", "Default: 8x8"),
        INT_OPTION("bins", params.bins, "Default: 9"),
        FLAG_OPTION("signed", is_signed, "Spread the bins over 360 degrees, not 180"),
        FLAG_OPTION("no-gamma", is_linear, "Use the pixels themselves, not their square roots"),
        TEXT_OPTION("stride", stride, "WxH", "From one window to the next (default: a cell)"),
        TEXT_OPTION("padding", padding, "WxH", "Mirror this much around the image (default: 0)"),
        {0}};
    const settings *given = parse_options(self, arguments, own);
    parse_size("window", window, 1, &params.window.width, &params.window.height);
    parse_size("block", block, 1, &params.block.width, &params.block.height);
    parse_size("block-stride", block_stride, 1, &params.block_stride.width,
               &params.block_stride.height);
    parse_size("cell", cell, 1, &params.cell.width, &params.cell.height);
    parse_size("stride", stride, 1, &options.scan.stride.width, &options.scan.stride.height);
    parse_size("padding", padding, 0, &options.scan.padding.width, &options.scan.padding.height);
    params.signed_gradient = is_signed;
    params.gamma = !is_linear;
    if (tc_hog_create(&params, nullptr, 0, &options.hog) != TC_OK)
        wrong_call("%s", tc_error_message());
    g_autoptr(GError) error = nullptr;
    if (!draw_glyphs(&params, &options.glyphs, &error))
        give_up("%s", error->message);
    plan_picture_and_descriptors(given, output, descriptors, &options.pictures,
                                 &options.descriptors);
    return run_batch(given, &(task){.name = self->name,
                                    .layout = &(layout){.summary = columns},
                                    .options = &options,
                                    .process = process});
}

const command hog_command = {
    .name = "hog",
    .operands = "IMAGE...",
    .summary = "Compute HOG descriptors, or draw the cells' histograms",
    .details = "Windows go row by row, and each descriptor is in OpenCV's order.\n"
               "\nExamples:\n"
               "  tercel hog crops/ --descriptors features/\n"
               "  tercel hog street.jpg -o cells.png\n",
    .run = run,
};
