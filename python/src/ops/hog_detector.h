/* A tc_hog in a capsule, which is how tercel.Hog holds one. */
#ifndef TCPY_HOG_DETECTOR_H
#define TCPY_HOG_DETECTOR_H

#include "binding.h"

/* From the first argument. */
bool tcpy_read_hog(tcpy_call *call, const tc_hog **hog);

#endif
