/* Who may start now, and what the trees that exist hold. */
#include "core.h"

typedef void Booking(Ledger *ledger, ClaimList claims);

static ClaimList only(Claim *claim)
{
    return (ClaimList){.items = claim, .count = 1};
}

/* The other worker in the slot, if it has a tree. */
static const Worker *live_sibling(const Worker *worker)
{
    const Slot *slot = worker->slot;
    const Worker *sibling = worker == slot->worker ? slot->previous : slot->worker;
    return sibling && sibling->has_tree ? sibling : NULL;
}

/* The claim, less what the slot already holds of it for a sibling that shares. */
static Claim net_claim(const Worker *worker, const Claim *claim)
{
    const Worker *sibling = worker->slot->sharing ? live_sibling(worker) : NULL;
    const Claim *held = sibling ? claim_find(sibling->plan->claims, claim) : NULL;
    Claim net = *claim;
    if (held)
        net.amount = MAX(0, claim->amount - held->amount);
    return net;
}

static void book(const Worker *worker, Booking *booking)
{
    LIST_EACH(claim, worker->plan->claims) {
        Claim net = net_claim(worker, claim);
        booking(worker_supervisor(worker)->ledger, only(&net));
    }
}

void admission_set_tree(Worker *worker, bool has_tree)
{
    if (worker->has_tree == has_tree)
        return;
    worker->has_tree = has_tree;
    book(worker, has_tree ? ledger_take : ledger_give_back);
    worker_supervisor(worker)->room_changed |= !has_tree;
    if (worker_config(worker)->gang)
        worker->slot->pool->gang.trees += has_tree ? 1 : -1;
}

static bool loads_alone(const Worker *worker)
{
    return worker_config(worker)->ready_stated && !worker_config(worker)->gang;
}

static Claim turn_on(const Gpu *card)
{
    return (Claim){.kind = CLAIM_GPU, .name = card->token, .amount = 1};
}

void admission_set_loading(Worker *worker, bool loading)
{
    Supervisor *supervisor = worker_supervisor(worker);
    if (loading ? !loads_alone(worker) : !worker->loading)
        return;
    worker->loading = loading;
    LIST_EACH(card, worker->plan->gpus) {
        Claim turn = turn_on(*card);
        (loading ? ledger_take : ledger_give_back)(supervisor->loading, only(&turn));
        supervisor->room_changed |= !loading;
    }
}

static bool card_is_taken(const Worker *worker)
{
    LIST_EACH(card, worker->plan->gpus) {
        Claim turn = turn_on(*card);
        if (ledger_left(worker_supervisor(worker)->loading, &turn) < 0)
            return true;
    }
    return false;
}

static const Claim *worker_lack(const Worker *worker)
{
    LIST_EACH(claim, worker->plan->claims) {
        int64_t amount = net_claim(worker, claim).amount;
        if (amount > 0 && ledger_left(worker_supervisor(worker)->ledger, claim) < amount)
            return claim;
    }
    return NULL;
}

/* A gang fits only as a whole. */
static const Claim *gang_lack(const Pool *pool)
{
    const Claim *lacking = NULL;
    int booked = 0;
    for (; booked < pool->slots.count; booked++) {
        const Slot *slot = pool->slots.items[booked];
        if (slot->vacated || (lacking = worker_lack(slot->worker)))
            break;
        book(slot->worker, ledger_take);
    }
    while (booked-- > 0)
        book(pool->slots.items[booked]->worker, ledger_give_back);
    return lacking;
}

static Obstacle pool_obstacle(const Pool *pool)
{
    if (pool->supervisor->stopping)
        return OBSTACLE_SHUTDOWN;
    if (!pool->released)
        return OBSTACLE_AFTER;
    if (pool->plan->preempt_check.count > 0 && !pool->checked)
        return OBSTACLE_UNCHECKED;
    return pool->preempted ? OBSTACLE_PREEMPTED : OBSTACLE_NONE;
}

Obstacle admission_obstacle(const Worker *worker, const Claim **lacking)
{
    const Pool *pool = worker->slot->pool;
    bool gang = worker_config(worker)->gang;
    if (pool_obstacle(pool) != OBSTACLE_NONE)
        return pool_obstacle(pool);
    if (gang ? pool_trees(pool) + pool->counts[WORKER_BACKOFF] > 0
             : live_sibling(worker) && !worker->slot->overlapping)
        return OBSTACLE_TREE;
    const Claim *lack = gang ? gang_lack(pool) : worker_lack(worker);
    if (lacking)
        *lacking = lack;
    if (lack)
        return OBSTACLE_ROOM;
    return loads_alone(worker) && card_is_taken(worker) ? OBSTACLE_CARD : OBSTACLE_NONE;
}

/* Ranks that had finished or failed belong to the new generation as well. */
static void admit_gang(Pool *pool)
{
    if (admission_obstacle(pool->waiting, NULL) != OBSTACLE_NONE)
        return;
    LIST_EACH(slot, pool->slots) {
        if (worker_is_wanted((*slot)->worker)) {
            /* Ranks that a scale has added must agree with the others on the restart count. */
            (*slot)->restarts = pool->slots.items[0]->restarts;
            worker_input((*slot)->worker, INPUT_START, NULL);
            worker_input((*slot)->worker, INPUT_ADMIT, NULL);
        }
    }
}

static void fail_with(Pool *pool, const Pool *awaited)
{
    note(pool->supervisor, pool, -1, "cannot start, as pool %s has given up", awaited->name);
    while (pool->waiting)
        restart_apply(pool->waiting, (Verdict){.state = WORKER_FAILED});
}

static bool has_given_up(const Pool *pool)
{
    return pool->counts[WORKER_FAILED] > 0 && pool->gang.phase == GANG_RUNNING &&
           !pool->supervisor->rollout.active;
}

static void await_others(Pool *pool)
{
    LIST_EACH(name, pool->plan->config->after) {
        const Pool *awaited = pool_named(pool->supervisor, *name);
        if (awaited && has_given_up(awaited)) {
            fail_with(pool, awaited);
            return;
        }
    }
    pool->released = !pool_awaited(pool);
}

void admission_settle(Pool *pool, bool room_changed)
{
    if (pool->waiting && !pool->released) {
        await_others(pool);
        room_changed = true;
    }
    if (!pool->waiting || !room_changed || pool_obstacle(pool) != OBSTACLE_NONE)
        return;
    if (worker_config(pool->waiting)->gang) {
        admit_gang(pool);
        return;
    }
    Worker *worker, *next;
    DL_FOREACH_SAFE(pool->waiting, worker, next)
        if (admission_obstacle(worker, NULL) == OBSTACLE_NONE)
            worker_input(worker, INPUT_ADMIT, NULL);
}
