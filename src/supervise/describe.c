/* States and ends in words. */
#include <string.h>

#include "core.h"

static const char *const state_names[WORKER_STATE_COUNT] = {
    [WORKER_WAITING] = "waiting",   [WORKER_STARTING] = "starting", [WORKER_READY] = "ready",
    [WORKER_STOPPING] = "stopping", [WORKER_BACKOFF] = "backoff",   [WORKER_STOPPED] = "stopped",
    [WORKER_FINISHED] = "finished", [WORKER_FAILED] = "failed",
};

static const struct {
    const char *name, *lead;
} reasons[REASON_COUNT] = {
    [REASON_NONE] = {"none", ""},
    [REASON_EXIT] = {"exit", ""},
    [REASON_SIGNAL] = {"signal", ""},
    [REASON_OOM] = {"oom", "ran out of memory and "},
    [REASON_MEMORY_LIMIT] = {"memory_limit", "passed its memory_limit and "},
    [REASON_HEALTH] = {"health", "failed its health check and "},
    [REASON_START_TIMEOUT] = {"start_timeout", "was not ready within its start_timeout and "},
    [REASON_SPAWN] = {"spawn", ""},
    [REASON_GANG] = {"gang", "was stopped with its gang and "},
    [REASON_PREEMPTED] = {"preempted", "was preempted and "},
    [REASON_STOPPED] = {"stopped", "was stopped and "},
};

static const char *const claim_names[] = {
    [CLAIM_CPUS] = "CPUs", [CLAIM_MEMORY] = "memory",
    [CLAIM_GPU] = "GPU ",  [CLAIM_GPU_MEMORY] = "memory on GPU ",
    [CLAIM_RESOURCE] = "", [CLAIM_PORT] = "port ",
};

const char *worker_state_name(WorkerState state)
{
    return state_names[state];
}

const char *end_reason_name(EndReason reason)
{
    return reasons[reason].name;
}

void last_exit_describe(const LastExit *last, Text *out)
{
    text_add(out, reasons[last->reason].lead);
    process_end_describe(last->end, out);
    if (last->subject)
        text_format(out, " (%s)", last->subject);
}

void slot_describe_failure(const Slot *slot, Text *out)
{
    text_format(out, "%s:%d ", slot->pool->name, slot->index);
    last_exit_describe(&slot->last_exit, out);
    const char *line = slot->last_exit.last_stderr;
    if (line)
        text_add(out, "; its last stderr:");
    while (line && *line) {
        size_t length = strcspn(line, "\n");
        text_format(out, "\n    %.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

void worker_describe_wait(const Worker *worker, Text *out)
{
    static const char *const waits[] = {
        [OBSTACLE_NONE] = "is about to start",
        [OBSTACLE_SHUTDOWN] = "will not start, as drover is stopping",
        [OBSTACLE_AFTER] = "waits for the pools that it comes after",
        [OBSTACLE_UNCHECKED] = "waits for the first answer of its preempt_check",
        [OBSTACLE_PREEMPTED] = "waits for the preemption to end",
        [OBSTACLE_TREE] = "waits for the processes before it to be gone",
        [OBSTACLE_CARD] = "waits for another worker on its card to be ready",
    };
    const Claim *lacking = NULL;
    Obstacle obstacle = admission_obstacle(worker, &lacking);
    const Pool *awaited = obstacle == OBSTACLE_AFTER ? pool_awaited(worker->slot->pool) : NULL;
    if (awaited)
        text_format(out, "waits for pool %s", awaited->name);
    else if (obstacle == OBSTACLE_ROOM)
        text_format(out, "waits for %s%s", claim_names[lacking->kind], lacking->name);
    else
        text_add(out, waits[obstacle]);
}
