/* Gets the core its plans, with all that has to exist before their workers start. */
#include <sys/resource.h>

#include "state.h"

enum {
    DESCRIPTORS_PER_WORKER = 3, /* stdout, stderr and its keeper */
    SPARE_DESCRIPTORS = 48,
    /* Commands wait this long for the first plan, so that `status` does not find no workers. */
    FIRST_PLAN_PATIENCE = 1000,
};

struct Planning {
    uv_timer_t timer;
    Daemon *daemon;
    Planner *planner;
    TaskKind kind;
    Config *first_config; /* until it has been planned */
    Arena *request;       /* holds the config and the standing while a plan is being made */
    bool doors_open;
};

static bool has_descriptors(const Plan *plan, Error *error)
{
    int workers = 0;
    rlim_t needed = SPARE_DESCRIPTORS + (plan->config->metrics.kind ? LIMIT_SCRAPERS : 0);
    LIST_EACH(pool, plan->pools) {
        const PoolConfig *config = pool->config;
        bool notifies = config->ready.kind == PROBE_NOTIFY || config->health.kind == PROBE_WATCHDOG;
        workers += pool->workers.count;
        needed += (rlim_t)pool->workers.count *
                  (DESCRIPTORS_PER_WORKER + notifies + !!plan->config->log.directory);
    }
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    return needed <= files.rlim_cur ||
           error_set(error, STATUS_SHORTFALL,
                     "%d workers need %lu descriptors, and drover may have %lu; raise `ulimit "
                     "-Hn`, or LimitNOFILE= in its unit",
                     workers, (unsigned long)needed, (unsigned long)files.rlim_cur);
}

static bool prepare(const Planning *planning, const Plan *plan, Error *error)
{
    if (!plan->fits && planning->kind != TASK_LOOK)
        return true; /* the core refuses it */
    return has_descriptors(plan, error) && logs_check(&plan->config->log, error) &&
           listeners_open(planning->daemon, plan, error) &&
           metrics_prepare(planning->daemon, &plan->config->metrics, error);
}

static void tell_warnings(Daemon *daemon, const Plan *plan)
{
    LIST_EACH(note, plan->machine->notes)
        logs_note(daemon->logs, NULL, -1, "%s", *note);
    LIST_EACH(warning, plan->warnings)
        logs_note(daemon->logs, NULL, -1, "warning: %s", *warning);
}

static void open_doors(Planning *planning)
{
    if (!planning->doors_open && !planning->daemon->exiting)
        daemon_open_doors(planning->daemon);
    planning->doors_open = true;
}

static void on_planned(void *context, const Plan *plan, const Error *error)
{
    Planning *planning = context;
    Daemon *daemon = planning->daemon;
    Arena *request = planning->request;
    planning->request = NULL;
    uv_timer_stop(&planning->timer);
    Error trouble;
    if (plan && !prepare(planning, plan, &trouble)) {
        plan = NULL;
        error = &trouble;
    }
    if (plan && (planning->kind == TASK_RELOAD || !supervisor_plan(daemon->supervisor)))
        tell_warnings(daemon, plan);
    daemon_handle(daemon, (Event){.kind = EVENT_PLANNED, .plan = plan, .error = error});
    preemption_follow(daemon);
    open_doors(planning);
    arena_release(request);
}

static void on_slow_start(uv_timer_t *timer)
{
    open_doors(timer->data);
}

/* The caller releases the config's arena. */
static const Config *config_to_plan(Planning *planning, Error *error)
{
    const Config *config = planning->first_config;
    planning->first_config = NULL;
    if (config)
        return config;
    if (planning->kind == TASK_RELOAD)
        return config_load(planning->daemon->invocation, error);
    config = supervisor_plan(planning->daemon->supervisor)->config;
    arena_retain(config->arena);
    return config;
}

static void ask_planner(uv_timer_t *timer)
{
    Planning *planning = timer->data;
    Supervisor *supervisor = planning->daemon->supervisor;
    if (supervisor_is_stopping(supervisor))
        return;
    Error error;
    const Config *config = config_to_plan(planning, &error);
    if (!config) {
        on_planned(planning, NULL, &error);
        return;
    }
    planning->request = arena_new();
    arena_hold(planning->request, config->arena);
    arena_release(config->arena);
    PlanRequest request = {.config = config,
                           .standing = supervisor_standing(supervisor, config, planning->request),
                           .ask_driver = planning->daemon->jobs != NULL,
                           .look_again =
                               planning->kind == TASK_RELOAD || planning->kind == TASK_LOOK};
    if (!planning->doors_open)
        uv_timer_start(timer, on_slow_start, FIRST_PLAN_PATIENCE, 0);
    planner_plan(planning->planner, request, on_planned, planning);
}

void planning_begin(Planning *planning, TaskKind kind)
{
    planning->kind = kind;
    uv_timer_start(&planning->timer, ask_planner, 0, 0);
}

Planning *planning_open(Daemon *daemon, Config *config)
{
    Planning *planning = NEW(Planning);
    *planning = (Planning){.daemon = daemon, .first_config = config};
    planning->planner = planner_open(&daemon->loop, daemon->spawner, daemon->name, NULL);
    uv_timer_init(&daemon->loop, &planning->timer);
    planning->timer.data = planning;
    return planning;
}

void planning_close(Planning *planning)
{
    planner_close(planning->planner);
    arena_release(planning->request);
    if (planning->first_config)
        arena_release(planning->first_config->arena);
    handle_close(&planning->timer);
}
