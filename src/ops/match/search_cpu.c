/* Screens a panel of queries, one in each lane, against a few train descriptors at a time, and
 * measures a pair on the spot if it might beat the query's second best so far. */
#include "ops/match/search_cpu.h"

#include "cpu/vector.h"

/* A tile's sums fill most of the registers: SSE2 and AVX2 have 16, AVX-512 and NEON 32. */
#define PANEL_VECTORS (TC_X86_LEVEL == 1 || TC_X86_LEVEL == 2 ? 2 : 4)
#define PANEL_QUERIES (PANEL_VECTORS * TC_LANES_32)
#define TILE_TRAINS 6

/* Train descriptors that stay in the cache while each panel passes over them. */
#define CACHED_TRAINS (16 * TILE_TRAINS)

/* Among the first few, a branch on whether one is a new neighbour costs more than it saves. */
#define UNPREDICTABLE_TRAINS 16

typedef struct query_block {
    const tc_search *search;
    tc_range queries;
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
    tc_vf32 sums[VECTORS] = {0};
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
        return tc_total_of(partial);
    TC_UNROLL
    for (int i = 0; i < TC_PARTIAL_SUMS; i++) {
        if (k + i == length)
            break;
        const float difference = b ? a[k + i] - b[k + i] : a[k + i];
        partial[i] += difference * difference;
    }
    return tc_total_of(partial);
}

/* NaN, which no comparison rules out, if the descriptor is too large to screen. */
static float bias_of(const tc_descriptors *set, int64_t index)
{
    const float square = squared_distance(values_of(set, index), NULL, set->length);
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
    if (train < UNPREDICTABLE_TRAINS || rank < best->second)
        *best = tc_with_rank(*best, rank);
}

static void update_limit(query_block *block, int slot)
{
    const tc_descriptors *query = block->search->query;
    const float second = tc_rank_square(block->best[slot].second);
    block->limits[is_negative(query, block->queries.begin + slot)][slot] =
        0.5f * tc_square_ceiling(second, query->length) - block->biases[slot];
}

/* Each panel holds the negated first value of its queries, then their second, and so on. */
static void pack_queries(query_block *block, float *panels)
{
    const tc_descriptors *query = block->search->query;
    const int count = (int)(block->queries.end - block->queries.begin);
    for (int slot = 0; slot < TC_ROUND_UP(count, PANEL_QUERIES); slot++) {
        const int lane = slot % PANEL_QUERIES;
        float *column = panels + (size_t)(slot - lane) * query->length + lane;
        const float *values = slot < count ? values_of(query, block->queries.begin + slot) : NULL;
        for (ptrdiff_t k = 0; k < query->length; k++)
            column[k * PANEL_QUERIES] = values ? -values[k] : 0;
        block->limits[0][slot] = block->limits[1][slot] = -INFINITY;
        if (values) {
            block->biases[slot] = bias_of(query, block->queries.begin + slot);
            update_limit(block, slot);
        }
    }
}

/* For one vector of queries, from `first_slot` on, and one train descriptor. */
static __attribute__((noinline)) void measure_survivors(query_block *block, int first_slot,
                                                        int64_t train, tc_u32 survivors)
{
    for (; survivors; survivors &= survivors - 1) {
        const int slot = first_slot + __builtin_ctz(survivors);
        if (block->queries.begin + slot >= block->queries.end)
            return;
        measure(block->search, block->queries.begin + slot, train, &block->best[slot]);
        update_limit(block, slot);
    }
}

typedef struct tile {
    tc_vf32 scores[TILE_TRAINS][PANEL_VECTORS];
} tile;

/* A short range repeats its last descriptor. */
TC_INLINE tile score_tile(const tc_search *search, const float *panel, tc_range trains)
{
    tile sums;
    const float *rows[TILE_TRAINS];
    TC_UNROLL
    for (int row = 0; row < TILE_TRAINS; row++) {
        const int64_t train = TC_MIN(trains.begin + row, trains.end - 1);
        rows[row] = values_of(search->train, train);
        TC_UNROLL
        for (int v = 0; v < PANEL_VECTORS; v++)
            sums.scores[row][v] = tc_vsplat_f32(search->train_biases[train]);
    }
    for (ptrdiff_t k = 0; k < search->train->length; k++, panel += PANEL_QUERIES) {
        tc_vf32 queries[PANEL_VECTORS];
        TC_UNROLL
        for (int v = 0; v < PANEL_VECTORS; v++)
            queries[v] = tc_vload_f32(panel + v * TC_LANES_32);
        TC_UNROLL
        for (int row = 0; row < TILE_TRAINS; row++) {
            const tc_vf32 value = tc_vsplat_f32(rows[row][k]);
            TC_UNROLL
            for (int v = 0; v < PANEL_VECTORS; v++)
                sums.scores[row][v] = tc_vmad_f32(queries[v], value, sums.scores[row][v]);
        }
    }
    return sums;
}

static void screen_panel(query_block *block, int first_slot, const float *panel, tc_range trains)
{
    const tc_u32 all_lanes = (1u << TC_LANES_32) - 1;
    for (; trains.begin < trains.end; trains.begin += TILE_TRAINS) {
        const tile sums = score_tile(block->search, panel, trains);
        TC_UNROLL
        for (int row = 0; row < TILE_TRAINS; row++) {
            const int64_t train = trains.begin + row;
            if (train >= trains.end)
                return;
            const float *limits = block->limits[is_negative(block->search->train, train)];
            TC_UNROLL
            for (int v = 0; v < PANEL_VECTORS; v++) {
                const int slot = first_slot + v * TC_LANES_32;
                const tc_u32 ruled_out =
                    tc_vmask_bits_32(sums.scores[row][v] > tc_vload_f32(limits + slot));
                if (__builtin_expect(ruled_out != all_lanes, 0))
                    measure_survivors(block, slot, train, ruled_out ^ all_lanes);
            }
        }
    }
}

static void search_block(const tc_search *search, tc_range queries, tc_range trains, float *panels,
                         tc_best_two *best)
{
    const int count = (int)(queries.end - queries.begin);
    for (int slot = 0; slot < count; slot++)
        best[slot] = (tc_best_two){TC_NO_RANK, TC_NO_RANK};
    if (!search->train_biases) {
        for (int64_t train = trains.begin; train < trains.end; train++)
            for (int slot = 0; slot < count; slot++)
                measure(search, queries.begin + slot, train, &best[slot]);
        return;
    }
    query_block block = {.search = search, .queries = queries, .best = best};
    pack_queries(&block, panels);
    for (int64_t train = trains.begin; train < trains.end; train += CACHED_TRAINS) {
        const tc_range cached = {train, TC_MIN(train + CACHED_TRAINS, trains.end)};
        for (int slot = 0; slot < count; slot += PANEL_QUERIES)
            screen_panel(&block, slot, panels + (size_t)slot * search->query->length, cached);
    }
}

const tc_search_loops TC_ISA_NAME(tc_search_cpu) = {find_biases, search_block};
