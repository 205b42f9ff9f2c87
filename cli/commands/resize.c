#include <math.h>

#include "batch.h"
#include "convert.h"
#include "outputs.h"
#include "save.h"

typedef struct resize_options {
    int32_t width, height; /* of --size or --fit */
    bool fits;
    double factor; /* 0 unless given */
    int quality;
    char **outputs;
} resize_options;

typedef struct resized {
    int64_t width, height;
    const char *output;
} resized;

static const column columns[] = {
    COLUMN(resized, width), COLUMN(resized, height), COLUMN(resized, output), {0}};

static tc_resize_options factors_of(const resize_options *options)
{
    return (tc_resize_options){options->factor, options->factor};
}

static bool find_size(const resize_options *options, const tc_image *input, resized *size,
                      GError **error)
{
    const tc_resize_options factors = factors_of(options);
    if (options->factor > 0)
        return succeeded(tc_resize_area_size(input, &factors, &size->width, &size->height), error);
    size->width = options->width;
    size->height = options->height;
    if (options->fits) {
        const double width = (double)input->width, height = (double)input->height;
        const double scale = fmin(fmin(options->width / width, options->height / height), 1);
        size->width = MAX(llround(width * scale), 1);
        size->height = MAX(llround(height * scale), 1);
    }
    return true;
}

static tc_status resize(tc_context *ctx, const job *j, void *output)
{
    const tc_resize_options factors = factors_of(j->options);
    return tc_resize_area(ctx, &j->input.view, &factors, output);
}

/* The value that stands for opaque, or 0 if alpha is the same everywhere and so cannot matter. */
static bool find_opaque(const picture *p, double *opaque, GError **error)
{
    tc_extremes alpha = {};
    if (p->has_alpha && !find_alpha_extremes(p, &alpha, error))
        return false;
    *opaque = alpha.min < alpha.max ? alpha.max : 0;
    return true;
}

/* `weigh` is vips_premultiply or its inverse. */
static bool apply_alpha(picture *p, int (*weigh)(VipsImage *, VipsImage **, ...), double opaque,
                        GError **error)
{
    g_auto(owned_image) weighed = nullptr;
    return opaque <= 0 ||
           (vips_succeeded(weigh(p->vips, &weighed, "max_alpha", opaque, nullptr), error) &&
            picture_compute(p, weighed, error));
}

/* Colours are averaged by their alpha, so that those of transparent pixels do not bleed. */
static bool process(job *j, GError **error)
{
    const resize_options *options = j->options;
    picture *input = &j->input;
    const tc_type stored_type = input->view.type;
    resized result = {.output = options->outputs[j->index]};
    double opaque = 0;
    if (!find_size(options, &input->view, &result, error) ||
        !check_pixels(result.width, result.height, j->given->max_pixels, error) ||
        !find_opaque(input, &opaque, error) || !widen_rare_types(input, error) ||
        !apply_alpha(input, vips_premultiply, opaque, error))
        return false;
    g_auto(picture) output = picture_share(input);
    if (!picture_allocate(&output, result.width, result.height, input->view.channels,
                          input->view.type, error) ||
        !run_operation(j, resize, &output.view, error) ||
        !apply_alpha(&output, vips_unpremultiply, opaque, error) ||
        !convert_type(&output, stored_type, error) ||
        !save_picture(&output, result.output, options->quality, error))
        return false;
    report_result(j, &result, nullptr, 0);
    return true;
}

static int run(const command *self, char **arguments)
{
    static resize_options options = {.quality = DEFAULT_QUALITY};
    static const char *output, *size, *fit, *factor, *format;
    const GOptionEntry own[] = {
        OUTPUT_OPTION(output, "PATH", "The resized file, or a folder for them"),
        TEXT_OPTION("size", size, "WxH", "Resize to exactly this size"),
        TEXT_OPTION("fit", fit, "WxH", "Shrink to fit this box, keeping the proportions"),
        TEXT_OPTION("factor", factor, "X", "Multiply both sides by this"),
        TEXT_OPTION("format", format, "NAME", "In a folder: jpg, png, tif, webp or pnm"),
        INT_OPTION("quality", options.quality, "Of JPEG and WebP, from 1 to 100 (default: 95)"),
        {0}};
    const settings *given = parse_options(self, arguments, own);
    if (!output)
        wrong_call("resize needs -o, to say where the result goes");
    if ((size != nullptr) + (fit != nullptr) + (factor != nullptr) != 1)
        wrong_call("resize needs one of --size, --fit and --factor");
    parse_size("size", size, 1, &options.width, &options.height);
    parse_size("fit", fit, 1, &options.width, &options.height);
    options.fits = fit != nullptr;
    char *end = nullptr;
    options.factor = factor ? g_ascii_strtod(factor, &end) : 0;
    if (factor && (*end || !isfinite(options.factor) || options.factor <= 0))
        wrong_call("--factor is '%s'; it must be a number above 0", factor);
    parse_choice("format", format, (const char *[]){"jpg", "png", "tif", "webp", "pnm", nullptr});
    require_range("quality", options.quality, 1, 100);
    options.outputs = plan_pictures(given, output, format);
    return run_batch(given, &(task){.name = self->name,
                                    .layout = &(layout){.summary = columns},
                                    .options = &options,
                                    .process = process});
}

const command resize_command = {
    .name = "resize",
    .operands = "IMAGE...",
    .summary = "Resize by averaging areas: to a size, by a factor, or to fit a box",
    .details = "Depth, alpha and the colour profile are kept.\n"
               "\nExamples:\n"
               "  tercel resize scan.tif -o small.tif --size 1000x750\n"
               "  tercel resize photos/ -o thumbnails/ --fit 320x320\n",
    .run = run,
};
