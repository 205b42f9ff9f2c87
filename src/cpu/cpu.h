/* The CPU back end as an operation sees it: an instruction set, threads and scratch memory. */
#ifndef TC_CPU_CPU_H
#define TC_CPU_CPU_H

#include "core/error.h"
#include "cpu/isa.h"
#include "cpu/pool.h"

typedef struct tc_cpu {
    tc_isa isa;
    int threads;

    /* A call's n-th request for scratch gets the n-th slot, grown if need be. */
    struct tc_cpu_slot {
        void *memory;
        size_t bytes;
    } *slots;
    size_t slot_capacity, slot_count, slots_used;
} tc_cpu;

/* TERCEL_THREADS, else the CPUs that the process may use. */
tc_status tc_default_threads(int *threads);

/* Uninitialised memory for `count` items, aligned to a cache line, until the call ends. Not for
 * use inside a task. On failure: nullptr, with the thread's message set for TC_ERR_MEMORY. */
void *tc_cpu_scratch(tc_cpu *cpu, size_t count, size_t item_bytes);

/* None may be in use. */
void tc_cpu_free_scratch(tc_cpu *cpu);

/* How many threads repay waking them, if each needs at least `work_per_thread` of `work`. */
static inline int tc_cpu_threads_for(const tc_cpu *cpu, double work, double work_per_thread)
{
    return (int)TC_CLAMP(work / work_per_thread, 1, cpu->threads);
}

#endif
