/* Picking bytes and words of a row by numbers that are known only at run time. SSE2 cannot. */
#ifndef TC_CPU_LOOKUP_H
#define TC_CPU_LOOKUP_H

#include "cpu/shuffle.h"

#define TC_HAS_LOOKUP (TC_X86_LEVEL != 1)
/* Each part of a vector is picked from one or more windows of its own length, side by side. */
#define TC_LOOKUP_PARTS (TC_X86_LEVEL == 2 ? 2 : 1)
#define TC_LOOKUP_BYTES (TC_VECTOR_BYTES / TC_LOOKUP_PARTS)
#define TC_MAX_LOOKUP_WINDOWS (TC_X86_LEVEL == 2 ? 1 : 2)
/* The shortest row that may be looked up in. */
#define TC_MIN_LOOKUP_ROW (TC_X86_LEVEL == 3 ? 1 : TC_MAX_LOOKUP_WINDOWS * TC_LOOKUP_BYTES)

/* A place that gives zero. With `has_zeros`, all odd bytes have it; otherwise none has. */
#define TC_LOOKUP_ZERO 0x80

/* Byte i is byte places[i] of the windows that begin at its part's offset. They lie within the
 * row's `bytes`, or else begin with it. */
TC_INLINE tc_vu8 tc_vlook_up(const char *row, size_t bytes, const int *offsets, int windows,
                             tc_vu8 places, bool has_zeros)
{
    row += offsets[0];
#if TC_X86_LEVEL == 3
    const __mmask64 kept = has_zeros ? 0x5555555555555555 : ~0ULL;
    const __m512i low = (__m512i)tc_vload_first_u8(row, TC_MIN(bytes, 64));
    if (windows == 1)
        return (tc_vu8)_mm512_maskz_permutexvar_epi8(kept, (__m512i)places, low);
    const __m512i high = (__m512i)tc_vload_first_u8(row + 64, TC_CLAMP(bytes, 64, 128) - 64);
    return (tc_vu8)_mm512_maskz_permutex2var_epi8(kept, low, (__m512i)places, high);
#elif TC_X86_LEVEL == 2
    (void)bytes, (void)windows, (void)has_zeros;
    const __m256i parts =
        _mm256_loadu2_m128i((const __m128i *)(row - offsets[0] + offsets[1]), (const __m128i *)row);
    return TC_X86_BINARY(tc_vu8, shuffle_epi8, parts, places);
#elif TC_X86_LEVEL == 1
    (void)row, (void)bytes, (void)windows, (void)has_zeros;
    return places;
#else
    (void)bytes, (void)has_zeros;
    return windows == 1
               ? vqtbl1q_u8(tc_vload_u8(row), places)
               : vqtbl2q_u8((uint8x16x2_t){{tc_vload_u8(row), tc_vload_u8(row + 16)}}, places);
#endif
}

/* Lane i is lane places[i] of `low` followed by `high`, counted modulo their length. */
TC_INLINE tc_vu32 tc_vlook_up_words(tc_vu32 low, tc_vu32 high, tc_vs32 places)
{
#if TC_X86_LEVEL == 3
    return (tc_vu32)_mm512_permutex2var_epi32((__m512i)low, (__m512i)places, (__m512i)high);
#elif TC_X86_LEVEL == 2
    if (__builtin_constant_p(places[0])) /* the compiler then finds shorter shuffles */
        return tc_vshuffle_u32(low, high, places);
    return (tc_vu32)_mm256_blendv_ps(_mm256_permutevar8x32_ps((__m256)low, (__m256i)places),
                                     _mm256_permutevar8x32_ps((__m256)high, (__m256i)places),
                                     (__m256)((tc_vu32)places << 28));
#else
    return tc_vshuffle_u32(low, high, places & (2 * TC_LANES_32 - 1));
#endif
}

#endif
