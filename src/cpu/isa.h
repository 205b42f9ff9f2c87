/* Instruction sets. A file listed under PER_ISA in CMake is compiled once for each, and exports
 * one table of functions:
 *
 *     TC_ISA_DECLARE(tc_resize_loops, tc_resize_cpu);                     in a header
 *     const tc_resize_loops TC_ISA_NAME(tc_resize_cpu) = {...};           in the file
 *     const tc_resize_loops *loops = TC_ISA_PICK(cpu->isa, tc_resize_cpu);  in its caller */
#ifndef TC_CPU_ISA_H
#define TC_CPU_ISA_H

#include <stddef.h>

#include "core/portable.h"

typedef enum tc_isa {
    TC_ISA_BASELINE, /* SSE2, or NEON */
    TC_ISA_AVX2,     /* with FMA and BMI2: Haswell, Zen */
    TC_ISA_AVX512,   /* with VBMI and VNNI: Ice Lake, Zen 4 */
    TC_ISA_COUNT,
} tc_isa;

/* The best that this processor and its operating system support. */
tc_isa tc_best_isa(void);

typedef struct tc_reading {
    int prefetch_distance; /* in bytes */
    bool in_halves;        /* side by side, so that the hardware fetches ahead in both */
} tc_reading;

/* How a loop should read so many streams of memory, on this processor. */
tc_reading tc_best_reading(int streams);

/* The set, up to `isa`, in which a loop that only waits for memory is quickest. */
tc_isa tc_streaming_isa(tc_isa isa);

const char *tc_isa_name(tc_isa isa);

void tc_processor_name(char *name, size_t size);

#define TC_ISA_NAME(name) TC_PASTE(name, TC_ISA_SUFFIX)

#if !defined(TC_ONLY_ISA)
#define TC_ISA_DECLARE(type, name) extern const type name##_baseline, name##_avx2, name##_avx512
#define TC_ISA_PICK(isa, name)               \
    ((isa) == TC_ISA_AVX512 ? &name##_avx512 \
     : (isa) == TC_ISA_AVX2 ? &name##_avx2   \
                            : &name##_baseline)
#else
#define TC_ISA_DECLARE(type, name) extern const type TC_PASTE(name, TC_ONLY_ISA)
#define TC_ISA_PICK(isa, name) ((void)(isa), &TC_PASTE(name, TC_ONLY_ISA))
#endif

#endif
