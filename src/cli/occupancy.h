/* A plan seen from the machine: who is on each CPU and each card. */
#pragma once

#include "drover/base/text.h"
#include "drover/schedule/plan.h"

/* Of one CPU or card, or of several together. */
typedef struct {
    WorkerPlanList workers;
    double load; /* in CPUs or cards */
} Occupants;

typedef struct {
    Occupants *cpus; /* by the CPU's number */
    Occupants *gpus; /* as in the machine's list */
} Occupancy;

/* Workers count on their nominal CPUs. Without a plan, everything is idle. */
Occupancy occupancy_of(Arena *arena, const Machine *machine, const Plan *plan);

void occupants_add(Arena *arena, Occupants *sum, const Occupants *more);
/* Whether they are the same workers or, unless `exactly`, at least of the same pools. */
bool occupants_alike(const Occupants *left, const Occupants *right, bool exactly);
/* "api:0-3 etl:0,2"; nothing if there are none. */
void occupants_describe(const Occupants *occupants, Text *out);
