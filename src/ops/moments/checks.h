/* Argument checks that image and label moments share. */
#ifndef TC_OPS_MOMENTS_CHECKS_H
#define TC_OPS_MOMENTS_CHECKS_H

#include "core/image.h"

/* A batch of one-channel images of a type in the set. */
tc_status tc_check_planes(tc_batch batch, unsigned types, const char *name);

/* Whether the moments of a checked batch fit their cells, if weights have that type. */
tc_status tc_check_moment_range(tc_batch batch, tc_type weights, const char *name);

/* The most bits that weights may have, if the moments of an image of this size are to fit. */
int tc_weight_bits(int64_t width, int64_t height);

#endif
