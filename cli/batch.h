/* Runs a command over its inputs. Each thread takes the next input and sees it through, from
 * decoding to writing, so that those steps overlap the device's work. Results print in order. */
#ifndef CLI_BATCH_H
#define CLI_BATCH_H

#include "picture.h"
#include "report.h"

typedef struct job {
    size_t index; /* among the inputs */
    picture input;
    const void *options; /* the command's own, shared by all threads */
    const settings *given;

    /* The rest is the batch's. */
    struct batch *batch;
    record_name name;
    GString *record;
    char *timing;
    GError *error;
    bool is_done;
} job;

typedef struct task {
    const char *name;
    const layout *layout;
    const void *options;
    /* Calls run_operation and report_result. A failure may follow a result. */
    bool (*process)(job *j, GError **error);
    /* Roughly what a pixel costs one CPU thread; 0 if a GPU never repays the upload. */
    double nanoseconds_per_pixel;
    bool takes_stream; /* whether the input "-" means frames on stdin */
} task;

/* Returns the exit status. */
int run_batch(const settings *given, const task *work);

static inline bool reads_stream(const settings *given)
{
    return given->input_count == 1 && g_str_equal(given->inputs[0], "-");
}

/* Runs the call into tercel, on a context that is free; with --time, repeatedly. */
typedef tc_status operation(tc_context *ctx, const job *j, void *result);
bool run_operation(job *j, operation *call, void *result, GError **error);

void report_result(job *j, const void *summary, const void *items, size_t count);

/* A result of unknown length, in host memory. Declare one with g_auto(found_list) and {0}. */
typedef struct found_list {
    tc_storage items;
    size_t count;
} found_list;

static inline void found_list_clear(found_list *list)
{
    tc_storage_release(nullptr, &list->items);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(found_list, found_list_clear)

/* The summary of a record that is mostly a list. */
typedef struct size_and_count {
    int64_t width, height;
    size_t count;
} size_and_count;

extern const column size_and_count_columns[];

void report_list(job *j, const void *items, size_t count);

#endif
