#include "ops/match/nearest.h"

#include <inttypes.h>

/* Products of two values from which a search on host data repays an upload. */
constexpr double HEAVY_PRODUCTS = 1e8;

tc_image tc_values_image(const tc_descriptors *set)
{
    return (tc_image){set->values, set->length, set->count, set->stride, 1, TC_F32};
}

tc_image tc_signs_image(const tc_descriptors *set)
{
    return (tc_image){set->signs, 1, set->count, set->sign_stride, 1, TC_S32};
}

size_t tc_descriptor_total(const tc_descriptors *sets, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += (size_t)sets[i].count;
    return total;
}

static tc_status check_rows(tc_image rows, const char *name)
{
    TC_TRY(tc_check_image(&rows, TC_ALL_TYPES, name));
    if (rows.height == 0)
        return TC_OK;
    TC_REQUIRE(rows.stride % 4 == 0, "%s has a stride of %" PRId64 " bytes, not a multiple of 4",
               name, rows.stride);
    return tc_check_buffer(rows.pixels, 4, name);
}

static tc_status check_set(const tc_descriptors *set, const char *name, const char *signs_name)
{
    TC_REQUIRE(set->count >= 0 && set->length >= 1, "%s has %" PRId64 " descriptors of %d values",
               name, set->count, set->length);
    if (set->count > TC_MAX_EXTENT || set->length > TC_MAX_DESCRIPTOR_LENGTH)
        return TC_FAIL(TC_ERR_LIMIT,
                       "%s has %" PRId64 " descriptors of %d values; the limits are %d and %d",
                       name, set->count, set->length, TC_MAX_EXTENT, TC_MAX_DESCRIPTOR_LENGTH);
    TC_TRY(check_rows(tc_values_image(set), name));
    if (!tc_has_signs(set))
        return TC_OK;
    TC_REQUIRE(tc_same_device(set->signs.device, set->values.device),
               "%s are on another device than its values", signs_name);
    return check_rows(tc_signs_image(set), signs_name);
}

static tc_status check_pair(const tc_descriptors *query, const tc_descriptors *train)
{
    TC_TRY(check_set(query, "query", "query's signs"));
    TC_TRY(check_set(train, "train", "train's signs"));
    TC_REQUIRE(query->length == train->length,
               "query has descriptors of %d values, but train has descriptors of %d", query->length,
               train->length);
    TC_REQUIRE(tc_has_signs(query) == tc_has_signs(train) || query->count == 0 || train->count == 0,
               "only one of query and train has signs");
    return TC_OK;
}

/* Notes the GPU that holds a set, if one does. */
static tc_status note_place(const tc_descriptors *set, tc_device *place)
{
    if (tc_on_host(set->values))
        return TC_OK;
    TC_REQUIRE(place->backend == TC_CPU || tc_same_device(*place, set->values.device),
               "the descriptors are on more than one GPU");
    *place = set->values.device;
    return TC_OK;
}

tc_status tc_begin_search(tc_call *call, tc_context *ctx, const tc_descriptors *queries,
                          const tc_descriptors *trains, size_t count, tc_device result)
{
    TC_REQUIRE(queries || count == 0, "query is null");
    TC_REQUIRE(trains || count == 0, "train is null");
    tc_device place = {TC_CPU, 0};
    double products = 0;
    for (size_t i = 0; i < count; i++) {
        TC_TRY(check_pair(&queries[i], &trains[i]));
        TC_TRY(note_place(&queries[i], &place));
        TC_TRY(note_place(&trains[i], &place));
        products += (double)queries[i].count * (double)trains[i].count * queries[i].length;
    }
    const tc_job job = products > HEAVY_PRODUCTS * (double)count ? TC_HEAVY_JOB : TC_LIGHT_JOB;
    return TC_CALL_BEGIN(call, ctx, job, place, result);
}

/* Each pair reuses the scratch of the one before. */
static tc_status search_pair(tc_call *call, const tc_descriptors *query,
                             const tc_descriptors *train, tc_buffer out)
{
    if (query->count == 0)
        return TC_OK;
    tc_call pair;
    TC_TRY(TC_CALL_BEGIN(&pair, call->ctx, TC_LIGHT_JOB, query->values.device));
    return tc_call_end(&pair,
                       pair.gpu ? tc_nearest_on_gpu(pair.gpu, query, train, out)
                                : tc_nearest_on_cpu(pair.cpu, query, train, tc_host_pointer(out)));
}

static tc_status search_pairs(tc_call *call, const tc_descriptors *queries,
                              const tc_descriptors *trains, size_t count, tc_buffer out)
{
    const size_t bytes = tc_descriptor_total(queries, count) * sizeof(tc_neighbours);
    if (bytes == 0)
        return TC_OK;
    TC_TRY(tc_check_buffer(out, alignof(tc_neighbours), "out"));
    tc_buffer written = out;
    if (call->gpu)
        TC_TRY(tc_gpu_output(call->gpu, out, bytes, &written));
    tc_buffer next = written;
    for (size_t i = 0; i < count; i++) {
        TC_TRY(search_pair(call, &queries[i], &trains[i], next));
        next.offset += queries[i].count * (int64_t)sizeof(tc_neighbours);
    }
    return call->gpu ? tc_gpu_copy(call->gpu, written, out, bytes) : TC_OK;
}

tc_status tc_nearest_batch(tc_context *ctx, const tc_descriptors *queries,
                           const tc_descriptors *trains, size_t count, tc_buffer out)
{
    tc_call call;
    TC_TRY(tc_begin_search(&call, ctx, queries, trains, count, out.device));
    return tc_call_end(&call, search_pairs(&call, queries, trains, count, out));
}

tc_status tc_nearest(tc_context *ctx, const tc_descriptors *query, const tc_descriptors *train,
                     tc_buffer out)
{
    return tc_nearest_batch(ctx, query, train, 1, out);
}
