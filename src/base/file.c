#include "drover/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

void file_close(int *descriptor)
{
    int saved = errno;
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    errno = saved;
}

bool file_read_descriptor(int descriptor, size_t limit, Text *text)
{
    for (size_t start = text->length; text->length - start <= limit;) {
        char *end = text_reserve(text, 4095);
        size_t room = text->capacity - text->length - 1;
        ssize_t length = TEMP_FAILURE_RETRY(read(descriptor, end, room));
        if (length <= 0)
            return length == 0;
        text_truncate(text, text->length + (size_t)length);
    }
    errno = EFBIG;
    return false;
}

bool file_read(const char *path, size_t limit, Text *text)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return descriptor >= 0 && file_read_descriptor(descriptor, limit, text);
}

bool file_write_all(int descriptor, const void *bytes, size_t length)
{
    for (const char *next = bytes; length > 0;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, next, length));
        if (written < 0)
            return false;
        next += written;
        length -= (size_t)written;
    }
    return true;
}
