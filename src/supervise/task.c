/* Tasks that take turns: each may ask for a plan, rolls to it, and is answered. */
#include <stdio.h>
#include <string.h>

#include "core.h"

enum { LOOK_INTERVAL = 30000, DRIVER_INTERVAL = 1000, DRIVER_PATIENCE = 60000 };

static const char *const task_names[] = {
    [TASK_START] = "start",     [TASK_STOP] = "stop",       [TASK_SIGNAL] = "signal",
    [TASK_RESTART] = "restart", [TASK_SCALE] = "scale",     [TASK_RELOAD] = "reload",
    [TASK_LOOK] = "planning",   [TASK_RECYCLE] = "recycle",
};

const char *supervisor_activity(const Supervisor *supervisor)
{
    if (supervisor->stopping)
        return "stopping";
    return supervisor->task_begun ? task_names[current_task(supervisor)->kind] : NULL;
}

/* "reload", "restart api:0". */
static void name_task(const Task *task, Text *out)
{
    text_add(out, task_names[task->kind]);
    if (task->pool[0]) {
        text_add(out, " ");
        target_name(task, out);
    }
}

static bool any_unplaced(const Supervisor *supervisor)
{
    const Pool *pool;
    DL_FOREACH(supervisor->pools, pool)
        if (pool_is_unplaced(pool))
            return true;
    return false;
}

static void schedule_look(Supervisor *supervisor)
{
    if (!any_unplaced(supervisor))
        timer_clear(supervisor, &supervisor->look_timer);
    else if (!supervisor->look_timer.position)
        timer_set(supervisor, &supervisor->look_timer,
                  supervisor->now +
                      (supervisor->plan->config->path ? LOOK_INTERVAL : DRIVER_INTERVAL));
}

/* Ends the first task. */
static void finish(Supervisor *supervisor, int status, const char *outcome)
{
    Task task = *current_task(supervisor);
    AUTO_TEXT Text text = {0};
    name_task(&task, &text);
    text_format(&text, "%s: %s", status == STATUS_FINE ? "" : " failed", outcome);
    if (task.kind != TASK_LOOK || (status != STATUS_FINE && !supervisor->stopping))
        note(supervisor, NULL, -1, "%s", text_string(&text));
    if (supervisor->rollout.active)
        rollout_end(supervisor);
    /* Stopped workers that a failed restart did not reach start as they were. */
    Pool *pool = pool_named(supervisor, task.pool);
    if (pool && task.kind == TASK_RESTART)
        pool_sync(pool);
    if (supervisor->task_begun && supervisor->plan)
        act(supervisor, (Action){.kind = ACTION_SETTLED, .number = (int)task.kind});
    answer(supervisor, task.client, status, text_string(&text));
    supervisor->tasks.count--;
    memmove(supervisor->tasks.items, supervisor->tasks.items + 1,
            (size_t)supervisor->tasks.count * sizeof task);
    supervisor->task_begun = false;
    supervisor->unsettled = true;
    schedule_look(supervisor);
}

static void describe_changes(const Rollout *rollout, Text *out)
{
    static const char *const verbs[] = {
        [CHANGE_ADD] = "added", [CHANGE_REPLACE] = "replaced", [CHANGE_REMOVE] = "removed"};
    int counts[COUNT_OF(verbs)] = {0};
    LIST_EACH(change, rollout->changes)
        counts[change->kind]++;
    counts[CHANGE_REPLACE] -= rollout->left_finished;
    for (size_t kind = 0; kind < COUNT_OF(verbs); kind++)
        if (counts[kind])
            text_format(out, "%s%d worker%s %s", out->length ? ", " : "", counts[kind],
                        string_plural(counts[kind]), verbs[kind]);
    if (out->length == 0)
        text_add(out, "no worker had to change");
    if (rollout->untried)
        text_format(out, "; %d cannot start yet, and so %s untried", rollout->untried,
                    rollout->untried == 1 ? "is" : "are");
}

static void finish_rollout(Supervisor *supervisor, const Task *task)
{
    const Rollout *rollout = &supervisor->rollout;
    AUTO_TEXT Text outcome = {0};
    if (rollout->failure) {
        text_format(&outcome, "%s\nThe last good definition holds.", rollout->failure);
        finish(supervisor, STATUS_FAILED, text_string(&outcome));
        return;
    }
    describe_changes(rollout, &outcome);
    if (rollout->plan)
        commit_plan(supervisor, task);
    if (task->kind == TASK_SCALE && pool_named(supervisor, task->pool)->plan->uneven)
        text_format(&outcome, "; shares are now uneven, which `drover restart %s` corrects",
                    task->pool);
    if (rollout->stuck)
        text_format(&outcome, "; but the old %s:%d is stuck, and keeps what it holds",
                    rollout->stuck->pool->name, rollout->stuck->index);
    finish(supervisor, rollout->stuck ? STATUS_FAILED : STATUS_FINE, text_string(&outcome));
}

/* From a file, pools that do not fit wait; one from the command line only for a late driver. */
static bool may_wait(const Supervisor *supervisor, const Plan *plan)
{
    return plan->config->path || (plan->machine->driver == DRIVER_NOT_READY &&
                                  supervisor->now - supervisor->first_look_at < DRIVER_PATIENCE);
}

void task_take_plan(Supervisor *supervisor, const Plan *plan, const Error *error)
{
    if (!supervisor->task_begun || supervisor->rollout.active)
        return;
    const Task *task = current_task(supervisor);
    Error shortfall;
    if (plan && !plan->fits && !(task->kind == TASK_LOOK && may_wait(supervisor, plan))) {
        plan_shortfall(plan, &shortfall);
        error = &shortfall;
    }
    if (error) {
        if (task->kind == TASK_LOOK && !(supervisor->plan && supervisor->plan->config->path))
            shutdown_begin(supervisor, error->status, error->message);
        finish(supervisor, error->status, error->message);
        return;
    }
    rollout_begin(supervisor, supervisor->batch ? batch_take_plan(supervisor->batch, plan) : plan);
    changes_to_plan(supervisor, task);
}

static void begin(Supervisor *supervisor, const Task *task)
{
    Error error;
    Pool *pool = NULL;
    /* What was there when it was accepted may have gone since. */
    if (task->pool[0] && !(pool = target_check(supervisor, task, &error))) {
        finish(supervisor, error.status, error.message);
        return;
    }
    supervisor->task_begun = true;
    if (task->index >= 0) {
        rollout_begin(supervisor, NULL);
        changes_to_renew(pool, task->index);
    } else {
        act(supervisor, (Action){.kind = ACTION_PLAN, .number = (int)task->kind});
    }
}

static void add_own_task(Supervisor *supervisor)
{
    if (supervisor->look_due) {
        supervisor->look_due = false;
        LIST_PUSH(NULL, &supervisor->tasks, (Task){.kind = TASK_LOOK, .index = -1});
    } else if (supervisor->aged) {
        Worker *aged = supervisor->aged;
        /* If its replacement fails, it serves another term. */
        aged->aging_since = supervisor->now;
        worker_watch_age(aged);
        Task task = {.kind = TASK_RECYCLE, .index = aged->slot->index};
        snprintf(task.pool, sizeof task.pool, "%s", aged->slot->pool->name);
        LIST_PUSH(NULL, &supervisor->tasks, task);
    }
}

void task_settle(Supervisor *supervisor)
{
    if (supervisor->stopping) {
        while (supervisor->tasks.count > 0)
            finish(supervisor, STATUS_FAILED, "drover is stopping");
        return;
    }
    if (supervisor->tasks.count == 0)
        add_own_task(supervisor);
    if (supervisor->tasks.count > 0 && !supervisor->task_begun)
        begin(supervisor, current_task(supervisor));
    else if (supervisor->rollout.active && rollout_advance(supervisor))
        finish_rollout(supervisor, current_task(supervisor));
}

static bool is_acceptable(const Supervisor *supervisor, const Task *task, Error *error)
{
    if (supervisor->stopping && task->kind != TASK_STOP && task->kind != TASK_SIGNAL)
        return error_set(error, STATUS_FAILED, "drover is stopping");
    if (supervisor->batch && task->kind != TASK_STOP && task->kind != TASK_SIGNAL)
        return error_set(error, STATUS_USAGE,
                         "this is a batch, whose jobs can only be stopped or signalled");
    if (task->kind >= TASK_RESTART && supervisor->tasks.count >= LIMIT_QUEUED_COMMANDS)
        return error_set(error, STATUS_FAILED, "%d commands are waiting already; try again later",
                         LIMIT_QUEUED_COMMANDS);
    return !task->pool[0] || target_check(supervisor, task, error);
}

void task_accept(Supervisor *supervisor, const Task *task)
{
    Error error;
    if (!is_acceptable(supervisor, task, &error)) {
        answer(supervisor, task->client, error.status, error.message);
        return;
    }
    Task accepted = *task;
    if (task->no_wait && task->kind != TASK_SIGNAL) {
        AUTO_TEXT Text text = {0};
        name_task(task, &text);
        text_add(&text, ": accepted");
        answer(supervisor, task->client, STATUS_FINE, text_string(&text));
        accepted.client = 0;
    }
    if (task->kind < TASK_RESTART) {
        target_carry_out(supervisor, &accepted);
        return;
    }
    /* Now and not in its turn, so that a later `stop` has the last word. */
    if (task->kind == TASK_RESTART)
        target_release(pool_named(supervisor, task->pool), task->index);
    if (supervisor->tasks.count > 0 && accepted.client)
        act(supervisor, (Action){.kind = ACTION_PROGRESS,
                                 .client = accepted.client,
                                 .text = "waiting for an earlier command"});
    LIST_PUSH(NULL, &supervisor->tasks, accepted);
}
