#include "save.h"

#include "convert.h"
#include "outputs.h"

/* zlib's higher levels take several times as long for a few per cent. */
constexpr int PNG_COMPRESSION = 3;

static bool check_depth(const picture *p, const image_format *format, const char *path,
                        GError **error)
{
    const tc_type type = p->view.type;
    const int bits = type == TC_U8 ? 8 : type == TC_U16 ? 16 : 64;
    const int colours = p->view.channels - p->has_alpha;
    if (format->id == FORMAT_TIFF || (bits <= format->max_bits && (colours == 1 || colours == 3)))
        return true;
    return FAIL(error, "%s: %s cannot hold %d-channel %s pixels; use .tif", path, format->name,
                p->view.channels, tc_type_name(type));
}

/* Alpha that is opaque everywhere can go without loss. */
static bool fit_alpha(picture *p, const image_format *format, const char *path, GError **error)
{
    if (!p->has_alpha || format->has_alpha)
        return true;
    tc_extremes alpha;
    if (!find_alpha_extremes(p, &alpha, error))
        return false;
    if (alpha.min < (p->view.type == TC_U8 ? UINT8_MAX : UINT16_MAX))
        return FAIL(error, "%s: %s cannot hold transparency; use .png", path, format->name);
    return drop_alpha(p, error);
}

static int encode_pnm(VipsImage *image, void **bytes, size_t *size)
{
    VipsTarget *target = vips_target_new_to_memory();
    const int kind = image->Bands == 1 ? VIPS_FOREIGN_PPM_FORMAT_PGM : VIPS_FOREIGN_PPM_FORMAT_PPM;
    const int result = vips_ppmsave_target(image, target, "format", kind, "strip", TRUE, nullptr);
    if (result == 0) {
        VipsBlob *blob = nullptr;
        g_object_get(target, "blob", &blob, nullptr);
        const void *encoded = vips_blob_get(blob, size);
        *bytes = g_memdup2(encoded, *size);
        vips_area_unref(VIPS_AREA(blob));
    }
    g_object_unref(target);
    return result;
}

static int encode(VipsImage *image, format_id format, int quality, void **bytes, size_t *size)
{
    switch (format) {
    case FORMAT_JPEG:
        return vips_jpegsave_buffer(image, bytes, size, "Q", quality, "subsample_mode",
                                    VIPS_FOREIGN_SUBSAMPLE_ON, nullptr);
    case FORMAT_PNG:
        return vips_pngsave_buffer(image, bytes, size, "compression", PNG_COMPRESSION, "filter",
                                   VIPS_FOREIGN_PNG_FILTER_SUB, nullptr);
    case FORMAT_TIFF:
        return vips_tiffsave_buffer(image, bytes, size, "bigtiff",
                                    VIPS_IMAGE_SIZEOF_IMAGE(image) > INT32_MAX, nullptr);
    case FORMAT_WEBP:
        return vips_webpsave_buffer(image, bytes, size, "Q", quality, "lossless", quality == 100,
                                    nullptr);
    default:
        return encode_pnm(image, bytes, size);
    }
}

bool save_picture(const picture *p, const char *path, int quality, GError **error)
{
    const image_format *format = format_of_name(path);
    if (!format)
        format = p->facts.format;
    g_auto(picture) fitted = picture_share(p);
    g_autofree void *bytes = nullptr;
    size_t size = 0;
    return check_depth(p, format, path, error) && fit_alpha(&fitted, format, path, error) &&
           vips_succeeded(encode(fitted.vips, format->id, quality, &bytes, &size), error) &&
           write_file(path, bytes, size, error);
}
