/* The loop's beginning and end, and the hinge between the core's actions and the parts that act. */
#include "drover/daemon/daemon.h"

#include <unistd.h>

#include "drover/machine/cgroup.h"
#include "state.h"

typedef void Performer(Daemon *daemon, const Action *action);

Millis daemon_now(Daemon *daemon)
{
    uv_update_time(&daemon->loop);
    return (Millis)uv_now(&daemon->loop);
}

void daemon_open_doors(Daemon *daemon)
{
    server_start(daemon->server);
    manager_say(daemon->manager, "READY=1");
}

static void launch(Daemon *daemon, const Action *action)
{
    run_begin(daemon, action->worker);
}

static void watch(Daemon *daemon, const Action *action)
{
    (void)daemon;
    probe_watch(action->worker->process);
}

static void order(Daemon *daemon, const Action *action)
{
    (void)daemon;
    run_order(action->worker->process, action);
}

static void note(Daemon *daemon, const Action *action)
{
    logs_note(daemon->logs, action->pool, action->index, "%s", action->text);
}

static void forget(Daemon *daemon, const Action *action)
{
    logs_forget(daemon->logs, action->pool, action->index);
}

static void plan(Daemon *daemon, const Action *action)
{
    if (action->number == TASK_RELOAD)
        manager_say(daemon->manager, "RELOADING=1");
    planning_begin(daemon->planning, action->number);
}

/* What lies outside the core follows the definition that holds now. */
static void settled(Daemon *daemon, const Action *action)
{
    const Config *config = supervisor_plan(daemon->supervisor)->config;
    if (action->number == TASK_RELOAD) {
        logs_configure(daemon->logs, &config->log);
        manager_say(daemon->manager, "READY=1");
    }
    listeners_keep(daemon, config);
    metrics_follow(daemon, &config->metrics);
    preemption_follow(daemon);
}

static void reply(Daemon *daemon, const Action *action)
{
    server_reply(daemon->server, action);
}

static void end_job(Daemon *daemon, const Action *action)
{
    jobs_take_end(daemon->jobs, action->job_end);
}

static void leave(Daemon *daemon, const Action *action)
{
    error_set(daemon->error, action->number, "%s", action->text);
    daemon->exiting = true;
    uv_stop(&daemon->loop);
}

static Performer *const performers[ACTION_KIND_COUNT] = {
    [ACTION_LAUNCH] = launch,     [ACTION_WATCH] = watch,  [ACTION_SIGNAL] = order,
    [ACTION_STOP] = order,        [ACTION_KILL] = order,   [ACTION_NOTE] = note,
    [ACTION_FORGET] = forget,     [ACTION_PLAN] = plan,    [ACTION_SETTLED] = settled,
    [ACTION_PROGRESS] = reply,    [ACTION_ANSWER] = reply, [ACTION_EXIT] = leave,
    [ACTION_JOB_ENDED] = end_job,
};

static void on_deadline(uv_timer_t *timer)
{
    daemon_handle(timer->data, (Event){.kind = EVENT_TIME});
}

void daemon_handle(Daemon *daemon, Event event)
{
    Actions actions = supervisor_handle(daemon->supervisor, event, daemon_now(daemon));
    for (int i = 0; i < actions.count; i++)
        performers[actions.items[i].kind](daemon, &actions.items[i]);
    Millis deadline = supervisor_deadline(daemon->supervisor), now = (Millis)uv_now(&daemon->loop);
    if (deadline == NEVER)
        uv_timer_stop(&daemon->deadline);
    else
        uv_timer_start(&daemon->deadline, on_deadline,
                       deadline > now ? (uint64_t)(deadline - now) : 0, 0);
    manager_refresh(daemon->manager);
}

static Subtree *claim_subtree(void)
{
    AUTO_ARENA Arena *arena = arena_new();
    Cgroup cgroup;
    return cgroup_find_unified(arena, "", &cgroup) ? subtree_open(cgroup.folder) : NULL;
}

static void supervise(Daemon *daemon, Config *config)
{
    daemon->started_at = daemon_now(daemon);
    daemon->subtree = claim_subtree();
    spawner_warm_up(daemon->spawner);
    daemon->supervisor =
        daemon->jobs ? supervisor_new_batch(daemon->invocation->retries) : supervisor_new();
    supervisor_expect(daemon->supervisor, config);
    daemon->manager = manager_open(daemon);
    daemon->planning = planning_open(daemon, config);
    spawner_on_room(daemon->spawner, run_launch_queued, daemon);
    uv_timer_init(&daemon->loop, &daemon->deadline);
    daemon->deadline.data = daemon;

    daemon_handle(daemon, (Event){.kind = EVENT_TIME});
    if (daemon->jobs)
        jobs_start(daemon->jobs);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);

    if (daemon->jobs)
        jobs_finish(daemon->jobs);
    uv_close((uv_handle_t *)&daemon->deadline, NULL);
    run_abandon_all(daemon);
    planning_close(daemon->planning);
    preemption_close(daemon);
    memory_watch_close(daemon);
    metrics_close(daemon);
    listeners_keep(daemon, NULL);
    manager_close(daemon->manager);
    subtree_close(daemon->subtree);
    supervisor_free(daemon->supervisor);
}

static void on_logs_closed(void *context)
{
    Daemon *daemon = context;
    daemon->logs = NULL;
    signals_close(daemon->signals);
}

/* Signals are served until the last line is written, so that one can cut that wait short. */
static void close_parts(Daemon *daemon)
{
    daemon->exiting = true;
    if (daemon->server)
        server_close(daemon->server);
    if (daemon->spawner)
        spawner_close(daemon->spawner);
    if (daemon->jobs)
        jobs_close(daemon->jobs, daemon->error);
    if (!daemon->logs) {
        on_logs_closed(daemon);
        return;
    }
    if (daemon->signalled)
        logs_hurry(daemon->logs);
    logs_close(daemon->logs, on_logs_closed, daemon);
}

int daemon_run(const Invocation *invocation, const char *name, const BatchWatcher *watcher,
               Error *error)
{
    Config *config = config_load(invocation, error);
    if (!config)
        return error->status;
    Daemon daemon = {.invocation = invocation, .name = name, .error = error};
    int failure = handle_open_loop(&daemon.loop);
    if (failure < 0) {
        arena_release(config->arena);
        error_set(error, STATUS_FAILED, "cannot start the event loop: %s", uv_strerror(failure));
        return error->status;
    }
    /* A file that is closed or full is an error of its write. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Reading a list may block, and until it is done a signal should simply end drover. */
    daemon.jobs = watcher ? jobs_open(&daemon, watcher, error) : NULL;
    daemon.signals = signals_open(&daemon);
    if ((!watcher || daemon.jobs) && (daemon.spawner = spawner_open(&daemon.loop, error)) &&
        (daemon.server = server_open(&daemon, error)) &&
        (daemon.logs = logs_open(&daemon.loop, &config->log, error)))
        supervise(&daemon, config);
    else
        arena_release(config->arena);
    close_parts(&daemon);
    uv_run(&daemon.loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon.loop);
    return error->status;
}
