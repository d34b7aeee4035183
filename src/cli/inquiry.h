/* Asking the planner once and waiting for its answer, for commands that start no workers. */
#pragma once

#include "drover/config/invocation.h"
#include "drover/schedule/plan.h"

/* The caller releases the result's arena. NULL with the cause. */
const Plan *inquiry_plan(const Invocation *invocation, const Config *config, Error *error);
const Machine *inquiry_machine(const Invocation *invocation, Error *error);
