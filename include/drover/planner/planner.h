/* Gathers what `schedule` needs without blocking the loop, for `plan` and `run` alike. */
#pragma once

#include "drover/process/spawner.h"
#include "drover/schedule/plan.h"

typedef struct Planner Planner;

typedef struct {
    const Config *config;
    const Standing *standing; /* one for each pool of the config, or NULL; valid until `done` */
    bool look_again;          /* discover the machine anew, rather than use the last look */
    bool ask_driver;          /* even if no pool may use GPUs */
    bool preview;             /* nothing will be started, so drover need not be able to */
} PlanRequest;

/*
 * Called from the loop, never from within the call that asked; it may make the next request. The
 * result is NULL with `error`, or is released after the callback: retain its arena to keep it. A
 * plan that does not fit is a plan, and so is one whose driver failed.
 */
typedef void PlanDone(void *context, const Plan *plan, const Error *error);
typedef void MachineDone(void *context, const Machine *machine, const Error *error);

/* `name` is the instance's, for `overrides`; `machine_path` describes a machine. Or NULL. */
Planner *planner_open(uv_loop_t *loop, Spawner *spawner, const char *name,
                      const char *machine_path);
/* Cancels a request that is under way. */
void planner_close(Planner *planner);

/* One request at a time. The same config on an unchanged machine gives the same plan again. */
void planner_plan(Planner *planner, PlanRequest request, PlanDone *done, void *context);
/* The machine with its GPUs. */
void planner_look(Planner *planner, MachineDone *done, void *context);
