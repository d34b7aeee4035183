/* When `run` ends, in what order the pools stop, and with what status. */
#include "core.h"

void shutdown_begin(Supervisor *supervisor, int status, const char *error)
{
    if (supervisor->stopping)
        return;
    supervisor->stopping = supervisor->unsettled = true;
    supervisor->exit_status = status;
    supervisor->exit_error = error ? memory_copy_string(error) : NULL;
}

void shutdown_kill_all(Supervisor *supervisor)
{
    shutdown_begin(supervisor, STATUS_FINE, NULL);
    Pool *pool;
    DL_FOREACH(supervisor->pools, pool) {
        pool->closing = true;
        LIST_EACH(slot, pool->slots) {
            worker_input((*slot)->worker, INPUT_KILL, NULL);
            if ((*slot)->previous)
                worker_input((*slot)->previous, INPUT_KILL, NULL);
        }
    }
}

static bool is_down(const Pool *pool)
{
    return pool->closing && pool_trees(pool) == pool->stuck;
}

static bool is_needed(const Pool *pool)
{
    const Pool *other;
    DL_FOREACH(pool->supervisor->pools, other)
        if (!is_down(other) && string_list_contains(other->plan->config->after, pool->name))
            return true;
    return false;
}

static bool is_cut_short(const Supervisor *supervisor)
{
    if (supervisor->batch)
        return batch_is_cut_short(supervisor->batch);
    const Pool *pool;
    DL_FOREACH(supervisor->pools, pool)
        if (pool->plan->config->gang &&
            (pool_is_unplaced(pool) || pool->counts[WORKER_FINISHED] < pool->size))
            return true;
    return !supervisor->plan && supervisor->expects_gang;
}

static void leave(Supervisor *supervisor)
{
    int status = supervisor->exit_status;
    const char *error = supervisor->exit_error ? supervisor->exit_error : "";
    if (supervisor->stop_signal && is_cut_short(supervisor))
        status = STATUS_SIGNAL_BASE + supervisor->stop_signal;
    if (supervisor_count(supervisor, WORKER_STOPPING) > 0) {
        status = status ? status : STATUS_FAILED;
        error = "leaving behind processes that have outlived KILL";
    }
    supervisor->exited = true;
    act(supervisor, (Action){.kind = ACTION_EXIT, .number = status, .text = error});
}

static void close_pools(Supervisor *supervisor)
{
    bool all_down = true;
    Pool *pool;
    DL_FOREACH(supervisor->pools, pool) {
        if (!pool->closing && !is_needed(pool)) {
            pool->closing = true;
            pool_sync(pool);
        }
        all_down &= is_down(pool);
    }
    if (all_down && !supervisor->unsettled && !supervisor->exited)
        leave(supervisor);
}

static bool is_over(const Pool *pool)
{
    bool ended = pool->counts[WORKER_FINISHED] + pool->counts[WORKER_FAILED] == pool->size;
    if (!ended || pool_trees(pool) > 0 || pool_is_unplaced(pool) ||
        (pool->scaled && pool->size == 0))
        return false;
    return !pool->stopped_by_hand;
}

/* With the status of the first worker to give up. Not while one is stopped, or there is none. */
static void end_if_over(Supervisor *supervisor)
{
    const Pool *pool;
    DL_FOREACH(supervisor->pools, pool)
        if (!is_over(pool))
            return;
    const Slot *first = NULL;
    int workers = 0;
    DL_FOREACH(supervisor->pools, pool) {
        workers += pool->size;
        LIST_EACH(slot, pool->slots) {
            const Worker *worker = (*slot)->worker;
            if (worker->state == WORKER_FAILED &&
                (!first || !first->worker->gave_up_with ||
                 (worker->gave_up_with && (*slot)->ended_in < first->ended_in)))
                first = *slot;
        }
    }
    int status = first && first->worker->gave_up_with ? first->worker->gave_up_with : STATUS_FAILED;
    if (workers > 0)
        shutdown_begin(supervisor, first ? status : STATUS_FINE, NULL);
}

/* Across nodes, the engine that runs drover has to start the whole job again. */
static void end_if_interrupted(Supervisor *supervisor)
{
    const Pool *pool;
    DL_FOREACH(supervisor->pools, pool) {
        if (pool->plan->rendezvous.nodes <= 1 || pool_trees(pool) > pool->stuck)
            continue;
        if (pool->preempted && (pool->waiting || pool->stuck))
            shutdown_begin(supervisor, STATUS_PREEMPTED, NULL);
        else if (gang_is_stuck(pool))
            shutdown_begin(supervisor, STATUS_FAILED, NULL);
    }
}

void shutdown_settle(Supervisor *supervisor)
{
    if (supervisor->stopping) {
        close_pools(supervisor);
        return;
    }
    end_if_interrupted(supervisor);
    if (supervisor->tasks.count == 0 && !supervisor->unsettled && !supervisor->batch)
        end_if_over(supervisor);
}
