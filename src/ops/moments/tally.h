/* A label's running totals, and the region that they become. All are integers that are added or
 * maximised, so the result does not depend on the order in which threads contribute. */
#ifndef TC_OPS_MOMENTS_TALLY_H
#define TC_OPS_MOMENTS_TALLY_H

#include "ops/moments/moments_math.h"

/* An image's number and a label, as words that are never zero, so that a table's slot can be
 * claimed one word at a time. */
#define TC_KEY_WORDS 3
typedef struct tc_label_key {
    tc_u32 words[TC_KEY_WORDS];
} tc_label_key;

#define TC_AREA TC_MOMENTS
#define TC_TALLY_SUMS (TC_MOMENTS + 1)

enum {
    TC_INVERTED_LEFT,
    TC_INVERTED_TOP,
    TC_RIGHT,
    TC_BOTTOM,
    TC_EXPONENT, /* of float intensities, as their bits hold it */
    TC_TALLY_MAXIMA
};

typedef struct tc_tally {
    tc_cell sums[TC_TALLY_SUMS];
    tc_u32 maxima[TC_TALLY_MAXIMA];
    tc_label_key key;
} tc_tally;

/* How to read a value of any type. No intensity image has 0 bytes. */
typedef struct tc_value_format {
    tc_s32 bytes, is_signed, is_float;
} tc_value_format;

/* Float intensities take two passes. The first surveys each label's greatest exponent, and the
 * second sums them as integers of `weight_bits` bits below it. */
typedef struct tc_label_plan {
    tc_value_format labels, intensity;
    tc_s32 weight_bits, surveying;
    tc_u32 capacity, slots; /* how many labels are allowed, and the size of their hash table */
} tc_label_plan;

TC_INLINE tc_label_key tc_make_key(tc_u32 image, tc_u64 label)
{
    const tc_u32 flag = 1u << 31;
    const tc_label_key key = {{(tc_u32)label | flag, (tc_u32)(label >> 31) | flag,
                               (image << 2 | (tc_u32)(label >> 62)) | flag}};
    return key;
}

TC_INLINE bool tc_same_key(tc_label_key a, tc_label_key b)
{
    return a.words[0] == b.words[0] && a.words[1] == b.words[1] && a.words[2] == b.words[2];
}

TC_INLINE tc_u32 tc_image_of_key(tc_label_key key)
{
    return key.words[2] << 1 >> 3;
}

TC_INLINE tc_u64 tc_label_of_key(tc_label_key key)
{
    return (tc_u64)key.words[2] << 62 | (tc_u64)(key.words[1] << 1) << 30 | key.words[0] << 1 >> 1;
}

/* Multiplying by the golden ratio spreads consecutive labels evenly; the other words are mixed in
 * by unrelated odd numbers. */
TC_INLINE tc_u32 tc_home_slot(tc_label_key key, tc_u32 slots)
{
    const tc_u32 hash =
        key.words[0] * 0x9e3779b1 + key.words[1] * 0x85ebca77 + key.words[2] * 0xc2b2ae3d;
    return (tc_u32)((tc_u64)hash * slots >> 32);
}

/* An entry sorts by image, then by label, and says where the tally is. */
TC_INLINE tc_cell tc_make_entry(tc_label_key key, tc_u32 slot)
{
    const tc_u64 label = tc_label_of_key(key);
    return tc_make_cell((tc_u64)tc_image_of_key(key) << 34 | label >> 31, label << 33 | slot);
}

TC_INLINE tc_u32 tc_slot_of_entry(tc_cell entry)
{
    return (tc_u32)entry.low;
}

TC_INLINE int tc_fraction_bits(tc_value_format format)
{
    return format.bytes == 4 ? 23 : 52;
}

/* The exponent of infinity and NaN. */
TC_INLINE tc_u32 tc_top_exponent(tc_value_format format)
{
    return format.bytes == 4 ? 0xff : 0x7ff;
}

/* The exponent that a label's weights count from: high enough for their unit to be a double. */
TC_INLINE tc_u32 tc_leading_exponent(tc_value_format format, tc_u32 greatest)
{
    return TC_MAX(greatest, format.bytes == 4 ? 1u : 64u);
}

#if TC_HAS_FP64

/* tc_region, as kernels see it. */
typedef struct tc_region_record {
    tc_s64 image;
    tc_u64 label;
    tc_s64 area;
    tc_s32 x, y, width, height;
    double centroid_x, centroid_y, major_axis, minor_axis, orientation;
    tc_all_moments moments;
} tc_region_record;

/* What a weight of 1 stands for. */
TC_INLINE double tc_weight_unit(tc_label_plan plan, tc_u32 greatest_exponent)
{
    const tc_u32 top = tc_top_exponent(plan.intensity);
    if (!plan.intensity.is_float)
        return 1;
    if (greatest_exponent == top)
        return NAN;
    const int exponent = (int)tc_leading_exponent(plan.intensity, greatest_exponent) - (int)top / 2;
    return ldexp(1.0, exponent + 1 - plan.weight_bits);
}

TC_INLINE void tc_fit_ellipse(tc_region_record *region)
{
    const double *raw = region->moments.raw, *central = region->moments.central;
    const bool massless = raw[0] == 0;
    region->centroid_x = massless ? 0 : raw[TC_M(1, 0)] / raw[0];
    region->centroid_y = massless ? 0 : raw[TC_M(0, 1)] / raw[0];
    const double inverse = massless ? 0 : 1 / raw[0];
    const double xx = central[0] * inverse, xy = central[1] * inverse, yy = central[2] * inverse;
    const double mean = (xx + yy) / 2, spread = sqrt((xx - yy) * (xx - yy) / 4 + xy * xy);
    region->major_axis = mean + spread < 0 ? 0 : 4 * sqrt(mean + spread);
    region->minor_axis = mean - spread < 0 ? 0 : 4 * sqrt(mean - spread);
    region->orientation = atan2(2 * xy + 0.0, yy - xx + 0.0) / 2;
}

TC_INLINE tc_region_record tc_finish_region(tc_label_plan plan, const tc_tally *tally)
{
    tc_region_record region;
    region.image = tc_image_of_key(tally->key);
    region.label = tc_label_of_key(tally->key);
    region.area = (tc_s64)tally->sums[TC_AREA].low;
    region.x = (tc_s32)~tally->maxima[TC_INVERTED_LEFT];
    region.y = (tc_s32)~tally->maxima[TC_INVERTED_TOP];
    region.width = (tc_s32)tally->maxima[TC_RIGHT] - region.x;
    region.height = (tc_s32)tally->maxima[TC_BOTTOM] - region.y;
    region.moments = tc_finish_moments(TC_ADD_INTEGERS, tally->sums,
                                       tc_weight_unit(plan, tally->maxima[TC_EXPONENT]));
    tc_fit_ellipse(&region);
    return region;
}

#endif

#endif
