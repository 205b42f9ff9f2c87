/* Moments per label. A group gathers the runs of a tile in a table in shared memory, so that a
 * label costs the call's table one update for each tile, however large it is. */
#include "core/parts.h"
#include "ops/moments/label_tiles.h"
#include "ops/moments/runs.h"
#include "ops/moments/tally_table.h"

/* A run that finds no place in so many of the tile's slots goes straight to the call's table. */
#define TILE_SLOTS TC_LABELS_GROUP
#define TILE_PROBES 8

typedef struct pixel_strip {
    TC_GLOBAL const tc_u8 *labels, *intensity; /* at its top */
    tc_s64 label_stride, intensity_stride;
    tc_u32 image, x, y;
    int rows;
} pixel_strip;

TC_INLINE bool was_surveyed(tc_label_plan plan)
{
    return plan.intensity.is_float && !plan.surveying;
}

TC_INLINE void add_to_table(const tc_tally_table *table, const tc_tally *part)
{
    TC_GLOBAL tc_tally *slot = was_surveyed(table->plan) ? tc_find_label(table, part->key)
                                                         : tc_insert_label(table, part->key);
    if (slot)
        tc_add_global(slot, part);
}

TC_INLINE bool add_to_tile(TC_LOCAL tc_tally *tile, const tc_tally *part)
{
    const tc_u32 home = tc_home_slot(part->key, TILE_SLOTS);
    tc_u32 probes = 0;
    while (probes < TILE_PROBES &&
           tc_claim_shared(&tile[(home + probes) % TILE_SLOTS], part->key) == TC_TAKEN_BY_ANOTHER)
        probes++;
    if (probes < TILE_PROBES)
        tc_add_shared(&tile[(home + probes) % TILE_SLOTS], part);
    return probes < TILE_PROBES;
}

TC_INLINE tc_u32 find_run_starts_of(const pixel_strip *strip, int bytes)
{
    tc_u32 starts = 1;
    tc_u64 above = 0;
    _Pragma("unroll 8") for (int row = 0; row < TC_STRIP_ROWS; row++)
    {
        const tc_u64 label =
            tc_read_bits(strip->labels + min(row, strip->rows - 1) * strip->label_stride, bytes);
        starts |= (tc_u32)(label != above) << row;
        above = label;
    }
    return starts;
}

/* Bit r is set if a run starts in row r. Finding these first lets a warp's threads read side by
 * side, and then handle their runs in step, although those end in different rows. */
TC_INLINE tc_u32 find_run_starts(const pixel_strip *strip, int bytes)
{
    return bytes == 1   ? find_run_starts_of(strip, 1)
           : bytes == 2 ? find_run_starts_of(strip, 2)
           : bytes == 4 ? find_run_starts_of(strip, 4)
                        : find_run_starts_of(strip, 8);
}

TC_INLINE void tally_strip(const tc_tally_table *table, TC_LOCAL tc_tally *tile,
                           const pixel_strip *strip)
{
    const tc_label_plan plan = table->plan;
    tc_u32 starts = find_run_starts(strip, plan.labels.bytes);
    for (int end = strip->rows, row = 0; end > 0; end = row) {
        row = 31 - tc_leading_zeros(starts);
        starts ^= 1u << row;
        const tc_u64 label = tc_read_label(strip->labels + row * strip->label_stride, plan.labels);
        if (!label)
            continue;
        const tc_label_key key = tc_make_key(strip->image, label);
        const tc_run run = {strip->x,
                            strip->y + (tc_u32)row,
                            (tc_u32)(end - row),
                            TC_Y_AXIS,
                            strip->intensity + row * strip->intensity_stride,
                            strip->intensity_stride};
        const tc_u32 exponent =
            was_surveyed(plan) ? tc_find_label(table, key)->maxima[TC_EXPONENT] : 0;
        const tc_tally part = tc_tally_run(plan, key, run, exponent);
        if (!add_to_tile(tile, &part))
            add_to_table(table, &part);
    }
}

TC_KERNEL(TC_LABELS_GROUP)
tc_tally_tiles(TC_IMAGES_PARAMETERS(labels), TC_IMAGES_PARAMETERS(intensity), tc_label_plan plan,
               TC_SPREAD_PARAMETERS(tiles), TC_GLOBAL tc_tally *slots, TC_GLOBAL tc_cell *entries)
{
    TC_SHARED tc_tally tile[TILE_SLOTS];
    const tc_tally empty = {{{0, 0}}, {0}, {{0}}};
    tile[tc_thread()] = empty;
    tc_await_previous_kernel();
    const tc_tally_table table = {plan, slots, entries};
    const tc_part part = TC_PART(tiles, tc_group_x());
    const tc_view view = TC_VIEW(labels, part.image), weights = TC_VIEW(intensity, part.image);
    const tc_u32 across = TC_CEIL_DIV((tc_u32)view.width, TC_TILE_WIDTH);
    const tc_u32 x = (tc_u32)part.index % across * TC_TILE_WIDTH + tc_thread() % TC_TILE_WIDTH;
    const tc_u32 y =
        (tc_u32)part.index / across * TC_TILE_HEIGHT + tc_thread() / TC_TILE_WIDTH * TC_STRIP_ROWS;
    const bool overflowed = was_surveyed(plan) && *tc_label_counter(plan, slots) > plan.capacity;
    tc_barrier();

    if (x < (tc_u32)view.width && y < (tc_u32)view.height && !overflowed) {
        const pixel_strip strip = {
            TC_ROW(const tc_u8, labels, view, y) + (tc_s64)x * plan.labels.bytes,
            TC_ROW(const tc_u8, intensity, weights, y) + (tc_s64)x * plan.intensity.bytes,
            view.stride,
            weights.stride,
            (tc_u32)part.image,
            x,
            y,
            min(view.height - (int)y, TC_STRIP_ROWS)};
        tally_strip(&table, tile, &strip);
    }
    tc_barrier();
    const tc_tally gathered = tile[tc_thread()];
    if (gathered.key.words[0])
        add_to_table(&table, &gathered);
}

/* How many entries there are to sort: none if the table overflowed. */
TC_INLINE tc_u32 count_entries(tc_label_plan plan, TC_GLOBAL tc_tally *slots)
{
    const tc_u32 count = *tc_label_counter(plan, slots);
    return count <= plan.capacity ? count : 0;
}

/* `from` holds sorted lists of `sorted` entries, a power of two. An entry's place after merging is
 * the number of lesser ones in those lists, which are bisected side by side. */
TC_KERNEL(TC_LABELS_GROUP)
tc_merge_entries(tc_label_plan plan, TC_GLOBAL tc_tally *slots, TC_GLOBAL const tc_cell *from,
                 tc_u32 sorted, TC_GLOBAL tc_cell *to)
{
    tc_await_previous_kernel();
    const tc_u32 count = count_entries(plan, slots);
    const tc_u32 index = (tc_u32)tc_group_x() * TC_LABELS_GROUP + tc_thread();
    if (index >= count)
        return;
    const tc_cell entry = from[index];
    const tc_u32 first = index & ~(sorted * TC_MERGED_LISTS - 1);
    tc_u32 lesser[TC_MERGED_LISTS] = {0}, place = first;
    for (tc_u32 left = sorted; left > 0; left /= 2) {
        const tc_u32 step = max(left / 2, 1u);
        TC_UNROLL
        for (tc_u32 list = 0; list < TC_MERGED_LISTS; list++) {
            const tc_u32 probe = first + list * sorted + lesser[list] + step - 1;
            const bool beyond =
                (probe < count) & tc_cell_is_less(from[min(probe, count - 1)], entry);
            lesser[list] += beyond ? step : 0;
            place += beyond ? step : 0;
        }
    }
    to[place] = entry;
}

TC_KERNEL(TC_LABELS_GROUP)
tc_write_regions(tc_label_plan plan, TC_GLOBAL tc_tally *slots, TC_GLOBAL const tc_cell *entries,
                 TC_BUFFER_PARAMETERS(regions), TC_BUFFER_PARAMETERS(count))
{
    tc_await_previous_kernel();
    const tc_u32 index = (tc_u32)tc_group_x() * TC_LABELS_GROUP + tc_thread();
    if (index == 0 && count_base)
        *TC_BUFFER_AT(tc_s64, count) = *tc_label_counter(plan, slots);
    if (index >= count_entries(plan, slots))
        return;
    const tc_tally tally = slots[tc_slot_of_entry(entries[index])];
#if TC_HAS_FP64
    TC_BUFFER_AT(tc_region_record, regions)[index] = tc_finish_region(plan, &tally);
#else
    TC_BUFFER_AT(tc_tally, regions)[index] = tally;
#endif
}
