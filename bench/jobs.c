/* The jobs of layers.py as a C program calls them, timed with no Python in between. */
#include <string.h>
#include <time.h>

#include <tercel/tercel.h>

#define EXPORTED __attribute__((visibility("default")))
#define TRY(call)                        \
    do {                                 \
        const tc_status status = (call); \
        if (status != TC_OK)             \
            return status;               \
    } while (0)

typedef struct workspace {
    tc_context *ctx;
    tc_hog *people;
    tc_storage inputs, output, boxes;
    tc_features features;
} workspace;

typedef tc_status job(workspace *work, const tc_image *image);

static tc_status min_max(workspace *work, const tc_image *image)
{
    tc_extremes extremes;
    return tc_min_max(work->ctx, image, nullptr, &extremes);
}

static tc_status norm(workspace *work, const tc_image *image)
{
    double length = 0;
    return tc_norm(work->ctx, image, nullptr, nullptr, nullptr, &length);
}

static tc_status moments(workspace *work, const tc_image *image)
{
    tc_moment_set set;
    return tc_moments(work->ctx, image, nullptr, nullptr, &set);
}

static tc_status halve(workspace *work, const tc_image *image)
{
    const tc_image half =
        tc_packed_image(work->output.buffer, image->width / 2, image->height / 2, 1, TC_U8);
    TRY(tc_resize_area(work->ctx, image, nullptr, &half));
    return tc_context_wait(work->ctx);
}

static tc_status integral(workspace *work, const tc_image *image)
{
    const tc_image sums = tc_packed_image(work->output.buffer, image->width + 1, image->height + 1,
                                          1, tc_integral_type(image));
    TRY(tc_integral(work->ctx, image, nullptr, &sums, nullptr));
    return tc_context_wait(work->ctx);
}

static tc_status people(workspace *work, const tc_image *image)
{
    size_t count = 0;
    return tc_hog_detect(work->ctx, work->people, image, nullptr, &work->boxes, &count);
}

#ifndef TC_WITHOUT_SURF
static tc_status surf(workspace *work, const tc_image *image)
{
    TRY(tc_surf_extract(work->ctx, image, nullptr, nullptr, &work->features));
    return tc_context_wait(work->ctx);
}
#endif

static const struct {
    const char *name;
    job *run;
} jobs[] = {
    {"min-max", min_max}, {"norm", norm},         {"moments", moments},
    {"halve", halve},     {"integral", integral}, {"people", people},
#ifndef TC_WITHOUT_SURF
    {"SURF", surf},
#endif
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static tc_status prepare(workspace *work, const char *device, const tc_image *host, int copies)
{
    const size_t bytes = (size_t)(host->width * host->height);
    TRY(tc_context_create(device, &work->ctx));
    TRY(tc_hog_create_people(TC_HOG_PEOPLE_DEFAULT, &work->people));
    work->inputs.buffer.device = work->output.buffer.device = tc_context_device(work->ctx);
    work->features.keypoints = work->features.descriptors = work->inputs;
    TRY(tc_storage_reserve(work->ctx, &work->inputs, bytes * (size_t)copies));
    for (tc_buffer copy = work->inputs.buffer; copies > 0; copies--, copy.offset += (int64_t)bytes)
        TRY(tc_copy(work->ctx, host->pixels, copy, bytes));
    const size_t sums = (size_t)((host->width + 1) * (host->height + 1));
    return tc_storage_reserve(work->ctx, &work->output, sums * sizeof(int64_t));
}

static void release(workspace *work)
{
    tc_storage_release(work->ctx, &work->inputs);
    tc_storage_release(work->ctx, &work->output);
    tc_storage_release(work->ctx, &work->boxes);
    tc_features_release(work->ctx, &work->features);
    tc_hog_destroy(work->people);
    tc_context_destroy(work->ctx);
}

/* Times `count` calls, which take turns on `copies` of a packed grey image on the device. */
EXPORTED tc_status time_job(const char *name, const char *device, const uint8_t *pixels, int width,
                            int height, int copies, double *microseconds, int count);

tc_status time_job(const char *name, const char *device, const uint8_t *pixels, int width,
                   int height, int copies, double *microseconds, int count)
{
    job *run = nullptr;
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        run = strcmp(jobs[i].name, name) == 0 ? jobs[i].run : run;
    workspace work = {};
    tc_image image = tc_packed_image(tc_host_buffer(pixels), width, height, 1, TC_U8);
    tc_status status = run ? prepare(&work, device, &image, copies) : TC_ERR_ARGUMENT;
    for (int i = 0; i < count && status == TC_OK; i++) {
        image.pixels = work.inputs.buffer;
        image.pixels.offset += (int64_t)(i % copies) * width * height;
        const double start = now();
        status = run(&work, &image);
        microseconds[i] = now() - start;
    }
    release(&work);
    return status;
}
