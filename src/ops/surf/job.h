/* One call's work, and the stages that each back end provides for it. */
#ifndef TC_OPS_SURF_JOB_H
#define TC_OPS_SURF_JOB_H

#include <tercel/surf.h>

#include "ops/surf/orient_math.h"
#include "runtime/spread.h"

/* The most keypoints of one call, which keeps every count of them within 32 bits. */
#define TC_SURF_MAX_KEYPOINTS (1 << 28)

/* All its images and buffers are on the call's device. */
typedef struct tc_surf_job {
    tc_call call;
    tc_surf_options options;
    size_t images;
    tc_batch grey;        /* one channel of u8 */
    tc_batch tables;      /* the integral of each */
    tc_batch mask_tables; /* the counts of each mask's allowed pixels; may be left out */
    tc_spread tiles;

    tc_buffer found; /* tc_surf_found */
    tc_u32 capacity; /* of `found` */
    bool provided;   /* whether they are the caller's, and so in order */
    /* Upper bounds, where the host has not waited for the search. */
    tc_surf_census census;
    tc_buffer tally; /* a GPU's counters */
} tc_surf_job;

/* In host memory or the call's device's. */
typedef struct tc_surf_results {
    tc_buffer keypoints;
    tc_buffer descriptors; /* null if they are not wanted */
    tc_u32 capacity;       /* keypoints after this many are left out */
} tc_surf_results;

typedef struct tc_surf_backend {
    int tile_columns, tile_rows;
    /* Fills job->found. `report` receives a u32 for each image: how many it keeps, or after an
     * overflow how many it has. A report in host memory is followed by a tc_surf_census. */
    tc_status (*search)(tc_surf_job *job, tc_buffer report);
    /* Takes job->census.found keypoints from the host instead. */
    tc_status (*adopt)(tc_surf_job *job, tc_surf_found *found);
    /* Orients, sorts, limits and describes them. */
    tc_status (*deliver)(tc_surf_job *job, const tc_surf_results *results);
} tc_surf_backend;

extern const tc_surf_backend tc_surf_cpu_backend, tc_surf_gpu_backend;

static inline tc_surf_search tc_surf_search_of(const tc_surf_options *options)
{
    return (tc_surf_search){options->threshold, options->octaves, options->layers};
}

static inline tc_u32 tc_surf_limit_of(const tc_surf_job *job)
{
    const size_t limit = job->options.limit;
    return limit == 0 || job->provided ? UINT32_MAX : (tc_u32)TC_MIN(limit, UINT32_MAX);
}

/* ---- job.c ---- */

/* Checks the images and the options, which may be null. The caller then begins job->call. */
tc_status tc_surf_start_job(tc_surf_job *job, tc_batch images, const tc_surf_options *options);

tc_job tc_surf_job_weight(tc_batch images);
const tc_surf_backend *tc_surf_backend_of(const tc_surf_job *job);

/* Grows `features` for the `count` keypoints that the job keeps, and fills it. */
tc_status tc_surf_deliver_features(tc_surf_job *job, size_t count, bool describe,
                                   tc_features *features);

/* ---- prepare.c ---- */

/* Uninitialised memory on the call's device. */
tc_status tc_surf_scratch(const tc_call *call, size_t count, size_t item_bytes, tc_buffer *out);

/* Sets the job's grey images and tables. */
tc_status tc_surf_prepare(tc_surf_job *job, tc_batch images, tc_batch masks);

/* ---- disc.c ---- */

/* Fills TC_SURF_DISC_POINTS tc_surf_disc_point. It is a tc_table_filler that ignores its key. */
void tc_surf_fill_disc(const void *key, void *points);

/* Whether a keypoint fits the image, and unless it is upright has a wavelet inside it. */
bool tc_surf_can_orient(const tc_surf_point *point, const tc_image *image, bool upright);

#endif
