/* Borrowing another library's array for the length of a call.
 *
 * Where the library's current stream can be found, the work is queued there, as if it were the
 * library's own: PyTorch tells it through DLPack's C interface, and CuPy is asked. Any other is
 * told to make its array ready on our stream, and the call then waits for that stream, since the
 * library could otherwise reuse the memory while it is still being read. */
#include "core.h"
#include "dlpack.h"

static struct {
    PyObject *dlpack, *dlpack_device, *ptr, *stream;
    PyObject *max_version; /* the keyword arguments that ask for a versioned capsule */
} constants;

/* How the latest type of array was found to work. */
static struct {
    PyObject *type;
    const DLPackExchangeAPI *exchange;
    PyObject *current_stream; /* CuPy's function */
} producer;

bool tcpy_start_dlpack(void)
{
    return (constants.dlpack = PyUnicode_InternFromString("__dlpack__")) &&
           (constants.dlpack_device = PyUnicode_InternFromString("__dlpack_device__")) &&
           (constants.stream = PyUnicode_InternFromString("stream")) &&
           (constants.ptr = PyUnicode_InternFromString("ptr")) &&
           (constants.max_version = Py_BuildValue("{s(ii)}", "max_version", DLPACK_MAJOR_VERSION,
                                                  DLPACK_MINOR_VERSION));
}

bool tcpy_speaks_dlpack(PyObject *object)
{
    return (PyObject *)Py_TYPE(object) == producer.type ||
           PyObject_HasAttr(object, constants.dlpack);
}

/* ---- Producers ---- */

static const DLPackExchangeAPI *find_exchange(PyObject *type)
{
    PyObject *capsule = PyObject_GetAttrString(type, "__dlpack_c_exchange_api__");
    const DLPackExchangeAPIHeader *header =
        capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : nullptr;
    Py_XDECREF(capsule);
    PyErr_Clear();
    while (header && header->version.major != DLPACK_MAJOR_VERSION)
        header = header->prev_api;
    return (const DLPackExchangeAPI *)header;
}

static PyObject *find_cupy_current_stream(PyObject *type)
{
    PyObject *cupy = PyDict_GetItemString(PyImport_GetModuleDict(), "cupy");
    PyObject *ndarray = cupy ? PyObject_GetAttrString(cupy, "ndarray") : nullptr;
    PyObject *cuda = ndarray && PyObject_IsSubclass(type, ndarray) == 1
                         ? PyObject_GetAttrString(cupy, "cuda")
                         : nullptr;
    PyObject *function = cuda ? PyObject_GetAttrString(cuda, "get_current_stream") : nullptr;
    Py_XDECREF(cuda);
    Py_XDECREF(ndarray);
    PyErr_Clear();
    return function;
}

static void identify_producer(PyObject *type)
{
    const DLPackExchangeAPI *exchange = find_exchange(type);
    PyObject *current_stream = find_cupy_current_stream(type);
    PyObject *old_type = producer.type, *old_current_stream = producer.current_stream;
    producer.type = Py_NewRef(type);
    producer.exchange = exchange;
    producer.current_stream = current_stream;
    Py_XDECREF(old_type);
    Py_XDECREF(old_current_stream);
}

/* ---- Tensors ---- */

static bool is_cuda(int64_t device_type)
{
    return device_type == kDLCUDA || device_type == kDLCUDAManaged;
}

static bool find_device(const tcpy_call *call, int index, DLDevice where, tc_device *device)
{
    if (where.device_type == kDLCPU || where.device_type == kDLCUDAHost)
        *device = TCPY_HOST;
    else if (is_cuda(where.device_type))
        *device = (tc_device){TC_CUDA, where.device_id};
    else if (where.device_type == kDLOpenCL)
        *device = (tc_device){TC_OPENCL, where.device_id};
    else
        return TCPY_REFUSE(call, index, PyExc_ValueError,
                           "is on a kind of device that tercel cannot reach (DLPack's type %d)",
                           where.device_type);
    return true;
}

static bool find_type(const tcpy_call *call, int index, DLDataType dtype, tc_type *type)
{
    const int code = dtype.code == kDLBool ? kDLUInt : dtype.code;
    for (int t = 0; t < TC_TYPE_COUNT && dtype.lanes == 1; t++) {
        *type = (tc_type)t;
        if (tcpy_dlpack_type_code(*type) == code && tc_type_size(*type) * 8 == dtype.bits)
            return true;
    }
    return TCPY_REFUSE(call, index, PyExc_TypeError,
                       "has a type that tercel does not take (DLPack's code %d, of %d bits)",
                       dtype.code, dtype.bits);
}

static bool describe(const tcpy_call *call, int index, const DLTensor *tensor, uint64_t flags,
                     tcpy_array *array)
{
    tc_type type = TC_U8;
    int64_t bytes = 0;
    array->data = (tc_buffer){tensor->data, (int64_t)tensor->byte_offset, TCPY_HOST};
    if (!find_device(call, index, tensor->device, &array->data.device) ||
        !find_type(call, index, tensor->dtype, &type) ||
        !tcpy_check_dimensions(call, index, tensor->ndim))
        return false;
    tcpy_describe_packed(array, type, tensor->ndim, tensor->shape);
    for (int axis = 0; tensor->strides && axis < tensor->ndim; axis++)
        array->strides[axis] = (int64_t)((uint64_t)tensor->strides[axis] * tc_type_size(type));
    array->writable = !(flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED));
    return tcpy_count_bytes(array, &bytes);
}

/* The capsule is never marked as used, so its producer's destructor ends the loan. */
static bool describe_capsule(const tcpy_call *call, int index, PyObject *capsule, tcpy_array *array)
{
    if (PyCapsule_IsValid(capsule, TCPY_DLPACK_CAPSULE)) {
        const DLManagedTensor *plain = PyCapsule_GetPointer(capsule, TCPY_DLPACK_CAPSULE);
        return describe(call, index, &plain->dl_tensor, 0, array);
    }
    const DLManagedTensorVersioned *tensor =
        PyCapsule_GetPointer(capsule, TCPY_DLPACK_VERSIONED_CAPSULE);
    if (!tensor || tensor->version.major != DLPACK_MAJOR_VERSION)
        return TCPY_REFUSE(call, index, PyExc_TypeError, "gave no capsule of DLPack 0 or 1");
    return describe(call, index, &tensor->dl_tensor, tensor->flags, array);
}

static bool open_capsule(const tcpy_call *call, int index, PyObject *capsule, tcpy_array *array)
{
    return describe_capsule(call, index, capsule, array) &&
           (array->data.device.backend != TC_OPENCL || tcpy_is_own_capsule(capsule) ||
            TCPY_REFUSE(call, index, PyExc_ValueError, "belongs to another OpenCL context"));
}

/* Results carry their stream to other threads, where the per-thread handle would mean another. The
 * legacy stream is ordered with all of those. */
static tcpy_stream cuda_stream(void *handle, PyObject *owner)
{
    const bool is_default = !handle || handle == TCPY_PER_THREAD_STREAM;
    return (tcpy_stream){is_default ? TCPY_LEGACY_STREAM : handle, owner};
}

/* ---- Through the C interface ---- */

static void delete_exchanged(PyObject *capsule)
{
    DLManagedTensorVersioned *tensor = PyCapsule_GetPointer(capsule, TCPY_DLPACK_VERSIONED_CAPSULE);
    if (tensor->deleter)
        tensor->deleter(tensor);
}

static bool import_by_exchange(tcpy_call *call, int index, const DLPackExchangeAPI *exchange,
                               tcpy_array *array)
{
    DLManagedTensorVersioned *tensor = nullptr;
    if (exchange->managed_tensor_from_py_object_no_sync(array->object, &tensor) != 0)
        return false;
    PyObject *capsule = PyCapsule_New(tensor, TCPY_DLPACK_VERSIONED_CAPSULE, delete_exchanged);
    if (!capsule && tensor->deleter)
        tensor->deleter(tensor);
    if (!tcpy_keep(call, capsule) || !open_capsule(call, index, capsule, array))
        return false;
    const tc_device device = array->data.device;
    if (device.backend != TC_CUDA)
        return true;
    void *stream = nullptr;
    return exchange->current_work_stream(kDLCUDA, device.index, &stream) == 0 &&
           tcpy_join_stream(call, device, cuda_stream(stream, nullptr), true);
}

/* ---- Through __dlpack__ ---- */

static bool ask_device(tcpy_call *call, int index, PyObject *object, tc_device *device)
{
    PyObject *pair =
        tcpy_keep(call, PyObject_CallMethodObjArgs(object, constants.dlpack_device, nullptr));
    DLDevice where;
    return pair && PyArg_Parse(pair, "(ii)", &where.device_type, &where.device_id) &&
           find_device(call, index, where, device);
}

static bool join_cupy_stream(tcpy_call *call, PyObject *current_stream, tc_device device)
{
    PyObject *stream = tcpy_keep(call, PyObject_CallFunction(current_stream, "i", device.index));
    PyObject *pointer = stream ? tcpy_keep(call, PyObject_GetAttr(stream, constants.ptr)) : nullptr;
    void *handle = pointer ? PyLong_AsVoidPtr(pointer) : nullptr;
    return !PyErr_Occurred() && tcpy_join_stream(call, device, cuda_stream(handle, stream), true);
}

/* Sets what __dlpack__ is to get as its stream; nullptr for none. */
static bool choose_stream(tcpy_call *call, PyObject *current_stream, tc_device device,
                          PyObject **stream)
{
    if (tcpy_is_host(device))
        return true;
    if (current_stream) {
        *stream = tcpy_keep(call, PyLong_FromLong(TCPY_DLPACK_NO_STREAM));
        return *stream && join_cupy_stream(call, current_stream, device);
    }
    if (!tcpy_go_to_gpu(call, device))
        return false;
    call->must_wait = true;
    return device.backend != TC_CUDA ||
           (*stream = tcpy_keep(call, PyLong_FromVoidPtr(call->stream.handle)));
}

static PyObject *ask_capsule(tcpy_call *call, PyObject *object, PyObject *stream)
{
    PyObject *method = tcpy_keep(call, PyObject_GetAttr(object, constants.dlpack));
    PyObject *keywords = method ? tcpy_keep(call, PyDict_Copy(constants.max_version)) : nullptr;
    PyObject *nothing = keywords ? tcpy_keep(call, PyTuple_New(0)) : nullptr;
    if (!nothing || (stream && PyDict_SetItem(keywords, constants.stream, stream) < 0))
        return nullptr;
    PyObject *capsule = PyObject_Call(method, nothing, keywords);
    if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear(); /* it is older than DLPack 1 */
        if (PyDict_DelItemString(keywords, "max_version") == 0)
            capsule = PyObject_Call(method, nothing, keywords);
    }
    return tcpy_keep(call, capsule);
}

static bool import_by_method(tcpy_call *call, int index, PyObject *current_stream,
                             tcpy_array *array)
{
    tc_device device;
    PyObject *stream = nullptr;
    if (!ask_device(call, index, array->object, &device) ||
        !choose_stream(call, current_stream, device, &stream))
        return false;
    PyObject *capsule = ask_capsule(call, array->object, stream);
    return capsule && open_capsule(call, index, capsule, array);
}

bool tcpy_import_dlpack(tcpy_call *call, int index, PyObject *object, tcpy_array *array)
{
    if ((PyObject *)Py_TYPE(object) != producer.type)
        identify_producer((PyObject *)Py_TYPE(object));
    array->object = object;
    if (producer.exchange)
        return import_by_exchange(call, index, producer.exchange, array);
    PyObject *current_stream = producer.current_stream;
    if (current_stream && !tcpy_keep(call, Py_NewRef(current_stream)))
        return false;
    return import_by_method(call, index, current_stream, array);
}
