#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "cpu/pool.h"
#include "harness.h"

enum { TASKS = 200, WORKERS = 4, CALLERS = 3, ROUNDS = 50 };

/* Plain counters, so that ThreadSanitizer sees any task or worker number that is used twice. */
typedef struct tally {
    int by_task[TASKS], by_worker[WORKERS];
} tally;

static void count_task(void *argument, size_t index, int worker)
{
    tally *counts = argument;
    counts->by_task[index]++;
    counts->by_worker[worker]++;
}

static void *run_rounds(void *counts)
{
    for (int round = 0; round < ROUNDS; round++)
        tc_parallel_for(1 + round % WORKERS, TASKS, count_task, counts);
    return nullptr;
}

TC_TEST(pool_runs_each_task_once_for_racing_callers)
{
    tally counts[CALLERS] = {};
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        TC_EXPECT(pthread_create(&callers[i], nullptr, run_rounds, &counts[i]) == 0, "no thread");
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i], nullptr);
    for (int i = 0; i < CALLERS; i++) {
        int total = 0;
        for (int worker = 0; worker < WORKERS; worker++)
            total += counts[i].by_worker[worker];
        TC_EXPECT(total == TASKS * ROUNDS, "caller %d's workers ran %d tasks", i, total);
        for (int task = 0; task < TASKS; task++)
            TC_EXPECT(counts[i].by_task[task] == ROUNDS, "task %d of caller %d", task, i);
    }
    return TC_OK;
}

typedef struct meeting {
    atomic_int arrived;
    float thirds[WORKERS];
} meeting;

/* No task ends before all have begun, so each has a thread of its own. */
static void divide_task(void *argument, size_t index, [[maybe_unused]] int worker)
{
    meeting *all = argument;
    for (all->arrived++; all->arrived < WORKERS;)
        sched_yield();
    volatile float one = 1;
    all->thirds[index] = one / 3;
}

TC_TEST(pool_rounds_as_its_caller_does)
{
    meeting nearest = {}, downward = {};
    tc_parallel_for(WORKERS, WORKERS, divide_task, &nearest);
    fesetround(FE_DOWNWARD);
    tc_parallel_for(WORKERS, WORKERS, divide_task, &downward);
    fesetround(FE_TONEAREST);
    for (int i = 0; i < WORKERS; i++)
        TC_EXPECT(downward.thirds[i] < nearest.thirds[i], "task %d kept its own rounding", i);
    return TC_OK;
}
