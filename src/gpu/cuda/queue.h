/* What the files of the CUDA back end share. */
#ifndef TC_GPU_CUDA_QUEUE_H
#define TC_GPU_CUDA_QUEUE_H

#include <pthread.h>
#include <stdatomic.h>

#include "gpu/cuda/api.h"
#include "gpu/driver.h"

/* One for each device, for the life of the process. */
typedef struct tc_cuda_device {
    int index, handle;
    pthread_mutex_t mutex; /* held to set up what follows */
    void *context;         /* the primary one, which PyTorch and CuPy use too */
    tc_gpu_traits traits;  /* once its ptx is not 0 */
    bool has_pools;
    bool shares_managed_memory; /* else the host may touch it only after the driver's own wait */
    void *_Atomic pool;
    struct tc_graph_memory *_Atomic orphans; /* of graphs that are gone */
} tc_cuda_device;

typedef struct tc_cuda_queue {
    tc_cuda_device *device;
    void *stream, *own_stream;
    void *side_stream; /* for what must happen at once while `stream` is being captured */
    void *marks[TC_QUEUE_MARKS];
    void *ordering; /* the event of order_streams */
    bool pushed_context, capturing;
    int callers_capture_mode;

    /* Scratch passes from one stream to the next. */
    bool used_stream;
    void *handover;
    enum { TC_NO_HANDOVER, TC_HANDOVER_BY_EVENT, TC_HANDOVER_BY_WAIT } pending;
} tc_cuda_queue;

/* devices.c */
tc_status tc_cuda_count(int *count);
tc_status tc_cuda_describe(int index, tc_device_info *info);
tc_status tc_cuda_check_fitness(int index);
/* Gives the device with its context and traits, if the kernels run on it. */
tc_status tc_cuda_ready_device(int index, tc_cuda_device **out);

/* memory.c: the tc_driver functions of the same names. */
tc_status tc_cuda_allocate(void *state, tc_memory_kind kind, size_t bytes, tc_block *block);
tc_status tc_cuda_release(void *state, tc_memory_kind kind, tc_block block);
tc_status tc_cuda_preset(void *state, tc_block block, const void *data);
tc_status tc_cuda_check(void *state, tc_buffer buffer, size_t bytes);
tc_status tc_cuda_copy(void *state, tc_buffer src, tc_buffer dst, size_t bytes);
tc_status tc_cuda_zero(void *state, tc_buffer buffer, size_t bytes);

#endif
