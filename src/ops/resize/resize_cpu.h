/* The CPU's loops, each of which makes one rectangle of an image's pieces. */
#ifndef TC_OPS_RESIZE_CPU_H
#define TC_OPS_RESIZE_CPU_H

#include "ops/resize/resize.h"

/* Rectangles begin at multiples of this many rows: the lanes of the widest vector. */
#define TC_RESIZE_BAND_ROWS 16

/* Such a plan needs no strips and no scratch. */
static inline bool tc_only_copies(const tc_resize_plan *plan)
{
    return plan->x.step == plan->x.unit && plan->y.step == plan->y.unit;
}

typedef struct tc_resize_task {
    tc_resize_plan plan;
    tc_image src, dst;
    void *piece_sums; /* the image's, if it has pieces */
    tc_s32 x, y, width, height;
} tc_resize_task;

typedef struct tc_resize_loops {
    /* For rectangles with up to so many values across, in the source and of their own, and
     * up to so many taps across to a piece. */
    size_t (*scratch_bytes)(size_t source_values, size_t values, size_t taps);
    void (*sum_pieces)(const tc_resize_task *task, void *scratch);
    /* Its rectangle is one of cells. */
    void (*add_pieces)(const tc_resize_task *task);
    /* Cuts tall cells into as many rows as memory serves well side by side. */
    tc_piece_limits quickest_down;
} tc_resize_loops;

TC_ISA_DECLARE(tc_resize_loops, tc_resize_loops_u8);
TC_ISA_DECLARE(tc_resize_loops, tc_resize_loops_u16);
TC_ISA_DECLARE(tc_resize_loops, tc_resize_loops_s16);
TC_ISA_DECLARE(tc_resize_loops, tc_resize_loops_f32);
TC_ISA_DECLARE(tc_resize_loops, tc_resize_loops_f64);

#endif
