#include "planning.h"

static void assert_affinities(const Machine *machine, const char *config, const char *affinities)
{
    assert_string_equal(planning_affinities(planning_plan(machine, config)), affinities);
}

static void assert_memory_nodes(const Machine *machine, const char *config, const char *nodes)
{
    assert_string_equal(planning_memory_nodes(planning_plan(machine, config)), nodes);
}

TEST(workers_are_spread_or_packed_and_numbered_in_topology_order)
{
    const Machine *machine = MACHINE(.cpus = 8, .nodes = 2);
    assert_affinities(machine, POOL("workers" : 4), "0-3 0-3 4-7 4-7");
    assert_affinities(machine, POOL("workers" : 2, "cpus" : 2, "pin" : "cores"), "0-1 4-5");
    assert_affinities(machine,
                      POOL("workers" : 2, "cpus" : 2, "pin"
                           : "cores", "strategy"
                           : "pack"),
                      "0-1 2-3");
    assert_affinities(machine, POOL("workers" : 2, "pin" : "none"), "0-7 0-7");
    assert_affinities(machine, POOL("workers" : 1), "0-7");
    assert_affinities(MACHINE(.cpus = 2), POOL("cpus" : 0.5, "pin" : "cores"), "0 0 1 1");
}

TEST(siblings_stay_together_and_large_workers_within_a_node)
{
    assert_affinities(MACHINE(.cpus = 8, .smt = 2),
                      POOL("cpus" : 2, "pin"
                           : "cores"),
                      "0,4 1,5 2,6 3,7");
    assert_affinities(MACHINE(.cpus = 8, .nodes = 2), JSON({
                          "pools" : {
                              "a" : {"command" : "x", "workers" : 2, "cpus" : 1, "pin" : "cores"},
                              "b" : {"command" : "x", "workers" : 1, "cpus" : 4, "pin" : "cores"}
                          }
                      }),
                      "4 5 | 0-3");
}

TEST(workers_get_their_cards_cpus_before_any_spills_over)
{
    Machine *machine = MACHINE(.cpus = 12, .nodes = 2, .gpus = 3);
    assert_affinities(machine, POOL("gpus" : 1, "pin" : "cores"), "0-2,10 3-5,11 6-9");
    machine = MACHINE(.cpus = 8, .nodes = 4, .gpus = 2);
    machine->gpus.items[0].node = 1;
    machine->gpus.items[1].node = 3;
    assert_affinities(machine, POOL("gpus" : 1), "0-3 4-7");
    machine->nodes.items[3].cores.count = 0;
    assert_affinities(machine, POOL("gpus" : 1, "cpus" : 1), "2-3 4-5");
}

TEST(under_a_quota_only_a_card_or_a_stated_pin_confines)
{
    const Machine *machine = MACHINE(.cpus = 8, .nodes = 2, .gpus = 2, .quota = 2000);
    assert_affinities(machine, POOL(), "0-7 0-7");
    assert_affinities(machine, POOL("pin" : "numa"), "0-3 4-7");
    assert_affinities(machine, POOL("gpus" : 1), "0-3 4-7");
}

TEST(a_new_worker_gets_cpus_that_kept_ones_do_not_have)
{
    const Plan *plan =
        planning_plan(MACHINE(.cpus = 8, .nodes = 2), POOL("workers" : 2, "cpus" : 2, "pin"
                                                           : "cores"));
    assert_string_equal(planning_affinities(planning_scale(plan, 4, false)), "0-1 4-5 2-3 6-7");
}

TEST(a_memory_policy_names_only_nodes_with_memory_and_only_where_it_matters)
{
    Machine *machine = MACHINE(.cpus = 6, .nodes = 3, .memory = 6);
    assert_memory_nodes(machine, POOL("workers" : 3), "0 1 2");
    assert_memory_nodes(machine, POOL("workers" : 3, "numa_memory" : "none"), "- - -");
    assert_memory_nodes(machine, POOL("workers" : 1), "-");
    machine->nodes.items[1].memory = 0;
    assert_memory_nodes(machine, POOL("workers" : 1, "numa_memory" : "interleave"), "0,2");
    assert_memory_nodes(machine, POOL("workers" : 3, "numa_memory" : "bind"), "0 - 2");
    assert_memory_nodes(MACHINE(.cpus = 2, .memory = 2), POOL("numa_memory" : "bind"), "- -");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PLANNING_TEST(workers_are_spread_or_packed_and_numbered_in_topology_order),
        PLANNING_TEST(siblings_stay_together_and_large_workers_within_a_node),
        PLANNING_TEST(workers_get_their_cards_cpus_before_any_spills_over),
        PLANNING_TEST(under_a_quota_only_a_card_or_a_stated_pin_confines),
        PLANNING_TEST(a_new_worker_gets_cpus_that_kept_ones_do_not_have),
        PLANNING_TEST(a_memory_policy_names_only_nodes_with_memory_and_only_where_it_matters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
