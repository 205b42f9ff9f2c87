/* OpenCL's devices, numbered GPUs first. Each lasts for the life of the process. */
#ifndef TC_GPU_OPENCL_DEVICES_H
#define TC_GPU_OPENCL_DEVICES_H

#include "gpu/gpu.h"
#include "gpu/opencl/api.h"

#define TC_POCL_METHOD "POCL_WORK_GROUP_METHOD"

typedef struct tc_opencl_device {
    void *platform, *id;
    void *context; /* one for all of tercel's contexts, so that they can share buffers */
    tc_device_info info;
    tc_gpu_traits traits;
    bool divides_exactly; /* whether division and square roots can be rounded as on the CPU */
    const char *lacks;    /* something that the kernels need, or nullptr */
    bool locates_buffers; /* whether it has cl_nv_create_buffer */
    bool needs_pocl_cbs;  /* whether opening it sets TC_POCL_METHOD */
} tc_opencl_device;

tc_status tc_opencl_count(int *count);
tc_status tc_opencl_describe(int index, tc_device_info *info);
tc_status tc_opencl_check_fitness(int index);

/* Gives the device with its context. */
tc_status tc_opencl_ready_device(int index, const tc_opencl_device **out);

#endif
