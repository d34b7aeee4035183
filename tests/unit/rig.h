/*
 * Stands where the daemon stands around the supervision core: real configs and plans, a made-up
 * machine, a virtual clock, and processes that exist only in a list.
 */
#pragma once

#include "drover/supervise/supervisor.h"
#include "unit.h"

/* In the JSON that the rig takes, ' stands for ". */
#define POOL(name, keys) "'" name "': {'command': ['v1'], " keys "},"
#define POOL_V2(name, keys) "'" name "': {'command': ['v2'], " keys "},"
#define POOLS(pools) "{'pools': {" pools "}}"

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_open, rig_close)

/* A worker's processes, from ACTION_LAUNCH to EVENT_GONE. */
typedef struct {
    Worker *worker;
    const WorkerPlan *plan; /* as it was launched */
    int pid;
    int signal; /* the last that it was told to stop with, or 0 */
    bool started, ended, held_back;
    bool deaf;  /* only KILL ends it */
    bool stuck; /* nothing does */
} FakeTree;

typedef struct {
    Supervisor *supervisor;
    Millis now;
    LIST(FakeTree *) trees; /* oldest first */
    Machine *machine;
    const Config *file; /* what a reload finds; NULL: a broken file */
    int nodes;          /* of every gang */
    bool plan_due, exited;
    TaskKind plan_for;
    int last_pid;
    ClientId last_client;
    /* Sees each action before it is carried out. By default it writes these four. */
    void (*observe)(const Action *action);
    Text trace, answers, notes;
    Millis traced_at;
} Rig;

extern Rig rig;

/* cmocka's setup and teardown. The machine has 8 CPUs, 64G and 2 cards. */
int rig_open(void **state);
int rig_close(void **state);
void rig_use_machine(const char *json);
/* The caller releases the config's arena. */
const Config *rig_load(const char *json);
/* Retains the config, which may be NULL. */
void rig_use_file(const Config *config);

/* These do one thing each, and leave the rest to the caller. */
void rig_send(Event event);
void rig_plan(void);
/* "Not preempted", for a pool whose preempt_check has not answered yet. False if there is none. */
bool rig_answer_first_check(void);
void rig_start_tree(FakeTree *tree);
void rig_end_tree(FakeTree *tree, ProcessEnd end);
void rig_remove_tree(FakeTree *tree);

/* Those below go on until no plan is due, all trees have started and all that obey have stopped. */
void rig_settle(void);
void rig_event(Event event);
void rig_run(const char *json);
/* `drover run FLAGS -- v1`. */
void rig_run_flags(const char *flags);
void rig_reload(const char *json);
void rig_command(TaskKind kind, const char *target, int number);
void rig_wait(Millis time);
/* Trees are named as in the trace: "a:0", or "a:0/v2" for another command than v1. */
FakeTree *rig_tree(const char *name);
void rig_tell(const char *name, EventKind kind);
/* Its last stderr is "NAME says goodbye". */
void rig_exit(const char *name, int code);

/* What was done since the last look, as in "launch a:0, at 1.5s stop a:0, answer 0". */
#define assert_trace(expected)                                  \
    do {                                                        \
        assert_string_equal(text_string(&rig.trace), expected); \
        rig_forget();                                           \
    } while (0)
void rig_forget(void);

/* The states of a pool's slots, as in "ready backoff". Valid until the next call. */
const char *rig_states(const char *name);
Pool *rig_pool(const char *name);
#define assert_states(pool, expected) assert_string_equal(rig_states(pool), expected)
#define assert_answered(part) assert_contains(text_string(&rig.answers), part)
#define assert_noted(part) assert_contains(text_string(&rig.notes), part)
