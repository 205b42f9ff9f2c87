/* SURF's kernels for 8-bit images, in the order in which they run. */
#include "gpu/dialect.h"
#include "ops/surf/gpu_state.h"

/* The shared arithmetic works on one value for each thread. */
typedef tc_u32 tc_surf_sums;
typedef float tc_surf_reals;

// clang-format off
#include "ops/surf/detect.cl"
#include "ops/surf/count.cl"
#include "ops/surf/orient.cl"
#include "ops/surf/sort.cl"
#include "ops/surf/quads.cl"
#include "ops/surf/describe.cl"
// clang-format on
