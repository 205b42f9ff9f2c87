/* Traits of every CUDA device. Its kernels are compiled ahead, so these are constants. */
#ifndef TC_GPU_CUDA_TRAITS_H
#define TC_GPU_CUDA_TRAITS_H

#define TC_CUDA_GROUP 256
#define TC_CUDA_LOAD_BYTES 1
#define TC_CUDA_MAX_GROUP 1024
#define TC_CUDA_MAX_SHARED 49152

#endif
