/* The norm of a piece, for one type and instruction set. */
#include "ops/reduce/norm_math.h"
#include "ops/reduce/spans.h"

#define VECTOR TC_PASTE(tc_v, TC_PIXEL)

/* What a loop is compiled for. */
typedef struct loop_form {
    int measure;
    bool has_b, masked;
    bool is_distance; /* the values are unsigned and stand alone */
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

TC_INLINE void add_values(loop_form form, VECTOR a, VECTOR b, VECTOR sign_bits, lane_totals *totals)
{
    (void)sign_bits;
#if TC_PIXEL_BYTES == 8
    add_reals(form, form.has_b ? a - b : a, &totals->first, &totals->third);
#else
    if (form.measure == TC_LARGEST && !form.has_b) {
        totals->third = (tc_vu64)tc_vmax_s32((tc_vs32)tc_vabs_f32(a), (tc_vs32)totals->third);
        return;
    }
    TC_UNROLL
    for (int half = 0; half < 2; half++) {
        const tc_vf64 x = tc_vwiden_f32_as_f64(a, half), y = tc_vwiden_f32_as_f64(b, half);
        add_reals(form, form.has_b ? x - y : x, half ? &totals->second : &totals->first,
                  &totals->third);
    }
#endif
}

static tc_cell cell_of(int measure, bool has_b, const lane_totals *totals)
{
    if (TC_PIXEL_BYTES == 4 && measure == TC_LARGEST && !has_b) {
        tc_u32 bits = 0;
        for (int i = 0; i < TC_LANES_32; i++)
            bits = TC_MAX(bits, ((tc_vu32)totals->third)[i]);
        return tc_real_cell(tc_bits_float(bits));
    }
    const double sum = tc_vsum_f64((tc_vf64)totals->first + (tc_vf64)totals->second);
    double largest = 0;
    for (int i = 0; i < TC_LANES_64; i++)
        largest = TC_MAX(largest, ((tc_vf64)totals->third)[i]);
    return tc_real_cell(measure == TC_LARGEST && !isnan(sum) ? largest : fabs(sum));
}

#else

#define VMIN TC_PASTE(tc_vmin_, TC_PIXEL)
#define VMAX TC_PASTE(tc_vmax_, TC_PIXEL)

static tc_u64 add_lanes_u64(tc_vu64 v)
{
    tc_u64 sum = 0;
    for (int i = 0; i < TC_LANES_64; i++)
        sum += v[i];
    return sum;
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

TC_INLINE void add_values(loop_form form, VECTOR a, VECTOR b, VECTOR sign_bits, lane_totals *totals)
{
    const VECTOR x = a ^ sign_bits, y = b ^ sign_bits;
    const VECTOR distance = form.is_distance ? a : VMAX(x, y) - VMIN(x, y);
    if (form.measure == TC_LARGEST)
        totals->first = (tc_vu64)VMAX((VECTOR)totals->first, distance);
    else if (form.measure == TC_SUM)
        add_distances(distance, totals);
    else
        add_squares(distance, totals);
}

static tc_cell cell_of_squares(const lane_totals *totals)
{
    if (TC_PIXEL_BYTES == 4) {
        const tc_u64 high = add_lanes_u64(totals->second);
        const tc_u64 low = add_lanes_u64(totals->first) - (high << 32);
        return tc_merge_cells(TC_ADD_INTEGERS, tc_make_cell(high >> 32, high << 32),
                              tc_make_cell(0, low));
    }
    const tc_vu64 low = add_pairs_u32(totals->first), high = add_pairs_u32(totals->third);
    if (TC_PIXEL_BYTES == 1)
        return tc_make_cell(0, add_lanes_u64(low + high));
    /* (256 h + l)^2 = 2^16 h^2 + 2^9 h l + l^2 */
    return tc_make_cell(0,
                        add_lanes_u64((high << 16) + (add_pairs_u32(totals->second) << 9) + low));
}

static tc_cell cell_of(int measure, bool has_b, const lane_totals *totals)
{
    (void)has_b;
    if (measure == TC_SUM_OF_SQUARES)
        return cell_of_squares(totals);
    if (measure == TC_SUM)
        return tc_make_cell(
            0, add_lanes_u64(TC_PIXEL_BYTES == 2 ? add_pairs_u32(totals->first) : totals->first));
    const VECTOR lanes = (VECTOR)totals->first;
    tc_pixel largest = 0;
    for (int i = 0; i < TC_LANES_OF(lanes); i++)
        largest = TC_MAX(largest, lanes[i]);
    return tc_make_cell(largest, 0);
}

#endif

typedef struct norm_meter {
    lane_totals even, odd;
} norm_meter;

TC_INLINE void add_step(loop_form form, tc_step step, VECTOR sign_bits, lane_totals *totals)
{
    add_values(form, (VECTOR)(step.a & ~step.dropped), (VECTOR)(step.b & ~step.dropped), sign_bits,
               totals);
}

TC_INLINE void add_span_as(loop_form form, tc_span span, tc_u32 sign_word, norm_meter *meter)
{
    const VECTOR sign_bits = (VECTOR)tc_vsplat_u32(sign_word);
    lane_totals even = meter->even, odd = meter->odd;
#define ADD_STEP(step, totals) add_step(form, step, sign_bits, totals)
    TC_FOR_EACH_STEP(&span, form.has_b, form.masked, ADD_STEP, &even, &odd);
    meter->even = even, meter->odd = odd;
}

TC_INLINE void add_span_for(int measure, const tc_span *span, tc_u32 sign_bits, norm_meter *meter)
{
    if (span->b.first && span->mask.first)
        add_span_as((loop_form){measure, true, true, false}, *span, sign_bits, meter);
    else if (span->b.first)
        add_span_as((loop_form){measure, true, false, false}, *span, sign_bits, meter);
    else if (span->mask.first)
        add_span_as((loop_form){measure, false, true, false}, *span, sign_bits, meter);
    else if (TC_PIXEL_BYTES > 2 || sign_bits)
        add_span_as((loop_form){measure, false, false, false}, *span, sign_bits, meter);
    else
        add_span_as((loop_form){measure, false, false, true}, *span, sign_bits, meter);
}

static void add_span(const tc_reduction_plan *plan, const tc_span *span, norm_meter *meter)
{
    if (plan->measure == TC_LARGEST)
        add_span_for(TC_LARGEST, span, plan->sign_bits, meter);
    else if (plan->measure == TC_SUM)
        add_span_for(TC_SUM, span, plan->sign_bits, meter);
    else
        add_span_for(TC_SUM_OF_SQUARES, span, plan->sign_bits, meter);
}

static tc_cell read_meter(int measure, bool has_b, const norm_meter *meter)
{
    return tc_merge_cells(tc_norm_rule(measure, TC_PIXEL_IS_FLOAT),
                          cell_of(measure, has_b, &meter->even),
                          cell_of(measure, has_b, &meter->odd));
}

static void measure_piece(const tc_reduction_plan *plan, const tc_piece *piece, tc_cell *cells)
{
    tc_span_reader reader;
    tc_open_spans(&reader, piece, plan->channels,
                  !TC_PIXEL_IS_FLOAT || plan->measure == TC_LARGEST);
    norm_meter numerator = {0}, denominator = {0};
    for (tc_s64 y = 0; y < reader.piece.height; y += reader.span_rows) {
        for (tc_s64 x = 0; x < reader.piece.width;) {
            const tc_span span = tc_span_at(&reader, x, y);
            add_span(plan, &span, &numerator);
            if (plan->relative)
                add_span(
                    plan,
                    &(tc_span){
                        .a = span.b, .mask = span.mask, .values = span.values, .rows = span.rows},
                    &denominator);
            x += (tc_s64)span.values;
        }
    }
    cells[TC_NUMERATOR] = read_meter(plan->measure, plan->has_b, &numerator);
    if (plan->relative)
        cells[TC_DENOMINATOR] = read_meter(plan->measure, false, &denominator);
}

const tc_piece_loop TC_PIECE_LOOP(tc_norm_loop) = {measure_piece, 1};
