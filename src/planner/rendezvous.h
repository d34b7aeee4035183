/* A gang's place among its nodes. Pure. */
#pragma once

#include "drover/schedule/plan.h"

enum { RENDEZVOUS_USUAL_PORT = 29500 };

/*
 * From the pool's keys, else PET_*, else the Slurm step's variables, with JOB_COMPLETION_INDEX as a
 * last source of the rank. On one node the port stays 0 and the run id NULL unless they are stated:
 * the caller chooses them. Fails with STATUS_USAGE, naming the missing or inconsistent value.
 */
bool rendezvous_resolve(Arena *arena, const PoolConfig *pool, Environment environment,
                        Rendezvous *rendezvous, Error *error);

/* "n01" of a compressed Slurm host list such as "n[01-04,07],login". NULL if it is malformed. */
const char *rendezvous_first_host(Arena *arena, const char *list);
