#include "drover/machine/cgroup.h"

#include <string.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "drover/base/limits.h"

/* cgroup v1 says "no limit" with a number near 2^63. */
#define UNLIMITED (INT64_C(1) << 62)

typedef struct {
    char *root; /* the cgroup that is mounted */
    char *point;
    const char *type, *options;
} Mount;

typedef struct {
    const char *controllers; /* "" for v2 */
    const char *path;
} Membership;

typedef struct {
    Arena *arena;
    const char *root;
    LIST(Mount) mounts;
    LIST(Membership) memberships;
} View;

typedef LIST(Cgroup) CgroupList;

/* "" if it cannot be read. */
static char *read_in(Arena *arena, const char *folder, const char *name)
{
    AUTO_TEXT Text text = {0};
    file_read(arena_format(arena, "%s/%s", folder, name), LIMIT_FILE_SIZE, &text);
    return arena_copy_string(arena, text_string(&text));
}

/* mountinfo writes spaces, tabs, line ends and backslashes as \ooo. */
static char *unescape(char *field)
{
    char *out = field;
    for (const char *in = field; *in; in++) {
        if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return field;
}

/* ID PARENT DEVICE ROOT POINT OPTIONS [TAGS...] - TYPE SOURCE OPTIONS */
static void add_mount(View *view, char *line)
{
    char *tail = strstr(line, " - cgroup");
    if (!tail)
        return;
    *tail = '\0';
    tail += strlen(" - ");
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    char *root = strsep(&line, " ");
    char *point = strsep(&line, " ");
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    if (point && tail)
        LIST_PUSH(view->arena, &view->mounts, (Mount){unescape(root), unescape(point), type, tail});
}

/* ID:CONTROLLERS:PATH, where the path may hold colons. */
static void add_membership(View *view, char *line)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (line)
        LIST_PUSH(view->arena, &view->memberships, (Membership){controllers, line});
}

static View view_read(Arena *arena, const char *root)
{
    View view = {.arena = arena, .root = root};
    for (char *rest = read_in(arena, root, "proc/self/mountinfo"); rest;)
        add_mount(&view, strsep(&rest, "\n"));
    for (char *rest = read_in(arena, root, "proc/self/cgroup"); rest;)
        add_membership(&view, strsep(&rest, "\n"));
    return view;
}

static bool lists(const char *list, const char *word)
{
    for (;; list++) {
        const char *after = string_after(list, word);
        if (after && (*after == ',' || *after == '\0'))
            return true;
        if (!(list = strchr(list, ',')))
            return false;
    }
}

/* The part of `path` below the mount's root, such as "" or "/a/b". NULL if it lies elsewhere. */
static const char *path_below(const char *path, const char *root)
{
    const char *rest = string_equal(root, "/") ? path : string_after(path, root);
    if (!rest || (*rest && *rest != '/'))
        return NULL;
    /* A process outside its cgroup namespace has a path that climbs out of the mount. */
    if (string_equal(rest, "/..") || string_after(rest, "/../"))
        return NULL;
    return string_equal(rest, "/") ? "" : rest;
}

static bool mount_serves(const Mount *mount, const char *controller)
{
    return *controller ? string_equal(mount->type, "cgroup") && lists(mount->options, controller)
                       : string_equal(mount->type, "cgroup2");
}

/* The folders that show our cgroup of a v1 controller, or with "" of v2, in order of mounting. */
static CgroupList view_find(const View *view, const char *controller)
{
    CgroupList found = {0};
    const char *path = NULL;
    LIST_EACH(membership, view->memberships)
        if (lists(membership->controllers, controller))
            path = membership->path;
    LIST_EACH(mount, view->mounts) {
        const char *rest = path ? path_below(path, mount->root) : NULL;
        if (!rest || !mount_serves(mount, controller))
            continue;
        /* A later mount on the same point covers the earlier one. */
        const char *point = arena_format(view->arena, "%s%s", view->root, mount->point);
        if (found.count > 0 && string_equal(found.items[found.count - 1].mount, point))
            found.count--;
        const char *folder = arena_format(view->arena, "%s%s", point, rest);
        LIST_PUSH(view->arena, &found, (Cgroup){.mount = point, .folder = folder, .path = path});
    }
    return found;
}

bool cgroup_find_unified(Arena *arena, const char *root, Cgroup *cgroup)
{
    View view = view_read(arena, root);
    CgroupList found = view_find(&view, "");
    if (found.count > 0)
        *cgroup = found.items[0];
    return found.count > 0;
}

/* Ignores what is no limit: "max" and missing files read as 0, and v1's none is -1 or huge. */
static void tighten(int64_t *limit, int64_t value)
{
    if (value > 0 && value < UNLIMITED && (*limit == 0 || value < *limit))
        *limit = value;
}

static void tighten_quota(CgroupLimits *limits, int64_t quota, int64_t period)
{
    if (quota <= 0 || period <= 0 || quota > UNLIMITED / CPU_WHOLE)
        return;
    MilliCpus cpus = quota * CPU_WHOLE / period;
    tighten(&limits->cpus, cpus > 0 ? cpus : 1);
}

static int64_t number_in(Arena *arena, const char *folder, const char *name)
{
    return strtoll(read_in(arena, folder, name), NULL, 10);
}

static void read_unified(Arena *arena, const char *folder, CgroupLimits *limits)
{
    char *period;
    int64_t quota = strtoll(read_in(arena, folder, "cpu.max"), &period, 10);
    tighten_quota(limits, quota, strtoll(period, NULL, 10));
    tighten(&limits->memory, number_in(arena, folder, "memory.max"));
    tighten(&limits->memory, number_in(arena, folder, "memory.high"));
}

static void read_v1_cpu(Arena *arena, const char *folder, CgroupLimits *limits)
{
    int64_t quota = number_in(arena, folder, "cpu.cfs_quota_us");
    if (quota > 0)
        tighten_quota(limits, quota, number_in(arena, folder, "cpu.cfs_period_us"));
}

static void read_v1_memory(Arena *arena, const char *folder, CgroupLimits *limits)
{
    tighten(&limits->memory, number_in(arena, folder, "memory.limit_in_bytes"));
}

/* The ancestors that a container cannot see. Slow to read, so not where the true root shows. */
static void read_v1_hidden_memory(const View *view, CgroupLimits *limits)
{
    static const char key[] = "hierarchical_memory_limit ";
    CgroupList found = view_find(view, "memory");
    LIST_EACH(cgroup, found) {
        if (access(arena_format(view->arena, "%s/release_agent", cgroup->mount), F_OK) == 0)
            continue;
        const char *line = strstr(read_in(view->arena, cgroup->mount, "memory.stat"), key);
        if (line)
            tighten(&limits->memory, strtoll(line + strlen(key), NULL, 10));
    }
}

typedef void LimitReader(Arena *arena, const char *folder, CgroupLimits *limits);

static void read_upwards(const View *view, const char *controller, LimitReader *reader,
                         CgroupLimits *limits)
{
    CgroupList found = view_find(view, controller);
    LIST_EACH(cgroup, found) {
        char *folder = arena_copy_string(view->arena, cgroup->folder);
        char *below_mount = folder + strlen(cgroup->mount);
        reader(view->arena, folder, limits);
        for (char *slash; (slash = strrchr(below_mount, '/'));) {
            *slash = '\0';
            reader(view->arena, folder, limits);
        }
    }
}

CgroupLimits cgroup_limits(const char *root)
{
    AUTO_ARENA Arena *arena = arena_new();
    View view = view_read(arena, root);
    CgroupLimits limits = {0};
    read_upwards(&view, "", read_unified, &limits);
    read_upwards(&view, "cpu", read_v1_cpu, &limits);
    read_upwards(&view, "memory", read_v1_memory, &limits);
    read_v1_hidden_memory(&view, &limits);
    return limits;
}
