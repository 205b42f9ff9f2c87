/* A row of a table is the running total of the column sums down to it. An image is cut into bands
 * of rows by its size alone, and sums of floats above a band are kept apart from those within it.
 * So they round alike whether one thread takes the bands in turn or several take them at once. */
#include "core/host_memory.h"
#include "ops/integral/integral_rows.h"

constexpr int MAX_BANDS = 32;
constexpr int MIN_BAND_ROWS = 16;
constexpr int MIN_BAND_VALUES = 32768;
constexpr int VALUES_PER_THREAD = 65536;
constexpr int WORK_ROWS = 3; /* the arrays of a tc_column_sums */

typedef struct integrator {
    const tc_integral_job *job;
    const tc_integral_loops *loops;
    int threads;
    double shared_values; /* an image with more is shared among the threads */
    size_t row_bytes;     /* room for the sums of any row, padded */
    char *workers;        /* WORK_ROWS for each thread */
    char *above_bands;    /* a row of sums for each band of `shared_image` */
    size_t shared_image, shared_bands;
} integrator;

typedef struct band {
    tc_image src, dst;
    size_t values, sum_bytes; /* in a row */
    int64_t first_row, end_row;
} band;

static double value_count(const tc_image *src)
{
    return (double)src->width * src->channels * (double)src->height;
}

static size_t band_count(const tc_image *src)
{
    const double most =
        fmin(value_count(src) / MIN_BAND_VALUES, (double)src->height / MIN_BAND_ROWS);
    return (size_t)TC_CLAMP(most, 1, MAX_BANDS);
}

static bool is_shared(const integrator *self, const tc_image *src)
{
    return self->threads > 1 && value_count(src) > self->shared_values && band_count(src) > 1;
}

static tc_column_sums columns_of_worker(const integrator *self, int worker, const band *b)
{
    char *first = self->workers + (size_t)worker * WORK_ROWS * self->row_bytes;
    return (tc_column_sums){b->values, first, first + self->row_bytes, first + 2 * self->row_bytes};
}

static band band_at(const tc_integral_job *job, size_t image, size_t index, size_t bands)
{
    band b = {.src = tc_batch_image(job->src, image), .dst = tc_batch_image(job->dst, image)};
    b.values = (size_t)(b.src.width * b.src.channels);
    b.sum_bytes = b.values * tc_type_size(job->sum_type) + TC_CACHE_LINE;
    b.first_row = b.src.height * (int64_t)index / (int64_t)bands;
    b.end_row = b.src.height * (int64_t)(index + 1) / (int64_t)bands;
    return b;
}

static void write_band(const integrator *self, const band *b, tc_column_sums columns)
{
    const bool is_empty = tc_is_empty(&b->src);
    for (int64_t y = 0; b->first_row == 0 && y < (is_empty ? b->dst.height : 1); y++)
        memset(tc_row(&b->dst, y), 0, (size_t)tc_row_bytes(&b->dst));
    if (is_empty)
        return;
    const tc_integral_band rows = {tc_row(&b->src, b->first_row), tc_row(&b->dst, b->first_row + 1),
                                   b->src.stride, b->dst.stride, b->end_row - b->first_row};
    self->loops->write_rows(self->job, rows, columns);
}

static void write_unshared_image(void *argument, size_t image, int worker)
{
    const integrator *self = argument;
    const tc_image src = tc_batch_image(self->job->src, image);
    if (is_shared(self, &src))
        return;
    const bool floats = self->job->sum_type == TC_F64;
    const size_t bands = floats ? band_count(&src) : 1;
    for (size_t i = 0; i < bands; i++) {
        const band b = band_at(self->job, image, i, bands);
        const tc_column_sums columns = columns_of_worker(self, worker, &b);
        if (floats && i == 0)
            memset(columns.above, 0, b.sum_bytes);
        else if (floats)
            self->loops->add_sums(columns.within, b.values, columns.above);
        memset(columns.within, 0, b.sum_bytes);
        write_band(self, &b, columns);
    }
}

static char *above_band(const integrator *self, size_t index)
{
    return self->above_bands + index * self->row_bytes;
}

static void sum_shared_band(void *argument, size_t index, [[maybe_unused]] int worker)
{
    const integrator *self = argument;
    const band b = band_at(self->job, self->shared_image, index, self->shared_bands);
    char *columns = above_band(self, index + 1);
    memset(columns, 0, b.sum_bytes);
    for (int64_t y = b.first_row; y < b.end_row; y++)
        self->loops->add_terms(self->job, tc_row(&b.src, y), b.values, columns);
}

static void write_shared_band(void *argument, size_t index, int worker)
{
    const integrator *self = argument;
    const band b = band_at(self->job, self->shared_image, index, self->shared_bands);
    tc_column_sums columns = columns_of_worker(self, worker, &b);
    if (self->job->sum_type == TC_F64) {
        columns.above = above_band(self, index);
        memset(columns.within, 0, b.sum_bytes);
    } else {
        columns.within = above_band(self, index);
    }
    write_band(self, &b, columns);
}

static void write_shared_image(integrator *self, size_t image)
{
    const band first = band_at(self->job, image, 0, 1);
    const size_t bands = band_count(&first.src);
    self->shared_image = image, self->shared_bands = bands;
    memset(above_band(self, 0), 0, first.sum_bytes);
    tc_parallel_for(self->threads, bands - 1, sum_shared_band, self);
    for (size_t i = 2; i < bands; i++)
        self->loops->add_sums(above_band(self, i - 1), first.values, above_band(self, i));
    tc_parallel_for(self->threads, bands, write_shared_band, self);
}

static const tc_integral_loops *pick_loops(tc_isa isa, tc_type sum_type)
{
    if (sum_type == TC_U32)
        return TC_ISA_PICK(isa, tc_integral_loops_u32);
    if (sum_type == TC_U64)
        return TC_ISA_PICK(isa, tc_integral_loops_u64);
    return TC_ISA_PICK(isa, tc_integral_loops_f64);
}

tc_status tc_integral_on_cpu(tc_cpu *cpu, const tc_integral_job *job)
{
    const double values = tc_batch_pixels(job->src) * job->src.images->channels;
    integrator self = {.job = job,
                       .loops = pick_loops(cpu->isa, job->sum_type),
                       .threads = tc_cpu_threads_for(cpu, values, VALUES_PER_THREAD)};
    self.shared_values = values / self.threads;

    size_t row_values = 0, bands = 0;
    for (size_t i = 0; i < tc_batch_shapes(job->src); i++) {
        const tc_image *src = &job->src.images[i];
        row_values = TC_MAX(row_values, (size_t)(src->width * src->channels));
        if (is_shared(&self, src))
            bands = TC_MAX(bands, band_count(src));
    }
    const size_t workers = TC_MIN((size_t)self.threads, TC_MAX(job->src.count, bands));
    self.row_bytes =
        TC_ROUND_UP(row_values * tc_type_size(job->sum_type), TC_CACHE_LINE) + TC_CACHE_LINE;
    self.workers = tc_cpu_scratch(cpu, workers * WORK_ROWS + bands, self.row_bytes);
    if (!self.workers)
        return TC_ERR_MEMORY;
    self.above_bands = self.workers + workers * WORK_ROWS * self.row_bytes;

    tc_parallel_for(self.threads, job->src.count, write_unshared_image, &self);
    for (size_t i = 0; bands > 0 && i < job->src.count; i++)
        if (is_shared(&self, &job->src.images[job->src.stacked ? 0 : i]))
            write_shared_image(&self, i);
    return TC_OK;
}
