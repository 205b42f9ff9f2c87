/* From the caller's images to grey ones of 8 bits and their integrals, on the call's device. */
#include <tercel/grey.h>
#include <tercel/integral.h>

#include "ops/surf/depth.h"
#include "ops/surf/job.h"
#include "ops/surf/window_math.h"

/* Bytes from one image in scratch to the next are a multiple of this. */
constexpr int IMAGE_ALIGNMENT = 128;
/* And a table's words in a row of this, which aligns both the integral's rows and the quads. */
constexpr int PITCH_ALIGNMENT = 8;

tc_status tc_surf_scratch(const tc_call *call, size_t count, size_t item_bytes, tc_buffer *out)
{
    if (call->gpu)
        return tc_gpu_scratch(call->gpu, count, item_bytes, out);
    *out = tc_host_buffer(tc_cpu_scratch(call->cpu, count, item_bytes));
    return out->data ? TC_OK : TC_ERR_MEMORY;
}

/* Turns a copy of an image into its companion, at an offset from 0, and returns the bytes needed.
 */
typedef int64_t image_shaper(tc_image *image);

static int64_t shape_bytes(tc_image *image)
{
    *image = tc_packed_image((tc_buffer){}, image->width, image->height, image->channels, TC_U8);
    return image->stride * image->height;
}

static int64_t shape_grey(tc_image *image)
{
    image->channels = 1;
    return shape_bytes(image);
}

/* Rows a multiple of 2048 bytes apart would compete for a few sets of a processor's cache. */
static int64_t table_pitch(int64_t columns)
{
    const int64_t pitch = TC_ROUND_UP(columns, PITCH_ALIGNMENT);
    return pitch % 512 ? pitch : pitch + PITCH_ALIGNMENT;
}

/* The spare rows complete the quads' last band, and let vectors run past the integral's end. */
static int64_t shape_table(tc_image *image)
{
    const int64_t word = sizeof(tc_u32), rows = image->height + TC_SURF_QUAD_ROWS;
    *image = (tc_image){.pixels.offset = TC_SURF_INTEGRAL_START * word,
                        .width = image->width + 1,
                        .height = image->height + 1,
                        .stride = table_pitch(image->width + 1) * word,
                        .channels = 1,
                        .type = TC_U32};
    return image->stride * rows;
}

/* An uninitialised companion in scratch for each image of `like`. */
static tc_status make_companions(const tc_call *call, tc_batch like, image_shaper *shape,
                                 tc_batch *out)
{
    const size_t shapes = tc_batch_shapes(like);
    tc_image *images = tc_cpu_scratch(call->cpu, shapes, sizeof *images);
    if (!images)
        return TC_ERR_MEMORY;
    int64_t bytes = 0;
    for (size_t i = 0; i < shapes; i++) {
        images[i] = like.images[i];
        const int64_t needed = shape(&images[i]);
        images[i].pixels.offset += bytes;
        bytes += TC_ROUND_UP(needed, IMAGE_ALIGNMENT);
    }
    tc_buffer memory;
    TC_TRY(tc_surf_scratch(call, like.stacked ? like.count : 1, (size_t)bytes, &memory));
    for (size_t i = 0; i < shapes; i++)
        images[i].pixels = tc_buffer_at(memory, images[i].pixels.offset);
    *out = (tc_batch){images, like.count, like.stacked ? bytes : 0, like.stacked};
    return TC_OK;
}

/* The batch where a GPU's kernels can read it, so that it is uploaded only once. */
static tc_status bring_to_device(const tc_call *call, tc_batch *batch)
{
    if (!call->gpu)
        return TC_OK;
    tc_gpu_images there;
    TC_TRY(tc_gpu_input_images(call->gpu, *batch, &there));
    if (!there.staged)
        return TC_OK;
    const size_t shapes = tc_batch_shapes(*batch);
    tc_image *images = tc_cpu_scratch(call->cpu, shapes, sizeof *images);
    if (!images)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < shapes; i++) {
        const tc_view view = tc_gpu_view(&there, i);
        images[i] = batch->images[i];
        images[i].pixels = tc_buffer_at(there.base, view.offset);
        images[i].stride = view.stride;
    }
    *batch = (tc_batch){images, batch->count, there.views.step, batch->stacked};
    return TC_OK;
}

static tc_status make_grey(tc_surf_job *job, tc_batch images)
{
    const tc_call *call = &job->call;
    TC_TRY(bring_to_device(call, &images));
    if (images.images->type != TC_U8) {
        const tc_batch deep = images;
        TC_TRY(make_companions(call, deep, shape_bytes, &images));
        TC_TRY(tc_surf_map_range(call, deep, job->options.range, images));
    }
    job->grey = images;
    if (images.images->channels == 1)
        return TC_OK;
    TC_TRY(make_companions(call, images, shape_grey, &job->grey));
    return tc_grey_batch(call->ctx, images, job->options.order, job->grey);
}

static tc_status integrate(const tc_call *call, tc_batch images, bool binary, tc_batch tables)
{
    const tc_integral_options options = {.wrap = true, .binary = binary};
    return tc_integral_batch(call->ctx, images, &options, tables, (tc_batch){});
}

tc_status tc_surf_prepare(tc_surf_job *job, tc_batch images, tc_batch masks)
{
    const tc_call *call = &job->call;
    TC_TRY(make_companions(call, images, shape_table, &job->tables));
    TC_TRY(make_grey(job, images));
    TC_TRY(integrate(call, job->grey, false, job->tables));
    if (masks.count == 0)
        return TC_OK;
    TC_TRY(make_companions(call, masks, shape_table, &job->mask_tables));
    return integrate(call, masks, true, job->mask_tables);
}
