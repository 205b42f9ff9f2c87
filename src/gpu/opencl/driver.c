/* The OpenCL back end's queues and launches. */
#include <stdlib.h>

#include "core/host_memory.h"
#include "gpu/opencl/programs.h"
#include "gpu/opencl/queue.h"

static tc_status open_queue(int index, void **state, tc_gpu_traits *traits)
{
    const tc_opencl_device *device = nullptr;
    TC_TRY(tc_opencl_ready_device(index, &device));
    void *commands = nullptr;
    TC_TRY(TC_CL_CREATE(commands, clCreateCommandQueue, device->context, device->id, 0));
    tc_opencl_queue *queue = tc_host_allocate(1, sizeof *queue);
    if (!queue) {
        tc_cl.clReleaseCommandQueue(commands);
        return TC_ERR_MEMORY;
    }
    *queue = (tc_opencl_queue){.device = device, .commands = commands, .own_commands = commands};
    *traits = device->traits;
    *state = queue;
    return TC_OK;
}

static void drop_mark(tc_opencl_queue *queue, int mark)
{
    if (queue->marks[mark])
        tc_cl.clReleaseEvent(queue->marks[mark]);
    queue->marks[mark] = nullptr;
}

static void close_queue(void *state)
{
    tc_opencl_queue *queue = state;
    tc_cl.clFinish(queue->commands);
    for (int i = 0; i < TC_QUEUE_MARKS; i++)
        drop_mark(queue, i);
    tc_opencl_drop_spares(queue);
    tc_cl.clReleaseCommandQueue(queue->own_commands);
    free(queue);
}

static tc_status check_callers_queue(const tc_opencl_queue *queue, void *commands)
{
    void *context = nullptr;
    uint64_t properties = 0;
    TC_TRY(TC_CL(clGetCommandQueueInfo, commands, TC_CL_QUEUE_CONTEXT, sizeof context, &context,
                 nullptr));
    TC_TRY(TC_CL(clGetCommandQueueInfo, commands, TC_CL_QUEUE_PROPERTIES, sizeof properties,
                 &properties, nullptr));
    TC_REQUIRE(context == queue->device->context, "stream belongs to another cl_context");
    TC_REQUIRE(!(properties & TC_CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
               "stream is an out-of-order queue");
    return TC_OK;
}

static tc_status order_streams(void *state, void *earlier, void *later)
{
    void *marker = nullptr;
    TC_TRY(check_callers_queue(state, earlier));
    TC_TRY(check_callers_queue(state, later));
    TC_TRY(TC_CL(clEnqueueMarkerWithWaitList, earlier, 0, nullptr, &marker));
    tc_status status = TC_CL(clFlush, earlier);
    if (status == TC_OK)
        status = TC_CL(clEnqueueBarrierWithWaitList, later, 1, &marker, nullptr);
    tc_cl.clReleaseEvent(marker);
    return status;
}

static tc_status set_stream(void *state, void *stream)
{
    tc_opencl_queue *queue = state;
    void *commands = stream ? stream : queue->own_commands;
    if (commands != queue->commands)
        TC_TRY(order_streams(queue, queue->commands, commands));
    queue->commands = commands;
    return TC_OK;
}

static void *get_stream(const void *state)
{
    return ((const tc_opencl_queue *)state)->commands;
}

static tc_status enter([[maybe_unused]] void *state, bool *capturing)
{
    *capturing = false;
    return TC_OK;
}

static void leave([[maybe_unused]] void *state)
{
}

static tc_status load(void *state, const tc_program *program, const tc_variant *variant,
                      void **module)
{
    return tc_opencl_build(((const tc_opencl_queue *)state)->device, program, variant, module);
}

/* A cl_kernel holds its arguments, so each queue has its own. */
static tc_status find_kernel([[maybe_unused]] void *state, void *module, const char *name,
                             void **kernel)
{
    return TC_CL_CREATE(*kernel, clCreateKernel, module, name);
}

static void forget_kernel(void *kernel)
{
    tc_cl.clReleaseKernel(kernel);
}

static tc_status launch_kernel(void *state, void *kernel, const tc_launch *launch,
                               const tc_argument *arguments, size_t count)
{
    for (unsigned i = 0; i < count; i++) {
        const size_t bytes = arguments[i].bytes ? arguments[i].bytes : sizeof(void *);
        TC_TRY(TC_CL(clSetKernelArg, kernel, i, bytes, arguments[i].value));
    }
    if (launch->dynamic_shared_bytes > 0)
        TC_TRY(
            TC_CL(clSetKernelArg, kernel, (unsigned)count, launch->dynamic_shared_bytes, nullptr));
    const size_t group[] = {(size_t)launch->threads, 1, 1};
    const size_t threads[] = {(size_t)launch->groups[0] * group[0], (size_t)launch->groups[1],
                              (size_t)launch->groups[2]};
    return TC_CL(clEnqueueNDRangeKernel, ((const tc_opencl_queue *)state)->commands, kernel, 3,
                 nullptr, threads, group, 0, nullptr, nullptr);
}

static tc_status put_mark(void *state, int mark)
{
    tc_opencl_queue *queue = state;
    drop_mark(queue, mark);
    TC_TRY(TC_CL(clEnqueueMarkerWithWaitList, queue->commands, 0, nullptr, &queue->marks[mark]));
    return TC_CL(clFlush, queue->commands);
}

static tc_status wait_for_mark(void *state, int mark)
{
    return TC_CL(clWaitForEvents, 1, &((tc_opencl_queue *)state)->marks[mark]);
}

static tc_status wait_for_all(void *state)
{
    return TC_CL(clFinish, ((const tc_opencl_queue *)state)->commands);
}

const tc_driver tc_opencl_driver = {
    .count = tc_opencl_count,
    .describe = tc_opencl_describe,
    .check_fitness = tc_opencl_check_fitness,
    .open = open_queue,
    .close = close_queue,
    .set_stream = set_stream,
    .order_streams = order_streams,
    .stream = get_stream,
    .enter = enter,
    .leave = leave,
    .allocate = tc_opencl_allocate,
    .release = tc_opencl_release,
    .check = tc_opencl_check,
    .copy = tc_opencl_copy,
    .zero = tc_opencl_zero,
    .map = tc_opencl_map,
    .unmap = tc_opencl_unmap,
    .load = load,
    .find_kernel = find_kernel,
    .forget_kernel = forget_kernel,
    .launch = launch_kernel,
    .mark = put_mark,
    .wait_for_mark = wait_for_mark,
    .wait = wait_for_all,
};
