#pragma once

#include "source.h"

/* Reads one pool, fills in the defaults that depend on other keys, and refuses contradictions. */
bool pool_config_read(const Source *source, bool needs_command, PoolConfig *pool);
/* The place of one of a pool's keys, or of the pool if it lacks that key. */
const char *pool_config_place(const Source *source, const char *key);
/* The count that `workers` or the env map gives; 0 if it is left to the plan. */
int pool_config_stated_workers(const PoolConfig *pool);
