/* The daemon's side of the spawner: starts process trees, each under a keeper. */
#pragma once

#include <uv.h>

#include "drover/base/text.h"
#include "drover/process/handle.h"
#include "drover/schedule/plan.h"
#include "drover/spawner/protocol.h"

typedef struct Spawner Spawner;
typedef struct Tree Tree;

/* What to start. Nothing in it is used after spawner_launch returns. */
typedef struct {
    StringList command;
    Environment inherited, env; /* `env` wins */
    Environment extra;          /* over `env`; never among the inherited */
    int restarts;               /* for variables that count them */
    const char *directory;      /* or NULL */
    const PoolPlan *pool;       /* its user, directory, umask, nice and rlimits apply; or NULL */
    const WorkerPlan *place;    /* its CPUs and memory policy apply; or NULL */
    /* By LaunchDescriptor; 0 for none. spawner_launch closes all but the listener. */
    int descriptors[LAUNCH_DESCRIPTOR_COUNT];
} Launch;

/* Called from the loop, never from within a call below. Only `gone` is required. */
typedef struct {
    void (*started)(void *context, int pid, bool policy_refused);
    /* The main process has ended or could not be started. Exactly once, before `gone`. */
    void (*ended)(void *context, ProcessEnd end);
    /* No process of the tree is left. The Tree is freed. */
    void (*gone)(void *context, ProcessEnd end);
} TreeHooks;

/* The path of one of drover's own programs, beside the binary or where it is installed. */
bool spawner_find_program(const char *name, Text *path, Error *error);

/* Raises this process's descriptor limit; trees get the original. NULL with the cause. */
Spawner *spawner_open(uv_loop_t *loop, Error *error);
/* Starts the spawner process ahead of the first launch. */
void spawner_warm_up(Spawner *spawner);
/* Once every tree is gone or abandoned. */
void spawner_close(Spawner *spawner);

/* Launches that are made while it is busy hold their descriptors; better to wait for `has_room`. */
bool spawner_is_busy(const Spawner *spawner);
void spawner_on_room(Spawner *spawner, void (*has_room)(void *context), void *context);

/* A command with the worker's environment, as its pool's user and in its pool's directory. */
Launch launch_for(const WorkerPlan *worker, StringList command);
/* For a launch that is given up before spawner_launch. */
void launch_close_descriptors(const Launch *launch);
/* Never fails: what goes wrong arrives as a ProcessEnd. */
Tree *spawner_launch(Spawner *spawner, const Launch *launch, const TreeHooks *hooks, void *context);
/* In place of a launch: a Tree without processes, whose hooks report that it ended so. */
Tree *spawner_forgo(Spawner *spawner, ProcessEnd end, const TreeHooks *hooks, void *context);
/* To the main process only. */
void tree_signal(Tree *tree, int signal);
/* To the main process, then in turn to those that it leaves. */
void tree_stop(Tree *tree, int signal);
void tree_kill(Tree *tree);
/* Has it killed and freed, without waiting or further hooks. Not from within one of them. */
void tree_abandon(Tree *tree);
/* Every process of the tree descends from this one. 0 until it has started. */
int tree_keeper(const Tree *tree);
