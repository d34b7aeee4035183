#include "drover/schedule/job.h"

#include <string.h>

#include "drover/base/shell.h"
#include "drover/base/text.h"
#include "drover/schedule/schedule.h"

bool schedule_counts_slots(const PoolConfig *pool)
{
    /* What is given by index exists only for the pool's own indices. */
    LIST_EACH(path, pool->env_files)
        if (strchr(*path, '{'))
            return true;
    return pool->workers != CONFIG_AUTO || pool->worker_env_map.count > 0 ||
           pool->strategy.kind == STRATEGY_EXEC;
}

static ResourceList merge_resources(Arena *arena, ResourceList own, ResourceList pool)
{
    ResourceList merged = {.items = own.items, .count = own.count};
    LIST_EACH(resource, pool) {
        bool replaced = false;
        LIST_EACH(other, own)
            replaced |= string_equal(resource->name, other->name);
        if (!replaced)
            LIST_PUSH(arena, &merged, *resource);
    }
    return merged;
}

static void merge_gpus(Request *request, const JobSettings *own, const WorkerPlan *slot)
{
    if (own->gpus_stated)
        request->gpus = own->request.gpus;
    else if (own->request.gpu_memory && request->gpus == CONFIG_AUTO)
        request->gpus = 0;
    if (own->request.gpu_memory || (own->gpus_stated && !own->request.gpus))
        request->gpu_memory = own->request.gpu_memory;
    if (request->gpus != CONFIG_AUTO)
        return;
    /* One card at most, and of that what a slot has. */
    if (slot->gpus.count > 0)
        request->gpus = slot->gpu_share;
    else
        request->gpus = own->gpus_stated && slot->pool->plan->machine->gpus.count ? GPU_WHOLE : 0;
}

/* What the job does not state it has from its slot, and it holds all of its CPUs in the ledger. */
static void merge_request(Arena *arena, PoolConfig *pool, const JobSettings *own,
                          const WorkerPlan *slot)
{
    Request *request = &pool->request;
    request->cpus = own->request.cpus ? own->request.cpus : slot->cpus;
    if (!own->request.cpus)
        pool->threads = slot->threads;
    if (own->request.memory)
        request->memory = own->request.memory;
    if (!pool->memory_limit_stated)
        pool->memory_limit = request->memory;
    merge_gpus(request, own, slot);
    request->resources = merge_resources(arena, own->request.resources, request->resources);
}

static Environment merge_environment(Arena *arena, const Job *job, Environment pool,
                                     Environment own)
{
    Environment merged = {0};
    LIST_PUSH(arena, &merged,
              (Variable){.name = "DROVER_JOB", .value = arena_format(arena, "%d", job->line)});
    LIST_EACH(variable, pool)
        environment_set(arena, &merged, *variable);
    LIST_EACH(variable, own)
        environment_set(arena, &merged, *variable);
    return merged;
}

static const Config *configure(Arena *arena, const JobInput *input, const WorkerPlan *slot)
{
    const Job *job = input->job;
    JobSettings own = job->settings ? *job->settings : (JobSettings){.command.line = job->text};
    PoolConfig *pool = ARENA_NEW(arena, PoolConfig, 1);
    *pool = *slot->pool->config;
    StringList shortcut =
        own.command.line ? shell_shortcut(arena, own.command.line) : (StringList){0};
    pool->command = shortcut.count > 0 ? (Command){.words = shortcut} : own.command;
    pool->env = merge_environment(arena, job, pool->env, own.env);
    merge_request(arena, pool, &own, slot);
    pool->restart = RESTART_ON_FAILURE;
    pool->max_restarts = input->retries;
    if (!pool->ready_stated)
        pool->ready.delay = 0;

    Config *config = ARENA_NEW(arena, Config, 1);
    *config = *input->slots->config;
    config->arena = arena;
    config->pools.items = pool;
    return config;
}

/* A CUDA_VISIBLE_DEVICES that the user configured is passed as given, whatever the job states. */
static bool is_short_of_cards(const Job *job, const WorkerPlan *worker)
{
    return job->settings && worker->gpus.count * GPU_WHOLE < job->settings->request.gpus;
}

const WorkerPlan *schedule_job(const JobInput *input, Error *error)
{
    WorkerPlanList slots = input->slots->pools.items[0].workers;
    const WorkerPlan *slot = slots.items[input->index % slots.count];
    AUTO_ARENA Arena *arena = arena_new();
    arena_hold(arena, input->slots->arena);
    ScheduleInput whole = *input->slots->input;
    PoolInput pool = whole.pools ? whole.pools[0] : (PoolInput){0};
    pool.standing = &(Standing){.workers = input->running.count + 1, .kept = input->running};
    pool.job = &(JobSlot){.index = input->index, .count = slots.count, .memory = slot->memory};
    whole.arena = arena;
    whole.config = configure(arena, input, slot);
    whole.pools = &pool;

    ScheduleNeeds needs;
    const Plan *plan = schedule(&whole, &needs, error);
    if (!plan)
        return NULL;
    if (needs.env_files.count > 0)
        error_set(error, STATUS_USAGE, "%s is not among the env_files of the pool's own slots",
                  needs.env_files.items[0]);
    else if (!plan->fits)
        error_set(error, STATUS_SHORTFALL, "%s", plan->pools.items[0].missing.items[0].message);
    else if (is_short_of_cards(input->job,
                               plan->pools.items[0].workers.items[input->running.count]))
        error_set(error, STATUS_USAGE, "it states more `gpus` than its CUDA_VISIBLE_DEVICES names");
    else
        return plan->pools.items[0].workers.items[input->running.count];
    arena_release(plan->arena);
    return NULL;
}
