/* A quicker first launch for the commonest image: one channel of bytes. */
#ifndef TC_OPS_INTEGRAL_BYTES_H
#define TC_OPS_INTEGRAL_BYTES_H

#include "ops/integral/integral_tile.h"

#if defined(TC_VARIANT_u32)

#define RUN_BYTES (MAX_THREADS / TC_WARP)
#define WARP_ROWS (ROWS / BYTE_WARPS)
#define BYTE_WARPS (TC_BYTE_THREADS / TC_WARP)

/* Loads the lane's eight columns of a warp's rows. Bit i of `words` says to load word i of the
 * three around them; if none is set, bit i of `wanted` says to load column i. */
TC_INLINE void load_runs(TC_GLOBAL const tc_u8 *at, tc_s64 stride, int rows, tc_u32 words,
                         tc_u32 wanted, tc_u32x2 *runs)
{
    TC_UNROLL
    for (int r = 0; r < WARP_ROWS; r++)
        runs[r] = TC_MAKE2(tc_u32x2, 0, 0);
    if (words) {
        TC_UNROLL
        for (int r = 0; r < WARP_ROWS; r++, at += stride) {
            const tc_u32 skew = (tc_u32)(size_t)at & 3;
            tc_u32 around[3];
            TC_UNROLL
            for (int i = 0; i < 3; i++)
                around[i] =
                    r < rows && (words >> i & 1) ? ((TC_GLOBAL const tc_u32 *)(at - skew))[i] : 0;
            runs[r] = TC_MAKE2(tc_u32x2, tc_funnel_right(around[0], around[1], 8 * skew),
                               tc_funnel_right(around[1], around[2], 8 * skew));
        }
    } else if (wanted) {
        TC_NO_UNROLL
        for (int i = 0; i < 4; i++) {
            TC_UNROLL
            for (int r = 0; r < WARP_ROWS; r++) {
                runs[r].x |= (r < rows && (wanted >> i & 1) ? (tc_u32)at[r * stride + i] : 0)
                             << (8 * i);
                runs[r].y |= (r < rows && (wanted >> i & 16) ? (tc_u32)at[r * stride + i + 4] : 0)
                             << (8 * i);
            }
        }
    }
}

/* Which of the three words around the eight bytes from x on are loaded. At a row's ends that needs
 * rows of whole words, and then x is a word's last byte. */
TC_INLINE tc_u32 words_within(tc_view src, int x)
{
    if ((src.offset | src.stride | src.width) % 4 == 0)
        return (x >= 3) | (x < src.width - 1) << 1 | (x < src.width - 5) << 2;
    return x >= 3 && x < src.width - RUN_BYTES - 3 ? 7 : 0;
}

/* tc_integral_sum_tiles for the plain values of one channel of bytes, at a fraction of the
 * instructions: each warp takes a quarter of a step's rows, and each lane eight columns. */
TC_KERNEL_FITTING(TC_BYTE_THREADS, 8) tc_integral_sum_byte_tiles(PARAMETERS)
{
    TC_SHARED sum parts[ROWS * (TC_WARP + 1)], totals[ROWS];
    const tile t = FIND_TILE(tc_group_x(), NO_TILES);
    const tc_view src = TC_VIEW(src, t.image);
    const int column = RUN_BYTES * tc_lane(), x = t.x + column - 1, top = WARP_ROWS * tc_warp();
    const int own = TC_CLAMP(t.own_columns - column, 0, RUN_BYTES);
    const tc_u32 wanted = ((1 << own) - 1) & (x < 0 ? ~1u : ~0u);
    const tc_u32 words = own > 0 ? words_within(src, x) : 0;
    tc_await_previous_kernel();

    sum columns[RUN_BYTES] = {0}, above = 0;
    for (tc_u32 y = 0; y < (tc_u32)(t.is_cut ? t.rows : 0); y += ROWS) {
        tc_u32x2 runs[WARP_ROWS];
        load_runs(TC_ROW(const tc_u8, src, src, (tc_s64)t.y + y + top) + x, src.stride,
                  t.rows - (int)y - top, words, wanted, runs);
        sum running = 0;
        TC_UNROLL
        for (int r = 0; r < WARP_ROWS; r++) {
            TC_UNROLL
            for (int i = 0; i < RUN_BYTES; i++)
                columns[i] =
                    tc_dot4_u8(i < 4 ? runs[r].x : runs[r].y, 1 << (i % 4 * 8), columns[i]);
            running = tc_dot4_u8(runs[r].x, 0x01010101, tc_dot4_u8(runs[r].y, 0x01010101, running));
            parts[(top + r) * (TC_WARP + 1) + tc_lane()] = running;
        }
        tc_barrier();
        if (tc_warp() == 0) {
            const run row = {parts + tc_lane() * (TC_WARP + 1), TC_WARP};
            totals[tc_lane()] = scan_run_by(row, 1, 0, false);
        }
        tc_barrier();
        sum side = above + totals[tc_lane()];
        TC_UNROLL
        for (int last = WARP_ROWS - 1; last < ROWS; last += WARP_ROWS) {
            side += last < tc_lane() ? totals[last] : 0;
            above += totals[last];
        }
        if (tc_thread() < TC_MIN(t.rows - (int)y, ROWS))
            side_edge(&t, 1, t.strip, 0)[t.y + y + tc_lane()] = side;
    }

    TC_UNROLL
    for (int i = 0; i < RUN_BYTES; i++)
        parts[tc_warp() * MAX_THREADS + column + i] = columns[i];
    tc_barrier();
    for (int i = tc_thread(); t.is_cut && i < t.own_columns; i += TC_BYTE_THREADS) {
        const run down = {parts + i, BYTE_WARPS};
        t.tops[(tc_s64)t.band * t.table_columns + t.x + i] =
            scan_run_by(down, MAX_THREADS, 0, false);
    }
}

#endif

#endif
