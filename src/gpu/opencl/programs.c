#include "gpu/opencl/programs.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/hash.h"
#include "core/host_memory.h"
#include "gpu/opencl/cache.h"

constexpr int OPTION_BYTES = 1024;

static void write_options(const tc_opencl_device *device, const char *variant, char *options)
{
    const tc_gpu_traits *traits = &device->traits;
    /* Some compilers print their warnings, and the library never prints. */
    int length = snprintf(options, OPTION_BYTES,
                          "-w -cl-std=CL1.2%s -DTC_PTX=%d -DTC_GROUP=%d -DTC_LOAD_BYTES=%d "
                          "-DTC_MAX_GROUP=%d -DTC_MAX_SHARED=%d -DTC_HAS_FP64=%d "
                          "-DTC_HAS_ATOMICS64=%d",
                          device->divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
                          traits->ptx, traits->group, traits->load_bytes, traits->max_group,
                          traits->max_shared, traits->fp64, traits->atomics64);
    while (*variant && length < OPTION_BYTES) {
        const int word = (int)strcspn(variant, ".");
        length += snprintf(options + length, (size_t)(OPTION_BYTES - length),
                           " -DTC_VARIANT_%.*s=1", word, variant);
        variant += word + (variant[word] == '.');
    }
}

static void *build_from_cache(const tc_opencl_device *device, int folder, uint64_t key,
                              const char *options)
{
    size_t bytes = 0;
    unsigned char *binary = tc_cache_read(folder, key, &bytes);
    if (!binary)
        return nullptr;
    void *built = tc_cl.clCreateProgramWithBinary(
        device->context, 1, &device->id, &bytes, (const unsigned char **)&binary, nullptr, nullptr);
    free(binary);
    if (!built || tc_cl.clBuildProgram(built, 1, &device->id, options, nullptr, nullptr) == 0)
        return built;
    tc_cl.clReleaseProgram(built);
    return nullptr;
}

static void add_to_cache(void *built, int folder, uint64_t key)
{
    size_t bytes = 0;
    if (tc_cl.clGetProgramInfo(built, TC_CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, nullptr) !=
        0)
        return;
    void *binary = bytes > 0 ? tc_host_allocate(bytes, 1) : nullptr;
    if (binary &&
        tc_cl.clGetProgramInfo(built, TC_CL_PROGRAM_BINARIES, sizeof binary, &binary, nullptr) == 0)
        tc_cache_write(folder, key, binary, bytes);
    free(binary);
}

static void add_log_to_message(const tc_opencl_device *device, void *built, const char *name)
{
    size_t bytes = 0;
    tc_cl.clGetProgramBuildInfo(built, device->id, TC_CL_PROGRAM_BUILD_LOG, 0, nullptr, &bytes);
    char *log = tc_host_allocate_zeroed(bytes + 1, 1);
    if (!log)
        return;
    tc_cl.clGetProgramBuildInfo(built, device->id, TC_CL_PROGRAM_BUILD_LOG, bytes, log, nullptr);
    tc_set_error_message("%s for the %s kernels: %s", tc_error_message(), name, log);
    free(log);
}

static tc_status build_from_source(const tc_opencl_device *device, const tc_program *program,
                                   const char *options, void **built)
{
    const char *source = program->source;
    TC_TRY(TC_CL_CREATE(*built, clCreateProgramWithSource, device->context, 1, &source, nullptr));
    const tc_status status =
        TC_CL(clBuildProgram, *built, 1, &device->id, options, nullptr, nullptr);
    if (status != TC_OK) {
        add_log_to_message(device, *built, program->name);
        tc_cl.clReleaseProgram(*built);
    }
    return status;
}

tc_status tc_opencl_build(const tc_opencl_device *device, const tc_program *program,
                          const tc_variant *variant, void **built)
{
    char options[OPTION_BYTES];
    write_options(device, variant->name, options);
    const int folder = tc_cache_open();
    if (folder < 0)
        return build_from_source(device, program, options, built);

    uint64_t key = tc_hash_text(tc_hash_text(TC_HASH_SEED, device->info.name), device->info.driver);
    key = tc_hash_text(tc_hash_text(key, options), program->source);
    const char *method = device->needs_pocl_cbs ? getenv(TC_POCL_METHOD) : nullptr;
    key = method ? tc_hash_text(key, method) : key;
    tc_status status = TC_OK;
    if (!(*built = build_from_cache(device, folder, key, options))) {
        status = build_from_source(device, program, options, built);
        if (status == TC_OK)
            add_to_cache(*built, folder, key);
    }
    close(folder);
    return status;
}
