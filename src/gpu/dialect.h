/* The kernel dialect: C that compiles as CUDA and as OpenCL C 1.2. Only this header and those in
 * dialect/ know which. tc_gpu_traits lists the macros that describe the device.
 * OpenCL C has no variadic macros, though some compilers allow them. */
#ifndef TC_GPU_DIALECT_H
#define TC_GPU_DIALECT_H

#include "core/portable.h"
#include "gpu/arguments.h"

/* Groups are one-dimensional, and their grid has up to three dimensions.
 *   TC_KERNEL(threads) name(...)                  a kernel, for groups of exactly that size
 *   TC_KERNEL_FITTING(threads, groups) name(...)  with few enough registers for that many groups
 *                                                 on a compute unit, where that can be asked
 *   TC_KERNEL_UP_TO(threads, groups) name(...)    the same, for groups of up to that size
 *   TC_SHARED T name[n];                          at a kernel's outermost scope only
 *   TC_DYNAMIC_SHARED_PARAMETER(name)             after the last parameter, with no comma; then
 *   TC_DYNAMIC_SHARED(name);                      declares TC_LOCAL tc_u32x4 name[]
 *   tc_barrier()                                  every thread of the group must reach it */
#if defined(__CUDACC__)

#include "gpu/cuda_traits.h"

#define TC_PTX (__CUDA_ARCH__ / 10)
#define TC_GROUP TC_CUDA_GROUP
#define TC_LOAD_BYTES TC_CUDA_LOAD_BYTES
#define TC_MAX_GROUP TC_CUDA_MAX_GROUP
#define TC_MAX_SHARED TC_CUDA_MAX_SHARED
#define TC_HAS_ATOMICS64 1

#define TC_KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define TC_KERNEL_FITTING(threads, groups) \
    extern "C" __global__ void __launch_bounds__(threads, groups)
#define TC_KERNEL_UP_TO TC_KERNEL_FITTING
#define TC_SHARED __shared__
#define TC_RESTRICT __restrict__
#define TC_DYNAMIC_SHARED_PARAMETER(name)
#define TC_DYNAMIC_SHARED(name) extern __shared__ tc_u32x4 name[]

#define tc_thread() ((int)threadIdx.x)
#define tc_threads() ((int)blockDim.x)
#define tc_group_x() ((int)blockIdx.x)
#define tc_group_y() ((int)blockIdx.y)
#define tc_group_z() ((int)blockIdx.z)
#define tc_groups_x() ((int)gridDim.x)
#define tc_groups_y() ((int)gridDim.y)
#define tc_groups_z() ((int)gridDim.z)
#define tc_barrier() __syncthreads()

#define TC_MAKE2(type, x, y) (type{x, y})
#define TC_MAKE4(type, x, y, z, w) (type{x, y, z, w})

#else

#define TC_KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define TC_KERNEL_FITTING(threads, groups) TC_KERNEL(threads)
#define TC_KERNEL_UP_TO(threads, groups) __kernel void
#define TC_SHARED __local
#define TC_RESTRICT restrict
#define TC_DYNAMIC_SHARED_PARAMETER(name) , __local tc_u32x4 *name
#define TC_DYNAMIC_SHARED(name) (void)0

#define tc_thread() ((int)get_local_id(0))
#define tc_threads() ((int)get_local_size(0))
#define tc_group_x() ((int)get_group_id(0))
#define tc_group_y() ((int)get_group_id(1))
#define tc_group_z() ((int)get_group_id(2))
#define tc_groups_x() ((int)get_num_groups(0))
#define tc_groups_y() ((int)get_num_groups(1))
#define tc_groups_z() ((int)get_num_groups(2))
#define tc_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define TC_MAKE2(type, x, y) ((type)(x, y))
#define TC_MAKE4(type, x, y, z, w) ((type)(x, y, z, w))

#endif

#define TC_ALIGNED(bytes) __attribute__((aligned(bytes)))

/* For wide, aligned loads and stores. Use the members x, y, z and w, TC_MAKE2 and TC_MAKE4, and
 * no arithmetic: CUDA has none. */
typedef uint2 tc_u32x2;
typedef uint4 tc_u32x4;
typedef float2 tc_f32x2;
typedef float4 tc_f32x4;

/* What TC_BUFFER and TC_IMAGES pass. TC_BUFFER_AT gives the buffer as a T *. TC_VIEW gives one
 * image's tc_view, and TC_ROW a row of that as a T *. */
#define TC_BUFFER_PARAMETERS(name) TC_GLOBAL tc_u8 *name##_base, tc_s64 name##_offset
#define TC_BUFFER_AT(T, name) ((TC_GLOBAL T *)(name##_base + name##_offset))
#define TC_IMAGES_PARAMETERS(name) \
    TC_GLOBAL tc_u8 *name##_base, tc_views name##_views, TC_GLOBAL const tc_view *name##_table
#define TC_VIEW(name, index) tc_view_at(name##_views, name##_table, index)
#define TC_ROW(T, name, view, y) \
    ((TC_GLOBAL T *)(name##_base + (view).offset + (y) * (view).stride))

#include "gpu/dialect/atomics.h"
#include "gpu/dialect/bits.h"
#include "gpu/dialect/collectives.h"
#include "gpu/dialect/floats.h"
#include "gpu/dialect/matrix.h"
#include "gpu/dialect/ordering.h"
#include "gpu/dialect/streaming.h"
#include "gpu/dialect/wide.h"

#endif
