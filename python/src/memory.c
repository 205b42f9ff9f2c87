/* The Python object that owns a tc_storage, for as long as any array views it. */
#include "core.h"

static PyTypeObject *memory_type;

static void deallocate_memory(PyObject *self)
{
    tcpy_memory *memory = (tcpy_memory *)self;
    if (tcpy_is_host(memory->storage.buffer.device))
        tc_storage_release(nullptr, &memory->storage);
    else if (memory->storage.buffer.data && memory->generation == tcpy_generation)
        tcpy_release_on_stream(&memory->storage, memory->stream);
    Py_XDECREF(memory->stream.owner);
    PyObject_Free(self);
    Py_DECREF((PyObject *)memory_type);
}

bool tcpy_start_memory(void)
{
    PyType_Slot slots[] = {{Py_tp_dealloc, deallocate_memory}, {0}};
    PyType_Spec spec = {"tercel._core.Memory", sizeof(tcpy_memory), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    memory_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return memory_type != nullptr;
}

tcpy_memory *tcpy_memory_of(tc_storage *storage)
{
    return (tcpy_memory *)((char *)storage - offsetof(tcpy_memory, storage));
}

tc_storage *tcpy_new_storage(tcpy_call *call, tc_device device)
{
    if (!tcpy_is_host(device) && !tcpy_go_to_gpu(call, device))
        return nullptr;
    tcpy_memory *memory = (tcpy_memory *)tcpy_keep(call, PyType_GenericAlloc(memory_type, 0));
    if (!memory)
        return nullptr;
    memory->storage.buffer.device = device;
    memory->generation = tcpy_generation;
    tcpy_move_memory((PyObject *)memory, call->stream);
    return &memory->storage;
}

tcpy_array tcpy_storage_bytes(tc_storage *storage)
{
    tcpy_array array = {.object = (PyObject *)tcpy_memory_of(storage), .data = storage->buffer};
    tcpy_describe_packed(&array, TC_U8, TCPY_SHAPE((int64_t)storage->capacity));
    return array;
}

bool tcpy_use_memory(tcpy_call *call, tcpy_memory *memory)
{
    if (memory->generation != tcpy_generation) {
        PyErr_SetString(tcpy_device_error, "a DeviceArray cannot be used after a fork; start "
                                           "workers with the 'spawn' method");
        return false;
    }
    return tcpy_keep(call, Py_NewRef((PyObject *)memory)) &&
           tcpy_join_stream(call, memory->storage.buffer.device, memory->stream, false);
}

void tcpy_move_memory(PyObject *object, tcpy_stream stream)
{
    tcpy_memory *memory = (tcpy_memory *)object;
    if (Py_IS_TYPE(object, memory_type) && !tcpy_is_host(memory->storage.buffer.device))
        tcpy_assign_stream(&memory->stream, stream);
}
