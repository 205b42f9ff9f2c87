/* Reading numbers and names from arguments. */
#include <limits.h>

#include "core.h"

static bool refuse_kind(const tcpy_call *call, int index, const char *wanted)
{
    return TCPY_REFUSE(call, index, PyExc_TypeError, "must be %s, not %.80R", wanted,
                       call->arguments[index]);
}

static bool to_integer(const tcpy_call *call, int index, PyObject *object, int64_t limit,
                       int64_t *value)
{
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (number == -1 && PyErr_Occurred())
        return TCPY_REFUSE(call, index, PyExc_TypeError, "takes integers, not %.80R", object);
    if (overflow || number > limit || number < -limit)
        return TCPY_REFUSE(call, index, PyExc_ValueError, "is out of range: the limit is %lld",
                           (long long)limit);
    *value = number;
    return true;
}

static bool to_int(const tcpy_call *call, int index, PyObject *object, int *value)
{
    int64_t wide = 0;
    if (!to_integer(call, index, object, INT_MAX, &wide))
        return false;
    *value = (int)wide;
    return true;
}

bool tcpy_read_bool(tcpy_call *call, int index, bool *value)
{
    const int truth = call->arguments[index] ? PyObject_IsTrue(call->arguments[index]) : *value;
    *value = truth > 0;
    return truth >= 0 || refuse_kind(call, index, "true or false");
}

bool tcpy_read_int(tcpy_call *call, int index, int *value)
{
    return !call->arguments[index] || to_int(call, index, call->arguments[index], value);
}

bool tcpy_read_int64(tcpy_call *call, int index, int64_t *value)
{
    PyObject *object = call->arguments[index];
    return !object || to_integer(call, index, object, INT64_MAX, value);
}

bool tcpy_read_double(tcpy_call *call, int index, double *value)
{
    if (!call->arguments[index])
        return true;
    *value = PyFloat_AsDouble(call->arguments[index]);
    return *value != -1.0 || !PyErr_Occurred() || refuse_kind(call, index, "a number");
}

bool tcpy_read_float(tcpy_call *call, int index, float *value)
{
    double wide = *value;
    const bool read = tcpy_read_double(call, index, &wide);
    *value = (float)wide;
    return read;
}

bool tcpy_read_pair(tcpy_call *call, int index, int *x, int *y)
{
    PyObject *object = call->arguments[index];
    if (!object)
        return true;
    if (!PySequence_Check(object))
        return to_int(call, index, object, x) && to_int(call, index, object, y);
    PyObject *pair = tcpy_keep(call, PySequence_Tuple(object));
    if (!pair || PyTuple_Size(pair) != 2)
        return refuse_kind(call, index, "one integer or two");
    return to_int(call, index, PyTuple_GetItem(pair, 0), x) &&
           to_int(call, index, PyTuple_GetItem(pair, 1), y);
}

bool tcpy_read_shape(tcpy_call *call, int index, int *ndim, int64_t *shape)
{
    PyObject *object = call->arguments[index];
    PyObject *lengths = tcpy_keep(call, PySequence_Check(object) ? PySequence_Tuple(object)
                                                                 : PyTuple_Pack(1, object));
    if (!lengths || !tcpy_check_dimensions(call, index, PyTuple_Size(lengths)))
        return false;
    *ndim = (int)PyTuple_Size(lengths);
    for (int axis = 0; axis < *ndim; axis++)
        if (!to_integer(call, index, PyTuple_GetItem(lengths, axis), INT64_MAX, &shape[axis]))
            return false;
    return true;
}

bool tcpy_read_choice(tcpy_call *call, int index, const char *const *names, int *value)
{
    PyObject *object = call->arguments[index];
    if (!object)
        return true;
    const bool is_text = PyUnicode_Check(object);
    for (int i = 0; is_text && names[i]; i++) {
        if (PyUnicode_CompareWithASCIIString(object, names[i]) == 0) {
            *value = i;
            return true;
        }
    }
    PyObject *choices = tcpy_keep(call, PyUnicode_FromFormat("'%s'", names[0]));
    for (int i = 1; choices && names[i]; i++)
        choices = tcpy_keep(call, PyUnicode_FromFormat("%U%s'%s'", choices,
                                                       names[i + 1] ? ", " : " or ", names[i]));
    return choices && TCPY_REFUSE(call, index, is_text ? PyExc_ValueError : PyExc_TypeError,
                                  "must be %U, not %.80R", choices, object);
}

bool tcpy_read_order(tcpy_call *call, int index, tc_channel_order *value)
{
    static const char *const names[] = {[TC_BGR] = "bgr", [TC_RGB] = "rgb", nullptr};
    int order = (int)*value;
    const bool read = tcpy_read_choice(call, index, names, &order);
    *value = (tc_channel_order)order;
    return read;
}
