/* What a worker's process tree uses, from /proc. */
#pragma once

#include "drover/base/list.h"
#include "drover/base/quantity.h"

typedef struct {
    bool known;     /* false if the keeper has gone, or /proc hides it */
    Millis cpu;     /* of the tree's processes, and of the children that they have waited for */
    Millis kept;    /* CPU time of all that the keeper has waited for, in earlier trees too */
    Bytes resident; /* pages that the processes share count for each */
} Usage;

/*
 * Measures all that descends from the keeper, and puts its pids in `pids` (on the heap), in place
 * of what was there. A process that ends meanwhile may be missed, but never counts twice.
 */
Usage usage_measure(int keeper, IntList *pids);

/* Shared pages divided among their users (PSS). The kernel walks every page table for this. */
Bytes usage_proportional(IntList pids);
