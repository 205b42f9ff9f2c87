/* The images that an operation writes: the caller's, or new ones shaped after its input. */
#include "layout.h"

/* The results for a list on a GPU share one allocation, each this well aligned. */
constexpr int LIST_ALIGNMENT = 256;

typedef struct image_maker {
    tcpy_call *call;
    const tcpy_images *inputs;
    tcpy_geometry *geometry;
    const void *options;
    tcpy_images *outputs;
} image_maker;

static const tc_image *image_at(const tcpy_images *images, size_t index)
{
    return images->batch.stacked ? &images->first : &images->batch.images[index];
}

static size_t planes_of(const tcpy_images *images)
{
    return images->planes > 0 ? (size_t)images->planes : 1;
}

static bool check_image(const image_maker *maker, int out, size_t index)
{
    const tc_image *given = image_at(maker->outputs, index);
    tc_image wanted = *given;
    if (!maker->geometry(image_at(maker->inputs, index), maker->options, &wanted))
        return false;
    if (given->type != wanted.type)
        return TCPY_REFUSE(maker->call, out, PyExc_TypeError, "has type %s, but must be %s",
                           tcpy_dtype_name(given->type), tcpy_dtype_name(wanted.type));
    return (given->width == wanted.width && given->height == wanted.height &&
            given->channels == wanted.channels) ||
           TCPY_REFUSE(maker->call, out, PyExc_ValueError,
                       "is %lld x %lld with %d channels, but must be %lld x %lld with %d",
                       (long long)given->width, (long long)given->height, given->channels,
                       (long long)wanted.width, (long long)wanted.height, wanted.channels);
}

static bool check_given(const image_maker *maker, int out)
{
    const tcpy_images *inputs = maker->inputs, *outputs = maker->outputs;
    const size_t count = outputs->batch.count;
    if (count / planes_of(outputs) != inputs->batch.count / planes_of(inputs))
        return TCPY_REFUSE(maker->call, out, PyExc_ValueError, "holds %zu images, not %zu",
                           count / planes_of(outputs), inputs->batch.count / planes_of(inputs));
    if (count != inputs->batch.count)
        return TCPY_REFUSE(maker->call, out, PyExc_ValueError, "has %zu channels, not %zu",
                           planes_of(outputs), planes_of(inputs));
    const bool all_alike = inputs->batch.stacked && outputs->batch.stacked;
    for (size_t i = 0; i < count && !(all_alike && i > 0); i++)
        if (!check_image(maker, out, i))
            return false;
    return true;
}

/* The packed array that holds the result for `src`, or a stack of them, and its layout. */
static bool describe_result(const image_maker *maker, const tc_image *src, tcpy_array *array,
                            tcpy_layout *layout)
{
    const tcpy_images *inputs = maker->inputs;
    tc_image dst = *src;
    if (!maker->geometry(src, maker->options, &dst))
        return false;
    *layout = (tcpy_layout){
        .stacked = inputs->form == TCPY_STACK,
        .has_channel_axis =
            dst.channels > 1 || (inputs->has_channel_axis && dst.channels == src->channels),
        .channels_first = inputs->planes > 0,
    };
    const int64_t lengths[TCPY_AXES] = {(int64_t)(inputs->batch.count / planes_of(inputs)),
                                        dst.height, dst.width,
                                        dst.channels * (int64_t)planes_of(inputs)};
    int axes[TCPY_AXES];
    int64_t shape[TCPY_AXES];
    tcpy_find_axes(*layout, axes);
    for (int i = 0; i < TCPY_AXES; i++)
        if (axes[i] >= 0)
            shape[axes[i]] = lengths[i];
    tcpy_describe_packed(array, dst.type, tcpy_layout_dimensions(*layout), shape);
    return true;
}

/* Adds an allocated result to the batch, and returns it with its axes in the input's order. */
static PyObject *add_result(const image_maker *maker, tcpy_array array, tcpy_layout layout,
                            size_t arrays, bool is_wrapped)
{
    const tcpy_arranged arranged = tcpy_arrange(&array, layout);
    if (!tcpy_append_images(maker->call, &arranged, arrays, maker->outputs))
        return nullptr;
    if (!layout.has_channel_axis || layout.channels_first == maker->inputs->channels_first)
        return is_wrapped ? Py_NewRef(array.object) : tcpy_wrap_array(&array);
    /* The input has its channels first by name but last in memory, and so has the result. */
    int axes[TCPY_AXES];
    layout.channels_first = true;
    tcpy_find_axes(layout, axes);
    for (int i = 0; i < TCPY_AXES; i++) {
        if (axes[i] >= 0) {
            array.shape[axes[i]] = arranged.shape[i];
            array.strides[axes[i]] = arranged.strides[i];
        }
    }
    return tcpy_wrap_array(&array);
}

static PyObject *make_array(const image_maker *maker, const tc_image *src, size_t arrays)
{
    tcpy_array array;
    tcpy_layout layout;
    if (!describe_result(maker, src, &array, &layout) ||
        !tcpy_new_array(maker->call, maker->call->place, array.type, array.ndim, array.shape,
                        &array))
        return nullptr;
    return add_result(maker, array, layout, arrays, true);
}

static const tc_image *listed_input(const image_maker *maker, size_t index)
{
    return image_at(maker->inputs, index * planes_of(maker->inputs));
}

/* Describes a list's result, and moves `end` past the room that it takes in the shared block. */
static bool place_in_block(const image_maker *maker, size_t index, tcpy_array *array,
                           tcpy_layout *layout, int64_t *end)
{
    int64_t bytes = 0;
    if (!describe_result(maker, listed_input(maker, index), array, layout) ||
        !tcpy_count_bytes(array, &bytes))
        return false;
    if (ckd_add(end, *end, bytes) || ckd_add(end, *end, -bytes & (LIST_ALIGNMENT - 1))) {
        PyErr_NoMemory();
        return false;
    }
    return true;
}

static bool allocate_block(const image_maker *maker, size_t count, tcpy_array *block)
{
    int64_t bytes = 0;
    tcpy_layout layout;
    for (size_t i = 0; i < count; i++)
        if (!place_in_block(maker, i, block, &layout, &bytes))
            return false;
    return tcpy_new_array(maker->call, maker->call->place, TC_U8, TCPY_SHAPE(bytes), block);
}

static PyObject *make_in_block(const image_maker *maker, size_t index, size_t count,
                               const tcpy_array *block, int64_t *used)
{
    tcpy_array array = {.object = block->object, .data = block->data};
    tcpy_layout layout;
    array.data.offset += *used;
    return place_in_block(maker, index, &array, &layout, used)
               ? add_result(maker, array, layout, count, false)
               : nullptr;
}

static PyObject *make_list(const image_maker *maker)
{
    const size_t count = maker->inputs->batch.count / planes_of(maker->inputs);
    const bool shared = !tcpy_is_host(maker->call->place);
    tcpy_array block = {};
    int64_t used = 0;
    if (shared && !allocate_block(maker, count, &block))
        return nullptr;
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = shared ? make_in_block(maker, i, count, &block, &used)
                                : make_array(maker, listed_input(maker, i), count);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

bool tcpy_output_images(tcpy_call *call, int out, const tcpy_images *inputs,
                        tcpy_geometry *geometry, const void *options, tcpy_images *outputs)
{
    const image_maker maker = {call, inputs, geometry, options, outputs};
    if (call->arguments[out])
        return tcpy_read_outputs(call, out, inputs, outputs) && check_given(&maker, out);
    *outputs = (tcpy_images){.form = inputs->form, .planes = inputs->planes};
    outputs->object =
        tcpy_keep(call, inputs->form == TCPY_LIST ? make_list(&maker)
                                                  : make_array(&maker, &inputs->first, 1));
    return outputs->object != nullptr;
}
