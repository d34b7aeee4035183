/* From a launch order to a running process: all that has to be in place before `exec`. */
#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spawner.h"

typedef struct {
    const LaunchOrder *order;
    int descriptors[LAUNCH_DESCRIPTOR_COUNT]; /* -1: none */
    char **arguments, **variables;
    const LaunchLimit *limits;
    const unsigned long *cpus, *nodes;
    const gid_t *groups;
    const char *directory;
} Parts;

static char *index_strings(char *next, char **pointers, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        pointers[i] = next;
        next += strlen(next) + 1;
    }
    return next;
}

static void locate_parts(Parts *parts, char *body)
{
    const LaunchOrder *order = parts->order;
    parts->arguments = (char **)body;
    parts->variables = parts->arguments + order->argument_count + 1;
    parts->limits = (LaunchLimit *)(parts->variables + order->variable_count + 1);
    parts->cpus = (const unsigned long *)(parts->limits + order->limit_count);
    parts->nodes = parts->cpus + order->cpu_words;
    parts->groups = (const gid_t *)(parts->nodes + order->node_words);
    char *strings = (char *)(parts->groups + order->group_count);
    parts->directory = strings;
    strings = index_strings(strings + strlen(strings) + 1, parts->arguments, order->argument_count);
    index_strings(strings, parts->variables, order->variable_count);
}

/* False if some were lost on the way, for want of free descriptors. */
static bool locate_descriptors(Parts *parts, const Descriptors *attached)
{
    int used = 0;
    for (int role = 0; role < LAUNCH_DESCRIPTOR_COUNT; role++) {
        bool sent = parts->order->descriptors & 1U << role;
        if (sent && used == attached->count)
            return false;
        parts->descriptors[role] = sent ? attached->items[used++] : -1;
    }
    return true;
}

static void write_pid(char *variable)
{
    char digits[LAUNCH_PID_DIGITS + 1] = {0};
    char *first = digits + LAUNCH_PID_DIGITS;
    for (pid_t pid = getpid(); pid > 0; pid /= 10)
        *--first = (char)('0' + pid % 10);
    memcpy(strchr(variable, '=') + 1, first, strlen(first) + 1);
}

static bool place_descriptors(const int *descriptors)
{
    for (int role = LAUNCH_STDIN; role <= LAUNCH_LISTENER; role++) {
        int source =
            role == LAUNCH_STDIN && descriptors[role] < 0 ? NULL_DEVICE : descriptors[role];
        if (source >= 0 && dup2(source, role) < 0)
            return false;
    }
    return true;
}

static bool set_limits(const Parts *parts)
{
    for (uint32_t i = 0; i < parts->order->limit_count; i++) {
        const LaunchLimit *limit = &parts->limits[i];
        if (setrlimit((int)limit->resource, &(struct rlimit){limit->soft, limit->hard}) < 0)
            return false;
    }
    return true;
}

static bool set_user(const Parts *parts)
{
    const LaunchOrder *order = parts->order;
    return setgroups(order->group_count, parts->groups) == 0 && setgid(order->gid) == 0 &&
           setuid(order->uid) == 0;
}

/* Returns only if a stage failed. Those that need privileges come before the user changes. */
static LaunchStage become_worker(const Parts *parts, volatile KeeperReport *report)
{
    const LaunchOrder *order = parts->order;
    int cgroup = parts->descriptors[LAUNCH_CGROUP];
    if (cgroup >= 0 && write(cgroup, "0", 1) < 0)
        return STAGE_CGROUP;
    if (!place_descriptors(parts->descriptors))
        return STAGE_DESCRIPTORS;
    if (order->cpu_words &&
        sched_setaffinity(0, order->cpu_words * sizeof(long), (const cpu_set_t *)parts->cpus) < 0)
        return STAGE_AFFINITY;
    /* Not through libnuma, whose constructor would read sysfs and give every keeper a heap. */
    if (order->node_words && syscall(SYS_set_mempolicy, order->memory_policy, parts->nodes,
                                     (unsigned long)order->node_words * LONG_BIT + 1) < 0)
        report->policy_refused = true;
    if (order->set_nice && setpriority(PRIO_PROCESS, 0, order->nice) < 0)
        return STAGE_NICE;
    if (!set_limits(parts))
        return STAGE_RLIMITS;
    if (order->set_user && !set_user(parts))
        return STAGE_USER;
    if (parts->directory[0] && chdir(parts->directory) < 0)
        return STAGE_DIRECTORY;
    if (order->umask >= 0)
        umask((mode_t)order->umask);
    for (uint32_t i = 0; i < order->pid_variables; i++)
        write_pid(parts->variables[i]);
    /* In a group of its own, its `kill 0` does not reach the keeper. */
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    environ = parts->variables; /* so that the worker's own PATH is searched */
    execvp(parts->arguments[0], parts->arguments);
    return STAGE_EXEC;
}

/* The child shares this memory until it executes, and so reports a failure by writing it down. */
static __attribute__((noinline)) void start(const Parts *parts, volatile KeeperReport *report)
{
    // NOLINTBEGIN(clang-analyzer-*fork,bugprone-unsafe-functions): the keeper has no other thread
    pid_t pid = vfork();
    if (pid == 0) {
        report->end.failed_at = become_worker(parts, report);
        report->end.cause = errno;
        _exit(1);
    }
    // NOLINTEND(clang-analyzer-*fork,bugprone-unsafe-functions)
    if (pid < 0)
        report->end = (ProcessEnd){.failed_at = STAGE_FORK, .cause = errno};
    else if (report->end.failed_at != STAGE_NONE)
        waitpid(pid, NULL, 0);
    else
        report->pid = pid;
}

KeeperReport launch(const LaunchOrder *order, char *body, const Descriptors *attached)
{
    Parts parts = {.order = order};
    if (!locate_descriptors(&parts, attached))
        return (KeeperReport){.end = {.failed_at = STAGE_DESCRIPTORS, .cause = EMFILE}};
    int file = parts.descriptors[LAUNCH_BODY];
    if (file >= 0)
        body = mmap(NULL, order->body_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    if (body == MAP_FAILED)
        return (KeeperReport){.end = {.failed_at = STAGE_FORK, .cause = errno}};
    locate_parts(&parts, body);
    KeeperReport report = {.keeper_pid = getpid()};
    start(&parts, &report);
    if (file >= 0)
        munmap(body, order->body_size);
    return report;
}
