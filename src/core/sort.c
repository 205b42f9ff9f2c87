#include "core/sort.h"

#include <stdbool.h>
#include <string.h>

void tc_sort_by_key(tc_keyed *items, tc_keyed *spare, size_t count) // NOLINT(misc-no-recursion)
{
    if (count < 2)
        return;
    const size_t half = count / 2;
    tc_sort_by_key(items, spare, half);
    tc_sort_by_key(items + half, spare, count - half);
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

uint64_t tc_key_of_double(double number)
{
    const uint64_t sign = UINT64_C(1) << 63;
    uint64_t bits = 0;
    number += 0.0; /* makes -0 equal to 0 */
    memcpy(&bits, &number, sizeof bits);
    return bits & sign ? ~bits : bits | sign;
}
