/* A gang fails, restarts and finishes as one. Admission starts it as one. */
#include "core.h"

/* Ranks that die of the first one's death get the time to say so. */
enum { GRACE = 1000 };

void gang_notice_failure(Worker *worker)
{
    Pool *pool = worker->slot->pool;
    LIST_PUSH(NULL, &pool->gang.failed, worker->slot->index);
    if (pool->gang.phase == GANG_RUNNING) {
        pool->gang.phase = GANG_GRACE;
        timer_set(pool->supervisor, &pool->gang.timer, pool->supervisor->now + GRACE);
    }
}

void gang_end_grace(Pool *pool)
{
    pool->gang.phase = GANG_DRAINING;
    pool_sync(pool);
}

void gang_reset(Pool *pool)
{
    pool->gang.phase = GANG_RUNNING;
    pool->gang.failed.count = 0;
    timer_clear(pool->supervisor, &pool->gang.timer);
}

bool gang_is_stuck(const Pool *pool)
{
    return pool->gang.phase == GANG_DRAINING && pool->stuck > 0 && pool_trees(pool) == pool->stuck;
}

static void describe_rank(const Slot *slot, Text *out)
{
    text_format(out, "\n  rank %d: ", slot->worker->plan->rank);
    slot_describe_failure(slot, out);
}

static void describe_failures(const Pool *pool, Text *out)
{
    text_add(out, "the gang failed; its failed ranks, in order:");
    LIST_EACH(index, pool->gang.failed)
        describe_rank(pool->slots.items[*index], out);
    /* A rank that has raised can take longer than the grace to exit, and yet be the cause. */
    LIST_EACH(slot, pool->slots)
        if ((*slot)->last_exit.reason == REASON_GANG && (*slot)->last_exit.last_stderr)
            describe_rank(*slot, out);
}

static bool has_finished(const Pool *pool)
{
    LIST_EACH(slot, pool->slots)
        if (!(*slot)->vacated && (*slot)->worker->state != WORKER_FINISHED)
            return false;
    return true;
}

/* What befalls the deciding rank befalls all. */
static void pass_verdict(Pool *pool, const Worker *decider)
{
    Verdict verdict = restart_judge(decider, decider->was_stable);
    LIST_EACH(slot, pool->slots)
        if (!(*slot)->vacated)
            restart_apply((*slot)->worker, verdict);
    AUTO_TEXT Text outcome = {0};
    verdict_describe(verdict, &outcome);
    note(pool->supervisor, pool, -1, "gang: %s", text_string(&outcome));
    if (verdict.state == WORKER_FAILED && pool->plan->rendezvous.nodes > 1)
        shutdown_begin(pool->supervisor, verdict.status, NULL);
}

void gang_conclude(Pool *pool, Worker *last)
{
    bool failed = pool->gang.failed.count > 0;
    const Worker *decider = failed ? pool->slots.items[pool->gang.failed.items[0]]->worker : last;
    if (failed) {
        AUTO_TEXT Text report = {0};
        describe_failures(pool, &report);
        note(pool->supervisor, pool, -1, "%s", text_string(&report));
    }
    gang_reset(pool);
    if (worker_is_wanted(decider) && (failed || has_finished(pool))) {
        pass_verdict(pool, decider);
    } else if (last->state > WORKER_STOPPED) {
        /* A stop or a rollout has cut this generation short, so it has not given up. */
        worker_enter(last, WORKER_STOPPED);
        worker_sync(last);
    }
}
