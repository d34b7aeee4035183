/* The variables that workers have from drover's own environment, and from their user. */
#pragma once

#include "drover/schedule/plan.h"

/* The part of drover's own environment that the pool's workers get. */
Environment inherit_environment(Arena *arena, Environment own, const PoolConfig *pool,
                                const Identity *identity);
/* Sets HOME, USER and LOGNAME. */
void inherit_identity(Arena *arena, Environment *environment, const Identity *identity);
