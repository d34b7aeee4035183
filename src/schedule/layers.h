/* The variables that the user configured for a worker, from the top-level `env` to the map. */
#pragma once

#include "mask.h"
#include "placeholder.h"

/* Finds dotenv files by path, notes those that are lacking, and merges layers in linear time. */
typedef struct Layers Layers;

/* Which worker's layers are meant. */
typedef struct {
    const PoolConfig *pool;
    const EnvironmentMap *strategy_answer; /* or NULL */
    int index;
    bool with_gpu;
    Placeholders *placeholders;
} LayerKey;

/* Values that it fills in, and the paths that it lacks, live in `arena`. */
Layers *layers_open(Arena *arena, const ScheduleInput *input);
void layers_close(Layers *layers);
StringList layers_lacking_files(const Layers *layers);

/*
 * The worker's configured mask, before it has cards; paths that depend on its share are passed
 * over. `key->with_gpu` comes in as what the pool's request implies, and is corrected by the mask.
 * Files are noted as lacking only if the worker is `certain` to exist.
 */
Mask layers_mask(Layers *layers, const Usable *usable, LayerKey *key, bool certain);

/* All of the worker's variables, later layers winning. Valid until the next merge. */
Environment layers_merge(Layers *layers, const LayerKey *key);
/* The variable of that name in the last merge, or NULL. */
const Variable *layers_find(const Layers *layers, const char *name);
