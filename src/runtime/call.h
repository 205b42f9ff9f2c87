/* The frame around every operation: it picks the device and lends the context's scratch.
 *
 *     tc_call call;
 *     TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_LIGHT_JOB, tc_batch_device(src), out.device));
 *     return tc_call_end(&call, call.gpu ? run_on_gpu(call.gpu, ...) : run_on_cpu(call.cpu, ...));
 *
 * Calls nest: an operation may use another's public function, which runs on the same device. */
#ifndef TC_RUNTIME_CALL_H
#define TC_RUNTIME_CALL_H

#include <tercel/context.h>

#include "cpu/cpu.h"
#include "gpu/gpu.h"

/* Where work on host data goes. Data on a GPU is always processed there. */
typedef enum tc_job {
    TC_LIGHT_JOB, /* the named device, else the CPU */
    TC_HEAVY_JOB, /* the named device, else the best: the job repays an upload */
    TC_DATA_JOB,  /* the CPU, whatever is named: the job only moves or allocates memory */
} tc_job;

typedef struct tc_call {
    tc_cpu *cpu; /* always there, for host scratch and threads */
    tc_gpu *gpu; /* nullptr if the call runs on the CPU */

    tc_context *ctx;
    const struct tc_call *outer;
    size_t cpu_mark;
    tc_gpu_mark gpu_mark;
} tc_call;

/* `places` are the devices of the call's inputs and outputs. It checks `ctx` too. */
tc_status tc_call_begin(tc_call *call, tc_context *ctx, tc_job job, const tc_device *places,
                        size_t count);

#define TC_CALL_BEGIN(call, ctx, job, ...)                          \
    tc_call_begin(call, ctx, job, (const tc_device[]){__VA_ARGS__}, \
                  sizeof((const tc_device[]){__VA_ARGS__}) / sizeof(tc_device))

/* Takes the scratch back, and returns `status`. */
tc_status tc_call_end(tc_call *call, tc_status status);

/* The host, for a batch of none. */
static inline tc_device tc_batch_device(tc_batch batch)
{
    return batch.count > 0 ? batch.images->pixels.device : (tc_device){TC_CPU, 0};
}

#endif
