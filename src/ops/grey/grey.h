/* Colour to grey for a checked batch, as the back ends are asked for it. */
#ifndef TC_OPS_GREY_H
#define TC_OPS_GREY_H

#include "runtime/call.h"

typedef struct tc_grey_job {
    tc_batch src, dst;
    bool red_first;
} tc_grey_job;

typedef struct tc_grey_loops {
    void (*convert_rows)(const tc_image *src, const tc_image *dst, int64_t first, int64_t end,
                         bool red_first);
} tc_grey_loops;

TC_ISA_DECLARE(tc_grey_loops, tc_grey_cpu);

tc_status tc_grey_on_gpu(const tc_call *call, const tc_grey_job *job);

#endif
