/* A checked request, and where its levels and windows lie. */
#ifndef TC_HOG_JOB_H
#define TC_HOG_JOB_H

#include "core/sort.h"
#include "ops/hog/detector.h"
#include "runtime/call.h"

typedef enum tc_hog_product {
    TC_HOG_BLOCKS, /* which are windows of one block */
    TC_HOG_DESCRIPTORS,
    TC_HOG_SCORES,
    TC_HOG_HITS,
} tc_hog_product;

/* Windows that reach a threshold, in no order: each one's number, and the bits of its score. */
typedef struct tc_hog_hits {
    float threshold;
    size_t capacity;
    size_t count;    /* all that there are; if it exceeds the capacity, `items` is not usable */
    tc_keyed *items; /* in host scratch */
} tc_hog_hits;

typedef struct tc_hog_job {
    tc_hog_product product;
    const tc_hog *hog;
    tc_hog_shape shape;
    tc_hog_size window;
    tc_hog_scan scan;  /* with the stride and the padding in effect */
    tc_hog_size grain; /* the greatest common divisor of the stride and the block stride */
    double scale;
    tc_batch images;
    int64_t windows; /* in all */

    tc_hog_layout layout;
    tc_buffer out;     /* for every product but hits */
    tc_hog_hits *hits; /* for those */
} tc_hog_job;

typedef struct tc_hog_level {
    int index;
    double scale;
    int32_t width, height;
    int64_t columns, rows; /* of windows */
} tc_hog_level;

/* Checks the arguments, and describes a job of one level and no images. */
tc_status tc_hog_define_job(tc_hog_job *job, tc_hog_product product, const tc_hog *hog,
                            const tc_hog_scan *scan);

/* Checks the images, and counts their windows. */
tc_status tc_hog_set_images(tc_hog_job *job, tc_batch images);

tc_status tc_hog_check_size(int64_t width, int64_t height);

tc_hog_level tc_hog_first_level(const tc_hog_job *job, int64_t width, int64_t height);

/* Steps to the next level of an image, unless this is its last. */
bool tc_hog_next_level(const tc_hog_job *job, const tc_image *image, tc_hog_level *level);

/* On all its levels. */
int64_t tc_hog_windows_of(const tc_hog_job *job, const tc_image *image);

tc_hog_point tc_hog_window_corner(const tc_hog_job *job, int64_t column, int64_t row);

/* Whether a window lies within the padded level, as all do but some at given locations. */
bool tc_hog_window_fits(const tc_hog_job *job, const tc_hog_level *level, tc_hog_point corner);

/* The floats that the job writes for each window. */
size_t tc_hog_window_values(const tc_hog_job *job);

/* Picks the device for a job whose results go to `place`. */
tc_status tc_hog_begin_call(tc_call *call, tc_context *ctx, const tc_hog_job *job, tc_device place);

tc_status tc_hog_run_on_cpu(const tc_call *call, const tc_hog_job *job);
tc_status tc_hog_run_on_gpu(const tc_call *call, const tc_hog_job *job);

static inline tc_status tc_hog_run(const tc_call *call, const tc_hog_job *job)
{
    if (job->windows == 0)
        return TC_OK;
    return call->gpu ? tc_hog_run_on_gpu(call, job) : tc_hog_run_on_cpu(call, job);
}

#endif
