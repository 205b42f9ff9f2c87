/* Norms and min-max. A thread's turn is one chunk. */
#include "ops/reduce/min_max_kernel.h"
#include "ops/reduce/norm_kernel.h"

/* How many chunks a thread has under way. */
#define SIMPLE_DEPTH 4
#define GENERAL_DEPTH 2

/* An image whose rows follow each other without gaps is read as one row, which has fewer ends. */
TC_INLINE void join_packed_rows(tc_team *team, tc_reduction_plan plan)
{
    const tc_u32 row_values = team->width * plan.channels;
    const tc_s64 row_bytes = (tc_s64)row_values * TC_PIXEL_BYTES;
    const bool packed = team->a.stride == row_bytes &&
                        (!plan.has_b || team->b.stride == row_bytes) &&
                        (!plan.masked || team->mask.stride == team->width);
    if (packed && team->height > 0 && (tc_u64)row_values * team->height < 1u << 31) {
        team->width *= team->height;
        team->height = 1;
        team->a.stride = 0;
    }
}

TC_INLINE void read_chunks(const tc_team *team, tc_reduction_plan plan, tc_cursor at,
                           bool searching, bool simple, tc_cell *cells)
{
    const int depth = simple ? SIMPLE_DEPTH : GENERAL_DEPTH;
    while (at.y < team->height) {
        tc_request requests[SIMPLE_DEPTH];
        tc_u64 places[SIMPLE_DEPTH];
        TC_UNROLL
        for (int i = 0; i < depth; i++) {
            requests[i] = tc_request_chunk(team, plan, simple, at.y < team->height, at.x, at.y);
            places[i] = (tc_u64)at.y * (team->width * plan.channels) + at.x * TC_CHUNK_VALUES;
            tc_next_turn(&at);
        }
        TC_UNROLL
        for (int i = 0; i < depth; i++) {
            const tc_chunk chunk = tc_receive_chunk(team, plan, simple, &requests[i]);
            if (!searching)
                tc_add_chunk_to_norm(plan, simple, &chunk, cells);
            else if (requests[i].row_bytes_left)
                tc_search_chunk(plan, &chunk, places[i], cells);
        }
    }
}

/* Both reductions have two cells, which this leaves in `cells` if it returns true. */
TC_INLINE bool reduce_image(tc_team *team, tc_reduction_plan plan, bool searching, tc_cell *cells)
{
    join_packed_rows(team, plan);
    const tc_cursor at = tc_first_turn(team, tc_row_chunks(team->width * plan.channels));
    cells[0] = cells[1] = tc_make_cell(0, 0);
    if (tc_is_simple(team, plan))
        read_chunks(team, plan, at, searching, true, cells);
    else
        read_chunks(team, plan, at, searching, false, cells);
    *tc_own_cell(team, 0) = cells[0];
    *tc_own_cell(team, 1) = cells[1];
    const tc_rule rule = searching ? TC_KEEP_GREATEST : tc_norm_rule(plan.measure, plan.is_float);
    return tc_merge_team(team, rule, cells);
}

TC_KERNEL_FITTING(TC_TEAMS_GROUP, TC_REDUCE_GROUPS_PER_UNIT) tc_norms(TC_REDUCTION_PARAMETERS)
{
    TC_JOIN_TEAM(team, TC_NORM_CELLS);
    tc_cell cells[TC_NORM_CELLS];
    if (reduce_image(&team, plan, false, cells))
        TC_DELIVER(team, cells, double, tc_finish_norm(plan, cells));
}

TC_KERNEL_FITTING(TC_TEAMS_GROUP, TC_REDUCE_GROUPS_PER_UNIT) tc_extremes(TC_REDUCTION_PARAMETERS)
{
    TC_JOIN_TEAM(team, TC_MIN_MAX_CELLS);
    tc_cell cells[TC_MIN_MAX_CELLS];
    plan.has_b = false;
    if (reduce_image(&team, plan, true, cells))
        TC_DELIVER(team, cells, tc_extreme_pair,
                   tc_finish_min_max(plan, cells, (tc_u32)TC_VIEW(a, team.finished_image).width));
}
