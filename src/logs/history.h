/* What `drover logs` sees: the workers' recent lines, and the clients that follow new ones. */
#pragma once

#include "drover/logs/logs.h"
#include "format.h"

/* A zeroed History is empty. */
typedef struct {
    struct Speaker *speakers; /* by name; only workers that have written */
    struct Record *records;   /* oldest first */
    size_t size;
    LogFollower *followers;
} History;

/* Remembers a worker's lines and hands them to the followers. */
void history_add(History *history, const LogChunk *chunk);
void history_free(History *history);
