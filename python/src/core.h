/* What the files of the binding's core share with each other, but not with operations. */
#ifndef TCPY_CORE_H
#define TCPY_CORE_H

#include "binding.h"

#define TCPY_HOST ((tc_device){TC_CPU, 0})

static inline bool tcpy_is_host(tc_device device)
{
    return device.backend == TC_CPU;
}

static inline bool tcpy_same_device(tc_device a, tc_device b)
{
    return a.backend == b.backend && a.index == b.index;
}

static inline bool tcpy_is_list(PyObject *object)
{
    return PyList_Check(object) || PyTuple_Check(object);
}

/* ---- module.c ---- */

extern PyObject *tcpy_device_error;

/* ---- signature.c ---- */

/* Fills call->arguments. */
bool tcpy_bind_arguments(tcpy_call *call, tcpy_signature *signature, PyObject *const *values,
                         Py_ssize_t positional, PyObject *keywords);

/* ---- options.c ---- */

/* One integer, or up to TCPY_MAX_DIMENSIONS of them. The argument is a required one. */
bool tcpy_read_shape(tcpy_call *call, int index, int *ndim, int64_t *shape);

/* ---- contexts.c ---- */

/* The stream that a context was last given, on each GPU that it has used. */
typedef struct tcpy_stream_slot {
    tc_device device;
    tcpy_stream stream;
} tcpy_stream_slot;

typedef struct tcpy_context {
    tc_context *ctx;
    tc_device named; /* the host for "auto" */
    bool automatic;
    bool busy;      /* a call is using it, so one nested in that call needs another */
    bool unwaited;  /* it may have GPU work under way */
    int threads;    /* as last set */
    int generation; /* of the process that made it */
    tcpy_stream_slot *slots;
    int slot_count;
    struct tcpy_context *next;
    char name[];
} tcpy_context;

/* Counts the forks above this process. GPU objects from an earlier generation are not touched. */
extern int tcpy_generation;

bool tcpy_start_contexts(void);

/* Keeps the GIL if the name is "auto". */
tcpy_context *tcpy_new_context(const char *name);

/* An idle context of the calling thread. */
tcpy_context *tcpy_thread_context(const char *name);

/* The same for a `device` argument, which may be nullptr. */
tcpy_context *tcpy_context_for(PyObject *device);

bool tcpy_wait_for_thread(void);
void tcpy_set_thread_limit(int threads);

/* ---- streams.c ---- */

/* Copies a stream, with a reference to its owner. */
void tcpy_assign_stream(tcpy_stream *target, tcpy_stream stream);

/* Orders the call after the work on `stream`. If that is the current stream of the caller's own
 * framework, the call moves to it. */
bool tcpy_join_stream(tcpy_call *call, tc_device device, tcpy_stream stream, bool is_callers);

/* Puts the call on a GPU, if no array has yet. */
bool tcpy_go_to_gpu(tcpy_call *call, tc_device device);

/* Frees GPU storage in the order of `stream`. Sets no exception, and keeps any that is set. */
void tcpy_release_on_stream(tc_storage *storage, tcpy_stream stream);

/* ---- memory.c ---- */

/* The owner of storage that arrays view. */
typedef struct tcpy_memory {
    PyObject_HEAD
    tc_storage storage;
    tcpy_stream stream; /* on a GPU: all work on the storage is ordered before its end */
    int generation;
} tcpy_memory;

bool tcpy_start_memory(void);
tcpy_memory *tcpy_memory_of(tc_storage *storage);

/* Orders the call after the work on the memory, and keeps the memory for the call. */
bool tcpy_use_memory(tcpy_call *call, tcpy_memory *memory);

/* If `object` is a tcpy_memory on a GPU, notes that the work on it now ends on `stream`. */
void tcpy_move_memory(PyObject *object, tcpy_stream stream);

/* ---- arrays.c ---- */

/* Describes any kind of array; `index` is the parameter to blame. */
bool tcpy_import_array(tcpy_call *call, int index, PyObject *object, tcpy_array *array);

/* Sets all but the object and the data, for values that follow each other in row-major order. */
void tcpy_describe_packed(tcpy_array *array, tc_type type, int ndim, const int64_t *shape);

bool tcpy_check_dimensions(const tcpy_call *call, int index, Py_ssize_t ndim);
int64_t tcpy_value_count(const tcpy_array *array);
bool tcpy_is_packed(const tcpy_array *array);

/* The bytes of its values; an error if a size is negative or they overflow. */
bool tcpy_count_bytes(const tcpy_array *array, int64_t *bytes);

/* A Python array for a description whose `object` is new storage, a new array or a DeviceArray. */
PyObject *tcpy_wrap_array(const tcpy_array *description);

PyObject *tcpy_tuple_of(int count, const int64_t *values);

/* ---- copies.c ---- */

/* Replaces the array with a packed copy on the same device. */
bool tcpy_pack(tcpy_call *call, tcpy_array *array);

/* A new, packed copy on any device. */
bool tcpy_copy_array(tcpy_call *call, tcpy_array array, tc_device device, tcpy_array *copy);

/* ---- host_arrays.c: all use of numpy ---- */

bool tcpy_start_numpy(void);
bool tcpy_is_numpy(PyObject *object);
/* A numpy array keeps its shape apart from itself, so each one of a list would miss the cache. */
void tcpy_prefetch_shape(PyObject *object);
bool tcpy_import_numpy(tcpy_call *call, int index, PyObject *object, tcpy_array *array);

/* numpy.asarray; with a `type`, also converted, aligned and packed. */
PyObject *tcpy_as_numpy(PyObject *object, const tc_type *type);

/* Allocates a packed description, and sets its data. */
PyObject *tcpy_new_numpy(tcpy_array *array);
PyObject *tcpy_numpy_view(const tcpy_array *description);
PyObject *tcpy_dtype(tc_type type);
const char *tcpy_dtype_name(tc_type type);

/* ---- device_array.c ---- */

typedef struct tcpy_device_array {
    PyObject_HEAD
    tcpy_array array; /* its `object` is a reference to a tcpy_memory */
} tcpy_device_array;

extern PyTypeObject *tcpy_device_array_type;

bool tcpy_start_device_arrays(PyObject *module);
PyObject *tcpy_new_device_array(const tcpy_array *description);

/* ---- slicing.c ---- */

/* Narrows a description by integers, slices and an ellipsis, as numpy would. */
bool tcpy_slice_array(const tcpy_array *array, PyObject *key, tcpy_array *slice);

/* ---- dlpack_import.c, dlpack_export.c ---- */

bool tcpy_start_dlpack(void);
bool tcpy_speaks_dlpack(PyObject *object);
bool tcpy_import_dlpack(tcpy_call *call, int index, PyObject *object, tcpy_array *array);

/* A capsule of a DeviceArray's description, ready for work on `stream` (None, or an integer). */
PyObject *tcpy_export_dlpack(tcpy_call *call, const tcpy_array *array, PyObject *stream,
                             bool versioned, bool copied);

bool tcpy_is_own_capsule(PyObject *capsule);
/* Returns the capsule, which may be nullptr. */
PyObject *tcpy_mark_as_copy(PyObject *capsule);
int tcpy_dlpack_type_code(tc_type type);
int tcpy_dlpack_device_type(tc_device device);

/* ---- records.c, devices.c ---- */

bool tcpy_add_record(PyObject *module, tcpy_record *record);

extern const tcpy_part tcpy_devices_part;

#endif
