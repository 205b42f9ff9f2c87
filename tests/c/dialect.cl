/* Each thread applies the dialect's functions to its word, for test_dialect.c to check. */
#include "gpu/dialect.h"

#define THREADS 64

TC_KERNEL(THREADS)
tc_try_dialect(TC_BUFFER_PARAMETERS(words), TC_BUFFER_PARAMETERS(results),
               tc_s32 per_thread TC_DYNAMIC_SHARED_PARAMETER(mirror))
{
    TC_EXCHANGE(exchange, THREADS);
    TC_DYNAMIC_SHARED(mirror);
    tc_await_previous_kernel();
    const tc_u32 word = TC_BUFFER_AT(const tc_u32, words)[tc_thread()];
    TC_GLOBAL tc_u32 *out = TC_BUFFER_AT(tc_u32, results) + tc_thread() * per_thread;
    tc_u32 total;
    *out++ = tc_dot4_u8(word, 0x01020304, 5);
    *out++ = tc_pick_bytes(word, ~word, 0x7402);
    *out++ = tc_funnel_right(word, ~word, 24);
    *out++ = tc_shuffle_u32(exchange, word, tc_lane() + 1);
    *out++ = tc_ballot(exchange, word & 1);
    *out++ = tc_warp_max_u32(exchange, word);
    *out++ = (tc_u32)(tc_group_sum_u64(exchange, word) >> 8);
    *out++ = tc_group_scan_u32(exchange, word, &total);
    *out++ = total;
    const tc_s64 step = (tc_s32)word;
    *out++ = (tc_u32)(tc_add_as_doubles(TC_EVEN_DOUBLES / 2 >> word % 21, step) >> word % 23);
    mirror[tc_thread()] = TC_MAKE4(tc_u32x4, 0, 0, 0, word);
    tc_barrier();
    *out = mirror[THREADS - 1 - tc_thread()].w;
}
