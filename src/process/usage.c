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

void usage_list_tree(int keeper, IntList *pids)
{
    int next = pids->count;
    list_children(keeper, pids);
    for (; next < pids->count && next < TREE_LIMIT; next++)
        list_children(pids->items[next], pids);
}

static Bytes resident(int pid, Text *buffer)
{
    const char *pages = strchr(read_proc(buffer, pid, "statm"), ' ');
    return pages ? strtoll(pages, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

Bytes usage_resident(IntList pids)
{
    AUTO_TEXT Text buffer = {0};
    Bytes total = 0;
    LIST_EACH(pid, pids)
        total += resident(*pid, &buffer);
    return total;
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
