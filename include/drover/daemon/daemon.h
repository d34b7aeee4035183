/* The daemon: the one layer that does the core's I/O. */
#pragma once

#include "drover/config/invocation.h"
#include "drover/supervise/supervisor.h"

typedef struct {
    BatchCounts counts; /* of the jobs that the journal did not have */
    int skipped;        /* and how many it had */
    Millis elapsed;
} BatchProgress;

/* How a batch is shown. The jobs' texts last as long as the invocation. */
typedef struct {
    void (*draw)(Text *line, BatchProgress progress); /* NULL: no progress line */
    void (*failed)(void *context, const JobEnd *end);
    void (*ended)(void *context, BatchProgress progress);
    void *context;
} BatchWatcher;

/*
 * Supervises the invocation's pools, or with a `watcher` its jobs, until they are over or a signal
 * stops them. Returns the exit status; if there is something to tell the user it is in `error`,
 * whose message is otherwise "".
 */
int daemon_run(const Invocation *invocation, const char *name, const BatchWatcher *watcher,
               Error *error);
