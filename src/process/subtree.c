#include "drover/process/subtree.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "drover/base/file.h"

#define OWN_LEAF "supervisor"

enum { WEIGHT_PER_CPU = 100, LARGEST_WEIGHT = 10000, FILE_LIMIT = 4096 };

struct Subtree {
    int folder;
    bool memory, cpu; /* controllers that could be enabled */
    uint64_t serial;
};

static int open_in(const Subtree *subtree, const char *cgroup, const char *file, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", cgroup, file);
    return openat(subtree->folder, path, flags | O_CLOEXEC);
}

static bool set_text(const Subtree *subtree, const char *cgroup, const char *file,
                     const char *value)
{
    AUTO_CLOSE int opened = open_in(subtree, cgroup, file, O_WRONLY);
    return opened >= 0 && file_write_all(opened, value, strlen(value));
}

static bool set_number(const Subtree *subtree, const char *cgroup, const char *file, int64_t value)
{
    AUTO_FREE char *text = memory_format("%" PRId64, value);
    return set_text(subtree, cgroup, file, text);
}

static const char *get_text(const Subtree *subtree, const char *cgroup, const char *file,
                            Text *text)
{
    AUTO_CLOSE int opened = open_in(subtree, cgroup, file, O_RDONLY);
    file_read_descriptor(opened, FILE_LIMIT, text);
    return text_string(text);
}

/* Ownership delegates a cgroup to another user. Root owns them all, so systemd marks it. */
static bool is_delegated(int folder)
{
    struct stat status;
    char mark = 0;
    if (geteuid() != 0)
        return fstat(folder, &status) == 0 && status.st_uid == geteuid();
    return (fgetxattr(folder, "trusted.delegate", &mark, 1) == 1 ||
            fgetxattr(folder, "user.delegate", &mark, 1) == 1) &&
           mark == '1';
}

static bool is_alone(const Subtree *subtree)
{
    AUTO_TEXT Text members = {0};
    AUTO_FREE char *own = memory_format("%d\n", getpid());
    return string_equal(get_text(subtree, ".", "cgroup.procs", &members), own);
}

Subtree *subtree_open(const char *folder)
{
    Subtree *subtree = NEW(Subtree);
    subtree->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* A cgroup that hands controllers down can hold no process of its own. */
    if (!is_delegated(subtree->folder) || !is_alone(subtree) ||
        (mkdirat(subtree->folder, OWN_LEAF, 0755) < 0 && errno != EEXIST) ||
        !set_text(subtree, OWN_LEAF, "cgroup.procs", "0")) {
        subtree_close(subtree);
        return NULL;
    }
    subtree->memory = set_text(subtree, ".", "cgroup.subtree_control", "+memory");
    subtree->cpu = set_text(subtree, ".", "cgroup.subtree_control", "+cpu");
    /* Busy workers must not starve their supervision. */
    set_number(subtree, OWN_LEAF, "cpu.weight", LARGEST_WEIGHT);
    return subtree;
}

void subtree_close(Subtree *subtree)
{
    if (subtree)
        file_close(&subtree->folder);
    free(subtree);
}

bool subtree_limits_memory(const Subtree *subtree)
{
    return subtree && subtree->memory;
}

static bool set_limits(const Subtree *subtree, const char *name, const WorkerPlan *worker)
{
    int64_t weight = worker->cpus * WEIGHT_PER_CPU / CPU_WHOLE;
    if (subtree->cpu &&
        !set_number(subtree, name, "cpu.weight", MAX(1, MIN(weight, LARGEST_WEIGHT))))
        return false;
    if (!subtree->memory)
        return true;
    set_text(subtree, name, "memory.oom.group", "1");
    if (!worker->pool->config->memory_limit)
        return true;
    /* Or it would pass its limit into swap. The file is absent where swap is not accounted. */
    set_text(subtree, name, "memory.swap.max", "0");
    return set_number(subtree, name, "memory.max", worker->pool->config->memory_limit);
}

int subtree_add(Subtree *subtree, const WorkerPlan *worker, char **name)
{
    /* The serial keeps a worker and its overlapping replacement apart. */
    *name = memory_format("worker-%s.%d-%" PRIu64, worker->pool->config->name, worker->index,
                          ++subtree->serial);
    if (mkdirat(subtree->folder, *name, 0755) < 0 || !set_limits(subtree, *name, worker))
        return -1;
    return open_in(subtree, *name, "cgroup.procs", O_WRONLY);
}

bool subtree_remove(Subtree *subtree, char *name)
{
    static const char key[] = "\noom_kill ";
    AUTO_TEXT Text events = {0};
    const char *kills = strstr(get_text(subtree, name, "memory.events", &events), key);
    unlinkat(subtree->folder, name, AT_REMOVEDIR);
    free(name);
    return kills && kills[strlen(key)] != '0';
}
