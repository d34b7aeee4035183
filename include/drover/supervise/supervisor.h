/*
 * The pure core: it takes an event and the time, and says what to do. The caller carries out all
 * actions before it brings the next event, and brings EVENT_TIME at supervisor_deadline.
 */
#pragma once

#include "drover/base/limits.h"
#include "drover/supervise/state.h"

#define NEVER INT64_MAX

typedef uint64_t ClientId; /* 0: nobody */

typedef enum {
    TASK_START,
    TASK_STOP,
    TASK_SIGNAL,
    TASK_RESTART, /* from here on they take turns */
    TASK_SCALE,
    TASK_RELOAD,
    TASK_LOOK,    /* the core's own: plan the pools that have no workers yet */
    TASK_RECYCLE, /* the core's own: max_age */
} TaskKind;

/* A command. It gets exactly one ACTION_ANSWER. */
typedef struct {
    TaskKind kind;
    ClientId client;
    char pool[LIMIT_NAME_LENGTH + 1]; /* "": all, for a signal */
    int index;                        /* -1: the whole pool */
    int number;                       /* a signal; a count or CONFIG_AUTO */
    bool no_wait;
} Task;

typedef enum {
    EVENT_STARTED, /* worker, pid, keeper */
    EVENT_READY,   /* worker: these two say that a probe succeeded */
    EVENT_HEALTHY,
    EVENT_OVER_LIMIT, /* worker: its tree uses more than its memory_limit */
    EVENT_ENDED,      /* worker, end */
    EVENT_GONE,       /* worker, flag (the kernel killed in it for memory), text (last stderr) */
    EVENT_HELD_BACK,  /* worker, flag */
    EVENT_TIME,
    EVENT_TASK,      /* task */
    EVENT_PLANNED,   /* plan, or else error: the answer to ACTION_PLAN */
    EVENT_PREEMPTED, /* text (the pool), flag: what its preempt_check says */
    EVENT_SHUT_DOWN, /* signal */
    EVENT_KILL_ALL,
    EVENT_JOBS,  /* jobs, whose texts and settings last; flag (no more will come) */
    EVENT_DRAIN, /* signal (or 0): the batch is to start no more jobs */
    EVENT_KIND_COUNT,
} EventKind;

typedef struct {
    EventKind kind;
    Worker *worker; /* between its ACTION_LAUNCH and its EVENT_GONE */
    int pid, keeper, signal;
    ProcessEnd end;
    bool flag;
    const char *text;
    const Task *task;
    const Plan *plan;
    const Error *error;
    JobList jobs;
} Event;

typedef enum {
    ACTION_LAUNCH,  /* worker. To be answered by EVENT_STARTED if it ran, EVENT_ENDED, EVENT_GONE */
    ACTION_WATCH,   /* worker: its state has changed, and with it which probes apply */
    ACTION_SIGNAL,  /* worker, number */
    ACTION_STOP,    /* worker, number */
    ACTION_KILL,    /* worker */
    ACTION_NOTE,    /* pool, index, text: for the log */
    ACTION_FORGET,  /* pool, index: that slot no longer exists */
    ACTION_PLAN,    /* number (the TaskKind): plan with supervisor_standing */
    ACTION_SETTLED, /* number (the TaskKind): it is over, and supervisor_plan is what holds now */
    ACTION_PROGRESS,  /* client, number (steps done), total, text */
    ACTION_ANSWER,    /* client, number (the exit status), text */
    ACTION_JOB_ENDED, /* job_end */
    ACTION_EXIT,      /* number (the exit status), text (an error, or "") */
    ACTION_KIND_COUNT,
} ActionKind;

typedef struct {
    Job job;
    bool done;        /* it exited 0 by itself */
    EndReason reason; /* REASON_NONE if it never ran */
    ProcessEnd end;
    const char *outcome; /* "exited with code 1" */
    const char *last_stderr;
} JobEnd;

typedef struct {
    ActionKind kind;
    Worker *worker;
    ClientId client;
    const char *pool; /* or NULL */
    int index;        /* or -1 */
    int number, total;
    const char *text;
    const JobEnd *job_end;
} Action;

/* Its first action, after any event, is to ask for a plan. */
Supervisor *supervisor_new(void);
/* One whose only pool runs the jobs of EVENT_JOBS. */
Supervisor *supervisor_new_batch(int retries);
/* Tells it what is being planned, so that a gang that is stopped even before that is no success. */
void supervisor_expect(Supervisor *supervisor, const Config *config);
void supervisor_free(Supervisor *supervisor);

typedef struct {
    const Action *items;
    int count;
} Actions;

/* The actions are valid until the next call. */
Actions supervisor_handle(Supervisor *supervisor, Event event, Millis now);
Millis supervisor_deadline(const Supervisor *supervisor); /* or NEVER */

/* For the plan that was asked for: what each of the config's pools is to keep. */
const Standing *supervisor_standing(const Supervisor *supervisor, const Config *config,
                                    Arena *arena);

const Plan *supervisor_plan(const Supervisor *supervisor); /* NULL before the first */
const Pool *supervisor_pools(const Supervisor *supervisor);
const Ledger *supervisor_ledger(const Supervisor *supervisor);
ClaimList supervisor_capacity(const Supervisor *supervisor);
const BatchCounts *supervisor_batch(const Supervisor *supervisor); /* NULL if it is none */
bool supervisor_is_stopping(const Supervisor *supervisor);
bool supervisor_is_healthy(const Supervisor *supervisor);
/* What it is busy with, such as "reload" or "stopping", or NULL. */
const char *supervisor_activity(const Supervisor *supervisor);

/* The pool, if it and that index (or -1) exist. Else NULL with STATUS_USAGE. */
Pool *supervisor_find(const Supervisor *supervisor, const char *name, int index, Error *error);
