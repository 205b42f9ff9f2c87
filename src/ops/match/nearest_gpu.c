/* Launches the search that nearest_plan.h describes. */
#include "ops/match/nearest.h"
#include "ops/match/nearest_plan.h"

extern const tc_program tc_nearest_program;

/* A pass takes as many queries as keep its keys in the cache, but enough to fill the device. */
constexpr int PASS_KEY_BYTES = 32 << 20;
constexpr int MIN_PASS_QUERIES = 1024;

/* A screen with no more than this waits on its loads, and leaves half the device idle. */
constexpr int FEW_GROUPS_PER_UNIT = 2;

/* Up to this many train descriptors for each value in one, reading a key for each costs less than
 * measuring whole chunks. With few queries there is room to read more, and more again
 * for long descriptors, whose chunks wait longest for memory. */
constexpr int ROW_KEYS_PER_VALUE = 16;
constexpr int ROW_KEYS_PER_VALUE_FOR_FEW = 48;

typedef struct search {
    tc_nearest_plan plan;
    bool key_for_each_row;
    tc_gpu_images trains, queries;
    tc_buffer exact, rough, biases, negatives, scale, keys;
} search;

static bool suits_row_keys(const tc_descriptors *query, int64_t trains)
{
    const bool few = query->count <= TC_SCREEN_QUERIES;
    const int64_t per_value =
        few ? TC_MAX(ROW_KEYS_PER_VALUE_FOR_FEW, query->length / 2) : ROW_KEYS_PER_VALUE;
    const int64_t least_pass = few ? TC_SCREEN_QUERIES : MIN_PASS_QUERIES;
    return trains <= per_value * query->length &&
           trains * least_pass * (int64_t)sizeof(tc_u16) <= PASS_KEY_BYTES;
}

static search search_for(const tc_descriptors *query, const tc_descriptors *train)
{
    const int64_t trains = TC_MAX(train->count, 1), spans = TC_CEIL_DIV(trains, TC_SPAN_ROWS);
    const bool key_for_each_row = suits_row_keys(query, trains);
    const int64_t keys =
        key_for_each_row ? TC_ROUND_UP(trains, TC_THREAD_TRAINS) : spans * TC_SPAN_CHUNKS;
    return (search){.plan = {.trains = (tc_s32)train->count,
                             .spans = (tc_s32)spans,
                             .length = query->length,
                             .steps = TC_CEIL_DIV(query->length, TC_STEP_VALUES),
                             .keys = (tc_s32)keys,
                             .has_signs = tc_has_signs(query) && tc_has_signs(train)},
                    .key_for_each_row = key_for_each_row};
}

static tc_launch launch_of(const search *s, const char *kernel, int64_t groups, int threads)
{
    return (tc_launch){.program = &tc_nearest_program,
                       .variant = s->key_for_each_row ? "rows" : "chunks",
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

static tc_status reserve_copies(tc_gpu *gpu, search *s, size_t rows)
{
    const size_t exact_bytes = sizeof(float) * TC_STEP_VALUES * (size_t)s->plan.steps;
    const size_t rough_bytes = sizeof(tc_u16) * TC_STEP_VALUES * (size_t)tc_rough_steps(s->plan);
    const bool matrix_units = tc_gpu_traits_of(gpu)->ptx;
    if (!s->key_for_each_row || !matrix_units)
        TC_TRY(tc_gpu_scratch(gpu, rows, exact_bytes, &s->exact));
    if (matrix_units)
        TC_TRY(tc_gpu_scratch(gpu, rows, rough_bytes, &s->rough));
    TC_TRY(tc_gpu_scratch(gpu, rows, sizeof(float), &s->biases));
    TC_TRY(tc_gpu_scratch(gpu, rows, sizeof(tc_u8), &s->negatives));
    return tc_gpu_scratch(gpu, 1, sizeof(float), &s->scale);
}

static tc_status pack(tc_gpu *gpu, search *s, const tc_descriptors *query,
                      const tc_descriptors *train)
{
    const int64_t rows = tc_first_query_row(s->plan) + TC_ROUND_UP(query->count, TC_SPAN_ROWS);
    TC_TRY(reserve_copies(gpu, s, (size_t)rows));
    tc_gpu_images train_signs, query_signs;
    TC_TRY(reach_rows(gpu, tc_values_image(train), true, &s->trains));
    TC_TRY(reach_rows(gpu, tc_values_image(query), true, &s->queries));
    TC_TRY(reach_rows(gpu, tc_signs_image(train), s->plan.has_signs, &train_signs));
    TC_TRY(reach_rows(gpu, tc_signs_image(query), s->plan.has_signs, &query_signs));
    const tc_launch launch = launch_of(s, "tc_nearest_pack", rows / TC_PACK_ROWS, TC_PACK_THREADS);
    return TC_LAUNCH(gpu, &launch, TC_VALUE(s->plan), TC_IMAGES(s->trains), TC_IMAGES(s->queries),
                     TC_IMAGES(train_signs), TC_IMAGES(query_signs), TC_SCRATCH(s->exact),
                     TC_SCRATCH(s->rough), TC_SCRATCH(s->biases), TC_SCRATCH(s->negatives),
                     TC_SCRATCH(s->scale));
}

static tc_status run_pass(tc_gpu *gpu, const search *s, int64_t queries, tc_buffer out)
{
    const tc_s32 query_groups = (tc_s32)TC_CEIL_DIV(queries, TC_SCREEN_QUERIES);
    tc_launch screen =
        launch_of(s, "tc_nearest_screen", (int64_t)query_groups * s->plan.spans, TC_SCREEN_THREADS);
    if (screen.groups[0] <= (int64_t)FEW_GROUPS_PER_UNIT * tc_gpu_traits_of(gpu)->compute_units)
        screen.groups[1] = TC_THREAD_CHUNKS;
    TC_TRY(TC_LAUNCH(gpu, &screen, TC_VALUE(s->plan), TC_VALUE(query_groups), TC_SCRATCH(s->exact),
                     TC_SCRATCH(s->rough), TC_SCRATCH(s->biases), TC_SCRATCH(s->negatives),
                     TC_SCRATCH(s->keys)));
    const tc_launch rank = launch_of(s, "tc_nearest_rank", queries, TC_RANK_THREADS);
    return TC_LAUNCH(gpu, &rank, TC_VALUE(s->plan), TC_IMAGES(s->trains), TC_IMAGES(s->queries),
                     TC_SCRATCH(s->exact), TC_SCRATCH(s->biases), TC_SCRATCH(s->negatives),
                     TC_SCRATCH(s->scale), TC_SCRATCH(s->keys), TC_BUFFER(out));
}

tc_status tc_nearest_on_gpu(tc_gpu *gpu, const tc_descriptors *query, const tc_descriptors *train,
                            tc_buffer out)
{
    search s = search_for(query, train);
    TC_TRY(pack(gpu, &s, query, train));

    const int64_t query_bytes = s.plan.keys * (int64_t)sizeof(tc_u16);
    const int64_t passes =
        TC_CEIL_DIV(query->count, TC_MAX(PASS_KEY_BYTES / query_bytes, MIN_PASS_QUERIES));
    const int64_t pass_queries = TC_ROUND_UP(TC_CEIL_DIV(query->count, passes), TC_SCREEN_QUERIES);
    TC_TRY(tc_gpu_scratch(gpu, (size_t)pass_queries, (size_t)query_bytes, &s.keys));
    for (int64_t first = 0; first < query->count; first += pass_queries) {
        s.plan.first_query = (tc_s32)first;
        TC_TRY(run_pass(gpu, &s, TC_MIN(pass_queries, query->count - first), out));
    }
    return TC_OK;
}
