/* A machine as a tree of nodes, CPUs and cards, in which neighbours that are alike are folded. */
#pragma once

#include "occupancy.h"

/* One or more like things, and who is on them. */
typedef struct {
    IntList ids;     /* ascending: CPU numbers, or card indices */
    int count;       /* more than the ids where MIG instances have one index */
    GpuList gpus;    /* empty for CPUs */
    Occupants first; /* of the first thing, to which the others are alike */
    Occupants all;
} Leaf;

typedef LIST(Leaf) LeafList;

typedef struct {
    IntList ids;      /* of the nodes */
    const Node *node; /* the first; the others have its shape */
    Leaf cpus;        /* all of them */
    LeafList parts;   /* the CPUs, by who is on them */
    LeafList gpus;
} Branch;

typedef struct {
    LIST(Branch) branches;
    LeafList loose_gpus; /* on no known node */
} Topology;

/* With few workers each is told apart, with many only pools are. `plan` may be NULL. */
Topology topology_fold(Arena *arena, const Machine *machine, const Plan *plan);
