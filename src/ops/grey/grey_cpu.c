#include "core/host_memory.h"
#include "cpu/ahead.h"
#include "cpu/shuffle.h"
#include "ops/grey/grey.h"
#include "ops/grey/grey_math.h"

/* Converting keeps the processor busy, so it looks further ahead than a loop that only reads. */
static int lookahead_bytes(void)
{
    return TC_MIN(4 * tc_best_reading(2).prefetch_distance, 8192);
}

/* tc_grey_of_integers for pixels of bytes, one to a lane. */
TC_INLINE tc_vs32 grey_of_lanes(tc_vu32 pixels, bool red_first)
{
    const tc_vu32 outer_weights = tc_vsplat_u32(red_first ? TC_GREY_BLUE << 16 | TC_GREY_RED
                                                          : TC_GREY_RED << 16 | TC_GREY_BLUE);
    const tc_vs32 outer = tc_vdot2_s16((tc_vs16)((tc_vu16)pixels & 0xff), (tc_vs16)outer_weights);
    const tc_vs32 green =
        tc_vdot2_s16((tc_vs16)((tc_vu16)pixels >> 8), (tc_vs16)tc_vsplat_u32(TC_GREY_GREEN));
    return (outer + green + TC_GREY_HALF) >> TC_GREY_SHIFT;
}

TC_INLINE void convert_bytes(const tc_u8 *src, tc_u8 *dst, int channels, bool red_first)
{
    const tc_vu32 pixels = channels == 3 ? tc_vload_triples(src) : tc_vload_u32(src);
    tc_vstore_s32_as_u8(dst, grey_of_lanes(pixels, red_first));
}

/* Each lane takes the two words that its pixel lies in. Values are signed for the multiplication,
 * and as the weights add up to one, so is the result. */
TC_INLINE void convert_halves(const tc_unaligned_u16 *src, void *dst, int channels, bool red_first)
{
    const int first = red_first ? TC_GREY_RED : TC_GREY_BLUE,
              third = red_first ? TC_GREY_BLUE : TC_GREY_RED;
    const int overlap = (4 - channels) * TC_LANES_32 / 2;
    const tc_vu32 low = tc_vload_u32(src) ^ 0x80008000,
                  high = tc_vload_u32(src + (ptrdiff_t)2 * (TC_LANES_32 - overlap)) ^ 0x80008000;
    const tc_vs32 start = tc_viota_s32() * channels, odd = -(start & 1);
    const tc_vs32 weights[2] = {
        (odd & (first << 16)) | (~odd & (first | TC_GREY_GREEN << 16)),
        (odd & (TC_GREY_GREEN | third << 16)) | (~odd & third),
    };
    tc_vs32 sums = tc_vsplat_s32(TC_GREY_HALF + (0x8000 << TC_GREY_SHIFT));
    TC_UNROLL
    for (int i = 0; i < 2; i++) {
        const tc_vs32 word = start / 2 + i;
        const tc_vu32 words = tc_vshuffle_u32(low, high, word + ((word >= TC_LANES_32) & overlap));
        sums += tc_vdot2_s16((tc_vs16)words, (tc_vs16)weights[i]);
    }
    tc_vstore_s32_as_u16(dst, sums >> TC_GREY_SHIFT);
}

/* The last vector overlaps the one before it. */
TC_INLINE void convert_integers(const char *src, char *dst, int64_t width, tc_type type,
                                int channels, bool red_first)
{
    const tc_u8 *bytes = (const tc_u8 *)src;
    const tc_unaligned_u16 *halves = (const tc_unaligned_u16 *)src;
    for (int64_t x = 0, i = 0; width < TC_LANES_32 && x < width; x++, i += channels)
        if (type == TC_U8)
            ((tc_u8 *)dst)[x] =
                (tc_u8)tc_grey_of_integers(bytes[i], bytes[i + 1], bytes[i + 2], red_first);
        else
            ((tc_unaligned_u16 *)dst)[x] =
                (tc_u16)tc_grey_of_integers(halves[i], halves[i + 1], halves[i + 2], red_first);
    for (int64_t next = 0; width >= TC_LANES_32 && next < width; next += TC_LANES_32) {
        const int64_t x = TC_MIN(next, width - TC_LANES_32);
        if (type == TC_U8)
            convert_bytes(bytes + x * channels, (tc_u8 *)dst + x, channels, red_first);
        else
            convert_halves(halves + x * channels, dst + 2 * x, channels, red_first);
    }
}

/* One channel of the pixels in three vectors. Three is prime to the number of lanes, so each lane
 * has that channel in just one of them, and two blends gather it. */
TC_INLINE tc_vf32 channel_of_triples(const tc_unaligned_f32 *src, int channel)
{
    const tc_vs32 lane = tc_viota_s32();
    tc_vu32 gathered = tc_vload_u32(src);
    TC_UNROLL
    for (int first = TC_LANES_32; first < 3 * TC_LANES_32; first += TC_LANES_32)
        gathered =
            tc_vselect_u32((first + lane) % 3 == channel, tc_vload_u32(src + first), gathered);
    return (tc_vf32)tc_vshuffle_u32(gathered, gathered, (3 * lane + channel) % TC_LANES_32);
}

/* The compiler vectorises four channels well, but not three. */
TC_INLINE void convert_floats(const tc_unaligned_f32 *restrict src, tc_unaligned_f32 *restrict dst,
                              int64_t width, int channels, bool red_first)
{
    int64_t x = 0;
    for (; channels == 3 && x + TC_LANES_32 <= width; x += TC_LANES_32) {
        const tc_vf32 first = channel_of_triples(src, 0), green = channel_of_triples(src, 1),
                      third = channel_of_triples(src, 2);
        tc_vstore_f32(dst + x, TC_GREY_OF_FLOATS(first, green, third, red_first));
        src += (ptrdiff_t)3 * TC_LANES_32;
    }
    for (; x < width; x++, src += channels)
        dst[x] = TC_GREY_OF_FLOATS(src[0], src[1], src[2], red_first);
}

TC_INLINE void convert_run(const char *src, char *dst, int64_t width, tc_type type, int channels,
                           bool red_first)
{
    if (type == TC_F32)
        convert_floats((const void *)src, (void *)dst, width, channels, red_first);
    else
        convert_integers(src, dst, width, type, channels, red_first);
}

/* The source is fetched ahead a run at a time, outside the loops that the compiler vectorises. A
 * run makes one cache line, and the last takes what would be too short for one of its own. */
TC_INLINE void convert_row(const char *src, ptrdiff_t ahead, char *dst, ptrdiff_t dst_ahead,
                           int64_t width, tc_type type, int channels, bool red_first)
{
    const int64_t value_bytes = tc_value_bytes(type), run_pixels = TC_CACHE_LINE / value_bytes;
    for (; width >= 2 * run_pixels; width -= run_pixels) {
        TC_UNROLL
        for (int64_t at = 0; at < (int64_t)TC_CACHE_LINE * channels; at += TC_CACHE_LINE)
            tc_prefetch(src, at + ahead);
        tc_prefetch(dst, dst_ahead);
        convert_run(src, dst, run_pixels, type, channels, red_first);
        src += (int64_t)TC_CACHE_LINE * channels, dst += TC_CACHE_LINE;
    }
    for (int64_t at = 0; at < width * value_bytes * channels; at += TC_CACHE_LINE)
        tc_prefetch(src, at + ahead);
    convert_run(src, dst, width, type, channels, red_first);
}

/* Rows with no gaps between them are one row. */
TC_INLINE void convert_rows_as(const tc_image *src, const tc_image *dst, int64_t first, int64_t end,
                               tc_type type, bool red_first)
{
    const bool packed = src->stride == tc_row_bytes(src) && dst->stride == tc_row_bytes(dst);
    const int64_t rows = packed ? end - first : 1;
    const int distance = lookahead_bytes();
    const ptrdiff_t ahead = tc_bytes_ahead(tc_row_bytes(src), src->stride, distance);
    for (int64_t y = first; y < end; y += rows)
        if (src->channels == 3)
            convert_row(tc_row(src, y), ahead, tc_row(dst, y), distance / 2, src->width * rows,
                        type, 3, red_first);
        else
            convert_row(tc_row(src, y), ahead, tc_row(dst, y), distance / 2, src->width * rows,
                        type, 4, red_first);
}

static void convert_rows(const tc_image *src, const tc_image *dst, int64_t first, int64_t end,
                         bool red_first)
{
    if (src->type == TC_U8)
        convert_rows_as(src, dst, first, end, TC_U8, red_first);
    else if (src->type == TC_U16)
        convert_rows_as(src, dst, first, end, TC_U16, red_first);
    else
        convert_rows_as(src, dst, first, end, TC_F32, red_first);
}

const tc_grey_loops TC_ISA_NAME(tc_grey_cpu) = {convert_rows};
