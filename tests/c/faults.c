#include "faults.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "core/portable.h"
#include "gpu/cuda/api.h"
#include "gpu/opencl/api.h"

constexpr int CUDA_ERROR_UNKNOWN = 999;
constexpr int CL_OUT_OF_RESOURCES = -5;

static atomic_long steps_left, live_objects;
static const char *_Atomic failed_step;

void tc_arm_fault(long n)
{
    failed_step = nullptr;
    steps_left = n;
}

const char *tc_disarm_fault(void)
{
    steps_left = 0;
    return failed_step;
}

long tc_live_driver_objects(void)
{
    return live_objects;
}

static bool fails_now(const char *step)
{
    if (steps_left <= 0)
        return false;
    steps_left--;
    if (steps_left > 0)
        return false;
    failed_step = step;
    return true;
}

/* The linker's --wrap sends the library's allocations here. */
// NOLINTBEGIN(bugprone-reserved-identifier)
int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes);

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    return fails_now("a host allocation") ? ENOMEM
                                          : __real_posix_memalign(memory, alignment, bytes);
}
// NOLINTEND(bugprone-reserved-identifier)

/* Every driver function takes at most ten integers or pointers, so on the supported calling
 * conventions one signature can forward them all. */
#define PARAMETERS \
    void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j
#define ELEVENTH(a, b, c, d, e, f, g, h, i, j, count, ...) count
#define COUNT_OF(...) ELEVENTH(__VA_ARGS__, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

typedef intptr_t any_function(PARAMETERS);

typedef struct watched {
    const char *name;
    bool returns_object; /* and its error through its last parameter */
    int parameters;
    any_function *real;
} watched;

static bool mentions(const char *name, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(name, words[i]))
            return true;
    return false;
}

static intptr_t forward(const watched *function, PARAMETERS)
{
    static const char *const creators[] = {"MemAlloc",     "HostAlloc",    "StreamCreate",
                                           "EventCreate",  "CreateBuffer", "CreateKernel",
                                           "CommandQueue", "EnqueueMarker"};
    static const char *const releasers[] = {"Free", "Destroy", "Release"};
    /* Nothing could be done about a failure of these, and it would rightly leak. */
    static const char *const exempt[] = {"Pop", "Unmap", "ErrorString", "ReleaseProgram"};
    const char *name = function->name;
    if (mentions(name, exempt, TC_COUNT(exempt)))
        return function->real(ARGUMENTS);
    if (mentions(name, releasers, TC_COUNT(releasers))) {
        live_objects--;
        return function->real(ARGUMENTS);
    }
    if (!fails_now(name)) {
        const intptr_t result = function->real(ARGUMENTS);
        if (function->returns_object ? result != 0 : (int)result == 0)
            live_objects += mentions(name, creators, TC_COUNT(creators)) && !strstr(name, "Info");
        return result;
    }
    if (!function->returns_object)
        return name[1] == 'u' ? CUDA_ERROR_UNKNOWN : CL_OUT_OF_RESOURCES;
    int *error = (void *[]){ARGUMENTS}[function->parameters - 1];
    if (error)
        *error = CL_OUT_OF_RESOURCES;
    return 0;
}

#define DEFINE_WATCHER(name, returns_object, parameters)                          \
    static watched name##_watched = {#name, returns_object, parameters, nullptr}; \
    static intptr_t name##_watcher(PARAMETERS)                                    \
    {                                                                             \
        return forward(&name##_watched, ARGUMENTS);                               \
    }
#define CUDA_WATCHER(name, ...) DEFINE_WATCHER(name, false, 0)
#define OPENCL_WATCHER(name, result, ...) \
    DEFINE_WATCHER(name, sizeof(result) == sizeof(void *), COUNT_OF(__VA_ARGS__))
TC_CUDA_FUNCTIONS(CUDA_WATCHER)
TC_OPENCL_FUNCTIONS(OPENCL_WATCHER)
DEFINE_WATCHER(clCreateBufferNV, true, 6)

/* That is the only extension that the library asks for. */
static void *find_watched_extension(void *platform, const char *name)
{
    void *(*find)(void *, const char *) =
        (void *)clGetExtensionFunctionAddressForPlatform_watched.real;
    clCreateBufferNV_watched.real = find(platform, name);
    return clCreateBufferNV_watched.real ? (void *)clCreateBufferNV_watcher : nullptr;
}

static void watch(void *table_entry, watched *function, any_function *watcher)
{
    memcpy(&function->real, table_entry, sizeof watcher);
    memcpy(table_entry, &watcher, sizeof watcher);
}

void tc_watch_drivers(void)
{
#define WATCH_CUDA(name, ...) watch(&tc_cu.name, &name##_watched, name##_watcher);
#define WATCH_OPENCL(name, ...) watch(&tc_cl.name, &name##_watched, name##_watcher);
    TC_CUDA_FUNCTIONS(WATCH_CUDA)
    TC_OPENCL_FUNCTIONS(WATCH_OPENCL)
    tc_cl.clGetExtensionFunctionAddressForPlatform = find_watched_extension;
}
