#include "errors.h"

#include <stdio.h>
#include <stdlib.h>

#include <vips/vips.h>

void set_error(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(
        error, g_error_new_valist(g_quark_from_static_string("tercel"), 0, format, arguments));
    va_end(arguments);
}

bool vips_succeeded(int result, GError **error)
{
    if (result == 0)
        return true;
    /* The first line has the cause, and later ones only its consequences. */
    g_autofree char *lines = vips_error_buffer_copy();
    const int length = (int)strcspn(lines, "\n");
    return length > 0 ? FAIL(error, "%.*s", length, lines) : FAIL(error, "libvips failed");
}

void *allocate(size_t count, size_t item_bytes, GError **error)
{
    void *memory = g_try_malloc_n(MAX(count, 1), item_bytes);
    if (!memory)
        set_error(error, "out of memory for %.0f bytes", (double)count * (double)item_bytes);
    return memory;
}

char *printable(const char *text)
{
    GString *shown = g_string_new(nullptr);
    while (*text) {
        const gunichar character = g_utf8_get_char_validated(text, -1);
        if (!g_unichar_validate(character) || g_unichar_iscntrl(character)) {
            g_string_append_printf(shown, "\\x%02x", (guchar)*text++);
        } else {
            g_string_append_unichar(shown, character);
            text = g_utf8_next_char(text);
        }
    }
    return g_string_free(shown, FALSE);
}

G_GNUC_PRINTF(1, 0) static void say_list(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autofree char *line = printable(text);
    fprintf(stderr, "tercel: %s\n", line);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void wrong_call(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    fprintf(stderr, "See '%s --help'.\n", g_get_prgname());
    exit(EXIT_WRONG_CALL);
}
