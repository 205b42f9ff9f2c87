#include "ops/moments/checks.h"

#include <inttypes.h>

#include "core/portable.h"

/* A cell's bits, less the sign and the three that doubling the coordinates takes. */
constexpr int MOMENT_BITS = 124;
constexpr int WIDEST_WEIGHT_BITS = 32;

tc_status tc_check_planes(tc_batch batch, unsigned types, const char *name)
{
    TC_TRY(tc_check_batch(batch, types, name));
    if (batch.count > 0 && batch.images->channels != 1)
        return TC_FAIL(TC_ERR_TYPE, "%s has %d channels, but moments take one", name,
                       batch.images->channels);
    return TC_OK;
}

int tc_weight_bits(int64_t width, int64_t height)
{
    const double longer = (double)TC_MAX(width, height);
    int exponent = 0;
    const double fraction =
        frexp((double)width * (double)height * longer * longer * longer, &exponent);
    return MOMENT_BITS - exponent + (fraction == 0.5);
}

tc_status tc_check_moment_range(tc_batch batch, tc_type weights, const char *name)
{
    const int64_t always_fits = 1 << (MOMENT_BITS - WIDEST_WEIGHT_BITS) / 5;
    const int bits = TC_MIN(8 * (int)tc_type_size(weights), WIDEST_WEIGHT_BITS);
    for (size_t i = 0; i < tc_batch_shapes(batch); i++) {
        const int64_t width = batch.images[i].width, height = batch.images[i].height;
        if (TC_MAX(width, height) > always_fits && tc_weight_bits(width, height) < bits)
            return TC_FAIL(TC_ERR_LIMIT,
                           "%s is %" PRId64 " x %" PRId64 ", but for %s values width x height x "
                           "(longer side)^3 may be at most 2^%d",
                           name, width, height, tc_type_name(weights), MOMENT_BITS - bits);
    }
    return TC_OK;
}
