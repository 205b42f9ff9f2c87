/* Compiled once for each type of sum, which is the variant. */
#include "ops/integral/integral_rows.h"

#include "core/pixel.h"
#include "cpu/shuffle.h"

typedef tc_pixel sum;
typedef TC_PASTE(tc_v, TC_PIXEL) sum_vector;
#define LANES (TC_VECTOR_BYTES / TC_PIXEL_BYTES)
#define WORDS_PER_SUM (TC_PIXEL_BYTES / 4)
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
    TC_UNROLL
    for (int step = 0; step < 4; step++) {
        const int reach = channels << step;
        const tc_vs32 from = tc_viota_s32() + (LANES - reach) * WORDS_PER_SUM;
        if (reach < LANES)
            v += (sum_vector)tc_vshuffle_u32((tc_vu32){0}, (tc_vu32)v, from);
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

TC_INLINE void scan_vectors(const sum *above, const sum *columns, size_t count, char *entries,
                            int channels, tc_integral_entry entry)
{
    sum_vector carry = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const sum_vector own = scan_lanes(load_sums(above + i) + load_sums(columns + i), channels);
        entries = store_entries(entries, carry + own, LANES, entry);
        /* Where lanes keep their channels, the next vector need not wait for a shuffle. */
        carry = LANES % channels ? last_pixel(carry + own, channels)
                                 : carry + last_pixel(own, channels);
    }
    const sum_vector own = scan_lanes(load_sums(above + i) + load_sums(columns + i), channels);
    store_entries(entries, carry + own, count - i, entry);
}

/* For pixels too wide to be worth shuffling: vectors run across the channels. */
static void scan_pixels(const sum *above, const sum *columns, size_t count, sum *totals,
                        char *entries, size_t channels, tc_integral_entry entry)
{
    for (size_t i = 0; i < count; i += channels)
        for (size_t c = 0; c < channels; c += LANES) {
            sum_vector v = load_sums(above + i + c) + load_sums(columns + i + c);
            if (i > 0)
                v += load_sums(totals + c);
            tc_vstore_u8(totals + c, (tc_vu8)v);
            entries = store_entries(entries, v, TC_MIN(channels - c, LANES), entry);
        }
}

static void scan(const tc_integral_job *job, const void *above, const void *columns, size_t count,
                 void *totals, void *entries)
{
    const int channels = job->src.images->channels;
    if (channels > TC_MIN(4, LANES))
        scan_pixels(above, columns, count, totals, entries, (size_t)channels, job->entry);
    else if (channels == 1)
        scan_vectors(above, columns, count, entries, 1, job->entry);
    else if (channels == 2)
        scan_vectors(above, columns, count, entries, 2, job->entry);
    else if (channels == 3)
        scan_vectors(above, columns, count, entries, 3, job->entry);
    else
        scan_vectors(above, columns, count, entries, 4, job->entry);
}

const tc_integral_loops TC_ISA_NAME(TC_PASTE(tc_integral_loops_, TC_PIXEL)) = {add_terms, add_sums,
                                                                               scan};
