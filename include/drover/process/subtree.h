/* A cgroup for each worker, where a cgroup v2 subtree has been delegated to drover. */
#pragma once

#include "drover/schedule/plan.h"

typedef struct Subtree Subtree;

/* Moves drover, before it has any child, from its cgroup in `folder` into a leaf of that. NULL
 * unless the cgroup is delegated to drover alone. */
Subtree *subtree_open(const char *folder);
void subtree_close(Subtree *subtree);               /* accepts NULL */
bool subtree_limits_memory(const Subtree *subtree); /* accepts NULL */

/*
 * Makes a cgroup with the worker's memory limit and CPU weight. Returns its cgroup.procs, opened
 * for writing, and sets `name`, which subtree_remove frees. -1 with errno set.
 */
int subtree_add(Subtree *subtree, const WorkerPlan *worker, char **name);
/* Once its tree is gone. True if the kernel killed any of it for want of memory. */
bool subtree_remove(Subtree *subtree, char *name);
