/* Pools and their slots: making, finding and freeing them, and what they are like as a whole. */
#include <string.h>

#include "core.h"

Pool *pool_named(const Supervisor *supervisor, const char *name)
{
    Pool *pool;
    DL_FOREACH(supervisor->pools, pool)
        if (strcmp(pool->name, name) == 0)
            break;
    return pool;
}

void pool_define(Pool *pool, const PoolPlan *plan)
{
    arena_retain(plan->plan->arena);
    if (pool->plan)
        arena_release(pool->plan->plan->arena);
    pool->plan = plan;
}

Pool *pool_new(Supervisor *supervisor, const PoolPlan *plan)
{
    Pool *pool = NEW(Pool);
    pool->supervisor = supervisor;
    pool->name = memory_copy_string(plan->config->name);
    pool->gang.timer.kind = TIMER_GANG;
    pool_define(pool, plan);
    DL_APPEND(supervisor->pools, pool);
    return pool;
}

Slot *pool_slot(Pool *pool, int index)
{
    if (index == pool->slots.count) {
        Slot *slot = NEW(Slot);
        *slot = (Slot){.pool = pool, .index = index};
        LIST_PUSH(NULL, &pool->slots, slot);
    }
    return pool->slots.items[index];
}

static void drop_last_slot(Pool *pool)
{
    Slot *slot = pool->slots.items[--pool->slots.count];
    worker_free(slot->worker);
    worker_free(slot->previous);
    last_exit_free(&slot->last_exit);
    free(slot);
}

void pool_free(Pool *pool)
{
    while (pool->slots.count > 0)
        drop_last_slot(pool);
    timer_clear(pool->supervisor, &pool->gang.timer);
    DL_DELETE(pool->supervisor->pools, pool);
    arena_release(pool->plan->plan->arena);
    free(pool->gang.failed.items);
    free(pool->slots.items);
    free(pool->name);
    free(pool);
}

void slot_tidy(Slot *slot)
{
    if (slot->previous && !slot->changing && !slot->previous->has_tree) {
        worker_free(slot->previous);
        slot->previous = NULL;
        slot->sharing = false;
    }
}

void pool_tidy(Pool *pool)
{
    while (pool->slots.count > pool->size) {
        const Slot *slot = pool->slots.items[pool->slots.count - 1];
        if (slot->worker->has_tree || slot->previous)
            return;
        act(pool->supervisor, (Action){.kind = ACTION_FORGET,
                                       .pool = action_text(pool->supervisor, pool->name),
                                       .index = slot->index});
        drop_last_slot(pool);
    }
    if (!pool->listed)
        pool_free(pool);
}

void slot_sync(Slot *slot)
{
    if (slot->previous)
        worker_sync(slot->previous);
    worker_sync(slot->worker);
}

void pool_sync(Pool *pool)
{
    LIST_EACH(slot, pool->slots)
        slot_sync(*slot);
    pool->supervisor->room_changed = pool->supervisor->unsettled = true;
}

int pool_trees(const Pool *pool)
{
    return pool->counts[WORKER_STARTING] + pool->counts[WORKER_READY] +
           pool->counts[WORKER_STOPPING];
}

bool pool_is_unplaced(const Pool *pool)
{
    return pool->plan->missing.count > 0;
}

int pool_extent(const Pool *pool)
{
    return pool->slots.count == 0 && pool_is_unplaced(pool) ? pool->plan->wanted
                                                            : pool->slots.count;
}

int pool_count(const Pool *pool, WorkerState state)
{
    int count = state == WORKER_WAITING ? pool_extent(pool) - pool->slots.count : 0;
    if (state < WORKER_STOPPED || !pool->supervisor->rollout.active)
        return count + pool->counts[state];
    /* A rollout keeps the workers that it has replaced, in case it has to turn back. */
    LIST_EACH(slot, pool->slots)
        count += (*slot)->worker->state == state;
    return count;
}

static bool is_well(const Worker *worker)
{
    return worker && (worker->state == WORKER_READY || worker->state == WORKER_FINISHED);
}

bool slot_is_healthy(const Slot *slot)
{
    return is_well(slot->worker) || (slot->overlapping && is_well(slot->previous));
}

bool pool_is_healthy(const Pool *pool)
{
    int size = pool->listed ? pool->size : pool->plan->workers.count;
    /* The counts answer most calls without a look at every slot. */
    if (pool_is_unplaced(pool) || pool->slots.count < size ||
        pool->counts[WORKER_READY] + pool->counts[WORKER_FINISHED] < size)
        return false;
    for (int index = 0; index < size; index++)
        if (!slot_is_healthy(pool->slots.items[index]))
            return false;
    return true;
}

Pool *pool_awaited(const Pool *pool)
{
    LIST_EACH(name, pool->plan->config->after) {
        Pool *other = pool_named(pool->supervisor, *name);
        if (other && !pool_is_healthy(other))
            return other;
    }
    return NULL;
}
