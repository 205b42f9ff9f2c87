/* Loading the CUDA driver, and what is known of each device. */
#include <stdio.h>

#include "core/host_memory.h"
#include "gpu/cuda/queue.h"
#include "gpu/cuda_traits.h"
#include "gpu/tuning.h"

/* What the kernels' compiler, nvcc 13.0, needs. */
constexpr int OLDEST_DRIVER = 13000;
constexpr int OLDEST_CAPABILITY = 75;

static struct {
    tc_status status;
    char why_not[TC_MESSAGE_BYTES];
    int version, count;
    tc_cuda_device *devices;
} cuda;

static int attribute(const tc_cuda_device *device, int which)
{
    int value = 0;
    tc_cu.cuDeviceGetAttribute(&value, which, device->handle);
    return value;
}

static int capability(const tc_cuda_device *device)
{
    return 10 * attribute(device, TC_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
           attribute(device, TC_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

tc_status tc_cuda_check_fitness(int index)
{
    if (capability(&cuda.devices[index]) < OLDEST_CAPABILITY)
        return TC_FAIL(TC_ERR_DEVICE,
                       "the card is too old (the kernels need compute capability 7.5)");
    return TC_OK;
}

static tc_status find_devices(void)
{
    if (!tc_gather_program.variants->cuda_image)
        return TC_FAIL(TC_ERR_DEVICE, "not built (this copy of tercel was compiled without nvcc)");
    TC_TRY(tc_cuda_load_api());
    TC_TRY(TC_CU(cuDriverGetVersion, &cuda.version));
    if (cuda.version < OLDEST_DRIVER)
        return TC_FAIL(TC_ERR_DEVICE,
                       "the driver is too old (it has CUDA %d.%d; the kernels need 13.0, which "
                       "came with driver 580)",
                       cuda.version / 1000, cuda.version % 1000 / 10);
    TC_TRY(TC_CU(cuInit, 0));
    TC_TRY(TC_CU(cuDeviceGetCount, &cuda.count));
    if (cuda.count == 0)
        return TC_FAIL(TC_ERR_DEVICE, "no device");
    if (!(cuda.devices = tc_host_allocate_zeroed((size_t)cuda.count, sizeof *cuda.devices)))
        return TC_ERR_MEMORY;
    tc_status fitness = TC_ERR_DEVICE;
    for (int i = 0; i < cuda.count; i++) {
        cuda.devices[i].index = i;
        pthread_mutex_init(&cuda.devices[i].mutex, nullptr);
        TC_TRY(TC_CU(cuDeviceGet, &cuda.devices[i].handle, i));
        if (fitness != TC_OK)
            fitness = tc_cuda_check_fitness(i);
    }
    return fitness;
}

static void start(void)
{
    cuda.status = find_devices();
    if (cuda.status != TC_OK)
        snprintf(cuda.why_not, sizeof cuda.why_not, "%s", tc_error_message());
}

tc_status tc_cuda_count(int *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if (cuda.status != TC_OK)
        return TC_FAIL(TC_ERR_DEVICE, "%s", cuda.why_not);
    *count = cuda.count;
    return TC_OK;
}

tc_status tc_cuda_describe(int index, tc_device_info *info)
{
    const tc_cuda_device *device = &cuda.devices[index];
    size_t memory_bytes = 0;
    TC_TRY(TC_CU(cuDeviceGetName, info->name, (int)sizeof info->name, device->handle));
    TC_TRY(TC_CU(cuDeviceTotalMem, &memory_bytes, device->handle));
    snprintf(info->driver, sizeof info->driver, "CUDA %d.%d", cuda.version / 1000,
             cuda.version % 1000 / 10);
    info->compute_units = attribute(device, TC_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    info->memory_bytes = memory_bytes;
    info->is_gpu = true;
    return TC_OK;
}

/* Launches must suit the code that the driver picks, which may be for an older card than this. */
static tc_status find_compiled_level(const tc_cuda_device *device, int *ptx)
{
    void *module = nullptr, *kernel = nullptr;
    TC_TRY(TC_CU(cuCtxPushCurrent, device->context));
    tc_status status = TC_CU(cuModuleLoadData, &module, tc_gather_program.variants->cuda_image);
    if (status == TC_OK)
        status = TC_CU(cuModuleGetFunction, &kernel, module, "tc_gather");
    if (status == TC_OK)
        status = TC_CU(cuFuncGetAttribute, ptx, TC_CU_FUNC_ATTRIBUTE_PTX_VERSION, kernel);
    if (module)
        tc_cu.cuModuleUnload(module);
    void *popped = nullptr;
    tc_cu.cuCtxPopCurrent(&popped);
    return status;
}

static tc_status set_up(tc_cuda_device *device)
{
    if (!device->context)
        TC_TRY(TC_CU(cuDevicePrimaryCtxRetain, &device->context, device->handle));
    tc_gpu_traits traits = {
        .compute_units = attribute(device, TC_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .max_group = TC_CUDA_MAX_GROUP,
        .max_shared = TC_CUDA_MAX_SHARED,
        .max_dynamic_shared =
            attribute(device, TC_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .fp64 = true,
        .quick_fp64 = tc_nvidia_has_quick_fp64(capability(device)),
        .atomics64 = true,
    };
    tc_apply_tuning("nvidia", &traits);
    /* The first call may come while this thread is capturing a graph. */
    int mode = TC_CU_STREAM_CAPTURE_MODE_RELAXED;
    TC_TRY(TC_CU(cuThreadExchangeStreamCaptureMode, &mode));
    const tc_status status = find_compiled_level(device, &traits.ptx);
    tc_cu.cuThreadExchangeStreamCaptureMode(&mode);
    TC_TRY(status);
    device->has_pools = attribute(device, TC_CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
    device->shares_managed_memory =
        attribute(device, TC_CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
    device->traits = traits;
    return TC_OK;
}

tc_status tc_cuda_ready_device(int index, tc_cuda_device **out)
{
    tc_cuda_device *device = &cuda.devices[index];
    pthread_mutex_lock(&device->mutex);
    const tc_status status = device->traits.ptx ? TC_OK : set_up(device);
    pthread_mutex_unlock(&device->mutex);
    *out = device;
    return status;
}
