#include "log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drover/base/file.h"

enum { FILE_MODE = 0640, FOLDER_MODE = 0755 };

static bool is_trusted(const struct stat *status)
{
    return status->st_uid == 0 || status->st_uid == geteuid();
}

static bool fail_with_errno(Error *error)
{
    return error_set(error, STATUS_USAGE, "%m");
}

/* Moves `folder` one level down, creating that level if it is missing. */
static bool enter_folder(int *folder, const char *name, Error *error)
{
    const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    AUTO_CLOSE int parent = *folder;
    *folder = openat(parent, name, flags | O_NOFOLLOW);
    if (*folder < 0 && errno == ENOENT && (!mkdirat(parent, name, FOLDER_MODE) || errno == EEXIST))
        *folder = openat(parent, name, flags | O_NOFOLLOW);
    struct stat link;
    if (*folder < 0 && errno == ENOTDIR && !fstatat(parent, name, &link, AT_SYMLINK_NOFOLLOW) &&
        S_ISLNK(link.st_mode)) {
        if (!is_trusted(&link))
            return error_set(error, STATUS_USAGE, "\"%s\" is another user's symbolic link", name);
        *folder = openat(parent, name, flags);
    }
    return *folder >= 0 || fail_with_errno(error);
}

static bool open_folder(const char *directory, int *folder, Error *error)
{
    *folder = open("/", O_PATH | O_CLOEXEC);
    if (*folder < 0)
        return fail_with_errno(error);
    AUTO_FREE char *path = memory_copy_string(directory);
    for (char *rest = path, *name; (name = strsep(&rest, "/"));)
        if (*name && !enter_folder(folder, name, error))
            return false;
    return true;
}

bool log_folder_check(const char *directory, Error *error)
{
    AUTO_CLOSE int folder = -1;
    return open_folder(directory, &folder, error) &&
           (faccessat(folder, ".", W_OK | X_OK, 0) == 0 || fail_with_errno(error));
}

static bool refuse_planted(Error *error)
{
    return error_set(error, STATUS_USAGE,
                     "it is a link, a special file or another user's file; remove it");
}

static bool open_file(int folder, const char *name, int *file, Bytes *size, Error *error)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for its reader. */
    const int flags = O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    *file = openat(folder, name, flags);
    if (*file < 0 && errno == ENOENT) {
        *file = openat(folder, name, flags | O_CREAT | O_EXCL, FILE_MODE);
        *size = 0;
        if (*file < 0)
            return fail_with_errno(error);
        fchmod(*file, FILE_MODE); /* whatever the umask */
        return true;
    }
    struct stat status;
    if (*file < 0 || fstat(*file, &status) < 0)
        return errno == ELOOP || errno == ENXIO ? refuse_planted(error) : fail_with_errno(error);
    *size = status.st_size;
    return (S_ISREG(status.st_mode) && status.st_nlink <= 1 && is_trusted(&status)) ||
           refuse_planted(error);
}

typedef struct {
    char text[NAME_MAX + 1];
} FileName;

/* Age 0 is the file being written. */
static FileName name_at_age(const char *name, int age)
{
    FileName aged;
    snprintf(aged.text, sizeof aged.text, age > 0 ? "%s.%d" : "%s", name, age);
    return aged;
}

static bool rotate(int folder, const char *name, int keep, Error *error)
{
    int count = 1;
    struct stat status;
    while (!fstatat(folder, name_at_age(name, count).text, &status, AT_SYMLINK_NOFOLLOW))
        count++;
    for (int age = count - 1; age >= 0; age--) {
        FileName old = name_at_age(name, age);
        int result = age >= keep
                         ? unlinkat(folder, old.text, 0)
                         : renameat(folder, old.text, folder, name_at_age(name, age + 1).text);
        if (result < 0 && errno != ENOENT)
            return error_set(error, STATUS_USAGE, "rotating %s failed: %m", old.text);
    }
    return true;
}

/* The length of the lines that end within `limit` bytes. */
static size_t whole_lines_within(const char *bytes, size_t limit)
{
    const char *last = memrchr(bytes, '\n', limit);
    if (!last)
        last = memrchr(bytes, '\r', limit); /* a raw progress bar */
    return last ? (size_t)(last + 1 - bytes) : 0;
}

/* How much goes into a file that has `size` already. An empty one takes a line of any length. */
static size_t fitting_length(Span lines, Bytes size, Bytes max_size)
{
    size_t room = size < max_size ? (size_t)(max_size - size) : 0;
    if (lines.length <= room)
        return lines.length;
    size_t length = whole_lines_within(lines.bytes, room);
    if (length > 0 || size > 0)
        return length;
    const char *first = memchr(lines.bytes, '\n', lines.length);
    return first ? (size_t)(first + 1 - lines.bytes) : lines.length;
}

/* After a write that failed part of the way, takes back the torn line. Returns what stays. */
static size_t keep_whole_lines(int file, Bytes size_before, Span lines)
{
    Bytes written = lseek(file, 0, SEEK_END) - size_before;
    if (written <= 0 || (size_t)written > lines.length)
        return 0;
    size_t whole = whole_lines_within(lines.bytes, (size_t)written);
    return ftruncate(file, size_before + (Bytes)whole) == 0 ? whole : (size_t)written;
}

size_t log_file_append(const LogConfig *config, const char *name, Span lines, Error *error)
{
    AUTO_CLOSE int folder = -1;
    if (!open_folder(config->directory, &folder, error))
        return 0;
    for (size_t done = 0;;) {
        AUTO_CLOSE int file = -1;
        Bytes size = 0;
        if (!open_file(folder, name, &file, &size, error))
            return done;
        Span part = {lines.bytes + done, lines.length - done};
        part.length = fitting_length(part, size, config->max_size);
        if (!file_write_all(file, part.bytes, part.length)) {
            fail_with_errno(error);
            return done + keep_whole_lines(file, size, part);
        }
        done += part.length;
        if (done == lines.length || !rotate(folder, name, config->keep, error))
            return done;
    }
}
