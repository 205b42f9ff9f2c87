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

/* Stores a result that no kernel is about to read, so that it does not push inputs out of the
 * cache. */
TC_INLINE void tc_store_streaming(TC_GLOBAL tc_f32x4 *to, tc_f32x4 values)
{
#if TC_PTX
    __asm__ volatile("st.global.cs.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"((tc_u64)to), "f"(values.x),
                     "f"(values.y), "f"(values.z), "f"(values.w));
#else
    *to = values;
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
