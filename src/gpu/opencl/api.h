/* The part of OpenCL 1.2 that tercel uses, so that it builds without OpenCL's headers.
 * tests/test_declarations.py compares it with them. Handles are void *. */
#ifndef TC_GPU_OPENCL_API_H
#define TC_GPU_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

#include "core/error.h"

enum {
    TC_CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
    TC_CL_OUT_OF_HOST_MEMORY = -6,
    TC_CL_INVALID_BUFFER_SIZE = -61,
    TC_CL_PLATFORM_NAME = 0x0902,
    TC_CL_CONTEXT_PLATFORM = 0x1084,
    TC_CL_DEVICE_TYPE = 0x1000,
    TC_CL_DEVICE_TYPE_CPU = 2,
    TC_CL_DEVICE_TYPE_GPU = 4,
    TC_CL_DEVICE_TYPE_ACCELERATOR = 8,
    TC_CL_DEVICE_VENDOR_ID = 0x1001,
    TC_CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
    TC_CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
    TC_CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1005,
    TC_CL_DEVICE_SINGLE_FP_CONFIG = 0x101B,
    TC_CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    TC_CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
    TC_CL_DEVICE_ENDIAN_LITTLE = 0x1026,
    TC_CL_DEVICE_COMPILER_AVAILABLE = 0x1028,
    TC_CL_DEVICE_NAME = 0x102B,
    TC_CL_DRIVER_VERSION = 0x102D,
    TC_CL_DEVICE_PROFILE = 0x102E,
    TC_CL_DEVICE_VERSION = 0x102F,
    TC_CL_DEVICE_EXTENSIONS = 0x1030,
    TC_CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV = 0x4000,
    TC_CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV = 0x4001,
    TC_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 128,
    TC_CL_MAP_READ = 1,
    TC_CL_MAP_WRITE = 2,
    TC_CL_MEM_READ_WRITE = 1,
    TC_CL_MEM_ALLOC_HOST_PTR = 16,
    TC_CL_MEM_SIZE = 0x1102,
    TC_CL_MEM_HOST_PTR = 0x1103,
    TC_CL_MEM_CONTEXT = 0x1106,
    TC_CL_PROGRAM_BINARY_SIZES = 0x1165,
    TC_CL_PROGRAM_BINARIES = 0x1166,
    TC_CL_PROGRAM_BUILD_LOG = 0x1183,
    TC_CL_QUEUE_CONTEXT = 0x1090,
    TC_CL_QUEUE_PROPERTIES = 0x1093,
    TC_CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1,
};

// clang-format off
#define TC_CL_QUERY unsigned, size_t, void *, size_t *
#define TC_CL_EVENTS unsigned, void *const *, void **

/* X(name, result, parameters...) */
#define TC_OPENCL_FUNCTIONS(X) \
    X(clGetPlatformIDs, int, unsigned, void **, unsigned *) \
    X(clGetPlatformInfo, int, void *, unsigned, size_t, void *, size_t *) \
    X(clGetDeviceIDs, int, void *, uint64_t, unsigned, void **, unsigned *) \
    X(clGetDeviceInfo, int, void *, TC_CL_QUERY) \
    X(clGetExtensionFunctionAddressForPlatform, void *, void *, const char *) \
    X(clCreateContext, void *, const intptr_t *, unsigned, void *const *, void *, void *, int *) \
    X(clCreateCommandQueue, void *, void *, void *, uint64_t, int *) \
    X(clGetCommandQueueInfo, int, void *, TC_CL_QUERY) \
    X(clReleaseCommandQueue, int, void *) \
    X(clFlush, int, void *) \
    X(clFinish, int, void *) \
    X(clCreateBuffer, void *, void *, uint64_t, size_t, void *, int *) \
    X(clGetMemObjectInfo, int, void *, TC_CL_QUERY) \
    X(clReleaseMemObject, int, void *) \
    X(clEnqueueMapBuffer, void *, void *, void *, unsigned, uint64_t, size_t, size_t, TC_CL_EVENTS, int *) \
    X(clEnqueueUnmapMemObject, int, void *, void *, void *, TC_CL_EVENTS) \
    X(clEnqueueReadBuffer, int, void *, void *, unsigned, size_t, size_t, void *, TC_CL_EVENTS) \
    X(clEnqueueWriteBuffer, int, void *, void *, unsigned, size_t, size_t, const void *, TC_CL_EVENTS) \
    X(clEnqueueCopyBuffer, int, void *, void *, void *, size_t, size_t, size_t, TC_CL_EVENTS) \
    X(clEnqueueFillBuffer, int, void *, void *, const void *, size_t, size_t, size_t, TC_CL_EVENTS) \
    X(clEnqueueMarkerWithWaitList, int, void *, TC_CL_EVENTS) \
    X(clEnqueueBarrierWithWaitList, int, void *, TC_CL_EVENTS) \
    X(clWaitForEvents, int, unsigned, void *const *) \
    X(clReleaseEvent, int, void *) \
    X(clCreateProgramWithSource, void *, void *, unsigned, const char **, const size_t *, int *) \
    X(clCreateProgramWithBinary, void *, void *, unsigned, void *const *, const size_t *, const unsigned char **, int *, int *) \
    X(clBuildProgram, int, void *, unsigned, void *const *, const char *, void *, void *) \
    X(clGetProgramBuildInfo, int, void *, void *, TC_CL_QUERY) \
    X(clGetProgramInfo, int, void *, TC_CL_QUERY) \
    X(clReleaseProgram, int, void *) \
    X(clCreateKernel, void *, void *, const char *, int *) \
    X(clSetKernelArg, int, void *, unsigned, size_t, const void *) \
    X(clEnqueueNDRangeKernel, int, void *, void *, unsigned, const size_t *, const size_t *, const size_t *, TC_CL_EVENTS) \
    X(clReleaseKernel, int, void *)
// clang-format on

/* The extension cl_nv_create_buffer, which the common headers lack. */
#define TC_CL_MEM_LOCATION_HOST_NV 1
typedef void *tc_clCreateBufferNV(void *, uint64_t, uint64_t, size_t, void *, int *);

typedef struct tc_opencl_api {
#define TC_MEMBER(name, result, ...) \
    result (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
    TC_OPENCL_FUNCTIONS(TC_MEMBER)
#undef TC_MEMBER
} tc_opencl_api;

extern tc_opencl_api tc_cl;

tc_status tc_opencl_load_api(void);

static inline tc_status tc_opencl_status(int error, const char *function)
{
    if (error == 0)
        return TC_OK;
    if (error == TC_CL_MEM_OBJECT_ALLOCATION_FAILURE || error == TC_CL_OUT_OF_HOST_MEMORY ||
        error == TC_CL_INVALID_BUFFER_SIZE)
        return TC_FAIL(TC_ERR_MEMORY, "out of memory in %s (OpenCL error %d)", function, error);
    return TC_FAIL(TC_ERR_DEVICE, "%s failed (OpenCL error %d)", function, error);
}

/* Calls the driver, and gives a tc_status. */
#define TC_CL(name, ...) tc_opencl_status(tc_cl.name(__VA_ARGS__), #name)

/* The same for a function that returns an object, and its error through a last parameter. */
#define TC_CL_CREATE(object, name, ...)                      \
    __extension__({                                          \
        int creation_error = 0;                              \
        (object) = tc_cl.name(__VA_ARGS__, &creation_error); \
        tc_opencl_status(creation_error, #name);             \
    })

#endif
