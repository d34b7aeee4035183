/* The way in: hands each event to whom it concerns, and lets everything settle. */
#include "core.h"

typedef void Handler(Supervisor *supervisor, const Event *event);

static void on_worker(Supervisor *supervisor, const Event *event)
{
    static const Input inputs[] = {
        [EVENT_STARTED] = INPUT_STARTED, [EVENT_READY] = INPUT_READY,
        [EVENT_HEALTHY] = INPUT_HEALTHY, [EVENT_OVER_LIMIT] = INPUT_OVER_LIMIT,
        [EVENT_ENDED] = INPUT_ENDED,     [EVENT_GONE] = INPUT_GONE,
    };
    (void)supervisor;
    worker_input(event->worker, inputs[event->kind], event);
}

static void on_held_back(Supervisor *supervisor, const Event *event)
{
    (void)supervisor;
    worker_hold_back(event->worker, event->flag);
}

static void on_time(Supervisor *supervisor, const Event *event)
{
    (void)supervisor, (void)event;
}

static void on_task(Supervisor *supervisor, const Event *event)
{
    task_accept(supervisor, event->task);
}

static void on_planned(Supervisor *supervisor, const Event *event)
{
    task_take_plan(supervisor, event->plan, event->plan ? NULL : event->error);
}

static void on_preempted(Supervisor *supervisor, const Event *event)
{
    Pool *pool = pool_named(supervisor, event->text);
    if (pool && !pool->checked)
        pool->checked = supervisor->room_changed = true;
    if (!pool || pool->preempted == event->flag)
        return;
    /* The other nodes cannot take this one back. */
    if (pool->preempted && pool->plan->rendezvous.nodes > 1)
        return;
    pool->preempted = event->flag;
    note(supervisor, pool, -1, "%s", pool->preempted ? "preempted" : "the preemption is over");
    pool_sync(pool);
}

static void on_shut_down(Supervisor *supervisor, const Event *event)
{
    if (supervisor->stopping)
        return;
    note(supervisor, NULL, -1, "stopping on %s", quantity_signal(event->signal).text);
    supervisor->stop_signal = event->signal;
    shutdown_begin(supervisor, STATUS_FINE, NULL);
}

static void on_kill_all(Supervisor *supervisor, const Event *event)
{
    (void)event;
    note(supervisor, NULL, -1, "killing all workers");
    shutdown_kill_all(supervisor);
}

static void on_jobs(Supervisor *supervisor, const Event *event)
{
    batch_add_jobs(supervisor->batch, event->jobs, event->flag);
}

static void on_drain(Supervisor *supervisor, const Event *event)
{
    batch_drain(supervisor, event->signal);
}

static Handler *const handlers[EVENT_KIND_COUNT] = {
    [EVENT_STARTED] = on_worker,      [EVENT_READY] = on_worker,
    [EVENT_HEALTHY] = on_worker,      [EVENT_OVER_LIMIT] = on_worker,
    [EVENT_ENDED] = on_worker,        [EVENT_GONE] = on_worker,
    [EVENT_HELD_BACK] = on_held_back, [EVENT_TIME] = on_time,
    [EVENT_TASK] = on_task,           [EVENT_PLANNED] = on_planned,
    [EVENT_PREEMPTED] = on_preempted, [EVENT_SHUT_DOWN] = on_shut_down,
    [EVENT_KILL_ALL] = on_kill_all,   [EVENT_JOBS] = on_jobs,
    [EVENT_DRAIN] = on_drain,
};

static void fire(Supervisor *supervisor, Timer *timer)
{
    if (timer->kind == TIMER_WORKER)
        worker_input(CONTAINER_OF(timer, Worker, timer), INPUT_DEADLINE, NULL);
    else if (timer->kind == TIMER_GANG)
        gang_end_grace(CONTAINER_OF(timer, Pool, gang.timer));
    else if (timer->kind == TIMER_AGE)
        worker_come_of_age(CONTAINER_OF(timer, Worker, age_timer));
    else if (timer->kind == TIMER_LOOK)
        supervisor->look_due = true;
}

static void settle_pools(Supervisor *supervisor)
{
    bool room_changed = supervisor->room_changed;
    supervisor->room_changed = false;
    Pool *pool, *next;
    DL_FOREACH_SAFE(supervisor->pools, pool, next) {
        admission_settle(pool, room_changed);
        /* A shutdown can cut a rollout short, and leave slots in use beyond a pool's size. */
        if (!supervisor->rollout.active && !supervisor->stopping)
            pool_tidy(pool);
    }
}

/* A later stage looks only at what the earlier ones have finished with. */
static void settle(Supervisor *supervisor)
{
    do {
        for (Timer *timer; (timer = timer_take_due(supervisor));)
            fire(supervisor, timer);
        supervisor->unsettled = false;
        settle_pools(supervisor);
        if (!supervisor->unsettled)
            task_settle(supervisor);
        if (!supervisor->unsettled)
            target_settle(supervisor);
        if (!supervisor->unsettled && supervisor->batch)
            batch_settle(supervisor);
        shutdown_settle(supervisor);
    } while (supervisor->unsettled || supervisor_deadline(supervisor) <= supervisor->now);
}

Actions supervisor_handle(Supervisor *supervisor, Event event, Millis now)
{
    arena_release(supervisor->texts);
    supervisor->texts = NULL;
    supervisor->actions.count = 0;
    supervisor->now = now;
    if (supervisor->turn++ == 0)
        supervisor->first_look_at = now;
    handlers[event.kind](supervisor, &event);
    settle(supervisor);
    return (Actions){supervisor->actions.items, supervisor->actions.count};
}

void supervisor_expect(Supervisor *supervisor, const Config *config)
{
    LIST_EACH(pool, config->pools)
        supervisor->expects_gang |= pool->gang;
}

Supervisor *supervisor_new(void)
{
    Supervisor *supervisor = NEW(Supervisor);
    supervisor->ledger = ledger_new();
    supervisor->loading = ledger_new();
    supervisor->look_timer.kind = TIMER_LOOK;
    supervisor->look_due = true;
    return supervisor;
}

void supervisor_free(Supervisor *supervisor)
{
    if (supervisor->rollout.active)
        rollout_end(supervisor);
    while (supervisor->pools)
        pool_free(supervisor->pools);
    while (supervisor->waiters)
        waiter_free(supervisor, supervisor->waiters);
    if (supervisor->plan)
        arena_release(supervisor->plan->arena);
    batch_free(supervisor->batch);
    arena_release(supervisor->capacity.arena);
    arena_release(supervisor->texts);
    ledger_free(supervisor->ledger);
    ledger_free(supervisor->loading);
    free(supervisor->actions.items);
    free(supervisor->timers.items);
    free(supervisor->tasks.items);
    free(supervisor->exit_error);
    free(supervisor);
}

int supervisor_count(const Supervisor *supervisor, WorkerState state)
{
    int count = 0;
    const Pool *pool;
    DL_FOREACH(supervisor->pools, pool)
        count += pool->counts[state];
    return count;
}

int supervisor_draining(const Supervisor *supervisor)
{
    int count = 0;
    const Pool *pool;
    DL_FOREACH(supervisor->pools, pool)
        count += pool->counts[WORKER_STOPPING] - pool->stuck;
    return count;
}

const Plan *supervisor_plan(const Supervisor *supervisor)
{
    return supervisor->plan;
}

const Pool *supervisor_pools(const Supervisor *supervisor)
{
    return supervisor->pools;
}

const Ledger *supervisor_ledger(const Supervisor *supervisor)
{
    return supervisor->ledger;
}

ClaimList supervisor_capacity(const Supervisor *supervisor)
{
    const Rollout *rollout = &supervisor->rollout;
    return rollout->plan && !rollout->returning ? rollout->capacity.claims
                                                : supervisor->capacity.claims;
}

bool supervisor_is_stopping(const Supervisor *supervisor)
{
    return supervisor->stopping;
}

bool supervisor_is_healthy(const Supervisor *supervisor)
{
    if (supervisor->batch)
        return supervisor_batch(supervisor)->failed == 0 && !supervisor->stopping;
    const Pool *pool;
    DL_FOREACH(supervisor->pools, pool)
        if (pool->stuck || (pool->listed && !pool_is_healthy(pool)))
            return false;
    return supervisor->plan && !supervisor->stopping;
}
