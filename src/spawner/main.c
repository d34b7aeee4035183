/* The spawner: forks a keeper for each socket that the daemon sends, and clears up after them. */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "drover/base/limits.h"
#include "spawner.h"

/* A worker may overlap with its replacement, and each may have a probe running. */
enum { KEEPER_LIMIT = 4 * LIMIT_WORKERS + LIMIT_POOLS };

typedef struct {
    KeeperId id;
    pid_t pid; /* 0 once it has died and its tree has fallen to the spawner */
} Keeper;

typedef struct {
    int count, dead;
    Keeper items[KEEPER_LIMIT];
} Keepers;

static Keepers *keepers;

static Keeper *find_keeper(pid_t pid)
{
    for (Keeper *keeper = keepers->items + keepers->count; keeper-- > keepers->items;)
        if (keeper->pid == pid)
            return keeper;
    return NULL;
}

static void remove_keeper(Keeper *keeper)
{
    *keeper = keepers->items[--keepers->count];
}

static bool is_stray(void *context, pid_t child)
{
    (void)context;
    return !find_keeper(child);
}

static void report_lost(KeeperId id, int fork_error)
{
    SpawnerReport report = {id, fork_error};
    daemon_send(&report, sizeof report);
}

static void fork_keeper(KeeperId id, const Descriptors *attached)
{
    errno = attached->count == 1 ? EAGAIN : EMFILE;
    pid_t pid = attached->count == 1 && keepers->count < KEEPER_LIMIT ? _Fork() : -1;
    if (pid == 0) {
        if (dup2(attached->items[0], DAEMON_SOCKET) < 0)
            _exit(1);
        close(attached->items[0]);
        keeper_main();
    }
    if (pid < 0)
        report_lost(id, errno);
    else
        keepers->items[keepers->count++] = (Keeper){id, pid};
}

/* False when the daemon has gone. */
static bool serve_request(void)
{
    KeeperId id;
    Descriptors attached;
    if (message_receive(DAEMON_SOCKET, &id, sizeof id, &attached) != sizeof id)
        return false;
    fork_keeper(id, &attached);
    descriptors_close(&attached);
    return true;
}

/* False when there is no child left. */
static bool reap(void)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
        Keeper *keeper = find_keeper(pid);
        if (keeper && status == 0) {
            remove_keeper(keeper);
        } else if (keeper) {
            keeper->pid = 0;
            keepers->dead++;
        }
    }
    return pid == 0;
}

/* A killed keeper's tree falls to the spawner. Its slot is free once no stray is left. */
static void sweep(void)
{
    if (keepers->dead == 0 || children_signal(SIGKILL, is_stray, NULL) != 0)
        return;
    for (; keepers->dead > 0; keepers->dead--) {
        Keeper *keeper = find_keeper(0);
        report_lost(keeper->id, 0);
        remove_keeper(keeper);
    }
}

/* Workers inherit the dispositions. The system call also reaches the signals that libc hides. */
static void reset_signals(void)
{
    const unsigned long default_action[4] = {0};
    for (int signal = 1; signal < NSIG; signal++)
        syscall(SYS_rt_sigaction, signal, default_action, NULL, NSIG / 8);
}

int main(void)
{
    closefrom(CHILD_SIGNALS);
    reset_signals();
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    if (signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK) != CHILD_SIGNALS)
        return 1;
    prctl(PR_SET_NAME, "spawner");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    keepers = pages_map(sizeof *keepers);
    madvise(keepers, sizeof *keepers, MADV_DONTFORK);

    for (bool serving = true, has_children = true; serving || has_children;) {
        if (children_wait(serving ? DAEMON_SOCKET : -1, keepers->dead > 0) &&
            (serving = serve_request()))
            continue;
        has_children = reap();
        sweep();
    }
    return 0;
}
