/* Making one host allocation or driver call fail. */
#ifndef TC_TESTS_FAULTS_H
#define TC_TESTS_FAULTS_H

/* Puts the loaded drivers' functions under watch. Call it once. */
void tc_watch_drivers(void);

/* The n-th step from now fails, counting from 1. */
void tc_arm_fault(long n);

/* Gives the name of the step that failed, or nullptr if there were fewer than n. */
const char *tc_disarm_fault(void);

/* Buffers, streams, events and OpenCL kernels that have been created and not released. */
long tc_live_driver_objects(void);

#endif
