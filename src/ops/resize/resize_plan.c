#include "ops/resize/resize.h"

/* Added to a quarter of a sum, this sends its ties up and moves nothing else. */
#define TIES_UP 0.125f

typedef struct ratio {
    int64_t step, unit;
} ratio;

/* The last convergent of the continued fraction whose terms fit 31 bits. So a factor of 3, whose
 * step no double holds, still gives cells of exactly a third. */
static ratio nearest_ratio(double value)
{
    ratio before = {0, 1}, best = {1, 0};
    for (double rest = fmin(fmax(value, 1.0 / (INT32_MAX - 1)), INT32_MAX); rest <= INT32_MAX;) {
        const int64_t term = (int64_t)rest;
        const ratio next = {term * best.step + before.step, term * best.unit + before.unit};
        if (next.step > INT32_MAX || next.unit > INT32_MAX)
            break;
        before = best;
        best = next;
        if (rest == (double)term)
            break;
        rest = 1 / (rest - (double)term);
    }
    return best;
}

TC_INLINE ratio cell_ratio(tc_u32 pixels, tc_u32 cells, double factor)
{
    if (factor > 0) {
        const ratio near = nearest_ratio(1 / factor);
        if ((cells - 1) * near.step < pixels * near.unit)
            return near;
    }
    return (ratio){pixels, cells};
}

/* Every image of a list is planned, so this takes one division unless cells are cut. */
TC_INLINE void plan_axis(int64_t pixels, int64_t cells, double factor,
                         const tc_piece_limits *limits, tc_resize_axis *axis)
{
    const ratio size = cell_ratio((tc_u32)pixels, (tc_u32)cells, factor);
    const tc_u64 quotient = ((tc_u64)size.step << 32) / (tc_u64)size.unit;
    const tc_u32 whole = (tc_u32)(quotient >> 32), rest = (tc_u32)(size.step - whole * size.unit);
    const int64_t taps = TC_MIN((int64_t)whole + (rest > 0) + (rest > 1), pixels);
    const bool cut = taps > limits->uncut_taps;
    const int64_t pieces =
        cut ? TC_MAX(TC_CEIL_DIV(taps, limits->piece_taps), limits->least_pieces) : 1;
    *axis = (tc_resize_axis){
        .step = rest ? (tc_u32)size.step : whole,
        .unit = rest ? (tc_u32)size.unit : 1,
        .whole = whole,
        .fraction = (tc_u32)quotient,
        .pixels = (tc_s32)pixels,
        .cells = (tc_s32)cells,
        .whole_cells = (tc_s32)cells - (cells * size.step > pixels * size.unit),
        .pieces = (tc_s32)pieces,
        .piece_taps = (tc_s32)(cut ? TC_CEIL_DIV(taps, pieces) : taps),
    };
}

static bool halves(const tc_resize_axis *axis)
{
    return axis->step == 2 && axis->unit == 1;
}

void tc_plan_resize(const tc_resize_job *job, size_t image, const tc_piece_limits *across,
                    const tc_piece_limits *down, tc_resize_plan *plan)
{
    const tc_image *src = tc_batch_shape(job->src, image), *dst = tc_batch_shape(job->dst, image);
    const bool copies = src->width == dst->width && src->height == dst->height;
    const tc_resize_axis *x = &plan->x, *y = &plan->y;
    plan_axis(src->width, dst->width, copies ? 0 : job->options.fx, across, &plan->x);
    plan_axis(src->height, dst->height, copies ? 0 : job->options.fy, down, &plan->y);
    plan->first_piece = 0;
    plan->scale = (float)((double)x->unit * y->unit / ((double)x->step * y->step));
    plan->bias = halves(x) && halves(y) && src->channels != 2 && src->channels <= 4 ? TIES_UP : 0;
}

bool tc_repeat_axis(tc_resize_axis *axis, int64_t count)
{
    if ((int64_t)axis->cells * axis->step != (int64_t)axis->pixels * axis->unit ||
        count * TC_MAX(axis->pixels, tc_piece_count(*axis)) > INT32_MAX)
        return false;
    axis->pixels = (tc_s32)(count * axis->pixels);
    axis->whole_cells = axis->cells = (tc_s32)(count * axis->cells);
    return true;
}

double tc_piece_pitch(tc_resize_axis axis)
{
    return axis.pieces > 1 ? axis.piece_taps : (double)axis.step / axis.unit;
}

int64_t tc_piece_span(tc_resize_axis axis, int64_t count)
{
    const int64_t span =
        axis.pieces > 1 ? count * axis.piece_taps : TC_CEIL_DIV(count * axis.step, axis.unit);
    return TC_MIN(span + (axis.unit > 1), axis.pixels);
}

int64_t tc_piece_sums(const tc_resize_plan *plan, int channels)
{
    if (!tc_has_pieces(*plan))
        return 0;
    return (int64_t)tc_piece_count(plan->x) * tc_piece_count(plan->y) * channels;
}

bool tc_halves_bytes(const tc_resize_plan *plan, tc_type type)
{
    return type == TC_U8 && plan->bias == TIES_UP && plan->x.whole_cells == plan->x.cells &&
           plan->y.whole_cells == plan->y.cells;
}
