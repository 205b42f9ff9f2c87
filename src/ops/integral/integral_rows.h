/* The CPU's loops over rows. `count` is a row's values, and sums are of the loops' type. */
#ifndef TC_OPS_INTEGRAL_ROWS_H
#define TC_OPS_INTEGRAL_ROWS_H

#include "cpu/isa.h"
#include "ops/integral/integral.h"

/* In bytes. */
constexpr int TC_INTEGRAL_SOURCE_LOOKAHEAD = 4096;
constexpr int TC_INTEGRAL_OUTPUT_LOOKAHEAD = 8192;

/* The sums of a row's columns. Each array is padded with a cache line. */
typedef struct tc_column_sums {
    size_t count;
    void *above;        /* for floats, down to the band's top */
    void *within;       /* for floats, from there on; for integers, all the way */
    void *pixel_totals; /* work space for one pixel's sums */
} tc_column_sums;

/* Rows of the source, and the rows of the table that end with them. */
typedef struct tc_integral_band {
    const tc_u8 *src;
    char *dst;
    int64_t src_stride, dst_stride, rows;
} tc_integral_band;

typedef struct tc_integral_loops {
    /* Adds the terms of a source row to `columns`. */
    void (*add_terms)(const tc_integral_job *job, const void *row, size_t count, void *columns);
    void (*add_sums)(const void *from, size_t count, void *to);
    /* Adds each row to the columns, and writes their running totals, channel by channel. Only
     * columns of floats are of use afterwards. */
    void (*write_rows)(const tc_integral_job *job, tc_integral_band band, tc_column_sums columns);
} tc_integral_loops;

TC_ISA_DECLARE(tc_integral_loops, tc_integral_loops_u32);
TC_ISA_DECLARE(tc_integral_loops, tc_integral_loops_u64);
TC_ISA_DECLARE(tc_integral_loops, tc_integral_loops_f64);

#endif
