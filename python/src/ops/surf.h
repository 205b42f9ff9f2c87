/* SURF's options as Python arguments, which registration takes too. */
#ifndef TCPY_OPS_SURF_H
#define TCPY_OPS_SURF_H

#include "binding.h"

/* Every function that takes them begins with these parameters. */
#define COMMON                                                                            \
    "image, threshold, octaves, layers, extended, upright, order, limit=None, low=None, " \
    "high=None, "
enum {
    IMAGE,
    THRESHOLD,
    OCTAVES,
    LAYERS,
    EXTENDED,
    UPRIGHT,
    ORDER,
    LIMIT,
    LOW,
    HIGH,
    AFTER_OPTIONS
};

#ifndef TC_WITHOUT_SURF
bool tcpy_read_surf_options(tcpy_call *call, tc_surf_options *options);
#endif

#endif
