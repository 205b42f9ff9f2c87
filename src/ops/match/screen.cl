/* Finds the keys of a group of queries for one span of the train set. A thread has four queries and
 * four chunks. */
#include "ops/match/copies.h"

#define THREAD_QUERIES 4

#if TC_HAS_MATRIX_UNITS
#define WARP_TILES (THREAD_QUERIES / 2)

TC_INLINE int thread_query(int i)
{
    return tc_warp() * (WARP_TILES * TILE_ROWS) + i / 2 * TILE_ROWS + tc_lane() / 4 * 2 + i % 2;
}

/* A row of the span. Either way, the four threads of a query store adjacent keys. */
TC_INLINE int thread_train(int chunk, int member)
{
    const int thread = tc_thread() % 4;
    if (KEY_FOR_EACH_ROW)
        return chunk * BLOCK_ROWS + (member / LOAD_KEYS * 4 + thread) * LOAD_KEYS +
               member % LOAD_KEYS;
    return thread * TC_THREAD_TRAINS + chunk * TC_CHUNK_ROWS + member;
}

/* Tiles go straight from the cache to registers, since the rough copy already has the order that
 * the matrix units want. */
TC_INLINE void multiply_step(float sums[WARP_TILES][2 * BLOCK_TILES][4],
                             TC_GLOBAL const tc_u32x4 *queries, TC_GLOBAL const tc_u32x4 *trains)
{
    TC_UNROLL
    for (int t = 0; t < BLOCK_TILES; t++) {
        const tc_u32x4 b = trains[t * TC_WARP];
        TC_UNROLL
        for (int q = 0; q < WARP_TILES; q++) {
            tc_multiply_halves(sums[q][2 * t], queries[q * TC_WARP], b.x, b.y);
            tc_multiply_halves(sums[q][2 * t + 1], queries[q * TC_WARP], b.z, b.w);
        }
    }
}

/* The warp multiplies its queries by one block of the span. */
TC_INLINE void score_chunk(tc_nearest_plan plan, TC_GLOBAL const tc_u32x4 *rough,
                           TC_GLOBAL const float *biases, tc_s64 group_row, tc_s64 span_row,
                           int chunk, float scores[THREAD_QUERIES][TC_CHUNK_ROWS])
{
    TC_GLOBAL const tc_u32x4 *queries =
        rough + first_tile_of(plan, group_row + thread_query(0)) + tc_lane();
    TC_GLOBAL const tc_u32x4 *trains =
        rough + first_tile_of(plan, span_row + chunk * BLOCK_ROWS) + tc_lane();
    float sums[WARP_TILES][2 * BLOCK_TILES][4] = {{{0}}};
    multiply_step(sums, queries, trains);
    TC_NO_UNROLL
    for (int step = 1; step < tc_rough_steps(plan); step++)
        multiply_step(sums, queries += BLOCK_STEP, trains += BLOCK_STEP);

    TC_UNROLL
    for (int t = 0; t < BLOCK_TILES; t++) {
        const tc_f32x4 bias =
            *(TC_GLOBAL const tc_f32x4 *)(biases + span_row + thread_train(chunk, 4 * t));
        TC_UNROLL
        for (int i = 0; i < THREAD_QUERIES; i++) {
            const float *left = &sums[i / 2][2 * t][i % 2 * 2];
            const float *right = &sums[i / 2][2 * t + 1][i % 2 * 2];
            scores[i][4 * t] = left[0] + bias.x;
            scores[i][4 * t + 1] = left[1] + bias.y;
            scores[i][4 * t + 2] = right[0] + bias.z;
            scores[i][4 * t + 3] = right[1] + bias.w;
        }
    }
}

#else

TC_INLINE int thread_query(int i)
{
    return tc_lane() + TC_WARP * i;
}

TC_INLINE int thread_train(int chunk, int member)
{
    return tc_warp() * TC_THREAD_TRAINS + chunk * TC_CHUNK_ROWS + member;
}

TC_INLINE float subtract_products(float sum, tc_f32x4 a, tc_f32x4 b)
{
    return tc_fma(-a.w, b.w, tc_fma(-a.z, b.z, tc_fma(-a.y, b.y, tc_fma(-a.x, b.x, sum))));
}

/* In single precision, from the exact copy. A warp's threads all read the same train rows. */
TC_INLINE void score_chunk(tc_nearest_plan plan, TC_GLOBAL const tc_f32x4 *exact,
                           TC_GLOBAL const float *biases, TC_GLOBAL const tc_u8 *negatives,
                           tc_s64 group_row, tc_s64 span_row, int chunk,
                           float scores[THREAD_QUERIES][TC_CHUNK_ROWS])
{
    const tc_s64 chunk_row = span_row + thread_train(chunk, 0);
    TC_GLOBAL const tc_f32x4 *trains = exact + first_quad_of(plan, chunk_row);
    float sums[THREAD_QUERIES][TC_CHUNK_ROWS] = {{0}};
    for (int quad = 0; quad < plan.steps * STEP_QUADS; quad++) {
        TC_UNROLL
        for (int i = 0; i < THREAD_QUERIES; i++) {
            const tc_f32x4 query =
                exact[first_quad_of(plan, group_row + thread_query(i)) + quad * TC_CHUNK_ROWS];
            TC_UNROLL
            for (int member = 0; member < TC_CHUNK_ROWS; member++)
                sums[i][member] = subtract_products(sums[i][member], query,
                                                    trains[quad * TC_CHUNK_ROWS + member]);
        }
    }
    TC_UNROLL
    for (int i = 0; i < THREAD_QUERIES; i++) {
        const bool negative = negatives[group_row + thread_query(i)];
        TC_UNROLL
        for (int member = 0; member < TC_CHUNK_ROWS; member++) {
            /* Only a row with ALWAYS_BIAS overflows a sum, which must not outweigh that bias. */
            const float sum = tc_fmin(sums[i][member], TC_MAX_SCREENED_SQUARE);
            scores[i][member] = negatives[chunk_row + member] == negative
                                    ? sum + biases[chunk_row + member]
                                    : NEVER_BIAS;
        }
    }
}
#endif

#if KEY_FOR_EACH_ROW
TC_INLINE tc_u32 key_pair(const float *scores, float query_bias)
{
    return key_of(scores[0] + query_bias) | key_of(scores[1] + query_bias) << 16;
}

TC_INLINE void store_row_keys(TC_GLOBAL tc_u16 *span_keys, int chunk, const float *scores,
                              float query_bias)
{
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_ROWS; i += LOAD_KEYS)
        *(TC_GLOBAL tc_u32x4 *)(span_keys + thread_train(chunk, i)) = TC_MAKE4(
            tc_u32x4, key_pair(scores + i, query_bias), key_pair(scores + i + 2, query_bias),
            key_pair(scores + i + 4, query_bias), key_pair(scores + i + 6, query_bias));
}
#else
TC_INLINE float least_of(const float *scores)
{
    float least = scores[0];
    TC_UNROLL
    for (int member = 1; member < TC_CHUNK_ROWS; member++)
        least = tc_fmin(least, scores[member]);
    return least;
}
#endif

/* Groups that run together share a span, and so read it from the cache. */
TC_KERNEL_FITTING(TC_SCREEN_THREADS, 4)
tc_nearest_screen(tc_nearest_plan plan, tc_s32 query_groups,
                  TC_GLOBAL const tc_f32x4 *TC_RESTRICT exact,
                  TC_GLOBAL const tc_u32x4 *TC_RESTRICT rough,
                  TC_GLOBAL const float *TC_RESTRICT biases,
                  TC_GLOBAL const tc_u8 *TC_RESTRICT negatives, TC_GLOBAL tc_u16 *TC_RESTRICT keys)
{
    tc_await_previous_kernel();
    const int span = (tc_u32)tc_group_x() / query_groups;
    const int group_query = (tc_group_x() - span * query_groups) * TC_SCREEN_QUERIES;
    const tc_s64 group_row = tc_first_query_row(plan) + group_query;
    const tc_s64 span_row = (tc_s64)span * TC_SPAN_ROWS;
    keys +=
        (tc_s64)group_query * plan.keys + span * (KEY_FOR_EACH_ROW ? TC_SPAN_ROWS : TC_SPAN_CHUNKS);

    float query_biases[THREAD_QUERIES];
    TC_UNROLL
    for (int i = 0; i < THREAD_QUERIES; i++)
        query_biases[i] = biases[group_row + thread_query(i)];
#if !KEY_FOR_EACH_ROW
    tc_u64 found[THREAD_QUERIES] = {0};
#endif
    TC_NO_UNROLL
    for (int chunk = tc_group_y(); chunk < TC_THREAD_CHUNKS; chunk += tc_groups_y()) {
        if (KEY_FOR_EACH_ROW && span_row + thread_train(chunk, 0) >= plan.keys)
            break;
        float scores[THREAD_QUERIES][TC_CHUNK_ROWS];
#if TC_HAS_MATRIX_UNITS
        score_chunk(plan, rough, biases, group_row, span_row, chunk, scores);
#else
        score_chunk(plan, exact, biases, negatives, group_row, span_row, chunk, scores);
#endif
        TC_UNROLL
        for (int i = 0; i < THREAD_QUERIES; i++) {
#if KEY_FOR_EACH_ROW
            store_row_keys(keys + thread_query(i) * plan.keys, chunk, scores[i], query_biases[i]);
#else
            found[i] |= (tc_u64)key_of(least_of(scores[i]) + query_biases[i]) << 16 * chunk;
#endif
        }
    }
#if !KEY_FOR_EACH_ROW
    TC_UNROLL
    for (int i = 0; i < THREAD_QUERIES; i++) {
        TC_GLOBAL tc_u16 *to =
            keys + (tc_s64)thread_query(i) * plan.keys + thread_train(0, 0) / TC_CHUNK_ROWS;
        if (tc_groups_y() == 1)
            *(TC_GLOBAL tc_u64 *)to = found[i];
        else
            to[tc_group_y()] = (tc_u16)(found[i] >> 16 * tc_group_y());
    }
#endif
}
