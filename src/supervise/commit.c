/* Between plans and the core: what a plan has to leave alone, and taking one on for good. */
#include <string.h>

#include "core.h"

bool task_covers(const Task *task, const Pool *pool, const char *name)
{
    if (task->kind == TASK_LOOK)
        return !pool || !pool->listed || pool_is_unplaced(pool);
    return task->kind == TASK_RELOAD || strcmp(task->pool, name) == 0;
}

/* A `scale` lasts until the pool's `workers` changes in the file. */
static bool stays_scaled(const Pool *pool, const PoolConfig *config)
{
    return pool && pool->scaled && pool->plan->config->workers == config->workers;
}

static Standing counting(int workers)
{
    return (Standing){.workers = workers, .automatic = workers == CONFIG_AUTO};
}

static Standing keeping(const Pool *pool, int workers, Arena *arena)
{
    Standing standing = counting(workers);
    for (int index = 0; index < pool->size && (index < workers || workers == CONFIG_AUTO); index++)
        LIST_PUSH(arena, &standing.kept, pool->slots.items[index]->worker->plan);
    return standing;
}

static Standing standing_of(const Task *task, const Pool *pool, const PoolConfig *config,
                            Arena *arena)
{
    if (!task_covers(task, pool, config->name))
        return keeping(pool, pool->size, arena);
    if (task->kind == TASK_SCALE)
        return config->gang ? counting(task->number) : keeping(pool, task->number, arena);
    if (task->kind != TASK_RESTART)
        return stays_scaled(pool, config) ? counting(pool->scaled_to)
                                          : (Standing){.workers = CONFIG_UNSTATED};
    Standing standing = keeping(pool, pool->size, arena);
    standing.refresh = true;
    return standing;
}

const Standing *supervisor_standing(const Supervisor *supervisor, const Config *config,
                                    Arena *arena)
{
    Standing *standing = ARENA_NEW(arena, Standing, (size_t)config->pools.count);
    for (int i = 0; i < config->pools.count; i++) {
        const PoolConfig *pool = &config->pools.items[i];
        standing[i] =
            standing_of(current_task(supervisor), pool_named(supervisor, pool->name), pool, arena);
    }
    return standing;
}

static void raise_capacity(Capacity *capacity, ClaimList claims)
{
    ClaimList before = capacity->claims;
    LIST_EACH(claim, claims) {
        const Claim *known = claim_find(before, claim);
        if (!known)
            LIST_PUSH(capacity->arena, &capacity->claims,
                      (Claim){claim->kind, arena_copy_string(capacity->arena, claim->name),
                              claim->amount});
        else if (known->amount < claim->amount)
            capacity->claims.items[known - before.items].amount = claim->amount;
    }
}

/* Only a reload plans all workers anew, so only a reload may take away what some stand on. */
Capacity commit_capacity(const Supervisor *supervisor, const Task *task, const Plan *plan)
{
    Capacity capacity = {.arena = arena_new()};
    raise_capacity(&capacity, plan->capacity);
    if (task->kind != TASK_RELOAD)
        raise_capacity(&capacity, supervisor->capacity.claims);
    return capacity;
}

/* Says what a look has found, unless the last one found the same. */
static void announce(Pool *pool, const PoolPlan *plan)
{
    bool known = pool->listed && plan->missing.count > 0 &&
                 strcmp(plan->missing.items[0].message, pool->plan->missing.items[0].message) == 0;
    if (plan->missing.count == 0)
        note(pool->supervisor, pool, -1, "%s", plan->why);
    else if (!known)
        LIST_EACH(missing, plan->missing)
            note(pool->supervisor, pool, -1, "waiting: %s", missing->message);
}

static void commit_pool(Pool *pool, const PoolPlan *plan, const Task *task)
{
    if (task->kind == TASK_LOOK)
        announce(pool, plan);
    pool->scaled = task->kind == TASK_SCALE || stays_scaled(pool, plan->config);
    if (task->kind == TASK_SCALE)
        pool->scaled_to = task->number;
    pool->listed = true;
    pool->size = plan->workers.count;
    /* Workers that were left running follow the new restart and stop settings. */
    for (int index = 0; index < pool->size; index++) {
        worker_set_plan(pool->slots.items[index]->worker, plan->workers.items[index]);
        worker_watch_age(pool->slots.items[index]->worker);
    }
    pool_define(pool, plan);
    if (pool->preempted && plan->preempt_check.count == 0) {
        pool->preempted = false;
        pool_sync(pool);
    }
}

void commit_plan(Supervisor *supervisor, const Task *task)
{
    const Plan *plan = supervisor->rollout.plan;
    Pool *pool;
    DL_FOREACH(supervisor->pools, pool) {
        if (!config_pool(plan->config, pool->name)) {
            pool->listed = pool->scaled = false;
            pool->size = 0;
        }
    }
    LIST_EACH(pool_plan, plan->pools) {
        pool = pool_named(supervisor, pool_plan->config->name);
        if (task_covers(task, pool, pool->name))
            commit_pool(pool, pool_plan, task);
        /* Into the file's order. */
        DL_DELETE(supervisor->pools, pool);
        DL_APPEND(supervisor->pools, pool);
    }
    arena_release(supervisor->capacity.arena);
    supervisor->capacity = supervisor->rollout.capacity;
    arena_retain(supervisor->capacity.arena);
    if (supervisor->plan)
        arena_release(supervisor->plan->arena);
    supervisor->plan = plan;
    arena_retain(plan->arena);
}
