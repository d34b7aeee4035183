/* The ports and run ids that drover chose for gangs on one node. A reload must not change them. */
#pragma once

#include "drover/schedule/plan.h"

typedef struct {
    const char *pool;
    int port;
    const char *run_id;
} GangChoice;

typedef struct {
    Arena *arena;   /* holds the choices */
    bool described; /* the gangs are for another machine, whose free ports are unknown */
    LIST(GangChoice) choices;
} Gangs;

/* Fills in what rendezvous_resolve left open, the same each time for a pool of that name. */
bool gangs_complete(Gangs *gangs, const char *pool, Rendezvous *rendezvous, Error *error);
