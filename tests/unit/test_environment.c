#include "planning.h"

static const Plan *plan_inheriting(const char *config, Environment own, const Identity *identity)
{
    ScheduleInput input = planning_input(MACHINE(.cpus = 8), config);
    input.environment = own;
    input.pools = &(PoolInput){.identity = identity};
    return planning_run(&input);
}

/* The values of several variables in a plan of one worker. */
static void assert_values(const Plan *plan, Environment expected)
{
    LIST_EACH(variable, expected)
        assert_string_equal(planning_values(plan, variable->name), variable->value);
}

TEST(later_layers_win)
{
    ScheduleInput input =
        planning_input(MACHINE(.cpus = 1), JSON({
                           "env" : {"DROVER_THREADS" : "top", "A" : "top", "B" : "top"},
                           "pools" : {
                               "main" : {
                                   "command" : "x",
                                   "env_files" : ["/a.env"],
                                   "env" : {"C" : "pool", "D" : "pool", "GONE" : null},
                                   "with_gpu" : {"env" : {"D" : "gpu"}},
                                   "without_gpu" : {"env" : {"D" : "cpu", "E" : "cpu"}},
                                   "worker_env_map" : [ {"E" : "map {index}"} ]
                               }
                           }
                       }));
    input.environment = VARIABLES("DROVER_POOL", "old", "GONE", "old", "KEPT", "old");
    input.env_files =
        (EnvFileList){&(EnvFile){"/a.env", VARIABLES("B", "{index}", "C", "file")}, 1, 1};
    const Plan *plan = planning_run(&input);
    assert_values(plan, VARIABLES("KEPT", "old", "DROVER_POOL", "main", "DROVER_THREADS", "top",
                                  "A", "top", "B", "{index}", "C", "pool", "D", "cpu", "E", "map 0",
                                  "GONE", "-"));
    Environment env = planning_worker(plan, 0, 0)->env;
    assert_true(environment_find(env, "B")->secret);
    assert_false(environment_find(env, "C")->secret);
    assert_true(environment_find(env, "DROVER_RESTARTS")->counts_restarts);
    assert_null(environment_find(env, "KEPT"));
}

TEST(files_are_asked_for_once_and_may_name_cards)
{
    ScheduleInput input =
        planning_input(MACHINE(.cpus = 2, .gpus = 2), POOL("env_files"
                                                           : [ "/all.env", "/{index}.env" ]));
    ScheduleNeeds needs;
    planning_try(&input, &needs, &(Error){0});
    assert_true(string_list_equal(
        needs.env_files, (StringList){(const char *[]){"/all.env", "/0.env", "/1.env"}, 3, 3}));
    EnvFile files[] = {{.path = "/all.env"},
                       {.path = "/0.env"},
                       {"/1.env", VARIABLES("CUDA_VISIBLE_DEVICES", "1")}};
    input.env_files = (EnvFileList){files, 3, 3};
    assert_true(schedule_may_use_gpus(&input));
    const Plan *plan = planning_run(&input);
    assert_string_equal(planning_masks(plan), "-1 1");
    assert_int_equal(planning_worker(plan, 0, 1)->gpus.items[0]->index, 1);
}

TEST(an_inherited_thread_count_is_a_ceiling)
{
    const char *one = POOL("workers" : 1);
    assert_values(plan_inheriting(one, VARIABLES("OMP_NUM_THREADS", "1", "GOMAXPROCS", "64"), NULL),
                  VARIABLES("OMP_NUM_THREADS", "1", "MKL_NUM_THREADS", "1", "GOMAXPROCS", "8",
                            "TF_NUM_INTEROP_THREADS", "2", "NUMEXPR_MAX_THREADS", "-"));
    assert_values(
        plan_inheriting(one, VARIABLES("OMP_NUM_THREADS", "0", "MKL_NUM_THREADS", "3"), NULL),
        VARIABLES("OMP_NUM_THREADS", "8", "MKL_NUM_THREADS", "3"));
}

TEST(a_configured_omp_count_drives_the_blas_family)
{
    assert_values(plan_inheriting(POOL("workers" : 1, "env"
                                       : {"OMP_NUM_THREADS" : 96, "MKL_NUM_THREADS" : 2}),
                                  VARIABLES("OMP_NUM_THREADS", "1"), NULL),
                  VARIABLES("OPENBLAS_NUM_THREADS", "96", "MKL_NUM_THREADS", "2",
                            "NUMEXPR_MAX_THREADS", "96", "NUMBA_NUM_THREADS", "8"));
}

TEST(inheritance_is_filtered)
{
    Environment own = VARIABLES("PATH", "/bin", "LC_ALL", "C", "SECRET", "s", "ML_A", "a", "HOME",
                                "/root", "LISTEN_FDS", "1", "PYTHONUNBUFFERED", "");
    assert_values(plan_inheriting(POOL("workers" : 1), own, NULL),
                  VARIABLES("SECRET", "s", "LISTEN_FDS", "-", "PYTHONUNBUFFERED", ""));
    assert_values(plan_inheriting(POOL("workers" : 1, "inherit_env"
                                       : [ "ML_*", "LISTEN_FDS" ]),
                                  own, NULL),
                  VARIABLES("ML_A", "a", "LC_ALL", "C", "SECRET", "-", "LISTEN_FDS", "-",
                            "PYTHONUNBUFFERED", "1"));
    Identity other = {"web", "/srv", .other = true};
    assert_values(plan_inheriting(POOL("workers" : 1), own, &other),
                  VARIABLES("SECRET", "-", "PATH", "/bin", "HOME", "/srv", "LOGNAME", "web"));
}

TEST(jax_never_gets_both_spellings_of_its_fraction)
{
    const Plan *plan = planning_plan(MACHINE(.cpus = 1, .gpus = 1),
                                     POOL("gpus" : 0.5, "worker_env_map"
                                          : [ {}, {"XLA_CLIENT_MEM_FRACTION" : 0.3} ]));
    assert_values(plan, VARIABLES("XLA_PYTHON_CLIENT_MEM_FRACTION", "0.45 -",
                                  "TF_FORCE_GPU_ALLOW_GROWTH", "true true"));
}

TEST(commands_and_probes_are_filled_in)
{
    const Plan *plan = planning_plan(
        MACHINE(.cpus = 4, .memory = 2, .gpus = 1), JSON({
            "pools" : {
                "a" : {
                    "command" : "never",
                    "with_gpu" : {"command" : "run {threads} {memory_mb} {gpus} {gpu_fraction}"},
                    "gpus" : 0.5,
                    "port" : 8000,
                    "ready" : "exec:check {port}"
                }
            }
        }));
    const WorkerPlan *worker = planning_worker(plan, 0, 1);
    assert_string_equal(worker->command.items[2], "exec run 2 1024 1 0.5");
    assert_string_equal(worker->ready.argument, "check 8001");
    assert_string_equal(planning_values(plan, "PORT"), "8000 8001");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PLANNING_TEST(later_layers_win),
        PLANNING_TEST(files_are_asked_for_once_and_may_name_cards),
        PLANNING_TEST(an_inherited_thread_count_is_a_ceiling),
        PLANNING_TEST(a_configured_omp_count_drives_the_blas_family),
        PLANNING_TEST(inheritance_is_filtered),
        PLANNING_TEST(jax_never_gets_both_spellings_of_its_fraction),
        PLANNING_TEST(commands_and_probes_are_filled_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
