/* The least that the CPU can do with an operation's bytes: the yardstick for one-pass operations.
 */
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
#define WIDEST __attribute__((target_clones("avx512f", "avx2", "default"), visibility("default")))
#else
#define WIDEST __attribute__((visibility("default")))
#endif

typedef uint64_t line __attribute__((vector_size(64), aligned(8)));

uint64_t read_words(const uint64_t *words, size_t count);
void move_lines(const line *restrict src, size_t read, line *restrict dst, size_t written);

WIDEST uint64_t read_words(const uint64_t *words, size_t count)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= words[i];
    return bits;
}

/* Reads and writes so many cache lines, evenly mixed. */
WIDEST void move_lines(const line *restrict src, size_t read, line *restrict dst, size_t written)
{
    line bits = {};
    for (size_t i = 0, owed = 0; i < read; i++) {
        bits |= src[i];
        for (owed += written; owed >= read; owed -= read)
            *dst++ = bits;
    }
}
