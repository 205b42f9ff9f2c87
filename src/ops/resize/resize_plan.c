#include "ops/resize/resize.h"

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

TC_INLINE tc_ratio cell_ratio(double factor)
{
    const ratio near = factor > 0 ? nearest_ratio(1 / factor) : (ratio){0, 0};
    return (tc_ratio){(tc_u32)near.step, (tc_u32)near.unit};
}

tc_resize_terms tc_terms_of(const tc_resize_job *job)
{
    return (tc_resize_terms){cell_ratio(job->options.fx), cell_ratio(job->options.fy),
                             job->src.images->channels};
}

void tc_plan_resize(const tc_resize_job *job, size_t image, const tc_piece_limits *across,
                    const tc_piece_limits *down, tc_resize_plan *plan)
{
    tc_plan_sizes(job->terms, tc_extents_of(job->src, image), tc_extents_of(job->dst, image),
                  *across, *down, plan);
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

int64_t tc_piece_sums(const tc_resize_plan *plan, int channels)
{
    if (!tc_has_pieces(*plan))
        return 0;
    return (int64_t)tc_piece_count(plan->x) * tc_piece_count(plan->y) * channels;
}
