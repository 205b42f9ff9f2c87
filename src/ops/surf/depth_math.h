/* Mapping deeper images to 8 bits, and choosing the range of values to map. */
#ifndef TC_OPS_SURF_DEPTH_MATH_H
#define TC_OPS_SURF_DEPTH_MATH_H

#include "gpu/arguments.h"

#define TC_SURF_DEPTH_THREADS 256
#define TC_SURF_VALUES_PER_THREAD 4

/* The types that are mapped, under numbers that kernels know too. */
typedef enum tc_surf_depth {
    TC_SURF_U16,
    TC_SURF_S16,
    TC_SURF_F32,
    TC_SURF_F64,
} tc_surf_depth;

typedef struct tc_surf_format {
    tc_s32 depth, channels;
} tc_surf_format;

/* tc_range, for kernels too. */
typedef struct tc_surf_span {
    float low, high;
} tc_surf_span;

/* The host's pixels may be at any address. */
#if TC_IN_KERNEL
#define TC_SURF_VALUE(T, row, index) (((TC_GLOBAL const T *)(row))[index])
#else
#define TC_SURF_VALUE(T, row, index) \
    (*(T *)memcpy(&(T){0}, (row) + (index) * (tc_s64)sizeof(T), sizeof(T)))
#endif

TC_INLINE float tc_surf_value_at(TC_GLOBAL const tc_u8 *row, tc_s64 index, int depth)
{
    switch (depth) {
    case TC_SURF_U16:
        return TC_SURF_VALUE(tc_u16, row, index);
    case TC_SURF_S16:
        return TC_SURF_VALUE(tc_s16, row, index);
#if TC_HAS_FP64
    case TC_SURF_F64:
        return (float)TC_SURF_VALUE(tc_f64, row, index);
#endif
    default:
        return TC_SURF_VALUE(tc_f32, row, index);
    }
}

/* ---- Mapping ---- */

typedef struct tc_surf_mapping {
    float low, gain;
} tc_surf_mapping;

/* Takes the span to 0..255. Halves cannot overflow when they are subtracted. */
TC_INLINE tc_surf_mapping tc_surf_mapping_of(tc_surf_span span)
{
    const tc_surf_mapping mapping = {span.low, 127.5f / (span.high / 2 - span.low / 2)};
    return mapping;
}

/* NaN becomes 0. */
TC_INLINE tc_u8 tc_surf_level(tc_surf_mapping mapping, float value)
{
    const float scaled = (value - mapping.low) * mapping.gain;
    const float raised = TC_MAX(scaled, 0.0f), clamped = TC_MIN(raised, 255.0f);
    return (tc_u8)tc_round_small(clamped);
}

/* ---- Percentiles of a sample, whose values are keys: integers in the same order ---- */

#define TC_SURF_SAMPLES 16384
#define TC_SURF_NO_KEY 0u

TC_INLINE int tc_surf_sample_count(tc_view view)
{
    return (int)TC_MIN((tc_s64)view.width * view.height, TC_SURF_SAMPLES);
}

/* A sample is one colour of a pixel drawn from its own stretch of the image, at a place that
 * follows no pattern of the image's. It has no key if it is not finite. */
TC_INLINE tc_u32 tc_surf_sample_key(TC_GLOBAL const tc_u8 *base, tc_view view,
                                    tc_surf_format format, int sample)
{
    const tc_u64 pixels = (tc_u64)view.width * (tc_u64)view.height;
    const tc_u32 golden_ratio = 0x9e3779b9u, within = (tc_u32)sample * golden_ratio >> 16;
    const tc_u32 pixel =
        pixels <= TC_SURF_SAMPLES
            ? (tc_u32)sample
            : (tc_u32)(((tc_u64)sample << 16 | within) * pixels / TC_SURF_SAMPLES >> 16);
    const tc_s64 y = pixel / (tc_u32)view.width, x = pixel % (tc_u32)view.width;
    const tc_u32 bits = tc_float_bits(tc_surf_value_at(
        base + (view.offset + y * view.stride),
        x * format.channels + (format.channels > 1 ? sample % 3 : 0), format.depth));
    if ((bits & 0x7f800000u) == 0x7f800000u)
        return TC_SURF_NO_KEY;
    return bits >> 31 ? ~bits : bits | 0x80000000u;
}

TC_INLINE float tc_surf_key_value(tc_u32 key)
{
    return tc_bits_float(key >> 31 ? key & 0x7fffffffu : ~key);
}

/* Finds the keys that have `outliers` others below and above them, a bit at a time from the top. */
typedef struct tc_surf_selection {
    tc_u32 low, high, bit;
    tc_u32 keys, outliers;
} tc_surf_selection;

/* It trims a thousandth from each end. */
TC_INLINE tc_surf_selection tc_surf_start_selection(tc_u32 keys)
{
    const tc_u32 outliers = keys < 100 ? 0 : TC_MAX(keys / 1000, 1u);
    const tc_surf_selection selection = {0, 0, 0x80000000u, keys, outliers};
    return selection;
}

/* How many of the keys reach the trial for `low`, and in the upper 16 bits that for `high`. */
TC_INLINE tc_u32 tc_surf_count_reaches(const tc_surf_selection *selection, const tc_u32 *keys,
                                       int count)
{
    const tc_u32 low = selection->low | selection->bit, high = selection->high | selection->bit;
    tc_u32 reaches = 0;
    for (int i = 0; i < count; i++)
        reaches += (keys[i] >= low ? 1u : 0u) + (keys[i] >= high ? 1u << 16 : 0u);
    return reaches;
}

/* The selection is done when `bit` is 0. If trimming left one value, it starts again without. */
TC_INLINE void tc_surf_settle_bit(tc_surf_selection *selection, tc_u32 reaches)
{
    selection->low |=
        (reaches & 0xffff) >= selection->keys - selection->outliers ? selection->bit : 0;
    selection->high |= reaches >> 16 > selection->outliers ? selection->bit : 0;
    selection->bit >>= 1;
    if (selection->bit == 0 && selection->low == selection->high && selection->outliers > 0) {
        *selection = tc_surf_start_selection(selection->keys);
        selection->outliers = 0;
    }
}

/* A flat image gets a span that reaches to zero, or from zero to one. */
TC_INLINE tc_surf_span tc_surf_selected_span(const tc_surf_selection *selection)
{
    const float low = selection->keys > 0 ? tc_surf_key_value(selection->low) : 0;
    const float high = selection->keys > 0 ? tc_surf_key_value(selection->high) : 0;
    tc_surf_span span = {low, high};
    if (!(low < high)) {
        span.low = TC_MIN(low, 0.0f);
        span.high = low == 0 ? 1.0f : TC_MAX(low, 0.0f);
    }
    return span;
}

#endif
