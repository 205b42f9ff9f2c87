/* The extremes of a piece, for one type and instruction set. The loop only notes the spans that
 * hold them; those two are searched for the positions afterwards. */
#include "cpu/shuffle.h"
#include "ops/reduce/min_max_math.h"
#include "ops/reduce/scattered.h"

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
    tc_course course; /* of its span */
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

TC_INLINE tc_s64 place_of(tc_course course)
{
    return course.y * TC_PIECE_BYTES + course.x;
}

/* Takes the best of a span's lanes if it beats `best`, or equals it and comes first. */
TC_INLINE void challenge(extreme *best, int side, VECTOR lanes, tc_course course)
{
    const tc_pixel held = best->value;
    const bool comes_first = place_of(course) < place_of(best->course);
    const tc_vs8 wins = comes_first ? (tc_vs8)(side == TC_LEAST ? lanes <= held : lanes >= held)
                                    : (tc_vs8)(side == TC_LEAST ? lanes < held : lanes > held);
    if (!tc_vmask_bits_8(wins))
        return;
    if (side == TC_LEAST)
        TC_FOLD_LANES(lanes, VMIN);
    else
        TC_FOLD_LANES(lanes, VMAX);
    *best = (extreme){lanes[0], true, course};
}

TC_INLINE void challenge_both(extreme *best, lane_bounds bounds, tc_course course)
{
    challenge(&best[TC_LEAST], TC_LEAST, bounds.least, course);
    challenge(&best[TC_GREATEST], TC_GREATEST, bounds.greatest, course);
}

TC_INLINE void bound_span(const tc_span_reader *reader, tc_span span, tc_u32 sign_bits, bool masked,
                          extreme *best)
{
    const tc_course own = tc_course_of(reader, &span);
    lane_bounds even = {VSPLAT(HIGHEST), VSPLAT(LOWEST)}, odd = even;
#define WIDEN_BOUNDS(step, bounds) widen_bounds(step, sign_bits, bounds)
    TC_FOR_EACH_STEP(&span, false, masked, WIDEN_BOUNDS, &even, &odd);
    if (span.has_twin)
        challenge_both(best, odd, tc_twin_course(reader, own));
    else
        even = (lane_bounds){VMIN(even.least, odd.least), VMAX(even.greatest, odd.greatest)};
    challenge_both(best, even, own);
}

/* A bit for each byte of the values that count and equal `value`. */
TC_INLINE tc_u64 hits_in(tc_step step, tc_pixel value, tc_u32 sign_bits)
{
    return tc_vmask_bits_8((tc_vs8)((tc_vu8)(ordered(step, sign_bits) == value) & ~step.dropped));
}

/* Where a value that is in the span first counts, if its rows are `pitch` values apart. */
TC_INLINE tc_u64 find_value(tc_span span, tc_pixel value, tc_u32 sign_bits, tc_u64 pitch,
                            bool masked)
{
    const bool is_short = span.values < TC_STEP_VALUES;
    const size_t last = is_short ? 0 : span.values - TC_STEP_VALUES;
    tc_u64 row_start = 0;
    do {
        tc_u64 hits = 0;
        size_t at = 0;
        while (at < last &&
               !(hits = hits_in(tc_whole_step(&span, at, false, masked), value, sign_bits)))
            at += TC_STEP_VALUES;
        if (!hits)
            hits = hits_in(is_short ? tc_only_step(&span, false, masked)
                                    : tc_whole_step(&span, last, false, masked),
                           value, sign_bits);
        if (hits)
            return row_start + TC_MIN(at, last) + (size_t)__builtin_ctzll(hits) / TC_PIXEL_BYTES;
        row_start += pitch;
    } while (tc_next_row(&span, false, masked));
    return 0; /* another thread has written to the image */
}

TC_INLINE tc_u64 key_of(tc_pixel value, int side)
{
    const tc_u64 sign = (tc_u64)1 << (8 * TC_PIXEL_BYTES - 1);
    tc_u64 key = 0;
    memcpy(&key, &value, sizeof value);
    key = TC_PIXEL_IS_FLOAT ? TC_FLOAT_KEY(key, sign) : key;
    return (side == TC_LEAST ? ~key : key) & (2 * sign - 1);
}

TC_INLINE void search_as(const tc_reduction_plan *plan, const tc_piece *piece, bool masked,
                         tc_cell *cells)
{
    tc_span_reader reader = tc_open_spans(piece, plan->channels, true);
    const tc_u32 sign_bits = plan->sign_bits;
    tc_stretched_mask stretched;
    extreme best[TC_MIN_MAX_CELLS] = {[TC_LEAST] = {.value = HIGHEST},
                                      [TC_GREATEST] = {.value = LOWEST}};
    while (tc_goes_on(reader.next)) {
        const tc_span span = tc_span_at(&reader, reader.next, false, masked, &stretched);
        bound_span(&reader, span, sign_bits, masked, best);
        tc_pass_span(&reader, span.values);
    }
    TC_UNROLL
    for (int side = 0; side < TC_MIN_MAX_CELLS; side++) {
        if (!best[side].found)
            continue;
        const tc_span span = tc_span_at(&reader, best[side].course, false, masked, &stretched);
        const tc_u64 offset =
            find_value(span, best[side].value, sign_bits, (tc_u64)piece->image_width, masked);
        const tc_s64 start =
            (piece->y + best[side].course.y) * piece->image_width + piece->x + best[side].course.x;
        cells[side] = tc_make_cell(key_of(best[side].value, side), ~((tc_u64)start + offset));
    }
}

static void search_piece(const tc_reduction_plan *plan, const tc_piece *piece, tc_cell *cells)
{
    tc_picks picks;
    tc_piece picked;
    if (!piece->mask.first) {
        search_as(plan, piece, false, cells);
    } else if (!tc_pick_scattered(piece, plan->channels, &picks, &picked)) {
        search_as(plan, piece, true, cells);
    } else if (picked.width > 0) {
        search_piece(plan, &picked, cells);
        for (int side = 0; side < TC_MIN_MAX_CELLS; side++)
            if (cells[side].high)
                cells[side].low =
                    ~tc_place_of_pick(piece, plan->channels, &picks, ~cells[side].low);
    }
}

const tc_piece_loop TC_PIECE_LOOP(tc_min_max_loop) = {search_piece, 1};
