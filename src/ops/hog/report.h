/* For kernels: where a window's score goes. */
#ifndef TC_HOG_REPORT_H
#define TC_HOG_REPORT_H

#include "gpu/dialect.h"
#include "ops/hog/kernel_plan.h"

/* `results` is a score for each window; or hits, each a tc_keyed, that `counter` counts in two
 * words, the low one first. */
#define TC_HOG_REPORT_PARAMETERS \
    tc_hog_scoring scoring, TC_BUFFER_PARAMETERS(results), TC_GLOBAL tc_u32 *counter

TC_INLINE void report_score(tc_hog_scoring scoring, TC_GLOBAL tc_u8 *results,
                            TC_GLOBAL tc_u32 *counter, tc_s64 window, float score)
{
    if (scoring.hit_capacity == 0) {
        ((TC_GLOBAL float *)results)[window] = score;
    } else if (score >= scoring.threshold) {
        const tc_u32 place = tc_atomic_add(counter, 1u);
        if (place < scoring.hit_capacity)
            ((TC_GLOBAL tc_u32x4 *)results)[place] = TC_MAKE4(
                tc_u32x4, (tc_u32)window, (tc_u32)(window >> 32), tc_float_bits(score), 0u);
        if (place + 1 == 0)
            tc_atomic_add(counter + 1, 1u);
    }
}

#endif
