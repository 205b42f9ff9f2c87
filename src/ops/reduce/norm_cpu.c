/* The norm of a piece, for one type and instruction set. */
#include "cpu/shuffle.h"
#include "ops/reduce/norm_math.h"
#include "ops/reduce/scattered.h"

#define VECTOR TC_PASTE(tc_v, TC_PIXEL)

/* What a loop is compiled for. */
typedef struct loop_form {
    int measure;
    bool has_b, masked;
    bool is_signed; /* matters only without b */
} loop_form;

/* Running totals, lane by lane. What they hold depends on the type and the measure. */
typedef struct lane_totals {
    tc_vu64 first, second, third;
} lane_totals;

#if TC_PIXEL_IS_FLOAT

/* The maximum instruction drops NaN, so a sum is kept beside it, which does not. */
TC_INLINE void add_reals(loop_form form, tc_vf64 v, tc_vu64 *sum, tc_vu64 *largest)
{
    const tc_vf64 magnitude = (tc_vf64)((tc_vu64)v & INT64_MAX);
    *sum = (tc_vu64)(form.measure == TC_SUM_OF_SQUARES ? tc_vmad_f64(v, v, (tc_vf64)*sum)
                                                       : magnitude + (tc_vf64)*sum);
    if (form.measure == TC_LARGEST)
        *largest = (tc_vu64)tc_vmax_f64(magnitude, (tc_vf64)*largest);
}

/* Widening from memory takes half the work. */
TC_INLINE tc_vf64 widened(tc_vu8 values, bool in_memory, const tc_u8 *at, int half)
{
    return in_memory ? tc_vload_f32_as_f64(at + half * TC_VECTOR_BYTES / 2)
                     : tc_vwiden_f32_as_f64((tc_vf32)values, half);
}

TC_INLINE void add_values(loop_form form, tc_step step, [[maybe_unused]] VECTOR sign_bits,
                          lane_totals *totals)
{
    const VECTOR a = (VECTOR)step.a;
#if TC_PIXEL_BYTES == 8
    add_reals(form, form.has_b ? a - (VECTOR)step.b : a, &totals->first, &totals->third);
#else
    if (form.measure == TC_LARGEST && !form.has_b) {
        totals->third = (tc_vu64)tc_vmax_s32((tc_vs32)tc_vabs_f32(a), (tc_vs32)totals->third);
        return;
    }
    TC_UNROLL
    for (int half = 0; half < 2; half++) {
        tc_vf64 x = widened(step.a, step.all_count, step.a_at, half);
        if (form.has_b)
            x -= widened(step.b, step.all_count, step.b_at, half);
        add_reals(form, x, half ? &totals->second : &totals->first, &totals->third);
    }
#endif
}

TC_INLINE tc_cell cell_of(loop_form form, lane_totals even, lane_totals odd)
{
    if (TC_PIXEL_BYTES == 4 && form.measure == TC_LARGEST && !form.has_b) {
        tc_vs32 bits = tc_vmax_s32((tc_vs32)even.third, (tc_vs32)odd.third);
        TC_FOLD_LANES(bits, tc_vmax_s32);
        return tc_real_cell(tc_bits_float((tc_u32)bits[0]));
    }
    const double sum = tc_vsum_f64(((tc_vf64)even.first + (tc_vf64)even.second) +
                                   ((tc_vf64)odd.first + (tc_vf64)odd.second));
    tc_vf64 largest = tc_vmax_f64((tc_vf64)even.third, (tc_vf64)odd.third);
    TC_FOLD_LANES(largest, tc_vmax_f64);
    return tc_real_cell(form.measure == TC_LARGEST && !isnan(sum) ? largest[0] : fabs(sum));
}

#else

#define VMIN TC_PASTE(tc_vmin_, TC_PIXEL)
#define VMAX TC_PASTE(tc_vmax_, TC_PIXEL)
#define MAGNITUDE TC_PASTE(tc_vmagnitude_, TC_PIXEL)

#define PLUS(a, b) ((a) + (b))

TC_INLINE tc_u64 add_lanes_u64(tc_vu64 v)
{
    TC_FOLD_LANES(v, PLUS);
    return v[0];
}

TC_INLINE void add_to_u32(tc_vu64 *total, tc_vu32 v)
{
    *total = (tc_vu64)((tc_vu32)*total + v);
}

TC_INLINE tc_vu64 add_pairs_u32(tc_vu64 v)
{
    return (v & UINT32_MAX) + (v >> 32);
}

TC_INLINE void add_distances(VECTOR v, lane_totals *totals)
{
#if TC_PIXEL_BYTES == 1
    totals->first += tc_vsum8_u8(v);
#elif TC_PIXEL_BYTES == 2
    add_to_u32(&totals->first, ((tc_vu32)v & UINT16_MAX) + ((tc_vu32)v >> 16));
#else
    totals->first += add_pairs_u32((tc_vu64)v);
#endif
}

/* Squares are summed in digits that cannot overflow within a piece. */
TC_INLINE void add_squares(VECTOR v, lane_totals *totals)
{
#if TC_PIXEL_BYTES == 4
    const tc_vu64 even = tc_vmultiply_low_u32((tc_vu64)v, (tc_vu64)v);
    const tc_vu64 odd = tc_vmultiply_low_u32((tc_vu64)v >> 32, (tc_vu64)v >> 32);
    totals->first += even + odd; /* wraps, but the high digits tell how often */
    totals->second += (even >> 32) + (odd >> 32);
#else
    const tc_vs16 low = (tc_vs16)v & 0xff, high = (tc_vs16)((tc_vu16)v >> 8);
    add_to_u32(&totals->first, (tc_vu32)tc_vdot2_s16(low, low));
    add_to_u32(&totals->third, (tc_vu32)tc_vdot2_s16(high, high));
    if (TC_PIXEL_BYTES == 2)
        add_to_u32(&totals->second, (tc_vu32)tc_vdot2_s16(high, low));
#endif
}

TC_INLINE void add_values(loop_form form, tc_step step, VECTOR sign_bits, lane_totals *totals)
{
    const VECTOR a = (VECTOR)step.a, x = a ^ sign_bits, y = (VECTOR)step.b ^ sign_bits;
    const VECTOR distance = form.has_b       ? VMAX(x, y) - VMIN(x, y)
                            : form.is_signed ? MAGNITUDE(a)
                                             : a;
    if (form.measure == TC_LARGEST)
        totals->first = (tc_vu64)VMAX((VECTOR)totals->first, distance);
    else if (form.measure == TC_SUM)
        add_distances(distance, totals);
    else
        add_squares(distance, totals);
}

TC_INLINE tc_vu64 add_u32_totals(tc_vu64 even, tc_vu64 odd)
{
    return add_pairs_u32(even) + add_pairs_u32(odd);
}

TC_INLINE tc_cell cell_of_squares(lane_totals even, lane_totals odd)
{
    if (TC_PIXEL_BYTES == 4) {
        const tc_u64 high = add_lanes_u64(even.second + odd.second);
        const tc_u64 low = add_lanes_u64(even.first + odd.first) - (high << 32);
        return tc_merge_cells(TC_ADD_INTEGERS, tc_make_cell(high >> 32, high << 32),
                              tc_make_cell(0, low));
    }
    const tc_vu64 low = add_u32_totals(even.first, odd.first);
    const tc_vu64 high = add_u32_totals(even.third, odd.third);
    if (TC_PIXEL_BYTES == 1)
        return tc_make_cell(0, add_lanes_u64(low + high));
    /* (256 h + l)^2 = 2^16 h^2 + 2^9 h l + l^2 */
    const tc_vu64 mixed = add_u32_totals(even.second, odd.second);
    return tc_make_cell(0, add_lanes_u64((high << 16) + (mixed << 9) + low));
}

TC_INLINE tc_cell cell_of(loop_form form, lane_totals even, lane_totals odd)
{
    if (form.measure == TC_SUM_OF_SQUARES)
        return cell_of_squares(even, odd);
    if (form.measure == TC_SUM)
        return tc_make_cell(0, add_lanes_u64(TC_PIXEL_BYTES == 2
                                                 ? add_u32_totals(even.first, odd.first)
                                                 : even.first + odd.first));
    VECTOR largest = VMAX((VECTOR)even.first, (VECTOR)odd.first);
    TC_FOLD_LANES(largest, VMAX);
    return tc_make_cell(largest[0], 0);
}

#endif

TC_INLINE void add_step(loop_form form, tc_step step, VECTOR sign_bits, lane_totals *totals)
{
    step.a &= ~step.dropped;
    step.b &= ~step.dropped;
    add_values(form, step, sign_bits, totals);
}

TC_INLINE void screen_step(tc_step step, tc_vs32 *largest)
{
    const tc_vf32 distances = tc_vabs_f32((tc_vf32)step.a - (tc_vf32)step.b);
    *largest = tc_vmax_s32(*largest, (tc_vs32)((tc_vu8)distances & ~step.dropped));
}

typedef struct record {
    tc_s32 largest;
    tc_course holder;
    bool tied;
} record;

TC_INLINE void challenge(record *best, tc_vs32 lanes, tc_course course)
{
    TC_FOLD_LANES(lanes, tc_vmax_s32);
    if (lanes[0] > best->largest)
        best->largest = lanes[0], best->holder = course;
    else if (lanes[0] == best->largest && lanes[0] > 0)
        best->tied = true;
}

/* Differences of floats are taken in doubles, which is slow. Rounding keeps their order, so the
 * largest lies in the span with the largest in floats. Narrows the reader to that, if none ties. */
TC_INLINE void screen_spans(tc_span_reader *reader, bool masked, tc_stretched_mask *stretched)
{
    record best = {};
    for (tc_span_reader screen = *reader; tc_goes_on(screen.next);) {
        tc_span span = tc_span_at(&screen, screen.next, true, masked, stretched);
        const tc_course own = tc_course_of(&screen, &span);
        tc_vs32 even = {}, odd = {};
        TC_FOR_EACH_STEP(&span, true, masked, screen_step, &even, &odd);
        if (span.has_twin)
            challenge(&best, odd, tc_twin_course(&screen, own));
        challenge(&best, span.has_twin ? even : tc_vmax_s32(even, odd), own);
        if (best.tied)
            return;
        tc_pass_span(&screen, span.values);
    }
    tc_restrict_reader(reader, best.holder);
}

TC_INLINE tc_cell measure_as(loop_form form, const tc_reduction_plan *plan, const tc_piece *piece,
                             tc_stretched_mask *stretched)
{
    const VECTOR sign_bits = (VECTOR)tc_vsplat_u32(plan->sign_bits);
    tc_span_reader reader =
        tc_open_spans(piece, plan->channels, !TC_PIXEL_IS_FLOAT || form.measure == TC_LARGEST);
    if (TC_PIXEL_IS_FLOAT && TC_PIXEL_BYTES == 4 && form.measure == TC_LARGEST && form.has_b)
        screen_spans(&reader, form.masked, stretched);
    lane_totals even = {{0}, {0}, {0}}, odd = even;
    while (tc_goes_on(reader.next)) {
        tc_span span = tc_span_at(&reader, reader.next, form.has_b, form.masked, stretched);
#define ADD_STEP(step, totals) add_step(form, step, sign_bits, totals)
        TC_FOR_EACH_STEP(&span, form.has_b, form.masked, ADD_STEP, &even, &odd);
        tc_pass_span(&reader, span.values);
    }
    return cell_of(form, even, odd);
}

TC_INLINE tc_cell measure_by(int measure, const tc_reduction_plan *plan, const tc_piece *piece,
                             tc_stretched_mask *stretched)
{
    if (piece->b.first && piece->mask.first)
        return measure_as((loop_form){measure, true, true, false}, plan, piece, stretched);
    if (piece->b.first)
        return measure_as((loop_form){measure, true, false, false}, plan, piece, stretched);
    const bool is_signed = TC_PIXEL_BYTES > 2 || plan->sign_bits;
    if (piece->mask.first && is_signed)
        return measure_as((loop_form){measure, false, true, true}, plan, piece, stretched);
    if (piece->mask.first)
        return measure_as((loop_form){measure, false, true, false}, plan, piece, stretched);
    if (is_signed)
        return measure_as((loop_form){measure, false, false, true}, plan, piece, stretched);
    return measure_as((loop_form){measure, false, false, false}, plan, piece, stretched);
}

static tc_cell norm_of(const tc_reduction_plan *plan, const tc_piece *piece)
{
    tc_stretched_mask stretched;
    if (plan->measure == TC_LARGEST)
        return measure_by(TC_LARGEST, plan, piece, &stretched);
    if (plan->measure == TC_SUM)
        return measure_by(TC_SUM, plan, piece, &stretched);
    return measure_by(TC_SUM_OF_SQUARES, plan, piece, &stretched);
}

static void measure_piece(const tc_reduction_plan *plan, const tc_piece *piece, tc_cell *cells)
{
    tc_picks picks;
    tc_piece picked;
    if (piece->mask.first && tc_pick_scattered(piece, plan->channels, &picks, &picked))
        piece = &picked;
    if (piece->width == 0)
        return;
    cells[TC_NUMERATOR] = norm_of(plan, piece);
    if (!plan->relative)
        return;
    tc_piece of_b = *piece; /* which is still in the cache */
    of_b.a = piece->b, of_b.b.first = nullptr;
    cells[TC_DENOMINATOR] = norm_of(plan, &of_b);
}

const tc_piece_loop TC_PIECE_LOOP(tc_norm_loop) = {measure_piece, 1};
