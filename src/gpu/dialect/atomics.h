/* Relaxed atomics on integers in device or shared memory. Each returns the old value. There are
 * none for floats, whose sums would depend on the order of arrival. */
#ifndef TC_GPU_DIALECT_ATOMICS_H
#define TC_GPU_DIALECT_ATOMICS_H

#if defined(__CUDACC__)

#define tc_atomic_add atomicAdd
#define tc_atomic_min atomicMin
#define tc_atomic_max atomicMax
#define tc_atomic_or atomicOr
#define tc_atomic_exchange atomicExch
#define tc_atomic_compare_exchange atomicCAS
#define tc_atomic_add_u64(at, v) atomicAdd((unsigned long long *)(at), (unsigned long long)(v))
#define tc_atomic_max_u64(at, v) atomicMax((unsigned long long *)(at), (unsigned long long)(v))

#else

#define tc_atomic_add atomic_add
#define tc_atomic_min atomic_min
#define tc_atomic_max atomic_max
#define tc_atomic_or atomic_or
#define tc_atomic_exchange atomic_xchg
#define tc_atomic_compare_exchange atomic_cmpxchg
#if TC_HAS_ATOMICS64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define tc_atomic_add_u64(at, v) atom_add(at, (tc_u64)(v))
#define tc_atomic_max_u64(at, v) atom_max(at, (tc_u64)(v))
#endif

#endif

#endif
