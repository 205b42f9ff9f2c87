#include "canvas.h"

#include <math.h>

#include "convert.h"
#include "save.h"

/* Larger images are seen reduced, so their lines are wider. */
constexpr int SIDE_PER_PEN = 1500;

static const char *const ink_colours[INK_COUNT] = {[INK_RED] = "#ff3c3c",
                                                   [INK_CYAN] = "#00dcff",
                                                   [INK_YELLOW] = "#ffd200",
                                                   [INK_GREEN] = "#00eb5a"};

static int as_rgb(VipsImage *in, VipsImage **out)
{
    VipsImage *thrice[] = {in, in, in};
    return vips_bandjoin(thrice, out, in->Bands == 1 ? 3 : 1, nullptr);
}

static bool to_rgb(const picture *in, VipsImage **out, GError **error)
{
    g_auto(picture) shown = picture_share(in);
    return convert_to_8_bits(&shown, error) && vips_succeeded(as_rgb(shown.vips, out), error);
}

static bool side_by_side(const picture *left, const picture *right, VipsImage **out, GError **error)
{
    g_auto(owned_image) first = nullptr, second = nullptr;
    return to_rgb(left, &first, error) && to_rgb(right, &second, error) &&
           vips_succeeded(
               vips_join(first, second, out, VIPS_DIRECTION_HORIZONTAL, "expand", TRUE, nullptr),
               error);
}

bool canvas_open(canvas *c, const picture *left, const picture *right, int weight, GError **error)
{
    for (int i = 0; i < INK_COUNT; i++)
        c->paths[i] = g_string_new(nullptr);
    if (!(right ? side_by_side(left, right, &c->background, error)
                : to_rgb(left, &c->background, error)))
        return false;
    const double side = sqrt((double)c->background->Xsize * c->background->Ysize);
    c->pen = weight * fmax(round(side / SIDE_PER_PEN), 1);
    return true;
}

void canvas_clear(canvas *c)
{
    g_clear_object(&c->background);
    for (int i = 0; i < INK_COUNT && c->paths[i]; i++)
        g_string_free(c->paths[i], TRUE);
}

void draw_line(canvas *c, ink colour, double x0, double y0, double x1, double y1)
{
    g_string_append_printf(c->paths[colour], "M%.1f %.1fL%.1f %.1f", x0, y0, x1, y1);
}

void draw_circle(canvas *c, ink colour, double x, double y, double radius)
{
    g_string_append_printf(c->paths[colour], "M%.1f %.1f", x - radius, y);
    for (int side = 1; side >= -1; side -= 2)
        g_string_append_printf(c->paths[colour], "A%.1f %.1f 0 0 0 %.1f %.1f", radius, radius,
                               x + side * radius, y);
}

/* The line lies inside the box, so it shows at the image's edge too. */
void draw_box(canvas *c, ink colour, const tc_box *box)
{
    const double inset = (c->pen - 1) / 2;
    g_string_append_printf(c->paths[colour], "M%.1f %.1fh%.1fv%.1fH%.1fz", box->x + inset,
                           box->y + inset, box->width - c->pen, box->height - c->pen,
                           box->x + inset);
}

static GString *svg_of(const canvas *c)
{
    GString *svg = g_string_new(nullptr);
    g_string_printf(svg,
                    "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d'>"
                    "<g transform='translate(0.5 0.5)' fill='none' stroke-width='%g'>",
                    c->background->Xsize, c->background->Ysize, c->pen);
    for (int i = 0; i < INK_COUNT; i++)
        g_string_append_printf(svg, "<path stroke='%s' d='%s'/>", ink_colours[i], c->paths[i]->str);
    return g_string_append(svg, "</g></svg>");
}

bool canvas_save(const canvas *c, const char *path, GError **error)
{
    g_autoptr(GString) svg = svg_of(c);
    g_auto(owned_image) shapes = nullptr, colours = nullptr, cover = nullptr, blended = nullptr;
    g_auto(picture) drawn = {};
    return vips_succeeded(
               vips_svgload_buffer(svg->str, svg->len, &shapes, "unlimited", TRUE, "access",
                                   VIPS_ACCESS_SEQUENTIAL, nullptr) ||
                   vips_extract_band(shapes, &colours, 0, "n", 3, nullptr) ||
                   vips_extract_band(shapes, &cover, 3, nullptr) ||
                   vips_ifthenelse(cover, colours, c->background, &blended, "blend", TRUE, nullptr),
               error) &&
           picture_compute(&drawn, blended, error) &&
           save_picture(&drawn, path, DEFAULT_QUALITY, error);
}
