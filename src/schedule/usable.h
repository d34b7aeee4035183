/* What the pools may have of a machine, after `overrides` and `reserve`. */
#pragma once

#include "drover/schedule/schedule.h"

typedef LIST(const Gpu *) GpuReferences;

typedef struct {
    const Machine *machine;
    MilliCpus cpus;
    Bytes memory;
    bool memory_known;
    bool quota;               /* before `reserve`, there were fewer CPUs than the nodes list */
    GpuReferences gpus;       /* elsewhere a "card" is a position in this list */
    GpuReferences withheld;   /* present, but hidden by the inherited mask or by an override */
    const char *driver_error; /* why the GPUs are not known, or NULL */
    ResourceList resources;
    ClaimList capacity; /* with `overcommit` */
} Usable;

Usable usable_find(Arena *arena, const ScheduleInput *input);
/* NULL if the machine provides none of that name. */
const Resource *usable_resource(const Usable *usable, const char *name);
/* The card of that token, or -1. */
int usable_card(const Usable *usable, const char *token);
/* What one worker of a pool claims, cards and port aside. */
ClaimList usable_claims(Arena *arena, const Usable *usable, const Request *request);
