/* Any bytes in a cache entry's place are either refused or come back as they were written. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu/opencl/cache.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint64_t key = 1;
    setenv("TERCEL_CACHE_DIR", "fuzzed-cache", 1);
    const int folder = tc_cache_open();
    const int entry = openat(folder, "0000000000000001.bin", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (write(entry, data, size) != (ssize_t)size)
        abort();
    close(entry);
    size_t bytes = 0;
    void *read = tc_cache_read(folder, key, &bytes);
    if (read && (bytes > size || memcmp(read, data + size - bytes, bytes) != 0))
        abort();
    free(read);

    tc_cache_write(folder, key, data, size);
    read = tc_cache_read(folder, key, &bytes);
    if (size > 0 && (!read || bytes != size || memcmp(read, data, size) != 0))
        abort();
    free(read);
    close(folder);
    return 0;
}
