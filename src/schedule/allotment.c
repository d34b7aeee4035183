#include "allotment.h"

#include "amount.h"
#include "drover/base/limits.h"

typedef LIST(Pool *) PoolOrder;

static const Claim cpus_account = {CLAIM_CPUS, "", 0}, memory_account = {CLAIM_MEMORY, "", 0};

static void find_count(Pool *pool)
{
    const PoolConfig *config = pool->config;
    const Standing *standing = pool->input.standing;
    const EnvironmentMap *answer = pool->input.strategy_answer;
    int least = MAX(1, standing ? standing->kept.count : 0);
    const struct {
        bool applies;
        CountSource source;
        int count;
    } sources[] = {
        {standing && standing->workers >= 0, COUNT_STANDING, standing ? standing->workers : 0},
        {standing && standing->automatic && !answer && config->worker_env_map.count == 0,
         COUNT_AUTO, least},
        {answer, COUNT_ANSWERED, answer ? answer->count : 0},
        {config->workers != CONFIG_AUTO, COUNT_STATED, config->workers},
        {config->worker_env_map.count > 0, COUNT_MAPPED, config->worker_env_map.count},
        {true, COUNT_AUTO, least},
    };
    size_t first = 0;
    while (!sources[first].applies)
        first++;
    pool->source = sources[first].source;
    pool->count = MIN(sources[first].count, LIMIT_WORKERS + 1);
}

static void find_previous(Pool *pool)
{
    const Standing *standing = pool->input.standing;
    /* A gang scales as one: every rank has to learn the new size. */
    if (!standing || (pool->config->gang && standing->kept.count != pool->count))
        return;
    pool->previous = standing->kept;
    pool->previous.count = MIN(standing->kept.count, pool->count);
    pool->kept = standing->refresh ? 0 : pool->previous.count;
}

static void open_slots(Allotment *allotment, Pool *pool)
{
    pool->slots.items = ARENA_NEW(allotment->scratch, Slot, (size_t)pool->count);
    pool->slots.capacity = pool->count;
    for (int i = 0; i < pool->kept; i++) {
        pool->slots.items[pool->slots.count++] = (Slot){.kept = pool->previous.items[i]};
        seating_keep(allotment, pool->previous.items[i]);
    }
    pool->by_cards = pool->cards.count > 0;
    while (pool->slots.count < pool->count) {
        Slot slot = seating_new_slot(allotment, pool, true);
        pool->names_cards |= slot.mask.cards.count > 0;
        pool->by_cards &= !slot.mask.text || slot.mask.cards.count > 0;
        pool->slots.items[pool->slots.count++] = slot;
    }
}

static Allotment *open_allotment(Arena *arena, const ScheduleInput *input, const Usable *usable,
                                 Layers *layers)
{
    Arena *scratch = arena_new();
    Allotment *allotment = ARENA_NEW(scratch, Allotment, 1);
    *allotment = (Allotment){scratch, arena, usable, layers, .ledger = ledger_new()};
    ledger_set_capacity(allotment->ledger, usable->capacity);
    allotment->cards = cards_open(scratch, usable, allotment->ledger);
    for (int i = 0; i < input->config->pools.count; i++) {
        Pool pool = {.config = &input->config->pools.items[i],
                     .input = input->pools ? input->pools[i] : (PoolInput){0}};
        find_count(&pool);
        find_previous(&pool);
        pool.claims = usable_claims(arena, usable, &pool.config->request);
        pool.cards = cards_request(scratch, usable, pool.config);
        allotment->workers += pool.count;
        if (allotment->workers > LIMIT_WORKERS)
            return allotment;
        open_slots(allotment, &pool);
        LIST_PUSH(scratch, &allotment->pools, pool);
    }
    cards_refresh(&allotment->cards);
    return allotment;
}

void allotment_free(Allotment *allotment)
{
    ledger_free(allotment->ledger);
    arena_release(allotment->scratch);
}

int allotment_count(const Pool *pool)
{
    return pool->missing.count > 0 ? 0 : pool->slots.count;
}

int allotment_wanted(const Pool *pool)
{
    return pool->missing.count > 0 ? pool->count : pool->slots.count;
}

/* What the workers' claims leave of the usable CPUs or memory, `overcommit` aside. */
static int64_t unclaimed(const Allotment *allotment, ClaimKind kind)
{
    const Usable *usable = allotment->usable;
    const Claim *account = kind == CLAIM_CPUS ? &cpus_account : &memory_account;
    int64_t taken =
        claim_find(usable->capacity, account)->amount - ledger_left(allotment->ledger, account);
    return MAX(0, (kind == CLAIM_CPUS ? usable->cpus : usable->memory) - taken);
}

/* Places the pool's slots, all or none. Kept workers are running, so they stay in any case. */
static void place_whole(Allotment *allotment, Pool *pool)
{
    int workers = pool->slots.count - pool->kept;
    if (workers > 0) {
        shortfall_check_requests(allotment, pool, workers);
        int unseated = seating_seat_all(allotment, pool);
        if (unseated > 0)
            shortfall_report_cards(allotment, pool, unseated);
    }
    for (int i = pool->kept; i < pool->slots.count; i++) {
        if (pool->missing.count > 0)
            seating_unseat(allotment, &pool->slots.items[i]);
        else
            ledger_take(allotment->ledger, pool->claims);
    }
    if (pool->missing.count > 0)
        pool->slots.count = pool->kept;
    pool->placed = true;
}

static const PoolConfig *slot_config(const Pool *pool, const Slot *slot)
{
    return slot->kept ? slot->kept->pool->config : pool->config;
}

/* The CPUs that a worker stands for while `auto` CPU pools are counted. */
static MilliCpus counted_cpus(const PoolConfig *config)
{
    return config->request.cpus ? config->request.cpus : MAX(1, config->threads) * CPU_WHOLE;
}

/* Sets aside for one worker what it does not state, as far as that goes. */
static void hold_share(Allotment *allotment, const PoolConfig *config)
{
    const Usable *usable = allotment->usable;
    MilliCpus cpus = counted_cpus(config);
    Bytes memory = amount_scale(usable->memory, MIN(cpus, usable->cpus), MAX(1, usable->cpus));
    if (!config->request.cpus)
        allotment->held_cpus +=
            MIN(cpus, MAX(0, unclaimed(allotment, CLAIM_CPUS) - allotment->held_cpus));
    if (!config->request.memory)
        allotment->held_memory +=
            MIN(memory, MAX(0, unclaimed(allotment, CLAIM_MEMORY) - allotment->held_memory));
}

static bool stop_at(Pool *pool, const Claim *account, int64_t each, int64_t left)
{
    if (each <= left)
        return false;
    pool->stopper = account;
    pool->had = MAX(0, left) + each * pool->slots.count;
    return true;
}

/* Whether an account has no room for one more worker of an `auto` pool; notes which. */
static bool is_full(const Allotment *allotment, Pool *pool)
{
    LIST_EACH(claim, pool->claims) {
        int64_t held = claim->kind == CLAIM_CPUS     ? allotment->held_cpus
                       : claim->kind == CLAIM_MEMORY ? allotment->held_memory
                                                     : 0;
        if (stop_at(pool, claim, claim->amount, ledger_left(allotment->ledger, claim) - held))
            return true;
    }
    return !pool->by_cards && !pool->config->request.cpus &&
           stop_at(pool, &cpus_account, counted_cpus(pool->config),
                   unclaimed(allotment, CLAIM_CPUS) - allotment->held_cpus);
}

static bool add_worker(Allotment *allotment, Pool *pool)
{
    if (allotment->workers > LIMIT_WORKERS || is_full(allotment, pool))
        return false;
    Slot slot = seating_new_slot(allotment, pool, false);
    if (!seating_seat(allotment, pool, &slot, pool->slots.count, pool->by_cards))
        return false;
    ledger_take(allotment->ledger, pool->claims);
    if (!pool->by_cards)
        hold_share(allotment, pool->config);
    LIST_PUSH(allotment->scratch, &pool->slots, slot);
    allotment->workers++;
    return true;
}

/* Lets the `auto` pools of one kind take turns until none can grow. */
static void take_turns(Allotment *allotment, PoolOrder order, bool by_cards)
{
    PoolOrder growing = {0};
    LIST_EACH(pool, order)
        if ((*pool)->source == COUNT_AUTO && (*pool)->by_cards == by_cards &&
            (*pool)->missing.count == 0)
            LIST_PUSH(allotment->scratch, &growing, *pool);
    while (growing.count > 0) {
        int still = 0;
        LIST_EACH(pool, growing)
            if (add_worker(allotment, *pool))
                growing.items[still++] = *pool;
        growing.count = still;
    }
}

static bool is_restricted(const Allotment *allotment, const Pool *pool)
{
    return pool->cards.count > 0 && pool->cards.allowed.count < allotment->cards.cards.count;
}

typedef enum {
    TURN_REFRESHED,
    TURN_NAMED,
    TURN_RESTRICTED,
    TURN_ORDINARY,
    TURN_FRACTION,
    TURN_REMAINDER,
    TURN_COUNT,
} Turn;

/* When a pool is placed among those of its kind. Within a turn the config's order holds. */
static Turn find_turn(const Allotment *allotment, const Pool *pool, bool choosy_first)
{
    if (pool->previous.count > pool->kept)
        return TURN_REFRESHED;
    if (pool->names_cards)
        return TURN_NAMED;
    if (choosy_first && is_restricted(allotment, pool))
        return TURN_RESTRICTED;
    if (pool->cards.automatic && pool->source != COUNT_AUTO)
        return TURN_REMAINDER;
    if (choosy_first && pool->cards.count > 0 && pool->cards.share < GPU_WHOLE)
        return TURN_FRACTION;
    return TURN_ORDINARY;
}

static PoolOrder order_pools(Allotment *allotment, bool choosy_first)
{
    PoolOrder order = {0};
    for (Turn turn = 0; turn < TURN_COUNT; turn++)
        LIST_EACH(pool, allotment->pools)
            if (find_turn(allotment, pool, choosy_first) == turn)
                LIST_PUSH(allotment->scratch, &order, pool);
    return order;
}

static void mark_sought_cards(Allotment *allotment)
{
    Card *cards = allotment->cards.cards.items;
    LIST_EACH(pool, allotment->pools) {
        if (is_restricted(allotment, pool))
            LIST_EACH(card, pool->cards.allowed)
                cards[*card].sought = true;
        LIST_EACH(slot, pool->slots)
            LIST_EACH(card, slot->mask.cards)
                cards[*card].sought = true;
    }
}

static void place_pools(Allotment *allotment, bool choosy_first)
{
    if (allotment->workers > LIMIT_WORKERS)
        return;
    if (choosy_first)
        mark_sought_cards(allotment);
    PoolOrder order = order_pools(allotment, choosy_first);
    LIST_EACH(pool, order)
        if ((*pool)->source != COUNT_AUTO)
            place_whole(allotment, *pool);
    LIST_EACH(pool, order)
        if (!(*pool)->placed && ((*pool)->by_cards || (*pool)->names_cards))
            place_whole(allotment, *pool);
    take_turns(allotment, order, true);
    LIST_EACH(pool, order)
        if (!(*pool)->placed)
            place_whole(allotment, *pool);
    LIST_EACH(pool, allotment->pools)
        LIST_EACH(slot, pool->slots)
            hold_share(allotment, slot_config(pool, slot));
    take_turns(allotment, order, false);
}

static int count_threads(const PoolConfig *config, MilliCpus cpus, int64_t sharers)
{
    if (config->threads)
        return config->threads;
    int64_t threads =
        amount_scale(cpus, config->threads_per_cpu, sharers * CPU_WHOLE * THOUSANDTHS);
    return (int)MAX(1, MIN(threads, INT32_MAX));
}

/* Splits what is not claimed among the workers that state no CPUs, or no memory. */
static void share_out(Allotment *allotment)
{
    int cpu_sharers = 0, memory_sharers = 0;
    LIST_EACH(pool, allotment->pools)
        LIST_EACH(slot, pool->slots) {
            cpu_sharers += !slot_config(pool, slot)->request.cpus;
            memory_sharers += !slot_config(pool, slot)->request.memory;
        }
    LIST_EACH(pool, allotment->pools) {
        const Request *request = &pool->config->request;
        MilliCpus cpus = request->cpus ? request->cpus : unclaimed(allotment, CLAIM_CPUS);
        int sharers = request->cpus ? 1 : MAX(1, cpu_sharers);
        pool->cpus = cpus / sharers;
        pool->threads = count_threads(pool->config, cpus, sharers);
        pool->memory = request->memory
                           ? request->memory
                           : unclaimed(allotment, CLAIM_MEMORY) / MAX(1, memory_sharers);
        if (pool->input.job && !request->memory)
            pool->memory = pool->input.job->memory;
        for (int i = 0; i < pool->kept; i++)
            pool->uneven |= pool->previous.items[i]->cpus != pool->cpus ||
                            pool->previous.items[i]->memory != pool->memory;
    }
}

static int count_misfits(const Allotment *allotment)
{
    int misfits = 0;
    LIST_EACH(pool, allotment->pools)
        misfits += pool->missing.count > 0;
    return misfits;
}

Allotment *allotment_make(Arena *arena, const ScheduleInput *input, const Usable *usable,
                          Layers *layers)
{
    Allotment *allotment = open_allotment(arena, input, usable, layers);
    place_pools(allotment, false);
    /* In the config's order a pool can take the very card that a choosier one needed. */
    if (count_misfits(allotment) > 0 && allotment->pools.count > 1 && usable->gpus.count > 1) {
        Allotment *second = open_allotment(arena, input, usable, layers);
        place_pools(second, true);
        bool better = count_misfits(second) < count_misfits(allotment);
        allotment_free(better ? allotment : second);
        allotment = better ? second : allotment;
    }
    if (allotment->workers <= LIMIT_WORKERS) {
        seating_settle(allotment);
        share_out(allotment);
    }
    return allotment;
}
