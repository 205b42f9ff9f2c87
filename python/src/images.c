/* Reading an array, a stack or a list of arrays as a batch of images. */
#include "layout.h"

#include <string.h>

constexpr int ARRAYS_AHEAD = 16;

typedef enum splitting {
    KEEP_PIXELS,
    SPLIT_PLANES,
    SPLIT_IF_PLANAR, /* unless the array is interleaved in memory, whatever its axes say */
} splitting;

typedef struct image_reader {
    tcpy_call *call;
    int index;
    tcpy_layout layout;
    bool exact_layout;    /* else the channel axis may be there or not */
    bool stacked_if_deep; /* an array is a stack unless it has just two axes */
    bool is_output;
    splitting splitting;
    tcpy_images *images;
} image_reader;

static bool read_layout(image_reader *reader)
{
    static const char *const names[] = {"hw", "hwc", "chw", "nhw", "nhwc", "nchw", nullptr};
    enum { HW, HWC, CHW, NHW, NHWC, NCHW };
    const int parameter = reader->call->signature->layout;
    int choice = -1;
    if (parameter >= 0 && !tcpy_read_choice(reader->call, parameter, names, &choice))
        return false;
    reader->exact_layout = choice >= 0;
    reader->layout = (tcpy_layout){.stacked = choice >= NHW,
                                   .has_channel_axis = choice != HW && choice != NHW,
                                   .channels_first = choice == CHW || choice == NCHW};
    return true;
}

static bool refuse_dimensions(const image_reader *reader, int ndim)
{
    tcpy_layout layout = reader->layout;
    if (reader->exact_layout)
        return TCPY_REFUSE(reader->call, reader->index, PyExc_ValueError,
                           "has %d dimensions, but layout '%s' has %d", ndim,
                           tcpy_layout_name(layout), tcpy_layout_dimensions(layout));
    layout.has_channel_axis = true;
    const bool might_be_stack = ndim == TCPY_AXES && reader->call->signature->layout >= 0;
    return TCPY_REFUSE(reader->call, reader->index, PyExc_ValueError,
                       "has %d dimensions, but its axes must be '%s' or '%s'%s", ndim,
                       layout.stacked ? "nhw" : "hw", tcpy_layout_name(layout),
                       might_be_stack ? "; for a batch, pass layout='nhwc' or 'nchw'" : "");
}

/* Settles, from the first array, whether channels become images of their own. */
static bool check_channels(const image_reader *reader, const tcpy_arranged *arranged, bool first)
{
    const int64_t channels = arranged->shape[TCPY_CHANNELS];
    tcpy_images *images = reader->images;
    if (channels < 1 || channels > TC_MAX_EXTENT)
        return TCPY_REFUSE(reader->call, reader->index, PyExc_ValueError, "has %lld channels",
                           (long long)channels);
    if (first && (reader->splitting == SPLIT_PLANES ||
                  (reader->splitting == SPLIT_IF_PLANAR && !tcpy_is_viewable(arranged, false))))
        images->planes = channels;
    return images->planes == 0 || images->planes == channels ||
           TCPY_REFUSE(reader->call, reader->index, PyExc_ValueError,
                       "holds images of %lld and of %lld channels", (long long)images->planes,
                       (long long)channels);
}

/* Replaces the array with a packed copy, in which planes stay planes and pixels become pixels. */
[[gnu::noinline]] static bool make_viewable(const image_reader *reader, tcpy_array *array,
                                            tcpy_layout *layout)
{
    if (reader->is_output)
        return TCPY_REFUSE(reader->call, reader->index, PyExc_ValueError,
                           "must have no gaps within its rows");
    if (reader->images->planes == 0) {
        const tcpy_arranged arranged = tcpy_arrange(array, *layout);
        memcpy(array->shape, arranged.shape, sizeof arranged.shape);
        memcpy(array->strides, arranged.strides, sizeof arranged.strides);
        array->ndim = TCPY_AXES;
        *layout = (tcpy_layout){.stacked = true, .has_channel_axis = true};
    }
    return tcpy_pack(reader->call, array);
}

static bool read_array(const image_reader *reader, PyObject *object, size_t arrays)
{
    tcpy_array array;
    if (!tcpy_import_array(reader->call, reader->index, object, &array))
        return false;
    if (reader->is_output && !array.writable)
        return TCPY_REFUSE(reader->call, reader->index, PyExc_ValueError, "is not writable");
    tcpy_layout layout = reader->layout;
    if (reader->stacked_if_deep && array.ndim > 2 && reader->images->form != TCPY_LIST) {
        layout.stacked = true;
        reader->images->form = TCPY_STACK;
    }
    if (!reader->exact_layout)
        layout.has_channel_axis = array.ndim > 2 + layout.stacked;
    if (array.ndim != tcpy_layout_dimensions(layout))
        return refuse_dimensions(reader, array.ndim);

    tcpy_images *images = reader->images;
    const bool first = !images->batch.images;
    if (first)
        images->has_channel_axis = layout.has_channel_axis;
    tcpy_arranged arranged = tcpy_arrange(&array, layout);
    if (!check_channels(reader, &arranged, first))
        return false;
    if (!tcpy_is_viewable(&arranged, images->planes > 0)) {
        tcpy_layout copied = layout;
        if (!make_viewable(reader, &array, &copied))
            return false;
        arranged = tcpy_arrange(&array, copied);
    }
    return tcpy_append_images(reader->call, &arranged, arrays, images);
}

/* Inlining all that it calls halves the time that each array of a list takes. */
[[gnu::flatten]] static bool read_argument(image_reader *reader)
{
    tcpy_call *call = reader->call;
    PyObject *object = call->arguments[reader->index];
    tcpy_images *images = reader->images;
    *images = (tcpy_images){.object = object, .channels_first = reader->layout.channels_first};
    if (!object)
        return true;
    if (!tcpy_is_list(object)) {
        images->form = reader->layout.stacked ? TCPY_STACK : TCPY_SINGLE;
        return read_array(reader, object, 1);
    }
    images->form = TCPY_LIST;
    reader->layout.stacked = false;
    /* A copy, as another thread could empty the list while the work goes on. */
    PyObject *items = tcpy_keep(call, PySequence_Tuple(object));
    const Py_ssize_t count = items ? PyTuple_Size(items) : 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (i + ARRAYS_AHEAD < count)
            tcpy_prefetch_shape(PyTuple_GetItem(items, i + ARRAYS_AHEAD));
        if (!read_array(reader, PyTuple_GetItem(items, i), (size_t)count))
            return false;
    }
    return items != nullptr;
}

bool tcpy_read_images(tcpy_call *call, int index, tcpy_images *images)
{
    image_reader reader = {call, index, .images = images};
    return read_layout(&reader) && read_argument(&reader);
}

bool tcpy_read_channelwise(tcpy_call *call, int index, tcpy_images *images)
{
    image_reader reader = {call, index, .images = images};
    if (!read_layout(&reader))
        return false;
    const int out = call->signature->out;
    if (reader.layout.channels_first)
        reader.splitting = out >= 0 && call->arguments[out] ? SPLIT_PLANES : SPLIT_IF_PLANAR;
    return read_argument(&reader);
}

bool tcpy_read_masks(tcpy_call *call, int index, const tcpy_images *images, tcpy_images *masks)
{
    PyObject *object = call->arguments[index];
    image_reader reader = {
        call, index, {.channels_first = images->channels_first}, .images = masks};
    reader.stacked_if_deep = images->form == TCPY_STACK;
    if (!read_argument(&reader))
        return false;
    if (object && masks->form == TCPY_SINGLE && images->form != TCPY_SINGLE)
        masks->batch = tc_batch_stack(&masks->first, images->batch.count, 0);
    /* The library would take a batch of none for one that was left out. */
    return !object || masks->batch.count > 0 || images->batch.count == 0 ||
           TCPY_REFUSE(call, index, PyExc_ValueError, "holds no images");
}

bool tcpy_read_outputs(tcpy_call *call, int index, const tcpy_images *inputs, tcpy_images *outputs)
{
    image_reader reader = {call, index, .is_output = true, .images = outputs};
    reader.layout = (tcpy_layout){.stacked = inputs->form != TCPY_SINGLE,
                                  .channels_first = inputs->channels_first};
    reader.splitting = inputs->planes > 0 ? SPLIT_PLANES : KEEP_PIXELS;
    return read_argument(&reader);
}
