/* Norms and min-max. */
#include "ops/reduce/merging.h"
#include "ops/reduce/min_max_kernel.h"
#include "ops/reduce/norm_kernel.h"

#define CELLS 2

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
        team->a.stride = team->b.stride = team->mask.stride = 0;
    }
}

/* A thread's chunks: from value x of row y, in steps, while `left` stays above zero. */
typedef struct route {
    tc_u32 x, y, x_step, y_step;
    tc_s32 left, left_step;
} route;

TC_INLINE void read_route(const tc_team *team, tc_reduction_plan plan, bool searching,
                          tc_columns columns, tc_reading reading, route way, tc_cell *cells)
{
    tc_walk walk =
        tc_start_walk(team, plan, columns, reading, way.x, way.y, way.x_step, way.y_step);
    const int depth = tc_depth(reading, plan.has_b);
    tc_requests requests = {{{{0}}}};
    tc_leader leaders[CELLS] = {{0, 0}, {0, 0}};
    TC_NO_UNROLL
    for (tc_u32 turn = 0; way.left > 0; way.left -= depth * way.left_step, turn += depth) {
        tc_request_chunks(&walk, plan, reading, way.left, way.left_step, &requests);
        tc_leader heat[CELLS] = {{0, 0}, {0, 0}};
        TC_UNROLL
        for (int i = 0; i < TC_MAX_DEPTH; i++) {
            if (i == depth || way.left <= i * way.left_step)
                break;
            const tc_chunk chunk = tc_receive_chunk(&walk, plan, reading, &requests, i);
            if (searching)
                tc_search_chunk(plan, &chunk, i, heat);
            else
                tc_add_chunk_to_norm(plan, reading == TC_SIMPLE, &chunk, cells);
        }
        TC_UNROLL
        for (int side = 0; searching && side < CELLS; side++)
            tc_challenge(&leaders[side], tc_winner_of(heat[side], side), turn);
    }
    const tc_u64 row_values = team->width * plan.channels;
    TC_UNROLL
    for (int side = 0; searching && side < CELLS; side++) {
        const tc_cell found = tc_cell_of_leader(leaders[side], way.y * row_values + way.x,
                                                way.y_step * row_values + way.x_step);
        cells[side] = tc_merge_cells(TC_KEEP_GREATEST, cells[side], found);
    }
}

/* Threads stand side by side across the columns, in as many rows as they fill, and walk down. A
 * single row is folded instead: they walk along it, in steps of whole pixels. */
TC_INLINE void read_columns(const tc_team *team, tc_reduction_plan plan, bool searching,
                            tc_columns columns, tc_reading reading, tc_cell *cells)
{
    const tc_u32 count = reading == TC_OUTER ? columns.outer : columns.inner;
    if (count == 0 || team->height == 0)
        return;
    const tc_u32 period = reading != TC_SIMPLE && plan.masked ? plan.channels : 1;
    const bool folded = reading != TC_OUTER && team->height == 1 && period <= team->ranks;
    const tc_u32 rows = folded ? 1 : max(team->ranks / count, 1u);
    const tc_u32 across = !folded       ? count
                          : period == 1 ? team->ranks
                                        : team->ranks / period * period;
    TC_NO_UNROLL
    for (tc_u32 place = team->rank; place < rows * across; place += team->ranks) {
        const tc_u32 y = folded ? 0 : place / across, column = place - y * across;
        const route way = {tc_chunk_start(columns, reading, column),
                           y,
                           folded ? across * TC_CHUNK_VALUES : 0,
                           folded ? 0 : rows,
                           (tc_s32)(folded ? count - column : team->height - y),
                           (tc_s32)(folded ? across : rows)};
        read_route(team, plan, searching, columns, reading, way, cells);
    }
}

/* Lets a loop be compiled for one case. */
TC_INLINE tc_reduction_plan with_b(tc_reduction_plan plan, bool has_b)
{
    plan.has_b = has_b;
    plan.relative = has_b && plan.relative;
    return plan;
}

/* Sets the thread's own cells. */
TC_INLINE void read_share(tc_team *team, tc_reduction_plan plan, bool searching)
{
    join_packed_rows(team, plan);
    const tc_columns columns = tc_divide_row(team, plan);
    tc_start_reading(team);
    tc_cell cells[CELLS] = {{0, 0}, {0, 0}};
    /* Outer chunks come first, since each waits for its loads: the rest keep the memory busy. */
    read_columns(team, plan, searching, columns, TC_OUTER, cells);
    if (columns.simple)
        read_columns(team, plan, searching, columns, TC_SIMPLE, cells);
    else if (TC_FEW_LOOPS)
        read_columns(team, plan, searching, columns, TC_INNER, cells);
    else if (plan.has_b)
        read_columns(team, with_b(plan, true), searching, columns, TC_INNER, cells);
    else
        read_columns(team, with_b(plan, false), searching, columns, TC_INNER, cells);
    *tc_own_cell(team, 0) = cells[0];
    *tc_own_cell(team, 1) = cells[1];
}

TC_KERNEL_FITTING(TC_TEAMS_GROUP, TC_GROUPS_PER_UNIT) tc_norms(TC_REDUCTION_PARAMETERS)
{
    TC_JOIN_TEAM(team, CELLS);
    read_share(&team, plan, false);
    tc_cell totals[CELLS];
    TC_DELIVER(team, tc_norm_rule(plan.measure, plan.is_float), totals, double,
               tc_finish_norm(plan, totals));
}

TC_KERNEL_FITTING(TC_TEAMS_GROUP, TC_GROUPS_PER_UNIT) tc_extremes(TC_REDUCTION_PARAMETERS)
{
    TC_JOIN_TEAM(team, CELLS);
    plan.has_b = false;
    read_share(&team, plan, true);
    tc_cell totals[CELLS];
    TC_DELIVER(team, TC_KEEP_GREATEST, totals, tc_extreme_pair,
               tc_finish_min_max(plan, totals, (tc_u32)TC_VIEW(a, team.finished_image).width));
}
