#include "core/image.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/portable.h"

/* No address space is larger, and offsets below it can be added without overflow. */
constexpr int64_t MAX_SPAN = INT64_C(1) << 56;

size_t tc_type_size(tc_type type)
{
    return (size_t)tc_value_bytes(type);
}

const char *tc_type_name(tc_type type)
{
    static const char *const names[TC_TYPE_COUNT] = {
        [TC_U8] = "u8",   [TC_S8] = "s8",   [TC_U16] = "u16", [TC_S16] = "s16", [TC_U32] = "u32",
        [TC_S32] = "s32", [TC_U64] = "u64", [TC_S64] = "s64", [TC_F32] = "f32", [TC_F64] = "f64",
    };
    return (unsigned)type < TC_TYPE_COUNT ? names[type] : "unknown";
}

const char *tc_backend_name(tc_backend backend)
{
    static const char *const names[TC_BACKEND_COUNT] = {"cpu", "cuda", "opencl"};
    return (unsigned)backend < TC_BACKEND_COUNT ? names[backend] : "unknown";
}

tc_image tc_packed_image(tc_buffer pixels, int64_t width, int64_t height, int channels,
                         tc_type type)
{
    /* Unsigned, as the sizes are unchecked here; the operation that gets them refuses them. */
    const uint64_t stride = (uint64_t)width * (uint64_t)channels * tc_type_size(type);
    return (tc_image){pixels, width, height, (int64_t)stride, channels, type};
}

tc_status tc_sub_image(const tc_image *image, int64_t x, int64_t y, int64_t width, int64_t height,
                       tc_image *out)
{
    TC_TRY(tc_check_image(image, TC_ALL_TYPES, "image"));
    TC_REQUIRE_POINTER(out);
    TC_REQUIRE(x >= 0 && y >= 0 && width >= 0 && height >= 0 && width <= image->width - x &&
                   height <= image->height - y,
               "the %" PRId64 " x %" PRId64 " rectangle at (%" PRId64 ", %" PRId64
               ") leaves the %" PRId64 " x %" PRId64 " image",
               width, height, x, y, image->width, image->height);
    *out = *image;
    out->pixels.offset +=
        y * image->stride + x * image->channels * (int64_t)tc_type_size(image->type);
    out->width = width;
    out->height = height;
    return TC_OK;
}

double tc_batch_pixels(tc_batch batch)
{
    double pixels = 0;
    for (size_t i = 0; i < tc_batch_shapes(batch); i++)
        pixels += (double)batch.images[i].width * (double)batch.images[i].height;
    return batch.stacked ? pixels * (double)batch.count : pixels;
}

bool tc_span_fits(int64_t count, int64_t step)
{
    int64_t span = 0;
    return !ckd_mul(&span, count, step) && span > -MAX_SPAN && span < MAX_SPAN;
}

static tc_status check_device(tc_device device, const char *name)
{
    TC_REQUIRE((unsigned)device.backend < TC_BACKEND_COUNT && device.index >= 0 &&
                   (device.backend != TC_CPU || device.index == 0),
               "%s is on an unknown device (back end %d, index %d)", name, (int)device.backend,
               device.index);
    return TC_OK;
}

static tc_status check_type(tc_type type, unsigned types, const char *name)
{
    if ((unsigned)type < TC_TYPE_COUNT && (types & TC_TYPE_BIT(type)))
        return TC_OK;
    char accepted[64] = "";
    int length = 0;
    for (int t = 0; t < TC_TYPE_COUNT; t++)
        if (types & TC_TYPE_BIT(t))
            length += snprintf(accepted + length, sizeof accepted - (size_t)length, "%s%s",
                               length ? ", " : "", tc_type_name((tc_type)t));
    return TC_FAIL(TC_ERR_TYPE, "%s has type %s, but this operation takes %s", name,
                   tc_type_name(type), accepted);
}

static tc_status check_geometry(const tc_image *image, const char *name)
{
    TC_REQUIRE(image->width >= 0 && image->height >= 0,
               "%s has a negative size, %" PRId64 " x %" PRId64, name, image->width, image->height);
    if (image->height > TC_MAX_EXTENT || image->width > TC_MAX_EXTENT ||
        image->width * image->channels > TC_MAX_EXTENT)
        return TC_FAIL(TC_ERR_LIMIT,
                       "%s is %" PRId64 " x %" PRId64 " with %d channels; the limit is %d rows "
                       "and as many values in a row",
                       name, image->width, image->height, image->channels, TC_MAX_EXTENT);
    if (tc_is_empty(image))
        return TC_OK;
    TC_REQUIRE(image->pixels.data, "%s has a null data pointer", name);
    TC_REQUIRE(tc_span_fits(image->height, image->stride) &&
                   tc_span_fits(1, image->pixels.offset) &&
                   tc_span_fits(image->height, tc_row_bytes(image)),
               "%s has a size, stride or offset that overflows the address space", name);
    TC_REQUIRE(image->height == 1 || llabs(image->stride) >= tc_row_bytes(image),
               "%s has a stride of %" PRId64 " bytes, less than its %" PRId64 "-byte rows", name,
               image->stride, tc_row_bytes(image));
    return TC_OK;
}

tc_status tc_check_batch(tc_batch batch, unsigned types, const char *name)
{
    if (batch.count == 0)
        return TC_OK;
    TC_REQUIRE(batch.images, "%s is null", name);
    if (batch.count > TC_MAX_EXTENT)
        return TC_FAIL(TC_ERR_LIMIT, "%s holds %zu images; the limit is %d", name, batch.count,
                       TC_MAX_EXTENT);
    TC_REQUIRE(!batch.stacked || tc_span_fits((int64_t)batch.count, batch.step),
               "%s has a step that overflows the address space", name);
    const tc_image *first = batch.images;
    TC_TRY(check_type(first->type, types, name));
    TC_TRY(check_device(first->pixels.device, name));
    TC_REQUIRE(first->channels >= 1, "%s has %d channels", name, first->channels);
    for (size_t i = 0; i < tc_batch_shapes(batch); i++) {
        const tc_image *image = &batch.images[i];
        TC_REQUIRE(image->type == first->type && image->channels == first->channels,
                   "%s[%zu] is %s with %d channels, but %s[0] is %s with %d", name, i,
                   tc_type_name(image->type), image->channels, name, tc_type_name(first->type),
                   first->channels);
        TC_REQUIRE(tc_same_device(image->pixels.device, first->pixels.device),
                   "%s[%zu] is on another device than %s[0]", name, i, name);
        const tc_status status = check_geometry(image, name);
        if (status != TC_OK && tc_batch_shapes(batch) > 1)
            return TC_FAIL(status, "%s (image %zu of the batch)", tc_error_message(), i);
        TC_TRY(status);
    }
    return TC_OK;
}

tc_status tc_check_image(const tc_image *image, unsigned types, const char *name)
{
    TC_REQUIRE(image, "%s is null", name);
    return tc_check_batch(tc_batch_list(image, 1), types, name);
}

tc_status tc_check_same_sizes(tc_batch batch, const char *name, tc_batch like,
                              const char *like_name)
{
    TC_REQUIRE(batch.count == like.count, "%s holds %zu images, but %s holds %zu", name,
               batch.count, like_name, like.count);
    const size_t shapes = TC_MAX(tc_batch_shapes(batch), tc_batch_shapes(like));
    for (size_t i = 0; i < shapes; i++) {
        const tc_image *a = tc_batch_shape(batch, i), *b = tc_batch_shape(like, i);
        TC_REQUIRE(a->width == b->width && a->height == b->height,
                   "%s is %" PRId64 " x %" PRId64 ", but %s is %" PRId64 " x %" PRId64, name,
                   a->width, a->height, like_name, b->width, b->height);
    }
    return TC_OK;
}

tc_status tc_check_masks(tc_batch masks, tc_batch images)
{
    if (masks.count == 0)
        return TC_OK;
    TC_TRY(tc_check_batch(masks, TC_TYPE_BIT(TC_U8), "mask"));
    TC_REQUIRE(masks.images->channels == 1, "mask has %d channels, but must have one",
               masks.images->channels);
    return tc_check_same_sizes(masks, "mask", images, "the image");
}

/* A cl_mem is a space of its own; pointers share one. */
static int64_t lowest_address(const tc_image *image)
{
    const bool pointer = image->pixels.device.backend != TC_OPENCL;
    const int64_t base = pointer ? (int64_t)((uintptr_t)image->pixels.data % MAX_SPAN) : 0;
    return base + image->pixels.offset + TC_MIN(0, (image->height - 1) * image->stride);
}

static int64_t span(const tc_image *image)
{
    return (image->height - 1) * llabs(image->stride) + tc_row_bytes(image);
}

/* Whether any row of `image` meets the addresses [begin, end). */
static bool rows_meet(const tc_image *image, int64_t begin, int64_t end)
{
    const int64_t low = lowest_address(image), row_bytes = tc_row_bytes(image);
    const int64_t pitch = TC_MAX(llabs(image->stride), 1); /* one row may have any stride */
    const int64_t row = begin < low + row_bytes ? 0 : (begin - low - row_bytes) / pitch + 1;
    return row < image->height && low + row * pitch < end;
}

/* `b` is taken to lie `shift` bytes further on. */
TC_INLINE bool overlap(const tc_image *a, const tc_image *b, int64_t shift)
{
    if (tc_is_empty(a) || tc_is_empty(b) || !tc_same_device(a->pixels.device, b->pixels.device) ||
        (a->pixels.device.backend == TC_OPENCL && a->pixels.data != b->pixels.data))
        return false;
    const int64_t low = lowest_address(a) - shift, other = lowest_address(b);
    if (low >= other + span(b) || other >= low + span(a))
        return false;
    /* Side-by-side rectangles of one picture interleave without touching. */
    for (int64_t y = 0; y < a->height; y++) {
        const int64_t row = low + y * llabs(a->stride);
        if (rows_meet(b, row, row + tc_row_bytes(a)))
            return true;
    }
    return false;
}

tc_image tc_batch_hull(tc_batch batch)
{
    const tc_image *first = batch.images;
    const int64_t reach = (int64_t)(batch.count - 1) * batch.step;
    const int64_t start = TC_MIN(0, reach) + TC_MIN(0, (first->height - 1) * first->stride);
    return (tc_image){
        tc_buffer_at(first->pixels, start), span(first) + llabs(reach), 1, 0, 1, TC_U8};
}

tc_status tc_check_writable(tc_batch outputs, const char *name, tc_batch inputs)
{
    if (outputs.count == 0 || (outputs.stacked && tc_is_empty(outputs.images)))
        return TC_OK;
    if (outputs.stacked && outputs.count > 1)
        TC_REQUIRE(!overlap(outputs.images, outputs.images, outputs.step),
                   "the images of %s overlap each other", name);
    if (outputs.stacked && inputs.stacked && inputs.count > 0 && !tc_is_empty(inputs.images)) {
        const tc_image output_hull = tc_batch_hull(outputs), input_hull = tc_batch_hull(inputs);
        if (!overlap(&output_hull, &input_hull, 0))
            return TC_OK;
    }
    const int64_t drift = (inputs.stacked ? inputs.step : 0) - (outputs.stacked ? outputs.step : 0);
    for (size_t i = 0; i < TC_MIN(outputs.count, inputs.count); i++)
        TC_REQUIRE(
            !overlap(tc_batch_shape(outputs, i), tc_batch_shape(inputs, i), (int64_t)i * drift),
            "%s overlaps the input", name);
    return TC_OK;
}

tc_status tc_check_buffer(tc_buffer buffer, size_t alignment, const char *name)
{
    TC_REQUIRE(buffer.data, "%s is null", name);
    TC_TRY(check_device(buffer.device, name));
    const uintptr_t base = buffer.device.backend == TC_OPENCL ? 0 : (uintptr_t)buffer.data;
    TC_REQUIRE((base + (uintptr_t)buffer.offset) % alignment == 0, "%s is not aligned to %zu bytes",
               name, alignment);
    return TC_OK;
}
