/* The extremes of a piece, for one type and instruction set. The loop only notes the spans that
 * hold them; those two are searched for the positions afterwards. */
#include "ops/reduce/min_max_math.h"
#include "ops/reduce/spans.h"

#define VECTOR TC_PASTE(tc_v, TC_PIXEL)
#define VSPLAT TC_PASTE(tc_vsplat_, TC_PIXEL)
#define VMIN TC_PASTE(tc_vmin_, TC_PIXEL)
#define VMAX TC_PASTE(tc_vmax_, TC_PIXEL)

#if TC_PIXEL_IS_FLOAT
#define LOWEST (-(tc_pixel)INFINITY)
#define HIGHEST ((tc_pixel)INFINITY)
#else
#define LOWEST ((tc_pixel)0)
#define HIGHEST ((tc_pixel)-1)
#endif

typedef struct lane_bounds {
    VECTOR least, greatest;
} lane_bounds;

typedef struct extreme {
    tc_pixel value; /* with its sign bit flipped, if it is a signed integer */
    bool found;
    tc_s64 x, y; /* of its span */
} extreme;

TC_INLINE VECTOR ordered(tc_step step, tc_u32 sign_bits)
{
    return (VECTOR)(TC_PIXEL_IS_FLOAT ? step.a : step.a ^ (tc_vu8)tc_vsplat_u32(sign_bits));
}

/* All ones is the highest integer, and as a float is NaN, which loses to any bound. */
TC_INLINE void widen_bounds(tc_step step, tc_u32 sign_bits, lane_bounds *bounds)
{
    const tc_vu8 values = (tc_vu8)ordered(step, sign_bits);
    const tc_vu8 raised = values | step.dropped;
    bounds->least = VMIN((VECTOR)raised, bounds->least);
    bounds->greatest =
        VMAX((VECTOR)(TC_PIXEL_IS_FLOAT ? raised : values & ~step.dropped), bounds->greatest);
}

TC_INLINE lane_bounds bound_span(tc_span span, tc_u32 sign_bits, bool masked)
{
    lane_bounds even = {VSPLAT(HIGHEST), VSPLAT(LOWEST)}, odd = even;
#define WIDEN_BOUNDS(step, bounds) widen_bounds(step, sign_bits, bounds)
    TC_FOR_EACH_STEP(&span, false, masked, WIDEN_BOUNDS, &even, &odd);
    return (lane_bounds){VMIN(even.least, odd.least), VMAX(even.greatest, odd.greatest)};
}

/* Takes the best of a span's lanes if it beats `best`. */
TC_INLINE void challenge(extreme *best, int side, VECTOR lanes, tc_s64 x, tc_s64 y)
{
    const tc_pixel held = best->value;
    if (!tc_vmask_bits_8((tc_vs8)(side == TC_LEAST ? lanes < held : lanes > held)))
        return;
    tc_pixel value = held;
    for (int i = 0; i < TC_LANES_OF(lanes); i++)
        value = side == TC_LEAST ? TC_MIN(lanes[i], value) : TC_MAX(lanes[i], value);
    *best = (extreme){value, true, x, y};
}

/* Where a value that is in the span first counts, if its rows are `pitch` values apart. */
static tc_u64 find_value(tc_span span, tc_pixel value, tc_u32 sign_bits, tc_u64 pitch)
{
    const bool masked = span.mask.first != NULL;
    tc_u64 row_start = 0;
    do {
        for (size_t at = 0; at < span.values; at += TC_STEP_VALUES) {
            const bool whole = at + TC_STEP_VALUES <= span.values;
            const tc_step step = whole ? tc_whole_step(&span, at, false, masked)
                                       : tc_last_step(&span, span.values - at, false, masked);
            const tc_vu8 equal = (tc_vu8)(ordered(step, sign_bits) == value);
            const tc_u64 hits = tc_vmask_bits_8((tc_vs8)(equal & ~step.dropped));
            const size_t start = whole || at == 0 ? at : span.values - TC_STEP_VALUES;
            if (hits)
                return row_start + start + (size_t)__builtin_ctzll(hits) / TC_PIXEL_BYTES;
        }
        row_start += pitch;
    } while (tc_next_row(&span, false, masked));
    return 0; /* another thread has written to the image */
}

static tc_u64 key_of(tc_pixel value, int side)
{
    const tc_u64 sign = (tc_u64)1 << (8 * TC_PIXEL_BYTES - 1);
    tc_u64 key = 0;
    memcpy(&key, &value, sizeof value);
    key = TC_PIXEL_IS_FLOAT ? TC_FLOAT_KEY(key, sign) : key;
    return (side == TC_LEAST ? ~key : key) & (2 * sign - 1);
}

static void search_piece(const tc_reduction_plan *plan, const tc_piece *piece, tc_cell *cells)
{
    tc_span_reader reader;
    tc_open_spans(&reader, piece, plan->channels, true);
    extreme best[TC_MIN_MAX_CELLS] = {
        [TC_LEAST] = {.value = HIGHEST}, [TC_GREATEST] = {.value = LOWEST}};
    for (tc_s64 y = 0; y < reader.piece.height; y += reader.span_rows) {
        for (tc_s64 x = 0; x < reader.piece.width;) {
            const tc_span span = tc_span_at(&reader, x, y);
            const lane_bounds bounds = span.mask.first ? bound_span(span, plan->sign_bits, true)
                                                       : bound_span(span, plan->sign_bits, false);
            challenge(&best[TC_LEAST], TC_LEAST, bounds.least, x, y);
            challenge(&best[TC_GREATEST], TC_GREATEST, bounds.greatest, x, y);
            x += (tc_s64)span.values;
        }
    }
    for (int side = 0; side < TC_MIN_MAX_CELLS; side++) {
        if (!best[side].found)
            continue;
        const tc_span span = tc_span_at(&reader, best[side].x, best[side].y);
        const tc_u64 offset =
            find_value(span, best[side].value, plan->sign_bits, (tc_u64)piece->image_width);
        const tc_s64 start =
            (piece->y + best[side].y) * piece->image_width + piece->x + best[side].x;
        cells[side] = tc_make_cell(key_of(best[side].value, side), ~((tc_u64)start + offset));
    }
}

const tc_piece_loop TC_PIECE_LOOP(tc_min_max_loop) = {search_piece, 1};
