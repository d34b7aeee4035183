/* What an instance of drover is called. */
#pragma once

#include "drover/config/invocation.h"

/* --name, else the stem of the config file, else NULL. Lives as long as the invocation. */
const char *instance_name(const Invocation *invocation);
/* The same, but run-PID in place of NULL. */
const char *instance_name_to_run(const Invocation *invocation);
