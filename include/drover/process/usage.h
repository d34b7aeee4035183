/* What a worker's process tree uses, from /proc. */
#pragma once

#include "drover/base/list.h"
#include "drover/base/quantity.h"

/* Appends the pids of all that descends from the keeper. The items are on the heap. */
void usage_list_tree(int keeper, IntList *pids);

/* Resident memory, in which pages that the processes share count for each. Cheap. */
Bytes usage_resident(IntList pids);
/* Shared pages divided among their users (PSS). The kernel walks every page table for this. */
Bytes usage_proportional(IntList pids);
