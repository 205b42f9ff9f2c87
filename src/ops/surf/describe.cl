/* Describes keypoints from every sample of their windows. Groups take work from a common queue:
 * small windows whole, and large ones in pieces, which a second kernel finishes. */
#include "ops/surf/patch.cl"

/* Piece `number` of a window. The last bands of its class's cut may be empty. */
TC_INLINE piece piece_of(tc_surf_cut cut, int side, int number)
{
    const int height = tc_surf_cells_in_band(cut.rows, side), width = TC_SURF_PATCH / cut.strips;
    const int top = TC_MIN(number / cut.strips * height, TC_SURF_PATCH);
    const int left = number % cut.strips * width;
    const piece cells = {top, TC_MIN(top + height, TC_SURF_PATCH), left, left + width};
    return cells;
}

TC_INLINE void store_piece(TC_LOCAL const tc_u8 *from, piece cells, TC_GLOBAL tc_u8 *to)
{
    const int column = cells.left + tc_thread();
    for (int row = cells.top; row < cells.bottom && column < cells.right; row++)
        to[row * TC_SURF_PATCH + column] = from[row * TC_SURF_PATCH_PITCH + tc_thread()];
}

/* Each block has two threads, which store half of its values each. */
TC_INLINE void store_descriptor(tc_exchange exchange, TC_LOCAL const tc_u8 *patch, bool is_wanted,
                                bool extended, TC_GLOBAL float *descriptors, tc_u32 slot)
{
    tc_surf_block block = {{0}};
    if (is_wanted)
        block = extended ? tc_surf_sum_block(patch, tc_thread() / 2, true)
                         : tc_surf_sum_block(patch, tc_thread() / 2, false);
    const float factor =
        tc_surf_normaliser(tc_warp_sum_f32(exchange, tc_surf_block_squares(&block)) / 2);
    const int values = tc_surf_descriptor_length(extended) / TC_SURF_DESCRIBE_THREADS;
    TC_GLOBAL float *to =
        descriptors + ((tc_u64)slot * TC_SURF_DESCRIBE_THREADS + tc_thread()) * values;
    TC_UNROLL
    for (int i = 0; i < 4; i++) {
        const float second_half = extended ? block.values[i + 4] : block.values[i + 2];
        if (is_wanted && i < values)
            to[i] = (tc_thread() % 2 ? second_half : block.values[i]) * factor;
    }
    tc_warp_barrier();
}

/* Pieces are numbered through the lists of errands, from the largest class down. */
typedef struct assignment {
    int window_class; /* -1 if the pieces have run out */
    tc_surf_cut cut;
    tc_u32 number; /* among the pieces of that class */
} assignment;

/* The first `dealt` groups start with the pieces of their own numbers; the rest are queued for. */
TC_INLINE tc_u32 take_piece(tc_exchange exchange, TC_GLOBAL tc_surf_tally *tally, tc_u32 dealt,
                            bool is_dealt)
{
    const tc_u32 taken =
        tc_thread() == 0 && !is_dealt ? tc_atomic_add(&tally->pieces_taken, 1u) : 0;
    const tc_u32 queued = dealt + tc_warp_sum_u32(exchange, taken);
    return is_dealt ? tc_group_x() : queued;
}

TC_INLINE assignment find_piece(tc_u32 taken, TC_GLOBAL const tc_surf_tally *tally,
                                const tc_surf_cuts *cuts)
{
    assignment next = {TC_SURF_WINDOW_CLASSES - 1, cuts->of_class[TC_SURF_WINDOW_CLASSES - 1],
                       taken};
    TC_UNROLL
    for (int number = TC_SURF_WINDOW_CLASSES - 1; number >= 0; number--) {
        const tc_surf_cut cut = cuts->of_class[number];
        const tc_u32 pieces = cut.bands * cut.strips * tally->errands[number];
        if (next.window_class == number && next.number >= pieces) {
            next.window_class--;
            next.cut = cuts->of_class[TC_MAX(number - 1, 0)];
            next.number -= pieces;
        }
    }
    return next;
}

TC_KERNEL_FITTING(TC_SURF_DESCRIBE_THREADS, TC_SURF_DESCRIBE_GROUPS)
tc_surf_describe(TC_IMAGES_PARAMETERS(tables), TC_GLOBAL tc_surf_tally *tally,
                 TC_GLOBAL const tc_surf_found *found, TC_GLOBAL const tc_surf_errand *errands,
                 tc_u32 capacity, tc_surf_cuts cuts, tc_u32 upright, tc_u32 extended,
                 tc_u32 quick_fp64, tc_u32 dealt, TC_GLOBAL tc_surf_patch *patches,
                 TC_BUFFER_PARAMETERS(descriptors))
{
    TC_SHARED window_memory shared;
    TC_EXCHANGE(exchange, TC_SURF_DESCRIBE_THREADS);
    tc_await_previous_kernel();
    TC_LOCAL window_memory *memory = (TC_LOCAL window_memory *)tc_uniform_address(&shared);
    tc_u32 taken = take_piece(exchange, tally, dealt, (tc_u32)tc_group_x() < dealt);
    for (;; taken = take_piece(exchange, tally, dealt, false)) {
        const assignment next = find_piece(taken, tally, &cuts);
        if (next.window_class < 0)
            return;
        const bool is_whole = next.window_class < TC_SURF_WHOLE_CLASSES;
        const tc_u32 pieces = next.cut.bands * next.cut.strips;
        const tc_u32 index = is_whole ? next.number : next.number / pieces;
        const tc_surf_errand errand = errands[(tc_u64)next.window_class * capacity + index];
        const tc_surf_table table = TC_SURF_TABLE(tables, found[errand.found].image);
        tc_surf_frame frame = tc_surf_frame_of(found[errand.found].point, table, upright);
        frame.side = tc_uniform(frame.side);
        const piece all = {0, TC_SURF_PATCH, 0, TC_SURF_PATCH};
        const piece cells =
            is_whole ? all : piece_of(next.cut, frame.side, (int)(next.number - index * pieces));
        make_piece(memory, exchange, table, frame, cells, quick_fp64);
        if (!is_whole)
            store_piece(patch_in(memory), cells, patches[errand.target].cells);
        store_descriptor(exchange, patch_in(memory), is_whole, extended,
                         TC_BUFFER_AT(float, descriptors), errand.target);
    }
}

/* A group for each large window, whose pieces are now all there. */
TC_KERNEL(TC_SURF_DESCRIBE_THREADS)
tc_surf_describe_patches(TC_GLOBAL const tc_surf_tally *tally,
                         TC_GLOBAL const tc_surf_patch *patches, tc_u32 extended,
                         TC_BUFFER_PARAMETERS(descriptors))
{
    TC_SHARED tc_u8 patch[TC_SURF_PATCH * TC_SURF_PATCH_PITCH];
    TC_EXCHANGE(exchange, TC_SURF_DESCRIBE_THREADS);
    tc_await_previous_kernel();
    for (tc_u32 index = tc_group_x(); index < tally->patches; index += tc_groups_x()) {
        const int column = TC_MIN(tc_thread(), TC_SURF_PATCH - 1);
        TC_UNROLL
        for (int row = 0; row < TC_SURF_PATCH; row++)
            patch[row * TC_SURF_PATCH_PITCH + tc_thread()] =
                patches[index].cells[row * TC_SURF_PATCH + column];
        tc_warp_barrier();
        store_descriptor(exchange, patch, true, extended, TC_BUFFER_AT(float, descriptors),
                         patches[index].slot);
    }
}
