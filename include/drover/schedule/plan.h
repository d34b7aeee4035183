/* What each worker gets. Immutable; whoever keeps a pointer into a Plan retains its arena. */
#pragma once

#include "drover/config/config.h"
#include "drover/machine/machine.h"
#include "drover/schedule/ledger.h"

typedef struct Plan Plan;
typedef struct PoolPlan PoolPlan;

/* A pool's `user`, looked up. */
typedef struct {
    const char *name, *home;
    unsigned uid, gid;
    IntList groups;
    bool other; /* not the user that drover runs as */
} Identity;

/* A gang's place among its nodes. */
typedef struct {
    int nodes, node_rank;
    const char *master_addr;
    int master_port;
    const char *run_id;
} Rendezvous;

typedef struct {
    const PoolPlan *pool;
    int index;
    int rank;           /* in the whole gang; -1 outside one */
    StringList command; /* the arguments to execute */
    Environment env;    /* what drover sets or unsets, over the pool's `inherited` */

    MilliCpus cpus;
    Bytes memory; /* 0: unknown */
    int threads;
    LIST(const Gpu *) gpus;
    GpuShare gpu_share; /* of each of those cards */
    bool gpus_named;    /* by a CUDA_VISIBLE_DEVICES that the user configured */
    int port;           /* 0: none */
    ClaimList claims;   /* what it holds in the ledger: only what was stated, and cards and port */

    IntList nominal_cpus; /* these four are ascending */
    IntList cpu_list;     /* the affinity that it will have */
    IntList nodes;        /* of `cpu_list` */
    IntList memory_nodes; /* for the pool's `numa_memory`; empty: leave the policy alone */
    bool confined;        /* `cpu_list` is less than all usable CPUs */

    Probe ready, health; /* with placeholders filled in */
} WorkerPlan;

typedef LIST(const WorkerPlan *) WorkerPlanList;

typedef struct {
    const char *resource; /* "cpus", "memory", "gpus", "gpu_memory", or a resource's name */
    double amount;        /* in CPUs, bytes, cards or counts */
    const char *message;  /* without the pool's name */
} Missing;

struct PoolPlan {
    const Plan *plan;
    const PoolConfig *config;
    /*
     * By index. Empty if anything is missing. A kept worker's entry is the kept plan itself, which
     * lasts only as long as its owner retains it; else each plan would keep all before it alive.
     */
    WorkerPlanList workers;
    int wanted; /* how many it has, or at least would have if it fitted */
    LIST(Missing) missing;
    const char *why; /* "2 workers: quota 2.5, rounded down" */
    bool uneven;     /* kept workers have other shares than a fresh plan would give them */

    Environment inherited;    /* the part of drover's environment that its workers get */
    const Identity *identity; /* NULL without `user` */
    Rendezvous rendezvous;    /* `nodes` is 0 outside a gang */
    StringList preempt_check; /* the arguments to execute; empty: none */
};

struct Plan {
    Arena *arena; /* holds all of this, the config and the machine */
    const Config *config;
    const Machine *machine;
    LIST(PoolPlan) pools; /* as in the config */
    bool fits;
    ClaimList capacity; /* after overrides, reserve and overcommit */
    StringList warnings;
    const struct ScheduleInput *input; /* what it was made from; its Standings are gone */
};

/* What a running daemon asks for one pool. */
typedef struct {
    int workers;         /* in place of the config's count; CONFIG_UNSTATED: as configured */
    WorkerPlanList kept; /* its first workers, which stay exactly as they are */
    bool refresh;        /* kept workers keep only their cards, and are otherwise planned anew */
    bool automatic;      /* without `workers`: as many as fit, whatever is configured */
} Standing;

/* Whether a process started from one plan is what the other would start. */
bool worker_plan_same(const WorkerPlan *left, const WorkerPlan *right);

/* Whether they differ at most in their share of the machine, and in what follows from it. */
bool worker_plan_same_work(const WorkerPlan *left, const WorkerPlan *right);

/* STATUS_SHORTFALL, with a line for each missing amount that names its pool. Returns false. */
bool plan_shortfall(const Plan *plan, Error *error);
