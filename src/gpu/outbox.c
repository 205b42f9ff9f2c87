/* Small results, written by kernels straight into host memory. That spares a copy command, and
 * lets the host poll for them. */
#include "core/system.h"
#include "gpu/state.h"

#define OUTBOX_BYTES ((size_t)1 << 20)
/* The first grain holds the ticket of the latest signal. */
#define GRAIN ((size_t)256)
/* A kernel that faults raises no signal; only the driver can report that. */
#define POLL_NANOSECONDS 2000000
#define POLLS_PER_CHECK 64
/* Watched words hold this until they are written. A result that equals it, a rare NaN as a float
 * and as a double's upper half, only ends the polling late. */
#define UNWRITTEN UINT32_C(0xfff5a3e1)
#define MOST_WATCHED_BYTES 4096

static bool in_outbox(const tc_gpu *gpu, tc_buffer buffer)
{
    return gpu->outbox.host && (uintptr_t)buffer.data - (uintptr_t)gpu->outbox.host < OUTBOX_BYTES;
}

tc_status tc_gpu_outbox(tc_gpu *gpu, size_t bytes, tc_buffer *out)
{
    const size_t start = gpu->outbox_used + GRAIN;
    if (!gpu->driver->kernels_see_pinned_memory || gpu->capturing || start >= OUTBOX_BYTES ||
        bytes > OUTBOX_BYTES - start)
        return tc_gpu_scratch(gpu, bytes, 1, out);
    if (!gpu->outbox.host) {
        TC_TRY(gpu->driver->allocate(gpu->queue, TC_PINNED_MEMORY, OUTBOX_BYTES, &gpu->outbox));
        memset(gpu->outbox.host, 0, GRAIN);
    }
    *out = tc_gpu_buffer(gpu, (char *)gpu->outbox.host + start);
    if (gpu->signalled_outbox == out->data)
        gpu->signalled_outbox = NULL;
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
    if (!in_outbox(gpu, outbox))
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

tc_status tc_gpu_open_outbox(tc_gpu *gpu, tc_buffer src, const void **contents)
{
    *contents = in_outbox(gpu, src) ? tc_host_pointer(src) : NULL;
    if (!*contents || gpu->finished == gpu->queued)
        return TC_OK;
    const bool awaited =
        gpu->signalled_outbox == src.data || (gpu->signalled == gpu->queued && !gpu->watched_words);
    if (!awaited || !signal_arrives(gpu))
        return tc_gpu_wait(gpu);
    gpu->finished = TC_MAX(gpu->finished, gpu->signalled);
    return TC_OK;
}
