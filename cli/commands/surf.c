#include <math.h>

#include "batch.h"
#include "canvas.h"
#include "commands/surf_options.h"
#include "convert.h"
#include "load.h"
#include "npy.h"
#include "outputs.h"

/* A blob's radius is about this share of the side of the filter that finds it. */
constexpr double RADIUS_PER_SIZE = 0.25;

/* More would hide the image. */
constexpr int MOST_DRAWN = 3000;

typedef struct surf_options {
    tc_surf_options surf;
    picture mask; /* empty unless given */
    char **pictures, **descriptors;
} surf_options;

static const column keypoint_columns[] = {
    COLUMN(tc_keypoint, x),         COLUMN(tc_keypoint, y),
    COLUMN(tc_keypoint, size),      COLUMN(tc_keypoint, angle),
    COLUMN(tc_keypoint, response),  COLUMN(tc_keypoint, octave),
    COLUMN(tc_keypoint, laplacian), {0}};

static const layout keypoints_layout = {size_and_count_columns, "keypoints", keypoint_columns,
                                        sizeof(tc_keypoint)};

static void release_host_features(tc_features *features)
{
    tc_features_release(nullptr, features);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tc_features, release_host_features)

static tc_status find_features(tc_context *ctx, const job *j, void *features)
{
    const surf_options *options = j->options;
    return (options->descriptors ? tc_surf_extract : tc_surf_detect)(
        ctx, &j->input.view, options->mask.vips ? &options->mask.view : nullptr, &options->surf,
        features);
}

static bool write_descriptors(const tc_features *features, const char *path, GError **error)
{
    const size_t length = (size_t)features->length;
    g_autofree npy_matrix *matrix = npy_allocate(features->count, length, error);
    if (matrix && features->count > 0)
        memcpy(npy_values(matrix), features->descriptors.buffer.data,
               features->count * length * sizeof(float));
    return matrix && npy_save(matrix, path, error);
}

static bool draw_keypoints(const picture *input, const tc_features *features, const char *path,
                           GError **error)
{
    g_auto(canvas) c = {};
    if (!canvas_open(&c, input, nullptr, 1, error))
        return false;
    const tc_keypoint *keypoints = features->keypoints.buffer.data;
    for (size_t i = 0; i < MIN(features->count, MOST_DRAWN); i++) {
        const tc_keypoint k = keypoints[i];
        const ink colour = k.laplacian > 0 ? INK_YELLOW : INK_CYAN;
        const double radius = k.size * RADIUS_PER_SIZE, angle = k.angle * G_PI / 180;
        draw_circle(&c, colour, k.x, k.y, radius);
        draw_line(&c, colour, k.x, k.y, k.x + radius * cos(angle), k.y + radius * sin(angle));
    }
    return canvas_save(&c, path, error);
}

static bool process(job *j, GError **error)
{
    const surf_options *options = j->options;
    g_auto(tc_features) features = {};
    if (!prepare_for_surf(&j->input, error) ||
        (options->mask.vips && !check_same_size(&j->input, &options->mask, "mask", error)) ||
        !run_operation(j, find_features, &features, error))
        return false;
    report_list(j, features.keypoints.buffer.data, features.count);
    return (!options->descriptors ||
            write_descriptors(&features, options->descriptors[j->index], error)) &&
           (!options->pictures ||
            draw_keypoints(&j->input, &features, options->pictures[j->index], error));
}

static int run(const command *self, char **arguments)
{
    static surf_options options;
    static const char *output, *descriptors, *mask;
    const GOptionEntry own[] = {
        OUTPUT_OPTION(output, "PICTURE", "Draw the keypoints"),
        TEXT_OPTION("descriptors", descriptors, "FILE.npy", "Write a row for each keypoint"),
        TEXT_OPTION("mask", mask, "IMAGE", "Look only where this image is not zero"),
        {0}};
    const settings *given = parse_surf_options(self, arguments, own, &options.surf);
    options.mask = load_companion(mask, given, convert_to_mask);
    plan_picture_and_descriptors(given, output, descriptors, &options.pictures,
                                 &options.descriptors);
    return run_batch(given, &(task){.name = self->name,
                                    .layout = &keypoints_layout,
                                    .options = &options,
                                    .process = process,
                                    .nanoseconds_per_pixel = SURF_NANOSECONDS_PER_PIXEL});
}

const command surf_command = {
    .name = "surf",
    .operands = "IMAGE...",
    .summary = "Find SURF keypoints, and their descriptors",
    .details = "Keypoints come strongest first. The picture shows up to " G_STRINGIFY(
        MOST_DRAWN) ": dark blobs\n"
                    "in yellow, and bright ones in blue.\n"
                    "\nExample:\n"
                    "  tercel surf wall.jpg --csv --descriptors wall.npy -o keypoints.png\n",
    .run = run,
};
