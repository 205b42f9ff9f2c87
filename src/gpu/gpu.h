/* A GPU as an operation sees it, whichever driver is behind it. Everything is queued in order on
 * one stream; only the functions that say so wait. Buffers handed out last until the call ends. */
#ifndef TC_GPU_GPU_H
#define TC_GPU_GPU_H

#include "core/image.h"
#include "gpu/arguments.h"
#include "gpu/program.h"

typedef struct tc_gpu tc_gpu;

/* What the device can do and what suits it. Kernels see the macro named beside each. */
typedef struct tc_gpu_traits {
    tc_device device;
    int compute_units;
    int group;              /* TC_GROUP: threads for a streaming kernel; 64, 128 or 256 */
    int groups_per_unit;    /* groups of that size that keep a compute unit busy */
    int load_bytes;         /* TC_LOAD_BYTES: the narrowest load that runs at full speed */
    int max_group;          /* TC_MAX_GROUP: at least 256 */
    int max_shared;         /* TC_MAX_SHARED: bytes that a kernel may declare; at least 32 KB */
    int max_dynamic_shared; /* declared and dynamic bytes together */
    int ptx;         /* TC_PTX: NVIDIA's instruction set (75, 80, 90) on either driver, or 0 */
    bool fp64;       /* TC_HAS_FP64 */
    bool quick_fp64; /* at half the rate of single precision; kernels are told by an argument */
    bool atomics64;  /* TC_HAS_ATOMICS64 */
    bool handoff;    /* TC_HAS_HANDOFF: whether a launch's groups see each other's posts */
} tc_gpu_traits;

const tc_gpu_traits *tc_gpu_traits_of(const tc_gpu *gpu);

/* ---- Memory ---- */

/* Uninitialised memory for `count` items. Its offset is 0. */
tc_status tc_gpu_scratch(tc_gpu *gpu, size_t count, size_t item_bytes, tc_buffer *out);

/* Scratch that holds zeros, and that the call's kernels must leave as zeros. It spares counters
 * and accumulators a clearing launch. */
tc_status tc_gpu_zeroed_scratch(tc_gpu *gpu, size_t count, size_t item_bytes, tc_buffer *out);

/* How much scratch is handed out. Rewinding to a mark lets a loop's next turn reuse what this turn
 * took; work already queued is not disturbed. */
typedef struct tc_gpu_mark {
    size_t scratch, zeroed, host, outbox_bytes, tables;
} tc_gpu_mark;

tc_gpu_mark tc_gpu_scratch_mark(const tc_gpu *gpu);
void tc_gpu_scratch_rewind(tc_gpu *gpu, tc_gpu_mark mark);

/* Fills `bytes`, a multiple of four at an offset that is one too, with zeros. */
tc_status tc_gpu_zero(tc_gpu *gpu, tc_buffer buffer, size_t bytes);

/* A read-only copy of host data, at offset 0. Recent tables stay on the device and are found by
 * their contents, so a warm call uploads nothing. Clear any padding in the data. */
tc_status tc_gpu_table(tc_gpu *gpu, const void *data, size_t bytes, tc_buffer *out);

/* The same for a table that is costly to work out: fill(key, table) runs only if no table made by
 * that function from an equal key is on the device. */
typedef void tc_table_filler(const void *key, void *table);
tc_status tc_gpu_derived_table(tc_gpu *gpu, const void *key, size_t key_bytes,
                               tc_table_filler *fill, size_t bytes, tc_buffer *out);

/* ---- The caller's data, which is on this device or on the host ---- */

/* `src` itself if it is on the device, else an uploaded copy. */
tc_status tc_gpu_input(tc_gpu *gpu, tc_buffer src, size_t bytes, tc_buffer *out);

/* Where kernels write what is bound for `dst`: itself if it is on the device, else an outbox. */
tc_status tc_gpu_output(tc_gpu *gpu, tc_buffer dst, size_t bytes, tc_buffer *out);

/* Memory for results that the host will fetch with tc_gpu_copy. Where the driver allows and it is
 * small, it is host memory that the device writes directly: so write it once, and neither read it
 * nor use atomics on it. */
tc_status tc_gpu_outbox(tc_gpu *gpu, size_t bytes, tc_buffer *out);

/* Copies in any direction but host to host, and does nothing if `src` is `dst`. It waits if `dst`
 * is on the host. So tc_gpu_copy(gpu, output, dst, bytes) completes tc_gpu_output. */
tc_status tc_gpu_copy(tc_gpu *gpu, tc_buffer src, tc_buffer dst, size_t bytes);

/* An argument for the next launch, which passes it to tc_raise_signal once all results are written.
 * Fetching from `outbox` then polls for it, which is quicker than asking the driver, and does not
 * wait for later launches. */
tc_signal tc_gpu_signal(tc_gpu *gpu, tc_buffer outbox);

/* In place of a signal, for results of a known length, of which the next launch writes every
 * four-byte word exactly once. The host polls the words themselves, which spares a fence. */
void tc_gpu_watch(tc_gpu *gpu, tc_buffer outbox, size_t bytes);

/* Waits for all queued work. */
tc_status tc_gpu_wait(tc_gpu *gpu);

/* A batch as kernels reach it. */
typedef struct tc_gpu_images {
    tc_buffer base;  /* its offset is 0 */
    tc_views views;  /* a list of like images at even steps arrives as a stack */
    tc_buffer table; /* a tc_view for each image, if views.listed */
    const tc_view *host_table;
    bool staged; /* whether this is a copy in scratch */
} tc_gpu_images;

static inline tc_view tc_gpu_view(const tc_gpu_images *images, size_t index)
{
    return tc_view_at(images->views, images->host_table, (tc_s64)index);
}

/* A checked batch, in place if kernels can read it there; else packed into scratch. A batch of
 * none gives null arguments. */
tc_status tc_gpu_input_images(tc_gpu *gpu, tc_batch src, tc_gpu_images *out);

/* The same for batches that go together, such as images and their masks. Lists share one table, as
 * each upload costs as much as a launch. */
tc_status tc_gpu_input_batches(tc_gpu *gpu, const tc_batch *src, size_t count, tc_gpu_images *out);

/* The same for each portion of a long batch in turn: the upload runs beside the kernels of the
 * portion before. The result is for the launches between this call and the next. */
tc_status tc_gpu_next_images(tc_gpu *gpu, tc_batch src, tc_gpu_images *out);

/* The same for writing. tc_gpu_deliver_images completes it, and waits if `dst` is on the host. */
tc_status tc_gpu_output_images(tc_gpu *gpu, tc_batch dst, tc_gpu_images *out);
tc_status tc_gpu_deliver_images(tc_gpu *gpu, const tc_gpu_images *written, tc_batch dst);

/* tc_gather_image, for images on this device. */
tc_status tc_gpu_gather(tc_gpu *gpu, const tc_image *src, int64_t pixel_step, int64_t channel_step,
                        const tc_image *dst);

/* ---- Launches ---- */

#define TC_MAX_GROUPS_X INT32_MAX
#define TC_MAX_GROUPS_YZ 65535

typedef struct tc_launch {
    const tc_program *program;
    /* Both are constants, known by their addresses. A nullptr variant is "plain". */
    const char *variant, *kernel;
    int64_t groups[3];           /* a y or z of 0 means 1; an x of 0 launches nothing */
    int threads;                 /* in a group, as in the kernel's TC_KERNEL */
    size_t dynamic_shared_bytes; /* not 0 exactly if it has TC_DYNAMIC_SHARED_PARAMETER */
    /* It may start before the previous kernel ends, and so calls tc_await_previous_kernel before
     * it touches device memory. This hides most of the gap between launches. */
    bool starts_early;
} tc_launch;

typedef struct tc_argument {
    const void *value;
    size_t bytes; /* 0 if `value` points to the address or handle of device memory */
} tc_argument;

/* The aligned base of a buffer on the device, and the bytes from there to the buffer. */
static inline void *tc_gpu_base(tc_buffer buffer)
{
    const bool pointer = buffer.device.backend == TC_CUDA;
    return pointer ? (char *)buffer.data - (uintptr_t)buffer.data % TC_BASE_ALIGNMENT : buffer.data;
}

static inline tc_s64 tc_gpu_offset(tc_buffer buffer)
{
    return buffer.offset + ((char *)buffer.data - (char *)tc_gpu_base(buffer));
}

/* Arguments, and the kernel's parameters that receive them:
 *   TC_VALUE(lvalue)     one of the same size and layout; never a bool or a size_t
 *   TC_SCRATCH(buffer)   TC_GLOBAL T *name: scratch or a table, whose offset is 0; may be null
 *   TC_BUFFER(buffer)    TC_BUFFER_PARAMETERS(name): any buffer on the device; may be null
 *   TC_IMAGES(images)    TC_IMAGES_PARAMETERS(name) */
// clang-format off
#define TC_VALUE(lvalue) {&(lvalue), sizeof(lvalue)}
#define TC_SCRATCH(buffer) {&(buffer).data, 0}
#define TC_BUFFER(buffer) \
    {&(void *){tc_gpu_base(buffer)}, 0}, {&(tc_s64){tc_gpu_offset(buffer)}, sizeof(tc_s64)}
#define TC_IMAGES(images) \
    TC_SCRATCH((images).base), TC_VALUE((images).views), TC_SCRATCH((images).table)
// clang-format on

#define TC_MAX_ARGUMENTS 32

tc_status tc_gpu_launch(tc_gpu *gpu, const tc_launch *launch, const tc_argument *arguments,
                        size_t count);

#define TC_LAUNCH(gpu, launch, ...)                                \
    tc_gpu_launch(gpu, launch, (const tc_argument[]){__VA_ARGS__}, \
                  sizeof((const tc_argument[]){__VA_ARGS__}) / sizeof(tc_argument))

#endif
