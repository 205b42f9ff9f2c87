#include "picture.h"

#include <inttypes.h>

static const VipsBandFormat vips_formats[TC_TYPE_COUNT] = {
    [TC_U8] = VIPS_FORMAT_UCHAR,   [TC_S8] = VIPS_FORMAT_CHAR,    [TC_U16] = VIPS_FORMAT_USHORT,
    [TC_S16] = VIPS_FORMAT_SHORT,  [TC_U32] = VIPS_FORMAT_UINT,   [TC_S32] = VIPS_FORMAT_INT,
    [TC_U64] = VIPS_FORMAT_NOTSET, [TC_S64] = VIPS_FORMAT_NOTSET, [TC_F32] = VIPS_FORMAT_FLOAT,
    [TC_F64] = VIPS_FORMAT_DOUBLE,
};

/* Pixels are computed this many rows at a time: a JPEG's blocks are up to 16 high. */
constexpr int STRIP_ROWS = 16;

VipsBandFormat vips_format_of(tc_type type)
{
    return vips_formats[type];
}

void picture_clear(picture *p)
{
    g_clear_object(&p->vips);
}

picture picture_share(const picture *p)
{
    g_object_ref(p->vips);
    return *p;
}

void picture_copy_properties(picture *p, VipsImage *from)
{
    p->vips->Xres = from->Xres;
    p->vips->Yres = from->Yres;
    const void *profile = nullptr;
    size_t bytes = 0;
    if (vips_image_get_typeof(from, VIPS_META_ICC_NAME) &&
        vips_image_get_blob(from, VIPS_META_ICC_NAME, &profile, &bytes) == 0)
        vips_image_set_blob_copy(p->vips, VIPS_META_ICC_NAME, profile, bytes);
}

/* What makes libvips' encoders store the values as they are. */
static VipsInterpretation interpretation_of(int channels, tc_type type)
{
    if (channels > 4)
        return VIPS_INTERPRETATION_MULTIBAND;
    if (type == TC_U16)
        return channels < 3 ? VIPS_INTERPRETATION_GREY16 : VIPS_INTERPRETATION_RGB16;
    return channels < 3 ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_sRGB;
}

bool picture_allocate(picture *p, int64_t width, int64_t height, int channels, tc_type type,
                      GError **error)
{
    if (width > VIPS_MAX_COORD || height > VIPS_MAX_COORD)
        return FAIL(error, "%" PRId64 " x %" PRId64 " has a side past the limit of %d", width,
                    height, VIPS_MAX_COORD);
    const size_t count = (size_t)(width * height), pixel_bytes = channels * tc_type_size(type);
    void *pixels = allocate(count, pixel_bytes, error);
    if (!pixels)
        return false;
    VipsImage *image = vips_image_new_from_memory(pixels, count * pixel_bytes, (int)width,
                                                  (int)height, channels, vips_formats[type]);
    if (!image) {
        g_free(pixels);
        return vips_succeeded(-1, error);
    }
    g_object_set_data_full(G_OBJECT(image), "pixels", pixels, g_free);
    image->Type = interpretation_of(channels, type);

    g_auto(owned_image) previous = p->vips;
    p->view = tc_packed_image(tc_host_buffer(pixels), width, height, channels, type);
    p->vips = image;
    if (previous)
        picture_copy_properties(p, previous);
    return true;
}

static bool find_type(VipsImage *image, tc_type *type, GError **error)
{
    for (int i = 0; i < TC_TYPE_COUNT && image->Coding == VIPS_CODING_NONE; i++) {
        if (vips_formats[i] == image->BandFmt) {
            *type = (tc_type)i;
            return true;
        }
    }
    return FAIL(error, "its values are not real numbers");
}

/* On the caller's thread, which spares each image the start of libvips' own. */
static int compute_strips(VipsImage *pipeline, VipsImage *into)
{
    VipsRegion *from = vips_region_new(pipeline), *to = vips_region_new(into);
    const VipsRect whole = {0, 0, into->Xsize, into->Ysize};
    int result = vips_region_image(to, &whole);
    for (int top = 0; top < whole.height && result == 0; top += STRIP_ROWS) {
        const VipsRect strip = {0, top, whole.width, MIN(STRIP_ROWS, whole.height - top)};
        result = vips_region_prepare_to(from, to, &strip, 0, top);
    }
    g_object_unref(from);
    g_object_unref(to);
    return result;
}

bool picture_compute(picture *p, VipsImage *pipeline, GError **error)
{
    tc_type type = TC_U8;
    return find_type(pipeline, &type, error) &&
           picture_allocate(p, pipeline->Xsize, pipeline->Ysize, pipeline->Bands, type, error) &&
           vips_succeeded(compute_strips(pipeline, p->vips), error);
}

bool check_pixels(int64_t width, int64_t height, int64_t max_pixels, GError **error)
{
    return (double)width * (double)height <= (double)max_pixels ||
           FAIL(error,
                "%" PRId64 " x %" PRId64 " is past the limit of %" PRId64
                " pixels; --max-pixels raises it",
                width, height, max_pixels);
}
