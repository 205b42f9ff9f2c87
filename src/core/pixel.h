/* The pixel type of a file that is compiled once per type: a kernel's variant "u8", or a CPU file
 * with TC_VARIANT_u8 defined. TC_PIXEL is the suffix, as in TC_PASTE(tc_vload_, TC_PIXEL). */
#ifndef TC_CORE_PIXEL_H
#define TC_CORE_PIXEL_H

#include "core/portable.h"

#if defined(TC_VARIANT_u8)
#define TC_PIXEL u8
#define TC_PIXEL_BYTES 1
#elif defined(TC_VARIANT_s8)
#define TC_PIXEL s8
#define TC_PIXEL_BYTES 1
#elif defined(TC_VARIANT_u16)
#define TC_PIXEL u16
#define TC_PIXEL_BYTES 2
#elif defined(TC_VARIANT_s16)
#define TC_PIXEL s16
#define TC_PIXEL_BYTES 2
#elif defined(TC_VARIANT_u32)
#define TC_PIXEL u32
#define TC_PIXEL_BYTES 4
#elif defined(TC_VARIANT_s32)
#define TC_PIXEL s32
#define TC_PIXEL_BYTES 4
#elif defined(TC_VARIANT_f32)
#define TC_PIXEL f32
#define TC_PIXEL_BYTES 4
#elif defined(TC_VARIANT_u64)
#define TC_PIXEL u64
#define TC_PIXEL_BYTES 8
#elif defined(TC_VARIANT_s64)
#define TC_PIXEL s64
#define TC_PIXEL_BYTES 8
#elif defined(TC_VARIANT_f64)
#define TC_PIXEL f64
#define TC_PIXEL_BYTES 8
#else
#error "the variant names no pixel type"
#endif

#if defined(TC_VARIANT_f32) || defined(TC_VARIANT_f64)
#define TC_PIXEL_IS_FLOAT 1
#else
#define TC_PIXEL_IS_FLOAT 0
#endif

#if defined(TC_VARIANT_u8) || defined(TC_VARIANT_u16) || defined(TC_VARIANT_u32) || \
    defined(TC_VARIANT_u64)
#define TC_PIXEL_IS_SIGNED 0
#else
#define TC_PIXEL_IS_SIGNED 1
#endif

typedef TC_PASTE(tc_, TC_PIXEL) tc_pixel;

#endif
