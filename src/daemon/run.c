/* Each life of a worker: what it is launched with, and what its keeper and its output report. */
#include <errno.h>

#include "state.h"

void run_tell(Run *run, EventKind kind)
{
    daemon_handle(run->daemon, (Event){.kind = kind, .worker = run->worker});
}

static void on_held_back(void *context, bool held)
{
    Run *run = context;
    daemon_handle(run->daemon,
                  (Event){.kind = EVENT_HELD_BACK, .worker = run->worker, .flag = held});
}

static void on_line(void *context, const char *bytes, size_t length)
{
    probe_see_line(context, bytes, length);
}

static void on_started(void *context, int pid, bool policy_refused)
{
    Run *run = context;
    Daemon *daemon = run->daemon;
    if (policy_refused && !daemon->policy_mentioned)
        logs_note(daemon->logs, NULL, -1,
                  "memory policies are refused here, so workers run without numa_memory");
    daemon->policy_mentioned |= policy_refused;
    daemon_handle(daemon, (Event){.kind = EVENT_STARTED,
                                  .worker = run->worker,
                                  .pid = pid,
                                  .keeper = tree_keeper(run->tree)});
    probe_watch(run);
    memory_watch_add(run);
    log_source_start(run->log, pid);
}

static void on_ended(void *context, ProcessEnd end)
{
    Run *run = context;
    daemon_handle(run->daemon, (Event){.kind = EVENT_ENDED, .worker = run->worker, .end = end});
}

/* True if the kernel killed in it for want of memory. */
static bool release(Run *run, Text *last_stderr)
{
    Daemon *daemon = run->daemon;
    probe_stop(run);
    notify_close(run);
    memory_watch_remove(run);
    if (run->log)
        log_source_finish(run->log, last_stderr);
    bool out_of_memory = run->cgroup && subtree_remove(daemon->subtree, run->cgroup);
    DL_DELETE(daemon->running, run);
    run->worker->process = NULL;
    free(run);
    return out_of_memory;
}

static void on_gone(void *context, ProcessEnd end)
{
    (void)end;
    Run *run = context;
    Daemon *daemon = run->daemon;
    AUTO_TEXT Text last_stderr = {0};
    Event event = {.kind = EVENT_GONE, .worker = run->worker};
    event.flag = release(run, &last_stderr);
    event.text = text_string(&last_stderr);
    daemon_handle(daemon, event);
}

static const TreeHooks tree_hooks = {on_started, on_ended, on_gone};

static bool open_log(Run *run, Launch *launch)
{
    static const LogHooks hooks = {on_held_back, on_line};
    const WorkerPlan *plan = run->worker->plan;
    const Identity *identity = plan->pool->identity;
    LogOrigin origin = {.pool = plan->pool->config->name,
                        .index = plan->index,
                        .rank = plan->rank,
                        .job = run->worker->slot->job.line,
                        .owner = identity && identity->other ? (int)identity->uid : -1};
    run->log = log_source_open(run->daemon->logs, origin, &hooks, run,
                               &launch->descriptors[LAUNCH_STDOUT]);
    return run->log != NULL;
}

/* Adds what only the daemon can give. Returns the stage that failed, with errno set. */
static LaunchStage equip(Run *run, Launch *launch, Arena *arena)
{
    Daemon *daemon = run->daemon;
    const WorkerPlan *plan = run->worker->plan;
    if (!open_log(run, launch) || !notify_open(run, arena, &launch->extra))
        return STAGE_DESCRIPTORS;
    if (plan->pool->config->listen.kind != ADDRESS_NONE)
        launch->descriptors[LAUNCH_LISTENER] = listeners_find(daemon, &plan->pool->config->listen);
    if (daemon->subtree &&
        (launch->descriptors[LAUNCH_CGROUP] = subtree_add(daemon->subtree, plan, &run->cgroup)) < 0)
        return STAGE_CGROUP;
    return STAGE_NONE;
}

static void dequeue(Run *run)
{
    DL_DELETE(run->daemon->queued, run);
    DL_APPEND(run->daemon->running, run);
}

static void launch_run(Run *run)
{
    const Worker *worker = run->worker;
    AUTO_ARENA Arena *arena = arena_new();
    Launch launch = launch_for(worker->plan, worker->plan->command);
    launch.restarts = worker->slot->restarts;
    launch.place = worker->plan;
    dequeue(run);
    LaunchStage failed_at = equip(run, &launch, arena);
    if (failed_at == STAGE_NONE) {
        run->tree = spawner_launch(run->daemon->spawner, &launch, &tree_hooks, run);
        return;
    }
    ProcessEnd end = {.failed_at = failed_at, .cause = errno};
    launch_close_descriptors(&launch);
    run->tree = spawner_forgo(run->daemon->spawner, end, &tree_hooks, run);
}

void run_launch_queued(void *daemon)
{
    Daemon *self = daemon;
    while (self->queued && !spawner_is_busy(self->spawner))
        launch_run(self->queued);
}

void run_begin(Daemon *daemon, Worker *worker)
{
    Run *run = worker->process = NEW(Run);
    *run = (Run){.daemon = daemon, .worker = worker};
    DL_APPEND(daemon->queued, run);
    run_launch_queued(daemon);
}

void run_order(Run *run, const Action *action)
{
    int signal = action->kind == ACTION_KILL ? SIGKILL : action->number;
    if (!run->tree && action->kind != ACTION_SIGNAL) {
        dequeue(run);
        run->tree =
            spawner_forgo(run->daemon->spawner, (ProcessEnd){.signal = signal}, &tree_hooks, run);
    } else if (action->kind == ACTION_KILL) {
        tree_kill(run->tree);
    } else if (run->tree) {
        (action->kind == ACTION_STOP ? tree_stop : tree_signal)(run->tree, signal);
    }
}

void run_abandon_all(Daemon *daemon)
{
    while (daemon->running) {
        AUTO_TEXT Text last_stderr = {0};
        tree_abandon(daemon->running->tree);
        release(daemon->running, &last_stderr);
    }
}
