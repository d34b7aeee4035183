#include "planning.h"

#include <string.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "drover/config/invocation.h"

static Arena *test_arena;

Arena *planning_arena(void)
{
    if (!test_arena)
        test_arena = arena_new();
    return test_arena;
}

int planning_clean_up(void **state __attribute__((unused)))
{
    arena_release(test_arena);
    test_arena = NULL;
    return 0;
}

static void adopt(Arena *arena)
{
    arena_hold(planning_arena(), arena);
    arena_release(arena);
}

static Node make_node(Arena *arena, Shape shape, int id)
{
    int cores = shape.cpus / shape.smt;
    Node node = {.id = id, .memory = shape.memory * GIBIBYTE / shape.nodes};
    for (int first = id * cores / shape.nodes; first < (id + 1) * cores / shape.nodes; first++) {
        IntList core = {0};
        for (int sibling = 0; sibling < shape.smt; sibling++)
            LIST_PUSH(arena, &core, first + sibling * cores);
        LIST_PUSH(arena, &node.cores, core);
    }
    return node;
}

Machine *planning_machine(Shape shape)
{
    shape.nodes = shape.nodes ? shape.nodes : 1;
    shape.smt = shape.smt ? shape.smt : 1;
    Arena *arena = arena_new();
    Machine *machine = ARENA_NEW(arena, Machine, 1);
    *machine = (Machine){.arena = arena,
                         .host = "host",
                         .cpus = shape.quota ? shape.quota : shape.cpus * CPU_WHOLE,
                         .memory = shape.memory * GIBIBYTE,
                         .driver = DRIVER_ANSWERED};
    for (int id = 0; id < shape.nodes; id++)
        LIST_PUSH(arena, &machine->nodes, make_node(arena, shape, id));
    for (int index = 0; index < shape.gpus; index++)
        LIST_PUSH(arena, &machine->gpus,
                  (Gpu){index, arena_format(arena, "%d", index),
                        arena_format(arena, "GPU-%04d-abcd", index), "Tesla T4", "",
                        .memory = 16 * GIBIBYTE, .node = index * shape.nodes / shape.gpus});
    adopt(arena);
    return machine;
}

ScheduleInput planning_input(const Machine *machine, const char *config)
{
    char path[] = "/tmp/drover-planning-XXXXXX";
    AUTO_CLOSE int file = mkstemp(path);
    assert_true(file_write_all(file, config, strlen(config)));
    Error error;
    Invocation *invocation =
        invocation_parse(4, (char *[]){"drover", "plan", "--config", path, NULL}, &error);
    Config *loaded = config_load(invocation, &error);
    unlink(path);
    adopt(invocation->arena);
    if (loaded)
        adopt(loaded->arena);
    else
        fail_msg("%s\n%s", error.message, config);
    return (ScheduleInput){.config = loaded, .machine = machine, .name = "name"};
}

Environment planning_variables(const char *const *pairs)
{
    Environment environment = {0};
    for (; *pairs; pairs += 2)
        LIST_PUSH(planning_arena(), &environment, (Variable){.name = pairs[0], .value = pairs[1]});
    return environment;
}

const Plan *planning_try(const ScheduleInput *input, ScheduleNeeds *needs, Error *error)
{
    ScheduleNeeds found;
    const Plan *plan = schedule(input, &found, error);
    if (plan)
        adopt(plan->arena);
    if (needs)
        *needs = found;
    else
        assert_int_equal(found.env_files.count + found.strategies.count, 0);
    return plan;
}

const Plan *planning_run(const ScheduleInput *input)
{
    Error error;
    const Plan *plan = planning_try(input, NULL, &error);
    if (!plan)
        fail_msg("%s", error.message);
    return plan;
}

const Plan *planning_plan(const Machine *machine, const char *config)
{
    ScheduleInput input = planning_input(machine, config);
    return planning_run(&input);
}

const Plan *planning_scale(const Plan *running, int workers, bool refresh)
{
    Standing *standing = ARENA_NEW(planning_arena(), Standing, (size_t)running->pools.count);
    PoolInput *pools = ARENA_NEW(planning_arena(), PoolInput, (size_t)running->pools.count);
    for (int i = 0; i < running->pools.count; i++) {
        const PoolPlan *pool = &running->pools.items[i];
        standing[i] =
            (Standing){i ? pool->workers.count : workers, pool->workers, .refresh = refresh && !i};
        pools[i] = (PoolInput){.standing = &standing[i], .rendezvous = pool->rendezvous};
    }
    return planning_run(
        &(ScheduleInput){.config = running->config, .machine = running->machine, .pools = pools});
}

const WorkerPlan *planning_worker(const Plan *plan, int pool, int index)
{
    assert_true(index < plan->pools.items[pool].workers.count);
    return plan->pools.items[pool].workers.items[index];
}

typedef void Describe(Text *out, const WorkerPlan *worker, const char *variable);

static const char *join(const Plan *plan, Describe *describe, const char *variable)
{
    AUTO_TEXT Text out = {0};
    LIST_EACH(pool, plan->pools) {
        text_add(&out, pool == plan->pools.items ? "" : " | ");
        LIST_EACH(worker, pool->workers) {
            text_add(&out, worker == pool->workers.items ? "" : " ");
            describe(&out, *worker, variable);
        }
    }
    return arena_copy_string(planning_arena(), text_string(&out));
}

static void describe_value(Text *out, const WorkerPlan *worker, const char *variable)
{
    const Variable *own = environment_find(worker->env, variable);
    const char *value = own ? own->value : environment_get(worker->pool->inherited, variable);
    text_add(out, value ? value : "-");
}

static void describe_affinity(Text *out, const WorkerPlan *worker,
                              const char *variable __attribute__((unused)))
{
    text_add_ranges(out, worker->cpu_list);
}

static void describe_memory_nodes(Text *out, const WorkerPlan *worker,
                                  const char *variable __attribute__((unused)))
{
    text_add(out, worker->memory_nodes.count ? "" : "-");
    text_add_ranges(out, worker->memory_nodes);
}

const char *planning_values(const Plan *plan, const char *variable)
{
    return join(plan, describe_value, variable);
}

const char *planning_masks(const Plan *plan)
{
    return planning_values(plan, "CUDA_VISIBLE_DEVICES");
}

const char *planning_affinities(const Plan *plan)
{
    return join(plan, describe_affinity, NULL);
}

const char *planning_memory_nodes(const Plan *plan)
{
    return join(plan, describe_memory_nodes, NULL);
}

const char *planning_counts(const Plan *plan)
{
    AUTO_TEXT Text out = {0};
    LIST_EACH(pool, plan->pools)
        text_format(&out, "%s%d", out.length ? " | " : "", pool->workers.count);
    return arena_copy_string(planning_arena(), text_string(&out));
}

const char *planning_missing(const Plan *plan)
{
    AUTO_TEXT Text out = {0};
    LIST_EACH(pool, plan->pools)
        LIST_EACH(missing, pool->missing)
            text_format(&out, "%s%s %s %.12g", out.length ? ", " : "", pool->config->name,
                        missing->resource, missing->amount);
    assert_int_equal(plan->fits, out.length == 0);
    return arena_copy_string(planning_arena(), text_string(&out));
}
