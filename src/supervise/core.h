/*
 * Inside the core. An event changes one worker or one wish; then everything settles: pools admit
 * who may start, gangs, the rollout and waiting commands move on, until nothing changes any more.
 */
#pragma once

#include <sys/param.h>
#include <utlist.h>

#include "drover/supervise/supervisor.h"

#define CONTAINER_OF(pointer, Type, member) ((Type *)((char *)(pointer)-offsetof(Type, member)))

typedef enum {
    CHANGE_ADD,
    CHANGE_REPLACE,
    CHANGE_REMOVE,
    CHANGE_RESTORE, /* on the way back: a worker that was taken away starts again */
    CHANGE_REVERT,  /* on the way back: the previous worker gets its slot back */
} ChangeKind;

/* One slot's step in a rollout. */
typedef struct {
    ChangeKind kind;
    Pool *pool;
    int index;
    int wave;               /* changes of one wave follow each other and begin together */
    const WorkerPlan *plan; /* to add or replace with */
} Change;

typedef struct {
    Arena *arena;
    ClaimList claims;
} Capacity;

typedef LIST(Change) ChangeList;

typedef enum { WAVE_DUE, WAVE_PROVING, WAVE_LEAVING } WaveStage;

typedef struct {
    bool active;
    Arena *arena;      /* holds the changes and their plans */
    const Plan *plan;  /* what holds if it succeeds; NULL if the definitions stay */
    Capacity capacity; /* likewise */
    ChangeList changes;
    int first, end, cursor; /* the wave, and how far its stage has come */
    WaveStage stage;
    uint64_t began_in; /* the wave's turn */
    Timer timer;
    char *failure; /* why it halts, or NULL */
    bool wants_stable;
    int left_finished; /* replaced workers whose work was done, and is not repeated */
    int untried;       /* new workers that could not be started yet */
    const Slot *stuck; /* one whose old worker would not go, or NULL */
    bool returning;    /* to the last good definitions */
} Rollout;

/* A `start` or `stop` that waits for its outcome. */
typedef struct Waiter {
    Task task;
    int cursor;
    uint64_t began_in;
    char *trouble; /* the first bad outcome, or NULL */
    struct Waiter *prev, *next;
} Waiter;

typedef struct Batch Batch;

struct Supervisor {
    Millis now;
    uint64_t turn;  /* counts events, to tell what came first */
    bool unsettled; /* something changed that may let something else move */
    LIST(Action) actions;
    Arena *texts; /* of the actions; NULL while there are none */
    LIST(Timer *) timers;

    const Plan *plan;
    Pool *pools;
    Capacity capacity;
    Ledger *ledger;  /* what the trees that exist hold */
    Ledger *loading; /* the cards on which a worker is starting */
    bool room_changed;

    LIST(Task) tasks; /* the first is under way if `task_begun` */
    bool task_begun;
    Rollout rollout;
    Waiter *waiters;
    Worker *aged; /* past their max_age, oldest first */
    Batch *batch; /* or NULL */
    Timer look_timer;
    bool look_due;
    Millis first_look_at;

    bool expects_gang; /* the first config has one */
    bool stopping, exited;
    int stop_signal; /* the signal that asked for the shutdown, or 0 */
    int exit_status; /* what the shutdown is to end with, if not 0 */
    char *exit_error;
};

/* actions.c */
void act(Supervisor *supervisor, Action action);
void act_on(Worker *worker, ActionKind kind, int number);
/* What lasts as long as the actions do. */
Arena *action_arena(Supervisor *supervisor);
const char *action_text(Supervisor *supervisor, const char *text);
void note(Supervisor *supervisor, const Pool *pool, int index, const char *format, ...)
    PRINTF_LIKE(4);
void answer(Supervisor *supervisor, ClientId client, int status, const char *text);

/* timer.c */
void timer_set(Supervisor *supervisor, Timer *timer, Millis at);
void timer_clear(Supervisor *supervisor, Timer *timer);
/* Clears and returns a timer that is due, or NULL. */
Timer *timer_take_due(Supervisor *supervisor);

/* worker.c */
typedef enum {
    INPUT_STARTED, /* these are the events of the same name */
    INPUT_READY,
    INPUT_HEALTHY,
    INPUT_OVER_LIMIT,
    INPUT_ENDED,
    INPUT_GONE,
    INPUT_DEADLINE,
    INPUT_START,
    INPUT_ADMIT,
    INPUT_STOP,
    INPUT_KILL,
    INPUT_COUNT,
} Input;

Worker *worker_new(Slot *slot, const WorkerPlan *plan);
void worker_free(Worker *worker);
void worker_set_plan(Worker *worker, const WorkerPlan *plan);
/* Runs the table's cell. `event` is NULL for inputs that are not events. */
void worker_input(Worker *worker, Input input, const Event *event);
/* The one way to change state. */
void worker_enter(Worker *worker, WorkerState state);
void worker_hold_back(Worker *worker, bool held);
/* Keeps `age_timer` in step with `aging_since` and the worker's plan. */
void worker_watch_age(Worker *worker);
void worker_come_of_age(Worker *worker);
bool worker_is_wanted(const Worker *worker);
/* Starts or stops it, as it is wanted or not. */
void worker_sync(Worker *worker);
/* Whether it has a tree that may yet go. */
bool worker_is_active(const Worker *worker);

static inline const PoolConfig *worker_config(const Worker *worker)
{
    return worker->plan->pool->config;
}

static inline Supervisor *worker_supervisor(const Worker *worker)
{
    return worker->slot->pool->supervisor;
}

/* restart.c */
typedef struct {
    WorkerState state; /* WORKER_BACKOFF, WORKER_FINISHED or WORKER_FAILED */
    Millis delay;
    int status;
    int failures, backoff_step; /* the slot's, from now on */
} Verdict;

bool worker_is_stable(const Worker *worker);
/* Decides what follows the run that has just ended, and records it. */
void restart_conclude(Worker *worker, const Event *gone);
Verdict restart_judge(const Worker *worker, bool stable);
void restart_apply(Worker *worker, Verdict verdict);
void verdict_describe(Verdict verdict, Text *out);
bool last_exit_is_clean(const LastExit *last);
void last_exit_free(LastExit *last);

/* describe.c */
/* "POOL:INDEX exited with code 1", and its last stderr below. */
void slot_describe_failure(const Slot *slot, Text *out);

/* admission.c */
typedef enum {
    OBSTACLE_NONE,
    OBSTACLE_SHUTDOWN,
    OBSTACLE_AFTER,
    OBSTACLE_UNCHECKED, /* a worker launched into a preemption would die of the signal */
    OBSTACLE_PREEMPTED,
    OBSTACLE_TREE, /* its predecessor, or its gang's last generation */
    OBSTACLE_ROOM,
    OBSTACLE_CARD, /* another worker is starting on it */
} Obstacle;

/* With OBSTACLE_ROOM, sets `lacking` if that is not NULL. */
Obstacle admission_obstacle(const Worker *worker, const Claim **lacking);
void admission_settle(Pool *pool, bool room_changed);
/* Keep the ledgers in step with the worker's state. */
void admission_set_tree(Worker *worker, bool has_tree);
void admission_set_loading(Worker *worker, bool loading);

/* pool.c */
Pool *pool_named(const Supervisor *supervisor, const char *name);
Pool *pool_new(Supervisor *supervisor, const PoolPlan *plan);
void pool_free(Pool *pool);
void pool_define(Pool *pool, const PoolPlan *plan);
/* Adds the slot if it is the next one. */
Slot *pool_slot(Pool *pool, int index);
void slot_sync(Slot *slot);
/* Frees its previous worker once that has gone and no rollout may want it back. */
void slot_tidy(Slot *slot);
void pool_sync(Pool *pool);
int pool_trees(const Pool *pool);
/* The first pool that it comes after and that is not ready, or NULL. */
Pool *pool_awaited(const Pool *pool);
/* Between rollouts: frees the slots that have left, and the pool too if it has. */
void pool_tidy(Pool *pool);

/* gang.c */
void gang_notice_failure(Worker *worker);
void gang_end_grace(Pool *pool);
void gang_reset(Pool *pool);
/* Whether it has failed, and only trees that have outlived KILL keep it from its verdict. */
bool gang_is_stuck(const Pool *pool);
/* When the last tree of a generation has gone. */
void gang_conclude(Pool *pool, Worker *last);

/* changes.c */
/* The changes that lead to the rollout's plan. */
void changes_to_plan(Supervisor *supervisor, const Task *task);
/* The changes that start one slot, or its whole gang, anew on the same plan. */
void changes_to_renew(Pool *pool, int index);
/* Replaces the changes with those that undo what has been done. */
void changes_reverse(Supervisor *supervisor);

/* rollout.c */
void rollout_begin(Supervisor *supervisor, const Plan *plan);
void rollout_halt(Supervisor *supervisor, const char *format, ...) PRINTF_LIKE(2);
/* True once it is over, for better or worse. */
bool rollout_advance(Supervisor *supervisor);
void rollout_end(Supervisor *supervisor);

/* commit.c */
/* Whether the task plans that pool anew. `pool` is NULL if there is none of that name yet. */
bool task_covers(const Task *task, const Pool *pool, const char *name);
/* What the ledger is to have while the task rolls to the plan, and after. */
Capacity commit_capacity(const Supervisor *supervisor, const Task *task, const Plan *plan);
/* Makes the rollout's plan the last good definition. */
void commit_plan(Supervisor *supervisor, const Task *task);

/* task.c */
/* The one that is under way, or is next. */
static inline const Task *current_task(const Supervisor *supervisor)
{
    return &supervisor->tasks.items[0];
}

void task_accept(Supervisor *supervisor, const Task *task);
void task_take_plan(Supervisor *supervisor, const Plan *plan, const Error *error);
void task_settle(Supervisor *supervisor);

/* target.c */
/* The pool, if the task can be carried out on its target. Else NULL. */
Pool *target_check(const Supervisor *supervisor, const Task *task, Error *error);
/* "POOL" or "POOL:INDEX". */
void target_name(const Task *task, Text *out);
void target_release(Pool *pool, int index);
void target_carry_out(Supervisor *supervisor, const Task *task);
void target_settle(Supervisor *supervisor);
void waiter_free(Supervisor *supervisor, Waiter *waiter);

/* batch.c */
/* Keeps the plan for its slots, and returns it without workers, since jobs bring their own. */
const Plan *batch_take_plan(Batch *batch, const Plan *plan);
void batch_add_jobs(Batch *batch, JobList jobs, bool last);
void batch_drain(Supervisor *supervisor, int signal);
void batch_settle(Supervisor *supervisor);
bool batch_is_cut_short(const Batch *batch);
void batch_free(Batch *batch);

/* shutdown.c */
void shutdown_begin(Supervisor *supervisor, int status, const char *error);
void shutdown_kill_all(Supervisor *supervisor);
void shutdown_settle(Supervisor *supervisor);

/* supervisor.c */
int supervisor_count(const Supervisor *supervisor, WorkerState state);
/* How many trees are on their way out and not stuck. */
int supervisor_draining(const Supervisor *supervisor);
