/* FNV-1a, for cache keys and checksums. It does not resist an adversary. */
#ifndef TC_CORE_HASH_H
#define TC_CORE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TC_HASH_SEED UINT64_C(0xcbf29ce484222325)

static inline uint64_t tc_hash_bytes(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* Includes the terminator, so that ("ab", "c") and ("a", "bc") differ. */
static inline uint64_t tc_hash_text(uint64_t hash, const char *text)
{
    return tc_hash_bytes(hash, text, strlen(text) + 1);
}

#endif
