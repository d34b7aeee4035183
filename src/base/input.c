#include "drover/base/input.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "drover/base/quantity.h"
#include "utf8.h"

static bool starts_with(const char *text, size_t length, const char *mark)
{
    return length >= strlen(mark) && memcmp(text, mark, strlen(mark)) == 0;
}

static bool refuse_encoding(const char *text, size_t length, size_t offset, const char *origin,
                            int line, Error *error)
{
    if (starts_with(text, length, "\xFF\xFE") || starts_with(text, length, "\xFE\xFF") ||
        (line == 1 && offset < 2 && text[offset] == '\0'))
        return error_set(error, STATUS_USAGE,
                         "%s: this looks like UTF-16 or UTF-32 text; save it as UTF-8", origin);
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return error_set(error, STATUS_USAGE, "%s:%d: %s; save it as plain UTF-8 text", origin, line,
                     text[offset] ? "this line is not UTF-8 (Latin-1 or Windows-1252, perhaps)"
                                  : "this line has a NUL byte");
}

size_t input_bom_length(const char *text, size_t length)
{
    static const char bom[] = "\xEF\xBB\xBF";
    return starts_with(text, length, bom) ? strlen(bom) : 0;
}

bool input_accept(const char **text, size_t *length, const char *origin, Error *error)
{
    return input_accept_from(text, length, origin, 1, error);
}

bool input_accept_from(const char **text, size_t *length, const char *origin, int line,
                       Error *error)
{
    size_t bom = input_bom_length(*text, *length);
    *text += bom;
    *length -= bom;
    for (size_t offset = 0, width = 0; offset < *length; offset += width) {
        width = utf8_width(*text + offset, *length - offset);
        if (width == 0 || (*text)[offset] == '\0')
            return refuse_encoding(*text, *length, offset, origin, line, error);
    }
    return true;
}

static bool read_whole(const char *path, size_t limit, Text *text)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && (size_t)status.st_size > limit) {
        errno = EFBIG;
        return false;
    }
    /* /dev/stdin cannot be opened when it is a socket, or a pipe that another user made. */
    return string_equal(path, "/dev/stdin") ? file_read_descriptor(STDIN_FILENO, limit, text)
                                            : file_read(path, limit, text);
}

bool input_read(const char *path, size_t limit, Text *text, Error *error)
{
    size_t start = text->length;
    bool complete = read_whole(path, limit, text);
    if (!complete && errno == EFBIG)
        return error_set(error, STATUS_USAGE, "%s is larger than the limit of %s", path,
                         quantity_size((Bytes)limit).text);
    if (!complete)
        return error_set(error, STATUS_USAGE, "cannot read %s: %s", path, strerror(errno));

    const char *content = text->bytes + start;
    size_t length = text->length - start;
    if (!input_accept(&content, &length, path, error))
        return false;
    memmove(text->bytes + start, content, length);
    text_truncate(text, start + length);
    return true;
}
