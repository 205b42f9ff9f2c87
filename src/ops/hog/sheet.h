/* The unit of work, as the CPU code and the kernels both see it.
 *
 * A sheet is a grid of blocks, one block stride apart, on one level of one image, together with
 * the windows that are made of those blocks. A level is one sheet if the windows' stride is a
 * multiple of the block stride, and otherwise one for each offset that windows have within a block
 * stride. A window that shares few blocks with others, or has a given location, is its own sheet.
 * So every scan comes down to one kind of work, and many sheets share a launch. */
#ifndef TC_HOG_SHEET_H
#define TC_HOG_SHEET_H

#include "ops/hog/hog_math.h"

typedef struct tc_hog_sheet {
    tc_u64 step_x, step_y;  /* source pixels per pixel of the level: the bits of doubles */
    tc_s64 first_value;     /* where its blocks begin */
    tc_s64 first_gradient;  /* where its gradients begin, if they are stored */
    tc_s64 first_window;    /* windows are numbered by image, level, row and column */
    tc_s64 window_row_step; /* in those numbers */
    tc_s32 window_column_step;
    tc_s32 image;
    tc_s32 level_width, level_height;
    tc_s32 x, y;          /* the corner of its first block and window, in the level */
    tc_s32 columns, rows; /* of blocks; none if its one window leaves the padded image */
    tc_s32 window_columns, window_rows;
} tc_hog_sheet;

/* How a sheet's blocks lie in memory. */
#define TC_HOG_BLOCKS_BY_COLUMN 0
#define TC_HOG_BLOCKS_BY_ROW 1
#define TC_HOG_BLOCKS_IN_PLANES 2 /* a row of blocks is one run for each of their values */

/* What the sheets of a pass have in common. If its images are alike, the sheets describe the first
 * and are repeated for the others. */
typedef struct tc_hog_sheets {
    tc_s64 values_per_repeat, gradients_per_repeat, windows_per_repeat;
    tc_s32 storage;                      /* one of the three above */
    tc_s32 window_step_x, window_step_y; /* in blocks */
    tc_s32 padding_x;
    tc_s32 channels, is_rgb;
} tc_hog_sheets;

/* Whether, of channels with equal gradients in a column of the level, the last in memory counts.
 * OpenCV prefers blue, except in the columns that are left over from its groups of four. */
TC_INLINE bool tc_hog_last_channel_wins(tc_hog_sheet sheet, tc_hog_sheets sheets, tc_s32 x)
{
    const tc_s32 padded_width = sheet.level_width + 2 * sheets.padding_x;
    return (x + sheets.padding_x >= padded_width - padded_width % 4) != (sheets.is_rgb != 0);
}

/* Value k of the block in column i and row j is at first + i * column + j * row + k * value. */
typedef struct tc_hog_places {
    tc_s64 first, column, row;
    tc_s32 value;
} tc_hog_places;

TC_INLINE tc_hog_places tc_hog_places_of(tc_hog_sheet sheet, tc_hog_sheets sheets, tc_s32 repeat,
                                         tc_s64 block_length)
{
    tc_hog_places places = {sheet.first_value + repeat * sheets.values_per_repeat, block_length,
                            block_length * sheet.columns, 1};
    if (sheets.storage == TC_HOG_BLOCKS_BY_COLUMN) {
        places.column = block_length * sheet.rows;
        places.row = block_length;
    } else if (sheets.storage == TC_HOG_BLOCKS_IN_PLANES) {
        places.column = 1;
        places.value = sheet.columns;
    }
    return places;
}

/* Where the first block of one of the sheet's windows is. */
TC_INLINE tc_s64 tc_hog_window_place(tc_hog_places places, tc_hog_sheets sheets, tc_s32 column,
                                     tc_s32 row)
{
    return places.first + column * sheets.window_step_x * places.column +
           row * sheets.window_step_y * places.row;
}

TC_INLINE tc_s64 tc_hog_window_number(tc_hog_sheet sheet, tc_hog_sheets sheets, tc_s32 repeat,
                                      tc_s32 column, tc_s32 row)
{
    return sheet.first_window + repeat * sheets.windows_per_repeat + row * sheet.window_row_step +
           (tc_s64)column * sheet.window_column_step;
}

/* Blocks that are stored in a descriptor's order make it up in a few unbroken runs. */
typedef struct tc_hog_runs {
    tc_s32 count, length;
    tc_s64 step;
} tc_hog_runs;

TC_INLINE tc_hog_runs tc_hog_runs_of(tc_hog_shape shape, tc_hog_sheets sheets, tc_hog_places places)
{
    const tc_hog_runs columns = {shape.x.blocks, shape.y.blocks * shape.block_length,
                                 places.column};
    const tc_hog_runs rows = {shape.y.blocks, shape.x.blocks * shape.block_length, places.row};
    return sheets.storage == TC_HOG_BLOCKS_BY_COLUMN ? columns : rows;
}

/* A rectangle of a sheet's blocks, windows or pixels: the work of one task or group. */
typedef struct tc_hog_tile {
    tc_s32 column, row, columns, rows;
} tc_hog_tile;

/* Tile `index` of a grid of `columns` x `rows` things that is cut into tiles of `width` x `height`.
 */
TC_INLINE tc_hog_tile tc_hog_tile_at(tc_s32 columns, tc_s32 rows, tc_s32 width, tc_s32 height,
                                     tc_s32 index)
{
    const tc_u32 across = TC_CEIL_DIV((tc_u32)columns, (tc_u32)width);
    tc_hog_tile tile;
    tile.column = (tc_s32)((tc_u32)index % across) * width;
    tile.row = (tc_s32)((tc_u32)index / across) * height;
    tile.columns = TC_MIN(width, columns - tile.column);
    tile.rows = TC_MIN(height, rows - tile.row);
    return tile;
}

#endif
