/* The tally of a run: pixels of one label that follow each other along a row or a column. */
#ifndef TC_OPS_MOMENTS_RUNS_H
#define TC_OPS_MOMENTS_RUNS_H

#include "ops/moments/tally.h"

/* The longest runs whose sums fit 64 bits. */
#define TC_MAX_WEIGHTED_RUN 128
#define TC_MAX_PLAIN_RUN 32768

/* A float's weight is summed as two digits, the lower of this many bits. */
#define TC_DIGIT_BITS 31
#define TC_MAX_WEIGHT_BITS (2 * TC_DIGIT_BITS)

typedef struct tc_run {
    tc_u32 x, y, length;
    int axis;
    TC_GLOBAL const tc_u8 *intensity; /* of its first pixel */
    tc_s64 step;                      /* in bytes, to the next pixel's */
} tc_run;

/* Only the host meets values that are not aligned. */
#if TC_IN_KERNEL
#define TC_READ(T, at) (*(TC_GLOBAL const tc_##T *)(at))
#else
#define TC_READ(T, at) (*(const tc_##T *)memcpy(&(tc_##T){0}, at, sizeof(tc_##T)))
#endif

TC_INLINE tc_u64 tc_read_bits(TC_GLOBAL const tc_u8 *at, int bytes)
{
    return bytes == 4   ? TC_READ(u32, at)
           : bytes == 1 ? *at
           : bytes == 2 ? TC_READ(u16, at)
                        : TC_READ(u64, at);
}

TC_INLINE tc_u64 tc_sign_bit(tc_value_format format)
{
    return (tc_u64)format.is_signed << (8 * format.bytes - 1);
}

/* 0 for the background, which negative labels are part of. */
TC_INLINE tc_u64 tc_read_label(TC_GLOBAL const tc_u8 *at, tc_value_format format)
{
    const tc_u64 bits = tc_read_bits(at, format.bytes);
    return bits & tc_sign_bit(format) ? 0 : bits;
}

TC_INLINE tc_u32 tc_exponent_of(tc_value_format format, tc_u64 bits)
{
    return (tc_u32)(bits >> tc_fraction_bits(format)) & tc_top_exponent(format);
}

TC_INLINE tc_s64 tc_weight_of_float(tc_label_plan plan, tc_u64 bits, tc_u32 leading_exponent)
{
    const tc_u32 exponent = tc_exponent_of(plan.intensity, bits);
    const tc_u64 significand =
        (bits << (63 - tc_fraction_bits(plan.intensity)) << 1 >> 1) | (tc_u64)(exponent != 0) << 63;
    const tc_u32 dropped = 64 - (tc_u32)plan.weight_bits + leading_exponent - TC_MAX(exponent, 1u);
    const tc_s64 magnitude = (tc_s64)(significand >> 1 >> TC_MIN(dropped - 1, 63u));
    const tc_s64 negative = -(tc_s64)((bits & tc_sign_bit(plan.intensity)) != 0);
    return (magnitude ^ negative) - negative;
}

/* After a run's weights, last first, sums[p] is the total of weight * C(index, p). */
TC_INLINE void tc_step_back(tc_s64 *sums, tc_s64 weight)
{
    sums[3] += sums[2], sums[2] += sums[1], sums[1] += sums[0], sums[0] += weight;
}

TC_INLINE tc_cell tc_power_sum(const tc_s64 *sums, int p)
{
    return tc_integer_cell(p < 2    ? sums[p]
                           : p == 2 ? 2 * sums[2] + sums[1]
                                    : 6 * (sums[3] + sums[2]) + sums[1]);
}

/* Each of these sets line[p] to the sum of weight * index^p. */
TC_INLINE void tc_sum_plain_run(tc_u64 length, tc_cell *line)
{
    const tc_u64 triangle = length * (length - 1) / 2;
    line[0] = tc_make_cell(0, length);
    line[1] = tc_make_cell(0, triangle);
    line[2] = tc_make_cell(0, triangle * (2 * length - 1) / 3);
    line[3] = tc_make_cell(0, triangle * triangle);
}

TC_INLINE void tc_sum_integer_run(tc_value_format format, tc_run run, tc_cell *line)
{
    const tc_u64 sign = tc_sign_bit(format);
    tc_s64 sums[] = {0, 0, 0, 0};
    for (tc_s64 i = (tc_s64)run.length - 1; i >= 0; i--)
        tc_step_back(
            sums,
            (tc_s64)((tc_read_bits(run.intensity + i * run.step, format.bytes) ^ sign) - sign));
    TC_UNROLL
    for (int p = 0; p <= TC_MAX_ORDER; p++)
        line[p] = tc_power_sum(sums, p);
}

TC_INLINE void tc_sum_float_run(tc_label_plan plan, tc_run run, tc_u32 greatest_exponent,
                                tc_cell *line)
{
    const tc_u32 leading = tc_leading_exponent(plan.intensity, greatest_exponent);
    tc_s64 low[] = {0, 0, 0, 0}, high[] = {0, 0, 0, 0};
    for (tc_s64 i = (tc_s64)run.length - 1; i >= 0; i--) {
        const tc_u64 bits = tc_read_bits(run.intensity + i * run.step, plan.intensity.bytes);
        const tc_s64 weight = tc_weight_of_float(plan, bits, leading);
        tc_step_back(low, weight & (((tc_s64)1 << TC_DIGIT_BITS) - 1));
        tc_step_back(high, weight >> TC_DIGIT_BITS);
    }
    TC_UNROLL
    for (int p = 0; p <= TC_MAX_ORDER; p++)
        line[p] = tc_add_multiple(TC_ADD_INTEGERS, tc_power_sum(low, p), tc_power_sum(high, p),
                                  1u << TC_DIGIT_BITS);
}

TC_INLINE tc_u32 tc_survey_run(tc_value_format format, tc_run run)
{
    tc_u32 greatest = 0;
    for (tc_s64 i = 0; i < run.length; i++) {
        const tc_u32 exponent =
            tc_exponent_of(format, tc_read_bits(run.intensity + i * run.step, format.bytes));
        greatest = TC_MAX(greatest, exponent);
    }
    return greatest;
}

/* `greatest_exponent` is the label's, once floats have been surveyed. */
TC_INLINE tc_tally tc_tally_run(tc_label_plan plan, tc_label_key key, tc_run run,
                                tc_u32 greatest_exponent)
{
    tc_tally tally = {{{0, 0}}, {0}, {{0}}};
    tally.key = key;
    if (plan.surveying) {
        tally.maxima[TC_EXPONENT] = tc_survey_run(plan.intensity, run);
        return tally;
    }
    tc_cell line[TC_MAX_ORDER + 1];
    if (plan.intensity.is_float)
        tc_sum_float_run(plan, run, greatest_exponent, line);
    else if (plan.intensity.bytes)
        tc_sum_integer_run(plan.intensity, run, line);
    else
        tc_sum_plain_run(run.length, line);
    TC_UNROLL
    for (int p = 0; p <= TC_MAX_ORDER; p++)
        tally.sums[TC_M_ALONG(run.axis, p, 0)] = line[p];
    const bool along_x = run.axis == TC_X_AXIS;
    tc_shift_cells(TC_ADD_INTEGERS, tally.sums, run.axis, along_x ? run.x : run.y);
    TC_FOR_EACH_MOMENT(along, across)
    {
        if (across > 0)
            tally.sums[TC_M_ALONG(run.axis, along, across)] =
                tc_scale_cell(TC_ADD_INTEGERS, tally.sums[TC_M_ALONG(run.axis, along, across - 1)],
                              along_x ? run.y : run.x);
    }
    tally.sums[TC_AREA] = tc_make_cell(0, run.length);
    tally.maxima[TC_INVERTED_LEFT] = ~run.x;
    tally.maxima[TC_INVERTED_TOP] = ~run.y;
    tally.maxima[TC_RIGHT] = run.x + (along_x ? run.length : 1);
    tally.maxima[TC_BOTTOM] = run.y + (along_x ? 1 : run.length);
    return tally;
}

#endif
