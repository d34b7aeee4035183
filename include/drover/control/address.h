/* Where an instance's control socket is, for the daemon and for its clients. */
#pragma once

#include <sys/types.h>

#include "drover/base/text.h"

/*
 * Listens at `given` (--socket), else $DROVER_SOCKET, else NAME.sock in the runtime folder, and
 * sets `path`. Without a runtime folder the socket is -1. False with STATUS_USAGE, as for a name in
 * use.
 */
bool control_listen(const char *given, const char *name, int *socket, Text *path, Error *error);

/* To the one named, or the only one. -1 with STATUS_NO_DAEMON, or STATUS_USAGE if several run. */
int control_connect(const char *given, const char *name, Error *error);

/*
 * A blocking listener at `path`, with at most these permissions. It replaces a socket at which
 * nobody listens any more, and nothing else. -1 with errno set.
 */
int unix_listen(const char *path, mode_t mode);
