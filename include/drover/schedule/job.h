/* Planning a batch's job: one more worker of its pool, beside those that are running. */
#pragma once

#include "drover/schedule/plan.h"

typedef struct {
    const Plan *slots; /* the plan of the batch's one pool, which fits */
    const Job *job;
    int index; /* of the slot that it is to have */
    int retries;
    WorkerPlanList running;
} JobInput;

/*
 * The caller releases the arena of the worker's plan. NULL with STATUS_SHORTFALL if there is no
 * room beside the running jobs, or with STATUS_USAGE.
 */
const WorkerPlan *schedule_job(const JobInput *input, Error *error);

/* Whether the pool's count limits how many jobs run at once, and not just the ledger. */
bool schedule_counts_slots(const PoolConfig *pool);
