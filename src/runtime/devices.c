#include "runtime/devices.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/system.h"
#include "cpu/cpu.h"

constexpr int MAX_DEVICE_INDEX = 9999;

static const tc_driver *const drivers[TC_BACKEND_COUNT] = {
    [TC_CUDA] = &tc_cuda_driver,
    [TC_OPENCL] = &tc_opencl_driver,
};

tc_device_name tc_name_device(tc_device device)
{
    tc_device_name name;
    snprintf(name.text, sizeof name.text, device.backend == TC_CPU ? "%s" : "%s:%d",
             tc_backend_name(device.backend), device.index);
    return name;
}

static bool parse_detail(const char *detail, tc_device_choice *choice)
{
    if (choice->device.backend == TC_CPU) {
        for (choice->isa = 0; choice->isa < TC_ISA_COUNT; choice->isa++)
            if (strcmp(detail, tc_isa_name(choice->isa)) == 0)
                return true;
        return false;
    }
    char *end = nullptr;
    const long index = strtol(detail, &end, 10);
    choice->device.index = (int)index;
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strtol stops within the text
    return isdigit((unsigned char)*detail) && *end == '\0' && index <= MAX_DEVICE_INDEX;
}

static bool parse_name(const char *name, tc_device_choice *choice)
{
    const size_t length = strcspn(name, ":");
    for (tc_backend backend = 0; backend < TC_BACKEND_COUNT; backend++) {
        const char *known = tc_backend_name(backend);
        choice->device.backend = backend;
        if (strlen(known) == length && memcmp(name, known, length) == 0)
            return strlen(name) == length || parse_detail(name + length + 1, choice);
    }
    return false;
}

tc_status tc_parse_device(const char *name, tc_device_choice *choice)
{
    const char *setting = getenv("TERCEL_DEVICE");
    if (!name)
        name = setting && *setting ? setting : "auto";
    const char *source = setting && strcmp(setting, name) == 0 ? "TERCEL_DEVICE" : "device";
    const tc_isa best = tc_best_isa();
    *choice = (tc_device_choice){.automatic = strcmp(name, "auto") == 0, .isa = best};
    TC_REQUIRE(choice->automatic || parse_name(name, choice),
               "%s is \"%s\", but must be auto, cpu, cuda[:N] or opencl[:N]", source, name);
    if (choice->isa > best)
        return TC_FAIL(TC_ERR_DEVICE, "%s is not available: this processor's best is %s", name,
                       tc_isa_name(best));
    return TC_OK;
}

tc_status tc_device_count(tc_backend backend, int *count)
{
    TC_REQUIRE_POINTER(count);
    *count = backend == TC_CPU;
    TC_REQUIRE((unsigned)backend < TC_BACKEND_COUNT, "backend is %d, which is not a tc_backend",
               (int)backend);
    if (backend == TC_CPU)
        return TC_OK;
    TC_TRY(tc_check_drivers_usable());
    return drivers[backend]->count(count);
}

tc_status tc_find_driver(tc_device device, const tc_driver **driver)
{
    int count = 0;
    const tc_status status = tc_device_count(device.backend, &count);
    if (status != TC_OK)
        return TC_FAIL(status, "%s is not available: %s", tc_name_device(device).text,
                       tc_error_message());
    if (device.index < 0 || device.index >= count)
        return TC_FAIL(TC_ERR_DEVICE, "%s:%d is not available: the last %s device is number %d",
                       tc_backend_name(device.backend), device.index,
                       tc_backend_name(device.backend), count - 1);
    *driver = drivers[device.backend];
    return TC_OK;
}

static tc_status describe_cpu(tc_device_info *info)
{
    tc_processor_name(info->name, sizeof info->name);
    snprintf(info->driver, sizeof info->driver, "%s", tc_isa_name(tc_best_isa()));
    info->memory_bytes = tc_physical_memory_bytes();
    return tc_default_threads(&info->compute_units);
}

tc_status tc_device_describe(tc_device device, tc_device_info *info)
{
    TC_REQUIRE_POINTER(info);
    const tc_driver *driver = nullptr;
    TC_TRY(tc_find_driver(device, &driver));
    *info = (tc_device_info){};
    TC_TRY(driver ? driver->describe(device.index, info) : describe_cpu(info));
    info->device = device;
    snprintf(info->id, sizeof info->id, "%s", tc_name_device(device).text);
    return TC_OK;
}

static bool is_fit_gpu(const tc_driver *driver, int index)
{
    tc_device_info info = {};
    return driver->check_fitness(index) == TC_OK &&
           (driver == &tc_cuda_driver || (driver->describe(index, &info) == TC_OK && info.is_gpu));
}

tc_device tc_best_device(void)
{
    for (tc_backend backend = TC_CUDA; backend < TC_BACKEND_COUNT; backend++) {
        int count = 0;
        tc_device_count(backend, &count);
        for (int index = 0; index < count; index++)
            if (is_fit_gpu(drivers[backend], index))
                return (tc_device){backend, index};
    }
    return (tc_device){TC_CPU, 0};
}
