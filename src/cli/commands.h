/* A function for each command. Each returns the exit status. */
#pragma once

#include "drover/config/invocation.h"

int command_run(const Invocation *invocation);
int command_plan(const Invocation *invocation);
int command_machine(const Invocation *invocation);
