/* A query's exact distances to the train descriptors behind one key, by half a warp. */
#ifndef TC_OPS_MATCH_MEASURE_H
#define TC_OPS_MATCH_MEASURE_H

#include "ops/match/copies.h"

#define MEASURING_THREADS (TC_WARP / 2)

typedef struct measured_sets {
    TC_GLOBAL const tc_f32x4 *exact;
    TC_GLOBAL const tc_u8 *negatives;
    tc_s64 query_row; /* in those two */
    TC_GLOBAL const float *query;
    TC_GLOBAL const tc_u8 *train_base;
    tc_view train;
} measured_sets;

TC_INLINE bool is_candidate(tc_nearest_plan plan, measured_sets sets, tc_u32 train)
{
    return train < (tc_u32)plan.trains &&
           (!plan.has_signs || sets.negatives[train] == sets.negatives[sets.query_row]);
}

#if KEY_FOR_EACH_ROW
#define RUN_STEPS 16 /* whose loads are in flight together */
#define SHORT_RUN_STEPS 4
#define RUN_VALUES (RUN_STEPS * TC_PARTIAL_SUMS)

TC_INLINE float add_run(float sum, TC_GLOBAL const float *query, TC_GLOBAL const float *train,
                        int left, int steps)
{
    float q[RUN_STEPS], t[RUN_STEPS];
    TC_UNROLL
    for (int i = 0; i < steps; i++) {
        const int k = i * TC_PARTIAL_SUMS;
        q[i] = k < left ? query[k] : 0;
        t[i] = k < left ? train[k] : 0;
    }
    TC_UNROLL
    for (int i = 0; i < steps; i++)
        sum += (q[i] - t[i]) * (q[i] - t[i]);
    return sum;
}

/* Each thread has one of the partial sums, and all get the rank. */
TC_INLINE tc_rank measure(tc_exchange exchange, tc_nearest_plan plan, measured_sets sets, int key)
{
    const bool candidate = is_candidate(plan, sets, key);
    const int length = candidate ? plan.length : 0;
    TC_GLOBAL const float *train = TC_ROW(const float, sets.train, sets.train, key);
    float sum = 0;
    int k = tc_thread() % TC_PARTIAL_SUMS;
    TC_NO_UNROLL
    for (int runs = length / RUN_VALUES; runs > 0; runs--, k += RUN_VALUES)
        sum = add_run(sum, sets.query + k, train + k, RUN_VALUES, RUN_STEPS);
    if (length % RUN_VALUES > SHORT_RUN_STEPS * TC_PARTIAL_SUMS)
        sum = add_run(sum, sets.query + k, train + k, length - k, RUN_STEPS);
    else
        sum = add_run(sum, sets.query + k, train + k, length - k, SHORT_RUN_STEPS);
    /* In the order of TC_TOTAL_OF. */
    TC_UNROLL
    for (int flip = TC_PARTIAL_SUMS / 2; flip > 0; flip /= 2)
        sum += tc_shuffle_f32(exchange, sum, tc_thread() ^ flip);
    return candidate ? tc_rank_of(sum, key) : TC_NO_RANK;
}

#else

#define UNPREFETCHED_STEPS 8
#define LINE_QUADS 8

/* The steps of a long descriptor would otherwise wait for memory one after the other. */
TC_INLINE void prefetch_chunk(tc_nearest_plan plan, TC_GLOBAL const tc_f32x4 *chunk)
{
    TC_NO_UNROLL
    for (int quad = tc_thread() % MEASURING_THREADS * LINE_QUADS;
         quad < plan.steps * STEP_QUADS * TC_CHUNK_ROWS; quad += MEASURING_THREADS * LINE_QUADS)
        tc_prefetch_line((TC_GLOBAL const tc_u8 *)(chunk + quad));
}

/* Each thread has one member of the chunk. */
TC_INLINE tc_rank measure(tc_exchange exchange, tc_nearest_plan plan, measured_sets sets, int key)
{
    const tc_u32 train = (tc_u32)key * TC_CHUNK_ROWS + tc_thread() % TC_CHUNK_ROWS;
    if (!is_candidate(plan, sets, train))
        return TC_NO_RANK;
    TC_GLOBAL const tc_f32x4 *a = sets.exact + first_quad_of(plan, sets.query_row);
    TC_GLOBAL const tc_f32x4 *b = sets.exact + first_quad_of(plan, train);
    if (plan.steps > UNPREFETCHED_STEPS)
        prefetch_chunk(plan, sets.exact + first_quad_of(plan, train - train % TC_CHUNK_ROWS));
    float sums[TC_PARTIAL_SUMS] = {0};
    TC_NO_UNROLL
    for (int step = 0; step < plan.steps; step++) {
        TC_UNROLL
        for (int quad = 0; quad < STEP_QUADS; quad++, a += TC_CHUNK_ROWS, b += TC_CHUNK_ROWS) {
            const tc_f32x4 q = *a, t = *b;
            const float differences[4] = {q.x - t.x, q.y - t.y, q.z - t.z, q.w - t.w};
            TC_UNROLL
            for (int i = 0; i < 4; i++)
                sums[4 * quad + i] += differences[i] * differences[i];
        }
    }
    return tc_rank_of(TC_TOTAL_OF(sums), train);
}
#endif

#endif
