/* The skeleton inside a kernel: which part a thread works on, and how cells come together.
 *
 *     TC_KERNEL(TC_TEAMS_GROUP) name(TC_REDUCTION_PARAMETERS)
 *     {
 *         TC_JOIN_TEAM(team, CELLS);
 *         ... reduce the thread's share of team.a into *tc_own_cell(&team, k) ...
 *         if (tc_merge_team(&team, rule, cells))
 *             TC_DELIVER(team, cells, Result, finish(cells));
 *     } */
#ifndef TC_OPS_REDUCE_TEAMS_H
#define TC_OPS_REDUCE_TEAMS_H

#include "core/parts.h"
#include "core/pixel.h"
#include "gpu/dialect.h"
#include "ops/reduce/plan.h"

#define TC_TEAMS_GROUP TC_REDUCTION_GROUP(TC_GROUP, TC_MAX_SHARED)

/* How many cells one thread merges between two barriers. */
#define TC_LOG2_FAN_IN 3

#define TC_REDUCTION_PARAMETERS                                                               \
    TC_IMAGES_PARAMETERS(a), TC_IMAGES_PARAMETERS(b), TC_IMAGES_PARAMETERS(mask),             \
        tc_reduction_plan plan, tc_team_plan teams, TC_SPREAD_PARAMETERS(spread),             \
        TC_GLOBAL tc_cell *part_cells, TC_GLOBAL tc_u32 *arrivals, TC_BUFFER_PARAMETERS(out), \
        tc_signal signal

typedef struct tc_source {
    TC_GLOBAL const tc_u8 *base;
    tc_s64 offset, stride;
} tc_source;

typedef struct tc_team {
    tc_source a, b, mask;
    tc_u32 width, height; /* in pixels; the height is 0 if there is nothing to read */
    tc_u32 rank, ranks;   /* this thread among all that read the image */

    tc_team_plan plan;
    tc_part part;
    tc_s32 first_part, images;
    int cell_count;
    TC_LOCAL tc_cell *cells; /* cell k of thread t is at k * TC_TEAMS_GROUP + t */
    tc_exchange exchange;
    TC_GLOBAL tc_cell *part_cells;
    TC_GLOBAL tc_u32 *arrivals;
    tc_s32 finished_image; /* set by tc_merge_team */
} tc_team;

TC_INLINE tc_source tc_make_source(TC_GLOBAL const tc_u8 *base, tc_view view)
{
    const tc_source source = {base, view.offset, view.stride};
    return source;
}

TC_INLINE TC_LOCAL tc_cell *tc_own_cell(const tc_team *team, int k)
{
    return team->cells + k * TC_TEAMS_GROUP + tc_thread();
}

/* Returns false for the spare teams of the last group, which stand in for the last part. */
TC_INLINE bool tc_find_part(tc_team *team, TC_SPREAD_PARAMETERS(spread))
{
    const int log2_threads = team->plan.log2_threads;
    const tc_u32 number = (tc_u32)tc_group_x() * (TC_TEAMS_GROUP >> log2_threads) +
                          (tc_u32)(tc_thread() >> log2_threads);
    team->part = TC_PART(spread, (tc_s32)TC_MIN(number, (tc_u32)spread_parts.count - 1));
    team->first_part = (tc_s32)number - team->part.index;
    team->images = spread_parts.images;
    team->rank =
        (tc_u32)(team->part.index << log2_threads | (tc_thread() & ((1 << log2_threads) - 1)));
    team->ranks = (tc_u32)team->part.count << log2_threads;
    return number < (tc_u32)spread_parts.count;
}

/* Declares `team` and its shared memory from the kernel's parameters. */
#define TC_JOIN_TEAM(team, count)                                                                 \
    TC_SHARED tc_cell team##_cells[(count)*TC_TEAMS_GROUP];                                       \
    TC_SHARED tc_u64 team##_exchange[1];                                                          \
    tc_team team;                                                                                 \
    team.plan = teams, team.cell_count = (count), team.cells = team##_cells;                      \
    team.exchange = team##_exchange, team.part_cells = part_cells, team.arrivals = arrivals;      \
    tc_await_previous_kernel();                                                                   \
    const bool team##_reads = tc_find_part(&team, spread_parts, spread_starts) && !teams.merging; \
    const tc_view team##_view = TC_VIEW(a, team.part.image);                                      \
    team.a = tc_make_source(a_base, team##_view);                                                 \
    team.b = tc_make_source(b_base, TC_VIEW(b, team.part.image));                                 \
    team.mask = tc_make_source(mask_base, TC_VIEW(mask, team.part.image));                        \
    team.width = (tc_u32)team##_view.width;                                                       \
    team.height = team##_reads && team.width ? (tc_u32)team##_view.height : 0;                    \
    plan.value_bytes = TC_PIXEL_BYTES, plan.is_float = TC_PIXEL_IS_FLOAT

/* Leaves each team's totals in the cells of its first thread. */
TC_INLINE void tc_merge_threads(const tc_team *team, tc_rule rule)
{
    const int log2_threads = team->plan.log2_threads;
    const int lines = team->cell_count * (TC_TEAMS_GROUP >> log2_threads);
    tc_barrier();
    for (int log2_live = log2_threads; log2_live > 0;) {
        const int fan_in = 1 << TC_MIN(log2_live, TC_LOG2_FAN_IN);
        log2_live = TC_MAX(log2_live - TC_LOG2_FAN_IN, 0);
        for (int item = tc_thread(); item < lines << log2_live; item += TC_TEAMS_GROUP) {
            const int line = item >> log2_live;
            TC_LOCAL tc_cell *first =
                team->cells + (line << log2_threads) + (item - (line << log2_live));
            tc_cell total = tc_make_cell(0, 0);
            TC_UNROLL
            for (int i = 0; i < 1 << TC_LOG2_FAN_IN; i++) {
                /* Lines start at different cells, and so in different banks. */
                const tc_cell cell = first[((i + line) & (fan_in - 1)) << log2_live];
                total = i < fan_in ? tc_merge_cells(rule, total, cell) : total;
            }
            *first = total;
        }
        tc_barrier();
    }
}

/* Shares the cells of all the image's parts among the group's threads. */
TC_INLINE void tc_collect_parts(const tc_team *team, tc_rule rule)
{
    TC_GLOBAL const tc_cell *from = team->part_cells + (tc_s64)team->first_part * team->cell_count;
    tc_cell totals[TC_MAX_CELLS];
    TC_UNROLL
    for (int k = 0; k < team->cell_count; k++)
        totals[k] = tc_make_cell(0, 0);
    for (int part = tc_thread(); part < team->part.count; part += TC_TEAMS_GROUP) {
        TC_UNROLL
        for (int k = 0; k < team->cell_count; k++)
            totals[k] = tc_merge_cells(rule, totals[k], from[k * team->part.count + part]);
    }
    TC_UNROLL
    for (int k = 0; k < team->cell_count; k++)
        *tc_own_cell(team, k) = totals[k];
}

TC_INLINE void tc_publish_part(const tc_team *team)
{
    TC_GLOBAL tc_cell *to = team->part_cells + (tc_s64)team->first_part * team->cell_count;
    const int k = tc_thread();
    if (k < team->cell_count)
        to[k * team->part.count + team->part.index] = team->cells[k * TC_TEAMS_GROUP];
}

/* Merges the cells of all threads that read an image. Every thread calls it. It is true in one
 * thread for each image, team->finished_image, and gives that thread the totals. */
TC_INLINE bool tc_merge_team(tc_team *team, tc_rule rule, tc_cell *totals)
{
    const bool shared = team->part.count > 1;
#if TC_HAS_HANDOFF
    bool complete = !shared;
    TC_NO_UNROLL
    for (;; complete = true) {
        tc_merge_threads(team, rule);
        if (complete)
            break;
        tc_publish_part(team);
        if (!tc_is_last_group(team->exchange, team->arrivals + team->part.image,
                              (tc_u32)team->part.count))
            return false;
        tc_collect_parts(team, rule);
    }
#else
    const bool complete = team->plan.merging ? shared && team->part.index == 0 : !shared;
    if (team->plan.merging && complete)
        tc_collect_parts(team, rule);
    tc_merge_threads(team, rule);
    if (shared && !team->plan.merging)
        tc_publish_part(team);
#endif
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

/* Writes the finished image's result; or, without fp64, its cells for the host to finish. */
#if TC_HAS_FP64
#define TC_DELIVER(team, totals, Result, result) \
    (TC_BUFFER_AT(Result, out)[team.finished_image] = (result), tc_raise_signal(signal))
#else
#define TC_DELIVER(team, totals, Result, result) \
    for (int k = 0; k < team.cell_count; k++)    \
    TC_BUFFER_AT(tc_cell, out)[(tc_s64)team.finished_image * team.cell_count + k] = totals[k]
#endif

#endif
