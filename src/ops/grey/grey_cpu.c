#include "core/host_memory.h"
#include "cpu/shuffle.h"
#include "ops/grey/grey.h"
#include "ops/grey/grey_math.h"

/* The source is fetched ahead a run at a time, outside the loops that the compiler vectorises. */
#define RUN_PIXELS 128
#define LOOKAHEAD_BYTES 2048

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

TC_INLINE void convert_u8(const tc_u8 *src, tc_u8 *dst, int64_t width, int channels, bool red_first)
{
    int64_t x = 0;
    for (; x + TC_LANES_32 <= width; x += TC_LANES_32) {
        const tc_vu32 pixels =
            channels == 3 ? tc_vload_triples(src + 3 * x) : tc_vload_u32(src + 4 * x);
        tc_vstore_s32_as_u8(dst + x, grey_of_lanes(pixels, red_first));
    }
    for (src += channels * x; x < width; x++, src += channels)
        dst[x] = (tc_u8)tc_grey_of_integers(src[0], src[1], src[2], red_first);
}

/* The compiler vectorises these two, given a constant number of channels. */
TC_INLINE void convert_u16(const tc_unaligned_u16 *restrict src, tc_unaligned_u16 *restrict dst,
                           int64_t width, int channels, bool red_first)
{
    for (int64_t x = 0; x < width; x++, src += channels)
        dst[x] = (tc_u16)tc_grey_of_integers(src[0], src[1], src[2], red_first);
}

TC_INLINE void convert_f32(const tc_unaligned_f32 *restrict src, tc_unaligned_f32 *restrict dst,
                           int64_t width, int channels, bool red_first)
{
    for (int64_t x = 0; x < width; x++, src += channels)
        dst[x] = tc_grey_of_floats(src[0], src[1], src[2], red_first);
}

TC_INLINE void convert_run(const char *src, char *dst, int64_t width, tc_type type, int channels,
                           bool red_first)
{
    if (type == TC_U8)
        convert_u8((const tc_u8 *)src, (tc_u8 *)dst, width, channels, red_first);
    else if (type == TC_U16 && red_first) /* constant weights multiply in 16 bits */
        convert_u16((const void *)src, (void *)dst, width, channels, true);
    else if (type == TC_U16)
        convert_u16((const void *)src, (void *)dst, width, channels, false);
    else
        convert_f32((const void *)src, (void *)dst, width, channels, red_first);
}

TC_INLINE void convert_row(const tc_image *src, const tc_image *dst, int64_t y, int channels,
                           bool red_first)
{
    const int64_t value_bytes = src->type == TC_U8 ? 1 : src->type == TC_U16 ? 2 : 4;
    for (int64_t x = 0; x < src->width; x += RUN_PIXELS) {
        const int64_t width = TC_MIN(src->width - x, RUN_PIXELS);
        const char *from = (const char *)tc_row(src, y) + x * channels * value_bytes;
        for (int64_t at = 0; at < width * channels * value_bytes; at += TC_CACHE_LINE)
            tc_prefetch(from, at + LOOKAHEAD_BYTES);
        convert_run(from, (char *)tc_row(dst, y) + x * value_bytes, width, src->type, channels,
                    red_first);
    }
}

static void convert_rows(const tc_image *src, const tc_image *dst, int64_t first, int64_t end,
                         bool red_first)
{
    for (int64_t y = first; y < end; y++)
        if (src->channels == 3)
            convert_row(src, dst, y, 3, red_first);
        else
            convert_row(src, dst, y, 4, red_first);
}

const tc_grey_loops TC_ISA_NAME(tc_grey_cpu) = {convert_rows};
