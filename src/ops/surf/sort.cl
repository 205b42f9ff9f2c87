/* Ranks the found keypoints with a merge sort in which each key counts those that precede it, and
 * then writes those that the limit keeps to their places. */
#include "ops/surf/order_math.h"

/* Each key of a group has a thread in each team, and the teams share out the counting. */
#define TEAMS (TC_SURF_THREADS / TC_SURF_SORT_KEYS)

TC_INLINE int own_team(void)
{
    return tc_thread() / TC_SURF_SORT_KEYS;
}

TC_INLINE tc_u32 own_place(void)
{
    return (tc_u32)tc_group_x() * TC_SURF_SORT_KEYS + tc_thread() % TC_SURF_SORT_KEYS;
}

/* Keys in sorted runs, and which keypoint each belongs to. */
typedef struct sorted_runs {
    TC_GLOBAL tc_u64 *keys;
    TC_GLOBAL tc_u32 *owners;
} sorted_runs;

/* Whether found[first] comes before found[second], given that their first keys are equal. */
TC_INLINE bool wins_tie(TC_GLOBAL const tc_surf_found *found, tc_u32 first, tc_u32 second)
{
    bool wins = first < second;
    TC_UNROLL
    for (int number = TC_SURF_ORDER_KEYS - 1; number > 0; number--) {
        const tc_u64 a = tc_surf_order_key(found + first, number);
        const tc_u64 b = tc_surf_order_key(found + second, number);
        wins = a == b ? wins : a < b;
    }
    return wins;
}

/* Adds up the teams' counts, and puts the key that far into its run. */
TC_INLINE void place_key(TC_LOCAL tc_u32 *counts, tc_u32 count, bool present, tc_u32 run_start,
                         tc_u64 key, tc_u32 owner, sorted_runs runs, TC_GLOBAL tc_u32 *ranks)
{
    counts[tc_thread()] = count;
    tc_barrier();
    if (present && own_team() == 0) {
        tc_u32 rank = run_start;
        for (int team = 0; team < TEAMS; team++)
            rank += counts[team * TC_SURF_SORT_KEYS + tc_thread()];
        runs.keys[rank] = key;
        runs.owners[rank] = owner;
        ranks[owner] = rank;
    }
}

/* How many of 32 keys, which belong to the keypoints from `first` on, precede the given one. */
TC_INLINE tc_u32 count_among(TC_LOCAL const tc_u64 *keys, tc_u32 first, tc_u64 key, tc_u32 owner,
                             TC_GLOBAL const tc_surf_found *found)
{
    tc_u32 count = 0, ties = 0;
    TC_UNROLL
    for (int i = 0; i < 32; i++) {
        count += keys[i] < key;
        ties |= keys[i] == key ? 0x80000000u >> i : 0;
    }
    while (ties) {
        const int i = tc_leading_zeros(ties);
        ties ^= 0x80000000u >> i;
        count += first + i != owner && wins_tie(found, first + i, owner);
    }
    return count;
}

TC_KERNEL(TC_SURF_THREADS)
tc_surf_sort_runs(TC_GLOBAL const tc_surf_tally *tally, TC_GLOBAL const tc_surf_found *found,
                  tc_u32 run_length, TC_GLOBAL tc_u64 *keys, TC_GLOBAL tc_u32 *owners,
                  TC_GLOBAL tc_u32 *ranks)
{
    TC_SHARED tc_u64 run[TC_SURF_LONG_RUN];
    TC_SHARED tc_u32 counts[TC_SURF_THREADS];
    tc_await_previous_kernel();
    const tc_u32 count = tally->stored, owner = own_place();
    const tc_u32 first = owner & ~(run_length - 1);
    const tc_u32 length = first < count ? TC_MIN(count - first, run_length) : 0;
    TC_UNROLL
    for (int part = 0; part < TC_SURF_LONG_RUN; part += TC_SURF_THREADS) {
        const tc_u32 i = part + tc_thread();
        run[i] = i < length ? tc_surf_order_key(found + first + i, 0) : ~(tc_u64)0;
    }
    tc_barrier();
    const bool present = owner < count;
    const tc_u64 key = run[owner - first];

    tc_u32 preceding = 0;
    for (tc_u32 i = 32 * own_team(); present && i < length; i += 32 * TEAMS)
        preceding += count_among(run + i, first + i, key, owner, found);
    const sorted_runs runs = {keys, owners};
    place_key(counts, preceding, present, first, key, owner, runs, ranks);
}

/* How many of the run from `first` to `end` precede the given key. */
TC_INLINE tc_u32 count_preceding(sorted_runs runs, tc_u32 first, tc_u32 end, tc_u64 key,
                                 tc_u32 owner, TC_GLOBAL const tc_surf_found *found)
{
    tc_u32 low = first;
    while (low < end) {
        const tc_u32 middle = low + (end - low) / 2;
        const tc_u64 other = runs.keys[middle];
        if (other < key || (other == key && wins_tie(found, runs.owners[middle], owner)))
            low = middle + 1;
        else
            end = middle;
    }
    return low - first;
}

/* Each team of a group looks its keys up in some of the runs that are being merged. */
TC_KERNEL(TC_SURF_THREADS)
tc_surf_merge_runs(TC_GLOBAL const tc_surf_tally *tally, TC_GLOBAL const tc_surf_found *found,
                   TC_GLOBAL tc_u64 *keys, TC_GLOBAL tc_u32 *owners, tc_u32 run_length,
                   TC_GLOBAL tc_u64 *merged_keys, TC_GLOBAL tc_u32 *merged_owners,
                   TC_GLOBAL tc_u32 *ranks)
{
    TC_SHARED tc_u32 counts[TC_SURF_THREADS];
    tc_await_previous_kernel();
    const sorted_runs runs = {keys, owners};
    const tc_u32 count = tally->stored, place = own_place();
    const bool present = place < count;
    const tc_u64 key = present ? keys[place] : 0;
    const tc_u32 owner = present ? owners[place] : 0;
    const tc_u32 own_run = place / run_length, first_run = own_run - own_run % TC_SURF_MERGE_RUNS;
    const tc_u32 end_run =
        present ? TC_MIN(first_run + TC_SURF_MERGE_RUNS, (count - 1) / run_length + 1) : 0;
    tc_u32 sum = 0;
    for (tc_u32 run = first_run + own_team(); run < end_run; run += TEAMS) {
        const tc_u32 first = run * run_length, end = first + TC_MIN(run_length, count - first);
        sum +=
            run == own_run ? place - first : count_preceding(runs, first, end, key, owner, found);
    }
    const sorted_runs merged = {merged_keys, merged_owners};
    place_key(counts, sum, present, first_run * run_length, key, owner, merged, ranks);
}

/* Without `ranks`, the keypoints are in order already. With `errands`, a list of `capacity` for
 * each class of window, it lists those that it writes. They are listed in about the order found,
 * which keeps the part of the image that is being described in the cache. */
TC_KERNEL(TC_SURF_THREADS)
tc_surf_place(TC_GLOBAL tc_surf_tally *tally, TC_GLOBAL const tc_surf_found *found,
              TC_GLOBAL const tc_u32 *ranks, tc_u32 limit, tc_u32 capacity,
              TC_BUFFER_PARAMETERS(keypoints), TC_GLOBAL tc_surf_errand *errands,
              TC_GLOBAL tc_surf_patch *patches)
{
    TC_SHARED tc_u32 listed[TC_SURF_WINDOW_CLASSES];
    tc_await_previous_kernel();
    const tc_u32 index = (tc_u32)tc_group_x() * TC_SURF_THREADS + tc_thread();
    tc_surf_errand errand = {index, index};
    bool kept = index < tally->stored;
    if (kept && ranks) {
        const tc_surf_image_tally image = tc_surf_image_tallies(tally)[found[index].image];
        const tc_u32 rank = ranks[index] - image.first_rank;
        errand.target = image.first_slot + rank;
        kept = rank < limit && errand.target < capacity;
    }
    if (kept)
        TC_BUFFER_AT(tc_surf_point, keypoints)[errand.target] = found[index].point;

    const bool described = kept && errands;
    const int window_class = described ? tc_surf_window_class_of(found[index].point.size) : 0;
    if (window_class >= TC_SURF_WHOLE_CLASSES) {
        const tc_u32 patch = tc_atomic_add(&tally->patches, 1u);
        patches[patch].slot = errand.target;
        errand.target = patch;
    }
    const bool keeps_a_list = tc_thread() < TC_SURF_WINDOW_CLASSES;
    if (keeps_a_list)
        listed[tc_thread()] = 0;
    tc_barrier();
    const tc_u32 place = described ? tc_atomic_add(&listed[window_class], 1u) : 0;
    tc_barrier();
    if (keeps_a_list && listed[tc_thread()] > 0)
        listed[tc_thread()] = tc_atomic_add(&tally->errands[tc_thread()], listed[tc_thread()]);
    tc_barrier();
    if (described)
        errands[(tc_u64)window_class * capacity + listed[window_class] + place] = errand;
}
