/* A batch: jobs take the slots of one pool in order, as the ledger has room, and run as workers. */
#include "core.h"
#include "drover/schedule/job.h"

enum {
    LOOKAHEAD = 256,     /* how far behind a waiting job the one that passes it may stand */
    PASSES_PER_SLOT = 2, /* then no more may pass, and room comes free for it */
    VETTED_PER_TURN = 100,
};

struct Batch {
    const Plan *slots; /* NULL until the pool fits */
    int retries;
    JobList jobs; /* the text of one that is no longer waiting is NULL */
    int first;    /* the first that waits */
    int passed;   /* how often that one has been passed */
    int vetted;   /* those before this could fit on an idle machine */
    Job last_vetted;
    BatchCounts counts;
    bool draining;    /* no more jobs are to start */
    bool interrupted; /* the shutdown has stopped a job */
    bool changed;     /* a job that had to wait may fit now */
    WorkerPlanList running;
};

Supervisor *supervisor_new_batch(int retries)
{
    Supervisor *supervisor = supervisor_new();
    supervisor->batch = NEW(Batch);
    supervisor->batch->retries = retries;
    return supervisor;
}

void batch_free(Batch *batch)
{
    if (!batch)
        return;
    if (batch->slots)
        arena_release(batch->slots->arena);
    free(batch->jobs.items);
    free(batch->running.items);
    free(batch);
}

const BatchCounts *supervisor_batch(const Supervisor *supervisor)
{
    return supervisor->batch ? &supervisor->batch->counts : NULL;
}

const Plan *batch_take_plan(Batch *batch, const Plan *plan)
{
    if (!plan->fits)
        return plan;
    batch->slots = plan;
    batch->changed = true;
    Plan *empty = ARENA_NEW(arena_retain(plan->arena), Plan, 1);
    *empty = *plan;
    empty->pools.items = ARENA_NEW(plan->arena, PoolPlan, 1);
    empty->pools.items[0] = plan->pools.items[0];
    empty->pools.items[0].workers.count = 0;
    return empty;
}

void batch_add_jobs(Batch *batch, JobList jobs, bool last)
{
    LIST_EACH(job, jobs)
        LIST_PUSH(NULL, &batch->jobs, *job);
    batch->counts.total = batch->jobs.count;
    batch->counts.complete = last;
    batch->changed = true;
}

void batch_drain(Supervisor *supervisor, int signal)
{
    if (!supervisor->batch->draining)
        note(supervisor, NULL, -1, "starting no more jobs; those that run may end%s",
             signal ? ", or Ctrl-C again stops them" : "");
    supervisor->batch->draining = true;
    if (signal)
        supervisor->stop_signal = signal;
}

/* `last` is NULL for a job that never ran. */
static void report(Supervisor *supervisor, Job job, const LastExit *last, const char *outcome)
{
    bool done = last && last_exit_is_clean(last);
    (*(done ? &supervisor->batch->counts.done : &supervisor->batch->counts.failed))++;
    /* The slot may have another job before this action is carried out. */
    JobEnd *end = ARENA_NEW(action_arena(supervisor), JobEnd, 1);
    *end = (JobEnd){.job = job, .done = done, .outcome = action_text(supervisor, outcome)};
    if (last) {
        end->reason = last->reason;
        end->end = last->end;
    }
    end->last_stderr =
        last && last->last_stderr && !done ? action_text(supervisor, last->last_stderr) : "";
    act(supervisor, (Action){.kind = ACTION_JOB_ENDED, .job_end = end});
    if (!done)
        note(supervisor, NULL, -1, "job %d failed: it %s", job.line, outcome);
    supervisor->unsettled = true;
}

static void end_job(Slot *slot)
{
    Supervisor *supervisor = slot->pool->supervisor;
    bool ran = slot->last_exit.reason != REASON_NONE;
    AUTO_TEXT Text outcome = {0};
    if (ran)
        last_exit_describe(&slot->last_exit, &outcome);
    report(supervisor, slot->job, ran ? &slot->last_exit : NULL,
           ran ? outcome.bytes : "was stopped");
    slot->busy = false;
    supervisor->batch->interrupted |= supervisor->stopping && slot->worker->state == WORKER_STOPPED;
    supervisor->batch->counts.running--;
    supervisor->batch->changed = true;
}

static void collect(Pool *pool)
{
    int live = pool_trees(pool) + pool->counts[WORKER_WAITING] + pool->counts[WORKER_BACKOFF];
    for (int index = 0; live < pool->supervisor->batch->counts.running; index++) {
        Slot *slot = pool->slots.items[index];
        if (slot->busy && slot->worker->state >= WORKER_STOPPED)
            end_job(slot);
    }
}

static void refuse(Supervisor *supervisor, Job *job, const Error *error)
{
    AUTO_FREE char *outcome = memory_format("can never run here: %s", error->message);
    report(supervisor, *job, NULL, outcome);
    job->text = NULL;
}

/* Near enough: taking two for alike only puts off the look at the second. */
static bool ask_alike(const Job *left, const Job *right)
{
    if (!left->settings || !right->settings)
        return left->settings == right->settings;
    const Request *one = &left->settings->request, *other = &right->settings->request;
    return one->cpus == other->cpus && one->memory == other->memory && one->gpus == other->gpus &&
           one->gpu_memory == other->gpu_memory &&
           one->resources.count + other->resources.count == 0;
}

/* Looks ahead, a few jobs each time, for those that can never fit. A plain job fits its slot. */
static void vet(Supervisor *supervisor)
{
    Batch *batch = supervisor->batch;
    for (int budget = VETTED_PER_TURN; budget > 0 && batch->vetted < batch->jobs.count;
         batch->vetted++) {
        Job *job = &batch->jobs.items[batch->vetted];
        if (!job->text || !job->settings || ask_alike(job, &batch->last_vetted))
            continue;
        Error error;
        const WorkerPlan *plan =
            schedule_job(&(JobInput){.slots = batch->slots, .job = job}, &error);
        if (plan) {
            arena_release(plan->pool->plan->arena);
            batch->last_vetted = *job;
        } else {
            refuse(supervisor, job, &error);
        }
        budget--;
    }
}

/* Lists the running jobs, and returns the lowest free slot, or -1 if no further one may run. */
static int survey(const Pool *pool)
{
    Batch *batch = pool->supervisor->batch;
    int free_slot = pool->slots.count;
    batch->running.count = 0;
    for (int index = pool->slots.count - 1; index >= 0; index--) {
        if (pool->slots.items[index]->busy)
            LIST_PUSH(NULL, &batch->running, pool->slots.items[index]->worker->plan);
        else
            free_slot = index;
    }
    bool counted = schedule_counts_slots(pool->plan->config);
    return counted && free_slot >= pool->plan->wanted ? -1 : free_slot;
}

static void seat(Pool *pool, Job *job, const WorkerPlan *plan)
{
    Slot *slot = pool_slot(pool, plan->index);
    worker_free(slot->worker);
    last_exit_free(&slot->last_exit);
    *slot = (Slot){.pool = pool, .index = plan->index, .job = *job, .busy = true};
    slot->worker = worker_new(slot, plan);
    arena_release(plan->pool->plan->arena);
    pool->size = pool->slots.count;
    pool->supervisor->batch->counts.running++;
    job->text = NULL;
    worker_sync(slot->worker);
}

/* False if it has to wait. */
static bool offer(Pool *pool, Job *job, int index)
{
    Batch *batch = pool->supervisor->batch;
    Error error;
    const WorkerPlan *plan =
        schedule_job(&(JobInput){batch->slots, job, index, batch->retries, batch->running}, &error);
    if (plan)
        seat(pool, job, plan);
    else if (error.status != STATUS_SHORTFALL || batch->counts.running == pool->stuck)
        refuse(pool->supervisor, job, &error);
    return !job->text;
}

static void fill_slots(Pool *pool)
{
    Batch *batch = pool->supervisor->batch;
    const Job *blocked = NULL; /* the last that had to wait */
    int index = survey(pool);
    for (int at = batch->first; index >= 0 && at < batch->jobs.count; at++) {
        Job *job = &batch->jobs.items[at];
        if (blocked && (at - batch->first > LOOKAHEAD ||
                        batch->passed >= PASSES_PER_SLOT * pool->plan->wanted))
            return;
        if (job->text && ((blocked && ask_alike(job, blocked)) || !offer(pool, job, index))) {
            blocked = job;
            continue;
        }
        if (!blocked) {
            batch->first = at + 1;
            batch->passed = 0;
        }
        if (batch->running.count < batch->counts.running) {
            batch->passed += blocked != NULL;
            index = survey(pool);
        }
    }
}

bool batch_is_cut_short(const Batch *batch)
{
    const BatchCounts *counts = &batch->counts;
    return batch->interrupted || !counts->complete || counts->done + counts->failed < counts->total;
}

void batch_settle(Supervisor *supervisor)
{
    Batch *batch = supervisor->batch;
    Pool *pool = supervisor->pools;
    bool placed = pool && pool->listed && batch->slots;
    if (placed)
        collect(pool);
    bool closed = batch->draining || supervisor->stopping || (placed && pool->stopped_by_hand);
    if (placed && !closed && batch->changed) {
        batch->changed = false;
        vet(supervisor);
        fill_slots(pool);
    }
    const BatchCounts *counts = &batch->counts;
    bool all_begun =
        counts->complete && counts->done + counts->failed + counts->running == counts->total;
    int stuck = placed ? pool->stuck : 0;
    if (counts->running == stuck &&
        (closed || (placed && (all_begun || stuck >= pool->plan->wanted))))
        shutdown_begin(supervisor,
                       counts->failed || batch_is_cut_short(batch) ? STATUS_FAILED : STATUS_FINE,
                       NULL);
}
