/* A merge sort from the bottom up. qsort would allocate, and use one thread. */
#include "ops/surf/sort_cpu.h"

#include "ops/surf/order_math.h"

#define ENTRIES_PER_TASK 1024

typedef tc_surf_sort_entry entry;

typedef struct merge_pass {
    const tc_surf_found *found;
    entry *from, *to;
    size_t count;
    size_t run;  /* the length of the runs that it merges in pairs */
    size_t span; /* the entries of one task: whole pairs of runs */
} merge_pass;

static bool precedes(const tc_surf_found *found, const entry *a, const entry *b)
{
    return a->key != b->key ? a->key < b->key : tc_surf_wins_tie(found, a->index, b->index);
}

static void merge_pair(const merge_pass *pass, size_t first)
{
    const entry *left = pass->from + first;
    const entry *middle = pass->from + TC_MIN(first + pass->run, pass->count), *right = middle;
    const entry *end = pass->from + TC_MIN(first + 2 * pass->run, pass->count);
    entry *to = pass->to + first;
    while (left < middle && right < end) {
        const bool right_first = precedes(pass->found, right, left);
        *to++ = *(right_first ? right : left);
        right += right_first;
        left += !right_first;
    }
    while (left < middle)
        *to++ = *left++;
    while (right < end)
        *to++ = *right++;
}

static void merge_task(void *argument, size_t task, int worker)
{
    (void)worker;
    const merge_pass *pass = argument;
    const size_t end = TC_MIN((task + 1) * pass->span, pass->count);
    for (size_t first = task * pass->span; first < end; first += 2 * pass->run)
        merge_pair(pass, first);
}

tc_status tc_surf_sort(tc_cpu *cpu, const tc_surf_found *found, size_t count, const entry **sorted)
{
    entry *entries = tc_cpu_scratch(cpu, count, 2 * sizeof *entries);
    if (!entries)
        return TC_ERR_MEMORY;
    for (size_t i = 0; i < count; i++)
        entries[i] = (entry){tc_surf_sort_key(found + i), (tc_u32)i};
    const int threads = tc_cpu_threads_for(cpu, (double)count, ENTRIES_PER_TASK);
    merge_pass pass = {.found = found, .from = entries, .to = entries + count, .count = count};
    for (pass.run = 1; pass.run < count; pass.run *= 2) {
        pass.span = TC_MAX(2 * pass.run, ENTRIES_PER_TASK);
        tc_parallel_for(threads, TC_CEIL_DIV(count, pass.span), merge_task, &pass);
        entry *merged = pass.to;
        pass.to = pass.from;
        pass.from = merged;
    }
    *sorted = pass.from;
    return TC_OK;
}
