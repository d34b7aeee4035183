/* Errors as values: an exit status and one message for the user. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum {
    STATUS_FINE = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_SHORTFALL = 3,
    STATUS_NO_DAEMON = 4,
    STATUS_PREEMPTED = 75,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

/* The message says what was tried, on what, why it failed and what to do next. */
typedef struct {
    int status;
    char message[2048];
} Error;

/* Both return false, so that a failing function can `return error_set(...)`. */
bool error_set(Error *error, int status, const char *format, ...) PRINTF_LIKE(3);
/* Puts "PREFIX: " before the message. */
bool error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2);
