/* The JSON of machines and plans. */
#pragma once

#include <stdio.h>

#include "drover/base/text.h"
#include "drover/schedule/plan.h"

/* What stands in reports for the value of a secret variable. */
#define REPORT_MASK "***"

/* Appends what machine_read reads back, without a final newline. An unknown size is null. */
void report_machine(Text *out, const Machine *machine);
/* Writes it piece by piece, a worker a line, so that a large plan needs little memory. */
void report_plan(FILE *out, const Plan *plan);
/* What an exec: strategy reads: the machine, and the pool as drover would place it. */
void report_proposal(Text *out, const PoolPlan *pool);
/* A worker's members, from "pool" on, without the braces. */
void report_worker_members(Text *out, const WorkerPlan *worker);
/* Only those that a table needs. On a large machine the CPU list would be most of the report. */
void report_worker_brief(Text *out, const WorkerPlan *worker);
