/* The text of /metrics. The config allows no name that would need escaping in a label. */
#include <inttypes.h>

#include "metrics.h"

typedef struct {
    Text *out;
    const Daemon *daemon;
    const char *name; /* of the family */
} Page;

#define EACH_POOL(pool, page) \
    for (const Pool *pool = supervisor_pools((page)->daemon->supervisor); pool; pool = pool->next)

static void write_health(const Page *page)
{
    text_format(page->out, "%s %d\n", page->name, supervisor_is_healthy(page->daemon->supervisor));
}

static void write_pool_health(const Page *page)
{
    EACH_POOL(pool, page)
        text_format(page->out, "%s{pool=\"%s\"} %d\n", page->name, pool->name,
                    pool_is_healthy(pool) && !pool->stuck);
}

static void write_states(const Page *page)
{
    EACH_POOL(pool, page)
        for (WorkerState state = 0; state < WORKER_STATE_COUNT; state++)
            text_format(page->out, "%s{pool=\"%s\",state=\"%s\"} %d\n", page->name, pool->name,
                        worker_state_name(state), pool_count(pool, state));
}

static void write_stuck(const Page *page)
{
    EACH_POOL(pool, page)
        text_format(page->out, "%s{pool=\"%s\"} %d\n", page->name, pool->name, pool->stuck);
}

static void write_restarts(const Page *page)
{
    EACH_POOL(pool, page)
        for (EndReason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
            text_format(page->out, "%s{pool=\"%s\",reason=\"%s\"} %" PRIu64 "\n", page->name,
                        pool->name, end_reason_name(reason), pool->totals.restarts[reason]);
}

static void write_time_to_ready(const Page *page)
{
    EACH_POOL(pool, page) {
        text_format(page->out, "%s_sum{pool=\"%s\"} %.3f\n", page->name, pool->name,
                    (double)pool->totals.time_to_ready / 1000);
        text_format(page->out, "%s_count{pool=\"%s\"} %" PRIu64 "\n", page->name, pool->name,
                    pool->totals.times_ready);
    }
}

/* Begins the run's line, if it has one: while two overlap in a slot, only the new one does. */
static bool begin_run(const Page *page, const Run *run)
{
    const Slot *slot = run->worker->slot;
    if (!run->metered.known || (run->worker != slot->worker && slot->worker->has_tree))
        return false;
    text_format(page->out, "%s{pool=\"%s\",index=\"%d\"} ", page->name, slot->pool->name,
                slot->index);
    return true;
}

static void write_cpu(const Page *page)
{
    const Run *run;
    DL_FOREACH(page->daemon->running, run)
        if (begin_run(page, run))
            text_format(page->out, "%" PRId64 ".%03d\n", run->metered.cpu / 1000,
                        (int)(run->metered.cpu % 1000));
}

static void write_memory(const Page *page)
{
    const Run *run;
    DL_FOREACH(page->daemon->running, run)
        if (begin_run(page, run))
            text_format(page->out, "%" PRId64 "\n", run->metered.resident);
}

static void write_account(const Page *page, const Claim *account, int64_t amount)
{
    static const struct {
        const char *resource;
        int64_t whole;
    } kinds[] = {
        [CLAIM_CPUS] = {"cpus", CPU_WHOLE},     [CLAIM_MEMORY] = {"memory", 1},
        [CLAIM_GPU] = {"gpus", GPU_WHOLE},      [CLAIM_RESOURCE] = {"named", 1},
        [CLAIM_GPU_MEMORY] = {"gpu_memory", 1}, [CLAIM_PORT] = {"port", 1},
    };
    text_format(page->out, "%s{resource=\"%s\",name=\"%s\"} %.15g\n", page->name,
                kinds[account->kind].resource, account->name,
                (double)amount / kinds[account->kind].whole);
}

static void write_capacity(const Page *page)
{
    ClaimList capacity = supervisor_capacity(page->daemon->supervisor);
    LIST_EACH(account, capacity)
        write_account(page, account, account->amount);
}

static void write_taken(const Page *page)
{
    ClaimList capacity = supervisor_capacity(page->daemon->supervisor);
    const Ledger *ledger = supervisor_ledger(page->daemon->supervisor);
    LIST_EACH(account, capacity)
        write_account(page, account, account->amount - ledger_left(ledger, account));
}

static void write_dropped(const Page *page)
{
    text_format(page->out, "%s %" PRIu64 "\n", page->name, logs_dropped_bytes(page->daemon->logs));
}

static const struct Family {
    const char *name, *type;
    void (*write)(const Page *page);
    const char *help;
} families[] = {
    {"drover_healthy", "gauge", write_health, "1 if every pool is healthy, as /healthz says."},
    {"drover_pool_healthy", "gauge", write_pool_health,
     "1 if all of the pool's workers are ready or have finished."},
    {"drover_workers", "gauge", write_states, "Workers in each state."},
    {"drover_workers_stuck", "gauge", write_stuck, "Workers whose processes have outlived KILL."},
    {"drover_restarts_total", "counter", write_restarts, "Restarts, by why the worker had ended."},
    {"drover_time_to_ready_seconds", "summary", write_time_to_ready,
     "From a worker's start until it was ready."},
    {"drover_worker_cpu_seconds_total", "counter", write_cpu,
     "CPU time of the worker's processes since it last started."},
    {"drover_worker_memory_bytes", "gauge", write_memory,
     "Resident memory of the worker's processes."},
    {"drover_ledger_capacity", "gauge", write_capacity,
     "What may be handed out, in CPUs, bytes, cards or counts."},
    {"drover_ledger_used", "gauge", write_taken, "What workers hold by their stated requests."},
    {"drover_log_dropped_bytes_total", "counter", write_dropped,
     "Bytes of logs that could not be written."},
};

void metrics_write_page(Text *out, const Daemon *daemon)
{
    for (const struct Family *family = families; family < families + COUNT_OF(families); family++) {
        text_format(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help, family->name,
                    family->type);
        family->write(&(Page){out, daemon, family->name});
    }
}
