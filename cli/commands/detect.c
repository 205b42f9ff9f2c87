#include <math.h>

#include "batch.h"
#include "canvas.h"
#include "convert.h"
#include "outputs.h"

constexpr int NANOSECONDS_PER_PIXEL = 60;
constexpr int BOX_WEIGHT = 2;

typedef struct detect_options {
    tc_hog *hog;
    tc_hog_search search;
    char **pictures;
} detect_options;

static const column box_columns[] = {COLUMN(tc_box, x),     COLUMN(tc_box, y),
                                     COLUMN(tc_box, width), COLUMN(tc_box, height),
                                     COLUMN(tc_box, score), {0}};

static const layout boxes_layout = {size_and_count_columns, "boxes", box_columns, sizeof(tc_box)};

static tc_status detect(tc_context *ctx, const job *j, void *result)
{
    const detect_options *options = j->options;
    found_list *boxes = result;
    return tc_hog_detect(ctx, options->hog, &j->input.view, &options->search, &boxes->items,
                         &boxes->count);
}

static bool draw_boxes(const picture *input, const found_list *found, const char *path,
                       GError **error)
{
    g_auto(canvas) c = {};
    if (!canvas_open(&c, input, nullptr, BOX_WEIGHT, error))
        return false;
    const tc_box *boxes = found->items.buffer.data;
    for (size_t i = 0; i < found->count; i++)
        draw_box(&c, INK_GREEN, &boxes[i]);
    return canvas_save(&c, path, error);
}

static bool process(job *j, GError **error)
{
    const detect_options *options = j->options;
    g_auto(found_list) boxes = {};
    if (!convert_to_8_bits(&j->input, error) || !run_operation(j, detect, &boxes, error))
        return false;
    report_list(j, boxes.items.buffer.data, boxes.count);
    return !options->pictures || draw_boxes(&j->input, &boxes, options->pictures[j->index], error);
}

static tc_hog *open_detector(const char *name)
{
    tc_hog *hog = nullptr;
    const bool is_daimler = g_strcmp0(name, "daimler") == 0;
    if (!name || is_daimler || g_str_equal(name, "people")) {
        if (tc_hog_create_people(is_daimler ? TC_HOG_PEOPLE_DAIMLER : TC_HOG_PEOPLE_DEFAULT,
                                 &hog) != TC_OK)
            give_up("%s", tc_error_message());
        return hog;
    }
    size_t weights = 0;
    if (tc_hog_load(name, nullptr, &hog) != TC_OK)
        give_up("%s", tc_error_message());
    if (!tc_hog_weights(hog, &weights))
        give_up("%s: the file holds no detector's weights", name);
    protect_input(name);
    return hog;
}

static int run(const command *self, char **arguments)
{
    static const char *const group_names[] = {"clusters", "mean-shift", "suppress", "none",
                                              nullptr};
    static const tc_grouping_method methods[] = {TC_GROUP_CLUSTERS, TC_GROUP_MEAN_SHIFT,
                                                 TC_GROUP_SUPPRESS, TC_GROUP_NONE};
    static detect_options options;
    static const char *output, *detector, *stride, *padding, *group;
    tc_hog_search *search = &options.search;
    *search = tc_hog_search_defaults();
    gboolean trim = FALSE;
    const GOptionEntry own[] = {
        OUTPUT_OPTION(output, "PICTURE", "Draw the boxes"),
        TEXT_OPTION("detector", detector, "NAME",
                    "people (default), daimler, or OpenCV's HOG file"),
        REAL_OPTION("threshold", search->threshold, "The least score of a hit (default: 0)"),
        REAL_OPTION("scale", search->scale, "From one size to the next (default: 1.05)"),
        TEXT_OPTION("stride", stride, "WxH", "From one window to the next (default: 8x8)"),
        TEXT_OPTION("padding", padding, "WxH", "Mirror this much around the image (default: 0)"),
        TEXT_OPTION("group", group, "HOW", "clusters (default), mean-shift, suppress or none"),
        REAL_OPTION("group-threshold", search->grouping.threshold,
                    "Drop clusters of so few hits (default: 2)"),
        FLAG_OPTION("trim", trim, "Take the window's margin off each box"),
        {0}};
    const settings *given = parse_options(self, arguments, own);
    require_range("threshold", search->threshold, -FLT_MAX, FLT_MAX);
    require_range("scale", search->scale, 1, INFINITY);
    require_range("group-threshold", search->grouping.threshold, 0, INFINITY);
    parse_size("stride", stride, 1, &search->scan.stride.width, &search->scan.stride.height);
    parse_size("padding", padding, 0, &search->scan.padding.width, &search->scan.padding.height);
    search->grouping.method = methods[parse_choice("group", group, group_names)];
    search->scan.order = TC_RGB;
    search->trim = trim;
    if (output && reads_stream(given))
        wrong_call("-o draws on files, not on a stream");
    options.hog = open_detector(detector);
    options.pictures = plan_pictures(given, output, "png");
    return run_batch(given, &(task){.name = self->name,
                                    .layout = &boxes_layout,
                                    .options = &options,
                                    .process = process,
                                    .nanoseconds_per_pixel = NANOSECONDS_PER_PIXEL,
                                    .takes_stream = true});
}

const command detect_command = {
    .name = "detect",
    .operands = "IMAGE...",
    .summary = "Find people, or what a HOG detector of your own was trained on",
    .details =
        "The input - reads PPM or PGM frames from stdin, and prints a line of JSON for each.\n"
        "\nExamples:\n"
        "  tercel detect street.jpg -o people.png\n"
        "  ffmpeg -v error -i walk.mp4 -f image2pipe -c:v ppm - | tercel detect -\n",
    .run = run,
};
