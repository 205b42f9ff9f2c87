/* The CUDA back end's streams and launches. */
#include <stdlib.h>

#include "core/host_memory.h"
#include "gpu/cuda/queue.h"

constexpr int EARLY_START_PTX = 90;

/* Whatever context the caller had is current again after pop_context. */
static tc_status push_context(tc_cuda_queue *queue)
{
    void *current = nullptr;
    TC_TRY(TC_CU(cuCtxGetCurrent, &current));
    if (current == queue->device->context)
        return TC_OK;
    TC_TRY(TC_CU(cuCtxPushCurrent, queue->device->context));
    queue->pushed_context = true;
    return TC_OK;
}

static void pop_context(tc_cuda_queue *queue)
{
    void *popped = nullptr;
    if (queue->pushed_context)
        tc_cu.cuCtxPopCurrent(&popped);
    queue->pushed_context = false;
}

static void close_queue(void *state)
{
    tc_cuda_queue *queue = state;
    if (push_context(queue) == TC_OK) {
        for (int i = 0; i < TC_QUEUE_MARKS; i++)
            if (queue->marks[i])
                tc_cu.cuEventDestroy(queue->marks[i]);
        if (queue->handover)
            tc_cu.cuEventDestroy(queue->handover);
        if (queue->ordering)
            tc_cu.cuEventDestroy(queue->ordering);
        if (queue->side_stream)
            tc_cu.cuStreamDestroy(queue->side_stream);
        if (queue->own_stream)
            tc_cu.cuStreamDestroy(queue->own_stream);
        pop_context(queue);
    }
    free(queue);
}

static tc_status open_queue(int index, void **state, tc_gpu_traits *traits)
{
    tc_cuda_device *device = nullptr;
    TC_TRY(tc_cuda_ready_device(index, &device));
    tc_cuda_queue *queue = tc_host_allocate_zeroed(1, sizeof *queue);
    if (!queue)
        return TC_ERR_MEMORY;
    queue->device = device;
    tc_status status = push_context(queue);
    /* Ordered with the default stream, so a program that knows nothing of streams is right. */
    if (status == TC_OK)
        status = TC_CU(cuStreamCreate, &queue->own_stream, TC_CU_STREAM_DEFAULT);
    pop_context(queue);
    if (status != TC_OK) {
        close_queue(queue);
        return status;
    }
    queue->stream = queue->own_stream;
    *traits = device->traits;
    *state = queue;
    return TC_OK;
}

static tc_status record(void **event, void *stream)
{
    if (!*event)
        TC_TRY(TC_CU(cuEventCreate, event, TC_CU_EVENT_DISABLE_TIMING));
    return TC_CU(cuEventRecord, *event, stream);
}

static tc_status begin_handover(tc_cuda_queue *queue)
{
    int capturing = 0;
    TC_TRY(TC_CU(cuStreamIsCapturing, queue->stream, &capturing));
    /* An event recorded now would stand for the graph, not for the work before it. */
    if (!capturing)
        TC_TRY(record(&queue->handover, queue->stream));
    queue->pending = capturing ? TC_HANDOVER_BY_WAIT : TC_HANDOVER_BY_EVENT;
    queue->used_stream = false;
    return TC_OK;
}

/* Left until the new stream runs work: a graph has its own scratch, and may not wait outside. */
static tc_status finish_handover(tc_cuda_queue *queue)
{
    if (queue->pending == TC_HANDOVER_BY_EVENT)
        TC_TRY(TC_CU(cuStreamWaitEvent, queue->stream, queue->handover, 0));
    else if (queue->pending == TC_HANDOVER_BY_WAIT)
        TC_TRY(TC_CU(cuCtxSynchronize, ));
    queue->pending = TC_NO_HANDOVER;
    queue->used_stream = true;
    return TC_OK;
}

static tc_status set_stream(void *state, void *stream)
{
    tc_cuda_queue *queue = state;
    stream = stream ? stream : queue->own_stream;
    if (stream != queue->stream && queue->used_stream) {
        TC_TRY(push_context(queue));
        const tc_status status = begin_handover(queue);
        pop_context(queue);
        TC_TRY(status);
    }
    queue->stream = stream;
    return TC_OK;
}

static tc_status link_streams(tc_cuda_queue *queue, void *earlier, void *later)
{
    int earlier_captures = 0, later_captures = 0;
    TC_TRY(TC_CU(cuStreamIsCapturing, earlier, &earlier_captures));
    TC_TRY(TC_CU(cuStreamIsCapturing, later, &later_captures));
    if (earlier_captures != later_captures)
        return TC_OK;
    TC_TRY(record(&queue->ordering, earlier));
    return TC_CU(cuStreamWaitEvent, later, queue->ordering, 0);
}

static tc_status order_streams(void *state, void *earlier, void *later)
{
    tc_cuda_queue *queue = state;
    if (queue->pushed_context) /* by a call in progress, which still needs it */
        return link_streams(queue, earlier, later);
    TC_TRY(push_context(queue));
    const tc_status status = link_streams(queue, earlier, later);
    pop_context(queue);
    return status;
}

static void *get_stream(const void *state)
{
    return ((const tc_cuda_queue *)state)->stream;
}

static tc_status inspect_stream(tc_cuda_queue *queue)
{
    int capturing = 0;
    TC_TRY(TC_CU(cuStreamIsCapturing, queue->stream, &capturing));
    queue->capturing = capturing != 0;
    if (!capturing)
        TC_TRY(finish_handover(queue));
    /* Allocating, freeing or waiting would otherwise fail during a capture, and spoil it: even one
     * that another thread is making of another stream. */
    queue->callers_capture_mode = TC_CU_STREAM_CAPTURE_MODE_RELAXED;
    return TC_CU(cuThreadExchangeStreamCaptureMode, &queue->callers_capture_mode);
}

static tc_status enter(void *state, bool *capturing)
{
    tc_cuda_queue *queue = state;
    TC_TRY(push_context(queue));
    const tc_status status = inspect_stream(queue);
    if (status != TC_OK)
        pop_context(queue);
    *capturing = queue->capturing;
    return status;
}

static void leave(void *state)
{
    tc_cuda_queue *queue = state;
    tc_cu.cuThreadExchangeStreamCaptureMode(&queue->callers_capture_mode);
    pop_context(queue);
}

static tc_status load([[maybe_unused]] void *state, [[maybe_unused]] const tc_program *program,
                      const tc_variant *variant, void **module)
{
    return TC_CU(cuModuleLoadData, module, variant->cuda_image);
}

static tc_status find_kernel(void *state, void *module, const char *name, void **kernel)
{
    const tc_cuda_queue *queue = state;
    int declared = 0;
    TC_TRY(TC_CU(cuModuleGetFunction, kernel, module, name));
    TC_TRY(TC_CU(cuFuncGetAttribute, &declared, TC_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, *kernel));
    return TC_CU(cuFuncSetAttribute, *kernel, TC_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                 queue->device->traits.max_dynamic_shared - declared);
}

static void forget_kernel([[maybe_unused]] void *kernel)
{
    /* It belongs to its module. */
}

static tc_status launch_kernel(void *state, void *kernel, const tc_launch *launch,
                               const tc_argument *arguments, size_t count)
{
    const tc_cuda_queue *queue = state;
    void *values[TC_MAX_ARGUMENTS];
    for (size_t i = 0; i < count; i++)
        values[i] = (void *)arguments[i].value;
    tc_CUlaunchAttribute early = {TC_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    const tc_CUlaunchConfig config = {
        .gridDimX = (unsigned)launch->groups[0],
        .gridDimY = (unsigned)launch->groups[1],
        .gridDimZ = (unsigned)launch->groups[2],
        .blockDimX = (unsigned)launch->threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = (unsigned)launch->dynamic_shared_bytes,
        .hStream = queue->stream,
        .attrs = &early,
        .numAttrs = launch->starts_early && queue->device->traits.ptx >= EARLY_START_PTX,
    };
    return TC_CU(cuLaunchKernelEx, &config, kernel, values, nullptr);
}

static tc_status put_mark(void *state, int mark)
{
    tc_cuda_queue *queue = state;
    return record(&queue->marks[mark], queue->stream);
}

static tc_status wait_for_mark(void *state, int mark)
{
    return TC_CU(cuEventSynchronize, ((tc_cuda_queue *)state)->marks[mark]);
}

static tc_status wait_for_all(void *state)
{
    return TC_CU(cuStreamSynchronize, ((tc_cuda_queue *)state)->stream);
}

static bool raise_signal(void *state, tc_signal signal)
{
    const tc_cuda_queue *queue = state;
    return queue->device->shares_managed_memory &&
           tc_cu.cuStreamWriteValue64(queue->stream, signal.address, signal.ticket, 0) == 0;
}

const tc_driver tc_cuda_driver = {
    .count = tc_cuda_count,
    .describe = tc_cuda_describe,
    .check_fitness = tc_cuda_check_fitness,
    .open = open_queue,
    .close = close_queue,
    .set_stream = set_stream,
    .order_streams = order_streams,
    .stream = get_stream,
    .enter = enter,
    .leave = leave,
    .allocate = tc_cuda_allocate,
    .release = tc_cuda_release,
    .preset = tc_cuda_preset,
    .check = tc_cuda_check,
    .copy = tc_cuda_copy,
    .zero = tc_cuda_zero,
    .load = load,
    .find_kernel = find_kernel,
    .forget_kernel = forget_kernel,
    .launch = launch_kernel,
    .mark = put_mark,
    .wait_for_mark = wait_for_mark,
    .wait = wait_for_all,
    .signal = raise_signal,
};
