/* Single instructions for results that have a tolerance. The quick functions may be two units in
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
