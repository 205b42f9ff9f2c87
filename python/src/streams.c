/* Which stream a call runs on.
 *
 * A call runs on the current stream of the framework that its arrays come from, and otherwise on
 * the stream where the work on its first DeviceArray ends. So a chain of calls stays on one stream
 * and needs no events. Where two streams meet, a context passes from one to the other, which
 * orders them. */
#include "core.h"

/* Two contexts that no thread owns; the GIL guards them. */
static tcpy_context *homes;   /* its own streams are the home streams */
static tcpy_context *janitor; /* frees storage, which may happen in the middle of any call */

static tcpy_context *shared_context(tcpy_context **context)
{
    if (*context && (*context)->generation == tcpy_generation)
        return *context;
    tcpy_context *made = tcpy_new_context("auto");
    /* Another thread may have got there meanwhile, and handed out streams. */
    if (made && *context && (*context)->generation == tcpy_generation) {
        tc_context_destroy(made->ctx);
        PyMem_Free(made);
        return *context;
    }
    return made ? *context = made : NULL;
}

static tcpy_stream *stream_slot(tcpy_context *context, tc_device device)
{
    for (int i = 0; i < context->slot_count; i++)
        if (tcpy_same_device(context->slots[i].device, device))
            return &context->slots[i].stream;
    const int count = context->slot_count;
    tcpy_stream_slot *slots = PyMem_Realloc(context->slots, (size_t)(count + 1) * sizeof *slots);
    if (!slots)
        return (tcpy_stream *)PyErr_NoMemory();
    slots[count] = (tcpy_stream_slot){.device = device};
    context->slots = slots;
    context->slot_count++;
    return &slots[count].stream;
}

/* The stream that a GPU's arrays start out on. All threads share it. */
static bool home_stream(tc_device device, tcpy_stream *stream)
{
    tcpy_stream *home = shared_context(&homes) ? stream_slot(homes, device) : NULL;
    if (!home ||
        (!home->handle && !tcpy_check(tc_context_stream(homes->ctx, device, &home->handle))))
        return false;
    *stream = *home;
    return true;
}

void tcpy_assign_stream(tcpy_stream *target, tcpy_stream stream)
{
    PyObject *old_owner = target->owner;
    Py_XINCREF(stream.owner);
    *target = stream;
    Py_XDECREF(old_owner);
}

/* Queues the context's later work on `stream`, after all that is on its present one. */
static bool follow_stream(tcpy_context *context, tc_device device, tcpy_stream stream)
{
    tcpy_stream *present = stream_slot(context, device);
    if (!present)
        return false;
    if (present->handle == stream.handle)
        return true;
    if (!tcpy_check(tc_context_set_stream(context->ctx, device, stream.handle)))
        return false;
    tcpy_assign_stream(present, stream);
    return true;
}

static bool refuse_second_gpu(tc_device first, tc_device second)
{
    PyErr_Format(PyExc_ValueError, "the arrays are on different devices, %s:%d and %s:%d",
                 tc_backend_name(first.backend), first.index, tc_backend_name(second.backend),
                 second.index);
    return false;
}

bool tcpy_join_stream(tcpy_call *call, tc_device device, tcpy_stream stream, bool is_callers)
{
    const bool first = tcpy_is_host(call->place);
    if (!first && !tcpy_same_device(call->place, device))
        return refuse_second_gpu(call->place, device);
    if (!first && stream.handle == call->stream.handle) {
        call->on_callers_stream |= is_callers;
        return true;
    }
    if (!follow_stream(call->context, device, stream))
        return false;
    call->place = device;
    call->changed_stream = !first;
    if (!first && !is_callers)
        return follow_stream(call->context, device, call->stream);
    /* With two frameworks on two streams, the one left behind could run ahead of the call. */
    call->must_wait |= call->on_callers_stream;
    call->on_callers_stream = is_callers;
    tcpy_assign_stream(&call->stream, stream);
    return true;
}

bool tcpy_go_to_gpu(tcpy_call *call, tc_device device)
{
    tcpy_stream home;
    return tcpy_same_device(call->place, device) ||
           (home_stream(device, &home) && tcpy_join_stream(call, device, home, false));
}

void tcpy_release_on_stream(tc_storage *storage, tcpy_stream stream)
{
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    if (shared_context(&janitor) && follow_stream(janitor, storage->buffer.device, stream))
        tc_storage_release(janitor->ctx, storage);
    PyErr_Restore(type, value, traceback);
}
