/* The loops of depth.cl on the CPU, simple enough for the compiler to use vectors. */
#include "ops/surf/depth.h"

static tc_surf_span find_span(const tc_image *image, tc_surf_format format, tc_u32 *keys)
{
    const tc_view view = {image->pixels.offset, image->stride, (tc_s32)image->width,
                          (tc_s32)image->height};
    const int count = tc_surf_sample_count(view);
    tc_u32 present = 0;
    for (int i = 0; i < count; i++) {
        keys[i] = tc_surf_sample_key(image->pixels.data, view, format, i);
        present += keys[i] != TC_SURF_NO_KEY;
    }
    tc_surf_selection selection = tc_surf_start_selection(present);
    while (selection.bit)
        tc_surf_settle_bit(&selection, tc_surf_count_reaches(&selection, keys, count));
    return tc_surf_selected_span(&selection);
}

TC_INLINE void map_values(const tc_u8 *restrict row, int64_t values, int depth,
                          tc_surf_mapping mapping, tc_u8 *restrict to)
{
    for (int64_t i = 0; i < values; i++)
        to[i] = tc_surf_level(mapping, tc_surf_value_at(row, i, depth));
}

static void map_row(const tc_u8 *row, int64_t values, int depth, tc_surf_mapping mapping, tc_u8 *to)
{
    TC_UNROLL
    for (int constant = TC_SURF_U16; constant <= TC_SURF_F64; constant++)
        if (depth == constant)
            map_values(row, values, constant, mapping, to);
}

const tc_surf_depth_loops TC_ISA_NAME(tc_surf_depth_cpu) = {find_span, map_row};
