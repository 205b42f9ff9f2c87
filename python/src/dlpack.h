/* The part of DLPack 1.3 that the binding uses, declared here so that building needs no copy of
 * its header. The names are DLPack's own; tests/test_python_dlpack.py compares the two. */
#ifndef TCPY_DLPACK_H
#define TCPY_DLPACK_H

#include <stdint.h>

#define DLPACK_MAJOR_VERSION 1
#define DLPACK_MINOR_VERSION 3
#define DLPACK_FLAG_BITMASK_READ_ONLY 1u
#define DLPACK_FLAG_BITMASK_IS_COPIED 2u

enum { kDLCPU = 1, kDLCUDA = 2, kDLCUDAHost = 3, kDLOpenCL = 4, kDLCUDAManaged = 13 };
enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBool = 6 };

typedef struct DLPackVersion {
    uint32_t major, minor;
} DLPackVersion;

typedef struct DLDevice {
    int32_t device_type, device_id;
} DLDevice;

typedef struct DLDataType {
    uint8_t code, bits;
    uint16_t lanes;
} DLDataType;

typedef struct DLTensor {
    void *data;
    DLDevice device;
    int32_t ndim;
    DLDataType dtype;
    int64_t *shape;
    int64_t *strides; /* in values; nullptr for a packed array */
    uint64_t byte_offset;
} DLTensor;

typedef struct DLManagedTensor {
    DLTensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *self);
} DLManagedTensor;

typedef struct DLManagedTensorVersioned {
    DLPackVersion version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;

typedef struct DLPackExchangeAPIHeader {
    DLPackVersion version;
    struct DLPackExchangeAPIHeader *prev_api;
} DLPackExchangeAPIHeader;

/* The functions return 0, or set a Python exception. Those that are not used have no prototype. */
typedef struct DLPackExchangeAPI {
    DLPackExchangeAPIHeader header;
    void (*managed_tensor_allocator)(void);
    int (*managed_tensor_from_py_object_no_sync)(void *object, DLManagedTensorVersioned **out);
    void (*managed_tensor_to_py_object_no_sync)(void);
    void (*dltensor_from_py_object_no_sync)(void);
    int (*current_work_stream)(int32_t device_type, int32_t device_id, void **stream);
} DLPackExchangeAPI;

/* A capsule's name says what it holds, and whether a consumer has taken that over. */
#define TCPY_DLPACK_CAPSULE "dltensor"
#define TCPY_DLPACK_VERSIONED_CAPSULE "dltensor_versioned"

/* What __dlpack__ takes for "no ordering", and the handles of CUDA's default streams. */
#define TCPY_DLPACK_NO_STREAM (-1)
#define TCPY_LEGACY_STREAM ((void *)1)
#define TCPY_PER_THREAD_STREAM ((void *)2)

#endif
