/* Moving values between the lanes of vectors. */
#ifndef TC_CPU_SHUFFLE_H
#define TC_CPU_SHUFFLE_H

#include "cpu/vector.h"

/* Lane i is lane index[i] of `low` followed by `high`. Meant for indices that are constant after
 * inlining, for which the compiler picks the instructions. */
TC_INLINE tc_vu32 tc_vshuffle_u32(tc_vu32 low, tc_vu32 high, tc_vs32 index)
{
#if defined(__clang__)
    tc_vu32 v = {};
    TC_UNROLL
    for (int i = 0; i < TC_LANES_32; i++)
        v[i] = index[i] < TC_LANES_32 ? low[index[i]] : high[index[i] - TC_LANES_32];
    return v;
#else
    return __builtin_shuffle(low, high, index);
#endif
}

/* Loads TC_LANES_32 pixels of three bytes, one into each lane, whose top byte is then arbitrary.
 * Nothing further is read. */
TC_INLINE tc_vu32 tc_vload_triples(const void *from)
{
    const tc_u8 *bytes = from;
#if TC_X86_LEVEL == 3
    const tc_vs32 order = tc_viota_s32() * 0x03030303 + 0x02020100;
    return (tc_vu32)_mm512_permutexvar_epi8((__m512i)order, (__m512i)tc_vload_first_u8(bytes, 48));
#elif TC_X86_LEVEL == 2
    const tc_vs32 order = (tc_vs32){0, 3, 6, 9, 4, 7, 10, 13} * 0x01010101 + 0x02020100;
    const __m256i halves = _mm256_loadu2_m128i((const __m128i *)(bytes + 8), from);
    return (tc_vu32)_mm256_shuffle_epi8(halves, (__m256i)order);
#else
    const tc_vu64 pairs = {*(const tc_unaligned_u64 *)bytes,
                           *(const tc_unaligned_u64 *)(bytes + 4) >> 16};
    return (tc_vu32)((pairs & UINT32_MAX) | pairs >> 24 << 32);
#endif
}

/* Stores the three low bytes of each lane. Nothing further is written. */
TC_INLINE void tc_vstore_triples(void *to, tc_vu32 v)
{
#if TC_X86_LEVEL >= 2
    const tc_vs32 word = tc_viota_s32();
    const tc_vs32 within_quarter = (((word & 3) == 0) & 0x04020100) |
                                   (((word & 3) == 1) & 0x09080605) |
                                   (((word & 3) == 2) & 0x0e0d0c0a);
    v = TC_X86_BINARY(tc_vu32, shuffle_epi8, v, within_quarter);
    v = tc_vshuffle_u32(v, v, word + word / 3);
    tc_vstore_first_u32(to, v, TC_LANES_32 / 4 * 3);
#else
    const tc_vu64 pairs = ((tc_vu64)v & 0xffffff) | ((tc_vu64)v >> 32 & 0xffffff) << 24;
    *(tc_unaligned_u64 *)to = pairs[0] | pairs[1] << 48;
    *(tc_unaligned_u32 *)((tc_u8 *)to + 8) = (tc_u32)(pairs[1] >> 16);
#endif
}

/* Lane i of words[w] is word w of the 16 bytes at base + offsets[i]: four gathers, at less than the
 * cost of one on most processors. */
TC_INLINE void tc_vgather_quads(const void *base, const tc_s32 *offsets, tc_vu32 words[4])
{
    const tc_u8 *bytes = base;
    tc_vu32 rows[4];
    TC_UNROLL
    for (int i = 0; i < 4; i++) {
#if TC_X86_LEVEL == 3
        __m512i row = _mm512_castsi128_si512(TC_X86_QUARTER(bytes + offsets[i]));
        row = _mm512_inserti32x4(row, TC_X86_QUARTER(bytes + offsets[i + 4]), 1);
        row = _mm512_inserti32x4(row, TC_X86_QUARTER(bytes + offsets[i + 8]), 2);
        rows[i] = (tc_vu32)_mm512_inserti32x4(row, TC_X86_QUARTER(bytes + offsets[i + 12]), 3);
#elif TC_X86_LEVEL == 2
        rows[i] = (tc_vu32)_mm256_loadu2_m128i((const __m128i *)(bytes + offsets[i + 4]),
                                               (const __m128i *)(bytes + offsets[i]));
#else
        rows[i] = tc_vload_u32(bytes + offsets[i]);
#endif
    }
    /* Each 16-byte part of the four rows is transposed. */
    const tc_vs32 lane = tc_viota_s32(), part = lane & ~3;
    const tc_vs32 singles = part + (lane >> 1 & 1) + (lane & 1) * TC_LANES_32;
    const tc_vs32 pairs = part + (lane & 1) + (lane >> 1 & 1) * TC_LANES_32;
    TC_UNROLL
    for (int w = 0; w < 4; w += 2) {
        const tc_vu32 first = tc_vshuffle_u32(rows[0], rows[1], singles + w);
        const tc_vu32 second = tc_vshuffle_u32(rows[2], rows[3], singles + w);
        words[w] = tc_vshuffle_u32(first, second, pairs);
        words[w + 1] = tc_vshuffle_u32(first, second, pairs + 2);
    }
}

/* Leaves in v[0] what `combine`, a function of two such vectors, makes of all the lanes. */
#define TC_FOLD_LANES(v, combine)                                                                 \
    do {                                                                                          \
        TC_UNROLL                                                                                 \
        for (int bytes = TC_VECTOR_BYTES / 2; bytes >= (int)sizeof((v)[0]); bytes /= 2) {         \
            const tc_vu32 words = (tc_vu32)(v);                                                   \
            (v) =                                                                                 \
                combine(v, (typeof(v))(bytes < 4 ? words >> 8 * bytes % 32                        \
                                                 : tc_vshuffle_u32(words, words,                  \
                                                                   tc_viota_s32() ^ bytes / 4))); \
        }                                                                                         \
    } while (0)

/* The sum of the lanes, taken in a fixed order. */
TC_INLINE float tc_vsum_f32(tc_vf32 v)
{
    TC_UNROLL
    for (int flip = TC_LANES_32 / 2; flip > 0; flip /= 2)
        v += (tc_vf32)tc_vshuffle_u32((tc_vu32)v, (tc_vu32)v, tc_viota_s32() ^ flip);
    return v[0];
}

/* x86 packs each 16 bytes on their own, from 2 or 4 sources by turns. This puts them in order. */
TC_INLINE tc_vu8 tc_vsort_packed(tc_vu32 packed, int sources)
{
    const int run = 4 / sources, share = TC_LANES_32 / sources;
    const tc_vs32 word = tc_viota_s32();
    return (tc_vu8)tc_vshuffle_u32(packed, packed,
                                   word % share / run * 4 + word / share * run + word % run);
}

/* The lanes of `low`, then those of `high`, which must all be in 0..255. */
TC_INLINE tc_vu8 tc_vnarrow_u16(tc_vu16 low, tc_vu16 high)
{
#if TC_X86_LEVEL
    return tc_vsort_packed(TC_X86_BINARY(tc_vu32, packus_epi16, low, high), 2);
#else
    return vuzp1q_u8((tc_vu8)low, (tc_vu8)high);
#endif
}

#if TC_X86_LEVEL != 1
/* The same for lanes that are in the range of signed or else unsigned half words. */
TC_INLINE tc_vu8 tc_vnarrow_s32_as_16(tc_vs32 low, tc_vs32 high, bool is_signed)
{
#if TC_X86_LEVEL
    return tc_vsort_packed(is_signed ? TC_X86_BINARY(tc_vu32, packs_epi32, low, high)
                                     : TC_X86_BINARY(tc_vu32, packus_epi32, low, high),
                           2);
#else
    (void)is_signed;
    return (tc_vu8)vuzp1q_u16((tc_vu16)low, (tc_vu16)high);
#endif
}

/* The lanes of four vectors in turn, which must all be in 0..255. */
TC_INLINE tc_vu8 tc_vnarrow_s32_as_u8(tc_vs32 a, tc_vs32 b, tc_vs32 c, tc_vs32 d)
{
#if TC_X86_LEVEL
    const tc_vu32 low = TC_X86_BINARY(tc_vu32, packs_epi32, a, b);
    const tc_vu32 high = TC_X86_BINARY(tc_vu32, packs_epi32, c, d);
    return tc_vsort_packed(TC_X86_BINARY(tc_vu32, packus_epi16, low, high), 4);
#else
    return vuzp1q_u8(tc_vnarrow_s32_as_16(a, b, false), tc_vnarrow_s32_as_16(c, d, false));
#endif
}
#endif

/* Stores TC_LANES_32 half words: the lanes, which must be in 0..65535. */
TC_INLINE void tc_vstore_s32_as_u16(void *to, tc_vs32 v)
{
#if TC_X86_LEVEL == 2
    const __m128i halves = _mm_packus_epi32(TC_HALF_OF(v, 0), TC_HALF_OF(v, 1));
#else
    typedef tc_u16 narrow __attribute__((vector_size(TC_VECTOR_BYTES / 2)));
    const narrow halves = __builtin_convertvector(v, narrow);
#endif
    memcpy(to, &halves, sizeof halves);
}

/* Of every eight bytes, the first four plus the last four. */
TC_INLINE tc_vu16 tc_vadd_quad_pairs(tc_vu8 v)
{
#if TC_X86_LEVEL >= 2
    const tc_vs32 order =
        0x05010400 + (tc_viota_s32() & 1) * 0x02020202 + (tc_viota_s32() & 2) * 0x04040404;
    return (tc_vu16)tc_vdot2_u8(TC_X86_BINARY(tc_vu8, shuffle_epi8, v, order), tc_vsplat_s8(1));
#elif TC_X86_LEVEL
    const __m128i sorted = _mm_shuffle_epi32((__m128i)v, _MM_SHUFFLE(3, 1, 2, 0));
    return (tc_vu16)_mm_unpacklo_epi8(sorted, (__m128i){}) +
           (tc_vu16)_mm_unpackhi_epi8(sorted, (__m128i){});
#else
    const tc_vu8 sorted = (tc_vu8)tc_vshuffle_u32((tc_vu32)v, (tc_vu32)v, (tc_vs32){0, 2, 1, 3});
    return vaddl_u8(vget_low_u8(sorted), vget_high_u8(sorted));
#endif
}

/* Swaps the odd runs of `words` lanes in `a` with the even ones in `b`. */
TC_INLINE void tc_vswap_runs(tc_vu32 *a, tc_vu32 *b, int words)
{
    const tc_vs32 lane = tc_viota_s32(), odd = (lane & words) != 0;
    const tc_vs32 even_runs = lane + (odd & (TC_LANES_32 - words));
    const tc_vu32 old = *a;
    *a = tc_vshuffle_u32(old, *b, even_runs);
    *b = tc_vshuffle_u32(old, *b, even_runs + words);
}

/* Within each four lanes, interleaves the first halves of `a` and `b`, and the second halves. */
TC_INLINE void tc_vinterleave_quads(tc_vu32 *a, tc_vu32 *b)
{
    const tc_vs32 lane = tc_viota_s32();
    const tc_vs32 firsts = (lane & ~3) + (lane & 2) / 2 + (lane & 1) * TC_LANES_32;
    const tc_vu32 old = *a;
    *a = tc_vshuffle_u32(old, *b, firsts);
    *b = tc_vshuffle_u32(old, *b, firsts + 2);
}

/* Transposes a square of values that are one or two words wide, a row to a vector. */
#define TC_DEFINE_TRANSPOSE(T, words)                                     \
    TC_INLINE void tc_vtranspose_##T(tc_v##T *rows)                       \
    {                                                                     \
        enum { SIDE = TC_LANES_32 / (words) };                            \
        tc_vu32 v[SIDE];                                                  \
        TC_UNROLL                                                         \
        for (int i = 0; i < SIDE; i++)                                    \
            v[i] = (tc_vu32)rows[i];                                      \
        TC_UNROLL                                                         \
        for (int stage = 3; stage >= 0; stage--) {                        \
            const int reach = 1 << stage;                                 \
            TC_UNROLL                                                     \
            for (int i = 0; i < SIDE; i++) {                              \
                if (reach >= SIDE || (i & reach))                         \
                    continue;                                             \
                if ((words) == 1 && reach < 4)                            \
                    tc_vinterleave_quads(&v[i], &v[i + reach]);           \
                else                                                      \
                    tc_vswap_runs(&v[i], &v[i + reach], reach * (words)); \
            }                                                             \
        }                                                                 \
        TC_UNROLL                                                         \
        for (int i = 0; i < SIDE; i++)                                    \
            rows[i] = (tc_v##T)v[i];                                      \
    }
TC_DEFINE_TRANSPOSE(f32, 1)
TC_DEFINE_TRANSPOSE(f64, 2)

#endif
