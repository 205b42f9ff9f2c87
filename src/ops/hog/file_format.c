#include "ops/hog/file_format.h"

#include <stddef.h>

const tc_hog_field tc_hog_fields[TC_HOG_FIELD_COUNT] = {
    {"winSize", offsetof(tc_hog_params, window), TC_HOG_SIZE_FIELD, true},
    {"blockSize", offsetof(tc_hog_params, block), TC_HOG_SIZE_FIELD, true},
    {"blockStride", offsetof(tc_hog_params, block_stride), TC_HOG_SIZE_FIELD, true},
    {"cellSize", offsetof(tc_hog_params, cell), TC_HOG_SIZE_FIELD, true},
    {"nbins", offsetof(tc_hog_params, bins), TC_HOG_INTEGER_FIELD, true},
    {"derivAperture", offsetof(tc_hog_params, derivative_aperture), TC_HOG_INTEGER_FIELD, false},
    {"winSigma", offsetof(tc_hog_params, sigma), TC_HOG_REAL_FIELD, false},
    {"histogramNormType", offsetof(tc_hog_params, histogram_norm_type), TC_HOG_INTEGER_FIELD,
     false},
    {"L2HysThreshold", offsetof(tc_hog_params, clip), TC_HOG_REAL_FIELD, false},
    {"gammaCorrection", offsetof(tc_hog_params, gamma), TC_HOG_FLAG_FIELD, false},
    {"nlevels", offsetof(tc_hog_params, max_levels), TC_HOG_INTEGER_FIELD, true},
    {"signedGradient", offsetof(tc_hog_params, signed_gradient), TC_HOG_FLAG_FIELD, false},
};

tc_status tc_hog_enter_c_locale(locale_t *previous)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return TC_FAIL(TC_ERR_MEMORY, "out of host memory for a locale");
    *previous = uselocale(plain);
    return TC_OK;
}

void tc_hog_leave_c_locale(locale_t previous)
{
    freelocale(uselocale(previous));
}
