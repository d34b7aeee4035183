#include "drover/control/status.h"

#include <sys/param.h>

#include "drover/base/json.h"
#include "drover/control/report.h"

static void member_seconds(Text *out, const char *key, Millis time)
{
    json_add_key(out, key);
    json_add_number(out, time / 1000);
    char fraction[] = {'.', (char)('0' + time / 100 % 10), (char)('0' + time / 10 % 10),
                       (char)('0' + time % 10)};
    text_append(out, fraction, sizeof fraction);
}

static void member_last_exit(Text *out, const LastExit *last, const StatusQuery *query)
{
    json_member_literal(out, "last_exit", last->reason == REASON_NONE ? "null" : "{");
    if (last->reason == REASON_NONE)
        return;
    json_member_string(out, "reason", end_reason_name(last->reason));
    json_member_number_if(out, "code", !last->end.signal, process_end_status(last->end));
    json_member_number_if(out, "signal", last->end.signal, last->end.signal);
    member_seconds(out, "ago", query->now - last->at);
    AUTO_TEXT Text message = {0};
    last_exit_describe(last, &message);
    json_member_string(out, "message", text_string(&message));
    if (query->detail && last->last_stderr)
        json_member_string(out, "stderr", last->last_stderr);
    text_add(out, "}");
}

/* What only some states have. */
static void add_state_members(Text *out, const Worker *worker, const StatusQuery *query)
{
    if (worker->has_tree) {
        member_seconds(out, "uptime", query->now - worker->started_at);
        json_member_number_if(out, "keeper", worker->keeper, worker->keeper);
    }
    if (worker->state == WORKER_BACKOFF)
        member_seconds(out, "retry_in", MAX(0, worker->timer.at - query->now));
    if (worker->state == WORKER_WAITING) {
        AUTO_TEXT Text wait = {0};
        worker_describe_wait(worker, &wait);
        json_member_string(out, "waiting", text_string(&wait));
    }
    if (worker->slot->job.line)
        json_member_number(out, "job", worker->slot->job.line);
    if (worker->stuck)
        json_member_bool(out, "stuck", true);
    if (worker != worker->slot->worker)
        json_member_bool(out, "leaving", true);
}

static void open_worker(Text *out)
{
    json_open_element(out, out->bytes[out->length - 1] == '[');
}

/* Where to ask NVML about the worker, and what to hold the answer against. */
static void add_card_members(Text *out, const WorkerPlan *plan)
{
    Bytes stated = plan->pool->config->request.gpu_memory, memory = 0;
    json_member_literal(out, "gpu_uuids", "[");
    LIST_EACH(gpu, plan->gpus) {
        json_add_separator(out);
        json_add_string(out, (*gpu)->uuid);
        memory += stated ? stated : (Bytes)((double)plan->gpu_share / GPU_WHOLE * (*gpu)->memory);
    }
    text_add(out, "]");
    json_member_size(out, "gpu_memory", memory);
}

static void add_worker(Text *out, const Worker *worker, const StatusQuery *query)
{
    open_worker(out);
    if (query->detail)
        report_worker_members(out, worker->plan);
    else
        report_worker_brief(out, worker->plan);
    if (worker->plan->gpus.count > 0)
        add_card_members(out, worker->plan);
    if (worker->plan->pool->config->memory_limit)
        json_member_number(out, "memory_limit", worker->plan->pool->config->memory_limit);
    json_member_string(out, "state", worker_state_name(worker->state));
    json_member_number_if(out, "pid", worker->pid, worker->pid);
    json_member_number(out, "restarts", worker->slot->restarts);
    add_state_members(out, worker, query);
    member_last_exit(out, &worker->slot->last_exit, query);
    text_add(out, "}");
}

static void add_unplaced(Text *out, const Pool *pool, int index)
{
    open_worker(out);
    json_member_string(out, "pool", pool->name);
    json_member_number(out, "index", index);
    text_add(
        out,
        ", \"command\": [], \"cpus\": null, \"cpu_list\": [], \"nodes\": [], \"memory\": null, "
        "\"gpus\": [], \"threads\": null, \"env\": {}, \"state\": \"waiting\", \"pid\": null, "
        "\"restarts\": 0, \"last_exit\": null");
    json_member_string(out, "waiting", pool->plan->missing.items[0].message);
    text_add(out, "}");
}

/* A slot shows two workers only while both have processes. */
static void add_slot(Text *out, const Slot *slot, const StatusQuery *query)
{
    bool previous = slot->previous && slot->previous->has_tree;
    bool removed = slot->vacated && slot->index >= slot->pool->size;
    if (slot->worker->has_tree || !(previous || removed))
        add_worker(out, slot->worker, query);
    if (previous)
        add_worker(out, slot->previous, query);
}

static void add_pool(Text *out, const Pool *pool, const StatusQuery *query)
{
    int end = query->index < 0 ? pool_extent(pool) : query->index + 1;
    for (int index = query->index < 0 ? 0 : query->index; index < end; index++) {
        if (index < pool->slots.count)
            add_slot(out, pool->slots.items[index], query);
        else
            add_unplaced(out, pool, index);
    }
}

static void member_batch(Text *out, const BatchCounts *counts)
{
    json_member_literal(out, "batch", "{");
    json_member_number(out, "total", counts->total);
    json_member_number(out, "running", counts->running);
    json_member_number(out, "done", counts->done);
    json_member_number(out, "failed", counts->failed);
    text_add(out, "}");
}

static bool is_healthy(const Supervisor *supervisor, const StatusQuery *query)
{
    if (!query->pool)
        return supervisor_is_healthy(supervisor);
    if (query->index < 0)
        return pool_is_healthy(query->pool);
    return query->index < query->pool->slots.count &&
           slot_is_healthy(query->pool->slots.items[query->index]);
}

bool status_report(Text *out, const Supervisor *supervisor, const StatusQuery *query)
{
    bool healthy = is_healthy(supervisor, query);
    const char *activity = supervisor_activity(supervisor);
    text_add(out, "{");
    json_member_bool(out, "healthy", healthy);
    json_member_string(out, "name", query->name);
    json_member_number(out, "pid", query->pid);
    member_seconds(out, "uptime", query->now - query->started_at);
    if (activity)
        json_member_string(out, "activity", activity);
    if (supervisor_batch(supervisor))
        member_batch(out, supervisor_batch(supervisor));
    json_member_number(out, "dropped_log_bytes", (int64_t)query->dropped_log_bytes);
    text_add(out, ",\n \"workers\": [");
    for (const Pool *pool = supervisor_pools(supervisor); pool; pool = pool->next)
        if (!query->pool || pool == query->pool)
            add_pool(out, pool, query);
    text_add(out, "]}\n");
    return healthy;
}
