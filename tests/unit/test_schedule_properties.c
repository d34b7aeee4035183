/* What must hold for any config on any machine. */
#include "planning.h"

#include <sched.h>
#include <string.h>

enum { ROUNDS = 1500 };

#define PICK(seed, ...) \
    pick(seed, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static const char *pick(uint64_t *seed, const char **choices, size_t count)
{
    return choices[random_below(seed, (int)count)];
}

static const Machine *random_machine(uint64_t *seed)
{
    Shape shape = {0};
    shape.nodes = 1 + random_below(seed, 4);
    shape.smt = 1 + random_below(seed, 2);
    shape.cpus = shape.smt * (1 + random_below(seed, 24));
    shape.memory = 16 * random_below(seed, 5);
    shape.gpus = random_below(seed, 7);
    shape.quota = random_below(seed, 4) ? 0 : 1 + random_below(seed, shape.cpus * 1000);
    Machine *machine = planning_machine(shape);
    LIST_EACH(gpu, machine->gpus) {
        gpu->node = random_below(seed, shape.nodes + 1) - 1;
        gpu->memory = 8 * GIBIBYTE * random_below(seed, 4);
        gpu->busy = random_below(seed, 4) == 0;
        gpu->exclusive = random_below(seed, 12) == 0;
    }
    return machine;
}

static void add_random_pool(Text *config, uint64_t *seed, int number)
{
    text_format(config, "\"p%d\": {\"command\": \"x\", \"pin\": \"cores\", ", number);
    if (random_below(seed, 2))
        text_format(config, "\"workers\": %d, ", random_below(seed, 7));
    text_add(config, PICK(seed, "", "", "", JSON("cpus" : 1, ), JSON("cpus" : 3, ),
                          JSON("cpus" : 0.4, ), JSON("cpus" : 1.5, )));
    text_add(config, PICK(seed, "", "", JSON("memory" : "3G", ), JSON("threads" : 2, )));
    text_add(config,
             PICK(seed, "", "", "", JSON("gpus" : 1, ), JSON("gpus" : 2, ), JSON("gpus" : 0.3, ),
                  JSON("gpus"
                       : "auto", ),
                  JSON("gpu_memory"
                       : "5G", ),
                  JSON("gpus" : 0.5, "gpu_memory"
                       : "6G", "gpu_ids"
                       : [ 1, 2 ], )));
    text_add(config, PICK(seed, "", "", "",
                          JSON("strategy"
                               : "pack", ),
                          JSON("resources"
                               : {"seat" : 2}, )));
    if (random_below(seed, 8) == 0)
        text_format(config, "\"env\": {\"CUDA_VISIBLE_DEVICES\": \"%s\"}",
                    PICK(seed, "0", "1,0", "{index}", "-1"));
    text_add(config, "},");
}

static const Plan *random_plan(uint64_t seed)
{
    const Machine *machine = random_machine(&seed);
    AUTO_TEXT Text config = {0};
    text_add(&config, "{\"resources\": {\"seat\": 7}, ");
    text_add(&config, PICK(&seed, "", "",
                           JSON("reserve"
                                : {"cpus" : 0.5, "memory" : "10%"}, ),
                           JSON("overcommit"
                                : {"cpus" : 1.5, "memory" : 2}, )));
    text_add(&config, "\"pools\": {");
    for (int pools = 1 + random_below(&seed, 4); pools > 0; pools--)
        add_random_pool(&config, &seed, pools);
    text_add(&config, "}}");
    return planning_plan(machine, config.bytes);
}

static void assert_within_capacity(const Plan *plan)
{
    Ledger *ledger = ledger_new();
    ledger_set_capacity(ledger, plan->capacity);
    LIST_EACH(pool, plan->pools) {
        assert_int_equal(pool->workers.count, pool->missing.count > 0 ? 0 : pool->wanted);
        LIST_EACH(worker, pool->workers) {
            assert_true(ledger_fits(ledger, (*worker)->claims));
            ledger_take(ledger, (*worker)->claims);
        }
    }
    ledger_free(ledger);
}

static void assert_shares_add_up(const Plan *plan)
{
    MilliCpus cpus = 0;
    Bytes memory = 0;
    LIST_EACH(pool, plan->pools)
        LIST_EACH(worker, pool->workers) {
            cpus += (*worker)->cpus;
            memory += plan->machine->memory ? (*worker)->memory : 0;
        }
    assert_true(cpus <= claim_find(plan->capacity, &(Claim){CLAIM_CPUS, "", 0})->amount);
    assert_true(memory <= claim_find(plan->capacity, &(Claim){CLAIM_MEMORY, "", 0})->amount);
}

static void assert_cores_usable_and_disjoint_if_they_fit(const Plan *plan)
{
    int count = machine_cpu_count(plan->machine), listed = 0;
    int64_t needed = 0;
    cpu_set_t used;
    CPU_ZERO(&used);
    LIST_EACH(pool, plan->pools)
        LIST_EACH(worker, pool->workers) {
            MilliCpus cpus = (*worker)->cpus + (pool->config->request.cpus ? CPU_WHOLE - 1 : 0);
            needed += cpus < CPU_WHOLE ? 1 : cpus / CPU_WHOLE;
            assert_true((*worker)->cpu_list.count > 0);
            LIST_EACH(cpu, (*worker)->cpu_list) {
                assert_in_range(*cpu, 0, count - 1);
                CPU_SET(*cpu, &used);
                listed++;
            }
        }
    if (needed <= count) {
        assert_int_equal(CPU_COUNT(&used), listed);
        assert_true(listed >= needed);
    }
}

static bool was_stated(const PoolConfig *pool, const char *resource)
{
    const Request *request = &pool->request;
    if (string_equal(resource, "gpus"))
        return request->gpus || request->gpu_memory || pool->env.count > 0;
    return (string_equal(resource, "cpus") && request->cpus) ||
           (string_equal(resource, "memory") && request->memory) ||
           (string_equal(resource, "gpu_memory") && request->gpu_memory) ||
           (string_equal(resource, "seat") && request->resources.count > 0);
}

static void assert_refused_only_for_what_was_stated(const Plan *plan)
{
    LIST_EACH(pool, plan->pools) {
        assert_true(pool->wanted > 0 || pool->config->workers != CONFIG_AUTO);
        LIST_EACH(missing, pool->missing)
            assert_true(missing->amount > 0 && was_stated(pool->config, missing->resource));
    }
}

static void assert_same_workers(const Plan *left, const Plan *right)
{
    assert_string_equal(planning_counts(left), planning_counts(right));
    assert_string_equal(planning_missing(left), planning_missing(right));
    for (int pool = 0; pool < left->pools.count; pool++)
        for (int i = 0; i < left->pools.items[pool].workers.count; i++)
            assert_true(
                worker_plan_same(planning_worker(left, pool, i), planning_worker(right, pool, i)));
}

TEST(fresh_plans_are_sound_and_repeatable)
{
    for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
        const Plan *plan = random_plan(seed);
        assert_within_capacity(plan);
        assert_shares_add_up(plan);
        assert_cores_usable_and_disjoint_if_they_fit(plan);
        assert_refused_only_for_what_was_stated(plan);
        assert_same_workers(plan, random_plan(seed));
        planning_clean_up(NULL);
    }
}

TEST(scaling_and_restarting_never_overdraw)
{
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        uint64_t seed = round;
        const Plan *plan = random_plan(seed);
        for (int step = 0; step < 3; step++) {
            const Plan *scaled = planning_scale(plan, random_below(&seed, 9), false);
            assert_within_capacity(scaled);
            plan = scaled->fits ? scaled : plan;
        }
        const Plan *restarted = planning_scale(plan, plan->pools.items[0].workers.count, true);
        assert_within_capacity(restarted);
        assert_string_equal(planning_missing(restarted), "");
        assert_string_equal(planning_masks(restarted), planning_masks(plan));
        planning_clean_up(NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PLANNING_TEST(fresh_plans_are_sound_and_repeatable),
        PLANNING_TEST(scaling_and_restarting_never_overdraw),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
