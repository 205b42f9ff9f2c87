/* The life of a tc_gpu, for the runtime: one context's stream, scratch and kernels on one device.
 */
#ifndef TC_GPU_SESSION_H
#define TC_GPU_SESSION_H

#include "cpu/cpu.h"
#include "gpu/driver.h"

/* `cpu` lends its threads and scratch to transfers, and outlives the result. */
tc_status tc_gpu_open(const tc_driver *driver, tc_device device, tc_cpu *cpu, tc_gpu **out);

/* Waits for queued work first. */
void tc_gpu_close(tc_gpu *gpu);

tc_status tc_gpu_set_stream(tc_gpu *gpu, void *stream);
tc_status tc_gpu_order_streams(tc_gpu *gpu, void *earlier, void *later);
void *tc_gpu_stream(const tc_gpu *gpu);

/* All of gpu.h, and what follows here, is used between these two. They nest. */
tc_status tc_gpu_enter(tc_gpu *gpu);
void tc_gpu_leave(tc_gpu *gpu, bool failed);

/* For the end of an outermost call that ran out of memory. Scratch that it grew would starve the
 * rest of the program; or, where a driver allocates on first use, fail every later call. */
void tc_gpu_free_scratch(tc_gpu *gpu);

/* Waits until all queued work is done, which may be sooner than the driver knows it. */
tc_status tc_gpu_await_work(tc_gpu *gpu);

/* Memory for a tc_storage. */
tc_status tc_gpu_allocate(tc_gpu *gpu, size_t bytes, void **handle);
tc_status tc_gpu_release(tc_gpu *gpu, void *handle, size_t bytes);

/* Passes a buffer on the host, and one that the driver takes for this device's. */
tc_status tc_gpu_check(tc_gpu *gpu, tc_buffer buffer, size_t bytes);

/* tc_copy_image, where at least one of the two is on this device. */
tc_status tc_gpu_copy_image(tc_gpu *gpu, const tc_image *src, const tc_image *dst);

#endif
