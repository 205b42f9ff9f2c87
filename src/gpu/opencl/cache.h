/* Compiled programs on disk, in TERCEL_CACHE_DIR, else $XDG_CACHE_HOME/tercel, else
 * ~/.cache/tercel. Whatever goes wrong here costs only a compilation, so nothing is reported. */
#ifndef TC_GPU_OPENCL_CACHE_H
#define TC_GPU_OPENCL_CACHE_H

#include <stddef.h>
#include <stdint.h>

/* The cache's folder as a descriptor to close(); or -1 if it is off, or others could write it. */
int tc_cache_open(void);

/* An entry's bytes, to free(); or nullptr if it is absent or damaged. */
void *tc_cache_read(int folder, uint64_t key, size_t *bytes);

/* The entry appears whole or not at all, even if other processes write it at the same time. */
void tc_cache_write(int folder, uint64_t key, const void *data, size_t bytes);

#endif
