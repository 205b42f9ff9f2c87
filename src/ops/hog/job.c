#include "ops/hog/job.h"

/* Keeps the windows' numbers, and the bytes of their descriptors, far from overflow. */
constexpr double MAX_VALUES = 0x1p56;

/* From this many pixels, counted over all levels, a GPU repays the upload and the wait. */
constexpr double HEAVY_PIXELS = 250e3;

static int32_t common_divisor(int32_t a, int32_t b)
{
    while (b != 0) {
        const int32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static tc_status check_scan(const tc_hog_scan *scan)
{
    const tc_hog_size stride = scan->stride, padding = scan->padding;
    TC_REQUIRE(stride.width > 0 && stride.height > 0, "stride is %d x %d, and must be positive",
               stride.width, stride.height);
    if (TC_MAX(stride.width, stride.height) > TC_HOG_MAX_SIDE)
        return TC_FAIL(TC_ERR_LIMIT, "stride is %d x %d; the limit is %d", stride.width,
                       stride.height, TC_HOG_MAX_SIDE);
    if (TC_MAX(padding.width, padding.height) > TC_HOG_MAX_WINDOW)
        return TC_FAIL(TC_ERR_LIMIT, "padding is %d x %d; the limit is %d", padding.width,
                       padding.height, TC_HOG_MAX_WINDOW);
    TC_REQUIRE(scan->locations || scan->location_count == 0, "locations is null");
    if (scan->location_count > INT32_MAX)
        return TC_FAIL(TC_ERR_LIMIT, "there are %zu locations; the limit is %d",
                       scan->location_count, INT32_MAX);
    TC_REQUIRE(scan->order == TC_BGR || scan->order == TC_RGB, "order is %d, not a channel order",
               (int)scan->order);
    return TC_OK;
}

tc_status tc_hog_define_job(tc_hog_job *job, tc_hog_product product, const tc_hog *hog,
                            const tc_hog_scan *scan)
{
    TC_REQUIRE_POINTER(hog);
    TC_REQUIRE(hog->weight_count > 0 || product == TC_HOG_BLOCKS || product == TC_HOG_DESCRIPTORS,
               "this HOG has no weights, so it cannot score windows");
    const tc_hog_params *params = &hog->params;
    *job = (tc_hog_job){.product = product,
                        .hog = hog,
                        .shape = hog->model->shape,
                        .window = params->window,
                        .scale = 1};
    if (scan)
        job->scan = *scan;
    if (product == TC_HOG_BLOCKS) {
        job->scan = (tc_hog_scan){
            .stride = params->block_stride, .padding = job->scan.padding, .order = job->scan.order};
        job->window = params->block;
        job->shape.x.blocks = job->shape.y.blocks = 1;
    }
    tc_hog_size *stride = &job->scan.stride, *padding = &job->scan.padding;
    if (stride->width == 0 && stride->height == 0)
        *stride = product == TC_HOG_HITS ? params->block_stride : params->cell;
    TC_TRY(check_scan(&job->scan));
    job->grain = (tc_hog_size){common_divisor(stride->width, job->shape.x.stride),
                               common_divisor(stride->height, job->shape.y.stride)};
    padding->width = TC_ROUND_UP(TC_MAX(padding->width, 0), job->grain.width);
    padding->height = TC_ROUND_UP(TC_MAX(padding->height, 0), job->grain.height);
    return TC_OK;
}

static int64_t windows_along(int64_t size, int64_t padding, int64_t window, int64_t stride)
{
    const int64_t room = size + 2 * padding - window;
    return size > 0 && room >= 0 ? room / stride + 1 : 0;
}

static void place_windows(const tc_hog_job *job, tc_hog_level *level)
{
    const tc_hog_scan *scan = &job->scan;
    if (scan->locations) {
        level->columns = 1;
        level->rows = (int64_t)scan->location_count;
        return;
    }
    level->columns =
        windows_along(level->width, scan->padding.width, job->window.width, scan->stride.width);
    level->rows =
        windows_along(level->height, scan->padding.height, job->window.height, scan->stride.height);
    if (level->columns == 0 || level->rows == 0)
        level->columns = level->rows = 0;
}

tc_hog_level tc_hog_first_level(const tc_hog_job *job, int64_t width, int64_t height)
{
    tc_hog_level level = {.scale = 1, .width = (int32_t)width, .height = (int32_t)height};
    place_windows(job, &level);
    return level;
}

bool tc_hog_next_level(const tc_hog_job *job, const tc_image *image, tc_hog_level *level)
{
    if (job->scale <= 1 || level->index + 1 >= job->hog->params.max_levels)
        return false;
    /* Repeated multiplication, not pow: the last bit decides some sizes and boxes. */
    const double scale = level->scale * job->scale;
    const int32_t width = (int32_t)rint((double)image->width / scale);
    const int32_t height = (int32_t)rint((double)image->height / scale);
    if (width < job->window.width || height < job->window.height)
        return false;
    *level =
        (tc_hog_level){.index = level->index + 1, .scale = scale, .width = width, .height = height};
    place_windows(job, level);
    return true;
}

int64_t tc_hog_windows_of(const tc_hog_job *job, const tc_image *image)
{
    int64_t windows = 0;
    tc_hog_level level = tc_hog_first_level(job, image->width, image->height);
    do
        windows += level.columns * level.rows;
    while (tc_hog_next_level(job, image, &level));
    return windows;
}

tc_status tc_hog_check_size(int64_t width, int64_t height)
{
    TC_REQUIRE(width >= 0 && height >= 0, "the image's size, %lld x %lld, is negative",
               (long long)width, (long long)height);
    if (TC_MAX(width, height) > TC_HOG_MAX_SIDE)
        return TC_FAIL(TC_ERR_LIMIT, "the image is %lld x %lld; HOG's limit for a side is %d",
                       (long long)width, (long long)height, TC_HOG_MAX_SIDE);
    return TC_OK;
}

/* Adds the windows of `copies` images like this one to the job's. */
static tc_status count_windows(tc_hog_job *job, const tc_image *image, size_t copies)
{
    TC_TRY(tc_hog_check_size(image->width, image->height));
    const double most = MAX_VALUES / (double)tc_hog_window_values(job);
    tc_hog_level level = tc_hog_first_level(job, image->width, image->height);
    do {
        if (level.index == TC_HOG_MAX_LEVELS)
            return TC_FAIL(TC_ERR_LIMIT,
                           "a scale of %.17g gives more than %d levels: raise it, or lower "
                           "max_levels",
                           job->scale, TC_HOG_MAX_LEVELS);
        const int64_t windows = level.columns * level.rows;
        if ((double)job->windows + (double)windows * (double)copies > most)
            return TC_FAIL(TC_ERR_LIMIT, "there are more than %.3g windows", most);
        job->windows += windows * (int64_t)copies;
    } while (tc_hog_next_level(job, image, &level));
    return TC_OK;
}

tc_status tc_hog_set_images(tc_hog_job *job, tc_batch images)
{
    TC_TRY(tc_check_batch(images, TC_TYPE_BIT(TC_U8), "image"));
    const int channels = images.count > 0 ? images.images->channels : 1;
    if (channels != 1 && channels != 3 && channels != 4)
        return TC_FAIL(TC_ERR_TYPE, "image has %d channels; HOG takes 1, 3 or 4", channels);
    job->images = images;
    for (size_t i = 0; i < tc_batch_shapes(images); i++)
        TC_TRY(count_windows(job, &images.images[i], images.stacked ? images.count : 1));
    return TC_OK;
}

tc_hog_point tc_hog_window_corner(const tc_hog_job *job, int64_t column, int64_t row)
{
    const tc_hog_scan *scan = &job->scan;
    if (scan->locations)
        return scan->locations[row];
    return (tc_hog_point){(int32_t)(column * scan->stride.width - scan->padding.width),
                          (int32_t)(row * scan->stride.height - scan->padding.height)};
}

static bool fits_along(int64_t corner, int64_t window, int64_t size, int64_t padding)
{
    return size > 0 && corner >= -padding && corner + window <= size + padding;
}

bool tc_hog_window_fits(const tc_hog_job *job, const tc_hog_level *level, tc_hog_point corner)
{
    return fits_along(corner.x, job->window.width, level->width, job->scan.padding.width) &&
           fits_along(corner.y, job->window.height, level->height, job->scan.padding.height);
}

size_t tc_hog_window_values(const tc_hog_job *job)
{
    if (job->product == TC_HOG_BLOCKS)
        return tc_hog_block_length(job->hog);
    return job->product == TC_HOG_DESCRIPTORS ? tc_hog_descriptor_length(job->hog) : 1;
}

tc_status tc_hog_begin_call(tc_call *call, tc_context *ctx, const tc_hog_job *job, tc_device place)
{
    const double window = (double)job->window.width * job->window.height;
    const double step = (double)job->scan.stride.width * job->scan.stride.height;
    const double pixels =
        (double)job->windows * (job->scan.locations ? window : TC_MIN(step, window));
    /* Descriptors and blocks take longer to download than a CPU takes to compute them. */
    const bool heavy = pixels >= HEAVY_PIXELS && tc_hog_window_values(job) == 1;
    return TC_CALL_BEGIN(call, ctx, heavy ? TC_HEAVY_JOB : TC_LIGHT_JOB,
                         tc_batch_device(job->images), place);
}
