/* Lending a DeviceArray to another library. */
#include <stdlib.h>

#include "core.h"
#include "dlpack.h"

typedef struct loan {
    union {
        DLManagedTensor plain;
        DLManagedTensorVersioned versioned;
    };
    PyObject *memory;
    int64_t shape[TCPY_MAX_DIMENSIONS], strides[TCPY_MAX_DIMENSIONS];
} loan;

int tcpy_dlpack_type_code(tc_type type)
{
    switch (type) {
    case TC_U8:
    case TC_U16:
    case TC_U32:
    case TC_U64:
        return kDLUInt;
    case TC_F32:
    case TC_F64:
        return kDLFloat;
    default:
        return kDLInt;
    }
}

int tcpy_dlpack_device_type(tc_device device)
{
    return device.backend == TC_CUDA ? kDLCUDA : device.backend == TC_OPENCL ? kDLOpenCL : kDLCPU;
}

/* The borrower may call this on any thread, even after Python has shut down. */
static void end_loan(loan *lent)
{
    if (Py_IsInitialized()) {
        const PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(lent->memory);
        PyGILState_Release(state);
    }
    free(lent);
}

static void delete_plain(DLManagedTensor *tensor)
{
    end_loan(tensor->manager_ctx);
}

static void delete_versioned(DLManagedTensorVersioned *tensor)
{
    end_loan(tensor->manager_ctx);
}

static DLManagedTensorVersioned *versioned_tensor(PyObject *capsule)
{
    return PyCapsule_IsValid(capsule, TCPY_DLPACK_VERSIONED_CAPSULE)
               ? PyCapsule_GetPointer(capsule, TCPY_DLPACK_VERSIONED_CAPSULE)
               : nullptr;
}

bool tcpy_is_own_capsule(PyObject *capsule)
{
    const DLManagedTensorVersioned *tensor = versioned_tensor(capsule);
    return tensor && tensor->deleter == delete_versioned;
}

PyObject *tcpy_mark_as_copy(PyObject *capsule)
{
    DLManagedTensorVersioned *tensor = versioned_tensor(capsule);
    if (tensor)
        tensor->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
    return capsule;
}

static void destroy_capsule(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, TCPY_DLPACK_CAPSULE) ||
        PyCapsule_IsValid(capsule, TCPY_DLPACK_VERSIONED_CAPSULE))
        end_loan(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

static DLTensor describe_tensor(const tcpy_array *array, loan *lent)
{
    const int64_t value_bytes = (int64_t)tc_type_size(array->type);
    for (int axis = 0; axis < array->ndim; axis++) {
        lent->shape[axis] = array->shape[axis];
        lent->strides[axis] = array->strides[axis] / value_bytes;
    }
    /* Some libraries ignore byte_offset, so a pointer has it added. */
    const tc_buffer data = array->data;
    const bool is_pointer = data.data && data.device.backend == TC_CUDA;
    return (DLTensor){
        .data = is_pointer ? (char *)data.data + data.offset : data.data,
        .device = {tcpy_dlpack_device_type(data.device), data.device.index},
        .ndim = array->ndim,
        .dtype = {(uint8_t)tcpy_dlpack_type_code(array->type), (uint8_t)(value_bytes * 8), 1},
        .shape = lent->shape,
        .strides = lent->strides,
        .byte_offset = is_pointer ? 0 : (uint64_t)data.offset,
    };
}

static bool order_borrower(tcpy_call *call, PyObject *stream)
{
    const long long number = stream ? PyLong_AsLongLong(stream) : 0;
    if (number == TCPY_DLPACK_NO_STREAM)
        return !PyErr_Occurred();
    if (number < 0) {
        PyErr_Format(PyExc_ValueError, "stream is %lld, but must be a handle or -1", number);
        return false;
    }
    if (number == 0 && call->place.backend != TC_CUDA) {
        call->must_wait = true; /* OpenCL has no default queue */
        return true;
    }
    void *handle = number ? PyLong_AsVoidPtr(stream) : TCPY_LEGACY_STREAM;
    return tcpy_check(tc_order_streams(call->ctx, call->place, call->stream.handle, handle));
}

PyObject *tcpy_export_dlpack(tcpy_call *call, const tcpy_array *array, PyObject *stream,
                             bool versioned, bool copied)
{
    if (!order_borrower(call, stream))
        return nullptr;
    loan *lent = malloc(sizeof *lent);
    if (!lent)
        return PyErr_NoMemory();
    const DLTensor tensor = describe_tensor(array, lent);
    lent->memory = Py_NewRef(array->object);
    if (versioned)
        lent->versioned = (DLManagedTensorVersioned){{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                                                     lent,
                                                     delete_versioned,
                                                     copied ? DLPACK_FLAG_BITMASK_IS_COPIED : 0,
                                                     tensor};
    else
        lent->plain = (DLManagedTensor){tensor, lent, delete_plain};
    PyObject *capsule = PyCapsule_New(
        lent, versioned ? TCPY_DLPACK_VERSIONED_CAPSULE : TCPY_DLPACK_CAPSULE, destroy_capsule);
    if (!capsule)
        end_loan(lent);
    return capsule;
}
