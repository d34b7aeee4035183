/* A keeper: the subreaper above one worker, so that no descendant can get out of its reach. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spawner.h"

enum { PID_LIMIT = 4 << 20, ORDER_SIZE = sizeof(LaunchOrder) + LAUNCH_INLINE_BODY };

typedef struct {
    KeeperReport report;
    bool main_running;
    bool abandoned;  /* the daemon's socket has closed */
    int stop_signal; /* 0 until it is told to stop; SIGKILL once there is no more patience */
} Watch;

/* A bit for each child that has had the stop signal. Mapped only when a stop needs it. */
static unsigned char *signalled;

static void tell_daemon(KeeperReport *report, KeeperReportKind kind)
{
    report->kind = kind;
    daemon_send(report, sizeof *report);
}

static bool any_child(void *context, pid_t child)
{
    (void)context;
    return child > 0;
}

static bool first_signal_for(void *context, pid_t child)
{
    (void)context;
    if (!signalled)
        signalled = pages_map(PID_LIMIT / 8);
    bool first = !(signalled[child / 8] & 1 << child % 8);
    signalled[child / 8] |= 1 << child % 8;
    return first;
}

static void obey(Watch *watch)
{
    Order order;
    if (recv(DAEMON_SOCKET, &order, sizeof order, 0) != sizeof order) {
        watch->abandoned = true;
        order.kind = ORDER_KILL;
    }
    if (order.kind == ORDER_KILL)
        order.signal = SIGKILL;
    if (order.kind != ORDER_SIGNAL && watch->stop_signal != SIGKILL)
        watch->stop_signal = order.signal;
    if (watch->main_running)
        kill(watch->report.pid, order.signal);
    /* A frozen process could not act on the stop signal. */
    if (watch->main_running && order.kind == ORDER_STOP)
        kill(watch->report.pid, SIGCONT);
}

/* False when no child is left. */
static bool reap(Watch *watch)
{
    bool was_running = watch->main_running;
    int status;
    pid_t child;
    while ((child = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
        if (signalled)
            signalled[child / 8] &= ~(1 << child % 8);
        if (!watch->main_running || child != watch->report.pid)
            continue;
        watch->main_running = false;
        watch->report.end.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
        watch->report.end.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        if (!watch->stop_signal)
            watch->stop_signal = SIGKILL;
    }
    if (child == 0 && was_running && !watch->main_running)
        tell_daemon(&watch->report, KEEPER_ENDED);
    return child == 0;
}

/* Each death hands the keeper the next generation, so a round for each death reaches them all. */
static void keep(KeeperReport *report)
{
    Watch watch = {.report = *report, .main_running = true};
    for (int reached = 0;;) {
        if (children_wait(watch.abandoned ? -1 : DAEMON_SOCKET, reached < 0))
            obey(&watch);
        else if (!reap(&watch))
            break;
        if (watch.stop_signal == SIGKILL)
            reached = children_signal(SIGKILL, any_child, NULL);
        else if (!watch.main_running)
            reached = children_signal(watch.stop_signal, first_signal_for, NULL);
    }
    *report = watch.report;
}

/* Passes over orders that were meant for the last tree. False when the socket has closed. */
static bool launch_next(KeeperReport *report)
{
    LaunchOrder *order = pages_map(ORDER_SIZE);
    Descriptors attached;
    do {
        if (message_receive(DAEMON_SOCKET, order, ORDER_SIZE, &attached) <= 0)
            return false;
    } while (order->order.kind != ORDER_LAUNCH);
    *report = launch(order, (char *)(order + 1), &attached);
    descriptors_close(&attached);
    munmap(order, ORDER_SIZE);
    return true;
}

void keeper_main(void)
{
    /* Not "drover": `pkill -9 drover` must leave the keepers to clear up. */
    prctl(PR_SET_NAME, "keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    setsid();
    for (KeeperReport report; launch_next(&report);) {
        if (report.end.failed_at == STAGE_NONE) {
            tell_daemon(&report, KEEPER_STARTED);
            keep(&report);
        }
        tell_daemon(&report, KEEPER_GONE);
    }
    _exit(0);
}
