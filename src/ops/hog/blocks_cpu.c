/* A tile of normalised blocks, for any geometry. The weights are separable: votes are first summed
 * down each column of pixels, for two rows of cells at a time, and the columns then across cells.
 */
#include "core/host_memory.h"
#include "ops/hog/votes_cpu.h"

/* A row of pixels votes for two rows of a block's cells, which lie in at most two pairs. */
#define PAIRS_IN_HAND 2
#define FOLD_VECTORS (LANES == 16 ? 2 : LANES == 8 ? 3 : 5) /* a column of the usual nine bins */

/* Two bins of two cells. */
typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
typedef float couple __attribute__((vector_size(8), aligned(4), may_alias));

typedef struct tile_work {
    const tc_hog_shape *shape;
    const float *table;
    int blocks, rows_in_hand;
    sampler rows;
    row_votes votes;
    float *column_sums; /* for each pair of cell rows in hand, of each block row in hand */
    size_t sums_length;
    float *cell_sums; /* for each block, as a column's are laid out */
    size_t cell_length;
    float *histograms; /* for each block of the rows in hand, padded with zeros to whole vectors */
    size_t histogram_length;
} tile_work;

/* One pair of cell rows that a row of pixels votes for. */
typedef struct ballot {
    float *sums;
    quad weights;
} ballot;

typedef struct carver {
    char *memory; /* NULL when only the size is wanted */
    size_t used;
} carver;

static void *carve(carver *from, size_t bytes)
{
    void *piece = from->memory ? from->memory + from->used : NULL;
    from->used += TC_ROUND_UP(bytes, TC_CACHE_LINE);
    return piece;
}

static size_t lay_out(tile_work *work, const tc_hog_shape *shape, tc_hog_size tile,
                      size_t row_bytes, void *memory)
{
    carver from = {memory, 0};
    const int width = tc_hog_extent(shape->x, tile.width), overrun = FOLD_VECTORS * LANES;
    work->shape = shape;
    work->blocks = tile.width;
    work->rows_in_hand = TC_MIN(TC_CEIL_DIV(shape->y.block, shape->y.stride), tile.height);
    work->rows.columns = TC_ROUND_UP(width + 2, LANES);
    work->votes.columns = width;
    work->sums_length = (size_t)TC_ROUND_UP(width * column_pitch(shape) + overrun, LANES);
    work->cell_length = (size_t)TC_ROUND_UP(column_pitch(shape), overrun);
    work->histogram_length = (size_t)TC_ROUND_UP(shape->block_length, LANES);

    const size_t run_bytes = (size_t)work->rows.columns * sizeof(float);
    const size_t in_hand = (size_t)work->rows_in_hand, blocks = (size_t)tile.width;
    work->rows.offsets = carve(&from, run_bytes);
    work->rows.weight_pairs = carve(&from, run_bytes);
    for (int i = 0; i < VALUE_ROWS; i++)
        work->rows.values[i] = carve(&from, MAX_COLOURS * run_bytes + TC_VECTOR_BYTES);
    work->votes.last_channel_wins = carve(&from, run_bytes);
    work->votes.places = carve(&from, run_bytes);
    work->votes.pairs = carve(&from, 2 * run_bytes);
    work->cell_sums = carve(&from, blocks * work->cell_length * sizeof(float));
    work->histograms = carve(&from, in_hand * blocks * work->histogram_length * sizeof(float));
    work->column_sums = carve(&from, in_hand * PAIRS_IN_HAND * work->sums_length * sizeof(float));
    work->rows.blend = carve(&from, row_bytes * sizeof(tc_u16) + TC_VECTOR_BYTES);
    return from.used;
}

static size_t workspace_bytes(const tc_hog_shape *shape, tc_hog_size tile, size_t row_bytes)
{
    tile_work work;
    return lay_out(&work, shape, tile, row_bytes, NULL);
}

TC_INLINE void add_votes_to(row_votes votes, const ballot *ballots, int count)
{
    const ballot first = ballots[0], second = ballots[count - 1];
    for (int x = 0; x < votes.columns; x++) {
        const couple pair = ((const couple *)votes.pairs)[x];
        const quad both = {pair[0], pair[0], pair[1], pair[1]};
        const ptrdiff_t place = votes.places[x];
        *(quad *)(first.sums + place) += both * first.weights;
        if (count == 2)
            *(quad *)(second.sums + place) += both * second.weights;
    }
}

static float row_weight(const tile_work *work, int cell, int row)
{
    const tc_hog_axis axis = work->shape->y;
    const bool votes = cell < axis.cells && row >= tc_hog_cell_begin(axis, cell) &&
                       row < tc_hog_cell_end(axis, cell);
    return votes ? work->table[tc_hog_cell_weights(axis, cell) + row] : 0;
}

static float *sums_of(const tile_work *work, int block_row, int pair)
{
    const int place = block_row % work->rows_in_hand + pair % PAIRS_IN_HAND * work->rows_in_hand;
    return work->column_sums + (size_t)place * work->sums_length;
}

static float *histograms_of(const tile_work *work, int block_row)
{
    const int first = block_row % work->rows_in_hand * work->blocks;
    return work->histograms + (size_t)first * work->histogram_length;
}

/* The first and the last pair of cell rows that a row of a block votes for. */
static void pairs_of_row(tc_hog_axis axis, int row, int *first, int *last)
{
    const int lower_cell = (row + axis.cell / 2) / axis.cell;
    *first = TC_MAX(lower_cell - 1, 0) / 2;
    *last = TC_MIN(lower_cell, axis.cells - 1) / 2;
}

/* Adds row y of the tile to the block rows from `first` to `last`, which it lies in. */
static void add_votes(const tile_work *work, int y, int first, int last)
{
    ballot ballots[2];
    int count = 0;
    for (int block_row = first; block_row <= last; block_row++) {
        const int row = y - block_row * work->shape->y.stride;
        int pair = 0, last_pair = 0;
        for (pairs_of_row(work->shape->y, row, &pair, &last_pair); pair <= last_pair; pair++) {
            float *sums = sums_of(work, block_row, pair);
            if (row == tc_hog_cell_begin(work->shape->y, 2 * pair))
                memset(sums, 0, work->sums_length * sizeof *sums);
            const float upper = row_weight(work, 2 * pair, row);
            const float lower = row_weight(work, 2 * pair + 1, row);
            ballots[count++] = (ballot){sums, {upper, lower, upper, lower}};
            if (count == 2) {
                add_votes_to(work->votes, ballots, 2);
                count = 0;
            }
        }
    }
    if (count == 1)
        add_votes_to(work->votes, ballots, 1);
}

/* Fills the cell sums, for column u of each block's cells. */
static void sum_across_cells(const tile_work *work, const float *sums, int u)
{
    const tc_hog_axis axis = work->shape->x;
    const float *weights = work->table + tc_hog_cell_weights(axis, u);
    const int begin = tc_hog_cell_begin(axis, u), end = tc_hog_cell_end(axis, u);
    const ptrdiff_t pitch = column_pitch(work->shape), chunk = (ptrdiff_t)FOLD_VECTORS * LANES;
    float *to = work->cell_sums;
    for (int block = 0; block < work->blocks; block++, sums += axis.stride * pitch)
        for (ptrdiff_t first = 0; first < pitch; first += chunk, to += chunk) {
            tc_vf32 totals[FOLD_VECTORS] = {{0}};
            for (int x = begin; x < end; x++) {
                TC_UNROLL
                for (ptrdiff_t i = 0; i < FOLD_VECTORS; i++)
                    totals[i] = tc_vmad_f32(tc_vload_f32(sums + x * pitch + first + i * LANES),
                                            tc_vsplat_f32(weights[x]), totals[i]);
            }
            TC_UNROLL
            for (ptrdiff_t i = 0; i < FOLD_VECTORS; i++)
                tc_vstore_f32(to + i * LANES, totals[i]);
        }
}

/* Moves the sums of one cell of a pair to their place in each block's histogram. */
static void place_cells(const tile_work *work, const float *from, float *to)
{
    const ptrdiff_t bins = work->shape->bins;
    for (int block = 0; block < work->blocks; block++) {
        ptrdiff_t b = 0;
        for (; b + 4 <= bins; b += 4) {
            const quad low = *(const quad *)(from + 2 * b),
                       high = *(const quad *)(from + 2 * b + 4);
            *(quad *)(to + b) = (quad){low[0], low[2], high[0], high[2]};
        }
        for (; b < bins; b++)
            to[b] = from[2 * b];
        to[0] = from[0] + from[2 * bins];
        from += work->cell_length;
        to += work->histogram_length;
    }
}

static void finish_pair(const tile_work *work, int block_row, int pair)
{
    const tc_hog_shape *shape = work->shape;
    for (int u = 0; u < shape->x.cells; u++) {
        sum_across_cells(work, sums_of(work, block_row, pair), u);
        for (int v = 2 * pair; v < TC_MIN(2 * pair + 2, shape->y.cells); v++)
            place_cells(work, work->cell_sums + v % 2,
                        histograms_of(work, block_row) +
                            (ptrdiff_t)(u * shape->y.cells + v) * shape->bins);
    }
}

TC_INLINE tc_vf32 clipped(const float *values, float scale, float clip)
{
    return tc_vmin_f32(tc_vload_f32(values) * scale, tc_vsplat_f32(clip));
}

/* Of a histogram's values once they are scaled and clipped. */
TC_INLINE float inverse_norm(const float *values, size_t length, float scale, float clip,
                             float epsilon)
{
    tc_vf32 squares = {0};
    for (size_t i = 0; i < length; i += LANES) {
        const tc_vf32 some = clipped(values + i, scale, clip);
        squares = tc_vmad_f32(some, some, squares);
    }
    return 1 / (sqrtf(tc_vsum_f32(squares)) + epsilon);
}

/* Each stage has its own loop over the blocks, so that their long chains of latencies overlap. */
static void normalise(const tile_work *work, const float *histograms, float *to, int64_t step)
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

/* Finishes the cells and the blocks of a block row whose last row of pixels is `row`. */
static void finish_row(const tile_work *work, int block_row, int row, float *to, int64_t step)
{
    const tc_hog_axis axis = work->shape->y;
    int pair = 0, last_pair = 0;
    for (pairs_of_row(axis, row, &pair, &last_pair); pair <= last_pair; pair++)
        if (row + 1 == tc_hog_cell_end(axis, 2 * pair + 1))
            finish_pair(work, block_row, pair);
    if (row + 1 == axis.block)
        normalise(work, histograms_of(work, block_row), to, step);
}

static void make_blocks(const tc_hog_cpu_sheet *sheet, tc_hog_tile tile, void *workspace)
{
    const tc_hog_shape *shape = &sheet->job->shape;
    const tc_hog_places places = sheet->places;
    const int left = sheet->sheet.x + tile.column * shape->x.stride;
    const int top = sheet->sheet.y + tile.row * shape->y.stride;
    float *to = sheet->blocks + places.first + tile.row * places.row + tile.column * places.column;

    tile_work work = {.table = sheet->job->hog->table};
    lay_out(&work, shape, (tc_hog_size){tile.columns, tile.rows}, 0, workspace);
    /* Vectors run past the ends of rows and histograms, where they must find zeros. */
    memset(workspace, 0, (size_t)((char *)work.column_sums - (char *)workspace));
    aim_sampler(&work.rows, sheet, left, work.votes.columns);
    for (int x = 0; x < work.votes.columns; x++)
        work.votes.last_channel_wins[x] =
            tc_hog_last_channel_wins(sheet->sheet, sheet->common, left + x);

    sample_row(&work.rows, top - 1);
    sample_row(&work.rows, top);
    for (int y = 0, first = 0, last = 0; first < tile.rows; y++) {
        last += last + 1 < tile.rows && y == (last + 1) * shape->y.stride;
        sample_row(&work.rows, top + y + 1);
        cast_votes(&work.rows, work.votes);
        add_votes(&work, y, first, last);
        for (int j = first; j <= last; j++)
            finish_row(&work, j, y - j * shape->y.stride, to + j * places.row, places.column);
        first += y + 1 == first * shape->y.stride + shape->y.block;
    }
}

const tc_hog_block_loops TC_ISA_NAME(tc_hog_blocks_cpu) = {workspace_bytes, make_blocks};
