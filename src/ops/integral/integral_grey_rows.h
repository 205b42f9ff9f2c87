/* Quicker CPU rows for the commonest table: 32-bit sums of one channel of bytes. A row is the one
 * above it plus the running totals of its own bytes, which AVX2 multiplies quicker than it
 * shuffles. */
#ifndef TC_OPS_INTEGRAL_GREY_ROWS_H
#define TC_OPS_INTEGRAL_GREY_ROWS_H

#include "cpu/ahead.h"
#include "cpu/shuffle.h"
#include "ops/integral/integral_rows.h"

/* For a job whose sums have 32 bits. */
TC_INLINE bool has_grey_rows(const tc_integral_job *job)
{
    return TC_X86_LEVEL == 2 && job->src.images->channels == 1 && job->term == TC_TERM_VALUE &&
           job->entry == TC_ENTRY_SUM;
}

/* Lane i is the sum of bytes 0 to i. */
TC_INLINE tc_vu32 scan_bytes(const tc_u8 *bytes)
{
    const tc_vs8 byte = (tc_vs8)(tc_viota_u8() % 4), lane = (tc_vs8)(tc_viota_u8() / 4);
    tc_vs16 pairs = {};
    TC_UNROLL
    for (int first = 0; first < TC_LANES_32; first += 4) {
        const tc_vu32 word = tc_vsplat_u32(*(const tc_unaligned_u32 *)(bytes + first));
        pairs += tc_vdot2_u8((tc_vu8)word, (byte + (tc_s8)first <= lane) & 1);
    }
    return (tc_vu32)tc_vdot2_s16(pairs, tc_vsplat_s16(1));
}

/* Writes the band's rows after its first. */
TC_INLINE void write_grey_rows(tc_integral_band band, size_t count)
{
    const ptrdiff_t ahead =
        tc_bytes_ahead((ptrdiff_t)count, band.src_stride, TC_INTEGRAL_SOURCE_LOOKAHEAD);
    for (int64_t y = 1; y < band.rows; y++) {
        const tc_u8 *row = band.src + y * band.src_stride;
        const tc_unaligned_u32 *above =
            (tc_unaligned_u32 *)(band.dst + (y - 1) * band.dst_stride) + 1;
        tc_unaligned_u32 *entries = (tc_unaligned_u32 *)(band.dst + y * band.dst_stride) + 1;
        entries[-1] = 0;
        tc_vu32 carry = {};
        size_t x = 0;
        TC_UNROLL_BY(2)
        for (; x + TC_LANES_32 <= count; x += TC_LANES_32) {
            tc_prefetch(row + x, ahead);
            tc_prefetch(entries + x, TC_INTEGRAL_OUTPUT_LOOKAHEAD);
            const tc_vu32 own = scan_bytes(row + x);
            tc_vstore_u32(entries + x, tc_vload_u32(above + x) + carry + own);
            carry += tc_vshuffle_u32(own, own, tc_vsplat_s32(TC_LANES_32 - 1));
        }
        for (tc_u32 total = carry[0]; x < count; x++) {
            total += row[x];
            entries[x] = above[x] + total;
        }
    }
}

#endif
