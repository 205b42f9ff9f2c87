/* The C that host code and kernels have in common. Headers of per-element arithmetic include only
 * this, and so compile as C, CUDA and OpenCL C.
 *
 * All three are built without contraction: a * b + c rounds twice, everywhere. */
#ifndef TC_CORE_PORTABLE_H
#define TC_CORE_PORTABLE_H

#if defined(__OPENCL_C_VERSION__)

#pragma OPENCL FP_CONTRACT OFF
#if TC_HAS_FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define TC_IN_KERNEL 1
#define TC_INLINE static inline __attribute__((always_inline))
#define TC_GLOBAL __global
#define TC_LOCAL __local
#define TC_CONSTANT __constant
#define TC_MATH(name) name

typedef uchar tc_u8;
typedef char tc_s8;
typedef ushort tc_u16;
typedef short tc_s16;
typedef uint tc_u32;
typedef int tc_s32;
typedef ulong tc_u64;
typedef long tc_s64;

#else

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__CUDACC__)
#define TC_IN_KERNEL 1
#define TC_INLINE static __device__ __forceinline__
#define TC_CONSTANT static __device__ const
#else
#include <string.h>
#define TC_IN_KERNEL 0
#if defined(TC_SANITIZED) || !defined(__OPTIMIZE__) /* specialised copies would take minutes */
#define TC_INLINE static inline
#else
#define TC_INLINE static inline __attribute__((always_inline))
#endif
#define TC_CONSTANT static const
#endif

#define TC_HAS_FP64 1
#define TC_GLOBAL /* points to device memory */
#define TC_LOCAL  /* points to a group's shared memory */
#define TC_MATH(name) name##f

typedef uint8_t tc_u8;
typedef int8_t tc_s8;
typedef uint16_t tc_u16;
typedef int16_t tc_s16;
typedef uint32_t tc_u32;
typedef int32_t tc_s32;
typedef uint64_t tc_u64;
typedef int64_t tc_s64;

#endif

typedef float tc_f32;
#if TC_HAS_FP64
typedef double tc_f64;
#endif

#if defined(TC_SANITIZED) /* instrumenting unrolled loops takes minutes */
#define TC_UNROLL
#define TC_NO_UNROLL
#elif TC_IN_KERNEL || defined(__clang__)
#define TC_UNROLL _Pragma("unroll")
#define TC_NO_UNROLL _Pragma("unroll 1")
#else
#define TC_UNROLL _Pragma("GCC unroll 64")
#define TC_NO_UNROLL _Pragma("GCC unroll 1")
#endif

/* For a loop that is too long to unroll whole. */
#define TC_PRAGMA(text) _Pragma(#text)
#if TC_IN_KERNEL || defined(__clang__)
#define TC_UNROLL_BY(turns) TC_PRAGMA(unroll turns)
#else
#define TC_UNROLL_BY(turns) TC_PRAGMA(GCC unroll turns)
#endif

#define TC_PASTE_EXPANDED(a, b) a##b
#define TC_PASTE(a, b) TC_PASTE_EXPANDED(a, b)
#define TC_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TC_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TC_CLAMP(v, low, high) TC_MIN(TC_MAX(v, low), high)
#define TC_CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
#define TC_ROUND_UP(a, b) (TC_CEIL_DIV(a, b) * (b))

/* Single-precision functions under one name. tc_rint rounds ties to even. */
#define tc_fabs TC_MATH(fabs)
#define tc_floor TC_MATH(floor)
#define tc_fmin TC_MATH(fmin)
#define tc_fmax TC_MATH(fmax)
#define tc_rint TC_MATH(rint)
#define tc_sqrt TC_MATH(sqrt)
#define tc_fma TC_MATH(fma)
#define tc_sin TC_MATH(sin)
#define tc_cos TC_MATH(cos)
#define tc_exp TC_MATH(exp)

TC_INLINE tc_u32 tc_float_bits(float value)
{
#if defined(__OPENCL_C_VERSION__)
    return as_uint(value);
#else
    tc_u32 bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
#endif
}

TC_INLINE float tc_bits_float(tc_u32 bits)
{
#if defined(__OPENCL_C_VERSION__)
    return as_float(bits);
#else
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
#endif
}

/* tc_rint for 0 <= value < 2^23, by an addition: quick on GPUs, and easy for vectorisers. */
TC_INLINE tc_u32 tc_round_small(float value)
{
    return tc_float_bits(value + 0x1p23f) - tc_float_bits(0x1p23f);
}

#if TC_HAS_FP64
TC_INLINE tc_u64 tc_double_bits(double value)
{
#if defined(__OPENCL_C_VERSION__)
    return as_ulong(value);
#else
    tc_u64 bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
#endif
}

TC_INLINE double tc_bits_double(tc_u64 bits)
{
#if defined(__OPENCL_C_VERSION__)
    return as_double(bits);
#else
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
#endif
}
#endif

#endif
