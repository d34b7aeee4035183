/* What each signal to drover means. */
#include <sys/wait.h>

#include "state.h"

typedef void Meaning(Daemon *daemon, int signal);

static void stop(Daemon *daemon, int signal)
{
    bool again = daemon->signalled;
    daemon->signalled = true;
    if (daemon->exiting)
        logs_hurry(daemon->logs);
    else
        daemon_handle(daemon,
                      (Event){.kind = again && signal == SIGINT ? EVENT_KILL_ALL : EVENT_SHUT_DOWN,
                              .signal = signal});
}

static void interrupt(Daemon *daemon, int signal)
{
    if (!daemon->jobs || daemon->draining || daemon->signalled || daemon->exiting) {
        stop(daemon, signal);
        return;
    }
    daemon->draining = true;
    daemon_handle(daemon, (Event){.kind = EVENT_DRAIN, .signal = signal});
}

static void ask(Daemon *daemon, TaskKind kind, int number)
{
    Task task = {.kind = kind, .index = -1, .number = number};
    if (!daemon->exiting)
        daemon_handle(daemon, (Event){.kind = EVENT_TASK, .task = &task});
}

static void hang_up(Daemon *daemon, int signal)
{
    if (daemon->invocation->config_path)
        ask(daemon, TASK_RELOAD, 0);
    else
        stop(daemon, signal);
}

static void pass_on(Daemon *daemon, int signal)
{
    ask(daemon, TASK_SIGNAL, signal);
}

/* The spawner, and as PID 1 every orphan. Nothing is learnt from their status. */
static void reap(Daemon *daemon, int signal)
{
    (void)daemon, (void)signal;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        ;
}

static const struct {
    int signal;
    Meaning *meaning;
} meanings[] = {
    {SIGTERM, stop},    {SIGINT, interrupt}, {SIGQUIT, stop}, {SIGHUP, hang_up},
    {SIGUSR1, pass_on}, {SIGUSR2, pass_on},  {SIGCHLD, reap},
};

struct Signals {
    uv_signal_t handles[COUNT_OF(meanings)];
    Daemon *daemon;
    size_t open;
};

static void on_signal(uv_signal_t *handle, int signal)
{
    Signals *signals = handle->data;
    meanings[handle - signals->handles].meaning(signals->daemon, signal);
}

static bool is_under_nohup(const Daemon *daemon)
{
    struct sigaction action;
    sigaction(SIGHUP, NULL, &action);
    return action.sa_handler == SIG_IGN && !daemon->invocation->config_path;
}

Signals *signals_open(Daemon *daemon)
{
    Signals *signals = NEW(Signals);
    *signals = (Signals){.daemon = daemon, .open = COUNT_OF(meanings)};
    sigset_t served;
    sigemptyset(&served);
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        uv_signal_init(&daemon->loop, &signals->handles[i]);
        signals->handles[i].data = signals;
        if (meanings[i].signal != SIGHUP || !is_under_nohup(daemon))
            uv_signal_start(&signals->handles[i], on_signal, meanings[i].signal);
        sigaddset(&served, meanings[i].signal);
    }
    sigprocmask(SIG_UNBLOCK, &served, NULL);
    return signals;
}

static void on_closed(uv_handle_t *handle)
{
    Signals *signals = handle->data;
    if (--signals->open == 0)
        free(signals);
}

void signals_close(Signals *signals)
{
    /* Closing restores the default action, by which a late signal would change the exit status. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        uv_close((uv_handle_t *)&signals->handles[i], on_closed);
}
