/* A job on the CPU: each pass is a parallel loop over tiles of blocks, then one over windows. */
#include "ops/hog/cpu_loops.h"

constexpr double PORTION_PIXELS = 4e6;

/* Passes are small enough for their blocks to be in a cache when the windows need them. */
constexpr double SCRATCH_BYTES_PER_THREAD = 3e6;

constexpr double PIXELS_PER_THREAD = 30e3;

/* Tiles of blocks repeat the rows that they share, so they are as tall as the threads allow. */
constexpr int TILES_PER_THREAD = 8;
constexpr int FEWEST_TILE_ROWS = 4;

constexpr int WINDOW_TILE_COLUMNS = 32;
constexpr int WINDOW_TILE_ROWS = 12;

typedef struct cpu_work {
    const tc_call *call;
    const tc_hog_job *job;

    const tc_hog_pass *pass;
    int threads;
    float *blocks;
    tc_spread tiles;
    tc_hog_size tile;
    char *workspaces;
    size_t workspace_bytes;
} cpu_work;

/* Describes the sheet that a task works on, and gives the number of the task's tile in it. */
static tc_s32 locate_task(const cpu_work *work, size_t task, tc_hog_cpu_sheet *out)
{
    const tc_hog_pass *pass = work->pass;
    const size_t per_repeat = (size_t)work->tiles.parts.count;
    const tc_part part = tc_spread_part(&work->tiles, task % per_repeat);
    out->job = work->job;
    out->common = pass->common;
    out->sheet = pass->sheets[part.image];
    out->repeat = (int32_t)(task / per_repeat);
    out->image = tc_batch_image(pass->images, (size_t)out->sheet.image + (size_t)out->repeat);
    out->blocks = work->blocks;
    out->places =
        tc_hog_places_of(out->sheet, pass->common, out->repeat, work->job->shape.block_length);
    return part.index;
}

static void run_tasks(cpu_work *work, tc_task *task)
{
    const size_t count = (size_t)work->tiles.parts.count * (size_t)work->pass->repeats;
    tc_parallel_for(work->threads, count, task, work);
}

static void block_task(void *argument, size_t task, int worker)
{
    const cpu_work *work = argument;
    tc_hog_cpu_sheet at;
    const tc_s32 index = locate_task(work, task, &at);
    const tc_hog_tile tile =
        tc_hog_tile_at(at.sheet.columns, at.sheet.rows, work->tile.width, work->tile.height, index);
    TC_ISA_PICK(work->call->cpu->isa, tc_hog_blocks_cpu)
        ->make_blocks(&at, tile, work->workspaces + (size_t)worker * work->workspace_bytes);
}

static void copy_descriptor(const tc_hog_cpu_sheet *at, int32_t column, int32_t row, int64_t window)
{
    const tc_hog_runs runs = tc_hog_runs_of(at->job->shape, at->common, at->places);
    const float *from = at->blocks + tc_hog_window_place(at->places, at->common, column, row);
    float *to = (float *)tc_host_pointer(at->job->out) + window * runs.count * runs.length;
    const size_t run_bytes = (size_t)runs.length * sizeof *to;
    if (at->sheet.columns == 0)
        memset(to, 0, (size_t)runs.count * run_bytes);
    else
        for (int64_t run = 0; run < runs.count; run++)
            memcpy(to + run * runs.length, from + run * runs.step, run_bytes);
}

static void report_score(const tc_hog_job *job, int64_t window, float score)
{
    tc_hog_hits *hits = job->hits;
    if (!hits) {
        ((float *)tc_host_pointer(job->out))[window] = score;
    } else if (score >= hits->threshold) {
        const size_t place = __atomic_fetch_add(&hits->count, 1, __ATOMIC_RELAXED);
        if (place < hits->capacity)
            hits->items[place] = (tc_keyed){(uint64_t)window, tc_float_bits(score)};
    }
}

static void window_task(void *argument, size_t task, [[maybe_unused]] int worker)
{
    const cpu_work *work = argument;
    tc_hog_cpu_sheet at;
    const tc_s32 index = locate_task(work, task, &at);
    const tc_hog_tile tile = tc_hog_tile_at(at.sheet.window_columns, at.sheet.window_rows,
                                            WINDOW_TILE_COLUMNS, WINDOW_TILE_ROWS, index);
    const bool copies = work->job->product == TC_HOG_DESCRIPTORS, fits = at.sheet.columns > 0;
    float scores[WINDOW_TILE_ROWS * WINDOW_TILE_COLUMNS];
    if (!copies && fits)
        TC_ISA_PICK(work->call->cpu->isa, tc_hog_scores_cpu)->score(&at, tile, scores);
    for (int32_t r = 0; r < tile.rows; r++)
        for (int32_t c = 0; c < tile.columns; c++) {
            const int32_t column = tile.column + c, row = tile.row + r;
            const int64_t window =
                tc_hog_window_number(at.sheet, at.common, at.repeat, column, row);
            if (copies)
                copy_descriptor(&at, column, row, window);
            else
                report_score(work->job, window, fits ? scores[r * tile.columns + c] : -INFINITY);
        }
}

static void choose_threads_and_tile(cpu_work *work)
{
    const tc_hog_pass *pass = work->pass;
    const tc_hog_shape *shape = &work->job->shape;
    work->tile.width = tc_hog_blocks_within(shape->x, TC_HOG_CPU_TILE_PIXELS);
    const double blocks = tc_hog_pass_blocks(pass);
    work->threads = tc_cpu_threads_for(work->call->cpu, blocks * shape->x.stride * shape->y.stride,
                                       PIXELS_PER_THREAD);
    const double rows = blocks / work->tile.width / (work->threads * TILES_PER_THREAD);
    work->tile.height = work->threads == 1
                            ? TC_HOG_CPU_MOST_TILE_ROWS
                            : (int32_t)TC_CLAMP(rows, FEWEST_TILE_ROWS, TC_HOG_CPU_MOST_TILE_ROWS);
}

static tc_status make_blocks(cpu_work *work)
{
    const tc_hog_pass *pass = work->pass;
    tc_cpu *cpu = work->call->cpu;
    int64_t row_bytes = 0;
    for (size_t i = 0; i < tc_batch_shapes(pass->images); i++)
        row_bytes = TC_MAX(row_bytes, tc_row_bytes(&pass->images.images[i]));
    choose_threads_and_tile(work);
    work->workspace_bytes =
        TC_ISA_PICK(cpu->isa, tc_hog_blocks_cpu)
            ->workspace_bytes(&work->job->shape, work->tile.width, (size_t)row_bytes);
    work->workspaces = tc_cpu_scratch(cpu, (size_t)work->threads, work->workspace_bytes);
    if (!work->workspaces)
        return TC_ERR_MEMORY;
    TC_TRY(tc_hog_tile_blocks(work->call, pass, work->tile, &work->tiles));
    run_tasks(work, block_task);
    return TC_OK;
}

static tc_status run_stages(cpu_work *work)
{
    if (work->pass->into_output) {
        work->blocks = tc_host_pointer(work->job->out);
        return make_blocks(work);
    }
    const size_t values = tc_hog_pass_values(work->pass);
    work->blocks = tc_cpu_scratch(work->call->cpu, values + TC_HOG_WEIGHT_ROW_GRAIN, sizeof(float));
    if (!work->blocks)
        return TC_ERR_MEMORY;
    memset(work->blocks + values, 0, TC_HOG_WEIGHT_ROW_GRAIN * sizeof(float));
    TC_TRY(make_blocks(work));
    const tc_hog_size tile = {WINDOW_TILE_COLUMNS, WINDOW_TILE_ROWS};
    TC_TRY(tc_hog_tile_windows(work->call, work->pass, tile, &work->tiles));
    run_tasks(work, window_task);
    return TC_OK;
}

static tc_status run_pass(void *backend, const tc_hog_pass *pass)
{
    cpu_work *work = backend;
    const size_t mark = work->call->cpu->slots_used;
    work->pass = pass;
    const tc_status status = run_stages(work);
    work->call->cpu->slots_used = mark;
    return status;
}

tc_status tc_hog_run_on_cpu(const tc_call *call, const tc_hog_job *job)
{
    if (job->hits) {
        job->hits->count = 0;
        job->hits->items = tc_cpu_scratch(call->cpu, job->hits->capacity, sizeof(tc_keyed));
        if (!job->hits->items)
            return TC_ERR_MEMORY;
    }
    cpu_work work = {.call = call, .job = job};
    const tc_hog_needs needs = {.pixels = PORTION_PIXELS,
                                .scratch_bytes = SCRATCH_BYTES_PER_THREAD * call->cpu->threads,
                                .scoring_storage = TC_HOG_BLOCKS_BY_ROW};
    return tc_hog_run_passes(call->cpu, job, &needs, run_pass, &work);
}
