/* Any parameters and options are refused, or work on a small image within its bounds. */
#include <stdlib.h>
#include <string.h>

#include <tercel/hog.h>

/* Larger jobs are only checked, not run. */
constexpr int MOST_VALUES = 20000;
constexpr int MOST_WINDOW_PIXELS = 2000;
constexpr int MOST_LEVELS = 8;
/* Mean shift over a few thousand crowded hits takes seconds, which would pass for a hang. */
constexpr int MOST_SHIFTED_WINDOWS = 100;

typedef struct input {
    int8_t window[2], block[2], block_stride[2], cell[2], stride[2], padding[2], margin[2];
    uint8_t bins, levels, width, height, channels, method, flags;
    float sigma, clip, threshold, scale, group_threshold, eps, overlap;
    tc_hog_point location;
} input;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Mostly small sizes; the largest byte stands for the largest number. */
static tc_hog_size size_of(const int8_t pair[2])
{
    return (tc_hog_size){pair[0] == INT8_MAX ? INT32_MAX : pair[0],
                         pair[1] == INT8_MAX ? INT32_MAX : pair[1]};
}

static void run(const input *in, const tc_hog *hog, const tc_image *image)
{
    static tc_context *ctx;
    if (!ctx && tc_context_create("cpu", &ctx) != TC_OK)
        abort();
    const tc_hog_search search = {.scan = {size_of(in->stride), size_of(in->padding),
                                           in->flags & 4 ? &in->location : nullptr,
                                           in->flags & 4 ? 1 : 0, TC_BGR},
                                  .threshold = in->threshold,
                                  .scale = in->scale,
                                  .grouping = {(tc_grouping_method)(in->method % 6),
                                               in->group_threshold, in->eps, in->overlap},
                                  .trim = in->flags & 8,
                                  .margin = size_of(in->margin),
                                  .clip = in->flags & 16};
    tc_hog_grid grid;
    if (tc_hog_window_grid(hog, image->width, image->height, &search.scan, &grid) != TC_OK)
        return;
    const size_t values = (size_t)(grid.rows * grid.columns) * tc_hog_descriptor_length(hog);
    float *descriptors = values <= MOST_VALUES ? malloc(values * sizeof(float) + 1) : nullptr;
    if (!descriptors)
        return;
    tc_storage boxes = {};
    size_t count = 0;
    (void)tc_hog_compute(ctx, hog, image, &search.scan, TC_HOG_BY_COLUMN,
                         tc_host_buffer(descriptors));
    if (search.scan.stride.width != 0 && (search.grouping.method != TC_GROUP_MEAN_SHIFT ||
                                          grid.rows * grid.columns <= MOST_SHIFTED_WINDOWS))
        (void)tc_hog_detect(ctx, hog, image, &search, &boxes, &count);
    (void)tc_storage_release(ctx, &boxes);
    free(descriptors);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const float weights[MOST_VALUES] = {1, -1};
    input in = {};
    memcpy(&in, data, size < sizeof in ? size : sizeof in);
    const tc_hog_params params = {.window = size_of(in.window),
                                  .block = size_of(in.block),
                                  .block_stride = size_of(in.block_stride),
                                  .cell = size_of(in.cell),
                                  .bins = in.bins,
                                  .signed_gradient = in.flags & 1,
                                  .gamma = in.flags & 2,
                                  .sigma = in.sigma,
                                  .clip = in.clip,
                                  .max_levels = in.levels % MOST_LEVELS};
    tc_hog *hog = nullptr;
    if (tc_hog_create(&params, nullptr, 0, &hog) != TC_OK)
        return 0;
    const size_t length = tc_hog_descriptor_length(hog);
    tc_hog_destroy(hog);
    if (length > MOST_VALUES || params.window.width * params.window.height > MOST_WINDOW_PIXELS)
        return 0;

    const int width = in.width % 64, height = in.height % 32, channels = 1 + in.channels % 4;
    const size_t bytes = (size_t)width * (size_t)height * (size_t)channels;
    uint8_t *pixels = malloc(bytes + (bytes == 0));
    if (!pixels || tc_hog_create(&params, weights, length, &hog) != TC_OK)
        abort();
    for (size_t i = 0; i < bytes; i++)
        pixels[i] = (uint8_t)(i * i);
    const tc_image image = tc_packed_image(tc_host_buffer(pixels), width, height, channels, TC_U8);
    run(&in, hog, &image);
    tc_hog_destroy(hog);
    free(pixels);
    return 0;
}
