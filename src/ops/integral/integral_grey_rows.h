/* Quicker CPU rows for the commonest table: integer sums of one channel of bytes. A row is the one
 * above it plus the running totals of its own bytes, which take no shuffles. Only AVX2 is known to
 * gain. */
#ifndef TC_OPS_INTEGRAL_GREY_ROWS_H
#define TC_OPS_INTEGRAL_GREY_ROWS_H

#include "cpu/ahead.h"
#include "ops/integral/integral_lanes.h"
#include "ops/integral/integral_rows.h"

typedef TC_PASTE(tc_unaligned_, TC_PIXEL) table_entry;

TC_INLINE bool has_grey_rows(const tc_integral_job *job)
{
    const tc_image *src = job->src.images;
    return TC_X86_LEVEL == 2 && !TC_PIXEL_IS_FLOAT && src->type == TC_U8 && src->channels == 1 &&
           job->term == TC_TERM_VALUE && job->entry == TC_ENTRY_SUM;
}

/* Lane i is the sum of bytes 0 to i, in AVX2's four or eight lanes. */
TC_INLINE sum_vector scan_bytes(const tc_u8 *bytes)
{
    const tc_vs8 byte = (tc_vs8)(tc_viota_u8() % TC_PIXEL_BYTES),
                 lane = (tc_vs8)(tc_viota_u8() / TC_PIXEL_BYTES);
    if (TC_PIXEL_BYTES == 8) {
        const tc_vu8 all = (tc_vu8)tc_vsplat_u32(*(const tc_unaligned_u32 *)bytes);
        return (sum_vector)tc_vsum8_u8(all & (tc_vu8)(byte <= lane));
    }
    tc_vs16 pairs = {};
    TC_UNROLL
    for (int first = 0; first < LANES; first += 4) {
        const tc_vu32 word = tc_vsplat_u32(*(const tc_unaligned_u32 *)(bytes + first));
        pairs += tc_vdot2_u8((tc_vu8)word, (byte + (tc_s8)first <= lane) & 1);
    }
    return (sum_vector)tc_vdot2_s16(pairs, tc_vsplat_s16(1));
}

/* Writes the band's rows after its first. */
TC_INLINE void write_grey_rows(tc_integral_band band, size_t count)
{
    const ptrdiff_t ahead =
        tc_bytes_ahead((ptrdiff_t)count, band.src_stride, TC_INTEGRAL_SOURCE_LOOKAHEAD);
    for (int64_t y = 1; y < band.rows; y++) {
        const tc_u8 *row = band.src + y * band.src_stride;
        const table_entry *above = (table_entry *)(band.dst + (y - 1) * band.dst_stride) + 1;
        table_entry *entries = (table_entry *)(band.dst + y * band.dst_stride) + 1;
        entries[-1] = 0;
        sum_vector carry = {};
        size_t x = 0;
        TC_UNROLL_BY(2)
        for (; x + LANES <= count; x += LANES) {
            tc_prefetch(row + x, ahead);
            tc_prefetch(entries + x, TC_INTEGRAL_OUTPUT_LOOKAHEAD);
            const sum_vector own = scan_bytes(row + x);
            tc_vstore_u8(entries + x, (tc_vu8)(load_sums(above + x) + carry + own));
            carry += last_pixel(own, 1);
        }
        for (sum total = carry[0]; x < count; x++) {
            total += row[x];
            entries[x] = above[x] + total;
        }
    }
}

#endif
