/* Each thread makes aligned words of the output from aligned words of the source. Only the words at
 * a row's ends are made a pixel at a time. */
#include "core/parts.h"
#include "core/pixel.h"
#include "gpu/dialect.h"
#include "ops/grey/grey_math.h"

#define WORD_PIXELS (4 / TC_PIXEL_BYTES)
#define PIXEL_BITS (8 * TC_PIXEL_BYTES)

/* One word of the output. */
typedef struct item {
    TC_GLOBAL const tc_pixel *src; /* its first pixel, which may lie before the row */
    TC_GLOBAL tc_pixel *dst;
    int before, after; /* the row's pixels before its first, and from there on */
    int skew;          /* bytes from an aligned word to `src` */
    bool whole;        /* whether every word that it needs lies within the row */
    tc_u32 words[5];
} item;

TC_INLINE tc_pixel grey_of(tc_pixel first, tc_pixel green, tc_pixel third, bool red_first)
{
#if TC_PIXEL_IS_FLOAT
    return TC_GREY_OF_FLOATS(first, green, third, red_first);
#else
    return (tc_pixel)tc_grey_of_integers(first, green, third, red_first);
#endif
}

TC_INLINE tc_pixel value_in(const tc_u32 *words, int index)
{
#if TC_PIXEL_IS_FLOAT
    return tc_bits_float(words[index]);
#else
    return (tc_pixel)(words[index / WORD_PIXELS] >> (index % WORD_PIXELS * PIXEL_BITS));
#endif
}

TC_INLINE void load_item(item *it, TC_GLOBAL tc_u8 *src_base, tc_view src,
                         TC_GLOBAL tc_u8 *dst_base, tc_view dst, tc_s64 y, tc_u32 word,
                         int channels)
{
    const int x =
        (int)(word * WORD_PIXELS) - (int)((dst.offset + y * dst.stride) & 3) / TC_PIXEL_BYTES;
    const tc_s64 offset = src.offset + y * src.stride + (tc_s64)x * channels * TC_PIXEL_BYTES;
    it->src = (TC_GLOBAL const tc_pixel *)(src_base + offset);
    it->dst = TC_ROW(tc_pixel, dst, dst, y) + x;
    it->before = x;
    it->after = y < src.height ? src.width - x : 0;
    it->skew = (int)offset & (4 - TC_PIXEL_BYTES);
    const int margin = it->skew != 0;
    it->whole = it->before >= margin && it->after >= WORD_PIXELS + margin;

    TC_GLOBAL const tc_u32 *words = (TC_GLOBAL const tc_u32 *)(src_base + offset - it->skew);
    TC_UNROLL
    for (int i = 0; i <= channels; i++)
        it->words[i] = it->whole && (i < channels || margin) ? words[i] : 0;
}

TC_INLINE void store_item(item *it, int channels, bool red_first)
{
    if (!it->whole) {
        TC_NO_UNROLL
        for (int i = TC_MAX(0, -it->before); i < TC_MIN(WORD_PIXELS, it->after); i++) {
            TC_GLOBAL const tc_pixel *pixel = it->src + i * channels;
            it->dst[i] = grey_of(pixel[0], pixel[1], pixel[2], red_first);
        }
        return;
    }
    TC_UNROLL
    for (int i = 0; i < channels; i++)
        it->words[i] = tc_funnel_right(it->words[i], it->words[i + 1], 8 * it->skew);
    tc_u32 packed = 0;
    TC_UNROLL
    for (int i = 0; i < WORD_PIXELS; i++) {
        const tc_pixel grey =
            grey_of(value_in(it->words, i * channels), value_in(it->words, i * channels + 1),
                    value_in(it->words, i * channels + 2), red_first);
        packed |= (TC_PIXEL_IS_FLOAT ? tc_float_bits(grey) : (tc_u32)grey) << (i * PIXEL_BITS);
    }
    *(TC_GLOBAL tc_u32 *)it->dst = packed;
}

TC_INLINE void convert_part(TC_GLOBAL tc_u8 *src_base, tc_view src, TC_GLOBAL tc_u8 *dst_base,
                            tc_view dst, int part, int channels, bool red_first)
{
    const tc_u32 row_words = tc_grey_row_words(src.width, TC_PIXEL_BYTES);
    const tc_u64 first = (tc_u64)part * (TC_GROUP * TC_GREY_WORDS) + tc_thread();
    const tc_u32 rows_per_step = TC_GROUP / row_words;
    tc_u32 y = (tc_u32)(first / row_words), word = (tc_u32)first - y * row_words;

    tc_await_previous_kernel();
    item items[TC_GREY_WORDS];
    TC_UNROLL
    for (int i = 0; i < TC_GREY_WORDS; i++) {
        load_item(&items[i], src_base, src, dst_base, dst, y, word, channels);
        word += TC_GROUP - rows_per_step * row_words;
        y += rows_per_step + (word >= row_words);
        word -= word >= row_words ? row_words : 0;
    }
    TC_UNROLL
    for (int i = 0; i < TC_GREY_WORDS; i++)
        store_item(&items[i], channels, red_first);
}

TC_KERNEL(TC_GROUP)
tc_grey(TC_IMAGES_PARAMETERS(src), TC_IMAGES_PARAMETERS(dst), TC_SPREAD_PARAMETERS(groups),
        int channels, int red_first)
{
    const tc_part part = TC_PART(groups, tc_group_x());
    const tc_view src = TC_VIEW(src, part.image), dst = TC_VIEW(dst, part.image);
    if (channels == 3)
        convert_part(src_base, src, dst_base, dst, part.index, 3, red_first);
    else
        convert_part(src_base, src, dst_base, dst, part.index, 4, red_first);
}
