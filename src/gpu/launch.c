/* Finding kernels by name, loading their programs on first use, and launching them. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "core/host_memory.h"
#include "gpu/state.h"

typedef struct loaded_module {
    struct loaded_module *next;
    tc_device device;
    const tc_variant *variant;
    void *handle;
} loaded_module;

static loaded_module *modules;
static pthread_mutex_t modules_mutex = PTHREAD_MUTEX_INITIALIZER;

static tc_status load_module(tc_gpu *gpu, const tc_program *program, const tc_variant *variant,
                             void **handle)
{
    loaded_module *module = modules;
    while (module &&
           !(module->variant == variant && tc_same_device(module->device, gpu->traits.device)))
        module = module->next;
    if (!module) {
        if (!(module = tc_host_allocate(1, sizeof *module)))
            return TC_ERR_MEMORY;
        *module = (loaded_module){modules, gpu->traits.device, variant, nullptr};
        const tc_status status = gpu->driver->load(gpu->queue, program, variant, &module->handle);
        if (status != TC_OK) {
            free(module);
            return status;
        }
        modules = module;
    }
    *handle = module->handle;
    return TC_OK;
}

static tc_status find_module(tc_gpu *gpu, const tc_program *program, const char *variant,
                             void **handle)
{
    for (size_t i = 0; i < program->variant_count; i++) {
        if (strcmp(program->variants[i].name, variant) != 0)
            continue;
        pthread_mutex_lock(&modules_mutex);
        const tc_status status = load_module(gpu, program, &program->variants[i], handle);
        pthread_mutex_unlock(&modules_mutex);
        return status;
    }
    return TC_FAIL(TC_ERR_DEVICE, "the %s kernels have no variant %s", program->name, variant);
}

static tc_status find_kernel(tc_gpu *gpu, const tc_launch *launch, void **kernel)
{
    const char *variant = launch->variant ? launch->variant : "plain";
    for (size_t i = 0; i < gpu->kernel_count; i++) {
        const tc_found_kernel *found = &gpu->kernels[i];
        if (found->name == launch->kernel && found->variant == variant &&
            found->program == launch->program) {
            *kernel = found->handle;
            return TC_OK;
        }
    }
    tc_found_kernel *kernels =
        tc_host_grow(gpu->kernels, &gpu->kernel_capacity, gpu->kernel_count + 1, sizeof *kernels);
    if (!kernels)
        return TC_ERR_MEMORY;
    gpu->kernels = kernels;
    void *module = nullptr;
    TC_TRY(find_module(gpu, launch->program, variant, &module));
    TC_TRY(gpu->driver->find_kernel(gpu->queue, module, launch->kernel, kernel));
    kernels[gpu->kernel_count++] =
        (tc_found_kernel){launch->program, variant, launch->kernel, *kernel};
    return TC_OK;
}

tc_status tc_gpu_launch(tc_gpu *gpu, const tc_launch *launch, const tc_argument *arguments,
                        size_t count)
{
    if (launch->groups[0] == 0)
        return TC_OK;
    tc_launch whole = *launch;
    whole.groups[1] = TC_MAX(launch->groups[1], 1);
    whole.groups[2] = TC_MAX(launch->groups[2], 1);
    if (whole.groups[0] > TC_MAX_GROUPS_X || whole.groups[1] > TC_MAX_GROUPS_YZ ||
        whole.groups[2] > TC_MAX_GROUPS_YZ || count > TC_MAX_ARGUMENTS)
        return TC_FAIL(TC_ERR_LIMIT,
                       "the input is too large for one launch of %s (%" PRId64 " x %" PRId64
                       " x %" PRId64 " groups)",
                       launch->kernel, whole.groups[0], whole.groups[1], whole.groups[2]);
    void *kernel = nullptr;
    TC_TRY(find_kernel(gpu, launch, &kernel));
    gpu->queued++;
    const tc_status status = gpu->driver->launch(gpu->queue, kernel, &whole, arguments, count);
    if (status != TC_OK)
        return TC_FAIL(status, "%s (kernel %s)", tc_error_message(), launch->kernel);
    return TC_OK;
}
