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
    Preemption *prev, *next;
};

/* The pool's definition, or NULL if it no longer has a check. */
static const PoolPlan *plan_of(const Preemption *preemption)
{
    Error unused;
    const Pool *pool =
        supervisor_find(preemption->daemon->supervisor, preemption->pool, -1, &unused);
    return pool && pool->listed && pool->plan->preempt_check.count > 0 ? pool->plan : NULL;
}

static void drop(Preemption *preemption)
{
    if (preemption->errand)
        errand_cancel(preemption->errand);
    DL_DELETE(preemption->daemon->preemptions, preemption);
    handle_close(&preemption->timer);
}

static void check(uv_timer_t *timer);

static void on_checked(void *context, const ErrandResult *result)
{
    Preemption *preemption = context;
    Daemon *daemon = preemption->daemon;
    preemption->errand = NULL;
    uv_timer_start(&preemption->timer, check,
                   (uint64_t)plan_of(preemption)->config->preempt_interval, 0);
    if (!result->timed_out && result->end.failed_at == STAGE_NONE) {
        daemon_handle(daemon, (Event){.kind = EVENT_PREEMPTED,
                                      .text = preemption->pool,
                                      .flag = process_end_status(result->end) == 0});
        return;
    }
    /* A check without an answer changes nothing. */
    AUTO_TEXT Text end = {0};
    process_end_describe(result->end, &end);
    logs_note(daemon->logs, preemption->pool, -1, "preempt_check %s",
              result->timed_out ? "timed out" : end.bytes);
}

static void check(uv_timer_t *timer)
{
    Preemption *preemption = timer->data;
    const PoolPlan *pool = plan_of(preemption);
    Launch launch = {.command = pool->preempt_check, .inherited = pool->inherited, .pool = pool};
    if (pool->workers.count > 0)
        launch.env = pool->workers.items[0]->env;
    preemption->errand = errand_start(timer->loop, preemption->daemon->spawner, launch, NULL,
                                      CHECK_TIMEOUT, on_checked, preemption);
}

static bool is_checked(const Daemon *daemon, const Pool *pool)
{
    const Preemption *preemption;
    DL_FOREACH(daemon->preemptions, preemption)
        if (strcmp(preemption->pool, pool->name) == 0)
            return true;
    return false;
}

void preemption_follow(Daemon *daemon)
{
    Preemption *preemption, *next;
    DL_FOREACH_SAFE(daemon->preemptions, preemption, next)
        if (!plan_of(preemption))
            drop(preemption);
    for (const Pool *pool = supervisor_pools(daemon->supervisor); pool; pool = pool->next) {
        if (!pool->listed || pool->plan->preempt_check.count == 0 || is_checked(daemon, pool))
            continue;
        preemption = NEW(Preemption);
        preemption->daemon = daemon;
        snprintf(preemption->pool, sizeof preemption->pool, "%s", pool->name);
        uv_timer_init(&daemon->loop, &preemption->timer);
        preemption->timer.data = preemption;
        uv_timer_start(&preemption->timer, check, 0, 0);
        DL_APPEND(daemon->preemptions, preemption);
    }
}

void preemption_close(Daemon *daemon)
{
    while (daemon->preemptions)
        drop(daemon->preemptions);
}
