/* Which stream a call runs on.
 *
 * A call runs on the current stream of the framework that its arrays come from, and otherwise on
 * the stream where the work on its first DeviceArray ends. So a chain of calls stays on one stream
 * and needs no events. Where two streams meet, the call's waits for the other. */
#include "core.h"

constexpr int JANITORS = 16;

/* Contexts that no thread owns; the GIL guards them. The first one's own streams are the home
 * streams. The others free storage, which may happen in the middle of any call. Moving one to
 * another stream ties the two together, so there are enough for each busy stream to keep its own.
 */
static tcpy_context *homes;
static tcpy_context *janitors[JANITORS];

static bool is_current(const tcpy_context *context)
{
    return context && context->generation == tcpy_generation;
}

static tcpy_context *shared_context(tcpy_context **context)
{
    if (!is_current(*context))
        *context = tcpy_new_context("auto");
    return *context;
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
    tcpy_stream *home = shared_context(&homes) ? stream_slot(homes, device) : nullptr;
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

/* Queues the context's later work on `stream`, after its earlier work. */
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
    call->changed_stream = !first;
    if (!first && !is_callers)
        return tcpy_check(tc_order_streams(call->ctx, device, stream.handle, call->stream.handle));
    if ((!first &&
         !tcpy_check(tc_order_streams(call->ctx, device, call->stream.handle, stream.handle))) ||
        !follow_stream(call->context, device, stream))
        return false;
    /* With two frameworks on two streams, the one left behind could run ahead of the call. */
    call->must_wait |= call->on_callers_stream;
    call->on_callers_stream = is_callers;
    call->place = device;
    tcpy_assign_stream(&call->stream, stream);
    return true;
}

bool tcpy_go_to_gpu(tcpy_call *call, tc_device device)
{
    tcpy_stream home;
    return tcpy_same_device(call->place, device) ||
           (home_stream(device, &home) && tcpy_join_stream(call, device, home, false));
}

static tcpy_context *janitor_for(tcpy_stream stream)
{
    static unsigned moves;
    for (int i = 0; i < JANITORS; i++)
        for (int slot = 0; is_current(janitors[i]) && slot < janitors[i]->slot_count; slot++)
            if (janitors[i]->slots[slot].stream.handle == stream.handle)
                return janitors[i];
    return shared_context(&janitors[moves++ % JANITORS]);
}

void tcpy_release_on_stream(tc_storage *storage, tcpy_stream stream)
{
    PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
    PyErr_Fetch(&type, &value, &traceback);
    tcpy_context *janitor = janitor_for(stream);
    if (janitor && follow_stream(janitor, storage->buffer.device, stream))
        tc_storage_release(janitor->ctx, storage);
    PyErr_Restore(type, value, traceback);
}
