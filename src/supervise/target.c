/* Commands that act at once on a pool or a slot: start, stop and signal. */
#include "core.h"

Pool *supervisor_find(const Supervisor *supervisor, const char *name, int index, Error *error)
{
    Pool *pool = pool_named(supervisor, name);
    if (pool && index < pool_extent(pool))
        return pool;
    if (pool) {
        error_set(error, STATUS_USAGE,
                  "there is no %s:%d; the pool has %d worker%s, numbered from 0", name, index,
                  pool_extent(pool), string_plural(pool_extent(pool)));
        return NULL;
    }
    AUTO_TEXT Text names = {0};
    DL_FOREACH(supervisor->pools, pool)
        text_format(&names, "%s%s", names.length ? ", " : "; the pools are ", pool->name);
    error_set(error, STATUS_USAGE, "there is no pool \"%s\"%s", name, text_string(&names));
    return NULL;
}

/* By its last good definition, or by the one that it is rolling to. */
static bool is_gang(const Pool *pool)
{
    return pool->plan->config->gang ||
           (pool->slots.count > 0 && worker_config(pool->slots.items[0]->worker)->gang);
}

static bool suits(const Pool *pool, const Task *task, Error *error)
{
    bool starts = task->kind == TASK_START || task->kind == TASK_RESTART;
    if (task->kind == TASK_SIGNAL || task->kind == TASK_RECYCLE)
        return true;
    if (task->index >= 0 && is_gang(pool))
        return error_set(error, STATUS_USAGE,
                         "%s is a gang, which starts and stops as one; name it without an index",
                         pool->name);
    if (task->kind == TASK_SCALE && pool->plan->rendezvous.nodes > 1)
        return error_set(error, STATUS_USAGE,
                         "%s is a gang across nodes, which has the same count on each; start the "
                         "job anew to change it",
                         pool->name);
    if (starts && pool_is_unplaced(pool))
        return error_set(error, STATUS_SHORTFALL, "%s is waiting: %s", pool->name,
                         pool->plan->missing.items[0].message);
    if (task->kind != TASK_STOP && (!pool->listed || task->index >= pool->size))
        return error_set(error, STATUS_FAILED,
                         "that part of %s is being added or removed; try again later", pool->name);
    if (starts && pool->size == 0)
        return error_set(error, STATUS_FAILED,
                         "%s has no workers; give it some with `drover scale %s N`", pool->name,
                         pool->name);
    return true;
}

Pool *target_check(const Supervisor *supervisor, const Task *task, Error *error)
{
    Pool *pool = supervisor_find(supervisor, task->pool, task->index, error);
    return pool && suits(pool, task, error) ? pool : NULL;
}

void target_name(const Task *task, Text *out)
{
    text_add(out, task->pool);
    if (task->index >= 0)
        text_format(out, ":%d", task->index);
}

/* The target's slots are those from this up to `end_of`. */
static int first_of(int index)
{
    return index < 0 ? 0 : index;
}

static int end_of(const Pool *pool, int index)
{
    return index < 0 || index >= pool->slots.count ? pool->slots.count : index + 1;
}

void target_release(Pool *pool, int index)
{
    pool->stopped_by_hand = false;
    for (int each = first_of(index); each < end_of(pool, index); each++)
        pool->slots.items[each]->stopped_by_hand = false;
}

static void start(Pool *pool, int index)
{
    target_release(pool, index);
    for (int each = first_of(index); each < end_of(pool, index); each++) {
        Slot *slot = pool->slots.items[each];
        /* A gang that is under way has no room for one of its ranks to begin again. */
        bool bound = worker_config(slot->worker)->gang && slot->worker->state > WORKER_STOPPED &&
                     pool_trees(pool) > 0;
        if (slot->worker->has_tree || bound || !worker_is_wanted(slot->worker))
            continue;
        slot->failures = slot->backoff_step = 0;
        worker_input(slot->worker, INPUT_START, NULL);
    }
}

static void stop(Pool *pool, int index)
{
    pool->stopped_by_hand |= index < 0;
    for (int each = first_of(index); each < end_of(pool, index); each++) {
        Slot *slot = pool->slots.items[each];
        if (slot->worker->trial == TRIAL_PROVING && !slot->stopped_by_hand)
            rollout_halt(pool->supervisor, "%s:%d was stopped by hand", pool->name, each);
        slot->stopped_by_hand = true;
        slot_sync(slot);
    }
}

static int signal_worker(Worker *worker, int signal)
{
    bool running = worker && (worker->pid || worker->state == WORKER_STARTING);
    if (running)
        act_on(worker, ACTION_SIGNAL, signal);
    return running;
}

static void send_signal(Supervisor *supervisor, const Task *task)
{
    int count = 0;
    const Pool *named = pool_named(supervisor, task->pool), *pool;
    DL_FOREACH(supervisor->pools, pool) {
        for (int each = first_of(task->index);
             (!named || pool == named) && each < end_of(pool, task->index); each++) {
            count += signal_worker(pool->slots.items[each]->worker, task->number);
            count += signal_worker(pool->slots.items[each]->previous, task->number);
        }
    }
    AUTO_FREE char *text =
        memory_format("%s sent to %d worker%s%s", quantity_signal(task->number).text, count,
                      string_plural(count), count ? "" : ": none is running");
    answer(supervisor, task->client, count ? STATUS_FINE : STATUS_FAILED, text);
}

void target_carry_out(Supervisor *supervisor, const Task *task)
{
    if (task->kind == TASK_SIGNAL) {
        send_signal(supervisor, task);
        return;
    }
    (task->kind == TASK_START ? start : stop)(pool_named(supervisor, task->pool), task->index);
    if (!task->client)
        return;
    Waiter *waiter = NEW(Waiter);
    *waiter =
        (Waiter){.task = *task, .cursor = first_of(task->index), .began_in = supervisor->turn};
    DL_APPEND(supervisor->waiters, waiter);
}

/* These say whether the slot has come to an outcome, and describe it if it is a bad one. */
static bool has_stopped(const Slot *slot, Text *trouble)
{
    if (!slot->stopped_by_hand && !slot->vacated)
        text_format(trouble, "%s:%d was started again", slot->pool->name, slot->index);
    else if (worker_is_active(slot->worker) || worker_is_active(slot->previous))
        return false;
    else if (slot->worker->stuck || (slot->previous && slot->previous->stuck))
        text_format(trouble, "%s:%d is stuck: it has outlived KILL", slot->pool->name, slot->index);
    return true;
}

/* In a gang, the rank to blame is one that was not merely stopped with the others. */
static const Slot *culprit(const Slot *slot)
{
    if (worker_config(slot->worker)->gang)
        LIST_EACH(rank, slot->pool->slots)
            if ((*rank)->last_exit.reason < REASON_GANG && !last_exit_is_clean(&(*rank)->last_exit))
                return *rank;
    return slot;
}

static bool nothing_moves(const Supervisor *supervisor)
{
    return !supervisor->task_begun && supervisor_draining(supervisor) == 0 &&
           supervisor_count(supervisor, WORKER_STARTING) == 0;
}

static bool has_started(const Slot *slot, const Waiter *waiter, Text *trouble)
{
    const Worker *worker = slot->worker;
    const Supervisor *supervisor = slot->pool->supervisor;
    bool ended = slot->ended_in > waiter->began_in || worker->state > WORKER_STOPPED;
    AUTO_TEXT Text state = {0};
    if (slot->stopped_by_hand || supervisor->stopping)
        text_add(&state, "was stopped again");
    else if (worker->state == WORKER_READY || slot->vacated)
        return true;
    else if (worker->state == WORKER_FAILED && !worker->gave_up_with)
        text_add(&state, "cannot start, as a pool that it comes after has given up");
    else if (ended && !last_exit_is_clean(&slot->last_exit))
        slot_describe_failure(culprit(slot), trouble);
    else if (worker->stuck)
        text_add(&state, "is stuck: it has outlived KILL");
    else if (gang_is_stuck(slot->pool))
        text_add(&state, "cannot start, as another rank is stuck");
    else if (worker->state == WORKER_WAITING && nothing_moves(supervisor))
        worker_describe_wait(worker, &state);
    else
        return ended;
    if (state.length)
        text_format(trouble, "%s:%d %s", slot->pool->name, slot->index, state.bytes);
    return true;
}

/* True once it is answered: a failed start at once, a stop when all have had their time. */
static bool settle_waiter(Supervisor *supervisor, Waiter *waiter)
{
    const Task *task = &waiter->task;
    const Pool *pool = pool_named(supervisor, task->pool);
    bool starting = task->kind == TASK_START;
    for (; pool && waiter->cursor < end_of(pool, task->index); waiter->cursor++) {
        const Slot *slot = pool->slots.items[waiter->cursor];
        AUTO_TEXT Text trouble = {0};
        if (starting ? !has_started(slot, waiter, &trouble) : !has_stopped(slot, &trouble))
            return false;
        if (trouble.length && !waiter->trouble)
            waiter->trouble = memory_copy_string(trouble.bytes);
        if (trouble.length && starting)
            break;
    }
    AUTO_TEXT Text done = {0};
    target_name(task, &done);
    text_add(&done, starting ? " has started" : " has stopped");
    answer(supervisor, task->client, waiter->trouble ? STATUS_FAILED : STATUS_FINE,
           waiter->trouble ? waiter->trouble : done.bytes);
    return true;
}

void waiter_free(Supervisor *supervisor, Waiter *waiter)
{
    DL_DELETE(supervisor->waiters, waiter);
    free(waiter->trouble);
    free(waiter);
}

void target_settle(Supervisor *supervisor)
{
    Waiter *waiter, *next;
    DL_FOREACH_SAFE(supervisor->waiters, waiter, next)
        if (settle_waiter(supervisor, waiter))
            waiter_free(supervisor, waiter);
}
