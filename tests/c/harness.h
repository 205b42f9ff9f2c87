/* The C tests. Each runs once on every device and instruction set present:
 *
 *     TC_TEST(copy_keeps_the_pixels)
 *     {
 *         const tc_image src = tc_test_noise(t, 33, 7, 1, TC_U8);
 *         TC_TRY(tc_copy_image(ctx, &src, ...));
 *         TC_EXPECT(same, "row %d differs", y);
 *         return TC_OK;
 *     }
 *
 * They are small, as they also run under sanitizers and emulators. All that the functions here
 * return is freed when the test ends, however it ends. */
#ifndef TC_TESTS_HARNESS_H
#define TC_TESTS_HARNESS_H

#include <tercel/tercel.h>

#include "core/image.h"
#include "core/portable.h"

typedef struct tc_test tc_test;
typedef tc_status tc_test_function(tc_test *t, tc_context *ctx);

void tc_register_test(const char *name, tc_test_function *function, bool with_faults);

#define TC_DEFINE_TEST(name, with_faults)                  \
    static tc_test_function name;                          \
    [[gnu::constructor]] static void register_##name(void) \
    {                                                      \
        tc_register_test(#name, name, with_faults);        \
    }                                                      \
    static tc_status name([[maybe_unused]] tc_test *t, [[maybe_unused]] tc_context *ctx)

#define TC_TEST(name) TC_DEFINE_TEST(name, false)

/* A test that is also run once for each host allocation and driver call that it makes, with that
 * one failing. It must then return the failure and leak nothing, and pass on the same context
 * afterwards. Give each operation one, on a tiny input, and pass every status on with TC_TRY. */
#define TC_FAULT_TEST(name) TC_DEFINE_TEST(name, true)

[[gnu::format(printf, 4, 5)]] tc_status tc_test_fail(tc_test *t, const char *file, int line,
                                                     const char *format, ...);

#define TC_EXPECT(condition, ...)                                    \
    do {                                                             \
        if (!(condition))                                            \
            return tc_test_fail(t, __FILE__, __LINE__, __VA_ARGS__); \
    } while (0)

/* The call gives `status`, with a message that contains `words`. */
#define TC_EXPECT_REFUSAL(call, status, words)                                       \
    do {                                                                             \
        const tc_status refusal = (call);                                            \
        TC_EXPECT(refusal == (status) && strstr(tc_error_message(), words),          \
                  "%s gave status %d: %s", #call, (int)refusal, tc_error_message()); \
    } while (0)

/* The device that the test is running on. */
tc_device tc_test_device(const tc_test *t);

/* Seeded alike in each run of a test. */
tc_u32 tc_test_random(tc_test *t);

/* Zeroed host memory, aligned to `alignment`, with an unreadable page as close after it as that
 * allows. */
void *tc_test_memory(tc_test *t, size_t bytes, size_t alignment);

/* A host image of random values (for floats, in -1000..1000). Its rows are packed, and lie against
 * an unreadable page: the one after them, or the one before, by turns. */
tc_image tc_test_noise(tc_test *t, int64_t width, int64_t height, int channels, tc_type type);

/* Empty storage on a device. */
tc_storage *tc_test_storage(tc_test *t, tc_device device);

/* A copy of a host image on the test's device, in an allocation of exactly its size; or, on the
 * CPU, the image itself. */
tc_status tc_test_on_device(tc_test *t, const tc_image *host, tc_image *out);

/* Calls release(object) when the test ends. */
void tc_test_defer(tc_test *t, void (*release)(void *), void *object);

#endif
