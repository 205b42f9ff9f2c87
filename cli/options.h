/* The command line. A function here that meets a wrong call says so and exits. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "commands.h"
#include "errors.h"

#define MAX_THREADS 256

typedef enum report_style {
    STYLE_TABLE,
    STYLE_CSV,
    STYLE_JSON,
    STYLE_JSON_LINES,
} report_style;

/* What every command is told. It lasts as long as the process. */
typedef struct settings {
    char **inputs; /* as given, or found in a folder that was */
    size_t input_count;
    bool several;       /* whether there are several inputs, or a folder of any number */
    const char *device; /* nullptr to choose one */
    int threads;
    report_style style;
    gint64 max_pixels;
    int page; /* -1 to refuse files of several pages */
    gboolean time;
} settings;

/* Entries of a command's options. Texts are file names to GLib, so that it leaves their bytes. */
#define FLAG_OPTION(name, variable, help) \
    {name, 0, 0, G_OPTION_ARG_NONE, &(variable), help, nullptr}
#define INT_OPTION(name, variable, help) {name, 0, 0, G_OPTION_ARG_INT, &(variable), help, "N"}
#define REAL_OPTION(name, variable, help) {name, 0, 0, G_OPTION_ARG_DOUBLE, &(variable), help, "X"}
#define TEXT_OPTION(name, variable, what, help) \
    {name, 0, 0, G_OPTION_ARG_FILENAME, &(variable), help, what}
#define OUTPUT_OPTION(variable, what, help) \
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &(variable), help, what}

/* `own` ends with {0}. A command with operands needs at least one. */
const settings *parse_options(const command *self, char **arguments, const GOptionEntry *own);

/* Reads "WxH", or "N" for both, each at least `least`. A null text leaves them as they are. */
void parse_size(const char *option, const char *text, int least, int32_t *width, int32_t *height);

/* The position of `text` among `names`, which end with nullptr. A null text gives 0. */
int parse_choice(const char *option, const char *text, const char *const *names);

/* Refuses a value outside least..most, and NaN. */
void require_range(const char *option, double value, double least, double most);

#endif
