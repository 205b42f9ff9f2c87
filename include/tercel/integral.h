/* Integral images: tables from which four entries give the sum over any rectangle. */
#ifndef TERCEL_INTEGRAL_H
#define TERCEL_INTEGRAL_H

#include <tercel/context.h>
#include <tercel/image.h>

TC_BEGIN_DECLS

typedef struct tc_integral_options {
    /** Allow s32 and u32 tables whose entries may not fit. They are then kept modulo 2^32, so a
     * rectangle's sum is still right, in unsigned arithmetic, while it is below 2^32. */
    bool wrap;
    /** Count every non-zero value as 1. */
    bool binary;
} tc_integral_options;

/** Sums of the values, with no wrapping. */
static inline tc_integral_options tc_integral_defaults(void)
{
    const tc_integral_options options = {false, false};
    return options;
}

/** The usual type for an image's sums, which cannot wrap.
 *
 * It is s32 for a u8 image of up to 8,421,504 pixels, s64 for a larger one, and otherwise f64. */
TC_API tc_type tc_integral_type(const tc_image *src);

/** Set sums(X, Y) to the sum of src(x, y) over x < X and y < Y, for each channel.
 *
 * The tables have src's channels, and one more row and column than src: their first, which are
 * zero. They are f32 or f64; or s64 for an integer image; or s32 or u32 for a u8 image. Integers
 * are summed exactly and floats in f64, and each entry is then rounded to the table's type.
 *
 * @param src      u8, u16, s16, f32 or f64, with any number of channels.
 * @param options  NULL for the defaults.
 * @param sums     NULL if only the squares are wanted.
 * @param squares  The same table for src(x, y)^2, or NULL.
 * @return TC_OK; TC_ERR_ARGUMENT if a table has another size or overlaps src; TC_ERR_TYPE if a
 *         table's type could overflow for an image of this size and type, or if src holds floats
 *         and the device has no fp64; TC_ERR_LIMIT if exact sums could pass 2^63. */
TC_API tc_status tc_integral(tc_context *ctx, const tc_image *src,
                             const tc_integral_options *options, const tc_image *sums,
                             const tc_image *squares);

/** tc_integral for each image of a batch. A batch of none leaves `sums` or `squares` out. */
TC_API tc_status tc_integral_batch(tc_context *ctx, tc_batch src,
                                   const tc_integral_options *options, tc_batch sums,
                                   tc_batch squares);

TC_END_DECLS

#endif
