#include "lookup.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drover/base/input.h"
#include "drover/base/limits.h"
#include "drover/config/environment_input.h"

static IntList groups_of(Arena *arena, const char *name, gid_t primary)
{
    AUTO_FREE gid_t *groups = memory_resize(NULL, NGROUPS_MAX, sizeof(gid_t));
    int count = NGROUPS_MAX;
    getgrouplist(name, primary, groups, &count);
    IntList list = {0};
    for (int at = 0; at < count && at < NGROUPS_MAX; at++)
        LIST_PUSH(arena, &list, (int)groups[at]);
    return list;
}

const Identity *lookup_user(Arena *arena, const char *user, Error *error)
{
    const struct passwd *entry = getpwnam(user);
    int64_t uid;
    if (!entry && quantity_parse_integer(user, 0, UINT32_MAX - 1, &uid, error))
        entry = getpwuid((uid_t)uid);
    if (!entry) {
        error_set(error, STATUS_USAGE,
                  "user: there is no user \"%s\" on this machine; create it, or name another",
                  user);
        return NULL;
    }
    Identity *identity = ARENA_NEW(arena, Identity, 1);
    *identity = (Identity){
        .name = arena_copy_string(arena, entry->pw_name),
        .home = arena_copy_string(arena, entry->pw_dir),
        .uid = entry->pw_uid,
        .gid = entry->pw_gid,
        .other = entry->pw_uid != geteuid(),
    };
    identity->groups = groups_of(arena, identity->name, identity->gid);
    return identity;
}

const Identity *lookup_foreign_user(Arena *arena, const char *user)
{
    Identity *identity = ARENA_NEW(arena, Identity, 1);
    *identity = (Identity){.name = user, .home = arena_format(arena, "~%s", user), .other = true};
    return identity;
}

bool lookup_may_become(const Identity *identity, Error *error)
{
    if (!identity->other || geteuid() == 0)
        return true;
    return error_set(error, STATUS_USAGE,
                     "user: only root can start workers as \"%s\"; run drover as root or as that "
                     "user, or leave `user` out",
                     identity->name);
}

bool lookup_directory(const char *path, Error *error)
{
    struct stat status;
    int cause = stat(path, &status) < 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    if (cause == 0)
        return true;
    return error_set(error, STATUS_USAGE,
                     "directory: cannot use %s: %s; create it, or name another directory", path,
                     strerror(cause));
}

bool lookup_env_file(Arena *arena, const char *path, Environment *variables, Error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !string_equal(path, "/dev/null"))
        return error_set(error, STATUS_USAGE,
                         "env_files: %s is not a regular file; save the variables in one", path);
    AUTO_TEXT Text text = {0};
    if (!input_read(path, LIMIT_FILE_SIZE, &text, error))
        return error_prefix(error, "env_files");
    return dotenv_parse(arena, text_string(&text), text.length, path, variables, error);
}
