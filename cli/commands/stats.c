#include <math.h>

#include "batch.h"
#include "convert.h"
#include "load.h"

typedef struct stats_options {
    picture mask, subtrahend; /* each empty unless given */
} stats_options;

typedef struct stats {
    int64_t width, height;
    int32_t channels;
    const char *type;
    tc_extremes extremes;
    double l1, l2, inf;
} stats;

static const column columns[] = {DETAIL_COLUMN(stats, width),
                                 DETAIL_COLUMN(stats, height),
                                 DETAIL_COLUMN(stats, channels),
                                 DETAIL_COLUMN(stats, type),
                                 NAMED_COLUMN("min", stats, extremes.min),
                                 NAMED_COLUMN("min_x", stats, extremes.min_x),
                                 NAMED_COLUMN("min_y", stats, extremes.min_y),
                                 NAMED_COLUMN("max", stats, extremes.max),
                                 NAMED_COLUMN("max_x", stats, extremes.max_x),
                                 NAMED_COLUMN("max_y", stats, extremes.max_y),
                                 NAMED_COLUMN("norm_l1", stats, l1),
                                 NAMED_COLUMN("norm_l2", stats, l2),
                                 NAMED_COLUMN("norm_inf", stats, inf),
                                 {0}};

static tc_status measure(tc_context *ctx, const job *j, void *result)
{
    const stats_options *options = j->options;
    const tc_image *image = &j->input.view,
                   *mask = options->mask.vips ? &options->mask.view : nullptr;
    stats *found = result;
    static const tc_norm_options kinds[] = {
        {.kind = TC_NORM_L1}, {.kind = TC_NORM_L2}, {.kind = TC_NORM_INF}};
    double *norms[] = {&found->l1, &found->l2, &found->inf};
    tc_status status = tc_min_max(ctx, image, mask, &found->extremes);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds) && status == TC_OK; i++)
        status = tc_norm(ctx, image, nullptr, mask, &kinds[i], norms[i]);
    return status;
}

/* libvips widens the type, so that the difference neither wraps nor saturates. */
static bool subtract(picture *input, const picture *other, GError **error)
{
    if (input->view.channels != other->view.channels)
        return FAIL(error, "it has %d channels, but the image to subtract has %d",
                    input->view.channels, other->view.channels);
    g_auto(owned_image) difference = nullptr;
    return check_same_size(input, other, "image to subtract", error) &&
           vips_succeeded(vips_subtract(input->vips, other->vips, &difference, nullptr), error) &&
           picture_compute(input, difference, error);
}

static bool process(job *j, GError **error)
{
    const stats_options *options = j->options;
    picture *input = &j->input;
    if (!drop_alpha(input, error))
        return false;
    stats found = {.width = input->view.width,
                   .height = input->view.height,
                   .channels = input->view.channels,
                   .type = tc_type_name(input->view.type)};
    if (!widen_rare_types(input, error) ||
        (options->subtrahend.vips && !subtract(input, &options->subtrahend, error)) ||
        (options->mask.vips && !check_same_size(input, &options->mask, "mask", error)) ||
        !run_operation(j, measure, &found, error))
        return false;
    if (found.extremes.min_x < 0)
        found.extremes.min = found.extremes.max = NAN;
    report_result(j, &found, nullptr, 0);
    return true;
}

static bool prepare_subtrahend(picture *p, GError **error)
{
    return drop_alpha(p, error) && widen_rare_types(p, error);
}

static int run(const command *self, char **arguments)
{
    static const char *mask, *minus;
    const GOptionEntry own[] = {
        TEXT_OPTION("mask", mask, "IMAGE", "Measure only where this image is not zero"),
        TEXT_OPTION("minus", minus, "IMAGE", "Measure the difference from this image"),
        {0}};
    const settings *given = parse_options(self, arguments, own);
    static stats_options options;
    options.mask = load_companion(mask, given, convert_to_mask);
    options.subtrahend = load_companion(minus, given, prepare_subtrahend);
    return run_batch(given, &(task){.name = self->name,
                                    .layout = &(layout){.summary = columns},
                                    .options = &options,
                                    .process = process});
}

const command stats_command = {
    .name = "stats",
    .operands = "IMAGE...",
    .summary = "Find the least and greatest values with their positions, and the norms",
    .details = "The colour channels are measured together, and alpha is left out.\n"
               "\nExamples:\n"
               "  tercel stats scans/ --mask tissue.png --csv\n"
               "  tercel stats after.tif --minus before.tif\n",
    .run = run,
};
