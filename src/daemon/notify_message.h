/* An sd_notify message: lines of NAME=VALUE, which need not be text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether one of its lines is exactly `assignment`. */
bool notify_message_says(const char *message, size_t length, const char *assignment);
