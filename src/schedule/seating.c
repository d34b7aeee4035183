#include "allotment.h"

#include "amount.h"

/* What the workers that name one card want of it, and what there is for them. */
typedef struct {
    GpuShare wanted, available;
} Split;

Slot seating_new_slot(Allotment *allotment, const Pool *pool, bool certain)
{
    const PoolConfig *config = pool->config;
    const JobSlot *job = pool->input.job;
    int index = job ? job->index : pool->slots.count;
    int count = job ? job->count : pool->count;
    Placeholders placeholders = placeholders_for_pool(
        config->name, pool->source == COUNT_AUTO ? PLACEHOLDER_UNKNOWN : count);
    placeholders_set_index(&placeholders, index, config->port);
    LayerKey key = {config, pool->input.strategy_answer, index, pool->cards.count > 0,
                    &placeholders};
    Mask mask = layers_mask(allotment->layers, allotment->usable, &key, certain);
    return (Slot){.mask = mask, .with_gpu = key.with_gpu};
}

/* What a worker would like of a card that it names: the fraction it states, or else all. */
static Seat named_seat(const Allotment *allotment, const Pool *pool, int card)
{
    CardRequest request = pool->cards;
    bool unmeasured = request.share == 0 && allotment->usable->gpus.items[card]->memory == 0;
    if (request.automatic || unmeasured)
        request.share = GPU_WHOLE;
    return cards_seat(&allotment->cards, &request, card);
}

/* Counts the slot in (1) or out (-1) among the workers that name its cards. */
static void count_namers(Allotment *allotment, const Slot *slot, int change)
{
    if (slot->mask.text)
        LIST_EACH(seat, slot->seats)
            allotment->cards.cards.items[seat->card].namers += change;
}

void seating_unseat(Allotment *allotment, const Slot *slot)
{
    count_namers(allotment, slot, -1);
    cards_give_back(&allotment->cards, slot->seats);
}

void seating_keep(Allotment *allotment, const WorkerPlan *worker)
{
    ledger_take(allotment->ledger, worker->claims);
    LIST_EACH(gpu, worker->gpus) {
        int card = usable_card(allotment->usable, (*gpu)->token);
        if (card >= 0) {
            allotment->cards.cards.items[card].workers++;
            allotment->cards.cards.items[card].namers += worker->gpus_named;
        }
    }
}

/* Takes what it can for now; seating_settle evens it out among the workers that name the card. */
static bool choose_named(Allotment *allotment, const Pool *pool, const Mask *mask, bool optional,
                         SeatList *seats)
{
    if (mask->withheld.count > 0 || (optional && (mask->cards.count == 0 || mask->unknown)))
        return false;
    LIST_EACH(position, mask->cards) {
        const Card *card = &allotment->cards.cards.items[*position];
        Seat seat = named_seat(allotment, pool, *position);
        if (!optional && seat.share > card->left) {
            if (card->left <= 0 && card->namers == 0)
                return false;
            seat.share = MAX(0, card->left);
        }
        if (!cards_have_room(&allotment->cards, seat))
            return false;
        LIST_PUSH(allotment->scratch, seats, seat);
    }
    return true;
}

/* The seats of a worker that is planned anew, if its request and its cards are as they were. */
static SeatList choose_previous(Allotment *allotment, const Pool *pool, const WorkerPlan *worker)
{
    const Request *before = &worker->pool->config->request, *now = &pool->config->request;
    SeatList seats = {0};
    if (worker->gpus_named || before->gpus != now->gpus || before->gpu_memory != now->gpu_memory)
        return seats;
    LIST_EACH(gpu, worker->gpus) {
        int card = usable_card(allotment->usable, (*gpu)->token);
        const Claim *claim = claim_find(worker->claims, &(Claim){CLAIM_GPU, (*gpu)->token, 0});
        if (!claim || !int_list_contains(pool->cards.allowed, card))
            return (SeatList){0};
        Seat seat = cards_seat(&allotment->cards, &pool->cards, card);
        seat.share = claim->amount;
        if (!cards_have_room(&allotment->cards, seat))
            return (SeatList){0};
        LIST_PUSH(allotment->scratch, &seats, seat);
    }
    return seats;
}

bool seating_seat(Allotment *allotment, const Pool *pool, Slot *slot, int index, bool optional)
{
    bool wants_cards = slot->mask.text ? mask_names_cards(slot->mask.text) : pool->cards.count > 0;
    if (!wants_cards)
        return !optional;
    if (allotment->usable->driver_error)
        return false;
    SeatList seats = {0};
    if (slot->mask.text) {
        if (!choose_named(allotment, pool, &slot->mask, optional, &seats))
            return false;
    } else {
        if (index < pool->previous.count)
            seats = choose_previous(allotment, pool, pool->previous.items[index]);
        if (seats.count == 0)
            seats = cards_choose(allotment->scratch, &allotment->cards, &pool->cards, optional);
        if (seats.count == 0)
            return false;
    }
    slot->seats = seats;
    cards_take(&allotment->cards, seats);
    count_namers(allotment, slot, 1);
    return true;
}

static int count_unnamed(const Pool *pool)
{
    int workers = 0;
    LIST_EACH(slot, pool->slots)
        workers += slot->kept ? !slot->kept->gpus_named : !slot->mask.text;
    return workers;
}

static void book_kept(Allotment *allotment, const Pool *pool, void (*enter)(Ledger *, ClaimList))
{
    for (int i = 0; i < pool->kept; i++)
        enter(allotment->ledger, pool->previous.items[i]->claims);
    cards_refresh(&allotment->cards);
}

/* Sizes `gpus: auto` as a fresh plan would, leaving room for later pools that ask the same. */
static void divide_cards(Allotment *allotment, Pool *pool)
{
    int workers = 0;
    LIST_EACH(other, allotment->pools)
        if (!other->placed && other->cards.automatic && other->kept < other->count &&
            int_list_equal(other->cards.allowed, pool->cards.allowed))
            workers += count_unnamed(other);
    book_kept(allotment, pool, ledger_give_back);
    cards_divide(&allotment->cards, &pool->cards, MAX(1, workers), pool->config->gang);
    book_kept(allotment, pool, ledger_take);
}

static int seat_slots(Allotment *allotment, Pool *pool, bool named)
{
    int unseated = 0;
    for (int i = pool->kept; i < pool->slots.count; i++) {
        Slot *slot = &pool->slots.items[i];
        if (named == (slot->mask.text != NULL))
            unseated += !seating_seat(allotment, pool, slot, i, false);
    }
    return unseated;
}

int seating_seat_all(Allotment *allotment, Pool *pool)
{
    int unseated = seat_slots(allotment, pool, true);
    if (pool->cards.automatic && pool->source != COUNT_AUTO)
        divide_cards(allotment, pool);
    return unseated + seat_slots(allotment, pool, false);
}

static void add_kept_to_splits(const Allotment *allotment, const Pool *pool,
                               const WorkerPlan *worker, Split *splits)
{
    LIST_EACH(gpu, worker->gpus) {
        int card = usable_card(allotment->usable, (*gpu)->token);
        if (card < 0)
            continue;
        const Claim *claim = claim_find(worker->claims, &(Claim){CLAIM_GPU, (*gpu)->token, 0});
        splits[card].wanted += named_seat(allotment, pool, card).share;
        splits[card].available += claim ? claim->amount : 0;
    }
}

/* Gives back what the workers that name cards took, and adds up what they want. */
static Split *open_splits(Allotment *allotment)
{
    Split *splits = ARENA_NEW(allotment->scratch, Split, (size_t)allotment->cards.cards.count);
    LIST_EACH(pool, allotment->pools)
        LIST_EACH(slot, pool->slots) {
            if (slot->kept && slot->kept->gpus_named)
                add_kept_to_splits(allotment, pool, slot->kept, splits);
            if (!slot->mask.text)
                continue;
            cards_give_back(&allotment->cards, slot->seats);
            LIST_EACH(seat, slot->seats)
                splits[seat->card].wanted += named_seat(allotment, pool, seat->card).share;
        }
    for (int card = 0; card < allotment->cards.cards.count; card++)
        splits[card].available += allotment->cards.cards.items[card].left;
    return splits;
}

static void settle_named(Allotment *allotment, const Pool *pool, Slot *slot, const Split *splits)
{
    slot->gpu_share = GPU_WHOLE;
    LIST_EACH(seat, slot->seats) {
        const Split *split = &splits[seat->card];
        GpuShare wanted = named_seat(allotment, pool, seat->card).share;
        GpuShare fair = MIN(wanted, amount_scale(wanted, split->available, split->wanted));
        slot->gpu_share = MIN(slot->gpu_share, fair);
        /* Kept workers hold on to their larger parts. */
        seat->share = MAX(0, MIN(fair, allotment->cards.cards.items[seat->card].left));
    }
    cards_take(&allotment->cards, slot->seats);
}

static GpuShare seated_share(const Allotment *allotment, const Pool *pool, Seat seat)
{
    const Card *card = &allotment->cards.cards.items[seat.card];
    bool unmeasured = pool->cards.share == 0 && card->gpu->memory == 0;
    return unmeasured ? GPU_WHOLE / card->workers : seat.share;
}

static int compare_seats(const void *left, const void *right)
{
    return ((const SeatList *)left)->items[0].card - ((const SeatList *)right)->items[0].card;
}

static void number_in_card_order(Allotment *allotment, Pool *pool)
{
    LIST(SeatList) chosen = {0};
    for (int i = pool->previous.count; i < pool->slots.count; i++)
        if (!pool->slots.items[i].mask.text && pool->slots.items[i].seats.count > 0)
            LIST_PUSH(allotment->scratch, &chosen, pool->slots.items[i].seats);
    if (chosen.count == 0)
        return;
    qsort(chosen.items, (size_t)chosen.count, sizeof *chosen.items, compare_seats);
    for (int i = pool->previous.count, next = 0; next < chosen.count; i++)
        if (!pool->slots.items[i].mask.text)
            pool->slots.items[i].seats = chosen.items[next++];
}

void seating_settle(Allotment *allotment)
{
    const Split *splits = open_splits(allotment);
    LIST_EACH(pool, allotment->pools) {
        number_in_card_order(allotment, pool);
        LIST_EACH(slot, pool->slots) {
            if (slot->seats.count > 0 && slot->mask.text)
                settle_named(allotment, pool, slot, splits);
            else if (slot->seats.count > 0)
                slot->gpu_share = seated_share(allotment, pool, slot->seats.items[0]);
        }
    }
}
