#include <math.h>

#include "batch.h"
#include "convert.h"
#include "load.h"

typedef struct moments_options {
    gboolean binary;
    picture mask, intensity; /* each empty unless given */
} moments_options;

#define MOMENT(name) MAKE_COLUMN(#name, tc_region, moments.name, true)
#define HU(number) MAKE_COLUMN("hu" #number, tc_region, moments.hu[(number) - 1], true)
#define SHAPE_COLUMNS                                                                              \
    NAMED_COLUMN("m00", tc_region, moments.m00), COLUMN(tc_region, centroid_x),                    \
        COLUMN(tc_region, centroid_y), COLUMN(tc_region, major_axis),                              \
        COLUMN(tc_region, minor_axis), COLUMN(tc_region, orientation), MOMENT(m10), MOMENT(m01),   \
        MOMENT(m20), MOMENT(m11), MOMENT(m02), MOMENT(m30), MOMENT(m21), MOMENT(m12), MOMENT(m03), \
        MOMENT(mu20), MOMENT(mu11), MOMENT(mu02), MOMENT(mu30), MOMENT(mu21), MOMENT(mu12),        \
        MOMENT(mu03), MOMENT(nu20), MOMENT(nu11), MOMENT(nu02), MOMENT(nu30), MOMENT(nu21),        \
        MOMENT(nu12), MOMENT(nu03), HU(1), HU(2), HU(3), HU(4), HU(5), HU(6), HU(7)

static const column image_columns[] = {SHAPE_COLUMNS, {0}};

static const column region_columns[] = {COLUMN(tc_region, label),
                                        COLUMN(tc_region, area),
                                        DETAIL_COLUMN(tc_region, x),
                                        DETAIL_COLUMN(tc_region, y),
                                        DETAIL_COLUMN(tc_region, width),
                                        DETAIL_COLUMN(tc_region, height),
                                        SHAPE_COLUMNS,
                                        {0}};

static const layout image_layout = {.summary = image_columns};
static const layout region_layout = {size_and_count_columns, "regions", region_columns,
                                     sizeof(tc_region)};

/* ---- A whole image ---- */

static tc_status measure_image(tc_context *ctx, const job *j, void *moments)
{
    const moments_options *options = j->options;
    return tc_moments(ctx, &j->input.view, options->mask.vips ? &options->mask.view : nullptr,
                      &(tc_moments_options){.binary = options->binary}, moments);
}

/* As tc_region defines them. They are NaN for an image of zeros. */
static void find_axes(tc_region *whole)
{
    const tc_moment_set *m = &whole->moments;
    const double xx = m->mu20 / m->m00, xy = m->mu11 / m->m00, yy = m->mu02 / m->m00;
    const double mean = (xx + yy) / 2, spread = hypot((xx - yy) / 2, xy);
    whole->centroid_x = m->m10 / m->m00;
    whole->centroid_y = m->m01 / m->m00;
    whole->major_axis = 4 * sqrt(mean + spread);
    whole->minor_axis = 4 * sqrt(mean < spread ? 0 : mean - spread);
    whole->orientation = atan2(2 * xy, yy - xx) / 2;
}

static bool prepare_weights(picture *p, GError **error)
{
    return convert_to_grey(p, error) && (p->view.type != TC_U32 || widen_rare_types(p, error));
}

static bool process_image(job *j, GError **error)
{
    const moments_options *options = j->options;
    /* A dark colour is not zero, though its grey may be. */
    const bool by_any_channel = options->binary && j->input.view.channels > 1;
    tc_region whole = {};
    if (!(by_any_channel ? convert_to_mask : prepare_weights)(&j->input, error) ||
        (options->mask.vips && !check_same_size(&j->input, &options->mask, "mask", error)) ||
        !run_operation(j, measure_image, &whole.moments, error))
        return false;
    find_axes(&whole);
    report_result(j, &whole, nullptr, 0);
    return true;
}

/* ---- Each label ---- */

static tc_status measure_regions(tc_context *ctx, const job *j, void *result)
{
    const moments_options *options = j->options;
    found_list *regions = result;
    return tc_label_moments(ctx, &j->input.view,
                            options->intensity.vips ? &options->intensity.view : nullptr,
                            &regions->items, &regions->count);
}

static bool prepare_labels(picture *p, GError **error)
{
    if (p->facts.has_palette)
        return FAIL(error, "it is a palette image; save the labels as grey values");
    if (!drop_alpha(p, error))
        return false;
    if (p->view.channels != 1 || p->view.type == TC_F32 || p->view.type == TC_F64)
        return FAIL(error, "it has %d-channel %s pixels, but labels are one channel of integers",
                    p->view.channels, tc_type_name(p->view.type));
    /* Stretching to 8 bits repeats the stored ones. */
    uint8_t *labels = pixels_of(p);
    for (size_t i = 0; p->facts.grey_bits > 0 && p->view.type == TC_U8 && i < value_count(p); i++)
        labels[i] >>= 8 - p->facts.grey_bits;
    return true;
}

static bool process_labels(job *j, GError **error)
{
    const picture *intensity = &((const moments_options *)j->options)->intensity;
    g_auto(found_list) regions = {};
    if (!prepare_labels(&j->input, error) ||
        (intensity->vips && !check_same_size(&j->input, intensity, "intensity image", error)) ||
        !run_operation(j, measure_regions, &regions, error))
        return false;
    report_list(j, regions.items.buffer.data, regions.count);
    return true;
}

static int run(const command *self, char **arguments)
{
    static moments_options options;
    static const char *mask, *intensity;
    gboolean labels = FALSE;
    const GOptionEntry own[] = {
        FLAG_OPTION("binary", options.binary, "Count every pixel that is not zero as 1"),
        TEXT_OPTION("mask", mask, "IMAGE", "Measure only where this image is not zero"),
        FLAG_OPTION("labels", labels, "The inputs are label images: give a row for each label"),
        TEXT_OPTION("intensity", intensity, "IMAGE", "With --labels, weigh pixels by this image"),
        {0}};
    const settings *given = parse_options(self, arguments, own);
    if (labels && (mask || options.binary))
        wrong_call("--labels excludes --mask and --binary");
    if (intensity && !labels)
        wrong_call("--intensity needs --labels");
    options.mask = load_companion(mask, given, convert_to_mask);
    options.intensity = load_companion(intensity, given, prepare_weights);
    return run_batch(given, &(task){.name = self->name,
                                    .layout = labels ? &region_layout : &image_layout,
                                    .options = &options,
                                    .process = labels ? process_labels : process_image});
}

const command moments_command = {
    .name = "moments",
    .operands = "IMAGE...",
    .summary = "Take moments, centroid, axes and Hu's invariants, of an image or of each label",
    .details =
        "Colour is measured as grey. The orientation is in radians from the y axis, towards\n"
        "+x. A table of several rows has the main columns; --csv and --json have them all.\n"
        "\nExamples:\n"
        "  tercel moments shape.png --binary\n"
        "  tercel moments cells.tif --labels --intensity stain.tif --csv\n",
    .run = run,
};
