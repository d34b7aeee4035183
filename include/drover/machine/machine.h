/* The CPUs, memory and GPUs that may be used. Immutable once gathered. */
#pragma once

#include "drover/base/list.h"
#include "drover/base/quantity.h"

typedef struct {
    int id;
    Bytes memory;        /* 0: it has none, or none that this process may use */
    LIST(IntList) cores; /* in topology order, each with its usable logical CPUs; may be empty */
} Node;

typedef struct {
    int index;         /* as nvidia-smi numbers it; MIG instances have their card's */
    const char *token; /* unique; what CUDA_VISIBLE_DEVICES calls it: the index, or a MIG UUID */
    const char *uuid, *name, *pci; /* "" if unknown */
    Bytes memory;                  /* 0: unknown */
    int node;                      /* a Node's id, or -1 */
    bool mig;
    bool exclusive; /* its compute mode allows one process only */
    bool busy;      /* another program was using it */
} Gpu;

typedef LIST(Gpu) GpuList;

typedef enum {
    DRIVER_NOT_ASKED,
    DRIVER_ANSWERED, /* also when there is no driver, and so no GPU */
    DRIVER_NOT_READY,
    DRIVER_FAILED,
} DriverState;

typedef struct {
    Arena *arena; /* holds all of this */
    const char *host;
    MilliCpus cpus;      /* below the number listed in `nodes` under a quota */
    Bytes memory;        /* 0: a described machine that does not say */
    bool memory_limited; /* by a cgroup */
    LIST(Node) nodes;    /* by ascending id; every usable CPU is in exactly one */
    GpuList gpus;        /* usable, by ascending index */
    GpuList hidden_gpus; /* present, but outside the inherited CUDA_VISIBLE_DEVICES */
    DriverState driver;
    const char *driver_error; /* cause and fix, when it is not ready or failed */
    StringList notes;         /* what a user should know, such as a lost card */
} Machine;

/* How many logical CPUs the nodes list. */
int machine_cpu_count(const Machine *machine);
/* NULL if it has no such node. */
Node *machine_find_node(const Machine *machine, int id);
/* Whether the driver was asked and is not ready or has failed; see `driver_error`. */
bool machine_driver_failed(const Machine *machine);
