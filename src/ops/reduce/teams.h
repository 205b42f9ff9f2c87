/* The skeleton inside a kernel: which part of which image a thread works on.
 *
 *     TC_KERNEL(TC_TEAMS_GROUP) name(TC_REDUCTION_PARAMETERS)
 *     {
 *         TC_JOIN_TEAM(team, CELLS);
 *         ... whatever needs no pixels ...
 *         tc_start_reading(&team);
 *         ... reduce the thread's share of team.a into *tc_own_cell(&team, k) ...
 *         TC_DELIVER(team, rule, totals, Result, finish(totals));
 *     } */
#ifndef TC_OPS_REDUCE_TEAMS_H
#define TC_OPS_REDUCE_TEAMS_H

#include "core/parts.h"

#if !TC_HAS_FP64
typedef tc_u64 tc_f64; /* min-max needs only the bits */
#endif

#include "core/pixel.h"
#include "gpu/dialect.h"
#include "ops/reduce/plan.h"

#define TC_TEAMS_GROUP TC_REDUCTION_GROUP(TC_GROUP, TC_MAX_SHARED)

#define TC_REDUCTION_PARAMETERS                                                   \
    TC_IMAGES_PARAMETERS(a), TC_IMAGES_PARAMETERS(b), TC_IMAGES_PARAMETERS(mask), \
        tc_reduction_plan plan, tc_team_plan teams, TC_SPREAD_PARAMETERS(spread), \
        TC_GLOBAL tc_cell *posts, TC_GLOBAL tc_u32 *starters, TC_BUFFER_PARAMETERS(out)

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
    tc_s32 images;
    int cell_count;
    TC_LOCAL tc_cell *cells; /* cell k of thread t is at k * TC_TEAMS_GROUP + t */

    /* Zeroed scratch for an image of several parts: cell k of part i is at k * part.count + i. */
    TC_GLOBAL tc_cell *posts;
    TC_GLOBAL tc_u32 *starters; /* zeroed scratch that counts each image's groups as they start */
    TC_LOCAL tc_u32 *earlier;   /* how many of them started before this one */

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
    team->images = spread_parts.images;
    team->rank =
        (tc_u32)(team->part.index << log2_threads | (tc_thread() & ((1 << log2_threads) - 1)));
    team->ranks = (tc_u32)team->part.count << log2_threads;
    if (team->part.count > 1)
        team->posts += (tc_s64)(number - (tc_u32)team->part.index) * team->cell_count;
    return number < (tc_u32)spread_parts.count;
}

/* Comes before the first access to anything that kernels write. */
TC_INLINE void tc_start_reading(const tc_team *team)
{
    tc_await_previous_kernel();
#if TC_HAS_HANDOFF
    if (tc_thread() == 0 && team->part.count > 1)
        *team->earlier = tc_take_ticket(team->starters + team->part.image, team->part.count);
#endif
}

/* While the previous kernel merges its cells, the memory is idle. */
TC_INLINE void tc_prefetch_share(TC_GLOBAL const tc_u8 *base, tc_s64 offset, tc_u32 bytes)
{
    if (bytes)
        tc_prefetch_range(base + ((offset + TC_CHUNK_BYTES - 1) & -TC_CHUNK_BYTES) +
                              (tc_u32)tc_group_x() * bytes,
                          bytes);
}

/* Declares `team` and its shared memory from the kernel's parameters. It reads only tables, which
 * no kernel writes, and so can overlap the previous kernel. */
#define TC_JOIN_TEAM(team, count)                                                                 \
    TC_SHARED tc_cell team##_cells[(count) * TC_TEAMS_GROUP];                                     \
    TC_SHARED tc_u32 team##_earlier;                                                              \
    tc_team team;                                                                                 \
    if (tc_thread() == 0) {                                                                       \
        tc_prefetch_share(a_base, a_views.first.offset, teams.a_lead);                            \
        tc_prefetch_share(b_base, b_views.first.offset, teams.b_lead);                            \
        tc_prefetch_share(mask_base, mask_views.first.offset, teams.mask_lead);                   \
    }                                                                                             \
    team.plan = teams, team.cell_count = (count), team.cells = team##_cells, team.posts = posts;  \
    team.finished_image = 0, team.starters = starters, team.earlier = &team##_earlier;            \
    const bool team##_reads = tc_find_part(&team, spread_parts, spread_starts) && !teams.merging; \
    const tc_view team##_view = TC_VIEW(a, team.part.image);                                      \
    team.a = tc_make_source(a_base, team##_view);                                                 \
    team.b = tc_make_source(b_base, TC_VIEW(b, team.part.image));                                 \
    team.mask = tc_make_source(mask_base, TC_VIEW(mask, team.part.image));                        \
    team.width = (tc_u32)team##_view.width;                                                       \
    team.height = team##_reads && team.width ? (tc_u32)team##_view.height : 0;                    \
    plan.value_bytes = TC_PIXEL_BYTES, plan.is_float = TC_PIXEL_IS_FLOAT

#endif
