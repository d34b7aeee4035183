#include "cards.h"

#include <string.h>

#include "amount.h"

/* `gpus: auto` does not cut what other pools left of a card finer than this, unless it must. */
enum { FINEST_DIVISION = 1000 };

static void refresh_card(Cards *cards, Card *card)
{
    GpuShare left = ledger_left(cards->ledger, &(Claim){CLAIM_GPU, card->gpu->token, 0});
    cards->cards.items[card->group].group_load += card->left - left;
    card->left = left;
    card->memory_left = ledger_left(cards->ledger, &(Claim){CLAIM_GPU_MEMORY, card->gpu->token, 0});
}

void cards_refresh(Cards *cards)
{
    LIST_EACH(card, cards->cards)
        refresh_card(cards, card);
}

Cards cards_open(Arena *arena, const Usable *usable, Ledger *ledger)
{
    Cards cards = {.ledger = ledger};
    LIST_EACH(gpu, usable->gpus) {
        int group = 0;
        while (usable->gpus.items[group]->node != (*gpu)->node)
            group++;
        LIST_PUSH(arena, &cards.cards, (Card){.gpu = *gpu, .group = group, .left = GPU_WHOLE});
    }
    cards_refresh(&cards);
    return cards;
}

bool cards_requested(const PoolConfig *pool)
{
    return pool->request.gpus || pool->request.gpu_memory || pool->gpu_model ||
           pool->gpu_ids.count > 0;
}

static bool is_allowed(const PoolConfig *pool, const Gpu *gpu)
{
    /* CUDA lets a process use only one MIG instance. */
    if (gpu->mig && pool->request.gpus > GPU_WHOLE)
        return false;
    return (pool->gpu_ids.count == 0 || int_list_contains(pool->gpu_ids, gpu->index)) &&
           (!pool->gpu_model || strcasestr(gpu->name, pool->gpu_model));
}

CardRequest cards_request(Arena *arena, const Usable *usable, const PoolConfig *pool)
{
    GpuShare gpus = pool->request.gpus;
    CardRequest request = {.memory = pool->request.gpu_memory,
                           .prefers = strategy_preference(pool->strategy.kind)};
    /* Whoever says which cards has asked for cards. */
    bool optional = gpus == CONFIG_AUTO && !pool->gpu_model && pool->gpu_ids.count == 0;
    bool goes_without = optional && usable->gpus.count == 0 && !usable->driver_error;
    if (!cards_requested(pool) || goes_without)
        return request;
    request.automatic = gpus <= 0 && !request.memory;
    request.count = (int)MAX(1, gpus / GPU_WHOLE);
    request.share = request.automatic ? GPU_WHOLE : MIN(MAX(gpus, 0), GPU_WHOLE);
    for (int card = 0; card < usable->gpus.count; card++)
        if (is_allowed(pool, usable->gpus.items[card]))
            LIST_PUSH(arena, &request.allowed, card);
    return request;
}

Seat cards_seat(const Cards *cards, const CardRequest *request, int card)
{
    const Gpu *gpu = cards->cards.items[card].gpu;
    Seat seat = {card, request->share, gpu->memory ? request->memory : 0};
    if (gpu->exclusive || request->count == 0)
        seat.share = GPU_WHOLE;
    /* Even the least claim keeps off a worker that wants the whole card. */
    if (seat.share == 0)
        seat.share =
            MAX(1, MIN(GPU_WHOLE, amount_scale(GPU_WHOLE, seat.memory, MAX(1, gpu->memory))));
    return seat;
}

bool cards_have_room(const Cards *cards, Seat seat)
{
    const Card *card = &cards->cards.items[seat.card];
    return seat.share <= card->left && seat.memory <= MAX(0, card->memory_left);
}

static int64_t count_seats(const Cards *cards, CardRequest request, int division)
{
    request.share = GPU_WHOLE / division;
    int64_t seats = 0;
    LIST_EACH(card, request.allowed)
        seats += MAX(0, cards->cards.items[*card].left) / cards_seat(cards, &request, *card).share;
    return seats;
}

void cards_divide(const Cards *cards, CardRequest *request, int workers, bool one_at_most)
{
    int least = 1, most = MAX(workers, FINEST_DIVISION);
    if (count_seats(cards, *request, most) < workers)
        return;
    while (least < most) {
        int middle = least + (most - least) / 2;
        if (count_seats(cards, *request, middle) >= workers)
            most = middle;
        else
            least = middle + 1;
    }
    request->share = GPU_WHOLE / least;
    LIST_EACH(card, request->allowed)
        one_at_most |= cards->cards.items[*card].gpu->mig;
    if (least == 1 && !one_at_most)
        request->count = (int)(count_seats(cards, *request, 1) / workers);
}

static bool has_room(const Cards *cards, const CardRequest *request, int card)
{
    return cards_have_room(cards, cards_seat(cards, request, card));
}

/* The best of some cards that have room, or -1. */
static int best_card(const Cards *cards, const CardRequest *request, IntList open)
{
    const Card *chosen = NULL;
    Candidate best = {0};
    LIST_EACH(position, open) {
        const Card *card = &cards->cards.items[*position];
        Candidate candidate = {GPU_WHOLE - card->left, card->gpu->busy,
                               cards->cards.items[card->group].group_load};
        if (!chosen || card->sought < chosen->sought ||
            (card->sought == chosen->sought && request->prefers(&candidate, &best))) {
            chosen = card;
            best = candidate;
        }
    }
    return chosen ? (int)(chosen - cards->cards.items) : -1;
}

/* The group that supplies the most of the `wanted` cards, and among those the best. */
static int best_group(const Cards *cards, const CardRequest *request, IntList open, int wanted)
{
    int free[cards->cards.count], idle[cards->cards.count];
    memset(free, 0, sizeof free);
    memset(idle, 0, sizeof idle);
    LIST_EACH(position, open) {
        const Card *card = &cards->cards.items[*position];
        free[card->group]++;
        idle[card->group] += !card->gpu->busy && !card->sought;
    }
    int chosen = 0, most = 0;
    Candidate best = {0};
    for (int group = 0; group < cards->cards.count; group++) {
        int supply = MIN(free[group], wanted);
        Candidate candidate = {.busy = MAX(0, supply - idle[group]),
                               .node_load = cards->cards.items[group].group_load};
        if (supply > most || (supply == most && request->prefers(&candidate, &best))) {
            chosen = group;
            most = supply;
            best = candidate;
        }
    }
    return chosen;
}

static void remove_card(IntList *list, int card)
{
    int kept = 0;
    LIST_EACH(item, *list)
        if (*item != card)
            list->items[kept++] = *item;
    list->count = kept;
}

/* Moves cards from `open`, which has enough, to `chosen`, from as few nodes as it can. */
static void choose_several(const Cards *cards, const CardRequest *request, IntList open,
                           IntList *chosen)
{
    int storage[open.count];
    while (chosen->count < request->count) {
        int group = best_group(cards, request, open, request->count - chosen->count);
        IntList near = {.items = storage};
        LIST_EACH(card, open)
            if (cards->cards.items[*card].group == group)
                near.items[near.count++] = *card;
        while (near.count > 0 && chosen->count < request->count) {
            int card = best_card(cards, request, near);
            chosen->items[chosen->count++] = card;
            remove_card(&near, card);
            remove_card(&open, card);
        }
    }
    int_list_sort(*chosen);
}

SeatList cards_choose(Arena *arena, const Cards *cards, const CardRequest *request, bool optional)
{
    int open_storage[request->allowed.count + 1], chosen_storage[request->allowed.count + 1];
    IntList open = {.items = open_storage}, chosen = {.items = chosen_storage};
    LIST_EACH(position, request->allowed) {
        const Card *card = &cards->cards.items[*position];
        bool boundless = request->share == 0 && card->gpu->memory == 0 && card->left < GPU_WHOLE;
        if (!(optional && boundless) && has_room(cards, request, *position))
            open.items[open.count++] = *position;
    }
    SeatList seats = {0};
    if (open.count == 0 || open.count < request->count)
        return seats;
    if (request->count == 1)
        chosen.items[chosen.count++] = best_card(cards, request, open);
    else
        choose_several(cards, request, open, &chosen);
    LIST_EACH(card, chosen)
        LIST_PUSH(arena, &seats, cards_seat(cards, request, *card));
    return seats;
}

int cards_claims(const Cards *cards, Seat seat, Claim *claims)
{
    const char *token = cards->cards.items[seat.card].gpu->token;
    int count = 0;
    if (seat.share > 0)
        claims[count++] = (Claim){CLAIM_GPU, token, seat.share};
    if (seat.memory > 0)
        claims[count++] = (Claim){CLAIM_GPU_MEMORY, token, seat.memory};
    return count;
}

static void book(Cards *cards, SeatList seats, void (*enter)(Ledger *, ClaimList), int workers)
{
    LIST_EACH(seat, seats) {
        Claim claims[2];
        enter(cards->ledger,
              (ClaimList){.items = claims, .count = cards_claims(cards, *seat, claims)});
        cards->cards.items[seat->card].workers += workers;
        refresh_card(cards, &cards->cards.items[seat->card]);
    }
}

void cards_take(Cards *cards, SeatList seats)
{
    book(cards, seats, ledger_take, 1);
}

void cards_give_back(Cards *cards, SeatList seats)
{
    book(cards, seats, ledger_give_back, -1);
}
