#include "drover/base/children.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child is not yet reaped, so that its number cannot have passed to another process. */
static void signal_child(pid_t child, int signal)
{
    siginfo_t info;
    if (waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0) {
        kill(child, signal);
        return;
    }
    /* /proc belongs to an outer pid namespace, and the number means something else here. */
    char path[24];
    snprintf(path, sizeof path, "/proc/%d", child);
    int process = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    syscall(SYS_pidfd_send_signal, process, signal, NULL, 0);
    close(process);
}

int children_signal(int signal, ChildFilter *chosen, void *context)
{
    int list = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
    if (list < 0)
        return errno == ENOENT ? 0 : -1; /* a kernel without the file will never have it */
    int count = 0;
    pid_t child = 0;
    char digits[512];
    for (ssize_t length; (length = read(list, digits, sizeof digits)) > 0;) {
        for (ssize_t i = 0; i < length; i++) {
            if (digits[i] != ' ') {
                child = child * 10 + (digits[i] - '0');
                continue;
            }
            if (chosen(context, child)) {
                signal_child(child, signal);
                count++;
            }
            child = 0;
        }
    }
    close(list);
    return count;
}
