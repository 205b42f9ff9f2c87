/* Finds one query's neighbours from its keys. Each half of the group measures a chunk at a time. */
#include "ops/match/copies.h"

#define LOAD_KEYS 8        /* in a tc_u32x4 */
#define WINDOW_CHUNKS 1024 /* whose survivors are listed at once */

/* Rounding to half precision moves a row by less than this share of its norm, with room for the
 * norm being known only from the bias; and a tiny value by less than this much. */
#define ROUGH_RELATIVE_ERROR (TC_HAS_MATRIX_UNITS ? 0x1.1p-11f : 0)
#define ROUGH_ABSOLUTE_ERROR (TC_HAS_MATRIX_UNITS ? 0x1p-24f : 0)

TC_INLINE tc_u32 key_in(tc_u32x4 keys, int i)
{
    const tc_u32 pair = i < 2 ? keys.x : i < 4 ? keys.y : i < 6 ? keys.z : keys.w;
    return i % 2 ? pair >> 16 : pair & 0xffff;
}

/* The best chunks of two different threads, which are nearly always the best two of all. */
TC_INLINE void find_likeliest(tc_exchange exchange, TC_GLOBAL const tc_u32x4 *keys, int chunks,
                              int likeliest[2])
{
    tc_u32 least = ~0u; /* a key, above its place in a load */
    int least_load = 0;
    _Pragma("unroll 4") for (int load = tc_thread(); load < chunks / LOAD_KEYS;
                             load += TC_RANK_THREADS)
    {
        const tc_u32x4 loaded = keys[load];
        const tc_u32 before = least;
        TC_UNROLL
        for (int i = 0; i < LOAD_KEYS; i++)
            least = TC_MIN(least, key_in(loaded, i) << 16 | i);
        least_load = least < before ? load : least_load;
    }
    const tc_u32 chunk = least_load * LOAD_KEYS + least % LOAD_KEYS;
    const tc_u32 bid = (least & 0xffff0000) | tc_thread();
    const tc_u32 first = tc_warp_min_u32(exchange, bid);
    const tc_u32 second = tc_warp_min_u32(exchange, bid == first ? ~0u : bid);
    likeliest[0] = tc_shuffle_u32(exchange, chunk, first % TC_WARP);
    likeliest[1] = tc_shuffle_u32(exchange, chunk, second % TC_WARP);
}

/* Measures this thread's member of a chunk. */
TC_INLINE tc_rank measure(tc_nearest_plan plan, TC_GLOBAL const tc_f32x4 *exact,
                          TC_GLOBAL const tc_u8 *negatives, tc_s64 query_row, int chunk)
{
    const tc_u32 train = (tc_u32)chunk * TC_CHUNK_ROWS + tc_thread() % TC_CHUNK_ROWS;
    if (train >= (tc_u32)plan.trains ||
        (plan.has_signs && negatives[train] != negatives[query_row]))
        return TC_NO_RANK;
    TC_GLOBAL const tc_f32x4 *a = exact + first_quad_of(plan, query_row);
    TC_GLOBAL const tc_f32x4 *b = exact + first_quad_of(plan, train);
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

TC_INLINE tc_rank least_rank(tc_exchange exchange, tc_rank rank)
{
    const tc_u32 square = tc_warp_min_u32(exchange, (tc_u32)(rank >> 32));
    const tc_u32 index = tc_warp_min_u32(exchange, rank >> 32 == square ? (tc_u32)rank : ~0u);
    return (tc_rank)square << 32 | index;
}

TC_INLINE tc_best_two merge_threads(tc_exchange exchange, tc_best_two mine)
{
    tc_best_two best;
    best.first = least_rank(exchange, mine.first);
    best.second = least_rank(exchange, mine.first == best.first ? mine.second : mine.first);
    return best;
}

/* The highest key of a chunk that holds a row as near as `second`. Such a row's norm is at most the
 * query's plus that distance, which bounds how far rounding can have moved the two apart. */
TC_INLINE tc_u32 key_limit(tc_rank second, float query_bias, float scale, int length)
{
    const float distance = tc_sqrt(tc_square_ceiling(tc_rank_square(second), length)) * scale;
    const float query_norm = tc_sqrt(2 * tc_fmax(query_bias, 0.0f));
    const float reach = distance + ROUGH_RELATIVE_ERROR * (2 * query_norm + distance) +
                        ROUGH_ABSOLUTE_ERROR * 2 * tc_sqrt((float)length);
    return isfinite(reach * reach) ? key_of(0.5f * reach * reach) : NEVER_KEY - 1;
}

/* Lists the window's other chunks that are within the limit, in no particular order. */
TC_INLINE void list_survivors(TC_GLOBAL const tc_u32x4 *keys, int window, int chunks, tc_u32 limit,
                              const int likeliest[2], TC_LOCAL int *survivors, TC_LOCAL int *count)
{
    const int end = TC_MIN(window + WINDOW_CHUNKS, chunks) / LOAD_KEYS;
    for (int load = window / LOAD_KEYS + tc_thread(); load < end; load += TC_RANK_THREADS) {
        const tc_u32x4 loaded = keys[load];
        tc_u32 within = 0;
        TC_UNROLL
        for (int i = 0; i < LOAD_KEYS; i++)
            within |= (tc_u32)(key_in(loaded, i) <= limit) << i;
        for (; within; within &= within - 1) {
            const int chunk = load * LOAD_KEYS + tc_count_bits(~within & (within - 1));
            if (chunk != likeliest[0] && chunk != likeliest[1])
                survivors[tc_atomic_add(count, 1)] = chunk;
        }
    }
}

TC_KERNEL(TC_RANK_THREADS)
tc_nearest_rank(tc_nearest_plan plan, TC_GLOBAL const tc_f32x4 *TC_RESTRICT exact,
                TC_GLOBAL const float *biases, TC_GLOBAL const tc_u8 *negatives,
                TC_GLOBAL const float *scale, TC_GLOBAL const tc_u32x4 *TC_RESTRICT keys,
                TC_BUFFER_PARAMETERS(out))
{
    TC_EXCHANGE(exchange, TC_RANK_THREADS);
    TC_SHARED int survivors[WINDOW_CHUNKS];
    TC_SHARED int survivor_count;
    tc_await_previous_kernel();
    const int chunks = tc_chunk_count(plan), side = tc_thread() / TC_CHUNK_ROWS;
    const tc_s64 row = tc_first_query_row(plan) + tc_group_x();
    const float query_bias = biases[row], rough_scale = *scale;
    keys += (tc_s64)tc_group_x() * (chunks / LOAD_KEYS);

    int likeliest[2];
    find_likeliest(exchange, keys, chunks, likeliest);
    tc_best_two mine = {TC_NO_RANK, TC_NO_RANK};
    mine = tc_with_rank(mine,
                        measure(plan, exact, negatives, row, side ? likeliest[1] : likeliest[0]));
    tc_best_two best = merge_threads(exchange, mine);

    for (int window = 0; window < chunks; window += WINDOW_CHUNKS) {
        tc_barrier();
        if (tc_thread() == 0)
            survivor_count = 0;
        tc_barrier();
        list_survivors(keys, window, chunks,
                       key_limit(best.second, query_bias, rough_scale, plan.length), likeliest,
                       survivors, &survivor_count);
        tc_barrier();
        for (int i = side; i < survivor_count; i += 2)
            mine = tc_with_rank(mine, measure(plan, exact, negatives, row, survivors[i]));
        best = merge_threads(exchange, mine);
    }

    /* The four words of a tc_neighbours, in one store. */
    const tc_rank rank = tc_thread() % 2 ? best.second : best.first;
    const tc_u32 word = tc_thread() < 2 ? (tc_u32)tc_rank_index(rank)
                                        : tc_float_bits(tc_sqrt(tc_rank_square(rank)));
    TC_GLOBAL tc_u32 *words = TC_BUFFER_AT(tc_u32, out);
    if (tc_thread() < 4)
        words[4 * ((tc_s64)plan.first_query + tc_group_x()) + tc_thread()] = word;
}
