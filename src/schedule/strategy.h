/* Where a worker goes when several cards or nodes have room for it. */
#pragma once

#include "drover/config/config.h"

/* A card, a node's worth of cards, or a node's CPUs. */
typedef struct {
    int64_t load;      /* how much of it is taken */
    int busy;          /* how many of its cards other programs use */
    int64_t node_load; /* how much is taken of all cards on the same node */
} Candidate;

/* Whether `candidate` is strictly better than `best`. Among equals the first one wins. */
typedef bool Preference(const Candidate *candidate, const Candidate *best);

/* An exec: strategy starts from the proposal of `spread`. */
Preference *strategy_preference(StrategyKind kind);
