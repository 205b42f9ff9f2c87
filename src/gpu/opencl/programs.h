/* Compiling kernels for an OpenCL device. */
#ifndef TC_GPU_OPENCL_PROGRAMS_H
#define TC_GPU_OPENCL_PROGRAMS_H

#include "gpu/opencl/devices.h"

/* Gives a built cl_program, from the disk cache if it is there. */
tc_status tc_opencl_build(const tc_opencl_device *device, const tc_program *program,
                          const tc_variant *variant, void **built);

#endif
