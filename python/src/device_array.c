/* tercel.DeviceArray. */
#include "core.h"
#include "dlpack.h"

PyTypeObject *tcpy_device_array_type;

static const tcpy_array *array_of(PyObject *self)
{
    return &((tcpy_device_array *)self)->array;
}

PyObject *tcpy_new_device_array(const tcpy_array *description)
{
    tcpy_device_array *self = PyObject_New(tcpy_device_array, tcpy_device_array_type);
    if (!self)
        return nullptr;
    PyObject *base = description->object;
    self->array = *description;
    self->array.object =
        Py_NewRef(Py_IS_TYPE(base, tcpy_device_array_type) ? array_of(base)->object : base);
    return (PyObject *)self;
}

static void deallocate(PyObject *self)
{
    Py_DECREF(array_of(self)->object);
    PyObject_Free(self);
    Py_DECREF((PyObject *)tcpy_device_array_type);
}

/* ---- Attributes ---- */

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure))
{
    return tcpy_tuple_of(array_of(self)->ndim, array_of(self)->shape);
}

static PyObject *get_strides(PyObject *self, void *Py_UNUSED(closure))
{
    return tcpy_tuple_of(array_of(self)->ndim, array_of(self)->strides);
}

static PyObject *get_ndim(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromLong(array_of(self)->ndim);
}

static PyObject *get_size(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromLongLong(tcpy_value_count(array_of(self)));
}

static PyObject *get_nbytes(PyObject *self, void *Py_UNUSED(closure))
{
    int64_t bytes = 0;
    return tcpy_count_bytes(array_of(self), &bytes) ? PyLong_FromLongLong(bytes) : nullptr;
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure))
{
    return tcpy_dtype(array_of(self)->type);
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure))
{
    const tc_device device = array_of(self)->data.device;
    return PyUnicode_FromFormat("%s:%d", tc_backend_name(device.backend), device.index);
}

static PyObject *represent(PyObject *self)
{
    const tcpy_array *array = array_of(self);
    PyObject *shape = get_shape(self, nullptr);
    PyObject *text = shape ? PyUnicode_FromFormat("DeviceArray(shape=%R, dtype=%s, device='%s:%d')",
                                                  shape, tcpy_dtype_name(array->type),
                                                  tc_backend_name(array->data.device.backend),
                                                  array->data.device.index)
                           : nullptr;
    Py_XDECREF(shape);
    return text;
}

/* ---- Views ---- */

static Py_ssize_t length(PyObject *self)
{
    if (array_of(self)->ndim > 0)
        return array_of(self)->shape[0];
    PyErr_SetString(PyExc_TypeError, "an array of no dimensions has no length");
    return -1;
}

static PyObject *subscript(PyObject *self, PyObject *key)
{
    tcpy_array slice;
    return tcpy_slice_array(array_of(self), key, &slice) ? tcpy_new_device_array(&slice) : nullptr;
}

static PyObject *item(PyObject *self, Py_ssize_t index)
{
    PyObject *key = PyLong_FromSsize_t(index);
    PyObject *result = key ? subscript(self, key) : nullptr;
    Py_XDECREF(key);
    return result;
}

/* Settles a length of -1, and tells whether the shape then holds `count` values. */
static bool fit_shape(int ndim, int64_t *shape, int64_t count)
{
    int64_t known = 1, *unknown = nullptr;
    for (int axis = 0; axis < ndim; axis++) {
        if (shape[axis] == -1 && !unknown)
            unknown = &shape[axis];
        else if (shape[axis] < 0 || ckd_mul(&known, known, shape[axis]))
            return false;
    }
    if (unknown && known > 0)
        known *= *unknown = count / known;
    return known == count && (!unknown || *unknown >= 0);
}

TCPY_FUNCTION(reshape, "($self, shape)",
              "View a C-contiguous array in another shape, in which one length may be -1.")
{
    enum { SHAPE };
    const tcpy_array *array = array_of(call->self);
    int ndim = 0;
    int64_t shape[TCPY_MAX_DIMENSIONS];
    if (!tcpy_read_shape(call, SHAPE, &ndim, shape))
        return nullptr;
    if (!tcpy_is_packed(array))
        return PyErr_Format(PyExc_ValueError, "the array has gaps; copy it with to_device()");
    if (!fit_shape(ndim, shape, tcpy_value_count(array)))
        return PyErr_Format(PyExc_ValueError, "%R does not fit the shape %R", call->self,
                            call->arguments[SHAPE]);
    return tcpy_view(array, 0, array->type, ndim, shape);
}

/* ---- Leaving for other libraries ---- */

/* Borrowed. */
static PyObject *copy_to(tcpy_call *call, tc_device device)
{
    const tcpy_array *array = array_of(call->self);
    tcpy_array copy;
    return tcpy_use_memory(call, (tcpy_memory *)array->object) &&
                   tcpy_copy_array(call, *array, device, &copy)
               ? copy.object
               : nullptr;
}

TCPY_FUNCTION(numpy, "($self)", "Wait for the array's values, and return a copy on the host.")
{
    return Py_XNewRef(copy_to(call, TCPY_HOST));
}

TCPY_FUNCTION(__array__, "($self, dtype=None, copy=None)", "The same as numpy(), for asarray.")
{
    enum { DTYPE, COPY };
    if (call->arguments[COPY] == Py_False)
        return PyErr_Format(PyExc_ValueError, "a DeviceArray reaches numpy only as a copy");
    PyObject *copy = copy_to(call, TCPY_HOST), *dtype = call->arguments[DTYPE];
    return copy && dtype ? PyObject_CallMethod(copy, "astype", "(O)", dtype) : Py_XNewRef(copy);
}

TCPY_FUNCTION(__reduce__, "($self)", "Pickle the values, to be put on the device of the same name.")
{
    PyObject *copy = copy_to(call, TCPY_HOST);
    PyObject *core = copy ? tcpy_keep(call, PyImport_ImportModule("tercel._core")) : nullptr;
    PyObject *remake = core ? tcpy_keep(call, PyObject_GetAttrString(core, "to_device")) : nullptr;
    return remake ? Py_BuildValue("O(ON)", remake, copy, get_device(call->self, nullptr)) : nullptr;
}

static PyObject *dlpack_device(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const tc_device device = array_of(self)->data.device;
    return Py_BuildValue("(ii)", tcpy_dlpack_device_type(device), device.index);
}

/* PyTorch, for one, cannot take such an array. */
static bool runs_backwards(const tcpy_array *array)
{
    for (int axis = 0; axis < array->ndim; axis++)
        if (array->strides[axis] < 0)
            return true;
    return false;
}

static PyObject *export_to_host(tcpy_call *call, PyObject *max_version)
{
    PyObject *copy = copy_to(call, TCPY_HOST);
    PyObject *method = copy ? tcpy_keep(call, PyObject_GetAttrString(copy, "__dlpack__")) : nullptr;
    if (!method || !max_version)
        return method ? PyObject_CallNoArgs(method) : nullptr;
    PyObject *keywords = tcpy_keep(call, Py_BuildValue("{sO}", "max_version", max_version));
    PyObject *nothing = keywords ? tcpy_keep(call, PyTuple_New(0)) : nullptr;
    return nothing ? PyObject_Call(method, nothing, keywords) : nullptr;
}

TCPY_FUNCTION(__dlpack__, "($self, *, stream=None, max_version=None, dl_device=None, copy=None)",
              "Lend the array to another library, ready for work on the given stream.")
{
    enum { STREAM, MAX_VERSION, DL_DEVICE, COPY };
    const tcpy_array *array = array_of(call->self);
    const tc_device device = array->data.device;
    int major = 0, minor = 0, type = tcpy_dlpack_device_type(device), index = device.index;
    bool copied = runs_backwards(array);
    if (!tcpy_read_pair(call, MAX_VERSION, &major, &minor) ||
        !tcpy_read_pair(call, DL_DEVICE, &type, &index) || !tcpy_read_bool(call, COPY, &copied))
        return nullptr;
    if (type == kDLCPU && (copied || !call->arguments[COPY]))
        return tcpy_mark_as_copy(export_to_host(call, call->arguments[MAX_VERSION]));
    if (type != tcpy_dlpack_device_type(device) || index != device.index)
        return PyErr_Format(PyExc_BufferError, "%R is not on the device asked for", call->self);
    PyObject *lent = copied ? copy_to(call, device) : call->self;
    if (!lent || !tcpy_use_memory(call, (tcpy_memory *)array_of(lent)->object))
        return nullptr;
    return tcpy_export_dlpack(call, array_of(lent), call->arguments[STREAM],
                              major >= DLPACK_MAJOR_VERSION, copied);
}

static PyMethodDef methods[] = {
    TCPY_ENTRY(reshape),
    TCPY_ENTRY(numpy),
    TCPY_ENTRY(__array__),
    TCPY_ENTRY(__reduce__),
    TCPY_ENTRY(__dlpack__),
    {"__dlpack_device__", dlpack_device, METH_NOARGS,
     "__dlpack_device__($self)\n--\n\nDLPack's type and number of the array's device."},
    {0},
};

static PyGetSetDef attributes[] = {
    {"shape", get_shape, nullptr, "The length of each axis.", nullptr},
    {"strides", get_strides, nullptr, "The bytes from one value to the next along each axis.",
     nullptr},
    {"ndim", get_ndim, nullptr, "The number of axes.", nullptr},
    {"size", get_size, nullptr, "The number of values.", nullptr},
    {"nbytes", get_nbytes, nullptr, "The bytes that the values take.", nullptr},
    {"dtype", get_dtype, nullptr, "The numpy type of the values.", nullptr},
    {"device", get_device, nullptr, "Where the array is, such as 'cuda:0'.", nullptr},
    {0},
};

bool tcpy_start_device_arrays(PyObject *module)
{
    PyType_Slot slots[] = {
        {Py_tp_doc, "An array in a GPU's memory, from an operation, to_device() or empty().\n\n"
                    "Integers and slices index it as in numpy, without a copy. PyTorch, CuPy and\n"
                    "JAX share it through their from_dlpack functions."},
        {Py_tp_dealloc, deallocate},
        {Py_tp_repr, represent},
        {Py_tp_methods, methods},
        {Py_tp_getset, attributes},
        {Py_mp_length, length},
        {Py_mp_subscript, subscript},
        {Py_sq_item, item},
        {0},
    };
    PyType_Spec spec = {
        "tercel.DeviceArray", sizeof(tcpy_device_array), 0,
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE, slots};
    tcpy_device_array_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return tcpy_device_array_type && PyModule_AddType(module, tcpy_device_array_type) == 0;
}
