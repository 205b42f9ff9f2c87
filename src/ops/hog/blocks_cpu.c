/* A tile of normalised blocks, for any geometry. The weights are separable: votes are first summed
 * down each column of pixels, and the columns then across each cell.
 *
 * A block's rows of cells are taken in pairs. While rows of pixels vote for it, a pair has a seat:
 * half of the slots of one tally. With the usual blocks, one tally is enough. */
#include "ops/hog/votes_cpu.h"

/* A row of pixels votes for two rows of a block's cells, which lie in at most two pairs. */
constexpr int MOST_PAIRS = 2;
constexpr int SEAT_SLOTS = 2;
#define SEATS_PER_TALLY (SLOTS / SEAT_SLOTS)

/* A row of blocks is prefetched this many rows of pixels before its end. */
constexpr int STORE_LEAD_ROWS = 4;

/* Cells are summed in pieces that hold a column of the usual bins. */
#define FOLD_VECTORS TC_CEIL_DIV((TC_HOG_USUAL_BINS + 1) * SLOTS, LANES)
#define FOLD_FLOATS ((ptrdiff_t)FOLD_VECTORS * LANES)

typedef struct tally {
    float *column_sums;
    float *cell_sums; /* for each column of cells of each block, laid out as a column's */
    tc_quad weights;  /* of the row in hand */
    bool votes;       /* whether there are any */
    int spent_seat;   /* whose cell sums have been taken, or -1 */
} tally;

typedef struct tile_work {
    const tc_hog_shape *shape;
    const float *table;
    int first_row, blocks, rows_in_hand, tally_count;
    row_votes votes;
    tally *tallies;
    ptrdiff_t sums_length, cell_length;
    float *histograms; /* of a row of blocks, each padded with zeros to whole vectors */
    size_t histogram_length;
} tile_work;

typedef struct carver {
    char *memory; /* nullptr when only the size is wanted */
    size_t used;
} carver;

TC_INLINE void *carve(carver *from, size_t bytes)
{
    void *piece = from->memory ? from->memory + from->used : nullptr;
    from->used += TC_ROUND_UP(bytes, TC_CACHE_LINE);
    return piece;
}

TC_INLINE int pairs_of(const tc_hog_shape *shape)
{
    return TC_CEIL_DIV(shape->y.cells, SEAT_SLOTS);
}

TC_INLINE void measure_tile(tile_work *work, const tc_hog_shape *shape, int blocks)
{
    work->shape = shape;
    work->blocks = blocks;
    work->rows_in_hand =
        TC_MIN(TC_CEIL_DIV(shape->y.block, shape->y.stride), TC_HOG_CPU_MOST_TILE_ROWS);
    work->tally_count =
        TC_CEIL_DIV(work->rows_in_hand * TC_MIN(pairs_of(shape), MOST_PAIRS), SEATS_PER_TALLY);
    work->votes.columns = TC_ROUND_UP(tc_hog_extent(shape->x, blocks), LANES);
    work->sums_length = (ptrdiff_t)work->votes.columns * column_pitch(shape);
    work->cell_length = TC_ROUND_UP(column_pitch(shape), FOLD_FLOATS);
    work->histogram_length = (size_t)TC_ROUND_UP(shape->block_length, LANES);
}

/* Shares out the workspace, whose first part starts as zeros, and gives its size. */
TC_INLINE size_t lay_out(tile_work *work, sampler *rows, size_t row_bytes, void *memory)
{
    carver from = {memory, 0};
    rows->columns = tc_hog_extent(work->shape->x, work->blocks) + 2;
    rows->run = TC_ROUND_UP(rows->columns, LANES);
    const size_t run_bytes = (size_t)rows->run * sizeof(float), blocks = (size_t)work->blocks;
    const size_t cells = blocks * (size_t)work->shape->x.cells;
    rows->offsets = carve(&from, run_bytes);
    rows->weight_pairs = carve(&from, run_bytes);
    for (int i = 0; i < VALUE_ROWS; i++) {
        float *values = carve(&from, MAX_COLOURS * run_bytes + 2 * (size_t)TC_VECTOR_BYTES);
        rows->values[i] =
            values ? values + LANES - 1 : nullptr; /* aligns the tile's first column */
    }
    work->votes.last_channel_wins = carve(&from, run_bytes);
    work->votes.places = carve(&from, run_bytes);
    work->votes.pairs = carve(&from, 2 * run_bytes);
    work->histograms =
        carve(&from, (size_t)work->rows_in_hand * blocks * work->histogram_length * sizeof(float));
    work->tallies = carve(&from, (size_t)work->tally_count * sizeof(tally));
    const size_t tally_floats = (size_t)work->sums_length + cells * (size_t)work->cell_length;
    float *sums = carve(&from, (size_t)work->tally_count * tally_floats * sizeof(float));
    if (memory) {
        memset(memory, 0, from.used);
        for (int i = 0; i < work->tally_count; i++, sums += tally_floats)
            work->tallies[i] = (tally){sums, sums + work->sums_length, .spent_seat = -1};
    }
    rows->blend = carve(&from, row_bytes * sizeof(tc_u16) + TC_VECTOR_BYTES);
    return from.used;
}

static size_t workspace_bytes(const tc_hog_shape *shape, int blocks, size_t row_bytes)
{
    tile_work work;
    sampler rows;
    measure_tile(&work, shape, blocks);
    return lay_out(&work, &rows, row_bytes, nullptr);
}

TC_INLINE float row_weight(const tile_work *work, int cell, int row)
{
    const tc_hog_axis axis = work->shape->y;
    const bool votes = cell < axis.cells && row >= tc_hog_cell_begin(axis, cell) &&
                       row < tc_hog_cell_end(axis, cell);
    return votes ? work->table[tc_hog_cell_weights(axis, cell) + row] : 0;
}

TC_INLINE int seat_of(const tile_work *work, int block_row, int pair)
{
    const int rows = work->rows_in_hand, place = (work->first_row + block_row) % rows;
    return (place < 0 ? place + rows : place) + pair % MOST_PAIRS * rows;
}

TC_INLINE float *histograms_of(const tile_work *work, int block_row)
{
    const int first = block_row % work->rows_in_hand * work->blocks;
    return work->histograms + (size_t)first * work->histogram_length;
}

/* The first and the last pair that a row of a block's pixels votes for. */
TC_INLINE void pairs_of_row(tc_hog_axis axis, int row, int *first, int *last)
{
    const int lower_cell = (row + axis.cell / 2) / axis.cell;
    *first = axis.cells > SEAT_SLOTS ? TC_MAX(lower_cell - 1, 0) / SEAT_SLOTS : 0;
    *last = axis.cells > SEAT_SLOTS ? TC_MIN(lower_cell, axis.cells - 1) / SEAT_SLOTS : 0;
}

/* Adds row y of the tile to the rows of blocks from `first` to `last`, which it lies in. */
TC_INLINE void tally_row(const tile_work *work, int y, int first, int last)
{
    for (int block_row = first; block_row <= last; block_row++) {
        const int row = y - block_row * work->shape->y.stride;
        int pair = 0, last_pair = 0;
        for (pairs_of_row(work->shape->y, row, &pair, &last_pair); pair <= last_pair; pair++) {
            const int seat = seat_of(work, block_row, pair);
            tally *to = &work->tallies[seat / SEATS_PER_TALLY];
            const float upper = row_weight(work, SEAT_SLOTS * pair, row);
            const float lower = row_weight(work, SEAT_SLOTS * pair + 1, row);
            to->weights += seat % SEATS_PER_TALLY ? (tc_quad){0, 0, upper, lower}
                                                  : (tc_quad){upper, lower, 0, 0};
            to->votes = true;
        }
    }
    for (tally *to = work->tallies; to < work->tallies + work->tally_count; to++) {
        if (to->votes)
            add_votes(work->votes, to->column_sums, to->weights);
        to->weights = (tc_quad){};
        to->votes = false;
    }
}

/* Adds the columns of cell u of a block to those of its sums that are `kept`. */
TC_INLINE void sum_across_cell(const tile_work *work, const float *columns, int u, tc_vs32 kept,
                               float *sums)
{
    const tc_hog_axis axis = work->shape->x;
    const float *weights = work->table + tc_hog_cell_weights(axis, u);
    const ptrdiff_t pitch = column_pitch(work->shape);
    for (ptrdiff_t first = 0; first < pitch; first += FOLD_FLOATS) {
        tc_vf32 totals[FOLD_VECTORS];
        TC_UNROLL
        for (ptrdiff_t i = 0; i < FOLD_VECTORS; i++)
            totals[i] = (tc_vf32)(tc_vload_s32(sums + first + i * LANES) & kept);
        for (int x = tc_hog_cell_begin(axis, u); x < tc_hog_cell_end(axis, u); x++) {
            TC_UNROLL
            for (ptrdiff_t i = 0; i < FOLD_VECTORS; i++)
                totals[i] = tc_vmad_f32(tc_vload_f32(columns + x * pitch + first + i * LANES),
                                        tc_vsplat_f32(weights[x]), totals[i]);
        }
        TC_UNROLL
        for (ptrdiff_t i = 0; i < FOLD_VECTORS; i++)
            tc_vstore_f32(sums + first + i * LANES, totals[i]);
    }
}

/* Moves a tally's column sums into its cell sums. */
TC_INLINE void fold_columns(const tile_work *work, const tally *from)
{
    const tc_hog_axis axis = work->shape->x;
    const tc_vs32 kept = tc_viota_s32() % SLOTS / SEAT_SLOTS != from->spent_seat;
    const float *columns = from->column_sums;
    float *sums = from->cell_sums;
    for (int block = 0; block < work->blocks; block++) {
        for (int u = 0; u < axis.cells; u++, sums += work->cell_length)
            sum_across_cell(work, columns, u, kept, sums);
        columns += (ptrdiff_t)axis.stride * column_pitch(work->shape);
    }
    memset(from->column_sums, 0, (size_t)work->sums_length * sizeof(float));
}

/* Copies the bins of a seat's one or two cells to where they follow each other in a histogram. */
TC_INLINE void place_cells(const float *from, ptrdiff_t bins, bool both, float *upper)
{
    float *lower = upper + bins;
    ptrdiff_t b = 0;
    for (; both && b + 4 <= bins; b += 4) {
        const float *at = from + SLOTS * b;
        const tc_quad first = tc_load_couples(at, at + SLOTS);
        const tc_quad second =
            tc_load_couples(at + 2 * (ptrdiff_t)SLOTS, at + 3 * (ptrdiff_t)SLOTS);
        *(tc_quad *)(upper + b) = tc_every_other(first, second, 0);
        *(tc_quad *)(lower + b) = tc_every_other(first, second, 1);
    }
    for (int cell = 0; cell <= both; cell++, from++, upper = lower) {
        for (ptrdiff_t rest = b; rest < bins; rest++)
            upper[rest] = from[SLOTS * rest];
        upper[0] = from[0] + from[SLOTS * bins];
    }
}

/* Rows of blocks outside the tile fold the tally too, so that sums are rounded at the same points
 * however a sheet is cut into tiles. */
TC_INLINE void finish_pair(const tile_work *work, int block_row, int pair, bool in_tile)
{
    const tc_hog_shape *shape = work->shape;
    const int seat = seat_of(work, block_row, pair), v = SEAT_SLOTS * pair;
    tally *from = &work->tallies[seat / SEATS_PER_TALLY];
    fold_columns(work, from);
    from->spent_seat = in_tile ? seat % SEATS_PER_TALLY : -1;
    if (!in_tile)
        return;
    const float *sums = from->cell_sums + (ptrdiff_t)from->spent_seat * SEAT_SLOTS;
    float *histogram = histograms_of(work, block_row);
    for (int block = 0; block < work->blocks; block++, histogram += work->histogram_length)
        for (int u = 0; u < shape->x.cells; u++, sums += work->cell_length)
            place_cells(sums, shape->bins, v + 1 < shape->y.cells,
                        histogram + (ptrdiff_t)(u * shape->y.cells + v) * shape->bins);
}

TC_INLINE tc_vf32 clipped(const float *values, float scale, float clip)
{
    return tc_vmin_f32(tc_vload_f32(values) * scale, tc_vsplat_f32(clip));
}

/* Of a histogram's values once they are scaled and clipped. */
TC_INLINE float inverse_norm(const float *values, size_t length, float scale, float clip,
                             float epsilon)
{
    tc_vf32 squares = {};
    for (size_t i = 0; i < length; i += LANES) {
        const tc_vf32 some = clipped(values + i, scale, clip);
        squares = tc_vmad_f32(some, some, squares);
    }
    return 1 / (sqrtf(tc_vsum_f32(squares)) + epsilon);
}

/* Each stage has its own loop over the blocks, so that their long chains of latencies overlap. */
TC_INLINE void normalise(const tile_work *work, const float *histograms, float *to, int64_t step)
{
    const size_t length = (size_t)work->shape->block_length, pitch = work->histogram_length;
    const size_t blocks = (size_t)work->blocks;
    const float clip = work->shape->clip, epsilon = TC_HOG_FIRST_EPSILON * (float)length;
    float scales[TC_HOG_CPU_TILE_PIXELS], rescales[TC_HOG_CPU_TILE_PIXELS];
    for (size_t i = 0; i < blocks; i++)
        scales[i] = inverse_norm(histograms + i * pitch, length, 1, INFINITY, epsilon);
    for (size_t i = 0; i < blocks; i++)
        rescales[i] =
            inverse_norm(histograms + i * pitch, length, scales[i], clip, TC_HOG_SECOND_EPSILON);
    for (size_t i = 0; i < blocks; i++, histograms += pitch, to += step) {
        if (length < LANES) {
            tc_vstore_first_f32(to, clipped(histograms, scales[i], clip) * rescales[i], length);
            continue;
        }
        for (size_t next = 0; next < length; next += LANES) {
            const size_t k = TC_MIN(next, length - LANES);
            tc_vstore_f32(to + k, clipped(histograms + k, scales[i], clip) * rescales[i]);
        }
    }
}

/* Blocks that go straight into descriptors lie far apart, where no hardware would fetch ahead. */
TC_INLINE void prefetch_blocks(const tile_work *work, const float *to, int64_t step)
{
    const ptrdiff_t bytes = work->shape->block_length * (ptrdiff_t)sizeof *to;
    for (int i = 0; i < work->blocks; i++, to += step)
        for (ptrdiff_t at = 0; at < bytes; at += TC_CACHE_LINE)
            tc_prefetch_output(to, at);
}

/* Finishes the pairs of a row of blocks that end with its row of pixels `row`. */
TC_INLINE void finish_pairs(const tile_work *work, int block_row, int row, bool in_tile)
{
    const tc_hog_axis axis = work->shape->y;
    int pair = 0, last_pair = 0;
    for (pairs_of_row(axis, row, &pair, &last_pair); pair <= last_pair; pair++)
        if (row + 1 == tc_hog_cell_end(axis, SEAT_SLOTS * pair + 1))
            finish_pair(work, block_row, pair, in_tile);
}

TC_INLINE void make_blocks_of(const tc_hog_shape *shape, const tc_hog_cpu_sheet *sheet,
                              tc_hog_tile tile, void *workspace)
{
    const tc_hog_places places = sheet->places;
    const int left = sheet->sheet.x + tile.column * shape->x.stride;
    const int top = sheet->sheet.y + tile.row * shape->y.stride;
    float *to = sheet->blocks + places.first + tile.row * places.row + tile.column * places.column;

    tile_work work = {.table = sheet->job->hog->table, .first_row = tile.row};
    sampler rows;
    measure_tile(&work, shape, tile.columns);
    lay_out(&work, &rows, 0, workspace);
    aim_sampler(&rows, sheet, left - 1);
    for (int x = 0; x < work.votes.columns; x++)
        work.votes.last_channel_wins[x] =
            tc_hog_last_channel_wins(sheet->sheet, sheet->common, left + x);

    sample_row(&rows, top - 1);
    sample_row(&rows, top);
    const tc_hog_axis down = shape->y;
    int first = -((down.block - 1) / down.stride), last = 0; /* the rows of blocks that y lies in */
    for (int y = 0; first < tile.rows; y++) {
        sample_row(&rows, top + y + 1);
        cast_votes(&rows, shape, work.votes);
        tally_row(&work, y, TC_MAX(first, 0), TC_MIN(last, tile.rows - 1));
        for (int j = first; j <= last; j++)
            finish_pairs(&work, j, y - j * down.stride, j >= 0 && j < tile.rows);
        if (first >= 0 && y + STORE_LEAD_ROWS == first * down.stride + down.block)
            prefetch_blocks(&work, to + first * places.row, places.column);
        const bool ends = y + 1 == first * down.stride + down.block;
        if (ends && first >= 0)
            normalise(&work, histograms_of(&work, first), to + first * places.row, places.column);
        first += ends;
        last += y + 1 == (last + 1) * down.stride;
    }
}

TC_INLINE void set_usual(tc_hog_axis *axis)
{
    axis->cell = axis->stride = TC_HOG_USUAL_CELL;
    axis->cells = 2;
    axis->block = 2 * TC_HOG_USUAL_CELL;
}

/* The same code is compiled a second time with the usual blocks' sizes as constants. */
static void make_blocks(const tc_hog_cpu_sheet *sheet, tc_hog_tile tile, void *workspace)
{
    const tc_hog_shape shape = sheet->job->shape;
    if (!tc_hog_has_usual_blocks(&shape)) {
        make_blocks_of(&shape, sheet, tile, workspace);
        return;
    }
    tc_hog_shape usual = shape;
    set_usual(&usual.x);
    set_usual(&usual.y);
    usual.bins = TC_HOG_USUAL_BINS;
    usual.block_length = 4 * TC_HOG_USUAL_BINS;
    make_blocks_of(&usual, sheet, tile, workspace);
}

const tc_hog_block_loops TC_ISA_NAME(tc_hog_blocks_cpu) = {workspace_bytes, make_blocks};
