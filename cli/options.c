#include "options.h"

#include <math.h>
#include <stdio.h>

#include "formats.h"

constexpr int DEFAULT_MAX_PIXELS = 300000000;

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Adds the folder's visible files that are named like images, in the order of their names. */
static void add_folder(GPtrArray *inputs, const char *folder)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, &error);
    if (!listing)
        give_up("%s", error->message);
    const size_t first = inputs->len;
    for (const char *name; (name = g_dir_read_name(listing));)
        if (name[0] != '.' && format_of_name(name))
            g_ptr_array_add(inputs, g_build_filename(folder, name, nullptr));
    if (inputs->len == first)
        give_up("%s: the folder holds no images", folder);
    qsort(inputs->pdata + first, inputs->len - first, sizeof(char *), compare_names);
}

static void list_inputs(char **operands, settings *given)
{
    GPtrArray *inputs = g_ptr_array_new();
    for (; operands && *operands; operands++) {
        if (g_file_test(*operands, G_FILE_TEST_IS_DIR)) {
            add_folder(inputs, *operands);
            given->several = true;
        } else {
            g_ptr_array_add(inputs, g_strdup(*operands));
        }
    }
    given->several |= inputs->len > 1;
    given->input_count = inputs->len;
    given->inputs = (char **)g_ptr_array_free(inputs, FALSE);
}

/* Leaves the device null for "auto", and opens any other once to see that it is there. */
static void check_device(settings *given)
{
    if (!given->device)
        given->device = g_getenv("TERCEL_DEVICE");
    if (given->device && (!*given->device || g_str_equal(given->device, "auto")))
        given->device = nullptr;
    tc_context *ctx = nullptr;
    const tc_status status = tc_context_create(given->device ? given->device : "cpu", &ctx);
    if (status == TC_ERR_ARGUMENT)
        wrong_call("%s", tc_error_message());
    if (status != TC_OK)
        give_up("%s", tc_error_message());
    tc_context_destroy(ctx);
}

static int default_threads(void)
{
    tc_device_info cpu;
    if (tc_device_describe((tc_device){TC_CPU, 0}, &cpu) != TC_OK)
        wrong_call("%s", tc_error_message());
    return cpu.compute_units;
}

/* GLib's own printing would replace the help's few non-ASCII characters with question marks. */
static void print_as_it_is(const char *text)
{
    fputs(text, stdout);
}

static void parse(const command *self, char **arguments, const GOptionEntry *const *entries)
{
    g_autofree char *program = g_strconcat("tercel ", self->name, nullptr);
    g_set_prgname(program);
    g_set_print_handler(print_as_it_is);
    g_autoptr(GOptionContext) parser = g_option_context_new(nullptr);
    g_option_context_set_summary(parser, self->summary);
    g_option_context_set_description(parser, self->details);
    for (; *entries; entries++)
        g_option_context_add_main_entries(parser, *entries, nullptr);
    g_autoptr(GError) error = nullptr;
    g_auto(GStrv) left = g_strdupv(arguments);
    if (!g_option_context_parse_strv(parser, &left, &error))
        wrong_call("%s", error->message);
    if (!self->operands && left[1])
        wrong_call("%s takes no files", self->name);
}

const settings *parse_options(const command *self, char **arguments, const GOptionEntry *own)
{
    static settings given = {.max_pixels = DEFAULT_MAX_PIXELS, .page = -1};
    given.threads = default_threads();
    gboolean json = FALSE, csv = FALSE;
    g_auto(GStrv) operands = nullptr;
    const GOptionEntry general[] = {
        FLAG_OPTION("json", json, "Print the results as JSON"),
        FLAG_OPTION("csv", csv, "Print the results as CSV"),
        TEXT_OPTION("device", given.device, "NAME", "auto, cpu, cuda[:N] or opencl[:N]"),
        {0}};
    const GOptionEntry for_images[] = {
        INT_OPTION("threads", given.threads, "Use this many CPU threads (default: all)"),
        INT_OPTION("page", given.page, "Read this page of each input, counted from 0"),
        {"max-pixels", 0, 0, G_OPTION_ARG_INT64, &given.max_pixels,
         "Refuse larger images (default: " G_STRINGIFY(DEFAULT_MAX_PIXELS) ")", "N"},
        FLAG_OPTION("time", given.time, "Repeat the operation, and report its device and time"),
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands, nullptr, self->operands},
        {0}};
    parse(self, arguments,
          (const GOptionEntry *[]){own, general, self->operands ? for_images : nullptr, nullptr});

    if (json && csv)
        wrong_call("--json and --csv exclude each other");
    given.style = json ? STYLE_JSON : csv ? STYLE_CSV : STYLE_TABLE;
    require_range("threads", given.threads, 1, MAX_THREADS);
    require_range("max-pixels", (double)given.max_pixels, 1, INFINITY);
    if (given.page != -1)
        require_range("page", given.page, 0, INFINITY);
    if (self->operands && !operands)
        wrong_call("%s needs %s", self->name, self->operands);
    check_device(&given);
    list_inputs(operands, &given);
    return &given;
}

void parse_size(const char *option, const char *text, int least, int32_t *width, int32_t *height)
{
    if (!text)
        return;
    g_auto(GStrv) parts = g_strsplit_set(text, "xX", 2);
    gint64 first = 0, second = 0;
    if (!parts[0] || !g_ascii_string_to_signed(parts[0], 10, least, INT32_MAX, &first, nullptr) ||
        !g_ascii_string_to_signed(parts[parts[1] ? 1 : 0], 10, least, INT32_MAX, &second, nullptr))
        wrong_call("--%s is '%s'; it must be WIDTHxHEIGHT, each from %d to %d", option, text, least,
                   INT32_MAX);
    *width = (int32_t)first;
    *height = (int32_t)second;
}

int parse_choice(const char *option, const char *text, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (!text || g_str_equal(text, names[i]))
            return i;
    g_autofree char *listed = g_strjoinv(", ", (char **)names);
    wrong_call("--%s is '%s'; it must be one of %s", option, text, listed);
}

void require_range(const char *option, double value, double least, double most)
{
    if (isfinite(value) && value >= least && value <= most)
        return;
    if (isinf(most))
        wrong_call("--%s is %g; it must be a number, at least %g", option, value, least);
    wrong_call("--%s is %g; it must be from %g to %g", option, value, least, most);
}
