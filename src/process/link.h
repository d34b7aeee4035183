/* What the spawner's link (spawner.c) and the keepers' links (tree.c) share. */
#pragma once

#include <sys/resource.h>

#include "drover/process/spawner.h"

/* The connection to one spawner process. */
typedef struct {
    uv_poll_t poll;
    Spawner *spawner;
    int socket, pid;
} SpawnerLink;

struct Tree {
    uv_poll_t poll;
    Spawner *spawner;
    KeeperId id;
    int socket;     /* -1 if it could not be made */
    int keeper_end; /* the other end, until the spawner has taken it */
    const TreeHooks *hooks;
    void *context;
    int keeper_pid; /* 0 until the keeper has first started something */
    bool started, ended;
    bool spent;   /* its keeper takes no more orders */
    bool hung_up; /* its keeper has died */
    bool unswept; /* the spawner that would clear up after its keeper has died */
    bool refused; /* it is in the spawner's `refused` */
    ProcessEnd end;
    Tree *prev, *next;             /* in the spawner's `trees` */
    Tree *queue_prev, *queue_next; /* in `unsent` or `refused`, which are rings */
};

struct Spawner {
    uv_loop_t *loop;
    uv_idle_t refusals;
    uv_timer_t sweep;
    bool adopts; /* this process is a subreaper, and all its children descend from a spawner */
    SpawnerLink *link;   /* NULL until it is needed, and after it has died */
    int program;         /* kept open, so that an upgrade on disk does not change the protocol */
    struct rlimit files; /* as drover was started */
    KeeperId last_id;
    Tree *trees, *unsent, *refused;
    Tree *spare; /* during its `gone` hook, a keeper can take the next launch without a fork */
    void (*has_room)(void *context);
    void *has_room_context;
};

/* Asks the spawner for a keeper on the tree's `keeper_end`. */
void spawner_enqueue(Tree *tree);
/* Has the loop report that the tree has ended so, without a word from a keeper. */
void spawner_refuse(Tree *tree, ProcessEnd end);
void spawner_dequeue(Tree *tree);

void sweep_open(Spawner *spawner);
/* Kills what the dead keepers of `unswept` trees have left, and then has their ends reported. */
void sweep_begin(Spawner *spawner);

/* Reports the end of a tree that has no keeper, and frees it. */
void tree_lose(Tree *tree);
