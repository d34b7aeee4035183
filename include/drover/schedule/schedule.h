/* From a config and a machine to a plan. Pure: no I/O, no environment, no clock. */
#pragma once

#include "drover/schedule/plan.h"

/* Where a batch's job stands in for one of its pool's workers. */
typedef struct {
    int index, count; /* what it is told in place of its position and the number of workers */
    Bytes memory;     /* its share, if it states none */
} JobSlot;

/* What was found out for one pool. */
typedef struct {
    const Standing *standing; /* NULL: as configured */
    const Identity *identity; /* with `user` */
    Rendezvous rendezvous;    /* for a gang */
    /* What its exec: strategy printed, whose size is the worker count. NULL: not asked yet. */
    const EnvironmentMap *strategy_answer;
    const JobSlot *job; /* of its one new worker, or NULL */
} PoolInput;

typedef struct {
    const char *path; /* as in ScheduleNeeds */
    Environment variables;
} EnvFile;

typedef LIST(EnvFile) EnvFileList;

typedef struct ScheduleInput {
    /* Holds all that the fields below `machine` point to, except Standings. The plan holds it. */
    Arena *arena;
    const Config *config;
    const Machine *machine;
    const char *name;        /* the instance's, for `overrides` */
    Environment environment; /* drover's own */
    const PoolInput *pools;  /* one for each pool of the config, or NULL if none needs any */
    EnvFileList env_files;   /* those read so far, in any order */
} ScheduleInput;

/* What the caller must add to the input before it asks again. Lives in the plan's arena. */
typedef struct {
    StringList env_files; /* paths to read, each listed once */
    /* Pools, by position, whose exec: strategy is to be asked; the plan has their proposals. */
    IntList strategies;
} ScheduleNeeds;

/*
 * The caller releases the plan's arena. While `needs` lists anything the plan is only a draft, and
 * supplying it may bring up further needs. Strategies are listed once no file is. A plan that does
 * not fit is a plan; NULL, with STATUS_USAGE, is for mistakes that only planning can see.
 */
const Plan *schedule(const ScheduleInput *input, ScheduleNeeds *needs, Error *error);

/*
 * Whether the plan may depend on the machine's GPUs, so that the driver has to be asked. Dotenv
 * files and strategies can name cards too: ask again whenever the input has grown. Does not look
 * at `machine`, which may be NULL.
 */
bool schedule_may_use_gpus(const ScheduleInput *input);
