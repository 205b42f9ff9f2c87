/* Raising and passing on failures. */
#ifndef TC_CORE_ERROR_H
#define TC_CORE_ERROR_H

#include <tercel/status.h>

#define TC_MESSAGE_BYTES 1024

/* The arguments may include tc_error_message(), to add context to a failure. */
[[gnu::format(printf, 1, 2), gnu::cold]] void tc_set_error_message(const char *format, ...);

/* Sets the thread's message and yields `status`. A macro, so that analysers see the value. */
#define TC_FAIL(status, ...) (tc_set_error_message(__VA_ARGS__), (status))

#define TC_TRY(call)                           \
    do {                                       \
        const tc_status tried_status = (call); \
        if (tried_status != TC_OK)             \
            return tried_status;               \
    } while (0)

/* Returns TC_ERR_ARGUMENT with the message unless the condition holds. */
#define TC_REQUIRE(condition, ...)                        \
    do {                                                  \
        if (!(condition))                                 \
            return TC_FAIL(TC_ERR_ARGUMENT, __VA_ARGS__); \
    } while (0)

#define TC_REQUIRE_POINTER(pointer) TC_REQUIRE((pointer) != nullptr, #pointer " is null")

#endif
