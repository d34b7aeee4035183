/* How many workers each pool gets, and each worker's cards and share. */
#pragma once

#include "cards.h"
#include "layers.h"

/* A worker while it is being planned. */
typedef struct {
    const WorkerPlan *kept; /* if set, nothing below is used */
    Mask mask;
    bool with_gpu; /* which variant applies */
    SeatList seats;
    GpuShare gpu_share;
    IntList cpus; /* nominal, as ascending positions in the CpuMap */
} Slot;

typedef enum {
    COUNT_AUTO,
    COUNT_STATED,
    COUNT_MAPPED,
    COUNT_ANSWERED,
    COUNT_STANDING,
} CountSource;

typedef struct {
    const PoolConfig *config;
    PoolInput input;
    CountSource source;
    int count;               /* what is asked for; for `auto`, the least */
    WorkerPlanList previous; /* the Standing's workers that count */
    int kept;                /* how many of the first slots are kept whole */

    ClaimList claims; /* of each worker, cards and port aside */
    CardRequest cards;
    bool names_cards; /* some worker's configured mask does */
    bool by_cards;    /* an `auto` count follows from the cards rather than the CPUs */

    LIST(Slot) slots;
    bool placed;          /* its first slots, or all of a stated count, are settled */
    const Claim *stopper; /* the account that ended an `auto` count; NULL: the cards */
    int64_t had;          /* how much of that account was there for this pool */
    LIST(Missing) missing;

    MilliCpus cpus; /* these three are of each worker that is not kept */
    Bytes memory;
    int threads;
    bool uneven;
} Pool;

typedef struct {
    Arena *scratch; /* holds all of this; messages live in `arena` */
    Arena *arena;
    const Usable *usable;
    Layers *layers;
    Ledger *ledger;
    Cards cards;
    LIST(Pool) pools;    /* as in the config */
    int workers;         /* in all pools; counting stops just past LIMIT_WORKERS */
    MilliCpus held_cpus; /* by workers that state none, while `auto` CPU pools are counted */
    Bytes held_memory;
} Allotment;

/* If `workers` is past LIMIT_WORKERS, nothing else in it is meaningful. */
Allotment *allotment_make(Arena *arena, const ScheduleInput *input, const Usable *usable,
                          Layers *layers);
void allotment_free(Allotment *allotment);
/* The workers that a pool will have: none if anything is missing. */
int allotment_count(const Pool *pool);
/* The same, but if anything is missing, those that it asks for. */
int allotment_wanted(const Pool *pool);

/* seating.c: the cards of a pool's slots. */

/* A slot for the next index, with its mask. `certain`: the pool has it if it has any workers. */
Slot seating_new_slot(Allotment *allotment, const Pool *pool, bool certain);
/* Takes the slot's cards, or returns false. An `optional` worker does not crowd a card. */
bool seating_seat(Allotment *allotment, const Pool *pool, Slot *slot, int index, bool optional);
void seating_unseat(Allotment *allotment, const Slot *slot);
/* Enters a running worker's claims in the ledger; the cards then need a refresh. */
void seating_keep(Allotment *allotment, const WorkerPlan *worker);
/* Seats all new slots that it can, and returns how many it could not. */
int seating_seat_all(Allotment *allotment, Pool *pool);
/* Splits named cards, sets every `gpu_share`, and numbers new workers in card order. */
void seating_settle(Allotment *allotment);

/* shortfall.c: what a pool misses. Each adds to its `missing`. */

void shortfall_check_requests(Allotment *allotment, Pool *pool, int workers);
/* With the slots that could be seated still in their seats. */
void shortfall_report_cards(Allotment *allotment, Pool *pool, int unseated);

/* explain.c */

/* One line on where the pool's count comes from. */
const char *explain_count(const Allotment *allotment, const Pool *pool);
