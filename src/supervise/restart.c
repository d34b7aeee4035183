/* What follows the end of a run: why it ended, and whether and when the worker starts again. */
#include "core.h"

bool worker_is_stable(const Worker *worker)
{
    return worker->state == WORKER_READY &&
           worker_supervisor(worker)->now - worker->ready_at >= worker_config(worker)->stable_after;
}

static EndReason reason_of(const Worker *worker, bool out_of_memory)
{
    if (worker->stop_reason != REASON_NONE)
        return worker->stop_reason;
    if (worker->end.failed_at != STAGE_NONE)
        return REASON_SPAWN;
    if (out_of_memory && process_end_status(worker->end) != 0)
        return REASON_OOM;
    return worker->end.signal ? REASON_SIGNAL : REASON_EXIT;
}

bool last_exit_is_clean(const LastExit *last)
{
    return last->reason == REASON_EXIT && last->end.code == 0;
}

void last_exit_free(LastExit *last)
{
    free(last->last_stderr);
    free(last->subject);
}

static void record_end(Worker *worker, const Event *gone)
{
    LastExit *last = &worker->slot->last_exit;
    last_exit_free(last);
    *last = (LastExit){
        .reason = reason_of(worker, gone->flag),
        .end = worker->end,
        .at = worker_supervisor(worker)->now,
        .last_stderr = gone->text && *gone->text ? memory_copy_string(gone->text) : NULL,
    };
    if (worker->end.failed_at == STAGE_EXEC)
        last->subject = memory_copy_string(worker->plan->command.items[0]);
    else if (worker->end.failed_at == STAGE_DIRECTORY)
        last->subject = memory_copy_string(worker_config(worker)->directory);
}

Verdict restart_judge(const Worker *worker, bool stable)
{
    const PoolConfig *config = worker_config(worker);
    const Slot *slot = worker->slot;
    bool failed = !last_exit_is_clean(&slot->last_exit);
    int status = process_end_status(slot->last_exit.end);
    Verdict verdict = {.status = status ? status : STATUS_FAILED, .failures = slot->failures};
    /* Across nodes, the engine that runs drover owns restarts. */
    RestartPolicy policy =
        worker->plan->pool->rendezvous.nodes > 1 ? RESTART_NEVER : config->restart;
    bool spent = config->max_restarts != CONFIG_UNLIMITED && slot->failures >= config->max_restarts;
    if (failed ? policy == RESTART_NEVER || spent : policy != RESTART_ALWAYS) {
        verdict.state = failed ? WORKER_FAILED : WORKER_FINISHED;
        return verdict;
    }
    verdict.state = WORKER_BACKOFF;
    verdict.failures += failed;
    if (!stable) {
        int step = MIN(slot->backoff_step, config->backoff.count - 1);
        verdict.delay = config->backoff.items[step];
        verdict.backoff_step = step + 1;
    }
    return verdict;
}

void restart_apply(Worker *worker, Verdict verdict)
{
    Supervisor *supervisor = worker_supervisor(worker);
    worker->slot->failures = verdict.failures;
    worker->slot->backoff_step = verdict.backoff_step;
    worker_enter(worker, verdict.state);
    if (verdict.state == WORKER_BACKOFF)
        timer_set(supervisor, &worker->timer, supervisor->now + verdict.delay);
    worker->slot->ended_in = supervisor->turn;
    worker->gave_up_with = verdict.status;
}

void verdict_describe(Verdict verdict, Text *out)
{
    if (verdict.state == WORKER_FINISHED)
        text_add(out, "finished");
    else if (verdict.state == WORKER_FAILED && verdict.failures > 0)
        text_format(out, "giving up after %d restart%s", verdict.failures,
                    string_plural(verdict.failures));
    else if (verdict.state == WORKER_FAILED)
        text_add(out, "giving up");
    else if (verdict.delay > 0)
        text_format(out, "restarting in %s", quantity_time(verdict.delay).text);
    else
        text_add(out, "restarting");
}

/* True if this end halts the rollout. */
static bool fails_trial(Worker *worker, bool failed)
{
    bool left_early = worker->trial == TRIAL_PROVING && worker->must_stay;
    if (worker->trial == TRIAL_NONE || !(failed || left_early))
        return false;
    AUTO_TEXT Text why = {0};
    slot_describe_failure(worker->slot, &why);
    rollout_halt(worker_supervisor(worker), "the new worker %s", text_string(&why));
    return true;
}

void restart_conclude(Worker *worker, const Event *gone)
{
    Slot *slot = worker->slot;
    Pool *pool = slot->pool;
    record_end(worker, gone);
    bool asked = slot->last_exit.reason >= REASON_GANG;
    bool failed = !asked && !last_exit_is_clean(&slot->last_exit);
    AUTO_TEXT Text outcome = {0};
    last_exit_describe(&slot->last_exit, &outcome);

    if (!asked && fails_trial(worker, failed)) {
        worker_enter(worker, WORKER_STOPPED);
    } else if (asked || (!worker_is_wanted(worker) && pool->gang.phase != GANG_DRAINING)) {
        worker_enter(worker, WORKER_STOPPED);
        worker_sync(worker);
    } else if (worker_config(worker)->gang) {
        restart_apply(worker, (Verdict){.state = failed ? WORKER_FAILED : WORKER_FINISHED,
                                        .status = STATUS_FAILED,
                                        .failures = slot->failures,
                                        .backoff_step = slot->backoff_step});
    } else {
        Verdict verdict = restart_judge(worker, worker->was_stable);
        restart_apply(worker, verdict);
        text_add(&outcome, "; ");
        verdict_describe(verdict, &outcome);
    }
    if (!asked && !failed && !worker->must_stay && worker->trial == TRIAL_PROVING)
        worker->trial = TRIAL_PASSED;
    /* The batch tells of a job's last end. */
    if (!slot->busy || worker->state < WORKER_STOPPED)
        note(pool->supervisor, pool, slot->index, "%s", text_string(&outcome));
    if (worker_config(worker)->gang && pool->gang.trees == 0)
        gang_conclude(pool, worker);
    slot_tidy(slot);
}
