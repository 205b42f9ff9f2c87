/* The CPU's loop that copies an image with any steps into one with interleaved rows. */
#ifndef TC_RUNTIME_GATHER_CPU_H
#define TC_RUNTIME_GATHER_CPU_H

#include "core/image.h"
#include "cpu/isa.h"
#include "cpu/pool.h"

#define TC_GATHER_BAND_ROWS 64

typedef struct tc_gather_job {
    const tc_image *src, *dst;
    int64_t pixel_step, channel_step;
} tc_gather_job;

/* Its argument is a job, and its index a band of rows. */
typedef tc_task *tc_gather_task;

TC_ISA_DECLARE(tc_gather_task, tc_gather_band);

#endif
