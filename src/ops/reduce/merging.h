/* The skeleton inside a kernel: how the cells of an image's threads come together. */
#ifndef TC_OPS_REDUCE_MERGING_H
#define TC_OPS_REDUCE_MERGING_H

#include "ops/reduce/teams.h"
#include "ops/reduce/warp_cells.h"

/* How many cells one thread merges between two barriers. */
#define TC_LOG2_FAN_IN 3
#define TC_FAN_IN (1 << TC_LOG2_FAN_IN)

/* Merges `count` cells, `step` apart, beginning with number `turn`. The count is a power of two.
 * It goes in pairs, so that few merges wait for each other. */
TC_INLINE tc_cell tc_merge_few(tc_rule rule, TC_LOCAL const tc_cell *first, int step, int count,
                               int turn)
{
    tc_cell cells[2 * TC_FAN_IN - 1];
    TC_UNROLL
    for (int i = 0; i < TC_FAN_IN; i++)
        cells[i] = i < count ? first[((i + turn) & (count - 1)) * step] : tc_make_cell(0, 0);
    TC_UNROLL
    for (int i = 0; i < TC_FAN_IN - 1; i++)
        cells[TC_FAN_IN + i] = tc_merge_cells(rule, cells[2 * i], cells[2 * i + 1]);
    return cells[2 * TC_FAN_IN - 2];
}

/* A line is one cell of each thread of a team. This merges its first 2^log2_live into fewer, and
 * returns the logarithm of how many. */
TC_INLINE int tc_shorten_lines(const tc_team *team, tc_rule rule, int log2_live)
{
    const int log2_threads = team->plan.log2_threads;
    const int lines = team->cell_count * (TC_TEAMS_GROUP >> log2_threads);
    const int log2_left = TC_MAX(log2_live - TC_LOG2_FAN_IN, 0), left = 1 << log2_left;
    TC_NO_UNROLL
    for (int item = tc_thread(); item < lines * left; item += TC_TEAMS_GROUP) {
        const int line = item >> log2_left;
        TC_LOCAL tc_cell *first = team->cells + (line << log2_threads) + (item & (left - 1));
        /* Each line starts at another turn, which spreads the reads over the banks. */
        *first = tc_merge_few(rule, first, left, 1 << (log2_live - log2_left), line);
    }
    tc_barrier();
    return log2_left;
}

#if TC_PTX
/* Gives a line to each warp; or two, side by side, if there are more lines than warps. Their number
 * is even. */
TC_INLINE void tc_merge_whole_group(const tc_team *team, tc_rule rule)
{
    enum { WARPS = TC_TEAMS_GROUP / TC_WARP };
    const int at_once = team->cell_count > WARPS ? 2 : 1;
    TC_NO_UNROLL
    for (int k = tc_warp() * at_once; k < team->cell_count; k += WARPS * at_once) {
        TC_LOCAL tc_cell *first = team->cells + k * TC_TEAMS_GROUP + tc_lane();
        tc_cell totals[2];
        TC_UNROLL
        for (int i = 0; i < at_once; i++)
            totals[i] = tc_merge_few(rule, first + i * TC_TEAMS_GROUP, TC_WARP, WARPS, 0);
        TC_UNROLL
        for (int i = 0; i < at_once; i++)
            totals[i] = tc_merge_warp(0, rule, totals[i]);
        TC_UNROLL
        for (int i = 0; i < at_once; i++)
            if (tc_lane() == 0)
                first[i * TC_TEAMS_GROUP] = totals[i];
    }
    tc_barrier();
}
#endif

TC_INLINE void tc_merge_lines(const tc_team *team, tc_rule rule)
{
    int log2_live = team->plan.log2_threads;
#if TC_PTX
    if (1 << log2_live == TC_TEAMS_GROUP) {
        tc_merge_whole_group(team, rule);
        return;
    }
#endif
    do
        log2_live = tc_shorten_lines(team, rule, log2_live);
    while (log2_live > 0);
}

/* Leaves each team's totals in the cells of its first thread. */
TC_INLINE void tc_merge_threads(const tc_team *team, tc_rule rule)
{
    tc_barrier();
#if TC_PTX
    /* The result waits for this, so it is compiled for each rule. */
    if (rule == TC_KEEP_GREATEST)
        tc_merge_lines(team, TC_KEEP_GREATEST);
    else
        tc_merge_lines(team, TC_PIXEL_IS_FLOAT ? TC_ADD_REALS : TC_ADD_INTEGERS);
#else
    tc_merge_lines(team, rule);
#endif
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

TC_INLINE TC_GLOBAL tc_cell *tc_post_of(const tc_team *team, int part, int k)
{
    return team->posts + k * team->part.count + part;
}

/* One of an image's groups collects the others' cells. Within a launch it is the last to start, so
 * that it waits for none that might not run beside it. */
TC_INLINE bool tc_is_collector(const tc_team *team)
{
    if (team->part.count == 1)
        return false;
#if TC_HAS_HANDOFF
    tc_barrier();
    return *team->earlier == (tc_u32)team->part.count - 1;
#else
    return team->plan.merging && team->part.index == 0;
#endif
}

/* Waits for a part's cells, and merges them into the thread's own. */
TC_INLINE void tc_collect_part(const tc_team *team, tc_rule rule, int part)
{
    tc_u64 first[TC_MAX_CELLS], second[TC_MAX_CELLS];
    for (tc_u32 arrived = 0; !arrived;) {
        arrived = 1;
        TC_UNROLL
        for (int k = 0; k < team->cell_count; k++)
            tc_peek_words(&tc_post_of(team, part, k)->low, &first[k], &second[k]);
        TC_UNROLL
        for (int k = 0; k < team->cell_count; k++)
            arrived &= (tc_u32)first[k] & (tc_u32)second[k];
    }
    TC_UNROLL
    for (int k = 0; k < team->cell_count; k++)
        *tc_own_cell(team, k) =
            tc_merge_cells(rule, *tc_own_cell(team, k), tc_posted_cell(rule, first[k], second[k]));
}

/* These stores would hold up the result, so they come last, and not from the warp that makes it. */
TC_INLINE void tc_clear_posts(const tc_team *team)
{
#if TC_HAS_HANDOFF
    tc_barrier();
#endif
    if (tc_warp() == 0)
        return;
    const int posts = team->part.count * team->cell_count;
    for (int i = tc_thread() - TC_WARP; i < posts; i += TC_TEAMS_GROUP - TC_WARP)
        tc_post_words(&team->posts[i].low, 0, 0);
}

/* Cell k of the totals of the group's team `number`, once its threads are merged. */
TC_INLINE tc_cell tc_team_total(const tc_team *team, int number, int k)
{
    return team->cells[k * TC_TEAMS_GROUP + (number << team->plan.log2_threads)];
}

TC_INLINE void tc_post_part(const tc_team *team, tc_rule rule)
{
    if (tc_thread() < team->cell_count)
        tc_post_cell(rule, tc_post_of(team, team->part.index, tc_thread()),
                     tc_team_total(team, 0, tc_thread()));
}

/* Shares the cells of all the image's parts among the collector's threads. */
TC_INLINE void tc_collect_parts(const tc_team *team, tc_rule rule)
{
    const bool keeps_own = TC_HAS_HANDOFF && !(TC_PIXEL_IS_FLOAT && rule == TC_ADD_REALS);
#if TC_HAS_HANDOFF
    /* Rounding must not depend on which part collects, so its floats are posted like the rest. */
    if (!keeps_own) {
        tc_merge_threads(team, TC_ADD_REALS);
        tc_post_part(team, rule);
        tc_barrier();
        TC_UNROLL
        for (int k = 0; k < team->cell_count; k++)
            *tc_own_cell(team, k) = tc_make_cell(0, 0);
    }
#endif
    TC_NO_UNROLL
    for (int part = tc_thread(); part < team->part.count; part += TC_TEAMS_GROUP)
        if (!keeps_own || part != team->part.index)
            tc_collect_part(team, rule, part);
}

/* Merges the cells of all threads that read an image. Every thread calls it. If the host is to
 * finish them, it writes the totals to `out`. Otherwise it is true in one thread for each image,
 * team->finished_image, and gives that thread the totals. */
TC_INLINE bool tc_merge_team(tc_team *team, tc_rule rule, tc_cell *totals, TC_GLOBAL tc_cell *out)
{
    const int thread = tc_thread(), cell_count = team->cell_count;
    const bool several = team->part.count > 1, merging = !TC_HAS_HANDOFF && team->plan.merging;
    const bool collects = tc_is_collector(team);
    if (collects)
        tc_collect_parts(team, rule);
    tc_merge_threads(team, rule);
    if (!collects && (several || merging)) {
        if (!merging)
            tc_post_part(team, rule);
        return false;
    }

    const int teams = TC_TEAMS_GROUP >> team->plan.log2_threads;
    const tc_s32 first = teams == 1 ? team->part.image : tc_group_x() * teams;
    const int images = min(teams, team->images - first);
    TC_NO_UNROLL
    for (int i = thread; team->plan.host_finishes && i < images * cell_count; i += TC_TEAMS_GROUP)
        out[(tc_s64)first * cell_count + i] = tc_team_total(team, i / cell_count, i % cell_count);
    /* The group's first threads finish all its teams' images, so that other warps can leave. */
    const bool finishes = !team->plan.host_finishes && thread < images;
    team->finished_image = first + thread;
    if (finishes) {
        TC_UNROLL
        for (int k = 0; k < cell_count; k++)
            totals[k] = tc_team_total(team, thread, k);
    }
    if (collects)
        tc_clear_posts(team);
    return finishes;
}

#if TC_PTX
/* A team's cells, once merged, have room for its result. */
TC_INLINE TC_LOCAL tc_u64 *tc_result_word(const tc_team *team, int number, tc_u32 word)
{
    const tc_u32 lines = team->cell_count;
    return &team->cells[word % lines * TC_TEAMS_GROUP + (number << team->plan.log2_threads)].low +
           word / lines;
}

/* For the host, a warp writes its results side by side: each lone word would be a packet. */
TC_INLINE void tc_write_results(const tc_team *team, bool finishes, const tc_u64 *result,
                                tc_u32 words, TC_GLOBAL tc_u64 *out)
{
    if (words == 1 || !team->plan.for_host) {
        TC_UNROLL
        for (tc_u32 i = 0; finishes && i < words; i++)
            out[(tc_s64)team->finished_image * words + i] = result[i];
        return;
    }
    TC_UNROLL
    for (tc_u32 i = 0; finishes && i < words; i++)
        *tc_result_word(team, tc_thread(), i) = result[i];
    const tc_u32 count = tc_count_bits(tc_ballot(0, finishes)) * words;
    tc_warp_barrier();
    const tc_s64 first = (tc_s64)(team->finished_image - tc_lane()) * words;
    TC_UNROLL_BY(4)
    for (tc_u32 i = tc_lane(); i < count; i += TC_WARP)
        out[first + i] = *tc_result_word(team, tc_warp() * TC_WARP + i / words, i % words);
}
#endif

/* Merges the threads' own cells, and writes each image's `result`, an expression of `totals`. */
#if TC_HAS_FP64 && TC_PTX
#define TC_DELIVER(team, rule, totals, Result, result)                                           \
    union {                                                                                      \
        Result whole;                                                                            \
        tc_u64 words[sizeof(Result) / 8];                                                        \
    } team##_result;                                                                             \
    const bool team##_finishes = tc_merge_team(&team, rule, totals, TC_BUFFER_AT(tc_cell, out)); \
    if (team##_finishes)                                                                         \
        team##_result.whole = (result);                                                          \
    tc_write_results(&team, team##_finishes, team##_result.words, sizeof(Result) / 8,            \
                     TC_BUFFER_AT(tc_u64, out))
#elif TC_HAS_FP64
#define TC_DELIVER(team, rule, totals, Result, result)                  \
    if (tc_merge_team(&team, rule, totals, TC_BUFFER_AT(tc_cell, out))) \
    TC_BUFFER_AT(Result, out)[team.finished_image] = (result)
#else
#define TC_DELIVER(team, rule, totals, Result, result) \
    tc_merge_team(&team, rule, totals, TC_BUFFER_AT(tc_cell, out))
#endif

#endif
