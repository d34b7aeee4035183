#include "pinning.h"

#include "amount.h"

/* From the most generous to the one that always works. */
typedef enum { ROUND_UP, ROUND_SHARES_DOWN, ROUND_SCALED } Rounding;

typedef struct {
    Allotment *allotment;
    CpuMap *map;
    Rounding rounding;
    MilliCpus total;  /* what the CPU list holds */
    MilliCpus demand; /* what all workers have as their `cpus` */
} Pinning;

/* The part of a worker's CPUs that belongs near some of its cards. */
typedef struct {
    Slot *slot;
    int node;
    MilliCpus wanted;
} Wish;

typedef LIST(Wish) WishList;

static MilliCpus round_down(MilliCpus cpus)
{
    return cpus / CPU_WHOLE * CPU_WHOLE;
}

/* How much of the CPU list each new worker of the pool is given. */
static MilliCpus weigh(const Pinning *pinning, const Pool *pool)
{
    MilliCpus cpus = pool->cpus;
    if (pinning->rounding != ROUND_SCALED) {
        bool up = pinning->rounding == ROUND_UP || pool->config->request.cpus;
        return MAX(CPU_WHOLE, round_down(up ? cpus + CPU_WHOLE - 1 : cpus));
    }
    /* A worker for which nothing was left still has to run somewhere. */
    if (cpus == 0)
        return CPU_WHOLE;
    return MAX(1, amount_scale(cpus, pinning->total, MAX(pinning->total, pinning->demand)));
}

static bool fits_whole(const Pinning *pinning)
{
    MilliCpus needed = 0;
    LIST_EACH(pool, pinning->allotment->pools)
        LIST_EACH(slot, pool->slots)
            needed +=
                slot->kept ? slot->kept->nominal_cpus.count * CPU_WHOLE : weigh(pinning, pool);
    return needed <= pinning->total;
}

static void choose_rounding(Pinning *pinning)
{
    while (pinning->rounding != ROUND_SCALED && !fits_whole(pinning))
        pinning->rounding++;
    LIST_EACH(pool, pinning->allotment->pools)
        pinning->demand += pool->cpus * pool->slots.count;
}

static void keep_cpus(Pinning *pinning, const WorkerPlan *worker)
{
    MilliCpus each = worker->cpus / MAX(1, worker->nominal_cpus.count);
    if (pinning->rounding != ROUND_SCALED || each > CPU_WHOLE)
        each = CPU_WHOLE;
    cpu_map_keep(pinning->map, worker->nominal_cpus, each);
}

static int seat_node(const Allotment *allotment, const Seat *seat)
{
    return allotment->usable->gpus.items[seat->card]->node;
}

static int count_located_cards(const Allotment *allotment, const Slot *slot)
{
    int cards = 0;
    LIST_EACH(seat, slot->seats)
        cards += seat_node(allotment, seat) >= 0;
    return cards;
}

Pin pinning_mode(const Allotment *allotment, const Pool *pool, const Slot *slot)
{
    bool roams = allotment->usable->quota && !pool->config->pin_stated &&
                 count_located_cards(allotment, slot) == 0;
    return roams ? PIN_NONE : pool->config->pin;
}

/* Divides the worker's weight among its cards' nodes, in whole CPUs where it is whole. */
static void add_wishes(const Pinning *pinning, WishList *wishes, Slot *slot, MilliCpus weight)
{
    int cards = count_located_cards(pinning->allotment, slot);
    MilliCpus unit = weight % CPU_WHOLE ? 1 : CPU_WHOLE;
    LIST_EACH(seat, slot->seats) {
        int id = seat_node(pinning->allotment, seat);
        if (id < 0 || cards == 0)
            continue;
        Wish wish = {slot, cpu_map_nearest(pinning->map, id), howmany(weight / unit, cards) * unit};
        weight -= wish.wanted;
        cards--;
        Wish *last = wishes->count > 0 ? &wishes->items[wishes->count - 1] : NULL;
        if (last && last->slot == slot && last->node == wish.node)
            last->wanted += wish.wanted;
        else
            LIST_PUSH(pinning->map->scratch, wishes, wish);
    }
}

/* Grants each wish a part of its node that is in proportion to what it wants. */
static void grant_fair_parts(Pinning *pinning, WishList wishes)
{
    CpuMap *map = pinning->map;
    struct {
        MilliCpus wanted;
        int wishes;
    } *open = arena_allocate(map->scratch, (size_t)map->nodes.count, sizeof *open);
    LIST_EACH(wish, wishes) {
        open[wish->node].wanted += wish->wanted;
        open[wish->node].wishes += wish->wanted > 0;
    }
    LIST_EACH(wish, wishes) {
        if (wish->wanted == 0)
            continue;
        MilliCpus room = map->nodes.items[wish->node].room;
        MilliCpus part = amount_scale(wish->wanted, room, MAX(room, open[wish->node].wanted));
        open[wish->node].wanted -= wish->wanted;
        open[wish->node].wishes--;
        /* Every worker gets one near CPU before any gets a second. */
        if (pinning->rounding != ROUND_SCALED)
            part =
                MAX(CPU_WHOLE, MIN(round_down(part), room - open[wish->node].wishes * CPU_WHOLE));
        wish->wanted -= cpu_map_take(map, wish->node, part, &wish->slot->cpus);
    }
}

/* A worker for which nothing was left takes nothing, and runs anywhere on its cards' nodes. */
static void borrow_near_cpus(const Pinning *pinning, Slot *slot)
{
    CpuMap *map = pinning->map;
    LIST_EACH(seat, slot->seats) {
        int id = seat_node(pinning->allotment, seat);
        if (id < 0)
            continue;
        const CpuNode *node = &map->nodes.items[cpu_map_nearest(map, id)];
        for (int position = node->first; position < node->end; position++)
            LIST_PUSH(map->scratch, &slot->cpus, position);
    }
}

static void place_near_cards(Pinning *pinning)
{
    WishList wishes = {0};
    LIST_EACH(pool, pinning->allotment->pools)
        LIST_EACH(slot, pool->slots)
            if (pool->cpus > 0 || pinning->rounding != ROUND_SCALED)
                add_wishes(pinning, &wishes, slot, weigh(pinning, pool));
            else
                borrow_near_cpus(pinning, slot);
    grant_fair_parts(pinning, wishes);
    /* What rounding left of a node is for its own cards' workers first. */
    LIST_EACH(wish, wishes)
        wish->wanted -= cpu_map_take(pinning->map, wish->node, wish->wanted, &wish->slot->cpus);
    LIST_EACH(wish, wishes)
        cpu_map_spill(pinning->map, wish->node, wish->wanted, &wish->slot->cpus);
}

static int compare_cpu_lists(const void *left, const void *right)
{
    const IntList *first = left, *second = right;
    for (int i = 0; i < first->count && i < second->count; i++)
        if (first->items[i] != second->items[i])
            return first->items[i] - second->items[i];
    return first->count - second->count;
}

/* Places the pool's workers that are near no card, and numbers them in topology order. */
static void place_anywhere(Pinning *pinning, Pool *pool)
{
    CpuMap *map = pinning->map;
    MilliCpus weight = weigh(pinning, pool);
    IntList *lists = ARENA_NEW(map->scratch, IntList, (size_t)pool->slots.count);
    size_t count = 0;
    LIST_EACH(slot, pool->slots)
        if (!slot->kept && slot->cpus.count == 0) {
            cpu_map_spill(map, cpu_map_choose(map, weight, pool->cards.prefers), weight,
                          &lists[count]);
            int_list_sort_unique(&lists[count++]);
        }
    qsort(lists, count, sizeof *lists, compare_cpu_lists);
    LIST_EACH(slot, pool->slots)
        if (!slot->kept && slot->cpus.count == 0)
            slot->cpus = *lists++;
}

/* Large workers first: small ones can fill the gaps without straddling nodes. */
static int compare_sizes(const void *left, const void *right)
{
    const Pool *first = *(Pool *const *)left, *second = *(Pool *const *)right;
    if (first->cpus != second->cpus)
        return first->cpus > second->cpus ? -1 : 1;
    return (int)(first - second);
}

void pinning_assign(Allotment *allotment, CpuMap *map)
{
    Pinning pinning = {allotment, map, .total = map->cpus.count * CPU_WHOLE};
    choose_rounding(&pinning);
    size_t count = 0;
    Pool **order = ARENA_NEW(map->scratch, Pool *, (size_t)allotment->pools.count);
    LIST_EACH(pool, allotment->pools) {
        order[count++] = pool;
        for (int i = 0; i < pool->kept; i++)
            keep_cpus(&pinning, pool->previous.items[i]);
    }
    place_near_cards(&pinning);
    qsort(order, count, sizeof(Pool *), compare_sizes);
    for (size_t i = 0; i < count; i++) {
        LIST_EACH(slot, order[i]->slots)
            int_list_sort_unique(&slot->cpus);
        place_anywhere(&pinning, order[i]);
    }
}
