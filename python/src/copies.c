/* Packing arrays of any strides, and moving them between devices. */
#include <string.h>

#include "core.h"

constexpr int IMAGE_DIMENSIONS = 3;

static void remove_axis(tcpy_array *array, int axis)
{
    const size_t bytes = (size_t)(--array->ndim - axis) * sizeof(int64_t);
    memmove(&array->shape[axis], &array->shape[axis + 1], bytes);
    memmove(&array->strides[axis], &array->strides[axis + 1], bytes);
}

/* Joins neighbouring axes that step evenly, so that a whole stack is usually one gather. */
static void merge_axes(tcpy_array *array)
{
    for (int axis = 0; axis + 1 < array->ndim && array->ndim > IMAGE_DIMENSIONS;) {
        int64_t *shape = &array->shape[axis];
        const int64_t *strides = &array->strides[axis];
        int64_t values = 1;
        for (int inner = axis; inner < array->ndim; inner++)
            values *= array->shape[inner];
        if (values <= TC_MAX_EXTENT && (shape[0] == 1 || strides[0] == strides[1] * shape[1])) {
            shape[1] *= shape[0];
            remove_axis(array, axis);
        } else {
            axis++;
        }
    }
}

/* Takes up to three axes as rows, pixels and channels. */
static tc_status gather_image(tc_context *ctx, const tcpy_array *array, tc_buffer target)
{
    int64_t shape[IMAGE_DIMENSIONS] = {1, 1, 1}, strides[IMAGE_DIMENSIONS] = {};
    const int first = array->ndim < 2 ? 1 : 0;
    memcpy(shape + first, array->shape, (size_t)array->ndim * sizeof(int64_t));
    memcpy(strides + first, array->strides, (size_t)array->ndim * sizeof(int64_t));
    const int channels = (int)shape[2];
    const tc_image src = {array->data, shape[1], shape[0], strides[0], channels, array->type};
    const tc_image dst = tc_packed_image(target, shape[1], shape[0], channels, array->type);
    return tc_gather_image(ctx, &src, strides[1], strides[2], &dst);
}

static tc_status gather(tc_context *ctx, tcpy_array array, tc_buffer target)
{
    merge_axes(&array);
    if (array.ndim < IMAGE_DIMENSIONS ||
        (array.ndim == IMAGE_DIMENSIONS && array.shape[2] <= TC_MAX_EXTENT))
        return gather_image(ctx, &array, target);
    tcpy_array slice = array;
    remove_axis(&slice, 0);
    tc_status status = TC_OK;
    for (int64_t i = 0; i < array.shape[0] && status == TC_OK; i++) {
        status = gather(ctx, slice, target);
        slice.data.offset += array.strides[0];
        target.offset += tcpy_value_count(&slice) * (int64_t)tc_type_size(slice.type);
    }
    return status;
}

bool tcpy_pack(tcpy_call *call, tcpy_array *array)
{
    const tcpy_array source = *array;
    return tcpy_new_array(call, source.data.device, source.type, source.ndim, source.shape,
                          array) &&
           (tcpy_value_count(array) == 0 || TCPY_RUN(call, gather(call->ctx, source, array->data)));
}

bool tcpy_copy_array(tcpy_call *call, tcpy_array array, tc_device device, tcpy_array *copy)
{
    if (!tcpy_is_packed(&array)) {
        if (!tcpy_pack(call, &array))
            return false;
        if (tcpy_same_device(array.data.device, device)) {
            *copy = array;
            return true;
        }
    }
    if (!tcpy_new_array(call, device, array.type, array.ndim, array.shape, copy))
        return false;
    const size_t bytes = (size_t)tcpy_value_count(copy) * tc_type_size(copy->type);
    return bytes == 0 || TCPY_RUN(call, tc_copy(call->ctx, array.data, copy->data, bytes));
}
