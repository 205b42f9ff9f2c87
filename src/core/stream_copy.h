/* Copying into memory that a device will read, or more than the caches hold. */
#ifndef TC_CORE_STREAM_COPY_H
#define TC_CORE_STREAM_COPY_H

#include <stddef.h>

#include "core/portable.h"

#if defined(__x86_64__)

#include <emmintrin.h>

/* memcpy that goes round the caches: the bus reads memory twice as fast as it takes lines out of
 * other cores' caches. tc_finish_stream_copies must follow, on the same thread. */
static inline void tc_stream_copy(char *to, const char *from, size_t bytes)
{
    const size_t line = 64, head = TC_MIN(-(uintptr_t)to % line, bytes);
    const size_t end = head + (bytes - head) / line * line;
    memcpy(to, from, head);
    for (size_t i = head; i < end; i += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + i), _mm_loadu_si128((const __m128i *)(from + i)));
    memcpy(to + end, from + end, bytes - end);
}

static inline void tc_finish_stream_copies(void)
{
    _mm_sfence();
}

#else

#define tc_stream_copy memcpy
#define tc_finish_stream_copies() (void)0

#endif

#endif
