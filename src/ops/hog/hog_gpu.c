/* A job on a GPU. At the defaults, all levels of a frame take two launches, and the hits a third.
 */
#include "ops/hog/gpu_stages.h"

/* Host images go a few at a time, so that the next are uploaded while the device works on these. */
constexpr double HOST_PORTION_PIXELS = 4e6;
constexpr double DEVICE_PORTION_PIXELS = 16e6;

/* Twice what the blocks of a default pyramid take. */
constexpr int SCRATCH_BYTES_PER_PIXEL = 48;
constexpr double LEAST_SCRATCH_BYTES = 16e6;

static tc_status run_pass(void *backend, const tc_hog_pass *pass)
{
    tc_hog_gpu_work *work = backend;
    tc_gpu *gpu = work->call->gpu;
    if (!work->pass)
        work->before_images = tc_gpu_scratch_mark(gpu);
    work->pass = pass;
    tc_gpu_scratch_rewind(gpu, pass->new_images ? work->before_images : work->before_pass);
    if (pass->new_images) {
        const bool whole = pass->images.count == work->job->images.count;
        TC_TRY(
            (whole ? tc_gpu_input_images : tc_gpu_next_images)(gpu, pass->images, &work->images));
        work->before_pass = tc_gpu_scratch_mark(gpu);
    }
    TC_TRY(
        tc_gpu_table(gpu, pass->sheets, pass->sheet_count * sizeof *pass->sheets, &work->sheets));
    if (pass->into_output) {
        work->blocks = work->results;
        return tc_hog_launch_blocks(work);
    }
    TC_TRY(tc_gpu_scratch(gpu, tc_hog_pass_values(pass), sizeof(float), &work->blocks));
    TC_TRY(tc_hog_launch_blocks(work));
    return work->job->product == TC_HOG_DESCRIPTORS ? tc_hog_launch_descriptors(work)
                                                    : tc_hog_launch_scores(work);
}

static tc_status run_passes(tc_hog_gpu_work *work)
{
    const tc_hog_job *job = work->job;
    const tc_hog *hog = job->hog;
    TC_TRY(
        tc_gpu_table(work->call->gpu, hog->table, hog->table_length * sizeof(float), &work->table));
    if (job->product == TC_HOG_SCORES || job->product == TC_HOG_HITS)
        TC_TRY(tc_hog_prepare_scoring(work));

    const double portion =
        tc_on_host(job->images.images->pixels) ? HOST_PORTION_PIXELS : DEVICE_PORTION_PIXELS;
    const double all = tc_batch_pixels(job->images);
    const double pixels = TC_MAX(TC_MIN(all, portion), all / (double)job->images.count);
    const tc_hog_needs needs = {
        .pixels = portion,
        .scratch_bytes = TC_MAX(pixels * SCRATCH_BYTES_PER_PIXEL, LEAST_SCRATCH_BYTES),
        .stores_gradients = !tc_hog_has_usual_blocks(&job->shape),
        .scoring_storage = work->patch.width ? TC_HOG_BLOCKS_IN_PLANES : TC_HOG_BLOCKS_BY_COLUMN};
    return tc_hog_run_passes(work->call->cpu, job, &needs, run_pass, work);
}

tc_status tc_hog_run_on_gpu(const tc_call *call, const tc_hog_job *job)
{
    tc_gpu *gpu = call->gpu;
    tc_hog_gpu_work work = {.call = call, .job = job};
    if (job->hits) {
        TC_TRY(tc_gpu_scratch(gpu, job->hits->capacity, sizeof(tc_keyed), &work.results));
        TC_TRY(tc_gpu_zeroed_scratch(gpu, 2, sizeof(tc_u32), &work.counter));
        TC_TRY(run_passes(&work));
        return tc_hog_fetch_hits(&work);
    }
    /* Not an outbox: blocks are read back as they are normalised. */
    const size_t bytes = (size_t)job->windows * tc_hog_window_values(job) * sizeof(float);
    TC_TRY(tc_on_host(job->out) ? tc_gpu_scratch(gpu, bytes, 1, &work.results)
                                : tc_gpu_output(gpu, job->out, bytes, &work.results));
    TC_TRY(run_passes(&work));
    return tc_gpu_copy(gpu, work.results, job->out, bytes);
}
