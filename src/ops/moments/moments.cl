/* Moments of an image. A thread takes a strip, one chunk wide and a few rows high, and sums it in
 * narrow numbers about its own corner. It then moves those sums to the image's origin, in cells. */
#include "ops/moments/moments_math.h"
#include "ops/reduce/chunks.h"
#include "ops/reduce/merging.h"

#define RULE tc_moments_rule(TC_PIXEL_IS_FLOAT)

/* The 32-bit sums of bytes allow no more rows. Strips aim lower, as they are rounded up. */
#define MAX_STRIP_ROWS (TC_PIXEL_BYTES == 1 ? 32u : 96u)
#define USUAL_STRIP_ROWS (MAX_STRIP_ROWS / 16 * 15)
/* Outer chunks are read one at a time. */
#define OUTER_STRIP_ROWS 2

#if TC_PIXEL_IS_FLOAT
#define MULTIPLY_ADD fma
#define CELL_OF tc_real_cell
typedef double pixel_value;
#else
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#define CELL_OF tc_integer_cell
typedef tc_s32 pixel_value;
#endif

#if TC_PIXEL_IS_FLOAT
typedef double chunk_sum, row_power, strip_sum;
#elif TC_PIXEL_BYTES == 1
typedef tc_s32 chunk_sum, row_power, strip_sum;
#elif TC_PIXEL_BYTES == 2
typedef tc_s32 chunk_sum, row_power;
typedef tc_s64 strip_sum;
#else
typedef tc_s64 chunk_sum, strip_sum;
typedef tc_u32 row_power;
#endif

/* Each sum_chunk sets sums[p] to the sum of value * index^p. */
#if TC_PIXEL_BYTES == 1

TC_INLINE void sum_chunk(tc_reduction_plan plan, const tc_u32 *words, chunk_sum *sums)
{
    /* The low bytes of index^p, and the high bytes of the cubes. */
    const tc_u32 powers[][TC_CHUNK_WORDS] = {
        {0x01010101, 0x01010101, 0x01010101, 0x01010101},
        {0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c},
        {0x09040100, 0x31241910, 0x79645140, 0xe1c4a990},
        {0x1b080100, 0x57d87d40, 0x33e8d900, 0x2fb895c0},
    };
    const tc_u32 high_cubes[] = {0x00000000, 0x01000000, 0x05030202, 0x0d0a0806};
    const int sums_of_powers[] = {16, 120, 1240, 14400};
    const int bias = plan.binary ? 0 : (int)tc_byte(plan.sign_bits, 0);
    tc_u32 values[TC_CHUNK_WORDS];
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_WORDS; i++)
        values[i] = plan.binary ? tc_flag_bytes(words[i]) >> 7 : words[i] ^ plan.sign_bits;
    tc_u32 high = 0;
    TC_UNROLL
    for (int i = 1; i < TC_CHUNK_WORDS; i++)
        high = tc_dot4_u8(values[i], high_cubes[i], high);
    TC_UNROLL
    for (int p = 0; p <= TC_MAX_ORDER; p++) {
        tc_u32 sum = (tc_u32)(-bias * sums_of_powers[p]) + (p == 3 ? high << 8 : 0);
        TC_UNROLL
        for (int i = 0; i < TC_CHUNK_WORDS; i++)
            sum = tc_dot4_u8(values[i], powers[p][i], sum);
        sums[p] = (chunk_sum)sum;
    }
}

#else

TC_INLINE int power(int base, int exponent)
{
    return (exponent > 0 ? base : 1) * (exponent > 1 ? base : 1) * (exponent > 2 ? base : 1);
}

TC_INLINE pixel_value value_of(tc_reduction_plan plan, bool binary, const tc_u32 *words, int index)
{
    const tc_bits bits = tc_bits_at(words, index);
#if TC_PIXEL_IS_FLOAT
    return binary ? (bits << 1 ? 1.0 : 0.0) : tc_real_at(words, index);
#else
    const tc_u32 sign = plan.sign_bits >> (32 - 8 * TC_PIXEL_BYTES);
    return binary                ? (tc_s32)min(bits, 1u)
           : TC_PIXEL_BYTES == 4 ? (tc_s32)bits
                                 : (tc_s32)((bits ^ sign) - sign);
#endif
}

TC_INLINE void sum_chunk(tc_reduction_plan plan, const tc_u32 *words, chunk_sum *sums)
{
    pixel_value values[TC_CHUNK_VALUES];
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_VALUES; i++)
        values[i] = value_of(plan, false, words, i);
    if (plan.binary) {
        TC_UNROLL
        for (int i = 0; i < TC_CHUNK_VALUES; i++)
            values[i] = value_of(plan, true, words, i);
    }
    TC_UNROLL
    for (int p = 0; p <= TC_MAX_ORDER; p++) {
        sums[p] = p == 0 ? (chunk_sum)values[0] + values[1] : values[1];
        TC_UNROLL
        for (int i = 2; i < TC_CHUNK_VALUES; i++)
            sums[p] = MULTIPLY_ADD((chunk_sum)values[i], (chunk_sum)power(i, p), sums[p]);
    }
}

#endif

TC_INLINE void add_row(const chunk_sum *sums, int row, strip_sum *m)
{
    const row_power y = (row_power)row, powers[] = {1, y, y * y, y * y * y};
    TC_FOR_EACH_MOMENT(p, q)
    {
        m[TC_M(p, q)] = MULTIPLY_ADD((strip_sum)sums[p], (strip_sum)powers[q], m[TC_M(p, q)]);
    }
}

TC_INLINE void sum_strip(const tc_team *team, tc_reduction_plan plan, tc_columns columns,
                         tc_reading reading, tc_u32 x, tc_u32 y, int rows, strip_sum *m)
{
    tc_walk walk = tc_start_walk(team, plan, columns, reading, x, y, 0, 1);
    const int depth = tc_depth(reading, false);
    tc_requests requests = {{{{0}}}};
    TC_NO_UNROLL
    for (int row = 0; row < rows; row += depth) {
        tc_request_chunks(&walk, plan, reading, rows - row, 1, &requests);
        TC_UNROLL
        for (int i = 0; i < TC_MAX_DEPTH; i++) {
            if (i == depth || row + i >= rows)
                break;
            const tc_chunk chunk = tc_receive_chunk(&walk, plan, reading, &requests, i);
            chunk_sum sums[TC_MAX_ORDER + 1];
            sum_chunk(plan, chunk.a, sums);
            add_row(sums, row + i, m);
        }
    }
}

/* Within so many pixels of the origin, a strip's integer moments fit 63 bits. */
#define NARROW_REACH (TC_PIXEL_BYTES == 1 ? 32768u : 4096u)

TC_INLINE void move_strip(const strip_sum *m, tc_u32 x, tc_u32 y, tc_cell *cells)
{
#if TC_PIXEL_BYTES <= 2
    if ((x | y) < NARROW_REACH) {
        tc_s64 moved[TC_MOMENTS];
        TC_UNROLL
        for (int k = 0; k < TC_MOMENTS; k++)
            moved[k] = m[k];
        TC_FOR_EACH_SHIFT_STEP(TC_X_AXIS, moved[to] += x * moved[from])
        TC_FOR_EACH_SHIFT_STEP(TC_Y_AXIS, moved[to] += y * moved[from])
        TC_UNROLL
        for (int k = 0; k < TC_MOMENTS; k++)
            cells[k] = CELL_OF(moved[k]);
        return;
    }
#endif
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        cells[k] = CELL_OF(m[k]);
    tc_shift_cells(RULE, cells, TC_X_AXIS, x);
    tc_shift_cells(RULE, cells, TC_Y_AXIS, y);
}

TC_INLINE void add_strip(const tc_team *team, const strip_sum *m, tc_u32 x, tc_u32 y, bool first)
{
    tc_cell cells[TC_MOMENTS];
    move_strip(m, x, y, cells);
    if (!first) {
        TC_UNROLL
        for (int k = 0; k < TC_MOMENTS; k++)
            cells[k] = tc_merge_cells(RULE, *tc_own_cell(team, k), cells[k]);
    }
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        *tc_own_cell(team, k) = cells[k];
}

/* Threads take the strips of a grid in turn, in row-major order. */
typedef struct strip_cursor {
    tc_u32 column, band, columns, rows;
} strip_cursor;

/* The strips' height gives each of `threads` the same number of them, or just under. */
TC_INLINE strip_cursor first_strip(const tc_team *team, tc_u32 columns, tc_u32 threads, tc_u32 rank)
{
    const strip_cursor none = {0, team->height, 1, 1};
    if (columns == 0 || team->height == 0)
        return none;
    const float side_by_side = (float)threads / (float)columns;
    const float turns = tc_floor((float)team->height / (side_by_side * USUAL_STRIP_ROWS)) + 1;
    const tc_u32 bands = max((tc_u32)(turns * side_by_side), 1u);
    const tc_u32 rows = min((team->height - 1) / bands + 1, MAX_STRIP_ROWS);
    const strip_cursor at = {rank % columns, rank / columns, columns, rows};
    return at;
}

TC_INLINE void next_strip(const tc_team *team, strip_cursor *at)
{
    const tc_u32 place = at->column + team->ranks;
    at->band += place / at->columns;
    at->column = place % at->columns;
}

TC_KERNEL_FITTING(TC_TEAMS_GROUP, TC_GROUPS_PER_UNIT) tc_image_moments(TC_REDUCTION_PARAMETERS)
{
    TC_JOIN_TEAM(team, TC_MOMENTS);
    plan.has_b = false, plan.channels = 1;
    const tc_columns columns = tc_divide_row(&team, plan);
    /* Where outer chunks are few, the last threads take them alone, and so delay nobody. */
    const tc_u64 wanted = TC_CEIL_DIV((tc_u64)columns.outer * team.height, OUTER_STRIP_ROWS);
    const bool is_one_turn =
        (tc_u64)columns.inner * team.height < (tc_u64)team.ranks * USUAL_STRIP_ROWS;
    const tc_u32 reserved = wanted <= team.ranks / 8 && is_one_turn ? (tc_u32)wanted : 0;
    const strip_cursor inner = first_strip(&team, columns.inner, team.ranks - reserved, team.rank);
    strip_cursor at = inner;
    if (columns.outer)
        at = first_strip(&team, columns.outer, reserved ? reserved + columns.outer : team.ranks,
                         team.ranks - 1 - team.rank);
    tc_start_reading(&team);

    bool first = true;
    TC_NO_UNROLL
    for (int outer = columns.outer > 0; outer >= 0; outer--, at = inner) {
        for (; (tc_u64)at.band * at.rows < team.height; next_strip(&team, &at), first = false) {
            const tc_u32 x = tc_chunk_start(columns, outer ? TC_OUTER : TC_INNER, at.column);
            const tc_u32 y = at.band * at.rows;
            const int rows = (int)min(at.rows, team.height - y);
            strip_sum m[TC_MOMENTS] = {0};
            if (outer)
                sum_strip(&team, plan, columns, TC_OUTER, x, y, rows, m);
            else if (columns.simple)
                sum_strip(&team, plan, columns, TC_SIMPLE, x, y, rows, m);
            else
                sum_strip(&team, plan, columns, TC_INNER, x, y, rows, m);
            add_strip(&team, m, x, y, first);
        }
    }
    for (int k = 0; first && k < TC_MOMENTS; k++)
        *tc_own_cell(&team, k) = tc_make_cell(0, 0);

    tc_cell totals[TC_MOMENTS];
    TC_DELIVER(team, RULE, totals, tc_all_moments, tc_finish_moments(RULE, totals, 1));
}
