#include "gpu/opencl/devices.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/host_memory.h"
#include "gpu/tuning.h"

/* What every kernel fits in, and the most that any asks for. */
constexpr int LEAST_GROUP = 256;
constexpr int MOST_GROUP = 1024;
constexpr int LEAST_SHARED = 32768;
constexpr int MOST_SHARED = 49152;
/* NVIDIA's compiler keeps a few bytes of shared memory for itself. */
constexpr int NVIDIA_RESERVED_SHARED = 16;
constexpr int MOST_AXES = 8;

/* Drivers' releases, as release_of counts them. Mesa 25.0's optimiser drops stores that matter. */
constexpr int FIRST_POCL_WITH_CBS = 400;
constexpr int FIRST_SOUND_MESA = 2603;

constexpr int VENDOR_AMD = 0x1002;
constexpr int VENDOR_NVIDIA = 0x10de;
constexpr int VENDOR_INTEL = 0x8086;

static struct {
    tc_status status;
    char why_not[TC_MESSAGE_BYTES];
    tc_opencl_device *devices;
    size_t capacity, count;
    pthread_mutex_t mutex;
} opencl = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* An integer of any width, or 0 if the device does not know the query. */
static uint64_t query_number(void *id, unsigned which)
{
    uint64_t value = 0; /* little-endian, like every supported host */
    return tc_cl.clGetDeviceInfo(id, which, sizeof value, &value, nullptr) == 0 ? value : 0;
}

/* Groups are one-dimensional, and a device may limit that axis further. */
static uint64_t query_group_limit(void *id)
{
    size_t along[MOST_AXES] = {SIZE_MAX};
    tc_cl.clGetDeviceInfo(id, TC_CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof along, along, nullptr);
    const uint64_t in_all = query_number(id, TC_CL_DEVICE_MAX_WORK_GROUP_SIZE);
    return TC_MIN(in_all, along[0]);
}

/* Text for the caller to free. */
static tc_status query_text(void *id, unsigned which, char **text)
{
    size_t bytes = 0;
    TC_TRY(TC_CL(clGetDeviceInfo, id, which, 0, nullptr, &bytes));
    if (!(*text = tc_host_allocate_zeroed(bytes + 1, 1)))
        return TC_ERR_MEMORY;
    return TC_CL(clGetDeviceInfo, id, which, bytes, *text, nullptr);
}

/* TERCEL_OPENCL_DISABLE lets tests stand in for lesser hardware. */
static bool allowed(const char *feature)
{
    const char *disabled = getenv("TERCEL_OPENCL_DISABLE");
    return !disabled || !strstr(disabled, feature);
}

static const char *tuning_name(void *id, bool is_gpu)
{
    const char *forced = getenv("TERCEL_OPENCL_TUNING");
    if (forced && *forced)
        return forced;
    switch (is_gpu ? query_number(id, TC_CL_DEVICE_VENDOR_ID) : 0) {
    case VENDOR_NVIDIA:
        return "nvidia";
    case VENDOR_AMD:
        return "amd";
    case VENDOR_INTEL:
        return "intel";
    default:
        return is_gpu ? "other" : "cpu";
    }
}

/* 0 unless the device is NVIDIA's, and takes inline PTX. */
static int ptx_capability(void *id, const char *extensions)
{
    if (!strstr(extensions, "cl_nv_compiler_options") || !allowed("ptx"))
        return 0;
    return (int)(10 * query_number(id, TC_CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                 query_number(id, TC_CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
}

/* The instruction set that inline PTX may use: one of the levels that the CUDA build has. */
static int ptx_level(int capability)
{
    return capability >= 90 ? 90 : capability >= 80 ? 80 : capability >= 75 ? 75 : 0;
}

static tc_gpu_traits find_traits(const tc_opencl_device *device, const char *extensions)
{
    void *id = device->id;
    const bool large = allowed("large-groups");
    const uint64_t group = query_group_limit(id);
    const uint64_t shared = query_number(id, TC_CL_DEVICE_LOCAL_MEM_SIZE);
    const int capability = ptx_capability(id, extensions);
    tc_gpu_traits traits = {
        .compute_units = device->info.compute_units,
        .max_group = (int)TC_MIN(group, large ? MOST_GROUP : LEAST_GROUP),
        .max_shared = (int)TC_MIN(shared, large ? MOST_SHARED : LEAST_SHARED),
        .ptx = ptx_level(capability),
        .fp64 = strstr(extensions, "cl_khr_fp64") && allowed("fp64"),
        .quick_fp64 = tc_nvidia_has_quick_fp64(capability) && allowed("fp64"),
        .atomics64 = strstr(extensions, "cl_khr_int64_base_atomics") &&
                     strstr(extensions, "cl_khr_int64_extended_atomics") && allowed("atomics64"),
    };
    if (traits.max_shared == MOST_SHARED && strstr(extensions, "cl_nv_compiler_options"))
        traits.max_shared -= NVIDIA_RESERVED_SHARED;
    traits.max_dynamic_shared = traits.max_shared;
    tc_apply_tuning(tuning_name(id, device->info.is_gpu), &traits);
    return traits;
}

/* 2603 for "26.3.1". */
static long release_of(const char *driver)
{
    char *rest;
    const int major = (int)strtol(driver, &rest, 10);
    return 100L * major + (*rest == '.' ? (int)strtol(rest + 1, nullptr, 10) : 0);
}

static bool is_rusticl(void *platform)
{
    char name[sizeof "rusticl"] = {};
    return tc_cl.clGetPlatformInfo(platform, TC_CL_PLATFORM_NAME, sizeof name, name, nullptr) ==
               0 &&
           memcmp(name, "rusticl", sizeof name) == 0;
}

static const char *find_lack(const tc_opencl_device *device, const char *version,
                             const char *driver, const char *profile, const char *extensions)
{
    if (strstr(version, "OpenCL 1.0") == version || strstr(version, "OpenCL 1.1") == version)
        return "OpenCL 1.2";
    if (!query_number(device->id, TC_CL_DEVICE_COMPILER_AVAILABLE))
        return "a compiler";
    if (is_rusticl(device->platform) && release_of(driver) < FIRST_SOUND_MESA)
        return "the compiler of Mesa 26.3";
    if (!query_number(device->id, TC_CL_DEVICE_ENDIAN_LITTLE))
        return "little-endian memory";
    if (strcmp(profile, "EMBEDDED_PROFILE") == 0 && !strstr(extensions, "cles_khr_int64"))
        return "64-bit integers";
    if (device->traits.max_group < LEAST_GROUP)
        return "groups of 256 threads";
    return device->traits.max_shared < LEAST_SHARED ? "32 KB of local memory" : nullptr;
}

static tc_status inspect(tc_opencl_device *device)
{
    enum { NAME, VERSION, PROFILE, DRIVER, EXTENSIONS, TEXTS };
    static const unsigned queries[TEXTS] = {TC_CL_DEVICE_NAME, TC_CL_DEVICE_VERSION,
                                            TC_CL_DEVICE_PROFILE, TC_CL_DRIVER_VERSION,
                                            TC_CL_DEVICE_EXTENSIONS};
    char *text[TEXTS] = {};
    tc_status status = TC_OK;
    for (int i = 0; i < TEXTS && status == TC_OK; i++)
        status = query_text(device->id, queries[i], &text[i]);
    if (status == TC_OK) {
        tc_device_info *info = &device->info;
        snprintf(info->name, sizeof info->name, "%s", text[NAME]);
        snprintf(info->driver, sizeof info->driver, "%s, %s", text[DRIVER], text[VERSION]);
        info->compute_units = (int)query_number(device->id, TC_CL_DEVICE_MAX_COMPUTE_UNITS);
        info->memory_bytes = query_number(device->id, TC_CL_DEVICE_GLOBAL_MEM_SIZE);
        const uint64_t type = query_number(device->id, TC_CL_DEVICE_TYPE);
        info->is_gpu = (type & TC_CL_DEVICE_TYPE_GPU) && !(type & TC_CL_DEVICE_TYPE_CPU);
        device->traits = find_traits(device, text[EXTENSIONS]);
        device->lacks =
            find_lack(device, text[VERSION], text[DRIVER], text[PROFILE], text[EXTENSIONS]);
        device->divides_exactly = query_number(device->id, TC_CL_DEVICE_SINGLE_FP_CONFIG) &
                                  TC_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
        device->locates_buffers = strstr(text[EXTENSIONS], "cl_nv_create_buffer");
        device->needs_pocl_cbs = !info->is_gpu && strstr(text[VERSION], "PoCL") &&
                                 release_of(text[DRIVER]) >= FIRST_POCL_WITH_CBS;
    }
    for (int i = 0; i < TEXTS; i++)
        free(text[i]);
    return status;
}

static tc_status add_device(void *platform, void *id)
{
    tc_opencl_device device = {.platform = platform, .id = id};
    TC_TRY(inspect(&device));
    tc_opencl_device *devices =
        tc_host_grow(opencl.devices, &opencl.capacity, opencl.count + 1, sizeof *devices);
    if (!devices)
        return TC_ERR_MEMORY;
    opencl.devices = devices;
    size_t place = opencl.count++;
    for (; place > 0 && device.info.is_gpu && !devices[place - 1].info.is_gpu; place--)
        devices[place] = devices[place - 1];
    devices[place] = device;
    return TC_OK;
}

/* A platform or device that is broken hides no other. */
static void add_platform(void *platform)
{
    const uint64_t types =
        TC_CL_DEVICE_TYPE_GPU | TC_CL_DEVICE_TYPE_CPU | TC_CL_DEVICE_TYPE_ACCELERATOR;
    unsigned count = 0;
    if (tc_cl.clGetDeviceIDs(platform, types, 0, nullptr, &count) != 0)
        return;
    void **ids = tc_host_allocate(count, sizeof *ids);
    if (ids && tc_cl.clGetDeviceIDs(platform, types, count, ids, nullptr) == 0)
        for (unsigned i = 0; i < count; i++)
            add_device(platform, ids[i]);
    free(ids);
}

static tc_status find_devices(void)
{
    TC_TRY(tc_opencl_load_api());
    unsigned count = 0;
    if (tc_cl.clGetPlatformIDs(0, nullptr, &count) != 0 || count == 0)
        return TC_FAIL(TC_ERR_DEVICE, "no driver (the OpenCL loader finds no platform)");
    void **platforms = tc_host_allocate(count, sizeof *platforms);
    if (!platforms)
        return TC_ERR_MEMORY;
    if (tc_cl.clGetPlatformIDs(count, platforms, nullptr) == 0)
        for (unsigned i = 0; i < count; i++)
            add_platform(platforms[i]);
    free(platforms);
    return opencl.count > 0 ? TC_OK : TC_FAIL(TC_ERR_DEVICE, "no device");
}

static void start(void)
{
    opencl.status = find_devices();
    if (opencl.status != TC_OK)
        snprintf(opencl.why_not, sizeof opencl.why_not, "%s", tc_error_message());
}

tc_status tc_opencl_count(int *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if (opencl.status != TC_OK)
        return TC_FAIL(TC_ERR_DEVICE, "%s", opencl.why_not);
    *count = (int)opencl.count;
    return TC_OK;
}

tc_status tc_opencl_describe(int index, tc_device_info *info)
{
    *info = opencl.devices[index].info;
    return TC_OK;
}

tc_status tc_opencl_check_fitness(int index)
{
    const tc_opencl_device *device = &opencl.devices[index];
    if (device->lacks)
        return TC_FAIL(TC_ERR_DEVICE, "%s lacks %s, which the kernels need", device->info.name,
                       device->lacks);
    return TC_OK;
}

/* PoCL's usual way of running barriers crashes or goes wrong on these kernels, and only the
 * environment can ask for its other one, continuation-based synchronisation. */
static tc_status ask_pocl_for_cbs(void)
{
    if (setenv(TC_POCL_METHOD, "cbs", false) != 0)
        return TC_FAIL(TC_ERR_MEMORY, "out of memory for the environment");
    return TC_OK;
}

static tc_status create_context(tc_opencl_device *device)
{
    if (device->needs_pocl_cbs)
        TC_TRY(ask_pocl_for_cbs());
    const intptr_t properties[] = {TC_CL_CONTEXT_PLATFORM, (intptr_t)device->platform, 0};
    return TC_CL_CREATE(device->context, clCreateContext, properties, 1, &device->id, nullptr,
                        nullptr);
}

tc_status tc_opencl_ready_device(int index, const tc_opencl_device **out)
{
    tc_opencl_device *device = &opencl.devices[index];
    pthread_mutex_lock(&opencl.mutex);
    const tc_status status = device->context ? TC_OK : create_context(device);
    pthread_mutex_unlock(&opencl.mutex);
    *out = device;
    return status;
}
