/* The skeleton inside a kernel: how the cells of an image's threads come together. */
#ifndef TC_OPS_REDUCE_MERGING_H
#define TC_OPS_REDUCE_MERGING_H

#include "ops/reduce/teams.h"

/* How many cells one thread merges between two barriers. */
#define TC_LOG2_FAN_IN 3
#define TC_FAN_IN (1 << TC_LOG2_FAN_IN)

/* Merges `count` cells, `step` apart, in pairs, so that few merges wait for each other. */
TC_INLINE tc_cell tc_merge_in_pairs(tc_rule rule, TC_LOCAL const tc_cell *first, int count,
                                    int step)
{
    tc_cell cells[2 * TC_FAN_IN - 1];
    TC_UNROLL
    for (int i = 0; i < TC_FAN_IN; i++)
        cells[i] = i < count ? first[i * step] : tc_make_cell(0, 0);
    TC_UNROLL
    for (int i = 0; i < TC_FAN_IN - 1; i++)
        cells[TC_FAN_IN + i] = tc_merge_cells(rule, cells[2 * i], cells[2 * i + 1]);
    return cells[2 * TC_FAN_IN - 2];
}

/* The same in a loop. Starting each line at another `turn` spreads the reads over the banks. */
TC_INLINE tc_cell tc_merge_in_turn(tc_rule rule, TC_LOCAL const tc_cell *first, int count, int step,
                                   int turn)
{
    tc_cell total = tc_make_cell(0, 0);
    TC_NO_UNROLL
    for (int i = 0; i < count; i++)
        total = tc_merge_cells(rule, total, first[((i + turn) & (count - 1)) * step]);
    return total;
}

/* A line is one cell of each thread of a team. This merges its first 2^log2_live into fewer, and
 * returns the logarithm of how many. If `unrolled`, the sizes are constants. */
TC_INLINE int tc_merge_lines(const tc_team *team, tc_rule rule, int log2_threads, int log2_live,
                             bool unrolled)
{
    const int lines = team->cell_count * (TC_TEAMS_GROUP >> log2_threads);
    const int log2_left = TC_MAX(log2_live - TC_LOG2_FAN_IN, 0), left = 1 << log2_left;
    const int count = 1 << (log2_live - log2_left);
    for (int start = 0; start < lines * left; start += TC_TEAMS_GROUP) {
        const int item = start + tc_thread(), line = item >> log2_left;
        TC_LOCAL tc_cell *first = team->cells + (line << log2_threads) + (item & (left - 1));
        if (item < lines * left)
            *first = unrolled ? tc_merge_in_pairs(rule, first, count, left)
                              : tc_merge_in_turn(rule, first, count, left, line);
    }
    tc_barrier();
    return log2_left;
}

TC_INLINE void tc_merge_whole_group(const tc_team *team, tc_rule rule)
{
    const int log2_threads = TC_TEAMS_GROUP == 256 ? 8 : TC_TEAMS_GROUP == 128 ? 7 : 6;
    TC_UNROLL
    for (int log2_live = log2_threads; log2_live > 0; log2_live -= TC_LOG2_FAN_IN)
        tc_merge_lines(team, rule, log2_threads, log2_live, true);
}

/* Leaves each team's totals in the cells of its first thread. */
TC_INLINE void tc_merge_threads(const tc_team *team, tc_rule rule)
{
    const int log2_threads = team->plan.log2_threads;
    tc_barrier();
#if TC_HAS_HANDOFF
    /* A large image's result waits for this twice, so it is compiled for each rule. */
    if (1 << log2_threads == TC_TEAMS_GROUP) {
        if (rule == TC_KEEP_GREATEST)
            tc_merge_whole_group(team, TC_KEEP_GREATEST);
        else
            tc_merge_whole_group(team, TC_PIXEL_IS_FLOAT ? TC_ADD_REALS : TC_ADD_INTEGERS);
        return;
    }
#endif
    int log2_live = log2_threads;
    do
        log2_live = tc_merge_lines(team, rule, log2_threads, log2_live, false);
    while (log2_live > 0);
}

/* A part's cell is posted with the low bit of both words set, which tells that it has arrived.
 * Every rule has two bits to spare in one word: the lowest of an error, or copies of a sign. */
TC_INLINE void tc_post_cell(tc_rule rule, TC_GLOBAL tc_cell *to, tc_cell cell)
{
    const tc_u64 full = rule == TC_ADD_INTEGERS ? cell.low : cell.high;
    const tc_u64 slack = rule == TC_ADD_INTEGERS ? cell.high : cell.low;
    const tc_u64 squeezed = rule == TC_ADD_REALS ? slack >> 2 : slack;
    tc_post_words(&to->low, full | 1, squeezed << 2 | (full & 1) << 1 | 1);
}

TC_INLINE tc_cell tc_posted_cell(tc_rule rule, tc_u64 first, tc_u64 second)
{
    const tc_u64 full = first ^ (~second >> 1 & 1);
    const tc_u64 slack = rule == TC_ADD_REALS ? second & ~(tc_u64)3 : (tc_u64)((tc_s64)second >> 2);
    return rule == TC_ADD_INTEGERS ? tc_make_cell(slack, full) : tc_make_cell(full, slack);
}

TC_INLINE void tc_post_part(const tc_team *team, tc_rule rule)
{
    const int k = tc_thread();
    if (k < team->cell_count)
        tc_post_cell(rule, team->posts + k * team->part.count + team->part.index,
                     team->cells[k * TC_TEAMS_GROUP]);
}

/* Waits for a part's cells, and leaves zeros in their place. */
TC_INLINE void tc_collect_part(const tc_team *team, tc_rule rule, int part, tc_cell *totals)
{
    tc_u64 first[TC_MAX_CELLS], second[TC_MAX_CELLS];
    for (tc_u32 arrived = 0; !arrived;) {
        arrived = 1;
        TC_UNROLL
        for (int k = 0; k < team->cell_count; k++)
            tc_peek_words(&team->posts[k * team->part.count + part].low, &first[k], &second[k]);
        TC_UNROLL
        for (int k = 0; k < team->cell_count; k++)
            arrived &= (tc_u32)first[k] & (tc_u32)second[k];
    }
    TC_UNROLL
    for (int k = 0; k < team->cell_count; k++) {
        totals[k] = tc_merge_cells(rule, totals[k], tc_posted_cell(rule, first[k], second[k]));
        tc_post_words(&team->posts[k * team->part.count + part].low, 0, 0);
    }
}

/* Shares the cells of all the image's parts among the group's threads. */
TC_INLINE void tc_collect_parts(const tc_team *team, tc_rule rule)
{
    tc_cell totals[TC_MAX_CELLS];
    TC_UNROLL
    for (int k = 0; k < team->cell_count; k++)
        totals[k] = tc_make_cell(0, 0);
    TC_NO_UNROLL
    for (int part = tc_thread(); part < team->part.count; part += TC_TEAMS_GROUP)
        tc_collect_part(team, rule, part, totals);
#if TC_HAS_HANDOFF
    tc_barrier(); /* the group's own cells have been posted by now */
#endif
    TC_UNROLL
    for (int k = 0; k < team->cell_count; k++)
        *tc_own_cell(team, k) = totals[k];
}

/* Whether the group now holds the totals of whole images. */
TC_INLINE bool tc_merge_parts(const tc_team *team, tc_rule rule)
{
    const bool several = team->part.count > 1;
#if TC_HAS_HANDOFF
    if (tc_thread() == 0)
        *team->collects = team->ticket == (tc_u32)team->part.count - 1;
    TC_NO_UNROLL
    for (bool complete = !several;; complete = true) {
        tc_merge_threads(team, rule);
        if (complete)
            return true;
        tc_post_part(team, rule);
        if (!*team->collects)
            return false;
        tc_collect_parts(team, rule);
    }
#else
    const bool complete = team->plan.merging ? several && team->part.index == 0 : !several;
    if (team->plan.merging && complete)
        tc_collect_parts(team, rule);
    tc_merge_threads(team, rule);
    if (several && !team->plan.merging)
        tc_post_part(team, rule);
    return complete;
#endif
}

/* Merges the cells of all threads that read an image. Every thread calls it. It is true in one
 * thread for each image, team->finished_image, and gives that thread the totals. */
TC_INLINE bool tc_merge_team(tc_team *team, tc_rule rule, tc_cell *totals)
{
    const bool complete = tc_merge_parts(team, rule);
    /* The group's first threads finish all its teams' images, so that other warps can leave. */
    const int log2_threads = team->plan.log2_threads, teams = TC_TEAMS_GROUP >> log2_threads;
    const tc_u32 image =
        teams == 1 ? (tc_u32)team->part.image : (tc_u32)tc_group_x() * teams + tc_thread();
    if (!complete || tc_thread() >= teams || image >= (tc_u32)team->images)
        return false;
    team->finished_image = (tc_s32)image;
    TC_UNROLL
    for (int k = 0; k < team->cell_count; k++)
        totals[k] = team->cells[k * TC_TEAMS_GROUP + (tc_thread() << log2_threads)];
    return true;
}

TC_INLINE void tc_deliver_cells(const tc_team *team, const tc_cell *totals, TC_GLOBAL tc_cell *out)
{
    TC_UNROLL
    for (int k = 0; k < team->cell_count; k++)
        out[(tc_s64)team->finished_image * team->cell_count + k] = totals[k];
}

/* Writes the finished image's result; or its cells, if the host is to finish them. */
#if TC_HAS_FP64
#define TC_DELIVER(team, totals, Result, result)                                       \
    (teams.host_finishes ? tc_deliver_cells(&team, totals, TC_BUFFER_AT(tc_cell, out)) \
                         : (void)(TC_BUFFER_AT(Result, out)[team.finished_image] = (result)))
#else
#define TC_DELIVER(team, totals, Result, result) \
    tc_deliver_cells(&team, totals, TC_BUFFER_AT(tc_cell, out))
#endif

#endif
