/* The JSON of machines and plans, appended to `out` without a final newline. */
#pragma once

#include "drover/base/text.h"
#include "drover/schedule/plan.h"

void report_machine(Text *out, const Machine *machine);
void report_plan(Text *out, const Plan *plan);
/* A worker's members, from "pool" on, without the braces. `env` is left out unless asked for. */
void report_worker_members(Text *out, const WorkerPlan *worker, bool with_env);
