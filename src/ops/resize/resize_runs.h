/* The sums down a run of blocks of bytes, a few rows at a time. A block is less than a cache line,
 * and going down many rows for it would push out each line before its next block is read. */
#ifndef TC_OPS_RESIZE_RUNS_H
#define TC_OPS_RESIZE_RUNS_H

#include "ops/resize/resize_blocks.h"

#define SUMS_BY_ROWS (TC_PIXEL_BYTES == 1 && BLOCK_BYTES < TC_CACHE_LINE)
#define MOST_RUN_BLOCKS (1024 / BLOCK_BYTES)

#if SUMS_BY_ROWS

#define ROWS_AT_ONCE 4
#define RUN_LOOKAHEAD_ROWS 8

typedef struct block_run {
    ptrdiff_t stride;
    int blocks, last;      /* the last block's place, as it may overlap the one before it */
    int rows;              /* from the top to the band's end */
    ptrdiff_t to_next_run; /* from there */
} block_run;

TC_INLINE block_source source_of_row(block_run run, int row)
{
    const ptrdiff_t wrap = row + RUN_LOOKAHEAD_ROWS < run.rows ? 0 : run.to_next_run;
    return (block_source){run.stride, BLOCK_BYTES, RUN_LOOKAHEAD_ROWS * run.stride + wrap};
}

TC_INLINE int place_in_run(block_run run, int block)
{
    return TC_MIN(block * BLOCK_BYTES, run.last);
}

TC_INLINE void add_rows(block_run run, const char *top, int row, int rows, byte_sums *bytes)
{
    const block_source from = source_of_row(run, row);
    for (int block = 0; block < run.blocks; block++) {
        const char *first = top + row * run.stride + place_in_run(run, block);
        byte_sums sums = bytes[block];
        TC_UNROLL
        for (int i = 0; i < rows; i++)
            add_bytes(&sums, load_from_block(from, first + i * run.stride, 0));
        bytes[block] = sums;
    }
}

/* Gives what sum_block does for each block. */
TC_INLINE void sum_run(block_run run, const char *top, tc_taps taps, bool whole, int lane,
                       block_squares *restrict squares)
{
    byte_sums bytes[MOST_RUN_BLOCKS];
    for (int block = 0; block < run.blocks; block++)
        bytes[block] = (byte_sums){};
    const int end = taps.count - !whole;
    int row = !whole;
    TC_UNROLL
    for (int rows = ROWS_AT_ONCE; rows > 0; rows /= 2)
        for (; row + rows <= end; row += rows)
            add_rows(run, top, row, rows, bytes);
    const block_source head = source_of_row(run, 0), tail = source_of_row(run, end);
    for (int block = 0; block < run.blocks; block++) {
        const char *first = top + place_in_run(run, block);
        reals sums[BLOCK_VECTORS];
        widen_byte_sums(bytes[block], sums);
        if (!whole)
            add_weighted_row(head, first, taps.head, false, sums);
        if (!whole && end > 0)
            add_weighted_row(tail, first + end * run.stride, taps.tail, false, sums);
        TC_UNROLL
        for (int v = 0; v < BLOCK_VECTORS; v++)
            squares[block][v][lane] = sums[v];
    }
}

#endif

#endif
