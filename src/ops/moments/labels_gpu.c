/* Moments per label on a GPU: the launches of labels.cl. */
#include <tercel/memory.h>

#include "ops/moments/label_tiles.h"
#include "ops/moments/labels.h"
#include "runtime/spread.h"

extern const tc_program tc_labels_program;

static tc_launch launch_of(const char *kernel, int64_t groups)
{
    return (tc_launch){.program = &tc_labels_program,
                       .kernel = kernel,
                       .groups = {groups},
                       .threads = TC_LABELS_GROUP,
                       .starts_early = true};
}

static int64_t count_tiles(const void *argument, size_t index)
{
    const tc_image image = tc_batch_image(((const tc_label_job *)argument)->labels, index);
    return TC_CEIL_DIV(image.width, TC_TILE_WIDTH) * TC_CEIL_DIV(image.height, TC_TILE_HEIGHT);
}

tc_status tc_tally_labels_on_gpu(tc_label_job *job)
{
    tc_gpu *gpu = job->call->gpu;
    tc_label_plan plan = job->plan;
    tc_gpu_images inputs[2];
    tc_spread tiles;
    TC_TRY(tc_spread_batch(job->call, job->labels.count, job->labels.stacked, count_tiles, job,
                           &tiles));
    TC_TRY(tc_gpu_input_batches(gpu, (tc_batch[]){job->labels, job->intensities}, 2, inputs));
    /* The counter lies after the table, so that one command clears both. */
    const size_t table_bytes = plan.slots * sizeof(tc_tally);
    TC_TRY(tc_gpu_scratch(gpu, table_bytes + sizeof(tc_u32), 1, &job->tallies));
    TC_TRY(tc_gpu_scratch(gpu, plan.capacity + 1, sizeof(tc_cell), &job->entries));
    TC_TRY(tc_gpu_zero(gpu, job->tallies, table_bytes + sizeof(tc_u32)));
    job->counter = tc_buffer_at(job->tallies, (int64_t)table_bytes);

    const tc_launch launch = launch_of("tc_tally_tiles", tiles.parts.count);
    for (plan.surveying = plan.intensity.is_float; plan.surveying >= 0; plan.surveying--)
        TC_TRY(TC_LAUNCH(gpu, &launch, TC_IMAGES(inputs[0]), TC_IMAGES(inputs[1]), TC_VALUE(plan),
                         TC_SPREAD(tiles), TC_SCRATCH(job->tallies), TC_SCRATCH(job->entries)));
    return TC_OK;
}

/* For up to `most` labels. `count` may be null. */
static tc_status sort_and_write(const tc_label_job *job, size_t most, tc_buffer regions,
                                tc_buffer count)
{
    tc_gpu *gpu = job->call->gpu;
    const int64_t groups = (int64_t)TC_CEIL_DIV(TC_MAX(most, 1), TC_LABELS_GROUP);
    const tc_launch merge = launch_of("tc_merge_entries", groups);
    const tc_launch write = launch_of("tc_write_regions", groups);
    tc_buffer from = job->entries, to;
    TC_TRY(tc_gpu_scratch(gpu, TC_MAX(most, 1), sizeof(tc_cell), &to));
    for (tc_u32 sorted = 1; sorted < most; sorted *= TC_MERGED_LISTS) {
        TC_TRY(TC_LAUNCH(gpu, &merge, TC_VALUE(job->plan), TC_SCRATCH(job->tallies),
                         TC_SCRATCH(from), TC_VALUE(sorted), TC_SCRATCH(to)));
        const tc_buffer spare = from;
        from = to, to = spare;
    }
    return TC_LAUNCH(gpu, &write, TC_VALUE(job->plan), TC_SCRATCH(job->tallies), TC_SCRATCH(from),
                     TC_BUFFER(regions), TC_BUFFER(count));
}

tc_status tc_queue_regions_on_gpu(const tc_label_job *job, tc_buffer regions, tc_buffer count)
{
    tc_gpu *gpu = job->call->gpu;
    if (job->plan.capacity > 0)
        TC_TRY(
            tc_gpu_output(gpu, regions, job->plan.capacity * sizeof(tc_region_record), &regions));
    TC_TRY(tc_gpu_output(gpu, count, sizeof(int64_t), &count));
    return sort_and_write(job, job->plan.capacity, regions, count);
}

/* Without fp64 the kernel writes the sorted tallies, and the host makes regions of them. */
static tc_status write_through_host(const tc_label_job *job, size_t count, tc_buffer regions)
{
    const tc_call *call = job->call;
    tc_tally *tallies = tc_cpu_scratch(call->cpu, count, sizeof *tallies);
    tc_region_record *finished = tc_cpu_scratch(call->cpu, count, sizeof *finished);
    if (!tallies || !finished)
        return TC_ERR_MEMORY;
    tc_buffer sorted;
    TC_TRY(tc_gpu_scratch(call->gpu, count, sizeof *tallies, &sorted));
    TC_TRY(sort_and_write(job, count, sorted, (tc_buffer){}));
    TC_TRY(tc_gpu_copy(call->gpu, sorted, tc_host_buffer(tallies), count * sizeof *tallies));
    tc_finish_regions(job, tallies, nullptr, count, finished);
    return tc_copy(call->ctx, tc_host_buffer(finished), regions, count * sizeof *finished);
}

tc_status tc_write_regions_on_gpu(const tc_label_job *job, size_t count, tc_buffer regions)
{
    tc_gpu *gpu = job->call->gpu;
    if (!tc_gpu_traits_of(gpu)->fp64)
        return write_through_host(job, count, regions);
    /* Not an outbox: the records are written a word at a time, which suits only device memory. */
    const size_t bytes = count * sizeof(tc_region_record);
    tc_buffer written = regions;
    if (tc_on_host(regions))
        TC_TRY(tc_gpu_scratch(gpu, bytes, 1, &written));
    TC_TRY(sort_and_write(job, count, written, (tc_buffer){}));
    return tc_gpu_copy(gpu, written, regions, bytes);
}
