/* Sorting without allocation, which qsort does not promise. */
#ifndef TC_CORE_SORT_H
#define TC_CORE_SORT_H

#include <stddef.h>
#include <stdint.h>

typedef struct tc_keyed {
    uint64_t key, value;
} tc_keyed;

/* Sorts by ascending key, keeping equal keys in order. `spare` has room for as many items. */
void tc_sort_by_key(tc_keyed *items, tc_keyed *spare, size_t count);

/* A key that ascends with a number that is not NaN. */
uint64_t tc_key_of_double(double number);

#endif
