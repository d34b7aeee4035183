/* {index} and its kin in commands, variables, paths and probes. */
#pragma once

#include "drover/base/list.h"
#include "drover/base/quantity.h"

#define PLACEHOLDER_UNKNOWN (-1)

typedef enum {
    PLACEHOLDER_INDEX,
    PLACEHOLDER_NUMBER,
    PLACEHOLDER_POOL,
    PLACEHOLDER_WORKERS,
    PLACEHOLDER_THREADS,
    PLACEHOLDER_MEMORY,
    PLACEHOLDER_MEMORY_MB,
    PLACEHOLDER_GPUS,
    PLACEHOLDER_GPU_FRACTION, /* a GpuShare */
    PLACEHOLDER_PORT,
    PLACEHOLDER_FD,
    PLACEHOLDER_COUNT,
} Placeholder;

typedef struct {
    const char *pool;
    int64_t values[PLACEHOLDER_COUNT]; /* one that is PLACEHOLDER_UNKNOWN stays as typed */
    bool met_unknown;                  /* set when filling comes across such a one */
} Placeholders;

/* Knows only what is the same for all of a pool's workers. */
Placeholders placeholders_for_pool(const char *pool, int workers);
/* Adds what follows from a worker's index. `first_port` is the pool's `port`, or 0. */
void placeholders_set_index(Placeholders *placeholders, int index, int first_port);
/* `text` itself, also NULL, if there is nothing to fill in. */
const char *placeholders_fill(Arena *arena, Placeholders *placeholders, const char *text);

/* "0.3333", "1": rounded down, so that the fractions of a card never add up to more than it. */
Label placeholder_fraction(GpuShare share);
