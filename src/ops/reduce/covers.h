/* Loading up to 16 bytes at any alignment, as the aligned words that cover them. */
#ifndef TC_OPS_REDUCE_COVERS_H
#define TC_OPS_REDUCE_COVERS_H

#include "gpu/dialect.h"
#include "ops/reduce/plan.h"

#define TC_CHUNK_WORDS (TC_CHUNK_BYTES / 4)

typedef struct tc_cover {
    tc_u32 words[TC_CHUNK_WORDS + 1];
} tc_cover;

/* `address` is that of the bytes, or at least its low bits. */
TC_INLINE tc_u32 tc_covered_word(const tc_cover *cover, tc_u32 address, int index)
{
    return tc_funnel_right(cover->words[index], cover->words[index + 1], address % 4 * 8);
}

TC_INLINE tc_u32 tc_address_of(TC_GLOBAL const tc_u8 *at)
{
    return (tc_u32)(size_t)at;
}

TC_INLINE void tc_cover_aligned(TC_GLOBAL const tc_u8 *at, tc_cover *cover)
{
    const tc_u32x4 loaded = tc_stream_u32x4(at);
    cover->words[0] = loaded.x, cover->words[1] = loaded.y;
    cover->words[2] = loaded.z, cover->words[3] = loaded.w;
}

/* For `bytes` whose words lie within the row. `unit` divides the address. */
TC_INLINE void tc_cover_inside(TC_GLOBAL const tc_u8 *at, int bytes, int unit, tc_cover *cover)
{
    const tc_u32 skipped = unit < 4 ? tc_address_of(at) % 4 : 0;
    TC_GLOBAL const tc_u32 *first =
        (TC_GLOBAL const tc_u32 *)((size_t)at & ~(size_t)(unit < 4 ? 3 : 0));
    TC_UNROLL
    for (int i = 0; i <= TC_CHUNK_WORDS; i++)
        if (4 * i < bytes || (4 * i < bytes + 4 && 4 * i < bytes + (int)skipped))
            cover->words[i] = first[i];
}

/* For 1 to 16 bytes of a row: reads nothing but those, and gives zeros after them. */
TC_INLINE void tc_cover_exactly(TC_GLOBAL const tc_u8 *at, tc_u32 bytes, int unit, tc_cover *cover)
{
    const tc_u32 skipped = unit < 4 ? tc_address_of(at) % 4 : 0, end = skipped + bytes,
                 last = end / 4;
    TC_GLOBAL const tc_u8 *first = at - skipped;
    TC_UNROLL
    for (tc_u32 i = 0; i <= TC_CHUNK_WORDS; i++)
        cover->words[i] =
            i < last && (i > 0 || !skipped) ? ((TC_GLOBAL const tc_u32 *)first)[i] : 0;
    if (unit >= 4)
        return;
    /* What each end leaves of a word is at most an odd byte and an aligned pair. */
    TC_GLOBAL const tc_u16 *pairs = (TC_GLOBAL const tc_u16 *)first;
    const tc_u32 even = skipped + skipped % 2;
    const tc_u32 head = (unit == 1 && skipped % 2 ? (tc_u32)*at << (8 * skipped) : 0) |
                        (even == 2 && last > 0 ? (tc_u32)pairs[1] << 16 : 0);
    const tc_u32 tail = (end & 2 && 4 * last >= even ? pairs[2 * last] : 0) |
                        (unit == 1 && end % 2 ? (tc_u32)first[end - 1] << (8 * (end & 2)) : 0);
    TC_UNROLL
    for (tc_u32 i = 0; i <= TC_CHUNK_WORDS; i++)
        cover->words[i] |= (i == last ? tail : 0) | (i == 0 ? head : 0);
}

#endif
