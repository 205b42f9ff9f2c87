/* Launches the search that nearest_plan.h describes. */
#include "ops/match/nearest.h"
#include "ops/match/nearest_plan.h"

extern const tc_program tc_nearest_program;

/* A pass takes as many queries as keep its keys in the cache, but enough to fill the device. */
constexpr int PASS_KEY_BYTES = 32 << 20;
constexpr int MIN_PASS_QUERIES = 1024;

/* A screen with no more than this waits on its loads, and leaves half the device idle. */
constexpr int FEW_GROUPS_PER_UNIT = 2;

typedef struct copies {
    tc_buffer exact, rough, biases, negatives, scale;
} copies;

static tc_launch launch_of(const char *kernel, int64_t groups, int threads)
{
    return (tc_launch){.program = &tc_nearest_program,
                       .kernel = kernel,
                       .groups = {groups},
                       .threads = threads,
                       .starts_early = true};
}

/* Rows that are not wanted arrive as an image of none. */
static tc_status reach_rows(tc_gpu *gpu, tc_image rows, bool wanted, tc_gpu_images *out)
{
    return tc_gpu_input_images(gpu, tc_batch_list(&rows, wanted && rows.height > 0), out);
}

static tc_status reserve_copies(tc_gpu *gpu, tc_nearest_plan plan, size_t rows, copies *out)
{
    const size_t exact_bytes = sizeof(float) * TC_STEP_VALUES * (size_t)plan.steps;
    const size_t rough_bytes = sizeof(tc_u16) * TC_STEP_VALUES * (size_t)tc_rough_steps(plan);
    *out = (copies){};
    TC_TRY(tc_gpu_scratch(gpu, rows, exact_bytes, &out->exact));
    if (tc_gpu_traits_of(gpu)->ptx)
        TC_TRY(tc_gpu_scratch(gpu, rows, rough_bytes, &out->rough));
    TC_TRY(tc_gpu_scratch(gpu, rows, sizeof(float), &out->biases));
    TC_TRY(tc_gpu_scratch(gpu, rows, sizeof(tc_u8), &out->negatives));
    return tc_gpu_scratch(gpu, 1, sizeof(float), &out->scale);
}

static tc_status pack(tc_gpu *gpu, tc_nearest_plan plan, const tc_descriptors *query,
                      const tc_descriptors *train, copies *out)
{
    const int64_t rows = tc_first_query_row(plan) + TC_ROUND_UP(query->count, TC_SPAN_ROWS);
    TC_TRY(reserve_copies(gpu, plan, (size_t)rows, out));
    tc_gpu_images trains, queries, train_signs, query_signs;
    TC_TRY(reach_rows(gpu, tc_values_image(train), true, &trains));
    TC_TRY(reach_rows(gpu, tc_values_image(query), true, &queries));
    TC_TRY(reach_rows(gpu, tc_signs_image(train), plan.has_signs, &train_signs));
    TC_TRY(reach_rows(gpu, tc_signs_image(query), plan.has_signs, &query_signs));
    const tc_launch launch = launch_of("tc_nearest_pack", rows / TC_PACK_ROWS, TC_PACK_THREADS);
    return TC_LAUNCH(gpu, &launch, TC_VALUE(plan), TC_IMAGES(trains), TC_IMAGES(queries),
                     TC_IMAGES(train_signs), TC_IMAGES(query_signs), TC_SCRATCH(out->exact),
                     TC_SCRATCH(out->rough), TC_SCRATCH(out->biases), TC_SCRATCH(out->negatives),
                     TC_SCRATCH(out->scale));
}

static tc_status run_pass(tc_gpu *gpu, tc_nearest_plan plan, int64_t queries, const copies *packed,
                          tc_buffer keys, tc_buffer out)
{
    const tc_s32 query_groups = (tc_s32)TC_CEIL_DIV(queries, TC_SCREEN_QUERIES);
    tc_launch screen =
        launch_of("tc_nearest_screen", (int64_t)query_groups * plan.spans, TC_SCREEN_THREADS);
    if (screen.groups[0] <= (int64_t)FEW_GROUPS_PER_UNIT * tc_gpu_traits_of(gpu)->compute_units)
        screen.groups[1] = TC_THREAD_CHUNKS;
    TC_TRY(TC_LAUNCH(gpu, &screen, TC_VALUE(plan), TC_VALUE(query_groups),
                     TC_SCRATCH(packed->exact), TC_SCRATCH(packed->rough),
                     TC_SCRATCH(packed->biases), TC_SCRATCH(packed->negatives), TC_SCRATCH(keys)));
    const tc_launch rank = launch_of("tc_nearest_rank", queries, TC_RANK_THREADS);
    return TC_LAUNCH(gpu, &rank, TC_VALUE(plan), TC_SCRATCH(packed->exact),
                     TC_SCRATCH(packed->biases), TC_SCRATCH(packed->negatives),
                     TC_SCRATCH(packed->scale), TC_SCRATCH(keys), TC_BUFFER(out));
}

tc_status tc_nearest_on_gpu(tc_gpu *gpu, const tc_descriptors *query, const tc_descriptors *train,
                            tc_buffer out)
{
    tc_nearest_plan plan = {.trains = (tc_s32)train->count,
                            .spans = (tc_s32)TC_MAX(TC_CEIL_DIV(train->count, TC_SPAN_ROWS), 1),
                            .length = query->length,
                            .steps = TC_CEIL_DIV(query->length, TC_STEP_VALUES),
                            .has_signs = tc_has_signs(query) && tc_has_signs(train)};
    copies packed;
    TC_TRY(pack(gpu, plan, query, train, &packed));

    const int64_t query_bytes = tc_chunk_count(plan) * (int64_t)sizeof(tc_u16);
    const int64_t passes =
        TC_CEIL_DIV(query->count, TC_MAX(PASS_KEY_BYTES / query_bytes, MIN_PASS_QUERIES));
    const int64_t pass_queries = TC_ROUND_UP(TC_CEIL_DIV(query->count, passes), TC_SCREEN_QUERIES);
    tc_buffer keys;
    TC_TRY(tc_gpu_scratch(gpu, (size_t)pass_queries, (size_t)query_bytes, &keys));
    for (int64_t first = 0; first < query->count; first += pass_queries) {
        plan.first_query = (tc_s32)first;
        TC_TRY(run_pass(gpu, plan, TC_MIN(pass_queries, query->count - first), &packed, keys, out));
    }
    return TC_OK;
}
