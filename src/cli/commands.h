/* A function for each command. Each returns the exit status. */
#pragma once

#include "drover/config/invocation.h"

int command_run(const Invocation *invocation);
int command_batch(const Invocation *invocation);
int command_plan(const Invocation *invocation);
int command_machine(const Invocation *invocation);
int command_status(const Invocation *invocation);
int command_top(const Invocation *invocation);
int command_logs(const Invocation *invocation);
int command_change(const Invocation *invocation); /* start, stop, restart and reload */
int command_scale(const Invocation *invocation);
int command_signal(const Invocation *invocation);
