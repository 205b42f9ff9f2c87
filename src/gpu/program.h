/* Kernels as the build embeds them. tercel_add_kernels(name ...) in CMake defines
 * `const tc_program tc_<name>_program`. */
#ifndef TC_GPU_PROGRAM_H
#define TC_GPU_PROGRAM_H

#include <stddef.h>

/* One compilation of a program. The variant "u8.masked" is compiled with TC_VARIANT_u8 and
 * TC_VARIANT_masked defined as 1. A program that lists none has the variant "plain". */
typedef struct tc_variant {
    const char *name;
    const void *cuda_image; /* nullptr in a build without CUDA */
} tc_variant;

typedef struct tc_program {
    const char *name;
    const char *source; /* with its includes expanded, for OpenCL to compile */
    const tc_variant *variants;
    size_t variant_count;
} tc_program;

#endif
