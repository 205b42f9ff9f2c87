/* Moments per label on the CPU. Each thread adds the runs of its rows to a small cache of tallies,
 * and moves a tally to the table that all share only when another label needs its place. */
#include <stdatomic.h>

#include "core/host_memory.h"
#include "core/system.h"
#include "cpu/vector.h"
#include "ops/moments/labels.h"
#include "ops/moments/runs.h"
#include "runtime/spread.h"

constexpr int PIXELS_PER_TASK = 128 * 1024;
constexpr int MOST_CACHED = 1024;
constexpr int PIXELS_PER_CACHED = 64;

typedef struct table_slot {
    atomic_bool locked;
    tc_u32 number; /* of its tally, counted from 1; 0 if the slot is free */
} table_slot;

typedef struct label_table {
    tc_label_plan plan;
    table_slot *slots;
    tc_tally *tallies;
    _Atomic tc_u32 *counter;
} label_table;

typedef struct tally_pass {
    const tc_label_job *job;
    label_table table;
    tc_spread spread;
    tc_tally *caches; /* `cached` for each thread */
    tc_u32 cached;
} tally_pass;

TC_INLINE void merge_tally(tc_tally *total, const tc_tally *part)
{
    TC_UNROLL
    for (int k = 0; k < TC_TALLY_SUMS; k++)
        total->sums[k] = tc_merge_cells(TC_ADD_INTEGERS, total->sums[k], part->sums[k]);
    TC_UNROLL
    for (int k = 0; k < TC_TALLY_MAXIMA; k++)
        total->maxima[k] = TC_MAX(total->maxima[k], part->maxima[k]);
}

/* A full table leaves the slot free, and only counts. */
static void claim_slot(const label_table *table, table_slot *slot, tc_label_key key)
{
    if (*table->counter > INT32_MAX)
        return;
    const tc_u32 number = ++*table->counter;
    if (number > table->plan.capacity)
        return;
    table->tallies[number - 1] = (tc_tally){.key = key};
    slot->number = number;
}

/* Returns the label's greatest exponent so far. */
static tc_u32 add_to_table(const label_table *table, const tc_tally *part)
{
    for (tc_u32 at = tc_home_slot(part->key, table->plan.slots);;
         at = (at + 1) % table->plan.slots) {
        table_slot *slot = &table->slots[at];
        while (atomic_exchange_explicit(&slot->locked, true, memory_order_acquire))
            tc_spin_pause();
        if (!slot->number)
            claim_slot(table, slot, part->key);
        tc_tally *total = slot->number ? &table->tallies[slot->number - 1] : nullptr;
        const bool found = total && tc_same_key(total->key, part->key);
        if (found)
            merge_tally(total, part);
        const tc_u32 exponent = found ? total->maxima[TC_EXPONENT] : 0;
        atomic_store_explicit(&slot->locked, false, memory_order_release);
        if (found || !total)
            return exponent;
    }
}

static void evict(const label_table *table, tc_tally *cached)
{
    if (cached->key.words[0])
        add_to_table(table, cached);
    *cached = (tc_tally){.key = {{0}}};
}

TC_INLINE void add_run(const tally_pass *pass, tc_label_plan plan, tc_tally *cache,
                       tc_label_key key, tc_run run)
{
    tc_tally *cached = &cache[tc_home_slot(key, pass->cached)];
    if (!tc_same_key(cached->key, key)) {
        evict(&pass->table, cached);
        cached->key = key;
        if (plan.intensity.is_float && !plan.surveying)
            cached->maxima[TC_EXPONENT] = add_to_table(&pass->table, cached);
    }
    const tc_tally part = tc_tally_run(plan, key, run, cached->maxima[TC_EXPONENT]);
    merge_tally(cached, &part);
}

/* How many of `most` labels at `first` equal it: where a byte differs from its neighbour's. */
static size_t run_length(const tc_u8 *first, size_t most, int log2_bytes)
{
    const tc_u8 *second = first + (1 << log2_bytes);
    const size_t bytes = (most - 1) << log2_bytes;
    size_t at = 0;
    for (; at + TC_VECTOR_BYTES <= bytes; at += TC_VECTOR_BYTES) {
        const tc_u64 changes = tc_vmask_bits_8(tc_vload_u8(first + at) != tc_vload_u8(second + at));
        if (changes)
            return 1 + ((at + (size_t)__builtin_ctzll(changes)) >> log2_bytes);
    }
    while (at < bytes && first[at] == second[at])
        at++;
    return 1 + (at >> log2_bytes);
}

TC_INLINE void tally_row_as(const tally_pass *pass, tc_value_format format, tc_tally *cache,
                            size_t image, int64_t y)
{
    tc_label_plan plan = pass->table.plan;
    plan.intensity = format;
    plan.surveying = format.is_float && plan.surveying;
    const tc_image labels = tc_batch_image(pass->job->labels, image);
    const tc_u8 *row = tc_row(&labels, y), *weights = row;
    int64_t weight_stride = 0;
    if (plan.intensity.bytes) {
        const tc_image intensity = tc_batch_image(pass->job->intensities, image);
        weights = tc_row(&intensity, y), weight_stride = intensity.stride;
    }
    const int log2_bytes = __builtin_ctz((unsigned)plan.labels.bytes);
    const int64_t longest = plan.intensity.bytes ? TC_MAX_WEIGHTED_RUN : TC_MAX_PLAIN_RUN;
    for (int64_t x = 0, length = 0; x < labels.width; x += length) {
        const tc_u8 *first = row + (x << log2_bytes);
        const tc_u64 label = tc_read_label(first, plan.labels);
        tc_prefetch(first, labels.stride);
        length = (int64_t)run_length(first, (size_t)TC_MIN(labels.width - x, longest), log2_bytes);
        /* A run's weights are read backwards, which hardware does not foresee. */
        for (int64_t at = 0; at < length * plan.intensity.bytes; at += TC_CACHE_LINE)
            tc_prefetch(weights + x * plan.intensity.bytes, weight_stride + at);
        const tc_run run = {(tc_u32)x,
                            (tc_u32)y,
                            (tc_u32)length,
                            TC_X_AXIS,
                            weights + x * plan.intensity.bytes,
                            plan.intensity.bytes};
        if (label)
            add_run(pass, plan, cache, tc_make_key((tc_u32)image, label), run);
    }
}

/* Compiles the loop for each kind of intensity. */
static void tally_row(const tally_pass *pass, tc_tally *cache, size_t image, int64_t y)
{
    const tc_value_format format = pass->table.plan.intensity;
    if (format.bytes == 0)
        tally_row_as(pass, (tc_value_format){}, cache, image, y);
    else if (format.is_float && format.bytes == 4)
        tally_row_as(pass, (tc_value_format){4, true, true}, cache, image, y);
    else if (format.is_float)
        tally_row_as(pass, (tc_value_format){8, true, true}, cache, image, y);
    else
        tally_row_as(pass, (tc_value_format){format.bytes, format.is_signed, false}, cache, image,
                     y);
}

static int64_t count_bands(const void *argument, size_t index)
{
    const tc_image image = tc_batch_image(((const tc_label_job *)argument)->labels, index);
    return TC_MIN(TC_CEIL_DIV(image.width * image.height, PIXELS_PER_TASK), image.height);
}

static void tally_band(void *argument, size_t number, int worker)
{
    const tally_pass *pass = argument;
    const tc_part band = tc_spread_part(&pass->spread, number);
    const int64_t height = tc_batch_image(pass->job->labels, (size_t)band.image).height;
    for (int64_t y = height * band.index / band.count; y < height * (band.index + 1) / band.count;
         y++)
        tally_row(pass, pass->caches + (size_t)worker * pass->cached, (size_t)band.image, y);
}

static void clear_cache(void *argument, size_t index, [[maybe_unused]] int worker)
{
    const tally_pass *pass = argument;
    memset(pass->caches + index * pass->cached, 0, pass->cached * sizeof(tc_tally));
}

static void empty_cache(void *argument, size_t index, [[maybe_unused]] int worker)
{
    const tally_pass *pass = argument;
    for (size_t i = 0; i < pass->cached; i++)
        evict(&pass->table, &pass->caches[index * pass->cached + i]);
}

tc_status tc_tally_labels_on_cpu(tc_label_job *job)
{
    tc_cpu *cpu = job->call->cpu;
    const double pixels = tc_batch_pixels(job->labels);
    const int threads = tc_cpu_threads_for(cpu, pixels, PIXELS_PER_TASK);
    tally_pass pass = {.job = job,
                       .cached = (tc_u32)TC_CLAMP(pixels / PIXELS_PER_CACHED, 1, MOST_CACHED)};
    label_table *table = &pass.table;
    table->plan = job->plan;
    table->slots = tc_cpu_scratch(cpu, job->plan.slots, sizeof *table->slots);
    table->tallies = tc_cpu_scratch(cpu, job->plan.capacity, sizeof *table->tallies);
    table->counter = tc_cpu_scratch(cpu, 1, sizeof *table->counter);
    pass.caches = tc_cpu_scratch(cpu, (size_t)threads * pass.cached, sizeof *pass.caches);
    if (!table->slots || !table->tallies || !table->counter || !pass.caches)
        return TC_ERR_MEMORY;
    TC_TRY(tc_spread_batch(job->call, job->labels.count, job->labels.stacked, count_bands, job,
                           &pass.spread));

    memset(table->slots, 0, job->plan.slots * sizeof *table->slots);
    *table->counter = 0;
    tc_parallel_for(threads, (size_t)threads, clear_cache, &pass);
    for (int surveying = job->plan.intensity.is_float; surveying >= 0; surveying--) {
        table->plan.surveying = surveying;
        tc_parallel_for(threads, (size_t)pass.spread.parts.count, tally_band, &pass);
        tc_parallel_for(threads, (size_t)threads, empty_cache, &pass);
    }
    job->tallies = tc_host_buffer(table->tallies);
    job->counter = tc_host_buffer((const void *)table->counter);
    return TC_OK;
}
