/* Images are cut into strips, narrow enough for their weights to stay in cache, and strips
 * into runs of bands. No result depends on the cuts. */
#include "ops/resize/resize_cpu.h"

#include "core/host_memory.h"
#include "runtime/spread.h"

constexpr int STRIP_VALUES = 16384;
/* From this many taps across, adding up pieces costs little beside summing them. */
constexpr int WIDE_CELL = 16;
constexpr int BYTES_PER_THREAD = 131072;
constexpr int TASKS_PER_THREAD = 4;
constexpr int PREFETCHED_BYTES = 8192;

typedef struct image_cut {
    tc_resize_plan plan;
    int64_t strip_width, run_height; /* in pieces */
    int64_t strips, runs;
} image_cut;

typedef struct resizer {
    const tc_resize_job *job;
    const tc_resize_loops *loops;
    size_t images;   /* 1 for a stack that is taken as one tall image */
    image_cut *cuts; /* one for each of the job's shapes */
    tc_spread tasks;
    size_t worker_bytes, real_bytes;
    int64_t piece_sum_count; /* over the shapes */
    char *workers, *piece_sums;
} resizer;

static double bytes_of(tc_batch batch)
{
    return tc_batch_pixels(batch) * batch.images->channels *
           (double)tc_type_size(batch.images->type);
}

static bool lies_like_one_image(tc_batch batch)
{
    return batch.stacked && batch.step == batch.images->height * batch.images->stride;
}

static void cut_image(resizer *self, size_t image, double task_bytes, image_cut *cut)
{
    static const tc_piece_limits limits = {TC_MAX_PIECE_TAPS, TC_MAX_PIECE_TAPS, 2};
    const tc_resize_job *job = self->job;
    const tc_image *src = tc_batch_shape(job->src, image), *dst = tc_batch_shape(job->dst, image);
    tc_resize_plan *plan = &cut->plan;
    const bool has_wide_cells = src->width >= WIDE_CELL * dst->width;
    tc_plan_resize(job, image, &limits, has_wide_cells ? &self->loops->quickest_down : &limits,
                   plan);
    /* Small images then share their weights, and fill the bands. */
    if (lies_like_one_image(job->src) && lies_like_one_image(job->dst) &&
        tc_repeat_axis(&plan->y, (int64_t)job->src.count))
        self->images = 1;

    const int64_t width = tc_piece_count(plan->x), height = tc_piece_count(plan->y);
    cut->strips = cut->runs = 1, cut->strip_width = width, cut->run_height = height;
    const bool is_wide = TC_MAX(src->width, width) * src->channels > STRIP_VALUES;
    if ((is_wide && !tc_only_copies(plan)) || plan->x.pieces > 1) {
        const double widest = STRIP_VALUES / fmax(tc_piece_pitch(plan->x), 1) / src->channels;
        cut->strips = TC_CEIL_DIV(width, TC_MAX((int64_t)widest, 1));
        cut->strip_width = TC_CEIL_DIV(width, cut->strips);
        cut->strips = TC_CEIL_DIV(width, cut->strip_width);
    }
    const double bytes =
        (double)(tc_row_bytes(src) * plan->y.pixels + tc_row_bytes(dst) * plan->y.cells);
    if (bytes > task_bytes) {
        const int64_t runs = (int64_t)ceil(bytes / task_bytes / (double)cut->strips);
        cut->run_height = TC_ROUND_UP(TC_CEIL_DIV(height, runs), TC_RESIZE_BAND_ROWS);
        cut->runs = TC_CEIL_DIV(height, cut->run_height);
    }
}

static tc_status cut_batch(tc_cpu *cpu, resizer *self, double task_bytes)
{
    const tc_resize_job *job = self->job;
    const int channels = job->src.images->channels;
    self->cuts = tc_cpu_scratch(cpu, job->shapes, sizeof *self->cuts);
    if (!self->cuts)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < job->shapes; i++) {
        image_cut *cut = &self->cuts[i];
        cut_image(self, i, task_bytes, cut);
        cut->plan.first_piece = self->piece_sum_count;
        self->piece_sum_count += tc_piece_sums(&cut->plan, channels);
        const int64_t width = tc_only_copies(&cut->plan) ? 1 : cut->strip_width;
        const size_t bytes =
            self->loops->scratch_bytes((size_t)(tc_piece_span(cut->plan.x, width) * channels),
                                       (size_t)(width * channels), (size_t)cut->plan.x.piece_taps);
        self->worker_bytes = TC_MAX(self->worker_bytes, TC_ROUND_UP(bytes, TC_CACHE_LINE));
    }
    return TC_OK;
}

static const image_cut *cut_of(const resizer *self, size_t image)
{
    return &self->cuts[self->job->shapes > 1 ? image : 0];
}

static tc_resize_task start_task(const resizer *self, size_t image)
{
    tc_resize_task task = {.plan = cut_of(self, image)->plan,
                           .src = tc_batch_image(self->job->src, image),
                           .dst = tc_batch_image(self->job->dst, image)};
    const int64_t first =
        self->job->shapes > 1 ? task.plan.first_piece : (int64_t)image * self->piece_sum_count;
    task.piece_sums = self->piece_sums + (size_t)first * self->real_bytes;
    return task;
}

static int64_t count_summing_tasks(const void *argument, size_t image)
{
    const image_cut *cut = cut_of(argument, image);
    return cut->strips * cut->runs;
}

/* The loops fetch ahead only within an image, and a small one is over before that helps. */
static void prefetch_top(const tc_image *image)
{
    const int64_t bytes = TC_MIN(tc_row_bytes(image), PREFETCHED_BYTES);
    for (int64_t y = 0; y < image->height && y * bytes < PREFETCHED_BYTES; y++)
        for (int64_t at = 0; at < bytes; at += TC_CACHE_LINE)
            __builtin_prefetch((const char *)tc_row(image, y) + at, 0, 2);
}

static void sum_pieces(void *argument, size_t index, int worker)
{
    const resizer *self = argument;
    const tc_part part = tc_spread_part(&self->tasks, index);
    const image_cut *cut = cut_of(self, (size_t)part.image);
    tc_resize_task task = start_task(self, (size_t)part.image);
    if (!self->job->src.stacked && part.image + 1 < self->tasks.parts.images)
        prefetch_top(&self->job->src.images[part.image + 1]);
    task.x = (tc_s32)(part.index % cut->strips * cut->strip_width);
    task.y = (tc_s32)(part.index / cut->strips * cut->run_height);
    task.width = (tc_s32)TC_MIN(cut->strip_width, tc_piece_count(task.plan.x) - task.x);
    task.height = (tc_s32)TC_MIN(cut->run_height, tc_piece_count(task.plan.y) - task.y);
    self->loops->sum_pieces(&task, self->workers + (size_t)worker * self->worker_bytes);
}

static int64_t count_adding_tasks(const void *argument, size_t image)
{
    const image_cut *cut = cut_of(argument, image);
    return tc_has_pieces(cut->plan) ? TC_MIN(cut->strips * cut->runs, cut->plan.y.cells) : 0;
}

static void add_pieces(void *argument, size_t index, [[maybe_unused]] int worker)
{
    const resizer *self = argument;
    const tc_part part = tc_spread_part(&self->tasks, index);
    tc_resize_task task = start_task(self, (size_t)part.image);
    task.width = task.plan.x.cells;
    task.y = (tc_s32)((int64_t)task.plan.y.cells * part.index / part.count);
    task.height = (tc_s32)((int64_t)task.plan.y.cells * (part.index + 1) / part.count) - task.y;
    self->loops->add_pieces(&task);
}

static const tc_resize_loops *pick_loops(tc_isa isa, tc_type type)
{
    switch (type) {
    case TC_U8:
        return TC_ISA_PICK(isa, tc_resize_loops_u8);
    case TC_U16:
        return TC_ISA_PICK(isa, tc_resize_loops_u16);
    case TC_S16:
        return TC_ISA_PICK(isa, tc_resize_loops_s16);
    case TC_F32:
        return TC_ISA_PICK(isa, tc_resize_loops_f32);
    default:
        return TC_ISA_PICK(isa, tc_resize_loops_f64);
    }
}

tc_status tc_resize_on_cpu(const tc_call *call, const tc_resize_job *job)
{
    tc_cpu *cpu = call->cpu;
    const tc_type type = job->src.images->type;
    const bool alike = job->shapes == 1;
    const double bytes = bytes_of(job->src) + bytes_of(job->dst);
    const int threads = tc_cpu_threads_for(cpu, bytes, BYTES_PER_THREAD);
    resizer self = {.job = job,
                    .images = job->src.count,
                    .loops = pick_loops(cpu->isa, type),
                    .real_bytes = type == TC_F64 ? sizeof(double) : sizeof(float)};
    TC_TRY(cut_batch(cpu, &self, threads > 1 ? bytes / threads / TASKS_PER_THREAD : bytes));
    TC_TRY(tc_spread_batch(call, self.images, alike, count_summing_tasks, &self, &self.tasks));
    self.workers =
        tc_cpu_scratch(cpu, (size_t)TC_MIN(threads, self.tasks.parts.count), self.worker_bytes);
    if (!self.workers)
        return TC_ERR_MEMORY;
    self.piece_sums = tc_cpu_scratch(cpu, (size_t)self.piece_sum_count * (alike ? self.images : 1),
                                     self.real_bytes);
    if (!self.piece_sums)
        return TC_ERR_MEMORY;

    tc_parallel_for(threads, (size_t)self.tasks.parts.count, sum_pieces, &self);
    if (self.piece_sum_count == 0)
        return TC_OK;
    TC_TRY(tc_spread_batch(call, self.images, alike, count_adding_tasks, &self, &self.tasks));
    tc_parallel_for(threads, (size_t)self.tasks.parts.count, add_pieces, &self);
    return TC_OK;
}
