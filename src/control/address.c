#include "drover/control/address.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "drover/base/file.h"

#define SOCKET_ENDING ".sock"

typedef int Attach(int socket, const struct sockaddr *address, socklen_t size);

/* Binds or connects a new socket. -1 with errno set. */
static int unix_open(const char *path, int flags, mode_t mode, Attach *attach)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.sun_path, path, strlen(path));
    int opened = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    /* The file that bind makes takes its mode from the socket, so it is never more open. */
    if (opened >= 0 &&
        (fchmod(opened, mode) < 0 || attach(opened, (void *)&address, sizeof address) < 0))
        file_close(&opened);
    return opened;
}

static int attach_bind(int socket, const struct sockaddr *address, socklen_t size)
{
    return bind(socket, address, size) < 0 ? -1 : listen(socket, INT_MAX);
}

static int attach_connect(int socket, const struct sockaddr *address, socklen_t size)
{
    return connect(socket, address, size);
}

static bool is_answered(const char *path)
{
    AUTO_CLOSE int probe = unix_open(path, SOCK_NONBLOCK, 0, attach_connect);
    return probe >= 0 || (errno != ECONNREFUSED && errno != ENOENT);
}

/* Removes a socket at which nobody listens. False, with errno set, if anything else is there. */
static bool vacate(const char *path)
{
    struct stat file;
    if (lstat(path, &file) < 0)
        return true;
    if (S_ISSOCK(file.st_mode) && !is_answered(path))
        return unlink(path) == 0;
    errno = S_ISSOCK(file.st_mode) ? EADDRINUSE : EEXIST;
    return false;
}

int unix_listen(const char *path, mode_t mode)
{
    return vacate(path) ? unix_open(path, 0, mode, attach_bind) : -1;
}

/* It is named once it listens, so that a script that has waited for the file is not refused. */
static int listen_then_name(const char *path)
{
    AUTO_FREE char *draft = memory_format("%s~", path);
    int listener = unix_listen(draft, 0600);
    if (listener >= 0 && (!vacate(path) || rename(draft, path) < 0)) {
        int cause = errno;
        unlink(draft);
        errno = cause;
        file_close(&listener);
    }
    return listener;
}

/* The candidates, best first. */
static StringList runtime_folders(Arena *arena)
{
    StringList folders = {0};
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    if (geteuid() == 0)
        LIST_PUSH(arena, &folders, "/run/drover");
    if (runtime && runtime[0] == '/')
        LIST_PUSH(arena, &folders, arena_format(arena, "%s/drover", runtime));
    LIST_PUSH(arena, &folders, arena_format(arena, "/tmp/drover-%u", geteuid()));
    return folders;
}

/* -1 unless it is this user's and nobody else could have put a socket in it. */
static int open_private(const char *folder)
{
    int opened = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (opened >= 0 && (fstat(opened, &status) < 0 || status.st_uid != geteuid() ||
                        (status.st_mode & (S_IWGRP | S_IWOTH))))
        file_close(&opened);
    return opened;
}

static const char *stated_path(const char *given)
{
    const char *path = given ? given : getenv("DROVER_SOCKET");
    return path && *path ? path : NULL;
}

static bool listen_at(const char *path, const char *flag, int *socket, Error *error)
{
    *socket = listen_then_name(path);
    if (*socket < 0 && errno == EADDRINUSE)
        return error_set(error, STATUS_USAGE,
                         "another drover is using %s; stop it, or give this one another %s", path,
                         flag);
    return *socket >= 0 ||
           error_set(error, STATUS_USAGE,
                     "cannot make the control socket %s: %s; choose another with --socket", path,
                     strerror(errno));
}

bool control_listen(const char *given, const char *name, int *socket, Text *path, Error *error)
{
    if (stated_path(given)) {
        text_add(path, stated_path(given));
        return listen_at(path->bytes, "--socket", socket, error);
    }
    AUTO_ARENA Arena *arena = arena_new();
    StringList folders = runtime_folders(arena);
    LIST_EACH(folder, folders) {
        mkdir(*folder, 0700);
        AUTO_CLOSE int lock = open_private(*folder);
        if (lock < 0)
            continue;
        /* Two that start at once must not take each other's new socket for a stale one. */
        flock(lock, LOCK_EX);
        text_truncate(path, 0);
        text_format(path, "%s/%s" SOCKET_ENDING, *folder, name);
        if (listen_at(path->bytes, "--name", socket, error) || errno == EADDRINUSE)
            return *socket >= 0;
    }
    *socket = -1;
    return true;
}

/* The paths of the sockets that answer: all of them, or those of that name. */
static void find_instances(Arena *arena, const char *folder, const char *name, StringList *paths)
{
    int opened = open_private(folder);
    DIR *listing = opened < 0 ? NULL : fdopendir(opened);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *ending = name ? string_after(entry->d_name, name) : strrchr(entry->d_name, '.');
        const char *path = arena_format(arena, "%s/%s", folder, entry->d_name);
        if (string_equal(ending, SOCKET_ENDING) && is_answered(path))
            LIST_PUSH(arena, paths, path);
    }
    if (listing)
        closedir(listing);
}

static void list_names(StringList paths, Text *out)
{
    LIST_EACH(path, paths) {
        const char *file = basename(*path);
        text_format(out, "%s%.*s", out->length ? ", " : "",
                    (int)(strlen(file) - strlen(SOCKET_ENDING)), file);
    }
}

static StringList instances(Arena *arena, const char *name)
{
    StringList folders = runtime_folders(arena), paths = {0};
    LIST_EACH(folder, folders)
        find_instances(arena, *folder, name, &paths);
    return paths;
}

static const char *choose_instance(Arena *arena, const char *name, Error *error)
{
    StringList paths = instances(arena, name);
    if (paths.count == 1 || (name && paths.count > 0))
        return paths.items[0];
    AUTO_TEXT Text names = {0};
    list_names(name ? instances(arena, NULL) : paths, &names);
    if (names.length == 0)
        error_set(error, STATUS_NO_DAEMON,
                  "no drover of this user is running (none answers in %s); start one with "
                  "`drover run`, or give its --socket",
                  runtime_folders(arena).items[0]);
    else if (name)
        error_set(error, STATUS_NO_DAEMON, "no drover named %s is running, only: %s", name,
                  names.bytes);
    else
        error_set(error, STATUS_USAGE, "several instances are running: %s; choose one with --name",
                  names.bytes);
    return NULL;
}

int control_connect(const char *given, const char *name, Error *error)
{
    AUTO_ARENA Arena *arena = arena_new();
    const char *path =
        stated_path(given) ? stated_path(given) : choose_instance(arena, name, error);
    int connection = path ? unix_open(path, 0, 0, attach_connect) : -1;
    if (path && connection < 0)
        error_set(error, STATUS_NO_DAEMON, "cannot reach drover at %s: %s; %s", path,
                  strerror(errno),
                  errno == EACCES ? "only its user and root may" : "is it running?");
    return connection;
}
