#include "drover/process/usage.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "drover/base/file.h"

enum { PROC_FILE_LIMIT = 16 << 20, TREE_LIMIT = 1 << 20 };

/* Empty if the process has gone. */
static const char *read_proc(Text *text, int pid, const char *name)
{
    char path[320];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    text_truncate(text, 0);
    file_read(path, PROC_FILE_LIMIT, text);
    return text_string(text);
}

static void list_thread_children(int pid, const char *thread, IntList *pids)
{
    char name[288];
    snprintf(name, sizeof name, "task/%s/children", thread);
    AUTO_TEXT Text text = {0};
    char *rest = (char *)read_proc(&text, pid, name);
    for (long child; (child = strtol(rest, &rest, 10)) > 0;)
        LIST_PUSH(NULL, pids, (int)child);
}

/* A child belongs to the thread that forked it. */
static void list_children(int pid, IntList *pids)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    for (const struct dirent *thread; threads && (thread = readdir(threads));)
        if (thread->d_name[0] != '.')
            list_thread_children(pid, thread->d_name, pids);
    if (threads)
        closedir(threads);
}

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum { STAT_PARENT = 4, STAT_USER = 14, STAT_CHILDREN_USER = 16, STAT_THREADS = 20, STAT_RSS = 24 };

static bool read_stat(Text *buffer, int pid, int64_t fields[STAT_RSS + 1])
{
    /* The name may hold anything; after it come the state's letter and then numbers. */
    char *rest = strrchr(read_proc(buffer, pid, "stat"), ')');
    if (!rest)
        return false;
    rest += strlen(") S");
    for (int field = STAT_PARENT; field <= STAT_RSS; field++)
        fields[field] = strtoll(rest, &rest, 10);
    return true;
}

/* System time follows user time. */
static Millis cpu_time(const int64_t *user)
{
    return (user[0] + user[1]) * 1000 / sysconf(_SC_CLK_TCK);
}

static void list_children_of(int pid, int64_t threads, IntList *pids)
{
    char only[16];
    snprintf(only, sizeof only, "%d", pid);
    if (threads == 1)
        list_thread_children(pid, only, pids);
    else
        list_children(pid, pids);
}

Usage usage_measure(int keeper, IntList *pids)
{
    AUTO_TEXT Text buffer = {0};
    int64_t fields[STAT_RSS + 1];
    pids->count = 0;
    if (!read_stat(&buffer, keeper, fields))
        return (Usage){0};
    Usage usage = {.known = true, .kept = cpu_time(&fields[STAT_CHILDREN_USER])};
    list_children_of(keeper, fields[STAT_THREADS], pids);
    /* Parents come first: a child's time passes to its parent only as the child vanishes. */
    for (int next = 0; next < pids->count && next < TREE_LIMIT; next++) {
        if (!read_stat(&buffer, pids->items[next], fields))
            continue;
        usage.cpu += cpu_time(&fields[STAT_USER]) + cpu_time(&fields[STAT_CHILDREN_USER]);
        usage.resident += fields[STAT_RSS] * sysconf(_SC_PAGESIZE);
        list_children_of(pids->items[next], fields[STAT_THREADS], pids);
    }
    return usage;
}

static Bytes resident(int pid, Text *buffer)
{
    const char *pages = strchr(read_proc(buffer, pid, "statm"), ' ');
    return pages ? strtoll(pages, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

Bytes usage_proportional(IntList pids)
{
    static const char key[] = "\nPss:";
    AUTO_TEXT Text buffer = {0};
    Bytes total = 0;
    LIST_EACH(pid, pids) {
        const char *line = strstr(read_proc(&buffer, *pid, "smaps_rollup"), key);
        /* A process that has made itself undumpable hides this, but not its resident size. */
        total += line ? strtoll(line + strlen(key), NULL, 10) * 1024 : resident(*pid, &buffer);
    }
    return total;
}
