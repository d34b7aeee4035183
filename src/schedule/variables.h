/* A worker's environment: what drover computes, under what the user configured. */
#pragma once

#include "layers.h"

/* Writes the environments of one pool's workers, which share its strings. */
typedef struct Variables Variables;

/* The pool has its config, `inherited`, `identity`, `rendezvous` and `wanted` already. */
Variables *variables_open(Arena *arena, Layers *layers, const PoolPlan *pool);
void variables_close(Variables *variables);

/* `worker` has its share and cards; `mask` is the CUDA_VISIBLE_DEVICES that drover would give. */
Environment variables_write(Variables *variables, const WorkerPlan *worker, const char *mask,
                            const LayerKey *key);
