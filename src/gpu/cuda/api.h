/* The part of CUDA's driver API that tercel uses, so that it builds without the toolkit's headers.
 * tests/test_declarations.py compares it with them. Handles are void *. */
#ifndef TC_GPU_CUDA_API_H
#define TC_GPU_CUDA_API_H

#include <stddef.h>

#include "core/error.h"

typedef unsigned long long tc_cu_address;

enum {
    TC_CUDA_ERROR_OUT_OF_MEMORY = 2,
    TC_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    TC_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    TC_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    TC_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    TC_CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS = 89,
    TC_CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 115,
    TC_CU_EVENT_DISABLE_TIMING = 2,
    TC_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    TC_CU_FUNC_ATTRIBUTE_PTX_VERSION = 5,
    TC_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    TC_CU_GRAPH_USER_OBJECT_MOVE = 1,
    TC_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6,
    TC_CU_MEM_ALLOCATION_TYPE_PINNED = 1,
    TC_CU_MEM_LOCATION_TYPE_DEVICE = 1,
    TC_CU_MEMHOSTALLOC_DEVICEMAP = 2,
    TC_CU_MEMORYTYPE_DEVICE = 2,
    TC_CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4,
    TC_CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
    TC_CU_POINTER_ATTRIBUTE_IS_MANAGED = 8,
    TC_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
    TC_CU_STREAM_CAPTURE_MODE_RELAXED = 2,
    TC_CU_STREAM_DEFAULT = 0,
    TC_CU_STREAM_NON_BLOCKING = 1,
    TC_CU_USER_OBJECT_NO_DESTRUCTOR_SYNC = 1,
};

typedef struct tc_CUlaunchAttribute {
    int id;
    alignas(8) int value[16];
} tc_CUlaunchAttribute;

typedef struct tc_CUlaunchConfig {
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    void *hStream;
    tc_CUlaunchAttribute *attrs;
    unsigned numAttrs;
} tc_CUlaunchConfig;

typedef struct tc_CUmemPoolProps {
    int allocType, handleTypes;
    struct {
        int type, id;
    } location;
    void *win32SecurityAttributes;
    unsigned char reserved[64];
} tc_CUmemPoolProps;

// clang-format off
/* X(name, the symbol's suffix, parameters...). Each returns a CUresult. */
#define TC_CUDA_FUNCTIONS(X) \
    X(cuInit, , unsigned) \
    X(cuDriverGetVersion, , int *) \
    X(cuGetErrorString, , int, const char **) \
    X(cuDeviceGetCount, , int *) \
    X(cuDeviceGet, , int *, int) \
    X(cuDeviceGetName, , char *, int, int) \
    X(cuDeviceGetAttribute, , int *, int, int) \
    X(cuDeviceTotalMem, _v2, size_t *, int) \
    X(cuDevicePrimaryCtxRetain, , void **, int) \
    X(cuCtxGetCurrent, , void **) \
    X(cuCtxPushCurrent, _v2, void *) \
    X(cuCtxPopCurrent, _v2, void **) \
    X(cuCtxSynchronize, , void) \
    X(cuModuleLoadData, , void **, const void *) \
    X(cuModuleUnload, , void *) \
    X(cuModuleGetFunction, , void **, void *, const char *) \
    X(cuFuncGetAttribute, , int *, int, void *) \
    X(cuFuncSetAttribute, , void *, int, int) \
    X(cuLaunchKernelEx, , const tc_CUlaunchConfig *, void *, void **, void **) \
    X(cuStreamCreate, , void **, unsigned) \
    X(cuStreamDestroy, _v2, void *) \
    X(cuStreamSynchronize, , void *) \
    X(cuStreamWriteValue64, _v2, void *, tc_cu_address, unsigned long long, unsigned) \
    X(cuStreamWaitEvent, , void *, void *, unsigned) \
    X(cuStreamIsCapturing, , void *, int *) \
    X(cuStreamGetCaptureInfo, _v3, void *, int *, void *, void **, void *, void *, size_t *) \
    X(cuThreadExchangeStreamCaptureMode, , int *) \
    X(cuUserObjectCreate, , void **, void *, void (*)(void *), unsigned, unsigned) \
    X(cuGraphRetainUserObject, , void *, void *, unsigned, unsigned) \
    X(cuEventCreate, , void **, unsigned) \
    X(cuEventDestroy, _v2, void *) \
    X(cuEventRecord, , void *, void *) \
    X(cuEventSynchronize, , void *) \
    X(cuMemAlloc, _v2, tc_cu_address *, size_t) \
    X(cuMemFree, _v2, tc_cu_address) \
    X(cuMemHostAlloc, , void **, size_t, unsigned) \
    X(cuMemFreeHost, , void *) \
    X(cuMemPoolCreate, , void **, const tc_CUmemPoolProps *) \
    X(cuMemPoolSetAttribute, , void *, int, void *) \
    X(cuMemAllocFromPoolAsync, , tc_cu_address *, size_t, void *, void *) \
    X(cuMemFreeAsync, , tc_cu_address, void *) \
    X(cuPointerGetAttributes, , unsigned, int *, void **, tc_cu_address) \
    X(cuMemcpyHtoDAsync, _v2, tc_cu_address, const void *, size_t, void *) \
    X(cuMemcpyDtoHAsync, _v2, void *, tc_cu_address, size_t, void *) \
    X(cuMemcpyDtoDAsync, _v2, tc_cu_address, tc_cu_address, size_t, void *) \
    X(cuMemsetD8Async, , tc_cu_address, unsigned char, size_t, void *)
// clang-format on

typedef struct tc_cuda_api {
#define TC_MEMBER(name, suffix, ...) int (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
    TC_CUDA_FUNCTIONS(TC_MEMBER)
#undef TC_MEMBER
} tc_cuda_api;

extern tc_cuda_api tc_cu;

tc_status tc_cuda_load_api(void);

[[gnu::cold]] tc_status tc_cuda_failure(int result, const char *function);

static inline tc_status tc_cuda_status(int result, const char *function)
{
    if (result == 0)
        return TC_OK;
    return tc_cuda_failure(result, function) == TC_ERR_MEMORY ? TC_ERR_MEMORY : TC_ERR_DEVICE;
}

/* Calls the driver, and gives a tc_status. */
#define TC_CU(name, ...) tc_cuda_status(tc_cu.name(__VA_ARGS__), #name)

#endif
