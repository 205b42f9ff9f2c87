#include "cpu/isa.h"

#include <stdio.h>

/* Suits Sapphire Rapids. */
constexpr int PREFETCH_BYTES = 3072;

#if defined(__x86_64__)

#include <cpuid.h>

/* These lists mirror the compiler flags in cmake/InstructionSets.cmake. */
tc_isa tc_best_isa(void)
{
    __builtin_cpu_init();
    if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
          __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")))
        return TC_ISA_BASELINE;
    if (!(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
          __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vnni") &&
          __builtin_cpu_supports("prfchw")))
        return TC_ISA_AVX2;
    return TC_ISA_AVX512;
}

/* Sapphire Rapids and Zen 3 read a tenth to a fifth faster in halves. Zen 3 is slowed by fetching
 * 1024 bytes ahead or more, while Zen 5 takes up to twice as long with 512. */
tc_reading tc_best_reading(int streams)
{
    if (!__builtin_cpu_is("amd"))
        return (tc_reading){PREFETCH_BYTES, true};
    if (!__builtin_cpu_supports("avx512f"))
        return (tc_reading){384, true};
    return (tc_reading){streams == 1 ? 2 * PREFETCH_BYTES : PREFETCH_BYTES, false};
}

/* Zen 5 serves such loops a tenth to a quarter sooner in the narrower vectors. */
tc_isa tc_streaming_isa(tc_isa isa)
{
    return __builtin_cpu_is("amd") ? TC_MIN(isa, TC_ISA_AVX2) : isa;
}

void tc_processor_name(char *name, size_t size)
{
    const unsigned first_brand_leaf = 0x80000002;
    unsigned brand[4][4] = {{0}}; /* three leaves of text, and a terminator */
    for (unsigned i = 0; i < 3; i++)
        __get_cpuid(first_brand_leaf + i, &brand[i][0], &brand[i][1], &brand[i][2], &brand[i][3]);
    const char *text = (const char *)brand + strspn((const char *)brand, " ");
    int length = (int)strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    snprintf(name, size, "%.*s", length, text);
}

#else

tc_isa tc_best_isa(void)
{
    return TC_ISA_BASELINE;
}

tc_reading tc_best_reading([[maybe_unused]] int streams)
{
    return (tc_reading){PREFETCH_BYTES, false};
}

tc_isa tc_streaming_isa(tc_isa isa)
{
    return isa;
}

void tc_processor_name(char *name, size_t size)
{
    snprintf(name, size, "AArch64 processor");
}

#endif

const char *tc_isa_name(tc_isa isa)
{
    static const char *const names[TC_ISA_COUNT] = {"baseline", "avx2", "avx512"};
    return names[isa];
}
