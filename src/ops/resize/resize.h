/* Area resize of a checked batch, as the back ends are asked for it. */
#ifndef TC_OPS_RESIZE_H
#define TC_OPS_RESIZE_H

#include <tercel/resize.h>

#include "ops/resize/resize_planning.h"
#include "runtime/call.h"

/* Of the widths, and of the heights. */
typedef struct tc_extent_range {
    tc_extents least, most;
} tc_extent_range;

typedef struct tc_resize_job {
    tc_batch src, dst;
    tc_resize_options options;
    size_t shapes; /* 1 if every image has the first's sizes, else their number */
    tc_resize_terms terms;
    tc_extent_range src_range, dst_range;
} tc_resize_job;

static inline tc_extents tc_extents_of(tc_batch batch, size_t image)
{
    const tc_image *shape = tc_batch_shape(batch, image);
    return (tc_extents){(tc_s32)shape->width, (tc_s32)shape->height};
}

tc_resize_terms tc_terms_of(const tc_resize_job *job);

/* Leaves first_piece 0. */
void tc_plan_resize(const tc_resize_job *job, size_t image, const tc_piece_limits *across,
                    const tc_piece_limits *down, tc_resize_plan *plan);

/* Makes the axis that of `count` images, one after another, if its cells allow that. */
bool tc_repeat_axis(tc_resize_axis *axis, int64_t count);

/* The mean distance between neighbouring pieces, or a little more, in source pixels. */
double tc_piece_pitch(tc_resize_axis axis);

/* How many sums of pieces an image needs room for. */
int64_t tc_piece_sums(const tc_resize_plan *plan, int channels);

tc_status tc_resize_on_cpu(const tc_call *call, const tc_resize_job *job);
tc_status tc_resize_on_gpu(const tc_call *call, const tc_resize_job *job);

#endif
