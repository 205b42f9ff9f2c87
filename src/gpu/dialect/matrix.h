/* Products of small half-precision matrices on the matrix units. A kernel that uses them needs
 * another way for devices without TC_HAS_MATRIX_UNITS: emulating them would be slow. */
#ifndef TC_GPU_DIALECT_MATRIX_H
#define TC_GPU_DIALECT_MATRIX_H

#define TC_HAS_MATRIX_UNITS (TC_PTX >= 75)

#if TC_HAS_MATRIX_UNITS
/* Two values rounded to the nearest half-precision ones, in the low and the high half of a word. */
TC_INLINE tc_u32 tc_pack_halves(float low, float high)
{
    tc_u32 pair;
    __asm__("{ .reg .b16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h}; }"
            : "=r"(pair)
            : "f"(low), "f"(high));
    return pair;
}

TC_INLINE tc_f32x2 tc_unpack_halves(tc_u32 pair)
{
    float low, high;
    __asm__("{ .reg .b16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h; }"
            : "=f"(low), "=f"(high)
            : "r"(pair));
    return TC_MAKE2(tc_f32x2, low, high);
}

/* sums += a * b for a whole warp, where a is 16 x 16, b is 16 x 8 and sums is 16 x 8. Products are
 * exact; each sum may be cut short, rather than rounded, to single precision.
 *
 * With row = lane / 4 and k = 2 * (lane % 4), a thread holds these pairs of neighbours:
 *   a.x  a[row][k]       a.z  a[row][k + 8]       b_low   b[k][row]       sums[0]  [row][k]
 *   a.y  a[row + 8][k]   a.w  a[row + 8][k + 8]   b_high  b[k + 8][row]   sums[2]  [row + 8][k] */
TC_INLINE void tc_multiply_halves(float sums[4], tc_u32x4 a, tc_u32 b_low, tc_u32 b_high)
{
    __asm__ volatile(
#if TC_PTX >= 80
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
        "    {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
#else
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
        "    {%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
        "    {%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, %1, %2, %3};"
#endif
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b_low), "r"(b_high));
}
#endif

#endif
