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
/* A worker's members, from "pool" on, without the braces.  */
void report_worker_members(Text *out, const WorkerPlan *worker);
