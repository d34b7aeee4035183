/* The daemon: the one layer that does the core's I/O. */
#pragma once

#include "drover/config/invocation.h"

/*
 * Supervises the invocation's pools until they are over or a signal stops them. Returns the exit
 * status; if there is something to tell the user it is in `error`, whose message is otherwise "".
 */
int daemon_run(const Invocation *invocation, const char *name, Error *error);
