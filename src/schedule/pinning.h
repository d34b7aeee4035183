/* Which CPUs each worker of an allotment is given. */
#pragma once

#include "allotment.h"
#include "cpu_map.h"

/* Sets `cpus` in every new slot, in the map's scratch arena. */
void pinning_assign(Allotment *allotment, CpuMap *map);
/* The pool's `pin`, or PIN_NONE where the default would crowd every container onto one node. */
Pin pinning_mode(const Allotment *allotment, const Pool *pool, const Slot *slot);
