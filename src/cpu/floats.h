/* Single-precision steps that the compiler would spell with slower instructions. */
#ifndef TC_CPU_FLOATS_H
#define TC_CPU_FLOATS_H

#include "cpu/vector.h"

/* Four floats, at any instruction set. */
typedef float tc_quad __attribute__((vector_size(16), aligned(4), may_alias));

/* Two floats from each of two places. */
TC_INLINE tc_quad tc_load_couples(const float *first, const float *second)
{
    typedef double couples __attribute__((vector_size(16)));
    return (tc_quad)(couples){*(const tc_unaligned_f64 *)first, *(const tc_unaligned_f64 *)second};
}

/* Lanes 0 and 2, or 1 and 3, of each. */
#if defined(__clang__)
#define tc_every_other(a, b, first) \
    __builtin_shufflevector(a, b, first, (first) + 2, (first) + 4, (first) + 6)
#else
typedef int tc_quad_lanes __attribute__((vector_size(16)));
#define tc_every_other(a, b, first) __builtin_shuffle(a, b, (tc_quad_lanes){0, 2, 4, 6} + (first))
#endif

/* Lanes of `yes` where the top bit of `sign` is set, else of `no`. */
TC_INLINE tc_vf32 tc_vselect_by_sign(tc_vs32 sign, tc_vf32 yes, tc_vf32 no)
{
#if TC_X86_LEVEL == 3
    return _mm512_mask_blend_ps(_mm512_movepi32_mask((__m512i)sign), no, yes);
#elif TC_X86_LEVEL == 2
    return _mm256_blendv_ps(no, yes, (__m256)sign);
#else
    return tc_vselect_f32(sign >> 31, yes, no);
#endif
}

#if TC_X86_LEVEL >= 2
/* A root from the processor's estimate, which leaves the divider free. `v` is not subnormal. */
TC_INLINE tc_vf32 tc_vrefined_sqrt_f32(tc_vf32 v, int steps)
{
#if TC_X86_LEVEL == 3
    const tc_vf32 inverse = _mm512_rsqrt14_ps(v + 0x1p-126f);
#else
    const tc_vf32 inverse = _mm256_rsqrt_ps(v + 0x1p-126f);
#endif
    tc_vf32 root = v * inverse;
    for (int i = 0; i < steps; i++)
        root = tc_vmad_f32(tc_vmad_f32(-root, root, v), 0.5f * inverse, root);
    return root;
}
#else
#define tc_vrefined_sqrt_f32(v, steps) tc_vsqrt_f32(v)
#endif

/* At most a unit in the last place off. With AVX-512 the divider takes as long as forty other
 * instructions. */
TC_INLINE tc_vf32 tc_vquick_sqrt_f32(tc_vf32 v)
{
    return TC_X86_LEVEL == 3 ? tc_vrefined_sqrt_f32(v, 1) : tc_vsqrt_f32(v);
}

/* Correctly rounded, for the whole numbers from 0 to 255: two steps from any estimate that x86
 * allows come nearer to those roots than they are to a tie. A loop that takes three roots
 * together is quickest if one of them spares the divider. */
TC_INLINE tc_vf32 tc_vsqrt_of_bytes(tc_vf32 v, bool spare_divider)
{
    return spare_divider || TC_X86_LEVEL == 3 ? tc_vrefined_sqrt_f32(v, 2) : tc_vsqrt_f32(v);
}

/* to[4i + j] += pair[i] * weights[j], fused where the instruction set can. */
TC_INLINE void tc_add_outer_product(float *to, const float pair[2], tc_quad weights)
{
#if TC_X86_LEVEL >= 2
    const __m256 pairs = (__m256)_mm256_set1_epi64x(*(const tc_unaligned_s64 *)pair);
    const __m256 spread = _mm256_permutevar_ps(pairs, _mm256_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1));
    _mm256_storeu_ps(
        to, _mm256_fmadd_ps(spread, _mm256_set_m128(weights, weights), _mm256_loadu_ps(to)));
#else
    const float first = pair[0], second = pair[1];
    *(tc_quad *)to += first * weights;
    *(tc_quad *)(to + 4) += second * weights;
#endif
}

#endif
