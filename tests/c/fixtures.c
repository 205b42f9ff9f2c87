#include "fixtures.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct tc_test_resource {
    struct tc_test_resource *next;
    void (*release)(void *);
    void *object;
    size_t mapped_bytes;
    tc_storage storage;
} tc_test_resource;

static tc_test_resource *add_resource(tc_test *t)
{
    tc_test_resource *resource = calloc(1, sizeof *resource);
    if (!resource)
        abort();
    resource->next = t->resources;
    return t->resources = resource;
}

void tc_test_release_resources(tc_test *t)
{
    while (t->resources) {
        tc_test_resource *resource = t->resources;
        t->resources = resource->next;
        if (resource->release)
            resource->release(resource->object);
        if (resource->mapped_bytes)
            munmap(resource->object, resource->mapped_bytes);
        tc_storage_release(t->ctx, &resource->storage);
        free(resource);
    }
}

void tc_test_defer(tc_test *t, void (*release)(void *), void *object)
{
    tc_test_resource *resource = add_resource(t);
    resource->release = release;
    resource->object = object;
}

tc_status tc_test_fail(tc_test *t, const char *file, int line, const char *format, ...)
{
    char text[TC_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    t->failed = true;
    return TC_FAIL(TC_ERR_ARGUMENT, "%s:%d: %s", file, line, text);
}

tc_device tc_test_device(const tc_test *t)
{
    return t->device;
}

tc_u32 tc_test_random(tc_test *t)
{
    t->random_state = t->random_state * 6364136223846793005u + 1442695040888963407u;
    return (tc_u32)(t->random_state >> 32);
}

static void *map_guarded(tc_test *t, size_t bytes, bool at_start)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = TC_ROUND_UP(bytes, page);
    tc_test_resource *resource = add_resource(t);
    resource->mapped_bytes = usable + 2 * page;
    char *pages =
        mmap(nullptr, resource->mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + page, usable, PROT_READ | PROT_WRITE) != 0)
        abort();
    resource->object = pages;
    return pages + page + (at_start ? 0 : usable - bytes);
}

void *tc_test_memory(tc_test *t, size_t bytes, size_t alignment)
{
    return map_guarded(t, TC_ROUND_UP(bytes, alignment), false);
}

tc_image tc_test_noise(tc_test *t, int64_t width, int64_t height, int channels, tc_type type)
{
    const size_t values = (size_t)(width * height * channels), bytes = values * tc_type_size(type);
    void *data = map_guarded(t, bytes, t->guard_before);
    t->guard_before = !t->guard_before;
    for (size_t i = 0; i < (type == TC_F32 || type == TC_F64 ? values : bytes); i++) {
        const tc_u32 bits = tc_test_random(t);
        const double real = bits * (2000.0 / UINT32_MAX) - 1000;
        if (type == TC_F32)
            ((float *)data)[i] = (float)real;
        else if (type == TC_F64)
            ((double *)data)[i] = real;
        else
            ((tc_u8 *)data)[i] = (tc_u8)(bits >> 24);
    }
    return tc_packed_image(tc_host_buffer(data), width, height, channels, type);
}

tc_storage *tc_test_storage(tc_test *t, tc_device device)
{
    tc_storage *storage = &add_resource(t)->storage;
    storage->buffer.device = device;
    return storage;
}

tc_status tc_test_on_device(tc_test *t, const tc_image *host, tc_image *out)
{
    *out = *host;
    if (t->device.backend == TC_CPU)
        return TC_OK;
    tc_storage *storage = tc_test_storage(t, t->device);
    TC_TRY(tc_storage_reserve(t->ctx, storage, (size_t)(tc_row_bytes(host) * host->height)));
    *out = tc_packed_image(storage->buffer, host->width, host->height, host->channels, host->type);
    return tc_copy_image(t->ctx, host, out);
}
