/* What suits each maker's devices. Operations read it through tc_gpu_traits. */
#ifndef TC_GPU_TUNING_H
#define TC_GPU_TUNING_H

#include "gpu/gpu.h"

/* Sets group, groups_per_unit and load_bytes for "nvidia", "amd", "intel" or "cpu", and to
 * cautious values for any other name. */
void tc_apply_tuning(const char *name, tc_gpu_traits *traits);

/* For a compute capability, such as 90. Cards that share machine code or PTX differ in this. */
static inline bool tc_nvidia_has_quick_fp64(int capability)
{
    return capability == 80 || capability == 90 || capability == 100;
}

#endif
