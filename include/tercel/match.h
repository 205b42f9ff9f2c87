/* Exact nearest neighbours between two sets of descriptors, and the matches that they give. */
#ifndef TERCEL_MATCH_H
#define TERCEL_MATCH_H

#include <tercel/memory.h>

TC_BEGIN_DECLS

/** The most values in one descriptor. A set holds at most TC_MAX_EXTENT descriptors. */
#define TC_MAX_DESCRIPTOR_LENGTH 65536

/** Rows of float32 values in host or device memory. Addresses and strides are multiples of 4. */
typedef struct tc_descriptors {
    tc_buffer values;
    int64_t count;
    int length;     /**< Values in each descriptor. */
    int64_t stride; /**< Bytes from one descriptor to the next. */
    /** Optional: an int32 or float32 for each descriptor, such as the laplacian of its keypoint, in
     * the same device's memory. If both sets have signs, negative is compared only with negative,
     * and the rest with the rest. */
    tc_buffer signs;
    int64_t sign_stride; /**< Bytes from one sign to the next. */
} tc_descriptors;

/** Descriptors that follow each other without gaps, and have no signs. */
static inline tc_descriptors tc_packed_descriptors(tc_buffer values, int64_t count, int length)
{
    const int64_t stride = (int64_t)sizeof(float) * length;
    const tc_descriptors set = {values, count, length, stride, {NULL, 0, {TC_CPU, 0}}, 0};
    return set;
}

/** A query's nearest descriptor, then its second nearest. One that is absent has the index -1 and
 * an infinite distance. */
typedef struct tc_neighbours {
    int32_t index[2];
    float distance[2];
} tc_neighbours;

/** Find the two train descriptors nearest to each query, by Euclidean distance.
 *
 * The search is exact: a distance is the root of a float32 sum of squared differences, taken in the
 * same order on every back end, and ties go to the lowest index. A pair whose sum is NaN or
 * infinite is never a neighbour. Scratch grows with the sum of the counts, not their product.
 *
 * @param out  query->count tc_neighbours. In device memory, the call does not wait.
 * @return TC_OK; TC_ERR_ARGUMENT if the lengths differ or only one set has signs; TC_ERR_LIMIT past
 *         the limits above. */
TC_API tc_status tc_nearest(tc_context *ctx, const tc_descriptors *query,
                            const tc_descriptors *train, tc_buffer out);

/** tc_nearest for `count` pairs of sets, with at most one wait.
 *
 * @param out  The neighbours of queries[0], then those of queries[1], and so on. */
TC_API tc_status tc_nearest_batch(tc_context *ctx, const tc_descriptors *queries,
                                  const tc_descriptors *trains, size_t count, tc_buffer out);

typedef struct tc_match_options {
    /** Keep a match only if distance < ratio * the second nearest's distance. 0 keeps all. */
    double ratio;
    /** Keep a match only if the query is in turn the nearest to its train descriptor. */
    bool cross_check;
} tc_match_options;

/** Ratio 0.75, no cross-check. */
TC_API tc_match_options tc_match_defaults(void);

typedef struct tc_match_pair {
    int32_t query, train;
    float distance;
} tc_match_pair;

/** Pair each query with its nearest train descriptor, and keep the pairs that pass the options.
 *
 * Waits for the device.
 *
 * @param options  NULL for the defaults.
 * @param matches  Receives `*found` tc_match_pair, by ascending query.
 * @return As tc_nearest; TC_ERR_ARGUMENT if the ratio is negative or not finite. */
TC_API tc_status tc_match(tc_context *ctx, const tc_descriptors *query, const tc_descriptors *train,
                          const tc_match_options *options, tc_storage *matches, size_t *found);

/** tc_match for `count` pairs of sets.
 *
 * @param matches  Receives those of the first pair, then those of the second, and so on.
 * @param found    `count` numbers: how many each pair has. */
TC_API tc_status tc_match_batch(tc_context *ctx, const tc_descriptors *queries,
                                const tc_descriptors *trains, size_t count,
                                const tc_match_options *options, tc_storage *matches,
                                size_t *found);

TC_END_DECLS

#endif
