#include "unit.h"

#include <string.h>

#include "drover/base/text.h"
#include "planner/gangs.h"
#include "planner/rendezvous.h"

#define KEYS(...) ((PoolConfig){.gang = true, __VA_ARGS__})
#define NO_KEYS KEYS(.node_rank = CONFIG_UNSTATED)
#define SLURM "SLURM_STEP_NUM_NODES=4 SLURM_NODEID=2 SLURM_STEP_NODELIST=n[01-04] "
#define PET "PET_NNODES=3 PET_NODE_RANK=1 PET_MASTER_ADDR=head PET_MASTER_PORT=23456 "

/* The outcome is "RANK/NODES ADDRESS:PORT", or the error. */
static void assert_outcome(PoolConfig pool, const char *variables, const char *expected)
{
    AUTO_ARENA Arena *arena = arena_new();
    char *entries[16] = {0}, *rest = arena_copy_string(arena, variables);
    for (int at = 0; rest; at++)
        entries[at] = strsep(&rest, " ");
    Rendezvous place;
    Error error;
    if (rendezvous_resolve(arena, &pool, environment_from_entries(arena, entries), &place,
                           &error)) {
        assert_string_equal(arena_format(arena, "%d/%d %s:%d", place.node_rank, place.nodes,
                                         place.master_addr, place.master_port),
                            expected);
    } else {
        assert_int_equal(error.status, STATUS_USAGE);
        assert_contains(error.message, expected);
    }
}

TEST(keys_come_before_kubeflow_and_that_before_slurm)
{
    assert_outcome(NO_KEYS, SLURM, "2/4 n01:29500");
    assert_outcome(NO_KEYS, SLURM PET, "1/3 head:23456");
    assert_outcome(KEYS(.nodes = 2, .node_rank = 0, .master_addr = "m", .master_port = 7),
                   SLURM PET, "0/2 m:7");
    assert_outcome(NO_KEYS, SLURM "PET_NNODES= JOB_COMPLETION_INDEX=3", "2/4 n01:29500");
    assert_outcome(NO_KEYS, "PET_NNODES=4:4 PET_MASTER_ADDR=m JOB_COMPLETION_INDEX=3",
                   "3/4 m:29500");
}

TEST(one_node_meets_on_loopback)
{
    assert_outcome(NO_KEYS, "", "0/1 127.0.0.1:0");
    assert_outcome(NO_KEYS, "JOB_COMPLETION_INDEX=5 SLURM_NODEID=1", "0/1 127.0.0.1:0");
    assert_outcome(NO_KEYS, "SLURM_STEP_NUM_NODES=1 SLURM_STEP_NODELIST=n1", "0/1 127.0.0.1:0");
    assert_outcome(KEYS(.nodes = 1, .node_rank = CONFIG_UNSTATED), SLURM PET, "0/1 127.0.0.1:0");
}

TEST(what_is_missing_or_inconsistent_is_named)
{
    assert_outcome(NO_KEYS, "PET_NNODES=2 PET_MASTER_ADDR=m", "state `node_rank`");
    assert_outcome(NO_KEYS, "PET_NNODES=2 PET_NODE_RANK=0", "state `master_addr`");
    assert_outcome(NO_KEYS, "PET_NODE_RANK=1", "state `nodes`");
    assert_outcome(NO_KEYS, SLURM "PET_NNODES=2", "SLURM_NODEID is 2, but PET_NNODES is 2");
    assert_outcome(KEYS(.nodes = 1, .node_rank = 1), "", "node_rank is 1, but nodes is 1");
    assert_outcome(NO_KEYS, "PET_NNODES=1:4", "PET_NNODES: \"1:4\" is a range");
    assert_outcome(NO_KEYS, "PET_NNODES=two", "PET_NNODES: ");
    assert_outcome(NO_KEYS, SLURM "PET_MASTER_PORT=70000", "PET_MASTER_PORT: ");
    assert_outcome(NO_KEYS, SLURM "SLURM_STEP_NUM_TASKS=8", "--ntasks-per-node=1");
    assert_outcome(NO_KEYS, "SLURM_STEP_NODELIST=n[1- " SLURM, "SLURM_STEP_NODELIST: ");
}

TEST(the_first_host_keeps_its_zeros_and_suffix)
{
    static const char *const cases[][2] = {
        {"n1", "n1"},
        {"a,b", "a"},
        {"n[01-04]", "n01"},
        {"n[7,9-12],m[1-2]", "n7"},
        {"login,n[1-2]", "login"},
        {"r[2-3]n[008-016]-ib.example", "r2n008-ib.example"},
    };
    AUTO_ARENA Arena *arena = arena_new();
    for (size_t at = 0; at < COUNT_OF(cases); at++)
        assert_string_equal(rendezvous_first_host(arena, cases[at][0]), cases[at][1]);
    static const char *const malformed[] = {"",     ",a",    "n[",     "n[]", "n[1",      "n[1-]",
                                            "n[a]", "n[1,]", "n[[1]]", "n]",  "n[1-2-3]", "a b"};
    for (size_t at = 0; at < COUNT_OF(malformed); at++)
        assert_null(rendezvous_first_host(arena, malformed[at]));
}

TEST(any_host_list_gives_a_plain_name_or_none)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        AUTO_ARENA Arena *arena = arena_new();
        char list[12] = {0};
        for (int at = random_below(&seed, sizeof list); at-- > 0;)
            list[at] = "n01[],-"[random_below(&seed, 7)];
        const char *host = rendezvous_first_host(arena, list);
        assert_true(!host || (*host && !strpbrk(host, "[],")));
    }
}

TEST(a_gang_keeps_its_port_and_run_id)
{
    AUTO_ARENA Arena *arena = arena_new();
    Gangs gangs = {.arena = arena};
    Rendezvous first = {0}, other = {0}, again = {0}, stated = {.master_port = 7};
    Error error;
    assert_true(gangs_complete(&gangs, "train", &first, &error));
    assert_true(gangs_complete(&gangs, "tune", &other, &error));
    assert_true(gangs_complete(&gangs, "train", &stated, &error));
    assert_true(gangs_complete(&gangs, "train", &again, &error));
    assert_int_equal(stated.master_port, 7);
    assert_int_equal(again.master_port, first.master_port);
    assert_string_equal(again.run_id, first.run_id);
    assert_int_not_equal(other.master_port, first.master_port);
    assert_string_not_equal(other.run_id, first.run_id);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_come_before_kubeflow_and_that_before_slurm),
        cmocka_unit_test(one_node_meets_on_loopback),
        cmocka_unit_test(what_is_missing_or_inconsistent_is_named),
        cmocka_unit_test(the_first_host_keeps_its_zeros_and_suffix),
        cmocka_unit_test(any_host_list_gives_a_plain_name_or_none),
        cmocka_unit_test(a_gang_keeps_its_port_and_run_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
