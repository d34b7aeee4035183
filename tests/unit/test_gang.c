/* Gangs and preemption, on a virtual clock. */
#include "rig.h"

#include <signal.h>

#define GANG "'workers': 2, 'gang': true"
#define CHECKED ", 'preempt_check': 'check'"

/* Until 1m, when all are stable. */
static void train(const char *json)
{
    rig_run(json);
    rig_wait(60000);
    assert_trace("launch a:0, launch a:1");
    rig.traced_at = rig.now;
}

static void preempt(bool flag)
{
    rig_event((Event){.kind = EVENT_PREEMPTED, .text = "a", .flag = flag});
}

TEST(all_exiting_0_is_success)
{
    train(POOLS(POOL("a", GANG)));
    rig_exit("a:1", 0);
    rig_wait(60000);
    rig_exit("a:0", 0);
    assert_trace("at 2m exit 0");
}

TEST(the_others_get_a_second_and_are_then_stopped)
{
    train(POOLS(POOL("a", GANG)));
    rig_exit("a:1", 7);
    rig_wait(5000);
    assert_trace("at 1m1s stop a:0, exit 7");
    assert_int_equal(rig_pool("a")->slots.items[0]->last_exit.reason, REASON_GANG);
}

TEST(the_report_has_every_failed_rank_in_order)
{
    train(POOLS(POOL("a", GANG)));
    rig_exit("a:1", 7);
    rig_wait(500);
    rig_exit("a:0", 1);
    assert_noted("rank 1: a:1 exited with code 7; its last stderr:\n    a:1 says goodbye\n"
                 "  rank 0: a:0 exited with code 1; its last stderr:\n    a:0 says goodbye");
}

TEST(a_frozen_rank_restarts_all_once_the_last_has_gone)
{
    train(POOLS(POOL("a", GANG ", 'max_restarts': 1, 'health': 'watchdog'")));
    rig_tell("a:0", EVENT_HEALTHY);
    rig_tree("a:1")->deaf = true;
    rig_wait(40000);
    assert_trace("at 1m1s stop a:1, at 1m2s stop a:0, at 1m31s kill a:1, launch a:0, launch a:1");
    rig_exit("a:0", 2);
    rig_wait(1000);
    assert_trace("at 1m41s stop a:1, exit 2");
}

TEST(a_finished_rank_is_part_of_the_next_generation)
{
    train(POOLS(POOL("a", GANG ", 'max_restarts': 1")));
    rig_exit("a:0", 0);
    rig_exit("a:1", 1);
    assert_trace("launch a:0, launch a:1");
}

TEST(a_signal_that_cuts_it_short_is_no_success)
{
    train(POOLS(POOL("a", GANG)));
    rig_event((Event){.kind = EVENT_SHUT_DOWN, .signal = SIGINT});
    assert_trace("stop a:0, stop a:1, exit 130");
}

TEST(ranks_are_named_only_for_signals)
{
    train(POOLS(POOL("a", GANG)));
    rig_command(TASK_STOP, "a:0", 0);
    rig_command(TASK_RESTART, "a:0", 0);
    rig_command(TASK_SIGNAL, "a:0", SIGHUP);
    assert_trace("answer 2, answer 2, signal a:0 HUP, answer 0");
}

TEST(it_scales_as_one_and_all_ranks_agree_on_the_restart_count)
{
    train(POOLS(POOL("a", GANG ", 'max_restarts': 1")));
    rig_exit("a:0", 1);
    rig_exit("a:1", 1);
    rig_forget();
    rig_command(TASK_SCALE, "a", 3);
    rig_wait(1000);
    assert_trace("stop a:0, stop a:1, launch a:0, launch a:1, launch a:2, at 1m1s answer 0");
    assert_int_equal(rig_pool("a")->slots.items[2]->restarts, 1);
}

TEST(it_ages_as_one)
{
    train(POOLS(POOL("a", GANG ", 'max_age': '2m'")));
    rig_wait(90000);
    assert_trace("at 2m stop a:0, stop a:1, launch a:0, launch a:1");
}

TEST(a_bad_release_brings_the_old_gang_back)
{
    train(POOLS(POOL("a", GANG)));
    rig_reload(POOLS(POOL_V2("a", GANG)));
    rig_exit("a:1/v2", 1);
    rig_wait(1000);
    assert_trace("stop a:0, stop a:1, launch a:0/v2, launch a:1/v2, stop a:0/v2, "
                 "launch a:0, launch a:1, at 1m1s answer 1");
}

TEST(a_pool_that_becomes_a_gang_starts_whole)
{
    train(POOLS(POOL("a", "'workers': 2")));
    rig_command(TASK_STOP, "a:0", 0);
    rig_reload(POOLS(POOL("a", GANG)));
    rig_command(TASK_STOP, "a:1", 0);
    assert_trace("stop a:0, answer 0, stop a:1, launch a:0, launch a:1, answer 2");
}

TEST(a_stuck_rank_holds_up_the_next_generation_but_no_command)
{
    train(POOLS(POOL("a", GANG ", 'max_restarts': 1")));
    rig_tree("a:1")->stuck = true;
    rig_exit("a:1", 1);
    rig_wait(10000);
    rig_command(TASK_START, "a", 0);
    assert_trace("at 1m1s stop a:0, at 1m10s answer 1");
    rig_tree("a:1")->stuck = false;
    rig_settle();
    assert_trace("launch a:0, launch a:1");
}

TEST(a_shutdown_in_a_rollout_keeps_the_ranks_that_are_being_added)
{
    train(POOLS(POOL("a", GANG)));
    rig_command(TASK_SCALE, "a", 3);
    rig_tree("a:0")->deaf = true;
    rig_end_tree(rig_tree("a:2"), (ProcessEnd){.code = 1});
    rig_event((Event){.kind = EVENT_SHUT_DOWN, .signal = SIGTERM});
    rig_wait(30000);
    assert_noted("rank 2: a:2 exited with code 1");
    assert_true(rig.exited);
}

TEST(preemption_spends_no_budget_and_ends_when_the_check_clears)
{
    train(POOLS(POOL("a", GANG CHECKED)));
    rig_tree("a:0")->deaf = rig_tree("a:1")->deaf = true;
    preempt(true);
    rig_exit("a:0", 0);
    rig_wait(180000);
    assert_trace("stop a:0 USR1, stop a:1 USR1, at 3m kill a:1");
    assert_states("a", "waiting waiting");
    preempt(false);
    assert_trace("at 4m launch a:0, launch a:1");
    assert_int_equal(rig_pool("a")->slots.items[0]->last_exit.reason, REASON_PREEMPTED);
}

TEST(across_nodes_a_failure_ends_drover)
{
    rig.nodes = 2;
    train(POOLS(POOL("a", GANG ", 'max_restarts': 5")));
    rig_command(TASK_SCALE, "a", 3);
    rig_exit("a:0", 6);
    rig_wait(1000);
    assert_trace("answer 2, at 1m1s stop a:1, exit 6");
}

TEST(across_nodes_a_stuck_rank_ends_drover)
{
    rig.nodes = 2;
    train(POOLS(POOL("a", GANG)));
    rig_tree("a:1")->stuck = true;
    rig_exit("a:0", 1);
    rig_wait(60000);
    assert_trace("at 1m1s stop a:1, at 1m31s kill a:1, at 1m36s exit 1");
}

TEST(across_nodes_preemption_is_75_even_if_the_check_clears)
{
    rig.nodes = 2;
    train(POOLS(POOL("a", GANG CHECKED)));
    rig_tree("a:0")->deaf = true;
    preempt(true);
    preempt(false);
    rig_exit("a:0", 0);
    assert_trace("stop a:0 USR1, stop a:1 USR1, exit 75");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(all_exiting_0_is_success),
        RIG_TEST(the_others_get_a_second_and_are_then_stopped),
        RIG_TEST(the_report_has_every_failed_rank_in_order),
        RIG_TEST(a_frozen_rank_restarts_all_once_the_last_has_gone),
        RIG_TEST(a_finished_rank_is_part_of_the_next_generation),
        RIG_TEST(a_signal_that_cuts_it_short_is_no_success),
        RIG_TEST(ranks_are_named_only_for_signals),
        RIG_TEST(it_scales_as_one_and_all_ranks_agree_on_the_restart_count),
        RIG_TEST(it_ages_as_one),
        RIG_TEST(a_bad_release_brings_the_old_gang_back),
        RIG_TEST(a_pool_that_becomes_a_gang_starts_whole),
        RIG_TEST(a_stuck_rank_holds_up_the_next_generation_but_no_command),
        RIG_TEST(a_shutdown_in_a_rollout_keeps_the_ranks_that_are_being_added),
        RIG_TEST(preemption_spends_no_budget_and_ends_when_the_check_clears),
        RIG_TEST(across_nodes_a_failure_ends_drover),
        RIG_TEST(across_nodes_a_stuck_rank_ends_drover),
        RIG_TEST(across_nodes_preemption_is_75_even_if_the_check_clears),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
