/* Finds the keys of a group of queries for one span of the train set. A thread has four queries and
 * four adjacent chunks. */
#include "ops/match/copies.h"

#define THREAD_QUERIES 4

#if TC_HAS_MATRIX_UNITS
#define WARP_TILES (THREAD_QUERIES / 2)

TC_INLINE int thread_query(int i)
{
    return tc_warp() * (WARP_TILES * TILE_ROWS) + tc_lane() / 4 + 8 * i;
}

TC_INLINE int thread_first_chunk(void)
{
    return tc_thread() % 4 * TC_THREAD_CHUNKS;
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
                           int chunk, float least[THREAD_QUERIES])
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

    TC_GLOBAL const tc_f32x4 *chunk_biases =
        (TC_GLOBAL const tc_f32x4 *)(biases + span_row +
                                     (thread_first_chunk() + chunk) * TC_CHUNK_ROWS);
    TC_UNROLL
    for (int t = 0; t < BLOCK_TILES; t++) {
        const tc_f32x4 bias = chunk_biases[t];
        TC_UNROLL
        for (int i = 0; i < THREAD_QUERIES; i++) {
            const float *left = &sums[i / 2][2 * t][i % 2 * 2];
            const float *right = &sums[i / 2][2 * t + 1][i % 2 * 2];
            const float score = tc_fmin(tc_fmin(left[0] + bias.x, left[1] + bias.y),
                                        tc_fmin(right[0] + bias.z, right[1] + bias.w));
            least[i] = t == 0 ? score : tc_fmin(least[i], score);
        }
    }
}

#else

TC_INLINE int thread_query(int i)
{
    return tc_lane() + TC_WARP * i;
}

TC_INLINE int thread_first_chunk(void)
{
    return tc_warp() * TC_THREAD_CHUNKS;
}

TC_INLINE float subtract_products(float sum, tc_f32x4 a, tc_f32x4 b)
{
    return tc_fma(-a.w, b.w, tc_fma(-a.z, b.z, tc_fma(-a.y, b.y, tc_fma(-a.x, b.x, sum))));
}

/* In single precision, from the exact copy. A warp's threads all read the same train rows. */
TC_INLINE void score_chunk(tc_nearest_plan plan, TC_GLOBAL const tc_f32x4 *exact,
                           TC_GLOBAL const float *biases, TC_GLOBAL const tc_u8 *negatives,
                           tc_s64 group_row, tc_s64 span_row, int chunk,
                           float least[THREAD_QUERIES])
{
    const tc_s64 chunk_row = span_row + (thread_first_chunk() + chunk) * TC_CHUNK_ROWS;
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
        least[i] = NEVER_BIAS;
        TC_UNROLL
        for (int member = 0; member < TC_CHUNK_ROWS; member++) {
            /* Only a row with ALWAYS_BIAS overflows a sum, which must not outweigh that bias. */
            const float sum = tc_fmin(sums[i][member], TC_MAX_SCREENED_SQUARE);
            if (negatives[chunk_row + member] == negative)
                least[i] = tc_fmin(least[i], sum + biases[chunk_row + member]);
        }
    }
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

    float query_biases[THREAD_QUERIES];
    tc_u64 found[THREAD_QUERIES] = {0};
    TC_UNROLL
    for (int i = 0; i < THREAD_QUERIES; i++)
        query_biases[i] = biases[group_row + thread_query(i)];
    TC_NO_UNROLL
    for (int chunk = tc_group_y(); chunk < TC_THREAD_CHUNKS; chunk += tc_groups_y()) {
        float least[THREAD_QUERIES];
#if TC_HAS_MATRIX_UNITS
        score_chunk(plan, rough, biases, group_row, span_row, chunk, least);
#else
        score_chunk(plan, exact, biases, negatives, group_row, span_row, chunk, least);
#endif
        TC_UNROLL
        for (int i = 0; i < THREAD_QUERIES; i++)
            found[i] |= (tc_u64)key_of(least[i] + query_biases[i]) << 16 * chunk;
    }
    keys += span * TC_SPAN_CHUNKS + thread_first_chunk();
    TC_UNROLL
    for (int i = 0; i < THREAD_QUERIES; i++) {
        TC_GLOBAL tc_u16 *to =
            keys + (tc_s64)(group_query + thread_query(i)) * tc_chunk_count(plan);
        if (tc_groups_y() == 1)
            *(TC_GLOBAL tc_u64 *)to = found[i];
        else
            to[tc_group_y()] = (tc_u16)(found[i] >> 16 * tc_group_y());
    }
}
