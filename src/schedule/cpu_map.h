/* The machine's CPUs in topology order, with how much of each is handed out. */
#pragma once

#include "drover/schedule/plan.h"
#include "strategy.h"

/* Whole cores are handed out first, then whole CPUs, then parts of CPUs. */
typedef enum { GRAIN_CORE, GRAIN_CPU, GRAIN_PART, GRAIN_COUNT } Grain;

typedef struct {
    int id;
    int node;     /* a position in `nodes` */
    int core_end; /* the position after its last sibling */
    MilliCpus room;
    MilliCpus owed; /* what kept workers took beyond its room */
} Cpu;

typedef struct {
    const Node *node;
    int first, end;
    MilliCpus room;
    int cursors[GRAIN_COUNT]; /* nothing before a cursor is free at that grain */
} CpuNode;

typedef struct Span Span;

typedef struct {
    Arena *scratch;
    Arena *arena; /* for the lists that go into plans */
    LIST(Cpu) cpus;
    LIST(CpuNode) nodes; /* those that have CPUs */
    IntList positions;   /* by CPU id, or -1 */
    int memory_nodes;    /* how many of the machine's nodes have memory */
    Span *spans;
} CpuMap;

CpuMap cpu_map_open(Arena *arena, const Machine *machine);
void cpu_map_close(CpuMap *map);

/* Enters `each` on every CPU of a running worker that the machine still has. */
void cpu_map_keep(CpuMap *map, IntList ids, MilliCpus each);
/* The position of the node with CPUs that is nearest to the node of that id. */
int cpu_map_nearest(const CpuMap *map, int node_id);
/* The best node that has room for all of `amount`, or else the one with the most room. */
int cpu_map_choose(const CpuMap *map, MilliCpus amount, Preference *prefers);
/* Takes as much of `amount` as the node has, appends the positions, and returns how much. */
MilliCpus cpu_map_take(CpuMap *map, int node, MilliCpus amount, IntList *taken);
/* Takes all of `amount`, nearest nodes first. Once every CPU is full, all are handed out again. */
void cpu_map_spill(CpuMap *map, int node, MilliCpus amount, IntList *taken);

/* Sets the worker's CPU and node lists from its nominal CPUs, given as ascending positions. */
void cpu_map_pin(CpuMap *map, IntList positions, Pin pin, MemoryPolicy policy, WorkerPlan *worker);
