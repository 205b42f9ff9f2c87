/* Contexts: the device choice, stream and scratch memory that every operation runs with. */
#ifndef TERCEL_CONTEXT_H
#define TERCEL_CONTEXT_H

#include <tercel/device.h>

TC_BEGIN_DECLS

/** Use a context from one thread at a time. Any number of contexts can work side by side.
 *
 * An operation waits for the device only if one of its results goes to host memory. Otherwise it
 * returns once the work is queued on the context's stream, and a CUDA graph can capture it. Host
 * inputs may be reused as soon as a call returns. */
typedef struct tc_context tc_context;

/** Create a context.
 *
 * @param device  "auto", "cpu", "cuda[:N]" or "opencl[:N]"; NULL reads TERCEL_DEVICE, and means
 *                "auto" if that is unset. "cpu:baseline", "cpu:avx2" and "cpu:avx512" name an
 *                instruction set. A named device is used or refused, never swapped. "auto" works
 *                on GPU data where it is; gives host data to the CPU for one-pass operations; and
 *                gives large SURF, HOG and matching jobs to tc_best_device().
 * @return TC_OK; TC_ERR_ARGUMENT for an unknown name; TC_ERR_DEVICE if the device is absent. */
TC_API tc_status tc_context_create(const char *device, tc_context **out);

/** Wait for the context's work and free it. NULL is allowed. */
TC_API void tc_context_destroy(tc_context *ctx);

/** The device that ran the latest call; before any, the named device, or the CPU for "auto". */
TC_API tc_device tc_context_device(const tc_context *ctx);

/** Limit the CPU threads of this context's calls. Results do not depend on it.
 *
 * @param threads  0 restores the default: TERCEL_THREADS, else the CPUs this process may use. */
TC_API tc_status tc_context_set_threads(tc_context *ctx, int threads);

/** Queue later work for `device` on the caller's stream, after all that the context has queued.
 *
 * @param stream  A CUstream or cudaStream_t of the device's primary context (cudaStreamLegacy for
 *                the default stream), or an in-order cl_command_queue of the cl_context that the
 *                context's own queue belongs to. It must live until it is replaced or the context
 *                is destroyed. NULL returns to the context's own stream, which on CUDA is ordered
 *                with the default stream. Use cudaStreamPerThread only while the context stays on
 *                one thread. */
TC_API tc_status tc_context_set_stream(tc_context *ctx, tc_device device, void *stream);

/** Get the stream or command queue that work for `device` is queued on. */
TC_API tc_status tc_context_stream(tc_context *ctx, tc_device device, void **stream);

/** Make work that is queued on `later` from now on wait for all that `earlier` holds, whoever
 * queued it. The host does not wait. Both are streams as tc_context_set_stream takes, but not NULL.
 *
 * It does nothing if just one of them is being captured: a graph cannot depend on work outside. */
TC_API tc_status tc_order_streams(tc_context *ctx, tc_device device, void *earlier, void *later);

/** Wait until all work queued through this context has finished. */
TC_API tc_status tc_context_wait(tc_context *ctx);

TC_END_DECLS

#endif
