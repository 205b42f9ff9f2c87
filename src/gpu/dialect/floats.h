/* Single instructions on floats. The quick functions may be two units in
 * the last place off, and treat subnormal numbers as zero. */
#ifndef TC_GPU_DIALECT_FLOATS_H
#define TC_GPU_DIALECT_FLOATS_H

TC_INLINE float tc_quick_sqrt(float value)
{
#if TC_PTX
    __asm__("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return tc_sqrt(value);
#endif
}

TC_INLINE float tc_quick_reciprocal(float value)
{
#if TC_PTX
    __asm__("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return 1.0f / value;
#endif
}

/* Whole numbers from 0 up to this are spaced as evenly as the doubles that have their bits. So one
 * addition of doubles can stand for two of words, which pays on a device with quick_fp64. */
#define TC_EVEN_DOUBLES ((tc_s64)1 << 53)

/* value + step, where the step, the value and the sum are each smaller than TC_EVEN_DOUBLES, and
 * only the step may be negative. */
TC_INLINE tc_s64 tc_add_as_doubles(tc_s64 value, tc_s64 step)
{
#if TC_PTX
    const tc_u64 signed_magnitude = step < 0 ? (tc_u64)-step | (tc_u64)1 << 63 : (tc_u64)step;
    __asm__("{ .reg .f64 v, s; mov.b64 v, %0; mov.b64 s, %1; add.rn.f64 v, v, s; mov.b64 %0, v; }"
            : "+l"(value)
            : "l"(signed_magnitude));
    return value;
#else
    return value + step;
#endif
}

/* a + b, clamped to [0, 1]. */
TC_INLINE float tc_add_saturated(float a, float b)
{
#if TC_PTX
    __asm__("add.rn.sat.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return clamp(a + b, 0.0f, 1.0f);
#endif
}

#endif
