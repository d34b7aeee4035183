/* Choosing one worker's cards against a live ledger. */
#pragma once

#include "strategy.h"
#include "usable.h"

typedef struct {
    const Gpu *gpu;
    int group;     /* the first card of its NUMA node */
    GpuShare left; /* these two follow the ledger */
    Bytes memory_left;
    GpuShare group_load; /* in a group's first card: what is taken of them all */
    int workers;         /* how many were seated on it */
    int namers;          /* those of them whose configured mask names it */
    bool sought;         /* some pool can use few others: take it last */
} Card;

typedef struct {
    Ledger *ledger;
    LIST(Card) cards; /* as in Usable */
} Cards;

/* What one worker asks of the cards. */
typedef struct {
    int count;       /* 0: none */
    GpuShare share;  /* of each; 0: as much as its memory is of the card's */
    Bytes memory;    /* on each */
    bool automatic;  /* `gpus: auto`: a whole card, until cards_divide says otherwise */
    IntList allowed; /* by `gpu_ids` and `gpu_model` */
    Preference *prefers;
} CardRequest;

/* A worker's place on one card. */
typedef struct {
    int card;
    GpuShare share; /* what it claims */
    Bytes memory;
} Seat;

typedef LIST(Seat) SeatList;

Cards cards_open(Arena *arena, const Usable *usable, Ledger *ledger);
/* Catches up with claims that were taken or given back directly in the ledger. */
void cards_refresh(Cards *cards);

/* Whether the pool asks for cards, at least where there are any. */
bool cards_requested(const PoolConfig *pool);
CardRequest cards_request(Arena *arena, const Usable *usable, const PoolConfig *pool);
/* Sizes an automatic request so that `workers` of it use up the room that is left. */
void cards_divide(const Cards *cards, CardRequest *request, int workers, bool one_at_most);

/* What the request would claim of one card, whether or not that is left. */
Seat cards_seat(const Cards *cards, const CardRequest *request, int card);
bool cards_have_room(const Cards *cards, Seat seat);
/*
 * The best seats for one worker, in card order, or none. Takes nothing. A worker that is
 * `optional` does not share a card by memory when the card's memory is unknown.
 */
SeatList cards_choose(Arena *arena, const Cards *cards, const CardRequest *request, bool optional);
void cards_take(Cards *cards, SeatList seats);
void cards_give_back(Cards *cards, SeatList seats);

/* Writes the seat's claims, at most two, and returns how many. */
int cards_claims(const Cards *cards, Seat seat, Claim *claims);
