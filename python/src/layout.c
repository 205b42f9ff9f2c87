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

tcpy_arranged tcpy_arrange(const tcpy_array *array, tcpy_layout layout)
{
    int axes[TCPY_AXES];
    tcpy_find_axes(layout, axes);
    tcpy_arranged arranged;
    arranged.data = array->data;
    arranged.type = array->type;
#pragma GCC unroll 4
    for (int i = 0; i < TCPY_AXES; i++) {
        arranged.shape[i] = axes[i] < 0 ? 1 : array->shape[axes[i]];
        arranged.strides[i] = axes[i] < 0 ? 0 : array->strides[axes[i]];
    }
    return arranged;
}

bool tcpy_is_viewable(const tcpy_arranged *arranged, bool as_planes)
{
    const int64_t *shape = arranged->shape, *strides = arranged->strides;
    const int64_t value_bytes = (int64_t)tc_type_size(arranged->type);
    const int64_t channels = as_planes ? 1 : shape[TCPY_CHANNELS];
    const int64_t pixel_bytes = channels * value_bytes;
    return ((channels == 1 || strides[TCPY_CHANNELS] == value_bytes) &&
            (shape[TCPY_COLUMNS] == 1 || strides[TCPY_COLUMNS] == pixel_bytes) &&
            (shape[TCPY_ROWS] == 1 ||
             llabs(strides[TCPY_ROWS]) >= shape[TCPY_COLUMNS] * pixel_bytes)) ||
           shape[TCPY_IMAGES] == 0 || shape[TCPY_ROWS] == 0 || shape[TCPY_COLUMNS] == 0;
}

static void view_image(const tcpy_arranged *arranged, int64_t start, bool as_planes,
                       tc_image *image)
{
    image->pixels =
        (tc_buffer){arranged->data.data, arranged->data.offset + start, arranged->data.device};
    image->width = arranged->shape[TCPY_COLUMNS];
    image->height = arranged->shape[TCPY_ROWS];
    image->channels = as_planes ? 1 : (int)arranged->shape[TCPY_CHANNELS];
    image->type = arranged->type;
    image->stride =
        image->height > 1
            ? arranged->strides[TCPY_ROWS]
            : tc_packed_image(image->pixels, image->width, 1, image->channels, image->type).stride;
}

bool tcpy_append_images(tcpy_call *call, const tcpy_arranged *arranged, size_t arrays,
                        tcpy_images *images)
{
    const int64_t count = arranged->shape[TCPY_IMAGES], step = arranged->strides[TCPY_IMAGES];
    const int64_t planes = images->planes > 0 ? images->planes : 1;
    const int64_t plane_step = arranged->strides[TCPY_CHANNELS];
    tc_batch *batch = &images->batch;
    if (!batch->images) {
        view_image(arranged, 0, images->planes > 0, &images->first);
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
    for (int64_t i = 0; i < count; i++)
        for (int64_t plane = 0; plane < planes; plane++)
            view_image(arranged, i * step + plane * plane_step, images->planes > 0,
                       (tc_image *)&batch->images[batch->count++]);
    return true;
}
