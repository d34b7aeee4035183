/* The children of this process. Needs no heap, so that the spawner can use it too. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Milliseconds before the next try, when the children could not be listed. */
enum { CHILDREN_RETRY_PAUSE = 20 };

typedef bool ChildFilter(void *context, pid_t child);

/*
 * Sends the signal to each child that `chosen` accepts; none may be reaped meanwhile. Returns how
 * many, or -1 if they cannot be listed just now.
 */
int children_signal(int signal, ChildFilter *chosen, void *context);
