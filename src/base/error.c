#include "drover/base/error.h"

#include <stdio.h>

#include "drover/base/text.h"

bool error_set(Error *error, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    return false;
}

bool error_prefix(Error *error, const char *format, ...)
{
    AUTO_TEXT Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    text_format(&text, ": %s", error->message);
    return error_set(error, error->status, "%s", text_string(&text));
}
