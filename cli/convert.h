/* Changes of channels and depth. Each replaces a picture's pixels, unless they suit it already. */
#ifndef CLI_CONVERT_H
#define CLI_CONVERT_H

#include "picture.h"

/* A pipeline that turns CMYK and Lab into RGB, and leaves all else. Returns as libvips does. */
int as_grey_or_rgb(VipsImage *in, VipsImage **out);

/* Rounds to the nearest, and clips. */
bool convert_type(picture *p, tc_type type, GError **error);

bool drop_alpha(picture *p, GError **error);

/* To f64 from the types that not every operation takes. */
bool widen_rare_types(picture *p, GError **error);

/* These drop alpha too. Colour becomes grey by OpenCV's weights. */
bool convert_to_grey(picture *p, GError **error);
bool convert_to_mask(picture *p, GError **error);

/* Grey or RGB of 8 bits, without alpha. White is the top of the narrowest usual range (0..1 for
 * floats; 8, 10, 12, 14 or 16 bits) that holds the values. */
bool convert_to_8_bits(picture *p, GError **error);

/* The least and greatest value, skipping NaN. */
bool find_extremes(const tc_image *image, tc_extremes *extremes, GError **error);

bool find_alpha_extremes(const picture *p, tc_extremes *extremes, GError **error);

/* Whether a picture such as a mask has the size of the input. */
bool check_same_size(const picture *input, const picture *other, const char *what, GError **error);

#endif
