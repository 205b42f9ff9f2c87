/* The checks of SURF's arguments that several of its calls make. */
#ifndef TC_OPS_SURF_CHECKS_H
#define TC_OPS_SURF_CHECKS_H

#include <tercel/surf.h>

tc_status tc_surf_check_images(tc_batch images);
tc_status tc_surf_check_options(const tc_surf_options *options);

/* Whether no filter of a search of these checked images is past TC_SURF_MAX_SIZE. */
tc_status tc_surf_check_filters(tc_batch images, const tc_surf_options *options);

/* Whether one call may have so many keypoints. */
tc_status tc_surf_check_total(size_t keypoints);

/* The pointers of a call on one image. It leaves `features` empty. */
tc_status tc_surf_check_one(const tc_image *image, tc_features *features);

typedef struct tc_surf_output {
    const char *name;
    tc_buffer buffer;
    size_t bytes;
} tc_surf_output;

/* Whether those that have any bytes are there, and overlap neither each other nor an input. */
tc_status tc_surf_check_outputs(const tc_surf_output *outputs, size_t count, tc_batch images,
                                tc_batch masks);

#endif
