#include "layout.h"

#include <stdlib.h>

const char *tcpy_layout_name(tcpy_layout layout)
{
    const char *name = !layout.has_channel_axis ? "nhw" : layout.channels_first ? "nchw" : "nhwc";
    return layout.stacked ? name : name + 1;
}

void tcpy_find_axes(tcpy_layout layout, int axes[TCPY_AXES])
{
    const bool leading_channels = layout.has_channel_axis && layout.channels_first;
    const int rows = layout.stacked + leading_channels;
    axes[TCPY_IMAGES] = layout.stacked ? 0 : -1;
    axes[TCPY_ROWS] = rows;
    axes[TCPY_COLUMNS] = rows + 1;
    axes[TCPY_CHANNELS] = !layout.has_channel_axis ? -1 : leading_channels ? rows - 1 : rows + 2;
}

static void arrange_values(int64_t *values, tcpy_layout layout, int64_t missing)
{
    const int64_t *next = values;
    const int64_t images = layout.stacked ? *next++ : missing;
    const int64_t leading = layout.has_channel_axis && layout.channels_first ? *next++ : missing;
    const int64_t rows = next[0], columns = next[1];
    values[TCPY_CHANNELS] = layout.has_channel_axis && !layout.channels_first ? next[2] : leading;
    values[TCPY_IMAGES] = images;
    values[TCPY_ROWS] = rows;
    values[TCPY_COLUMNS] = columns;
}

void tcpy_arrange(tcpy_array *array, tcpy_layout layout)
{
    arrange_values(array->shape, layout, 1);
    arrange_values(array->strides, layout, 0);
    array->ndim = TCPY_AXES;
}

bool tcpy_is_viewable(const tcpy_array *arranged, bool as_planes)
{
    const int64_t *shape = arranged->shape, *strides = arranged->strides;
    const int64_t value_bytes = (int64_t)tc_type_size(arranged->type);
    const int64_t channels = as_planes ? 1 : shape[TCPY_CHANNELS];
    const int64_t pixel_bytes = channels * value_bytes;
    return ((channels == 1 || strides[TCPY_CHANNELS] == value_bytes) &&
            (shape[TCPY_COLUMNS] == 1 || strides[TCPY_COLUMNS] == pixel_bytes) &&
            (shape[TCPY_ROWS] == 1 ||
             llabs(strides[TCPY_ROWS]) >= shape[TCPY_COLUMNS] * pixel_bytes)) ||
           tcpy_value_count(arranged) == 0;
}

static tc_image first_image(const tcpy_array *arranged, bool as_planes)
{
    const int64_t *shape = arranged->shape;
    const int channels = as_planes ? 1 : (int)shape[TCPY_CHANNELS];
    if (shape[TCPY_ROWS] <= 1)
        return tc_packed_image(arranged->data, shape[TCPY_COLUMNS], shape[TCPY_ROWS], channels,
                               arranged->type);
    return (tc_image){arranged->data,   shape[TCPY_COLUMNS],
                      shape[TCPY_ROWS], arranged->strides[TCPY_ROWS],
                      channels,         arranged->type};
}

bool tcpy_append_images(tcpy_call *call, const tcpy_array *arranged, size_t arrays,
                        tcpy_images *images)
{
    const int64_t count = arranged->shape[TCPY_IMAGES], step = arranged->strides[TCPY_IMAGES];
    const int64_t planes = images->planes > 0 ? images->planes : 1;
    const int64_t plane_step = arranged->strides[TCPY_CHANNELS];
    tc_batch *batch = &images->batch;
    if (!batch->images) {
        images->first = first_image(arranged, images->planes > 0);
        if (arrays == 1 && (count == 1 || planes == 1 || step == planes * plane_step)) {
            const size_t all = (size_t)(count * planes);
            *batch = all == 1 ? tc_batch_list(&images->first, 1)
                              : tc_batch_stack(&images->first, all, planes > 1 ? plane_step : step);
            return true;
        }
        batch->images = tcpy_allocate(call, arrays * (size_t)(count * planes), sizeof(tc_image));
        if (!batch->images)
            return false;
    }
    for (int64_t i = 0; i < count; i++) {
        for (int64_t plane = 0; plane < planes; plane++) {
            tc_image *entry = (tc_image *)&batch->images[batch->count++];
            *entry = first_image(arranged, images->planes > 0);
            entry->pixels.offset += i * step + plane * plane_step;
        }
    }
    return true;
}
