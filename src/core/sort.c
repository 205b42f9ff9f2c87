#include "core/sort.h"

#include <string.h>

constexpr int DIGITS = 256;
/* Fewer items would not repay the table of digits. */
constexpr int FEWEST_FOR_RADIX = 192;

static void merge_sort(tc_keyed *items, tc_keyed *spare, size_t count) // NOLINT(misc-no-recursion)
{
    if (count < 2)
        return;
    const size_t half = count / 2;
    merge_sort(items, spare, half);
    merge_sort(items + half, spare, count - half);
    if (items[half - 1].key <= items[half].key)
        return;
    memcpy(spare, items, half * sizeof *items);
    const tc_keyed *left = spare, *right = items + half, *const end = items + count;
    while (left < spare + half) {
        const bool from_right = right < end && right->key < left->key;
        *items++ = *(from_right ? right : left);
        right += from_right;
        left += !from_right;
    }
}

static void sort_by_byte(const tc_keyed *from, tc_keyed *to, size_t count, int shift)
{
    size_t places[DIGITS + 1] = {};
    for (size_t i = 0; i < count; i++)
        places[(from[i].key >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        places[digit] += places[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].key >> shift) % DIGITS]++] = from[i];
}

static void radix_sort(tc_keyed *items, tc_keyed *spare, size_t count)
{
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= items[i].key ^ items->key;
    bool in_spare = false;
    for (int shift = 0; shift < 64; shift += 8) {
        if ((varying >> shift) % DIGITS == 0)
            continue;
        sort_by_byte(in_spare ? spare : items, in_spare ? items : spare, count, shift);
        in_spare = !in_spare;
    }
    if (in_spare)
        memcpy(items, spare, count * sizeof *items);
}

void tc_sort_by_key(tc_keyed *items, tc_keyed *spare, size_t count)
{
    (count < FEWEST_FOR_RADIX ? merge_sort : radix_sort)(items, spare, count);
}

uint64_t tc_key_of_double(double number)
{
    const uint64_t sign = UINT64_C(1) << 63;
    uint64_t bits = 0;
    number += 0.0; /* makes -0 equal to 0 */
    memcpy(&bits, &number, sizeof bits);
    return bits & sign ? ~bits : bits | sign;
}
