/* A worker's state machine: one table of every state and input. */
#include "core.h"

/* How long a tree may outlive KILL before it is reported as stuck. */
enum { KILL_PATIENCE = 5000 };

typedef void Cell(Worker *worker, const Event *event);

#define TELL(worker, ...) \
    note(worker_supervisor(worker), (worker)->slot->pool, (worker)->slot->index, __VA_ARGS__)

static void set_deadline(Worker *worker, Millis delay)
{
    Supervisor *supervisor = worker_supervisor(worker);
    timer_set(supervisor, &worker->timer, supervisor->now + delay);
}

/* A deadline that the worker can only meet while its output is taken. */
static void set_pausable_deadline(Worker *worker, Millis delay)
{
    if (worker->held_back)
        worker->paused_time = delay;
    else
        set_deadline(worker, delay);
}

static bool awaits_delay(const Worker *worker)
{
    return worker->state == WORKER_STARTING && worker->pid &&
           worker->plan->ready.kind == PROBE_AFTER;
}

void worker_hold_back(Worker *worker, bool held)
{
    Supervisor *supervisor = worker_supervisor(worker);
    bool pausable = worker->state == WORKER_READY ||
                    (worker->state == WORKER_STARTING && !awaits_delay(worker));
    worker->held_back = held;
    if (held && pausable && worker->timer.position) {
        worker->paused_time = MAX(0, worker->timer.at - supervisor->now);
        timer_clear(supervisor, &worker->timer);
    } else if (!held && worker->paused_time >= 0) {
        set_deadline(worker, worker->paused_time);
        worker->paused_time = -1;
    }
}

static void forget_age(Worker *worker)
{
    timer_clear(worker_supervisor(worker), &worker->age_timer);
    if (worker->aged)
        DL_DELETE(worker_supervisor(worker)->aged, worker);
    worker->aged = false;
}

void worker_watch_age(Worker *worker)
{
    Millis max_age = worker_config(worker)->max_age;
    forget_age(worker);
    if (max_age && worker->state == WORKER_READY)
        timer_set(worker_supervisor(worker), &worker->age_timer, worker->aging_since + max_age);
}

void worker_come_of_age(Worker *worker)
{
    worker->aged = true;
    DL_APPEND(worker_supervisor(worker)->aged, worker);
}

static void leave_state(Worker *worker)
{
    Pool *pool = worker->slot->pool;
    pool->counts[worker->state]--;
    pool->stuck -= worker->stuck;
    worker->stuck = false;
    worker->paused_time = -1;
    timer_clear(pool->supervisor, &worker->timer);
    forget_age(worker);
    if (worker->state == WORKER_WAITING)
        DL_DELETE(pool->waiting, worker);
    if (worker->state == WORKER_STARTING)
        admission_set_loading(worker, false);
}

void worker_enter(Worker *worker, WorkerState state)
{
    Pool *pool = worker->slot->pool;
    leave_state(worker);
    worker->state = state;
    pool->counts[state]++;
    pool->supervisor->unsettled = true;
    admission_set_tree(worker, state >= WORKER_STARTING && state <= WORKER_STOPPING);
    if (state == WORKER_WAITING) {
        DL_APPEND(pool->waiting, worker);
        pool->supervisor->room_changed = true;
    } else if (state == WORKER_STARTING) {
        admission_set_loading(worker, true);
    } else if (worker->has_tree) {
        act_on(worker, ACTION_WATCH, 0);
    }
}

static void ignore(Worker *worker, const Event *event)
{
    (void)worker, (void)event;
}

static void queue_up(Worker *worker, const Event *event)
{
    (void)event;
    worker_enter(worker, WORKER_WAITING);
}

static void retry(Worker *worker, const Event *event)
{
    Slot *slot = worker->slot;
    slot->restarts++;
    slot->pool->totals.restarts[slot->last_exit.reason]++;
    queue_up(worker, event);
}

static void stand_down(Worker *worker, const Event *event)
{
    (void)event;
    worker_enter(worker, WORKER_STOPPED);
}

static void launch(Worker *worker, const Event *event)
{
    (void)event;
    worker->started_at = worker->aging_since = worker_supervisor(worker)->now;
    worker->stop_reason = REASON_NONE;
    worker->keeper = 0;
    worker->ready_at = NEVER;
    worker->held_back = worker->killed = false;
    worker_enter(worker, WORKER_STARTING);
    set_deadline(worker, worker_config(worker)->start_timeout);
    act_on(worker, ACTION_LAUNCH, 0);
}

static void take_pid(Worker *worker, const Event *event)
{
    worker->pid = event->pid;
    worker->keeper = event->keeper;
    if (worker->slot->busy)
        TELL(worker, "job %d started, pid %d", worker->slot->job.line, worker->pid);
    else
        TELL(worker, "started, pid %d", worker->pid);
    if (awaits_delay(worker)) {
        worker->paused_time = -1;
        set_deadline(worker, worker->plan->ready.delay);
    }
}

static void stay_healthy(Worker *worker, const Event *event)
{
    (void)event;
    if (worker->plan->health.kind != PROBE_NONE)
        set_pausable_deadline(worker, worker_config(worker)->health_timeout);
}

static void get_ready(Worker *worker, const Event *event)
{
    Pool *pool = worker->slot->pool;
    worker->ready_at = pool->supervisor->now;
    pool->totals.times_ready++;
    pool->totals.time_to_ready += worker->ready_at - worker->started_at;
    worker_enter(worker, WORKER_READY);
    if (worker->plan->ready.kind != PROBE_AFTER)
        TELL(worker, "ready after %s", quantity_time(worker->ready_at - worker->started_at).text);
    stay_healthy(worker, event);
    worker_watch_age(worker);
}

/* Leaves `starting` or `ready`, for a reason of drover's or, with REASON_NONE, of its own. */
static void wind_down(Worker *worker, EndReason reason)
{
    bool failed =
        reason == REASON_NONE ? process_end_status(worker->end) != 0 : reason < REASON_GANG;
    if (failed && worker_config(worker)->gang)
        gang_notice_failure(worker);
    worker->was_stable = worker_is_stable(worker);
    worker->stop_reason = reason;
    worker_enter(worker, WORKER_STOPPING);
}

static void await_death(Worker *worker)
{
    worker->killed = true;
    set_deadline(worker, KILL_PATIENCE);
}

static void send_kill(Worker *worker, const Event *event)
{
    (void)event;
    if (worker->killed)
        return;
    act_on(worker, ACTION_KILL, 0);
    await_death(worker);
}

static void stop_for(Worker *worker, EndReason reason)
{
    const PoolConfig *config = worker_config(worker);
    bool preempted = reason == REASON_PREEMPTED;
    wind_down(worker, reason);
    act_on(worker, ACTION_STOP, preempted ? config->preempt_signal : config->stop_signal);
    set_deadline(worker, preempted ? config->preempt_timeout : config->stop_timeout);
}

static void stop(Worker *worker, const Event *event)
{
    (void)event;
    if (worker_is_wanted(worker))
        stop_for(worker, REASON_PREEMPTED);
    else
        stop_for(worker,
                 worker->slot->pool->gang.phase == GANG_DRAINING ? REASON_GANG : REASON_STOPPED);
}

static void kill_now(Worker *worker, const Event *event)
{
    wind_down(worker, REASON_STOPPED);
    send_kill(worker, event);
}

static void kill_hog(Worker *worker, const Event *event)
{
    wind_down(worker, REASON_MEMORY_LIMIT);
    send_kill(worker, event);
}

static void start_due(Worker *worker, const Event *event)
{
    if (awaits_delay(worker)) {
        get_ready(worker, event);
        return;
    }
    TELL(worker, "not ready after %s; stopping it",
         quantity_time(worker_config(worker)->start_timeout).text);
    stop_for(worker, REASON_START_TIMEOUT);
}

static void health_due(Worker *worker, const Event *event)
{
    (void)event;
    bool file = worker->plan->health.kind == PROBE_FILE;
    TELL(worker, "no sign of health for %s%s%s; stopping it",
         quantity_time(worker_config(worker)->health_timeout).text, file ? " in " : "",
         file ? worker->plan->health.argument : "");
    stop_for(worker, REASON_HEALTH);
}

static void stop_due(Worker *worker, const Event *event)
{
    if (!worker->killed) {
        TELL(worker, "did not stop in time; killing it");
        send_kill(worker, event);
        return;
    }
    TELL(worker, "is stuck: its processes have outlived KILL, and keep what it holds");
    worker->stuck = true;
    worker->slot->pool->stuck++;
    worker_supervisor(worker)->unsettled = true;
    if (worker->trial != TRIAL_NONE)
        rollout_halt(worker_supervisor(worker), "%s:%d is stuck", worker->slot->pool->name,
                     worker->slot->index);
}

static void take_end(Worker *worker, const Event *event)
{
    worker->end = event->end;
    worker->pid = 0;
}

/* Its keeper kills what it has left. */
static void end_alone(Worker *worker, const Event *event)
{
    take_end(worker, event);
    wind_down(worker, REASON_NONE);
    await_death(worker);
}

// clang-format off
static Cell *const table[WORKER_STATE_COUNT][INPUT_COUNT] = {
    [WORKER_WAITING] = {
        [INPUT_START] = ignore,      [INPUT_ADMIT] = launch,        [INPUT_STARTED] = ignore,
        [INPUT_READY] = ignore,      [INPUT_HEALTHY] = ignore,      [INPUT_DEADLINE] = ignore,
        [INPUT_STOP] = stand_down,   [INPUT_KILL] = stand_down,     [INPUT_OVER_LIMIT] = ignore,
        [INPUT_ENDED] = ignore,      [INPUT_GONE] = ignore},
    [WORKER_STARTING] = {
        [INPUT_START] = ignore,      [INPUT_ADMIT] = ignore,        [INPUT_STARTED] = take_pid,
        [INPUT_READY] = get_ready,   [INPUT_HEALTHY] = ignore,      [INPUT_DEADLINE] = start_due,
        [INPUT_STOP] = stop,         [INPUT_KILL] = kill_now,       [INPUT_OVER_LIMIT] = kill_hog,
        [INPUT_ENDED] = end_alone,   [INPUT_GONE] = ignore},
    [WORKER_READY] = {
        [INPUT_START] = ignore,      [INPUT_ADMIT] = ignore,        [INPUT_STARTED] = take_pid,
        [INPUT_READY] = ignore,      [INPUT_HEALTHY] = stay_healthy, [INPUT_DEADLINE] = health_due,
        [INPUT_STOP] = stop,         [INPUT_KILL] = kill_now,       [INPUT_OVER_LIMIT] = kill_hog,
        [INPUT_ENDED] = end_alone,   [INPUT_GONE] = ignore},
    [WORKER_STOPPING] = {
        [INPUT_START] = ignore,      [INPUT_ADMIT] = ignore,        [INPUT_STARTED] = take_pid,
        [INPUT_READY] = ignore,      [INPUT_HEALTHY] = ignore,      [INPUT_DEADLINE] = stop_due,
        [INPUT_STOP] = ignore,       [INPUT_KILL] = send_kill,      [INPUT_OVER_LIMIT] = send_kill,
        [INPUT_ENDED] = take_end,    [INPUT_GONE] = restart_conclude},
    [WORKER_BACKOFF] = {
        [INPUT_START] = retry,       [INPUT_ADMIT] = ignore,        [INPUT_STARTED] = ignore,
        [INPUT_READY] = ignore,      [INPUT_HEALTHY] = ignore,      [INPUT_DEADLINE] = retry,
        [INPUT_STOP] = stand_down,   [INPUT_KILL] = stand_down,     [INPUT_OVER_LIMIT] = ignore,
        [INPUT_ENDED] = ignore,      [INPUT_GONE] = ignore},
    [WORKER_STOPPED] = {
        [INPUT_START] = queue_up,    [INPUT_ADMIT] = ignore,        [INPUT_STARTED] = ignore,
        [INPUT_READY] = ignore,      [INPUT_HEALTHY] = ignore,      [INPUT_DEADLINE] = ignore,
        [INPUT_STOP] = ignore,       [INPUT_KILL] = ignore,         [INPUT_OVER_LIMIT] = ignore,
        [INPUT_ENDED] = ignore,      [INPUT_GONE] = ignore},
    [WORKER_FINISHED] = {
        [INPUT_START] = queue_up,    [INPUT_ADMIT] = ignore,        [INPUT_STARTED] = ignore,
        [INPUT_READY] = ignore,      [INPUT_HEALTHY] = ignore,      [INPUT_DEADLINE] = ignore,
        [INPUT_STOP] = ignore,       [INPUT_KILL] = ignore,         [INPUT_OVER_LIMIT] = ignore,
        [INPUT_ENDED] = ignore,      [INPUT_GONE] = ignore},
    [WORKER_FAILED] = {
        [INPUT_START] = queue_up,    [INPUT_ADMIT] = ignore,        [INPUT_STARTED] = ignore,
        [INPUT_READY] = ignore,      [INPUT_HEALTHY] = ignore,      [INPUT_DEADLINE] = ignore,
        [INPUT_STOP] = ignore,       [INPUT_KILL] = ignore,         [INPUT_OVER_LIMIT] = ignore,
        [INPUT_ENDED] = ignore,      [INPUT_GONE] = ignore},
};
// clang-format on

void worker_input(Worker *worker, Input input, const Event *event)
{
    table[worker->state][input](worker, event);
}

bool worker_is_wanted(const Worker *worker)
{
    const Slot *slot = worker->slot;
    if (slot->stopped_by_hand || slot->pool->closing || slot->pool->gang.phase == GANG_DRAINING)
        return false;
    return worker == slot->worker ? !slot->vacated : slot->overlapping;
}

void worker_sync(Worker *worker)
{
    if (!worker_is_wanted(worker) || (worker->has_tree && worker->slot->pool->preempted))
        worker_input(worker, INPUT_STOP, NULL);
    else if (worker->state == WORKER_STOPPED)
        worker_input(worker, INPUT_START, NULL);
}

bool worker_is_active(const Worker *worker)
{
    return worker && worker->has_tree && !worker->stuck;
}

void worker_set_plan(Worker *worker, const WorkerPlan *plan)
{
    if (plan)
        arena_retain(plan->pool->plan->arena);
    if (worker->plan)
        arena_release(worker->plan->pool->plan->arena);
    worker->plan = plan;
}

Worker *worker_new(Slot *slot, const WorkerPlan *plan)
{
    Worker *worker = NEW(Worker);
    *worker = (Worker){.slot = slot,
                       .state = WORKER_STOPPED,
                       .timer.kind = TIMER_WORKER,
                       .age_timer.kind = TIMER_AGE,
                       .paused_time = -1};
    worker_set_plan(worker, plan);
    slot->pool->counts[worker->state]++;
    return worker;
}

void worker_free(Worker *worker)
{
    if (!worker)
        return;
    leave_state(worker);
    worker_set_plan(worker, NULL);
    free(worker);
}
