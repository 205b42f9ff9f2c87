/* The skeleton on a GPU: one launch, or two where groups cannot hand their cells to each other. */
#include "ops/reduce/reduction.h"
#include "runtime/spread.h"

/* Fewer chunks than this do not repay a thread's share of the merging. */
constexpr int MIN_CHUNKS_PER_THREAD = 4;
/* A team that is smaller than a group grows rather than give its threads more than this. */
constexpr int MAX_CHUNKS_PER_TEAM_THREAD = 16;
/* A thread reads about this many in the time that a table of each image's groups would take. */
constexpr int CHUNKS_PER_TABLE = 12;
/* More than this delays the kernel's own first loads. */
constexpr double PREFETCHED_BYTES = 4.5e6;
constexpr int MOST_HOST_FINISHED = 4;

enum { A, B, MASKS, INPUTS };

typedef struct gpu_job {
    const tc_reduction *reduction;
    const tc_gpu_traits *traits;
    int group;
    int64_t chunks_per_group;
    int64_t groups_each; /* 0 if images have as many as their sizes ask for */
    tc_team_plan teams;
    tc_spread spread;
    tc_gpu_images inputs[INPUTS];
} gpu_job;

static int64_t count_chunks(const tc_image *image)
{
    return TC_CEIL_DIV(tc_row_bytes(image), TC_CHUNK_BYTES) * image->height;
}

static int64_t count_groups(const void *argument, size_t index)
{
    const gpu_job *job = argument;
    if (job->groups_each)
        return job->groups_each;
    return TC_MAX(
        TC_CEIL_DIV(count_chunks(&job->reduction->a.images[index]), job->chunks_per_group), 1);
}

/* Shares the batch among as many threads as the device holds at once. */
static void size_teams(gpu_job *job)
{
    const tc_batch batch = job->reduction->a;
    double total = 0;
    int64_t largest = 0;
    for (size_t i = 0; i < tc_batch_shapes(batch); i++) {
        const int64_t chunks = count_chunks(&batch.images[i]);
        total += (double)chunks * (batch.stacked ? (double)batch.count : 1);
        largest = TC_MAX(largest, chunks);
    }
    const int per_unit = job->traits->ptx ? TC_GROUPS_PER_UNIT : job->traits->groups_per_unit;
    const double threads = (double)job->traits->compute_units * per_unit * job->group;
    const int64_t per_thread = (int64_t)TC_MAX(ceil(total / threads), MIN_CHUNKS_PER_THREAD);
    job->chunks_per_group = per_thread * job->group;
    job->groups_each = TC_MAX(TC_CEIL_DIV(largest, job->chunks_per_group), 1);
    if (tc_batch_shapes(batch) > 1 && job->groups_each > 1) {
        const int64_t fitting = (int64_t)TC_MAX(threads / job->group / (double)batch.count, 1);
        const int64_t each = TC_MIN(job->groups_each, fitting);
        const bool is_fair = largest <= each * job->group * (per_thread + CHUNKS_PER_TABLE);
        job->groups_each = is_fair ? each : 0;
    }

    const int64_t team = TC_CEIL_DIV(largest, TC_MIN(per_thread, MAX_CHUNKS_PER_TEAM_THREAD));
    job->teams.log2_threads = TC_LOG2_SMALLEST_TEAM;
    while (1 << job->teams.log2_threads < TC_MIN(team, job->group))
        job->teams.log2_threads++;
    /* Rounding up must not leave a second wave of teams, which costs more than longer walks. */
    const double waves = ldexp((double)batch.count, job->teams.log2_threads) / threads;
    if (waves > 1 && waves < 2 && largest <= job->chunks_per_group &&
        job->teams.log2_threads > TC_LOG2_SMALLEST_TEAM)
        job->teams.log2_threads--;
}

static void plan_mask_reading(const tc_reduction_plan *plan, tc_team_plan *teams)
{
    const tc_u64 pixel_bytes = (tc_u64)plan->channels * (tc_u64)plan->value_bytes;
    for (tc_u64 byte = 0, pixel = 1; byte < TC_CHUNK_BYTES; byte++) {
        pixel += byte == pixel * pixel_bytes;
        teams->pixel_of_byte |= (pixel & 0xf) << (4 * byte);
    }
}

/* Each group's share of the first `wanted` bytes of a batch, if that lies densely in memory. */
static tc_u32 share_of_start(const tc_gpu_images *images, int64_t pixel_bytes, double wanted,
                             int64_t groups)
{
    const tc_views views = images->views;
    const double row = (double)(views.first.width * pixel_bytes), rows = views.first.height;
    const double span =
        (views.count - 1.0) * (double)views.step + (rows - 1) * (double)views.first.stride + row;
    if (views.listed || views.step < 0 || views.first.stride < 0 ||
        span > 2 * row * rows * views.count)
        return 0;
    const double bytes = TC_CLAMP(span - TC_CHUNK_BYTES, 0, wanted);
    return (tc_u32)(bytes / (double)groups) / TC_CHUNK_BYTES * TC_CHUNK_BYTES;
}

static void plan_prefetching(gpu_job *job, int64_t groups)
{
    const tc_reduction_plan *plan = &job->reduction->plan;
    const int64_t pixel_bytes = (int64_t)plan->channels * plan->value_bytes;
    const double pixels =
        PREFETCHED_BYTES / (double)(pixel_bytes * (1 + plan->has_b) + plan->masked);
    job->teams.a_lead =
        share_of_start(&job->inputs[A], pixel_bytes, pixels * (double)pixel_bytes, groups);
    job->teams.b_lead =
        share_of_start(&job->inputs[B], pixel_bytes, pixels * (double)pixel_bytes, groups);
    job->teams.mask_lead = share_of_start(&job->inputs[MASKS], 1, pixels, groups);
}

static tc_status launch(tc_gpu *gpu, gpu_job *job, tc_buffer out, size_t out_bytes)
{
    static const char *const variants[] = {"u8", "u16", "u32", "f32", "f64"};
    const tc_reduction *reduction = job->reduction;
    const tc_reducer *reducer = reduction->reducer;
    const size_t parts = (size_t)job->spread.parts.count, images = reduction->a.count;
    const size_t teams_per_group = (size_t)job->group >> job->teams.log2_threads;
    const tc_launch launch = {
        .program = reducer->program,
        .variant = variants[tc_variant_of(&reduction->plan)],
        .kernel = reducer->kernel,
        .groups = {(int64_t)TC_CEIL_DIV(parts, teams_per_group)},
        .threads = job->group,
        .starts_early = true,
    };
    plan_prefetching(job, launch.groups[0]);
    tc_buffer posts = {}, starters = {};
    if (parts > images) {
        TC_TRY(tc_gpu_zeroed_scratch(gpu, parts, (size_t)reducer->cell_count * sizeof(tc_cell),
                                     &posts));
        TC_TRY(tc_gpu_zeroed_scratch(gpu, images, sizeof(tc_u32), &starters));
    }
    const int launches = parts > images && !job->traits->handoff ? 2 : 1;
    for (int i = 0; i < launches; i++) {
        job->teams.merging = i;
        if (launches == 1)
            tc_gpu_watch(gpu, out, out_bytes);
        TC_TRY(TC_LAUNCH(gpu, &launch, TC_IMAGES(job->inputs[A]), TC_IMAGES(job->inputs[B]),
                         TC_IMAGES(job->inputs[MASKS]), TC_VALUE(reduction->plan),
                         TC_VALUE(job->teams), TC_SPREAD(job->spread), TC_SCRATCH(posts),
                         TC_SCRATCH(starters), TC_BUFFER(out)));
    }
    return TC_OK;
}

static tc_status launch_and_finish_on_host(const tc_call *call, gpu_job *job)
{
    const tc_reduction *reduction = job->reduction;
    const tc_reducer *reducer = reduction->reducer;
    const size_t images = reduction->a.count, cell_count = (size_t)reducer->cell_count;
    const size_t cell_bytes = images * cell_count * sizeof(tc_cell);
    tc_cell *cells = tc_cpu_scratch(call->cpu, cell_bytes, 1);
    char *results = tc_on_host(reduction->out)
                        ? tc_host_pointer(reduction->out)
                        : tc_cpu_scratch(call->cpu, images, reducer->result_bytes);
    if (!cells || !results)
        return TC_ERR_MEMORY;
    tc_buffer outbox;
    TC_TRY(tc_gpu_outbox(call->gpu, cell_bytes, &outbox));
    TC_TRY(launch(call->gpu, job, outbox, cell_bytes));
    TC_TRY(tc_gpu_copy(call->gpu, outbox, tc_host_buffer(cells), cell_bytes));
    for (size_t i = 0; i < images; i++)
        reducer->finish(&reduction->plan, cells + i * cell_count,
                        tc_batch_image(reduction->a, i).width, results + i * reducer->result_bytes);
    if (tc_on_host(reduction->out))
        return TC_OK;
    return tc_gpu_copy(call->gpu, tc_host_buffer(results), reduction->out,
                       images * reducer->result_bytes);
}

tc_status tc_reduce_on_gpu(const tc_call *call, const tc_reduction *reduction)
{
    tc_gpu *gpu = call->gpu;
    gpu_job job = {.reduction = reduction, .traits = tc_gpu_traits_of(gpu)};
    if (!job.traits->fp64 && reduction->plan.is_float && reduction->reducer->floats_need_fp64)
        return TC_FAIL(TC_ERR_TYPE, "%s of %s images needs fp64, which this device lacks",
                       reduction->reducer->name, tc_type_name(reduction->a.images->type));
    job.group = TC_REDUCTION_GROUP(job.traits->group, job.traits->max_shared);
    size_teams(&job);
    if (reduction->plan.masked)
        plan_mask_reading(&reduction->plan, &job.teams);
    TC_TRY(tc_spread_batch(call, reduction->a.count, job.groups_each > 0, count_groups, &job,
                           &job.spread));
    const tc_batch inputs[INPUTS] = {reduction->a, reduction->b, reduction->masks};
    TC_TRY(tc_gpu_input_batches(gpu, inputs, INPUTS, job.inputs));
    /* A CPU thread makes a result sooner than a GPU's, and always has doubles. */
    job.teams.host_finishes = !job.traits->fp64 || (tc_on_host(reduction->out) &&
                                                    reduction->a.count <= MOST_HOST_FINISHED);
    if (job.teams.host_finishes)
        return launch_and_finish_on_host(call, &job);

    const size_t bytes = reduction->a.count * reduction->reducer->result_bytes;
    tc_buffer out;
    job.teams.for_host = tc_on_host(reduction->out);
    /* Without PTX, threads write results a word at a time, which suits only device memory. */
    TC_TRY(job.teams.for_host && !job.traits->ptx
               ? tc_gpu_scratch(gpu, bytes, 1, &out)
               : tc_gpu_output(gpu, reduction->out, bytes, &out));
    TC_TRY(launch(gpu, &job, out, bytes));
    return tc_gpu_copy(gpu, out, reduction->out, bytes);
}
