/* Views of memory that the caller owns: buffers, images and batches of images. */
#ifndef TERCEL_IMAGE_H
#define TERCEL_IMAGE_H

#include <tercel/device.h>

TC_BEGIN_DECLS

/** The type of one channel of a pixel. Each operation says which it takes. */
typedef enum tc_type {
    TC_U8 = 0,
    TC_S8,
    TC_U16,
    TC_S16,
    TC_U32,
    TC_S32,
    TC_U64,
    TC_S64,
    TC_F32,
    TC_F64,
} tc_type;

#define TC_TYPE_COUNT 10

/** The order of a colour image's first three channels. A fourth is alpha. */
typedef enum tc_channel_order {
    TC_BGR = 0,
    TC_RGB,
} tc_channel_order;

/** The most rows, the most values in a row (width x channels), and the most images in a batch. */
#define TC_MAX_EXTENT INT32_MAX

/** A place in host or device memory. */
typedef struct tc_buffer {
    void *data;       /**< A host pointer, a CUDA device pointer, or a cl_mem. */
    int64_t offset;   /**< Bytes from `data`. A cl_mem has no other way to point inside itself. */
    tc_device device; /**< Whose memory it is; all zeros for the host's. */
} tc_buffer;

/** Rows of interleaved pixels, at any alignment. Nothing outside the rows is read or written. */
typedef struct tc_image {
    tc_buffer pixels; /**< The first pixel of the first row. */
    int64_t width, height;
    int64_t stride; /**< Bytes from one row to the next; negative if rows are stored upwards. */
    int channels;
    tc_type type;
} tc_image;

/** Images of one type and channel count in one device's memory, processed by one call.
 *
 * Make one with tc_batch_list or tc_batch_stack. All zeros is a batch of no images, which is how
 * an optional batch (masks, say) is left out. */
typedef struct tc_batch {
    const tc_image *images;
    size_t count;
    int64_t step; /**< For a stack: bytes from one image to the next. */
    bool stacked; /**< Whether images[0] stands for them all. */
} tc_batch;

/** Bytes in one value of a type; 0 if it is not a tc_type. */
TC_API size_t tc_type_size(tc_type type);

/** "u8", "s16", "f32" and so on. */
TC_API const char *tc_type_name(tc_type type);

/** A place in host memory. */
static inline tc_buffer tc_host_buffer(const void *data)
{
    const tc_buffer buffer = {(void *)data, 0, {TC_CPU, 0}};
    return buffer;
}

/** An image whose rows follow each other without gaps. Set `stride` afterwards if they do not. */
TC_API tc_image tc_packed_image(tc_buffer pixels, int64_t width, int64_t height, int channels,
                                tc_type type);

/** View a rectangle of an image.
 *
 * @return TC_OK; TC_ERR_ARGUMENT if the rectangle leaves the image. */
TC_API tc_status tc_sub_image(const tc_image *image, int64_t x, int64_t y, int64_t width,
                              int64_t height, tc_image *out);

/** A batch of `count` images of any sizes. A null `images` gives a batch of none. */
static inline tc_batch tc_batch_list(const tc_image *images, size_t count)
{
    const tc_batch batch = {images, images ? count : 0, 0, false};
    return batch;
}

/** A batch of `count` images like `first`, `step` bytes apart. It costs the host nothing per
 * image, where a list has to be checked and sent to the device. */
static inline tc_batch tc_batch_stack(const tc_image *first, size_t count, int64_t step)
{
    const tc_batch batch = {first, count, step, true};
    return batch;
}

TC_END_DECLS

#endif
