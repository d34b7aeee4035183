#include "drover/schedule/schedule.h"

#include <string.h>

#include "drover/base/limits.h"
#include "drover/base/text.h"
#include "inherit.h"
#include "workers.h"

static bool covers_port(const PoolPlan *pool, int port)
{
    int first = pool->config->port;
    return first && port >= first && port < first + pool->wanted;
}

static bool covers_address(const PoolPlan *pool, const Address *address)
{
    return address->kind == ADDRESS_TCP && covers_port(pool, address->number);
}

static bool refuse_ports(const PoolPlan *pool, const char *problem, const char *other, Error *error)
{
    const PoolConfig *config = pool->config;
    return error_set(error, STATUS_USAGE,
                     "pool %s: the ports of its %d worker%s, %d to %d, %s%s; change `port` or "
                     "`workers`",
                     config->name, pool->wanted, string_plural(pool->wanted), config->port,
                     config->port + pool->wanted - 1, problem, other);
}

static bool check_ports(const Plan *plan, const PoolPlan *pool, Error *error)
{
    if (covers_port(pool, UINT16_MAX + 1))
        return refuse_ports(pool, "pass 65535", "", error);
    if (covers_address(pool, &plan->config->metrics))
        return refuse_ports(pool, "include that of `metrics`", "", error);
    LIST_EACH(other, plan->pools) {
        const PoolConfig *config = other->config;
        if (other != pool && other->wanted > 0 && covers_port(pool, config->port))
            return refuse_ports(pool, "collide with those of pool ", config->name, error);
        if (covers_address(pool, &config->listen))
            return refuse_ports(pool, "include the `listen` port of pool ", config->name, error);
        if (config->gang && covers_port(pool, config->master_port))
            return refuse_ports(pool, "include the `master_port` of pool ", config->name, error);
    }
    return true;
}

static PoolPlan describe_pool(const Plan *plan, const ScheduleInput *input,
                              const Allotment *allotment, const Pool *pool)
{
    return (PoolPlan){
        .plan = plan,
        .config = pool->config,
        .wanted = pool->input.job ? pool->input.job->count : allotment_wanted(pool),
        .missing = {pool->missing.items, pool->missing.count, pool->missing.capacity},
        .why = explain_count(allotment, pool),
        .uneven = pool->uneven,
        .inherited = inherit_environment(plan->arena, input->environment, pool->config,
                                         pool->input.identity),
        .identity = pool->input.identity,
        .rendezvous = pool->input.rendezvous,
    };
}

static void write_pools(Plan *plan, const ScheduleInput *input, Allotment *allotment)
{
    LIST_EACH(pool, allotment->pools) {
        LIST_PUSH(plan->arena, &plan->pools, describe_pool(plan, input, allotment, pool));
        plan->fits &= pool->missing.count == 0;
    }
    CpuMap map = cpu_map_open(plan->arena, plan->machine);
    pinning_assign(allotment, &map);
    for (int i = 0; i < plan->pools.count; i++)
        workers_write(allotment, &allotment->pools.items[i], &map, &plan->pools.items[i],
                      &plan->warnings);
    cpu_map_close(&map);
}

static ScheduleNeeds list_needs(const Allotment *allotment)
{
    ScheduleNeeds needs = {.env_files = layers_lacking_files(allotment->layers)};
    for (int i = 0; i < allotment->pools.count && needs.env_files.count == 0; i++) {
        const Pool *pool = &allotment->pools.items[i];
        bool has_new = pool->kept < pool->count || pool->kept < pool->slots.count;
        bool awaits_driver = allotment->usable->driver_error && pool->cards.count > 0;
        if (pool->config->strategy.kind == STRATEGY_EXEC && !pool->input.strategy_answer &&
            has_new && !awaits_driver)
            LIST_PUSH(allotment->arena, &needs.strategies, i);
    }
    return needs;
}

static bool complete_plan(Plan *plan, const ScheduleInput *input, Allotment *allotment,
                          ScheduleNeeds *needs, Error *error)
{
    *needs = (ScheduleNeeds){0};
    if (allotment->workers > LIMIT_WORKERS)
        return error_set(error, STATUS_USAGE,
                         "the pools come to more than %d workers, the most that drover runs; "
                         "state fewer `workers`, or larger requests",
                         LIMIT_WORKERS);
    write_pools(plan, input, allotment);
    if (arena_size(plan->arena) > LIMIT_PLAN_SIZE)
        return error_set(error, STATUS_USAGE,
                         "the workers' commands and variables come to more than the limit of %s; "
                         "state fewer `workers`, or fewer variables",
                         quantity_size(LIMIT_PLAN_SIZE).text);
    *needs = list_needs(allotment);
    /* A draft's counts, and so its ports, may still change. */
    if (needs->env_files.count > 0 || needs->strategies.count > 0)
        return true;
    LIST_EACH(pool, plan->pools)
        if (!check_ports(plan, pool, error))
            return false;
    return true;
}

static Plan *new_plan(const ScheduleInput *input)
{
    Arena *arena = arena_new();
    Arena *sources[] = {input->arena, input->config->arena, input->machine->arena};
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (sources[i])
            arena_hold(arena, sources[i]);
    Plan *plan = ARENA_NEW(arena, Plan, 1);
    *plan = (Plan){arena, input->config, input->machine, .fits = true};
    ScheduleInput *kept = ARENA_NEW(arena, ScheduleInput, 1);
    *kept = *input;
    plan->input = kept;
    return plan;
}

/* Kept workers never leave by themselves, so a pool that has more than fit is given its count. */
static const PoolInput *cap_automatic(Arena *arena, const ScheduleInput *input,
                                      const Usable *usable, Layers *layers)
{
    size_t count = (size_t)input->config->pools.count;
    for (size_t i = 0; input->pools && i < count; i++) {
        const Standing *asked = input->pools[i].standing;
        if (!asked || !asked->automatic || asked->kept.count == 0)
            continue;
        PoolInput *pools =
            memcpy(ARENA_NEW(arena, PoolInput, count), input->pools, count * sizeof *pools);
        Standing *standing = ARENA_NEW(arena, Standing, 1);
        *standing = (Standing){.workers = CONFIG_UNSTATED, .automatic = true};
        pools[i].standing = standing;
        ScheduleInput afresh = *input;
        afresh.pools = pools;
        Allotment *trial = allotment_make(arena, &afresh, usable, layers);
        int fitting = trial->workers <= LIMIT_WORKERS ? allotment_count(&trial->pools.items[i]) : 0;
        allotment_free(trial);
        *standing = (Standing){.workers = fitting, .kept = asked->kept};
        if (fitting > 0 && fitting < asked->kept.count)
            return pools;
    }
    return input->pools;
}

const Plan *schedule(const ScheduleInput *input, ScheduleNeeds *needs, Error *error)
{
    Plan *plan = new_plan(input);
    Usable usable = usable_find(plan->arena, input);
    plan->capacity = usable.capacity;
    Layers *layers = layers_open(plan->arena, input);
    ScheduleInput capped = *input;
    capped.pools = cap_automatic(plan->arena, input, &usable, layers);
    Allotment *allotment = allotment_make(plan->arena, &capped, &usable, layers);
    bool sound = complete_plan(plan, input, allotment, needs, error);
    allotment_free(allotment);
    layers_close(layers);
    if (sound)
        return plan;
    arena_release(plan->arena);
    return NULL;
}

static bool names_cards(Environment environment)
{
    return mask_names_cards(environment_get(environment, MASK_VARIABLE));
}

static bool pool_may_use_gpus(const Config *config, const PoolConfig *pool)
{
    if (pool->strategy.kind == STRATEGY_EXEC || names_cards(pool->with_gpu.env) ||
        names_cards(pool->without_gpu.env))
        return true;
    LIST_EACH(entry, pool->worker_env_map)
        if (environment_find(*entry, MASK_VARIABLE) &&
            (names_cards(*entry) || cards_requested(pool)))
            return true;
    const Variable *mask = environment_find(pool->env, MASK_VARIABLE);
    if (!mask)
        mask = environment_find(config->env, MASK_VARIABLE);
    return mask && mask->value ? mask_names_cards(mask->value) : cards_requested(pool);
}

bool schedule_may_use_gpus(const ScheduleInput *input)
{
    LIST_EACH(pool, input->config->pools)
        if (pool_may_use_gpus(input->config, pool))
            return true;
    LIST_EACH(file, input->env_files)
        if (names_cards(file->variables))
            return true;
    return false;
}
