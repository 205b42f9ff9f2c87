#include "cpu/cpu.h"

#include <stdckdint.h>
#include <stdlib.h>

#include "core/host_memory.h"
#include "core/system.h"

tc_status tc_default_threads(int *threads)
{
    const char *setting = getenv("TERCEL_THREADS");
    long count = tc_usable_cpus();
    if (setting && *setting) {
        char *end = nullptr;
        count = strtol(setting, &end, 10);
        TC_REQUIRE(*end == '\0' && count >= 1,
                   "TERCEL_THREADS is \"%s\", but must be a whole number, at least 1", setting);
    }
    *threads = (int)TC_CLAMP(count, 1, TC_MAX_THREADS);
    return TC_OK;
}

void *tc_cpu_scratch(tc_cpu *cpu, size_t count, size_t item_bytes)
{
    if (cpu->slots_used == cpu->slot_count) {
        void *slots =
            tc_host_grow(cpu->slots, &cpu->slot_capacity, cpu->slot_count + 1, sizeof *cpu->slots);
        if (!slots)
            return nullptr;
        cpu->slots = slots;
        cpu->slots[cpu->slot_count++] = (struct tc_cpu_slot){nullptr, 0};
    }
    struct tc_cpu_slot *slot = &cpu->slots[cpu->slots_used];
    size_t bytes = 0;
    if (ckd_mul(&bytes, count, item_bytes) || bytes > slot->bytes || !slot->memory) {
        free(slot->memory);
        slot->memory = tc_host_allocate(count, item_bytes);
        slot->bytes = slot->memory ? bytes : 0;
    }
    cpu->slots_used += slot->memory != nullptr;
    return slot->memory;
}

void tc_cpu_free_scratch(tc_cpu *cpu)
{
    for (size_t i = 0; i < cpu->slot_count; i++)
        free(cpu->slots[i].memory);
    free(cpu->slots);
    cpu->slots = nullptr;
    cpu->slot_capacity = cpu->slot_count = 0;
}
