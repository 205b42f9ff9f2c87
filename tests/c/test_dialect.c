#include "harness.h"
#include "runtime/call.h"

extern const tc_program tc_dialect_test_program;

enum { THREADS = 64, WARP = 32, RESULTS = 11 };

static tc_status check_thread(tc_test *t, const tc_u32 *words, int thread, const tc_u32 *got)
{
    const tc_u32 word = words[thread], *warp = words + (thread - thread % WARP);
    tc_u32 odd_lanes = 0, warp_max = 0, scan = 0;
    tc_u64 sum = 0;
    for (int lane = 0; lane < WARP; lane++) {
        odd_lanes |= (warp[lane] & 1) << lane;
        warp_max = TC_MAX(warp_max, warp[lane]);
    }
    for (int i = 0; i < THREADS; i++) {
        sum += words[i];
        scan += i <= thread ? words[i] : 0;
    }
    tc_u8 b[4];
    memcpy(b, &word, sizeof b);
    const tc_u32 expected[RESULTS] = {
        5u + 4u * b[0] + 3u * b[1] + 2u * b[2] + b[3],
        b[2] | b[0] << 8 | (b[0] ^ 0xffu) << 16 | (b[3] ^ 0xffu) << 24,
        word >> 24 | ~word << 8,
        warp[(thread + 1) % WARP],
        odd_lanes,
        warp_max,
        (tc_u32)(sum >> 8),
        scan,
        (tc_u32)sum,
        (tc_u32)(((INT64_C(1) << (52 - word % 21)) + (tc_s32)word) >> word % 23),
        words[THREADS - 1 - thread],
    };
    for (int i = 0; i < RESULTS; i++)
        TC_EXPECT(got[i] == expected[i], "result %d of thread %d is %x, not %x", i, thread, got[i],
                  expected[i]);
    return TC_OK;
}

static tc_status try_functions(tc_test *t, tc_gpu *gpu)
{
    tc_u32 words[THREADS], results[THREADS][RESULTS];
    for (int i = 0; i < THREADS; i++)
        words[i] = tc_test_random(t);
    tc_buffer input, output;
    TC_TRY(tc_gpu_table(gpu, words, sizeof words, &input));
    TC_TRY(tc_gpu_output(gpu, tc_host_buffer(results), sizeof results, &output));
    const tc_launch launch = {.program = &tc_dialect_test_program,
                              .kernel = "tc_try_dialect",
                              .groups = {1},
                              .threads = THREADS,
                              .dynamic_shared_bytes = sizeof(tc_u32[THREADS][4]),
                              .starts_early = true};
    const tc_s32 per_thread = RESULTS;
    tc_gpu_watch(gpu, output, sizeof results);
    TC_TRY(TC_LAUNCH(gpu, &launch, TC_BUFFER(input), TC_BUFFER(output), TC_VALUE(per_thread)));
    TC_TRY(tc_gpu_copy(gpu, output, tc_host_buffer(results), sizeof results));
    for (int i = 0; i < THREADS; i++)
        TC_TRY(check_thread(t, words, i, results[i]));
    return TC_OK;
}

TC_FAULT_TEST(dialect_functions_mean_the_same_everywhere)
{
    tc_call call;
    TC_TRY(TC_CALL_BEGIN(&call, ctx, TC_LIGHT_JOB, tc_test_device(t)));
    return tc_call_end(&call, call.gpu ? try_functions(t, call.gpu) : TC_OK);
}
