/* The functions that belong to no operation: listing devices, placing arrays, waiting. */
#include "core.h"

static PyObject *describe_device(tcpy_call *call, tc_device device)
{
    tc_device_info info;
    if (!TCPY_RUN(call, tc_device_describe(device, &info)))
        return nullptr;
    return Py_BuildValue("(ssssiKO)", info.id, tc_backend_name(device.backend), info.name,
                         info.driver, info.compute_units, (unsigned long long)info.memory_bytes,
                         info.is_gpu ? Py_True : Py_False);
}

TCPY_FUNCTION(describe_backend, "(backend)",
              "Return the fields of each of a back end's devices, or raise DeviceError.")
{
    enum { BACKEND };
    const char *names[TC_BACKEND_COUNT + 1] = {};
    for (int i = 0; i < TC_BACKEND_COUNT; i++)
        names[i] = tc_backend_name((tc_backend)i);
    int backend = 0, count = 0;
    if (!tcpy_read_choice(call, BACKEND, names, &backend) ||
        !TCPY_RUN(call, tc_device_count((tc_backend)backend, &count)))
        return nullptr;
    PyObject *list = PyList_New(count);
    for (int i = 0; list && i < count; i++) {
        PyObject *fields = describe_device(call, (tc_device){(tc_backend)backend, i});
        if (!fields || PyList_SetItem(list, i, fields) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static tc_device chosen_device(tcpy_call *call)
{
    if (!call->context->automatic)
        return call->context->named;
    tcpy_release_gil(call);
    const tc_device best = tc_best_device();
    tcpy_retake_gil(call, TC_OK);
    return best;
}

TCPY_FUNCTION(to_device, "(array, device=None)",
              "Return a C-contiguous copy of an array: a DeviceArray, or for 'cpu' a numpy array.\n"
              "\n"
              "The default is TERCEL_DEVICE, and 'auto' is the best device of the machine.")
{
    enum { ARRAY };
    tcpy_array array, copy;
    if (!tcpy_read_array(call, ARRAY, &array))
        return nullptr;
    const tc_device device = chosen_device(call);
    if (!tcpy_is_host(call->place) && !tcpy_is_host(device) &&
        !tcpy_same_device(call->place, device)) {
        /* A call works on one GPU, so the way to another leads through the host. */
        return tcpy_copy_array(call, array, TCPY_HOST, &copy)
                   ? PyObject_CallMethod(call->self, "to_device", "Os", copy.object,
                                         call->context->name)
                   : nullptr;
    }
    return tcpy_copy_array(call, array, device, &copy) ? Py_NewRef(copy.object) : nullptr;
}

TCPY_FUNCTION(empty, "(shape, dtype='float64', *, device=None)",
              "Return an uninitialised array on a device, as to_device() would place it.")
{
    enum { SHAPE, DTYPE };
    tc_type type = TC_F64;
    int ndim = 0;
    int64_t shape[TCPY_MAX_DIMENSIONS];
    if (!tcpy_read_shape(call, SHAPE, &ndim, shape) || !tcpy_read_type(call, DTYPE, &type))
        return nullptr;
    tcpy_array array;
    return tcpy_new_array(call, chosen_device(call), type, ndim, shape, &array)
               ? Py_NewRef(array.object)
               : nullptr;
}

TCPY_FUNCTION(set_threads, "(count)",
              "Limit the CPU threads that each call uses; results do not depend on it.\n"
              "\n"
              "0 restores the default: TERCEL_THREADS, else the CPUs that the process may use.")
{
    enum { COUNT };
    int count = 0;
    if (!tcpy_read_int(call, COUNT, &count) ||
        !tcpy_check(tc_context_set_threads(call->ctx, count)))
        return nullptr;
    call->context->threads = count;
    tcpy_set_thread_limit(count);
    Py_RETURN_NONE;
}

static PyObject *synchronize(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return tcpy_wait_for_thread() ? Py_NewRef(Py_None) : nullptr;
}

static PyMethodDef functions[] = {
    TCPY_ENTRY(describe_backend),
    TCPY_ENTRY(to_device),
    TCPY_ENTRY(empty),
    TCPY_ENTRY(set_threads),
    {"synchronize", synchronize, METH_NOARGS,
     "synchronize()\n--\n\nWait for the GPU work that this thread's calls have queued."},
    {0},
};

const tcpy_part tcpy_devices_part = {functions, nullptr};
