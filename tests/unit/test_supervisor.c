/* Restarts, stops, deadlines and the order of starts, on a virtual clock. */
#include "rig.h"

#include <errno.h>
#include <signal.h>

static void shut_down(void)
{
    rig_event((Event){.kind = EVENT_SHUT_DOWN, .signal = SIGTERM});
}

static void hold_back(const char *name, bool held)
{
    rig_event((Event){EVENT_HELD_BACK, rig_tree(name)->worker, .flag = held});
}

static const Slot *first_slot(const char *pool)
{
    return rig_pool(pool)->slots.items[0];
}

TEST(delays_double_up_to_the_cap_and_reset_once_stable)
{
    rig_run(POOLS(POOL("a", "'workers': 1")));
    for (Millis delay = 100; delay < 200000; delay *= 2) {
        rig_exit("a:0", 1);
        assert_states("a", "backoff");
        assert_int_equal(supervisor_deadline(rig.supervisor) - rig.now,
                         delay < 30000 ? delay : 30000);
        rig_wait(supervisor_deadline(rig.supervisor) - rig.now);
    }
    rig_wait(11000);
    assert_int_equal(supervisor_deadline(rig.supervisor), NEVER);
    rig_exit("a:0", 1);
    assert_states("a", "starting");
    rig_exit("a:0", 1);
    assert_int_equal(supervisor_deadline(rig.supervisor) - rig.now, 100);
    assert_int_equal(first_slot("a")->restarts, 12);
}

TEST(stable_after_counts_from_ready)
{
    rig_run(POOLS(POOL("a", "'workers': 1, 'backoff': [1, 5]")));
    rig_wait(10999);
    rig_exit("a:0", 1);
    assert_states("a", "backoff");
}

TEST(a_pool_that_keeps_failing_gives_run_its_status)
{
    rig_run_flags("-n 1 --gpus 0");
    for (int run = 0; run < 4; run++) {
        rig_exit("main:0", 7);
        rig_wait(1000);
    }
    assert_trace("launch main:0, at 100ms launch main:0, at 1.2s launch main:0, "
                 "at 2.4s launch main:0, at 3s exit 7");
    assert_noted("giving up after 3 restarts");
}

TEST(the_first_to_give_up_decides_the_status)
{
    rig_run(POOLS(POOL("a", "'workers': 3, 'restart': 'never'")));
    rig_forget();
    rig_end_tree(rig_tree("a:2"), (ProcessEnd){.signal = SIGSEGV});
    rig_settle();
    rig_exit("a:0", 5);
    assert_trace("");
    rig_exit("a:1", 0);
    assert_trace("exit 139");
}

TEST(a_missing_program_is_127)
{
    rig_run(POOLS(POOL("a", "'workers': 1, 'restart': 'never'")));
    rig_end_tree(rig_tree("a:0"), (ProcessEnd){.failed_at = STAGE_EXEC, .cause = ENOENT});
    rig_settle();
    assert_trace("launch a:0, exit 127");
    assert_int_equal(first_slot("a")->last_exit.reason, REASON_SPAWN);
}

TEST(an_exit_that_drover_asked_for_is_never_finished)
{
    rig_run(POOLS(POOL("a", "'workers': 1, 'restart': 'never', 'ready': 'notify'")));
    rig_tree("a:0")->deaf = true;
    rig_wait(600000);
    rig_exit("a:0", 0);
    assert_trace("launch a:0, at 10m stop a:0, exit 1");
    assert_int_equal(first_slot("a")->last_exit.reason, REASON_START_TIMEOUT);
}

TEST(clean_exits_spend_no_budget)
{
    rig_run(POOLS(POOL("a", "'workers': 1, 'restart': 'always', 'max_restarts': 0")));
    rig_exit("a:0", 0);
    rig_wait(100);
    rig_exit("a:0", 3);
    assert_trace("launch a:0, at 100ms launch a:0, exit 3");
}

TEST(a_worker_stopped_by_hand_keeps_run_alive)
{
    rig_run(POOLS(POOL("a", "'workers': 2")));
    rig_command(TASK_STOP, "a:1", 0);
    rig_exit("a:0", 0);
    assert_trace("launch a:0, launch a:1, stop a:1, answer 0");
    assert_false(supervisor_is_healthy(rig.supervisor));
    rig_command(TASK_START, "a:1", 0);
    rig_wait(1000);
    assert_true(supervisor_is_healthy(rig.supervisor));
    assert_int_equal(rig_pool("a")->slots.items[1]->restarts, 0);
    rig_exit("a:1", 0);
    assert_trace("launch a:1, at 1s answer 0, exit 0");
}

TEST(a_start_that_fails_says_why)
{
    rig_run(POOLS(POOL("a", "'workers': 1")));
    rig_command(TASK_STOP, "a", 0);
    rig_command(TASK_START, "a", 0);
    rig_exit("a:0", 4);
    assert_trace("launch a:0, stop a:0, answer 0, launch a:0, answer 1");
    assert_answered("a:0 exited with code 4; its last stderr:\n    a:0 says goodbye");
}

TEST(commands_name_what_exists)
{
    rig_run(POOLS(POOL("a", "'workers': 2")));
    rig_forget();
    rig_command(TASK_STOP, "b", 0);
    rig_command(TASK_RESTART, "a:2", 0);
    rig_command(TASK_SIGNAL, "a:1", SIGUSR2);
    assert_trace("answer 2, answer 2, signal a:1 USR2, answer 0");
    assert_answered("there is no pool \"b\"; the pools are a");
}

TEST(pools_start_after_and_stop_before_those_they_name)
{
    rig_run(POOLS(POOL("app", "'workers': 1, 'after': ['db']") POOL("db", "'workers': 1")));
    rig_wait(2000);
    assert_trace("launch db:0, at 1s launch app:0");
    rig_tree("app:0")->deaf = true;
    shut_down();
    rig_wait(60000);
    assert_trace("at 2s stop app:0, at 32s kill app:0, stop db:0, exit 0");
}

TEST(a_second_interrupt_kills)
{
    rig_run(POOLS(POOL("app", "'workers': 1, 'after': ['db']") POOL("db", "'workers': 1")));
    rig_wait(2000);
    rig_tree("app:0")->deaf = true;
    shut_down();
    rig_forget();
    rig_event((Event){.kind = EVENT_KILL_ALL});
    assert_trace("kill app:0, kill db:0, exit 0");
}

TEST(waiting_pools_fall_with_one_that_gives_up)
{
    rig_run(POOLS(POOL("a", "'workers': 1, 'after': ['b']") POOL(
        "b", "'workers': 1, 'after': ['c']") POOL("c", "'workers': 1, 'restart': 'never'")));
    rig_exit("c:0", 9);
    assert_trace("launch c:0, exit 9");
    assert_states("a", "failed");
}

TEST(workers_take_turns_on_a_shared_card)
{
    rig_run(POOLS(POOL("a", "'workers_per_gpu': 2, 'ready': 'notify'")));
    assert_trace("launch a:0, launch a:2");
    rig_tell("a:2", EVENT_READY);
    assert_trace("launch a:3");
    rig_exit("a:0", 1);
    rig_wait(1000);
    assert_trace("launch a:1");
    assert_states("a", "waiting starting ready starting");
}

TEST(only_the_sick_worker_restarts)
{
    rig_run(POOLS(POOL("a", "'workers': 2, 'health': 'watchdog', 'health_timeout': 20")));
    rig_forget();
    rig_wait(15000);
    rig_tell("a:1", EVENT_HEALTHY);
    rig_wait(10000);
    rig_tell("a:1", EVENT_OVER_LIMIT);
    assert_trace("at 21s stop a:0, launch a:0, at 25s kill a:1, launch a:1");
    assert_int_equal(first_slot("a")->last_exit.reason, REASON_HEALTH);
    assert_int_equal(rig_pool("a")->slots.items[1]->last_exit.reason, REASON_MEMORY_LIMIT);
}

TEST(deadlines_pause_while_output_is_held_back)
{
    rig_run(POOLS(POOL("a", "'workers': 1, 'ready': 'notify', 'start_timeout': 5, "
                            "'health': 'watchdog', 'health_timeout': 10, 'restart': 'never'")));
    rig_wait(4000);
    hold_back("a:0", true);
    rig_wait(16000);
    rig_tell("a:0", EVENT_READY);
    rig_wait(20000);
    hold_back("a:0", false);
    rig_wait(20000);
    assert_trace("launch a:0, at 50s stop a:0, exit 143");
}

TEST(a_deadline_paused_when_it_was_due_is_not_lost)
{
    rig_run(POOLS(POOL("a", "'workers': 1, 'ready': 'notify', 'start_timeout': 5")));
    rig.now = 5100;
    hold_back("a:0", true);
    hold_back("a:0", false);
    assert_trace("launch a:0, at 5.1s stop a:0");
}

TEST(a_stuck_worker_keeps_its_card_and_commands_are_answered)
{
    rig_run(POOLS(POOL("a", "'workers': 2, 'gpus': 1") POOL("b", "'workers': 0, 'gpus': 1")));
    rig_forget();
    rig_tree("a:1")->stuck = true;
    rig_command(TASK_SCALE, "a", 1);
    rig_wait(40000);
    assert_trace("stop a:1, at 30s kill a:1, at 35s answer 1");
    assert_states("a", "ready stuck");
    assert_false(supervisor_is_healthy(rig.supervisor));
    rig_command(TASK_SCALE, "b", 1);
    assert_trace("at 40s answer 1");
    assert_answered("b:0 waits for GPU 1, but a worker is stuck");
    rig_tree("a:1")->stuck = false;
    rig_settle();
    assert_states("a", "ready");
    rig_command(TASK_SCALE, "b", 1);
    assert_trace("launch b:0");
}

TEST(a_stuck_worker_does_not_keep_drover_from_ending)
{
    rig_run(POOLS(POOL("a", "'workers': 1")));
    rig_tree("a:0")->stuck = true;
    rig_exit("a:0", 1);
    rig_wait(10000);
    rig_command(TASK_START, "a", 0);
    rig_command(TASK_STOP, "a", 0);
    shut_down();
    assert_trace("launch a:0, at 10s answer 1, answer 1, exit 1");
}

TEST(a_waiting_pool_starts_at_a_later_look_and_a_failed_look_kills_nothing)
{
    rig_use_machine("{'cpus': 8, 'gpus': 1}");
    rig_run(POOLS(POOL("a", "'workers': 1, 'gpus': 1") POOL("b", "'workers': 1, 'gpus': 1")));
    assert_states("b", "waiting");
    rig_use_machine("{'cpus': 8}");
    rig.machine->driver = DRIVER_FAILED;
    rig.machine->driver_error = "it is lost";
    rig_wait(31000);
    rig_exit("a:0", 1);
    assert_trace("launch a:0, at 31s launch a:0");
    rig_use_machine("{'cpus': 8, 'gpus': 2}");
    rig_wait(60000);
    assert_trace("at 1m launch b:0");
    assert_int_equal(supervisor_deadline(rig.supervisor), NEVER);
}

static void run_before_the_driver(void)
{
    rig_use_machine("{'cpus': 8}");
    rig.machine->driver = DRIVER_NOT_READY;
    rig.machine->driver_error = "it is not ready";
    rig_run_flags("-n 1");
    assert_states("main", "waiting");
}

TEST(one_pool_waits_for_a_late_driver)
{
    run_before_the_driver();
    rig_wait(20500);
    rig_use_machine("{'cpus': 8, 'gpus': 1}");
    rig_wait(500);
    assert_trace("at 21s launch main:0");
    assert_int_equal(rig_tree("main:0")->plan->gpus.count, 1);
}

TEST(one_pool_waits_a_minute_at_most)
{
    run_before_the_driver();
    rig_wait(100000);
    assert_trace("at 1m exit 3");
    assert_noted("it is not ready");
}

TEST(one_pool_that_does_not_fit_is_refused)
{
    rig_run_flags("-n 3 --gpus 1");
    assert_trace("exit 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(delays_double_up_to_the_cap_and_reset_once_stable),
        RIG_TEST(stable_after_counts_from_ready),
        RIG_TEST(a_pool_that_keeps_failing_gives_run_its_status),
        RIG_TEST(the_first_to_give_up_decides_the_status),
        RIG_TEST(a_missing_program_is_127),
        RIG_TEST(an_exit_that_drover_asked_for_is_never_finished),
        RIG_TEST(clean_exits_spend_no_budget),
        RIG_TEST(a_worker_stopped_by_hand_keeps_run_alive),
        RIG_TEST(a_start_that_fails_says_why),
        RIG_TEST(commands_name_what_exists),
        RIG_TEST(pools_start_after_and_stop_before_those_they_name),
        RIG_TEST(a_second_interrupt_kills),
        RIG_TEST(waiting_pools_fall_with_one_that_gives_up),
        RIG_TEST(workers_take_turns_on_a_shared_card),
        RIG_TEST(only_the_sick_worker_restarts),
        RIG_TEST(deadlines_pause_while_output_is_held_back),
        RIG_TEST(a_deadline_paused_when_it_was_due_is_not_lost),
        RIG_TEST(a_stuck_worker_keeps_its_card_and_commands_are_answered),
        RIG_TEST(a_stuck_worker_does_not_keep_drover_from_ending),
        RIG_TEST(a_waiting_pool_starts_at_a_later_look_and_a_failed_look_kills_nothing),
        RIG_TEST(one_pool_waits_for_a_late_driver),
        RIG_TEST(one_pool_waits_a_minute_at_most),
        RIG_TEST(one_pool_that_does_not_fit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
