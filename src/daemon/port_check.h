/* One attempt to reach a port on loopback, and perhaps to get a good HTTP answer from it. */
#pragma once

#include <stdbool.h>
#include <uv.h>

typedef struct PortCheck PortCheck;

typedef void PortCheckDone(void *context, bool good);

/*
 * With a `path`, good means a status from 200 to 399; without, a connection. `done` is called at
 * most once, from the loop. The caller closes the check in any case, and the later it does so the
 * more time the server has to finish its answer. NULL if no connection could be tried.
 */
PortCheck *port_check_start(uv_loop_t *loop, int port, const char *path, PortCheckDone *done,
                            void *context);
void port_check_close(PortCheck *check);
