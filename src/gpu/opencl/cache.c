#include "gpu/opencl/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/hash.h"
#include "core/host_memory.h"
#include "core/system.h"

constexpr int NAME_BYTES = 64;

/* An entry is this checksum, then the data. */
static uint64_t checksum(uint64_t key, const void *data, size_t bytes)
{
    return tc_hash_bytes(key, data, bytes);
}

static bool find_folder(char *path, size_t size)
{
    const char *chosen = secure_getenv("TERCEL_CACHE_DIR");
    const char *caches = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    int length = 0;
    if (chosen)
        length = snprintf(path, size, "%s", chosen);
    else if (caches && *caches == '/')
        length = snprintf(path, size, "%s/tercel", caches);
    else if (home && *home == '/')
        length = snprintf(path, size, "%s/.cache/tercel", home);
    return length > 0 && (size_t)length < size;
}

int tc_cache_open(void)
{
    char path[PATH_MAX];
    if (!find_folder(path, sizeof path))
        return -1;
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    mkdir(path, S_IRWXU);
    /* Entries are code that this process will run. */
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (folder < 0 || (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
                       !(status.st_mode & (S_IWGRP | S_IWOTH))))
        return folder;
    close(folder);
    return -1;
}

static void name_entry(char *name, uint64_t key)
{
    snprintf(name, NAME_BYTES, "%016" PRIx64 ".bin", key);
}

static void *read_entry(int file, uint64_t key, size_t *bytes)
{
    uint64_t stored = 0;
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size <= (off_t)sizeof stored)
        return nullptr;
    *bytes = (size_t)status.st_size - sizeof stored;
    void *data = tc_host_allocate(*bytes, 1);
    const struct iovec parts[] = {{&stored, sizeof stored}, {data, *bytes}};
    if (data && readv(file, parts, 2) == status.st_size && stored == checksum(key, data, *bytes))
        return data;
    free(data);
    return nullptr;
}

void *tc_cache_read(int folder, uint64_t key, size_t *bytes)
{
    char name[NAME_BYTES];
    name_entry(name, key);
    const int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return nullptr;
    void *data = read_entry(file, key, bytes);
    close(file);
    return data;
}

void tc_cache_write(int folder, uint64_t key, const void *data, size_t bytes)
{
    char name[NAME_BYTES], draft[NAME_BYTES];
    name_entry(name, key);
    snprintf(draft, sizeof draft, "%d-%" PRId64 ".part", (int)getpid(), tc_nanoseconds());
    const int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    uint64_t sum = checksum(key, data, bytes);
    const struct iovec parts[] = {{&sum, sizeof sum}, {(void *)data, bytes}};
    const bool whole = writev(file, parts, 2) == (ssize_t)(sizeof sum + bytes);
    if (close(file) != 0 || !whole || renameat(folder, draft, folder, name) != 0)
        unlinkat(folder, draft, 0);
}
