#include "gpu/tuning.h"

#include "gpu/cuda_traits.h"

static const struct tuning {
    const char *name;
    int group, groups_per_unit, load_bytes;
} tunings[] = {
    {"nvidia", TC_CUDA_GROUP, 8, TC_CUDA_LOAD_BYTES}, /* timed on an H100 */
    /* Not timed: these follow the makers' published occupancy limits. */
    {"amd", 256, 8, 4},
    {"intel", 256, 1, 4}, /* its compute unit is one execution unit */
    {"cpu", 64, 4, 4},
    {"other", 128, 4, 4},
};

void tc_apply_tuning(const char *name, tc_gpu_traits *traits)
{
    const struct tuning *tuning = tunings;
    while (tuning + 1 < tunings + TC_COUNT(tunings) && strcmp(tuning->name, name) != 0)
        tuning++;
    traits->group = tuning->group;
    traits->groups_per_unit = tuning->groups_per_unit;
    traits->load_bytes = tuning->load_bytes;
}
