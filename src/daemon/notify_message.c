#include "notify_message.h"

#include <string.h>

bool notify_message_says(const char *message, size_t length, const char *assignment)
{
    for (const char *line = message, *end = message + length; line < end;) {
        const char *stop = memchr(line, '\n', (size_t)(end - line));
        size_t size = (size_t)((stop ? stop : end) - line);
        if (size == strlen(assignment) && memcmp(line, assignment, size) == 0)
            return true;
        line += size + 1;
    }
    return false;
}
