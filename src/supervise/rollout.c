/* Carries out a list of changes, a wave at a time, and turns back when a new worker fails. */
#include "core.h"

#define WAVE_EACH(change, rollout)                                           \
    for (const Change *change = (rollout)->changes.items + (rollout)->first; \
         change < (rollout)->changes.items + (rollout)->end; change++)

/* After a look, workers simply start; nobody waits for them. */
static bool is_watched(const Supervisor *supervisor)
{
    return current_task(supervisor)->kind != TASK_LOOK;
}

/* NULL if it is yet to be added. */
static Slot *slot_of(const Change *change)
{
    return change->index < change->pool->slots.count ? change->pool->slots.items[change->index]
                                                     : NULL;
}

void rollout_begin(Supervisor *supervisor, const Plan *plan)
{
    Rollout *rollout = &supervisor->rollout;
    const Task *task = current_task(supervisor);
    *rollout =
        (Rollout){.active = true, .arena = arena_new(), .plan = plan, .timer.kind = TIMER_ROLLOUT};
    rollout->wants_stable = task->kind == TASK_RESTART || task->kind == TASK_RELOAD;
    if (plan) {
        arena_hold(rollout->arena, plan->arena);
        rollout->capacity = commit_capacity(supervisor, task, plan);
        ledger_set_capacity(supervisor->ledger, rollout->capacity.claims);
    }
    Pool *pool;
    DL_FOREACH(supervisor->pools, pool)
        pool->proven = false;
    supervisor->unsettled = supervisor->room_changed = true;
}

void rollout_halt(Supervisor *supervisor, const char *format, ...)
{
    Rollout *rollout = &supervisor->rollout;
    if (rollout->failure)
        return;
    Text why = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&why, format, arguments);
    va_end(arguments);
    rollout->failure = why.bytes;
    supervisor->unsettled = true;
}

/* Once `worker` and `previous` have changed places. */
static void choose_overlap(Slot *slot)
{
    const Worker *old = slot->previous;
    const PoolConfig *config = worker_config(slot->worker);
    slot->overlapping = false;
    if (!old || (old->state != WORKER_STARTING && old->state != WORKER_READY) ||
        slot->worker->has_tree || config->gang || worker_config(old)->gang)
        return;
    slot->sharing = config->rollout == ROLLOUT_OVERLAP && !pool_config_probes_port(config);
    slot->overlapping =
        slot->sharing ||
        (config->rollout == ROLLOUT_AUTO && config->listen.kind != ADDRESS_NONE && !config->port &&
         ledger_fits(slot->pool->supervisor->ledger, slot->worker->plan->claims));
}

static void seat(Slot *slot, Worker *worker)
{
    slot->previous = slot->worker;
    slot->worker = worker;
    slot->changing = true;
    slot->failures = slot->backoff_step = 0;
    choose_overlap(slot);
}

/* A migration must not run again just because another pool has moved its share. */
static bool has_done_its_work(const Supervisor *supervisor, const Change *change)
{
    const Worker *old = change->kind == CHANGE_REPLACE ? slot_of(change)->worker : NULL;
    return old && old->state == WORKER_FINISHED && current_task(supervisor)->kind == TASK_RELOAD &&
           worker_plan_same_work(old->plan, change->plan);
}

static void begin_change(Supervisor *supervisor, const Change *change)
{
    Slot *slot = pool_slot(change->pool, change->index);
    slot->vacated = change->kind == CHANGE_REMOVE;
    if (change->kind == CHANGE_REVERT)
        seat(slot, slot->previous);
    if (change->kind != CHANGE_ADD && change->kind != CHANGE_REPLACE)
        return;
    bool done = has_done_its_work(supervisor, change);
    seat(slot, worker_new(slot, change->plan));
    if (change->kind == CHANGE_ADD || worker_config(slot->worker)->gang)
        slot->stopped_by_hand = slot->pool->stopped_by_hand;
    slot->worker->trial = is_watched(supervisor) ? TRIAL_PROVING : TRIAL_NONE;
    slot->worker->must_stay =
        slot->previous && slot->previous->has_tree && !last_exit_is_clean(&slot->last_exit);
    if (done) {
        worker_enter(slot->worker, WORKER_FINISHED);
        slot->worker->trial = TRIAL_PASSED;
        supervisor->rollout.left_finished++;
    }
}

static int wave_end(const Rollout *rollout, int first)
{
    int end = first;
    while (end < rollout->changes.count &&
           rollout->changes.items[end].wave == rollout->changes.items[first].wave)
        end++;
    return end;
}

static void report_progress(Supervisor *supervisor, const char *doing)
{
    const Rollout *rollout = &supervisor->rollout;
    const Change *change = &rollout->changes.items[rollout->cursor];
    if (!current_task(supervisor)->client)
        return;
    AUTO_FREE char *text = memory_format("%s%s:%d %s", rollout->returning ? "going back: " : "",
                                         change->pool->name, change->index, doing);
    act(supervisor, (Action){.kind = ACTION_PROGRESS,
                             .client = current_task(supervisor)->client,
                             .number = rollout->cursor,
                             .total = rollout->changes.count,
                             .text = action_text(supervisor, text)});
}

static void begin_wave(Supervisor *supervisor)
{
    Rollout *rollout = &supervisor->rollout;
    rollout->end = wave_end(rollout, rollout->first);
    /* A slot has room for one previous worker, and only a stuck one can still be there. */
    WAVE_EACH(change, rollout) {
        const Slot *slot = slot_of(change);
        if (!rollout->returning && change->plan && slot && slot->previous) {
            rollout_halt(supervisor, "%s:%d is stuck", slot->pool->name, slot->index);
            return;
        }
    }
    WAVE_EACH(change, rollout) {
        gang_reset(change->pool);
        begin_change(supervisor, change);
    }
    WAVE_EACH(change, rollout)
        slot_sync(slot_of(change));
    rollout->stage = WAVE_PROVING;
    rollout->cursor = rollout->first;
    rollout->began_in = supervisor->turn;
    supervisor->unsettled = true;
    report_progress(supervisor, "is changing");
}

static bool holds(const Change *change, const Claim *claim)
{
    const Slot *slot = slot_of(change);
    return change->kind != CHANGE_ADD && !slot->vacated && worker_is_active(slot->worker) &&
           claim_find(slot->worker->plan->claims, claim);
}

/* Stops, ahead of their turn, the workers of a later wave that hold what is lacking. */
static bool evict(Rollout *rollout, const Claim *lacking)
{
    const Change *changes = rollout->changes.items, *victim = NULL;
    for (int i = rollout->end; i < rollout->changes.count; i++) {
        bool better =
            !victim || (changes[i].kind == CHANGE_REMOVE && victim->kind != CHANGE_REMOVE);
        if (better && holds(&changes[i], lacking))
            victim = &changes[i];
    }
    for (int i = rollout->end; victim && i < rollout->changes.count; i++) {
        if (changes[i].wave == victim->wave && changes[i].kind != CHANGE_ADD) {
            slot_of(&changes[i])->vacated = true;
            slot_sync(slot_of(&changes[i]));
        }
    }
    return victim != NULL;
}

/* Helps a waiting worker along. True if the rollout is to go on without it. */
static bool pass_over(Supervisor *supervisor, Worker *worker)
{
    Rollout *rollout = &supervisor->rollout;
    const Claim *lacking = NULL;
    Obstacle obstacle = admission_obstacle(worker, &lacking);
    if (obstacle == OBSTACLE_AFTER || obstacle == OBSTACLE_PREEMPTED) {
        rollout->untried++;
        return true;
    }
    if (obstacle != OBSTACLE_TREE && obstacle != OBSTACLE_ROOM)
        return false;
    if (supervisor_draining(supervisor) > 0)
        return false;
    if (worker->slot->overlapping) {
        worker->slot->overlapping = false;
        slot_sync(worker->slot);
        supervisor->unsettled = true;
        return false;
    }
    if (lacking && evict(rollout, lacking))
        return false;
    AUTO_TEXT Text wait = {0};
    worker_describe_wait(worker, &wait);
    rollout_halt(supervisor, "%s:%d %s, but a worker is stuck", worker->slot->pool->name,
                 worker->slot->index, text_string(&wait));
    return rollout->returning;
}

static bool has_proved(Supervisor *supervisor, const Change *change)
{
    Rollout *rollout = &supervisor->rollout;
    Slot *slot = slot_of(change);
    Worker *worker = slot->worker;
    if (!is_watched(supervisor) || slot->vacated || slot->stopped_by_hand ||
        worker->trial == TRIAL_PASSED)
        return true;
    /* On the way back each worker gets one try; after that its restart policy takes over. */
    if (rollout->returning &&
        (slot->ended_in > rollout->began_in || worker->stuck || gang_is_stuck(slot->pool) ||
         worker->state == WORKER_BACKOFF || worker->state > WORKER_STOPPED))
        return true;
    if (worker->state == WORKER_WAITING)
        return pass_over(supervisor, worker);
    if (worker->state != WORKER_READY || rollout->returning)
        return worker->state == WORKER_READY;
    if (rollout->wants_stable && !slot->pool->proven && !worker_is_stable(worker)) {
        if (!rollout->timer.position)
            report_progress(supervisor, "is ready, and has to stay so");
        timer_set(supervisor, &rollout->timer,
                  worker->ready_at + worker_config(worker)->stable_after);
        return false;
    }
    slot->pool->proven = true;
    worker->trial = TRIAL_PASSED;
    return true;
}

static bool prove_wave(Supervisor *supervisor)
{
    Rollout *rollout = &supervisor->rollout;
    while (has_proved(supervisor, &rollout->changes.items[rollout->cursor])) {
        timer_clear(supervisor, &rollout->timer);
        if (++rollout->cursor < rollout->end)
            continue;
        WAVE_EACH(change, rollout) {
            slot_of(change)->overlapping = false;
            slot_sync(slot_of(change));
        }
        rollout->stage = WAVE_LEAVING;
        rollout->cursor = rollout->first;
        return true;
    }
    return false;
}

static bool see_wave_off(Rollout *rollout)
{
    for (; rollout->cursor < rollout->end; rollout->cursor++) {
        const Slot *slot = slot_of(&rollout->changes.items[rollout->cursor]);
        const Worker *leaver = slot->vacated ? slot->worker : slot->previous;
        if (worker_is_active(leaver))
            return false;
        if (leaver && leaver->stuck)
            rollout->stuck = slot;
    }
    rollout->first = rollout->end;
    rollout->stage = WAVE_DUE;
    return true;
}

static void end_trials(const Rollout *rollout)
{
    LIST_EACH(change, rollout->changes)
        if (slot_of(change))
            slot_of(change)->worker->trial = TRIAL_NONE;
}

static void turn_back(Supervisor *supervisor)
{
    Rollout *rollout = &supervisor->rollout;
    end_trials(rollout);
    changes_reverse(supervisor);
    rollout->returning = true;
    rollout->first = rollout->end = 0;
    rollout->stage = WAVE_DUE;
    timer_clear(supervisor, &rollout->timer);
    ledger_set_capacity(supervisor->ledger, supervisor->capacity.claims);
    supervisor->room_changed = true;
}

bool rollout_advance(Supervisor *supervisor)
{
    Rollout *rollout = &supervisor->rollout;
    if (rollout->failure && !rollout->returning)
        turn_back(supervisor);
    if (rollout->stage == WAVE_PROVING && !prove_wave(supervisor))
        return false;
    if (rollout->stage == WAVE_LEAVING && !see_wave_off(rollout))
        return false;
    if (rollout->first == rollout->changes.count)
        return true;
    /* Admission has its turn before the new wave is looked at. */
    begin_wave(supervisor);
    return false;
}

void rollout_end(Supervisor *supervisor)
{
    Rollout *rollout = &supervisor->rollout;
    end_trials(rollout);
    LIST_EACH(change, rollout->changes) {
        Slot *slot = slot_of(change);
        if (slot) {
            slot->changing = false;
            slot_tidy(slot);
        }
    }
    timer_clear(supervisor, &rollout->timer);
    ledger_set_capacity(supervisor->ledger, supervisor->capacity.claims);
    arena_release(rollout->capacity.arena);
    arena_release(rollout->arena);
    free(rollout->failure);
    *rollout = (Rollout){0};
    supervisor->unsettled = true;
}
