/* Vectors as wide as the instruction set that the file is compiled for.
 *
 * They are the compiler's own vector types, so operators, comparisons (all ones for true), lane
 * subscripts and bit casts need no wrappers. This header adds what C cannot spell. Each function
 * is an intrinsic where there is one, and otherwise the loop that defines it. */
#ifndef TC_CPU_VECTOR_H
#define TC_CPU_VECTOR_H

#include <stddef.h>

#include "core/portable.h"

/* TC_X86(name) is the intrinsic of this width; TC_X86_LEVEL is 1 for SSE2, then AVX2, AVX-512. */
#if defined(__AVX512F__)
#include <immintrin.h>
#define TC_VECTOR_BYTES 64
#define TC_X86_LEVEL 3
#define TC_X86(name) _mm512_##name
typedef __m512i tc_x86_int;
#elif defined(__AVX2__)
#include <immintrin.h>
#define TC_VECTOR_BYTES 32
#define TC_X86_LEVEL 2
#define TC_X86(name) _mm256_##name
typedef __m256i tc_x86_int;
#elif defined(__SSE2__)
#include <emmintrin.h>
#define TC_VECTOR_BYTES 16
#define TC_X86_LEVEL 1
#define TC_X86(name) _mm_##name
typedef __m128i tc_x86_int;
#else
#include <arm_neon.h>
#define TC_VECTOR_BYTES 16
#define TC_X86_LEVEL 0
#endif

#define TC_X86_BINARY(type, name, a, b) ((type)TC_X86(name)((tc_x86_int)(a), (tc_x86_int)(b)))

#define TC_LANES_8 TC_VECTOR_BYTES
#define TC_LANES_16 (TC_VECTOR_BYTES / 2)
#define TC_LANES_32 (TC_VECTOR_BYTES / 4)
#define TC_LANES_64 (TC_VECTOR_BYTES / 8)
#define TC_LANES_OF(vector) ((int)(sizeof(vector) / sizeof((vector)[0])))

/* The first `bytes` at `from`, and zeros after them. Nothing further is read. */
#if TC_X86_LEVEL == 3
#define TC_LOAD_FIRST(vector, from, bytes) \
    ((vector) = (typeof(vector))_mm512_maskz_loadu_epi8(_bzhi_u64(~0ULL, bytes), from))
#define TC_STORE_FIRST(to, vector, bytes) \
    _mm512_mask_storeu_epi8(to, _bzhi_u64(~0ULL, bytes), (__m512i)(vector))
#else
typedef long long tc_vector_words __attribute__((vector_size(TC_VECTOR_BYTES)));

/* The first two words of them, from loads that may overlap. A vector that memcpy has filled cannot
 * be read until its stores have landed. */
TC_INLINE tc_vector_words tc_load_first_words(const tc_u8 *from, size_t bytes)
{
    tc_u64 words[2] = {0, 0};
    tc_u32 halves[2];
    if (bytes >= 8) {
        memcpy(&words[0], from, 8), memcpy(&words[1], from + bytes - 8, 8);
        words[1] = words[1] >> 4 * (16 - bytes) >> 4 * (16 - bytes);
    } else if (bytes >= 4) {
        memcpy(&halves[0], from, 4), memcpy(&halves[1], from + bytes - 4, 4);
        words[0] = halves[0] | (tc_u64)halves[1] << 8 * (bytes - 4);
    } else if (bytes > 0) {
        words[0] = from[0] | (tc_u64)from[bytes / 2] << 8 * (bytes / 2) |
                   (tc_u64)from[bytes - 1] << 8 * (bytes - 1);
    }
    return (tc_vector_words){(long long)words[0], (long long)words[1]};
}

TC_INLINE tc_vector_words tc_load_first_bytes(const tc_u8 *from, size_t bytes)
{
#if TC_VECTOR_BYTES == 32
    if (bytes >= 16) {
        /* The second half is loaded from the end and moved down. Places past 127 give zero. */
        const __m128i places = _mm_set_epi64x(0x7f7e7d7c7b7a7978, 0x7776757473727170);
        const __m128i moved = _mm_add_epi8(places, _mm_set1_epi8((char)(32 - bytes)));
        const __m128i last = _mm_loadu_si128((const __m128i *)(from + bytes - 16));
        return (tc_vector_words)_mm256_set_m128i(_mm_shuffle_epi8(last, moved),
                                                 _mm_loadu_si128((const __m128i *)from));
    }
#endif
    return tc_load_first_words(from, bytes);
}

/* Two copies of one size, which may overlap. That is quicker than a call of memcpy. */
TC_INLINE void tc_store_first_bytes(tc_u8 *to, tc_vector_words vector, size_t bytes)
{
    const tc_u8 *from = (const tc_u8 *)&vector;
    TC_UNROLL
    for (size_t part = TC_VECTOR_BYTES / 2; part > 0; part /= 2) {
        if (bytes >= part) {
            memcpy(to, from, part), memcpy(to + bytes - part, from + bytes - part, part);
            return;
        }
    }
}

#define TC_LOAD_FIRST(vector, from, bytes) \
    ((vector) = (typeof(vector))tc_load_first_bytes(from, bytes))
#define TC_STORE_FIRST(to, vector, bytes) tc_store_first_bytes(to, (tc_vector_words)(vector), bytes)
#endif

/* For each type T (u8, s16, f32, ...), with `mask` the signed type of its width:
 *   tc_vT                     the vector
 *   tc_unaligned_T            a scalar at any address, as a caller's pixels may be
 *   tc_vsplat_T               one value in every lane
 *   tc_vload_T, tc_vstore_T   a whole vector at any address
 *   tc_vload_first_T, tc_vstore_first_T   the first `count` lanes; the others load as zero
 *   tc_vselect_T              lanes of `yes` where `mask` is all ones, else of `no` */
#define TC_VECTOR_TYPE(T, mask)                                                    \
    typedef tc_##T tc_v##T __attribute__((vector_size(TC_VECTOR_BYTES)));          \
    typedef tc_##T tc_unaligned_##T __attribute__((aligned(1), may_alias));        \
    typedef tc_v##T tc_unaligned_v##T __attribute__((aligned(1), may_alias));      \
    TC_INLINE tc_v##T tc_vsplat_##T(tc_##T value)                                  \
    {                                                                              \
        return value - (tc_v##T){};                                                \
    }                                                                              \
    TC_INLINE tc_v##T tc_vload_##T(const void *from)                               \
    {                                                                              \
        return *(const tc_unaligned_v##T *)from;                                   \
    }                                                                              \
    TC_INLINE void tc_vstore_##T(void *to, tc_v##T v)                              \
    {                                                                              \
        *(tc_unaligned_v##T *)to = v;                                              \
    }                                                                              \
    TC_INLINE tc_v##T tc_vload_first_##T(const void *from, size_t count)           \
    {                                                                              \
        tc_v##T v = {};                                                            \
        TC_LOAD_FIRST(v, from, (unsigned)(count * sizeof(tc_##T)));                \
        return v;                                                                  \
    }                                                                              \
    TC_INLINE void tc_vstore_first_##T(void *to, tc_v##T v, size_t count)          \
    {                                                                              \
        TC_STORE_FIRST(to, v, (unsigned)(count * sizeof(tc_##T)));                 \
    }                                                                              \
    TC_INLINE tc_v##T tc_vselect_##T(tc_v##mask chosen, tc_v##T yes, tc_v##T no)   \
    {                                                                              \
        return (tc_v##T)((chosen & (tc_v##mask)yes) | (~chosen & (tc_v##mask)no)); \
    }

TC_VECTOR_TYPE(s8, s8)
TC_VECTOR_TYPE(u8, s8)
TC_VECTOR_TYPE(s16, s16)
TC_VECTOR_TYPE(u16, s16)
TC_VECTOR_TYPE(s32, s32)
TC_VECTOR_TYPE(u32, s32)
TC_VECTOR_TYPE(s64, s64)
TC_VECTOR_TYPE(u64, s64)
TC_VECTOR_TYPE(f32, s32)
TC_VECTOR_TYPE(f64, s64)

/* tc_vmin_T and tc_vmax_T: a < b ? a : b and a > b ? a : b, so `b` wherever either is NaN. */
#define TC_VECTOR_MIN_MAX(T, min_expression, max_expression) \
    TC_INLINE tc_v##T tc_vmin_##T(tc_v##T a, tc_v##T b)      \
    {                                                        \
        return min_expression;                               \
    }                                                        \
    TC_INLINE tc_v##T tc_vmax_##T(tc_v##T a, tc_v##T b)      \
    {                                                        \
        return max_expression;                               \
    }
#define TC_MIN_MAX_BY_SELECT(T, mask)                               \
    TC_VECTOR_MIN_MAX(T, tc_vselect_##T((tc_v##mask)(a < b), a, b), \
                      tc_vselect_##T((tc_v##mask)(a > b), a, b))
#if TC_X86_LEVEL
#define TC_MIN_MAX_NATIVE(T, x86)                                 \
    TC_VECTOR_MIN_MAX(T, TC_X86_BINARY(tc_v##T, min_##x86, a, b), \
                      TC_X86_BINARY(tc_v##T, max_##x86, a, b))
TC_VECTOR_MIN_MAX(f32, TC_X86(min_ps)(a, b), TC_X86(max_ps)(a, b))
TC_VECTOR_MIN_MAX(f64, TC_X86(min_pd)(a, b), TC_X86(max_pd)(a, b))
#else
#define TC_MIN_MAX_NATIVE(T, x86) TC_VECTOR_MIN_MAX(T, vminq_##T(a, b), vmaxq_##T(a, b))
TC_MIN_MAX_BY_SELECT(f32, s32)
TC_MIN_MAX_BY_SELECT(f64, s64)
#endif
TC_MIN_MAX_NATIVE(u8, epu8)
TC_MIN_MAX_NATIVE(s16, epi16)
#if TC_X86_LEVEL == 1
TC_MIN_MAX_BY_SELECT(s8, s8)
TC_MIN_MAX_BY_SELECT(u16, s16)
TC_MIN_MAX_BY_SELECT(s32, s32)
TC_MIN_MAX_BY_SELECT(u32, s32)
#else
TC_MIN_MAX_NATIVE(s8, epi8)
TC_MIN_MAX_NATIVE(u16, epu16)
TC_MIN_MAX_NATIVE(s32, epi32)
TC_MIN_MAX_NATIVE(u32, epu32)
#endif

/* tc_vmagnitude_T: the absolute values of the lanes, taken as signed. */
#if TC_X86_LEVEL >= 2
#define TC_MAGNITUDE_OF(v, T, S, x86) TC_X86(abs_##x86)((tc_x86_int)(v))
#elif TC_X86_LEVEL == 1
#define TC_MAGNITUDE_OF(v, T, S, x86) \
    (((v) ^ (tc_v##T)((tc_v##S)(v) < 0)) - (tc_v##T)((tc_v##S)(v) < 0))
#else
#define TC_MAGNITUDE_OF(v, T, S, x86) vabsq_##S((tc_v##S)(v))
#endif
#define TC_MAGNITUDE(T, S, x86)                        \
    TC_INLINE tc_v##T tc_vmagnitude_##T(tc_v##T v)     \
    {                                                  \
        return (tc_v##T)TC_MAGNITUDE_OF(v, T, S, x86); \
    }
TC_MAGNITUDE(u8, s8, epi8)
TC_MAGNITUDE(u16, s16, epi16)
TC_MAGNITUDE(u32, s32, epi32)

/* tc_vload_S_as_T: one vector's worth of narrower values, widened. */
#if TC_X86_LEVEL >= 2
#if TC_X86_LEVEL == 3
#define TC_X86_HALF(from) _mm256_loadu_si256((const __m256i *)(from))
#define TC_X86_QUARTER(from) _mm_loadu_si128((const __m128i *)(from))
#else
#define TC_X86_HALF(from) _mm_loadu_si128((const __m128i *)(from))
#define TC_X86_QUARTER(from) _mm_loadl_epi64((const __m128i *)(from))
#endif
#define TC_WIDENING_LOAD(S, T, x86, part)                     \
    TC_INLINE tc_v##T tc_vload_##S##_as_##T(const void *from) \
    {                                                         \
        return (tc_v##T)TC_X86(x86)(part(from));              \
    }
#else
#define TC_WIDENING_LOAD(S, T, x86, part)                                                 \
    TC_INLINE tc_v##T tc_vload_##S##_as_##T(const void *from)                             \
    {                                                                                     \
        tc_##S narrow __attribute__((vector_size(16 / sizeof(tc_##T) * sizeof(tc_##S)))); \
        memcpy(&narrow, from, sizeof narrow);                                             \
        return __builtin_convertvector(narrow, tc_v##T);                                  \
    }
#endif
#if TC_X86_LEVEL == 1
/* The compiler takes five instructions for this. */
TC_INLINE tc_vu16 tc_vload_u8_as_u16(const void *from)
{
    return (tc_vu16)_mm_unpacklo_epi8(_mm_loadl_epi64(from), (__m128i){});
}
#else
TC_WIDENING_LOAD(u8, u16, cvtepu8_epi16, TC_X86_HALF)
#endif
TC_WIDENING_LOAD(s8, s16, cvtepi8_epi16, TC_X86_HALF)
TC_WIDENING_LOAD(u8, s32, cvtepu8_epi32, TC_X86_QUARTER)
TC_WIDENING_LOAD(s8, s32, cvtepi8_epi32, TC_X86_QUARTER)
TC_WIDENING_LOAD(u16, s32, cvtepu16_epi32, TC_X86_HALF)
TC_WIDENING_LOAD(s16, s32, cvtepi16_epi32, TC_X86_HALF)
TC_WIDENING_LOAD(u16, u64, cvtepu16_epi64, TC_X86_QUARTER)
TC_WIDENING_LOAD(s16, s64, cvtepi16_epi64, TC_X86_QUARTER)
TC_WIDENING_LOAD(u32, u64, cvtepu32_epi64, TC_X86_HALF)
TC_WIDENING_LOAD(s32, f64, cvtepi32_pd, TC_X86_HALF)
#if TC_X86_LEVEL == 3
#define TC_X86_HALF_FLOATS(from) _mm256_castsi256_ps(TC_X86_HALF(from))
#else
#define TC_X86_HALF_FLOATS(from) _mm_castsi128_ps(TC_X86_HALF(from))
#endif
TC_WIDENING_LOAD(f32, f64, cvtps_pd, TC_X86_HALF_FLOATS)

TC_INLINE tc_vu64 tc_vload_u8_as_u64(const void *from)
{
    tc_u64 bytes = 0;
    memcpy(&bytes, from, TC_LANES_64);
#if TC_X86_LEVEL >= 2
    return (tc_vu64)TC_X86(cvtepu8_epi64)(_mm_cvtsi64_si128((long long)bytes));
#else
    return (tc_vu64){bytes & 0xff, bytes >> 8};
#endif
}

/* 0, 1, 2, ... */
TC_INLINE tc_vs32 tc_viota_s32(void)
{
    static const tc_s32 lanes[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return tc_vload_s32(lanes);
}

TC_INLINE tc_vu8 tc_viota_u8(void)
{
    return (tc_vu8)(tc_viota_s32() * 0x04040404 + 0x03020100);
}

TC_INLINE tc_vf32 tc_vabs_f32(tc_vf32 v)
{
    return (tc_vf32)((tc_vs32)v & INT32_MAX);
}

TC_INLINE tc_vf32 tc_vsqrt_f32(tc_vf32 v)
{
#if TC_X86_LEVEL
    return TC_X86(sqrt_ps)(v);
#else
    return vsqrtq_f32(v);
#endif
}

/* a * b + c, fused where the instruction set can: only for results that have a tolerance. */
TC_INLINE tc_vf32 tc_vmad_f32(tc_vf32 a, tc_vf32 b, tc_vf32 c)
{
#if TC_X86_LEVEL >= 2
    return TC_X86(fmadd_ps)(a, b, c);
#elif TC_X86_LEVEL == 1
    return a * b + c;
#else
    return vfmaq_f32(c, a, b);
#endif
}

TC_INLINE tc_vf64 tc_vmad_f64(tc_vf64 a, tc_vf64 b, tc_vf64 c)
{
#if TC_X86_LEVEL >= 2
    return TC_X86(fmadd_pd)(a, b, c);
#elif TC_X86_LEVEL == 1
    return a * b + c;
#else
    return vfmaq_f64(c, a, b);
#endif
}

TC_INLINE tc_vf32 tc_vconvert_f32(tc_vs32 v)
{
    return __builtin_convertvector(v, tc_vf32);
}

TC_INLINE tc_vf64 tc_vconvert_f64(tc_vs64 v)
{
#if TC_X86_LEVEL == 1 || TC_X86_LEVEL == 2
    /* Each half becomes the low bits of a double; only the last addition rounds. */
    const tc_vu64 low = ((tc_vu64)v & UINT32_MAX) | (tc_vu64)tc_vsplat_f64(0x1p52);
    const tc_vu64 high = ((tc_vu64)v >> 32) ^ (tc_vu64)tc_vsplat_f64(0x1p84 + 0x1p63);
    return ((tc_vf64)high - (0x1p84 + 0x1p63 + 0x1p52)) + (tc_vf64)low;
#else
    return __builtin_convertvector(v, tc_vf64);
#endif
}

/* Towards zero. */
TC_INLINE tc_vs32 tc_vtruncate_s32(tc_vf32 v)
{
    return __builtin_convertvector(v, tc_vs32);
}

/* To the nearest, ties to even. */
TC_INLINE tc_vs32 tc_vround_s32(tc_vf32 v)
{
#if TC_X86_LEVEL
    return (tc_vs32)TC_X86(cvtps_epi32)(v);
#else
    return vcvtnq_s32_f32(v);
#endif
}

/* Lane i is a[2i] * b[2i] + a[2i + 1] * b[2i + 1]. */
TC_INLINE tc_vs32 tc_vdot2_s16(tc_vs16 a, tc_vs16 b)
{
#if TC_X86_LEVEL
    return TC_X86_BINARY(tc_vs32, madd_epi16, a, b);
#else
    return vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
#endif
}

/* The same for unsigned times signed bytes. Each sum must fit 16 signed bits. */
TC_INLINE tc_vs16 tc_vdot2_u8(tc_vu8 a, tc_vs8 b)
{
#if TC_X86_LEVEL >= 2
    return TC_X86_BINARY(tc_vs16, maddubs_epi16, a, b);
#else
    const tc_vs16 even = (tc_vs16)((tc_vu16)b << 8) >> 8, odd = (tc_vs16)b >> 8;
    return (tc_vs16)((tc_vu16)a & 0xff) * even + (tc_vs16)((tc_vu16)a >> 8) * odd;
#endif
}

/* Lane i is the sum of bytes 8i to 8i + 7. */
TC_INLINE tc_vu64 tc_vsum8_u8(tc_vu8 v)
{
#if TC_X86_LEVEL
    return TC_X86_BINARY(tc_vu64, sad_epu8, v, (tc_vu8){});
#else
    return vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(v)));
#endif
}

/* Every second word of two vectors' worth, from the first. */
TC_INLINE tc_vu32 tc_vload_even_u32(const tc_u32 *from)
{
    const tc_vf32 low = tc_vload_f32(from), high = tc_vload_f32(from + TC_LANES_32);
#if TC_X86_LEVEL == 3
    return (tc_vu32)_mm512_permutex2var_ps(low, (__m512i)(tc_viota_s32() * 2), high);
#elif TC_X86_LEVEL == 2
    return (tc_vu32)_mm256_permute4x64_epi64((__m256i)_mm256_shuffle_ps(low, high, 0x88), 0xd8);
#elif TC_X86_LEVEL == 1
    return (tc_vu32)_mm_shuffle_ps(low, high, 0x88);
#else
    return (tc_vu32)vuzp1q_f32(low, high);
#endif
}

/* Lane i is the four bytes at base + scale * index[i], for a constant scale of 1, 2, 4 or 8. */
#if TC_X86_LEVEL == 3
#define tc_vgather_s32(base, index, scale) \
    ((tc_vs32)_mm512_i32gather_epi32((__m512i)(index), base, scale))
#elif TC_X86_LEVEL == 2
#define tc_vgather_s32(base, index, scale) \
    ((tc_vs32)_mm256_i32gather_epi32((const int *)(base), (__m256i)(index), scale))
#else
TC_INLINE tc_vs32 tc_vgather_s32(const void *base, tc_vs32 index, ptrdiff_t scale)
{
    tc_vs32 v = {};
    TC_UNROLL
    for (int i = 0; i < TC_LANES_32; i++)
        v[i] = *(const tc_unaligned_s32 *)((const char *)base + scale * index[i]);
    return v;
}
#endif

/* to[i] = base[indices[i]], for whole vectors of indices. Where there are many, plain loads are
 * quicker than the gathers of AVX2, above all on AMD's processors. */
TC_INLINE void tc_gather_words(const tc_u32 *base, const tc_s32 *indices, size_t vectors,
                               tc_u32 *restrict to)
{
    for (size_t first = 0; first < vectors * TC_LANES_32; first += TC_LANES_32) {
#if TC_X86_LEVEL == 2
        /* A broadcast from memory is just a load. */
        __m256i words = _mm256_set1_epi32((int)base[indices[first]]);
#define TC_BLEND_WORD(i) \
    words = _mm256_blend_epi32(words, _mm256_set1_epi32((int)base[indices[first + (i)]]), 1 << (i))
        TC_BLEND_WORD(1), TC_BLEND_WORD(2), TC_BLEND_WORD(3), TC_BLEND_WORD(4);
        TC_BLEND_WORD(5), TC_BLEND_WORD(6), TC_BLEND_WORD(7);
        tc_vstore_u32(to + first, (tc_vu32)words);
#elif TC_X86_LEVEL == 3
        tc_vstore_s32(to + first, tc_vgather_s32(base, tc_vload_s32(indices + first), 4));
#else
        TC_UNROLL
        for (size_t i = first; i < first + TC_LANES_32; i++)
            to[i] = base[indices[i]];
#endif
    }
}

/* Bit i is set if lane i of a comparison's result is true. */
TC_INLINE tc_u32 tc_vmask_bits_32(tc_vs32 mask)
{
#if TC_X86_LEVEL == 3
    return _mm512_movepi32_mask((__m512i)mask);
#elif TC_X86_LEVEL
    return (tc_u32)TC_X86(movemask_ps)((tc_vf32)mask);
#else
    return vaddvq_u32((tc_vu32)mask & (tc_vu32){1, 2, 4, 8});
#endif
}

TC_INLINE tc_u64 tc_vmask_bits_8(tc_vs8 mask)
{
#if TC_X86_LEVEL == 3
    return _mm512_movepi8_mask((__m512i)mask);
#elif TC_X86_LEVEL
    return (tc_u32)TC_X86(movemask_epi8)((tc_x86_int)mask);
#else
    const tc_vu64 bits = tc_vsum8_u8((tc_vu8)((tc_vu64)mask & 0x8040201008040201));
    return bits[0] | bits[1] << 8;
#endif
}

/* Stores TC_LANES_32 bytes: the lanes, which must be in 0..255. */
TC_INLINE void tc_vstore_s32_as_u8(void *to, tc_vs32 v)
{
#if TC_X86_LEVEL == 2
    const __m128i words = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)v),
                                          _mm256_extracti128_si256((__m256i)v, 1));
    const __m128i bytes = _mm_packus_epi16(words, words);
#elif TC_X86_LEVEL == 1
    const __m128i words = _mm_packs_epi32((__m128i)v, (__m128i)v);
    const __m128i bytes = _mm_packus_epi16(words, words);
#else
    typedef tc_u8 narrow __attribute__((vector_size(TC_LANES_32)));
    const narrow bytes = __builtin_convertvector(v, narrow);
#endif
    memcpy(to, &bytes, TC_LANES_32);
}

/* Lane i is the product of the low 32 bits of a[i] and of b[i]. */
TC_INLINE tc_vu64 tc_vmultiply_low_u32(tc_vu64 a, tc_vu64 b)
{
#if TC_X86_LEVEL
    return TC_X86_BINARY(tc_vu64, mul_epu32, a, b);
#else
    return vmull_u32(vmovn_u64(a), vmovn_u64(b));
#endif
}

/* tc_vwiden_S_as_T: the lanes of the first (0) or second (1) half of a vector, widened. */
#if TC_X86_LEVEL == 3
#define TC_HALF_OF(v, half) \
    ((half) ? _mm512_extracti64x4_epi64((__m512i)(v), 1) : _mm512_castsi512_si256((__m512i)(v)))
#define TC_AS_HALF_FLOATS _mm256_castsi256_ps
#elif TC_X86_LEVEL == 2
#define TC_HALF_OF(v, half) \
    ((half) ? _mm256_extracti128_si256((__m256i)(v), 1) : _mm256_castsi256_si128((__m256i)(v)))
#define TC_AS_HALF_FLOATS _mm_castsi128_ps
#elif TC_X86_LEVEL == 1
#define TC_HALF_OF(v, half) ((half) ? _mm_unpackhi_epi64((__m128i)(v), (__m128i)(v)) : (__m128i)(v))
#define TC_AS_HALF_FLOATS _mm_castsi128_ps
#endif

TC_INLINE tc_vs32 tc_vwiden_s16_as_s32(tc_vs16 v, int half)
{
#if TC_X86_LEVEL >= 2
    return (tc_vs32)TC_X86(cvtepi16_epi32)(TC_HALF_OF(v, half));
#elif TC_X86_LEVEL == 1
    return (half ? TC_X86_BINARY(tc_vs32, unpackhi_epi16, v, v)
                 : TC_X86_BINARY(tc_vs32, unpacklo_epi16, v, v)) >>
           16;
#else
    return half ? vmovl_high_s16(v) : vmovl_s16(vget_low_s16(v));
#endif
}

TC_INLINE tc_vf64 tc_vwiden_s32_as_f64(tc_vs32 v, int half)
{
#if TC_X86_LEVEL
    return TC_X86(cvtepi32_pd)(TC_HALF_OF(v, half));
#else
    return vcvtq_f64_s64(half ? vmovl_high_s32(v) : vmovl_s32(vget_low_s32(v)));
#endif
}

TC_INLINE tc_vf64 tc_vwiden_f32_as_f64(tc_vf32 v, int half)
{
#if TC_X86_LEVEL
    return TC_X86(cvtps_pd)(TC_AS_HALF_FLOATS(TC_HALF_OF(v, half)));
#else
    return half ? vcvt_high_f64_f32(v) : vcvt_f64_f32(vget_low_f32(v));
#endif
}

/* Lane i is from[index[i]]. It reads half a vector's bytes, and each index must be among them. */
TC_INLINE tc_vu8 tc_vspread_u8(const void *from, tc_vu8 index)
{
#if TC_X86_LEVEL == 3
    const __m512i bytes = _mm512_castsi256_si512(TC_X86_HALF(from));
    return (tc_vu8)_mm512_permutexvar_epi8((__m512i)index, bytes);
#elif TC_X86_LEVEL == 2
    return TC_X86_BINARY(tc_vu8, shuffle_epi8, _mm256_broadcastsi128_si256(TC_X86_HALF(from)),
                         index);
#elif TC_X86_LEVEL == 1
    tc_vu8 v = {};
    for (int i = 0; i < TC_LANES_8; i++)
        v[i] = ((const tc_u8 *)from)[index[i]];
    return v;
#else
    return vqtbl1q_u8(vcombine_u8(vld1_u8(from), vdup_n_u8(0)), index);
#endif
}

/* The sum of the lanes, in an order that depends only on the instruction set. */
TC_INLINE double tc_vsum_f64(tc_vf64 v)
{
#if TC_X86_LEVEL == 3
    return _mm512_reduce_add_pd(v);
#elif TC_X86_LEVEL == 2
    const __m128d halves = _mm256_castpd256_pd128(v) + _mm256_extractf128_pd(v, 1);
    return halves[0] + halves[1];
#else
    return v[0] + v[1];
#endif
}

/* Start to fetch the cache line `ahead` bytes on, which may be outside any image: into the first
 * level, or for a line that is not needed soon into the second. */
TC_INLINE void tc_prefetch(const void *from, ptrdiff_t ahead)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the image
    __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)ahead));
}

TC_INLINE void tc_prefetch_far(const void *from, ptrdiff_t ahead)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the image
    __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)ahead), 0, 2);
}

/* For a line that is about to be written. Where the instruction set allows, this takes the line
 * from the other cores that hold it, which the store would otherwise wait for. */
TC_INLINE void tc_prefetch_output(const void *from, ptrdiff_t ahead)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the image
    __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)ahead), 1);
}

#endif
