/* What the library asks of the operating system, apart from threads and files. */
#ifndef TC_CORE_SYSTEM_H
#define TC_CORE_SYSTEM_H

#include <stddef.h>
#include <stdint.h>

#include "core/error.h"

/* One function of a driver, and where its address goes in a table of function pointers. */
typedef struct tc_symbol {
    const char *name;
    size_t offset;
} tc_symbol;

/* Loads a GPU driver's library for the life of the process, and fills `table`. */
tc_status tc_load_driver(const char *library, const tc_symbol *symbols, size_t count, void *table);

/* Whether this process was forked from one that had loaded a GPU driver. Drivers do not survive
 * that, so none may be called. */
bool tc_drivers_lost_to_fork(void);

/* The same, as a failure. */
tc_status tc_check_drivers_usable(void);

/* The CPUs that this process may run on. */
int tc_usable_cpus(void);

uint64_t tc_physical_memory_bytes(void);

/* For large blocks, whose first use otherwise costs more in page faults than in work. */
void tc_prefer_huge_pages(void *memory, size_t bytes);

/* A monotonic clock. */
int64_t tc_nanoseconds(void);

/* This thread's rounding, and whether it flushes subnormal numbers. */
static inline uint64_t tc_float_mode(void)
{
    uint64_t mode = 0;
#if defined(__x86_64__)
    mode = __builtin_ia32_stmxcsr() & ~0x3fu; /* less the flags of past exceptions */
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
#endif
    return mode;
}

static inline void tc_set_float_mode(uint64_t mode)
{
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr((unsigned)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" ::"r"(mode));
#else
    (void)mode;
#endif
}

/* One turn of a spin loop. */
static inline void tc_spin_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
