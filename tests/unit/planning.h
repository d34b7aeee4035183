/* Plans from config text and machines built by hand. All is freed by planning_clean_up. */
#pragma once

#include "unit.h"

#include "drover/base/text.h"
#include "drover/schedule/schedule.h"

#define GIBIBYTE (1024 * MEBIBYTE)

/* JSON as bare tokens, which spares the tests a thicket of backslashes. */
#define JSON(...) #__VA_ARGS__
#define POOL(...) "{\"pools\": {\"main\": {\"command\": [\"work\"], " #__VA_ARGS__ "}}}"
#define MACHINE(...) planning_machine((Shape){__VA_ARGS__})
#define PLANNING_TEST(name) cmocka_unit_test_teardown(name, planning_clean_up)

/* Linux's numbering: CPU `n + cpus / smt` is a sibling of CPU `n`. Cards of 16G, node by node. */
typedef struct {
    int cpus, nodes, smt; /* `nodes` and `smt` are 1 if left out */
    int memory;           /* in GiB */
    int gpus;
    MilliCpus quota;
} Shape;

Arena *planning_arena(void);
int planning_clean_up(void **state);

Machine *planning_machine(Shape shape);
ScheduleInput planning_input(const Machine *machine, const char *config);
/* Each pair is a name and a value; NULL ends them. */
Environment planning_variables(const char *const *pairs);
#define VARIABLES(...) planning_variables((const char *const[]){__VA_ARGS__, NULL})

/* The plan, or NULL with `error`. `needs` may be NULL if there must be none. */
const Plan *planning_try(const ScheduleInput *input, ScheduleNeeds *needs, Error *error);
const Plan *planning_run(const ScheduleInput *input);
const Plan *planning_plan(const Machine *machine, const char *config);
/* As a daemon asks: the first pool gets `workers`, and all running workers are kept. */
const Plan *planning_scale(const Plan *running, int workers, bool refresh);

const WorkerPlan *planning_worker(const Plan *plan, int pool, int index);

/* These join what each worker has with " ", and the pools with " | ". */
const char *planning_values(const Plan *plan, const char *variable); /* "-" if unset */
const char *planning_masks(const Plan *plan);
const char *planning_affinities(const Plan *plan);
const char *planning_memory_nodes(const Plan *plan);
/* "2 | 0". */
const char *planning_counts(const Plan *plan);
/* "main gpus 1, main cpus 0.5". */
const char *planning_missing(const Plan *plan);
