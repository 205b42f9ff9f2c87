/* What the files of the OpenCL back end share. */
#ifndef TC_GPU_OPENCL_QUEUE_H
#define TC_GPU_OPENCL_QUEUE_H

#include "gpu/driver.h"
#include "gpu/opencl/devices.h"

#define TC_OPENCL_SPARES 4

typedef struct tc_opencl_queue {
    const tc_opencl_device *device;
    void *commands, *own_commands;
    void *marks[TC_QUEUE_MARKS];
    /* Released buffers, newest first. Creating one takes longer than many a kernel. */
    tc_block spares[TC_OPENCL_SPARES];
} tc_opencl_queue;

/* memory.c: the tc_driver functions of the same names. */
tc_status tc_opencl_allocate(void *state, tc_memory_kind kind, size_t bytes, tc_block *block);
tc_status tc_opencl_release(void *state, tc_memory_kind kind, tc_block block);
tc_status tc_opencl_check(void *state, tc_buffer buffer, size_t bytes);
tc_status tc_opencl_copy(void *state, tc_buffer src, tc_buffer dst, size_t bytes);
tc_status tc_opencl_zero(void *state, tc_buffer buffer, size_t bytes);
tc_status tc_opencl_map(void *state, tc_block block, size_t bytes, void **contents);
tc_status tc_opencl_unmap(void *state, tc_block block, void *contents);

void tc_opencl_drop_spares(tc_opencl_queue *queue);

#endif
