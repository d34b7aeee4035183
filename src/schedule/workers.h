/* Turns a pool's slots into the plans of its workers. */
#pragma once

#include "pinning.h"

/* Fills in the workers of `pool_plan`, and adds to `warnings`. Stops past LIMIT_PLAN_SIZE. */
void workers_write(const Allotment *allotment, const Pool *pool, CpuMap *map, PoolPlan *pool_plan,
                   StringList *warnings);
