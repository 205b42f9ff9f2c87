/* What the bindings of detectors share with that of grouping. */
#ifndef TCPY_BOXES_H
#define TCPY_BOXES_H

#include "binding.h"

extern tcpy_record tcpy_detections_record;

/* Reads four arguments from `first` on: the method, threshold, eps and overlap. */
bool tcpy_read_grouping(tcpy_call *call, int first, tc_grouping *grouping);

#endif
