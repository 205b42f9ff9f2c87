#include "gpu/opencl/api.h"

#include "core/portable.h"
#include "core/system.h"

tc_opencl_api tc_cl;

tc_status tc_opencl_load_api(void)
{
#define SYMBOL(name, ...) {#name, offsetof(tc_opencl_api, name)},
    static const tc_symbol symbols[] = {TC_OPENCL_FUNCTIONS(SYMBOL)};
    return tc_load_driver("libOpenCL.so.1", symbols, TC_COUNT(symbols), &tc_cl);
}
