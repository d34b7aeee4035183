/* One attempt to reach a port on loopback, and perhaps to get a good HTTP answer from it. */
#pragma once

#include <stdbool.h>
#include <uv.h>

typedef struct PortCheck PortCheck;

/* `fault` says what was wrong, or is NULL. It lasts until the check is closed. */
typedef void PortCheckDone(void *context, const char *fault);

/*
 * With a `path` it wants a status from 200 to 399; without, a connection. `done` is called at most
 * once, from the loop. The caller closes the check in any case.
 */
PortCheck *port_check_start(uv_loop_t *loop, int port, const char *path, PortCheckDone *done,
                            void *context);
void port_check_close(PortCheck *check);
