/* The copies of the descriptors that the kernels work on, and the keys that pass between them. */
#ifndef TC_OPS_MATCH_COPIES_H
#define TC_OPS_MATCH_COPIES_H

#include "gpu/dialect.h"
#include "ops/match/nearest_math.h"
#include "ops/match/nearest_plan.h"

/* The variant `rows` measures the descriptors where they lie. */
#ifdef TC_VARIANT_rows
#define KEY_FOR_EACH_ROW 1
#else
#define KEY_FOR_EACH_ROW 0
#endif
#define HAS_EXACT_COPY (!KEY_FOR_EACH_ROW || !TC_HAS_MATRIX_UNITS)

/* The exact copy is in quads of four values. A chunk holds the first quad of each of its rows, then
 * the second, so that threads on neighbouring rows read neighbouring quads. */
#define STEP_QUADS (TC_STEP_VALUES / 4)

TC_INLINE tc_s64 first_quad_of(tc_nearest_plan plan, tc_u64 row)
{
    return row / TC_CHUNK_ROWS * (plan.steps * STEP_QUADS * TC_CHUNK_ROWS) + row % TC_CHUNK_ROWS;
}

/* The rough copy, for the matrix units, is scaled and in half precision. A tile is one step of 16
 * rows, as a warp's threads hold it. A block holds the first step of its tiles, then the second. */
#define TILE_ROWS 16
#define BLOCK_TILES 4
#define BLOCK_ROWS (BLOCK_TILES * TILE_ROWS)
#define BLOCK_STEP (BLOCK_TILES * TC_WARP)

TC_INLINE tc_s64 first_tile_of(tc_nearest_plan plan, tc_u64 row)
{
    return row / BLOCK_ROWS * (tc_rough_steps(plan) * BLOCK_STEP) +
           row % BLOCK_ROWS / TILE_ROWS * TC_WARP;
}

/* The biases of a row that cannot be screened, and so is always measured, and of one that is never
 * a neighbour: padding, or a descriptor with a NaN. */
#define ALWAYS_BIAS (-100 * TC_MAX_SCREENED_SQUARE)
#define NEVER_BIAS tc_bits_float(TC_INFINITY_BITS)

/* A key is the high half of a float, which rounds a bound down. */
#define NEVER_KEY (TC_INFINITY_BITS >> 16)
#define LOAD_KEYS 8 /* in a tc_u32x4 */

TC_INLINE tc_u32 key_of(float bound)
{
    return bound > 0 ? tc_float_bits(bound) >> 16 : 0;
}

#endif
