#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static thread_local char message[TC_MESSAGE_BYTES];

void tc_set_error_message(const char *format, ...)
{
    char text[TC_MESSAGE_BYTES]; /* the old message may be among the arguments */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

const char *tc_error_message(void)
{
    return message;
}

const char *tc_version(void)
{
    return TC_VERSION;
}
