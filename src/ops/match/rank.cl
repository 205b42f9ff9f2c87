/* Finds one query's neighbours from its keys. Each half of the group takes a key at a time. */
#include "ops/match/measure.h"

#define WINDOW_KEYS 1024 /* whose survivors are listed at once */
#define WINDOW_LOADS (WINDOW_KEYS / LOAD_KEYS / TC_RANK_THREADS)

/* Rounding to half precision moves a row by less than this share of its norm, with room for the
 * norm being known only from the bias; and a tiny value by less than this much. */
#define ROUGH_RELATIVE_ERROR (TC_HAS_MATRIX_UNITS ? 0x1.1p-11f : 0)
#define ROUGH_ABSOLUTE_ERROR (TC_HAS_MATRIX_UNITS ? 0x1p-24f : 0)

TC_INLINE tc_u32 key_in(tc_u32x4 keys, int i)
{
    const tc_u32 pair = i < 2 ? keys.x : i < 4 ? keys.y : i < 6 ? keys.z : keys.w;
    return i % 2 ? pair >> 16 : pair & 0xffff;
}

TC_INLINE tc_u32 least_in(tc_u32x4 keys)
{
    tc_u32 least = ~0u;
    TC_UNROLL
    for (int i = 0; i < LOAD_KEYS; i++)
        least = TC_MIN(least, key_in(keys, i) << 16 | i);
    return least;
}

/* Windows share these few floors in turn. Each is the least key in its windows. */
TC_INLINE int floor_of(int window)
{
    return (int)((tc_u32)window / WINDOW_KEYS % TC_RANK_THREADS);
}

/* The best keys of two different threads, which are nearly always the best two of all. Lowers the
 * floors on the way, except for the first window, which is always listed. */
TC_INLINE void find_likeliest(tc_exchange exchange, TC_GLOBAL const tc_u32x4 *keys, int total,
                              TC_LOCAL tc_u32 *floors, int likeliest[2])
{
    tc_u32 least = ~0u; /* a key, above its place in a load */
    int least_load = 0;
    TC_NO_UNROLL
    for (int window = 0; window < total; window += WINDOW_KEYS) {
        const int first = window / LOAD_KEYS + tc_thread();
        tc_u32x4 loaded[WINDOW_LOADS];
        TC_UNROLL
        for (int i = 0; i < WINDOW_LOADS; i++) {
            const int load = first + i * TC_RANK_THREADS;
            loaded[i] =
                load < total / LOAD_KEYS ? keys[load] : TC_MAKE4(tc_u32x4, ~0u, ~0u, ~0u, ~0u);
        }
        tc_u32 least_here = ~0u;
        TC_UNROLL
        for (int i = 0; i < WINDOW_LOADS; i++) {
            const tc_u32 key = least_in(loaded[i]);
            least_load = key < least ? first + i * TC_RANK_THREADS : least_load;
            least = TC_MIN(least, key);
            least_here = TC_MIN(least_here, key);
        }
        if (window > 0)
            tc_atomic_min(&floors[floor_of(window)], least_here >> 16);
    }
    const tc_u32 place = least_load * LOAD_KEYS + least % LOAD_KEYS;
    const tc_u32 bid = (least & 0xffff0000) | tc_thread();
    const tc_u32 first = tc_warp_min_u32(exchange, bid);
    const tc_u32 second = tc_warp_min_u32(exchange, bid == first ? ~0u : bid);
    likeliest[0] = tc_shuffle_u32(exchange, place, first % TC_WARP);
    likeliest[1] = tc_shuffle_u32(exchange, place, second % TC_WARP);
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

/* The highest key that a row as near as `second` can have. Such a row's norm is at most the
 * query's plus that distance, which bounds how far rounding can have moved the two apart. */
TC_INLINE tc_u32 key_limit(tc_rank second, float query_bias, float scale, int length)
{
    const float distance = tc_sqrt(tc_square_ceiling(tc_rank_square(second), length)) * scale;
    const float query_norm = tc_sqrt(2 * tc_fmax(query_bias, 0.0f));
    const float reach = distance + ROUGH_RELATIVE_ERROR * (2 * query_norm + distance) +
                        ROUGH_ABSOLUTE_ERROR * 2 * tc_sqrt((float)length);
    return isfinite(reach * reach) ? key_of(0.5f * reach * reach) : NEVER_KEY - 1;
}

/* Lists the window's other keys that are within the limit, in no particular order. */
TC_INLINE void list_survivors(TC_GLOBAL const tc_u32x4 *keys, int window, int total, tc_u32 limit,
                              const int likeliest[2], TC_LOCAL int *survivors, TC_LOCAL int *count)
{
    const int end = TC_MIN(window + WINDOW_KEYS, total) / LOAD_KEYS;
    for (int load = window / LOAD_KEYS + tc_thread(); load < end; load += TC_RANK_THREADS) {
        const tc_u32x4 loaded = keys[load];
        tc_u32 within = 0;
        TC_UNROLL
        for (int i = 0; i < LOAD_KEYS; i++)
            within |= (tc_u32)(key_in(loaded, i) <= limit) << i;
        for (; within; within &= within - 1) {
            const int place = load * LOAD_KEYS + tc_count_bits(~within & (within - 1));
            if (place != likeliest[0] && place != likeliest[1])
                survivors[tc_atomic_add(count, 1)] = place;
        }
    }
}

TC_INLINE int next_window(int window, int total, TC_LOCAL const tc_u32 *floors, tc_u32 limit)
{
    do
        window += WINDOW_KEYS;
    while (window < total && floors[floor_of(window)] > limit);
    return window;
}

/* 28 groups leave the registers for a step's loads to be in flight together. */
TC_KERNEL_FITTING(TC_RANK_THREADS, 28)
tc_nearest_rank(tc_nearest_plan plan, TC_IMAGES_PARAMETERS(train), TC_IMAGES_PARAMETERS(query),
                TC_GLOBAL const tc_f32x4 *TC_RESTRICT exact, TC_GLOBAL const float *biases,
                TC_GLOBAL const tc_u8 *negatives, TC_GLOBAL const float *scale,
                TC_GLOBAL const tc_u32x4 *TC_RESTRICT keys, TC_BUFFER_PARAMETERS(out))
{
    TC_EXCHANGE(exchange, TC_RANK_THREADS);
    TC_SHARED int survivors[WINDOW_KEYS];
    TC_SHARED int survivor_count;
    TC_SHARED tc_u32 floors[TC_RANK_THREADS];
    floors[tc_thread()] = NEVER_KEY;
    tc_barrier();
    tc_await_previous_kernel();
    const int side = tc_thread() / MEASURING_THREADS;
    const tc_s64 index = (tc_s64)plan.first_query + tc_group_x();
    const tc_s64 row = tc_first_query_row(plan) + tc_group_x();
    const float query_bias = biases[row], rough_scale = *scale;
    keys += (tc_s64)tc_group_x() * (plan.keys / LOAD_KEYS);
    const measured_sets sets = {exact,      negatives,
                                row,        TC_ROW(const float, query, query_views.first, index),
                                train_base, train_views.first};

    int likeliest[2];
    find_likeliest(exchange, keys, plan.keys, floors, likeliest);
    tc_best_two mine = {TC_NO_RANK, TC_NO_RANK};
    mine = tc_with_rank(mine, measure(exchange, plan, sets, side ? likeliest[1] : likeliest[0]));
    tc_best_two best = merge_threads(exchange, mine);

    for (int window = 0; window < plan.keys;) {
        const tc_u32 limit = key_limit(best.second, query_bias, rough_scale, plan.length);
        tc_barrier();
        if (tc_thread() == 0)
            survivor_count = 0;
        tc_barrier();
        list_survivors(keys, window, plan.keys, limit, likeliest, survivors, &survivor_count);
        /* PoCL 3.1 cannot compile a loop after the last barrier of this one. */
        window = next_window(window, plan.keys, floors, limit);
        tc_barrier();
        for (int i = 0; i < survivor_count; i += 2) {
            const int place = i + side < survivor_count ? survivors[i + side] : plan.keys;
            mine = tc_with_rank(mine, measure(exchange, plan, sets, place));
        }
        best = merge_threads(exchange, mine);
    }

    /* The four words of a tc_neighbours, in one store. */
    const tc_rank rank = tc_thread() % 2 ? best.second : best.first;
    const tc_u32 word = tc_thread() < 2 ? (tc_u32)tc_rank_index(rank)
                                        : tc_float_bits(tc_sqrt(tc_rank_square(rank)));
    TC_GLOBAL tc_u32 *words = TC_BUFFER_AT(tc_u32, out);
    if (tc_thread() < 4)
        words[4 * index + tc_thread()] = word;
}
