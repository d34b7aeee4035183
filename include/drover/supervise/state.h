/* What is supervised, as plain data. Only src/supervise writes it; status and metrics read it. */
#pragma once

#include "drover/base/process_end.h"
#include "drover/schedule/plan.h"

typedef enum {
    WORKER_WAITING,
    WORKER_STARTING,
    WORKER_READY,
    WORKER_STOPPING,
    WORKER_BACKOFF,
    WORKER_STOPPED,
    WORKER_FINISHED,
    WORKER_FAILED,
    WORKER_STATE_COUNT,
} WorkerState;

typedef enum {
    REASON_NONE,
    REASON_EXIT,
    REASON_SIGNAL,
    REASON_OOM,
    REASON_MEMORY_LIMIT,
    REASON_HEALTH,
    REASON_START_TIMEOUT,
    REASON_SPAWN,
    REASON_GANG, /* from here on, drover asked for it and it is no failure */
    REASON_PREEMPTED,
    REASON_STOPPED,
    REASON_COUNT,
} EndReason;

typedef enum { TIMER_WORKER, TIMER_GANG, TIMER_AGE, TIMER_ROLLOUT, TIMER_LOOK } TimerKind;

typedef struct {
    Millis at;
    int position; /* in the heap, from 1; 0 while it is off */
    TimerKind kind;
} Timer;

/* A rollout's new worker has to prove itself, and until the end its failure halts the rollout. */
typedef enum { TRIAL_NONE, TRIAL_PROVING, TRIAL_PASSED } Trial;

typedef struct Supervisor Supervisor;
typedef struct Pool Pool;
typedef struct Slot Slot;

/* One plan in one slot, through all of its restarts. */
typedef struct Worker {
    Slot *slot;
    const WorkerPlan *plan;
    WorkerState state;
    Timer timer;        /* the one deadline of its state */
    Millis paused_time; /* what was left of that when a slow log sink paused it, or -1 */
    int pid;            /* 0 unless its main process runs */
    int keeper;         /* the pid from which its whole tree descends; 0 until it has started */
    Millis started_at, aging_since;
    Timer age_timer; /* max_age, while it is ready */
    bool aged;       /* that has passed, and it waits for its turn to be recycled */
    Millis ready_at; /* NEVER if this run has not been */
    ProcessEnd end;
    EndReason stop_reason; /* why drover is ending this run, or REASON_NONE */
    bool has_tree, held_back, killed;
    bool loading;    /* it has the turn on its cards */
    bool was_stable; /* when this run began to end */
    bool stuck;      /* its tree has outlived KILL */
    Trial trial;
    bool must_stay;             /* it replaces a service, so even an exit with 0 fails its trial */
    int gave_up_with;           /* the exit status for `run`; 0 if it fell with another pool */
    struct Worker *prev, *next; /* among its pool's `waiting`, or among the aged */
    void *process;              /* the daemon's, while it has a tree */
} Worker;

typedef struct {
    EndReason reason; /* REASON_NONE: none has ended yet */
    ProcessEnd end;
    Millis at;
    char *last_stderr; /* or NULL */
    char *subject;     /* the program or folder at which a launch failed, or NULL */
} LastExit;

/* POOL:INDEX. */
struct Slot {
    Pool *pool;
    int index;
    Worker *worker;
    Worker *previous; /* the one that `worker` replaces, or NULL */
    bool overlapping; /* both are to run */
    bool changing;    /* the rollout may yet put `previous` back */
    bool sharing;     /* and on one set of claims */
    bool vacated;     /* a rollout has taken `worker` away */
    bool stopped_by_hand;
    int restarts; /* after it ended by itself or failed */
    int failures; /* restarts that count against max_restarts */
    int backoff_step;
    uint64_t ended_in; /* the supervisor's `turn` when a run last ended unasked */
    LastExit last_exit;
    Job job;   /* in a batch, the last that it was given; else its line is 0 */
    bool busy; /* and that job has not ended */
};

typedef struct {
    int total, running, done, failed;
    bool complete; /* the list has ended, so `total` grows no more */
} BatchCounts;

typedef enum {
    GANG_RUNNING,
    GANG_GRACE,    /* a rank has failed, and the others may end by themselves */
    GANG_DRAINING, /* they are being stopped */
} GangPhase;

struct Pool {
    Supervisor *supervisor;
    char *name;
    const PoolPlan *plan; /* the last good definition */
    int size;             /* of that definition; slots beyond it are on their way in or out */
    LIST(Slot *) slots;
    Worker *waiting;
    int counts[WORKER_STATE_COUNT]; /* of its workers */
    int stuck;
    bool listed;   /* in the last good config */
    bool released; /* the pools that it comes after have been ready */
    bool checked;  /* its preempt_check has answered */
    bool preempted;
    bool stopped_by_hand; /* as a whole, so that slots that are added are stopped too */
    bool closing;         /* its turn in the shutdown has come */
    bool proven;          /* in this rollout, one of its new workers has become stable */
    bool scaled; /* `scaled_to`, a count or CONFIG_AUTO, stands in for the config's `workers` */
    int scaled_to;
    struct {
        GangPhase phase;
        Timer timer;
        int trees;      /* of this generation; the pool may have others from before it was a gang */
        IntList failed; /* indices, in the order of their failure */
    } gang;
    struct {
        uint64_t restarts[REASON_COUNT];
        uint64_t times_ready;
        Millis time_to_ready; /* in all */
    } totals;
    Pool *prev, *next;
};

const char *worker_state_name(WorkerState state);
const char *end_reason_name(EndReason reason);
/* "exited with code 7", "failed its health check and was ended by signal TERM (Terminated)". */
void last_exit_describe(const LastExit *last, Text *out);
/* Why a worker in WORKER_WAITING has not been started: "waits for pool db". */
void worker_describe_wait(const Worker *worker, Text *out);
/* Whether it does not fit on the machine, and so has no slots. */
bool pool_is_unplaced(const Pool *pool);
/* How many indices it has: its slots, or the workers that it waits to place. */
int pool_extent(const Pool *pool);
/* How many workers it shows in that state, unplaced ones too. */
int pool_count(const Pool *pool, WorkerState state);
/* Whether it has a worker that is ready or has finished. */
bool slot_is_healthy(const Slot *slot);
/* Whether all of its slots are. */
bool pool_is_healthy(const Pool *pool);
