/* The checks of SURF's arguments that several of its calls make. */
#ifndef TC_OPS_SURF_CHECKS_H
#define TC_OPS_SURF_CHECKS_H

#include <tercel/surf.h>

tc_status tc_surf_check_images(tc_batch images);
tc_status tc_surf_check_options(const tc_surf_options *options);

/* Whether no filter of a search of these checked images is past TC_SURF_MAX_SIZE. */
tc_status tc_surf_check_filters(tc_batch images, const tc_surf_options *options);

#endif
