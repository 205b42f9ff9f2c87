#include <math.h>

#include "batch.h"
#include "canvas.h"
#include "commands/surf_options.h"
#include "load.h"
#include "outputs.h"
#include "save.h"

/* More would hide the images. */
constexpr int MOST_MARKS = 1500;
constexpr int MOST_LINES = 60;
constexpr double MARK_RADIUS = 2.5;

/* A position that lies outside any image. */
constexpr float OUTSIDE = -100.0f;

typedef struct register_options {
    tc_register_options library;
    const char *reference_name;
    picture reference;
    char **pictures, **warps;
} register_options;

typedef struct outcome {
    const char *reference, *model;
    tc_registration found;
} outcome;

static const column columns[] = {COLUMN(outcome, reference),
                                 COLUMN(outcome, model),
                                 NAMED_COLUMN("found", outcome, found.transform.found),
                                 NAMED_COLUMN("matches", outcome, found.matches),
                                 NAMED_COLUMN("inliers", outcome, found.transform.inliers),
                                 NAMED_COLUMN("residual", outcome, found.transform.residual),
                                 NAMED_COLUMN("matrix", outcome, found.transform.matrix),
                                 {0}};

typedef struct registering {
    const picture *image;
    tc_registration *found;
    tc_storage *matches;
} registering;

static tc_status register_pair(tc_context *ctx, const job *j, void *result)
{
    const register_options *options = j->options;
    const registering *r = result;
    return tc_register(ctx, &options->reference.view, &r->image->view, &options->library, r->found,
                       r->matches);
}

/* Marks an even share of the matches in both images, and joins a share of the inliers. */
static bool draw_matches(const picture *a, const registering *r, const char *path, GError **error)
{
    g_auto(canvas) c = {};
    if (!canvas_open(&c, a, r->image, 1, error))
        return false;
    const tc_correspondence *matches = r->matches->buffer.data;
    const size_t inliers_per_line = r->found->transform.inliers / MOST_LINES + 1;
    const size_t matches_per_mark = r->found->matches / MOST_MARKS + 1;
    size_t inliers = 0;
    for (size_t i = 0; i < r->found->matches; i++) {
        const tc_correspondence m = matches[i];
        const double right_x = m.b[0] + (double)a->view.width;
        const bool is_joined = m.inlier && inliers++ % inliers_per_line == 0;
        if (is_joined)
            draw_line(&c, INK_GREEN, m.a[0], m.a[1], right_x, m.b[1]);
        if (is_joined || i % matches_per_mark == 0) {
            draw_circle(&c, m.inlier ? INK_GREEN : INK_RED, m.a[0], m.a[1], MARK_RADIUS);
            draw_circle(&c, m.inlier ? INK_GREEN : INK_RED, right_x, m.b[1], MARK_RADIUS);
        }
    }
    return canvas_save(&c, path, error);
}

/* The sign of w where the reference sees the plane. Beyond the horizon it has the other. */
static double visible_side(const registering *r)
{
    const double *last_row = r->found->transform.matrix[2];
    const tc_correspondence *m = r->matches->buffer.data;
    while (!m->inlier)
        m++;
    return last_row[0] * m->a[0] + last_row[1] * m->a[1] + last_row[2];
}

/* Where in the image each pixel of the reference lies. */
static void fill_positions(const registering *r, picture *positions)
{
    double (*h)[3] = r->found->transform.matrix;
    const double side = visible_side(r);
    float *next = pixels_of(positions);
    for (int y = 0; y < positions->view.height; y++) {
        for (int x = 0; x < positions->view.width; x++) {
            const double w = h[2][0] * x + h[2][1] * y + h[2][2];
            for (int axis = 0; axis < 2; axis++) {
                const double position = (h[axis][0] * x + h[axis][1] * y + h[axis][2]) / w;
                *next++ = w * side > 0 ? (float)CLAMP(position, OUTSIDE, VIPS_MAX_COORD) : OUTSIDE;
            }
        }
    }
}

/* Bilinear, at the image's own depth; black where it does not reach. */
static bool write_warped(const job *j, const registering *r, GError **error)
{
    const register_options *options = j->options;
    const tc_image *frame = &options->reference.view;
    g_auto(picture) positions = {};
    if (!picture_allocate(&positions, frame->width, frame->height, 2, TC_F32, error))
        return false;
    fill_positions(r, &positions);
    g_auto(owned_image) mapped = nullptr;
    g_auto(picture) warped = picture_share(&j->input);
    return vips_succeeded(vips_mapim(j->input.vips, &mapped, positions.vips, nullptr), error) &&
           picture_compute(&warped, mapped, error) &&
           save_picture(&warped, options->warps[j->index], DEFAULT_QUALITY, error);
}

static bool process(job *j, GError **error)
{
    const register_options *options = j->options;
    g_auto(picture) image = picture_share(&j->input);
    g_auto(found_list) matches = {};
    outcome result = {.reference = options->reference_name,
                      .model = tc_model_name(options->library.estimate.model)};
    registering r = {&image, &result.found, &matches.items};
    if (!prepare_for_surf(&image, error) || !run_operation(j, register_pair, &r, error))
        return false;
    tc_transform *transform = &result.found.transform;
    if (!transform->found)
        transform->residual = transform->matrix[0][0] = NAN;
    report_result(j, &result, nullptr, 0);
    if (options->pictures &&
        !draw_matches(&options->reference, &r, options->pictures[j->index], error))
        return false;
    if (!transform->found)
        return FAIL(error, "no match with %s", options->reference_name);
    return !options->warps || write_warped(j, &r, error);
}

static int run(const command *self, char **arguments)
{
    static register_options options;
    static const char *output, *warp, *model;
    tc_register_options *library = &options.library;
    *library = tc_register_defaults();
    gboolean cross_check = FALSE;
    int seed = 0;
    const GOptionEntry own[] = {
        OUTPUT_OPTION(output, "PICTURE", "Draw the matches"),
        TEXT_OPTION("warp", warp, "FILE", "Write the image warped onto the reference"),
        TEXT_OPTION("model", model, "NAME",
                    "translation, rigid, similarity, affine or homography (default)"),
        REAL_OPTION("tolerance", library->estimate.threshold,
                    "How many pixels an inlier may be off (default: 3)"),
        REAL_OPTION("ratio", library->match.ratio,
                    "Of a match's distance to the next best (default: 0.75)"),
        FLAG_OPTION("cross-check", cross_check, "Keep only matches that hold both ways"),
        INT_OPTION("seed", seed, "Of the random samples (default: 0)"),
        {0}};
    const settings *all = parse_surf_options(self, arguments, own, &library->surf);
    if (all->input_count < 2)
        wrong_call("register needs %s", self->operands);
    if (model && tc_model_from_name(model, &library->estimate.model) != TC_OK)
        wrong_call("--%s", tc_error_message());
    require_range("tolerance", library->estimate.threshold, 0.001, INFINITY);
    require_range("ratio", library->match.ratio, 0, 1);
    library->match.cross_check = cross_check;
    library->estimate.seed = (uint64_t)seed;

    settings given = *all;
    options.reference_name = *given.inputs++;
    given.several = --given.input_count > 1;
    options.reference = load_companion(options.reference_name, &given, prepare_for_surf);
    options.pictures = plan_pictures(&given, output, "png");
    options.warps = plan_pictures(&given, warp, nullptr);
    return run_batch(&given, &(task){.name = self->name,
                                     .layout = &(layout){.summary = columns},
                                     .options = &options,
                                     .process = process,
                                     .nanoseconds_per_pixel = 2 * SURF_NANOSECONDS_PER_PIXEL});
}

const command register_command = {
    .name = "register",
    .operands = "REFERENCE IMAGE...",
    .summary = "Find the transform from one image to another",
    .details =
        "The matrix takes a pixel (x, y, 1) of the reference to its place in the image. With\n"
        "no match, the exit status is 1. The picture shows inliers green and outliers red.\n"
        "\nExamples:\n"
        "  tercel register left.jpg right.jpg -o matches.png\n"
        "  tercel register first.tif later/ --model rigid --warp aligned/\n",
    .run = run,
};
