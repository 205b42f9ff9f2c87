/* The state of one run of a test, for the runner. */
#ifndef TC_TESTS_FIXTURES_H
#define TC_TESTS_FIXTURES_H

#include "harness.h"

struct tc_test {
    tc_context *ctx;
    tc_device device;
    tc_u64 random_state;
    bool failed, guard_before;
    struct tc_test_resource *resources;
};

void tc_test_release_resources(tc_test *t);

#endif
