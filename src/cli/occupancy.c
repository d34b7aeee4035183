#include "occupancy.h"

#include <sys/param.h>

static int highest_cpu(const Machine *machine)
{
    int highest = 0;
    LIST_EACH(node, machine->nodes)
        LIST_EACH(core, node->cores)
            LIST_EACH(cpu, *core)
                highest = MAX(highest, *cpu);
    return highest;
}

static void occupy(Arena *arena, Occupants *occupants, const WorkerPlan *worker, double load)
{
    LIST_PUSH(arena, &occupants->workers, worker);
    occupants->load += load;
}

static void place_worker(Arena *arena, Occupancy occupancy, GpuList gpus, const WorkerPlan *worker)
{
    LIST_EACH(cpu, worker->nominal_cpus)
        occupy(arena, &occupancy.cpus[*cpu], worker,
               (double)worker->cpus / CPU_WHOLE / worker->nominal_cpus.count);
    LIST_EACH(held, worker->gpus)
        LIST_EACH(gpu, gpus)
            if (gpu->index == (*held)->index && string_equal(gpu->token, (*held)->token))
                occupy(arena, &occupancy.gpus[gpu - gpus.items], worker,
                       (double)worker->gpu_share / GPU_WHOLE);
}

Occupancy occupancy_of(Arena *arena, const Machine *machine, const Plan *plan)
{
    Occupancy occupancy = {
        .cpus = ARENA_NEW(arena, Occupants, (size_t)highest_cpu(machine) + 1),
        .gpus = ARENA_NEW(arena, Occupants, (size_t)machine->gpus.count),
    };
    if (plan)
        LIST_EACH(pool, plan->pools)
            LIST_EACH(worker, pool->workers)
                place_worker(arena, occupancy, machine->gpus, *worker);
    return occupancy;
}

void occupants_add(Arena *arena, Occupants *sum, const Occupants *more)
{
    LIST_EACH(worker, more->workers)
        LIST_PUSH(arena, &sum->workers, *worker);
    sum->load += more->load;
}

/* Whether every pool that has a worker in `some` has one in `all`. */
static bool pools_within(WorkerPlanList some, WorkerPlanList all)
{
    const PoolPlan *checked = NULL;
    LIST_EACH(worker, some) {
        if ((*worker)->pool == checked)
            continue;
        checked = (*worker)->pool;
        int at = 0;
        while (at < all.count && all.items[at]->pool != checked)
            at++;
        if (at == all.count)
            return false;
    }
    return true;
}

bool occupants_alike(const Occupants *left, const Occupants *right, bool exactly)
{
    WorkerPlanList first = left->workers, second = right->workers;
    if (!exactly)
        return pools_within(first, second) && pools_within(second, first);
    for (int at = 0; at < first.count && at < second.count; at++)
        if (first.items[at] != second.items[at])
            return false;
    return first.count == second.count;
}

static int compare_workers(const void *left, const void *right)
{
    const WorkerPlan *first = *(const WorkerPlan *const *)left;
    const WorkerPlan *second = *(const WorkerPlan *const *)right;
    if (first->pool != second->pool)
        return first->pool < second->pool ? -1 : 1;
    return first->index - second->index;
}

void occupants_describe(const Occupants *occupants, Text *out)
{
    AUTO_ARENA Arena *arena = arena_new();
    Occupants copy = {0};
    occupants_add(arena, &copy, occupants);
    const WorkerPlan **workers = copy.workers.items;
    int count = copy.workers.count;
    if (count > 0)
        qsort(workers, (size_t)count, sizeof *workers, compare_workers);
    for (int first = 0, end = 0; first < count; first = end) {
        IntList indices = {0};
        for (; end < count && workers[end]->pool == workers[first]->pool; end++)
            if (end == first || workers[end] != workers[end - 1])
                LIST_PUSH(arena, &indices, workers[end]->index);
        text_format(out, "%s%s:", first > 0 ? " " : "", workers[first]->pool->config->name);
        text_add_ranges(out, indices);
    }
}
