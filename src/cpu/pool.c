/* A job offers seats, and waits only for the workers that took one. So a worker that is slow to
 * wake delays nothing. libgomp and pthreadpool are not used, as both hang after fork(). */
#include "cpu/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "core/host_memory.h"
#include "core/portable.h"
#include "core/system.h"

/* Long enough to bridge the stages of one call, short enough not to hold up other programs. */
constexpr int SPIN_NANOSECONDS = 100000;
constexpr int PAUSES_PER_CHECK = 16;

static struct {
    alignas(TC_CACHE_LINE) atomic_int seats; /* a worker that takes seat n is worker n */
    tc_task *task;
    void *argument;
    size_t count;
    uint64_t float_mode; /* the caller's, or results would depend on which thread took a task */
    alignas(TC_CACHE_LINE) atomic_size_t next_index;
    alignas(TC_CACHE_LINE) atomic_int finished;
    alignas(TC_CACHE_LINE) atomic_bool busy;
    atomic_int sleepers;
    int workers;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

static pthread_once_t fork_handler_once = PTHREAD_ONCE_INIT;
static bool fork_handler_installed;

static void reset_in_child(void)
{
    atomic_store(&pool.seats, 0);
    atomic_store(&pool.sleepers, 0);
    atomic_store(&pool.busy, false);
    pool.workers = 0;
    pthread_mutex_init(&pool.mutex, nullptr);
    pthread_cond_init(&pool.wake, nullptr);
}

static void install_fork_handler(void)
{
    fork_handler_installed = pthread_atfork(nullptr, nullptr, reset_in_child) == 0;
}

static void run_tasks(int worker)
{
    for (size_t i; (i = atomic_fetch_add(&pool.next_index, 1)) < pool.count;)
        pool.task(pool.argument, i, worker);
}

static int take_seat(void)
{
    int seat = atomic_load(&pool.seats);
    while (seat > 0 && !atomic_compare_exchange_weak(&pool.seats, &seat, seat - 1))
        continue;
    return seat;
}

/* Spins for a moment, and says whether the deadline is still ahead. */
static bool spin_until(int64_t deadline)
{
    for (int i = 0; i < PAUSES_PER_CHECK; i++)
        tc_spin_pause();
    return tc_nanoseconds() < deadline;
}

static int wait_for_seat(void)
{
    for (;;) {
        const int64_t deadline = tc_nanoseconds() + SPIN_NANOSECONDS;
        do {
            const int seat = take_seat();
            if (seat > 0)
                return seat;
        } while (spin_until(deadline));
        /* Woken for a job that has ended, a worker spins again: the next is likely near. */
        pthread_mutex_lock(&pool.mutex);
        atomic_fetch_add(&pool.sleepers, 1);
        if (atomic_load(&pool.seats) == 0)
            pthread_cond_wait(&pool.wake, &pool.mutex);
        atomic_fetch_sub(&pool.sleepers, 1);
        pthread_mutex_unlock(&pool.mutex);
    }
}

static void *work(void *)
{
    for (;;) {
        const int seat = wait_for_seat();
        tc_set_float_mode(pool.float_mode);
        run_tasks(seat);
        atomic_fetch_add(&pool.finished, 1);
    }
    return nullptr;
}

static void start_workers(int wanted)
{
    /* Workers inherit a full signal mask, so that the program's handlers run on its own threads. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (pthread_t thread; pool.workers < wanted; pool.workers++) {
        if (pthread_create(&thread, nullptr, work, nullptr) != 0)
            break;
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

static void wake_workers(int seats)
{
    const int sleepers = atomic_load(&pool.sleepers);
    const int missing = seats - (pool.workers - sleepers);
    if (missing <= 0)
        return;
    pthread_mutex_lock(&pool.mutex);
    if (missing >= sleepers)
        pthread_cond_broadcast(&pool.wake);
    else
        for (int i = 0; i < missing; i++)
            pthread_cond_signal(&pool.wake);
    pthread_mutex_unlock(&pool.mutex);
}

static bool acquire_pool(void)
{
    pthread_once(&fork_handler_once, install_fork_handler);
    return fork_handler_installed && !atomic_exchange(&pool.busy, true);
}

void tc_parallel_for(int threads, size_t count, tc_task *task, void *argument)
{
    if (threads <= 1 || count <= 1 || !acquire_pool()) {
        for (size_t i = 0; i < count; i++)
            task(argument, i, 0);
        return;
    }
    const int wanted = (int)TC_MIN((size_t)threads, count) - 1;
    if (pool.workers < wanted)
        start_workers(wanted);
    const int seats = TC_MIN(wanted, pool.workers);

    pool.task = task;
    pool.argument = argument;
    pool.count = count;
    pool.float_mode = tc_float_mode();
    atomic_store(&pool.next_index, 0);
    atomic_store(&pool.finished, 0);
    atomic_store(&pool.seats, seats);
    wake_workers(seats);
    run_tasks(0);

    const int seated = seats - atomic_exchange(&pool.seats, 0);
    const int64_t deadline = tc_nanoseconds() + SPIN_NANOSECONDS;
    while (atomic_load(&pool.finished) < seated)
        if (!spin_until(deadline))
            sched_yield();
    atomic_store(&pool.busy, false);
}
