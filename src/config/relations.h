/* Checks that take more than one pool. */
#pragma once

#include "drover/config/config.h"

/* Where a pool and its keys were written. */
typedef struct {
    const char *pool, *after, *listen;
} PoolPlaces;

/* `after` names pools and makes no circle; no address is used twice. `places` is by pool. */
bool relations_check(const Config *config, const PoolPlaces *places, Error *error);
