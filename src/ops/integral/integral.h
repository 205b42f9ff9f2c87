/* One table of each image of a checked batch, as the back ends are asked for it. */
#ifndef TC_OPS_INTEGRAL_H
#define TC_OPS_INTEGRAL_H

#include "ops/integral/integral_math.h"
#include "runtime/call.h"

typedef struct tc_integral_job {
    tc_batch src, dst;
    tc_type sum_type; /* TC_U32, TC_U64 or TC_F64 */
    tc_integral_term term;
    tc_integral_entry entry;
} tc_integral_job;

tc_status tc_integral_on_cpu(tc_cpu *cpu, const tc_integral_job *job);
tc_status tc_integral_on_gpu(const tc_call *call, const tc_integral_job *job);

#endif
