/* The built-in detectors. Their weights are OpenCV's: see weights/README.md. */
#include "ops/hog/detector.h"

static const float default_weights[] = {
#include "ops/hog/weights/people_default.inc"
};

static const float daimler_weights[] = {
#include "ops/hog/weights/people_daimler.inc"
};

tc_status tc_hog_create_people(tc_hog_people which, tc_hog **out)
{
    tc_hog_params params = tc_hog_defaults();
    if (which == TC_HOG_PEOPLE_DEFAULT)
        return tc_hog_create(&params, default_weights, TC_COUNT(default_weights), out);
    TC_REQUIRE(which == TC_HOG_PEOPLE_DAIMLER, "%d is not a built-in detector", (int)which);
    params.window = (tc_hog_size){48, 96};
    params.gamma = false;
    return tc_hog_create(&params, daimler_weights, TC_COUNT(daimler_weights), out);
}
