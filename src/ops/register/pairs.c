#include "ops/register/estimate.h"

constexpr double MAX_COORDINATE = 1e15;

/* Stands for an infinite threshold: no error comes near it, and its square is finite. */
constexpr double MAX_THRESHOLD = 1e100;

constexpr uint32_t NO_PAIR = UINT32_MAX;

static bool is_usable(tc_point point)
{
    return fabs(point.x) <= MAX_COORDINATE && fabs(point.y) <= MAX_COORDINATE;
}

/* Lists the usable pairs in a shuffled order, which is the same on every call. */
static size_t shuffle_usable(const tc_point *from, const tc_point *to, size_t count,
                             uint32_t *origins)
{
    uint64_t random = 0;
    size_t usable = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_usable(from[i]) || !is_usable(to[i]))
            continue;
        const size_t place = (tc_next_random(&random) >> 32) * (usable + 1) >> 32;
        origins[usable] = (uint32_t)i;
        origins[usable++] = origins[place];
        origins[place] = (uint32_t)i;
    }
    return usable;
}

typedef struct cell {
    int64_t column, row;
} cell;

static cell cell_of(const tc_pairs *pairs, size_t i, double cells_per_unit)
{
    return (cell){llrint(pairs->u[i] * cells_per_unit), llrint(pairs->v[i] * cells_per_unit)};
}

/* Finds each pair's cell with a hash table of `slots`, a power of two above the count, and counts
 * each cell's pairs in the vote of its first. */
static void find_cells(tc_pairs *pairs, uint32_t *table, size_t slots)
{
    const double cells_per_unit = fmin(1 / pairs->threshold, 0x1p62 / MAX_COORDINATE);
    memset(table, 0xff, slots * sizeof *table);
    for (size_t i = 0; i < pairs->count; i++) {
        const cell mine = cell_of(pairs, i, cells_per_unit);
        uint64_t state = (uint64_t)mine.column * UINT64_C(0x100000001b3) + (uint64_t)mine.row;
        size_t slot = tc_next_random(&state) & (slots - 1);
        for (; table[slot] != NO_PAIR; slot = (slot + 1) & (slots - 1)) {
            const cell other = cell_of(pairs, table[slot], cells_per_unit);
            if (other.column == mine.column && other.row == mine.row)
                break;
        }
        if (table[slot] == NO_PAIR)
            table[slot] = (uint32_t)i;
        pairs->cells[i] = table[slot];
        pairs->votes[table[slot]] += 1;
    }
}

static void share_votes(tc_pairs *pairs)
{
    pairs->votes_before[0] = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        const double first = pairs->votes[pairs->cells[i]];
        pairs->votes[i] = pairs->cells[i] == i ? 1 / first : first;
        pairs->votes_before[i + 1] = pairs->votes_before[i] + pairs->votes[i];
    }
}

tc_status tc_gather_pairs(tc_cpu *cpu, const tc_point *from, const tc_point *to, size_t count,
                          double threshold, tc_pairs *pairs)
{
    const size_t room = TC_ROUND_UP(count + 1, TC_PAIR_BLOCK);
    size_t slots = TC_PAIR_BLOCK;
    while (slots < 3 * count)
        slots *= 2;
    double *doubles = tc_cpu_scratch(cpu, 6 * room, sizeof *doubles);
    uint32_t *indices = tc_cpu_scratch(cpu, 2 * room + slots, sizeof *indices);
    if (!doubles || !indices)
        return TC_ERR_MEMORY;
    *pairs = (tc_pairs){.count = shuffle_usable(from, to, count, indices),
                        .threshold = fmin(threshold, MAX_THRESHOLD),
                        .x = doubles,
                        .y = doubles + room,
                        .u = doubles + 2 * room,
                        .v = doubles + 3 * room,
                        .votes = doubles + 4 * room,
                        .votes_before = doubles + 5 * room,
                        .origins = indices,
                        .cells = indices + room};
    for (size_t i = 0; i < TC_ROUND_UP(pairs->count, TC_PAIR_BLOCK); i++) {
        const tc_point nowhere = {NAN, NAN};
        const tc_point first = i < pairs->count ? from[pairs->origins[i]] : nowhere;
        const tc_point second = i < pairs->count ? to[pairs->origins[i]] : nowhere;
        pairs->x[i] = first.x;
        pairs->y[i] = first.y;
        pairs->u[i] = second.x;
        pairs->v[i] = second.y;
        pairs->votes[i] = 0;
    }
    find_cells(pairs, indices + 2 * room, slots);
    share_votes(pairs);
    return TC_OK;
}
