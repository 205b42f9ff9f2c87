/* Screens a panel of queries, one in each lane, against a few train descriptors at a time, and
 * measures a pair on the spot if it might beat the query's second best so far. */
#include "ops/match/search_cpu.h"

#include "cpu/shuffle.h"

/* A tile's sums fill most of the registers: SSE2 and AVX2 have 16, AVX-512 and NEON 32. */
#define PANEL_VECTORS (TC_X86_LEVEL == 1 || TC_X86_LEVEL == 2 ? 2 : 4)
#define PANEL_QUERIES (PANEL_VECTORS * TC_LANES_32)
constexpr int TILE_TRAINS = 6;

/* Train descriptors that stay in the cache while each panel passes over them. */
#define CACHED_TRAINS (16 * TILE_TRAINS)

/* So few are all measured sooner than they are screened. */
#define UNSCREENED_TRAINS(length) (((length) < 64 ? 4 : 2) * TC_LANES_32)

/* So few are measured sooner than their queries are packed. */
constexpr int FEW_PAIRS = 32;

typedef struct query_block {
    const tc_search *search;
    tc_range queries;
    int count;
    float *panels;
    tc_best_two *best;
    float biases[TC_QUERY_BLOCK];
    /* A pair whose score (its bound, less the query's bias) is above this is ruled out. The first
     * index is whether the train descriptor's sign is negative. */
    float limits[2][TC_QUERY_BLOCK];
} query_block;

static inline const float *values_of(const tc_descriptors *set, int64_t index)
{
    return tc_host_pointer(tc_buffer_at(set->values, index * set->stride));
}

static inline bool is_negative(const tc_descriptors *set, int64_t index)
{
    return tc_has_signs(set) && *(const tc_unaligned_s32 *)tc_host_pointer(
                                    tc_buffer_at(set->signs, index * set->sign_stride)) < 0;
}

/* A null `b` is the origin. */
TC_INLINE float squared_distance(const float *a, const float *b, int length)
{
    enum { VECTORS = TC_PARTIAL_SUMS / TC_LANES_32 };
    tc_vf32 sums[VECTORS] = {};
    int k = 0;
    for (; k + TC_PARTIAL_SUMS <= length; k += TC_PARTIAL_SUMS) {
        TC_UNROLL
        for (int v = 0; v < VECTORS; v++) {
            tc_vf32 difference = tc_vload_f32(a + k + v * TC_LANES_32);
            if (b)
                difference -= tc_vload_f32(b + k + v * TC_LANES_32);
            sums[v] += difference * difference;
        }
    }
    /* Unrolled, so that the partial sums stay in registers. */
    float partial[TC_PARTIAL_SUMS];
    TC_UNROLL
    for (int i = 0; i < TC_PARTIAL_SUMS; i++)
        partial[i] = sums[i / TC_LANES_32][i % TC_LANES_32];
    if (k == length)
        return TC_TOTAL_OF(partial);
    TC_UNROLL
    for (int i = 0; i < TC_PARTIAL_SUMS; i++) {
        if (k + i == length)
            break;
        const float difference = b ? a[k + i] - b[k + i] : a[k + i];
        partial[i] += difference * difference;
    }
    return TC_TOTAL_OF(partial);
}

/* NaN, which no comparison rules out, if the descriptor is too large to screen. */
static float bias_of(const tc_descriptors *set, int64_t index)
{
    const float square = squared_distance(values_of(set, index), nullptr, set->length);
    return square < TC_MAX_SCREENED_SQUARE ? tc_bias_of(square, set->length) : NAN;
}

static void find_biases(const tc_search *search, tc_range trains)
{
    for (int64_t train = trains.begin; train < trains.end; train++)
        search->train_biases[train] = bias_of(search->train, train);
}

TC_INLINE void measure(const tc_search *search, int64_t query, int64_t train, tc_best_two *best)
{
    if (is_negative(search->query, query) != is_negative(search->train, train))
        return;
    const float square = squared_distance(values_of(search->query, query),
                                          values_of(search->train, train), search->query->length);
    const tc_rank rank = tc_rank_of(square, (tc_u32)train);
    if (rank < best->second && rank != best->first) /* a pair may be measured twice */
        *best = tc_with_rank(*best, rank);
}

static void update_limit(query_block *block, int slot)
{
    const tc_descriptors *query = block->search->query;
    const float second = tc_rank_square(block->best[slot].second);
    block->limits[is_negative(query, block->queries.begin + slot)][slot] =
        0.5f * tc_square_ceiling(second, query->length) - block->biases[slot];
}

/* ---- A vector of queries, from `first_slot` on. Spare lanes repeat the last query. ---- */

static inline int64_t query_in(const query_block *block, int slot)
{
    return TC_MIN(block->queries.begin + slot, block->queries.end - 1);
}

/* The negated first values of the queries, then their second, and so on. They lie together, as a
 * stride would leave most sets of the first cache unused. */
static inline float *packed_queries(const query_block *block, int first_slot)
{
    return block->panels + (size_t)first_slot * block->search->query->length;
}

static void pack_queries(const query_block *block, int first_slot)
{
    const tc_descriptors *query = block->search->query;
    float *packed = packed_queries(block, first_slot);
    for (ptrdiff_t k = 0; k < query->length; k += TC_LANES_32) {
        const size_t count = (size_t)TC_MIN(query->length - k, TC_LANES_32);
        tc_vf32 square[TC_LANES_32];
        TC_UNROLL
        for (int i = 0; i < TC_LANES_32; i++) {
            const float *values = values_of(query, query_in(block, first_slot + i)) + k;
            square[i] =
                count == TC_LANES_32 ? tc_vload_f32(values) : tc_vload_first_f32(values, count);
        }
        tc_vtranspose_f32(square);
        TC_UNROLL
        for (int i = 0; i < TC_LANES_32; i++)
            if (k + i < query->length)
                tc_vstore_f32(packed + (k + i) * TC_LANES_32, -square[i]);
    }
}

TC_INLINE void add_squares(const float *packed, const float *train, ptrdiff_t count, tc_vf32 *sums)
{
    TC_UNROLL
    for (ptrdiff_t i = 0; i < TC_PARTIAL_SUMS; i++) {
        if (i == count)
            break;
        const tc_vf32 difference = tc_vload_f32(packed + i * TC_LANES_32) + train[i];
        sums[i] += difference * difference;
    }
}

TC_INLINE tc_vf32 squared_distances(const float *packed, const float *train, int length)
{
    tc_vf32 sums[TC_PARTIAL_SUMS] = {};
    ptrdiff_t k = 0;
    for (; k + TC_PARTIAL_SUMS <= length; k += TC_PARTIAL_SUMS)
        add_squares(packed + k * TC_LANES_32, train + k, TC_PARTIAL_SUMS, sums);
    add_squares(packed + k * TC_LANES_32, train + k, length - k, sums);
    return TC_TOTAL_OF(sums);
}

/* The two least values in each lane, and the train descriptors that gave them. NaN is never one. */
typedef struct least_two {
    tc_vf32 first, second;
    tc_vu32 first_index, second_index;
    tc_vs32 negative; /* the queries' signs */
} least_two;

TC_INLINE least_two no_least_two(const query_block *block, int first_slot)
{
    tc_vs32 negative = {};
    for (int i = 0; i < TC_LANES_32; i++)
        negative[i] = is_negative(block->search->query, query_in(block, first_slot + i));
    return (least_two){
        .first = tc_vsplat_f32(INFINITY), .second = tc_vsplat_f32(INFINITY), .negative = negative};
}

TC_INLINE void keep_least(least_two *least, tc_vf32 values, const tc_search *search, int64_t train)
{
    const tc_vs32 alike = least->negative == (tc_s32)is_negative(search->train, train);
    const tc_vs32 is_first = alike & (values < least->first),
                  is_placed = alike & (values < least->second);
    const tc_vu32 index = tc_vsplat_u32((tc_u32)train);
    least->second =
        tc_vselect_f32(is_first, least->first, tc_vselect_f32(is_placed, values, least->second));
    least->second_index = tc_vselect_u32(is_first, least->first_index,
                                         tc_vselect_u32(is_placed, index, least->second_index));
    least->first = tc_vselect_f32(is_first, values, least->first);
    least->first_index = tc_vselect_u32(is_first, index, least->first_index);
}

static void measure_all(const query_block *block, int first_slot, tc_range trains)
{
    const tc_search *search = block->search;
    least_two least = no_least_two(block, first_slot);
    for (int64_t train = trains.begin; train < trains.end; train++) {
        const tc_vf32 squares =
            squared_distances(packed_queries(block, first_slot), values_of(search->train, train),
                              search->train->length);
        keep_least(&least, squares, search, train);
    }
    for (int i = 0; i < TC_MIN(block->count - first_slot, TC_LANES_32); i++)
        block->best[first_slot + i] =
            (tc_best_two){tc_rank_of(least.first[i], least.first_index[i]),
                          tc_rank_of(least.second[i], least.second_index[i])};
}

[[gnu::noinline]] static void measure_survivors(query_block *block, int first_slot, int64_t train,
                                                tc_u32 survivors)
{
    for (; survivors; survivors &= survivors - 1) {
        const int slot = first_slot + __builtin_ctz(survivors);
        if (slot >= block->count)
            return;
        measure(block->search, block->queries.begin + slot, train, &block->best[slot]);
        update_limit(block, slot);
    }
}

TC_INLINE void screen_scores(query_block *block, int first_slot, int64_t train, tc_vf32 scores)
{
    const tc_u32 all_lanes = (1u << TC_LANES_32) - 1;
    const float *limits = block->limits[is_negative(block->search->train, train)];
    const tc_u32 ruled_out = tc_vmask_bits_32(scores > tc_vload_f32(limits + first_slot));
    if (__builtin_expect(ruled_out != all_lanes, 0))
        measure_survivors(block, first_slot, train, ruled_out ^ all_lanes);
}

/* Until a query has a second best, every pair would pass the screen. So the two with the least
 * scores are measured first, and seldom leave others. */
static void screen_first_scores(query_block *block, int first_slot, tc_range trains,
                                tc_vf32 *scores)
{
    const tc_search *search = block->search;
    least_two least = no_least_two(block, first_slot);
    for (int64_t train = trains.begin; train < trains.end; train++)
        keep_least(&least, scores[train - trains.begin], search, train);
    for (int i = 0; i < TC_MIN(block->count - first_slot, TC_LANES_32); i++) {
        const int slot = first_slot + i;
        const int64_t winners[] = {least.first_index[i], least.second_index[i]};
        block->best[slot] = (tc_best_two){TC_NO_RANK, TC_NO_RANK};
        for (int k = 0; k < (least.first[i] < INFINITY) + (least.second[i] < INFINITY); k++) {
            measure(search, block->queries.begin + slot, winners[k], &block->best[slot]);
            scores[winners[k] - trains.begin][i] = INFINITY;
        }
        update_limit(block, slot);
    }
    for (int64_t train = trains.begin; train < trains.end; train++)
        screen_scores(block, first_slot, train, scores[train - trains.begin]);
}

/* ---- Screening the first `vectors` of a panel, which is a constant ---- */

typedef struct tile {
    tc_vf32 scores[TILE_TRAINS][PANEL_VECTORS];
} tile;

/* A short range repeats its last descriptor. */
TC_INLINE tile score_tile(const tc_search *search, const float *panel, int vectors, tc_range trains)
{
    tile sums;
    const float *rows[TILE_TRAINS];
    TC_UNROLL
    for (int row = 0; row < TILE_TRAINS; row++) {
        const int64_t train = TC_MIN(trains.begin + row, trains.end - 1);
        rows[row] = values_of(search->train, train);
        TC_UNROLL
        for (int v = 0; v < vectors; v++)
            sums.scores[row][v] = tc_vsplat_f32(search->train_biases[train]);
    }
    const ptrdiff_t length = search->train->length;
    for (ptrdiff_t k = 0; k < length; k++, panel += TC_LANES_32) {
        tc_vf32 queries[PANEL_VECTORS];
        TC_UNROLL
        for (int v = 0; v < vectors; v++)
            queries[v] = tc_vload_f32(panel + v * length * TC_LANES_32);
        TC_UNROLL
        for (int row = 0; row < TILE_TRAINS; row++) {
            const tc_vf32 value = tc_vsplat_f32(rows[row][k]);
            TC_UNROLL
            for (int v = 0; v < vectors; v++)
                sums.scores[row][v] = tc_vmad_f32(queries[v], value, sums.scores[row][v]);
        }
    }
    return sums;
}

TC_INLINE void screen_vectors(query_block *block, int first_slot, int vectors, tc_range trains,
                              bool are_first)
{
    const float *panel = packed_queries(block, first_slot);
    tc_vf32 first_scores[PANEL_VECTORS][CACHED_TRAINS];
    for (tc_range rest = trains; rest.begin < rest.end; rest.begin += TILE_TRAINS) {
        const tile sums = score_tile(block->search, panel, vectors, rest);
        TC_UNROLL
        for (int row = 0; row < TILE_TRAINS; row++) {
            const int64_t train = rest.begin + row;
            if (train >= rest.end)
                break;
            TC_UNROLL
            for (int v = 0; v < vectors; v++)
                if (are_first)
                    first_scores[v][train - trains.begin] = sums.scores[row][v];
                else
                    screen_scores(block, first_slot + v * TC_LANES_32, train, sums.scores[row][v]);
        }
    }
    for (int v = 0; are_first && v < vectors; v++)
        screen_first_scores(block, first_slot + v * TC_LANES_32, trains, first_scores[v]);
}

/* ---- A block of queries ---- */

TC_INLINE void screen_cached(query_block *block, tc_range trains, bool are_first)
{
    const int in_panels = TC_ROUND_UP(block->count, TC_LANES_32) / PANEL_QUERIES * PANEL_QUERIES;
    trains.end = TC_MIN(trains.end, trains.begin + CACHED_TRAINS);
    for (int slot = 0; slot < in_panels; slot += PANEL_QUERIES)
        screen_vectors(block, slot, PANEL_VECTORS, trains, are_first);
    for (int slot = in_panels; slot < block->count; slot += TC_LANES_32)
        screen_vectors(block, slot, 1, trains, are_first);
}

static void screen_block(query_block *block, tc_range trains)
{
    for (int slot = 0; slot < TC_ROUND_UP(block->count, TC_LANES_32); slot++)
        block->limits[0][slot] = block->limits[1][slot] = -INFINITY;
    for (int slot = 0; slot < block->count; slot++)
        block->biases[slot] = bias_of(block->search->query, block->queries.begin + slot);
    screen_cached(block, trains, true);
    while ((trains.begin += CACHED_TRAINS) < trains.end)
        screen_cached(block, trains, false);
}

static void search_block(const tc_search *search, tc_range queries, tc_range trains, float *panels,
                         tc_best_two *best)
{
    const int count = (int)(queries.end - queries.begin);
    if (!tc_repay_screening(count, search->query->length) ||
        count * (trains.end - trains.begin) <= FEW_PAIRS) {
        for (int slot = 0; slot < count; slot++)
            best[slot] = (tc_best_two){TC_NO_RANK, TC_NO_RANK};
        for (int64_t train = trains.begin; train < trains.end; train++)
            for (int slot = 0; slot < count; slot++)
                measure(search, queries.begin + slot, train, &best[slot]);
        return;
    }
    query_block block = {
        .search = search, .queries = queries, .count = count, .panels = panels, .best = best};
    const bool screens = trains.end - trains.begin > UNSCREENED_TRAINS(search->train->length);
    for (int slot = 0; slot < count; slot += TC_LANES_32) {
        pack_queries(&block, slot);
        if (!screens)
            measure_all(&block, slot, trains);
    }
    if (screens)
        screen_block(&block, trains);
}

const tc_search_loops TC_ISA_NAME(tc_search_cpu) = {find_biases, search_block};
