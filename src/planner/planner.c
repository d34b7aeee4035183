/*
 * A request goes round `advance` until `schedule` needs nothing more. Each round either reads
 * files at once, or asks a program and comes back with its answer.
 */
#include "drover/planner/planner.h"

#include <unistd.h>

#include "drover/machine/discovery.h"
#include "drover/schedule/schedule.h"
#include "gangs.h"
#include "lookup.h"
#include "questions.h"
#include "rendezvous.h"

typedef struct {
    PlanRequest request; /* without a config if only the machine is asked for */
    PlanDone *plan_done;
    MachineDone *machine_done;
    void *context;

    ScheduleInput input; /* its arena is the work's */
    PoolInput *pools;
    Question question;
    Errand *errand;   /* while the question is open */
    Machine *machine; /* discovered, and waiting for its GPUs */
    int asked_pool;   /* the position of the pool whose strategy is asked */
} Work;

struct Planner {
    uv_idle_t starter;
    Spawner *spawner;
    Arena *arena;
    const char *name, *machine_path;
    Environment environment;
    const Machine *machine;      /* the last look, or NULL */
    const Machine *with_answers; /* the last look at which the driver answered, or NULL */
    Gangs gangs;
    Work work;
};

static void advance(Planner *planner);

static void keep_machine(const Machine **kept, const Machine *machine)
{
    if (machine)
        arena_retain(machine->arena);
    if (*kept)
        arena_release((*kept)->arena);
    *kept = machine;
}

static void work_release(Work *work)
{
    if (work->errand)
        errand_cancel(work->errand);
    if (work->machine)
        arena_release(work->machine->arena);
    arena_release(work->input.arena);
}

/* The callback may make the next request or close the planner, so the work is taken out first. */
static void finish(Planner *planner, const Plan *plan, const Error *error)
{
    Work work = planner->work;
    planner->work = (Work){0};
    if (work.plan_done)
        work.plan_done(work.context, plan, error);
    else
        work.machine_done(work.context, error ? NULL : planner->machine, error);
    work_release(&work);
}

static void ask(Planner *planner, ErrandDone *done)
{
    Work *work = &planner->work;
    work->errand = errand_start(planner->starter.loop, planner->spawner, work->question.launch,
                                work->question.input, work->question.timeout, done, planner);
}

/* Our own workers make their cards look busy, which would reshuffle an unchanged reload. */
static void carry_busy_over(const Machine *before, Machine *machine)
{
    LIST_EACH(gpu, machine->gpus)
        LIST_EACH(earlier, before->gpus)
            if (string_equal(gpu->token, earlier->token))
                gpu->busy = earlier->busy;
}

static void adopt_machine(Planner *planner)
{
    Machine *machine = planner->work.machine;
    if (planner->with_answers)
        carry_busy_over(planner->with_answers, machine);
    if (machine->driver == DRIVER_ANSWERED)
        keep_machine(&planner->with_answers, machine);
    keep_machine(&planner->machine, machine);
    arena_release(machine->arena);
    planner->work.machine = NULL;
    planner->work.request.look_again = false;
}

static void on_driver_answer(void *context, const ErrandResult *result)
{
    Planner *planner = context;
    planner->work.errand = NULL;
    question_read_driver(&planner->work.question, result, planner->work.machine);
    adopt_machine(planner);
    advance(planner);
}

/* Looks at the machine unless the last look will do. An errand may be under way afterwards. */
static bool look(Planner *planner, Error *error)
{
    Work *work = &planner->work;
    bool with_gpus =
        !planner->machine_path && (work->request.ask_driver || schedule_may_use_gpus(&work->input));
    if (planner->machine && !work->request.look_again &&
        !(with_gpus && planner->machine->driver == DRIVER_NOT_ASKED))
        return true;
    /* The driver is slow, so it is asked first and works while the CPUs are discovered. */
    bool asks = with_gpus && (planner->machine || !machine_lacks_driver());
    if (asks) {
        if (!question_for_driver(work->input.arena, planner->environment, &work->question, error))
            return false;
        ask(planner, on_driver_answer);
    }
    work->machine = planner->machine_path ? machine_read(planner->machine_path, error)
                                          : machine_discover(error);
    if (!work->machine)
        return false;
    if (with_gpus && !asks)
        work->machine->driver = DRIVER_ANSWERED;
    if (!asks)
        adopt_machine(planner);
    return true;
}

static void on_strategy_answer(void *context, const ErrandResult *result)
{
    Planner *planner = context;
    Work *work = &planner->work;
    work->errand = NULL;
    EnvironmentMap *answer = ARENA_NEW(work->input.arena, EnvironmentMap, 1);
    Error error;
    if (question_read_strategy(work->input.arena, &work->question, result, answer, &error)) {
        work->pools[work->asked_pool].strategy_answer = answer;
        advance(planner);
        return;
    }
    const PoolConfig *pool = &work->request.config->pools.items[work->asked_pool];
    error_prefix(&error, "pool %s: strategy exec:%.200s", pool->name, pool->strategy.line);
    finish(planner, NULL, &error);
}

/* Strategies are asked one at a time, so that each proposal allows for the answers before it. */
static bool supply(Planner *planner, const Plan *draft, ScheduleNeeds needs, Error *error)
{
    Work *work = &planner->work;
    Arena *arena = work->input.arena;
    LIST_EACH(path, needs.env_files) {
        EnvFile file = {.path = arena_copy_string(arena, *path)};
        if (!lookup_env_file(arena, file.path, &file.variables, error))
            return false;
        LIST_PUSH(arena, &work->input.env_files, file);
    }
    if (needs.strategies.count == 0)
        return true;
    work->asked_pool = needs.strategies.items[0];
    if (!question_for_strategy(arena, planner->environment, &draft->pools.items[work->asked_pool],
                               &work->question, error))
        return false;
    ask(planner, on_strategy_answer);
    return true;
}

/* True if all that the draft needed is there at once, so that another round can follow. */
static bool run_round(Planner *planner)
{
    Work *work = &planner->work;
    work->input.machine = planner->machine;
    ScheduleNeeds needs = {0};
    Error error;
    const Plan *plan = schedule(&work->input, &needs, &error);
    if (!plan) {
        finish(planner, NULL, &error);
        return false;
    }
    bool again = false;
    if (needs.env_files.count == 0 && needs.strategies.count == 0)
        finish(planner, plan, NULL);
    else if (!supply(planner, plan, needs, &error))
        finish(planner, NULL, &error);
    else
        again = !work->errand;
    arena_release(plan->arena);
    return again;
}

static void advance(Planner *planner)
{
    const Work *work = &planner->work;
    Error error;
    do {
        bool looked = look(planner, &error);
        if (looked && work->errand)
            return;
        if (!looked || !work->request.config) {
            finish(planner, NULL, looked ? NULL : &error);
            return;
        }
    } while (run_round(planner));
}

static bool find_identity(Planner *planner, const char *user, PoolInput *input, Error *error)
{
    Arena *arena = planner->work.input.arena;
    input->identity = lookup_user(arena, user, error);
    if (!input->identity && planner->machine_path)
        input->identity = lookup_foreign_user(arena, user);
    return input->identity &&
           (planner->work.request.preview || lookup_may_become(input->identity, error));
}

static bool gather_pool(Planner *planner, const PoolConfig *pool, PoolInput *input, Error *error)
{
    if (pool->user && !find_identity(planner, pool->user, input, error))
        return false;
    if (pool->directory && !planner->machine_path && !lookup_directory(pool->directory, error))
        return false;
    if (!pool->gang)
        return true;
    return rendezvous_resolve(planner->work.input.arena, pool, planner->environment,
                              &input->rendezvous, error) &&
           gangs_complete(&planner->gangs, pool->name, &input->rendezvous, error);
}

static bool gather_pools(Planner *planner, Error *error)
{
    Work *work = &planner->work;
    const Config *config = work->request.config;
    work->input.pools = work->pools =
        ARENA_NEW(work->input.arena, PoolInput, (size_t)config->pools.count);
    for (int at = 0; at < config->pools.count; at++) {
        work->pools[at].standing = work->request.standing ? &work->request.standing[at] : NULL;
        if (!gather_pool(planner, &config->pools.items[at], &work->pools[at], error))
            return error_prefix(error, "pool %s", config->pools.items[at].name);
    }
    return true;
}

static void on_start(uv_idle_t *starter)
{
    Planner *planner = starter->data;
    uv_idle_stop(starter);
    Error error;
    if (planner->work.request.config && !gather_pools(planner, &error))
        finish(planner, NULL, &error);
    else
        advance(planner);
}

static void begin(Planner *planner, Work work)
{
    work.input = (ScheduleInput){.arena = arena_new(),
                                 .config = work.request.config,
                                 .name = planner->name,
                                 .environment = planner->environment};
    arena_hold(work.input.arena, planner->arena);
    if (work.request.config)
        arena_hold(work.input.arena, work.request.config->arena);
    planner->work = work;
    uv_idle_start(&planner->starter, on_start);
}

void planner_plan(Planner *planner, PlanRequest request, PlanDone *done, void *context)
{
    begin(planner, (Work){.request = request, .plan_done = done, .context = context});
}

void planner_look(Planner *planner, MachineDone *done, void *context)
{
    begin(planner, (Work){.request = {.look_again = true, .ask_driver = true},
                          .machine_done = done,
                          .context = context});
}

Planner *planner_open(uv_loop_t *loop, Spawner *spawner, const char *name, const char *machine_path)
{
    Arena *arena = arena_new();
    Planner *planner = NEW(Planner);
    *planner = (Planner){
        .spawner = spawner,
        .arena = arena,
        .name = name ? arena_copy_string(arena, name) : NULL,
        .machine_path = machine_path ? arena_copy_string(arena, machine_path) : NULL,
        .environment = environment_from_entries(arena, environ),
        .gangs = {.arena = arena, .described = machine_path != NULL},
    };
    uv_idle_init(loop, &planner->starter);
    planner->starter.data = planner;
    return planner;
}

static void on_closed(uv_handle_t *starter)
{
    Planner *planner = starter->data;
    keep_machine(&planner->machine, NULL);
    keep_machine(&planner->with_answers, NULL);
    arena_release(planner->arena);
    free(planner);
}

void planner_close(Planner *planner)
{
    work_release(&planner->work);
    uv_close((uv_handle_t *)&planner->starter, on_closed);
}
