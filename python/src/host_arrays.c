/* numpy arrays in and out. */
#include "core.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

static const struct {
    const char *name;
    int number;
    char kind;
} dtypes[TC_TYPE_COUNT] = {
    [TC_U8] = {"uint8", NPY_UINT8, 'u'},      [TC_S8] = {"int8", NPY_INT8, 'i'},
    [TC_U16] = {"uint16", NPY_UINT16, 'u'},   [TC_S16] = {"int16", NPY_INT16, 'i'},
    [TC_U32] = {"uint32", NPY_UINT32, 'u'},   [TC_S32] = {"int32", NPY_INT32, 'i'},
    [TC_U64] = {"uint64", NPY_UINT64, 'u'},   [TC_S64] = {"int64", NPY_INT64, 'i'},
    [TC_F32] = {"float32", NPY_FLOAT32, 'f'}, [TC_F64] = {"float64", NPY_FLOAT64, 'f'},
};

static_assert(sizeof(npy_intp) == sizeof(int64_t), "shapes are passed to numpy as they are");

bool tcpy_start_numpy(void)
{
    return _import_array() == 0;
}

bool tcpy_is_numpy(PyObject *object)
{
    return PyArray_Check(object);
}

void tcpy_prefetch_shape(PyObject *object)
{
    if (PyArray_CheckExact(object))
        __builtin_prefetch(PyArray_DIMS((PyArrayObject *)object));
}

PyObject *tcpy_dtype(tc_type type)
{
    return (PyObject *)PyArray_DescrFromType(dtypes[type].number);
}

const char *tcpy_dtype_name(tc_type type)
{
    return dtypes[type].name;
}

static bool find_type(const tcpy_call *call, int index, PyArray_Descr *dtype, tc_type *type)
{
    const int kind = dtype->kind == 'b' ? 'u' : dtype->kind;
    for (int t = 0; t < TC_TYPE_COUNT; t++) {
        if (dtypes[t].kind == kind &&
            tc_type_size((tc_type)t) == (size_t)PyDataType_ELSIZE(dtype)) {
            *type = (tc_type)t;
            return true;
        }
    }
    return TCPY_REFUSE(call, index, PyExc_TypeError, "has type %S, which tercel does not take",
                       dtype);
}

bool tcpy_read_type(tcpy_call *call, int index, tc_type *value)
{
    PyArray_Descr *dtype = nullptr;
    return !call->arguments[index] ||
           (PyArray_DescrConverter(call->arguments[index], &dtype) &&
            tcpy_keep(call, (PyObject *)dtype) && find_type(call, index, dtype, value));
}

bool tcpy_import_numpy(tcpy_call *call, int index, PyObject *object, tcpy_array *array)
{
    PyArrayObject *numpy = (PyArrayObject *)object;
    if (!find_type(call, index, PyArray_DESCR(numpy), &array->type) ||
        !tcpy_check_dimensions(call, index, PyArray_NDIM(numpy)))
        return false;
    const bool swapped = PyArray_ISBYTESWAPPED(numpy);
    if (swapped && !(numpy = (PyArrayObject *)tcpy_keep(call, tcpy_as_numpy(object, &array->type))))
        return false;
    array->object = (PyObject *)numpy;
    array->data = tc_host_buffer(PyArray_DATA(numpy));
    array->writable = !swapped && PyArray_ISWRITEABLE(numpy);
    array->ndim = PyArray_NDIM(numpy);
    for (int axis = 0; axis < array->ndim; axis++) {
        array->shape[axis] = PyArray_DIM(numpy, axis);
        array->strides[axis] = PyArray_STRIDE(numpy, axis);
    }
    return true;
}

PyObject *tcpy_as_numpy(PyObject *object, const tc_type *type)
{
    if (!type)
        return PyArray_FromAny(object, nullptr, 0, 0, 0, nullptr);
    return PyArray_FromAny(object, (PyArray_Descr *)tcpy_dtype(*type), 0, 0,
                           NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST, nullptr);
}

PyObject *tcpy_new_numpy(tcpy_array *array)
{
    PyObject *numpy =
        PyArray_SimpleNew(array->ndim, (npy_intp *)array->shape, dtypes[array->type].number);
    if (numpy)
        array->data = tc_host_buffer(PyArray_DATA((PyArrayObject *)numpy));
    return numpy;
}

PyObject *tcpy_numpy_view(const tcpy_array *description)
{
    const tc_buffer data = description->data;
    PyObject *numpy = PyArray_NewFromDescr(
        &PyArray_Type, (PyArray_Descr *)tcpy_dtype(description->type), description->ndim,
        (const npy_intp *)description->shape, (const npy_intp *)description->strides,
        data.data ? (char *)data.data + data.offset : nullptr, data.data ? NPY_ARRAY_WRITEABLE : 0,
        nullptr);
    /* Empty storage has no address, so numpy has made an empty array of its own. */
    if (numpy && data.data &&
        PyArray_SetBaseObject((PyArrayObject *)numpy, Py_NewRef(description->object)) < 0)
        Py_CLEAR(numpy);
    return numpy;
}
