/* Arithmetic on bits and on packed bytes. Byte 0 of a word is its lowest. */
#ifndef TC_GPU_DIALECT_BITS_H
#define TC_GPU_DIALECT_BITS_H

#if defined(__CUDACC__)
#define tc_count_bits(word) __popc(word)
#define tc_leading_zeros(word) __clz(word)
#define tc_multiply_high_u32(a, b) __umulhi(a, b)
#define tc_multiply_high_u64(a, b) __umul64hi(a, b)
#else
#define tc_count_bits(word) ((int)popcount((tc_u32)(word)))
#define tc_leading_zeros(word) ((int)clz((tc_u32)(word)))
#define tc_multiply_high_u32(a, b) mul_hi((tc_u32)(a), (tc_u32)(b))
#define tc_multiply_high_u64(a, b) mul_hi((tc_u64)(a), (tc_u64)(b))
#endif

TC_INLINE tc_u32 tc_byte(tc_u32 word, int index)
{
    return word >> (8 * index) & 0xff;
}

/* `sum` plus the four products of unsigned bytes. */
TC_INLINE tc_u32 tc_dot4_u8(tc_u32 a, tc_u32 b, tc_u32 sum)
{
#if TC_PTX
    __asm__("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
#else
    TC_UNROLL
    for (int i = 0; i < 4; i++)
        sum += tc_byte(a, i) * tc_byte(b, i);
#endif
    return sum;
}

/* `sum` plus the products of the two 16-bit halves of `weights` with bytes 0 and 1, or 2 and 3. */
TC_INLINE tc_u32 tc_weigh_low_bytes(tc_u32 weights, tc_u32 bytes, tc_u32 sum)
{
#if TC_PTX
    __asm__("dp2a.lo.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
    return sum;
#else
    return sum + (weights & 0xffff) * tc_byte(bytes, 0) + (weights >> 16) * tc_byte(bytes, 1);
#endif
}

TC_INLINE tc_u32 tc_weigh_high_bytes(tc_u32 weights, tc_u32 bytes, tc_u32 sum)
{
#if TC_PTX
    __asm__("dp2a.hi.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
    return sum;
#else
    return tc_weigh_low_bytes(weights, bytes >> 16, sum);
#endif
}

/* Byte i of the result is the byte of high:low whose number, 0 to 7, is nibble i of `selector`. */
TC_INLINE tc_u32 tc_pick_bytes(tc_u32 low, tc_u32 high, tc_u32 selector)
{
    tc_u32 picked = 0;
#if TC_PTX
    __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(selector));
#else
    TC_UNROLL
    for (int i = 0; i < 4; i++) {
        const tc_u32 number = selector >> (4 * i);
        picked |= tc_byte(number & 4 ? high : low, number & 3) << (8 * i);
    }
#endif
    return picked;
}

/* value >> 32, kept from spreading 64-bit arithmetic to what uses it. */
TC_INLINE tc_u32 tc_high_word(tc_u64 value)
{
#if TC_PTX
    tc_u32 high;
    __asm__("{ .reg .b32 low; mov.b64 {low, %0}, %1; }" : "=r"(high) : "l"(value));
    return high;
#else
    return (tc_u32)(value >> 32);
#endif
}

/* The low word of high:low shifted right by 0 to 31 bits: an unaligned word from aligned ones. */
TC_INLINE tc_u32 tc_funnel_right(tc_u32 low, tc_u32 high, tc_u32 bits)
{
#if TC_PTX
    __asm__("shf.r.wrap.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(bits));
    return low;
#else
    return (tc_u32)(((tc_u64)high << 32 | low) >> bits);
#endif
}

/* |a - b| for each of the four unsigned bytes. */
TC_INLINE tc_u32 tc_distance4_u8(tc_u32 a, tc_u32 b)
{
    tc_u32 distances = 0;
#if TC_PTX
    __asm__("vabsdiff4.u32.u32.u32 %0, %1, %2, %0;" : "+r"(distances) : "r"(a), "r"(b));
#else
    TC_UNROLL
    for (int i = 0; i < 4; i++)
        distances |= (tc_u32)abs((int)tc_byte(a, i) - (int)tc_byte(b, i)) << (8 * i);
#endif
    return distances;
}

/* The greater of each pair of unsigned 16-bit halves. */
TC_INLINE tc_u32 tc_max2_u16(tc_u32 a, tc_u32 b)
{
#if TC_PTX >= 90
    __asm__("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
#else
    return (TC_MAX(a, b) & 0xffff0000) | TC_MAX(a & 0xffff, b & 0xffff);
#endif
}

/* Each byte becomes 0x80 if it is not zero. */
TC_INLINE tc_u32 tc_flag_bytes(tc_u32 word)
{
    return (((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word) & 0x80808080;
}

/* Each byte becomes 0xff if it is not zero. */
TC_INLINE tc_u32 tc_fill_bytes(tc_u32 word)
{
#if TC_PTX
    word |= (word & 0x7f7f7f7f) + 0x7f7f7f7f;
    __asm__("prmt.b32 %0, %0, 0, 0xba98;" : "+r"(word)); /* copies each byte's top bit */
    return word;
#else
    return (tc_flag_bytes(word) >> 7) * 0xff;
#endif
}

/* The bits of the double nearest to an integer, which need no fp64. */
TC_INLINE tc_u64 tc_f64_bits_of_s64(tc_s64 value)
{
#if defined(__CUDACC__)
    return (tc_u64)__double_as_longlong((double)value);
#elif TC_HAS_FP64
    return as_ulong((double)value);
#else
    const tc_u64 magnitude = abs(value), zeros = clz(magnitude), normal = magnitude << zeros;
    const tc_u64 kept = normal >> 11, dropped = normal & 0x7ff;
    /* The leading one, and a carry from rounding, add to the exponent. */
    const tc_u64 bits = ((1023 + 62 - zeros) << 52) + kept + (dropped + (kept & 1) > 0x400);
    return value ? (tc_u64)(value < 0) << 63 | bits : 0;
#endif
}

#endif
