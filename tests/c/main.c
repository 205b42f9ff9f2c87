/* tercel_tests [-d DEVICE-PREFIX] [-n] [PART-OF-A-NAME...]
 *
 * Runs the tests on each device whose name starts with the prefix. -n leaves out the faults. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cpu/isa.h"
#include "faults.h"
#include "fixtures.h"

constexpr int MAX_TESTS = 256;
constexpr int MAX_DEVICES = 32;
/* More than most machines that run the tests have cores, so that tasks interleave. */
constexpr int THREADS = 3;

static struct test {
    const char *name;
    tc_test_function *function;
    bool with_faults;
} tests[MAX_TESTS];
static int test_count;

static char devices[MAX_DEVICES][16];
static int device_count;

void tc_register_test(const char *name, tc_test_function *function, bool with_faults)
{
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count++] = (struct test){name, function, with_faults};
}

static void add_device(const char *prefix, const char *backend, const char *detail)
{
    if (device_count < MAX_DEVICES &&
        snprintf(devices[device_count], sizeof *devices, "%s:%s", backend, detail) > 0)
        device_count += strncmp(devices[device_count], prefix, strlen(prefix)) == 0;
}

static void find_devices(const char *prefix)
{
    for (tc_isa isa = 0; isa <= tc_best_isa(); isa++)
        add_device(prefix, "cpu", tc_isa_name(isa));
    for (tc_backend backend = TC_CUDA; backend < TC_BACKEND_COUNT; backend++) {
        const char *name = tc_backend_name(backend);
        int count = 0;
        if (strncmp(name, prefix, TC_MIN(strlen(name), strlen(prefix))) == 0 &&
            tc_device_count(backend, &count) != TC_OK)
            printf("skipped %s: %s\n", name, tc_error_message());
        for (int i = 0; i < count; i++) {
            char number[12];
            snprintf(number, sizeof number, "%d", i);
            add_device(prefix, name, number);
        }
    }
}

typedef struct outcome {
    tc_status status;
    bool wrong;        /* an expectation failed */
    const char *fault; /* the step that was made to fail */
    char message[TC_MESSAGE_BYTES];
} outcome;

static outcome run(const struct test *test, tc_context *ctx, long faulty_step)
{
    tc_test t = {.ctx = ctx, .device = tc_context_device(ctx), .random_state = 1};
    tc_set_error_message("%s", "");
    tc_arm_fault(faulty_step);
    outcome result = {.status = test->function(&t, ctx)};
    result.fault = tc_disarm_fault();
    result.wrong = t.failed;
    snprintf(result.message, sizeof result.message, "%s", tc_error_message());
    tc_test_release_resources(&t);
    return result;
}

/* Runs a test on a new context. Gives what is wrong, or null; and whether the fault was reached. */
static const char *check(const struct test *test, const char *device, long faulty_step,
                         bool *reached)
{
    static char problem[2 * TC_MESSAGE_BYTES];
    const long objects_before = tc_live_driver_objects();
    tc_context *ctx = nullptr;
    if (tc_context_create(device, &ctx) != TC_OK || tc_context_set_threads(ctx, THREADS) != TC_OK)
        return tc_error_message();
    const outcome first = run(test, ctx, faulty_step);
    const bool reported = first.fault && !first.wrong && (first.status == TC_OK || *first.message);
    const outcome last = reported ? run(test, ctx, 0) : first;
    tc_context_destroy(ctx);
    *reached = first.fault != nullptr;

    const long leaked = tc_live_driver_objects() - objects_before;
    if (last.status == TC_OK && leaked == 0)
        return nullptr;
    snprintf(problem, sizeof problem, "%s (status %d, %ld driver objects leaked, fault in %s)",
             last.message, (int)last.status, leaked, first.fault ? first.fault : "nothing");
    return problem;
}

static bool passes(const struct test *test, const char *device, bool with_faults)
{
    bool reached = false;
    const char *problem = check(test, device, 0, &reached);
    long step = 0;
    for (reached = with_faults && test->with_faults; reached && !problem;)
        problem = check(test, device, ++step, &reached);
    if (problem)
        printf("FAILED %s on %s: %s\n", test->name, device, problem);
    else if (step > 0)
        printf("passed %s on %s, with each of %ld steps failing\n", test->name, device, step - 1);
    fflush(stdout);
    return !problem;
}

static bool selected(const char *name, char *const *parts, int count)
{
    for (int i = 0; i < count; i++)
        if (strstr(name, parts[i]))
            return true;
    return count == 0;
}

int main(int argc, char **argv)
{
    const char *prefix = "";
    bool with_faults = true;
    for (int option; (option = getopt(argc, argv, "d:n")) != -1;) {
        if (option == '?')
            return 2;
        if (option == 'd')
            prefix = optarg;
        with_faults &= option != 'n';
    }
    find_devices(prefix);
    tc_watch_drivers();
    int runs = 0, failures = 0;
    for (int d = 0; d < device_count; d++) {
        for (int i = 0; i < test_count; i++) {
            if (!selected(tests[i].name, argv + optind, argc - optind))
                continue;
            runs++;
            failures += !passes(&tests[i], devices[d], with_faults);
        }
    }
    printf("%d of %d passed, on %d devices\n", runs - failures, runs, device_count);
    return failures > 0 || runs == 0;
}
