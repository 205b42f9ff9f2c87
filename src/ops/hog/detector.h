/* The inside of a tc_hog. */
#ifndef TC_HOG_DETECTOR_H
#define TC_HOG_DETECTOR_H

#include <tercel/hog.h>

#include "core/error.h"
#include "ops/hog/hog_math.h"

/* Rows of weights are padded with zeros to whole vectors of the widest instruction set. */
#define TC_HOG_WEIGHT_ROW_GRAIN 16

/* One piece of memory, so that it can be the key of the tables that a GPU derives from it. */
typedef struct tc_hog_model {
    tc_hog_shape shape;
    float weights[]; /* as they were given */
} tc_hog_model;

struct tc_hog {
    tc_hog_params params;
    tc_hog_model *model;
    size_t weight_count;
    float bias;

    float *table; /* pixel values, then the weights of each axis */
    size_t table_length;

    float *weight_rows; /* one for each row of a window's blocks, then one of zeros */
    size_t weight_row_length;
};

#endif
