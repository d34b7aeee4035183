/* `memory_limit` where no cgroup enforces it: measures the trees, off the loop, twice a second. */
#include "chore.h"
#include "drover/process/usage.h"
#include "state.h"

enum { INTERVAL = 500 };

typedef struct Sample {
    Run *run; /* NULL if it has ended meanwhile */
    int keeper;
    Bytes limit;
    bool over;
} Sample;

struct MemoryWatch {
    uv_timer_t timer;
    Daemon *daemon;       /* NULL once it is closed */
    LIST(Sample) samples; /* not empty while they are being measured */
};

static bool needs_watching(const Run *run)
{
    return run->worker->plan->pool->config->memory_limit && run->worker->keeper &&
           !subtree_limits_memory(run->daemon->subtree);
}

static void measure(void *context)
{
    MemoryWatch *watch = context;
    IntList pids = {0};
    LIST_EACH(sample, watch->samples) {
        Usage usage = usage_measure(sample->keeper, &pids);
        sample->over = usage.resident > sample->limit && usage_proportional(pids) > sample->limit;
    }
    free(pids.items);
}

static void begin_round(uv_timer_t *timer);

static void end_round(void *context)
{
    MemoryWatch *watch = context;
    LIST_EACH(sample, watch->samples) {
        if (!sample->run)
            continue;
        sample->run->sample = NULL;
        if (sample->over)
            run_tell(sample->run, EVENT_OVER_LIMIT);
    }
    free(watch->samples.items);
    watch->samples = (__typeof__(watch->samples)){0};
    if (watch->daemon)
        uv_timer_start(&watch->timer, begin_round, INTERVAL, 0);
    else
        handle_close(&watch->timer);
}

static void begin_round(uv_timer_t *timer)
{
    MemoryWatch *watch = timer->data;
    Run *run;
    DL_FOREACH(watch->daemon->running, run)
        if (needs_watching(run))
            LIST_PUSH(NULL, &watch->samples,
                      (Sample){run, run->worker->keeper,
                               run->worker->plan->pool->config->memory_limit, false});
    LIST_EACH(sample, watch->samples)
        sample->run->sample = sample;
    if (watch->samples.count > 0)
        chore_start(timer->loop, measure, end_round, watch);
}

void memory_watch_add(Run *run)
{
    Daemon *daemon = run->daemon;
    if (!needs_watching(run))
        return;
    MemoryWatch *watch = daemon->memory_watch;
    if (!watch) {
        watch = daemon->memory_watch = NEW(MemoryWatch);
        uv_timer_init(&daemon->loop, &watch->timer);
        watch->daemon = daemon;
        watch->timer.data = watch;
    }
    if (watch->samples.count == 0 && !uv_is_active((uv_handle_t *)&watch->timer))
        uv_timer_start(&watch->timer, begin_round, INTERVAL, 0);
}

void memory_watch_remove(Run *run)
{
    if (run->sample)
        run->sample->run = NULL;
}

void memory_watch_close(Daemon *daemon)
{
    MemoryWatch *watch = daemon->memory_watch;
    if (watch && watch->samples.count > 0)
        watch->daemon = NULL;
    else if (watch)
        handle_close(&watch->timer);
}
