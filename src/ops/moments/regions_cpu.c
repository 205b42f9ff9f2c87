/* Sorting the CPU's tallies, and making regions of them. */
#include "ops/moments/labels.h"

constexpr int REGIONS_PER_TASK = 256;

typedef struct region_job {
    tc_label_plan plan;
    const tc_tally *tallies;
    const tc_cell *entries;
    size_t count;
    char *regions;
} region_job;

/* A merge sort, since qsort may allocate. Returns whichever of the two arrays holds the result. */
static tc_cell *sort_entries(tc_cell *from, tc_cell *to, size_t count)
{
    for (size_t sorted = 1; sorted < count; sorted *= 2) {
        for (size_t start = 0; start < count; start += 2 * sorted) {
            const size_t middle = TC_MIN(start + sorted, count),
                         end = TC_MIN(middle + sorted, count);
            for (size_t i = start, left = start, right = middle; i < end; i++) {
                const bool from_right =
                    left == middle || (right < end && tc_cell_is_less(from[right], from[left]));
                to[i] = from[from_right ? right++ : left++];
            }
        }
        tc_cell *const spare = from;
        from = to, to = spare;
    }
    return from;
}

static void write_some(void *argument, size_t task, [[maybe_unused]] int worker)
{
    const region_job *job = argument;
    const size_t end = TC_MIN((task + 1) * REGIONS_PER_TASK, job->count);
    for (size_t i = task * REGIONS_PER_TASK; i < end; i++) {
        const size_t number = job->entries ? tc_slot_of_entry(job->entries[i]) : i;
        const tc_region_record region = tc_finish_region(job->plan, &job->tallies[number]);
        memcpy(job->regions + i * sizeof region, &region, sizeof region);
    }
}

void tc_finish_regions(const tc_label_job *job, const tc_tally *tallies, const tc_cell *entries,
                       size_t count, void *regions)
{
    region_job regions_job = {job->plan, tallies, entries, count, regions};
    tc_parallel_for(tc_cpu_threads_for(job->call->cpu, (double)count, REGIONS_PER_TASK),
                    TC_CEIL_DIV(count, REGIONS_PER_TASK), write_some, &regions_job);
}

tc_status tc_write_regions_on_cpu(const tc_label_job *job, size_t count, tc_buffer regions)
{
    const tc_tally *tallies = tc_host_pointer(job->tallies);
    tc_cell *entries = tc_cpu_scratch(job->call->cpu, 2 * count, sizeof *entries);
    if (!entries)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < count; i++)
        entries[i] = tc_make_entry(tallies[i].key, (tc_u32)i);
    tc_finish_regions(job, tallies, sort_entries(entries, entries + count, count), count,
                      tc_host_pointer(regions));
    return TC_OK;
}
