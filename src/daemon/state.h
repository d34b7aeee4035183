/* The daemon's parts, and the calls between them. */
#pragma once

#include <utlist.h>
#include <uv.h>

#include "drover/daemon/daemon.h"
#include "drover/logs/logs.h"
#include "drover/planner/planner.h"
#include "drover/process/subtree.h"
#include "drover/process/usage.h"
#include "drover/supervise/supervisor.h"

typedef struct Daemon Daemon;
typedef struct Server Server;
typedef struct Listener Listener;
typedef struct Planning Planning;
typedef struct Preemption Preemption;
typedef struct MemoryWatch MemoryWatch;
typedef struct Metrics Metrics;
typedef struct Manager Manager;
typedef struct Signals Signals;
typedef struct Jobs Jobs;
typedef struct Prober Prober;
typedef struct Notifier Notifier;

/* One life of a worker: from its launch until its tree is gone. */
typedef struct Run {
    Daemon *daemon;
    Worker *worker;
    Tree *tree; /* NULL while it is queued */
    LogSource *log;
    Prober *prober; /* these three are NULL unless it needs them */
    Notifier *notifier;
    char *cgroup;
    struct Sample *sample;   /* while the memory watch measures it */
    Usage metered;           /* at the last scrape; `kept` is that of the first */
    struct Run *prev, *next; /* in `queued` or `running` */
} Run;

struct Daemon {
    uv_loop_t loop;
    uv_timer_t deadline;
    const Invocation *invocation;
    const char *name;
    Millis started_at;
    Error *error;

    Supervisor *supervisor;
    Spawner *spawner;
    Subtree *subtree; /* or NULL */
    Logs *logs;
    Server *server;
    Planning *planning;
    Signals *signals;
    Jobs *jobs;       /* NULL unless it is a batch */
    Manager *manager; /* or NULL */
    MemoryWatch *memory_watch;
    Metrics *metrics; /* NULL until a config asks for them */
    Listener *listeners;
    Preemption *preemptions;
    Run *queued, *running;
    bool exiting;
    bool draining;         /* a batch has had its first Ctrl-C */
    bool signalled;        /* it was told to stop */
    bool policy_mentioned; /* that memory policies are refused here */
};

/* daemon.c */
/* Tells the core and does what it says. Only from the loop, never from within an action. */
void daemon_handle(Daemon *daemon, Event event);
Millis daemon_now(Daemon *daemon);
/* From here on commands are served, and a service manager is told so. */
void daemon_open_doors(Daemon *daemon);

/* run.c */
void run_begin(Daemon *daemon, Worker *worker);
void run_launch_queued(void *daemon);
/* ACTION_SIGNAL, ACTION_STOP or ACTION_KILL. */
void run_order(Run *run, const Action *action);
void run_tell(Run *run, EventKind kind);
/* Lets go of runs whose trees are stuck. */
void run_abandon_all(Daemon *daemon);

/* probe.c */
/* Starts the probe that the worker's state calls for, if any, in place of the one before. */
void probe_watch(Run *run);
void probe_stop(Run *run);
void probe_see_line(Run *run, const char *bytes, size_t length);
/* If the probe that applies is of this kind, it has succeeded. */
void probe_succeed(Run *run, ProbeKind kind);

/* notify.c */
/* Opens a notify socket if a probe needs one, and adds its variables. False with errno set. */
bool notify_open(Run *run, Arena *arena, Environment *env);
void notify_close(Run *run);

/* memory_watch.c */
void memory_watch_add(Run *run);
void memory_watch_remove(Run *run);
void memory_watch_close(Daemon *daemon);

/* metrics.c */
/* Makes sure that the address can be served. The first plan's is served at once. */
bool metrics_prepare(Daemon *daemon, const Address *address, Error *error);
/* Serves at the address that holds now, and at no other. */
void metrics_follow(Daemon *daemon, const Address *address);
void metrics_close(Daemon *daemon);

/* listeners.c */
/* Opens what the plan needs and is not open yet. */
bool listeners_open(Daemon *daemon, const Plan *plan, Error *error);
/* A blocking TCP listener, or -1 with the cause. */
int listener_open_tcp(const Address *address, Error *error);
int listeners_find(const Daemon *daemon, const Address *address);
/* Closes those that no pool of the config has; all if it is NULL. */
void listeners_keep(Daemon *daemon, const Config *config);

/* planning.c */
/* Takes over the config, which the first plan is made from. */
Planning *planning_open(Daemon *daemon, Config *config);
void planning_begin(Planning *planning, TaskKind kind);
void planning_close(Planning *planning);

/* jobs.c */
/* Reads the list, unless it is a stream, and the journal. NULL with the cause. */
Jobs *jobs_open(Daemon *daemon, const BatchWatcher *watcher, Error *error);
void jobs_start(Jobs *jobs);
void jobs_take_end(Jobs *jobs, const JobEnd *end);
/* Tells the watcher how it went. */
void jobs_finish(Jobs *jobs);
/* Trouble with the list or the journal replaces what is in `error`. */
void jobs_close(Jobs *jobs, Error *error);

/* preemption.c */
/* Runs the checks of the supervisor's pools, and no others. */
void preemption_follow(Daemon *daemon);
void preemption_close(Daemon *daemon);

/* signals.c */
Signals *signals_open(Daemon *daemon);
void signals_close(Signals *signals);

/* manager.c. All accept NULL, which manager_open returns when no service manager listens. */
Manager *manager_open(Daemon *daemon);
void manager_say(Manager *manager, const char *message);
/* Something may have changed that the manager's status text shows. */
void manager_refresh(Manager *manager);
void manager_close(Manager *manager);

/* server.c */
Server *server_open(Daemon *daemon, Error *error);
void server_start(Server *server);
/* ACTION_PROGRESS or ACTION_ANSWER. */
void server_reply(Server *server, const Action *action);
void server_close(Server *server);
