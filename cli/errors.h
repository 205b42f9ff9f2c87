/* Failures. A function that takes a GError returns false or nullptr after setting it. */
#ifndef CLI_ERRORS_H
#define CLI_ERRORS_H

#include <glib.h>

#include <tercel/tercel.h>

#define EXIT_WRONG_CALL 2

G_GNUC_PRINTF(2, 3) void set_error(GError **error, const char *format, ...);

/* Sets the error, and is false. A macro, so that analysers see the value. */
#define FAIL(error, ...) (set_error(error, __VA_ARGS__), false)

/* Whether a call into tercel succeeded. If not, its message becomes the error. */
static inline bool succeeded(tc_status status, GError **error)
{
    return status == TC_OK || FAIL(error, "%s", tc_error_message());
}

/* The same for a call into libvips, which returns 0 on success. */
bool vips_succeeded(int result, GError **error);

/* Memory for pixels and the like, whose lack fails one file rather than the process. */
void *allocate(size_t count, size_t item_bytes, GError **error);

/* The text with control characters and invalid UTF-8 escaped, for a terminal. Free it. */
char *printable(const char *text);

/* Prints one line on stderr. */
G_GNUC_PRINTF(1, 2) void say(const char *format, ...);

/* These say why, and exit with status 1 or 2. They are for use before the work begins. */
G_NORETURN G_GNUC_PRINTF(1, 2) void give_up(const char *format, ...);
G_NORETURN G_GNUC_PRINTF(1, 2) void wrong_call(const char *format, ...);

#endif
