/* The least that the CPU can do with an operation's bytes: the yardstick for one-pass operations.
 */
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
#define WIDEST __attribute__((target_clones("avx512f", "avx2", "default"), visibility("default")))
#else
#define WIDEST __attribute__((visibility("default")))
#endif

uint64_t read_words(const uint64_t *words, size_t count);
void widen_bytes(const uint8_t *restrict src, uint32_t *restrict dst, size_t count);

WIDEST uint64_t read_words(const uint64_t *words, size_t count)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= words[i];
    return bits;
}

WIDEST void widen_bytes(const uint8_t *restrict src, uint32_t *restrict dst, size_t count)
{
    for (size_t i = 0; i < count; i++)
        dst[i] = src[i];
}
