/* Compiled once for each type of sum, which is the variant. */
#include "ops/integral/integral_rows.h"

#include "core/pixel.h"
#include "cpu/shuffle.h"

typedef tc_pixel sum;
typedef TC_PASTE(tc_v, TC_PIXEL) sum_vector;
#define LANES (TC_VECTOR_BYTES / TC_PIXEL_BYTES)
#define WORDS_PER_SUM (TC_PIXEL_BYTES / 4)
#define OUTPUT_LOOKAHEAD_BYTES 2048
#define load_sums TC_PASTE(tc_vload_, TC_PIXEL)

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

/* Each lane plus the earlier lanes of its channel. */
TC_INLINE sum_vector scan_lanes(sum_vector v, int channels)
{
    const tc_vs32 word = tc_viota_s32();
    const int pixel_words = channels * WORDS_PER_SUM;
    TC_UNROLL
    for (int step = 0; step < 4; step++) {
        const int reach = pixel_words << step;
        if (reach >= TC_LANES_32)
            break;
        /* If pixels allow, runs of lanes are joined in pairs, which needs the fewest far moves. */
        const bool in_pairs = LANES % channels == 0;
        const tc_vs32 moved = in_pairs ? (word & reach) != 0 : word >= reach;
        const tc_vs32 from =
            in_pairs ? (word & -reach) - pixel_words + word % pixel_words : word - reach;
        const tc_vs32 within = tc_vselect_s32(moved, from, word);
        v += (sum_vector)(tc_vshuffle_u32((tc_vu32)v, (tc_vu32)v, within) & (tc_vu32)moved);
    }
    return v;
}

/* For each lane of the next vector, the last lane of this one that has its channel. */
TC_INLINE sum_vector last_pixel(sum_vector v, int channels)
{
    const int pixel_words = channels * WORDS_PER_SUM;
    const tc_vs32 from = tc_viota_s32() % pixel_words + (TC_LANES_32 - pixel_words);
    return (sum_vector)tc_vshuffle_u32((tc_vu32)v, (tc_vu32)v, from);
}

/* The same for a vector that repeats one pixel, which takes only a quick move within four lanes. */
TC_INLINE sum_vector turn_channels(sum_vector v, int channels)
{
    if (LANES % channels == 0)
        return v;
    const tc_vs32 word = tc_viota_s32(), lane = word / WORDS_PER_SUM;
    const tc_vs32 from = (lane & ~3) + ((lane & 3) + LANES) % channels;
    return (sum_vector)tc_vshuffle_u32((tc_vu32)v, (tc_vu32)v,
                                       from * WORDS_PER_SUM + word % WORDS_PER_SUM);
}

TC_INLINE sum_vector load_columns(tc_column_sums columns, size_t at)
{
    const sum_vector within = load_sums((const sum *)columns.within + at);
    return TC_PIXEL_IS_FLOAT ? load_sums((const sum *)columns.above + at) + within : within;
}

/* Adds `bytes`, if there are any, to the whole vectors of columns on the way. */
TC_INLINE void scan_vectors(const tc_u8 *bytes, tc_column_sums columns, char *entries, int channels,
                            tc_integral_entry entry)
{
    sum_vector carry = {0};
    size_t i = 0;
    for (; i + LANES <= columns.count; i += LANES) {
        sum_vector own = load_columns(columns, i);
        if (TC_PIXEL_BYTES == 4 && bytes) {
            own += (sum_vector)tc_vload_u8_as_s32(bytes + i);
            tc_vstore_u8((sum *)columns.within + i, (tc_vu8)own);
        }
        own = scan_lanes(own, channels);
        tc_prefetch(entries, OUTPUT_LOOKAHEAD_BYTES);
        entries = store_entries(entries, carry + own, LANES, entry);
        carry = turn_channels(carry, channels) + last_pixel(own, channels);
    }
    if (i < columns.count)
        store_entries(entries, carry + scan_lanes(load_columns(columns, i), channels),
                      columns.count - i, entry);
}

/* For pixels too wide to be worth shuffling: vectors run across the channels. */
static void scan_pixels(tc_column_sums columns, char *entries, size_t channels,
                        tc_integral_entry entry)
{
    for (size_t i = 0; i < columns.count; i += channels)
        for (size_t c = 0; c < channels; c += LANES) {
            sum *totals = (sum *)columns.pixel_totals + c;
            sum_vector v = load_columns(columns, i + c);
            if (i > 0)
                v += load_sums(totals);
            tc_vstore_u8(totals, (tc_vu8)v);
            entries = store_entries(entries, v, TC_MIN(channels - c, LANES), entry);
        }
}

/* Plain bytes are added during the scan, so that reading them overlaps writing the entries.
 * `channels` is 0 for pixels that are too wide for scan_vectors. */
TC_INLINE void write_rows_as(const tc_integral_job *job, tc_integral_band band,
                             tc_column_sums columns, int channels)
{
    const tc_integral_entry entry = job->entry;
    const size_t pixel_values = (size_t)(channels ? channels : job->src.images->channels);
    const size_t pixel_bytes =
        pixel_values * (entry == TC_ENTRY_F32 ? sizeof(tc_f32) : sizeof(sum));
    const bool adds_in_scan = TC_PIXEL_BYTES == 4 && channels && job->term == TC_TERM_VALUE;
    const size_t in_scan = adds_in_scan ? columns.count / LANES * LANES : 0;
    for (int64_t y = 0; y < band.rows; y++) {
        const tc_u8 *row = band.src + y * band.src_stride;
        char *entries = band.dst + y * band.dst_stride;
        if (entry == TC_ENTRY_F32)
            memset(entries, 0, pixel_values * sizeof(tc_f32));
        else
            memset(entries, 0, pixel_values * sizeof(sum));
        if (in_scan < columns.count)
            add_terms(job, row + in_scan, columns.count - in_scan, (sum *)columns.within + in_scan);
        if (channels)
            scan_vectors(adds_in_scan ? row : NULL, columns, entries + pixel_bytes, channels,
                         entry);
        else
            scan_pixels(columns, entries + pixel_bytes, pixel_values, entry);
    }
}

static void write_rows(const tc_integral_job *job, tc_integral_band band, tc_column_sums columns)
{
    const int channels = job->src.images->channels;
    if (channels > TC_MIN(4, LANES))
        write_rows_as(job, band, columns, 0);
    else if (channels == 1)
        write_rows_as(job, band, columns, 1);
    else if (channels == 2)
        write_rows_as(job, band, columns, 2);
    else if (channels == 3)
        write_rows_as(job, band, columns, 3);
    else
        write_rows_as(job, band, columns, 4);
}

const tc_integral_loops TC_ISA_NAME(TC_PASTE(tc_integral_loops_, TC_PIXEL)) = {add_terms, add_sums,
                                                                               write_rows};
