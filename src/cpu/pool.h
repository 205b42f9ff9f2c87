/* The process's thread pool. It starts on first use, and again in the child of a fork. */
#ifndef TC_CPU_POOL_H
#define TC_CPU_POOL_H

#include <stddef.h>

#define TC_MAX_THREADS 256

/* `worker` is below the call's thread count, and no two tasks run with the same one at once. */
typedef void tc_task(void *argument, size_t index, int worker);

/* Runs task(argument, i, worker) for each i below `count`, starting them in ascending order on up
 * to `threads` threads, the caller's among them. Runs them all on the caller's if the pool is busy
 * or cannot start threads, so no task may wait for a later one. */
void tc_parallel_for(int threads, size_t count, tc_task *task, void *argument);

#endif
