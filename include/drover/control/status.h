/* The JSON of `status`. */
#pragma once

#include "drover/supervise/supervisor.h"

typedef struct {
    const char *name; /* the instance's */
    int pid;
    Millis now, started_at;
    uint64_t dropped_log_bytes;
    const Pool *pool; /* NULL: all */
    int index;        /* -1: all */
    bool detail;      /* with each worker's environment and last stderr */
} StatusQuery;

/* Appends the report, and returns whether what it covers is healthy. */
bool status_report(Text *out, const Supervisor *supervisor, const StatusQuery *query);
