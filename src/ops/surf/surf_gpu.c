/* SURF's launches. The host waits once, for the count, while the device measures angles. */
#include "ops/surf/gpu_state.h"
#include "ops/surf/job.h"

extern const tc_program tc_surf_program;

/* The groups loop over the keypoints, whose number the host does not know yet. */
constexpr int ORIENT_GROUPS_PER_UNIT = 20;

/* A thread's samples in one piece of a window: at most this many for each keypoint that a group has
 * to get through, which is most of what a keypoint takes; but no fewer than the minimum. */
constexpr int PIECE_SAMPLES_PER_KEYPOINT = 250;
constexpr int MIN_PIECE_SAMPLES = 400;

static tc_launch launch_of(const char *kernel, int64_t groups, int threads)
{
    return (tc_launch){.program = &tc_surf_program,
                       .kernel = kernel,
                       .groups = {groups},
                       .threads = threads,
                       .starts_early = true};
}

static int64_t groups_to_fill(const tc_gpu *gpu, int per_unit, int64_t most)
{
    return TC_MIN((int64_t)tc_gpu_traits_of(gpu)->compute_units * per_unit, most);
}

/* ---- Finding and orienting ---- */

static tc_status orient(tc_surf_job *job, const tc_gpu_images *tables)
{
    if (job->options.upright)
        return TC_OK;
    tc_gpu *gpu = job->call.gpu;
    const int points = TC_SURF_DISC_POINTS;
    tc_buffer disc;
    TC_TRY(tc_gpu_derived_table(gpu, &points, sizeof points, tc_surf_fill_disc,
                                TC_SURF_DISC_POINTS * sizeof(tc_surf_disc_point), &disc));
    const int64_t groups = groups_to_fill(gpu, ORIENT_GROUPS_PER_UNIT,
                                          TC_CEIL_DIV(job->capacity, TC_SURF_ORIENT_KEYPOINTS));
    const tc_launch launch =
        launch_of("tc_surf_orient", groups, TC_SURF_ORIENT_KEYPOINTS * TC_SURF_ORIENT_LANES);
    return TC_LAUNCH(gpu, &launch, TC_IMAGES(*tables), TC_SCRATCH(disc), TC_SCRATCH(job->tally),
                     TC_SCRATCH(job->found));
}

static tc_status detect(tc_surf_job *job, const tc_gpu_images *tables, tc_buffer census)
{
    tc_gpu *gpu = job->call.gpu;
    tc_gpu_images masks;
    TC_TRY(tc_gpu_input_images(gpu, job->mask_tables, &masks));
    const tc_surf_search search = tc_surf_search_of(&job->options);
    const tc_launch launch = launch_of("tc_surf_detect", job->tiles.parts.count, TC_SURF_THREADS);
    return TC_LAUNCH(gpu, &launch, TC_IMAGES(*tables), TC_IMAGES(masks), TC_SPREAD(job->tiles),
                     TC_VALUE(search), TC_SCRATCH(census), TC_SCRATCH(job->found),
                     TC_VALUE(job->capacity));
}

static tc_status search(tc_surf_job *job, tc_buffer report)
{
    tc_gpu *gpu = job->call.gpu;
    tc_gpu_images tables;
    TC_TRY(tc_gpu_input_images(gpu, job->tables, &tables));
    const size_t census_bytes = sizeof(tc_surf_census) + job->images * sizeof(tc_u32);
    const size_t tally_bytes = sizeof(tc_surf_tally) + job->images * sizeof(tc_surf_image_tally);
    tc_buffer census;
    TC_TRY(tc_gpu_zeroed_scratch(gpu, census_bytes, 1, &census));
    TC_TRY(tc_gpu_scratch(gpu, tally_bytes, 1, &job->tally));
    TC_TRY(detect(job, &tables, census));

    const tc_u32 images = (tc_u32)job->images, limit = tc_surf_limit_of(job);
    const tc_u32 with_census = tc_on_host(report);
    const size_t bytes = images * sizeof(tc_u32) + with_census * sizeof(tc_surf_census);
    tc_buffer output;
    TC_TRY(tc_gpu_output(gpu, report, bytes, &output));
    const tc_signal signal = tc_gpu_signal(gpu, output);
    const tc_launch launch = launch_of("tc_surf_count", 1, TC_SURF_THREADS);
    TC_TRY(TC_LAUNCH(gpu, &launch, TC_SCRATCH(census), TC_SCRATCH(job->tally), TC_VALUE(images),
                     TC_VALUE(job->capacity), TC_VALUE(limit), TC_BUFFER(output),
                     TC_VALUE(with_census), TC_VALUE(signal)));
    TC_TRY(orient(job, &tables));
    return tc_gpu_copy(gpu, output, report, bytes);
}

static tc_status adopt(tc_surf_job *job, tc_surf_found *found)
{
    tc_gpu *gpu = job->call.gpu;
    job->capacity = job->census.found;
    for (tc_u32 i = 0; i < job->capacity; i++)
        job->census.large += tc_surf_is_large(found[i].point.size);
    const tc_surf_tally tally = {.stored = job->capacity};
    TC_TRY(tc_gpu_scratch(gpu, 1, sizeof tally, &job->tally));
    TC_TRY(tc_gpu_copy(gpu, tc_host_buffer(&tally), job->tally, sizeof tally));
    TC_TRY(tc_gpu_scratch(gpu, job->capacity, sizeof *found, &job->found));
    TC_TRY(tc_gpu_copy(gpu, tc_host_buffer(found), job->found, job->capacity * sizeof *found));
    tc_gpu_images tables;
    TC_TRY(tc_gpu_input_images(gpu, job->tables, &tables));
    return orient(job, &tables);
}

/* ---- Sorting ---- */

/* Long runs take longer to make, and are worth it where they save a pass. */
static tc_u32 first_run_for(int64_t count)
{
    int64_t reach = 1;
    while (reach * TC_SURF_LONG_RUN < count)
        reach *= TC_SURF_MERGE_RUNS;
    return reach * TC_SURF_SHORT_RUN < count ? TC_SURF_LONG_RUN : TC_SURF_SHORT_RUN;
}

static tc_status rank_keypoints(tc_surf_job *job, tc_buffer *ranks)
{
    tc_gpu *gpu = job->call.gpu;
    const int64_t count = job->census.found;
    tc_buffer keys[2], owners[2];
    TC_TRY(tc_gpu_scratch(gpu, (size_t)count, sizeof(tc_u32), ranks));
    for (int i = 0; i < 2; i++) {
        TC_TRY(tc_gpu_scratch(gpu, (size_t)count, sizeof(tc_u64), &keys[i]));
        TC_TRY(tc_gpu_scratch(gpu, (size_t)count, sizeof(tc_u32), &owners[i]));
    }
    tc_u32 run = first_run_for(count);
    const tc_launch sort =
        launch_of("tc_surf_sort_runs", TC_CEIL_DIV(count, TC_SURF_SORT_KEYS), TC_SURF_THREADS);
    TC_TRY(TC_LAUNCH(gpu, &sort, TC_SCRATCH(job->tally), TC_SCRATCH(job->found), TC_VALUE(run),
                     TC_SCRATCH(keys[0]), TC_SCRATCH(owners[0]), TC_SCRATCH(*ranks)));
    const tc_launch merge =
        launch_of("tc_surf_merge_runs", TC_CEIL_DIV(count, TC_SURF_SORT_KEYS), TC_SURF_THREADS);
    for (int from = 0; run < count; run *= TC_SURF_MERGE_RUNS, from = !from)
        TC_TRY(TC_LAUNCH(gpu, &merge, TC_SCRATCH(job->tally), TC_SCRATCH(job->found),
                         TC_SCRATCH(keys[from]), TC_SCRATCH(owners[from]), TC_VALUE(run),
                         TC_SCRATCH(keys[!from]), TC_SCRATCH(owners[!from]), TC_SCRATCH(*ranks)));
    return TC_OK;
}

/* ---- Describing ---- */

/* What tc_surf_place lists for the describing kernels. */
typedef struct errand_lists {
    tc_buffer errands, patches;
    tc_u32 capacity; /* of each list */
    tc_u32 large;    /* and of `patches` */
} errand_lists;

static int64_t count_quad_groups(const void *argument, size_t index)
{
    const tc_image image = tc_batch_image(*(const tc_batch *)argument, index);
    return TC_CEIL_DIV(image.width * TC_CEIL_DIV(image.height, TC_SURF_QUAD_ROWS), TC_SURF_THREADS);
}

static tc_status make_quads(tc_surf_job *job, const tc_gpu_images *tables)
{
    tc_gpu_images grey;
    tc_spread parts;
    TC_TRY(tc_gpu_input_images(job->call.gpu, job->grey, &grey));
    TC_TRY(tc_spread_batch(&job->call, job->images, job->grey.stacked, count_quad_groups,
                           &job->grey, &parts));
    const tc_launch launch = launch_of("tc_surf_make_quads", parts.parts.count, TC_SURF_THREADS);
    return TC_LAUNCH(job->call.gpu, &launch, TC_IMAGES(grey), TC_IMAGES(*tables), TC_SPREAD(parts));
}

/* Small pieces cost more in all, but a piece that outlasts the rest of the work holds the call up.
 * So each class gets the coarsest cut that keeps a thread's samples within its share of the job. */
static tc_surf_cuts choose_cuts(const tc_gpu *gpu, tc_u32 keypoints)
{
    static const struct {
        int strips, rows_per_thread;
    } choices[] = {{1, 3}, {1, 2}, {3, 3}, {3, 2}, {7, 3}, {7, 2}, {7, 1}};
    const int64_t groups = groups_to_fill(gpu, TC_SURF_DESCRIBE_GROUPS, INT64_MAX);
    const int64_t share =
        TC_MAX((int64_t)keypoints * PIECE_SAMPLES_PER_KEYPOINT / groups, MIN_PIECE_SAMPLES);
    tc_surf_cuts cuts;
    for (int number = 0; number < TC_SURF_WHOLE_CLASSES; number++)
        cuts.of_class[number] = (tc_surf_cut){.strips = 1, .bands = 1};
    for (int number = TC_SURF_WHOLE_CLASSES; number < TC_SURF_WINDOW_CLASSES; number++) {
        const int side = tc_surf_class_sides[number];
        size_t i = 0;
        while (i + 1 < TC_COUNT(choices) &&
               choices[i].rows_per_thread * side / choices[i].strips > share)
            i++;
        const int rows = choices[i].rows_per_thread * TC_SURF_DESCRIBE_THREADS;
        cuts.of_class[number] = (tc_surf_cut){
            choices[i].strips, rows, TC_CEIL_DIV(TC_SURF_PATCH, tc_surf_cells_in_band(rows, side))};
    }
    return cuts;
}

/* From a queue, the unit that starts first would take all the largest pieces, so the first are
 * dealt out. But one dealt to a group that has to wait for room would start last. */
static tc_u32 count_dealt_pieces(const tc_gpu *gpu, int64_t pieces)
{
    const int fitting = tc_gpu_traits_of(gpu)->max_dynamic_shared / TC_SURF_DESCRIBE_SHARED;
    return (tc_u32)groups_to_fill(gpu, TC_MIN(fitting, TC_SURF_DESCRIBE_GROUPS), pieces);
}

static tc_status describe(tc_surf_job *job, const errand_lists *lists, tc_buffer descriptors)
{
    tc_gpu *gpu = job->call.gpu;
    tc_gpu_images tables;
    TC_TRY(tc_gpu_input_images(gpu, job->tables, &tables));
    TC_TRY(make_quads(job, &tables));

    const tc_u32 upright = job->options.upright, extended = job->options.extended;
    const tc_u32 quick_fp64 = tc_gpu_traits_of(gpu)->quick_fp64;
    const tc_surf_cuts cuts = choose_cuts(gpu, lists->capacity);
    const tc_surf_cut largest = cuts.of_class[TC_SURF_WINDOW_CLASSES - 1];
    const int64_t pieces = lists->capacity + (int64_t)lists->large * largest.bands * largest.strips;
    const tc_u32 dealt = count_dealt_pieces(gpu, pieces);
    const tc_launch windows =
        launch_of("tc_surf_describe", groups_to_fill(gpu, TC_SURF_DESCRIBE_GROUPS, pieces),
                  TC_SURF_DESCRIBE_THREADS);
    TC_TRY(TC_LAUNCH(gpu, &windows, TC_IMAGES(tables), TC_SCRATCH(job->tally),
                     TC_SCRATCH(job->found), TC_SCRATCH(lists->errands), TC_VALUE(lists->capacity),
                     TC_VALUE(cuts), TC_VALUE(upright), TC_VALUE(extended), TC_VALUE(quick_fp64),
                     TC_VALUE(dealt), TC_SCRATCH(lists->patches), TC_BUFFER(descriptors)));
    const tc_launch patches = launch_of("tc_surf_describe_patches",
                                        groups_to_fill(gpu, TC_SURF_DESCRIBE_GROUPS, lists->large),
                                        TC_SURF_DESCRIBE_THREADS);
    return TC_LAUNCH(gpu, &patches, TC_SCRATCH(job->tally), TC_SCRATCH(lists->patches),
                     TC_VALUE(extended), TC_BUFFER(descriptors));
}

/* ---- Delivering ---- */

/* Results are written in no particular order, which would be slow in an outbox. */
static tc_status scattered_output(tc_gpu *gpu, tc_buffer dst, size_t bytes, tc_buffer *out)
{
    return tc_on_host(dst) ? tc_gpu_scratch(gpu, bytes, 1, out)
                           : tc_gpu_output(gpu, dst, bytes, out);
}

static tc_status place(tc_surf_job *job, const errand_lists *lists, tc_buffer keypoints)
{
    tc_buffer ranks = {};
    if (!job->provided)
        TC_TRY(rank_keypoints(job, &ranks));
    const tc_u32 limit = tc_surf_limit_of(job);
    const tc_launch launch = launch_of(
        "tc_surf_place", TC_CEIL_DIV(job->census.found, TC_SURF_THREADS), TC_SURF_THREADS);
    return TC_LAUNCH(job->call.gpu, &launch, TC_SCRATCH(job->tally), TC_SCRATCH(job->found),
                     TC_SCRATCH(ranks), TC_VALUE(limit), TC_VALUE(lists->capacity),
                     TC_BUFFER(keypoints), TC_SCRATCH(lists->errands), TC_SCRATCH(lists->patches));
}

static tc_status deliver(tc_surf_job *job, const tc_surf_results *results)
{
    tc_gpu *gpu = job->call.gpu;
    const size_t count = results->capacity, keypoint_bytes = count * sizeof(tc_keypoint);
    errand_lists lists = {.capacity = results->capacity,
                          .large = TC_MIN(job->census.large, results->capacity)};
    if (results->descriptors.data) {
        TC_TRY(tc_gpu_scratch(gpu, count, TC_SURF_WINDOW_CLASSES * sizeof(tc_surf_errand),
                              &lists.errands));
        TC_TRY(tc_gpu_scratch(gpu, lists.large, sizeof(tc_surf_patch), &lists.patches));
    }
    tc_buffer keypoints;
    TC_TRY(scattered_output(gpu, results->keypoints, keypoint_bytes, &keypoints));
    TC_TRY(place(job, &lists, keypoints));
    if (results->descriptors.data) {
        const size_t bytes =
            count * (size_t)tc_surf_descriptor_length(job->options.extended) * sizeof(float);
        tc_buffer descriptors;
        TC_TRY(scattered_output(gpu, results->descriptors, bytes, &descriptors));
        TC_TRY(describe(job, &lists, descriptors));
        TC_TRY(tc_gpu_copy(gpu, descriptors, results->descriptors, bytes));
    }
    return tc_gpu_copy(gpu, keypoints, results->keypoints, keypoint_bytes);
}

const tc_surf_backend tc_surf_gpu_backend = {TC_SURF_GPU_TILE, TC_SURF_GPU_TILE, search, adopt,
                                             deliver};
