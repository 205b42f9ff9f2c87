/* Devices: what the machine has, and where a piece of memory lives. */
#ifndef TERCEL_DEVICE_H
#define TERCEL_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tercel/status.h>

TC_BEGIN_DECLS

typedef enum tc_backend {
    TC_CPU = 0,
    TC_CUDA,
    TC_OPENCL,
} tc_backend;

#define TC_BACKEND_COUNT 3

/** One device. All zeros is the CPU and its memory.
 *
 * A CUDA index is the driver's ordinal. OpenCL devices are numbered GPUs first. */
typedef struct tc_device {
    tc_backend backend;
    int index;
} tc_device;

typedef struct tc_device_info {
    tc_device device;
    char id[16];           /**< As tc_context_create takes it: "cpu", "cuda:0", "opencl:1". */
    char name[128];        /**< The maker's name for it. */
    char driver[128];      /**< The driver's version, or the CPU's instruction set. */
    int compute_units;     /**< Multiprocessors, or the threads that the CPU back end uses. */
    uint64_t memory_bytes; /**< Its memory in all. */
    bool is_gpu;           /**< False for the CPU, and for OpenCL devices that are CPUs. */
} tc_device_info;

/** "cpu", "cuda" or "opencl". */
TC_API const char *tc_backend_name(tc_backend backend);

/** Count a back end's devices, loading its driver on first use. Thread-safe.
 *
 * @return TC_OK with a count of at least one; or TC_ERR_DEVICE with a count of zero, and a message
 *         that says why: not built, no driver, driver too old, or no device. */
TC_API tc_status tc_device_count(tc_backend backend, int *count);

/** Describe one device. Thread-safe. */
TC_API tc_status tc_device_describe(tc_device device, tc_device_info *info);

/** The device that "auto" gives large SURF, HOG and matching jobs on host data.
 *
 * It is the first CUDA device that can run the kernels, else the first such OpenCL GPU, else the
 * CPU. In a process forked after a GPU driver was loaded, it is the CPU. Thread-safe. */
TC_API tc_device tc_best_device(void);

TC_END_DECLS

#endif
