/* Checking parameters, and working out what every call needs from them. */
#include "ops/hog/detector.h"

#include <stdlib.h>

#include "core/host_memory.h"

tc_hog_params tc_hog_defaults(void)
{
    return (tc_hog_params){.window = {64, 128},
                           .block = {16, 16},
                           .block_stride = {8, 8},
                           .cell = {8, 8},
                           .bins = 9,
                           .gamma = true,
                           .sigma = -1,
                           .clip = 0.2,
                           .max_levels = 64,
                           .derivative_aperture = 1};
}

static tc_status check_size(tc_hog_size size, int least, const char *name)
{
    TC_REQUIRE(size.width >= least && size.height >= least,
               "%s is %d x %d, and must be at least %d x %d", name, size.width, size.height, least,
               least);
    if (size.width > TC_HOG_MAX_WINDOW || size.height > TC_HOG_MAX_WINDOW)
        return TC_FAIL(TC_ERR_LIMIT, "%s is %d x %d; the limit for a side is %d", name, size.width,
                       size.height, TC_HOG_MAX_WINDOW);
    return TC_OK;
}

static tc_status check_axis(int window, int block, int stride, int cell, const char *side)
{
    TC_REQUIRE(block <= window, "the block's %s, %d, exceeds the window's, %d", side, block,
               window);
    TC_REQUIRE(block % cell == 0, "the cell's %s, %d, does not divide the block's, %d", side, cell,
               block);
    TC_REQUIRE((window - block) % stride == 0,
               "the block stride's %s, %d, does not divide the window's less the block's, %d - %d",
               side, stride, window, block);
    return TC_OK;
}

static tc_status check_params(const tc_hog_params *p)
{
    TC_TRY(check_size(p->window, 2, "window"));
    TC_TRY(check_size(p->block, 1, "block"));
    TC_TRY(check_size(p->block_stride, 1, "block_stride"));
    TC_TRY(check_size(p->cell, 1, "cell"));
    TC_TRY(
        check_axis(p->window.width, p->block.width, p->block_stride.width, p->cell.width, "width"));
    TC_TRY(check_axis(p->window.height, p->block.height, p->block_stride.height, p->cell.height,
                      "height"));
    TC_REQUIRE(p->bins > 0, "bins is %d, and must be positive", p->bins);
    if (p->bins > TC_HOG_MAX_BINS)
        return TC_FAIL(TC_ERR_LIMIT, "bins is %d; the limit is %d", p->bins, TC_HOG_MAX_BINS);
    TC_REQUIRE(isfinite(p->sigma), "sigma is %g, and must be finite", p->sigma);
    TC_REQUIRE(p->clip >= 0 && isfinite(p->clip), "clip is %g, and must be finite and 0 or more",
               p->clip);
    TC_REQUIRE(p->max_levels > 0, "max_levels is %d, and must be positive", p->max_levels);
    return TC_OK;
}

static tc_hog_axis axis_of(int window, int block, int stride, int cell, int weights)
{
    return (tc_hog_axis){block, stride, cell, block / cell, (window - block) / stride + 1, weights};
}

static tc_status shape_of(const tc_hog_params *p, tc_hog_shape *shape)
{
    /* OpenCV's polynomial, in radians. The true arctangent would give other descriptors. */
    static const double arctangent[] = {0.9997878412794807, -0.3258083974640975, 0.1555786518463281,
                                        -0.04432655554792128};
    shape->x = axis_of(p->window.width, p->block.width, p->block_stride.width, p->cell.width,
                       TC_HOG_PIXEL_VALUES);
    shape->y = axis_of(p->window.height, p->block.height, p->block_stride.height, p->cell.height,
                       TC_HOG_PIXEL_VALUES + 2 * p->block.width);
    const double block_length = (double)shape->x.cells * shape->y.cells * p->bins;
    const double length = block_length * shape->x.blocks * shape->y.blocks;
    if (length > TC_HOG_MAX_LENGTH)
        return TC_FAIL(TC_ERR_LIMIT, "a descriptor would have %.0f values; the limit is %d", length,
                       TC_HOG_MAX_LENGTH);
    shape->bins = p->bins;
    shape->block_length = (tc_s32)block_length;
    shape->clip = (float)TC_MIN(p->clip, 1); /* no normalised value is larger */
    shape->half_turn = (float)p->bins / (p->signed_gradient ? 2.0f : 1.0f);
    for (size_t i = 0; i < TC_COUNT(arctangent); i++)
        shape->arctangent[i] = (float)(arctangent[i] * shape->half_turn / M_PI);
    return TC_OK;
}

static size_t length_of(const tc_hog_shape *shape)
{
    return (size_t)shape->block_length * (size_t)shape->x.blocks * (size_t)shape->y.blocks;
}

static tc_status check_weights(const float *weights, size_t count, size_t length)
{
    if (count == 0)
        return TC_OK;
    TC_REQUIRE_POINTER(weights);
    TC_REQUIRE(count == length || count == length + 1,
               "there are %zu weights, but this geometry takes %zu, or %zu with a bias", count,
               length, length + 1);
    for (size_t i = 0; i < count; i++)
        TC_REQUIRE(isfinite(weights[i]), "weight %zu is %g, and must be finite", i, weights[i]);
    return TC_OK;
}

/* A Gaussian over the block, times a triangle over the cell. */
static void fill_axis_weights(tc_hog_axis axis, double sigma, float *table)
{
    for (int cell = 0; cell < axis.cells; cell++)
        for (int i = tc_hog_cell_begin(axis, cell); i < tc_hog_cell_end(axis, cell); i++) {
            const double deviations = (i - axis.block / 2.0) / sigma;
            const double triangle = 1 - fabs((i + 0.5) / axis.cell - 0.5 - cell);
            table[tc_hog_cell_weights(axis, cell) + i] =
                (float)(exp(-deviations * deviations / 2) * TC_MAX(triangle, 0));
        }
}

static tc_status make_table(tc_hog *hog)
{
    const tc_hog_shape *shape = &hog->model->shape;
    hog->table_length = (size_t)shape->y.weights + 2 * (size_t)shape->y.block;
    hog->table = tc_host_allocate_zeroed(hog->table_length, sizeof(float));
    if (!hog->table)
        return TC_ERR_MEMORY;
    for (int i = 0; i < TC_HOG_PIXEL_VALUES; i++)
        hog->table[i] = hog->params.gamma ? sqrtf((float)i) : (float)i;
    fill_axis_weights(shape->x, hog->params.sigma, hog->table);
    fill_axis_weights(shape->y, hog->params.sigma, hog->table);
    return TC_OK;
}

static tc_status make_weight_rows(tc_hog *hog)
{
    const tc_hog_shape *shape = &hog->model->shape;
    const size_t columns = (size_t)shape->x.blocks, rows = (size_t)shape->y.blocks;
    const size_t block = (size_t)shape->block_length;
    hog->weight_row_length = TC_ROUND_UP(columns * block, TC_HOG_WEIGHT_ROW_GRAIN);
    hog->weight_rows = tc_host_allocate_zeroed((rows + 1) * hog->weight_row_length, sizeof(float));
    if (!hog->weight_rows)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < columns; i++)
        for (size_t j = 0; j < rows; j++)
            memcpy(hog->weight_rows + j * hog->weight_row_length + i * block,
                   hog->model->weights + (i * rows + j) * block, block * sizeof(float));
    return TC_OK;
}

static tc_status fill_detector(tc_hog *hog, const tc_hog_shape *shape, const float *weights)
{
    const size_t bytes = hog->weight_count * sizeof *weights;
    if (hog->params.sigma <= 0)
        hog->params.sigma = (shape->x.block + shape->y.block) / 8.0;
    hog->model = tc_host_allocate(1, sizeof *hog->model + bytes);
    if (!hog->model)
        return TC_ERR_MEMORY;
    hog->model->shape = *shape;
    TC_TRY(make_table(hog));
    if (hog->weight_count == 0)
        return TC_OK;
    memcpy(hog->model->weights, weights, bytes);
    hog->bias = hog->weight_count > length_of(shape) ? weights[hog->weight_count - 1] : 0;
    return make_weight_rows(hog);
}

tc_status tc_hog_create(const tc_hog_params *params, const float *weights, size_t count,
                        tc_hog **out)
{
    TC_REQUIRE_POINTER(out);
    *out = nullptr;
    const tc_hog_params chosen = params ? *params : tc_hog_defaults();
    tc_hog_shape shape;
    TC_TRY(check_params(&chosen));
    TC_TRY(shape_of(&chosen, &shape));
    TC_TRY(check_weights(weights, count, length_of(&shape)));

    tc_hog *hog = tc_host_allocate(1, sizeof *hog);
    if (!hog)
        return TC_ERR_MEMORY;
    *hog = (tc_hog){.params = chosen, .weight_count = count};
    const tc_status status = fill_detector(hog, &shape, weights);
    if (status == TC_OK)
        *out = hog;
    else
        tc_hog_destroy(hog);
    return status;
}

void tc_hog_destroy(tc_hog *hog)
{
    if (!hog)
        return;
    free(hog->model);
    free(hog->table);
    free(hog->weight_rows);
    free(hog);
}

const tc_hog_params *tc_hog_params_of(const tc_hog *hog)
{
    return hog ? &hog->params : nullptr;
}

const float *tc_hog_weights(const tc_hog *hog, size_t *count)
{
    if (count)
        *count = hog ? hog->weight_count : 0;
    return hog && hog->weight_count ? hog->model->weights : nullptr;
}

size_t tc_hog_descriptor_length(const tc_hog *hog)
{
    return hog ? length_of(&hog->model->shape) : 0;
}

size_t tc_hog_block_length(const tc_hog *hog)
{
    return hog ? (size_t)hog->model->shape.block_length : 0;
}
