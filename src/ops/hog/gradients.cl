/* Stores the gradient of each pixel of each sheet, for any_blocks.cl. */
#include "ops/hog/walk.h"

TC_KERNEL(COLUMNS)
tc_hog_gradients(TC_HOG_PASS_PARAMETERS, TC_IMAGES_PARAMETERS(images),
                 TC_GLOBAL const float *TC_RESTRICT table, TC_GLOBAL tc_f32x2 *gradients)
{
    TC_SHARED walk_memory memory;
    tc_await_previous_kernel();

    const tc_part part = TC_PART(tiles, tc_group_x());
    const tc_hog_sheet sheet = sheet_table[part.image];
    const int width = tc_hog_extent(shape.x, sheet.columns);
    const tc_hog_tile tile = tc_hog_tile_at(width, tc_hog_extent(shape.y, sheet.rows), COLUMNS,
                                            TC_HOG_GRADIENT_TILE_ROWS, part.index);
    const int steps = TC_CEIL_DIV(tile.rows, STEP);
    const int rows = tc_thread() < tile.columns ? tile.rows : 0;
    gradients += sheet.first_gradient + tc_group_y() * sheets.gradients_per_repeat +
                 (tc_s64)tile.row * width + tile.column + tc_thread();

    walker walk;
    begin_walk(&walk, &memory, images_base, TC_VIEW(images, sheet.image + tc_group_y()), sheet,
               sheets, table, tile.column, tile.row, steps);
    for (int step = 0; step < steps; step++) {
        take_step(&walk, step);
        TC_UNROLL
        for (int quad = 0; quad < QUADS; quad++) {
            gradient pixels[4];
            take_gradients(&walk, shape, quad, pixels);
            TC_UNROLL
            for (int i = 0; i < 4; i++, gradients += width)
                if (step * STEP + 4 * quad + i < rows)
                    *gradients = TC_MAKE2(tc_f32x2, pixels[i].length, pixels[i].direction);
        }
        tc_barrier();
    }
}
