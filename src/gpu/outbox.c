/* Small results, written by kernels straight into host memory. That spares a copy command, and on
 * CUDA lets the host poll for them. */
#include "core/system.h"
#include "gpu/state.h"

constexpr size_t OUTBOX_BYTES = 4 << 20;
/* The first grain holds the ticket of the latest signal. */
constexpr size_t GRAIN = 256;
/* A kernel that faults raises no signal; only the driver can report that. */
constexpr int POLL_NANOSECONDS = 2000000;
constexpr int POLLS_PER_CHECK = 64;
/* Watched words hold this until they are written. A result that equals it, a rare NaN as a float
 * and as a double's upper half, only ends the polling late. */
constexpr uint32_t UNWRITTEN = 0xfff5a3e1;
constexpr int MOST_WATCHED_BYTES = 4096;

bool tc_gpu_in_outbox(const tc_gpu *gpu, tc_buffer buffer)
{
    const size_t reach = gpu->outbox.host ? OUTBOX_BYTES : gpu->outbox.handle != nullptr;
    return (uintptr_t)buffer.data - (uintptr_t)gpu->outbox.handle < reach;
}

static tc_status prepare_outbox(tc_gpu *gpu)
{
    if (gpu->outbox.handle)
        return TC_OK;
    TC_TRY(gpu->driver->allocate(gpu->queue, TC_OUTBOX_MEMORY, OUTBOX_BYTES, &gpu->outbox));
    if (gpu->outbox.host)
        memset(gpu->outbox.host, 0, GRAIN);
    return TC_OK;
}

tc_status tc_gpu_outbox(tc_gpu *gpu, size_t bytes, tc_buffer *out)
{
    const size_t start = gpu->outbox_used + GRAIN;
    if (gpu->capturing || start >= OUTBOX_BYTES || bytes > OUTBOX_BYTES - start)
        return tc_gpu_scratch(gpu, bytes, 1, out);
    TC_TRY(prepare_outbox(gpu));
    if (!gpu->outbox.host) { /* a handle has no parts */
        *out = tc_gpu_buffer(gpu, gpu->outbox.handle);
        gpu->outbox_used = OUTBOX_BYTES;
        return TC_OK;
    }
    *out = tc_gpu_buffer(gpu, (char *)gpu->outbox.host + start);
    if (gpu->signalled_outbox == out->data)
        gpu->signalled_outbox = nullptr;
    gpu->outbox_used += TC_ROUND_UP(bytes, GRAIN);
    return TC_OK;
}

tc_status tc_gpu_output(tc_gpu *gpu, tc_buffer dst, size_t bytes, tc_buffer *out)
{
    if (tc_on_host(dst))
        return tc_gpu_outbox(gpu, bytes, out);
    *out = dst;
    return tc_gpu_check(gpu, dst, bytes);
}

tc_signal tc_gpu_signal(tc_gpu *gpu, tc_buffer outbox)
{
    if (!gpu->outbox.host || !tc_gpu_in_outbox(gpu, outbox))
        return (tc_signal){0, 0};
    gpu->signalled = gpu->queued + 1;
    gpu->signalled_outbox = outbox.data;
    gpu->watched_words = 0;
    return (tc_signal){(uintptr_t)gpu->outbox.host, gpu->signalled};
}

void tc_gpu_watch(tc_gpu *gpu, tc_buffer outbox, size_t bytes)
{
    if (bytes > MOST_WATCHED_BYTES || !tc_gpu_signal(gpu, outbox).address)
        return;
    gpu->watched_words = bytes / sizeof(uint32_t);
    for (size_t i = 0; i < gpu->watched_words; i++)
        ((uint32_t *)outbox.data)[i] = UNWRITTEN;
}

static bool results_are_in(const tc_gpu *gpu)
{
    if (gpu->watched_words == 0)
        return __atomic_load_n((uint64_t *)gpu->outbox.host, __ATOMIC_ACQUIRE) == gpu->signalled;
    const uint32_t *words = gpu->signalled_outbox;
    for (size_t i = 0; i < gpu->watched_words; i++)
        if (__atomic_load_n(&words[i], __ATOMIC_ACQUIRE) == UNWRITTEN)
            return false;
    return true;
}

static bool signal_arrives(const tc_gpu *gpu)
{
    const int64_t deadline = tc_nanoseconds() + POLL_NANOSECONDS;
    do {
        for (int i = 0; i < POLLS_PER_CHECK; i++) {
            if (results_are_in(gpu))
                return true;
            tc_spin_pause();
        }
    } while (tc_nanoseconds() < deadline);
    return false;
}

static tc_status await_signal(tc_gpu *gpu)
{
    if (!signal_arrives(gpu))
        return tc_gpu_wait(gpu);
    gpu->finished = TC_MAX(gpu->finished, gpu->signalled);
    return TC_OK;
}

tc_status tc_gpu_await_work(tc_gpu *gpu)
{
    if (!gpu->driver->signal || gpu->capturing || gpu->finished == gpu->queued ||
        prepare_outbox(gpu) != TC_OK)
        return tc_gpu_wait(gpu);
    const tc_signal signal = tc_gpu_signal(gpu, tc_gpu_buffer(gpu, gpu->outbox.handle));
    gpu->queued++;
    return gpu->driver->signal(gpu->queue, signal) ? await_signal(gpu) : tc_gpu_wait(gpu);
}

static tc_status empty_by_mapping(tc_gpu *gpu, size_t offset, void *dst, size_t bytes)
{
    void *contents = nullptr;
    TC_TRY(gpu->driver->map(gpu->queue, gpu->outbox, offset + bytes, &contents));
    gpu->finished = gpu->queued++;
    tc_gpu_collect(gpu, (char *)contents + offset, dst, bytes);
    return gpu->driver->unmap(gpu->queue, gpu->outbox, contents);
}

tc_status tc_gpu_empty_outbox(tc_gpu *gpu, tc_buffer src, void *dst, size_t bytes)
{
    if (!gpu->outbox.host)
        return empty_by_mapping(gpu, (size_t)src.offset, dst, bytes);
    const bool awaited =
        gpu->signalled_outbox == src.data || (gpu->signalled == gpu->queued && !gpu->watched_words);
    if (gpu->finished != gpu->queued)
        TC_TRY(awaited ? await_signal(gpu) : tc_gpu_await_work(gpu));
    tc_gpu_collect(gpu, tc_host_pointer(src), dst, bytes);
    return TC_OK;
}
