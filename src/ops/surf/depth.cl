/* Maps deeper images to 8 bits, and finds the ranges to map. */
#include "core/parts.h"
#include "gpu/dialect.h"
#include "ops/surf/depth_math.h"

#define KEYS_PER_THREAD (TC_SURF_SAMPLES / TC_SURF_DEPTH_THREADS)

/* A thread loads this many before it uses any: each is in a cache line of its own. */
#define RUN 8

/* The format's depth is a constant. */
TC_INLINE void draw_keys(TC_GLOBAL const tc_u8 *base, tc_view view, tc_surf_format format,
                         tc_u32 keys[KEYS_PER_THREAD])
{
    const int samples = tc_surf_sample_count(view);
    TC_NO_UNROLL
    for (int first = 0; first * TC_SURF_DEPTH_THREADS < samples; first += RUN) {
        TC_UNROLL
        for (int i = first; i < first + RUN; i++) {
            const int sample = TC_MIN(i * TC_SURF_DEPTH_THREADS + tc_thread(), samples - 1);
            keys[i] = tc_surf_sample_key(base, view, format, sample);
        }
    }
}

/* A group for each image. */
TC_KERNEL(TC_SURF_DEPTH_THREADS)
tc_surf_find_spans(TC_IMAGES_PARAMETERS(src), tc_surf_format format, TC_BUFFER_PARAMETERS(spans))
{
    TC_EXCHANGE(exchange, TC_SURF_DEPTH_THREADS);
    const tc_view view = TC_VIEW(src, tc_group_x());
    tc_u32 drawn[KEYS_PER_THREAD];
    TC_UNROLL
    for (int depth = TC_SURF_U16; depth <= TC_SURF_F64; depth++) {
        const tc_surf_format known = {depth, format.channels};
        if (format.depth == depth)
            draw_keys(src_base, view, known, drawn);
    }
    tc_u32 keys[KEYS_PER_THREAD], present = 0; /* in registers, unlike `drawn` */
    TC_UNROLL
    for (int i = 0; i < KEYS_PER_THREAD; i++) {
        const bool is_drawn = i * TC_SURF_DEPTH_THREADS + tc_thread() < tc_surf_sample_count(view);
        keys[i] = is_drawn ? drawn[i] : TC_SURF_NO_KEY;
        present += keys[i] != TC_SURF_NO_KEY;
    }

    tc_surf_selection selection = tc_surf_start_selection(tc_group_sum_u32(exchange, present));
    while (selection.bit) {
        const tc_u32 reaches = tc_surf_count_reaches(&selection, keys, KEYS_PER_THREAD);
        tc_surf_settle_bit(&selection, tc_group_sum_u32(exchange, reaches));
    }
    if (tc_thread() == 0)
        TC_BUFFER_AT(tc_surf_span, spans)[tc_group_x()] = tc_surf_selected_span(&selection);
}

/* Each image takes its own of `spans`, or `span` if there are none. The images of `dst` are packed,
 * aligned and padded to a word, so a thread writes one word wherever the rows end. */
TC_KERNEL(TC_SURF_DEPTH_THREADS)
tc_surf_map_levels(TC_IMAGES_PARAMETERS(src), tc_surf_format format, TC_SPREAD_PARAMETERS(parts),
                   TC_GLOBAL const tc_surf_span *spans, tc_surf_span span,
                   TC_IMAGES_PARAMETERS(dst))
{
    const tc_part part = TC_PART(parts, tc_group_x());
    const tc_view view = TC_VIEW(src, part.image);
    const tc_surf_mapping mapping = tc_surf_mapping_of(spans ? spans[part.image] : span);
    const tc_s64 word = (tc_s64)part.index * TC_SURF_DEPTH_THREADS + tc_thread();
    const int row_values = view.width * format.channels;
    tc_s64 y = word * TC_SURF_VALUES_PER_THREAD / row_values;
    int x = (int)(word * TC_SURF_VALUES_PER_THREAD - y * row_values);
    if (y >= view.height)
        return;
    tc_u32 levels = 0;
    TC_UNROLL
    for (int i = 0; i < TC_SURF_VALUES_PER_THREAD; i++) {
        const float value = tc_surf_value_at(TC_ROW(const tc_u8, src, view, y), x, format.depth);
        levels |= (tc_u32)tc_surf_level(mapping, value) << (8 * i);
        if (++x == row_values) {
            x = 0;
            y += y + 1 < view.height;
        }
    }
    TC_ROW(tc_u32, dst, TC_VIEW(dst, part.image), 0)[word] = levels;
}
