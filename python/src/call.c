/* The frame around every function: its context, what it holds, and its errors. */
#include <stdarg.h>
#include <string.h>

#include "core.h"

bool tcpy_check(tc_status status)
{
    PyObject *exception = PyExc_ValueError;
    switch (status) {
    case TC_OK:
        return true;
    case TC_ERR_ARGUMENT:
    case TC_ERR_LIMIT:
        break;
    case TC_ERR_TYPE:
        exception = PyExc_TypeError;
        break;
    case TC_ERR_MEMORY:
        exception = PyExc_MemoryError;
        break;
    case TC_ERR_DEVICE:
        exception = tcpy_device_error;
        break;
    case TC_ERR_FILE:
        exception = PyExc_OSError;
        break;
    }
    /* Unlike PyErr_SetString, this copes with a file name that is not UTF-8. */
    PyErr_Format(exception, "%s", tc_error_message());
    return false;
}

void tcpy_blame(const tcpy_call *call, int index, PyObject *exception, const char *format, ...)
{
    PyErr_Clear();
    va_list values;
    va_start(values, format);
    PyObject *message = PyUnicode_FromFormatV(format, values);
    va_end(values);
    if (message)
        PyErr_Format(exception, "%U %U", call->signature->names[index], message);
    Py_XDECREF(message);
}

void tcpy_release_gil(tcpy_call *call)
{
    call->thread = PyEval_SaveThread();
}

bool tcpy_retake_gil(tcpy_call *call, tc_status status)
{
    PyEval_RestoreThread(call->thread);
    return tcpy_check(status);
}

[[gnu::noinline]] static bool keep_more(tcpy_call *call)
{
    const size_t capacity = 8 * call->kept_capacity;
    PyObject **kept = PyMem_New(PyObject *, capacity);
    if (!kept)
        return PyErr_NoMemory();
    memcpy((void *)kept, (const void *)call->kept, call->kept_count * sizeof(PyObject *));
    if (call->kept != call->first_kept)
        PyMem_Free((void *)call->kept);
    call->kept = kept;
    call->kept_capacity = capacity;
    return true;
}

PyObject *tcpy_keep(tcpy_call *call, PyObject *object)
{
    if (object && (call->kept_count < call->kept_capacity || keep_more(call)))
        return call->kept[call->kept_count++] = object;
    Py_XDECREF(object);
    return nullptr;
}

void *tcpy_allocate(tcpy_call *call, size_t count, size_t item_bytes)
{
    Py_ssize_t bytes = 0;
    if (ckd_mul(&bytes, count, item_bytes))
        return PyErr_NoMemory();
    PyObject *block = tcpy_keep(call, PyByteArray_FromStringAndSize(nullptr, bytes));
    return block ? PyByteArray_AsString(block) : nullptr;
}

static PyObject *finish(tcpy_call *call, PyObject *result)
{
    for (size_t i = 0; call->changed_stream && i < call->kept_count; i++)
        tcpy_move_memory(call->kept[i], call->stream);
    if (call->must_wait) {
        /* A call that failed may have queued work too. Its own error is the one to report. */
        tcpy_release_gil(call);
        const tc_status status = tc_context_wait(call->ctx);
        if (!tcpy_retake_gil(call, result ? status : TC_OK))
            Py_CLEAR(result);
    }
    call->context->unwaited |= !tcpy_is_host(call->place);
    call->context->busy = false;
    for (size_t i = 0; i < call->kept_count; i++)
        Py_DECREF(call->kept[i]);
    if (call->kept != call->first_kept)
        PyMem_Free((void *)call->kept);
    Py_XDECREF(call->stream.owner);
    return result;
}

PyObject *tcpy_invoke(tcpy_signature *signature, tcpy_body *body, PyObject *self,
                      PyObject *const *values, Py_ssize_t positional, PyObject *keywords)
{
    tcpy_call call = {
        .self = self, .kept = call.first_kept, .kept_capacity = TCPY_INLINE_REFERENCES};
    if (!tcpy_bind_arguments(&call, signature, values, positional, keywords))
        return nullptr;
    call.context = signature->device >= 0 ? tcpy_context_for(call.arguments[signature->device])
                                          : tcpy_thread_context("auto");
    if (!call.context)
        return nullptr;
    call.context->busy = true;
    call.ctx = call.context->ctx;
    return finish(&call, body(&call));
}
