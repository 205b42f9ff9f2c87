/* numpy's basic indexing, on an array's description. */
#include "core.h"

typedef struct slicer {
    const tcpy_array *array;
    int axis; /* the next of `array` */
    tcpy_array *slice;
} slicer;

static void keep_axis(slicer *cut, int64_t length, int64_t step)
{
    cut->slice->shape[cut->slice->ndim] = length;
    cut->slice->strides[cut->slice->ndim++] = step * cut->array->strides[cut->axis++];
}

static void keep_whole_axes(slicer *cut, Py_ssize_t count)
{
    while (count-- > 0)
        keep_axis(cut, cut->array->shape[cut->axis], 1);
}

static bool apply_slice(slicer *cut, PyObject *key)
{
    Py_ssize_t start = 0, stop = 0, step = 0;
    if (PySlice_Unpack(key, &start, &stop, &step) < 0)
        return false;
    const int64_t length = PySlice_AdjustIndices(cut->array->shape[cut->axis], &start, &stop, step);
    if (length > 0)
        cut->slice->data.offset += start * cut->array->strides[cut->axis];
    keep_axis(cut, length, length > 1 ? step : 1);
    return true;
}

static bool apply_integer(slicer *cut, PyObject *key)
{
    if (!PyIndex_Check(key) || PyBool_Check(key)) {
        PyErr_SetString(PyExc_IndexError, "a DeviceArray takes integers, slices and an ellipsis");
        return false;
    }
    const Py_ssize_t index = PyNumber_AsSsize_t(key, PyExc_IndexError);
    const Py_ssize_t length = cut->array->shape[cut->axis];
    if (index == -1 && PyErr_Occurred())
        return false;
    if (index < -length || index >= length) {
        PyErr_Format(PyExc_IndexError, "index %zd is outside axis %d, of length %zd", index,
                     cut->axis, length);
        return false;
    }
    cut->slice->data.offset +=
        (index < 0 ? index + length : index) * cut->array->strides[cut->axis++];
    return true;
}

bool tcpy_slice_array(const tcpy_array *array, PyObject *key, tcpy_array *slice)
{
    const bool is_tuple = PyTuple_Check(key);
    const Py_ssize_t count = is_tuple ? PyTuple_Size(key) : 1;
    slicer cut = {array, 0, slice};
    *slice = *array;
    slice->ndim = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = is_tuple ? PyTuple_GetItem(key, i) : key;
        if (item == Py_Ellipsis) {
            keep_whole_axes(&cut, array->ndim - cut.axis - (count - 1 - i));
        } else if (cut.axis == array->ndim) {
            PyErr_Format(PyExc_IndexError, "too many indices for %d dimensions", array->ndim);
            return false;
        } else if (!(PySlice_Check(item) ? apply_slice(&cut, item) : apply_integer(&cut, item))) {
            return false;
        }
    }
    keep_whole_axes(&cut, array->ndim - cut.axis);
    return true;
}
