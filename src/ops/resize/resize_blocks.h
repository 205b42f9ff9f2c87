/* The CPU's weighted sums down the source's columns, a block of a row at a time.
 *
 * A block gives BLOCK_VECTORS of sums. Narrow pixels are widened within their lanes, so each vector
 * of pixels gives PHASES of them, whose lanes hold every PHASES-th value. */
#ifndef TC_OPS_RESIZE_BLOCKS_H
#define TC_OPS_RESIZE_BLOCKS_H

#include "core/host_memory.h"
#include "ops/resize/resize_vectors.h"

#define BLOCK_VECTORS 4
#define BLOCK_LOADS (BLOCK_VECTORS / PHASES)
#define BLOCK (BLOCK_VECTORS * LANES)
#define BLOCK_BYTES (BLOCK * TC_PIXEL_BYTES)

/* Each vector of a block's sums, for as many rows of pieces as there are lanes. */
typedef reals block_squares[BLOCK_VECTORS][LANES];

typedef struct block_source {
    ptrdiff_t stride;
    ptrdiff_t bytes; /* BLOCK_BYTES, unless the rows are shorter */
    ptrdiff_t ahead; /* from each row's block to one that is worth fetching now */
} block_source;

TC_INLINE int value_in_block(int vector, int lane)
{
    return (vector / PHASES * LANES + lane) * PHASES + vector % PHASES;
}

TC_INLINE tc_vu32 load_from_block(block_source from, const char *row, int index)
{
    const ptrdiff_t at = (ptrdiff_t)index * TC_VECTOR_BYTES;
    if (at >= from.bytes)
        return (tc_vu32){};
    if (at % TC_CACHE_LINE == 0)
        tc_prefetch_far(row, at + from.ahead);
    if (at + TC_VECTOR_BYTES > from.bytes)
        return (tc_vu32)tc_vload_first_u8(row + at, (size_t)(from.bytes - at));
    return tc_vload_u32(row + at);
}

#if TC_PIXEL_IS_FLOAT

TC_INLINE void sum_block(block_source from, const char *row, const tc_taps *taps,
                         [[maybe_unused]] bool whole, reals *sums)
{
    running_sums running[BLOCK_VECTORS];
    TC_UNROLL
    for (int v = 0; v < BLOCK_VECTORS; v++)
        running[v] = start_sums((reals)load_from_block(from, row, v), taps->head);
    /* GCC would split the loop at a condition, and then spill the sums. */
    const tc_real weights[] = {taps->middle, taps->tail};
    for (int left = taps->count - 1; left > 0; left--) {
        row += from.stride;
        TC_UNROLL
        for (int v = 0; v < BLOCK_VECTORS; v++)
            add_taps(&running[v], (reals)load_from_block(from, row, v), weights[left == 1]);
    }
    TC_UNROLL
    for (int v = 0; v < BLOCK_VECTORS; v++)
        sums[v] = sums_of(running[v]);
}

#else

/* A block of bytes, summed two to a lane. The even ones' sums are what the odd ones' leave. */
typedef struct byte_sums {
    tc_vu16 pairs, odd;
} byte_sums;

TC_INLINE void add_bytes(byte_sums *sums, tc_vu32 pixels)
{
    sums->pairs += (tc_vu16)pixels;
    sums->odd += (tc_vu16)pixels >> 8;
}

TC_INLINE void widen_byte_sums(byte_sums bytes, reals *sums)
{
    const tc_vu32 halves[2] = {(tc_vu32)(bytes.pairs - (bytes.odd << 8)), (tc_vu32)bytes.odd};
    TC_UNROLL
    for (int v = 0; v < BLOCK_VECTORS; v++)
        sums[v] = tc_vconvert_f32((tc_vs32)(v < 2 ? halves[v % 2] & 0xffff : halves[v % 2] >> 16));
}

/* Sums at least one row, each with a weight of 1. */
TC_INLINE void sum_whole_rows(block_source from, const char *row, int rows, reals *sums)
{
#if TC_PIXEL_BYTES == 1
    byte_sums bytes = {};
    for (; rows > 0; rows--, row += from.stride)
        add_bytes(&bytes, load_from_block(from, row, 0));
    widen_byte_sums(bytes, sums);
#else
    tc_vs32 totals[BLOCK_VECTORS] = {};
    for (; rows > 0; rows--, row += from.stride) {
        TC_UNROLL
        for (int load = 0; load < BLOCK_LOADS; load++) {
            const tc_vu32 pixels = load_from_block(from, row, load);
            totals[load * PHASES] += phase_of(pixels, 0);
            totals[load * PHASES + 1] += phase_of(pixels, 1);
        }
    }
    TC_UNROLL
    for (int v = 0; v < BLOCK_VECTORS; v++)
        sums[v] = tc_vconvert_f32(totals[v]);
#endif
}

TC_INLINE void add_weighted_row(block_source from, const char *row, tc_real weight, bool is_first,
                                reals *sums)
{
    TC_UNROLL
    for (int load = 0; load < BLOCK_LOADS; load++) {
        const tc_vu32 pixels = load_from_block(from, row, load);
        TC_UNROLL
        for (int p = 0; p < PHASES; p++, sums++) {
            const reals values = tc_vconvert_f32(phase_of(pixels, p));
            *sums = is_first ? values * weight : multiply_add(values, splat(weight), *sums);
        }
    }
}

/* `whole` says that all the taps weigh 1. */
TC_INLINE void sum_block(block_source from, const char *row, const tc_taps *taps, bool whole,
                         reals *sums)
{
    if (whole) {
        sum_whole_rows(from, row, taps->count, sums);
        return;
    }
    if (taps->count > 2) {
        sum_whole_rows(from, row + from.stride, taps->count - 2, sums);
        add_weighted_row(from, row, taps->head, false, sums);
    } else {
        add_weighted_row(from, row, taps->head, true, sums);
    }
    if (taps->count > 1)
        add_weighted_row(from, row + (taps->count - 1) * from.stride, taps->tail, false, sums);
}

#endif

#endif
