#include "gpu/cuda/api.h"

#include "core/portable.h"
#include "core/system.h"

tc_cuda_api tc_cu;

tc_status tc_cuda_load_api(void)
{
#define SYMBOL(name, suffix, ...) {#name #suffix, offsetof(tc_cuda_api, name)},
    static const tc_symbol symbols[] = {TC_CUDA_FUNCTIONS(SYMBOL)};
    return tc_load_driver("libcuda.so.1", symbols, TC_COUNT(symbols), &tc_cu);
}

tc_status tc_cuda_failure(int result, const char *function)
{
    if (result == TC_CUDA_ERROR_OUT_OF_MEMORY)
        return TC_FAIL(TC_ERR_MEMORY, "out of device memory in %s", function);
    const char *text = nullptr;
    tc_cu.cuGetErrorString(result, &text);
    return TC_FAIL(TC_ERR_DEVICE, "%s failed: %s (CUDA error %d)", function,
                   text ? text : "unknown error", result);
}
