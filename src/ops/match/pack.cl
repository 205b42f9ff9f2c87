/* Makes the copies and the biases. Four threads share a row, and each takes one quad of a step. */
#include "ops/match/copies.h"

#define PACKED_STEPS 4 /* whose loads are in flight together */

#if TC_HAS_MATRIX_UNITS
#define LARGEST_HALF 65504.0f

/* A power of two that brings the largest of a sample of train values to between 16 and 32, which
 * leaves room in half precision for values thousands of times larger or smaller. */
TC_INLINE float find_scale(tc_exchange exchange, TC_GLOBAL const tc_u8 *train_base, tc_view train)
{
    tc_u32 magnitude = 0;
    if (train.height > 0) {
        const tc_s64 row = (tc_s64)train.height * tc_thread() / TC_PACK_THREADS;
        const int column = tc_thread() * 257 % train.width;
        magnitude = TC_ROW(const tc_u32, train, train, row)[column] & 0x7fffffff;
    }
    magnitude = tc_group_max_u32(exchange, magnitude < TC_INFINITY_BITS ? magnitude : 0);
    const int exponent = magnitude ? (int)(magnitude >> 23) - 127 : 0;
    return tc_bits_float((tc_u32)TC_MIN(127 + 4 - exponent, 254) << 23);
}

/* Adds the rounded values' squares to `square`. A value out of range makes that infinite, and is
 * stored as zero so that the screen meets only finite numbers. */
TC_INLINE tc_u32 round_pair(float low, float high, float *square)
{
    const tc_u32 pair = tc_pack_halves(low, high);
    const tc_f32x2 rounded = tc_unpack_halves(pair);
    const float added = rounded.x * rounded.x + rounded.y * rounded.y;
    *square += added;
    return added < TC_MAX_SCREENED_SQUARE ? pair : 0;
}

/* The row of the rough copy for a train descriptor. A thread of the screen sees two of every eight
 * rows in a block; this makes them the rows that thread_train gives. */
TC_INLINE tc_u64 dealt_train(tc_u64 row)
{
    const tc_u32 place = row % TC_SPAN_ROWS;
#if KEY_FOR_EACH_ROW
    const tc_u32 thread = place / LOAD_KEYS % 4, block = place / BLOCK_ROWS;
    const tc_u32 member = place / (4 * LOAD_KEYS) % 2 * LOAD_KEYS + place % LOAD_KEYS;
#else
    const tc_u32 thread = place / TC_THREAD_TRAINS,
                 block = place % TC_THREAD_TRAINS / TC_CHUNK_ROWS;
    const tc_u32 member = place % TC_CHUNK_ROWS;
#endif
    return row - place + block * BLOCK_ROWS + member / 2 * 8 + thread * 2 + member % 2;
}

/* The same for a query. Neighbours share their words, so that a warp's store has no gaps. */
TC_INLINE tc_u64 dealt_query(tc_u64 row)
{
    return row - row % TILE_ROWS + row % TILE_ROWS / 2 + row % 2 * 8;
}

/* Queries are the `a` of tc_multiply_halves, and a tile of train rows is two of its `b`. */
TC_INLINE void store_rough(tc_exchange exchange, tc_nearest_plan plan, TC_GLOBAL tc_u32x4 *rough,
                           tc_u64 row, bool is_query, int step, tc_u32 low, tc_u32 high)
{
    row = is_query ? dealt_query(row) : dealt_train(row);
    const int lane = row % 8 * STEP_QUADS + tc_thread() % STEP_QUADS, lower = row / 8 % 2;
    const tc_u32 swapped = tc_shuffle_u32(exchange, lower ? low : high, tc_thread() ^ STEP_QUADS);
    TC_GLOBAL tc_u32x2 *pairs =
        (TC_GLOBAL tc_u32x2 *)(rough + first_tile_of(plan, row) + step * BLOCK_STEP + lane);
    pairs[lower] =
        TC_MAKE2(tc_u32x2, is_query && lower ? swapped : low, is_query && !lower ? swapped : high);
}

/* A query's and a train row's products are zero if their signs agree, and huge if not. */
TC_INLINE tc_u32 sign_penalty(bool negative, bool is_query)
{
    return negative == is_query ? tc_pack_halves(LARGEST_HALF, 0) : tc_pack_halves(0, LARGEST_HALF);
}
#endif

TC_INLINE int quad_in(int step)
{
    return step * STEP_QUADS + tc_thread() % STEP_QUADS;
}

TC_INLINE tc_f32x4 load_quad(TC_GLOBAL const float *values, int first, int length)
{
    return TC_MAKE4(
        tc_f32x4, first < length ? values[first] : 0, first + 1 < length ? values[first + 1] : 0,
        first + 2 < length ? values[first + 2] : 0, first + 3 < length ? values[first + 3] : 0);
}

TC_INLINE float bias_for(float square, int length)
{
    if (square < TC_MAX_SCREENED_SQUARE)
        return tc_bias_of(square, length);
    return isnan(square) ? NEVER_BIAS : ALWAYS_BIAS;
}

TC_KERNEL(TC_PACK_THREADS)
tc_nearest_pack(tc_nearest_plan plan, TC_IMAGES_PARAMETERS(train), TC_IMAGES_PARAMETERS(query),
                TC_IMAGES_PARAMETERS(train_signs), TC_IMAGES_PARAMETERS(query_signs),
                TC_GLOBAL tc_f32x4 *TC_RESTRICT exact, TC_GLOBAL tc_u32x4 *TC_RESTRICT rough,
                TC_GLOBAL float *biases, TC_GLOBAL tc_u8 *negatives, TC_GLOBAL float *scale_out)
{
    TC_EXCHANGE(exchange, TC_PACK_THREADS);
    tc_await_previous_kernel();
    const tc_s64 row = (tc_s64)tc_group_x() * TC_PACK_ROWS + tc_thread() / STEP_QUADS;
    const bool is_query = row >= tc_first_query_row(plan);
    const tc_s64 index = is_query ? row - tc_first_query_row(plan) : row;
    const tc_view set = is_query ? query_views.first : train_views.first;
    const tc_view signs = is_query ? query_signs_views.first : train_signs_views.first;
    TC_GLOBAL const tc_u8 *set_base = is_query ? query_base : train_base;
    TC_GLOBAL const tc_u8 *signs_base = is_query ? query_signs_base : train_signs_base;
    const bool present = index < set.height;
    const bool negative =
        present && plan.has_signs && *TC_ROW(const tc_s32, signs, signs, index) < 0;

#if TC_HAS_MATRIX_UNITS
    const float scale = find_scale(exchange, train_base, train_views.first);
    const float factor = is_query ? -scale : scale;
    if (plan.has_signs)
        store_rough(exchange, plan, rough, row, is_query, plan.steps,
                    sign_penalty(negative, is_query), 0);
#else
    const float scale = 1;
#endif
    TC_GLOBAL const float *values = TC_ROW(const float, set, set, index);
    float square = 0;
    TC_NO_UNROLL
    for (int first = 0; first < plan.steps; first += PACKED_STEPS) {
        tc_f32x4 quads[PACKED_STEPS];
        TC_UNROLL
        for (int i = 0; i < PACKED_STEPS; i++)
            quads[i] = load_quad(values, 4 * quad_in(first + i), present ? plan.length : 0);
        TC_UNROLL
        for (int i = 0; i < PACKED_STEPS && first + i < plan.steps; i++) {
            const tc_f32x4 v = quads[i];
            if (HAS_EXACT_COPY)
                exact[first_quad_of(plan, row) + quad_in(first + i) * TC_CHUNK_ROWS] = v;
#if TC_HAS_MATRIX_UNITS
            const tc_u32 low = round_pair(v.x * factor, v.y * factor, &square);
            const tc_u32 high = round_pair(v.z * factor, v.w * factor, &square);
            store_rough(exchange, plan, rough, row, is_query, first + i, low, high);
#else
            square += (v.x * v.x + v.y * v.y) + (v.z * v.z + v.w * v.w);
#endif
        }
    }
    square += tc_shuffle_f32(exchange, square, tc_thread() ^ 1);
    square += tc_shuffle_f32(exchange, square, tc_thread() ^ 2);
    if (tc_thread() % STEP_QUADS == 0) {
        biases[row] = present ? bias_for(square, plan.length) : NEVER_BIAS;
        negatives[row] = negative;
        if (row == 0)
            *scale_out = scale;
    }
}
