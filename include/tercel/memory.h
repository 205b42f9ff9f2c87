/* Memory on any device, and copies between devices, with no CUDA or OpenCL calls of your own. */
#ifndef TERCEL_MEMORY_H
#define TERCEL_MEMORY_H

#include <tercel/context.h>
#include <tercel/image.h>

TC_BEGIN_DECLS

/** Growable memory that the library allocates and the caller owns.
 *
 * Start from all zeros and set `buffer.device`, which stays as it is. Results of unknown length
 * (keypoints, boxes) go into storage, so reusing it makes later calls free of allocation. It may
 * outlive the context that allocated it. */
typedef struct tc_storage {
    tc_buffer buffer;
    size_t capacity; /**< In bytes. */
} tc_storage;

/** Make storage hold at least `bytes`. Growing it discards its contents.
 *
 * Device memory becomes usable in the order of the context's stream. */
TC_API tc_status tc_storage_reserve(tc_context *ctx, tc_storage *storage, size_t bytes);

/** Free storage, after the work queued on the context's stream, and leave it empty.
 *
 * `ctx` may be NULL for storage in host memory. */
TC_API tc_status tc_storage_release(tc_context *ctx, tc_storage *storage);

/** Copy bytes within a device, or between the host and a device. The two must not overlap. */
TC_API tc_status tc_copy(tc_context *ctx, tc_buffer src, tc_buffer dst, size_t bytes);

/** Copy an image to another of the same size, channels and type, as tc_copy does. */
TC_API tc_status tc_copy_image(tc_context *ctx, const tc_image *src, const tc_image *dst);

/** Copy an image that tc_image cannot view (planar, transposed, mirrored) into one that it can.
 *
 * Channel c of pixel (x, y) is read at y * src->stride + x * pixel_step + c * channel_step bytes
 * from src->pixels. Both images are in the same device's memory. */
TC_API tc_status tc_gather_image(tc_context *ctx, const tc_image *src, int64_t pixel_step,
                                 int64_t channel_step, const tc_image *dst);

TC_END_DECLS

#endif
