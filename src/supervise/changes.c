/* Which slots a rollout changes and in what order, on the way there and on the way back. */
#include "core.h"

typedef struct {
    Pool *pool;
    const PoolPlan *plan; /* NULL: the pool is removed */
    int size;
    bool forced;        /* its workers are replaced even if their plans are the same */
    bool grows;         /* it has new or changed workers */
    bool grown, shrunk; /* those changes are in the list */
} Goal;

typedef LIST(Goal) Goals;

static int next_wave(const Rollout *rollout)
{
    return rollout->changes.count ? rollout->changes.items[rollout->changes.count - 1].wave + 1 : 0;
}

static void add_change(Pool *pool, int index, const WorkerPlan *plan, int wave)
{
    Rollout *rollout = &pool->supervisor->rollout;
    ChangeKind kind = index < pool->size ? CHANGE_REPLACE : CHANGE_ADD;
    LIST_PUSH(rollout->arena, &rollout->changes,
              (Change){plan ? kind : CHANGE_REMOVE, pool, index, wave, plan});
}

/* Slots from `first` up to `end`, as one wave. */
static void add_wave(const Goal *goal, int first, int end)
{
    int wave = next_wave(&goal->pool->supervisor->rollout);
    for (int index = first; index < end; index++)
        add_change(goal->pool, index, index < goal->size ? goal->plan->workers.items[index] : NULL,
                   wave);
}

static bool is_replaced(const Goal *goal, int index)
{
    const WorkerPlan *old = goal->pool->slots.items[index]->worker->plan;
    const WorkerPlan *fresh = goal->plan->workers.items[index];
    return goal->forced || !worker_plan_same(old, fresh);
}

static bool grows(const Goal *goal)
{
    for (int index = 0; index < goal->size; index++)
        if (index >= goal->pool->size || is_replaced(goal, index))
            return true;
    return false;
}

static bool moves_as_one(const Goal *goal)
{
    return goal->grows && (goal->pool->plan->config->gang || goal->plan->config->gang);
}

/* What an `auto` pool holds is not in the ledger, so it has to give way of its own accord. */
static bool shrinks_first(const Goal *goal, Goals goals)
{
    LIST_EACH(other, goals)
        if (other != goal && other->grows)
            return goal->plan && goal->plan->config->workers == CONFIG_AUTO;
    return false;
}

/* Once the pools that come after it have had theirs. */
static void add_removal(Goal *goal, Goals goals, bool early)
{
    if (goal->shrunk || moves_as_one(goal) || shrinks_first(goal, goals) != early)
        return;
    goal->shrunk = true;
    LIST_EACH(other, goals)
        if (string_list_contains(other->pool->plan->config->after, goal->pool->name))
            add_removal(other, goals, early);
    add_wave(goal, goal->size, goal->pool->size);
}

/* After the pools that it comes after. */
static void add_growth(Goal *goal, Goals goals)
{
    if (goal->grown || !goal->plan)
        return;
    goal->grown = true;
    LIST_EACH(other, goals)
        if (string_list_contains(goal->plan->config->after, other->pool->name))
            add_growth(other, goals);
    int old_size = goal->pool->size;
    if (moves_as_one(goal)) {
        add_wave(goal, 0, MAX(old_size, goal->size));
    } else if (goal->grows) {
        for (int index = 0; index < old_size && index < goal->size; index++)
            if (is_replaced(goal, index))
                add_wave(goal, index, index + 1);
        add_wave(goal, old_size, goal->size);
    }
}

static Goal goal_of(Supervisor *supervisor, Pool *pool, const PoolPlan *plan, const Task *task)
{
    if (!pool)
        pool = pool_new(supervisor, plan);
    else if (pool->size == 0 && !pool->listed)
        pool_define(pool, plan);
    Goal goal = {.pool = pool,
                 .plan = plan,
                 .size = plan->workers.count,
                 .forced = task->kind == TASK_RESTART};
    goal.grows = grows(&goal);
    return goal;
}

/* Removals come last, so that a release that fails has cost no worker. */
void changes_to_plan(Supervisor *supervisor, const Task *task)
{
    const Plan *plan = supervisor->rollout.plan;
    AUTO_ARENA Arena *arena = arena_new();
    Goals goals = {0};
    LIST_EACH(pool_plan, plan->pools) {
        Pool *pool = pool_named(supervisor, pool_plan->config->name);
        if (task_covers(task, pool, pool_plan->config->name))
            LIST_PUSH(arena, &goals, goal_of(supervisor, pool, pool_plan, task));
    }
    Pool *pool;
    DL_FOREACH(supervisor->pools, pool)
        if (!config_pool(plan->config, pool->name))
            LIST_PUSH(arena, &goals, (Goal){.pool = pool});
    LIST_EACH(goal, goals)
        add_removal(goal, goals, true);
    LIST_EACH(goal, goals)
        add_growth(goal, goals);
    LIST_EACH(goal, goals)
        add_removal(goal, goals, false);
}

void changes_to_renew(Pool *pool, int index)
{
    bool gang = pool->plan->config->gang;
    for (int each = gang ? 0 : index; each < (gang ? pool->size : index + 1); each++)
        add_change(pool, each, pool->slots.items[each]->worker->plan, 0);
}

static void add_undoing(Rollout *rollout, ChangeList *back, Change change, int wave)
{
    static const ChangeKind undoing[] = {
        [CHANGE_ADD] = CHANGE_REMOVE,
        [CHANGE_REPLACE] = CHANGE_REVERT,
        [CHANGE_REMOVE] = CHANGE_RESTORE,
    };
    change.kind = undoing[change.kind];
    change.wave = wave;
    LIST_PUSH(rollout->arena, back, change);
}

/* First the wave under way and the workers that made room for it; then the others, last first. */
void changes_reverse(Supervisor *supervisor)
{
    Rollout *rollout = &supervisor->rollout;
    const Change *changes = rollout->changes.items;
    int begun = rollout->stage == WAVE_DUE ? rollout->first : rollout->end;
    ChangeList back = {0};
    for (int i = rollout->first; i < rollout->changes.count; i++) {
        Change change = changes[i];
        bool evicted = i >= begun && change.kind != CHANGE_ADD &&
                       change.pool->slots.items[change.index]->vacated;
        if (evicted)
            change.kind = CHANGE_REMOVE;
        if (evicted || i < begun)
            add_undoing(rollout, &back, change, -1);
    }
    for (int end = rollout->first, first = end; end > 0; end = first) {
        while (first > 0 && changes[first - 1].wave == changes[end - 1].wave)
            first--;
        for (int i = first; i < end; i++)
            add_undoing(rollout, &back, changes[i], changes[i].wave);
    }
    rollout->changes = back;
}
