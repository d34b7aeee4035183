/* restart, reload, scale and max_age, on a virtual clock. */
#include "rig.h"

#include <signal.h>

#define TWO "'workers': 2"
#define SERVERS "'workers': 3, 'listen': 8000"

/* Until 1m, when all are stable. */
static void serve(const char *json)
{
    rig_run(json);
    rig_wait(60000);
    rig_forget();
    rig.traced_at = rig.now;
}

TEST(the_first_new_worker_must_be_stable_and_the_rest_ready)
{
    serve(POOLS(POOL("a", "'workers': 3")));
    rig_command(TASK_RESTART, "a", 0);
    rig_wait(20000);
    assert_trace("stop a:0, launch a:0, at 1m11s stop a:1, launch a:1, "
                 "at 1m12s stop a:2, launch a:2, at 1m13s answer 0");
    assert_int_equal(rig_pool("a")->slots.items[0]->restarts, 0);
}

TEST(servers_overlap)
{
    serve(POOLS(POOL("a", SERVERS)));
    rig_reload(POOLS(POOL_V2("a", SERVERS)));
    assert_true(supervisor_is_healthy(rig.supervisor));
    rig_wait(20000);
    assert_trace("launch a:0/v2, at 1m11s stop a:0, launch a:1/v2, at 1m12s stop a:1, "
                 "launch a:2/v2, at 1m13s stop a:2, answer 0");
}

TEST(servers_that_do_not_fit_once_more_stop_first)
{
    serve(POOLS(POOL("a", "'listen': 8000, 'gpus': 0.625")));
    rig_reload(POOLS(POOL_V2("a", "'listen': 8000, 'gpus': 0.625")));
    assert_trace("stop a:0, launch a:0/v2");
}

TEST(a_stated_overlap_needs_no_room)
{
    serve(POOLS(POOL("a", "'gpus': 1, 'rollout': 'overlap'")));
    rig_reload(POOLS(POOL_V2("a", "'gpus': 1, 'rollout': 'overlap'")));
    assert_trace("launch a:0/v2");
}

TEST(stop_timeout_holds_in_a_rollout)
{
    serve(POOLS(POOL("a", "'workers': 1, 'listen': 8000, 'rollout': 'replace'")));
    rig_tree("a:0")->deaf = true;
    rig_command(TASK_RESTART, "a:0", 0);
    rig_wait(30000);
    assert_trace("stop a:0, at 1m30s kill a:0, launch a:0");
}

TEST(a_release_that_dies_after_it_was_ready_costs_no_old_worker)
{
    serve(POOLS(POOL("a", SERVERS)));
    rig_reload(POOLS(POOL_V2("a", SERVERS)));
    rig_wait(5000);
    rig_exit("a:0/v2", 1);
    rig_wait(60000);
    assert_trace("launch a:0/v2, at 1m5s answer 1");
    assert_answered("a:0/v2 says goodbye");
    assert_states("a", "ready ready ready");
}

TEST(a_release_that_never_gets_ready_halts)
{
    serve(POOLS(POOL("a", SERVERS)));
    rig_reload(POOLS(POOL_V2("a", SERVERS ", 'ready': 'notify', 'start_timeout': 5")));
    rig_wait(60000);
    assert_trace("launch a:0/v2, at 1m5s stop a:0/v2, answer 1");
}

TEST(a_late_failure_rolls_the_others_back)
{
    serve(POOLS(POOL("a", SERVERS)));
    rig_reload(POOLS(POOL_V2("a", SERVERS)));
    rig_wait(11000);
    rig_forget();
    rig_exit("a:1/v2", 1);
    rig_wait(9000);
    assert_trace("launch a:0, at 1m12s stop a:0/v2, answer 1");
    rig_exit("a:0", 1);
    rig_wait(1000);
    assert_non_null(rig_tree("a:0"));
}

TEST(leaving_with_0_fails_the_trial_of_a_service)
{
    serve(POOLS(POOL("a", TWO)));
    rig_reload(POOLS(POOL_V2("a", TWO)));
    rig_exit("a:0/v2", 0);
    rig_wait(1000);
    assert_trace("stop a:0, launch a:0/v2, launch a:0, at 1m1s answer 1");
}

TEST(leaving_with_0_passes_the_trial_of_a_job)
{
    serve(POOLS(POOL("a", TWO)));
    rig_exit("a:0", 0);
    rig_command(TASK_RESTART, "a:0", 0);
    rig_exit("a:0", 0);
    assert_trace("launch a:0, answer 0");
}

TEST(a_reload_touches_only_what_changed)
{
    serve(POOLS(POOL("a", "'workers': 1, 'cpus': 1") POOL("b", "'workers': 1, 'cpus': 1")));
    rig_reload(POOLS(POOL("a", "'workers': 1, 'cpus': 1, 'stop_signal': 'INT'")
                         POOL_V2("b", "'workers': 1, 'cpus': 1")));
    rig_wait(11000);
    rig_command(TASK_STOP, "a", 0);
    assert_trace("stop b:0, launch b:0/v2, at 1m11s answer 0, stop a:0 INT, answer 0");
}

TEST(a_bad_file_changes_nothing)
{
    serve(POOLS(POOL("a", TWO)));
    rig_reload(NULL);
    rig_reload(POOLS(POOL("a", "'workers': 3, 'gpus': 1")));
    assert_trace("answer 2, answer 3");
}

TEST(a_worker_that_holds_what_is_needed_stops_ahead_of_its_turn)
{
    serve(POOLS(POOL("a", TWO ", 'port': 9000")));
    rig_reload(POOLS(POOL_V2("a", TWO ", 'port': 9001")));
    assert_trace("stop a:0, stop a:1, launch a:0/v2");
    rig_exit("a:0/v2", 1);
    rig_wait(1000);
    assert_trace("launch a:0, launch a:1, at 1m1s answer 1");
}

TEST(auto_pools_shrink_first)
{
    serve(POOLS(POOL("a", "'cpus': 4")));
    rig_reload(POOLS(POOL("b", "'workers': 1, 'cpus': 4") POOL("a", "'cpus': 4")));
    assert_trace("stop a:1, launch b:0");
    rig_exit("b:0", 1);
    rig_wait(1000);
    assert_trace("launch a:1, at 1m1s answer 1");
    assert_null(rig_pool("b"));
}

TEST(pools_are_removed_last_and_in_the_order_of_after)
{
    serve(POOLS(POOL("db", "'workers': 1") POOL("app", "'workers': 1, 'after': ['db']")));
    rig_reload(POOLS(POOL("c", "'workers': 1")));
    rig_wait(11000);
    assert_trace("launch c:0, at 1m11s stop app:0, stop db:0, answer 0");
    assert_null(rig_pool("db"));
}

TEST(commands_queue_and_a_stop_halts_the_rollout)
{
    serve(POOLS(POOL("a", TWO)));
    rig_reload(POOLS(POOL_V2("a", TWO)));
    rig_command(TASK_SCALE, "a", 1);
    assert_trace("stop a:0, launch a:0/v2");
    rig_command(TASK_STOP, "a", 0);
    assert_answered("reload failed: a:0 was stopped by hand");
    assert_answered("scale a: 1 worker removed");
    assert_states("a", "stopped");
}

TEST(a_stop_outlasts_a_restart_that_was_queued_before_it)
{
    serve(POOLS(POOL("a", "'workers': 1") POOL("b", "'workers': 1")));
    rig_command(TASK_RESTART, "a", 0);
    rig_command(TASK_RESTART, "b", 0);
    rig_command(TASK_STOP, "b", 0);
    rig_wait(60000);
    assert_states("b", "stopped");
}

TEST(a_failed_restart_of_a_stopped_pool_leaves_no_worker_behind)
{
    serve(POOLS(POOL("a", TWO)));
    rig_command(TASK_STOP, "a", 0);
    rig_command(TASK_RESTART, "a", 0);
    rig_exit("a:0", 1);
    rig_wait(5000);
    assert_states("a", "ready ready");
}

TEST(a_shutdown_answers_the_commands_that_wait)
{
    serve(POOLS(POOL("a", "'workers': 1, 'listen': 8000")));
    rig_reload(POOLS(POOL_V2("a", "'workers': 1, 'listen': 8000")));
    rig_command(TASK_SCALE, "a", 2);
    rig_event((Event){.kind = EVENT_SHUT_DOWN, .signal = SIGTERM});
    assert_trace("launch a:0/v2, answer 1, answer 1, stop a:0, stop a:0/v2, exit 0");
}

TEST(scale_moves_nobody)
{
    serve(POOLS(POOL("a", TWO)));
    rig_command(TASK_SCALE, "a", 3);
    rig_wait(1000);
    assert_answered("shares are now uneven");
    rig_command(TASK_SCALE, "a", 2);
    rig_reload(POOLS(POOL("a", TWO)));
    assert_trace("launch a:2, at 1m1s answer 0, stop a:2, answer 0, answer 0");
}

TEST(scale_lasts_until_workers_changes_in_the_file)
{
    serve(POOLS(POOL("a", TWO)));
    rig_command(TASK_SCALE, "a", 0);
    rig_reload(POOLS(POOL_V2("a", TWO)));
    assert_trace("stop a:0, stop a:1, answer 0, answer 0");
    rig_reload(POOLS(POOL_V2("a", "'workers': 1")));
    assert_trace("launch a:0/v2");
}

TEST(scale_auto_adds_as_many_as_fit)
{
    serve(POOLS(POOL("a", "'workers': 1, 'gpus': 1")));
    rig_command(TASK_SCALE, "a", CONFIG_AUTO);
    rig_wait(1000);
    assert_trace("launch a:1, at 1m1s answer 0");
}

TEST(a_failed_scale_up_turns_back)
{
    serve(POOLS(POOL("a", "'workers': 1")));
    rig_command(TASK_SCALE, "a", 3);
    rig_exit("a:2", 1);
    assert_trace("launch a:1, launch a:2, stop a:1, answer 1");
    assert_states("a", "ready");
}

TEST(old_workers_are_recycled_one_at_a_time)
{
    serve(POOLS(POOL("a", TWO ", 'max_age': '2m'")));
    rig_wait(190000);
    assert_trace("at 2m stop a:0, launch a:0, at 2m1s stop a:1, launch a:1, "
                 "at 4m stop a:0, launch a:0, at 4m1s stop a:1, launch a:1");
}

TEST(a_pool_that_is_always_too_old_does_not_starve_the_others)
{
    serve(POOLS(POOL("a", TWO ", 'max_age': 1") POOL("b", "'workers': 1, 'max_age': '2m'")));
    rig_wait(70000);
    assert_contains(text_string(&rig.trace), "stop b:0");
}

TEST(a_worker_whose_replacement_fails_serves_another_term)
{
    serve(POOLS(POOL("a", "'workers': 1, 'listen': 8000, 'max_age': '2m'")));
    rig_wait(60000);
    rig_end_tree(rig.trees.items[1], (ProcessEnd){.code = 1});
    rig_settle();
    rig_wait(120000);
    assert_trace("at 2m launch a:0, at 4m launch a:0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(the_first_new_worker_must_be_stable_and_the_rest_ready),
        RIG_TEST(servers_overlap),
        RIG_TEST(servers_that_do_not_fit_once_more_stop_first),
        RIG_TEST(a_stated_overlap_needs_no_room),
        RIG_TEST(stop_timeout_holds_in_a_rollout),
        RIG_TEST(a_release_that_dies_after_it_was_ready_costs_no_old_worker),
        RIG_TEST(a_release_that_never_gets_ready_halts),
        RIG_TEST(a_late_failure_rolls_the_others_back),
        RIG_TEST(leaving_with_0_fails_the_trial_of_a_service),
        RIG_TEST(leaving_with_0_passes_the_trial_of_a_job),
        RIG_TEST(a_reload_touches_only_what_changed),
        RIG_TEST(a_bad_file_changes_nothing),
        RIG_TEST(a_worker_that_holds_what_is_needed_stops_ahead_of_its_turn),
        RIG_TEST(auto_pools_shrink_first),
        RIG_TEST(pools_are_removed_last_and_in_the_order_of_after),
        RIG_TEST(commands_queue_and_a_stop_halts_the_rollout),
        RIG_TEST(a_stop_outlasts_a_restart_that_was_queued_before_it),
        RIG_TEST(a_failed_restart_of_a_stopped_pool_leaves_no_worker_behind),
        RIG_TEST(a_shutdown_answers_the_commands_that_wait),
        RIG_TEST(scale_moves_nobody),
        RIG_TEST(scale_lasts_until_workers_changes_in_the_file),
        RIG_TEST(scale_auto_adds_as_many_as_fit),
        RIG_TEST(a_failed_scale_up_turns_back),
        RIG_TEST(old_workers_are_recycled_one_at_a_time),
        RIG_TEST(a_pool_that_is_always_too_old_does_not_starve_the_others),
        RIG_TEST(a_worker_whose_replacement_fails_serves_another_term),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
