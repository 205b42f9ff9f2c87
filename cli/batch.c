#include "batch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "frames.h"
#include "load.h"
#include "outputs.h"

/* Opening a GPU, and closing it, takes about this long. */
constexpr double GPU_START_SECONDS = 0.4;

/* One context uploads while the other computes; more would only take memory. */
constexpr int GPU_CONTEXTS = 2;

/* Headers that are read to judge the size of the whole job. */
constexpr int SAMPLED_INPUTS = 8;

/* Fewer threads take images at once if they would hold more pixels than this. */
constexpr double PIXELS_AT_ONCE = 400e6;

/* How far the threads may run ahead of a slow input, whose successors' records have to wait. */
constexpr int WAITING_JOBS_PER_WORKER = 4;

constexpr int TIMING_MICROSECONDS = 200000;
constexpr int MIN_TIMINGS = 3;
constexpr int MAX_TIMINGS = 101;
constexpr int PROGRESS_MICROSECONDS = 100000;

typedef struct batch {
    const settings *given;
    const task *work;
    bool is_stream;
    GAsyncQueue *contexts;

    GMutex taking; /* guards stdin, and these: */
    size_t taken;
    bool is_exhausted;

    GMutex printing; /* guards stdout, stderr, and these: */
    GCond has_printed;
    job *jobs; /* a ring */
    size_t job_capacity, printed, failures;
    report report;
    bool is_abandoned, wants_progress, shows_progress;
    gint64 next_progress;
} batch;

/* ---- For commands ---- */

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static tc_status time_operation(tc_context *ctx, job *j, operation *call, void *result)
{
    double times[MAX_TIMINGS];
    size_t count = 0;
    const gint64 deadline = g_get_monotonic_time() + TIMING_MICROSECONDS;
    while (count < MIN_TIMINGS || (count < MAX_TIMINGS && g_get_monotonic_time() < deadline)) {
        const gint64 start = g_get_monotonic_time();
        const tc_status status = call(ctx, j, result);
        if (status != TC_OK)
            return status;
        times[count++] = (double)(g_get_monotonic_time() - start) / 1000;
    }
    qsort(times, count, sizeof *times, compare_times);
    tc_device_info device;
    const tc_status status = tc_device_describe(tc_context_device(ctx), &device);
    if (status == TC_OK)
        j->timing = g_strdup_printf("%s takes %.3f ms on %s (%s)", j->batch->work->name,
                                    times[count / 2], device.id, device.name);
    return status;
}

bool run_operation(job *j, operation *call, void *result, GError **error)
{
    tc_context *ctx = g_async_queue_pop(j->batch->contexts);
    tc_status status = call(ctx, j, result);
    if (status == TC_OK && j->given->time && !j->timing)
        status = time_operation(ctx, j, call, result);
    g_async_queue_push(j->batch->contexts, ctx);
    return succeeded(status, error);
}

void report_result(job *j, const void *summary, const void *items, size_t count)
{
    j->record = g_string_new(nullptr);
    format_record(&j->batch->report, j->name, summary, items, count, j->record);
}

const column size_and_count_columns[] = {COLUMN(size_and_count, width),
                                         COLUMN(size_and_count, height),
                                         COLUMN(size_and_count, count),
                                         {0}};

void report_list(job *j, const void *items, size_t count)
{
    const size_and_count summary = {j->input.view.width, j->input.view.height, count};
    report_result(j, &summary, items, count);
}

/* ---- Printing ---- */

static void hide_progress(batch *b)
{
    if (b->shows_progress)
        fputs("\r\033[K", stderr);
    b->shows_progress = false;
}

static void show_progress(batch *b)
{
    if (!b->wants_progress || (b->shows_progress && g_get_monotonic_time() < b->next_progress))
        return;
    if (b->is_stream)
        fprintf(stderr, "\r%zu frames", b->printed);
    else
        fprintf(stderr, "\r%zu of %zu", b->printed, b->given->input_count);
    b->shows_progress = true;
    b->next_progress = g_get_monotonic_time() + PROGRESS_MICROSECONDS;
}

static void say_about(batch *b, const job *j, const char *message)
{
    hide_progress(b);
    if (j->name.text)
        say("%s: %s", j->name.text, message);
    else
        say("frame %" PRId64 ": %s", j->name.number, message);
}

static void print_job(batch *b, job *j)
{
    if (j->error && !j->record) {
        j->record = g_string_new(nullptr);
        format_failure(&b->report, j->name, j->error->message, j->record);
    }
    if (isatty(STDOUT_FILENO))
        hide_progress(b);
    if (j->record->len > 0 || !j->error)
        print_record(&b->report, j->record);
    b->is_abandoned = !flush_results();
    if (j->timing)
        say_about(b, j, j->timing);
    if (j->error)
        say_about(b, j, j->error->message);
    b->failures += j->error != nullptr;
    g_string_free(j->record, TRUE);
    g_free(j->timing);
    g_clear_error(&j->error);
    j->is_done = false;
}

/* Prints every job whose turn has come. */
static void finish_job(batch *b, job *j)
{
    g_mutex_lock(&b->printing);
    j->is_done = true;
    for (; b->jobs[b->printed % b->job_capacity].is_done; b->printed++)
        print_job(b, &b->jobs[b->printed % b->job_capacity]);
    show_progress(b);
    g_cond_broadcast(&b->has_printed);
    g_mutex_unlock(&b->printing);
}

/* ---- Working ---- */

/* Waits for a place in the ring. nullptr if nobody reads the results any more. */
static job *start_job(batch *b)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&b->printing);
    while (b->taken - b->printed == b->job_capacity)
        g_cond_wait(&b->has_printed, &b->printing);
    if (b->is_abandoned)
        return nullptr;
    const size_t index = b->taken++;
    job *j = &b->jobs[index % b->job_capacity];
    *j = (job){.index = index,
               .options = b->work->options,
               .given = b->given,
               .batch = b,
               .name = {b->is_stream ? nullptr : b->given->inputs[index], (int64_t)index}};
    return j;
}

/* A frame is read here, in its turn. Nothing can follow one that is damaged. */
static job *take_job(batch *b)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&b->taking);
    if (!b->is_exhausted)
        b->is_exhausted = b->is_stream ? !has_next_frame(stdin) : b->taken == b->given->input_count;
    job *j = b->is_exhausted ? nullptr : start_job(b);
    if (j && b->is_stream)
        b->is_exhausted = !load_frame(stdin, b->given, &j->input, &j->error);
    return j;
}

static void *work_through(void *argument)
{
    batch *b = argument;
    for (job *j; (j = take_job(b));) {
        if (!b->is_stream)
            load_picture(j->name.text, b->given, &j->input, &j->error);
        if (!j->error)
            b->work->process(j, &j->error);
        picture_clear(&j->input);
        finish_job(b, j);
    }
    return nullptr;
}

/* ---- Planning ---- */

static double typical_pixels(const settings *given)
{
    const size_t samples = MIN(given->input_count, SAMPLED_INPUTS);
    double sum = 0;
    for (size_t i = 0; i < samples; i++) {
        const double pixels = pixels_in_file(given->inputs[i * given->input_count / samples]);
        sum += pixels <= (double)given->max_pixels ? pixels : 0;
    }
    return sum / (double)samples;
}

static bool repays_gpu(const batch *b, double pixels)
{
    const double seconds = pixels * (double)b->given->input_count * b->work->nanoseconds_per_pixel *
                           1e-9 / b->given->threads;
    return (b->is_stream || seconds > GPU_START_SECONDS) && tc_best_device().backend != TC_CPU;
}

static int count_workers(const batch *b, double pixels)
{
    if (b->given->time)
        return 1;
    const double inputs = b->is_stream ? G_MAXINT : (double)b->given->input_count;
    return (int)CLAMP(MIN(inputs, PIXELS_AT_ONCE / MAX(pixels, 1)), 1, b->given->threads);
}

static void destroy_context(void *ctx)
{
    tc_context_destroy(ctx);
}

static GAsyncQueue *open_contexts(const char *device, int workers, int threads)
{
    GAsyncQueue *contexts = g_async_queue_new_full(destroy_context);
    const int count = g_str_has_prefix(device, "cpu") ? workers : MIN(workers, GPU_CONTEXTS);
    for (int i = 0; i < count; i++) {
        tc_context *ctx = nullptr;
        if (tc_context_create(device, &ctx) != TC_OK ||
            tc_context_set_threads(ctx, threads / workers) != TC_OK)
            give_up("%s", tc_error_message());
        g_async_queue_push(contexts, ctx);
    }
    return contexts;
}

/* libvips reuses its buffers only on threads that it starts. If none starts, this one works. */
static void run_workers(batch *b, int workers)
{
    GThread *threads[MAX_THREADS];
    int started = 0;
    while (started < workers && (threads[started] = vips_g_thread_new("worker", work_through, b)))
        started++;
    if (started == 0)
        work_through(b);
    while (started > 0)
        g_thread_join(threads[--started]);
}

int run_batch(const settings *given, const task *work)
{
    batch b = {.given = given, .work = work};
    b.is_stream = work->takes_stream && reads_stream(given);
    b.wants_progress = (b.is_stream || given->input_count > 1) && isatty(STDERR_FILENO);
    b.report =
        b.is_stream
            ? plan_report(work->layout, given->style == STYLE_CSV ? STYLE_CSV : STYLE_JSON_LINES,
                          "frame", nullptr, 0)
            : plan_report(work->layout, given->style, "file", given->inputs, given->input_count);

    const double pixels = b.is_stream ? 0 : typical_pixels(given);
    const int workers = count_workers(&b, pixels);
    const char *device = given->device ? given->device : repays_gpu(&b, pixels) ? "auto" : "cpu";
    b.contexts = open_contexts(device, workers, given->threads);
    b.job_capacity = (size_t)workers * WAITING_JOBS_PER_WORKER;
    b.jobs = g_new0(job, b.job_capacity);
    run_workers(&b, workers);

    hide_progress(&b);
    finish_report(&b.report);
    if (b.is_stream && b.taken == 0)
        say("there are no frames on stdin");
    else if (b.failures > 0 && !b.is_stream && given->input_count > 1)
        say("%zu of %zu files failed", b.failures, given->input_count);
    g_async_queue_unref(b.contexts);
    g_free(b.jobs);
    return b.failures > 0 || b.taken == 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
