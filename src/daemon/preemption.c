/* Runs each pool's `preempt_check`, and tells the core what it says. */
#include <string.h>

#include "drover/process/errand.h"
#include "state.h"

enum { CHECK_TIMEOUT = 60000 };

struct Preemption {
    uv_timer_t timer;
    Daemon *daemon;
    char pool[LIMIT_NAME_LENGTH + 1];
    Errand *errand;
    bool broken; /* the last check was, and the log has said so */
    Preemption *prev, *next;
};

/* NULL if the pool has gone or no longer has a check. */
static const Pool *pool_of(const Preemption *preemption)
{
    Error unused;
    const Pool *pool =
        supervisor_find(preemption->daemon->supervisor, preemption->pool, -1, &unused);
    return pool && pool->plan->preempt_check.count > 0 ? pool : NULL;
}

static void drop(Preemption *preemption)
{
    if (preemption->errand)
        errand_cancel(preemption->errand);
    DL_DELETE(preemption->daemon->preemptions, preemption);
    handle_close(&preemption->timer);
}

/* A check that was cut off, or that the system had no room for, has said neither yes nor no. */
static bool has_answered(const ErrandResult *result)
{
    LaunchStage failed_at = result->end.failed_at;
    return !result->overflowed && !result->end.signal &&
           (failed_at == STAGE_NONE || failed_at == STAGE_EXEC);
}

/* A mistyped command fails like a check that says no, and would go unnoticed until too late. */
static bool is_broken(const ErrandResult *result)
{
    int status = process_end_status(result->end);
    return !has_answered(result) || status == STATUS_NOT_FOUND || status == STATUS_NOT_EXECUTABLE;
}

static void warn(const Pool *pool, Logs *logs, const ErrandResult *result)
{
    AUTO_TEXT Text trouble = {0};
    if (result->timed_out)
        text_format(&trouble, "gave no answer in %s", quantity_time(CHECK_TIMEOUT).text);
    else if (result->overflowed)
        text_add(&trouble, "printed too much");
    else
        process_end_describe(result->end, &trouble);
    if (result->end.failed_at == STAGE_EXEC)
        text_format(&trouble, " (%s)", pool->plan->preempt_check.items[0]);
    const char *errors = text_string(&result->errors);
    if (*errors)
        text_format(&trouble, ": %.*s", (int)strcspn(errors, "\n"), errors);
    logs_note(logs, pool->name, -1, "warning: preempt_check %s", text_string(&trouble));
}

static void check(uv_timer_t *timer);

static void on_checked(void *context, const ErrandResult *result)
{
    Preemption *preemption = context;
    const Pool *pool = pool_of(preemption);
    preemption->errand = NULL;
    if (!pool) {
        drop(preemption);
        return;
    }
    if (is_broken(result) && !preemption->broken)
        warn(pool, preemption->daemon->logs, result);
    preemption->broken = is_broken(result);
    uv_timer_start(&preemption->timer, check, (uint64_t)pool->plan->config->preempt_interval, 0);
    bool preempted = has_answered(result) ? process_end_status(result->end) == 0 : pool->preempted;
    daemon_handle(preemption->daemon,
                  (Event){.kind = EVENT_PREEMPTED, .text = preemption->pool, .flag = preempted});
}

static void check(uv_timer_t *timer)
{
    Preemption *preemption = timer->data;
    const Pool *pool = pool_of(preemption);
    if (!pool) {
        drop(preemption);
        return;
    }
    const PoolPlan *plan = pool->plan;
    Launch launch = {.command = plan->preempt_check, .inherited = plan->inherited, .pool = plan};
    if (plan->workers.count > 0)
        launch.env = plan->workers.items[0]->env;
    preemption->errand = errand_start(timer->loop, preemption->daemon->spawner, launch, NULL,
                                      CHECK_TIMEOUT, on_checked, preemption);
}

static Preemption *preemption_for(Daemon *daemon, const Pool *pool)
{
    Preemption *preemption;
    DL_FOREACH(daemon->preemptions, preemption)
        if (strcmp(preemption->pool, pool->name) == 0)
            return preemption;
    preemption = NEW(Preemption);
    preemption->daemon = daemon;
    snprintf(preemption->pool, sizeof preemption->pool, "%s", pool->name);
    uv_timer_init(&daemon->loop, &preemption->timer);
    preemption->timer.data = preemption;
    DL_APPEND(daemon->preemptions, preemption);
    return preemption;
}

/* Every check is due at once, since its command or its interval may be new. */
void preemption_follow(Daemon *daemon)
{
    for (const Pool *pool = supervisor_pools(daemon->supervisor); pool; pool = pool->next) {
        if (pool->plan->preempt_check.count == 0)
            continue;
        Preemption *preemption = preemption_for(daemon, pool);
        if (!preemption->errand)
            uv_timer_start(&preemption->timer, check, 0, 0);
    }
}

void preemption_close(Daemon *daemon)
{
    while (daemon->preemptions)
        drop(daemon->preemptions);
}
