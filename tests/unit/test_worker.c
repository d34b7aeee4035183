/* Every cell of a worker's state table. */
#include "rig.h"

#include "supervise/core.h"

static const char *const input_names[INPUT_COUNT] = {
    [INPUT_STARTED] = "started",   [INPUT_READY] = "ready", [INPUT_HEALTHY] = "healthy",
    [INPUT_OVER_LIMIT] = "hogs",   [INPUT_ENDED] = "ended", [INPUT_GONE] = "gone",
    [INPUT_DEADLINE] = "deadline", [INPUT_START] = "start", [INPUT_ADMIT] = "admit",
    [INPUT_STOP] = "stop",         [INPUT_KILL] = "kill",
};

/* What changes: the state, the pid, what is ordered and the deadline. NULL: nothing at all. */
static const char *const outcomes[WORKER_STATE_COUNT][INPUT_COUNT] = {
    [WORKER_WAITING] =
        {[INPUT_ADMIT] = "starting launch 10m", [INPUT_STOP] = "stopped", [INPUT_KILL] = "stopped"},
    [WORKER_STARTING] = {[INPUT_STARTED] = "pid=77",
                         [INPUT_READY] = "ready 1m",
                         [INPUT_DEADLINE] = "stopping stop 30s",
                         [INPUT_STOP] = "stopping stop 30s",
                         [INPUT_KILL] = "stopping kill 5s",
                         [INPUT_OVER_LIMIT] = "stopping kill 5s",
                         [INPUT_ENDED] = "stopping pid=0 5s"},
    [WORKER_READY] = {[INPUT_STARTED] = "pid=77",
                      [INPUT_HEALTHY] = "1m",
                      [INPUT_DEADLINE] = "stopping stop 30s",
                      [INPUT_STOP] = "stopping stop 30s",
                      [INPUT_KILL] = "stopping kill 5s",
                      [INPUT_OVER_LIMIT] = "stopping kill 5s",
                      [INPUT_ENDED] = "stopping pid=0 5s"},
    [WORKER_STOPPING] = {[INPUT_STARTED] = "pid=77",
                         [INPUT_DEADLINE] = "kill 5s",
                         [INPUT_KILL] = "kill 5s",
                         [INPUT_OVER_LIMIT] = "kill 5s",
                         [INPUT_ENDED] = "pid=0",
                         [INPUT_GONE] = "stopped off"},
    [WORKER_BACKOFF] = {[INPUT_START] = "waiting off",
                        [INPUT_DEADLINE] = "waiting off",
                        [INPUT_STOP] = "stopped off",
                        [INPUT_KILL] = "stopped off"},
    [WORKER_STOPPED] = {[INPUT_START] = "waiting"},
    [WORKER_FINISHED] = {[INPUT_START] = "waiting"},
    [WORKER_FAILED] = {[INPUT_START] = "waiting"},
};

/* Pool b keeps the daemon from ending. */
static Worker *worker_in(WorkerState state)
{
    rig_run(POOLS(POOL("a", "'workers': 1, 'ready': 'notify', 'health': 'watchdog', "
                            "'max_restarts': 1") POOL("b", "'workers': 1")));
    rig_tree("a:0")->deaf = state == WORKER_STOPPING;
    if (state == WORKER_WAITING)
        rig_event((Event){.kind = EVENT_PREEMPTED, .text = "a", .flag = true});
    else if (state == WORKER_READY)
        rig_tell("a:0", EVENT_READY);
    else if (state == WORKER_STOPPING || state == WORKER_STOPPED)
        rig_command(TASK_STOP, "a", 0);
    else if (state != WORKER_STARTING)
        rig_exit("a:0", state != WORKER_FINISHED);
    if (state == WORKER_FAILED) {
        rig_wait(100);
        rig_exit("a:0", 1);
    }
    rig_wait(1);
    rig_event((Event){.kind = EVENT_TIME});
    Worker *worker = rig_pool("a")->slots.items[0]->worker;
    assert_int_equal(worker->state, state);
    return worker;
}

static Millis deadline_of(const Worker *worker)
{
    return worker->timer.position ? worker->timer.at : NEVER;
}

static void describe_change(const Worker *before, const Worker *after, Text *out)
{
    static const char *const orders[ACTION_KIND_COUNT] = {
        [ACTION_LAUNCH] = " launch", [ACTION_STOP] = " stop", [ACTION_KILL] = " kill"};
    if (after->state != before->state)
        text_format(out, " %s", worker_state_name(after->state));
    if (after->pid != before->pid)
        text_format(out, " pid=%d", after->pid);
    LIST_EACH(action, rig.supervisor->actions)
        text_add(out, orders[action->kind] ? orders[action->kind] : "");
    if (deadline_of(after) != deadline_of(before))
        text_format(out, " %s",
                    after->timer.position ? quantity_time(after->timer.at - rig.now).text : "off");
}

static void visit(WorkerState state, Input input)
{
    rig_open(NULL);
    Worker *worker = worker_in(state), before = *worker;
    /* A worker that is still wanted is only ever stopped by a preemption. */
    worker->slot->stopped_by_hand |= input == INPUT_STOP;
    worker_input(worker, input, &(Event){.pid = 77, .end.code = 1});
    const char *outcome = outcomes[state][input];
    AUTO_TEXT Text found = {0};
    text_format(&found, "%s, %s:", worker_state_name(state), input_names[input]);
    AUTO_FREE char *expected =
        memory_format("%s%s%s", found.bytes, outcome ? " " : "", outcome ? outcome : "");
    describe_change(&before, worker, &found);
    assert_string_equal(found.bytes, expected);
    assert_true(outcome || rig.supervisor->actions.count == 0);
    rig_close(NULL);
}

TEST(every_cell_has_its_outcome)
{
    for (WorkerState each = 0; each < WORKER_STATE_COUNT; each++)
        for (Input input = 0; input < INPUT_COUNT; input++)
            visit(each, input);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_cell_has_its_outcome)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
