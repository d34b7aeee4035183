/* Counts, shares and shortfalls without GPUs. */
#include "planning.h"

static void assert_threads(const Machine *machine, const char *config, const char *threads)
{
    assert_string_equal(planning_values(planning_plan(machine, config), "OMP_NUM_THREADS"),
                        threads);
}

static void assert_refused(const Machine *machine, const char *config, const char *cause)
{
    ScheduleInput input = planning_input(machine, config);
    Error error;
    assert_null(planning_try(&input, NULL, &error));
    assert_int_equal(error.status, STATUS_USAGE);
    assert_contains(error.message, cause);
}

TEST(threads_follow_the_share)
{
    const Machine *machine = MACHINE(.cpus = 4);
    assert_threads(machine, POOL(), "1 1 1 1");
    assert_string_equal(planning_masks(planning_plan(machine, POOL())), "-1 -1 -1 -1");
    assert_threads(machine, POOL("workers" : 1), "4");
    assert_threads(machine, POOL("workers" : 2), "2 2");
    assert_threads(machine, POOL("workers" : 1, "threads_per_cpu" : 2), "8");
    assert_threads(machine, POOL("workers" : 3, "threads_per_cpu" : 3), "4 4 4");
    assert_threads(machine, POOL("workers" : 6), "1 1 1 1 1 1");
    assert_threads(machine, POOL("threads" : 2), "2 2");
    assert_threads(MACHINE(.cpus = 2), POOL("cpus" : "500m"), "1 1 1 1");
}

TEST(a_quota_is_rounded_down_but_not_to_nothing)
{
    const Plan *plan = planning_plan(MACHINE(.cpus = 48, .nodes = 2, .quota = 2500), POOL());
    assert_string_equal(plan->pools.items[0].why, "2 workers: quota 2.5, rounded down");
    assert_string_equal(planning_affinities(plan), "0-47 0-47");
    assert_false(planning_worker(plan, 0, 0)->confined);
    plan = planning_plan(MACHINE(.cpus = 48, .quota = 500), POOL());
    assert_string_equal(plan->pools.items[0].why, "1 worker: quota 0.5, but never fewer than one");
}

TEST(a_shortfall_names_only_what_is_missing)
{
    const Plan *plan = planning_plan(
        MACHINE(.cpus = 8, .memory = 32), JSON({
            "reserve" : {"cpus" : 0.1, "memory" : "10%"},
            "pools" : {"a" : {"command" : "x", "workers" : 1, "cpus" : 8, "memory" : "1G"}}
        }));
    assert_string_equal(planning_missing(plan), "a cpus 0.1");
    Error error;
    plan_shortfall(plan, &error);
    assert_int_equal(error.status, STATUS_SHORTFALL);
    assert_string_equal(error.message,
                        "pool a: 0.1 CPU missing: 1 worker needs 8 CPUs, with 7.9 CPUs left");
    plan = planning_plan(MACHINE(.cpus = 64, .memory = 1), POOL("cpus" : 2, "memory" : "2G"));
    assert_string_equal(planning_missing(plan), "main memory 1073741824");
}

TEST(memory_limits_the_count_only_where_it_is_known)
{
    const Plan *plan = planning_plan(MACHINE(.cpus = 64, .memory = 10), POOL("memory" : "4G"));
    assert_string_equal(plan->pools.items[0].why, "2 workers: 10G of memory, 4G each");
    plan = planning_plan(MACHINE(.cpus = 8), POOL("memory" : "4G"));
    assert_string_equal(planning_counts(plan), "8");
}

TEST(counts_are_consumed_flags_true_and_labels_equal)
{
    const Plan *plan = planning_plan(
        MACHINE(.cpus = 8), JSON({
            "resources" : {"licence" : 2, "ssd" : false, "fast" : true, "zone" : "a"},
            "pools" : {
                "a" : {"command" : "x", "resources" : {"licence" : 1, "fast" : true, "zone" : "a"}},
                "b" : {"command" : "x", "resources" : {"ssd" : true, "zone" : "b"}},
                "c" : {"command" : "x", "workers" : 3, "resources" : {"licence" : 1}}
            }
        }));
    assert_string_equal(planning_counts(plan), "2 | 0 | 0");
    assert_string_equal(planning_missing(plan), "b ssd 1, b zone 1, c licence 1");
}

TEST(auto_pools_take_turns_after_stated_ones)
{
    const Plan *plan = planning_plan(MACHINE(.cpus = 12, .memory = 48, .gpus = 2), JSON({
                                         "pools" : {
                                             "a" : {"command" : "x"},
                                             "b" : {"command" : "x", "cpus" : 2},
                                             "c" : {"command" : "x", "gpus" : 1},
                                             "d" : {"command" : "x", "workers" : 1, "cpus" : 4}
                                         }
                                     }));
    assert_string_equal(planning_counts(plan), "2 | 2 | 2 | 1");
}

TEST(workers_that_state_no_memory_hold_some_while_pools_are_counted)
{
    const Plan *plan = planning_plan(
        MACHINE(.cpus = 8, .memory = 32), JSON({
            "pools" :
                {"a" : {"command" : "x", "workers" : 4}, "b" : {"command" : "x", "memory" : "8G"}}
        }));
    assert_string_equal(planning_counts(plan), "4 | 2");
    assert_int_equal(planning_worker(plan, 0, 0)->memory, 4 * GIBIBYTE);
}

TEST(an_auto_pool_gets_one_worker_even_when_nothing_is_left)
{
    const Plan *plan = planning_plan(
        MACHINE(.cpus = 2), JSON({
            "pools" : {"a" : {"command" : "x"}, "b" : {"command" : "x", "workers" : 1, "cpus" : 2}}
        }));
    assert_string_equal(planning_values(plan, "DROVER_THREADS"), "1 | 2");
    assert_contains(plan->warnings.items[0], "pool a: no CPUs are left");
}

TEST(only_the_first_matching_override_applies_before_reserve_and_overcommit)
{
    const Plan *plan = planning_plan(MACHINE(.cpus = 16, .gpus = 4), JSON({
                                         "overrides" : {
                                             "name" : {"cpus" : 2},
                                             "host" : {"cpus" : 3, "gpu_ids" : []},
                                             "host:name" : {"cpus" : 5, "gpu_ids" : [3]}
                                         },
                                         "reserve" : {"cpus" : 1},
                                         "overcommit" : {"cpus" : 2},
                                         "pools" : {
                                             "a" : {"command" : "x", "cpus" : 2},
                                             "b" : {"command" : "x", "cpus" : 2, "gpus" : 1}
                                         }
                                     }));
    assert_string_equal(planning_masks(plan), "-1 -1 -1 | 3");
}

TEST(mistakes_that_only_planning_can_see_are_usage_errors)
{
    const Machine *machine = MACHINE(.cpus = 128);
    assert_refused(machine, POOL("port" : 65500), "pass 65535");
    assert_refused(machine, POOL("cpus" : "1m"), "more than 100000 workers");
    assert_refused(
        machine, JSON({
            "pools" :
                {"a" : {"command" : "x", "port" : 8000}, "b" : {"command" : "x", "port" : 8010}}
        }),
        "collide with those of pool b");
}

TEST(scaling_moves_nobody_and_a_restart_evens_the_shares)
{
    const Plan *two = planning_plan(MACHINE(.cpus = 6), POOL("workers" : 2));
    const Plan *three = planning_scale(two, 3, false);
    assert_ptr_equal(planning_worker(three, 0, 1), planning_worker(two, 0, 1));
    assert_string_equal(planning_values(three, "DROVER_THREADS"), "3 3 2");
    assert_true(three->pools.items[0].uneven);
    assert_false(planning_scale(three, 2, false)->pools.items[0].uneven);
    const Plan *restarted = planning_scale(three, 3, true);
    assert_string_equal(planning_values(restarted, "DROVER_THREADS"), "2 2 2");
    assert_false(restarted->pools.items[0].uneven);
    assert_string_equal(planning_missing(planning_scale(three, 0, false)), "");
    assert_string_equal(planning_counts(planning_scale(two, CONFIG_UNSTATED, false)), "2");
}

TEST(a_strategy_is_asked_with_the_proposal_and_its_answer_decides)
{
    ScheduleInput input = planning_input(MACHINE(.cpus = 4, .gpus = 2), POOL("strategy"
                                                                             : "exec:mine"));
    ScheduleNeeds needs;
    const Plan *draft = planning_try(&input, &needs, &(Error){0});
    assert_int_equal(needs.strategies.count, 1);
    assert_string_equal(planning_counts(draft), "4");
    Environment entries[] = {VARIABLES("CUDA_VISIBLE_DEVICES", "1"), VARIABLES("A", "b")};
    input.pools = &(PoolInput){.strategy_answer = &(EnvironmentMap){entries, 2, 2}};
    const Plan *plan = planning_run(&input);
    assert_string_equal(planning_masks(plan), "1 -1");
    assert_string_equal(planning_values(plan, "DROVER_THREADS"), "2 2");
}

TEST(plans_differ_by_what_reaches_the_process)
{
    static const struct {
        const char *config;
        bool same;
    } cases[] = {
        {POOL("env"
              : {"B" : 2, "A" : 1}, "restart"
              : "always", "stop_timeout" : 5),
         true},
        {POOL("env"
              : {"A" : 1, "B" : 2}, "health_timeout" : 9, "numa_memory"
              : "bind"),
         true},
        {POOL("env"
              : {"A" : 1, "B" : 3}),
         false},
        {POOL("env"
              : {"A" : 1, "B" : 2}, "pin"
              : "cores"),
         false},
        {POOL("env"
              : {"A" : 1, "B" : 2}, "cpus" : 1),
         false},
        {POOL("env"
              : {"A" : 1, "B" : 2}, "nice" : 0),
         false},
        {POOL("env"
              : {"A" : 1, "B" : 2}, "ready"
              : "notify"),
         false},
        {POOL("env"
              : {"A" : 1, "B" : 2}, "memory_limit"
              : "1G"),
         false},
        {POOL("env"
              : {"A" : 1, "B" : 2}, "listen" : 8000),
         false},
    };
    const Machine *machine = MACHINE(.cpus = 2);
    const WorkerPlan *before = planning_worker(planning_plan(machine, POOL("env"
                                                                           : {"A" : 1, "B" : 2})),
                                               0, 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const WorkerPlan *after = planning_worker(planning_plan(machine, cases[i].config), 0, 0);
        assert_int_equal(worker_plan_same(before, after), cases[i].same);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PLANNING_TEST(threads_follow_the_share),
        PLANNING_TEST(a_quota_is_rounded_down_but_not_to_nothing),
        PLANNING_TEST(a_shortfall_names_only_what_is_missing),
        PLANNING_TEST(memory_limits_the_count_only_where_it_is_known),
        PLANNING_TEST(counts_are_consumed_flags_true_and_labels_equal),
        PLANNING_TEST(auto_pools_take_turns_after_stated_ones),
        PLANNING_TEST(workers_that_state_no_memory_hold_some_while_pools_are_counted),
        PLANNING_TEST(an_auto_pool_gets_one_worker_even_when_nothing_is_left),
        PLANNING_TEST(only_the_first_matching_override_applies_before_reserve_and_overcommit),
        PLANNING_TEST(mistakes_that_only_planning_can_see_are_usage_errors),
        PLANNING_TEST(scaling_moves_nobody_and_a_restart_evens_the_shares),
        PLANNING_TEST(a_strategy_is_asked_with_the_proposal_and_its_answer_decides),
        PLANNING_TEST(plans_differ_by_what_reaches_the_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
