/* Arithmetic modulo 2^128 on pairs of words, with the carry flag where it can be reached. */
#ifndef TC_GPU_DIALECT_WIDE_H
#define TC_GPU_DIALECT_WIDE_H

TC_INLINE void tc_add_u128(tc_u64 *high, tc_u64 *low, tc_u64 other_high, tc_u64 other_low)
{
#if TC_PTX
    __asm__("{ .reg .u64 sum; add.cc.u64 sum, %0, %2; addc.u64 %1, %1, %3; mov.u64 %0, sum; }"
            : "+l"(*low), "+l"(*high)
            : "l"(other_low), "l"(other_high));
#else
    *low += other_low;
    *high += other_high + (*low < other_low);
#endif
}

/* Adds other * factor. */
TC_INLINE void tc_add_product_u128(tc_u64 *high, tc_u64 *low, tc_u64 other_high, tc_u64 other_low,
                                   tc_u32 factor)
{
#if TC_PTX
    __asm__("{ .reg .u32 r<4>, a<4>;"
            "  mov.b64 {r0, r1}, %0; mov.b64 {r2, r3}, %1;"
            "  mov.b64 {a0, a1}, %2; mov.b64 {a2, a3}, %3;"
            "  mad.lo.cc.u32 r0, a0, %4, r0; madc.hi.cc.u32 r1, a0, %4, r1;"
            "  madc.lo.cc.u32 r2, a2, %4, r2; madc.hi.u32 r3, a2, %4, r3;"
            "  mad.lo.cc.u32 r1, a1, %4, r1; madc.hi.cc.u32 r2, a1, %4, r2;"
            "  madc.lo.u32 r3, a3, %4, r3;"
            "  mov.b64 %0, {r0, r1}; mov.b64 %1, {r2, r3}; }"
            : "+l"(*low), "+l"(*high)
            : "l"(other_low), "l"(other_high), "r"(factor));
#else
    tc_add_u128(high, low, other_high * factor + tc_multiply_high_u64(other_low, factor),
                other_low * factor);
#endif
}

#endif
