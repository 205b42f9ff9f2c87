/* Integral images in three launches: each tile sums itself onto its edges; the edges are added up
 * across tiles; and each tile writes its entries, starting from its edges. An image of one tile
 * needs only the last.
 *
 * Within a block, each lane sums a column on its way into shared memory, then scans a row there,
 * then stores a column. So no values are shuffled, and loads and stores are contiguous whatever
 * the rows' alignment. */
#include "core/parts.h"
#include "core/pixel.h"
#include "gpu/dialect.h"
#include "ops/integral/integral_math.h"
#include "ops/integral/integral_plan.h"

/* A term of an integer fits 32 bits, even squared. */
#if TC_PIXEL_IS_FLOAT
#define SUM f64
#define SUM_BYTES 8
typedef tc_f64 term;
typedef tc_f64 signed_sum;
#elif defined(TC_VARIANT_narrow)
#define SUM u32
#define SUM_BYTES 4
typedef tc_u32 term;
typedef tc_s32 signed_sum;
#else
#define SUM u64
#define SUM_BYTES 8
#if TC_PIXEL_IS_SIGNED
typedef tc_s32 term;
#else
typedef tc_u32 term;
#endif
typedef tc_s64 signed_sum;
#endif
typedef TC_PASTE(tc_, SUM) sum;

#define SIDE TC_BLOCK_SIDE
#define PITCH (SIDE + 1) /* so that neither rows nor columns share a bank */
#define WARPS TC_TILES_PER_GROUP(TC_PTX, SUM_BYTES)
#define THREADS (WARPS * TC_WARP)
#define EDGE_LOADS 32

#define PARAMETERS                                                                                 \
    TC_IMAGES_PARAMETERS(src), tc_integral_plan plan, TC_GLOBAL const tc_integral_tiling *tilings, \
        TC_GLOBAL sum *edges, TC_SPREAD_PARAMETERS(spread)

typedef struct tile {
    tc_integral_tiling tiling;
    int strip, band;
    int x, y, width, height;
    int channels, first_channel;
    int block_channels;       /* lanes for each pixel */
    int block_width;          /* in pixels */
    int lane_pixel;           /* SIDE if the lane has no value */
    int lane_channel;         /* of the image */
    TC_GLOBAL sum *top_edge;  /* the band's, by value of a row */
    TC_GLOBAL sum *side_edge; /* the strip's, by row and channel */
} tile;

TC_INLINE tc_integral_tiling tiling_of(tc_integral_plan plan,
                                       TC_GLOBAL const tc_integral_tiling *tilings, int image)
{
    if (plan.listed)
        return tilings[image];
    plan.first.first_edge = image * plan.edges_per_image;
    return plan.first;
}

TC_INLINE tile find_tile(tc_integral_tiling tiling, tc_view src, int channels, tc_u32 index,
                         TC_GLOBAL sum *edges)
{
    tile t;
    const tc_u32 line = index / tiling.strips, slice = line / tiling.bands;
    t.tiling = tiling;
    t.strip = index - line * tiling.strips;
    t.band = line - slice * tiling.bands;
    t.x = t.strip * tiling.tile_width;
    t.y = t.band * tiling.tile_height;
    t.width = TC_MIN(tiling.tile_width, src.width - t.x);
    t.height = TC_MIN(tiling.tile_height, src.height - t.y);

    t.channels = channels;
    t.first_channel = slice * TC_BLOCK_CHANNELS;
    t.block_channels = TC_MIN(channels, TC_BLOCK_CHANNELS);
    t.block_width = SIDE / t.block_channels;
    t.lane_pixel = tc_lane() / t.block_channels;
    t.lane_channel = t.first_channel + tc_lane() % t.block_channels;
    if (t.lane_channel >= channels || t.lane_pixel >= t.block_width)
        t.lane_pixel = SIDE;

    edges += tiling.first_edge;
    t.top_edge = edges + (tc_s64)t.band * src.width * channels;
    t.side_edge =
        edges + ((tc_s64)tiling.bands * src.width + (tc_s64)t.strip * src.height) * channels;
    return t;
}

/* Fills the lane's column of the block with running sums, and returns the last. */
TC_INLINE sum sum_column(TC_GLOBAL const tc_u8 *at, tc_s64 stride, int rows, int kind, sum total,
                         TC_LOCAL sum *column)
{
    term terms[SIDE];
    TC_UNROLL
    for (int r = 0; r < SIDE; r++, at += stride)
        terms[r] = r < rows ? *(TC_GLOBAL const tc_pixel *)at : 0;
    if (kind != TC_TERM_VALUE) {
        TC_UNROLL
        for (int r = 0; r < SIDE; r++)
            terms[r] = TC_INTEGRAL_TERM(kind, terms[r]);
    }
    TC_UNROLL
    for (int r = 0; r < SIDE; r++) {
        total += terms[r];
        column[r * PITCH] = total;
    }
    return total;
}

TC_INLINE void scan_pixels(TC_LOCAL sum *row, sum *totals, int channels, bool keep)
{
    TC_UNROLL
    for (int i = 0; i < SIDE / channels * channels; i++) {
        totals[i % channels] += row[i];
        if (keep)
            row[i] = totals[i % channels];
    }
}

/* Adds the lane's row of the block to `totals`, and may keep the running totals in its place. */
TC_INLINE void scan_row(TC_LOCAL sum *row, sum *totals, int channels, bool keep)
{
    if (channels == 1)
        scan_pixels(row, totals, 1, keep);
    else if (channels == 2)
        scan_pixels(row, totals, 2, keep);
    else if (channels == 3)
        scan_pixels(row, totals, 3, keep);
    else
        scan_pixels(row, totals, 4, keep);
}

/* Sums the columns of the block at (x, y) within the tile, going on from the top edge if `resumes`,
 * and leaving their totals there if `hands_on`. Returns the lane's value in a row, or -1. */
TC_INLINE int load_block(const tile *t, TC_GLOBAL const tc_u8 *src_base, tc_view src, int kind,
                         tc_u32 x, tc_u32 y, bool resumes, bool hands_on, TC_LOCAL sum *block)
{
    const bool inside = t->lane_pixel < TC_MIN(SIDE, t->width - (int)x);
    const int value = inside ? (t->x + (int)x + t->lane_pixel) * t->channels + t->lane_channel : -1;
    TC_GLOBAL const tc_pixel *top = TC_ROW(const tc_pixel, src, src, (tc_s64)t->y + y) + value;
    const sum above = inside && resumes ? t->top_edge[value] : 0;
    tc_warp_barrier();
    const sum total = sum_column((TC_GLOBAL const tc_u8 *)top, src.stride,
                                 inside ? t->height - (int)y : 0, kind, above, block + tc_lane());
    if (inside && hands_on)
        t->top_edge[value] = total;
    tc_warp_barrier();
    return value;
}

TC_INLINE TC_GLOBAL sum *side_edge_at(const tile *t, tc_s64 row)
{
    return t->side_edge + row * t->channels + t->first_channel;
}

/* Leaves on the edges the tile's column sums, and its own integral down its right side. */
TC_KERNEL_FITTING(THREADS, TC_TILE_GROUPS_PER_UNIT)
tc_integral_sum_tiles(PARAMETERS)
{
    TC_SHARED sum blocks[WARPS * SIDE * PITCH];
    TC_LOCAL sum *block = blocks + tc_warp() * SIDE * PITCH;
    const int number = tc_group_x() * WARPS + tc_warp();
    tc_await_previous_kernel();
    if (WARPS > 1 && number >= spread_parts.count)
        return;
    const tc_part part = TC_PART(spread, number);
    const tc_view src = TC_VIEW(src, part.image);
    const tile t =
        find_tile(tiling_of(plan, tilings, part.image), src, plan.channels, part.index, edges);
    const tc_u32 height = t.tiling.strips * t.tiling.bands > 1 ? t.height : 0;

    for (tc_u32 y = 0; y < height; y += SIDE) {
        sum totals[TC_BLOCK_CHANNELS] = {0};
        for (tc_u32 x = 0; x < (tc_u32)t.width; x += t.block_width) {
            load_block(&t, src_base, src, plan.term, x, y, y > 0, true, block);
            scan_row(block + tc_lane() * PITCH, totals, t.block_channels, false);
        }
        TC_UNROLL
        for (int c = 0; c < TC_BLOCK_CHANNELS; c++)
            if (y + tc_lane() < height && c < t.channels - t.first_channel)
                side_edge_at(&t, t.y + y + tc_lane())[c] = totals[c];
    }
}

/* Replaces each edge with the sum of those above it, or to its left. */
TC_KERNEL(TC_EDGE_THREADS) tc_integral_scan_edges(PARAMETERS)
{
    tc_await_previous_kernel();
    const tc_part part = TC_PART(spread, tc_group_x());
    const tc_view src = TC_VIEW(src, part.image);
    const tc_integral_tiling tiling = tiling_of(plan, tilings, part.image);
    const tc_s64 top_values = (tc_s64)src.width * plan.channels;
    const tc_s64 side_values = (tc_s64)src.height * plan.channels;
    const tc_s64 line = (tc_s64)part.index * TC_EDGE_THREADS + tc_thread();
    if (line >= top_values + side_values)
        return;
    const bool on_top = line < top_values;
    const tc_s64 step = on_top ? top_values : side_values;
    TC_GLOBAL sum *at =
        edges + tiling.first_edge + line + (on_top ? 0 : (tiling.bands - 1) * top_values);

    sum total = 0;
    for (int left = on_top ? tiling.bands : tiling.strips; left > 0; left -= EDGE_LOADS) {
        sum own[EDGE_LOADS];
        TC_UNROLL
        for (int i = 0; i < EDGE_LOADS; i++)
            own[i] = i < left ? at[i * step] : 0;
        TC_UNROLL
        for (int i = 0; i < EDGE_LOADS; i++, at += step) {
            if (i < left)
                *at = total;
            total += own[i];
        }
    }
}

/* Each channel's sum over all tiles above and to the left, added up through the block. */
TC_INLINE void sum_corner(const tile *t, TC_LOCAL sum *block, sum *corner)
{
    const int bands = t->strip > 0 && t->lane_pixel < SIDE ? t->band : 0;
    sum total = 0;
    for (int band = t->lane_pixel; band < bands; band += t->block_width)
        total += side_edge_at(t, (tc_s64)(band + 1) * t->tiling.tile_height -
                                     1)[t->lane_channel - t->first_channel];
    block[tc_lane()] = total;
    tc_warp_barrier();
    scan_row(block, corner, t->block_channels, false);
}

#define STORE_COLUMN(T, convert)                             \
    TC_UNROLL                                                \
    for (int r = 0; r < SIDE; r++, at += stride) {           \
        if (r < rows)                                        \
            *(TC_GLOBAL T *)at = convert(column[r * PITCH]); \
    }
#define AS_F32(total) ((tc_f32)(signed_sum)(total))

TC_INLINE void store_column(TC_LOCAL const sum *column, int rows, int entry, TC_GLOBAL tc_u8 *at,
                            tc_s64 stride)
{
    if (entry == TC_ENTRY_SUM) {
        STORE_COLUMN(sum, (sum))
    } else if (entry == TC_ENTRY_F32) {
        STORE_COLUMN(tc_f32, AS_F32)
    } else {
#if SUM_BYTES == 8 && !TC_PIXEL_IS_FLOAT
        STORE_COLUMN(tc_u64, tc_f64_bits_of_s64)
#endif
    }
}

TC_INLINE void store_zero(TC_GLOBAL tc_u8 *row, tc_s64 value, int entry_bytes)
{
    if (entry_bytes == 4)
        ((TC_GLOBAL tc_u32 *)row)[value] = 0;
    else
        ((TC_GLOBAL tc_u64 *)row)[value] = 0;
}

/* The tile's share of the table's first row and column. */
TC_INLINE void store_zeros(const tile *t, TC_GLOBAL tc_u8 *dst_base, tc_view dst, int entry_bytes)
{
    if (t->band == 0 && t->lane_pixel < SIDE) {
        TC_NO_UNROLL
        for (tc_u32 x = t->lane_pixel; x < (tc_u32)t->width; x += t->block_width)
            store_zero(TC_ROW(tc_u8, dst, dst, 0), (t->x + x + 1) * t->channels + t->lane_channel,
                       entry_bytes);
    }
    if (t->strip == 0 && t->lane_pixel < SIDE) {
        TC_NO_UNROLL
        for (tc_u32 y = t->lane_pixel + (t->band > 0); y <= (tc_u32)t->height; y += t->block_width)
            store_zero(TC_ROW(tc_u8, dst, dst, (tc_s64)t->y + y), t->lane_channel, entry_bytes);
    }
}

TC_KERNEL_FITTING(THREADS, TC_TILE_GROUPS_PER_UNIT)
tc_integral_write_tiles(PARAMETERS, TC_IMAGES_PARAMETERS(dst))
{
    TC_SHARED sum blocks[WARPS * SIDE * PITCH];
    TC_LOCAL sum *block = blocks + tc_warp() * SIDE * PITCH;
    const int number = tc_group_x() * WARPS + tc_warp();
    tc_await_previous_kernel();
    if (WARPS > 1 && number >= spread_parts.count)
        return;
    const tc_part part = TC_PART(spread, number);
    const tc_view src = TC_VIEW(src, part.image), dst = TC_VIEW(dst, part.image);
    const tile t =
        find_tile(tiling_of(plan, tilings, part.image), src, plan.channels, part.index, edges);
    const int entry_bytes = plan.entry == TC_ENTRY_F32 ? 4 : SUM_BYTES;

    sum corner[TC_BLOCK_CHANNELS] = {0};
    sum_corner(&t, block, corner);
    store_zeros(&t, dst_base, dst, entry_bytes);

    for (tc_u32 y = 0; y < (tc_u32)t.height; y += SIDE) {
        const int rows = t.height - (int)y;
        sum totals[TC_BLOCK_CHANNELS];
        TC_UNROLL
        for (int c = 0; c < TC_BLOCK_CHANNELS; c++) {
            const bool has_left =
                t.strip > 0 && tc_lane() < rows && c < t.channels - t.first_channel;
            totals[c] = has_left ? corner[c] + side_edge_at(&t, t.y + y + tc_lane())[c] : 0;
        }
        for (tc_u32 x = 0; x < (tc_u32)t.width; x += t.block_width) {
            const int value = load_block(&t, src_base, src, plan.term, x, y, y > 0 || t.band > 0,
                                         rows > SIDE, block);
            scan_row(block + tc_lane() * PITCH, totals, t.block_channels, true);
            tc_warp_barrier();
            TC_GLOBAL tc_u8 *top = TC_ROW(tc_u8, dst, dst, (tc_s64)t.y + y + 1);
            store_column(block + tc_lane(), value < 0 ? 0 : rows, plan.entry,
                         top + ((tc_s64)value + t.channels) * entry_bytes, dst.stride);
        }
    }
}
