/* All that an operation needs to appear in Python.
 *
 * ---- Adding an operation ----
 *
 * python/src/ops/<op>.c          defines tcpy_<op>_part. The build finds it, and it becomes the
 *                                module tercel._core.<op>.
 * python/tercel/_core/<op>.pyi   its stub.
 * python/tercel/__init__.py      one line: `from tercel._core.<op> import *`.
 *
 * A class (a detector, say) is a few lines of Python in python/tercel/_<op>.py, which holds the
 * options, so that it pickles, and calls the functions of its part.
 *
 *     TCPY_FUNCTION(mean, "(image, *, mask=None, layout=None, out=None, device=None)",
 *                   "Return the mean of an image, or of each image of a batch.")
 *     {
 *         enum { IMAGE, MASK, LAYOUT, OUT };
 *         tcpy_images images, masks;
 *         tcpy_results means;
 *         if (!tcpy_read_images(call, IMAGE, &images) ||
 *             !tcpy_read_masks(call, MASK, &images, &masks) ||
 *             !tcpy_prepare_results(call, OUT, &images, nullptr, &means) ||
 *             !TCPY_RUN(call, tc_mean_batch(call->ctx, images.batch, masks.batch, means.buffer)))
 *             return nullptr;
 *         return tcpy_finish_results(&means);
 *     }
 *
 *     static PyMethodDef functions[] = {TCPY_ENTRY(mean), {0}};
 *     const tcpy_part tcpy_mean_part = {functions, nullptr};
 *
 * ---- Where results go ----
 *
 * Arrays (images, descriptors) lie beside the input: numpy arrays for host input, whichever device
 * did the work, and DeviceArrays for GPU input, in which case the call does not wait.
 *
 * Measurements (a norm, extremes, moments) come to the host, so the call waits: Python numbers for
 * one image, and numpy arrays with a row per image for a batch.
 *
 * `out=` is an array, on the host or a GPU, that receives the result and is returned. It is never
 * converted or replaced. For a measurement it is a packed float64 array that receives the C
 * structs as they are. A GPU `out=` is the asynchronous form of every operation: the call neither
 * allocates nor waits, and a CUDA graph can capture it.
 *
 * ---- Errors and references ----
 *
 * A function that returns false or nullptr has set an exception, and the body just returns nullptr.
 * What the structs below point to belongs to the call, which frees it. Only a returned PyObject *
 * is a new reference. Read all arguments before making any output, as they decide the stream. */
#ifndef TCPY_BINDING_H
#define TCPY_BINDING_H

#include <Python.h>
#include <stdckdint.h>

#include <tercel/tercel.h>

#define TCPY_MAX_PARAMETERS 24
#define TCPY_MAX_DIMENSIONS 6
#define TCPY_INLINE_REFERENCES 8

/* ---- Functions ---- */

/* A queue of GPU work: a CUstream or a cl_command_queue. */
typedef struct tcpy_stream {
    void *handle;
    PyObject *owner; /* keeps it alive; nullptr if it lasts as long as the process */
} tcpy_stream;

/* A parameter list, parsed from the docstring on the first call. */
typedef struct tcpy_signature {
    const char *name, *doc;
    bool parsed;
    int count, positional;
    uint32_t required;       /* a bit for each parameter without a default */
    int device, layout, out; /* the indices of these parameters, or -1 */
    PyObject *names[TCPY_MAX_PARAMETERS];
} tcpy_signature;

typedef struct tcpy_call {
    tc_context *ctx; /* this thread's, for the `device` argument */
    tc_device place; /* the GPU that holds the arrays read so far, else the host */
    PyObject *self;
    PyObject *arguments[TCPY_MAX_PARAMETERS]; /* by position; nullptr if left out or None */

    /* The rest is the core's. */
    const tcpy_signature *signature;
    struct tcpy_context *context;
    PyThreadState *thread;
    tcpy_stream stream;
    bool on_callers_stream, changed_stream, must_wait;
    size_t kept_count, kept_capacity;
    PyObject **kept, *first_kept[TCPY_INLINE_REFERENCES];
} tcpy_call;

typedef PyObject *tcpy_body(tcpy_call *call);

PyObject *tcpy_invoke(tcpy_signature *signature, tcpy_body *body, PyObject *self,
                      PyObject *const *values, Py_ssize_t positional, PyObject *keywords);

/* Begins a function whose body, which follows, sees `tcpy_call *call`.
 *
 * `parameters` is a Python parameter list, which both the parser and help() read; a method's begins
 * with $self. The defaults in it are only shown: the body supplies them. The core acts on the
 * parameters named `device` and `layout`. */
#define TCPY_FUNCTION(function, parameters, text)                                               \
    static const char doc_of_##function[] = #function parameters "\n--\n\n" text;               \
    static tcpy_body body_of_##function;                                                        \
    static PyObject *entry_of_##function(PyObject *self, PyObject *const *values,               \
                                         Py_ssize_t positional, PyObject *keywords)             \
    {                                                                                           \
        static tcpy_signature signature = {.name = #function, .doc = doc_of_##function};        \
        return tcpy_invoke(&signature, body_of_##function, self, values, positional, keywords); \
    }                                                                                           \
    static PyObject *body_of_##function(tcpy_call *call)

// clang-format off
#define TCPY_ENTRY(function)                                                                 \
    {#function, (PyCFunction)(void (*)(void))entry_of_##function, METH_FASTCALL | METH_KEYWORDS, \
     doc_of_##function}
// clang-format on

/* Whether the status is TC_OK; if not, raises its exception with the library's message. */
bool tcpy_check(tc_status status);

/* Evaluates an expression of type tc_status without the GIL, and checks it. */
#define TCPY_RUN(call, expression) (tcpy_release_gil(call), tcpy_retake_gil(call, (expression)))
void tcpy_release_gil(tcpy_call *call);
bool tcpy_retake_gil(tcpy_call *call, tc_status status);

/* Gives a new reference, or nullptr, to the call, and returns it borrowed. */
PyObject *tcpy_keep(tcpy_call *call, PyObject *object);

/* Uninitialised host memory that lasts until the call ends. */
void *tcpy_allocate(tcpy_call *call, size_t count, size_t item_bytes);

/* Raises `exception` with "<parameter's name> <message>", formatted as by PyErr_Format. */
void tcpy_blame(const tcpy_call *call, int index, PyObject *exception, const char *format, ...);

/* The same as an expression that is false. A macro, so that analysers see the value. */
#define TCPY_REFUSE(...) (tcpy_blame(__VA_ARGS__), false)

/* ---- Options: each reader leaves `value` as it is if the argument is left out or None ---- */

bool tcpy_read_bool(tcpy_call *call, int index, bool *value);
bool tcpy_read_int(tcpy_call *call, int index, int *value);
bool tcpy_read_int64(tcpy_call *call, int index, int64_t *value);
bool tcpy_read_float(tcpy_call *call, int index, float *value);
bool tcpy_read_double(tcpy_call *call, int index, double *value);

/* Two integers, or one that stands for both. */
bool tcpy_read_pair(tcpy_call *call, int index, int *x, int *y);

/* One of `names`, which ends with nullptr; `value` gets its position. */
bool tcpy_read_choice(tcpy_call *call, int index, const char *const *names, int *value);

/* "bgr" or "rgb". */
bool tcpy_read_order(tcpy_call *call, int index, tc_channel_order *value);

/* Anything that numpy.dtype takes. */
bool tcpy_read_type(tcpy_call *call, int index, tc_type *value);

/* ---- Arrays ---- */

typedef struct tcpy_array {
    PyObject *object;
    tc_buffer data; /* the first value */
    tc_type type;   /* booleans are TC_U8 */
    bool writable;
    int ndim;
    int64_t shape[TCPY_MAX_DIMENSIONS];
    int64_t strides[TCPY_MAX_DIMENSIONS]; /* in bytes */
} tcpy_array;

/* Stands for the two arguments `ndim, shape`. */
#define TCPY_SHAPE(...)                                                                \
    (int)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), (const int64_t[]) \
    {                                                                                  \
        __VA_ARGS__                                                                    \
    }

/* An array of any type and strides, as it is. */
bool tcpy_read_array(tcpy_call *call, int index, tcpy_array *array);

/* An aligned, packed array of `type`, of any shape: points, weights, descriptors. Host data, nested
 * lists included, is converted if need be; GPU data must have the type already. */
bool tcpy_read_packed(tcpy_call *call, int index, tc_type type, tcpy_array *array);

/* A new, uninitialised, packed array. */
bool tcpy_new_array(tcpy_call *call, tc_device device, tc_type type, int ndim, const int64_t *shape,
                    tcpy_array *array);

/* The argument `out`, checked to be packed and just so; if it is left out, a new array beside the
 * input. Return Py_NewRef(array->object). */
bool tcpy_output_array(tcpy_call *call, int out, tc_type type, int ndim, const int64_t *shape,
                       tcpy_array *array);

/* Empty storage for a result of unknown length. It lasts as long as the call or any view of it. */
tc_storage *tcpy_new_storage(tcpy_call *call, tc_device device);

/* The bytes of such storage once it is filled, as the base for tcpy_view and tcpy_columns. */
tcpy_array tcpy_storage_bytes(tc_storage *storage);

/* A packed array that begins `offset` bytes into new storage or a new array, and shares it. */
PyObject *tcpy_view(const tcpy_array *base, int64_t offset, tc_type type, int ndim,
                    const int64_t *shape);

/* ---- Images ---- */

typedef enum tcpy_form {
    TCPY_SINGLE, /* one image; also an argument that was left out, whose batch is empty */
    TCPY_STACK,  /* one array whose first axis counts images */
    TCPY_LIST,
} tcpy_form;

/* Not to be copied: `batch` may point into it. */
typedef struct tcpy_images {
    tc_batch batch;
    tcpy_form form;
    PyObject *object;
    tc_image first; /* the first image; of an empty stack, its geometry; else zeros */

    /* The rest is the core's. */
    bool has_channel_axis, channels_first;
    int64_t planes; /* if not 0, each image is in the batch as this many one-channel images */
} tcpy_images;

/* An array, a stack or a list, as `layout` says. Copies only what tc_image cannot view. */
bool tcpy_read_images(tcpy_call *call, int index, tcpy_images *images);

/* The same for an operation that treats each channel by itself and returns images: it gets the
 * planes of "chw" and "nchw" arrays as one-channel images, without a copy. */
bool tcpy_read_channelwise(tcpy_call *call, int index, tcpy_images *images);

/* One-channel companions of `images`, such as masks or labels: one each, or one for all. */
bool tcpy_read_masks(tcpy_call *call, int index, const tcpy_images *images, tcpy_images *masks);

/* Sets the width, height, channels and type of the result for `src`. `dst` arrives as a copy of
 * the caller's `out` image if there is one, else of `src`. It may raise an exception. */
typedef bool tcpy_geometry(const tc_image *src, const void *options, tc_image *dst);

/* A result for each of `inputs`, in the same form and layout: the argument `out`, checked against
 * `geometry`, or new arrays beside the input. A list's `out` may be a stack. A result whose
 * channels are reduced to one has no channel axis. Return Py_NewRef(outputs->object). */
bool tcpy_output_images(tcpy_call *call, int out, const tcpy_images *inputs,
                        tcpy_geometry *geometry, const void *options, tcpy_images *outputs);

/* ---- Records: named tuples ---- */

typedef struct tcpy_field {
    const char *name, *doc;
    /* Where the record mirrors a C struct: */
    size_t offset;
    tc_type type;
    int length; /* 0 for a number; else that many adjacent values, as a tuple or a last axis */
} tcpy_field;

typedef struct tcpy_record {
    const char *name; /* "tercel.Moments" */
    const char *doc;
    const tcpy_field *fields; /* ends with {0} */
    size_t struct_bytes;      /* of the C struct that it mirrors, if any */

    /* The rest is the core's. */
    PyTypeObject *type;
    int count;
} tcpy_record;

/* A record of one new reference per field. It takes them all, and fails if any is nullptr. */
PyObject *tcpy_record_of(const tcpy_record *record, PyObject *const *values);

/* A record of Python numbers, from a struct in host memory. */
PyObject *tcpy_record_of_struct(const tcpy_record *record, const void *item);

/* A record of arrays: each views one field of `count` structs, from number `first` of `base`. */
PyObject *tcpy_columns(const tcpy_record *record, const tcpy_array *base, int64_t first,
                       int64_t count);

/* One such array, where structs are `struct_bytes` apart. */
PyObject *tcpy_column(const tcpy_field *field, size_t struct_bytes, const tcpy_array *base,
                      int64_t first, int64_t count);

/* ---- Measurements: one struct, or one double, for each image ---- */

#define TCPY_MAX_RESULT_WORDS 32

/* Not to be copied: `buffer` may point into it. */
typedef struct tcpy_results {
    tc_buffer buffer; /* for the operation to fill */

    /* The rest is the core's. */
    const tcpy_record *record;
    bool given;
    tcpy_array array;
    double single[TCPY_MAX_RESULT_WORDS];
} tcpy_results;

/* `record` mirrors the struct, whose size is a multiple of eight; nullptr stands for a double. */
bool tcpy_prepare_results(tcpy_call *call, int out, const tcpy_images *images,
                          const tcpy_record *record, tcpy_results *results);
PyObject *tcpy_finish_results(const tcpy_results *results);

/* ---- Registration ---- */

typedef struct tcpy_part {
    PyMethodDef *functions;      /* ends with {0} */
    tcpy_record *const *records; /* ends with nullptr; may be nullptr */
} tcpy_part;

#endif
