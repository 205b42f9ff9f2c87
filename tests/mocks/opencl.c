/* A stand-in for libOpenCL.so.1 that lists two GPUs and runs nothing. MOCK_FLAWS has a letter for
 * each, which says what it lacks, or a digit, which makes it that version of PoCL on a processor.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

constexpr int DEVICES = 2;

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    if (room > 0)
        *platforms = nullptr;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info which, size_t room, void *value,
                         size_t *needed)
{
    snprintf(value, room, "%s", strchr(getenv("MOCK_FLAWS"), 'm') ? "rusticl" : "mock");
    return CL_SUCCESS;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids,
                      cl_uint *count)
{
    for (cl_uint i = 0; i < room; i++)
        ids[i] = (cl_device_id)(getenv("MOCK_FLAWS") + i);
    if (count)
        *count = DEVICES;
    return CL_SUCCESS;
}

static const char *text_of(char flaw, cl_device_info which)
{
    static char number[] = "0.0";
    if (isdigit(flaw) && which == CL_DRIVER_VERSION) {
        number[0] = flaw;
        return number;
    }
    switch (which) {
    case CL_DRIVER_VERSION:
        return flaw == 'm' ? "25.0.7" : "26.3.3";
    case CL_DEVICE_VERSION:
        return flaw == 'v'     ? "OpenCL 1.1 Mock"
               : isdigit(flaw) ? "OpenCL 3.0 PoCL"
                               : "OpenCL 3.0 Mock";
    case CL_DEVICE_PROFILE:
        return flaw == 'p' ? "EMBEDDED_PROFILE" : "FULL_PROFILE";
    case CL_DEVICE_NAME:
    case CL_DEVICE_EXTENSIONS:
        return "mock";
    default:
        return nullptr;
    }
}

static cl_ulong number_of(char flaw, cl_device_info which)
{
    switch (which) {
    case CL_DEVICE_TYPE:
        return isdigit(flaw) ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU;
    case CL_DEVICE_COMPILER_AVAILABLE:
        return flaw != 'c';
    case CL_DEVICE_ENDIAN_LITTLE:
        return flaw != 'e';
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return flaw == 'g' ? 128 : 256;
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return flaw == 'x' ? 128 : 256;
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return flaw == 'l' ? 16384 : 32768;
    default:
        return 0;
    }
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info which, size_t room, void *value,
                       size_t *needed)
{
    const char flaw = *(const char *)id, *text = text_of(flaw, which);
    const cl_ulong number = number_of(flaw, which);
    const size_t bytes = text ? strlen(text) + 1 : sizeof number;
    if (needed)
        *needed = bytes;
    if (room >= bytes)
        memcpy(value, text ? (const void *)text : &number, bytes);
    return CL_SUCCESS;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *ids,
                           void (*notify)(const char *, const void *, size_t, void *), void *user,
                           cl_int *status)
{
    *status = CL_DEVICE_NOT_AVAILABLE;
    return nullptr;
}
