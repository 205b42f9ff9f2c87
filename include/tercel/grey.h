/* Colour to grey. */
#ifndef TERCEL_GREY_H
#define TERCEL_GREY_H

#include <tercel/context.h>
#include <tercel/image.h>

TC_BEGIN_DECLS

/** Convert a colour image to grey, as OpenCV's cvtColor does.
 *
 * Integers give (3735 B + 19235 G + 9798 R + 16384) >> 15, and floats 0.114 B + 0.587 G + 0.299 R.
 * All back ends return the same bits.
 *
 * @param src  u8, u16 or f32, with three channels, or four of which the last is ignored.
 * @param dst  One channel, of src's size and type.
 * @return TC_OK; TC_ERR_TYPE for another type or channel count; TC_ERR_ARGUMENT if dst does not fit
 *         src or overlaps it. */
TC_API tc_status tc_grey(tc_context *ctx, const tc_image *src, tc_channel_order order,
                         const tc_image *dst);

/** tc_grey for each image of a batch, in one launch. */
TC_API tc_status tc_grey_batch(tc_context *ctx, tc_batch src, tc_channel_order order, tc_batch dst);

TC_END_DECLS

#endif
