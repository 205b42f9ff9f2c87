/* The skeleton on the CPU. Pieces depend on the image alone, so results do not depend on threads.
 */
#include "core/host_memory.h"
#include "ops/reduce/reduction.h"
#include "runtime/spread.h"

constexpr int BYTES_PER_THREAD = 256 * 1024;
/* A smaller image may well be in a cache. */
constexpr int LEAST_STREAMED_BYTES = 24 << 20;
constexpr int LEAST_STREAMED_ROW = 1024;

typedef struct cpu_job {
    const tc_reduction *reduction;
    const tc_piece_loop *loop;
    tc_spread spread;
    size_t pieces_per_task;
    tc_reading reading;
    tc_cell *cells; /* of every piece, if any image has several */
} cpu_job;

/* The size of an image's pieces, in values, and how many lie side by side. */
typedef struct cutting {
    int64_t width, height, across;
} cutting;

static bool is_packed(tc_batch batch, size_t index, int64_t row_bytes)
{
    return batch.count == 0 || batch.images[batch.stacked ? 0 : index].stride == row_bytes;
}

static cutting cut(const cpu_job *job, const tc_image *image, size_t index)
{
    const tc_reduction *reduction = job->reduction;
    const int value_bytes = reduction->plan.value_bytes;
    const int64_t width = TC_MAX(image->width * image->channels, 1);
    const int64_t height = TC_MAX(image->height, 1);
    int64_t row_bytes = width * value_bytes;
    if (image->stride != row_bytes || !is_packed(reduction->b, index, row_bytes) ||
        !is_packed(reduction->masks, index, image->width))
        row_bytes = TC_ROUND_UP(row_bytes, TC_CACHE_LINE);
    if (row_bytes * height <= TC_PIECE_BYTES)
        return (cutting){width, height, 1};
    const int64_t band = TC_MIN(height, job->loop->rows);
    if (row_bytes * band <= TC_PIECE_BYTES)
        return (cutting){width, TC_PIECE_BYTES / row_bytes / band * band, 1};
    const int64_t piece_width = TC_PIECE_BYTES / band / TC_CACHE_LINE * TC_CACHE_LINE / value_bytes;
    return (cutting){piece_width, band, TC_CEIL_DIV(width, piece_width)};
}

static int64_t count_pieces(const void *argument, size_t index)
{
    const cpu_job *job = argument;
    const tc_image *image = tc_batch_shape(job->reduction->a, index);
    const cutting pieces = cut(job, image, index);
    const bool is_one = pieces.across == 1 && image->height <= pieces.height;
    return is_one || tc_is_empty(image) ? 1
                                        : pieces.across * TC_CEIL_DIV(image->height, pieces.height);
}

TC_INLINE tc_rows rows_from(const tc_batch *batch, size_t index, int64_t y, int64_t bytes)
{
    if (batch->count == 0)
        return (tc_rows){nullptr, 0};
    const tc_image *image = tc_batch_shape(*batch, index);
    const int64_t skipped = batch->stacked ? (int64_t)index * batch->step : 0;
    return (tc_rows){(const tc_u8 *)tc_row(image, y) + (skipped + bytes), image->stride};
}

/* A mask of one object leaves most pieces out, and their pixels need not be read. Short rows
 * are not worth searching. */
static bool is_left_out(const tc_piece *piece, int64_t channels)
{
    const int64_t first = piece->x / channels;
    const int64_t width = TC_CEIL_DIV(piece->x + piece->width, channels) - first;
    const int64_t rows = piece->mask.stride == width ? piece->height : 1;
    if (width * rows < TC_CACHE_LINE)
        return false;
    for (int64_t y = 0; y < piece->height; y += rows) {
        const tc_u8 *bytes = piece->mask.first + y * piece->mask.stride + first;
        if (bytes[0] || memcmp(bytes, bytes + 1, (size_t)(width * rows - 1)) != 0)
            return false;
    }
    return true;
}

TC_INLINE void run_piece(const cpu_job *job, const tc_image *image, tc_part part, tc_cell *cells)
{
    const tc_reduction *reduction = job->reduction;
    const int value_bytes = reduction->plan.value_bytes;
    const int64_t image_width = image->width * image->channels;
    const cutting pieces = part.count == 1 ? (cutting){image_width, image->height, 1}
                                           : cut(job, image, (size_t)part.image);
    const int64_t band = pieces.across == 1 ? part.index : part.index / pieces.across;
    const int64_t x = (part.index - band * pieces.across) * pieces.width, y = band * pieces.height;
    const tc_piece piece = {
        .a = rows_from(&reduction->a, (size_t)part.image, y, x * value_bytes),
        .b = rows_from(&reduction->b, (size_t)part.image, y, x * value_bytes),
        .mask = rows_from(&reduction->masks, (size_t)part.image, y, 0),
        .x = x,
        .y = y,
        .width = TC_MIN(pieces.width, image_width - x),
        .height = TC_MIN(pieces.height, image->height - y),
        .image_width = image_width,
        .reading = job->reading,
    };
    if (part.count > 1 && piece.mask.first && is_left_out(&piece, image->channels))
        return;
    job->loop->run(&reduction->plan, &piece, cells);
}

TC_INLINE void finish(const tc_reduction *reduction, size_t index, const tc_cell *cells)
{
    const tc_reducer *reducer = reduction->reducer;
    reducer->finish(&reduction->plan, cells, tc_batch_shape(reduction->a, index)->width,
                    (char *)tc_host_pointer(reduction->out) + index * reducer->result_bytes);
}

TC_INLINE void reduce_piece(const cpu_job *job, size_t number, tc_part part)
{
    const tc_reduction *reduction = job->reduction;
    const size_t cell_count = (size_t)reduction->reducer->cell_count;
    const tc_image *image = tc_batch_shape(reduction->a, (size_t)part.image);
    tc_cell cells[TC_MAX_CELLS];
    TC_UNROLL /* an initialiser becomes a string instruction, which is slow to start */
    for (int k = 0; k < TC_MAX_CELLS; k++)
        cells[k] = tc_make_cell(0, 0);
    if (!tc_is_empty(image))
        run_piece(job, image, part, cells);
    if (part.count == 1)
        finish(reduction, (size_t)part.image, cells);
    else
        memcpy(job->cells + number * cell_count, cells, cell_count * sizeof *cells);
}

static void reduce_pieces(void *argument, size_t task, [[maybe_unused]] int worker)
{
    const cpu_job *job = argument;
    const size_t end = TC_MIN((task + 1) * job->pieces_per_task, (size_t)job->spread.parts.count);
    for (size_t number = task * job->pieces_per_task; number < end; number++)
        if (job->cells)
            reduce_piece(job, number, tc_spread_part(&job->spread, number));
        else
            reduce_piece(job, number, (tc_part){(tc_s32)number, 0, 1});
}

static void merge_pieces(const cpu_job *job)
{
    const tc_reduction *reduction = job->reduction;
    const size_t cell_count = (size_t)reduction->reducer->cell_count;
    for (size_t first = 0; first < (size_t)job->spread.parts.count;) {
        const tc_part part = tc_spread_part(&job->spread, first);
        tc_cell *total = job->cells + first * cell_count;
        for (size_t i = 1; i < (size_t)part.count; i++)
            for (size_t k = 0; k < cell_count; k++)
                total[k] = tc_merge_cells(reduction->rule, total[k], total[i * cell_count + k]);
        if (part.count > 1)
            finish(reduction, (size_t)part.image, total);
        first += (size_t)part.count;
    }
}

/* Extremes take little work, and are the same in every instruction set. */
static tc_isa choose_isa(const tc_cpu *cpu, const tc_reduction *reduction)
{
    const tc_reduction_plan *plan = &reduction->plan;
    const int64_t row_bytes = tc_row_bytes(reduction->a.images);
    const bool waits_for_memory = reduction->rule == TC_KEEP_GREATEST && !plan->has_b &&
                                  !plan->masked && row_bytes >= LEAST_STREAMED_ROW &&
                                  row_bytes * reduction->a.images->height >= LEAST_STREAMED_BYTES;
    return waits_for_memory ? tc_streaming_isa(cpu->isa) : cpu->isa;
}

tc_status tc_reduce_on_cpu(const tc_call *call, const tc_reduction *reduction)
{
    const tc_reducer *reducer = reduction->reducer;
    const tc_reduction_plan *plan = &reduction->plan;
    /* Beside wider pixels, a mask is too slow a stream to matter. */
    const bool mask_counts = plan->masked && plan->value_bytes == 1 && plan->channels == 1;
    cpu_job job = {.reduction = reduction,
                   .reading = tc_best_reading(1 + plan->has_b + mask_counts),
                   .loop =
                       reducer->pick_loop(choose_isa(call->cpu, reduction), tc_variant_of(plan))};
    TC_TRY(tc_spread_batch(call, reduction->a.count, reduction->a.stacked, count_pieces, &job,
                           &job.spread));
    const size_t pieces = (size_t)job.spread.parts.count;
    if (pieces > reduction->a.count) {
        job.cells =
            tc_cpu_scratch(call->cpu, pieces, (size_t)reducer->cell_count * sizeof(tc_cell));
        if (!job.cells)
            return TC_ERR_MEMORY;
    }
    const double bytes = tc_batch_pixels(reduction->a) * plan->channels * plan->value_bytes +
                         (double)pieces * (double)reducer->result_bytes;
    job.pieces_per_task = (size_t)TC_MAX(TC_PIECE_BYTES * (double)pieces / bytes, 1);
    tc_parallel_for(tc_cpu_threads_for(call->cpu, bytes, BYTES_PER_THREAD),
                    TC_CEIL_DIV(pieces, job.pieces_per_task), reduce_pieces, &job);
    if (job.cells)
        merge_pieces(&job);
    return TC_OK;
}
