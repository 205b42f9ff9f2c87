/* Compiled once for each type of sum, which is the variant. */
#include "ops/integral/integral_rows.h"

#include "cpu/ahead.h"
#include "ops/integral/integral_grey_rows.h"
#include "ops/integral/integral_lanes.h"

#define MAX_SHUFFLED_CHANNELS TC_MIN(4, LANES)

/* Terms of integers are worked out in 32 bits, which hold every square. */
#define ADD_TERMS_AS(term, T, wide)                                \
    for (size_t i = 0; i < count; i++) {                           \
        const wide value = ((const tc_unaligned_##T *)row)[i];     \
        ((sum *)columns)[i] += (sum)TC_INTEGRAL_TERM(term, value); \
    }
#define ADD_TERMS(T, wide)                     \
    if (job->term == TC_TERM_VALUE) {          \
        ADD_TERMS_AS(TC_TERM_VALUE, T, wide)   \
    } else if (job->term == TC_TERM_SQUARE) {  \
        ADD_TERMS_AS(TC_TERM_SQUARE, T, wide)  \
    } else {                                   \
        ADD_TERMS_AS(TC_TERM_NONZERO, T, wide) \
    }

static void add_terms(const tc_integral_job *job, const void *restrict row, size_t count,
                      void *restrict columns)
{
    switch (job->src.images->type) {
#if defined(TC_VARIANT_f64)
    case TC_F32:
        ADD_TERMS(f32, tc_f64)
        break;
    default:
        ADD_TERMS(f64, tc_f64)
#else
#if defined(TC_VARIANT_u64)
    case TC_U16:
        ADD_TERMS(u16, tc_u32)
        break;
    case TC_S16:
        ADD_TERMS(s16, tc_s32)
        break;
#endif
    default:
        ADD_TERMS(u8, tc_u32)
#endif
    }
}

static void add_sums(const void *restrict from, size_t count, void *restrict to)
{
    for (size_t i = 0; i < count; i++)
        ((sum *)to)[i] += ((const sum *)from)[i];
}

/* Stores the first `count` totals as entries, and returns where the next belong. */
TC_INLINE char *store_entries(char *to, sum_vector totals, size_t count, tc_integral_entry entry)
{
#if defined(TC_VARIANT_u32)
    if (entry == TC_ENTRY_F32)
        totals = (sum_vector)tc_vconvert_f32((tc_vs32)totals);
#else
#if defined(TC_VARIANT_u64)
    if (entry != TC_ENTRY_SUM)
        totals = (sum_vector)tc_vconvert_f64((tc_vs64)totals);
#endif
    if (entry == TC_ENTRY_F32) {
        typedef tc_f32 half_vector __attribute__((vector_size(TC_VECTOR_BYTES / 2)));
        const half_vector floats = __builtin_convertvector((tc_vf64)totals, half_vector);
        if (count == LANES)
            memcpy(to, &floats, sizeof floats);
        else
            memcpy(to, &floats, count * sizeof(tc_f32));
        return to + count * sizeof(tc_f32);
    }
#endif
    if (count == LANES)
        tc_vstore_u8(to, (tc_vu8)totals);
    else
        tc_vstore_first_u8(to, (tc_vu8)totals, count * sizeof(sum));
    return to + count * sizeof(sum);
}

TC_INLINE sum_vector whole_columns(tc_column_sums columns, size_t at, sum_vector within)
{
    return TC_PIXEL_IS_FLOAT ? load_sums((const sum *)columns.above + at) + within : within;
}

TC_INLINE sum_vector load_columns(tc_column_sums columns, size_t at)
{
    return whole_columns(columns, at, load_sums((const sum *)columns.within + at));
}

/* A vector of plain values, as sums. */
TC_INLINE sum_vector load_values(const tc_u8 *from, [[maybe_unused]] tc_type type)
{
#if defined(TC_VARIANT_f64)
    return type == TC_F32 ? tc_vload_f32_as_f64(from) : tc_vload_f64(from);
#elif defined(TC_VARIANT_u64)
    if (type == TC_U8)
        return tc_vload_u8_as_u64(from);
    return type == TC_U16 ? tc_vload_u16_as_u64(from) : (sum_vector)tc_vload_s16_as_s64(from);
#else
    return (sum_vector)tc_vload_u8_as_s32(from);
#endif
}

/* Adds `count` plain values, up to a vector of them, to their columns, and gives those. */
TC_INLINE sum_vector add_values(const tc_u8 *row, ptrdiff_t ahead, tc_type type, size_t at,
                                size_t count, tc_column_sums columns)
{
    const size_t bytes = (size_t)tc_value_bytes(type);
    const tc_vu8 rest =
        count < LANES ? tc_vload_first_u8(row + at * bytes, count * bytes) : (tc_vu8){};
    const sum_vector values =
        load_values(count < LANES ? (const tc_u8 *)&rest : row + at * bytes, type);
    tc_prefetch(row + at * bytes, ahead);
    const sum_vector within = load_sums((sum *)columns.within + at) + values;
    tc_vstore_u8((sum *)columns.within + at, (tc_vu8)within);
    return whole_columns(columns, at, within);
}

/* Adds the row's values, if `adds`, to the columns on the way. */
TC_INLINE void scan_vectors(const tc_u8 *row, ptrdiff_t ahead, tc_type type, bool adds,
                            tc_column_sums columns, char *entries, int channels,
                            tc_integral_entry entry)
{
    sum_vector carry = {};
    const size_t rest = columns.count % LANES, whole = columns.count - rest;
    for (size_t i = 0; i < whole; i += LANES) {
        const sum_vector sums =
            adds ? add_values(row, ahead, type, i, LANES, columns) : load_columns(columns, i);
        const sum_vector own = scan_lanes(sums, channels);
        tc_prefetch(entries, TC_INTEGRAL_OUTPUT_LOOKAHEAD);
        entries = store_entries(entries, carry + own, LANES, entry);
        carry = turn_channels(carry, channels) + last_pixel(own, channels);
    }
    if (rest == 0)
        return;
    const sum_vector sums =
        adds ? add_values(row, ahead, type, whole, rest, columns) : load_columns(columns, whole);
    tc_prefetch(entries, TC_INTEGRAL_OUTPUT_LOOKAHEAD);
    store_entries(entries, carry + scan_lanes(sums, channels), rest, entry);
}

/* Adds the pixel at value i to the totals, whose first vector is apart, and stores them. It stores
 * no more than `room` entries. What lies beyond the pixel, the next overwrites. */
TC_INLINE void scan_pixel(tc_column_sums columns, size_t i, size_t channels, size_t room,
                          sum_vector *first, char *to, tc_integral_entry entry)
{
    sum *totals = columns.pixel_totals;
    *first += load_columns(columns, i);
    to = store_entries(to, *first, TC_MIN(room, LANES), entry);
    for (size_t c = LANES; c < channels; c += LANES) {
        const sum_vector v = load_sums(totals + c) + load_columns(columns, i + c);
        tc_vstore_u8(totals + c, (tc_vu8)v);
        to = store_entries(to, v, room == SIZE_MAX ? LANES : TC_MIN(room - c, LANES), entry);
    }
}

/* For pixels too wide to be worth shuffling: vectors run across the channels. Meanwhile it fetches
 * the source's next row. */
[[gnu::noinline]] static void scan_pixels(const tc_u8 *row, ptrdiff_t stride, tc_type type,
                                          tc_column_sums columns, char *entries, size_t channels,
                                          tc_integral_entry entry)
{
    const size_t pixel_bytes = channels * (entry == TC_ENTRY_F32 ? sizeof(tc_f32) : sizeof(sum));
    const size_t source_bytes = channels * (size_t)tc_value_bytes(type);
    sum_vector first = {};
    for (size_t c = LANES; c < channels; c += LANES)
        tc_vstore_u8((sum *)columns.pixel_totals + c, (tc_vu8)first);
    size_t i = 0;
    for (; i + channels + LANES <= columns.count;
         i += channels, row += source_bytes, entries += pixel_bytes) {
        tc_prefetch(entries, TC_INTEGRAL_OUTPUT_LOOKAHEAD);
        tc_prefetch(row, stride);
        scan_pixel(columns, i, channels, SIZE_MAX, &first, entries, entry);
    }
    for (; i < columns.count; i += channels, entries += pixel_bytes)
        scan_pixel(columns, i, channels, columns.count - i, &first, entries, entry);
}

/* Plain values are added during the scan, so that reading them overlaps writing the entries.
 * `channels` is 0 for pixels that are too wide for scan_vectors. */
TC_INLINE void write_rows_as(const tc_integral_job *job, tc_integral_band band,
                             tc_column_sums columns, tc_type type, int channels)
{
    const tc_integral_entry entry = job->entry;
    const size_t pixel_values = (size_t)(channels ? channels : job->src.images->channels);
    const size_t entry_bytes = entry == TC_ENTRY_F32 ? sizeof(tc_f32) : sizeof(sum);
    const size_t pixel_bytes = pixel_values * entry_bytes;
    const bool adds_in_scan = channels && job->term == TC_TERM_VALUE;
    const size_t count = columns.count;
    const ptrdiff_t ahead = tc_bytes_ahead((ptrdiff_t)count * tc_value_bytes(type), band.src_stride,
                                           TC_INTEGRAL_SOURCE_LOOKAHEAD);
    /* Where rows have no gaps, a row's last vector may run on into the rows that are to come. */
    const bool packed = adds_in_scan && band.src_stride == (int64_t)count * tc_value_bytes(type) &&
                        band.dst_stride == (int64_t)(pixel_bytes + count * entry_bytes);
    for (int64_t y = 0; y < band.rows; y++) {
        const bool runs_on = packed && (size_t)(band.rows - 1 - y) * count >= LANES;
        columns.count = runs_on ? TC_ROUND_UP(count, LANES) : count;
        const tc_u8 *row = band.src + y * band.src_stride;
        char *entries = band.dst + y * band.dst_stride;
        if (entry == TC_ENTRY_F32)
            memset(entries, 0, pixel_values * sizeof(tc_f32));
        else
            memset(entries, 0, pixel_values * sizeof(sum));
        if (!adds_in_scan)
            add_terms(job, row, columns.count, columns.within);
        if (channels)
            scan_vectors(row, ahead, type, adds_in_scan, columns, entries + pixel_bytes, channels,
                         entry);
        else
            scan_pixels(row, band.src_stride, type, columns, entries + pixel_bytes, pixel_values,
                        entry);
    }
}

TC_INLINE void write_rows_of(const tc_integral_job *job, tc_integral_band band,
                             tc_column_sums columns, tc_type type)
{
    TC_UNROLL
    for (int channels = 1; channels <= MAX_SHUFFLED_CHANNELS; channels++)
        if (job->src.images->channels == channels)
            write_rows_as(job, band, columns, type, channels);
}

/* Only the first row is made from the columns. */
static void write_grey_band(const tc_integral_job *job, tc_integral_band band,
                            tc_column_sums columns)
{
    tc_integral_band top = band;
    top.rows = 1;
    write_rows_as(job, top, columns, TC_U8, 1);
    write_grey_rows(band, columns.count);
}

static void write_rows(const tc_integral_job *job, tc_integral_band band, tc_column_sums columns)
{
    const tc_type type = job->src.images->type;
    if (has_grey_rows(job))
        write_grey_band(job, band, columns);
    else if (job->src.images->channels > MAX_SHUFFLED_CHANNELS)
        write_rows_as(job, band, columns, type, 0);
    else if (TC_PIXEL_IS_FLOAT && type == TC_F32)
        write_rows_of(job, band, columns, TC_F32);
    else if (TC_PIXEL_IS_FLOAT)
        write_rows_of(job, band, columns, TC_F64);
    else if (TC_PIXEL_BYTES == 8 && type == TC_U16)
        write_rows_of(job, band, columns, TC_U16);
    else if (TC_PIXEL_BYTES == 8 && type == TC_S16)
        write_rows_of(job, band, columns, TC_S16);
    else
        write_rows_of(job, band, columns, TC_U8);
}

const tc_integral_loops TC_ISA_NAME(TC_PASTE(tc_integral_loops_, TC_PIXEL)) = {add_terms, add_sums,
                                                                               write_rows};
