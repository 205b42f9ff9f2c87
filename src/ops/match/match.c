/* Chooses matches among nearest neighbours. That is light work, and its count has to reach the host
 * anyway, so the host does it. */
#include "ops/match/nearest.h"

tc_match_options tc_match_defaults(void)
{
    return (tc_match_options){.ratio = 0.75};
}

static tc_status find_neighbours(tc_call *call, const tc_descriptors *queries,
                                 const tc_descriptors *trains, size_t count, tc_neighbours **out)
{
    *out = tc_cpu_scratch(call->cpu, tc_descriptor_total(queries, count), sizeof **out);
    if (!*out)
        return TC_ERR_MEMORY;
    return tc_nearest_batch(call->ctx, queries, trains, count, tc_host_buffer(*out));
}

/* `backward`, the neighbours of the train descriptors, is nullptr without a cross-check. */
static size_t choose_matches(const tc_neighbours *forward, int64_t queries,
                             const tc_neighbours *backward, double ratio, tc_match_pair *chosen)
{
    size_t count = 0;
    for (int32_t query = 0; query < queries; query++) {
        const int32_t train = forward[query].index[0];
        const float *distance = forward[query].distance;
        if (train < 0)
            continue;
        const bool distinct = ratio == 0 || distance[0] < ratio * distance[1];
        const bool mutual = !backward || backward[train].index[0] == query;
        chosen[count] = (tc_match_pair){query, train, distance[0]};
        count += distinct && mutual;
    }
    return count;
}

static tc_status match_pairs(tc_call *call, const tc_descriptors *queries,
                             const tc_descriptors *trains, size_t count, tc_match_options options,
                             tc_storage *matches, size_t *found)
{
    tc_neighbours *forward = nullptr, *backward = nullptr;
    TC_TRY(find_neighbours(call, queries, trains, count, &forward));
    if (options.cross_check)
        TC_TRY(find_neighbours(call, trains, queries, count, &backward));
    tc_match_pair *chosen =
        tc_cpu_scratch(call->cpu, tc_descriptor_total(queries, count), sizeof *chosen);
    if (!chosen)
        return TC_ERR_MEMORY;

    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        found[i] =
            choose_matches(forward, queries[i].count, backward, options.ratio, chosen + total);
        total += found[i];
        forward += queries[i].count;
        if (backward)
            backward += trains[i].count;
    }
    if (total == 0)
        return TC_OK;
    TC_TRY(tc_storage_reserve(call->ctx, matches, total * sizeof *chosen));
    return tc_copy(call->ctx, tc_host_buffer(chosen), matches->buffer, total * sizeof *chosen);
}

tc_status tc_match_batch(tc_context *ctx, const tc_descriptors *queries,
                         const tc_descriptors *trains, size_t count,
                         const tc_match_options *options, tc_storage *matches, size_t *found)
{
    const tc_match_options given = options ? *options : tc_match_defaults();
    TC_REQUIRE(isfinite(given.ratio) && given.ratio >= 0,
               "ratio is %g; it must be finite and not negative", given.ratio);
    TC_REQUIRE_POINTER(matches);
    TC_REQUIRE(found || count == 0, "found is null");
    tc_call call;
    TC_TRY(tc_begin_search(&call, ctx, queries, trains, count, matches->buffer.device));
    return tc_call_end(&call, match_pairs(&call, queries, trains, count, given, matches, found));
}

tc_status tc_match(tc_context *ctx, const tc_descriptors *query, const tc_descriptors *train,
                   const tc_match_options *options, tc_storage *matches, size_t *found)
{
    return tc_match_batch(ctx, query, train, 1, options, matches, found);
}
