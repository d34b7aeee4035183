#include "planning.h"

static void assert_masks(const Machine *machine, const char *config, const char *masks)
{
    const Plan *plan = planning_plan(machine, config);
    assert_string_equal(planning_missing(plan), "");
    assert_string_equal(planning_masks(plan), masks);
}

static void assert_missing(const Machine *machine, const char *config, const char *missing,
                           const char *cause)
{
    const Plan *plan = planning_plan(machine, config);
    assert_string_equal(planning_missing(plan), missing);
    Error error;
    plan_shortfall(plan, &error);
    assert_contains(error.message, cause);
}

TEST(whole_cards_and_fractions)
{
    const Machine *two = MACHINE(.cpus = 2, .gpus = 2);
    const Machine *ten = MACHINE(.cpus = 2, .gpus = 10);
    assert_masks(two, POOL("gpus" : 1), "0 1");
    assert_masks(two, POOL("workers_per_gpu" : 2), "0 0 1 1");
    assert_masks(ten, POOL("gpus" : 2, "gpu_ids" : [ 2, 7, 8, 9 ]), "2,7 8,9");
    assert_masks(ten, POOL("gpus" : 2, "gpu_ids" : [ 2, 7, 9 ]), "2,7");
    assert_masks(ten, POOL("gpus" : 0.25, "workers" : 4, "gpu_ids" : [ 2, 7 ]), "2 2 7 7");
    assert_masks(two, POOL("gpus" : 0.25, "workers" : 4, "strategy" : "pack"), "0 0 0 0");
    const Machine *one = MACHINE(.cpus = 2, .gpus = 1);
    assert_string_equal(planning_counts(planning_plan(one, POOL("gpus" : 0.05))), "20");
    assert_string_equal(planning_counts(planning_plan(one, POOL("workers_per_gpu" : 23))), "23");
}

TEST(cards_that_are_not_there_are_refused)
{
    const Machine *two = MACHINE(.cpus = 2, .gpus = 2);
    assert_missing(two, POOL("gpus" : 0.6, "workers" : 3), "main gpus 0.6", "no card has 0.6 left");
    assert_missing(two, POOL("gpus" : 3), "main gpus 1", "1 worker needs 3, with 2 free");
    assert_missing(two, POOL("gpus" : 1, "gpu_model" : "h100"), "main gpus 1", "\"h100\"");
    assert_missing(two, POOL("gpu_memory" : "17G"), "main gpu_memory 1073741824", "at most 16G");
    assert_missing(MACHINE(.cpus = 2), POOL("gpus" : 1), "main gpus 1", "no GPU");
}

TEST(auto_divides_the_cards_among_the_workers)
{
    const Machine *machine = MACHINE(.cpus = 2, .gpus = 4);
    assert_masks(machine, POOL("gpus" : "auto"), "0 1 2 3");
    assert_masks(machine, POOL("gpus" : "auto", "workers" : 1), "0,1,2,3");
    assert_masks(machine, POOL("gpus" : "auto", "workers" : 3), "0 1 2");
    const Plan *plan = planning_plan(machine, POOL("gpus" : "auto", "workers" : 9));
    assert_string_equal(planning_masks(plan), "0 0 0 1 1 2 2 3 3");
    assert_int_equal(planning_worker(plan, 0, 8)->gpu_share, GPU_WHOLE / 3);
    assert_masks(MACHINE(.cpus = 2), POOL("gpus" : "auto"), "-1 -1");
    assert_masks(machine, JSON({
                     "pools" : {
                         "a" : {"command" : "x", "gpus" : "auto", "workers" : 1},
                         "b" : {"command" : "x", "gpus" : "auto", "workers" : 1}
                     }
                 }),
                 "0,1 | 2,3");
}

TEST(cards_differ_in_model_memory_and_mode)
{
    Machine *machine = MACHINE(.cpus = 2, .gpus = 3);
    machine->gpus.items[1].name = "NVIDIA A100-SXM4-40GB";
    machine->gpus.items[1].memory = 40 * GIBIBYTE;
    machine->gpus.items[2].memory = 0;
    assert_masks(machine, POOL("gpu_model" : "a100"), "1");
    assert_masks(machine, POOL("gpus" : 1), "0 1 2");
    assert_masks(machine, POOL("gpu_memory" : "10G"), "0 1 1 1 1 2");
    assert_masks(machine, POOL("gpu_memory" : "10G", "gpu_ids" : [2], "workers" : 2), "2 2");
    machine->gpus.items[0].exclusive = true;
    assert_masks(machine, POOL("gpus" : 0.5), "0 1 1 2 2");
}

TEST(nodes_and_other_programs_decide_among_equals)
{
    Machine *machine = MACHINE(.cpus = 4, .nodes = 2, .gpus = 6);
    assert_masks(machine, POOL("gpus" : 1, "workers" : 2), "0 3");
    assert_masks(machine, POOL("gpus" : 1, "workers" : 2, "strategy" : "pack"), "0 1");
    assert_masks(machine, POOL("gpus" : 2), "0,1 2,5 3,4");
    machine->gpus.items[0].busy = true;
    assert_masks(machine, POOL("gpus" : 1, "workers" : 2), "1 3");
    assert_masks(machine, POOL("gpus" : 3, "workers" : 1), "3,4,5");
}

TEST(the_order_of_pools_does_not_cost_a_fit)
{
    const Machine *machine = MACHINE(.cpus = 2, .gpus = 2);
    assert_masks(machine, JSON({
                     "pools" : {
                         "a" : {"command" : "x", "gpus" : 0.5, "workers" : 2},
                         "b" : {"command" : "x", "gpus" : 1, "workers" : 1}
                     }
                 }),
                 "1 1 | 0");
    assert_masks(machine, JSON({
                     "pools" : {
                         "a" : {"command" : "x", "gpus" : 1, "workers" : 1},
                         "b" : {"command" : "x", "gpus" : 1, "gpu_ids" : [0]}
                     }
                 }),
                 "1 | 0");
}

TEST(a_failed_driver_stops_only_the_pools_that_may_use_gpus)
{
    Machine *machine = MACHINE(.cpus = 2);
    machine->driver = DRIVER_NOT_READY;
    machine->driver_error = "the driver is not ready";
    assert_missing(
        machine, JSON({
            "pools" : {
                "a" : {"command" : "x", "gpus" : "auto"},
                "b" : {"command" : "x"},
                "c" : {"command" : "x", "gpus" : "auto", "env" : {"CUDA_VISIBLE_DEVICES" : -1}},
                "d" : {"command" : "x", "env" : {"CUDA_VISIBLE_DEVICES" : 0}}
            }
        }),
        "a gpus 1, d gpus 1", "pool a: the driver is not ready");
}

TEST(the_driver_is_asked_only_when_a_pool_may_use_gpus)
{
    static const struct {
        const char *config;
        bool may;
    } cases[] = {
        {POOL(), false},
        {POOL("gpus"
              : "auto"),
         true},
        {POOL("gpus"
              : "auto", "env"
              : {"CUDA_VISIBLE_DEVICES" : ""}),
         false},
        {POOL("worker_env_map"
              : [ {}, {"CUDA_VISIBLE_DEVICES" : 1} ]),
         true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ScheduleInput input = planning_input(NULL, cases[i].config);
        assert_int_equal(schedule_may_use_gpus(&input), cases[i].may);
    }
}

TEST(workers_that_name_one_card_split_it_and_other_pools_keep_off)
{
    const Plan *plan = planning_plan(
        MACHINE(.cpus = 4, .nodes = 2, .gpus = 2), JSON({
            "pools" : {
                "a" : {"command" : "x", "gpus" : 1},
                "b" : {
                    "command" : "x",
                    "worker_env_map" :
                        [ {"CUDA_VISIBLE_DEVICES" : 0},
                          {"CUDA_VISIBLE_DEVICES" : "GPU-0000"} ]
                }
            }
        }));
    assert_string_equal(planning_masks(plan), "1 | 0 GPU-0000");
    assert_string_equal(planning_affinities(plan), "2-3 | 0-1 0-1");
    assert_string_equal(planning_values(plan, "XLA_PYTHON_CLIENT_MEM_FRACTION"), "- | 0.45 0.45");
}

TEST(a_named_card_that_is_hidden_is_missing_and_an_unknown_one_a_warning)
{
    Machine *machine = MACHINE(.cpus = 2, .gpus = 2);
    assert_masks(machine,
                 POOL("gpus"
                      : "auto", "env"
                      : {"CUDA_VISIBLE_DEVICES" : "{index}"}),
                 "0 1");
    machine->hidden_gpus = (GpuList){&machine->gpus.items[--machine->gpus.count], 1, 1};
    assert_missing(machine,
                   POOL("env"
                        : {"CUDA_VISIBLE_DEVICES" : 1}),
                   "main gpus 1", "names card 1");
    const Plan *plan = planning_plan(machine, POOL("gpus" : 1, "workers" : 2, "env"
                                                   : {"CUDA_VISIBLE_DEVICES" : 5}));
    assert_string_equal(planning_masks(plan), "5 5");
    assert_int_equal(plan->warnings.count, 1);
}

TEST(scaling_and_restarting_leave_workers_on_their_cards)
{
    const Machine *machine = MACHINE(.cpus = 4, .gpus = 2);
    const Plan *plan =
        planning_scale(planning_plan(machine, POOL("gpus" : 0.5, "workers" : 2)), 4, false);
    assert_string_equal(planning_masks(plan), "0 1 0 1");
    assert_string_equal(planning_masks(planning_scale(plan, 4, true)), "0 1 0 1");
    assert_string_equal(planning_missing(planning_scale(plan, 5, false)), "main gpus 0.5");
    plan = planning_plan(machine, POOL("workers" : 2, "env" : {"CUDA_VISIBLE_DEVICES" : 1}));
    assert_int_equal(planning_worker(planning_scale(plan, 3, false), 0, 2)->gpu_share,
                     GPU_WHOLE / 3);
}

static const Plan *plan_gang(const char *config)
{
    ScheduleInput input = planning_input(MACHINE(.cpus = 4, .gpus = 4), config);
    input.environment = VARIABLES("TORCHELASTIC_USE_AGENT_STORE", "True");
    input.pools = &(PoolInput){.rendezvous = {3, 1, "head", 29500, "job"}};
    return planning_run(&input);
}

TEST(ranks_with_one_whole_card_see_all_of_the_gangs)
{
    const Plan *plan = plan_gang(POOL("gang" : true, "gpus" : "auto", "workers" : 2));
    assert_string_equal(planning_masks(plan), "0,1 0,1");
    assert_int_equal(planning_worker(plan, 0, 1)->gpus.count, 1);
    assert_string_equal(planning_values(plan, "RANK"), "2 3");
    assert_string_equal(planning_values(plan, "LOCAL_RANK"), "0 1");
    assert_string_equal(planning_values(plan, "MASTER_ADDR"), "head head");
    assert_string_equal(planning_values(plan, "TORCHELASTIC_USE_AGENT_STORE"), "- -");
    assert_string_equal(planning_values(planning_scale(plan, 3, false), "WORLD_SIZE"), "9 9 9");
    assert_string_equal(planning_masks(plan_gang(POOL("gang" : true, "gpus" : 2))), "0,1 2,3");
    assert_string_equal(planning_masks(plan_gang(POOL("gang"
                                                      : true, "gpus" : 0.5, "workers" : 2))),
                        "0 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PLANNING_TEST(whole_cards_and_fractions),
        PLANNING_TEST(cards_that_are_not_there_are_refused),
        PLANNING_TEST(auto_divides_the_cards_among_the_workers),
        PLANNING_TEST(cards_differ_in_model_memory_and_mode),
        PLANNING_TEST(nodes_and_other_programs_decide_among_equals),
        PLANNING_TEST(the_order_of_pools_does_not_cost_a_fit),
        PLANNING_TEST(a_failed_driver_stops_only_the_pools_that_may_use_gpus),
        PLANNING_TEST(the_driver_is_asked_only_when_a_pool_may_use_gpus),
        PLANNING_TEST(workers_that_name_one_card_split_it_and_other_pools_keep_off),
        PLANNING_TEST(a_named_card_that_is_hidden_is_missing_and_an_unknown_one_a_warning),
        PLANNING_TEST(scaling_and_restarting_leave_workers_on_their_cards),
        PLANNING_TEST(ranks_with_one_whole_card_see_all_of_the_gangs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
