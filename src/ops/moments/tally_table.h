/* Hash tables of tallies that many threads fill at once, with nothing but 32-bit atomics. */
#ifndef TC_OPS_MOMENTS_TALLY_TABLE_H
#define TC_OPS_MOMENTS_TALLY_TABLE_H

#include "gpu/dialect.h"
#include "ops/moments/tally.h"

typedef enum tc_claim {
    TC_TAKEN_BY_ANOTHER,
    TC_FOUND,
    TC_NEWLY_CLAIMED,
} tc_claim;

/* OpenCL 1.2 has no pointer to either kind of memory, so these are defined once for each.
 *
 * tc_claim_<where>: threads race to set each word of a free key in turn, and those that lose leave.
 * The winner of the last word has matched all before it, so no thread ever waits for another.
 *
 * tc_add_<where>: each addition passes on its own carry, which makes the total right in any order.
 */
#define TC_DEFINE_TALLY_ACCESS(where, SPACE)                                           \
    TC_INLINE tc_claim tc_claim_##where(SPACE tc_tally *slot, tc_label_key key)        \
    {                                                                                  \
        tc_u32 held = 0;                                                               \
        TC_UNROLL                                                                      \
        for (int i = 0; i < TC_KEY_WORDS; i++) {                                       \
            held = tc_atomic_compare_exchange(&slot->key.words[i], 0u, key.words[i]);  \
            if (held && held != key.words[i])                                          \
                return TC_TAKEN_BY_ANOTHER;                                            \
        }                                                                              \
        return held ? TC_FOUND : TC_NEWLY_CLAIMED;                                     \
    }                                                                                  \
                                                                                       \
    TC_INLINE void tc_add_##where(SPACE tc_tally *slot, const tc_tally *part)          \
    {                                                                                  \
        tc_u32 carries[TC_TALLY_SUMS] = {0};                                           \
        TC_UNROLL                                                                      \
        for (int word = 0; word < 4; word++) {                                         \
            tc_u32 terms[TC_TALLY_SUMS], held[TC_TALLY_SUMS];                          \
            TC_UNROLL                                                                  \
            for (int k = 0; k < TC_TALLY_SUMS; k++) {                                  \
                SPACE tc_u32 *total = (SPACE tc_u32 *)&slot->sums[k] + word;           \
                const tc_u64 pair = word < 2 ? part->sums[k].low : part->sums[k].high; \
                terms[k] = (tc_u32)(pair >> (word % 2 * 32)) + carries[k];             \
                held[k] = terms[k] ? tc_atomic_add(total, terms[k]) : 0;               \
            }                                                                          \
            TC_UNROLL                                                                  \
            for (int k = 0; k < TC_TALLY_SUMS; k++)                                    \
                carries[k] = terms[k] < carries[k] || held[k] + terms[k] < terms[k];   \
        }                                                                              \
        TC_UNROLL                                                                      \
        for (int k = 0; k < TC_TALLY_MAXIMA; k++)                                      \
            if (part->maxima[k])                                                       \
                tc_atomic_max(&slot->maxima[k], part->maxima[k]);                      \
    }

TC_DEFINE_TALLY_ACCESS(shared, TC_LOCAL)
TC_DEFINE_TALLY_ACCESS(global, TC_GLOBAL)

/* The table of the whole call, with an entry for each slot in use. */
typedef struct tc_tally_table {
    tc_label_plan plan;
    TC_GLOBAL tc_tally *slots;
    TC_GLOBAL tc_cell *entries;
} tc_tally_table;

/* After this many slots, a search checks whether the table has overflowed. */
#define TC_PATIENT_PROBES 16

TC_INLINE TC_GLOBAL tc_u32 *tc_label_counter(tc_label_plan plan, TC_GLOBAL tc_tally *slots)
{
    return (TC_GLOBAL tc_u32 *)(slots + plan.slots);
}

/* The label's slot, which is claimed if it is new; or null, and it is only counted. */
TC_INLINE TC_GLOBAL tc_tally *tc_insert_label(const tc_tally_table *table, tc_label_key key)
{
    const tc_label_plan plan = table->plan;
    TC_GLOBAL tc_u32 *counter = tc_label_counter(plan, table->slots);
    tc_u32 at = tc_home_slot(key, plan.slots), count = 0;
    for (tc_u32 probes = 0; probes < plan.slots && count <= plan.capacity; probes++) {
        const tc_claim claim = tc_claim_global(&table->slots[at], key);
        if (claim == TC_NEWLY_CLAIMED) {
            count = tc_atomic_add(counter, 1u);
            if (count < plan.capacity)
                table->entries[count] = tc_make_entry(key, at);
        }
        if (claim != TC_TAKEN_BY_ANOTHER)
            return &table->slots[at];
        at = at + 1 < plan.slots ? at + 1 : 0;
        count = probes < TC_PATIENT_PROBES ? 0 : tc_atomic_add(counter, 0u);
    }
    if (count < 1u << 31)
        tc_atomic_add(counter, 1u);
    return 0;
}

/* The slot of a label that an earlier launch inserted, into a table that did not overflow. */
TC_INLINE TC_GLOBAL tc_tally *tc_find_label(const tc_tally_table *table, tc_label_key key)
{
    tc_u32 at = tc_home_slot(key, table->plan.slots);
    for (;; at = at + 1 < table->plan.slots ? at + 1 : 0) {
        const tc_label_key held = table->slots[at].key;
        if (tc_same_key(held, key) || !held.words[0])
            return &table->slots[at];
    }
}

#endif
