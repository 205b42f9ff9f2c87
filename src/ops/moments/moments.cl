/* Moments of an image. A thread takes a strip, one chunk wide and a few rows high, and sums it in
 * narrow numbers about its own corner. It then moves those sums to the image's origin, in cells. */
#include "ops/moments/moments_math.h"
#include "ops/reduce/chunks.h"

#define RULE tc_moments_rule(TC_PIXEL_IS_FLOAT)

/* The most rows that 32-bit sums of bytes allow; strips aim lower, to leave room for rounding up.
 */
#define MAX_STRIP_ROWS 32u
#define USUAL_STRIP_ROWS 30u

/* How many chunks a thread has under way. */
#define SIMPLE_DEPTH 8
#define GENERAL_DEPTH 4

#if TC_PIXEL_IS_FLOAT
#define MULTIPLY_ADD fma
#define CELL_OF tc_real_cell
#else
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#define CELL_OF tc_integer_cell
#endif

#if TC_PIXEL_IS_FLOAT
typedef double chunk_sum, strip_sum;
#elif TC_PIXEL_BYTES == 1
typedef tc_s32 chunk_sum, strip_sum;
#elif TC_PIXEL_BYTES == 2
typedef tc_s32 chunk_sum;
typedef tc_s64 strip_sum;
#else
typedef tc_s64 chunk_sum, strip_sum;
#endif

TC_INLINE int power(int base, int exponent)
{
    return (exponent > 0 ? base : 1) * (exponent > 1 ? base : 1) * (exponent > 2 ? base : 1);
}

/* Each sum_chunk sets sums[p] to the sum of value * index^p. */
#if TC_PIXEL_BYTES == 1

/* One byte of index^p, for the four values of a word. */
TC_INLINE tc_u32 weights_of_word(int word, int p, int byte)
{
    tc_u32 weights = 0;
    TC_UNROLL
    for (int i = 0; i < 4; i++)
        weights |= tc_byte((tc_u32)power(4 * word + i, p), byte) << (8 * i);
    return weights;
}

TC_INLINE void sum_chunk(tc_reduction_plan plan, const tc_u32 *words, chunk_sum *sums)
{
    const int sums_of_powers[] = {16, 120, 1240, 14400};
    const int bias = plan.binary ? 0 : (int)tc_byte(plan.sign_bits, 0);
    tc_u32 values[TC_CHUNK_WORDS];
    TC_UNROLL
    for (int i = 0; i < TC_CHUNK_WORDS; i++)
        values[i] = plan.binary ? tc_flag_bytes(words[i]) >> 7 : words[i] ^ plan.sign_bits;
    TC_UNROLL
    for (int p = 0; p <= TC_MAX_ORDER; p++) {
        tc_u32 low = (tc_u32)(-bias * sums_of_powers[p]), high = 0;
        TC_UNROLL
        for (int i = 0; i < TC_CHUNK_WORDS; i++) {
            low = tc_dot4_u8(values[i], weights_of_word(i, p, 0), low);
            if (weights_of_word(i, p, 1))
                high = tc_dot4_u8(values[i], weights_of_word(i, p, 1), high);
        }
        sums[p] = (chunk_sum)(low + (high << 8));
    }
}

#else

TC_INLINE chunk_sum value_at(tc_reduction_plan plan, const tc_u32 *words, int index)
{
    const tc_bits bits = tc_bits_at(words, index);
#if TC_PIXEL_IS_FLOAT
    return plan.binary ? (bits << 1 ? 1.0 : 0.0) : tc_real_at(words, index);
#else
    const tc_u32 sign = plan.sign_bits >> (32 - 8 * TC_PIXEL_BYTES);
    return plan.binary ? (tc_s32)min(bits, 1u) : (tc_s32)((bits ^ sign) - sign);
#endif
}

TC_INLINE void sum_chunk(tc_reduction_plan plan, const tc_u32 *words, chunk_sum *sums)
{
    sums[0] = value_at(plan, words, 0);
    TC_UNROLL
    for (int i = 1; i < TC_CHUNK_VALUES; i++) {
        const chunk_sum value = value_at(plan, words, i);
        TC_UNROLL
        for (int p = 0; p <= TC_MAX_ORDER; p++)
            sums[p] =
                i == 1 && p > 0 ? value : MULTIPLY_ADD(value, (chunk_sum)power(i, p), sums[p]);
    }
}

#endif

TC_INLINE void add_row(const chunk_sum *sums, int row, strip_sum *m)
{
    const chunk_sum y = (chunk_sum)row, powers[] = {1, y, y * y, y * y * y};
    TC_FOR_EACH_MOMENT(p, q)
    {
        m[TC_M(p, q)] = MULTIPLY_ADD((strip_sum)sums[p], (strip_sum)powers[q], m[TC_M(p, q)]);
    }
}

TC_INLINE void sum_strip(const tc_team *team, tc_reduction_plan plan, bool simple, tc_u32 x,
                         tc_u32 y, int rows, strip_sum *m)
{
    const int depth = simple ? SIMPLE_DEPTH : GENERAL_DEPTH;
    TC_NO_UNROLL
    for (int row = 0; row < rows; row += depth) {
        tc_request requests[SIMPLE_DEPTH];
        TC_UNROLL
        for (int i = 0; i < depth; i++)
            requests[i] = tc_request_chunk(team, plan, simple, row + i < rows, x, y + row + i);
        TC_UNROLL
        for (int i = 0; i < depth; i++) {
            const tc_chunk chunk = tc_receive_chunk(team, plan, simple, &requests[i]);
            chunk_sum sums[TC_MAX_ORDER + 1];
            sum_chunk(plan, chunk.a, sums);
            add_row(sums, row + i, m);
        }
    }
}

TC_INLINE void add_strip(const tc_team *team, const strip_sum *m, tc_u32 x, tc_u32 y, bool first)
{
    tc_cell cells[TC_MOMENTS];
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        cells[k] = CELL_OF(m[k]);
    tc_shift_cells(RULE, cells, TC_X_AXIS, x * TC_CHUNK_VALUES);
    tc_shift_cells(RULE, cells, TC_Y_AXIS, y);
    TC_UNROLL
    for (int k = 0; k < TC_MOMENTS; k++)
        *tc_own_cell(team, k) =
            first ? cells[k] : tc_merge_cells(RULE, *tc_own_cell(team, k), cells[k]);
}

/* The height that gives every thread the same number of strips, or just under. */
TC_INLINE tc_u32 strip_rows(const tc_team *team, tc_u32 row_chunks)
{
    const tc_u64 chunks = (tc_u64)row_chunks * team->height;
    const tc_u64 turns = TC_CEIL_DIV(chunks, (tc_u64)team->ranks * USUAL_STRIP_ROWS);
    const tc_u32 bands = max((tc_u32)(turns * team->ranks / row_chunks), 1u);
    return min((max(team->height, 1u) - 1) / bands + 1, MAX_STRIP_ROWS);
}

TC_KERNEL_FITTING(TC_TEAMS_GROUP, TC_MOMENTS_GROUPS_PER_UNIT)
tc_image_moments(TC_REDUCTION_PARAMETERS)
{
    TC_JOIN_TEAM(team, TC_MOMENTS);
    plan.has_b = false, plan.channels = 1;
    const bool simple = tc_is_simple(&team, plan);
    const tc_u32 row_chunks = tc_row_chunks(team.width), rows = strip_rows(&team, row_chunks);
    tc_cursor at = tc_first_turn(&team, row_chunks);
    bool first = true;
    for (; (tc_u64)at.y * rows < team.height; tc_next_turn(&at), first = false) {
        const tc_u32 y = at.y * rows;
        strip_sum m[TC_MOMENTS] = {0};
        if (simple)
            sum_strip(&team, plan, true, at.x, y, (int)min(rows, team.height - y), m);
        else
            sum_strip(&team, plan, false, at.x, y, (int)min(rows, team.height - y), m);
        add_strip(&team, m, at.x, y, first);
    }
    for (int k = 0; first && k < TC_MOMENTS; k++)
        *tc_own_cell(&team, k) = tc_make_cell(0, 0);

    tc_cell cells[TC_MOMENTS];
    if (tc_merge_team(&team, RULE, cells))
        TC_DELIVER(team, cells, tc_all_moments, tc_finish_moments(RULE, cells, 1));
}
