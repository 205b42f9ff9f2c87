/* Batches of images on their way to and from kernels. */
#include <stdckdint.h>

#include "gpu/gather_plan.h"
#include "gpu/state.h"

/* Where each image of a packed list starts, so that the widest loads suit it. */
constexpr int IMAGE_ALIGNMENT = 16;
constexpr int MAX_GATHER_UNIT = 4;
constexpr int GATHER_ROWS_PER_GROUP = 8;
/* Larger images repay a command of their own. */
constexpr int MAX_PACKED_BYTES = 1 << 20;
constexpr int PACKED_BYTES_PER_THREAD = 16;

extern const tc_program tc_pack_list_program;

static tc_status check_place(tc_gpu *gpu, tc_batch stack)
{
    if (tc_is_empty(stack.images))
        return TC_OK;
    const tc_image hull = tc_batch_hull(stack);
    return tc_gpu_check(gpu, hull.pixels, (size_t)hull.width);
}

/* Asking the driver about every image of a list would cost more than processing them. */
static tc_status check_places(tc_gpu *gpu, tc_batch batch)
{
    if (batch.stacked || batch.count == 1)
        return check_place(gpu, batch);
    TC_TRY(check_place(gpu, tc_batch_list(batch.images, 1)));
    return check_place(gpu, tc_batch_list(&batch.images[batch.count - 1], 1));
}

/* Gives the views of a device's images as they lie, and says whether kernels can use them so. */
static bool view_in_place(tc_batch batch, tc_view *views, tc_buffer *base)
{
    tc_s64 low_bits = batch.stacked && batch.count > 1 ? batch.step : 0;
    for (size_t i = 0; i < tc_batch_shapes(batch); i++) {
        const tc_image *image = &batch.images[i];
        views[i] = (tc_view){0, image->height > 1 ? image->stride : tc_row_bytes(image),
                             (tc_s32)image->width, (tc_s32)image->height};
        if (tc_is_empty(image))
            continue;
        if (!base->data)
            base->data = tc_gpu_base(image->pixels);
        if (base->device.backend == TC_OPENCL && image->pixels.data != base->data)
            return false;
        views[i].offset =
            image->pixels.offset + (tc_s64)((uintptr_t)image->pixels.data - (uintptr_t)base->data);
        low_bits |= views[i].offset | views[i].stride;
    }
    return (low_bits & (tc_s64)(tc_type_size(batch.images->type) - 1)) == 0;
}

static tc_status view_packed(tc_batch batch, tc_view *views, int64_t *bytes)
{
    *bytes = 0;
    bool overflow = false;
    for (size_t i = 0; i < tc_batch_shapes(batch) && !overflow; i++) {
        const tc_image *image = &batch.images[i];
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it forgets the batch's count
        views[i] = (tc_view){TC_ROUND_UP(*bytes, IMAGE_ALIGNMENT), tc_row_bytes(image),
                             (tc_s32)image->width, (tc_s32)image->height};
        *bytes = views[i].offset + views[i].stride * image->height;
        overflow = *bytes > INT64_MAX / 2;
    }
    if (overflow || (batch.stacked && ckd_mul(bytes, *bytes, (int64_t)batch.count)))
        return TC_FAIL(TC_ERR_MEMORY, "out of device memory: the batch is larger than any device");
    return TC_OK;
}

static bool evenly_spaced(const tc_view *views, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (views[i].width != views->width || views[i].height != views->height ||
            views[i].stride != views->stride ||
            views[i].offset - views[i - 1].offset != views[1].offset - views->offset)
            return false;
    return true;
}

/* Sets `views`, and all of `out` but the tables. */
static tc_status place_batch(tc_gpu *gpu, tc_gpu *lender, tc_batch batch, tc_view *views,
                             tc_gpu_images *out)
{
    *out =
        (tc_gpu_images){.base = tc_gpu_buffer(gpu, nullptr), .table = tc_gpu_buffer(gpu, nullptr)};
    if (batch.count == 0)
        return TC_OK;
    TC_TRY(check_places(gpu, batch));

    const size_t shapes = tc_batch_shapes(batch);
    int64_t step = batch.step;
    out->staged = tc_on_host(batch.images->pixels) || !view_in_place(batch, views, &out->base);
    if (out->staged) {
        int64_t bytes = 0;
        TC_TRY(view_packed(batch, views, &bytes));
        TC_TRY(tc_gpu_scratch(lender, (size_t)bytes, 1, &out->base));
        step = bytes / (int64_t)batch.count;
    }
    if (shapes > 1)
        step = views[1].offset - views->offset;
    out->views = (tc_views){*views, batch.count > 1 ? step : 0, (tc_s32)batch.count,
                            !evenly_spaced(views, shapes)};
    return TC_OK;
}

/* Packed copies, if any are needed, go in the scratch of `lender`. */
static tc_status place_images(tc_gpu *gpu, tc_gpu *lender, const tc_batch *batches, size_t count,
                              tc_gpu_images *out)
{
    size_t room = 0, listed = 0;
    for (size_t i = 0; i < count; i++)
        room += tc_batch_shapes(batches[i]) > 1 ? batches[i].count : 0;
    tc_view only, *views = room ? tc_cpu_scratch(gpu->cpu, room, sizeof *views) : &only;
    if (!views)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const bool is_list = tc_batch_shapes(batches[i]) > 1;
        TC_TRY(place_batch(gpu, lender, batches[i], is_list ? views + listed : &only, &out[i]));
        if (is_list && out[i].views.listed) {
            out[i].views.step = (tc_s64)listed;
            out[i].host_table = views;
            listed += batches[i].count;
        }
    }
    if (listed == 0)
        return TC_OK;
    tc_buffer table;
    TC_TRY(tc_gpu_table(gpu, views, listed * sizeof *views, &table));
    for (size_t i = 0; i < count; i++)
        out[i].table = table;
    return TC_OK;
}

/* Copies whole rows in the widest units that their length allows. */
static tc_status copy_rows(tc_gpu *gpu, tc_image src, tc_image dst)
{
    const int64_t row_bytes = tc_row_bytes(&src);
    if (src.height == 1 || (src.stride == row_bytes && dst.stride == row_bytes))
        return tc_gpu_copy(gpu, src.pixels, dst.pixels, (size_t)(row_bytes * src.height));
    if (tc_type_size(src.type) < sizeof(tc_u32) && row_bytes % (int64_t)sizeof(tc_u32) == 0) {
        src.type = dst.type = TC_U32;
        src.width = dst.width = row_bytes / (int64_t)sizeof(tc_u32);
        src.channels = dst.channels = 1;
    }
    const int64_t value_bytes = (int64_t)tc_type_size(src.type);
    return tc_gpu_gather(gpu, &src, value_bytes * src.channels, value_bytes, &dst);
}

static int64_t largest_bytes(tc_batch batch)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < tc_batch_shapes(batch); i++)
        bytes = TC_MAX(bytes, tc_row_bytes(&batch.images[i]) * batch.images[i].height);
    return bytes;
}

/* A kernel reaches only the OpenCL buffers among its arguments, so a list takes many launches; but
 * far fewer than it has images. */
static tc_status move_small_images(tc_gpu *gpu, tc_batch theirs, const tc_gpu_images *packed,
                                   bool inward)
{
    tc_view *views = tc_cpu_scratch(gpu->cpu, theirs.count, sizeof *views);
    if (!views)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < theirs.count; i++) {
        const tc_image image = tc_batch_image(theirs, i);
        views[i] = (tc_view){tc_gpu_offset(image.pixels), image.stride, (tc_s32)image.width,
                             (tc_s32)image.height};
    }
    tc_buffer table;
    TC_TRY(tc_gpu_table(gpu, views, theirs.count * sizeof *views, &table));
    const int64_t group_bytes = (int64_t)gpu->traits.group * PACKED_BYTES_PER_THREAD;
    tc_launch launch = {.program = &tc_pack_list_program,
                        .kernel = "tc_pack_list",
                        .groups = {TC_CEIL_DIV(largest_bytes(theirs), group_bytes)},
                        .threads = gpu->traits.group};
    tc_pack_plan plan = {0, theirs.images->channels * (tc_s32)tc_value_bytes(theirs.images->type),
                         inward};
    enum { OTHERS = 5 };
    tc_argument arguments[OTHERS + TC_PACKED_AT_ONCE] = {TC_IMAGES(*packed), TC_SCRATCH(table),
                                                         TC_VALUE(plan)};
    for (size_t first = 0; first < theirs.count; first += TC_PACKED_AT_ONCE) {
        void *bases[TC_PACKED_AT_ONCE];
        for (size_t i = 0; i < TC_PACKED_AT_ONCE; i++) {
            const tc_image *image = tc_batch_shape(theirs, TC_MIN(first + i, theirs.count - 1));
            bases[i] = tc_is_empty(image) ? nullptr : tc_gpu_base(image->pixels);
            arguments[OTHERS + i] = (tc_argument){(const void *)&bases[i], 0};
        }
        plan.first_image = (tc_s32)first;
        launch.groups[1] = (int64_t)TC_MIN(theirs.count - first, TC_PACKED_AT_ONCE);
        TC_TRY(tc_gpu_launch(gpu, &launch, arguments, TC_COUNT(arguments)));
    }
    return TC_OK;
}

/* Fills the packed copy of the caller's images, or the reverse. */
static tc_status move_staged(tc_gpu *gpu, tc_batch theirs, const tc_gpu_images *packed, bool inward)
{
    if (tc_on_host(theirs.images->pixels)) {
        const tc_view last = tc_gpu_view(packed, theirs.count - 1);
        const tc_packing packing = {theirs, packed->views, packed->host_table, packed->base,
                                    last.offset + last.stride * last.height};
        return inward ? tc_gpu_upload(gpu, &packing) : tc_gpu_download(gpu, &packing);
    }
    if (theirs.count > 2 && largest_bytes(theirs) <= MAX_PACKED_BYTES)
        return move_small_images(gpu, theirs, packed, inward);
    for (size_t i = 0; i < theirs.count; i++) {
        const tc_image image = tc_batch_image(theirs, i);
        const tc_image copy =
            tc_packed_image(tc_buffer_at(packed->base, tc_gpu_view(packed, i).offset), image.width,
                            image.height, image.channels, image.type);
        TC_TRY(inward ? copy_rows(gpu, image, copy) : copy_rows(gpu, copy, image));
    }
    return TC_OK;
}

tc_status tc_gpu_input_batches(tc_gpu *gpu, const tc_batch *src, size_t count, tc_gpu_images *out)
{
    TC_TRY(place_images(gpu, gpu, src, count, out));
    for (size_t i = 0; i < count; i++)
        if (out[i].staged)
            TC_TRY(move_staged(gpu, src[i], &out[i], true));
    return TC_OK;
}

tc_status tc_gpu_input_images(tc_gpu *gpu, tc_batch src, tc_gpu_images *out)
{
    return tc_gpu_input_batches(gpu, &src, 1, out);
}

/* The courier's two slots take turns. Each upload waits for the kernels queued before the previous
 * one, which were the last to read its slot. */
static tc_status send_by_courier(tc_gpu *gpu, tc_batch src, tc_gpu_images *out)
{
    tc_gpu *courier = gpu->courier;
    courier->scratch.used %= 2;
    TC_TRY(place_images(gpu, courier, &src, 1, out));
    TC_TRY(move_staged(courier, src, out, true));
    TC_TRY(tc_gpu_order_streams(gpu, tc_gpu_stream(courier), tc_gpu_stream(gpu)));
    return tc_gpu_order_streams(gpu, tc_gpu_stream(gpu), tc_gpu_stream(courier));
}

tc_status tc_gpu_next_images(tc_gpu *gpu, tc_batch src, tc_gpu_images *out)
{
    if (src.count == 0 || !tc_on_host(src.images->pixels) || gpu->capturing)
        return tc_gpu_input_images(gpu, src, out);
    if (!gpu->courier)
        TC_TRY(tc_gpu_open(gpu->driver, gpu->traits.device, gpu->cpu, &gpu->courier));
    TC_TRY(tc_gpu_enter(gpu->courier));
    const tc_status status = send_by_courier(gpu, src, out);
    tc_gpu_leave(gpu->courier, status != TC_OK);
    if (status != TC_OK) /* the turns may be out of step */
        tc_gpu_wait(gpu);
    return status;
}

tc_status tc_gpu_output_images(tc_gpu *gpu, tc_batch dst, tc_gpu_images *out)
{
    TC_TRY(place_images(gpu, gpu, &dst, 1, out));
    if (!out->staged || !tc_on_host(dst.images->pixels))
        return TC_OK;
    /* The gaps of a packed list are downloaded too, and memory checkers want them written. */
    const tc_view last = tc_gpu_view(out, dst.count - 1);
    const int64_t bytes = last.offset + last.stride * last.height;
    const double filled =
        tc_batch_pixels(dst) * dst.images->channels * (double)tc_type_size(dst.images->type);
    return (double)bytes > filled ? tc_gpu_zero(gpu, out->base, (size_t)TC_ROUND_UP(bytes, 4))
                                  : TC_OK;
}

tc_status tc_gpu_deliver_images(tc_gpu *gpu, const tc_gpu_images *written, tc_batch dst)
{
    return written->staged ? move_staged(gpu, dst, written, false) : TC_OK;
}

tc_status tc_gpu_copy_image(tc_gpu *gpu, const tc_image *src, const tc_image *dst)
{
    TC_TRY(check_place(gpu, tc_batch_list(src, 1)));
    TC_TRY(check_place(gpu, tc_batch_list(dst, 1)));
    const bool upload = tc_on_host(src->pixels);
    if (!upload && !tc_on_host(dst->pixels))
        return copy_rows(gpu, *src, *dst);

    const tc_image *device = upload ? dst : src;
    const int64_t row_bytes = tc_row_bytes(src);
    tc_packing packing = {.host = tc_batch_list(upload ? src : dst, 1),
                          .device = device->pixels,
                          .bytes = row_bytes * src->height};
    if (device->stride == row_bytes)
        return upload ? tc_gpu_upload(gpu, &packing) : tc_gpu_download(gpu, &packing);

    TC_TRY(tc_gpu_scratch(gpu, (size_t)packing.bytes, 1, &packing.device));
    const tc_image packed =
        tc_packed_image(packing.device, src->width, src->height, src->channels, src->type);
    TC_TRY(upload ? tc_gpu_upload(gpu, &packing) : copy_rows(gpu, *src, packed));
    return upload ? copy_rows(gpu, packed, *dst) : tc_gpu_download(gpu, &packing);
}

tc_status tc_gpu_gather(tc_gpu *gpu, const tc_image *src, int64_t pixel_step, int64_t channel_step,
                        const tc_image *dst)
{
    if (tc_is_empty(src))
        return TC_OK;
    const int64_t value_bytes = (int64_t)tc_type_size(src->type);
    const int64_t low_bits = value_bytes | MAX_GATHER_UNIT | pixel_step | channel_step |
                             src->stride | dst->stride | tc_gpu_offset(src->pixels) |
                             tc_gpu_offset(dst->pixels);
    const int64_t unit = low_bits & -low_bits;
    const tc_gather_plan plan = {
        .src_stride = src->stride,
        .dst_stride = dst->stride,
        .pixel_step = pixel_step,
        .channel_step = channel_step,
        .row_values = (tc_u32)(src->width * src->channels),
        .height = (tc_u32)src->height,
        .channels = (tc_u32)src->channels,
        .log2_units_per_value = (tc_u32)__builtin_ctzll((uint64_t)(value_bytes / unit)),
    };
    static const char *const variants[] = {[1] = "u8", [2] = "u16", [4] = "u32"};
    const tc_launch launch = {
        .program = &tc_gather_program,
        .variant = variants[unit],
        .kernel = "tc_gather",
        .groups = {TC_CEIL_DIV(tc_row_bytes(src) / unit, gpu->traits.group),
                   TC_MIN(TC_CEIL_DIV(src->height, GATHER_ROWS_PER_GROUP), TC_MAX_GROUPS_YZ)},
        .threads = gpu->traits.group,
    };
    return TC_LAUNCH(gpu, &launch, TC_BUFFER(src->pixels), TC_BUFFER(dst->pixels), TC_VALUE(plan));
}
