/* What a GPU back end provides. All else in this folder is shared between them. */
#ifndef TC_GPU_DRIVER_H
#define TC_GPU_DRIVER_H

#include "gpu/gpu.h"

typedef enum tc_memory_kind {
    TC_SCRATCH_MEMORY, /* released only once the queue is idle */
    TC_POOLED_MEMORY,  /* allocated and released in the queue's order; outlives the queue */
    TC_PINNED_MEMORY,  /* on the host, for copies that do not block */
    TC_OUTBOX_MEMORY,  /* on the host if the driver allows, for kernels to write */
} tc_memory_kind;

typedef struct tc_block {
    void *handle; /* an address, or a cl_mem */
    void *host;   /* where the host always sees it, if anywhere */
    size_t bytes;
} tc_block;

#define TC_QUEUE_MARKS 8

/* A `queue` is a back end's own record of one context's use of one device. The functions below
 * `leave` are called between `enter` and `leave`, and wait only where they say so. */
typedef struct tc_driver {
    tc_status (*count)(int *count);
    tc_status (*describe)(int index, tc_device_info *info);
    /* Whether the kernels run on a device, without starting it. */
    tc_status (*check_fitness)(int index);

    tc_status (*open)(int index, void **queue, tc_gpu_traits *traits);
    void (*close)(void *queue);
    tc_status (*set_stream)(void *queue, void *stream);
    tc_status (*order_streams)(void *queue, void *earlier, void *later);
    void *(*stream)(const void *queue);
    /* `capturing` says that the stream is recording a graph instead of running work. */
    tc_status (*enter)(void *queue, bool *capturing);
    void (*leave)(void *queue);

    tc_status (*allocate)(void *queue, tc_memory_kind kind, size_t bytes, tc_block *block);
    /* Pooled memory that is released while capturing lasts as long as the graph. */
    tc_status (*release)(void *queue, tc_memory_kind kind, tc_block block);
    /* Only while capturing: writes `data`, or zeros for nullptr, now and outside the graph. */
    tc_status (*preset)(void *queue, tc_block block, const void *data);
    /* Whether the caller's `bytes` at `buffer` are this device's, as far as the driver can tell. */
    tc_status (*check)(void *queue, tc_buffer buffer, size_t bytes);
    /* A side that is on the host is pinned. */
    tc_status (*copy)(void *queue, tc_buffer src, tc_buffer dst, size_t bytes);
    tc_status (*zero)(void *queue, tc_buffer buffer, size_t bytes);
    /* For an outbox with no `host`: waits, and shows the host its start until `unmap`. */
    tc_status (*map)(void *queue, tc_block block, size_t bytes, void **contents);
    tc_status (*unmap)(void *queue, tc_block block, void *contents);

    /* A module lasts as long as the process, and serves every queue of its device. */
    tc_status (*load)(void *queue, const tc_program *program, const tc_variant *variant,
                      void **module);
    tc_status (*find_kernel)(void *queue, void *module, const char *name, void **kernel);
    void (*forget_kernel)(void *kernel);
    tc_status (*launch)(void *queue, void *kernel, const tc_launch *launch,
                        const tc_argument *arguments, size_t count);

    /* Puts one of the TC_QUEUE_MARKS marks behind the work queued so far. */
    tc_status (*mark)(void *queue, int mark);
    tc_status (*wait_for_mark)(void *queue, int mark);
    tc_status (*wait)(void *queue);
    /* May be null. Has the queue raise a signal behind its work, if that can stand for a wait. */
    bool (*signal)(void *queue, tc_signal signal);
} tc_driver;

extern const tc_driver tc_cuda_driver, tc_opencl_driver;

/* Defined by gather.cl, the one program that every device runs. */
extern const tc_program tc_gather_program;

#endif
