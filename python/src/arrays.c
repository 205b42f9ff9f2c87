/* Arrays of any kind, shape and device: reading, making and copying them. */
#include "core.h"

bool tcpy_check_dimensions(const tcpy_call *call, int index, Py_ssize_t ndim)
{
    return (ndim >= 0 && ndim <= TCPY_MAX_DIMENSIONS) ||
           TCPY_REFUSE(call, index, PyExc_ValueError, "has %zd dimensions; the limit is %d", ndim,
                       TCPY_MAX_DIMENSIONS);
}

void tcpy_describe_packed(tcpy_array *array, tc_type type, int ndim, const int64_t *shape)
{
    array->type = type;
    array->writable = true;
    array->ndim = ndim;
    uint64_t stride = tc_type_size(type); /* unsigned, as the shape may yet be refused */
    for (int axis = ndim - 1; axis >= 0; axis--) {
        array->shape[axis] = shape[axis];
        array->strides[axis] = (int64_t)stride;
        stride *= (uint64_t)shape[axis];
    }
}

int64_t tcpy_value_count(const tcpy_array *array)
{
    int64_t count = 1;
    for (int axis = 0; axis < array->ndim; axis++)
        count *= array->shape[axis];
    return count;
}

bool tcpy_is_packed(const tcpy_array *array)
{
    int64_t stride = (int64_t)tc_type_size(array->type);
    for (int axis = array->ndim - 1; axis >= 0; stride *= array->shape[axis--])
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it supposes a negative ndim
        if (array->shape[axis] != 1 && array->strides[axis] != stride)
            return tcpy_value_count(array) == 0;
    return true;
}

static bool is_aligned(const tcpy_array *array)
{
    const tc_buffer data = array->data;
    const uintptr_t base = data.device.backend == TC_OPENCL ? 0 : (uintptr_t)data.data;
    return (base + (uintptr_t)data.offset) % tc_type_size(array->type) == 0;
}

PyObject *tcpy_tuple_of(int count, const int64_t *values)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(values[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* ---- Reading ---- */

/* A Pillow image or a memoryview, say. */
static bool converts_to_numpy(PyObject *object)
{
    return PyObject_CheckBuffer(object) || PyObject_HasAttrString(object, "__array__") ||
           PyObject_HasAttrString((PyObject *)Py_TYPE(object), "__array_interface__");
}

bool tcpy_import_array(tcpy_call *call, int index, PyObject *object, tcpy_array *array)
{
    if (Py_IS_TYPE(object, tcpy_device_array_type)) {
        *array = ((tcpy_device_array *)object)->array;
        tcpy_memory *memory = (tcpy_memory *)array->object;
        array->object = object;
        return tcpy_use_memory(call, memory);
    }
    if (tcpy_is_numpy(object))
        return tcpy_import_numpy(call, index, object, array);
    if (tcpy_speaks_dlpack(object))
        return tcpy_import_dlpack(call, index, object, array);
    if (!converts_to_numpy(object))
        return TCPY_REFUSE(call, index, PyExc_TypeError, "takes arrays, not %R", Py_TYPE(object));
    PyObject *numpy = tcpy_keep(call, tcpy_as_numpy(object, nullptr));
    if (!numpy || !tcpy_import_numpy(call, index, numpy, array))
        return false;
    array->writable = false; /* it may be a copy */
    return true;
}

bool tcpy_read_array(tcpy_call *call, int index, tcpy_array *array)
{
    PyObject *object = call->arguments[index];
    return tcpy_import_array(call, index, object ? object : Py_None, array);
}

bool tcpy_read_packed(tcpy_call *call, int index, tc_type type, tcpy_array *array)
{
    PyObject *object = call->arguments[index];
    if (!object || !(tcpy_is_list(object) || tcpy_is_numpy(object))) {
        if (!tcpy_read_array(call, index, array))
            return false;
        if (array->type == type)
            return (tcpy_is_packed(array) && is_aligned(array)) || tcpy_pack(call, array);
        if (!tcpy_is_host(array->data.device))
            return TCPY_REFUSE(call, index, PyExc_TypeError, "has type %s, but must be %s",
                               tcpy_dtype_name(array->type), tcpy_dtype_name(type));
        object = tcpy_keep(call, tcpy_numpy_view(array));
    }
    PyObject *numpy = object ? tcpy_keep(call, tcpy_as_numpy(object, &type)) : nullptr;
    return numpy && tcpy_import_numpy(call, index, numpy, array);
}

/* ---- Making ---- */

PyObject *tcpy_wrap_array(const tcpy_array *description)
{
    return tcpy_is_host(description->data.device) ? tcpy_numpy_view(description)
                                                  : tcpy_new_device_array(description);
}

PyObject *tcpy_view(const tcpy_array *base, int64_t offset, tc_type type, int ndim,
                    const int64_t *shape)
{
    tcpy_array view = {.object = base->object, .data = base->data};
    view.data.offset += offset;
    tcpy_describe_packed(&view, type, ndim, shape);
    return tcpy_wrap_array(&view);
}

bool tcpy_count_bytes(const tcpy_array *array, int64_t *bytes)
{
    int64_t span = (int64_t)tc_type_size(array->type);
    for (int axis = 0; axis < array->ndim; axis++) {
        const int64_t length = array->shape[axis];
        if (length < 0 || ckd_mul(&span, span, length ? length : 1)) {
            PyErr_SetString(PyExc_ValueError, length < 0 ? "an array cannot have a negative size"
                                                         : "the array would be too large");
            return false;
        }
    }
    *bytes = tcpy_value_count(array) ? span : 0;
    return true;
}

static PyObject *allocate_on_gpu(tcpy_call *call, tc_device device, tcpy_array *array)
{
    int64_t bytes = 0;
    tc_storage *storage =
        tcpy_count_bytes(array, &bytes) ? tcpy_new_storage(call, device) : nullptr;
    if (!storage || !tcpy_check(tc_storage_reserve(call->ctx, storage, (size_t)bytes)))
        return nullptr;
    array->object = (PyObject *)tcpy_memory_of(storage);
    array->data = storage->buffer;
    return tcpy_new_device_array(array);
}

bool tcpy_new_array(tcpy_call *call, tc_device device, tc_type type, int ndim, const int64_t *shape,
                    tcpy_array *array)
{
    tcpy_describe_packed(array, type, ndim, shape);
    array->object = tcpy_keep(call, tcpy_is_host(device) ? tcpy_new_numpy(array)
                                                         : allocate_on_gpu(call, device, array));
    return array->object != nullptr;
}

bool tcpy_output_array(tcpy_call *call, int out, tc_type type, int ndim, const int64_t *shape,
                       tcpy_array *array)
{
    if (!call->arguments[out])
        return tcpy_new_array(call, call->place, type, ndim, shape, array);
    if (!tcpy_read_array(call, out, array))
        return false;
    if (array->type != type)
        return TCPY_REFUSE(call, out, PyExc_TypeError, "has type %s, but must be %s",
                           tcpy_dtype_name(array->type), tcpy_dtype_name(type));
    bool same_shape = array->ndim == ndim;
    for (int axis = 0; same_shape && axis < ndim; axis++)
        same_shape = array->shape[axis] == shape[axis];
    if (!same_shape) {
        PyObject *has = tcpy_keep(call, tcpy_tuple_of(array->ndim, array->shape));
        PyObject *wanted = has ? tcpy_keep(call, tcpy_tuple_of(ndim, shape)) : nullptr;
        return wanted && TCPY_REFUSE(call, out, PyExc_ValueError, "has shape %R, but must be %R",
                                     has, wanted);
    }
    return (array->writable && tcpy_is_packed(array) && is_aligned(array)) ||
           TCPY_REFUSE(call, out, PyExc_ValueError, "must be writable, aligned and C-contiguous");
}
