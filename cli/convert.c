#include "convert.h"

#include <inttypes.h>
#include <math.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(tc_context, tc_context_destroy)

static bool open_one_thread(tc_context **ctx, GError **error)
{
    return succeeded(tc_context_create("cpu", ctx), error) &&
           succeeded(tc_context_set_threads(*ctx, 1), error);
}

static bool is_float(tc_type type)
{
    return type == TC_F32 || type == TC_F64;
}

/* Without a profile, each ink takes its share of the light, as other programs assume. */
static int cmyk_by_inks(VipsImage *in, VipsImage **out)
{
    const double white = in->BandFmt == VIPS_FORMAT_USHORT ? UINT16_MAX : UINT8_MAX;
    g_auto(owned_image) light = nullptr, colour = nullptr, black = nullptr, product = nullptr,
                        scaled = nullptr, rgb = nullptr;
    return vips_invert(in, &light, nullptr) ||
           vips_extract_band(light, &colour, 0, "n", 3, nullptr) ||
           vips_extract_band(light, &black, 3, nullptr) ||
           vips_multiply(colour, black, &product, nullptr) ||
           vips_linear1(product, &scaled, 1 / white, 0.5, nullptr) ||
           vips_cast(scaled, &rgb, in->BandFmt, nullptr) ||
           vips_copy(rgb, out, "interpretation", VIPS_INTERPRETATION_RGB, nullptr);
}

int as_grey_or_rgb(VipsImage *in, VipsImage **out)
{
    if (in->Type == VIPS_INTERPRETATION_LAB || in->Type == VIPS_INTERPRETATION_LABS ||
        in->Type == VIPS_INTERPRETATION_LABQ)
        return vips_colourspace(in, out, VIPS_INTERPRETATION_sRGB, nullptr);
    if (in->Type != VIPS_INTERPRETATION_CMYK) {
        *out = g_object_ref(in);
        return 0;
    }
    if (!vips_image_get_typeof(in, VIPS_META_ICC_NAME))
        return cmyk_by_inks(in, out);
    const int depth = in->BandFmt == VIPS_FORMAT_USHORT ? 16 : 8;
    return vips_icc_transform(in, out, "srgb", "embedded", TRUE, "depth", depth, nullptr);
}

bool convert_type(picture *p, tc_type type, GError **error)
{
    if (p->view.type == type)
        return true;
    g_auto(owned_image) rounded = nullptr, cast = nullptr;
    const bool rounds = is_float(p->view.type) && !is_float(type);
    return vips_succeeded(
               (rounds && vips_rint(p->vips, &rounded, nullptr)) ||
                   vips_cast(rounds ? rounded : p->vips, &cast, vips_format_of(type), nullptr),
               error) &&
           picture_compute(p, cast, error);
}

static bool keep_channels(picture *p, int first, int count, GError **error)
{
    g_auto(owned_image) kept = nullptr;
    p->has_alpha = false;
    return vips_succeeded(vips_extract_band(p->vips, &kept, first, "n", count, nullptr), error) &&
           picture_compute(p, kept, error);
}

bool drop_alpha(picture *p, GError **error)
{
    return !p->has_alpha || keep_channels(p, 0, p->view.channels - 1, error);
}

bool widen_rare_types(picture *p, GError **error)
{
    const tc_type type = p->view.type;
    return (type != TC_S8 && type != TC_U32 && type != TC_S32) || convert_type(p, TC_F64, error);
}

static bool check_grey_or_colour(const picture *p, GError **error)
{
    return p->view.channels == 1 || p->view.channels == 3 ||
           FAIL(error, "it has %d channels, so is neither grey nor colour", p->view.channels);
}

bool convert_to_grey(picture *p, GError **error)
{
    if (!drop_alpha(p, error) || !check_grey_or_colour(p, error))
        return false;
    if (p->view.channels == 1)
        return true;
    if (p->view.type != TC_U8 && p->view.type != TC_U16 && !convert_type(p, TC_F32, error))
        return false;
    g_auto(picture) colour = picture_share(p);
    g_autoptr(tc_context) ctx = nullptr;
    return open_one_thread(&ctx, error) &&
           picture_allocate(p, p->view.width, p->view.height, 1, p->view.type, error) &&
           succeeded(tc_grey(ctx, &colour.view, TC_RGB, &p->view), error);
}

bool convert_to_mask(picture *p, GError **error)
{
    g_auto(owned_image) set = nullptr, any = nullptr;
    return drop_alpha(p, error) &&
           vips_succeeded(vips_notequal_const1(p->vips, &set, 0, nullptr) ||
                              vips_bandor(set, &any, nullptr),
                          error) &&
           picture_compute(p, any, error);
}

bool find_extremes(const tc_image *image, tc_extremes *extremes, GError **error)
{
    g_autoptr(tc_context) ctx = nullptr;
    return open_one_thread(&ctx, error) &&
           succeeded(tc_min_max(ctx, image, nullptr, extremes), error);
}

bool find_alpha_extremes(const picture *p, tc_extremes *extremes, GError **error)
{
    g_auto(picture) alpha = picture_share(p);
    return keep_channels(&alpha, p->view.channels - 1, 1, error) &&
           widen_rare_types(&alpha, error) && find_extremes(&alpha.view, extremes, error);
}

static double white_for(double span, tc_type type)
{
    if (is_float(type) && span <= 1)
        return 1;
    for (int bits = 8; bits <= 16; bits += 2)
        if (span < 1 << bits)
            return (1 << bits) - 1;
    return span;
}

bool convert_to_8_bits(picture *p, GError **error)
{
    if (!drop_alpha(p, error) || !check_grey_or_colour(p, error))
        return false;
    if (p->view.type == TC_U8)
        return true;
    tc_extremes extremes;
    if (!widen_rare_types(p, error) || !find_extremes(&p->view, &extremes, error))
        return false;
    const double black = fmin(extremes.min, 0);
    if (!isfinite(extremes.max - black))
        return FAIL(error, "it holds infinite values");
    const double scale = UINT8_MAX / white_for(extremes.max - black, p->view.type);
    g_auto(owned_image) scaled = nullptr;
    return vips_succeeded(
               vips_linear1(p->vips, &scaled, scale, 0.5 - black * scale, "uchar", TRUE, nullptr),
               error) &&
           picture_compute(p, scaled, error);
}

bool check_same_size(const picture *input, const picture *other, const char *what, GError **error)
{
    const tc_image *a = &input->view, *b = &other->view;
    return (a->width == b->width && a->height == b->height) ||
           FAIL(error, "it is %" PRId64 " x %" PRId64 ", but the %s is %" PRId64 " x %" PRId64,
                a->width, a->height, what, b->width, b->height);
}
