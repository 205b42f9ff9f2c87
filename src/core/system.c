#include "core/system.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static bool drivers_lost;

static void lose_drivers(void)
{
    drivers_lost = true;
}

bool tc_drivers_lost_to_fork(void)
{
    return drivers_lost;
}

tc_status tc_check_drivers_usable(void)
{
    if (drivers_lost)
        return TC_FAIL(TC_ERR_DEVICE, "this process was forked after a GPU driver was loaded, and "
                                      "drivers do not survive that: spawn it, or use the CPU");
    return TC_OK;
}

tc_status tc_load_driver(const char *library, const tc_symbol *symbols, size_t count, void *table)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return TC_FAIL(TC_ERR_DEVICE, "no driver (%s)", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(handle, symbols[i].name);
        if (!address)
            return TC_FAIL(TC_ERR_DEVICE, "the driver is too old (%s has no %s)", library,
                           symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    if (pthread_atfork(nullptr, nullptr, lose_drivers) != 0)
        return TC_FAIL(TC_ERR_MEMORY, "out of host memory while loading %s", library);
    return TC_OK;
}

int tc_usable_cpus(void)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        return CPU_COUNT(&cpus);
    return (int)sysconf(_SC_NPROCESSORS_ONLN); /* more CPUs than a cpu_set_t holds */
}

uint64_t tc_physical_memory_bytes(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

void tc_prefer_huge_pages(void *memory, size_t bytes)
{
    const size_t huge_page = (size_t)2 << 20, head = -(uintptr_t)memory % huge_page;
    if (bytes >= 2 * huge_page)
        madvise((char *)memory + head, (bytes - head) / huge_page * huge_page, MADV_HUGEPAGE);
}

int64_t tc_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
