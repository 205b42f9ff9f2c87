/* Checks and accessors for buffers, images and batches. `name` is the argument's, for messages. */
#ifndef TC_CORE_IMAGE_H
#define TC_CORE_IMAGE_H

#include <tercel/image.h>

#include "core/error.h"

/* Sets of types. */
#define TC_TYPE_BIT(type) (1u << (type))
#define TC_ALL_TYPES (TC_TYPE_BIT(TC_TYPE_COUNT) - 1)
#define TC_PIXEL_TYPES \
    (TC_ALL_TYPES & ~(TC_TYPE_BIT(TC_U32) | TC_TYPE_BIT(TC_U64) | TC_TYPE_BIT(TC_S64)))

static inline bool tc_same_device(tc_device a, tc_device b)
{
    return a.backend == b.backend && a.index == b.index;
}

static inline bool tc_on_host(tc_buffer buffer)
{
    return buffer.device.backend == TC_CPU;
}

static inline tc_buffer tc_buffer_at(tc_buffer buffer, int64_t bytes)
{
    buffer.offset += bytes;
    return buffer;
}

static inline void *tc_host_pointer(tc_buffer buffer)
{
    return (char *)buffer.data + buffer.offset;
}

/* Row y of an image in host memory. It has no particular alignment. */
static inline void *tc_row(const tc_image *image, int64_t y)
{
    return (char *)image->pixels.data + (image->pixels.offset + y * image->stride);
}

/* tc_type_size, without the call. */
static inline int64_t tc_value_bytes(tc_type type)
{
    static const uint8_t bytes[TC_TYPE_COUNT] = {
        [TC_U8] = 1,  [TC_S8] = 1,  [TC_U16] = 2, [TC_S16] = 2, [TC_U32] = 4,
        [TC_S32] = 4, [TC_U64] = 8, [TC_S64] = 8, [TC_F32] = 4, [TC_F64] = 8,
    };
    return (unsigned)type < TC_TYPE_COUNT ? bytes[type] : 0;
}

static inline int64_t tc_row_bytes(const tc_image *image)
{
    return image->width * image->channels * tc_value_bytes(image->type);
}

static inline bool tc_is_empty(const tc_image *image)
{
    return image->width == 0 || image->height == 0;
}

static inline tc_image tc_batch_image(tc_batch batch, size_t index)
{
    tc_image image = batch.images[batch.stacked ? 0 : index];
    if (batch.stacked)
        image.pixels.offset += (int64_t)index * batch.step;
    return image;
}

/* An image with that one's sizes, stride and type, without the cost of a copy. */
static inline const tc_image *tc_batch_shape(tc_batch batch, size_t index)
{
    return &batch.images[batch.stacked ? 0 : index];
}

/* How many entries of batch.images there are: a loop over sizes need visit no more. */
static inline size_t tc_batch_shapes(tc_batch batch)
{
    return batch.stacked && batch.count > 0 ? 1 : batch.count;
}

/* Width x height, summed over the batch. */
double tc_batch_pixels(tc_batch batch);

/* Whether `count` steps stay within an address space, so that such spans add without overflow. */
bool tc_span_fits(int64_t count, int64_t step);

/* One row of bytes that covers a checked image that is not empty, or the whole of such a stack. */
tc_image tc_batch_hull(tc_batch batch);

/* Whether the images are well formed, alike in type, channels and device, and of a type in the
 * set. Empty images and an empty batch pass. */
tc_status tc_check_batch(tc_batch batch, unsigned types, const char *name);

/* The same for one image, which must not be null. */
tc_status tc_check_image(const tc_image *image, unsigned types, const char *name);

/* Whether a checked batch has as many images as `like`, of the same widths and heights. */
tc_status tc_check_same_sizes(tc_batch batch, const char *name, tc_batch like,
                              const char *like_name);

/* Whether `masks` is left out, or holds a one-channel u8 mask of each image's size. */
tc_status tc_check_masks(tc_batch masks, tc_batch images);

/* Whether a checked batch can be written while `inputs` is read: its rows overlap neither each
 * other nor those of its input. */
tc_status tc_check_writable(tc_batch outputs, const char *name, tc_batch inputs);

/* Whether a buffer is on a known back end, not null, and aligned to `alignment` bytes. */
tc_status tc_check_buffer(tc_buffer buffer, size_t alignment, const char *name);

#endif
